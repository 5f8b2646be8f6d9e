"""The `headlines` analysis: the figures that the sources state, recomputed from the ledger."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction

from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.grading import AttemptResult
from wmtpub.core.protocol.routes import sum_if_all_known
from wmtpub.core.stats.exact import (
    Exact,
    compute_exact_mean,
    divide_exact,
    replace_none_with_zero,
    round_for_storage,
    sum_exact,
    to_exact,
)
from wmtpub.model import record_types
from wmtpub.model.records import HeadlineFields
from wmtpub.model.results import HeadlineResultDict, HeadlineResultFigureDict

type TaskAttempt = tuple[str, AttemptResult]  # a task id and one attempt at that task


def _compute_observed_score(task_attempts: Sequence[TaskAttempt]) -> Exact | None:
    scores_by_task: defaultdict[str, list[Exact]] = defaultdict(list)
    for task, attempt in task_attempts:
        if attempt.evaluation:
            scores_by_task[task].append(replace_none_with_zero(attempt.grade.score))
    if not scores_by_task:
        return None
    return compute_exact_mean([compute_exact_mean(scores) for scores in scores_by_task.values()])


def _recompute_figure(
    headline: HeadlineFields, task_attempts: Sequence[TaskAttempt], assigned_count: int
) -> Exact | None:
    """Compute `headline` from `task_attempts`, using the source's definition of the measure.

    A mean over all attempts has a denominator of at least `assigned_count`.
    """
    attempts = [attempt for _, attempt in task_attempts]
    denominator = max(len(attempts), assigned_count, 1)
    match headline["measure"]:
        case "score":
            return divide_exact(
                sum_exact(replace_none_with_zero(attempt.grade.score) for attempt in attempts), denominator
            )
        case "graded-score":
            scores = [
                replace_none_with_zero(attempt.grade.score) for attempt in attempts if attempt.evaluation
            ]
            return compute_exact_mean(scores) if scores else None
        case "observed-score":
            return _compute_observed_score(task_attempts)
        case "passes":
            return sum(attempt.grade.score == 100 for attempt in attempts)
        case "attempts":
            return len(attempts)
        case "check":
            if "check" not in headline:
                return 0
            pass_count = sum(
                attempt.evaluation.fields.get("checks", {}).get(headline["check"], False)
                for attempt in attempts
                if attempt.evaluation
            )
            return divide_exact(100 * pass_count, denominator)
        case "cost":
            return sum_if_all_known(attempt.cost for attempt in attempts)
        case "mean-cost":
            total_cost = sum_if_all_known(attempt.cost for attempt in attempts)
            return None if total_cost is None else divide_exact(total_cost, len(attempts))


def _is_within_rounding(headline: HeadlineFields, recomputed_value: Exact) -> bool:
    tolerance = Fraction(1, 2 * 10 ** int(headline["decimals"]))
    return -tolerance <= to_exact(headline["stated"]) - recomputed_value <= tolerance


def analyze_headlines(context: AnalysisContext) -> HeadlineResultDict | None:
    """Recompute each headline figure in `context`. Return None if `context` has no headline."""
    tournament = context.tournament
    headlines = tournament.get_records(record_types.HEADLINE)
    if not headlines:
        return None
    assigned_counts = Counter(row.slot.candidate for row in tournament.rows)
    attempts_by_run: defaultdict[tuple[str, str | None], list[TaskAttempt]] = defaultdict(list)
    for row in tournament.rows:
        for attempt_result in row.attempt_results:
            if attempt_result.attempt:
                run_name = attempt_result.attempt.fields.get("run")
                attempts_by_run[row.slot.candidate, run_name].append((row.slot.task, attempt_result))

    figures: list[HeadlineResultFigureDict] = []
    for headline in headlines:
        candidate = headline.get_parent(record_types.CANDIDATE).fields["id"]
        run_name = headline.fields.get("run")
        task_attempts = attempts_by_run[candidate, run_name]
        assigned_count = 0 if run_name else assigned_counts[candidate]
        recomputed_value = _recompute_figure(headline.fields, task_attempts, assigned_count)
        figures.append(
            {
                "candidate": candidate,
                "run": run_name,
                "source": headline.get_parent(record_types.SOURCE).fields["name"],
                "measure": headline.fields["measure"],
                "check": headline.fields.get("check"),
                "attempts": len(task_attempts),
                "stated": round_for_storage(headline.fields["stated"]),
                "recomputed": round_for_storage(recomputed_value),
                "agrees": None
                if recomputed_value is None
                else _is_within_rounding(headline.fields, recomputed_value),
            }
        )
    return {"disagreements": sum(figure["agrees"] is False for figure in figures), "figures": figures}
