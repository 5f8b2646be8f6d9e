"""Tests of the sample variance."""

from wmtpub.core.stats.variance import compute_sample_variance


def test_sample_variance_is_exactly_zero_for_equal_values():
    assert compute_sample_variance([0.1] * 3) == 0


def test_sample_variance_divides_by_degrees_of_freedom():
    assert compute_sample_variance([1, 2, 6]) == 7
