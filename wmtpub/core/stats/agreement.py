"""Agreement between two raters, and exact bounds of an error rate. An undefined statistic is None."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction

from scipy.special import betaincinv

from wmtpub.core.stats.exact import Exact, divide_exact


def _compute_kappa(paired_disagreement: int, total_disagreement: int, item_count: int) -> Exact | None:
    """Compute the kappa of `item_count` items.

    `paired_disagreement` is summed over the paired labels, and `total_disagreement` over all pairs of labels.
    """
    if not total_disagreement:
        return None
    return 1 - divide_exact(paired_disagreement * item_count, total_disagreement)


def compute_cohen_kappa(
    first_ratings: Sequence[Hashable], second_ratings: Sequence[Hashable]
) -> Exact | None:
    """Return Cohen's kappa of the paired labels `first_ratings` and `second_ratings`."""
    paired_disagreement = sum(
        first_label != second_label
        for first_label, second_label in zip(first_ratings, second_ratings, strict=True)
    )
    second_counts = Counter(second_ratings)
    total_disagreement = sum(len(second_ratings) - second_counts[label] for label in first_ratings)
    return _compute_kappa(paired_disagreement, total_disagreement, len(first_ratings))


def compute_linear_kappa(first_ratings: Sequence[int], second_ratings: Sequence[int]) -> Exact | None:
    """Return the linearly weighted kappa of the ordinal indexes `first_ratings` and `second_ratings`."""
    paired_disagreement = sum(
        abs(first_label - second_label)
        for first_label, second_label in zip(first_ratings, second_ratings, strict=True)
    )
    second_counts = Counter(second_ratings)
    total_disagreement = sum(
        abs(first_class - second_class) * first_count * second_count
        for first_class, first_count in Counter(first_ratings).items()
        for second_class, second_count in second_counts.items()
    )
    return _compute_kappa(paired_disagreement, total_disagreement, len(first_ratings))


def _compute_centred_ranks(values: Sequence[float]) -> list[int]:
    """Return twice the deviation of each mid-rank in `values` from the mean rank, which is an integer."""
    value_counts = Counter(values)
    rank_by_value = {}
    smaller_count = 0
    for value in sorted(value_counts):
        rank_by_value[value] = 2 * smaller_count + value_counts[value] - len(values)
        smaller_count += value_counts[value]
    return [rank_by_value[value] for value in values]


def compute_spearman_correlation(
    first_ratings: Sequence[float], second_ratings: Sequence[float]
) -> Exact | float | None:
    """Return Spearman's rank correlation of `first_ratings` and `second_ratings`.

    A rational result is exact, so that rounding cannot move it across a licensing threshold.
    """
    first_ranks = _compute_centred_ranks(first_ratings)
    second_ranks = _compute_centred_ranks(second_ratings)
    cross_product = sum(
        first_rank * second_rank for first_rank, second_rank in zip(first_ranks, second_ranks, strict=True)
    )
    squared_denominator = sum(rank * rank for rank in first_ranks) * sum(rank * rank for rank in second_ranks)
    if not squared_denominator:
        return None
    integer_root = math.isqrt(squared_denominator)
    if integer_root * integer_root == squared_denominator:
        return Fraction(cross_product, integer_root)
    return cross_product / math.sqrt(squared_denominator)


def compute_clopper_pearson_upper_bound(event_count: int, trial_count: int, confidence: float) -> float:
    """Return the exact one-sided upper bound, at `confidence`, of the rate `event_count / trial_count`."""
    if event_count >= trial_count:
        return 1.0
    return float(betaincinv(event_count + 1, trial_count - event_count, confidence))


def compute_clopper_pearson_interval(
    event_count: int, trial_count: int, confidence: float
) -> tuple[float, float]:
    """Return the exact two-sided interval, at `confidence`, of the rate `event_count / trial_count`."""
    one_sided_confidence = (1 + confidence) / 2
    lower_bound = 1 - compute_clopper_pearson_upper_bound(
        trial_count - event_count, trial_count, one_sided_confidence
    )
    upper_bound = compute_clopper_pearson_upper_bound(event_count, trial_count, one_sided_confidence)
    return lower_bound, upper_bound
