"""The assumptions of a design: a pilot's measurements, the study's `design` keys, and defaults."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wmtpub.core.analysis.calibration.grid import ClaimBoundaries
from wmtpub.errors import Problem, ProblemCode
from wmtpub.model.user_files import DesignDict
from wmtpub.planning.pilot import PilotVariance
from wmtpub.planning.power import PowerAssumptions, compute_failure_variance
from wmtpub.planning.report_types import VarianceSource
from wmtpub.study.config import Study, raise_if_problems

INVALID_ALTERNATIVE = ProblemCode(
    "design.alternative", "Choose a design alternative strictly beyond the boundary.", "7.3"
)
CONFLICTING_ASSUMPTION = ProblemCode("design.assumption", "Correct or remove the key under `design`.", "7.3")

type _OutcomeKind = Literal["graded", "pass-or-fail"]

_COMMON_DEFAULTS: DesignDict = {
    "shortfall": 0,
    "failure": 0,
    "defects": 0,
    "missing": 0,
    "quarantine": 0,
    "workflow_envelope": 1.5,
}
_DEFAULTS_BY_KIND: dict[_OutcomeKind, DesignDict] = {
    "graded": {"score": 82, "advantage": 10, "family_sd": 4, "repetition_sd": 4},
    "pass-or-fail": {"score": 50, "advantage": 15, "disagreement": 25, "repeatability": 0.25},
}
_GRADED_KEYS = {"family_sd", "repetition_sd", "failure"}
_PASS_OR_FAIL_KEYS = {"disagreement", "repeatability"}
_VARIANCE_KEYS = {"family_sd", "repetition_sd", "disagreement", "repeatability"}


@dataclass(frozen=True)
class DesignAssumptions:
    """The resolved assumptions of one comparison.

    Attributes:
        outcomes: The assumed distribution of scores.
        advantage: The true difference at which the power of superiority is estimated.
        shortfall: The true deficit at which the power of non-inferiority and equivalence is estimated.
        variance_source: The origin of the variances in `outcomes`.
        workflow_sd_factor: The factor on a workflow's standard deviation if no workflow pilot measured it.
        pilot: The pilot's measurements, or None if the study has no pilot.
    """

    outcomes: PowerAssumptions
    advantage: float
    shortfall: float
    variance_source: VarianceSource
    workflow_sd_factor: float
    pilot: PilotVariance | None


def _determine_outcome_kind(study: Study, pilot: PilotVariance | None) -> _OutcomeKind:
    if pilot:
        return "pass-or-fail" if pilot.is_pass_or_fail else "graded"
    if "outcomes" in study.design:
        return study.design["outcomes"]
    is_graded = study.plan.profile == "reference" or not _GRADED_KEYS.isdisjoint(study.design)
    return "graded" if is_graded else "pass-or-fail"


def _fill_defaults(
    design: DesignDict, outcome_kind: _OutcomeKind, margin: float, pilot: PilotVariance | None
) -> DesignDict:
    design_values: DesignDict = {**_COMMON_DEFAULTS, **_DEFAULTS_BY_KIND[outcome_kind], **design}
    if "advantage" not in design:
        design_values["advantage"] = min(max(design_values["advantage"], 2 * margin), 100)
    if pilot:
        design_values["failure"] = min(pilot.failure_percent, 100 - design_values["advantage"])
    if "score" not in design:
        max_score = 100 - design_values["failure"] - design_values["advantage"]
        score = pilot.baseline_score if pilot else design_values["score"]
        design_values["score"] = max(min(score, max_score), 0)
    return design_values


def _check_values(study: Study, design_values: DesignDict, boundaries: ClaimBoundaries) -> Iterator[Problem]:
    get_location = study.document.get_location
    if design_values["advantage"] <= boundaries.margin:
        cause = (
            f"expected an `advantage` above the margin of {boundaries.margin:g}, "
            f"got {design_values['advantage']:g}"
        )
        yield INVALID_ALTERNATIVE.create_problem(get_location("design", "advantage"), cause)
    # The null differences are 0 and then the negative margins in ascending order.
    *_, nearest_boundary = boundaries.null_differences
    max_shortfall = -nearest_boundary
    if design_values["shortfall"] >= max_shortfall:
        cause = (
            f"expected a `shortfall` below the margin of {max_shortfall:g}, "
            f"got {design_values['shortfall']:g}"
        )
        yield INVALID_ALTERNATIVE.create_problem(get_location("design", "shortfall"), cause)
    max_total = 100 - design_values["failure"]
    if design_values["score"] + design_values["advantage"] > max_total:
        cause = (
            f"expected `score` + `advantage` of at most {max_total:g} (100 - `failure`), "
            f"got {design_values['score']:g} + {design_values['advantage']:g}"
        )
        yield CONFLICTING_ASSUMPTION.create_problem(get_location("design", "score"), cause)


def _check_keys(study: Study, outcome_kind: _OutcomeKind) -> Iterator[Problem]:
    inapplicable_keys = _PASS_OR_FAIL_KEYS if outcome_kind == "graded" else _GRADED_KEYS
    for key in sorted(inapplicable_keys.intersection(study.design)):
        cause = f"`{key}` does not apply to {outcome_kind} outcomes"
        yield CONFLICTING_ASSUMPTION.create_problem(study.document.get_location("design", key), cause)


def _compute_variances(design_values: DesignDict, outcome_kind: _OutcomeKind) -> tuple[float, float]:
    """Return the family and repetition variances that `design_values` imply for `outcome_kind`."""
    if outcome_kind == "graded":
        failure_variance = compute_failure_variance(design_values["failure"], design_values["score"])
        return design_values["family_sd"] ** 2, 2 * design_values["repetition_sd"] ** 2 + failure_variance
    family_variance = 100 * design_values["disagreement"] * design_values["repeatability"]
    return family_variance, 100 * design_values["disagreement"] - family_variance


def resolve_assumptions(
    study: Study, is_workflow: bool, pilot: PilotVariance | None, is_workflow_pilot: bool = False
) -> DesignAssumptions:
    """Return the assumptions of one comparison of `study`. Raises `InputError` for an inconsistent `design`.

    Args:
        study: The study, whose `design` key overrides the defaults.
        is_workflow: Whether the comparison is of workflow arms.
        pilot: A measured variance, which overrides the variance under `design`.
        is_workflow_pilot: Whether `pilot` was measured on workflow arms.
    """
    outcome_kind = _determine_outcome_kind(study, pilot)
    boundaries = ClaimBoundaries.from_thresholds("quality", is_workflow, study.plan.thresholds)
    design_values = _fill_defaults(study.design, outcome_kind, boundaries.margin, pilot)
    key_problems = () if pilot else _check_keys(study, outcome_kind)
    raise_if_problems([*_check_values(study, design_values, boundaries), *key_problems])

    variance_source: VarianceSource
    if pilot:
        variance_source = "pilot"
        family_variance = pilot.family_variance
        repetition_variance = pilot.repetition_variance
    else:
        variance_source = "default" if _VARIANCE_KEYS.isdisjoint(study.design) else "stated"
        family_variance, repetition_variance = _compute_variances(design_values, outcome_kind)
    sd_factor = design_values["workflow_envelope"] if is_workflow and not is_workflow_pilot else 1
    outcomes = PowerAssumptions(
        is_pass_or_fail=outcome_kind == "pass-or-fail",
        score=design_values["score"],
        family_variance=family_variance * sd_factor**2,
        repetition_variance=repetition_variance * sd_factor**2,
        failure_percent=design_values["failure"],
        defect_percent=design_values["defects"],
        missing_percent=design_values["missing"],
        quarantine_percent=design_values["quarantine"],
    )
    return DesignAssumptions(
        outcomes, design_values["advantage"], design_values["shortfall"], variance_source, sd_factor, pilot
    )
