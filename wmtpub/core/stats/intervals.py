"""Paired confidence intervals and tests. Arrays have a leading batch axis, with one entry per tournament.

A guard is a calibrated term that widens an interval, to allow for failures that the sample missed.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betaincinv, stdtr

# The dtype varies: floats or integers in a simulation, and `Fraction` objects in a real decision.
type Array = NDArray[Any]
type BoolArray = NDArray[np.bool_]

_FAMILY_SEARCH_LIMIT = 64  # sufficient for every float confidence below 1


@dataclass(frozen=True)
class Moments:
    """The count, the mean and the sample variance of the family-level differences."""

    family_count: Array
    mean: Array
    variance: Array

    @property
    def standard_error(self) -> Array:
        """The standard error of the mean."""
        return np.asarray(np.sqrt(self.variance / self.family_count))


@dataclass(frozen=True)
class PairedDifferences(Moments):
    """The moments, with the counts of positive and of negative differences for the sign test."""

    wins: Array
    losses: Array

    @classmethod
    def from_array(cls, differences: Array) -> PairedDifferences:
        """Summarize `differences`, of shape (batch, family)."""
        batch_size, family_count = differences.shape
        float_differences = differences.astype(float)
        # Shifted by the first value, so that equal differences have a variance of exactly 0.
        first_column = float_differences[:, :1]
        shifted_differences = float_differences - first_column
        variance = shifted_differences.var(axis=1, ddof=1) if family_count > 1 else np.zeros(batch_size)
        return cls(
            family_count=np.full(batch_size, family_count),
            mean=differences.sum(axis=1) / family_count,
            variance=variance,
            wins=(float_differences > 0).sum(axis=1),
            losses=(float_differences < 0).sum(axis=1),
        )


@dataclass(frozen=True)
class Contrast:
    """First candidate minus second: the two-sided interval from `low` to `high`, and the one-sided bounds.

    If no interval exists, as with one family, the endpoints are infinite.
    """

    difference: Array
    low: Array
    high: Array
    lower_bound: Array
    upper_bound: Array
    has_variance: BoolArray
    is_sign_test_significant: BoolArray  # meaningful only where `has_variance` is false

    def swap_candidates(self) -> Contrast:
        """Return the contrast of the second candidate minus the first."""
        return replace(
            self,
            difference=-self.difference,
            low=-self.high,
            high=-self.low,
            lower_bound=-self.upper_bound,
            upper_bound=-self.lower_bound,
        )


def compute_sign_test_p_values(wins: Array, losses: Array) -> Array:
    """Return the two-sided exact p-values of `wins` against `losses`: McNemar's test, on binary scores."""
    return np.asarray(np.minimum(1.0, 2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5)))


def compute_t_test_p_values(differences: PairedDifferences) -> Array:
    """Return two-sided p-values of `differences`: by the t test, or the sign test at zero variance."""
    has_variance = differences.variance > 0
    t_statistic = np.abs(differences.mean.astype(float)) / np.where(
        has_variance, differences.standard_error, 1
    )
    p_values = 2 * stdtr(np.maximum(differences.family_count - 1, 1), -t_statistic)
    return np.where(has_variance, p_values, compute_sign_test_p_values(differences.wins, differences.losses))


def compute_min_family_count(confidence: float) -> int:
    """Return the fewest families with which the two-sided sign test can reject at `confidence`."""
    # The smallest two-sided p-value is 2 / 2^family_count.
    return next(
        family_count
        for family_count in range(1, _FAMILY_SEARCH_LIMIT)
        if 2 / 2**family_count <= 1 - confidence
    )


def compute_t_quantile(degrees_of_freedom: Array, level: float) -> Array:
    """Return the quantile at `level`, which is at least 0.5, of Student's t with `degrees_of_freedom`."""
    # `stdtrit` differs in its tenth digit between SciPy versions, whereas `betaincinv` is stable.
    beta_quantile = betaincinv(0.5, degrees_of_freedom / 2, 2 * level - 1)
    return np.asarray(np.sqrt(degrees_of_freedom * beta_quantile / (1 - beta_quantile)))


def build_contrast(
    moments: Moments, confidence: float, endpoints: tuple[Array, Array, Array, Array]
) -> Contrast:
    """Build the contrast of `moments` at `confidence`. `endpoints` are in `Contrast`'s field order."""
    # Without variance, every difference has the sign of the mean.
    is_sign_test_significant = (moments.mean != 0) & (
        moments.family_count >= compute_min_family_count(confidence)
    )
    return Contrast(moments.mean, *endpoints, moments.variance > 0, is_sign_test_significant)


def compute_t_half_widths(moments: Moments, confidence: float) -> tuple[Array, Array]:
    """Return the two-sided and the one-sided half-widths of the t interval of `moments` at `confidence`."""
    # Quantiles are slow to compute, so they are tabulated once for each family count.
    min_count = moments.family_count.min()
    degrees_of_freedom = np.maximum(np.arange(min_count, moments.family_count.max() + 1) - 1, 1)
    table_indexes = moments.family_count - min_count
    standard_error = np.where(moments.family_count > 1, moments.standard_error, np.inf)
    two_sided_half_width = (
        compute_t_quantile(degrees_of_freedom, (1 + confidence) / 2)[table_indexes] * standard_error
    )
    one_sided_half_width = compute_t_quantile(degrees_of_freedom, confidence)[table_indexes] * standard_error
    return two_sided_half_width, one_sided_half_width


def build_symmetric_contrast(
    moments: Moments, confidence: float, two_sided_half_width: Array, one_sided_half_width: Array
) -> Contrast:
    """Build the contrast of `moments` at `confidence`.

    The interval is the mean plus or minus `two_sided_half_width`, and the bounds use `one_sided_half_width`.
    """
    mean = moments.mean.astype(float)
    endpoints = (
        mean - two_sided_half_width,
        mean + two_sided_half_width,
        mean - one_sided_half_width,
        mean + one_sided_half_width,
    )
    return build_contrast(moments, confidence, endpoints)


def apply_constant_guard(half_width: Array, guard_points: Array) -> Array:
    """Return `half_width` widened by `guard_points`, the calibrated allowance for unsampled failures."""
    return np.asarray(half_width + guard_points)


def apply_wilson_guard(half_width: Array, guard_points: Array) -> Array:
    """Return the widened half-width h that solves h^2 = `half_width`^2 + `guard_points` * h.

    If unsampled failures put the true mean h points from the estimate, they would also add variance in
    proportion to h. Wilson's interval for a proportion is derived in the same way.
    """
    return np.asarray(guard_points / 2 + np.sqrt(guard_points * guard_points / 4 + half_width * half_width))
