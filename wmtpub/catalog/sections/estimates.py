"""The means and row counts of each role's finalists."""

from collections.abc import Iterator, Sequence
from typing import Final

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    CatalogTable,
    CatalogValue,
    build_column,
    build_count_column,
    build_count_value,
    build_interval_columns,
    build_text_column,
    build_value,
)
from wmtpub.model.enums import Stage
from wmtpub.model.results import (
    CandidateResultDict,
    ScreeningResultCandidateDict,
    WorkflowResultStratumArmDict,
)

# The mean, counts, reliability and economics of one candidate's rows in one stage or arm.
type RowSummary = CandidateResultDict | ScreeningResultCandidateDict | WorkflowResultStratumArmDict

_ROW_COUNT_KEYS: Final = ("passed", "assigned", "scored", "failed", "invalid", "missing")


def build_summary_columns(summaries: Sequence[RowSummary]) -> list[CatalogColumn]:
    """Build the columns for the mean, the interval and the row counts of each of `summaries`."""
    return [
        build_column("mean", formats.format_points, (summary["mean"] for summary in summaries)),
        *build_interval_columns(
            "interval", formats.format_points, [summary["interval"] for summary in summaries]
        ),
        *(
            build_count_column(key, [summary["rows"][key] for summary in summaries])
            for key in _ROW_COUNT_KEYS
        ),
        build_column(
            "observed_mean", formats.format_points, (summary["observed_mean"] for summary in summaries)
        ),
    ]


def build_counts_table(name: str, candidates: Sequence[CandidateResultDict]) -> CatalogTable:
    """Build the table `name`, with the mean and the row counts of each of `candidates`."""
    columns = [build_text_column("candidate", (candidate["id"] for candidate in candidates))]
    control_flags = [candidate["control"] for candidate in candidates]
    if any(control_flags):
        columns.append(build_column("control", formats.format_yes_no, control_flags))
    return CatalogTable(name, [*columns, *build_summary_columns(candidates)]).drop_default_columns()


def iter_candidate_values(bundle: BundleData, candidate: CandidateResultDict) -> Iterator[CatalogValue]:
    """Yield the values of `candidate`, a finalist in `bundle`."""
    name_prefix = bundle.qualify_name(
        candidate["role"], f"candidate.{bundle.candidate_slugs[candidate['id']]}"
    )
    economics = candidate["economics"]
    yield build_value(f"{name_prefix}.mean", candidate["mean"], formats.format_points)
    yield build_value(f"{name_prefix}.observed-mean", candidate["observed_mean"], formats.format_points)
    for key in _ROW_COUNT_KEYS:
        yield build_count_value(f"{name_prefix}.{key}", candidate["rows"][key])
    yield build_value(
        f"{name_prefix}.acceptable-rate", candidate["reliability"]["acceptable_rate"], formats.format_percent
    )
    yield build_value(
        f"{name_prefix}.cost-per-attempt", economics["cost_per_attempt"], formats.format_dollars
    )
    yield build_value(f"{name_prefix}.cost-per-pass", economics["cost_per_pass"], formats.format_dollars)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the table of finalists and their values, for each role of `bundle`."""
    for role in bundle.plan.get_roles(Stage.FINAL):
        if candidates := bundle.list_finalist_results(role):
            yield build_counts_table(bundle.qualify_name(role, "candidates"), candidates)
            for candidate in candidates:
                yield from iter_candidate_values(bundle, candidate)
