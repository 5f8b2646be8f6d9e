"""The confidence interval of a mean, with cluster-robust standard errors."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from wmtpub.core.stats.intervals import compute_t_quantile

MIN_VARIANCE = 1e-18  # a smaller variance or sum of squares is floating-point error


def compute_clustered_interval(
    values: Sequence[float], clusters: Sequence[Hashable], confidence: float
) -> tuple[float, float] | None:
    """Return the CR1 interval, at `confidence`, of the mean of `values`, whose cluster labels are `clusters`.

    The degrees of freedom are the cluster count minus 1, so clusters of size 1 give the t interval.
    The result is None with fewer than two clusters, or with no variance between clusters.
    """
    mean = math.fsum(values) / max(len(values), 1)
    residuals_by_cluster: defaultdict[Hashable, list[float]] = defaultdict(list)
    for value, cluster in zip(values, clusters, strict=True):
        residuals_by_cluster[cluster].append(value - mean)
    cluster_count = len(residuals_by_cluster)
    sum_of_squares = math.fsum(math.fsum(residuals) ** 2 for residuals in residuals_by_cluster.values())
    if cluster_count < 2 or sum_of_squares < MIN_VARIANCE:
        return None
    standard_error = math.sqrt(sum_of_squares * cluster_count / (cluster_count - 1)) / len(values)
    quantile = float(compute_t_quantile(np.asarray(cluster_count - 1), (1 + confidence) / 2))
    half_width = quantile * standard_error
    return mean - half_width, mean + half_width
