"""The sample variance, summed so that it is the same on every platform."""

import math
from collections.abc import Sequence


def compute_sample_variance(values: Sequence[float]) -> float:
    """Return the sample variance of two or more `values`."""
    # Shifted by the first value, so that equal values have a variance of exactly 0.
    shifted_values = [value - values[0] for value in values]
    mean = math.fsum(shifted_values) / len(values)
    return math.fsum([(value - mean) ** 2 for value in shifted_values]) / (len(values) - 1)
