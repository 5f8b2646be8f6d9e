"""The quality score of one attempt, with its caps and its acceptability (§8.1)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import Exact, divide_exact, sum_exact, to_exact
from wmtpub.model.enums import Severity
from wmtpub.model.records import TaskRecordGroupDict
from wmtpub.model.row_status import RowStatus

SEVERITIES = tuple(Severity)  # in ascending order
SEVERE_LEVELS = (Severity.HIGH, Severity.CRITICAL)

# A score whose denominator does not divide this is rounded, to bound the denominator of a sum of many rows.
_COMMON_DENOMINATOR = math.lcm(*range(1, 1001)) * 10**18


@dataclass(frozen=True, slots=True)
class AttemptGrade:
    """The status and the score of one attempt. A quantity that the records do not determine is None."""

    status: RowStatus
    cause: str  # an `AttemptState`, or the code of the condition that overrode it
    score: Exact | None = None
    automated_points: Exact | None = None
    review: Exact | None = None
    cap: str | None = None  # the name of the cap that lowered the score
    is_acceptable: bool = False
    severity: Severity | None = None
    has_integrity_finding: bool = False  # whether a review reported an integrity violation
    has_recurrence: bool = False  # whether a historical defect recurred
    is_quarantined: bool = False


def build_failed_grade(cause: str, is_quarantined: bool = False) -> AttemptGrade:
    """Return the zero grade of an attempt that failed with `cause`, with the flag `is_quarantined`."""
    return AttemptGrade(RowStatus.FAILED, cause, 0, 0, is_quarantined=is_quarantined)


def scale_points(earned_points: Exact, out_of: Exact, max_points: Exact) -> Exact:
    """Rescale `earned_points` out of `out_of` to `max_points`.

    The result is rounded to 12 decimals if its denominator does not divide `_COMMON_DENOMINATOR`.
    """
    points = divide_exact(earned_points * max_points, out_of)
    if _COMMON_DENOMINATOR % points.denominator == 0:
        return points
    return Fraction(round(points * 10**12), 10**12)


def compute_group_points(
    groups: Sequence[TaskRecordGroupDict], passed_shares: Mapping[str, float], max_points: Exact
) -> Exact:
    """Return the weighted mean of `passed_shares` over the requirement `groups`, scaled to `max_points`.

    Weights are by group, so that a behaviour with many assertions does not outweigh the others.
    """
    earned_points = sum_exact(
        to_exact(group["weight"]) * to_exact(passed_shares.get(group["id"], 0)) for group in groups
    )
    total_weight = sum_exact(to_exact(group["weight"]) for group in groups)
    if total_weight == 0:
        return scale_points(earned_points, 1, max_points)
    return scale_points(earned_points, total_weight, max_points)


def passes_mandatory_groups(
    groups: Sequence[TaskRecordGroupDict], passed_shares: Mapping[str, float]
) -> bool:
    """Return whether each mandatory group of `groups` has the value 1 in `passed_shares`."""
    return all(passed_shares.get(group["id"]) == 1 for group in groups if group["mandatory"])


def build_score_grade(score: Exact, cause: str, thresholds: Thresholds) -> AttemptGrade:
    """Grade `score` under the `scores` profile, which has no caps, with `cause` and `thresholds`."""
    return AttemptGrade(RowStatus.SCORED, cause, score, is_acceptable=score >= thresholds.acceptable_total)


def build_rubric_grade(
    score: Exact,
    cause: str,
    thresholds: Thresholds,
    *,
    automated: Exact | None,
    review: Exact | None,
    has_passed_build: bool,
    has_passed_mandatory: bool,
    severity: Severity | None,
    has_integrity_finding: bool = False,
    has_recurrence: bool = False,
) -> AttemptGrade:
    """Grade an attempt under the `reference` profile, applying the lowest applicable cap.

    Args:
        score: The total before caps.
        cause: The attempt's terminal state.
        thresholds: The caps and the minimums for acceptability.
        automated: The automated points, if known.
        review: The review points, if known.
        has_passed_build: Whether the patch builds.
        has_passed_mandatory: Whether every mandatory group passed.
        severity: The severity of the worst defect, if the patch was reviewed.
        has_integrity_finding: Whether a review reported an integrity violation.
        has_recurrence: Whether a historical defect recurred.
    """
    caps: list[tuple[Exact, str]] = []
    if not has_passed_build:
        caps.append((thresholds.cap_build, "build"))
    if not has_passed_mandatory:
        caps.append((thresholds.cap_mandatory, "mandatory"))
    if severity == Severity.HIGH:
        caps.append((thresholds.cap_high, "high"))
    if severity == Severity.CRITICAL:
        caps.append((thresholds.cap_critical, "critical"))
    max_score, cap_name = min(caps, default=(score, None))
    capped_score = min(score, max_score)
    is_acceptable = (
        capped_score >= thresholds.acceptable_total
        and (automated is None or automated >= thresholds.acceptable_automated)
        and has_passed_mandatory
        and severity not in SEVERE_LEVELS
        and not has_integrity_finding
    )
    return AttemptGrade(
        RowStatus.SCORED,
        cause,
        capped_score,
        automated,
        review,
        cap=cap_name if capped_score < score else None,
        is_acceptable=is_acceptable,
        severity=severity,
        has_integrity_finding=has_integrity_finding,
        has_recurrence=has_recurrence,
    )
