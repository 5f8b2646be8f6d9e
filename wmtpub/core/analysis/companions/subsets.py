"""The `subsets` analysis: the macro average over tasks and micro average over assertions of each subset."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wmtpub.core.analysis.companions import final_stage, measures
from wmtpub.core.analysis.companions.descriptive import compute_percentage
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.report_settings import get_report_settings, get_task_attribute
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.scoring import scale_points
from wmtpub.core.stats.exact import (
    Exact,
    compute_exact_mean,
    divide_exact,
    replace_none_with_zero,
    round_for_storage,
    sum_exact,
)
from wmtpub.model import record_types
from wmtpub.model.results import (
    SubsetResultDict,
    SubsetResultSplitDict,
    SubsetResultSplitSubsetCandidateDict,
    SubsetResultSplitSubsetDict,
)
from wmtpub.model.row_status import RowStatus

_DEFAULT_ATTRIBUTES = ("subset", "language", "difficulty", "class", "category")
_NO_ATTRIBUTE = ""
_MAX_UNDECLARED_SUBSETS = 30  # An undeclared attribute with more values is not reported.
_MAX_DECLARED_SUBSETS = 100  # The rarer values of a declared attribute are reported together.

type _SubsetByTask = Mapping[str, str | None]


class _TaskTotals(NamedTuple):
    """The totals of one candidate's rows on one task."""

    score: Exact
    row_count: int
    pass_count: int
    passed_assertions: Exact = 0
    total_assertions: Exact = 0


def _count_assertions(
    context: AnalysisContext, rows_by_candidate: final_stage.RowsByCandidate
) -> dict[str, Exact]:
    """Return the assertion count of each task in `rows_by_candidate`.

    The result is empty unless `out_of` varies in `context` or a row has an `assertions` measure.
    """
    evaluations = context.tournament.get_records(record_types.EVALUATION)
    max_scores = {evaluation.fields.get("out_of") for evaluation in evaluations}
    has_assertion_counts = len(max_scores) > 1 or any(
        measures.TOTAL_ASSERTIONS_MEASURE in measures.get_measures(row)
        for row in final_stage.iter_rows(rows_by_candidate)
    )
    if not has_assertion_counts:
        return {}
    return measures.count_assertions_by_task(final_stage.iter_rows(rows_by_candidate))


def _estimate_assertion_counts(row: Row, default_total: Exact) -> tuple[Exact, Exact]:
    """Return the passed and total assertions of `row`. If unknown, scale its score to `default_total`."""
    recorded_counts = measures.get_assertion_counts(row)
    if recorded_counts is not None:
        return recorded_counts
    return divide_exact(replace_none_with_zero(row.score) * default_total, 100), default_total


def _compute_task_totals(
    candidate_rows: CandidateRows, assertions_by_task: Mapping[str, Exact]
) -> dict[str, _TaskTotals]:
    """Pool the assertions of `candidate_rows` within each task.

    A failed or missing row passes none of its task's count in `assertions_by_task`.
    """
    totals_by_task = {}
    for task, mean_score in candidate_rows.compute_task_means().items():
        rows = [row for row in candidate_rows.rows_by_task[task] if row.grade.status != RowStatus.INVALID]
        pass_count = [row.grade.score for row in rows].count(100)
        assertion_count = assertions_by_task.get(task)
        if not assertion_count:
            totals_by_task[task] = _TaskTotals(mean_score, len(rows), pass_count)
            continue
        assertion_counts = [_estimate_assertion_counts(row, assertion_count) for row in rows]
        passed_assertions = sum_exact(passed_count for passed_count, _ in assertion_counts)
        total_assertions = sum_exact(total_count for _, total_count in assertion_counts)
        pooled_score = scale_points(passed_assertions, total_assertions, 100)
        totals_by_task[task] = _TaskTotals(
            pooled_score, len(rows), pass_count, passed_assertions, total_assertions
        )
    return totals_by_task


def _summarize_candidate(
    candidate: str, task_totals: Sequence[_TaskTotals]
) -> SubsetResultSplitSubsetCandidateDict:
    row_count = sum(totals.row_count for totals in task_totals)
    total_assertions = [totals.total_assertions for totals in task_totals]
    assertion_totals = None
    micro_average = None
    # The micro average needs a count for every task, and adds nothing if each row has one assertion.
    if all(total_assertions) and sum_exact(total_assertions) > row_count:
        passed_count = sum_exact(totals.passed_assertions for totals in task_totals)
        total_count = sum_exact(total_assertions)
        assertion_totals = [round_for_storage(passed_count), round_for_storage(total_count)]
        micro_average = compute_percentage(passed_count, total_count)
    return {
        "id": candidate,
        "tasks": len(task_totals),
        "rows": row_count,
        "passed": sum(totals.pass_count for totals in task_totals),
        "macro": round_for_storage(compute_exact_mean([totals.score for totals in task_totals])),
        "assertions": assertion_totals,
        "micro": micro_average,
    }


def _split_tasks(context: AnalysisContext, tasks: set[str]) -> dict[str, _SubsetByTask]:
    """Return the subset of each of `tasks` under each attribute that `context` reports."""
    declared_attributes = get_report_settings(context.plan).get("subsets", {}).get("by")
    task_fields = [task.fields for task in context.tournament.get_records(record_types.TASK)]
    known_attributes = measures.collect_keys(task_fields)
    known_attributes |= measures.collect_keys(fields.get("attributes", {}) for fields in task_fields)
    splits: dict[str, _SubsetByTask] = {}
    for attribute in declared_attributes or _DEFAULT_ATTRIBUTES:
        if attribute not in known_attributes:
            continue
        value_by_task = {
            task: get_task_attribute(context.tournament.tasks[task], attribute) for task in tasks
        }
        label_by_task = {task: None if value is None else str(value) for task, value in value_by_task.items()}
        task_counts = Counter(label for label in label_by_task.values() if label is not None)
        if (declared_attributes and task_counts) or 1 < len(task_counts) <= _MAX_UNDECLARED_SUBSETS:
            ranked_labels = sorted(task_counts, key=lambda label: (-task_counts[label], label))
            listed_labels = set(ranked_labels[:_MAX_DECLARED_SUBSETS])
            splits[attribute] = {
                task: label if label in listed_labels else None for task, label in label_by_task.items()
            }
    return splits


def _summarize_subsets(
    subset_by_task: _SubsetByTask, totals_by_candidate: Mapping[str, Mapping[str, _TaskTotals]]
) -> list[SubsetResultSplitSubsetDict]:
    """Summarize `totals_by_candidate` by `subset_by_task` in name order, with the unnamed subset last."""
    totals_by_subset: defaultdict[str | None, defaultdict[str, list[_TaskTotals]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for candidate, totals_by_task in totals_by_candidate.items():
        for task, totals in totals_by_task.items():
            totals_by_subset[subset_by_task[task]][candidate].append(totals)
    return [
        {
            "name": subset,
            "candidates": [
                _summarize_candidate(candidate, task_totals)
                for candidate, task_totals in totals_by_subset[subset].items()
            ],
        }
        for subset in sorted(totals_by_subset, key=lambda subset: (subset is None, subset))
    ]


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> SubsetResultDict | None:
    tasks: set[str] = set()
    for candidate_rows in rows_by_candidate.values():
        tasks.update(candidate_rows.rows_by_task)
    splits = _split_tasks(context, tasks)
    assertions_by_task = _count_assertions(context, rows_by_candidate)
    if not splits and not assertions_by_task:
        return None
    totals_by_candidate = {
        candidate: _compute_task_totals(candidate_rows, assertions_by_task)
        for candidate, candidate_rows in rows_by_candidate.items()
    }
    if not splits:
        # One unnamed subset of all tasks reports the micro average.
        splits = {_NO_ATTRIBUTE: dict.fromkeys(tasks)}
    split_results: list[SubsetResultSplitDict] = [
        {
            "by": None if attribute == _NO_ATTRIBUTE else attribute,
            "subsets": _summarize_subsets(subset_by_task, totals_by_candidate),
        }
        for attribute, subset_by_task in splits.items()
    ]
    return {"role": role, "splits": split_results}


def analyze_subsets(context: AnalysisContext) -> list[SubsetResultDict] | None:
    """Summarize the subsets in each role of `context`.

    Return None if no role has subsets or assertion counts.
    """
    return final_stage.analyze_each_role(context, _analyze_role)
