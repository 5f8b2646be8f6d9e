"""One row's records, from its assignment to its last review (§11)."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    CatalogValue,
    build_column,
    build_text_column,
    build_value,
    to_cell_number,
)
from wmtpub.catalog.row_columns import (
    build_artifact_digest_value,
    build_record_location_columns,
    get_display_fields,
)
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.thresholds import REVIEW_DIMENSIONS
from wmtpub.model import record_types
from wmtpub.model.record import Record, has_record_type
from wmtpub.model.records import AdjudicationFields, ReviewFields, TaskRecordGroupDict

type _Review = Record[ReviewFields] | Record[AdjudicationFields]

_DIGEST_PATTERN = re.compile(r"(?P<prefix>[0-9a-f]{12})[0-9a-f]{52}")
_TIMESTAMP_LENGTH_TO_SECONDS = len("YYYY-MM-DDThh:mm:ss")
_KEYS_OMITTED_FROM_SUMMARY = ("at", "groups", "points", "shown", "package")


@dataclass(frozen=True)
class RowLineage:
    """The ledger records of one row. `name` is the prefix of its entries."""

    name: str
    records: Sequence[Record]
    reviews: Sequence[_Review]
    calls: Sequence[Record]
    requirement_groups: Sequence[TaskRecordGroupDict]  # empty if the evaluation has no `groups`
    has_reviewed_score: bool


def has_audit_trail(bundle: BundleData, row: Row) -> bool:
    """Return whether the records of `row`, in `bundle`, have more detail than a table row shows."""
    if not bundle.tournament.is_imported or len(row.attempt_results) > 1:
        return True
    evaluation = row.evaluation
    return evaluation is not None and ("checks" in evaluation.fields or "measures" in evaluation.fields)


def get_row_name(row: Row) -> str:
    """Return the prefix of the names of the entries of `row`."""
    return f"row-{row.assignment.line}"


def _iter_descendants(bundle: BundleData, row: Row) -> Iterator[Record]:
    get_children = bundle.tournament.get_children
    for attempt in get_children(row.assignment, record_types.ATTEMPT):
        yield attempt
        for response in get_children(attempt, record_types.RESPONSE):
            yield response
            for patch in get_children(response, record_types.PATCH):
                yield patch
                yield from get_children(patch, record_types.EVALUATION)
                yield from get_children(patch, record_types.REVIEW)
                yield from get_children(patch, record_types.ADJUDICATION)
        yield from get_children(attempt, record_types.EVALUATION)


def _filter_reviews(records: Iterable[Record]) -> Iterator[_Review]:
    for record in records:
        if has_record_type(record, record_types.REVIEW) or has_record_type(record, record_types.ADJUDICATION):
            yield record


def collect_row_lineage(bundle: BundleData, row: Row) -> RowLineage:
    """Collect the records of `row` from `bundle`."""
    records = [row.assignment, *_iter_descendants(bundle, row)]
    calls = [
        call
        for attempt in row.attempts
        for call in bundle.tournament.get_children(attempt, record_types.CALL)
    ]
    requirement_groups = []
    if row.evaluation and row.evaluation.fields.get("groups"):
        requirement_groups = row.assignment.get_parent(record_types.TASK).fields.get("groups", [])
    return RowLineage(
        name=get_row_name(row),
        records=records,
        reviews=list(_filter_reviews(records)),
        calls=calls,
        requirement_groups=requirement_groups,
        has_reviewed_score=row.grade.automated_points is not None and row.grade.review is not None,
    )


def collect_artifact_kinds(records: Iterable[Record]) -> dict[str, str]:
    """Return the kind of each artifact that `records` refer to, by its digest."""
    kind_by_digest = {}
    for record in records:
        artifacts = record.fields.get("artifacts")
        if isinstance(artifacts, dict):
            kind_by_digest.update({digest: kind for kind, digest in artifacts.items()})
    return kind_by_digest


def iter_withheld_artifact_values(bundle: BundleData, records: Iterable[Record]) -> Iterator[CatalogValue]:
    """Yield the digest of each artifact that `records` refer to and that `bundle` withholds."""
    for digest in collect_artifact_kinds(records):
        if digest not in bundle.published_digests:
            yield build_artifact_digest_value(digest)


def _build_groups_table(lineage: RowLineage, pass_rates: Mapping[str, float]) -> CatalogTable:
    requirement_groups = lineage.requirement_groups
    columns = [
        build_text_column("group", (group["id"] for group in requirement_groups)),
        build_column(
            "mandatory", formats.format_yes_no, (group["mandatory"] for group in requirement_groups)
        ),
        build_column("weight", formats.format_decimal, (group["weight"] for group in requirement_groups)),
        build_column(
            "passed",
            formats.format_proportion,
            (pass_rates.get(group["id"], 0) for group in requirement_groups),
        ),
    ]
    return CatalogTable(f"{lineage.name}.groups", columns)


def _get_review_purpose(review: _Review) -> str:
    return review.fields["purpose"] if has_record_type(review, record_types.REVIEW) else "adjudication"


def _get_review_points(review: _Review, dimension: str) -> float | None:
    points_by_dimension: Mapping[str, object] = review.fields.get("points", {})
    points = points_by_dimension.get(dimension)
    return points if isinstance(points, int | float) else None


def _build_reviews_table(lineage: RowLineage) -> CatalogTable:
    reviews = lineage.reviews
    columns = [
        build_text_column(
            "judge", (review.get_parent(record_types.JUDGE).fields["id"] for review in reviews)
        ),
        build_text_column("purpose", map(_get_review_purpose, reviews)),
        *(
            build_column(
                f"points_{dimension}",
                formats.format_decimal,
                [_get_review_points(review, dimension) for review in reviews],
            )
            for dimension in REVIEW_DIMENSIONS
        ),
        build_text_column("severity", (review.fields.get("severity") for review in reviews)),
        build_column(
            "integrity", formats.format_yes_no, (review.fields.get("integrity") for review in reviews)
        ),
    ]
    return CatalogTable(f"{lineage.name}.reviews", columns)


def _format_record_time(record: Record) -> str | None:
    timestamp = str(record.fields.get("at", ""))
    truncated_timestamp = timestamp[:_TIMESTAMP_LENGTH_TO_SECONDS]
    return truncated_timestamp.replace("T", " ") if timestamp else None


def _format_record_summary(record: Record) -> str:
    summary = "; ".join(
        f"{formats.format_identifier(key)}: {formats.format_field_value(value)}"
        for key, value in get_display_fields(record, _KEYS_OMITTED_FROM_SUMMARY).items()
    )
    return _DIGEST_PATTERN.sub("\\g<prefix>\N{HORIZONTAL ELLIPSIS}", summary)


def _build_records_table(name: str, records: Sequence[Record]) -> CatalogTable:
    columns = [
        build_text_column("type", (record.type for record in records)),
        build_text_column("time", map(_format_record_time, records)),
        build_text_column("summary", map(_format_record_summary, records)),
        *build_record_location_columns(records),
    ]
    return CatalogTable(name, columns).drop_default_columns()


def iter_lineage_entries(bundle: BundleData, row: Row) -> Iterator[CatalogEntry]:
    """Yield the score, the evaluation, the reviews and the records of `row`, which is in `bundle`."""
    lineage = collect_row_lineage(bundle, row)
    if lineage.has_reviewed_score:
        grade = row.grade
        yield build_value(
            f"{lineage.name}.automated", to_cell_number(grade.automated_points), formats.format_score
        )
        yield build_value(f"{lineage.name}.review", to_cell_number(grade.review), formats.format_score)
        yield build_value(f"{lineage.name}.score", to_cell_number(grade.score), formats.format_score)
    if row.evaluation and lineage.requirement_groups:
        yield _build_groups_table(lineage, row.evaluation.fields["groups"])
    if lineage.reviews:
        yield _build_reviews_table(lineage)
    yield from iter_withheld_artifact_values(bundle, lineage.records)
    yield _build_records_table(f"{lineage.name}.records", lineage.records)
    if lineage.calls:
        yield _build_records_table(f"{lineage.name}.calls", lineage.calls)
