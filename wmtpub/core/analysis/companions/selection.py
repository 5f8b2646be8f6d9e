"""The `selection` analysis: tasks selected by group and difficulty band.

New pass rates may move tasks between bands, but never change a pinned task list.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from wmtpub.core.analysis.companions import final_stage, measures
from wmtpub.core.analysis.companions.descriptive import compute_stored_mean
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import get_report_settings, get_task_attribute
from wmtpub.core.stats.exact import Exact, compute_exact_mean, round_for_storage, to_exact
from wmtpub.model.enums import Stage
from wmtpub.model.plan import ReportsSelectionDict
from wmtpub.model.results import SelectionResultCandidateDict, SelectionResultDict, SelectionResultTaskDict

_DEFAULT_BANDS = ("easy", "medium-easy", "medium-hard", "hard")
_MAX_GROUPS = 50


class _PoolEntry(NamedTuple):
    group: str
    pass_rate: Exact


class _DifficultyBand(NamedTuple):
    group: str
    band_name: str
    tasks: list[str]  # By descending pass rate.


type _TaskPool = dict[str, _PoolEntry]  # By task id.


def _build_pool(context: AnalysisContext, declaration: ReportsSelectionDict) -> _TaskPool:
    if "pool" in declaration:
        return {
            pool_entry["task"]: _PoolEntry(pool_entry["group"], to_exact(pool_entry["rate"]))
            for pool_entry in declaration["pool"]
        }
    scores_by_task = defaultdict(list)
    for row in final_stage.list_final_rows(context):
        if row.score is not None:
            scores_by_task[row.slot.task].append(row.score)
    pool = {}
    for task_id, scores in scores_by_task.items():
        task = context.tournament.tasks[task_id]
        group = get_task_attribute(task, declaration.get("by", "language"))
        if "rate" in declaration:
            pass_rate = measures.parse_exact_number(get_task_attribute(task, declaration["rate"]))
        else:
            pass_rate = compute_exact_mean(scores)
        if group is not None and pass_rate is not None:
            pool[task_id] = _PoolEntry(str(group), pass_rate)
    return pool


def _get_rate_source(declaration: ReportsSelectionDict) -> Literal["plan", "attribute", "results"]:
    if "pool" in declaration:
        return "plan"
    return "attribute" if "rate" in declaration else "results"


def _iter_difficulty_bands(pool: _TaskPool, band_names: Sequence[str]) -> Iterator[_DifficultyBand]:
    """Rank each group of `pool` by descending pass rate, then id, and split it evenly into `band_names`."""
    tasks_by_group = defaultdict(list)
    for task in sorted(pool, key=lambda task: (-pool[task].pass_rate, task)):
        tasks_by_group[pool[task].group].append(task)
    for group in sorted(tasks_by_group)[:_MAX_GROUPS]:
        tasks = tasks_by_group[group]
        boundary_indices = [index * len(tasks) // len(band_names) for index in range(len(band_names) + 1)]
        for band_name, (start_index, end_index) in zip(band_names, pairwise(boundary_indices), strict=True):
            yield _DifficultyBand(group, band_name, tasks[start_index:end_index])


def _get_declared_band(context: AnalysisContext, task_id: str, band_names: Sequence[str]) -> str | None:
    """Return the `difficulty` of the task `task_id` in `context` if it is one of `band_names`."""
    task = context.tournament.tasks.get(task_id)
    difficulty = get_task_attribute(task, "difficulty") if task else None
    return difficulty if isinstance(difficulty, str) and difficulty in band_names else None


def _summarize_candidates(
    context: AnalysisContext, tasks: Sequence[SelectionResultTaskDict], band_names: Sequence[str]
) -> list[SelectionResultCandidateDict]:
    task_means_by_candidate: defaultdict[str, dict[str, Exact]] = defaultdict(dict)
    for role in context.plan.get_roles(Stage.FINAL):
        for candidate, candidate_rows in context.tournament.get_candidate_rows(Stage.FINAL, role).items():
            task_means_by_candidate[candidate] |= candidate_rows.compute_task_means()
    task_ids_by_band = [
        [task["task"] for task in tasks if task["band"] == band_name] for band_name in band_names
    ]
    summaries: list[SelectionResultCandidateDict] = []
    for candidate, task_means in sorted(task_means_by_candidate.items()):
        scores_by_band = [
            [task_means[task_id] for task_id in task_ids if task_id in task_means]
            for task_ids in task_ids_by_band
        ]
        all_scores = [score for scores in scores_by_band for score in scores]
        summaries.append(
            {
                "id": candidate,
                "tasks": len(all_scores),
                "macro": compute_stored_mean(all_scores),
                "bands": [compute_stored_mean(scores) for scores in scores_by_band],
            }
        )
    return summaries


def analyze_selection(context: AnalysisContext) -> SelectionResultDict | None:
    """Compare the task selection that `context` declares with what its rule selects.

    Return None if the plan declares no selection.
    """
    declaration = get_report_settings(context.plan).get("selection")
    if declaration is None:
        return None
    band_names = declaration.get("bands", list(_DEFAULT_BANDS))
    tasks_per_band = int(declaration.get("per_band", 1))
    pool = _build_pool(context, declaration)
    bands = list(_iter_difficulty_bands(pool, band_names))
    current_band_by_task = {task: band.band_name for band in bands for task in band.tasks}
    current_selection = [task for band in bands for task in band.tasks[:tasks_per_band]]
    selected_tasks = declaration.get("tasks", current_selection)

    def get_sort_key(task: str) -> tuple[bool, str, Exact, str]:
        group, pass_rate = pool.get(task, _PoolEntry("", 0))
        return task not in current_band_by_task, group, -pass_rate, task

    task_results: list[SelectionResultTaskDict] = []
    for task in sorted(selected_tasks, key=get_sort_key):
        pool_entry = pool.get(task)
        current_band = current_band_by_task.get(task)
        declared_band = _get_declared_band(context, task, band_names)
        task_results.append(
            {
                "task": task,
                "group": pool_entry.group if pool_entry else None,
                "band": current_band if declared_band is None else declared_band,
                "rate": round_for_storage(pool_entry.pass_rate) if pool_entry else None,
                "band_today": current_band,
                "picked_today": task in current_selection,
                "run": task in context.tournament.tasks,
            }
        )
    actual_counts = Counter((result["group"], result["band"]) for result in task_results)
    expected_counts = Counter({(band.group, band.band_name): tasks_per_band for band in bands})
    return {
        "pinned": "tasks" in declaration,
        "rates_from": _get_rate_source(declaration),
        "pool": len(pool),
        "bands": band_names,
        "balanced": bool(bands) and actual_counts == expected_counts,
        "tasks": task_results,
        "would_enter": sorted(set(current_selection) - set(selected_tasks)),
        "candidates": _summarize_candidates(context, task_results, band_names),
    }
