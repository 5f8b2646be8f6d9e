"""Work items for human review, and the lookup of their saved answers."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field

from wmtpub.model.json_enum import JsonEnum
from wmtpub.review.answer_store import SavedAnswer
from wmtpub.review.answers import AnswerForm
from wmtpub.review.masked_packages import ReviewPackage
from wmtpub.review.page_documents import PriorReview
from wmtpub.study.file_package import compute_json_digest


class WorkItemKind(JsonEnum):
    """The purpose of a work item. The values are hashed into the keys of stored answers."""

    LABEL = "label"
    RESOLUTION = "resolution"
    LICENCE = "licence"
    SENTINEL = "sentinel"
    ADJUDICATION = "adjudication"
    WINNER = "winner"
    ACCEPTANCE = "acceptance"


@dataclass
class ReviewWorkItem:
    """One patch to review, the form to complete, and the reviewers who may complete it.

    `load_prior_reviews` returns the conflicting reviews of a resolution or an adjudication. The answers of a
    closed item cannot be revised.
    """

    kind: WorkItemKind
    key: str
    eligible_reviewers: Sequence[str]
    load_package: Callable[[], ReviewPackage]
    answers: Sequence[SavedAnswer]
    required_answer_count: int = 1
    form: AnswerForm = field(default_factory=AnswerForm)
    load_prior_reviews: Callable[[], list[PriorReview]] = list
    is_closed: bool = False

    @property
    def missing_answer_count(self) -> int:
        """The number of answers that the item still requires."""
        return self.required_answer_count - len(self.answers)

    @property
    def assigned_reviewers(self) -> list[str]:
        """The reviewers assigned to the missing answers.

        Rendezvous hashing balances the load, and reassigns few items when a reviewer is added or removed.
        """
        answered_reviewers = {saved_answer.name for saved_answer in self.answers}
        available_reviewers = [name for name in self.eligible_reviewers if name not in answered_reviewers]
        available_reviewers.sort(key=lambda name: compute_json_digest(self.key, name))
        return available_reviewers[: self.missing_answer_count]


class AnswerIndex:
    """`saved_answers` by work item key. Scripted answers are excluded unless the study `is_synthetic`."""

    def __init__(self, saved_answers: Iterable[SavedAnswer], is_synthetic: bool) -> None:
        self._answers_by_key: defaultdict[str, list[SavedAnswer]] = defaultdict(list)
        for saved_answer in saved_answers:
            if is_synthetic or not saved_answer.scripted:
                self._answers_by_key[saved_answer.key].append(saved_answer)

    def get_answers(self, key: str, reviewers: Container[str] | None = None) -> list[SavedAnswer]:
        """Return the answers to the item `key`, the earliest first; only those of `reviewers` if given."""
        saved_answers = self._answers_by_key.get(key, [])
        return [
            saved_answer
            for saved_answer in saved_answers
            if reviewers is None or saved_answer.name in reviewers
        ]
