"""Tests of pass@k and pass^k."""

from fractions import Fraction
from itertools import combinations

import pytest

from wmtpub.core.stats.pass_at_k import compute_pass_all_k, compute_pass_at_k


@pytest.mark.parametrize("attempt_count", range(1, 11))
def test_pass_at_k_and_pass_all_k_match_enumeration_of_subsets(attempt_count):
    for pass_count in range(attempt_count + 1):
        outcomes = [True] * pass_count + [False] * (attempt_count - pass_count)
        for k in range(1, attempt_count + 1):
            subsets = list(combinations(outcomes, k))
            any_pass_share = Fraction(sum(map(any, subsets)), len(subsets))
            all_pass_share = Fraction(sum(map(all, subsets)), len(subsets))
            assert compute_pass_at_k(k, pass_count, attempt_count) == any_pass_share
            assert compute_pass_all_k(k, pass_count, attempt_count) == all_pass_share
