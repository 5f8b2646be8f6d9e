"""The confidence interval of a mean over fixed strata, of which only the members were sampled."""

import math
from collections.abc import Sequence

import numpy as np

from wmtpub.core.stats.clusters import MIN_VARIANCE
from wmtpub.core.stats.intervals import compute_t_quantile
from wmtpub.core.stats.variance import compute_sample_variance


def compute_stratified_interval(
    strata: Sequence[Sequence[float]], confidence: float
) -> tuple[float, float] | None:
    """Return the interval, at `confidence`, of the mean of all values in `strata`, or None without variance.

    Strata are weighted by size, and the degrees of freedom are Satterthwaite's. A stratum of size 1 is
    assigned the variance of all values, which is conservative.
    """
    values = [value for stratum in strata for value in stratum]
    if len(values) < 2:
        return None
    # Each component is a contribution to the variance of the sum, and its degrees of freedom.
    variance_components = [
        (len(stratum) * compute_sample_variance(stratum), len(stratum) - 1)
        for stratum in strata
        if len(stratum) > 1
    ]
    singleton_count = len(strata) - len(variance_components)
    variance_components.append((singleton_count * compute_sample_variance(values), len(values) - 1))
    total_variance = math.fsum(variance for variance, _ in variance_components)
    if total_variance < MIN_VARIANCE:
        return None
    degrees_of_freedom = total_variance**2 / math.fsum(
        variance**2 / component_degrees for variance, component_degrees in variance_components
    )
    quantile = float(compute_t_quantile(np.asarray(degrees_of_freedom), (1 + confidence) / 2))
    half_width = quantile * math.sqrt(total_variance) / len(values)
    mean = math.fsum(values) / len(values)
    return mean - half_width, mean + half_width
