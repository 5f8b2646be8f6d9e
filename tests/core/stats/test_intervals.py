"""Paired t intervals, the sign test, and the guards (calibrated terms that widen an interval)."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from wmtpub.core.stats.intervals import (
    PairedDifferences,
    apply_wilson_guard,
    build_symmetric_contrast,
    compute_min_family_count,
    compute_t_half_widths,
    compute_t_test_p_values,
)


def build_t_contrast(moments, confidence):
    return build_symmetric_contrast(moments, confidence, *compute_t_half_widths(moments, confidence))


def build_exact_differences(values):
    return PairedDifferences.from_array(np.array([[Fraction(value) for value in values]], dtype=object))


@pytest.mark.parametrize("family_count", [2, 3, 16, 113, 5000])
@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.999])
def test_t_contrast_matches_scipy(family_count, confidence):
    values = np.random.default_rng(family_count).normal(2, 5, family_count)
    differences = PairedDifferences.from_array(values[np.newaxis])
    contrast = build_t_contrast(differences, confidence)
    two_sided_test = stats.ttest_1samp(values, 0)
    one_sided_test = stats.ttest_1samp(values, 0, alternative="greater")
    assert (contrast.low[0], contrast.high[0]) == pytest.approx(
        two_sided_test.confidence_interval(confidence)
    )
    assert contrast.lower_bound[0] == pytest.approx(one_sided_test.confidence_interval(confidence).low)
    assert compute_t_test_p_values(differences)[0] == pytest.approx(two_sided_test.pvalue)


def test_t_contrast_is_unbounded_with_one_family():
    contrast = build_t_contrast(build_exact_differences([40]), 0.95)
    assert (contrast.difference[0], contrast.low[0], contrast.high[0]) == (40, -np.inf, np.inf)


@pytest.mark.parametrize(
    ("values", "expected_rejection"),
    [([10] * 5, False), ([10] * 6, True), ([-1] * 6, True), ([0] * 9, False)],
)
def test_t_contrast_uses_sign_test_with_zero_variance(values, expected_rejection):
    differences = build_exact_differences(values)
    contrast = build_t_contrast(differences, 0.95)
    assert not contrast.has_variance[0]
    assert contrast.is_sign_test_significant[0] == expected_rejection
    assert (compute_t_test_p_values(differences)[0] <= 0.05) == expected_rejection


def test_min_family_count_increases_with_confidence():
    assert [compute_min_family_count(confidence) for confidence in (0.8, 0.95, 0.99)] == [4, 6, 8]


def test_wilson_guard_lies_between_maximum_and_sum_of_its_inputs():
    half_width = np.array([0, 3, 3, 20.0])
    guard_points = np.array([5, 0, 4, 1.0])
    widened_half_width = apply_wilson_guard(half_width, guard_points)
    assert widened_half_width**2 == pytest.approx(half_width**2 + guard_points * widened_half_width)
    assert (np.maximum(half_width, guard_points) <= widened_half_width).all()
    assert (widened_half_width <= half_width + guard_points).all()
