"""The `contract` analysis: whether the challenger's gain is shown to exceed the declared useful margin."""

from dataclasses import replace
from typing import Final, Literal

from wmtpub.core.analysis.companions import acceptance, economics, final_stage
from wmtpub.core.analysis.comparisons import PairwiseComparison
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.pairing import ImputedComparison, Pairing, get_stored_interval, is_bounded
from wmtpub.core.protocol.estimand import CandidateRows, to_exact_batch
from wmtpub.core.protocol.report_settings import get_report_settings, get_task_attribute
from wmtpub.core.stats.exact import Exact, divide_exact, round_for_storage, to_exact
from wmtpub.core.stats.intervals import PairedDifferences, compute_t_test_p_values
from wmtpub.model.enums import Stage
from wmtpub.model.plan import ReportsContractBudgetsDict, ReportsContractDict
from wmtpub.model.results import ContractResultBudgetDict, ContractResultDict

type _MarginVerdict = Literal["clears", "falls-short", "unresolved"]
type _ReasonCode = Literal[
    "over-budget",
    "fails-gates",
    "readings-differ",
    "uncalibrated",
    "picked",
    "untested-repositories",
    "budget-unknown",
]

_BUDGET_NAMES: Final = ("cost", "seconds", "tokens")


def _build_pairing(
    context: AnalysisContext,
    challenger_rows: CandidateRows,
    incumbent_rows: CandidateRows,
    outcome: Literal["score", "passed", "accepted"],
) -> Pairing:
    if outcome == "score":
        return context.get_pairing(challenger_rows, incumbent_rows)
    if outcome == "accepted":
        first_rows = acceptance.regrade_by_acceptance(context, challenger_rows)
        second_rows = acceptance.regrade_by_acceptance(context, incumbent_rows)
    else:
        first_rows = acceptance.regrade_by_tests(challenger_rows)
        second_rows = acceptance.regrade_by_tests(incumbent_rows)
    design = replace(context.build_design(first_rows, second_rows), is_binary=True)
    return Pairing(
        first_rows,
        second_rows,
        context.calibrate_design(design),
        context.repository_by_family,
        is_executed=False,
    )


def _compare_with_margin(comparison: ImputedComparison, margin: Exact) -> _MarginVerdict:
    quality_contrast = comparison.quality
    is_informative = quality_contrast.has_variance.item() or quality_contrast.is_sign_test_significant.item()
    if not is_bounded(quality_contrast) or not is_informative:
        return "unresolved"
    lower_bound, upper_bound = get_stored_interval(quality_contrast)
    if lower_bound > float(margin):
        return "clears"
    return "falls-short" if upper_bound < float(margin) else "unresolved"


def _is_significant_after_selection(
    context: AnalysisContext, comparison: ImputedComparison, margin: Exact, candidate_count: int
) -> bool:
    """Test `comparison` against `margin` at the confidence level of `context`.

    The p-value has Bonferroni's correction for all pairs of `candidate_count` candidates.
    """
    differences_above_margin = to_exact_batch(
        difference - margin for difference in comparison.differences.values()
    )
    p_value = float(compute_t_test_p_values(PairedDifferences.from_array(differences_above_margin)).item())
    adjusted_p_value = round_for_storage(p_value * candidate_count * (candidate_count - 1) / 2)
    return adjusted_p_value <= 1 - context.plan.thresholds.confidence


def _evaluate_budgets(
    challenger_rows: CandidateRows, limits: ReportsContractBudgetsDict
) -> list[ContractResultBudgetDict]:
    resource_totals = economics.sum_resource_usage(challenger_rows.rows)
    budgets: list[ContractResultBudgetDict] = []
    for name in _BUDGET_NAMES:
        if name not in limits:
            continue
        total_usage = resource_totals[name]
        mean_usage = None if total_usage is None else divide_exact(total_usage, len(challenger_rows.rows))
        budgets.append(
            {
                "name": name,
                "limit": limits[name],
                "used": round_for_storage(mean_usage),
                "within": None if mean_usage is None else mean_usage <= to_exact(limits[name]),
            }
        )
    return budgets


def _list_untested_repositories(
    context: AnalysisContext, challenger_rows: CandidateRows, contract: ReportsContractDict
) -> list[str]:
    tasks = context.tournament.tasks
    tested_repositories = {
        get_task_attribute(tasks[task], "repository") for task in challenger_rows.rows_by_task
    }
    return sorted(set(contract.get("repositories", ())) - tested_repositories)


def _evaluate_contract(comparison: PairwiseComparison, contract: ReportsContractDict) -> ContractResultDict:
    context = comparison.context
    if comparison.challenger_sign > 0:
        challenger, incumbent = comparison.high_candidate, comparison.low_candidate
    else:
        challenger, incumbent = comparison.low_candidate, comparison.high_candidate
    margin = to_exact(contract["useful_margin"])
    outcome = contract.get("outcome", "score")
    rows_by_candidate = context.tournament.get_candidate_rows(Stage.FINAL, comparison.role)
    pairing = _build_pairing(context, rows_by_candidate[challenger], rows_by_candidate[incumbent], outcome)
    primary_comparison = pairing.primary_comparison
    uncalibrated_verdict = _compare_with_margin(primary_comparison, margin)
    budgets = _evaluate_budgets(rows_by_candidate[challenger], contract.get("budgets", {}))
    untested_repositories = _list_untested_repositories(context, pairing.first, contract)

    disqualifying_reasons: list[_ReasonCode] = []
    if any(budget["within"] is False for budget in budgets):
        disqualifying_reasons.append("over-budget")
    if not final_stage.get_candidate_results(context, comparison.role)[challenger]["eligible"]:
        disqualifying_reasons.append("fails-gates")

    unresolved_reasons: list[_ReasonCode] = []
    if any(
        _compare_with_margin(imputed_comparison, margin) != uncalibrated_verdict
        for imputed_comparison in pairing.imputed_comparisons
    ):
        unresolved_reasons.append("readings-differ")
    allowed_claims = pairing.calibration.allowed_claims
    if not (allowed_claims.superiority and allowed_claims.non_inferiority):
        unresolved_reasons.append("uncalibrated")
    if (
        uncalibrated_verdict != "unresolved"
        and comparison.post_hoc_selection
        and not _is_significant_after_selection(
            context, primary_comparison, margin, comparison.post_hoc_selection["field"]
        )
    ):
        unresolved_reasons.append("picked")
    if untested_repositories:
        unresolved_reasons.append("untested-repositories")
    if uncalibrated_verdict == "clears" and any(budget["within"] is None for budget in budgets):
        unresolved_reasons.append("budget-unknown")

    verdict: _MarginVerdict | Literal["barred"] = uncalibrated_verdict
    if disqualifying_reasons:
        verdict = "barred"
    elif unresolved_reasons:
        verdict = "unresolved"
    return {
        "role": comparison.role,
        "challenger": challenger,
        "incumbent": incumbent,
        "outcome": outcome,
        "margin": round_for_storage(margin),
        "families": len(primary_comparison.differences),
        "difference": round_for_storage(primary_comparison.quality.difference.item()),
        "interval": get_stored_interval(primary_comparison.quality)
        if is_bounded(primary_comparison.quality)
        else None,
        "indicated": uncalibrated_verdict,
        "verdict": verdict,
        "reasons": disqualifying_reasons + unresolved_reasons,
        "budgets": budgets,
        "untested": untested_repositories,
    }


def analyze_contract(context: AnalysisContext) -> list[ContractResultDict] | None:
    """Evaluate the contract of `context` for each decision pair that includes the incumbent.

    Return None if the plan declares no contract.
    """
    contract = get_report_settings(context.plan).get("contract")
    if not contract:
        return None
    return [
        _evaluate_contract(comparison, contract)
        for comparison in PairwiseComparison.iter_from_context(context)
        if comparison.challenger_sign
    ]
