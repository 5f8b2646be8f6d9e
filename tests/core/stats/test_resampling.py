"""The sign-flip and bootstrap intervals."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from wmtpub.core.stats.resampling import (
    compute_resampled_bounds,
    draw_bootstrap_weights,
    draw_stratified_bootstrap_weights,
    draw_subset_weights,
)


def compute_endpoints(values, draw_weights, strata=None):
    strata = np.zeros(len(values), dtype=int) if strata is None else np.array(strata)
    endpoints = compute_resampled_bounds(np.array([values]), None, strata, draw_weights, 0.95, seed=1)
    return [endpoint[0] for endpoint in endpoints]


def test_sign_flip_interval_inverts_exact_test():
    values = np.array([31, -12, 57, 8, 23, 140, -3, 19, 66])
    signs = np.array(list(product((1, -1), repeat=len(values))))

    def compute_p_value(null_mean):
        return (signs @ (values - null_mean) >= (values - null_mean).sum() - 1e-9).mean()

    interval_low, _, lower_bound, _ = compute_endpoints(values, draw_subset_weights)
    assert compute_p_value(interval_low - 1e-3) <= 0.025 < compute_p_value(interval_low + 1e-3)
    assert compute_p_value(lower_bound - 1e-3) <= 0.05 < compute_p_value(lower_bound + 1e-3)


def test_sign_flip_interval_is_unbounded_with_five_families():
    interval_low, interval_high, _, _ = compute_endpoints([1, 2, 3, 4, 5], draw_subset_weights)
    assert [interval_low, interval_high] == [-np.inf, np.inf]


@pytest.mark.parametrize("draw_weights", [draw_bootstrap_weights, draw_subset_weights])
def test_resampled_interval_matches_scipy_bootstrap_with_many_families(draw_weights):
    values = np.random.default_rng(0).integers(-100, 200, 2000)
    expected = stats.bootstrap((values,), np.mean, n_resamples=3000, method="percentile", random_state=0)
    interval_low, interval_high, _, _ = compute_endpoints(values, draw_weights)
    assert [interval_low, interval_high] == pytest.approx(expected.confidence_interval, abs=0.4)


def test_stratified_bootstrap_preserves_stratum_weights():
    values = [0, 90, 0, 90, 0, 0] * 3
    strata = [4, 1, 4, 1, 4, 4] * 3
    assert compute_endpoints(values, draw_stratified_bootstrap_weights, strata) == [30] * 4
    unstratified_low, *_ = compute_endpoints(values, draw_bootstrap_weights, strata)
    assert unstratified_low < 20
