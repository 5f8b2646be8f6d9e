"""Offline review: writing a page that embeds a reviewer's items, and importing their answers."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from wmtpub.bundle.schemas import ANSWERS_SCHEMA
from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.model.user_files import AnswersDict
from wmtpub.review.page import render_review_page
from wmtpub.review.page_documents import PacketDocument, PacketItem
from wmtpub.review.review_queue import ReviewQueue
from wmtpub.study.config import raise_if_problems
from wmtpub.study.review_settings import SCRIPTED_ANSWER_NOT_ALLOWED
from wmtpub.util.atomic import check_target_absent
from wmtpub.util.schema_validation import iter_schema_problems, matches_schema, parse_strict_json
from wmtpub.util.yaml_loader import read_text

NO_PENDING_ITEMS = ProblemCode("review.no-work", "Run `wmtpub status` to see the next step.")
INVALID_ANSWERS_FILE = ProblemCode(
    "review.returned-file", "Use the file that the packet's `Download answers` button saves."
)

_PACKET_TOKEN_PURPOSE = "packet"
_OWNER_ONLY_MODE = 0o600


@dataclass(frozen=True)
class AnswerImportResult:
    """The number of entries in an answers file, by outcome."""

    reviewer: str
    saved_count: int
    unchanged_count: int  # equal to the saved answer
    closed_count: int  # for an item that is no longer open
    draft_count: int  # not submitted
    stale_count: int  # different from the saved answer, and not later than it


def build_packet(queue: ReviewQueue, reviewer: str) -> PacketDocument:
    """Return the unanswered items of `reviewer` in `queue`, with their content."""
    token = queue.derive_token(reviewer, _PACKET_TOKEN_PURPOSE)
    queue_document = queue.build_queue_document(reviewer)
    items_by_id = queue.get_items(reviewer)
    packet_items: list[PacketItem] = [
        {**item_summary, "shown": queue.build_item_document(items_by_id[item_summary["id"]])}
        for item_summary in queue_document["items"]
        if "answer" not in item_summary["entry"]
    ]
    return {"reviewer": reviewer, "rubric": queue_document["rubric"], "items": packet_items, "packet": token}


def _open_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, _OWNER_ONLY_MODE)


def write_packet(queue: ReviewQueue, reviewer: str, output_path: Path) -> int:
    """Write the packet of `reviewer` in `queue` to the new file `output_path`, and return its item count.

    The file is an HTML page, or only its data if the suffix is `.json`.
    """
    packet = build_packet(queue, reviewer)
    if not packet["items"]:
        cause = f"the reviewer `{reviewer}` has no unanswered items"
        raise InputError(NO_PENDING_ITEMS.create_problem(Location(str(queue.study_directory)), cause))
    check_target_absent(output_path)
    text = json.dumps(packet, indent=1) if output_path.suffix == ".json" else render_review_page(packet)
    with open(output_path, "x", encoding="utf-8", opener=_open_owner_only) as stream:
        stream.write(text)
    return len(packet["items"])


def _authenticate_reviewer(queue: ReviewQueue, document: AnswersDict, file_name: str) -> str:
    reviewer = queue.find_token_owner(document["packet"], _PACKET_TOKEN_PURPOSE)
    if reviewer is None:
        cause = "the packet token belongs to no reviewer of this study"
        raise InputError(INVALID_ANSWERS_FILE.create_problem(Location(file_name, field="packet"), cause))
    if document.get("scripted") and reviewer not in queue.settings.scripted_reviewers:
        cause = f"the answers are scripted, but `review.scripted` does not list {reviewer}"
        raise InputError(
            SCRIPTED_ANSWER_NOT_ALLOWED.create_problem(Location(file_name, field="scripted"), cause)
        )
    return reviewer


def import_answers(queue: ReviewQueue, document: object, file_name: str) -> AnswerImportResult:
    """Save the answers in `document` to `queue`.

    If any answer is invalid, save nothing and raise `InputError` with problems located in `file_name`.
    """
    if not matches_schema(document, ANSWERS_SCHEMA):
        raise InputError(
            INVALID_ANSWERS_FILE.create_problem(problem.place, problem.cause)
            for problem in iter_schema_problems(ANSWERS_SCHEMA, document, Location(file_name))
        )
    reviewer = _authenticate_reviewer(queue, document, file_name)
    items_by_id = queue.get_items(reviewer)
    submitted_entries = {item_id: entry for item_id, entry in document["items"].items() if "answer" in entry}
    open_entries = [
        (items_by_id[item_id], entry)
        for item_id, entry in submitted_entries.items()
        if item_id in items_by_id
    ]

    problems: list[Problem] = []
    for item, entry in open_entries:
        try:
            queue.validate_entry(item, entry, Location(file_name, field=f"items.{item.id}"))
        except InputError as error:
            problems += error.problems
    raise_if_problems(problems)

    saved_count = 0
    unchanged_count = 0
    stale_count = 0
    for item, entry in open_entries:
        previous_answer = item.saved_answer
        if previous_answer and previous_answer.answer == entry["answer"]:
            unchanged_count += 1
        elif previous_answer and entry["seconds"] <= previous_answer.seconds:
            # The elapsed time only increases, so the answer with more elapsed time is the later answer.
            stale_count += 1
        else:
            queue.save_entry(item, entry)
            saved_count += 1
    queue.refresh()
    return AnswerImportResult(
        reviewer,
        saved_count=saved_count,
        unchanged_count=unchanged_count,
        closed_count=len(submitted_entries) - len(open_entries),
        draft_count=sum("draft" in entry for entry in document["items"].values()),
        stale_count=stale_count,
    )


def import_answers_file(queue: ReviewQueue, path: Path) -> AnswerImportResult:
    """Save the answers in the JSON file at `path` to `queue`, as `import_answers` does."""
    try:
        document = parse_strict_json(read_text(path).encode())
    except ValueError as error:
        cause = f"the file is not JSON: {error}"
        raise InputError(INVALID_ANSWERS_FILE.create_problem(Location(str(path)), cause)) from error
    return import_answers(queue, document, str(path))
