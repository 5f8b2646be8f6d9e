"""The `comparisons` analysis: the decision of each role (§10), with its trace and its reason codes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from wmtpub.core.analysis.candidates import estimate_by_repository, serialize_gate
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.pair_decision import (
    INCONCLUSIVE_DECISION,
    Decision,
    decide_imputed_comparison,
    decide_pairing,
    is_challenger_non_inferior,
)
from wmtpub.core.analysis.pairing import (
    ImputedComparison,
    Pairing,
    get_stored_interval,
    get_stored_lower_bound,
    is_bounded,
)
from wmtpub.core.protocol.decision import ALL_CLAIMS_ALLOWED, AllowedClaims, DecisionOutcome
from wmtpub.core.protocol.estimand import to_exact_batch
from wmtpub.core.protocol.gates import evaluate_role_gates
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import Exact, divide_exact, round_for_storage, round_probability_for_storage
from wmtpub.core.stats.intervals import compute_sign_test_p_values
from wmtpub.model.enums import ClaimStatus, Stage
from wmtpub.model.results import (
    ComparisonResultDict,
    ComparisonResultPickedDict,
    ComparisonResultReadingDict,
    ComparisonResultTasksDict,
    ComparisonResultTraceDict,
)

_REASON_BY_OUTCOME = {
    DecisionOutcome.WINNER: "ahead",
    DecisionOutcome.NO_WINNER: "neither-eligible",
    DecisionOutcome.OPERATIONAL_SELECTION: "one-eligible",
}


@dataclass(frozen=True)
class PairwiseComparison:
    """The decision pair of a role. `high_candidate` has the higher paired mean, and is first in `pairing`."""

    context: AnalysisContext
    role: str
    high_candidate: str
    low_candidate: str

    @classmethod
    def iter_from_context(cls, context: AnalysisContext) -> Iterator[PairwiseComparison]:
        """Yield the comparison of each role in `context` that has a decision pair."""
        for role in context.plan.get_roles(Stage.FINAL):
            pair = context.tournament.get_decision_pair(role)
            if pair:
                high_candidate, low_candidate = context.rank_pair(role, *sorted(pair))
                yield cls(context, role, high_candidate, low_candidate)

    @cached_property
    def pairing(self) -> Pairing:
        """The calibrated pairing of `high_candidate` and `low_candidate`."""
        rows_by_candidate = self.context.tournament.get_candidate_rows(Stage.FINAL, self.role)
        return self.context.get_pairing(
            rows_by_candidate[self.high_candidate], rows_by_candidate[self.low_candidate]
        )

    @property
    def challenger(self) -> str | None:
        """The candidate that is not the incumbent, or None if the incumbent is not in the pair."""
        incumbent = self.context.plan.incumbent
        if incumbent == self.low_candidate:
            return self.high_candidate
        return self.low_candidate if incumbent == self.high_candidate else None

    @property
    def challenger_sign(self) -> int:
        """1 if the challenger is `high_candidate`, -1 if it is `low_candidate`, and 0 if it is None."""
        if self.challenger is None:
            return 0
        return 1 if self.challenger == self.high_candidate else -1

    def decide_pair(self, thresholds: Thresholds, allowed_claims: AllowedClaims) -> Decision:
        """Return the decision under `thresholds` and `allowed_claims`, ignoring post hoc selection."""
        return decide_pairing(self.pairing, self.context.version.rule, thresholds, allowed_claims)

    def decide_imputation(self, imputed_comparison: ImputedComparison) -> Decision:
        """Return the decision that `imputed_comparison` alone indicates, ignoring calibration."""
        return decide_imputed_comparison(
            imputed_comparison, self.context.version.rule, self.context.plan.thresholds, ALL_CLAIMS_ALLOWED
        )

    def is_non_inferior(self, thresholds: Thresholds, allowed_claims: AllowedClaims) -> bool | None:
        """Return whether the challenger, if any, is non-inferior under `thresholds` and `allowed_claims`."""
        if self.challenger is None:
            return None
        return is_challenger_non_inferior(
            self.pairing, self.challenger_sign, self.context.version.rule, thresholds, allowed_claims
        )

    @cached_property
    def post_hoc_selection(self) -> ComparisonResultPickedDict | None:
        """The pair's Holm-adjusted test, if it was selected post hoc from three or more candidates."""
        if self.context.tournament.registration == "frozen":
            return None
        for all_pairs_result in self.context.results["field"]:
            if all_pairs_result["role"] != self.role:
                continue
            for pair in all_pairs_result["pairs"]:
                if {pair["high"], pair["low"]} == {self.high_candidate, self.low_candidate}:
                    return {
                        "field": len(all_pairs_result["candidates"]),
                        "holm_p": pair["holm_p"],
                        "survives": pair["differs"],
                    }
        return None


def _build_trace_step(
    name: str,
    value: Exact | float | None,
    operator: Literal["<", "<=", ">", ">="],
    threshold: Exact | float,
    has_passed: bool,
) -> ComparisonResultTraceDict:
    return {
        "name": name,
        "value": round_for_storage(value),
        "comparison": operator,
        "threshold": round_for_storage(threshold),
        "passed": None if value is None else bool(has_passed),
        "candidate": None,
    }


def _compute_cost_ratio(pairing: Pairing) -> Exact | None:
    first_cost = pairing.first.first_attempt_cost
    second_cost = pairing.second.first_attempt_cost
    if first_cost is None or second_cost is None or max(first_cost, second_cost) == 0:
        return None
    return divide_exact(min(first_cost, second_cost), max(first_cost, second_cost))


def _iter_tie_break_trace(comparison: PairwiseComparison) -> Iterator[ComparisonResultTraceDict]:
    rule = comparison.context.version.rule
    thresholds = comparison.context.plan.thresholds
    contrast = comparison.pairing.primary_comparison.unacceptable_contrast
    margin = thresholds.reliability_margin
    lower_bound, upper_bound = get_stored_interval(contrast)
    absolute_difference = abs(contrast.difference.item())
    yield _build_trace_step(
        "reliability_gap", absolute_difference, ">=", margin, absolute_difference >= margin
    )
    excludes_zero = (
        rule.exceeds_margin(contrast, 0) | rule.exceeds_margin(contrast.swap_candidates(), 0)
    ).item()
    yield _build_trace_step("reliability_beyond_zero", max(lower_bound, -upper_bound), ">", 0, excludes_zero)
    is_within_band = rule.is_within_band(contrast, margin).item()
    yield _build_trace_step(
        "reliability_in_band", max(-lower_bound, upper_bound), "<", margin, is_within_band
    )
    cost_ratio = _compute_cost_ratio(comparison.pairing)
    is_cheaper = cost_ratio is not None and cost_ratio <= thresholds.cost_ratio
    yield _build_trace_step("cost_ratio", cost_ratio, "<=", thresholds.cost_ratio, is_cheaper)


def _iter_trace(
    comparison: PairwiseComparison, uncalibrated_decision: Decision
) -> Iterator[ComparisonResultTraceDict]:
    """Yield each condition of the rule, evaluated on the primary imputation of `comparison`.

    The tie-break conditions are included only if `uncalibrated_decision` is co-winners.
    """
    rule = comparison.context.version.rule
    thresholds = comparison.context.plan.thresholds
    primary_comparison = comparison.pairing.primary_comparison
    for candidate, metrics in zip(
        (comparison.high_candidate, comparison.low_candidate), primary_comparison.gate_metrics, strict=True
    ):
        for gate in evaluate_role_gates(metrics, thresholds):
            yield {**serialize_gate(gate), "candidate": candidate}

    quality_contrast = primary_comparison.quality
    lower_bound, upper_bound = get_stored_interval(quality_contrast)
    difference = quality_contrast.difference.item()
    band = thresholds.equivalence_band
    yield _build_trace_step("advantage", difference, ">=", thresholds.margin, difference >= thresholds.margin)
    yield _build_trace_step(
        "interval_above_zero", lower_bound, ">", 0, rule.exceeds_margin(quality_contrast, 0).item()
    )
    is_within_band = rule.is_within_band(quality_contrast, band).item()
    yield _build_trace_step("interval_in_band", max(-lower_bound, upper_bound), "<", band, is_within_band)
    post_hoc_selection = comparison.post_hoc_selection
    if post_hoc_selection is not None:
        alpha = 1 - thresholds.confidence
        yield _build_trace_step(
            "holm", post_hoc_selection["holm_p"], "<=", alpha, post_hoc_selection["survives"]
        )
    if uncalibrated_decision.outcome == DecisionOutcome.CO_WINNERS:
        yield from _iter_tie_break_trace(comparison)
    if comparison.challenger_sign:
        one_sided_bound = get_stored_lower_bound(
            quality_contrast if comparison.challenger_sign > 0 else quality_contrast.swap_candidates()
        )
        min_bound = -thresholds.non_inferiority_margin
        is_above_min = one_sided_bound is not None and one_sided_bound > min_bound
        yield _build_trace_step("non_inferiority", one_sided_bound, ">", min_bound, is_above_min)


def _iter_inconclusive_reasons(pairing: Pairing, thresholds: Thresholds) -> Iterator[str]:
    primary_comparison = pairing.primary_comparison
    if len(primary_comparison.differences) < 2:
        yield "one-family" if primary_comparison.differences else "no-common-task"
    elif not primary_comparison.quality.has_variance.item():
        yield "no-variance"
    else:
        yield "below-margin" if primary_comparison.quality.low.item() > 0 else "includes-zero"
        if primary_comparison.quality.difference.item() < thresholds.equivalence_band:
            calibration = pairing.calibration
            if calibration.allowed_claims.equivalence and not calibration.is_claim_reachable("equivalence"):
                yield "too-small-for-a-tie"
            else:
                yield "outside-band"


def _get_preference_reason(pairing: Pairing, decision: Decision) -> str:
    if decision.preferred_by:
        return f"preferred-by-{decision.preferred_by}"
    if not decision.is_equally_reliable:
        is_calibrated = pairing.calibration.allowed_claims.reliability
        return "reliability-unsettled" if is_calibrated else "reliability-uncalibrated"
    if None in (pairing.first.first_attempt_cost, pairing.second.first_attempt_cost):
        return "cost-unknown"
    return "cost-alike"


def _iter_reason_codes(
    comparison: PairwiseComparison,
    uncalibrated_decision: Decision,
    calibrated_decision: Decision,
    final_decision: Decision,
) -> Iterator[str]:
    pairing = comparison.pairing
    thresholds = comparison.context.plan.thresholds
    primary_outcome = comparison.decide_imputation(pairing.primary_comparison).outcome
    if primary_outcome == DecisionOutcome.CO_WINNERS:
        yield "equivalent"
        if final_decision.outcome == DecisionOutcome.CO_WINNERS:
            yield _get_preference_reason(pairing, final_decision)
    elif primary_outcome == DecisionOutcome.INCONCLUSIVE:
        yield from _iter_inconclusive_reasons(pairing, thresholds)
    else:
        yield _REASON_BY_OUTCOME[primary_outcome]
    if primary_outcome != uncalibrated_decision.outcome:
        yield "readings-differ"
    if calibrated_decision.outcome != uncalibrated_decision.outcome:
        status = pairing.calibration.get_claim_status("superiority")
        yield "too-few-families" if status == ClaimStatus.TOO_FEW_FAMILIES else "calibration-failed"
    if final_decision.outcome != calibrated_decision.outcome:
        yield "fails-holm" if calibrated_decision.outcome == DecisionOutcome.WINNER else "picked-tie"
    if any(
        gate.passed is None
        for metrics in pairing.primary_comparison.gate_metrics
        for gate in evaluate_role_gates(metrics, thresholds)
    ):
        yield "gates-not-evidenced"
    if comparison.context.tournament.registration != "frozen":
        yield "retrospective"


def _count_discordant_tasks(pairing: Pairing) -> ComparisonResultTasksDict:
    high_means = pairing.first.compute_task_means()
    low_means = pairing.second.compute_task_means()
    shared_tasks = [task for task in high_means if task in low_means]
    win_count = sum(high_means[task] > low_means[task] for task in shared_tasks)
    loss_count = sum(high_means[task] < low_means[task] for task in shared_tasks)
    p_value = float(compute_sign_test_p_values(np.asarray(win_count), np.asarray(loss_count)))
    return {
        "shared": len(shared_tasks),
        "high_ahead": win_count,
        "low_ahead": loss_count,
        "exact_p": round_probability_for_storage(p_value),
    }


def _serialize_imputation(
    comparison: PairwiseComparison, imputed_comparison: ImputedComparison
) -> ComparisonResultReadingDict:
    decision = comparison.decide_imputation(imputed_comparison)
    return {
        "name": imputed_comparison.name,
        "families": len(imputed_comparison.differences),
        "difference": round_for_storage(imputed_comparison.quality.difference.item()),
        "interval": get_stored_interval(imputed_comparison.quality),
        "bounded": is_bounded(imputed_comparison.quality),
        "indicated": decision.outcome.label,
        "selected": decision.get_selected_candidates(comparison.high_candidate, comparison.low_candidate),
    }


def _adjust_for_selection(
    decision: Decision, post_hoc_selection: ComparisonResultPickedDict | None
) -> Decision:
    """Adjust `decision` for `post_hoc_selection`: reject co-winners, and a winner that fails Holm's test."""
    if post_hoc_selection is None:
        return decision
    fails_holm = decision.outcome == DecisionOutcome.WINNER and not post_hoc_selection["survives"]
    return INCONCLUSIVE_DECISION if fails_holm or decision.outcome == DecisionOutcome.CO_WINNERS else decision


def _estimate_additional_families(comparison: PairwiseComparison) -> int | None:
    primary_comparison = comparison.pairing.primary_comparison
    if (
        comparison.decide_imputation(primary_comparison) != INCONCLUSIVE_DECISION
        or len(primary_comparison.differences) < 2
    ):
        return None
    differences = to_exact_batch(primary_comparison.differences.values())
    return comparison.pairing.calibration.estimate_additional_families(differences)


def _analyze_comparison(comparison: PairwiseComparison) -> ComparisonResultDict:
    plan = comparison.context.plan
    thresholds = plan.thresholds
    pairing = comparison.pairing
    primary_comparison = pairing.primary_comparison
    allowed_claims = pairing.calibration.allowed_claims
    uncalibrated_decision = comparison.decide_pair(thresholds, ALL_CLAIMS_ALLOWED)
    calibrated_decision = comparison.decide_pair(thresholds, allowed_claims)
    final_decision = _adjust_for_selection(calibrated_decision, comparison.post_hoc_selection)
    return {
        "role": comparison.role,
        "high": comparison.high_candidate,
        "low": comparison.low_candidate,
        "families": len(primary_comparison.differences),
        "difference": round_for_storage(primary_comparison.quality.difference.item()),
        "interval": get_stored_interval(primary_comparison.quality),
        "bounded": is_bounded(primary_comparison.quality),
        "method": plan.interval_method,
        "confidence": round_for_storage(thresholds.confidence),
        "margin": round_for_storage(thresholds.margin),
        "band": round_for_storage(thresholds.equivalence_band),
        "indicated": uncalibrated_decision.outcome.label,
        "decision": final_decision.outcome.label,
        "selected": final_decision.get_selected_candidates(
            comparison.high_candidate, comparison.low_candidate
        ),
        "preferred_by": final_decision.preferred_by,
        "challenger": comparison.challenger,
        "non_inferior": comparison.is_non_inferior(thresholds, allowed_claims),
        "reason_codes": list(
            _iter_reason_codes(comparison, uncalibrated_decision, calibrated_decision, final_decision)
        ),
        "more_families": _estimate_additional_families(comparison),
        "tasks": _count_discordant_tasks(pairing),
        "by_repository": estimate_by_repository(comparison.context, primary_comparison.differences),
        "picked": comparison.post_hoc_selection,
        "unacceptable": {
            "difference": round_for_storage(primary_comparison.unacceptable_contrast.difference.item()),
            "interval": get_stored_interval(primary_comparison.unacceptable_contrast),
        },
        "readings": [
            _serialize_imputation(comparison, imputed_comparison)
            for imputed_comparison in pairing.imputed_comparisons
        ],
        "trace": list(_iter_trace(comparison, uncalibrated_decision)),
    }


def analyze_comparisons(context: AnalysisContext) -> list[ComparisonResultDict]:
    """Return the decision of each role in `context` that has a decision pair."""
    return [_analyze_comparison(comparison) for comparison in PairwiseComparison.iter_from_context(context)]


def list_winners(comparisons: Iterable[ComparisonResultDict]) -> list[tuple[str, str]]:
    """Return the role and the id of each candidate that `comparisons` select."""
    return [
        (comparison["role"], candidate) for comparison in comparisons for candidate in comparison["selected"]
    ]
