"""Reference labels: two labellers label each patch, and a third labeller resolves disagreements (§7.2)."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict

from wmtpub.core.protocol.licensing import has_labeller_disagreement
from wmtpub.model.common import VerdictDict
from wmtpub.model.records import HoldoutRecordPatchDict
from wmtpub.review.answer_store import SavedAnswer
from wmtpub.review.answers import build_verdict
from wmtpub.review.licensing_cases import LicensingPatch
from wmtpub.review.page_documents import PriorReview
from wmtpub.review.state_files import translate_decode_errors
from wmtpub.review.work_items import AnswerIndex, ReviewWorkItem, WorkItemKind
from wmtpub.study.file_package import compute_json_digest
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.util.atomic import write_file_atomically

_LABELS_PER_PATCH = 2
_OPENINGS_FILE_NAME = "opened.json"


class HoldoutOpening(TypedDict):
    """The digests of the `diffs` of an opened holdout, and the fingerprints of the `judges` at that time."""

    diffs: list[str]
    judges: list[str]


def load_holdout_openings(settings: ReviewSettings) -> list[HoldoutOpening]:
    """Return every holdout opening in the study of `settings`, including those under previous freezes."""
    path = settings.state_directory / _OPENINGS_FILE_NAME
    if not path.exists():
        return []
    with translate_decode_errors(path):
        return list(json.loads(path.read_bytes()))


def record_holdout_opening(settings: ReviewSettings, opening: HoldoutOpening) -> None:
    """Append `opening` to the holdout openings in the study of `settings`."""
    openings = [*load_holdout_openings(settings), opening]
    write_file_atomically(settings.state_directory / _OPENINGS_FILE_NAME, json.dumps(openings).encode())


@dataclass(frozen=True)
class LabelledPatch:
    """A licensing patch with its work items. `resolution_item` exists only if the labels disagree."""

    licensing_patch: LicensingPatch
    label_item: ReviewWorkItem
    resolution_item: ReviewWorkItem | None

    @property
    def work_items(self) -> list[ReviewWorkItem]:
        """The label item, followed by `resolution_item` unless that is None."""
        return [self.label_item, self.resolution_item] if self.resolution_item else [self.label_item]

    @property
    def is_complete(self) -> bool:
        """Whether every work item has all its answers."""
        return not any(work_item.missing_answer_count for work_item in self.work_items)

    @property
    def saved_answers(self) -> list[SavedAnswer]:
        """The answers of all the work items."""
        return [saved_answer for work_item in self.work_items for saved_answer in work_item.answers]

    def build_holdout_entry(self, reviewer_ids: Mapping[str, str]) -> HoldoutRecordPatchDict:
        """Return the patch's entry in a `holdout` record. `reviewer_ids` maps names to ids in the ledger."""

        def build_verdicts(work_item: ReviewWorkItem) -> dict[str, VerdictDict]:
            return {
                reviewer_ids[saved_answer.name]: build_verdict(saved_answer.answer)
                for saved_answer in work_item.answers
            }

        entry: HoldoutRecordPatchDict = {
            "sha256": self.licensing_patch.package.digest,
            "stratum": self.licensing_patch.stratum,
            "labels": build_verdicts(self.label_item),
        }
        if self.resolution_item:
            entry["resolution"] = build_verdicts(self.resolution_item)
        return entry


def _build_resolution_item(
    settings: ReviewSettings,
    answer_index: AnswerIndex,
    licensing_patch: LicensingPatch,
    label_item: ReviewWorkItem,
) -> ReviewWorkItem | None:
    """Return the item that resolves conflicting answers of `label_item`, or None if the answers agree.

    The item assigns `licensing_patch` to the remaining labellers in `settings`, whose answers are in
    `answer_index`.
    """
    if label_item.missing_answer_count:
        return None
    verdicts_by_labeller = {
        saved_answer.name: build_verdict(saved_answer.answer) for saved_answer in label_item.answers
    }
    entry: HoldoutRecordPatchDict = {
        "sha256": licensing_patch.package.digest,
        "stratum": licensing_patch.stratum,
        "labels": verdicts_by_labeller,
    }
    if not has_labeller_disagreement(entry, settings.study.plan.thresholds):
        return None

    # The key includes the labels, so revising a label invalidates the resolution.
    key = compute_json_digest(WorkItemKind.RESOLUTION, licensing_patch.package.digest, verdicts_by_labeller)
    resolving_labellers = settings.labellers[_LABELS_PER_PATCH:]
    prior_reviews: list[PriorReview] = [
        {
            "by": f"Labeller {labeller_number}",
            **saved_answer.answer,
            **verdicts_by_labeller[saved_answer.name],
        }
        for labeller_number, saved_answer in enumerate(label_item.answers, 1)
    ]
    return ReviewWorkItem(
        WorkItemKind.RESOLUTION,
        key,
        resolving_labellers,
        load_package=lambda: licensing_patch.package,
        answers=answer_index.get_answers(key, resolving_labellers),
        load_prior_reviews=lambda: prior_reviews,
    )


def _build_labelled_patch(
    settings: ReviewSettings,
    answer_index: AnswerIndex,
    licensing_patch: LicensingPatch,
    opened_diff_digests: set[str],
) -> LabelledPatch:
    key = compute_json_digest(WorkItemKind.LABEL, licensing_patch.package.digest)
    labellers = settings.labellers[:_LABELS_PER_PATCH]
    label_item = ReviewWorkItem(
        WorkItemKind.LABEL,
        key,
        labellers,
        load_package=lambda: licensing_patch.package,
        answers=answer_index.get_answers(key, labellers),
        required_answer_count=_LABELS_PER_PATCH,
    )
    patch = LabelledPatch(
        licensing_patch,
        label_item,
        _build_resolution_item(settings, answer_index, licensing_patch, label_item),
    )
    for work_item in patch.work_items:
        if not work_item.missing_answer_count:
            work_item.is_closed = compute_json_digest(licensing_patch.package.diff) in opened_diff_digests
    return patch


def build_labelled_patches(
    settings: ReviewSettings, answer_index: AnswerIndex, licensing_patches: list[LicensingPatch]
) -> list[LabelledPatch]:
    """Combine each of `licensing_patches` with the answers in `answer_index` of the labellers in `settings`.

    The complete labels of a patch are closed once a holdout that contains it has been opened.
    """
    opened_diff_digests = {
        digest for opening in load_holdout_openings(settings) for digest in opening["diffs"]
    }
    return [
        _build_labelled_patch(settings, answer_index, licensing_patch, opened_diff_digests)
        for licensing_patch in licensing_patches
    ]
