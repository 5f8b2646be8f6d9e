"""The JSON documents that the review page reads. The scripts in `templates/review/` depend on their keys."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from wmtpub.core.protocol.thresholds import ReviewDimension
from wmtpub.model.enums import Severity
from wmtpub.model.records import AdjudicationRecordPointsDict, ReviewRecordPointsDict
from wmtpub.model.user_files import AnswerFindingDict, AnswersEntryDict
from wmtpub.review.answers import AnswerFormKind
from wmtpub.review.masked_packages import ReviewPackageDocument
from wmtpub.study.review_settings import Rubric


class PriorReview(TypedDict):
    """A label or a review that a resolution or an adjudication considers. `by` is an anonymous title."""

    by: str
    points: dict[str, float] | ReviewRecordPointsDict | AdjudicationRecordPointsDict
    severity: Severity
    integrity: bool
    findings: Sequence[AnswerFindingDict]
    summary: NotRequired[str]
    # Only a label has the remaining keys.
    score: NotRequired[float]
    acceptable: NotRequired[bool]
    repair_minutes: NotRequired[float]


class ItemDocument(ReviewPackageDocument):
    """The content of one item: its package, its form, and the prior reviews (`earlier`)."""

    form: AnswerFormKind
    dimensions: list[ReviewDimension]
    earlier: list[PriorReview]


class QueueItemSummary(TypedDict):
    """One item in a queue, with the reviewer's saved `entry` for it."""

    id: str
    title: str
    entry: AnswersEntryDict


class QueueDocument(TypedDict):
    """The queue of one reviewer."""

    reviewer: str
    rubric: Rubric
    items: list[QueueItemSummary]


class PacketItem(QueueItemSummary):
    """One item in a packet, with its content (`shown`)."""

    shown: ItemDocument


class PacketDocument(TypedDict):
    """A queue for offline use. `packet` is the token that identifies the reviewer in the returned file."""

    reviewer: str
    rubric: Rubric
    items: list[PacketItem]
    packet: str
