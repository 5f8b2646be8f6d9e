"""The optimized reductions of `FamilyDraws`, compared with direct NumPy computations."""

import numpy as np
import pytest

from wmtpub.core.stats.sampling import FamilyDraws
from wmtpub.core.stats.scenarios import POPULATION_SIZE, UNITS_PER_POINT

DRAWS = FamilyDraws((5, 12), 300, seed=1)


def generate_column(seed, min_value, max_value):
    return np.random.default_rng(seed).integers(min_value, max_value + 1, 2 * POPULATION_SIZE)


def test_gather_values_draws_each_family_from_population_of_its_shape():
    assert (DRAWS.gather_values(np.repeat([0, 1], POPULATION_SIZE)) == [0] * 5 + [1] * 12).all()


def test_sum_columns_matches_unpacked_sums():
    value_ranges = [(-6000, 6000)] * 5 + [(7, 7), (0, 1)] * 2
    columns = [generate_column(seed, *value_range) for seed, value_range in enumerate(value_ranges)]
    for column_sums, column in zip(DRAWS.sum_columns(*columns), columns, strict=True):
        assert (column_sums == DRAWS.gather_values(column).sum(axis=1)).all()


def test_find_lowest_values_matches_prefix_of_sorted_values():
    scores = generate_column(1, 0, 6000)
    assert (DRAWS.find_lowest_values(scores, 4) == np.sort(DRAWS.gather_values(scores))[:, :4]).all()


def test_compute_moments_ignores_excluded_families():
    included_mask = np.minimum(generate_column(2, 0, 4), 1)
    differences = generate_column(3, -6000, 6000) * included_mask
    points = np.where(
        DRAWS.gather_values(included_mask), DRAWS.gather_values(differences) / UNITS_PER_POINT, np.nan
    )
    moments = DRAWS.compute_moments(differences, included_mask)
    assert moments.mean == pytest.approx(np.nanmean(points, axis=1))
    assert moments.variance == pytest.approx(np.nanvar(points, axis=1, ddof=1))
