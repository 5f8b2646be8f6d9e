"""Intervals from the means of reweighted families: the sign-flip interval and the percentile bootstrap."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from wmtpub.core.stats.intervals import Array
from wmtpub.core.stats.random_streams import RandomStream

RESAMPLE_COUNT = 1023  # the number of non-empty subsets of ten families
_RANK_TOLERANCE = 1e-9  # prevents floating-point error from lowering an integral rank
_MAX_CHUNK_CELLS = 1 << 20  # the maximum size of one chunk of weights or means

# Takes a stream, each family's stratum and a range of resamples. Returns weights of shape (resample, family).
type WeightSampler = Callable[[RandomStream, Array, range], Array]


def draw_subset_weights(stream: RandomStream, strata: Array, resamples: range) -> Array:
    """Return a subset of the families in `strata` for each of `resamples`, as weights of 0 or 1.

    Subsets of up to ten families are enumerated, and larger sets are sampled from `stream`. Inverting the
    sign-flip test gives the order statistics of the subsets' means (Hartigan, 1969).
    """
    family_count = len(strata)
    if family_count > RESAMPLE_COUNT.bit_length():
        return stream.draw_integers(2, len(resamples), family_count)
    bit_masks = np.array(resamples) + 1
    return np.asarray((bit_masks[:, None] >> np.arange(family_count)) & 1)


def draw_stratified_bootstrap_weights(stream: RandomStream, strata: Array, resamples: range) -> Array:
    """Draw bootstrap counts for `resamples` from `stream`, preserving the size of each of `strata`."""
    family_count = len(strata)
    _, stratum_indexes, stratum_sizes = np.unique(strata, return_inverse=True, return_counts=True)
    stratum_starts = np.cumsum(stratum_sizes) - stratum_sizes
    offsets = stream.draw_integers(stratum_sizes[stratum_indexes], len(resamples), family_count)
    drawn_families = np.argsort(stratum_indexes, kind="stable")[stratum_starts[stratum_indexes] + offsets]
    cell_indexes = drawn_families + family_count * np.arange(len(resamples))[:, None]
    return np.bincount(cell_indexes.ravel(), minlength=cell_indexes.size).reshape(cell_indexes.shape)


def draw_bootstrap_weights(stream: RandomStream, strata: Array, resamples: range) -> Array:
    """Draw bootstrap counts for `resamples` from `stream`. Only the length of `strata` is used."""
    return draw_stratified_bootstrap_weights(stream, np.zeros(len(strata), dtype=int), resamples)


def _iter_chunks(row_count: int, column_count: int) -> Iterator[range]:
    chunk_size = max(_MAX_CHUNK_CELLS // column_count, 1)
    for start in range(0, row_count, chunk_size):
        yield range(start, min(start + chunk_size, row_count))


def compute_resampled_bounds(
    differences: Array,
    included_mask: Array | None,
    strata: Array,
    draw_weights: WeightSampler,
    confidence: float,
    seed: int,
) -> tuple[Array, Array, Array, Array]:
    """Return the `low`, `high`, `lower_bound` and `upper_bound` of a `Contrast`, by resampling.

    Args:
        differences: The paired differences, of shape (tournament, family). They must be integers, so that a
            matrix product is exact in any order of summation.
        included_mask: The included families, or None for all. An excluded family's difference must be 0.
        strata: The stratum of each family.
        draw_weights: The resampling scheme.
        confidence: The confidence level.
        seed: The seed of the weights.
    """
    tournament_count, family_count = differences.shape
    resample_count = RESAMPLE_COUNT
    if draw_weights is draw_subset_weights:
        resample_count = min(RESAMPLE_COUNT, (1 << family_count) - 1)
    # The ranks of the order statistics for the two-sided interval and for the one-sided bounds.
    ranks = [
        math.floor((resample_count + 1) * (1 - confidence) / tail_count + _RANK_TOLERANCE)
        for tail_count in (2, 1)
    ]
    two_sided_bounds = np.empty((2, tournament_count))
    one_sided_bounds = np.empty((2, tournament_count))

    stream = RandomStream(seed)
    weight_chunks = [
        draw_weights(stream, strata, resamples).astype(np.uint8).T
        for resamples in _iter_chunks(resample_count, family_count)
    ]
    for batch in _iter_chunks(tournament_count, resample_count):
        batch_slice = slice(batch.start, batch.stop)
        values = differences[batch_slice].astype(float)
        mask = (
            np.ones((1, family_count)) if included_mask is None else included_mask[batch_slice].astype(float)
        )
        resampled_means = np.hstack([values @ weights for weights in weight_chunks])
        resampled_means /= np.maximum(np.hstack([mask @ weights for weights in weight_chunks]), 1)
        resampled_means.sort(axis=1)
        for (lower_endpoints, upper_endpoints), rank in zip(
            (two_sided_bounds, one_sided_bounds), ranks, strict=True
        ):
            # A rank counts from 1. A rank of 0 means that the resamples are too few for a finite bound.
            lower_endpoints[batch_slice] = resampled_means[:, rank - 1] if rank else -np.inf
            upper_endpoints[batch_slice] = resampled_means[:, -rank] if rank else np.inf
    interval_low, interval_high = two_sided_bounds
    lower_bound, upper_bound = one_sided_bounds
    return interval_low, interval_high, lower_bound, upper_bound
