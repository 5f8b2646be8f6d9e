"""Reliability and cost, which are reported separately from capability (§3)."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_text_column,
    build_value,
)
from wmtpub.catalog.row_columns import DEFAULT_CELL_VALUES
from wmtpub.catalog.sections.candidates import StageSummary, iter_stage_summaries
from wmtpub.model.results import EconomicsDict


def _build_label_columns(stage_summaries: Sequence[StageSummary]) -> list[CatalogColumn]:
    return [
        build_text_column("candidate", (stage_summary.candidate for stage_summary in stage_summaries)),
        build_text_column("stage", (stage_summary.stage for stage_summary in stage_summaries)),
    ]


def _build_reliability_table(stage_summaries: Sequence[StageSummary]) -> CatalogTable:
    reliability_results = [stage_summary.summary["reliability"] for stage_summary in stage_summaries]
    columns = [
        *_build_label_columns(stage_summaries),
        build_count_column(
            "assigned", (stage_summary.summary["rows"]["assigned"] for stage_summary in stage_summaries)
        ),
        build_count_column("completed", (result["completed"] for result in reliability_results)),
        build_column(
            "completion_rate",
            formats.format_percent,
            (result["completion_rate"] for result in reliability_results),
        ),
        build_count_column("acceptable", (result["acceptable"] for result in reliability_results)),
        build_column(
            "acceptable_rate",
            formats.format_percent,
            (result["acceptable_rate"] for result in reliability_results),
        ),
        build_count_column(
            "further_attempts", (result["further_attempts"] for result in reliability_results)
        ),
    ]
    return CatalogTable("reliability", columns).drop_default_columns(DEFAULT_CELL_VALUES)


def _count_tokens(economics: EconomicsDict) -> float | None:
    usage = economics["usage"]
    return sum(count for count in usage.values() if isinstance(count, int | float)) if usage else None


def _build_cost_table(stage_summaries: Sequence[StageSummary]) -> CatalogTable:
    economics_results = [stage_summary.summary["economics"] for stage_summary in stage_summaries]
    columns = [
        *_build_label_columns(stage_summaries),
        build_column(
            "mean",
            formats.format_points,
            (stage_summary.summary["mean"] for stage_summary in stage_summaries),
        ),
        build_count_column("attempts", (result["attempts"] for result in economics_results)),
        build_count_column("priced", (result["priced"] for result in economics_results)),
        build_column(
            "cost_per_attempt",
            formats.format_dollars,
            (result["cost_per_attempt"] for result in economics_results),
        ),
        build_column(
            "cost_per_pass", formats.format_dollars, (result["cost_per_pass"] for result in economics_results)
        ),
        build_column(
            "total_cost", formats.format_dollars, (result["total_cost"] for result in economics_results)
        ),
        build_column(
            "seconds_per_attempt",
            formats.format_integer,
            (result["seconds_per_attempt"] for result in economics_results),
        ),
        build_column("tokens", formats.format_count, map(_count_tokens, economics_results)),
    ]
    return CatalogTable("cost", columns).drop_default_columns(DEFAULT_CELL_VALUES)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the reliability of the candidates of `bundle`, and their cost, time and tokens if known."""
    for comparison in bundle.results["comparisons"]:
        if comparison["bounded"]:
            name_prefix = bundle.qualify_name(comparison["role"], "unacceptable")
            estimate = comparison["unacceptable"]
            yield build_value(
                f"{name_prefix}.difference", estimate["difference"], formats.format_signed_points
            )
            yield build_value(f"{name_prefix}.interval", tuple(estimate["interval"]), formats.format_range)
    stage_summaries = list(iter_stage_summaries(bundle))
    if stage_summaries:
        yield _build_reliability_table(stage_summaries)
    all_economics = (stage_summary.summary["economics"] for stage_summary in stage_summaries)
    if any(economics["priced"] or economics["timed"] or economics["usage"] for economics in all_economics):
        yield _build_cost_table(stage_summaries)
