"""Scenarios: populations of task families, from which simulated tournaments are drawn.

A population is finite, so its true difference is known and can be set to a decision boundary.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wmtpub.core.stats.intervals import Array, BoolArray
from wmtpub.core.stats.random_streams import RandomStream

POPULATION_SIZE = 4000  # families; an integer percentage of them is an integer count
POPULATION_SEED = 0
UNITS_PER_POINT = 60  # scores are integers in these units, so that sums are exact in any order
_FIRST_CANDIDATE = 0  # indices on the candidate axis of `_Variates`
_SECOND_CANDIDATE = 1
_UNEVEN_NOISE_FACTOR = 4.0  # scales the deviations of the families that `Scenario.uneven` selects
# Offsets that are evenly spaced in (0, 1), one per family, for unbiased rounding.
_DITHER = (np.arange(POPULATION_SIZE) % 16 + 0.5) / 16


class FamilyShape(NamedTuple):
    """A family's task count, and each candidate's repetition count per task."""

    task_count: int
    first_repetitions: int
    second_repetitions: int


@dataclass(frozen=True)
class Scenario:
    """The parameters of a population. `schemas/calibration-options.schema.json` describes each."""

    difference: float = 0
    level: float = 100
    difficulty: float = 0
    interaction: float = 0
    noise: float = 0
    uneven: float = 0
    first_failure: float = 0
    second_failure: float = 0
    unfinished: float = 0
    first_correlation: float = 0
    second_correlation: float = 0
    halves: bool = False
    sibling_correlation: float = 0
    shared: float = 0
    first_defects: float = 0
    second_defects: float = 0
    invalidation: float = 0
    missing: float = 0
    quarantine: float = 0


@dataclass(frozen=True)
class PopulationRows:
    """One candidate's rows, in arrays of shape (task, repetition, family)."""

    scores: Array
    is_unfinished: BoolArray
    is_defective: BoolArray
    is_missing: BoolArray
    is_quarantined: BoolArray  # by family


class _Variates:
    """The random numbers that all scenarios of one shape share. A leading axis of 2 is the candidate."""

    def __init__(self, shape: FamilyShape) -> None:
        stream = RandomStream(POPULATION_SEED)
        max_repetitions = max(shape.first_repetitions, shape.second_repetitions)
        row_shape = (2, shape.task_count, max_repetitions, POPULATION_SIZE)
        task_shape = (shape.task_count, 1, POPULATION_SIZE)
        self.difficulty = stream.draw_approximate_normal(POPULATION_SIZE)
        self.interaction = stream.draw_approximate_normal(2, 1, 1, POPULATION_SIZE)
        self.noise = stream.draw_approximate_normal(*row_shape)
        self.failure_draws, self.defect_draws, self.missing_draws = stream.draw_uniform(3, *row_shape)
        self.correlation_draws, self.invalidation_draws = stream.draw_uniform(2, *task_shape)
        self.sibling_draws, self.shared_failure_draws = stream.draw_uniform(2, POPULATION_SIZE)
        self.uneven_noise_draws, self.quarantine_draws = stream.draw_uniform(2, POPULATION_SIZE)


_get_variates = lru_cache(maxsize=4)(_Variates)


def _select_lowest(draws: Array, percent: float) -> BoolArray:
    """Return the mask of the lowest `percent` of `draws`, including any ties at the cutoff."""
    selected_count = round(percent * draws.size / 100)
    if selected_count == 0:
        return np.zeros(draws.shape, dtype=bool)
    return np.asarray(draws <= np.partition(draws, selected_count - 1, axis=None)[selected_count - 1])


def _copy_first_repetition(values: Array, task_mask: BoolArray) -> Array:
    """Return `values` with each task in `task_mask` taking its first repetition in every repetition."""
    first_repetition = values[:, :1]
    return np.where(task_mask, first_repetition, values) if task_mask.any() else values


def _generate_candidate_rows(
    scenario: Scenario, shape: FamilyShape, candidate_index: int, level: float, failure_percent: float
) -> PopulationRows:
    variates = _get_variates(shape)
    if candidate_index == _FIRST_CANDIDATE:
        repetition_slice = np.s_[:, : shape.first_repetitions]
        correlation = scenario.first_correlation
        defect_percent = scenario.first_defects
    else:
        repetition_slice = np.s_[:, : shape.second_repetitions]
        correlation = scenario.second_correlation
        defect_percent = scenario.second_defects
    # A task with one valid repetition has the same mean as a task whose repetitions are all equal.
    is_invalidated = variates.invalidation_draws < scenario.invalidation / 100

    failure_draws = variates.failure_draws[candidate_index][repetition_slice]
    if candidate_index == _SECOND_CANDIDATE and scenario.shared:
        first_draws = variates.failure_draws[_FIRST_CANDIDATE][repetition_slice]
        shared_draws = first_draws if scenario.shared > 0 else 1 - first_draws
        failure_draws = np.where(
            variates.shared_failure_draws < abs(scenario.shared), shared_draws, failure_draws
        )
    if scenario.halves:
        # Even repetitions share the first draw, and odd repetitions share the second.
        failure_draws = failure_draws[:, np.arange(failure_draws.shape[1]) % 2]
    failure_draws = _copy_first_repetition(
        failure_draws, is_invalidated | (variates.correlation_draws < correlation)
    )
    if scenario.sibling_correlation:
        is_correlated = variates.sibling_draws < scenario.sibling_correlation
        first_task_draws = failure_draws[:1]
        failure_draws = np.where(is_correlated, first_task_draws, failure_draws)
    # A quarantined family counts as failed for both candidates (§9.4), and `failure_percent` includes it.
    is_quarantined = _select_lowest(variates.quarantine_draws, scenario.quarantine)
    if scenario.quarantine:
        failure_draws = np.where(is_quarantined, -1, failure_draws)
    is_failed = _select_lowest(failure_draws, failure_percent)

    noise = _copy_first_repetition(variates.noise[candidate_index][repetition_slice], is_invalidated)
    deviations = scenario.interaction * variates.interaction[candidate_index] + scenario.noise * noise
    if scenario.uneven:
        deviations *= np.where(variates.uneven_noise_draws < scenario.uneven / 100, _UNEVEN_NOISE_FACTOR, 1.0)
    success_scores = np.clip(deviations + (level + scenario.difficulty * variates.difficulty), 0, 100)
    scores = success_scores * ~is_failed  # masks each failed row to 0
    return PopulationRows(
        scores=np.rint(scores * UNITS_PER_POINT),
        is_unfinished=_select_lowest(failure_draws, failure_percent * scenario.unfinished),
        is_defective=_select_lowest(variates.defect_draws[candidate_index][repetition_slice], defect_percent),
        is_missing=_select_lowest(
            variates.missing_draws[candidate_index][repetition_slice], scenario.missing
        ),
        is_quarantined=is_quarantined,
    )


def _adjust_means(means: tuple[float, float], difference: float) -> tuple[float, float]:
    """Lower one of `means` until first minus second is `difference`, with neither below 0."""
    first_mean, second_mean = means
    adjusted_means = min(first_mean, second_mean + difference), min(second_mean, first_mean - difference)
    return adjusted_means if min(adjusted_means) >= 0 else (max(difference, 0), max(-difference, 0))


def generate_population(
    scenario: Scenario, shape: FamilyShape, pass_or_fail: bool
) -> tuple[PopulationRows, PopulationRows]:
    """Generate both candidates' rows in families of `shape`, with the mean difference of `scenario`.

    If `pass_or_fail`, every score is 0 or 100.
    """
    success_rates = [
        (1 - failure_percent / 100) * (1 - scenario.quarantine / 100)
        for failure_percent in (scenario.first_failure, scenario.second_failure)
    ]
    means = _adjust_means(
        (scenario.level * success_rates[_FIRST_CANDIDATE], scenario.level * success_rates[_SECOND_CANDIDATE]),
        scenario.difference,
    )
    if pass_or_fail:
        binary_scenario = replace(scenario, difficulty=0, interaction=0, noise=0)
        return (
            _generate_candidate_rows(
                binary_scenario, shape, _FIRST_CANDIDATE, 100, 100 - means[_FIRST_CANDIDATE]
            ),
            _generate_candidate_rows(
                binary_scenario, shape, _SECOND_CANDIDATE, 100, 100 - means[_SECOND_CANDIDATE]
            ),
        )
    first_rows, second_rows = (
        _generate_candidate_rows(
            scenario, shape, index, means[index] / success_rate, 100 - 100 * success_rate
        )
        for index, success_rate in enumerate(success_rates)
    )

    # Clipping and sampling error have shifted the means, so the scores are rescaled.
    actual_means = (
        first_rows.scores.sum() / first_rows.scores.size,
        second_rows.scores.sum() / second_rows.scores.size,
    )
    target_means = _adjust_means(actual_means, scenario.difference * UNITS_PER_POINT)
    for rows, actual_mean, target_mean in zip(
        (first_rows, second_rows), actual_means, target_means, strict=True
    ):
        if target_mean < actual_mean:
            # Dithered, because rounding to the nearest integer would cancel a factor close to 1.
            np.floor(rows.scores * (target_mean / actual_mean) + _DITHER, out=rows.scores)
    return first_rows, second_rows
