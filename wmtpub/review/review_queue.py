"""Each reviewer's items, and the saving of their answers. The server and packets share this module."""

import hmac
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.model.user_files import AnswerDict, AnswersEntryDict
from wmtpub.review.answer_store import AnswerStore, SavedAnswer
from wmtpub.review.answers import encode_findings_artifact
from wmtpub.review.judging import list_unpackaged_rows
from wmtpub.review.licensing_cases import (
    LicensingPatch,
    LicensingSetName,
    get_set_directory,
    read_licensing_patches,
)
from wmtpub.review.page_documents import ItemDocument, QueueDocument, QueueItemSummary
from wmtpub.review.review_state import ReviewState
from wmtpub.review.work_items import ReviewWorkItem, WorkItemKind
from wmtpub.study import judge_records
from wmtpub.study.config import STUDY_FILE, UNKNOWN_NAME, load_study, raise_if_problems
from wmtpub.study.journal import STATE_DIRECTORY, get_current_timestamp, read_records
from wmtpub.study.review_settings import INVALID_REVIEWERS, SCRIPTED_ANSWER_NOT_ALLOWED, ReviewSettings
from wmtpub.study.session import load_frozen_tournament
from wmtpub.util.atomic import write_file_atomically
from wmtpub.util.text import format_truncated_list

INVALID_ANSWER = ProblemCode("review.answer", "Correct the answer, and submit it again.", "8.4")

_SECRET_SIZE_BYTES = 32

# In hexadecimal digits.
_TOKEN_LENGTH = 32
_ITEM_ID_LENGTH = 16

# A change to a study path reloads the study. A change to a review path only rebuilds the review state.
_STUDY_PATHS = (STUDY_FILE, f"{STATE_DIRECTORY}/ledger.length")
_REVIEW_PATHS = (f"{STATE_DIRECTORY}/review/answers", f"{STATE_DIRECTORY}/review/packages")

# In queue order. The two checks share a title, so that a reviewer cannot identify a proposed winner's patch.
_TITLES_BY_KIND = {
    WorkItemKind.LABEL: "Label",
    WorkItemKind.RESOLUTION: "Settle",
    WorkItemKind.LICENCE: "Licence",
    WorkItemKind.SENTINEL: "Check",
    WorkItemKind.WINNER: "Check",
    WorkItemKind.ADJUDICATION: "Adjudicate",
    WorkItemKind.ACCEPTANCE: "Accept",
}
_TITLE_ORDER = list(_TITLES_BY_KIND.values())


@dataclass(frozen=True)
class ReviewQueueItem:
    """A work item in one reviewer's queue. `id` is opaque, and differs between reviewers."""

    id: str
    reviewer: str
    work_item: ReviewWorkItem

    @property
    def title(self) -> str:
        """The title that the page displays."""
        return _TITLES_BY_KIND[self.work_item.kind]

    @property
    def saved_answer(self) -> SavedAnswer | None:
        """The reviewer's answer, or None if the reviewer has not submitted an answer."""
        return next(
            (saved_answer for saved_answer in self.work_item.answers if saved_answer.name == self.reviewer),
            None,
        )


class ReviewQueue:
    """The queues of all reviewers of the study in `study_directory`. It is not thread-safe."""

    def __init__(self, study_directory: Path) -> None:
        self.study_directory = study_directory
        self._study_mtimes: list[int] | None = None
        self._review_mtimes: list[int] | None = None
        self._patch_cache: dict[tuple[tuple[LicensingSetName, Path], ...], list[LicensingPatch]] = {}
        self._items_by_reviewer: dict[str, dict[str, ReviewQueueItem]] = {}
        self.refresh()

    def refresh(self) -> None:
        """Reload the study and the review state if their files have changed since the last call."""
        study_mtimes = self._read_mtimes(_STUDY_PATHS)
        review_mtimes = self._read_mtimes(_REVIEW_PATHS)
        has_study_changed = study_mtimes != self._study_mtimes
        if has_study_changed:
            self._load_study()
        if has_study_changed or review_mtimes != self._review_mtimes:
            self._load_review_state()
        self._study_mtimes = study_mtimes
        self._review_mtimes = review_mtimes

    def _read_mtimes(self, relative_paths: tuple[str, ...]) -> list[int]:
        paths = map(self.study_directory.joinpath, relative_paths)
        return [path.stat().st_mtime_ns for path in paths if path.exists()]

    def _load_study(self) -> None:
        study = load_study(self.study_directory)
        records = read_records(self.study_directory)
        tournament = load_frozen_tournament(study, records) if records else Tournament(study.plan, ())
        settings = ReviewSettings(study)
        raise_if_problems(
            [
                *settings.check_reviewer_conflicts(),
                *judge_records.check_judges_unchanged(settings, tournament),
            ]
        )
        if not settings.reviewers:
            cause = (
                "the study has no reviewers: expected a name in `labellers`, `adjudicators` or `maintainers`"
            )
            raise InputError(INVALID_REVIEWERS.create_problem(settings.get_location(), cause))
        self.settings = settings
        self._answer_store = AnswerStore(settings)
        self._tournament = tournament

    def _load_review_state(self) -> None:
        self.review_state = ReviewState(
            self.settings, self._tournament, read_patches=self._read_cached_patches
        )
        stage = self.review_state.stage
        unpackaged_rows = list_unpackaged_rows(self.settings.study, self._tournament, stage) if stage else []
        self._has_unpackaged_rows = bool(unpackaged_rows)
        self._items_by_reviewer = {}

    def _read_cached_patches(
        self, settings: ReviewSettings, set_names: tuple[LicensingSetName, ...]
    ) -> list[LicensingPatch]:
        cache_key = tuple((set_name, get_set_directory(settings, set_name)) for set_name in set_names)
        if cache_key not in self._patch_cache:
            self._patch_cache[cache_key] = read_licensing_patches(settings, set_names)
        return self._patch_cache[cache_key]

    @cached_property
    def _secret(self) -> bytes:
        path: Path = self.settings.state_directory / "secret"
        if not path.exists():
            write_file_atomically(self.study_directory / STATE_DIRECTORY / ".gitignore", b"*\n")
            write_file_atomically(path, secrets.token_hex(_SECRET_SIZE_BYTES).encode())
        return path.read_bytes()

    def derive_token(self, reviewer: str, purpose: str = "link") -> str:
        """Return the secret token of `reviewer` for `purpose`. The token is stable across restarts.

        Raises `InputError` if the study has no such reviewer.
        """
        if reviewer not in self.settings.reviewers:
            expected_names = format_truncated_list(self.settings.reviewers)
            cause = f"unknown reviewer: expected one of {expected_names}; got `{reviewer}`"
            raise InputError(UNKNOWN_NAME.create_problem(self.settings.get_location(), cause))
        digest = hmac.new(self._secret, f"{purpose}\n{reviewer}".encode(), "sha256").hexdigest()
        return digest[:_TOKEN_LENGTH]

    def find_token_owner(self, token: str, purpose: str = "link") -> str | None:
        """Return the reviewer whose token for `purpose` is `token`, or None."""
        token_bytes = token.encode(errors="replace")
        for reviewer in self.settings.reviewers:
            if hmac.compare_digest(self.derive_token(reviewer, purpose).encode(), token_bytes):
                return reviewer
        return None

    def _is_answerable(self, item: ReviewQueueItem) -> bool:
        work_item = item.work_item
        # A licence item's package is part of the holdout, so it does not wait for the stage to be masked.
        if work_item.is_closed or (self._has_unpackaged_rows and work_item.kind != WorkItemKind.LICENCE):
            return False
        if item.saved_answer:
            return True
        return bool(work_item.missing_answer_count) and item.reviewer in work_item.eligible_reviewers

    def get_items(self, reviewer: str) -> dict[str, ReviewQueueItem]:
        """Return the items that `reviewer` can answer or revise, by id, sorted by title and opaque id."""
        if reviewer not in self._items_by_reviewer:
            all_items = (
                ReviewQueueItem(
                    self.derive_token(reviewer, work_item.key)[:_ITEM_ID_LENGTH], reviewer, work_item
                )
                for work_item in self.review_state.work_items
            )
            items = sorted(
                filter(self._is_answerable, all_items),
                key=lambda item: (_TITLE_ORDER.index(item.title), item.id),
            )
            self._items_by_reviewer[reviewer] = {item.id: item for item in items}
        return self._items_by_reviewer[reviewer]

    def load_entry(self, item: ReviewQueueItem) -> AnswersEntryDict:
        """Return the saved answer, the draft and the elapsed time of `item`."""
        entry: AnswersEntryDict = {"seconds": 0}
        if saved_answer := item.saved_answer:
            entry = {"answer": saved_answer.answer, "seconds": saved_answer.seconds}
        if draft_entry := self._answer_store.load_draft(item.reviewer, item.work_item.key):
            entry.update(draft_entry)
        return entry

    def build_queue_document(self, reviewer: str) -> QueueDocument:
        """Return the queue of `reviewer`: the items that they are assigned, have started or have answered."""
        item_summaries: list[QueueItemSummary] = []
        for item in self.get_items(reviewer).values():
            entry = self.load_entry(item)
            if item.saved_answer or "draft" in entry or reviewer in item.work_item.assigned_reviewers:
                item_summaries.append({"id": item.id, "title": item.title, "entry": entry})
        return {"reviewer": reviewer, "rubric": self.settings.rubric, "items": item_summaries}

    def build_item_document(self, item: ReviewQueueItem) -> ItemDocument:
        """Return the content that the page displays for `item`."""
        work_item = item.work_item
        return {
            **work_item.load_package().to_document(),
            "form": work_item.form.kind,
            "dimensions": list(work_item.form.dimensions),
            "earlier": work_item.load_prior_reviews(),
        }

    def validate_entry(self, item: ReviewQueueItem, entry: AnswersEntryDict, location: Location) -> None:
        """Raise `InputError`, with problems at `location`, if `entry` cannot be saved for `item`."""
        plan = self.review_state.tournament.plan
        if item.reviewer in self.settings.scripted_reviewers and not plan.synthetic:
            cause = f"`review.scripted` lists {item.reviewer}, but the frozen plan is not `synthetic`"
            raise InputError(SCRIPTED_ANSWER_NOT_ALLOWED.create_problem(location, cause))
        if "answer" in entry:
            package = item.work_item.load_package()
            error_messages = item.work_item.form.iter_validation_errors(
                entry["answer"], package, plan.thresholds
            )
            raise_if_problems(INVALID_ANSWER.create_problem(location, message) for message in error_messages)

    def save_entry(self, item: ReviewQueueItem, entry: AnswersEntryDict) -> None:
        """Save `entry`, which has passed `validate_entry`, for `item`. The elapsed time never decreases."""
        previous_entry = self.load_entry(item)
        seconds = round(max(entry["seconds"], previous_entry["seconds"]), 1)
        draft = entry.get("draft")
        if "answer" in entry:
            if item.saved_answer is None or item.saved_answer.answer != entry["answer"]:
                self._save_answer(item, entry["answer"], seconds)
        elif draft is None:
            draft = previous_entry.get("draft")  # the entry updates only the elapsed time

        draft_entry: AnswersEntryDict = {"seconds": seconds}
        if draft is not None:
            draft_entry = {"draft": draft, "seconds": seconds}
        self._answer_store.save_draft(item.reviewer, item.work_item.key, draft_entry)

    def _save_answer(self, item: ReviewQueueItem, answer: AnswerDict, seconds: float) -> None:
        package = item.work_item.load_package()
        saved_answer = SavedAnswer(
            name=item.reviewer,
            key=item.work_item.key,
            answer=answer,
            at=get_current_timestamp(),
            seconds=seconds,
            scripted=item.reviewer in self.settings.scripted_reviewers,
            package=package.digest,
            findings=encode_findings_artifact(answer, package).decode(),
        )
        self._answer_store.save_answer(saved_answer)
        # Force the next refresh, because the resolution of mtimes can be too coarse to show this write.
        self._review_mtimes = None
