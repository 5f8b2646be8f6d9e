"""Descriptive statistics that several companion analyses report, rounded for storage."""

from collections.abc import Collection, Mapping
from typing import TypedDict

from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.summaries import compute_t_interval
from wmtpub.core.stats.exact import Exact, compute_exact_mean, divide_exact, round_for_storage


class PairedDifferenceSummary(TypedDict):
    """The family count, mean and t interval of paired differences."""

    families: int
    difference: float | None
    interval: list[float] | None


def compute_percentage(numerator: Exact, denominator: Exact) -> float | None:
    """Return `numerator` as a percentage of `denominator`, or None if `denominator` is 0."""
    return round_for_storage(divide_exact(100 * numerator, denominator)) if denominator else None


def compute_stored_mean(values: Collection[Exact]) -> float | None:
    """Return the mean of `values`, or None if `values` is empty."""
    return round_for_storage(compute_exact_mean(values)) if values else None


def summarize_paired_differences(
    context: AnalysisContext, differences: Mapping[str, Exact]
) -> PairedDifferenceSummary:
    """Summarize `differences`, which are keyed by family, at the confidence level of `context`."""
    return {
        "families": len(differences),
        "difference": compute_stored_mean(differences.values()),
        "interval": compute_t_interval(differences, context.plan.thresholds.confidence),
    }
