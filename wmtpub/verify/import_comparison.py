"""Comparison of a bundle with a repeat of its import, by facts and not by wording."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.importers import ImportResult
from wmtpub.importers.notice_text import NoticeText
from wmtpub.model import record_types
from wmtpub.model.record import PLAN_PATH, Record, has_record_type
from wmtpub.util.text import format_count_with_noun, format_truncated_list

SOURCES_MISMATCH = ProblemCode(
    "sources.differ",
    "These files do not import to this bundle. Ask the publisher for the original files.",
    "13.2",
)

# Sealing appends records of these types, so a repeated import contains none.
_SEALING_RECORD_TYPES = (record_types.ARTIFACT, record_types.AGGREGATE)
_MAX_QUOTED_LENGTH = 200

# Values are compared in encoded form, because Python's `==` equates true, 1 and 1.0.
_encode_json = json.JSONEncoder(sort_keys=True).encode


@dataclass
class ImportComparison:
    """The differences between a bundle and one repeat of its import.

    Attributes:
        problems: The first record that differs, and the plan keys that differ.
        matching_record_count: The number of leading records that have the same facts.
        reworded_notices: This release's text of each matching notice that is worded differently, by line.
    """

    problems: list[Problem] = field(default_factory=list)
    matching_record_count: int = 0
    reworded_notices: dict[int, str] = field(default_factory=dict)


def _quote_value(value: object) -> str:
    text = "no value" if value is None else _encode_json(value)
    return text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}..."


def _create_mismatch(location: Location, subject: str, expected: object, actual: object) -> Problem:
    cause = (
        f"{subject} mismatch: expected {_quote_value(expected)} from the sources, got {_quote_value(actual)}"
    )
    return SOURCES_MISMATCH.create_problem(location, cause)


def _compare_fields(stored_record: Record, expected_fields: Mapping[str, object]) -> Problem | None:
    if _encode_json(stored_record.fields) == _encode_json(expected_fields):
        return None
    for name in sorted({*stored_record.fields, *expected_fields}):
        expected = expected_fields.get(name)
        actual = stored_record.fields.get(name)
        if _encode_json(expected) != _encode_json(actual):
            return _create_mismatch(
                stored_record.get_location(name), f"{stored_record.type} `{name}`", expected, actual
            )
    return _create_mismatch(
        stored_record.get_location(), f"{stored_record.type} field", expected_fields, stored_record.fields
    )


def _compare_records(
    stored_record: Record, expected_record: Record, notice_text: NoticeText | None
) -> Problem | None:
    if stored_record.type != expected_record.type:
        return _create_mismatch(
            stored_record.get_location(), "record type", expected_record.type, stored_record.type
        )
    # All earlier records match, so equal line numbers identify equivalent parents.
    stored_lines = [parent.line for parent in stored_record.parents]
    expected_lines = [parent.line for parent in expected_record.parents]
    if stored_lines != expected_lines:
        return _create_mismatch(
            stored_record.get_location("parents"), "parent line", expected_lines, stored_lines
        )
    if notice_text and has_record_type(stored_record, record_types.NOTICE):
        stored_text = stored_record.fields["text"]
        if notice_text.has_same_facts(stored_text):
            return _compare_fields(stored_record, {**expected_record.fields, "text": stored_text})
    return _compare_fields(stored_record, expected_record.fields)


def _compare_ledgers(records: Sequence[Record], import_result: ImportResult) -> ImportComparison:
    comparison = ImportComparison()
    stored_records = [record for record in records if record.type not in _SEALING_RECORD_TYPES]
    expected_records = import_result.ledger.records
    for stored_record, expected_record in zip(stored_records, expected_records, strict=False):
        if stored_record.digest != expected_record.digest:
            notice_text = import_result.notice_texts.get(expected_record)
            if problem := _compare_records(stored_record, expected_record, notice_text):
                # Later records are not compared, since an added or removed record shifts their lines.
                comparison.problems.append(problem)
                return comparison
            if notice_text and notice_text.text != stored_record.fields["text"]:
                comparison.reworded_notices[stored_record.line] = notice_text.text
        comparison.matching_record_count += 1
    if len(stored_records) != len(expected_records):
        location = stored_records[-1].get_location()
        problem = _create_mismatch(location, "record count", len(expected_records), len(stored_records))
        comparison.problems.append(problem)
    return comparison


def compare_import(tournament: Tournament, import_result: ImportResult) -> ImportComparison:
    """Compare the records, candidates and banks of `tournament` with the repeated `import_result`."""
    comparison = _compare_ledgers(tournament.records, import_result)
    stored_plan = tournament.plan.document
    for key in ("candidates", "banks"):
        if import_result.plan[key] != stored_plan[key]:
            location = Location(PLAN_PATH, field=key)
            comparison.problems.append(
                _create_mismatch(location, f"`{key}`", import_result.plan[key], stored_plan[key])
            )
    return comparison


def _iter_changes(stored_tournament: Tournament, current_tournament: Tournament) -> Iterator[str]:
    stored_candidates = set(stored_tournament.plan.candidates)
    current_candidates = set(current_tournament.plan.candidates)
    if added_candidates := sorted(current_candidates - stored_candidates):
        yield f"add the candidates {format_truncated_list(added_candidates)}"
    if removed_candidates := sorted(stored_candidates - current_candidates):
        yield f"remove the candidates {format_truncated_list(removed_candidates)}"
    stored_rows = {row.slot: row for row in stored_tournament.rows}
    current_rows = {row.slot: row for row in current_tournament.rows}
    if added_count := len(current_rows.keys() - stored_rows.keys()):
        yield f"add {format_count_with_noun(added_count, 'row')}"
    if removed_count := len(stored_rows.keys() - current_rows.keys()):
        yield f"remove {format_count_with_noun(removed_count, 'row')}"
    status_changes: Counter[tuple[str, str]] = Counter()
    score_changes: Counter[str] = Counter()
    for row_key in stored_rows.keys() & current_rows.keys():
        stored_row = stored_rows[row_key]
        current_row = current_rows[row_key]
        if stored_row.status != current_row.status:
            status_changes[stored_row.status, current_row.status] += 1
        elif stored_row.score != current_row.score:
            score_changes[row_key.candidate] += 1
    for (stored_status, current_status), count in sorted(status_changes.items()):
        yield f"change {format_count_with_noun(count, 'row')} from {stored_status} to {current_status}"
    if score_changes:
        scores_text = format_count_with_noun(score_changes.total(), "score")
        yield f"change {scores_text} of {format_truncated_list(sorted(score_changes))}"


def describe_changes(tournament: Tournament, import_result: ImportResult) -> str:
    """Describe how `import_result` differs from `tournament`, as a clause that can follow "would"."""
    changes = list(
        _iter_changes(tournament, Tournament(Plan(import_result.plan), import_result.ledger.records))
    )
    if changes:
        return "; ".join(changes)
    differences = "; ".join(problem.cause for problem in compare_import(tournament, import_result).problems)
    return (
        f"keep every candidate, row, status and score, and change other facts (the first is a {differences})"
    )
