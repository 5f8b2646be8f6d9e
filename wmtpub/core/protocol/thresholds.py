"""The numeric parameters of the rules (§8.3), which `schemas/thresholds.schema.json` describes."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, cast

from wmtpub.core.stats.exact import Exact, to_exact
from wmtpub.model.common import ThresholdsDict

type ReviewDimension = Literal["correctness", "security", "maintainability", "scope", "tests"]

REVIEW_DIMENSIONS: tuple[ReviewDimension, ...] = (
    "correctness",
    "security",
    "maintainability",
    "scope",
    "tests",
)


@dataclass(frozen=True)
class Thresholds:
    """The exact value of every threshold. None disables a gate.

    A field's default is the value of a key that a stored plan omits, so it never changes. The defaults of new
    plans belong to an analysis version: see `PlanDefaults`.
    """

    margin: Exact = 3
    equivalence_band: Exact = 3
    non_inferiority_margin: Exact = 3
    reliability_margin: Exact = 5
    cost_ratio: Exact = Fraction("0.85")
    confidence: Exact = Fraction("0.95")

    points_automated: Exact = 60
    points_correctness: Exact = 12
    points_security: Exact = 8
    points_maintainability: Exact = 7
    points_scope: Exact = 6
    points_tests: Exact = 7
    acceptable_total: Exact = 75
    acceptable_automated: Exact = 48
    cap_build: Exact = 39
    cap_mandatory: Exact = 49
    cap_high: Exact = 69
    cap_critical: Exact = 25

    gate_quarantines: int | None = 0
    gate_severe_defects: int | None = 0
    gate_integrity: int | None = 0
    gate_recurrences: int | None = 0
    gate_mean: Exact | None = 75
    gate_automated: Exact | None = 48
    gate_acceptable_rate: Exact | None = 75
    gate_lower_tail: Exact | None = 60
    lower_tail_families: int = 4

    screening_mean: Exact | None = 70
    screening_usable: int = 4
    tie_break_tasks: int = 2

    disagreement: Exact = 8
    audit_share: Exact = Fraction("0.25")
    sentinel_share: Exact = Fraction("0.1")
    licence_agreement: Exact = Fraction("0.85")
    licence_kappa: Exact = Fraction("0.65")
    licence_spearman: Exact = Fraction("0.75")
    licence_miss_bound: Exact = Fraction("0.05")
    licence_integrity_misses: int = 0
    development_patches: int = 40
    holdout_patches: int = 140
    holdout_critical: int = 60
    holdout_integrity: int = 60

    admission_runs: int = 3
    flake_rate: Exact = 0
    mutant_kill_rate: Exact = 1

    planning_margin: Exact = 3
    advisor_margin: Exact = 3
    repairs: int = 1

    power: Exact = Fraction("0.8")
    pilot_confidence: Exact = Fraction("0.9")
    pilot_inflation: Exact = Fraction("1.25")

    def apply_changes(self, changes: Mapping[str, object]) -> Thresholds:
        """Return a copy with `changes`, a mapping that passed the thresholds schema."""
        numeric_changes = cast("Mapping[str, float | None]", changes)
        exact_values = {
            key: None if value is None else to_exact(value) for key, value in numeric_changes.items()
        }
        field_values = dict(vars(self))
        field_values.update(exact_values)
        return Thresholds(**field_values)

    def to_numbers(self) -> dict[str, float | None]:
        """Return each threshold's JSON value by its key."""
        return {
            key: float(value) if isinstance(value, Fraction) else value for key, value in vars(self).items()
        }

    def to_document(self) -> ThresholdsDict:
        """Return the `thresholds` object of a plan."""
        return cast(ThresholdsDict, self.to_numbers())

    def find_differences(self, baseline: Thresholds) -> dict[str, float | None]:
        """Return the JSON value of each threshold that differs from `baseline`, by its key."""
        baseline_values = baseline.to_numbers()
        return {key: value for key, value in self.to_numbers().items() if value != baseline_values[key]}

    @property
    def review_points(self) -> dict[ReviewDimension, Exact]:
        """The maximum points of each of `REVIEW_DIMENSIONS`."""
        return {
            "correctness": self.points_correctness,
            "security": self.points_security,
            "maintainability": self.points_maintainability,
            "scope": self.points_scope,
            "tests": self.points_tests,
        }
