"""The rates of §10, computed from a stored calibration's raw counts."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from wmtpub.core.analysis.calibration.grid import ClaimBoundaries, Endpoint
from wmtpub.core.analysis.calibration.guard_fitting import count_false_claims
from wmtpub.core.analysis.calibration.simulation import SimulationCounts
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.model.plan import CalibrationOptionsScenarioDict
from wmtpub.model.results import CalibrationResultDict


class MonteCarloRate(NamedTuple):
    """A proportion of simulated tournaments and its Monte Carlo standard error, both from 0 to 1."""

    rate: float
    standard_error: float

    @classmethod
    def from_count(cls, event_count: int, draw_count: int) -> MonteCarloRate:
        """Return the rounded rate of an event that occurred in `event_count` of `draw_count` tournaments."""
        standard_error = math.sqrt(event_count * (draw_count - event_count) / draw_count**3)
        return cls(round_for_storage(event_count / draw_count), round_for_storage(standard_error))


class ScenarioPerformance(NamedTuple):
    """The performance of an interval method in one scenario."""

    settings: CalibrationOptionsScenarioDict
    mean_width: float
    rates: dict[str, MonteCarloRate]  # omits a rate that is undefined at the scenario's true difference


def _count_events(
    true_difference: float, counts: SimulationCounts, boundaries: ClaimBoundaries
) -> dict[str, int]:
    event_counts: dict[str, int] = counts._asdict()
    del event_counts["width"]
    for claim, event_count in count_false_claims(true_difference, counts, boundaries).items():
        event_counts[f"false_{claim}"] = event_count
    true_winner_count = 0
    if true_difference:
        true_winner_count = counts.first if true_difference > 0 else counts.second
    if abs(true_difference) > boundaries.margin:
        event_counts["power"] = true_winner_count
    is_true_tie = boundaries.band is not None and abs(true_difference) < boundaries.band
    true_tie_count = counts.equivalent if is_true_tie else 0
    event_counts["correct"] = true_winner_count + true_tie_count
    return event_counts


def iter_scenario_performance(
    calibration: CalibrationResultDict, endpoint: Endpoint
) -> Iterator[ScenarioPerformance]:
    """Yield the performance in each scenario that `calibration` simulated for `endpoint`.

    The rates are those of the raw counts, followed by `false_<claim>`, `power` and `correct`.
    """
    fit = calibration["endpoints"].get(endpoint)
    if not fit:
        return
    draw_count = calibration["draws"]
    boundaries = ClaimBoundaries(**fit["boundaries"])
    for scenario in fit["scenarios"]:
        counts = SimulationCounts(*scenario["counts"])
        true_difference = scenario["settings"].get("difference", 0)
        event_counts = _count_events(true_difference, counts, boundaries)
        rates = {
            name: MonteCarloRate.from_count(event_count, draw_count)
            for name, event_count in event_counts.items()
        }
        yield ScenarioPerformance(scenario["settings"], round_for_storage(counts.width / draw_count), rates)
