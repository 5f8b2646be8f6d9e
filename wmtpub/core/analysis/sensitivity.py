"""The `sensitivity` analysis: the complete rule, rerun with one threshold changed at a time (§8.3).

The grid belongs to the analysis version, so that an author cannot choose it after seeing the scores.
"""

import math
from collections.abc import Iterator

from wmtpub.core.analysis.comparisons import PairwiseComparison
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.workflow import compute_adopted_arm
from wmtpub.core.protocol.decision import ALL_CLAIMS_ALLOWED
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.model import record_types
from wmtpub.model.results import SensitivityResultComparisonDict, SensitivityResultDict


def _can_affect_decision(context: AnalysisContext, threshold_name: str) -> bool:
    comparisons = context.results["comparisons"]
    match threshold_name:
        case "planning_margin" | "advisor_margin":
            return context.results["workflow"] is not None
        case "reliability_margin" | "cost_ratio":
            return any(comparison["indicated"] == "co-winners" for comparison in comparisons)
        case "non_inferiority_margin":
            return any(comparison["challenger"] for comparison in comparisons)
        case _:
            return bool(comparisons)


def _iter_threshold_changes(context: AnalysisContext) -> Iterator[tuple[str, float | None]]:
    """Yield the relevant values of the grid of `context`, and each amendment's values and default."""
    plan_values = context.plan.thresholds.to_numbers()
    values_by_key: dict[str, list[float | None]] = {
        threshold_name: list(values)
        for threshold_name, values in context.version.sensitivity_grid.items()
        if _can_affect_decision(context, threshold_name) and plan_values[threshold_name] is not None
    }
    default_values = context.version.defaults.thresholds_by_profile[context.plan.profile].to_numbers()
    for amendment in context.tournament.get_records(record_types.AMENDMENT):
        for threshold_name, amendment_values in amendment.fields["sensitivity"].items():
            values_by_key.setdefault(threshold_name, []).extend(
                [default_values[threshold_name], *amendment_values]
            )
    for threshold_name, values in values_by_key.items():
        alternative_values = set(values) - {plan_values[threshold_name]}
        # None disables a gate, and is sorted first.
        for value in sorted(alternative_values, key=lambda value: -math.inf if value is None else value):
            yield threshold_name, value


def _rerun_comparison(
    comparison: PairwiseComparison, thresholds: Thresholds
) -> SensitivityResultComparisonDict:
    decision = comparison.decide_pair(thresholds, ALL_CLAIMS_ALLOWED)
    return {
        "role": comparison.role,
        "indicated": decision.outcome.label,
        "selected": decision.get_selected_candidates(comparison.high_candidate, comparison.low_candidate),
        "non_inferior": comparison.is_non_inferior(thresholds, ALL_CLAIMS_ALLOWED),
    }


def _rerun_rule(context: AnalysisContext, threshold_name: str, value: float | None) -> SensitivityResultDict:
    plan = context.plan.replace_threshold(threshold_name, value)
    if threshold_name not in context.version.sensitivity_grid:
        # This threshold may change a row, so the rows are derived again.
        context = context.replace_plan(plan, reuse_calibrations=threshold_name != "confidence")
    return {
        "threshold": threshold_name,
        "value": value,
        "comparisons": [
            _rerun_comparison(comparison, plan.thresholds)
            for comparison in PairwiseComparison.iter_from_context(context)
        ],
        "workflow": compute_adopted_arm(context, plan.thresholds, ALL_CLAIMS_ALLOWED),
        "finalists": {
            role: advancement.finalists
            for role, advancement in context.tournament.advancement_by_role.items()
        },
    }


def analyze_sensitivity(context: AnalysisContext) -> list[SensitivityResultDict]:
    """Return the indicated decisions of `context` under each alternative threshold value."""
    return [
        _rerun_rule(context, threshold_name, value)
        for threshold_name, value in _iter_threshold_changes(context)
    ]
