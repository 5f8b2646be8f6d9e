"""The scenarios that every interval method must pass (§7.3, §10).

In each scenario, the first candidate is the challenger, and has the failures that a sample may miss.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from wmtpub.core.analysis.calibration.design import SimulationLayout
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.scenarios import Scenario

type Endpoint = Literal["quality", "reliability"]

# A sample with three expected failures contains none about 5% of the time. The false-claim rate peaks sharply
# near that point, so the sweep is finest there.
_EXPECTED_FAILURE_COUNTS = (2.0, 2.3, 2.55, 2.75, 2.95, 3.15, 3.4, 3.7, 4.1, 4.6, 5.2)
_MIN_SWEPT_RATE = 0.25
_MAX_SWEPT_RATE = 60
_FAILURE_RATES = (0.5, 1, 2, 3.5, 5, 7, 10, 15, 20, 30)
# An unobserved failure biases the mean most where scores are high and have low variance.
_LOW_VARIANCE_SCENARIO = Scenario(level=95, difficulty=2, interaction=1, noise=2)
_PASS_RATES = (100, 99.5, 99, 98, 96, 93, 88, 80, 70, 50)


class ClaimBoundaries(NamedTuple):
    """An endpoint's margins in points. A margin is None if the endpoint has no such claim."""

    margin: float
    band: float | None
    non_inferiority: float | None

    @classmethod
    def from_thresholds(
        cls, endpoint: Endpoint, is_workflow: bool, thresholds: Thresholds
    ) -> ClaimBoundaries:
        """Return the margins that `thresholds` set for `endpoint`, between arms if `is_workflow` is true."""
        if endpoint == "reliability":
            return cls(float(thresholds.reliability_margin), float(thresholds.reliability_margin), None)
        if is_workflow:
            return cls(float(thresholds.planning_margin), None, float(thresholds.advisor_margin))
        return cls(
            float(thresholds.margin),
            float(thresholds.equivalence_band),
            float(thresholds.non_inferiority_margin),
        )

    @property
    def null_differences(self) -> list[float]:
        """The true differences on the boundary of each claim's null hypothesis."""
        return [0, *sorted({-margin for margin in (self.band, self.non_inferiority) if margin is not None})]


def _compute_failure_rates(expected_counts: Iterable[float], trial_count: float) -> list[float]:
    """Return the failure percentages that give about `expected_counts` failures in `trial_count` trials.

    At the rate for a count n, all trials pass with a probability near exp(-n).
    """
    rates = (
        round(100 * expected_count / (trial_count + expected_count / 2), 2)
        for expected_count in expected_counts
    )
    return [rate for rate in rates if _MIN_SWEPT_RATE <= rate <= _MAX_SWEPT_RATE]


def _sweep_failure_rates(
    layout: SimulationLayout, base_scenario: Scenario, expected_counts: Iterable[float]
) -> Iterator[Scenario]:
    # A failure may be specific to a task, so at most two of its repetitions count as independent trials.
    correlation = base_scenario.first_correlation
    correlated_trial_count = layout.count_rows(max_repetitions=1)
    independent_trial_count = layout.count_rows(max_repetitions=2)
    trial_count = correlation * correlated_trial_count + (1 - correlation) * independent_trial_count
    for rate in _compute_failure_rates(expected_counts, trial_count):
        yield replace(base_scenario, first_failure=rate, halves=True)


def _iter_graded_scenarios(layout: SimulationLayout, failure_correlation: float) -> Iterator[Scenario]:
    base_scenario = Scenario(level=80, difficulty=5, interaction=3, noise=4)
    yield replace(base_scenario, level=10)
    yield replace(base_scenario, level=50, difficulty=15, interaction=10, noise=10)
    yield replace(base_scenario, level=100)
    yield replace(base_scenario, level=88, interaction=1, noise=8)
    yield replace(base_scenario, level=88, interaction=8, noise=1)
    yield replace(base_scenario, level=88, interaction=2, noise=2, uneven=15)
    yield replace(base_scenario, level=88, invalidation=20, quarantine=5, first_failure=3.5)
    yield replace(base_scenario, level=88, missing=1)
    yield replace(base_scenario, level=88, first_defects=2, second_defects=2)
    yield replace(base_scenario, level=88, first_defects=4)
    yield replace(base_scenario, first_failure=5, second_failure=5, unfinished=1)
    yield replace(base_scenario, first_failure=10, second_failure=5, unfinished=0.5)
    yield replace(
        base_scenario,
        level=95,
        first_failure=40,
        second_failure=40,
        shared=0.5,
        first_correlation=0.8,
        second_correlation=0.8,
        sibling_correlation=0.25,
    )

    for rate in _FAILURE_RATES:
        yield replace(_LOW_VARIANCE_SCENARIO, first_failure=rate)
    yield from _sweep_failure_rates(layout, _LOW_VARIANCE_SCENARIO, _EXPECTED_FAILURE_COUNTS)
    weakly_correlated_scenario = replace(_LOW_VARIANCE_SCENARIO, level=80, first_correlation=0.3)
    yield from _sweep_failure_rates(layout, weakly_correlated_scenario, (2.5, 3, 3.5))
    if failure_correlation:
        correlated_scenario = replace(_LOW_VARIANCE_SCENARIO, first_correlation=failure_correlation)
        yield from _sweep_failure_rates(layout, correlated_scenario, _EXPECTED_FAILURE_COUNTS)


def _iter_pass_or_fail_scenarios(layout: SimulationLayout) -> Iterator[Scenario]:
    # Fully correlated repetitions give the fewest independent trials in which the candidates can differ.
    correlated_scenario = Scenario(first_correlation=1, second_correlation=1)
    for rate in _PASS_RATES:
        yield replace(correlated_scenario, level=rate)
    yield replace(correlated_scenario, level=10, shared=0.5)
    for shared_draw_rate in (0.9, -0.35, -0.65, -0.85, -1):
        yield replace(correlated_scenario, level=51.5, shared=shared_draw_rate)
    yield replace(
        correlated_scenario, level=90, shared=0.5, sibling_correlation=0.25, invalidation=20, quarantine=5
    )
    yield Scenario(level=80, shared=0.5, missing=1)
    yield Scenario(level=90, first_defects=2, second_defects=2)
    if any(shape.second_repetitions > 1 for shape in layout.shapes):
        for rate in (100, 95, 50):
            yield Scenario(level=rate)
        yield Scenario(level=100, first_correlation=0.5)
        # The first candidate fails rarely but in every repetition, and the second fails independently.
        swept_rates = _compute_failure_rates(
            (2, 2.5, 3, 3.5, 4.2, 5, 6.5, 9), layout.count_rows(max_repetitions=1)
        )
        for rate in sorted({0.5, 1, 2, *swept_rates}):
            yield Scenario(level=round(100 - rate, 2), first_correlation=1)


def _normalize_scenario(scenario: Scenario, layout: SimulationLayout) -> Scenario:
    """Reset the parameters of `scenario` that have no effect in `layout`."""
    if all(shape.second_repetitions == 1 for shape in layout.shapes):
        scenario = replace(scenario, first_correlation=0, second_correlation=0, invalidation=0)
    if all(shape.second_repetitions <= 2 for shape in layout.shapes):
        scenario = replace(scenario, halves=False)
    if all(shape.task_count == 1 for shape in layout.shapes):
        scenario = replace(scenario, sibling_correlation=0)
    return scenario


def deduplicate_scenarios(scenarios: Iterable[Scenario]) -> list[Scenario]:
    """Return the distinct `scenarios` in order of first occurrence, which the keys of a dict preserve."""
    return list(dict.fromkeys(scenarios))


def build_scenario_grid(
    layout: SimulationLayout, pass_or_fail: bool, boundaries: ClaimBoundaries, failure_correlation: float
) -> list[Scenario]:
    """Return the distinct scenarios for `layout`, with binary scores if `pass_or_fail` is true.

    Each base scenario is placed on each null difference of `boundaries`. Scenarios on the band's upper
    boundary and under alternative hypotheses follow. A non-zero `failure_correlation` adds a graded sweep.
    """
    if pass_or_fail:
        base_scenarios = list(_iter_pass_or_fail_scenarios(layout))
        typical_scenario = Scenario(level=60, shared=0.5, first_correlation=0.5, second_correlation=0.5)
        rare_failure_scenario = Scenario(first_correlation=1, second_correlation=1)
    else:
        base_scenarios = list(_iter_graded_scenarios(layout, failure_correlation))
        typical_scenario = Scenario(level=92, difficulty=2, interaction=2, noise=3)
        rare_failure_scenario = replace(typical_scenario, second_failure=3.5)

    scenarios = [
        replace(base_scenario, difference=difference)
        for difference in boundaries.null_differences
        for base_scenario in base_scenarios
    ]
    if boundaries.band is not None:
        scenarios += [
            replace(base_scenario, difference=boundaries.band)
            for base_scenario in (typical_scenario, rare_failure_scenario)
        ]
    scenarios += [
        replace(typical_scenario, difference=min(boundaries.margin * margin_multiplier, 100))
        for margin_multiplier in (0, 2, 4)
    ]
    return deduplicate_scenarios(_normalize_scenario(scenario, layout) for scenario in scenarios)
