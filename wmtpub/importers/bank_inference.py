"""Inference of a plan's task banks from the assigned rows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from wmtpub.core.protocol.plan import STAGES, RowKey
from wmtpub.importers.context import ImportContext
from wmtpub.importers.notice_text import build_list_template
from wmtpub.model.enums import Stage
from wmtpub.model.plan import PlanBankDict

type _RepetitionCounts = dict[str, dict[str, int]]  # by candidate and task

_ARMS: tuple[Literal["A", "B", "C"], ...] = ("A", "B", "C")


def _build_bank(
    stage: Stage, role: str, candidates: list[str], tasks: Iterable[str], repetition_counts: _RepetitionCounts
) -> PlanBankDict:
    """Build the bank of `stage` and `role` that assigns `tasks` to `candidates`.

    The bank's `repetitions` is the mode of `repetition_counts`, and its `counts` lists the other values.
    """
    count_frequencies = Counter(
        count for candidate in candidates for count in repetition_counts[candidate].values()
    )
    [(modal_count, _)] = count_frequencies.most_common(1)
    bank: PlanBankDict = {
        "stage": stage,
        "role": role,
        "candidates": candidates,
        "tasks": list(tasks),
        "repetitions": modal_count,
    }
    for candidate in candidates:
        other_counts = {
            task: count for task, count in repetition_counts[candidate].items() if count != modal_count
        }
        if other_counts:
            bank.setdefault("counts", {})[candidate] = other_counts
    return bank


def _add_unequal_tasks_notice(
    candidates_by_tasks: Mapping[tuple[str, ...], Sequence[str]], context: ImportContext
) -> None:
    task_counts = build_list_template(
        t"{len(tasks):,} to {build_list_template(candidates, max_items=2)}"
        for tasks, candidates in candidates_by_tasks.items()
    )
    context.add_notice(
        "unequal-tasks", t"The sources assign different tasks to the candidates: {task_counts}."
    )


def infer_banks(row_keys: Collection[RowKey], context: ImportContext) -> list[PlanBankDict]:
    """Return banks that assign exactly `row_keys`, with the task roles of `context`.

    Candidates that have the same tasks share a bank.
    """
    counts_by_stage_and_role: defaultdict[tuple[int, str], _RepetitionCounts] = defaultdict(
        lambda: defaultdict(dict)
    )
    for row_key in row_keys:
        repetition_counts = counts_by_stage_and_role[
            STAGES.index(row_key.stage), context.tasks[row_key.task].role
        ]
        # A task's rows are in ascending order, so the last repetition is the count.
        repetition_counts[row_key.candidate][row_key.task] = row_key.repetition
    used_arms = {row_key.arm for row_key in row_keys}
    arms = [arm for arm in _ARMS if arm in used_arms]
    banks = []
    for (stage_index, role), repetition_counts in sorted(counts_by_stage_and_role.items()):
        stage = Stage(STAGES[stage_index])
        candidates_by_tasks = defaultdict(list)
        for candidate, counts_by_task in repetition_counts.items():
            candidates_by_tasks[tuple(counts_by_task)].append(candidate)
        if len(candidates_by_tasks) > 1:
            _add_unequal_tasks_notice(candidates_by_tasks, context)
        for tasks, candidates in candidates_by_tasks.items():
            bank = _build_bank(stage, role, candidates, tasks, repetition_counts)
            if stage == Stage.WORKFLOW and arms:
                bank["arms"] = arms
            banks.append(bank)
    return banks
