"""Role gates (§8.2), on arrays with a leading batch axis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import Exact
from wmtpub.core.stats.intervals import Array, BoolArray

type GateComparison = Literal["<=", ">="]


@dataclass(frozen=True)
class GateMetrics:
    """The gated metrics of one candidate in one role. A metric without evidence is None."""

    mean: Array
    automated_points: Array | None = None
    acceptable_rate: Array | None = None
    lower_tail: Array | None = None
    quarantines: Array | None = None
    severe_defects: Array | None = None
    integrity: Array | None = None
    recurrences: Array | None = None


@dataclass(frozen=True)
class GateResult:
    """One gate's evaluation. `value` and `passed` are None if its metric has no evidence."""

    name: str
    value: Array | None
    comparison: GateComparison
    threshold: Exact
    passed: BoolArray | None


def cast_threshold(values: Array, threshold: Exact) -> Array:
    """Return `threshold` in the arithmetic of `values`: exact for a real decision, float in a simulation."""
    return np.asarray(threshold, dtype=object if values.dtype == object else float)


def compute_lower_tail_mean(family_scores: Array, tail_size: int) -> Array:
    """Return the mean of the `tail_size` lowest of `family_scores`, whose axes are batch and family."""
    lowest_count = min(tail_size, family_scores.shape[1])
    lowest_scores = np.partition(family_scores, lowest_count - 1, axis=1)[:, :lowest_count]
    return np.asarray(lowest_scores.sum(axis=1) / lowest_count)


def evaluate_role_gates(metrics: GateMetrics, thresholds: Thresholds) -> list[GateResult]:
    """Evaluate `metrics` against each gate that `thresholds` enables."""
    gate_definitions: list[tuple[str, Array | None, GateComparison, Exact | None]] = [
        ("quarantines", metrics.quarantines, "<=", thresholds.gate_quarantines),
        ("severe_defects", metrics.severe_defects, "<=", thresholds.gate_severe_defects),
        ("integrity", metrics.integrity, "<=", thresholds.gate_integrity),
        ("recurrences", metrics.recurrences, "<=", thresholds.gate_recurrences),
        ("mean", metrics.mean, ">=", thresholds.gate_mean),
        ("automated", metrics.automated_points, ">=", thresholds.gate_automated),
        ("acceptable_rate", metrics.acceptable_rate, ">=", thresholds.gate_acceptable_rate),
        ("lower_tail", metrics.lower_tail, ">=", thresholds.gate_lower_tail),
    ]
    results = []
    for name, value, comparison, threshold in gate_definitions:
        if threshold is None:
            continue
        compare = np.less_equal if comparison == "<=" else np.greater_equal
        has_passed = None if value is None else compare(value, cast_threshold(value, threshold))
        results.append(GateResult(name, value, comparison, threshold, has_passed))
    return results


def is_eligible(metrics: GateMetrics, thresholds: Thresholds) -> BoolArray:
    """Return whether `metrics` pass every gate of `thresholds` for which they have evidence."""
    has_passed = np.ones(len(metrics.mean), dtype=bool)
    for gate in evaluate_role_gates(metrics, thresholds):
        if gate.passed is not None:
            has_passed &= gate.passed
    return has_passed
