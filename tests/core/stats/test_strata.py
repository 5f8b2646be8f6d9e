"""The stratified interval, in the special cases where SciPy has an equivalent."""

import numpy as np
import pytest
from scipy import stats

from wmtpub.core.stats.strata import compute_stratified_interval


def test_stratified_interval_of_two_equal_sized_strata_is_half_of_welch_interval():
    first_stratum = [10.0, 14, 11, 19]
    second_stratum = [80.0, 60, 71, 95]
    welch_interval = stats.ttest_ind(
        first_stratum, -np.array(second_stratum), equal_var=False
    ).confidence_interval(0.95)
    assert compute_stratified_interval([first_stratum, second_stratum], 0.95) == pytest.approx(
        (welch_interval.low / 2, welch_interval.high / 2)
    )


def test_stratified_interval_of_singleton_strata_equals_t_interval():
    values = [3.0, 9, 4, 20, 11]
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    assert compute_stratified_interval([[value] for value in values], 0.9) == pytest.approx(tuple(expected))


def test_stratified_interval_is_none_without_variance_within_strata():
    assert compute_stratified_interval([[0.0, 0.0], [100.0, 100.0]], 0.95) is None
