"""Simulated tournaments, as samples of families from a population.

Every input of the decision rule is a sum over families. A tournament therefore costs one table lookup per
family, regardless of its tasks and repetitions, and all scenarios reuse the same draws.
"""

from collections.abc import Sequence

import numpy as np

from wmtpub.core.stats.intervals import Array, Moments
from wmtpub.core.stats.random_streams import RandomStream
from wmtpub.core.stats.scenarios import POPULATION_SIZE, UNITS_PER_POINT

_BITS_PER_WORD = 63  # of a non-negative int64


class FamilyDraws:
    """The families of `tournament_count` tournaments, drawn with `seed`: `family_counts[i]` of shape i.

    The methods take columns. A column has one integer per family of each shape's population, concatenated.
    """

    def __init__(self, family_counts: Sequence[int], tournament_count: int, seed: int) -> None:
        self.tournament_count = tournament_count
        self.family_count = sum(family_counts)
        stream = RandomStream(seed)
        shape_indexes = np.repeat(np.arange(len(family_counts)), family_counts)
        self._column_indexes = np.empty((self.family_count, tournament_count), dtype=np.uint16)
        for indexes, shape_index in zip(self._column_indexes, shape_indexes, strict=True):
            indexes[:] = (
                stream.draw_integers(POPULATION_SIZE, tournament_count) + shape_index * POPULATION_SIZE
            )

    def gather_values(self, column: Array) -> Array:
        """Return the values of `column` for the drawn families, in shape (tournament, family)."""
        lookup_table = column.astype(np.int16)
        return np.array([lookup_table.take(indexes) for indexes in self._column_indexes]).T

    def find_lowest_values(self, column: Array, value_count: int) -> Array:
        """Return each tournament's `value_count` lowest values of `column`, in shape (tournament, rank)."""
        # A vectorized insertion sort, which never stores the values of all families at once.
        lookup_table = column.astype(np.int16)
        lowest_values = [np.full(self.tournament_count, lookup_table.max(), dtype=np.int16)] * value_count
        for indexes in self._column_indexes:
            values = lookup_table.take(indexes, mode="wrap")
            for rank, current_values in enumerate(lowest_values):
                lowest_values[rank] = np.minimum(current_values, values)
                values = np.maximum(current_values, values)
        return np.stack(lowest_values, axis=1).astype(np.int32)

    def sum_columns(self, *columns: Array) -> list[Array]:
        """Return, for each of `columns`, its sum in each tournament."""
        # Columns are packed into bit fields of int64 words, so that one pass sums several of them.
        words = [np.zeros(len(columns[0]), dtype=np.int64)]
        bit_fields = []
        used_bits = 0
        for column in columns:
            min_value = int(column.min())
            bit_count = ((int(column.max()) - min_value) * self.family_count).bit_length()
            if used_bits + bit_count > _BITS_PER_WORD:
                words.append(np.zeros_like(words[0]))
                used_bits = 0
            words[-1] |= (column.astype(np.int64) - min_value) << used_bits
            bit_fields.append(
                (len(words) - 1, used_bits, (1 << bit_count) - 1, min_value * self.family_count)
            )
            used_bits += bit_count
        word_sums = [self._sum_column(word) for word in words]
        return [
            ((word_sums[word_index] >> shift) & mask) + offset
            for word_index, shift, mask, offset in bit_fields
        ]

    def _sum_column(self, column: Array) -> Array:
        tournament_sums, buffer = np.zeros((2, self.tournament_count), dtype=np.int64)
        if column.any():
            for indexes in self._column_indexes:
                tournament_sums += column.take(indexes, out=buffer, mode="wrap")
        return np.asarray(tournament_sums)

    def compute_moments(self, differences: Array, included_mask: Array) -> Moments:
        """Return the moments, in points, of `differences`, a column that is 0 outside `included_mask`."""
        tournament_sums, sum_of_squares, family_count = self.sum_columns(
            differences, differences * differences, included_mask
        )
        family_count = np.maximum(family_count, 1)
        divisor = family_count * np.maximum(family_count - 1, 1) * (UNITS_PER_POINT * UNITS_PER_POINT)
        return Moments(
            family_count=family_count,
            mean=tournament_sums / (family_count * UNITS_PER_POINT),
            variance=(family_count * sum_of_squares - tournament_sums * tournament_sums) / divisor,
        )
