"""A scenario's rows as family means, under each imputation of its missing rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.intervals import Array, BoolArray
from wmtpub.core.stats.scenarios import UNITS_PER_POINT, PopulationRows

FULL_SCORE_UNITS = 100 * UNITS_PER_POINT


@dataclass(frozen=True)
class SimulatedRows:
    """One candidate's `populations`: one for each family shape (its task and repetition counts).

    Each metric is an array with one integer for each family.
    """

    populations: Sequence[PopulationRows]
    thresholds: Thresholds
    missing_value: int = 0  # imputed for a missing row
    included_masks: Sequence[BoolArray] | None = None  # if given, the rows to average, with no imputation

    def _compute_family_means(self, row_values: Sequence[Array]) -> Array:
        """Average `row_values` over repetitions, then over tasks (§10).

        Each array has the axes task (0), repetition (1) and family (2).
        """
        family_means = []
        for index, (rows, values) in enumerate(zip(self.populations, row_values, strict=True)):
            if self.included_masks:
                mask = self.included_masks[index]
                task_means = np.rint((values * mask).sum(axis=1) / np.maximum(mask.sum(axis=1), 1))
                family_means.append(task_means.sum(axis=0) / np.maximum(mask.any(axis=1).sum(axis=0), 1))
            else:
                imputed_values = values
                if rows.is_missing.any():
                    imputed_values = np.where(rows.is_missing, self.missing_value, values)
                task_count, repetition_count, _ = values.shape
                family_means.append(imputed_values.sum(axis=(0, 1)) / (task_count * repetition_count))
        return np.asarray(np.rint(np.concatenate(family_means)), dtype=np.int64)

    @cached_property
    def family_mean_scores(self) -> Array:
        """Each family's mean score."""
        return self._compute_family_means([rows.scores for rows in self.populations])

    @property
    def family_mean_automated_points(self) -> Array:
        """Each family's mean automated points.

        A row gets as many automated points as its score allows. Otherwise the automated gate could reject a
        candidate, and so hide a false claim.
        """
        max_units = round(self.thresholds.points_automated * UNITS_PER_POINT)
        family_means = self._compute_family_means(
            [np.minimum(rows.scores, max_units) for rows in self.populations]
        )
        return np.asarray(np.minimum(family_means, max_units))

    @property
    def family_acceptable_rates(self) -> Array:
        """Each family's rate of acceptable rows."""
        min_units = float(self.thresholds.acceptable_total * UNITS_PER_POINT)
        masks = [(rows.scores >= min_units) & ~rows.is_defective for rows in self.populations]
        return self._compute_family_means([np.where(mask, FULL_SCORE_UNITS, 0) for mask in masks])

    @property
    def family_completion_rates(self) -> Array:
        """Each family's rate of completed rows."""
        return self._compute_family_means(
            [np.where(rows.is_unfinished, 0, FULL_SCORE_UNITS) for rows in self.populations]
        )

    @property
    def defect_counts(self) -> Array:
        """Each family's number of rows with a severe defect."""
        return np.concatenate([rows.is_defective.sum(axis=(0, 1)) for rows in self.populations])


@dataclass(frozen=True)
class SimulatedImputation:
    """Both candidates' rows under one imputation."""

    first_rows: SimulatedRows
    second_rows: SimulatedRows
    family_mask: Array  # 0 for a family that has no row left, and 1 otherwise


def _exclude_missing_rows(
    populations: Sequence[PopulationRows], task_masks: Sequence[BoolArray], thresholds: Thresholds
) -> SimulatedRows:
    row_masks = [~rows.is_missing & mask[:, None] for rows, mask in zip(populations, task_masks, strict=True)]
    return SimulatedRows(populations, thresholds, included_masks=row_masks)


def iter_simulated_imputations(
    population_pairs: Sequence[tuple[PopulationRows, PopulationRows]], thresholds: Thresholds
) -> Iterator[SimulatedImputation]:
    """Yield the imputations of `population_pairs`, with the metrics that `thresholds` define.

    The first imputation scores missing rows as zero. If any row is missing, two more imputations give each
    candidate's missing rows the maximum score, and the last one excludes missing rows.
    """
    first_populations = [first_rows for first_rows, _ in population_pairs]
    second_populations = [second_rows for _, second_rows in population_pairs]
    first_rows_at_zero = SimulatedRows(first_populations, thresholds)
    second_rows_at_zero = SimulatedRows(second_populations, thresholds)
    full_family_mask = np.ones_like(first_rows_at_zero.family_mean_scores)
    yield SimulatedImputation(first_rows_at_zero, second_rows_at_zero, full_family_mask)
    if not any(rows.is_missing.any() for rows in first_populations + second_populations):
        return

    first_rows_at_maximum = SimulatedRows(first_populations, thresholds, FULL_SCORE_UNITS)
    second_rows_at_maximum = SimulatedRows(second_populations, thresholds, FULL_SCORE_UNITS)
    yield SimulatedImputation(first_rows_at_maximum, second_rows_at_zero, full_family_mask)
    yield SimulatedImputation(first_rows_at_zero, second_rows_at_maximum, full_family_mask)

    # A task for which either candidate has no row is excluded for both.
    task_masks = [
        np.asarray(~(first_rows.is_missing.all(axis=1) | second_rows.is_missing.all(axis=1)))
        for first_rows, second_rows in population_pairs
    ]
    yield SimulatedImputation(
        _exclude_missing_rows(first_populations, task_masks, thresholds),
        _exclude_missing_rows(second_populations, task_masks, thresholds),
        np.concatenate([mask.any(axis=0) for mask in task_masks]).astype(np.int64),
    )
