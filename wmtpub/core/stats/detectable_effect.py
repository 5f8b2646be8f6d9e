"""The minimum detectable difference of a paired t test, and the sample size that a difference requires."""

from bisect import bisect_left

import numpy as np

from wmtpub.core.stats.intervals import compute_t_quantile

_MAX_PAIR_COUNT = 10**7


def compute_min_detectable_difference(
    standard_deviation: float, pair_count: int, confidence: float, power: float
) -> float:
    """Return the mean difference that `pair_count` pairs detect with `power` in a test at `confidence`.

    `standard_deviation` is that of the differences. This is the approximation by two central t quantiles.
    """
    degrees_of_freedom = np.asarray(pair_count - 1)
    critical_value = compute_t_quantile(degrees_of_freedom, (1 + confidence) / 2)
    power_quantile = compute_t_quantile(degrees_of_freedom, power)
    return float((critical_value + power_quantile) * standard_deviation / pair_count**0.5)


def compute_required_pair_count(
    standard_deviation: float, difference: float, confidence: float, power: float
) -> int:
    """Return the fewest pairs that detect `difference` at `standard_deviation`, `confidence` and `power`."""

    def is_sufficient(pair_count: int) -> bool:
        return (
            compute_min_detectable_difference(standard_deviation, pair_count, confidence, power) <= difference
        )

    # Binary search for the first sufficient count. A t test requires at least two pairs.
    return bisect_left(range(_MAX_PAIR_COUNT), True, lo=2, key=is_sufficient)
