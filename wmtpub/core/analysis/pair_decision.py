"""Apply a rule to every imputation of a pairing. A claim is made only if all imputations agree."""

from typing import Literal, NamedTuple

from wmtpub.core.analysis.pairing import ImputedComparison, Pairing
from wmtpub.core.protocol.decision import AllowedClaims, DecisionInput, DecisionOutcome
from wmtpub.core.protocol.estimand import to_exact_scalar_batch
from wmtpub.core.protocol.gates import is_eligible
from wmtpub.core.protocol.rule import DecisionRule
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.intervals import Array


class Decision(NamedTuple):
    """The decision on one pair.

    `selected_sign` is 1 for the first candidate, -1 for the second candidate and 0 for neither.
    """

    outcome: DecisionOutcome
    selected_sign: int = 0
    preferred_by: Literal["reliability", "cost"] | None = None  # among co-winners
    is_equally_reliable: bool = False

    def get_selected_candidates(self, first_candidate: str, second_candidate: str) -> list[str]:
        """Return the selected ids among `first_candidate` and `second_candidate`."""
        if self.selected_sign:
            return [first_candidate if self.selected_sign > 0 else second_candidate]
        return [first_candidate, second_candidate] if self.outcome == DecisionOutcome.CO_WINNERS else []


INCONCLUSIVE_DECISION = Decision(DecisionOutcome.INCONCLUSIVE)


def _get_costs(pairing: Pairing) -> tuple[Array, Array] | None:
    first_cost = pairing.first.first_attempt_cost
    second_cost = pairing.second.first_attempt_cost
    if first_cost is None or second_cost is None:
        return None
    return to_exact_scalar_batch(first_cost), to_exact_scalar_batch(second_cost)


def decide_imputed_comparison(
    imputed_comparison: ImputedComparison,
    rule: DecisionRule,
    thresholds: Thresholds,
    allowed_claims: AllowedClaims,
) -> Decision:
    """Decide `imputed_comparison` with `rule` under `thresholds`, making only `allowed_claims`."""
    is_first_eligible, is_second_eligible = (
        is_eligible(metrics, thresholds) for metrics in imputed_comparison.gate_metrics
    )
    decision_input = DecisionInput(is_first_eligible, is_second_eligible, imputed_comparison.quality)
    decision_batch = rule.decide_batch(decision_input, thresholds, allowed_claims)
    if decision_batch.outcome.item() != DecisionOutcome.CO_WINNERS:
        return Decision(
            DecisionOutcome(decision_batch.outcome.item()), int(decision_batch.selected_sign.item())
        )

    # Reliability and cost are computed lazily, because only co-winners are compared on them.
    decision_input = DecisionInput(
        is_first_eligible,
        is_second_eligible,
        imputed_comparison.quality,
        imputed_comparison.unacceptable_contrast,
        _get_costs(imputed_comparison.pairing),
    )
    decision_batch = rule.decide_batch(decision_input, thresholds, allowed_claims)
    tie_decision = Decision(
        DecisionOutcome.CO_WINNERS, is_equally_reliable=bool(decision_batch.is_equally_reliable.item())
    )
    if decision_batch.more_reliable_sign.item():
        return tie_decision._replace(
            selected_sign=int(decision_batch.more_reliable_sign.item()), preferred_by="reliability"
        )
    if decision_batch.cheaper_sign.item():
        return tie_decision._replace(
            selected_sign=int(decision_batch.cheaper_sign.item()), preferred_by="cost"
        )
    return tie_decision


def decide_pairing(
    pairing: Pairing, rule: DecisionRule, thresholds: Thresholds, allowed_claims: AllowedClaims
) -> Decision:
    """Decide every imputation of `pairing` with `rule`, under `thresholds` and `allowed_claims`.

    If the decisions differ, the result is inconclusive. If they differ only in the preferred co-winner, the
    result is co-winners without a preference.
    """
    decisions = {
        decide_imputed_comparison(imputed_comparison, rule, thresholds, allowed_claims)
        for imputed_comparison in pairing.imputed_comparisons
    }
    if len(decisions) == 1:
        return decisions.pop()
    if all(decision.outcome == DecisionOutcome.CO_WINNERS for decision in decisions):
        return Decision(DecisionOutcome.CO_WINNERS)
    return INCONCLUSIVE_DECISION


def is_challenger_non_inferior(
    pairing: Pairing,
    challenger_sign: int,
    rule: DecisionRule,
    thresholds: Thresholds,
    allowed_claims: AllowedClaims,
) -> bool:
    """Return whether the candidate at `challenger_sign` is non-inferior in every imputation of `pairing`.

    `rule` decides each imputation under `thresholds` and `allowed_claims`.
    """
    for imputed_comparison in pairing.imputed_comparisons:
        is_first_eligible, is_second_eligible = (
            is_eligible(metrics, thresholds) for metrics in imputed_comparison.gate_metrics
        )
        if challenger_sign > 0:
            decision_input = DecisionInput(is_first_eligible, is_second_eligible, imputed_comparison.quality)
        else:
            decision_input = DecisionInput(
                is_second_eligible, is_first_eligible, imputed_comparison.quality.swap_candidates()
            )
        if not rule.is_non_inferior(decision_input, thresholds, allowed_claims).item():
            return False
    return True
