"""The `repeats` analysis: pass@k, pass^k, and the standard error split into rerun and task sampling parts."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from typing import Literal, TypedDict

from wmtpub.core.analysis.companions import final_stage
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.core.protocol.rows import Row
from wmtpub.core.stats.exact import (
    Exact,
    compute_exact_mean,
    divide_exact,
    round_for_storage,
    sum_exact,
)
from wmtpub.core.stats.pass_at_k import compute_pass_all_k, compute_pass_at_k
from wmtpub.core.stats.variance import compute_sample_variance
from wmtpub.model.results import (
    RepeatResultCandidateCurveDict,
    RepeatResultCandidateDict,
    RepeatResultCandidateRunsDict,
    RepeatResultDict,
)
from wmtpub.model.row_status import RowStatus

_DEFAULT_K_VALUES = (1, 2, 3, 4, 5, 8, 10, 16, 20, 32, 50, 100)
_MIN_TASK_COVERAGE = Fraction(9, 10)  # The share of tasks that must have k attempts for k to be reported.

type _SuccessCriterion = Literal["passed", "acceptable"]
type _RowsByTask = dict[str, list[Row]]
type _PassPattern = tuple[tuple[int, int], ...]  # The pass count and attempt count of each task in a family.


class _StandardErrors(TypedDict):
    run_deviation: float
    rerun_error: float
    task_error: float | None
    total_error: float | None


def _select_valid_rows(candidate_rows: CandidateRows) -> _RowsByTask:
    """Return `candidate_rows` by task, omitting invalid rows and tasks with no valid row."""
    if RowStatus.INVALID not in candidate_rows.gap_kinds:
        return candidate_rows.rows_by_task
    rows_by_task = {}
    for task, rows in candidate_rows.rows_by_task.items():
        valid_rows = [row for row in rows if row.status != RowStatus.INVALID]
        if valid_rows:
            rows_by_task[task] = valid_rows
    return rows_by_task


def _count_pass_patterns(
    candidate_rows: CandidateRows, rows_by_task: _RowsByTask, success_criterion: _SuccessCriterion
) -> Counter[_PassPattern]:
    """Count the families of `candidate_rows` with each pattern of `success_criterion` in `rows_by_task`.

    Each distinct pattern is then evaluated only once.
    """
    counts_by_family = defaultdict(list)
    for task, rows in rows_by_task.items():
        pass_count = sum(
            [row.passed if success_criterion == "passed" else row.grade.is_acceptable for row in rows]
        )
        counts_by_family[candidate_rows.family_by_task[task]].append((pass_count, len(rows)))
    return Counter(tuple(sorted(task_counts)) for task_counts in counts_by_family.values())


def _estimate_rate(
    estimator: Callable[[int, int, int], Exact], k: int, pattern_counts: Counter[_PassPattern]
) -> float:
    """Return the family-weighted mean of `estimator` at `k` over `pattern_counts`, as a percentage.

    A task with fewer than `k` attempts uses all its attempts, so that every `k` covers the same tasks.
    """

    @cache
    def estimate_task(pass_count: int, attempt_count: int) -> Exact:
        return estimator(min(k, attempt_count), pass_count, attempt_count)

    total_rate = sum_exact(
        family_count * compute_exact_mean([estimate_task(*task_counts) for task_counts in pattern])
        for pattern, family_count in pattern_counts.items()
    )
    return round_for_storage(divide_exact(100 * total_rate, pattern_counts.total()))


def _build_curve_point(k: int, pattern_counts: Counter[_PassPattern]) -> RepeatResultCandidateCurveDict:
    covered_task_count = 0
    for pattern, family_count in pattern_counts.items():
        covered_task_count += family_count * sum(attempt_count >= k for _, attempt_count in pattern)
    return {
        "k": k,
        "tasks": covered_task_count,
        "any": _estimate_rate(compute_pass_at_k, k, pattern_counts),
        "all": _estimate_rate(compute_pass_all_k, k, pattern_counts),
    }


def _count_task_consistency(pattern_counts: Counter[_PassPattern]) -> Counter[str]:
    """Count the repeated tasks in `pattern_counts` that pass `always`, `sometimes` and `never`."""
    task_counts: Counter[str] = Counter()
    for pattern, family_count in pattern_counts.items():
        for pass_count, attempt_count in pattern:
            if attempt_count < 2:
                continue
            if pass_count == 0:
                task_counts["never"] += family_count
            elif pass_count == attempt_count:
                task_counts["always"] += family_count
            else:
                task_counts["sometimes"] += family_count
    return task_counts


def _estimate_standard_errors(candidate_rows: CandidateRows, rows_by_task: _RowsByTask) -> _StandardErrors:
    """Decompose the standard error of the mean of `candidate_rows`, whose valid rows are `rows_by_task`.

    A task with one row is assigned the mean variance of the other tasks.
    """

    @cache
    def compute_variance(scores: tuple[Exact, ...]) -> float:
        return compute_sample_variance(list(map(float, scores)))

    variance_by_task = {
        task: compute_variance(
            tuple(sorted([0 if row.grade.score is None else row.grade.score for row in rows]))
        )
        for task, rows in rows_by_task.items()
        if len(rows) > 1
    }
    mean_variance = math.fsum(variance_by_task.values()) / len(variance_by_task)
    family_sizes = Counter(candidate_rows.family_by_task[task] for task in rows_by_task)
    weighted_variances = {}
    for task in rows_by_task:
        inverse_weight = len(family_sizes) * family_sizes[candidate_rows.family_by_task[task]]
        weighted_variances[task] = variance_by_task.get(task, mean_variance) / inverse_weight**2
    rerun_variance = math.fsum(
        variance / len(rows_by_task[task]) for task, variance in weighted_variances.items()
    )

    family_means = candidate_rows.average_by_family(candidate_rows.compute_task_means())
    task_standard_error = None
    total_standard_error = None
    if len(family_means) > 1:
        total_variance = compute_sample_variance(list(map(float, family_means.values()))) / len(family_means)
        # Rounding removes the floating-point residue of the subtraction, which the root would amplify.
        task_variance = max(round(total_variance - rerun_variance, 11), 0)
        task_standard_error = round_for_storage(math.sqrt(task_variance))
        total_standard_error = round_for_storage(math.sqrt(total_variance))
    return {
        "run_deviation": round_for_storage(math.sqrt(math.fsum(weighted_variances.values()))),
        "rerun_error": round_for_storage(math.sqrt(rerun_variance)),
        "task_error": task_standard_error,
        "total_error": total_standard_error,
    }


def _summarize_suite_runs(candidate_rows: CandidateRows) -> RepeatResultCandidateRunsDict | None:
    """Summarize each repetition of `candidate_rows` as one run of the task suite.

    Return None for pooled counts or unequal repetition counts.
    """
    scores_by_repetition: defaultdict[int, dict[str, Exact]] = defaultdict(dict)
    for row in candidate_rows.rows:
        attempt = row.counted_result.attempt
        if attempt and attempt.fields.get("pooled"):
            return None
        if row.grade.status != RowStatus.INVALID:
            score = row.grade.score
            scores_by_repetition[row.slot.repetition][row.slot.task] = 0 if score is None else score
    repetition_counts = {len(rows) for rows in candidate_rows.rows_by_task.values()}
    if len(scores_by_repetition) < 2 or len(repetition_counts) > 1:
        return None
    run_means = [
        compute_exact_mean(candidate_rows.average_by_family(scores).values())
        for scores in scores_by_repetition.values()
    ]
    return {
        "count": len(run_means),
        "lowest": round_for_storage(min(run_means)),
        "highest": round_for_storage(max(run_means)),
        "span": round_for_storage(max(run_means) - min(run_means)),
    }


def _summarize_candidate(
    candidate: str,
    candidate_rows: CandidateRows,
    success_criterion: _SuccessCriterion,
    k_values: Sequence[int],
) -> RepeatResultCandidateDict | None:
    if len(candidate_rows.rows) == len(candidate_rows.rows_by_task):
        return None
    rows_by_task = _select_valid_rows(candidate_rows)
    attempt_counts = sorted(map(len, rows_by_task.values()), reverse=True)
    if not attempt_counts or max(attempt_counts) < 2:
        return None
    required_task_count = math.ceil(_MIN_TASK_COVERAGE * len(attempt_counts))
    max_k = min(attempt_counts[:required_task_count])
    pattern_counts = _count_pass_patterns(candidate_rows, rows_by_task, success_criterion)
    consistency_counts = _count_task_consistency(pattern_counts)
    return {
        "id": candidate,
        "curve": [_build_curve_point(k, pattern_counts) for k in sorted({1, *k_values}) if k <= max_k],
        "always": consistency_counts["always"],
        "sometimes": consistency_counts["sometimes"],
        "never": consistency_counts["never"],
        "runs": _summarize_suite_runs(candidate_rows),
        **_estimate_standard_errors(candidate_rows, rows_by_task),
    }


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> RepeatResultDict | None:
    declaration = get_report_settings(context.plan).get("repeats", {})
    default_criterion: _SuccessCriterion = "acceptable" if context.plan.profile == "reference" else "passed"
    success_criterion = declaration.get("success", default_criterion)
    k_values = [int(k) for k in declaration.get("k", _DEFAULT_K_VALUES)]
    summaries = []
    for candidate, candidate_rows in rows_by_candidate.items():
        summary = _summarize_candidate(candidate, candidate_rows, success_criterion, k_values)
        if summary is not None:
            summaries.append(summary)
    return {"role": role, "success": success_criterion, "candidates": summaries} if summaries else None


def analyze_repeats(context: AnalysisContext) -> list[RepeatResultDict] | None:
    """Summarize the repeated attempts in each role of `context`; None if no task is repeated."""
    return final_stage.analyze_each_role(context, _analyze_role)
