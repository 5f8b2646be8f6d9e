"""Exact arithmetic, and the fixed precision at which results are stored."""

import math
from collections.abc import Collection, Iterable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import overload

type Exact = int | Fraction


@lru_cache(maxsize=1 << 16, typed=True)
def to_exact(number: float) -> Exact:
    """Return the value of the shortest decimal representation of `number`, so that 0.1 becomes 1/10."""
    return _reduce_ratio(*Decimal(repr(number)).as_integer_ratio())


def _reduce_ratio(numerator: int, denominator: int) -> Exact:
    # Integer addition is about 40 times faster than `Fraction` addition, and most scores are integers.
    return Fraction(numerator, denominator) if numerator % denominator else numerator // denominator


def divide_exact(dividend: Exact, divisor: Exact) -> Exact:
    """Return `dividend / divisor`, as an `int` if it is integral."""
    return _reduce_ratio(dividend.numerator * divisor.denominator, dividend.denominator * divisor.numerator)


def _sum_to_ratio(numbers: Iterable[Exact]) -> tuple[int, int]:
    """Sum `numbers` over a common denominator, which avoids reducing the fraction after each addition."""
    total_numerator = 0
    total_denominator = 1
    for number in numbers:
        numerator, denominator = number.as_integer_ratio()
        if total_denominator % denominator:
            factor = denominator // math.gcd(total_denominator, denominator)
            total_numerator *= factor
            total_denominator *= factor
        total_numerator += numerator * (total_denominator // denominator)
    return total_numerator, total_denominator


def sum_exact(numbers: Iterable[Exact]) -> Exact:
    """Return the sum of `numbers`."""
    return _reduce_ratio(*_sum_to_ratio(numbers))


def compute_exact_mean(numbers: Collection[Exact]) -> Exact:
    """Return the mean of `numbers`, which must not be empty."""
    if len(numbers) == 1:
        (only_number,) = numbers
        return only_number
    numerator, denominator = _sum_to_ratio(numbers)
    return _reduce_ratio(numerator, denominator * len(numbers))


def replace_none_with_zero[T: Exact | float](number: T | None) -> T | int:
    """Return `number`, or 0 if it is None."""
    return 0 if number is None else number


@overload
def round_for_storage(number: Exact | float) -> float: ...
@overload
def round_for_storage(number: None) -> None: ...
def round_for_storage(number: Exact | float | None) -> float | None:
    """Round `number` to 6 decimals, and pass None through.

    It is first rounded to 12 significant digits, so that floating-point error cannot decide a tie.
    """
    if number is None:
        return None
    return round(float(f"{float(number):.12g}"), 6) + 0.0  # the addition turns -0.0 into 0.0


def round_probability_for_storage(probability: float) -> float:
    """Round `probability` to 4 significant digits, with a minimum of 1e-100."""
    # Rounded to 10 significant digits first, so that floating-point error cannot decide a tie.
    stabilized_probability = float(f"{max(probability, 1e-100):.10g}")
    return float(f"{stabilized_probability:.4g}")
