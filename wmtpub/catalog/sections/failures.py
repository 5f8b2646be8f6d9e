"""Rows with no grade, rows with several attempts, and evaluator defects (§9)."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_count_value,
    build_text_column,
    to_cell_number,
)
from wmtpub.catalog.row_columns import DEFAULT_CELL_VALUES, build_record_location_columns, format_arm_cell
from wmtpub.core.protocol.rows import Row
from wmtpub.model import record_types
from wmtpub.model.record import Record
from wmtpub.model.records import DefectFields
from wmtpub.model.row_status import RowStatus


class _FailureGroup(NamedTuple):
    candidate: str
    stage: str
    status: str
    cause: str


def _build_causes_table(ungraded_rows: Sequence[Row], all_rows: Sequence[Row]) -> CatalogTable:
    row_counts = Counter(
        _FailureGroup(row.slot.candidate, row.slot.stage, row.status, row.grade.cause)
        for row in ungraded_rows
    )
    assigned_counts = Counter[tuple[str, str]]((row.slot.candidate, row.slot.stage) for row in all_rows)
    failure_groups = sorted(row_counts)
    columns = [
        build_text_column("candidate", (group.candidate for group in failure_groups)),
        build_text_column("stage", (group.stage for group in failure_groups)),
        build_text_column("status", (group.status for group in failure_groups)),
        build_text_column("cause", (group.cause for group in failure_groups)),
        build_count_column("rows", (row_counts[group] for group in failure_groups)),
        build_count_column(
            "assigned", (assigned_counts[group.candidate, group.stage] for group in failure_groups)
        ),
    ]
    return CatalogTable("failure-causes", columns).drop_default_columns(DEFAULT_CELL_VALUES)


def _build_failures_table(rows: Sequence[Row]) -> CatalogTable:
    attempts = [row.counted_result.attempt for row in rows]
    columns = [
        build_text_column("task", (row.slot.task for row in rows)),
        build_count_column("repetition", (row.slot.repetition for row in rows)),
        build_text_column("candidate", (row.slot.candidate for row in rows)),
        build_text_column("stage", (row.slot.stage for row in rows)),
        build_text_column("status", (row.status for row in rows)),
        build_text_column("cause", (row.grade.cause for row in rows)),
        build_text_column(
            "detail", (attempt.fields.get("detail") if attempt else None for attempt in attempts)
        ),
    ]
    return CatalogTable("failures", columns).drop_default_columns(DEFAULT_CELL_VALUES)


def _build_attempts_table(rows: Sequence[Row]) -> CatalogTable:
    row_keys = [row.slot for row in rows for _ in row.attempt_results]
    attempt_results = [result for row in rows for result in row.attempt_results]
    counted_flags = [result is row.counted_result for row in rows for result in row.attempt_results]
    columns = [
        build_text_column("task", (row_key.task for row_key in row_keys)),
        build_text_column("candidate", (row_key.candidate for row_key in row_keys)),
        build_text_column("arm", (format_arm_cell(row_key.arm) for row_key in row_keys)),
        build_count_column("repetition", (row_key.repetition for row_key in row_keys)),
        build_text_column(
            "kind", (result.attempt.fields["kind"] if result.attempt else None for result in attempt_results)
        ),
        build_text_column("status", (result.grade.status for result in attempt_results)),
        build_column(
            "score", formats.format_score, (to_cell_number(result.grade.score) for result in attempt_results)
        ),
        build_column("counted", formats.format_yes_no, counted_flags),
    ]
    return CatalogTable("attempts", columns).drop_default_columns(DEFAULT_CELL_VALUES)


def _build_defects_table(defects: Sequence[Record[DefectFields]]) -> CatalogTable:
    columns = [
        build_text_column("task", (defect.get_parent(record_types.TASK).fields["id"] for defect in defects)),
        build_text_column("defect", (defect.fields["reason"] for defect in defects)),
        build_text_column("remedy", (defect.fields["remedy"] for defect in defects)),
        *build_record_location_columns(defects),
    ]
    return CatalogTable("defects", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the ungraded rows, the repeated attempts and the evaluator defects of `bundle`."""
    rows = bundle.tournament.rows
    if ungraded_rows := [row for row in rows if row.status != RowStatus.SCORED]:
        yield build_count_value("ungraded", len(ungraded_rows))
        yield build_count_value("assigned", len(rows))
        yield _build_causes_table(ungraded_rows, rows)
        yield _build_failures_table(sorted(ungraded_rows, key=lambda row: row.slot))
    if repeated_rows := [row for row in rows if len(row.attempt_results) > 1]:
        yield build_count_value("repeated", len(repeated_rows))
        yield _build_attempts_table(sorted(repeated_rows, key=lambda row: row.slot))
    if defects := bundle.tournament.get_records(record_types.DEFECT):
        yield _build_defects_table(defects)
