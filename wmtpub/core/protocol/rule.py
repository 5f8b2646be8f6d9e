"""The decision rule (§7.6, §10, §12.3), on arrays with a leading batch axis.

Calibration applies it to many simulated tournaments at once. A real decision is an exact batch of one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wmtpub.core.protocol.decision import AllowedClaims, BatchDecision, DecisionInput, DecisionOutcome
from wmtpub.core.protocol.gates import cast_threshold
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.protocol.workflow_adoption import WorkflowStep
from wmtpub.core.stats.exact import Exact
from wmtpub.core.stats.intervals import Array, BoolArray, Contrast


def _compute_sign(favors_first: BoolArray, favors_second: BoolArray) -> Array:
    return favors_first.astype(np.int8) - favors_second.astype(np.int8)


@dataclass(frozen=True)
class DecisionRule:
    """The rule of analysis version 1. A later version subclasses it and overrides the methods that change.

    Rules are cache keys, and compare equal only within one class.
    """

    def exceeds_margin(self, contrast: Contrast, margin: Exact) -> BoolArray:
        """Return whether the difference of `contrast` is at least `margin`, with its interval above zero."""
        reaches_margin = contrast.difference >= cast_threshold(contrast.difference, margin)
        return (
            reaches_margin & (contrast.low > 0) & (contrast.has_variance | contrast.is_sign_test_significant)
        )

    def is_within_band(self, contrast: Contrast, band: Exact) -> BoolArray:
        """Return whether the interval of `contrast` is strictly within ±`band`, with non-zero variance."""
        return (contrast.low > -float(band)) & (contrast.high < float(band)) & contrast.has_variance

    def is_lower_bound_within_margin(self, contrast: Contrast, margin: Exact) -> BoolArray:
        """Return whether the one-sided lower bound of `contrast` is above -`margin`.

        With zero variance, the sign test must also show that the first candidate leads.
        """
        has_significant_lead = contrast.is_sign_test_significant & (contrast.low > 0)
        return (contrast.lower_bound > -float(margin)) & (contrast.has_variance | has_significant_lead)

    def compute_leader_sign(self, contrast: Contrast, margin: Exact) -> Array:
        """Return the sign of the candidate that leads by `margin` in `contrast`, or 0 if neither does."""
        return _compute_sign(
            self.exceeds_margin(contrast, margin), self.exceeds_margin(contrast.swap_candidates(), margin)
        )

    def decide_batch(
        self, pair: DecisionInput, thresholds: Thresholds, allowed_claims: AllowedClaims
    ) -> BatchDecision:
        """Decide between the candidates of `pair` under `thresholds`, making only `allowed_claims`."""
        are_both_eligible = pair.is_first_eligible & pair.is_second_eligible
        sole_eligible_sign = _compute_sign(pair.is_first_eligible, pair.is_second_eligible)
        leader_sign = np.where(
            are_both_eligible, self.compute_leader_sign(pair.quality, thresholds.margin), 0
        )
        winner_sign = leader_sign if allowed_claims.superiority else np.zeros_like(leader_sign)
        is_tied = (
            are_both_eligible
            & (leader_sign == 0)
            & self.is_within_band(pair.quality, thresholds.equivalence_band)
            & allowed_claims.equivalence
        )
        outcome = np.select(
            [sole_eligible_sign != 0, ~are_both_eligible, winner_sign != 0, is_tied],
            [
                DecisionOutcome.OPERATIONAL_SELECTION,
                DecisionOutcome.NO_WINNER,
                DecisionOutcome.WINNER,
                DecisionOutcome.CO_WINNERS,
            ],
            DecisionOutcome.INCONCLUSIVE,
        )

        more_reliable_sign = np.zeros_like(sole_eligible_sign)
        cheaper_sign = np.zeros_like(sole_eligible_sign)
        is_equally_reliable = np.zeros_like(is_tied)
        if pair.unacceptable_contrast is not None and allowed_claims.reliability:
            margin = thresholds.reliability_margin
            more_reliable_sign = np.where(
                is_tied, -self.compute_leader_sign(pair.unacceptable_contrast, margin), 0
            )
            is_equally_reliable = is_tied & self.is_within_band(pair.unacceptable_contrast, margin)
        if pair.costs is not None:
            first_cost, second_cost = pair.costs
            cost_ratio = cast_threshold(first_cost, thresholds.cost_ratio)
            cost_sign = _compute_sign(
                first_cost <= cost_ratio * second_cost, second_cost <= cost_ratio * first_cost
            )
            cheaper_sign = np.where(is_equally_reliable, cost_sign, 0)
        selected_sign = sole_eligible_sign + winner_sign
        return BatchDecision(outcome, selected_sign, more_reliable_sign, is_equally_reliable, cheaper_sign)

    def is_non_inferior(
        self, pair: DecisionInput, thresholds: Thresholds, allowed_claims: AllowedClaims
    ) -> BoolArray:
        """Return whether the first of `pair` is non-inferior under `thresholds` and `allowed_claims`."""
        is_within_margin = self.is_lower_bound_within_margin(pair.quality, thresholds.non_inferiority_margin)
        return pair.is_first_eligible & is_within_margin & allowed_claims.non_inferiority

    def passes_planning_step(self, step: WorkflowStep, thresholds: Thresholds) -> BoolArray:
        """Return whether `step` shows that arm B is superior to arm A under `thresholds`."""
        is_superior = self.exceeds_margin(step.quality, thresholds.planning_margin)
        return step.passes_hard_gates & is_superior & step.allowed_claims.superiority

    def passes_advisor_step(self, step: WorkflowStep, thresholds: Thresholds) -> BoolArray:
        """Return whether `step` shows that arm C is non-inferior to arm B under `thresholds`."""
        is_within_margin = self.is_lower_bound_within_margin(step.quality, thresholds.advisor_margin)
        return step.passes_hard_gates & is_within_margin & step.allowed_claims.non_inferiority

    def select_adopted_arm(
        self,
        planning_steps: Sequence[WorkflowStep],
        advisor_steps: Sequence[WorkflowStep],
        thresholds: Thresholds,
    ) -> Array:
        """Return the index in `ARMS` of the arm that is adopted under `thresholds`.

        B requires all `planning_steps` to pass. C also requires `advisor_steps` to exist and all to pass.
        """
        adopts_b = np.all([self.passes_planning_step(step, thresholds) for step in planning_steps], axis=0)
        passes_advisor = np.all(
            [self.passes_advisor_step(step, thresholds) for step in advisor_steps], axis=0
        )
        adopts_c = adopts_b & passes_advisor & bool(advisor_steps)
        # The sum is 0 for arm A, 1 for arm B and 2 for arm C.
        return np.asarray(adopts_b.astype(np.int8) + adopts_c)
