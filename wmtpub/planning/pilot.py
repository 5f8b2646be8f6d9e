"""Measurements of a pilot: the variance of paired differences, with the bound of §7.3, and resource usage."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import NamedTuple

from scipy.special import chdtri

from wmtpub.core.protocol import routes
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.exact import Exact
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.row_status import RowStatus
from wmtpub.model.user_files import DesignDict
from wmtpub.util.text import format_count_with_noun, format_truncated_list

PILOT_PAIR_MISSING = ProblemCode(
    "design.pilot-pair", "Specify two of the pilot's candidates in `design: {pilot_pair: [A, B]}`.", "7.3"
)
PILOT_VARIANCE_ZERO = ProblemCode(
    "design.pilot-spread", "Run a larger pilot, or set the standard deviations under `design`.", "7.3"
)

_MAX_FAILURE_PERCENT = 90


@dataclass(frozen=True)
class PilotVariance:
    """The variance of one comparison in a pilot. Its two components are scaled to `inflated_sd`."""

    pair: tuple[str, str]
    family_count: int
    observed_sd: float  # the standard deviation of the paired family differences
    upper_bound_sd: float  # its upper confidence bound
    inflated_sd: float  # that bound times `pilot_inflation`
    family_variance: float
    repetition_variance: float
    is_pass_or_fail: bool
    baseline_score: float  # the lower of the two means
    failure_percent: float


class _PilotComparison(NamedTuple):
    names: tuple[str, str]
    first: CandidateRows
    second: CandidateRows


def _convert_score(score: Exact | None) -> float:
    """Return `score` as a float. An absent score counts as 0."""
    return 0.0 if score is None else float(score)


def _list_valid_scores(rows: Sequence[Row]) -> list[float]:
    return [_convert_score(row.score) for row in rows if row.status != RowStatus.INVALID]


def _estimate_variance(
    comparison: _PilotComparison, thresholds: Thresholds, location: Location
) -> PilotVariance:
    candidate_names, first_rows, second_rows = comparison
    differences = [
        float(value) for value in first_rows.compute_paired_differences(second_rows, "score").values()
    ]
    family_count = len(differences)
    if len(set(differences)) < 2:
        family_count_text = format_count_with_noun(family_count, "family", "families")
        pair_text = " and ".join(candidate_names)
        cause = f"the differences between {pair_text} have zero variance over {family_count_text}"
        raise InputError(PILOT_VARIANCE_ZERO.create_problem(location, cause))
    degrees_of_freedom = family_count - 1
    observed_variance = variance(differences)
    chi_square_quantile = chdtri(degrees_of_freedom, float(thresholds.pilot_confidence))
    variance_bound = observed_variance * degrees_of_freedom / chi_square_quantile
    inflated_variance = variance_bound * float(thresholds.pilot_inflation) ** 2

    # If no task is repeated, all of the variance is attributed to the families.
    task_scores = [
        _list_valid_scores(rows)
        for candidate in (first_rows, second_rows)
        for rows in candidate.rows_by_task.values()
    ]
    task_variances = [variance(scores) for scores in task_scores if len(scores) > 1]
    tasks_per_family = len(task_scores) / 2 / family_count
    row_weight = fmean(1 / len(scores) for scores in task_scores if scores) / tasks_per_family
    mean_task_variance = fmean(task_variances) if task_variances else 0.0
    within_variance = min(2 * mean_task_variance * row_weight, observed_variance)

    all_scores = [score for scores in task_scores for score in scores]
    is_pass_or_fail = set(all_scores) <= {0, 100}
    zero_percent = 0 if is_pass_or_fail else 100 * all_scores.count(0) / len(all_scores)
    return PilotVariance(
        pair=candidate_names,
        family_count=family_count,
        observed_sd=math.sqrt(observed_variance),
        upper_bound_sd=math.sqrt(variance_bound),
        inflated_sd=math.sqrt(inflated_variance),
        family_variance=(observed_variance - within_variance) * inflated_variance / observed_variance,
        repetition_variance=within_variance / row_weight * inflated_variance / observed_variance,
        is_pass_or_fail=is_pass_or_fail,
        baseline_score=min(
            _convert_score(first_rows.compute_mean()), _convert_score(second_rows.compute_mean())
        ),
        failure_percent=min(zero_percent, _MAX_FAILURE_PERCENT),
    )


def _estimate_max_variance(
    comparisons: Iterable[_PilotComparison], thresholds: Thresholds, location: Location
) -> PilotVariance | None:
    estimates = (_estimate_variance(comparison, thresholds, location) for comparison in comparisons)
    return max(estimates, key=lambda estimate: estimate.inflated_sd, default=None)


def _list_candidate_comparisons(
    pilot: Tournament, pair: Sequence[str] | None, location: Location
) -> list[_PilotComparison]:
    stage = Stage.PILOT if pilot.plan.get_banks(Stage.PILOT) else Stage.FINAL
    rows_by_role = {role: pilot.get_candidate_rows(stage, role) for role in pilot.plan.get_roles(stage)}
    comparisons = []
    for role, rows_by_candidate in rows_by_role.items():
        pair_names = pair
        if not pair_names and stage == Stage.FINAL:
            pair_names = pilot.get_decision_pair(role)
        if not pair_names:
            pair_names = list(rows_by_candidate)
        if len(set(pair_names)) == 2 and set(pair_names) <= rows_by_candidate.keys():
            first_name, second_name, *_ = pair_names
            comparisons.append(
                _PilotComparison(
                    (first_name, second_name), rows_by_candidate[first_name], rows_by_candidate[second_name]
                )
            )
    if rows_by_role and not comparisons:
        candidate_names = sorted({name for candidates in rows_by_role.values() for name in candidates})
        candidates_text = format_truncated_list(candidate_names) if candidate_names else "none"
        pair_text = ", ".join(pair) if pair else "none"
        cause = (
            f"expected a `pilot_pair` of two of the pilot's candidates ({candidates_text}), got {pair_text}"
        )
        raise InputError(PILOT_PAIR_MISSING.create_problem(location, cause))
    return comparisons


def _iter_arm_comparisons(pilot: Tournament) -> Iterator[_PilotComparison]:
    for role in pilot.plan.get_roles(Stage.WORKFLOW):
        direct_rows = pilot.get_candidate_rows(Stage.WORKFLOW, role, "A")
        planned_rows = pilot.get_candidate_rows(Stage.WORKFLOW, role, "B")
        for worker in sorted(direct_rows.keys() & planned_rows.keys()):
            yield _PilotComparison((f"{worker}, arm B", "arm A"), planned_rows[worker], direct_rows[worker])


def estimate_candidate_variance(
    pilot: Tournament, pair: Sequence[str] | None, thresholds: Thresholds, location: Location
) -> PilotVariance | None:
    """Return the largest variance among the roles of `pilot`, or None if it has no pilot or final stage.

    `pair` selects the two candidates, and `thresholds` sets the upper bound. Raises `InputError` at
    `location` if no role has a pair, or if a variance is zero.
    """
    return _estimate_max_variance(_list_candidate_comparisons(pilot, pair, location), thresholds, location)


def estimate_arm_variance(
    pilot: Tournament, thresholds: Thresholds, location: Location
) -> PilotVariance | None:
    """Return the largest variance of arm B against arm A in `pilot`, or None if it lacks those arms.

    `thresholds` sets the upper bound. Raises `InputError` at `location` if a variance is zero.
    """
    return _estimate_max_variance(_iter_arm_comparisons(pilot), thresholds, location)


def compute_mean_usage(pilot: Tournament, candidate_names: Sequence[str] | None) -> DesignDict:
    """Return the mean resource usage of `candidate_names`, or of all candidates, in `pilot`.

    The result has the keys of `design`, except those that were not measured.
    """
    rows = [
        row
        for row in pilot.rows
        if row.attempts and (not candidate_names or row.slot.candidate in candidate_names)
    ]
    mean_usage: DesignDict = {}
    row_minutes = [float(row.seconds) / 60 for row in rows if row.seconds is not None]
    if row_minutes:
        mean_usage["minutes"] = fmean(row_minutes)
    row_costs = [float(row.cost) for row in rows if row.cost is not None]
    if row_costs:
        mean_usage["cost"] = fmean(row_costs)
    call_counts = [
        len(pilot.get_children(attempt, record_types.CALL)) for row in rows for attempt in row.attempts
    ]
    if any(call_counts):
        mean_usage["calls"] = fmean(call_count for call_count in call_counts if call_count)
    usages = [row.usage for row in rows if row.usage]
    if total_usage := routes.sum_usage(usages):
        mean_tokens = total_usage.copy()
        for token_class in routes.TOKEN_CLASSES:
            if token_class in mean_tokens:
                mean_tokens[token_class] = round(mean_tokens[token_class] / len(usages))
        mean_usage["tokens"] = mean_tokens
    return mean_usage
