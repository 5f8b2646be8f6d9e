"""The minimum detectable difference and the required pair count."""

import pytest
from scipy import stats

from wmtpub.core.stats.detectable_effect import compute_min_detectable_difference, compute_required_pair_count


@pytest.mark.parametrize("pair_count", [10, 22, 110])
def test_min_detectable_difference_has_requested_power(pair_count):
    noncentrality = compute_min_detectable_difference(0.3, pair_count, 0.95, 0.8) / 0.3 * pair_count**0.5
    critical_value = stats.t.ppf(0.975, pair_count - 1)
    assert stats.nct.sf(critical_value, pair_count - 1, noncentrality) == pytest.approx(0.8, abs=0.003)


def test_required_pair_count_is_smallest_sufficient_count():
    pair_count = compute_required_pair_count(0.3, 0.1, 0.95, 0.8)
    assert compute_min_detectable_difference(0.3, pair_count, 0.95, 0.8) <= 0.1
    assert compute_min_detectable_difference(0.3, pair_count - 1, 0.95, 0.8) > 0.1
