"""The power of the complete decision rule, and the smallest design that reaches the target power (§7.3).

A guard is the parameter, in score points, that calibration fits to widen a confidence interval.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from wmtpub.bundle.derivation import CALIBRATION_MONITOR
from wmtpub.core.analysis.calibration import Calibration, Calibrator, ComparisonDesign
from wmtpub.core.analysis.calibration.design import SimulationLayout
from wmtpub.core.analysis.calibration.guard_fitting import CalibrationSettings
from wmtpub.core.analysis.calibration.methods import IntervalEstimator
from wmtpub.core.analysis.calibration.simulation import SimulationCounts
from wmtpub.core.stats.intervals import compute_min_family_count
from wmtpub.core.stats.sampling import FamilyDraws
from wmtpub.core.stats.scenarios import UNITS_PER_POINT, FamilyShape, Scenario, generate_population
from wmtpub.model.enums import ClaimStatus
from wmtpub.planning.report_types import PlannedClaim

POWER_DRAW_COUNT = 4000
POWER_SEED = 3  # differs from the seeds that fit and check the guard
MAX_POWER_FAMILIES = 5000

# The family counts that the search considers: every count up to 40, then steps of about 3%.
_SEARCH_SIZES = [
    *range(2, 40),
    *range(40, 100, 2),
    *range(100, 300, 5),
    *range(300, 1000, 20),
    *range(1000, MAX_POWER_FAMILIES + 1, 100),
]
_INITIAL_SIZE = 32
_SCAN_STEP = 16
_FAILED_CALIBRATION_SIZE_FACTOR = 1.5  # sizes close to a failed size also fail calibration
_FIT_ITERATION_COUNT = 25
_MAX_FITTED_LEVEL = 400
_MAX_FITTED_SCALE = 10


@dataclass(frozen=True)
class PowerAssumptions:
    """The assumed outcomes of two candidates. Variances are of their difference, including failures."""

    is_pass_or_fail: bool
    score: float  # the second candidate's mean
    family_variance: float  # the component that repetitions do not reduce
    repetition_variance: float  # the remaining component, at one repetition
    failure_percent: float = 0
    defect_percent: float = 0
    missing_percent: float = 0
    quarantine_percent: float = 0

    def compute_paired_sd(self, repetitions: float) -> float:
        """Return the standard deviation of a family's paired difference with `repetitions` per task."""
        return math.sqrt(self.family_variance + self.repetition_variance / repetitions)


def compute_failure_variance(failure_percent: float, score: float) -> float:
    """Return the variance that `failure_percent` failures add to a difference of rows with mean `score`."""
    return 2 * score * score * failure_percent / (100 - failure_percent)


def compute_mean_and_paired_sd(
    scenario: Scenario, repetitions: int, is_pass_or_fail: bool
) -> tuple[float, float]:
    """Return the second candidate's mean and the paired standard deviation in the population of `scenario`.

    Each family has one task with `repetitions` rows, which are binary if `is_pass_or_fail`.
    """
    population = generate_population(scenario, FamilyShape(1, repetitions, repetitions), is_pass_or_fail)
    first_totals, second_totals = (rows.scores.sum(axis=(0, 1)) for rows in population)
    family_count = len(first_totals)
    differences = first_totals - second_totals
    score_divisor = repetitions * UNITS_PER_POINT * family_count
    scaled_variance = family_count * int((differences * differences).sum()) - int(differences.sum()) ** 2
    return float(second_totals.sum()) / score_divisor, math.sqrt(scaled_variance) / score_divisor


def get_layout_repetitions(layout: SimulationLayout) -> int:
    """Return the repetition count that represents `layout`: that of its first family shape."""
    first_shape = layout.shapes[0]
    return first_shape.first_repetitions


def _clamp(value: float, minimum: float, maximum: float) -> float:
    return max(min(value, maximum), minimum)


def _fit_pass_or_fail_scenario(
    assumptions: PowerAssumptions, base_scenario: Scenario, repetitions: int
) -> Scenario:
    first_rate = (assumptions.score + base_scenario.difference) / 100
    second_rate = assumptions.score / 100
    squared_difference = (first_rate - second_rate) ** 2
    variance = assumptions.family_variance + assumptions.repetition_variance
    # The disagreement is the fraction of rows that exactly one candidate passes. It is minimal if they fail
    # the same rows, and maximal if they fail different rows.
    disagreement = variance / 100**2 + squared_difference
    min_disagreement = abs(first_rate - second_rate)
    independent_disagreement = first_rate + second_rate - 2 * first_rate * second_rate
    max_disagreement = min(first_rate + second_rate, 2 - first_rate - second_rate)
    if disagreement < independent_disagreement:
        interval_width = independent_disagreement - min_disagreement
    else:
        interval_width = max_disagreement - independent_disagreement
    shared_outcome_rate = (
        _clamp((independent_disagreement - disagreement) / interval_width, -1, 1) if interval_width > 0 else 0
    )

    # If the assumed disagreement is infeasible, a higher correlation between repetitions compensates.
    feasible_disagreement = min(max(disagreement, min_disagreement), max_disagreement)
    feasible_variance = 100**2 * (feasible_disagreement - squared_difference)
    correlation = 0.0
    if feasible_variance > 0 and repetitions > 1:
        variance_ratio = assumptions.compute_paired_sd(repetitions) ** 2 / feasible_variance
        correlation = _clamp((variance_ratio * repetitions - 1) / (repetitions - 1), 0, 1)
    level = min(100 * max(first_rate, second_rate) / (1 - base_scenario.quarantine / 100), 100)
    return replace(
        base_scenario,
        level=level,
        shared=shared_outcome_rate,
        first_correlation=correlation,
        second_correlation=correlation,
    )


def _fit_graded_scenario(
    assumptions: PowerAssumptions, base_scenario: Scenario, repetitions: int
) -> Scenario:
    failure_percent = assumptions.failure_percent
    base_scenario = replace(
        base_scenario, first_failure=failure_percent, second_failure=failure_percent, unfinished=1
    )
    scored_fraction = (1 - failure_percent / 100) * (1 - assumptions.quarantine_percent / 100)
    noise_variance = max(
        assumptions.repetition_variance - compute_failure_variance(failure_percent, assumptions.score), 0
    )
    level = (assumptions.score + max(base_scenario.difference, 0)) / scored_fraction
    sd_scale = 1.0
    # Scores are clipped to [0, 100], which biases their mean and variance. The iteration corrects both.
    for _ in range(_FIT_ITERATION_COUNT):
        scenario = replace(
            base_scenario,
            level=level,
            interaction=sd_scale * math.sqrt(assumptions.family_variance / 2),
            noise=sd_scale * math.sqrt(noise_variance / 2),
        )
        mean, paired_sd = compute_mean_and_paired_sd(scenario, repetitions, is_pass_or_fail=False)
        level = min(level + (assumptions.score - mean) / scored_fraction, _MAX_FITTED_LEVEL)
        if paired_sd:
            sd_scale = min(
                sd_scale * assumptions.compute_paired_sd(repetitions) / paired_sd, _MAX_FITTED_SCALE
            )
    return scenario


@lru_cache(maxsize=64)
def build_power_scenario(assumptions: PowerAssumptions, difference: float, repetitions: int) -> Scenario:
    """Return the scenario closest to `assumptions` at `repetitions`, with the true `difference`."""
    base_scenario = Scenario(
        difference=difference,
        first_defects=assumptions.defect_percent,
        second_defects=assumptions.defect_percent,
        missing=assumptions.missing_percent,
        quarantine=assumptions.quarantine_percent,
    )
    if assumptions.is_pass_or_fail:
        return _fit_pass_or_fail_scenario(assumptions, base_scenario, repetitions)
    return _fit_graded_scenario(assumptions, base_scenario, repetitions)


@lru_cache(maxsize=2)
def _draw_families(family_counts: tuple[int, ...]) -> FamilyDraws:
    return FamilyDraws(family_counts, POWER_DRAW_COUNT, POWER_SEED)


def _get_claim_count(outcome_counts: SimulationCounts, claim: PlannedClaim) -> int:
    match claim:
        case "superiority":
            return outcome_counts.first
        case "equivalence":
            return outcome_counts.equivalent
        case "non_inferiority":
            return outcome_counts.non_inferior


class PowerEstimate(NamedTuple):
    """The simulated power of a claim, which is 0 if `calibration` does not allow the claim."""

    power: float
    counts: SimulationCounts
    calibration: Calibration


@dataclass(frozen=True)
class PowerCalculator:
    """Estimates the power of designs of any size under one plan and one set of assumptions.

    Attributes:
        calibrator: The calibrator of the plan's pinned analysis version.
        settings: The plan's calibration settings, which include its decision rule.
        assumptions: The assumed outcomes of the two candidates.
        stratum_count: The number of comparisons that must all support a claim.
        is_workflow: Whether the comparison is of workflow arms.
    """

    calibrator: Calibrator
    settings: CalibrationSettings
    assumptions: PowerAssumptions
    stratum_count: int = 1
    is_workflow: bool = False

    def estimate_power(
        self, design: ComparisonDesign, claim: PlannedClaim, difference: float
    ) -> PowerEstimate:
        """Calibrate `design`, and estimate the power of `claim` at the true `difference`."""
        calibration = self.calibrator.calibrate(
            design, self.settings, include_reliability=False, monitor=CALIBRATION_MONITOR
        )
        power, outcome_counts = self._simulate_power(
            design, calibration.get_interval_estimator("quality"), claim, difference
        )
        return PowerEstimate(
            power if calibration.is_claim_allowed(claim) else 0.0, outcome_counts, calibration
        )

    def estimate_power_at_size(
        self, family_count: int, repetitions: int, claim: PlannedClaim, difference: float
    ) -> PowerEstimate:
        """Estimate the power of `claim` at `difference` with `family_count` tasks of `repetitions` rows."""
        return self.estimate_power(self._build_balanced_design(family_count, repetitions), claim, difference)

    def find_min_sample_size(
        self, repetitions: int, claim: PlannedClaim, difference: float
    ) -> tuple[int, PowerEstimate] | None:
        """Return the fewest families, with `repetitions` each, at which `claim` has the target power.

        The result includes the power estimate at the true `difference`. Returns None if no size up to
        `MAX_POWER_FAMILIES` reaches the target.
        """
        target_power = float(self.settings.thresholds.power)
        min_size = compute_min_family_count(float(self.settings.thresholds.confidence))
        sizes = [size for size in _SEARCH_SIZES if size >= min_size]
        estimate = self.estimate_power_at_size(_INITIAL_SIZE, repetitions, claim, difference)
        best_result = None

        def is_predicted_sufficient(family_count: int) -> bool:
            # Calibration is slow, so this rescales the latest guards, which are about inversely proportional
            # to the family count.
            latest_estimator = estimate.calibration.get_interval_estimator("quality")
            design = self._build_balanced_design(family_count, repetitions)
            simulated_count = SimulationLayout.from_design(design).family_count
            guard_scale = latest_estimator.family_count / simulated_count
            estimator = replace(
                latest_estimator,
                family_count=simulated_count,
                guard=latest_estimator.guard * guard_scale,
                bound_guard=latest_estimator.bound_guard * guard_scale,
            )
            power, _ = self._simulate_power(design, estimator, claim, difference)
            return power >= target_power

        while sizes:
            # A scan precedes the bisection, because power is not monotonic: more rows contain more defects.
            last_index = len(sizes) - 1
            scan_indices = [*range(0, last_index, _SCAN_STEP), last_index]
            upper_index = next(
                (index for index in scan_indices if is_predicted_sufficient(sizes[index])), None
            )
            if upper_index is not None:
                lower_index = max(upper_index - _SCAN_STEP + 1, 0)
                # The key is boolean, so this finds the first size that is predicted to be sufficient.
                index = bisect_left(
                    sizes, x=True, lo=lower_index, hi=upper_index, key=is_predicted_sufficient
                )
            elif best_result is not None:
                index = last_index
            else:
                return None
            size = sizes[index]
            estimate = self.estimate_power_at_size(size, repetitions, claim, difference)
            if estimate.power >= target_power:
                best_result = (size, estimate)
                sizes = sizes[:index]
            elif estimate.calibration.get_claim_status(claim) == ClaimStatus.FAILED:
                min_next_size = _FAILED_CALIBRATION_SIZE_FACTOR * size
                sizes = [larger_size for larger_size in sizes if larger_size >= min_next_size]
            else:
                sizes = sizes[index + 1 :]
        return best_result

    def _build_balanced_design(self, family_count: int, repetitions: int) -> ComparisonDesign:
        return ComparisonDesign.from_balanced_counts(
            family_count, repetitions, self.assumptions.is_pass_or_fail, self.is_workflow
        )

    def _simulate_power(
        self, design: ComparisonDesign, estimator: IntervalEstimator, claim: PlannedClaim, difference: float
    ) -> tuple[float, SimulationCounts]:
        layout = SimulationLayout.from_design(design, MAX_POWER_FAMILIES)
        scenario = build_power_scenario(self.assumptions, difference, get_layout_repetitions(layout))
        simulation = self.settings.build_simulation(
            scenario, layout, "quality", _draw_families(layout.family_counts)
        )
        outcome_counts = simulation.count_outcomes(estimator)
        stratum_power = _get_claim_count(outcome_counts, claim) / POWER_DRAW_COUNT
        # A workflow is adopted only if every stratum passes. The strata are treated as independent.
        return math.prod([stratum_power] * self.stratum_count), outcome_counts
