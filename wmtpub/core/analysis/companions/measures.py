"""Accessors for the measures and checks of a row, shared by all companion analyses."""

from collections.abc import Callable, Iterable, Mapping
from statistics import fmean

from wmtpub.core.analysis.summaries import count_tokens
from wmtpub.core.protocol import report_settings
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import Exact, divide_exact, to_exact
from wmtpub.model.row_status import RowStatus
from wmtpub.util.json_types import JsonScalar

type RowPredicate = Callable[[Row, Thresholds], bool | None]

REVIEW_MINUTES_MEASURE, REPAIR_MINUTES_MEASURE = report_settings.MINUTE_MEASURES
PASSED_ASSERTIONS_MEASURE, TOTAL_ASSERTIONS_MEASURE = report_settings.ASSERTION_MEASURES

_MAX_MAGNITUDE = 1e15  # Keeps sums of squares finite in floating point.
_TOKENS_PER_RATE_UNIT = 10**6
_NO_MEASURES: Mapping[str, JsonScalar] = {}
_NO_CHECKS: Mapping[str, bool] = {}


def get_measures(row: Row) -> Mapping[str, JsonScalar]:
    """Return the evaluation measures of `row`, with the mean review and repair minutes of its acceptances."""
    evaluation = row.counted_result.evaluation
    evaluation_measures = evaluation.fields.get("measures", _NO_MEASURES) if evaluation else _NO_MEASURES
    acceptances = row.counted_result.acceptances
    if not acceptances:
        return evaluation_measures
    measures = dict(evaluation_measures)
    review_minutes = [acceptance.fields["seconds"] / 60 for acceptance in acceptances]
    measures[REVIEW_MINUTES_MEASURE] = round(fmean(review_minutes), 6)
    repair_minutes = [
        acceptance.fields["repair_minutes"]
        for acceptance in acceptances
        if "repair_minutes" in acceptance.fields
    ]
    if repair_minutes:
        measures[REPAIR_MINUTES_MEASURE] = round(fmean(repair_minutes), 6)
    return measures


def get_checks(row: Row) -> Mapping[str, bool]:
    """Return the evaluation checks of `row`, with an `accepted_REVIEWER` check for each acceptance."""
    evaluation = row.counted_result.evaluation
    evaluation_checks = evaluation.fields.get("checks", _NO_CHECKS) if evaluation else _NO_CHECKS
    acceptances = row.counted_result.acceptances
    if not acceptances:
        return evaluation_checks
    votes = {
        f"{report_settings.ACCEPTED_CHECK}_{acceptance.fields['reviewer']}": acceptance.fields["accepted"]
        for acceptance in acceptances
    }
    return {**evaluation_checks, **votes, report_settings.BLINDED_CHECK: True}


def collect_keys(mappings: Iterable[Mapping[str, object]]) -> set[str]:
    """Return the union of the keys of `mappings`."""
    nonempty_mappings = [mapping for mapping in mappings if mapping]
    return set().union(*nonempty_mappings)


def parse_exact_number(value: JsonScalar | None) -> Exact | None:
    """Return `value` as an exact number, or None if it is not a number or its magnitude exceeds 1e15."""
    if value is None or isinstance(value, str | bool):
        return None
    return to_exact(value) if abs(value) <= _MAX_MAGNITUDE else None


def is_acceptance_check(check: str) -> bool:
    """Return whether the name `check` is `accepted` or `accepted_REVIEWER`."""
    prefix, _, _ = check.partition("_")
    return prefix == report_settings.ACCEPTED_CHECK


def get_maintainer_votes(row: Row) -> dict[str, bool]:
    """Return each maintainer's verdict on `row`, keyed by check name."""
    return {
        check: is_vote_positive
        for check, is_vote_positive in get_checks(row).items()
        if is_acceptance_check(check)
    }


def has_passed_tests(row: Row, thresholds: Thresholds) -> bool:
    """Return whether `row` earned all the automated points in `thresholds`, ignoring its review points.

    A row whose score is not split into automated and review points must have the full score.
    """
    automated_points = row.automated_points
    if automated_points is None and row.status == RowStatus.SCORED and row.evaluation:
        automated_points = parse_exact_number(row.evaluation.fields.get("automated"))
    return row.passed if automated_points is None else automated_points == thresholds.points_automated


def is_accepted(row: Row, thresholds: Thresholds) -> bool | None:
    """Return whether a strict majority of maintainers accepted `row`.

    For an unreviewed row, return None if it passed its tests under `thresholds`, and False otherwise.
    """
    if row.status != RowStatus.SCORED:
        return False
    votes = get_maintainer_votes(row)
    if votes:
        return 2 * sum(votes.values()) > len(votes)
    return None if has_passed_tests(row, thresholds) else False


def get_assertion_counts(row: Row) -> tuple[Exact, Exact] | None:
    """Return the passed and the total assertion count of `row`, or None if they are unknown.

    The assertion measures take precedence. Otherwise an integer `score` and `out_of` are the counts, unless
    `out_of` is 100, which denotes points.
    """
    if row.status != RowStatus.SCORED or not row.evaluation:
        return None
    measures = get_measures(row)
    if measures:
        passed_count = parse_exact_number(measures.get(PASSED_ASSERTIONS_MEASURE))
        total_count = parse_exact_number(measures.get(TOTAL_ASSERTIONS_MEASURE))
        if passed_count is not None and total_count and 0 <= passed_count <= total_count:
            return passed_count, total_count
    score = row.evaluation.fields.get("score")
    max_score = row.evaluation.fields.get("out_of", 100)
    if score is not None and max_score != 100 and score % 1 == 0 and max_score % 1 == 0:
        return int(score), int(max_score)
    return None


def count_assertions_by_task(rows: Iterable[Row]) -> dict[str, Exact]:
    """Return the largest total assertion count in `rows` for each task with a known count."""
    total_by_task: dict[str, Exact] = {}
    for row in rows:
        assertion_counts = get_assertion_counts(row)
        if assertion_counts is not None:
            _, total_count = assertion_counts
            total_by_task[row.slot.task] = max(total_count, total_by_task.get(row.slot.task, 0))
    return total_by_task


def get_variable(row: Row, name: str) -> Exact | None:
    """Return the value in `row` of the population or regression variable `name`, or None if it is unknown.

    `score` ranges from 0 to 1, and `billed_rate` is the cost per million tokens.
    """
    match name:
        case "score":
            return None if row.score is None else divide_exact(row.score, 100)
        case "cost":
            return row.counted_result.cost
        case "seconds":
            return row.seconds
        case "tokens":
            return count_tokens(row.usage)
        case "billed_rate":
            cost = get_variable(row, "cost")
            token_count = get_variable(row, "tokens")
            return (
                divide_exact(cost * _TOKENS_PER_RATE_UNIT, token_count)
                if cost is not None and token_count
                else None
            )
    return parse_exact_number(get_measures(row).get(name))
