"""Storage of reviewers' answers and drafts, one file each, until the answers are recorded in the ledger."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from wmtpub.model.user_files import AnswerDict, AnswersEntryDict
from wmtpub.review.state_files import translate_decode_errors
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.util.atomic import write_file_atomically
from wmtpub.util.digests import compute_sha256

# The lengths of the two digest prefixes in a file name, in hexadecimal digits.
_REVIEWER_PREFIX_LENGTH = 12
_KEY_PREFIX_LENGTH = 24


@dataclass(frozen=True)
class SavedAnswer:
    """One reviewer's answer to one work item. The field names are the keys of the stored file."""

    name: str  # the reviewer's name
    key: str  # the work item's key
    answer: AnswerDict
    at: str  # the submission timestamp
    seconds: float  # the elapsed review time
    scripted: bool  # whether a script submitted the answer
    package: str  # the digest of the package that the reviewer saw
    findings: str  # the content of the `findings` artifact, or "" if the answer has no artifact


def _build_file_name(reviewer: str, work_item_key: str) -> str:
    reviewer_prefix = compute_sha256(reviewer.encode())[:_REVIEWER_PREFIX_LENGTH]
    return f"{reviewer_prefix}-{work_item_key[:_KEY_PREFIX_LENGTH]}.json"


def _read_answer(path: Path) -> SavedAnswer:
    with translate_decode_errors(path):
        return SavedAnswer(**json.loads(path.read_bytes()))


class AnswerStore:
    """The answers and drafts in the state directory of `settings`."""

    def __init__(self, settings: ReviewSettings) -> None:
        self.answers_directory = settings.state_directory / "answers"
        self.drafts_directory = settings.state_directory / "drafts"

    def load_answers(self) -> list[SavedAnswer]:
        """Return every saved answer, the earliest first."""
        saved_answers = map(_read_answer, self.answers_directory.glob("[!.]*.json"))
        return sorted(
            saved_answers, key=lambda saved_answer: (saved_answer.at, saved_answer.name, saved_answer.key)
        )

    def save_answer(self, saved_answer: SavedAnswer) -> None:
        """Write `saved_answer`, replacing its reviewer's previous answer and deleting their draft."""
        file_name = _build_file_name(saved_answer.name, saved_answer.key)
        write_file_atomically(self.answers_directory / file_name, json.dumps(asdict(saved_answer)).encode())
        (self.drafts_directory / file_name).unlink(missing_ok=True)

    def load_draft(self, reviewer: str, work_item_key: str) -> AnswersEntryDict | None:
        """Return the elapsed time and any unsubmitted form of `reviewer` for `work_item_key`, or None."""
        path = self.drafts_directory / _build_file_name(reviewer, work_item_key)
        if not path.exists():
            return None
        with translate_decode_errors(path):
            entry: AnswersEntryDict = json.loads(path.read_bytes())
        return entry

    def save_draft(self, reviewer: str, work_item_key: str, entry: AnswersEntryDict) -> None:
        """Write `entry` as the draft of `reviewer` for `work_item_key`."""
        path = self.drafts_directory / _build_file_name(reviewer, work_item_key)
        write_file_atomically(path, json.dumps(entry).encode())
