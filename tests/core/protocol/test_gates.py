"""Role gates (§8.2)."""

from fractions import Fraction

import numpy as np

from tests.core.protocol.builders import THRESHOLDS
from wmtpub.core.protocol.estimand import to_exact_batch
from wmtpub.core.protocol.gates import GateMetrics, compute_lower_tail_mean, is_eligible


def test_is_eligible_compares_mean_exactly_when_an_earlier_gate_is_disabled():
    thresholds = THRESHOLDS.apply_changes({"gate_quarantines": None, "gate_mean": 75.1})
    means = [Fraction("75.1"), Fraction("75.1") - Fraction(1, 10**20)]
    [mean_batch] = to_exact_batch(means)
    assert is_eligible(GateMetrics(mean_batch), thresholds).tolist() == [True, False]


def test_lower_tail_mean_averages_lowest_families():
    scores = np.array([np.random.default_rng(seed).permutation(500) for seed in range(20)])
    assert compute_lower_tail_mean(scores, 4).tolist() == [1.5] * 20
    assert compute_lower_tail_mean(np.array([[1, 5]]), 4).tolist() == [3]
