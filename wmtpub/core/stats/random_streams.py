"""Pseudorandom numbers that are identical on every machine.

NumPy keeps only a bit generator's raw stream stable between versions. The distributions here are derived
from it with integer operations and correctly rounded IEEE 754 operations: no logarithm, and no long sum.
"""

import math
from typing import Final

import numpy as np

from wmtpub.core.stats.intervals import Array

BIT_GENERATOR_NAME: Final = "PCG64"


class RandomStream:
    """A deterministic stream of pseudorandom arrays, initialized from `seed`."""

    def __init__(self, seed: int) -> None:
        self._bit_generator = np.random.PCG64(seed)

    def _draw_uint32(self, shape: tuple[int, ...]) -> Array:
        value_count = math.prod(shape)
        # Each raw 64-bit word yields two values, its low half first.
        raw_words = np.asarray(self._bit_generator.random_raw((value_count + 1) // 2), dtype="<u8")
        return raw_words.view("<u4")[:value_count].reshape(shape)

    def draw_uniform(self, *shape: int) -> Array:
        """Draw an array of `shape` that is uniform on [0, 1)."""
        return np.asarray(self._draw_uint32(shape) / float(1 << 32))

    def draw_integers(self, upper_bound: int | Array, *shape: int) -> Array:
        """Draw an array of `shape` of integers from 0 up to, but excluding, `upper_bound`."""
        return np.asarray((self._draw_uint32(shape).astype(np.int64) * upper_bound) >> 32)

    def draw_approximate_normal(self, *shape: int) -> Array:
        """Draw an array of `shape` with mean 0 and variance 1, as standardized sums of four uniform bytes."""
        words = self._draw_uint32(shape)
        byte_sums = sum((words >> shift) & 255 for shift in (0, 8, 16, 24))
        # The sum of four uniform bytes has the mean 510 and the variance (256^2 - 1) / 3.
        return np.asarray((byte_sums - 510.0) / math.sqrt((256 * 256 - 1) / 3))
