"""The columns that describe rows and ledger records, which several tables share."""

from collections.abc import Collection, Mapping, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogValue,
    RawValue,
    build_column,
    build_count_column,
    build_text_column,
    build_value,
    to_cell_number,
)
from wmtpub.core.analysis.companions.measures import has_passed_tests
from wmtpub.core.protocol.rows import Row
from wmtpub.model.enums import AttemptState, Stage
from wmtpub.model.record import Record
from wmtpub.model.row_status import RowStatus

# A column that has only its default value adds no information, and is dropped.
DEFAULT_CELL_VALUES: Mapping[str, RawValue] = {
    "stage": Stage.FINAL,
    "repetition": 1,
    "ending": AttemptState.COMPLETED,
}

_LINEAGE_KEYS = ("type", "prev", "parents", "artifacts")


def get_display_fields(record: Record, excluded_keys: Collection[str] = ()) -> dict[str, object]:
    """Return the fields of `record`, without `excluded_keys` and without references to other records."""
    return {
        key: value
        for key, value in record.fields.items()
        if key not in _LINEAGE_KEYS and key not in excluded_keys
    }


def build_record_digest_value(record: Record) -> CatalogValue:
    """Build the value for the digest of `record`."""
    return build_value(f"record.{record.line}", record.digest, formats.format_digest)


def build_artifact_digest_value(digest: str) -> CatalogValue:
    """Build the value for the artifact or task component with `digest`."""
    return build_value(f"artifact.{digest}", digest, formats.format_digest)


def build_record_location_columns(records: Sequence[Record]) -> list[CatalogColumn]:
    """Build the columns for the ledger line and the digest of each of `records`."""
    return [
        build_column("ledger_line", formats.format_line_number, (record.line for record in records)),
        build_column("record_digest", formats.format_digest, (record.digest for record in records)),
    ]


def format_arm_cell(arm: str) -> str | None:
    """Return `arm`, or None for the empty arm of a row outside the workflow stage."""
    return None if arm == "" else arm


def _get_outcome_record(row: Row) -> Record:
    return row.evaluation or row.counted_result.attempt or row.assignment


def _get_source_label(row: Row) -> str | None:
    attempt = row.counted_result.attempt
    return attempt.fields.get("label") if attempt else None


def build_row_columns(bundle: BundleData, rows: Sequence[Row]) -> list[CatalogColumn]:
    """Build the columns for the key, the outcome and the deciding record of `rows`, which are in `bundle`."""
    # The grade of an unscored task only records whether its artifact is well formed.
    unscored_tasks = bundle.tournament.unscored_tasks

    def get_terminal_state(row: Row) -> str:
        if row.slot.task in unscored_tasks and row.status == RowStatus.SCORED:
            return "valid-artifact" if has_passed_tests(row, bundle.plan.thresholds) else "invalid-artifact"
        return row.grade.cause

    def get_score(row: Row) -> float | None:
        return None if row.slot.task in unscored_tasks else to_cell_number(row.score)

    return [
        build_text_column("candidate", (row.slot.candidate for row in rows)),
        build_text_column("stage", (row.slot.stage for row in rows)),
        build_text_column("arm", (format_arm_cell(row.slot.arm) for row in rows)),
        build_count_column("repetition", (row.slot.repetition for row in rows)),
        build_text_column("status", (row.status for row in rows)),
        build_text_column("ending", map(get_terminal_state, rows)),
        build_column("score", formats.format_score, map(get_score, rows)),
        build_column("cost", formats.format_dollars, (to_cell_number(row.cost) for row in rows)),
        build_column("seconds", formats.format_integer, (to_cell_number(row.seconds) for row in rows)),
        build_text_column("source_label", map(_get_source_label, rows)),
        *build_record_location_columns([_get_outcome_record(row) for row in rows]),
    ]
