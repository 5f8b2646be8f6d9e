"""Fit an interval method's guard on one seed, and count its false claims on another.

A guard is a widening of an interval, in points, that allows for failures that the sample did not observe.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple, Self, cast

from wmtpub.core.analysis.calibration.design import MAX_LAYOUT_FAMILIES, SimulationLayout
from wmtpub.core.analysis.calibration.grid import (
    ClaimBoundaries,
    Endpoint,
    build_scenario_grid,
    deduplicate_scenarios,
)
from wmtpub.core.analysis.calibration.methods import INTERVAL_METHODS, IntervalEstimator
from wmtpub.core.analysis.calibration.monitor import CalibrationMonitor
from wmtpub.core.analysis.calibration.simulation import ScenarioSimulation, SimulationCounts
from wmtpub.core.protocol.plan import IntervalMethodName, Plan
from wmtpub.core.protocol.rule import DecisionRule
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import Exact, to_exact
from wmtpub.core.stats.sampling import FamilyDraws
from wmtpub.core.stats.scenarios import Scenario
from wmtpub.model.plan import CalibrationOptionsScenarioDict
from wmtpub.model.results import CalibrationResultEndpointDict

DEFAULT_DRAW_COUNT = 10_000
MAX_FALSE_CLAIM_RATE = Fraction("0.05")
CHECK_TOLERANCE_FACTOR = Fraction("1.1")  # 5% becomes 5.5%, about two Monte Carlo standard errors more
GUARD_STEP = 0.25
# These seeds are independent of the plan's seed, so that an author cannot select one for a narrow guard.
FIT_SEED = 1
CHECK_SEED = 2
_APPROXIMATE_GRID_SIZE = 180
# The cost of one draw is measured in simulated families.
_DRAW_OVERHEAD_COST = 100
_RESAMPLING_COST_FACTOR = 10
_RESAMPLING_OVERHEAD_COST = 3000


@dataclass(frozen=True)
class CalibrationSettings:
    """Every input of a fit other than its layout, with the defaults of analysis version 1.

    Fits are cached by their settings. The comparison includes `rule` and the subclass, so versions that
    differ in either never share a fit.
    """

    method: IntervalMethodName
    thresholds: Thresholds
    seed: int = 0  # used only by the resampling methods
    draw_count: int = DEFAULT_DRAW_COUNT
    max_false_claim_rate: Exact = MAX_FALSE_CLAIM_RATE
    failure_correlation: float = 0
    scenarios: tuple[Scenario, ...] = ()  # added to the grid
    rule: DecisionRule = field(default_factory=DecisionRule)

    @classmethod
    def from_plan(cls, plan: Plan, rule: DecisionRule) -> Self:
        """Return the settings for calibrating `rule` under `plan`."""
        options = plan.document.get("calibration", {})
        max_rate = to_exact(options["false_claims"]) if "false_claims" in options else MAX_FALSE_CLAIM_RATE
        return cls(
            method=plan.interval_method,
            thresholds=plan.thresholds,
            seed=plan.seed if INTERVAL_METHODS[plan.interval_method].weight_sampler else 0,
            draw_count=int(options.get("draws", DEFAULT_DRAW_COUNT)),
            max_false_claim_rate=min(max_rate, 1 - plan.thresholds.confidence),
            failure_correlation=options.get("failure_correlation", 0),
            scenarios=tuple(Scenario(**scenario) for scenario in options.get("scenarios", ())),
            rule=rule,
        )

    @property
    def max_false_claim_count(self) -> int:
        """The number of false claims of one kind that one scenario may make on the check seed."""
        return math.floor(self.max_false_claim_rate * CHECK_TOLERANCE_FACTOR * self.draw_count)

    def estimate_simulation_cost(self, family_count: int) -> int:
        """Estimate the work of calibrating a design of `family_count` families, in simulated families."""
        cost_per_draw = min(family_count, MAX_LAYOUT_FAMILIES) + _DRAW_OVERHEAD_COST
        if INTERVAL_METHODS[self.method].weight_sampler:
            cost_per_draw = cost_per_draw * _RESAMPLING_COST_FACTOR + _RESAMPLING_OVERHEAD_COST
        return self.draw_count * (_APPROXIMATE_GRID_SIZE + len(self.scenarios)) * cost_per_draw

    def build_interval_estimator(self, family_count: int) -> IntervalEstimator:
        """Return the unguarded estimator for a design of `family_count` families."""
        return IntervalEstimator(
            INTERVAL_METHODS[self.method], float(self.thresholds.confidence), self.seed, family_count
        )

    def build_scenarios(self, layout: SimulationLayout, endpoint: Endpoint) -> list[Scenario]:
        """Return the distinct scenarios on which `endpoint` is calibrated for `layout`."""
        boundaries = ClaimBoundaries.from_thresholds(endpoint, layout.is_workflow, self.thresholds)
        is_binary = layout.is_binary or endpoint == "reliability"
        scenarios = build_scenario_grid(layout, is_binary, boundaries, self.failure_correlation)
        if endpoint == "quality":
            scenarios += self.scenarios
        return deduplicate_scenarios(scenarios)

    def build_simulation(
        self, scenario: Scenario, layout: SimulationLayout, endpoint: Endpoint, draws: FamilyDraws
    ) -> ScenarioSimulation:
        """Return the simulation of `rule` on `endpoint`, for the `draws` of `layout` from `scenario`."""
        return ScenarioSimulation(scenario, layout, endpoint, self.thresholds, draws, self.rule)


def count_false_claims(
    true_difference: float, counts: SimulationCounts, boundaries: ClaimBoundaries
) -> dict[str, int]:
    """Return how often `counts` made each claim that is false at `true_difference`, given `boundaries`."""
    false_claims = {"superiority": 0}
    if true_difference <= 0:
        false_claims["superiority"] += counts.first
    if true_difference >= 0:
        false_claims["superiority"] += counts.second
    if boundaries.band is not None and abs(true_difference) >= boundaries.band:
        false_claims["equivalence"] = counts.equivalent
    if boundaries.non_inferiority is not None and true_difference <= -boundaries.non_inferiority:
        false_claims["non_inferiority"] = counts.non_inferior
    return false_claims


def _serialize_scenario(scenario: Scenario) -> CalibrationOptionsScenarioDict:
    """Return the non-default fields of `scenario`, whose names are the schema's keys."""
    default_values = vars(Scenario())
    changed_fields = {key: value for key, value in vars(scenario).items() if value != default_values[key]}
    return cast(CalibrationOptionsScenarioDict, changed_fields)


class ScenarioFalseClaims(NamedTuple):
    """The number of false claims of one kind in one scenario."""

    false_claim_count: int
    scenario_index: int


@dataclass(frozen=True)
class EndpointFit:
    """One endpoint's fitted estimator, with its counts in each scenario on the check seed."""

    estimator: IntervalEstimator
    boundaries: ClaimBoundaries
    scenarios: Sequence[Scenario]
    counts: Sequence[SimulationCounts]

    @property
    def can_show_equivalence(self) -> bool:
        """Whether any interval could lie inside the equivalence band."""
        band = self.boundaries.band
        return band is not None and max(self.estimator.guard, self.estimator.bound_guard) < band

    def find_worst_scenario(self, *claims: str) -> ScenarioFalseClaims:
        """Return the highest false-claim count among `claims`, and the index of its first scenario."""
        indexed_counts: list[ScenarioFalseClaims] = []
        for index, (scenario, counts) in enumerate(zip(self.scenarios, self.counts, strict=True)):
            false_claims = count_false_claims(scenario.difference, counts, self.boundaries)
            indexed_counts += [
                ScenarioFalseClaims(false_claims[claim], index) for claim in claims if claim in false_claims
            ]
        return max(indexed_counts, key=lambda indexed_count: indexed_count.false_claim_count)

    def to_document(self) -> CalibrationResultEndpointDict:
        """Return this endpoint's entry in a stored calibration."""
        return {
            "guard": self.estimator.guard,
            "bound_guard": self.estimator.bound_guard,
            "boundaries": {
                "margin": self.boundaries.margin,
                "band": self.boundaries.band,
                "non_inferiority": self.boundaries.non_inferiority,
            },
            "scenarios": [
                {"settings": _serialize_scenario(scenario), "counts": list(counts)}
                for scenario, counts in zip(self.scenarios, self.counts, strict=True)
            ],
        }


def _widen_guard_until_valid(
    simulation: ScenarioSimulation,
    estimator: IntervalEstimator,
    boundaries: ClaimBoundaries,
    max_false_claim_count: int,
    is_one_sided: bool,
) -> IntervalEstimator:
    """Raise the guard of `estimator` by the fewest steps that give at most `max_false_claim_count`.

    False claims are counted in `simulation` against `boundaries`.
    If `is_one_sided` is true, only non-inferiority claims count. Otherwise only the other claims count.
    """

    def is_valid(step_count: int) -> bool:
        counts = simulation.count_outcomes(estimator.increase_guard(step_count * GUARD_STEP, is_one_sided))
        false_claims = count_false_claims(simulation.scenario.difference, counts, boundaries)
        one_sided_count = false_claims.pop("non_inferiority", 0)
        two_sided_count = max(false_claims.values())
        false_claim_count = one_sided_count if is_one_sided else two_sided_count
        return false_claim_count <= max_false_claim_count

    invalid_step_count = -1
    valid_step_count = 0
    while not is_valid(valid_step_count):  # terminates, since a wide enough interval supports no claim
        invalid_step_count = valid_step_count
        valid_step_count = 2 * valid_step_count + 1
    while valid_step_count - invalid_step_count > 1:
        middle_step_count = (invalid_step_count + valid_step_count) // 2
        if is_valid(middle_step_count):
            valid_step_count = middle_step_count
        else:
            invalid_step_count = middle_step_count
    return estimator.increase_guard(valid_step_count * GUARD_STEP, is_one_sided)


@lru_cache(maxsize=256)
def fit_endpoint(
    layout: SimulationLayout, endpoint: Endpoint, settings: CalibrationSettings, monitor: CalibrationMonitor
) -> EndpointFit:
    """Fit and check the estimator of `endpoint` for `layout` under `settings`. `monitor` tracks progress."""
    boundaries = ClaimBoundaries.from_thresholds(endpoint, layout.is_workflow, settings.thresholds)
    scenarios = settings.build_scenarios(layout, endpoint)
    estimator = settings.build_interval_estimator(layout.family_count)
    has_guard = estimator.method.apply_guard is not None

    def iter_simulations(
        selected_scenarios: Sequence[Scenario], draws: FamilyDraws, progress_label: str
    ) -> Iterator[ScenarioSimulation]:
        for scenario in monitor.track_progress(selected_scenarios, f"{progress_label} ({endpoint})"):
            yield settings.build_simulation(scenario, layout, endpoint, draws)

    # A wider interval never makes more false claims, so the scenarios can raise the guard in sequence.
    if has_guard:
        draws = FamilyDraws(layout.family_counts, settings.draw_count, FIT_SEED)
        max_count = math.floor(settings.max_false_claim_rate * settings.draw_count)
        inferior_scenarios = []
        # A margin of 0 selects no scenario, like an endpoint that has no non-inferiority claim.
        if boundaries.non_inferiority is not None and boundaries.non_inferiority != 0:
            max_difference = -boundaries.non_inferiority
            inferior_scenarios = [scenario for scenario in scenarios if scenario.difference <= max_difference]
        # The one-sided bound is fitted first, since the two-sided interval is never narrower.
        for is_one_sided in (True, False):
            selected_scenarios = inferior_scenarios if is_one_sided else scenarios
            for simulation in iter_simulations(selected_scenarios, draws, "Fitting the guard"):
                estimator = _widen_guard_until_valid(
                    simulation, estimator, boundaries, max_count, is_one_sided
                )

    draws = FamilyDraws(layout.family_counts, settings.draw_count, CHECK_SEED)
    max_count = settings.max_false_claim_count
    while True:
        initial_estimator = estimator
        counts = []
        for simulation in iter_simulations(scenarios, draws, "Calibrating"):
            if has_guard:
                for is_one_sided in (True, False):
                    estimator = _widen_guard_until_valid(
                        simulation, estimator, boundaries, max_count, is_one_sided
                    )
            counts.append(simulation.count_outcomes(estimator))
        if estimator == initial_estimator:  # otherwise earlier scenarios were counted with a narrower guard
            return EndpointFit(estimator, boundaries, scenarios, counts)
