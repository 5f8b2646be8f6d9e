# Generated from schemas/ by `make types`. Do not edit.

from typing import NotRequired, TypedDict

from .enums import Severity


class UsageDict(TypedDict):
    """Token counts by class. The classes are disjoint, and an absent count is unknown."""

    input: NotRequired[int]
    cache_read: NotRequired[int]
    cache_write: NotRequired[int]
    output: NotRequired[int]
    reasoning: NotRequired[int]
    unclassified: NotRequired[int]


class ThresholdsDict(TypedDict):
    """The numeric parameters of the rules. A value other than the profile's default requires an amendment (§8.3)."""

    margin: NotRequired[float]
    equivalence_band: NotRequired[float]
    non_inferiority_margin: NotRequired[float]
    reliability_margin: NotRequired[float]
    cost_ratio: NotRequired[float]
    confidence: NotRequired[float]
    points_automated: NotRequired[float]
    points_correctness: NotRequired[float]
    points_security: NotRequired[float]
    points_maintainability: NotRequired[float]
    points_scope: NotRequired[float]
    points_tests: NotRequired[float]
    acceptable_total: NotRequired[float]
    acceptable_automated: NotRequired[float]
    cap_build: NotRequired[float]
    cap_mandatory: NotRequired[float]
    cap_high: NotRequired[float]
    cap_critical: NotRequired[float]
    gate_quarantines: NotRequired[int | None]
    gate_severe_defects: NotRequired[int | None]
    gate_integrity: NotRequired[int | None]
    gate_recurrences: NotRequired[int | None]
    gate_mean: NotRequired[float | None]
    gate_automated: NotRequired[float | None]
    gate_acceptable_rate: NotRequired[float | None]
    gate_lower_tail: NotRequired[float | None]
    lower_tail_families: NotRequired[int]
    screening_mean: NotRequired[float | None]
    screening_usable: NotRequired[int]
    tie_break_tasks: NotRequired[int]
    disagreement: NotRequired[float]
    audit_share: NotRequired[float]
    sentinel_share: NotRequired[float]
    licence_agreement: NotRequired[float]
    licence_kappa: NotRequired[float]
    licence_spearman: NotRequired[float]
    licence_miss_bound: NotRequired[float]
    licence_integrity_misses: NotRequired[int]
    development_patches: NotRequired[int]
    holdout_patches: NotRequired[int]
    holdout_critical: NotRequired[int]
    holdout_integrity: NotRequired[int]
    admission_runs: NotRequired[int]
    flake_rate: NotRequired[float]
    mutant_kill_rate: NotRequired[float]
    planning_margin: NotRequired[float]
    advisor_margin: NotRequired[float]
    repairs: NotRequired[int]
    power: NotRequired[float]
    pilot_confidence: NotRequired[float]
    pilot_inflation: NotRequired[float]


class VerdictDict(TypedDict):
    """A rater's rubric assessment of a licensing patch."""

    score: float
    severity: Severity
    acceptable: bool
    integrity: bool
