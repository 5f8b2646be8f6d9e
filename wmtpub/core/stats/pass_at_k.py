"""Statistics of repeated attempts at one task: pass@k and pass^k."""

import math

from wmtpub.core.stats.exact import Exact, divide_exact


def compute_pass_at_k(k: int, pass_count: int, attempt_count: int) -> Exact:
    """Return pass@k: the share of `k`-subsets of `attempt_count` attempts with any of `pass_count` passes."""
    return 1 - compute_pass_all_k(k, attempt_count - pass_count, attempt_count)


def compute_pass_all_k(k: int, pass_count: int, attempt_count: int) -> Exact:
    """Return pass^k: the share of `k`-subsets of `attempt_count` attempts within the `pass_count` passes."""
    return divide_exact(math.comb(pass_count, k), math.comb(attempt_count, k))
