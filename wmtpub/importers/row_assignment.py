"""Inference of the assigned rows, and of the row to which each attempt belongs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from wmtpub import limits
from wmtpub.core.protocol.plan import STAGES, RowKey
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.context import ImportContext
from wmtpub.importers.model import Attempt, Run
from wmtpub.model.enums import Stage
from wmtpub.util.yaml_loader import FILE_TOO_LARGE

TASK_LIST_REQUIRED = ProblemCode(
    "import.needs-tasks", "Pass `--tasks FILE` with the id of every assigned task, one on each line."
)
ROW_NOT_ASSIGNED = ProblemCode(
    "import.not-assigned", "Correct the id or the list of assignments. An import never drops a row."
)
DUPLICATE_RESULT = ProblemCode(
    "import.duplicate", "Remove the duplicate result, or number the results in a `repetition` column."
)

type RunAttempt = tuple[Run, Attempt]
type RowAttempts = list[RunAttempt]  # the first attempt of one repetition, then its retries
type CellKey = tuple[Stage, str, str]  # stage, task and arm
type RepetitionsByCell = dict[CellKey, list[RowAttempts]]
type AttemptsByRow = dict[RowKey, RowAttempts]
type RunsByCandidate = Mapping[str, Sequence[Run]]


def _get_run_tasks(run: Run) -> set[str]:
    return {*(run.tasks or ()), *run.started_tasks, *(attempt.task for attempt in run.attempts)}


def group_attempts_within_run(
    run: Run, context: ImportContext, planned_repetitions: int | None
) -> RepetitionsByCell:
    """Return the repetitions of each cell of `run` in order, and report duplicates to `context`.

    A gap in the repetition numbers stays empty only if the run or `planned_repetitions` declares their count.
    """
    rows_by_cell: defaultdict[CellKey, dict[int, RowAttempts]] = defaultdict(dict)
    attempts = run.attempts
    if all(attempt.at for attempt in attempts):
        attempts = sorted(attempts, key=lambda attempt: attempt.at or "")
    for attempt in attempts:
        rows = rows_by_cell[attempt.stage, attempt.task, attempt.arm]
        repetition = len(rows) + 1 if attempt.repetition is None else attempt.repetition
        row = rows.setdefault(repetition, [])
        if row:
            _, previous_attempt = row[-1]
            if not (attempt.is_retry or previous_attempt.is_invalid):
                cause = (
                    f"duplicate result of {run.system.label} on {attempt.task}: "
                    f"the previous result is at {previous_attempt.location}"
                )
                context.add_problems(DUPLICATE_RESULT.create_problem(attempt.location, cause))
        row.append((run, attempt))
    declared_count = run.repetitions or planned_repetitions
    repetitions_by_cell: RepetitionsByCell = {}
    for cell, rows in rows_by_cell.items():
        if declared_count and max(rows) <= declared_count:
            repetitions_by_cell[cell] = [
                rows.get(repetition_number, []) for repetition_number in range(1, max(rows) + 1)
            ]
        else:
            repetitions_by_cell[cell] = [rows[repetition_number] for repetition_number in sorted(rows)]
    return repetitions_by_cell


def _get_start_sort_key(run: Run) -> tuple[bool, str]:
    """Return the key that orders `run` by its first start time, with undated runs last."""
    start_time = min((attempt.at for attempt in run.attempts if attempt.at), default="")
    is_undated = not start_time
    return is_undated, start_time


def _find_row_without_valid_attempt(rows: Sequence[RowAttempts]) -> RowAttempts | None:
    return next((row for row in rows if all(attempt.is_invalid for _, attempt in row)), None)


def _merge_repetitions(
    rows: list[RowAttempts], new_rows: Sequence[RowAttempts], offset: int, is_full_run: bool
) -> None:
    """Merge `new_rows` into `rows` from index `offset`.

    Unless `is_full_run`, they first fill the rows that have no valid attempt.
    """
    for index, attempts in enumerate(new_rows, offset):
        row = None
        if not is_full_run and index < len(rows):
            row = _find_row_without_valid_attempt(rows)
        if row is None:
            while len(rows) <= index:
                rows.append([])
            row = rows[index]
        row.extend(attempts)


def group_attempts_across_runs(
    runs: Sequence[Run], context: ImportContext, planned_repetitions: int | None
) -> RepetitionsByCell:
    """Merge one candidate's `runs`, each grouped with `context` and `planned_repetitions`.

    Runs that each cover all tasks of their suite are repetitions, and any other rerun is a retry, unless the
    option `reruns` specifies otherwise.
    """
    rerun_mode = context.options.reruns
    tasks_by_suite: defaultdict[str, set[str]] = defaultdict(set)
    for run in runs:
        tasks_by_suite[run.suite] |= _get_run_tasks(run)
    merged_repetitions: defaultdict[CellKey, list[RowAttempts]] = defaultdict(list)
    full_repetitions_by_suite: Counter[str] = Counter()
    for run in sorted(runs, key=_get_start_sort_key):
        repetitions_by_cell = group_attempts_within_run(run, context, planned_repetitions)
        repetition_count = run.repetitions or max(map(len, repetitions_by_cell.values()), default=1)
        covered_tasks = (
            _get_run_tasks(run) if run.is_finished else {task for _, task, _ in repetitions_by_cell}
        )
        is_full_run = covered_tasks >= tasks_by_suite[run.suite] and rerun_mode != "retries"
        run_offset = full_repetitions_by_suite[run.suite] if is_full_run else 0
        for task in (*(run.tasks or ()), *run.started_tasks):
            repetitions_by_cell.setdefault((Stage.FINAL, task, ""), [[]])
        for cell, new_rows in repetitions_by_cell.items():
            while run.repetitions and len(new_rows) < run.repetitions:
                new_rows.append([])
            rows = merged_repetitions[cell]
            offset = len(rows) if rerun_mode == "repetitions" else run_offset
            _merge_repetitions(rows, new_rows, offset, is_full_run)
        if is_full_run:
            full_repetitions_by_suite[run.suite] += repetition_count
    return merged_repetitions


def _check_tasks_are_listed(run: Run, listed_tasks: set[str], context: ImportContext) -> None:
    locations_by_task = dict.fromkeys(sorted(_get_run_tasks(run) - listed_tasks), run.file.get_location())
    for attempt in run.attempts:
        if attempt.task in locations_by_task:
            locations_by_task[attempt.task] = attempt.location
    context.add_problems(
        *(
            ROW_NOT_ASSIGNED.create_problem(location, f"task {task} is not in the task list")
            for task, location in locations_by_task.items()
        )
    )


def _collect_tasks(runs: Iterable[Run]) -> set[str]:
    return set().union(*map(_get_run_tasks, runs))


def _infer_assigned_tasks(runs: Sequence[Run], all_tasks: set[str], context: ImportContext) -> set[str]:
    """Return a candidate's tasks: those of `--tasks`, else those that its `runs` list, else `all_tasks`.

    Report to `context` each run whose tasks contradict the list, or cannot be inferred without one.
    """
    if context.options.tasks is not None:
        listed_tasks = set(context.options.tasks)
        for run in runs:
            _check_tasks_are_listed(run, listed_tasks, context)
        return listed_tasks
    tasks = _collect_tasks(runs) if all(run.tasks is not None for run in runs) else all_tasks
    for run in runs:
        suite_tasks = (
            _collect_tasks(other_run for other_run in runs if other_run.suite == run.suite)
            if run.suite
            else tasks
        )
        if run.task_list_required_reason:
            cause = f"{run.task_list_required_reason}, so `--tasks` must specify the assigned tasks"
        elif run.task_count and run.task_count > len(suite_tasks):
            cause = (
                f"task count mismatch: expected {run.task_count:,} task ids, got {len(suite_tasks):,}, "
                "so `--tasks` must specify the assigned tasks"
            )
        else:
            continue
        context.add_problems(TASK_LIST_REQUIRED.create_problem(run.file.get_location(), cause))
    return tasks


def _create_row_limit_error(location: Location, row_count: int) -> InputError:
    cause = f"expected at most {limits.MAX_ROWS:,} assigned rows, got {row_count:,} or more"
    return InputError(FILE_TOO_LARGE.create_problem(location, cause))


def _check_declared_row_count(runs: Iterable[Run], planned_repetitions: int | None) -> None:
    """Reject `runs` before allocation if they declare too many rows, given `planned_repetitions`."""
    row_count = 0
    for run in runs:
        declared_repetitions = run.repetitions or planned_repetitions
        if declared_repetitions:
            row_count += declared_repetitions * len(_get_run_tasks(run))
        if row_count > limits.MAX_RECORDS:
            raise _create_row_limit_error(run.file.get_location(), row_count)


def _report_excess_repetitions(
    candidate: str, task: str, repetitions: Sequence[RowAttempts], context: ImportContext
) -> None:
    # The problem is at the first attempt of the last repetition that has one.
    attempt_locations = (attempt.location for row in reversed(repetitions) for _, attempt in row)
    location = next(attempt_locations, Location("the plan"))
    cause = (
        f"too many repetitions of {task} by {candidate}: "
        f"expected at most the plan's {context.options.repetitions}, got {len(repetitions)}"
    )
    context.add_problems(ROW_NOT_ASSIGNED.create_problem(location, cause))


def assign_rows(runs_by_candidate: RunsByCandidate, context: ImportContext) -> AttemptsByRow:
    """Return every assigned row with its attempts from `runs_by_candidate`, and report problems to `context`.

    A row without an attempt is missing.
    """
    planned_repetitions = context.options.repetitions
    _check_declared_row_count(chain(*runs_by_candidate.values()), planned_repetitions)
    cells_by_candidate = {
        candidate: group_attempts_across_runs(runs, context, planned_repetitions)
        for candidate, runs in runs_by_candidate.items()
    }
    known_cells = {cell for cells in cells_by_candidate.values() for cell in cells}
    all_tasks = {task for _, task, _ in known_cells}
    last_stage = max((stage for stage, _, _ in known_cells), key=STAGES.index, default=Stage.FINAL)
    known_cells |= {(last_stage, task, "") for task in set(context.options.tasks or ()) - all_tasks}
    arms_by_stage: defaultdict[Stage, set[str]] = defaultdict(set)
    for stage, _, arm in known_cells:
        arms_by_stage[stage].add(arm)
    # Every task of a stage is assigned in each of the stage's arms. The arm "" denotes a stage without arms.
    assigned_arms = {stage: arms if arms == {""} else arms - {""} for stage, arms in arms_by_stage.items()}
    all_cells = sorted({(stage, task, arm) for stage, task, _ in known_cells for arm in assigned_arms[stage]})
    has_stages = bool(arms_by_stage.keys() - {Stage.FINAL})

    rows: AttemptsByRow = {}
    for candidate, cells in sorted(cells_by_candidate.items()):
        runs = runs_by_candidate[candidate]
        tasks = _infer_assigned_tasks(runs, all_tasks, context)
        default_repetition_count = min(run.repetitions or 1 for run in runs)
        # With several stages, a candidate is assigned only the stages and roles in which it has a row.
        candidate_banks = {(stage, context.tasks[task].role) for stage, task, _ in cells}
        for cell in all_cells:
            stage, task, arm = cell
            if task not in tasks or (has_stages and (stage, context.tasks[task].role) not in candidate_banks):
                continue
            repetitions = cells.get(cell, [])
            if planned_repetitions and len(repetitions) > planned_repetitions:
                _report_excess_repetitions(candidate, task, repetitions, context)
            observed_count = max(
                len(cells.get((stage, task, stage_arm), ())) for stage_arm in arms_by_stage[stage]
            )
            repetition_count = planned_repetitions or observed_count or default_repetition_count
            if len(rows) + repetition_count > limits.MAX_ROWS:
                raise _create_row_limit_error(Location(candidate), len(rows) + repetition_count)
            for index in range(repetition_count):
                attempts = repetitions[index] if index < len(repetitions) else []
                rows[RowKey(stage, candidate, task, index + 1, arm)] = attempts
    return rows
