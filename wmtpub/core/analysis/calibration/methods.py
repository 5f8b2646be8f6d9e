"""The interval methods, which real and simulated comparisons share.

A guard is a widening of an interval, in points, that allows for failures that the sample did not observe.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from wmtpub.core.stats import resampling
from wmtpub.core.stats.intervals import (
    Array,
    Contrast,
    Moments,
    apply_constant_guard,
    apply_wilson_guard,
    build_contrast,
    build_symmetric_contrast,
    compute_t_half_widths,
)


@dataclass(frozen=True)
class IntervalMethod:
    """A resampling method if it has a `weight_sampler`, and otherwise a t interval with an optional guard."""

    apply_guard: Callable[[Array, Array], Array] | None = None
    has_separate_bound_guard: bool = False  # the one-sided bound's guard is fitted separately
    weight_sampler: resampling.WeightSampler | None = None


INTERVAL_METHODS = {
    "wilson": IntervalMethod(apply_guard=apply_wilson_guard, has_separate_bound_guard=True),
    "guarded": IntervalMethod(apply_guard=apply_constant_guard),
    "t": IntervalMethod(),
    "sign-flip": IntervalMethod(weight_sampler=resampling.draw_subset_weights),
    "bootstrap": IntervalMethod(weight_sampler=resampling.draw_bootstrap_weights),
    "stratified-bootstrap": IntervalMethod(weight_sampler=resampling.draw_stratified_bootstrap_weights),
}


@dataclass(frozen=True)
class ResamplingInput:
    """Integer `differences` in `units_per_point`, whose axes are tournament and family."""

    differences: Array
    units_per_point: int
    strata: Array
    included_families: Array | None = None


@dataclass(frozen=True)
class IntervalEstimator:
    """An interval method with its parameters, for a design of `family_count` families."""

    method: IntervalMethod
    confidence: float
    seed: int
    family_count: int
    guard: float = 0
    bound_guard: float = 0

    def compute_half_widths(self, moments: Moments, guard_scale: Array) -> tuple[Array, Array]:
        """Return the two-sided and one-sided half-widths for `moments`, with guards times `guard_scale`."""
        two_sided_half_width, one_sided_half_width = compute_t_half_widths(moments, self.confidence)
        apply_guard = self.method.apply_guard
        if apply_guard is not None:
            one_sided_half_width = apply_guard(one_sided_half_width, self.bound_guard * guard_scale)
            two_sided_half_width = np.maximum(
                apply_guard(two_sided_half_width, self.guard * guard_scale), one_sided_half_width
            )
        return two_sided_half_width, one_sided_half_width

    def increase_guard(self, points: float, is_one_sided: bool) -> IntervalEstimator:
        """Return a copy with `points` added to `bound_guard` if `is_one_sided` is true, else to `guard`.

        If the method has no separate bound guard, both fields are increased.
        """
        has_shared_guard = not self.method.has_separate_bound_guard
        guard_increase = points if has_shared_guard or not is_one_sided else 0.0
        bound_guard_increase = points if has_shared_guard or is_one_sided else 0.0
        return replace(
            self, guard=self.guard + guard_increase, bound_guard=self.bound_guard + bound_guard_increase
        )

    def compute_contrast(
        self, moments: Moments, build_resampling_input: Callable[[], ResamplingInput]
    ) -> Contrast:
        """Return the contrast of `moments`. Only a resampling method calls `build_resampling_input`."""
        weight_sampler = self.method.weight_sampler
        if weight_sampler is None:
            # With fewer families than planned, a proportionally larger failure rate can be unobserved.
            guard_scale = np.maximum(self.family_count / moments.family_count, 1)
            return build_symmetric_contrast(
                moments, self.confidence, *self.compute_half_widths(moments, guard_scale)
            )
        resampling_input = build_resampling_input()
        bounds = resampling.compute_resampled_bounds(
            resampling_input.differences,
            resampling_input.included_families,
            resampling_input.strata,
            weight_sampler,
            self.confidence,
            self.seed,
        )
        interval_low, interval_high, lower_bound, upper_bound = (
            np.where(moments.family_count > 1, bound / resampling_input.units_per_point, infinite_bound)
            for bound, infinite_bound in zip(bounds, (-np.inf, np.inf, -np.inf, np.inf), strict=True)
        )
        return build_contrast(
            moments, self.confidence, (interval_low, interval_high, lower_bound, upper_bound)
        )
