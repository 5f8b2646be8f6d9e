"""Estimate how many more families would decide an inconclusive comparison."""

import numpy as np
from scipy.special import ndtr

from wmtpub.core.analysis.calibration.design import MAX_LAYOUT_FAMILIES
from wmtpub.core.analysis.calibration.grid import ClaimBoundaries
from wmtpub.core.analysis.calibration.methods import IntervalEstimator
from wmtpub.core.protocol.decision import AllowedClaims
from wmtpub.core.stats.intervals import Array, Moments, compute_min_family_count

# The estimate is approximate, so only counts with at most two significant digits are tried.
_ADDITIONAL_COUNTS = np.array(
    [
        *range(10),
        *(
            significand * power_of_ten
            for power_of_ten in (1, 10, 100, 1000)
            for significand in range(10, 100)
        ),
    ]
)


def compute_additional_family_count(
    observed_moments: Moments,
    estimator: IntervalEstimator,
    boundaries: ClaimBoundaries,
    allowed_claims: AllowedClaims,
    power: float,
) -> int | None:
    """Return how many more families `estimator` needs to make one of `allowed_claims` with `power`.

    This is a normal approximation to the rule at `boundaries`, which treats `observed_moments` as the true
    mean and variance. The result is None if no count below 100,000 suffices, or if no family is needed.
    """
    if observed_moments.family_count.item() < 2:
        return None
    mean = abs(float(observed_moments.mean.item()))
    variance = float(observed_moments.variance.item())
    family_counts = observed_moments.family_count.item() + _ADDITIONAL_COUNTS
    projected_moments = Moments(
        family_counts, np.full(len(family_counts), mean), np.full(len(family_counts), variance)
    )
    guard_scale = estimator.family_count / np.minimum(family_counts, MAX_LAYOUT_FAMILIES)
    half_width, _ = estimator.compute_half_widths(projected_moments, guard_scale)

    def compute_probability_above(cutoff: Array) -> Array:
        probability = ndtr((mean - cutoff) / projected_moments.standard_error) if variance else mean >= cutoff
        return np.asarray(probability, dtype=float)

    claim_probability = np.zeros(len(family_counts))
    if allowed_claims.superiority:
        claim_probability += compute_probability_above(np.maximum(half_width, boundaries.margin))
    if boundaries.band is not None and allowed_claims.equivalence and variance:
        probability_above_lower_cutoff = compute_probability_above(half_width - boundaries.band)
        probability_above_upper_cutoff = compute_probability_above(boundaries.band - half_width)
        claim_probability += np.maximum(probability_above_lower_cutoff - probability_above_upper_cutoff, 0)
    has_min_families = family_counts >= compute_min_family_count(estimator.confidence)
    sufficient_counts = _ADDITIONAL_COUNTS[(claim_probability >= power) & has_min_families]
    if len(sufficient_counts) == 0:
        return None
    min_count = int(sufficient_counts.min())
    return min_count if min_count > 0 else None
