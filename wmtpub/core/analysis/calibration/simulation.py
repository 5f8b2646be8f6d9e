"""Simulate one scenario's tournaments, and decide them with the rule that decides real tournaments."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wmtpub.core.analysis.calibration.design import SimulationLayout
from wmtpub.core.analysis.calibration.grid import Endpoint
from wmtpub.core.analysis.calibration.imputation import (
    FULL_SCORE_UNITS,
    SimulatedImputation,
    SimulatedRows,
    iter_simulated_imputations,
)
from wmtpub.core.analysis.calibration.methods import IntervalEstimator, ResamplingInput
from wmtpub.core.protocol import gates
from wmtpub.core.protocol.decision import ALL_CLAIMS_ALLOWED, DecisionInput, DecisionOutcome
from wmtpub.core.protocol.rule import DecisionRule
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.protocol.workflow_adoption import WorkflowStep
from wmtpub.core.stats.intervals import Array, BoolArray, Contrast
from wmtpub.core.stats.sampling import FamilyDraws
from wmtpub.core.stats.scenarios import UNITS_PER_POINT, Scenario, generate_population

# A longer lower tail is too slow to compute. Omitting its gate can only add false claims.
MAX_SIMULATED_TAIL_SIZE = 16
MAX_INTERVAL_WIDTH = 1000  # in points; an unbounded interval counts as this wide


class SimulationCounts(NamedTuple):
    """The number of tournaments of each kind.

    The field names are stored as `columns`, which `schemas/results/calibration.schema.json` describes.
    """

    first: int  # The first candidate won.
    second: int  # The second candidate won.
    equivalent: int
    non_inferior: int
    operational: int
    no_winner: int
    inconclusive: int
    covered: int
    hard_gate: int
    quarantined: int
    width: int  # The sum of the interval widths, in points.


class _ImputedSample:
    """The statistics of the drawn families under one imputation."""

    def __init__(
        self,
        imputation: SimulatedImputation,
        draws: FamilyDraws,
        layout: SimulationLayout,
        thresholds: Thresholds,
    ) -> None:
        self.imputation = imputation
        self.draws = draws
        self.layout = layout
        self.thresholds = thresholds
        self.differences = (
            imputation.first_rows.family_mean_scores - imputation.second_rows.family_mean_scores
        )
        self.moments = draws.compute_moments(self.differences, imputation.family_mask)

    def compute_contrast(self, estimator: IntervalEstimator) -> Contrast:
        return estimator.compute_contrast(self.moments, self._build_resampling_input)

    def _build_resampling_input(self) -> ResamplingInput:
        stratum_sizes = self.layout.strata or (self.layout.family_count,)
        has_all_families = (self.moments.family_count == self.layout.family_count).all()
        return ResamplingInput(
            self.draws.gather_values(self.differences),
            UNITS_PER_POINT,
            np.repeat(np.arange(len(stratum_sizes)), stratum_sizes),
            None if has_all_families else self.draws.gather_values(self.imputation.family_mask),
        )

    def _evaluate_gates(self, rows: SimulatedRows) -> tuple[BoolArray, BoolArray]:
        """Return whether the candidate of `rows` is eligible, and whether it passes the hard gates."""
        thresholds = self.thresholds
        divisor = self.moments.family_count * UNITS_PER_POINT
        has_families = divisor > 0
        if not gates.evaluate_role_gates(gates.GateMetrics(divisor), thresholds):
            return has_families, has_families
        *totals, defect_counts = self.draws.sum_columns(
            rows.family_mean_scores,
            rows.family_mean_automated_points,
            rows.family_acceptable_rates,
            rows.defect_counts,
        )
        mean_score, mean_automated_points, acceptable_rate = (total / divisor for total in totals)
        metrics = gates.GateMetrics(
            mean_score, mean_automated_points, acceptable_rate, severe_defects=defect_counts
        )
        is_eligible = gates.is_eligible(metrics, thresholds)

        # The lower tail is the only metric that is not a sum, so it is computed only if its gate can fail.
        tail_size = min(thresholds.lower_tail_families, self.layout.family_count)
        if (
            tail_size <= MAX_SIMULATED_TAIL_SIZE
            and thresholds.gate_lower_tail is not None
            and rows.family_mean_scores.min() < thresholds.gate_lower_tail * UNITS_PER_POINT
            and is_eligible.any()
        ):
            included_scores = np.where(self.imputation.family_mask, rows.family_mean_scores, FULL_SCORE_UNITS)
            lowest_scores = self.draws.find_lowest_values(included_scores, tail_size)
            lower_tail = gates.compute_lower_tail_mean(lowest_scores, tail_size) / UNITS_PER_POINT
            is_eligible = gates.is_eligible(replace(metrics, lower_tail=lower_tail), thresholds)
        if not defect_counts.any():
            return is_eligible, has_families
        hard_gate_metrics = gates.GateMetrics(mean_score, severe_defects=defect_counts)
        return is_eligible, gates.is_eligible(hard_gate_metrics, replace(thresholds, gate_mean=None))

    @cached_property
    def eligibility(self) -> tuple[BoolArray, BoolArray, BoolArray]:
        """The eligibility of each candidate, and whether either fails a hard gate."""
        is_first_eligible, first_passes_hard_gates = self._evaluate_gates(self.imputation.first_rows)
        is_second_eligible, second_passes_hard_gates = self._evaluate_gates(self.imputation.second_rows)
        return is_first_eligible, is_second_eligible, ~(first_passes_hard_gates & second_passes_hard_gates)

    @cached_property
    def workflow_metrics(self) -> list[Array]:
        """The completion of the first arm minus that of the second, and the first arm's severe defects."""
        first_rows = self.imputation.first_rows
        return self.draws.sum_columns(
            first_rows.family_completion_rates - self.imputation.second_rows.family_completion_rates,
            first_rows.defect_counts,
        )


class _SimulatedClaims(NamedTuple):
    outcome: Array
    selected_sign: Array
    is_non_inferior: BoolArray
    fails_hard_gate: BoolArray


def _decide_quality(rule: DecisionRule, sample: _ImputedSample, contrast: Contrast) -> _SimulatedClaims:
    is_first_eligible, is_second_eligible, fails_hard_gate = sample.eligibility
    decision_input = DecisionInput(is_first_eligible, is_second_eligible, contrast)
    decision = rule.decide_batch(decision_input, sample.thresholds, ALL_CLAIMS_ALLOWED)
    is_non_inferior = rule.is_non_inferior(decision_input, sample.thresholds, ALL_CLAIMS_ALLOWED)
    return _SimulatedClaims(decision.outcome, decision.selected_sign, is_non_inferior, fails_hard_gate)


def _decide_reliability(rule: DecisionRule, sample: _ImputedSample, contrast: Contrast) -> _SimulatedClaims:
    """Apply `rule` to the reliability `contrast` of `sample`, treating every pair as co-winners."""
    zeros = np.zeros(sample.draws.tournament_count)
    all_true_mask = np.ones_like(zeros, dtype=bool)
    tied_quality_contrast = Contrast(
        difference=zeros,
        low=zeros,
        high=zeros,
        lower_bound=zeros,
        upper_bound=zeros,
        has_variance=all_true_mask,
        is_sign_test_significant=all_true_mask,
    )
    decision_input = DecisionInput(
        all_true_mask, all_true_mask, tied_quality_contrast, contrast.swap_candidates()
    )
    decision = rule.decide_batch(decision_input, sample.thresholds, ALL_CLAIMS_ALLOWED)
    outcome = np.select(
        [decision.more_reliable_sign != 0, decision.is_equally_reliable],
        [DecisionOutcome.WINNER, DecisionOutcome.CO_WINNERS],
        DecisionOutcome.INCONCLUSIVE,
    )
    return _SimulatedClaims(
        outcome, decision.more_reliable_sign, is_non_inferior=~all_true_mask, fails_hard_gate=~all_true_mask
    )


def _decide_workflow_step(rule: DecisionRule, sample: _ImputedSample, contrast: Contrast) -> _SimulatedClaims:
    """Apply `rule` to `contrast` as one step in the stratum of `sample`.

    Adoption requires a pass in every stratum, so one stratum's error rate is an upper bound for adoption.
    """
    completion_difference, severe_defects = sample.workflow_metrics
    step = WorkflowStep(contrast, completion_difference, severe_defects, ALL_CLAIMS_ALLOWED)
    passes_planning = rule.passes_planning_step(step, sample.thresholds)
    outcome = np.where(passes_planning, DecisionOutcome.WINNER, DecisionOutcome.INCONCLUSIVE)
    passes_advisor = rule.passes_advisor_step(step, sample.thresholds)
    return _SimulatedClaims(outcome, passes_planning, passes_advisor, ~step.passes_hard_gates)


class ScenarioSimulation:
    """The `draws` of `layout` from `scenario`, which `rule` decides on `endpoint` under `thresholds`."""

    def __init__(
        self,
        scenario: Scenario,
        layout: SimulationLayout,
        endpoint: Endpoint,
        thresholds: Thresholds,
        draws: FamilyDraws,
        rule: DecisionRule,
    ) -> None:
        self.scenario = scenario
        self._rule = rule
        is_binary = layout.is_binary or endpoint == "reliability"
        population_pairs = [generate_population(scenario, shape, is_binary) for shape in layout.shapes]
        self._samples = [
            _ImputedSample(imputation, draws, layout, thresholds)
            for imputation in iter_simulated_imputations(population_pairs, thresholds)
        ]
        if endpoint == "reliability":
            self._decide_sample = _decide_reliability
        elif layout.is_workflow:
            self._decide_sample = _decide_workflow_step
        else:
            self._decide_sample = _decide_quality
        quarantined_families = np.concatenate(
            [first_rows.is_quarantined for first_rows, _ in population_pairs]
        )
        [quarantined_family_counts] = draws.sum_columns(quarantined_families)
        self._quarantined_count = np.count_nonzero(quarantined_family_counts)
        self._counts_by_estimator: dict[IntervalEstimator, SimulationCounts] = {}

    def count_outcomes(self, estimator: IntervalEstimator) -> SimulationCounts:
        """Return the outcome counts with the intervals of `estimator`. The result is cached."""
        if estimator not in self._counts_by_estimator:
            self._counts_by_estimator[estimator] = self._compute_counts(estimator)
        return self._counts_by_estimator[estimator]

    def _compute_counts(self, estimator: IntervalEstimator) -> SimulationCounts:
        contrasts = [sample.compute_contrast(estimator) for sample in self._samples]
        primary_claims, *other_imputation_claims = (
            self._decide_sample(self._rule, sample, contrast)
            for sample, contrast in zip(self._samples, contrasts, strict=True)
        )
        # A claim counts only if every imputation makes it.
        outcome = primary_claims.outcome
        is_non_inferior = primary_claims.is_non_inferior
        for other_claims in other_imputation_claims:
            has_same_decision = (outcome == other_claims.outcome) & (
                primary_claims.selected_sign == other_claims.selected_sign
            )
            outcome = np.where(has_same_decision, outcome, DecisionOutcome.INCONCLUSIVE)
            is_non_inferior = is_non_inferior & other_claims.is_non_inferior

        outcome_counts = np.bincount(outcome, minlength=len(DecisionOutcome))
        first_win_count = np.count_nonzero(
            (outcome == DecisionOutcome.WINNER) & (primary_claims.selected_sign > 0)
        )
        contrast = contrasts[0]  # The primary imputation is first.
        true_difference = self.scenario.difference
        is_covered = (contrast.low <= true_difference) & (true_difference <= contrast.high)
        # Integer hundredths of a point sum exactly in any order.
        width_hundredths = np.rint(np.minimum(contrast.high - contrast.low, MAX_INTERVAL_WIDTH) * 100)
        return SimulationCounts(
            first=int(first_win_count),
            second=int(outcome_counts[DecisionOutcome.WINNER] - first_win_count),
            equivalent=int(outcome_counts[DecisionOutcome.CO_WINNERS]),
            non_inferior=int(np.count_nonzero(is_non_inferior)),
            operational=int(outcome_counts[DecisionOutcome.OPERATIONAL_SELECTION]),
            no_winner=int(outcome_counts[DecisionOutcome.NO_WINNER]),
            inconclusive=int(outcome_counts[DecisionOutcome.INCONCLUSIVE]),
            covered=int(np.count_nonzero(is_covered)),
            hard_gate=int(np.count_nonzero(primary_claims.fails_hard_gate)),
            quarantined=int(self._quarantined_count),
            width=int(width_hundredths.sum() // 100),
        )
