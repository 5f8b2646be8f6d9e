"""Terminal-Bench 1 runs: `results.json`, with `run_metadata.json` in the same directory."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.harbor import format_agent_label
from wmtpub.importers.formats.lenient_fields import (
    find_items,
    find_nonempty_string,
    find_scalar,
    find_string_items,
    get_object_items,
    is_numeric,
    parse_repetition,
    read_token_usage,
)
from wmtpub.importers.model import Attempt, Run, System
from wmtpub.importers.raw_json import JsonObject
from wmtpub.importers.source_files import PathParts, SourceFile
from wmtpub.importers.unsupported_files import DUPLICATE_RESULTS_REASON
from wmtpub.importers.values import compute_elapsed_seconds, get_boolean_evaluation, parse_timestamp
from wmtpub.model.enums import AttemptState

# `parse_error`, `test_timeout` and `unknown_agent_error` do not show whether the candidate is at fault.
_STATES_BY_FAILURE_MODE = {
    "agent_timeout": AttemptState.TIMEOUT,
    "context_length_exceeded": AttemptState.CONTEXT_OVERFLOW,
    "output_length_exceeded": AttemptState.LIMIT_EXCEEDED,
    "fatal_llm_parse_error": AttemptState.MALFORMED_TOOL_LOOP,
    "agent_installation_failed": AttemptState.INFRASTRUCTURE,
}
_SUBMISSION_DIRECTORY = re.compile(r"\d{8}_[A-Za-z].*")
_TRIAL_NUMBER = re.compile(r"\.(?P<number>\d+)-of-\d+(?:\.|$)")
_SUMMARY_DEPTH = 1  # a run's summary is at RUN/results.json
_TRIAL_DEPTH = 3  # a trial's result is at RUN/TASK/TRIAL/results.json


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains the results of a Terminal-Bench 1 run or trial."""
    if not file.base_name.endswith("results.json"):
        return False
    return {"results", "n_resolved"} <= file.keys or _is_trial(file)


def _is_trial(file: SourceFile) -> bool:
    return {"task_id", "is_resolved", "failure_mode"} <= file.keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the runs in `files` to `context`. A trial's own file is read only if its run has no summary."""
    summary_files = [file for file in files if not _is_trial(file)]
    trial_files = [file for file in files if _is_trial(file)]
    _read_summaries(summary_files, context)
    _read_trials_without_summary(trial_files, context)
    run_files = [file for file in summary_files if file.find_sibling("run_metadata.json")]
    context.exclude_directories(
        [*run_files, *trial_files],
        levels_up=1,
        reason="the file is in a Terminal-Bench run, whose results.json contains the outcomes",
    )


def _read_summaries(files: Sequence[SourceFile], context: ImportContext) -> None:
    seen_ids: set[Hashable] = set()
    for file in files:
        with context.reading(file):
            summary = file.load_object()
            summary_id = find_scalar(summary, "id")
            if summary_id and summary_id in seen_ids:
                context.skip_file(file, DUPLICATE_RESULTS_REASON)
                continue
            seen_ids.add(summary_id)
            run = _create_run(file, _SUMMARY_DEPTH, context)
            for trial in get_object_items(summary, "results"):
                context.add(run, _read_attempt(trial, file))
            accuracy = summary.find_value("accuracy")
            if is_numeric(accuracy):
                context.add_headline(run, file, "score", 100 * accuracy)
            elif isinstance(accuracy, dict):
                raise summary.create_error("accuracy", "a number")


def _read_trials_without_summary(files: Sequence[SourceFile], context: ImportContext) -> None:
    files_by_run: defaultdict[PathParts, list[SourceFile]] = defaultdict(list)
    for file in files:
        if file.find_sibling("results.json", levels_up=_TRIAL_DEPTH):
            context.skip_file(file, "the run's results.json contains the same trial")
        else:
            files_by_run[file.get_ancestor_parts(_TRIAL_DEPTH)].append(file)
    for run_files in files_by_run.values():
        with context.reading(run_files[0]):
            run = _create_run(run_files[0], _TRIAL_DEPTH, context)
            for file in run_files:
                context.add(run, _read_attempt(file.load_object(), file))


def _get_stem_prefix(file: SourceFile) -> str:
    return file.stem.removesuffix("results").strip("_-.")


def _create_run(file: SourceFile, levels_up: int, context: ImportContext) -> Run:
    """Create in `context` the run whose directory is `levels_up` above `file`."""
    _, metadata = context.load_sibling_object(file, "run_metadata.json", levels_up=levels_up)
    is_finished = bool(metadata.find_value("end_time")) or not metadata
    directory_name = file.get_ancestor_name(levels_up)
    system = _get_or_create_system(file, levels_up, metadata, context)
    system.record_configuration(
        harness=metadata.find_value("agent_name"),
        model=metadata.find_value("model_name"),
        dataset_version=metadata.find_value("dataset_version"),
    )
    run = context.run(
        system,
        find_nonempty_string(metadata, "run_id") or _get_stem_prefix(file) or directory_name,
        file,
        task_count=metadata.find_integer("dataset_size"),
        repetitions=metadata.find_integer("n_attempts") if is_finished else None,
        is_finished=is_finished,
    )
    # `task_ids` contains glob patterns until the harness resolves them to ids.
    if len(find_items(metadata, "task_ids")) == run.task_count:
        task_ids = find_string_items(metadata, "task_ids")
        if not any("*" in task for task in task_ids):
            run.tasks = task_ids
    return run


def _get_or_create_system(
    file: SourceFile, levels_up: int, metadata: JsonObject, context: ImportContext
) -> System:
    """Return the system in `context` of the run whose directory is `levels_up` above `file`.

    Its identity is its leaderboard submission, else the agent and model in `metadata`, else its path.
    """
    for directory_name in reversed(file.directory_parts):
        if _SUBMISSION_DIRECTORY.fullmatch(directory_name):
            submission_parts = file.parts[: file.parts.index(directory_name) + 1]
            return context.system((file.argument, submission_parts), directory_name, file)
    if agent := find_nonempty_string(metadata, "agent_name"):
        runs_directory = file.get_ancestor_parts(levels_up + 1)
        identity = file.argument, runs_directory, agent, find_scalar(metadata, "model_name")
        label = format_agent_label(agent, find_nonempty_string(metadata, "model_name"))
        return context.system(identity, label, file, agent)
    directory_name = file.get_ancestor_name(levels_up)
    if file.base_name.endswith("__results.json"):  # the layout SYSTEM/RUN__results.json
        return context.system((file.argument, file.get_ancestor_parts()), directory_name, file)
    return context.system(file, _get_stem_prefix(file) or directory_name, file)


def _read_attempt(trial: JsonObject, file: SourceFile) -> Attempt:
    evaluation = trial.parse_field("is_resolved", get_boolean_evaluation)
    failure_mode = trial.find_string("failure_mode")
    state = _STATES_BY_FAILURE_MODE.get(failure_mode) if failure_mode else None
    if evaluation and state == AttemptState.INFRASTRUCTURE:
        state = None  # the tests ran, so the evaluation is valid
    trial_name = find_nonempty_string(trial, "trial_name")
    number_match = _TRIAL_NUMBER.search(trial_name) if trial_name else None
    return Attempt(
        trial.get_string("task_id"),
        file,
        evaluation,
        state,
        repetition=parse_repetition(number_match["number"]) if number_match else None,
        detail=None if failure_mode in ("unset", "none") else failure_mode,
        at=trial.parse_field("trial_started_at", parse_timestamp),
        usage=read_token_usage(trial, "total_input_tokens", "total_output_tokens"),
        seconds=trial.parse_field(
            "trial_ended_at",
            lambda end_time: compute_elapsed_seconds(trial.find_value("trial_started_at"), end_time),
        ),
    )
