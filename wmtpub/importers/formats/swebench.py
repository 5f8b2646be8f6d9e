"""The SWE-bench harness: a run's summary, and `logs/run_evaluation/RUN/MODEL/INSTANCE/report.json`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wmtpub.importers.context import SOURCE_CONFLICT, ImportContext
from wmtpub.importers.formats.swebench_instances import has_instance_results, record_instance_repositories
from wmtpub.importers.model import Attempt, Run, System
from wmtpub.importers.notice_text import build_count_template
from wmtpub.importers.raw_json import JsonObject, SourceParseError
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import FAIL_EVALUATION, PASS_EVALUATION, get_boolean_evaluation
from wmtpub.model.enums import AttemptState

_NAME_SEPARATOR = re.compile(r"(?<!\d)\.|\.(?!\d)")  # a dot, except in a version such as `gpt-4.1`
_NO_SUMMARY_REASON = "reports omit empty patches and errors, and the run's summary is absent"

# The evaluation and the state for each `*_ids` list of a summary. A later list overrides an earlier one.
# `submitted_ids` is not among them: a prediction may be for an instance that the run was not assigned.
_OUTCOMES_BY_LIST = {
    "incomplete": (None, None),
    "completed": (FAIL_EVALUATION, None),
    "error": (None, None),
    "empty_patch": (None, AttemptState.UNUSABLE_PATCH),
    "unresolved": (FAIL_EVALUATION, None),
    "resolved": (PASS_EVALUATION, None),
}


class _RunName(NamedTuple):
    model: str
    run_id: str

    @property
    def summary_stem(self) -> str:
        """The stem of the run's summary file."""
        return f"{self.model}.{self.run_id}"


class _IndexedRun(NamedTuple):
    run: Run
    attempts_by_task: dict[str, Attempt]


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is a run's summary or an instance's report."""
    if _is_report(file):
        return has_instance_results(file.load_object())
    if file.find_sibling("report.json") or file.base_name.endswith(".traj.json"):
        return False
    return {"resolved_ids", "total_instances"} <= file.keys


def _is_report(file: SourceFile) -> bool:
    return file.base_name == "report.json" and len(file.keys) == 1


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the summaries and the reports in `files` to `context`, merging those of the same run."""
    report_files = [file for file in files if _is_report(file)]
    summary_files = [file for file in files if "resolved_ids" in file.keys]
    run_names_by_stem = {
        run_name.summary_stem: run_name for run_name in map(_get_report_run_name, report_files)
    }
    for file in summary_files:
        *model_parts, run_id = _NAME_SEPARATOR.split(file.stem)
        run_names_by_stem.setdefault(file.stem, _RunName(".".join(model_parts), run_id))
    has_several_models = len({run_name.model for run_name in run_names_by_stem.values()}) > 1
    runs_by_stem: dict[str, _IndexedRun] = {}
    for file in summary_files:
        with context.reading(file):
            run_name = run_names_by_stem[file.stem]
            system = _create_system(file, file.stem, run_name, has_several_models, context)
            runs_by_stem[file.stem] = _read_summary(file, system, run_name.run_id, context)
    for file in report_files:
        with context.reading(file):
            stem = _get_report_run_name(file).summary_stem
            if stem not in runs_by_stem:
                run_name = run_names_by_stem[stem]
                system = _create_system(file, stem, run_name, has_several_models, context)
                run = context.run(system, run_name.run_id, file, task_list_required_reason=_NO_SUMMARY_REASON)
                runs_by_stem[stem] = _IndexedRun(run, attempts_by_task={})
            _read_report(file, runs_by_stem[stem], context)
    context.exclude_directories(
        report_files,
        levels_up=1,
        reason="the file is in the directory of an instance's report.json, which contains the outcome",
    )
    tasks = [task for indexed_run in runs_by_stem.values() for task in indexed_run.attempts_by_task]
    record_instance_repositories([*tasks, *(context.options.tasks or ())], files[0], context)


def _get_report_run_name(file: SourceFile) -> _RunName:
    return _RunName(model=file.get_ancestor_name(levels_up=2), run_id=file.get_ancestor_name(levels_up=3))


def _create_system(
    file: SourceFile, summary_stem: str, run_name: _RunName, has_several_models: bool, context: ImportContext
) -> System:
    model = run_name.model
    if model.startswith("__"):  # an absolute path, in which the harness replaced each slash with `__`
        _, _, model = model.rpartition("__")
    label = f"{model}.{run_name.run_id}" if has_several_models and model else run_name.run_id
    system = context.system(file, label, file, summary_stem, run_name.run_id, model)
    system.record_configuration(model=model.replace("__", "/"))
    return system


def _read_summary(file: SourceFile, system: System, run_id: str, context: ImportContext) -> _IndexedRun:
    summary = file.load_object()
    attempts_by_task = _build_summary_attempts(summary, file)
    if suspected_tasks := set(summary.find_strings("infra_failure_ids")):
        failure_count_template = build_count_template(len(suspected_tasks), "failure")
        message = t"The harness suspects its environment in {failure_count_template} that it counts."
        context.add_notice("suspected-infrastructure", message, file=file)
    task_count = (
        None if summary.get_value("total_instances") is None else summary.get_integer("total_instances")
    )
    run = context.run(system, run_id, file, tasks=list(attempts_by_task), task_count=task_count)
    if task_count is not None and len(attempts_by_task) < task_count:
        run.tasks = None
    for attempt in attempts_by_task.values():
        context.add(run, attempt)
    context.add_headline(run, file, "passes", summary.find_value("resolved_instances"))
    return _IndexedRun(run, attempts_by_task)


def _build_summary_attempts(summary: JsonObject, file: SourceFile) -> dict[str, Attempt]:
    resolved_tasks = set(summary.find_strings("resolved_ids"))
    if shared_tasks := resolved_tasks.intersection(summary.find_strings("unresolved_ids")):
        raise SourceParseError(
            f"expected disjoint `resolved_ids` and `unresolved_ids`, got {min(shared_tasks)} in both"
        )
    attempts_by_task = {}
    for list_name, (evaluation, state) in _OUTCOMES_BY_LIST.items():
        for task in summary.find_strings(f"{list_name}_ids"):
            attempts_by_task[task] = Attempt(
                task, file, evaluation, state, detail=None if evaluation else list_name
            )
    return dict(sorted(attempts_by_task.items()))


def _read_report(file: SourceFile, indexed_run: _IndexedRun, context: ImportContext) -> None:
    """Add `file` to `indexed_run` in `context` as an attempt, or as a source of an existing attempt."""
    document = file.load_object()
    [task] = document
    report = document.get_object(task)
    evaluation = get_boolean_evaluation(report.get_value("resolved"))
    existing_attempt = indexed_run.attempts_by_task.get(task)
    if existing_attempt is None:
        state = AttemptState.UNUSABLE_PATCH if report.find_value("patch_is_None") else None
        attempt = Attempt(task, file, evaluation, state)
        indexed_run.attempts_by_task[task] = attempt
        context.add(indexed_run.run, attempt)
    elif (existing_attempt.evaluation or FAIL_EVALUATION) == evaluation:
        existing_attempt.extra_files += (file,)
    else:
        expected = "true" if existing_attempt.evaluation == PASS_EVALUATION else "false"
        cause = str(report.create_error("resolved", f"{expected} as in {existing_attempt.location}"))
        context.add_problems(SOURCE_CONFLICT.create_problem(file.get_location(), cause))
