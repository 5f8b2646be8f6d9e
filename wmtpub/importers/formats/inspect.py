"""Inspect logs, `.eval` and `.json`, and those that the R package vitals writes."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from wmtpub.importers.context import SOURCE_CONFLICT, ImportContext
from wmtpub.importers.formats.inspect_log import InspectLog, load_inspect_log
from wmtpub.importers.formats.inspect_samples import (
    ScoreSelector,
    find_stated_mean,
    read_sample_attempt,
    select_score,
)
from wmtpub.importers.formats.lenient_fields import (
    find_items,
    find_nonzero_integer,
    find_nonzero_numeric,
    find_scalar,
    get_numeric,
    get_scalar,
    is_numeric,
)
from wmtpub.importers.model import Attempt, Run, System
from wmtpub.importers.raw_json import JsonObject, SourceParseError
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.unsupported_files import DUPLICATE_RESULTS_REASON
from wmtpub.importers.values import parse_timestamp, strip_paths

_RECORDED_SETTINGS = ("temperature", "top_p", "max_tokens", "reasoning_tokens")
_RECORDED_LIMITS = ("message_limit", "token_limit", "turn_limit", "working_limit", "cost_limit")


class _LogEntry(NamedTuple):
    """A log, with the validated header fields that order it and assign it to a system."""

    log: InspectLog
    created_at: str
    suite: str  # a `task` in Inspect
    model: str
    variant: str

    @property
    def model_key(self) -> Hashable:
        """The key that the logs of one model in one directory share."""
        return self.log.file.argument, self.log.file.get_ancestor_parts(), self.model


class _RunLog(NamedTuple):
    run: Run
    log: InspectLog


# The latest run and log of each system and `task_id`.
type _LatestRuns = dict[tuple[System, Hashable], _RunLog]


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is an Inspect log."""
    return file.suffix == ".eval" or {"eval", "version", "status"} <= file.keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the samples of the logs `files` to `context`, oldest log first."""
    entries = sorted(_load_scored_logs(files, context), key=lambda entry: entry.created_at)
    variants_by_model_and_suite: defaultdict[tuple[Hashable, str], set[str]] = defaultdict(set)
    for entry in entries:
        variants_by_model_and_suite[entry.model_key, entry.suite].add(entry.variant)
    models_with_variants = {
        model_key for (model_key, _), variants in variants_by_model_and_suite.items() if len(variants) > 1
    }
    has_several_suites = len({entry.suite for entry in entries}) > 1
    latest_runs: _LatestRuns = {}
    for entry in entries:
        with context.reading(entry.log.file):
            has_variants = entry.model_key in models_with_variants
            system = _get_or_create_system(entry, has_variants, context)
            task_prefix = f"{entry.suite}/" if has_several_suites else ""
            run = _get_or_create_run(entry, system, task_prefix, latest_runs, context)
            _read_log(entry, run, task_prefix, context)


def _load_scored_logs(files: Sequence[SourceFile], context: ImportContext) -> list[_LogEntry]:
    entries = []
    for file in files:
        with context.reading(file):
            log = load_inspect_log(file)
            if not log.samples:
                context.reject_ungraded_file(
                    file, "the log contains no samples, and therefore no per-task results"
                )
            elif not any(sample.scores or sample.fields.find_value("error") for sample in log.samples):
                context.reject_ungraded_file(
                    file, "the log's samples have no scores; run `inspect score` on the log"
                )
            else:
                suite = str(get_scalar(log.spec, "task"))
                model = log.spec.get_string("model")
                created_at = log.created_at or ""  # an undated log sorts first
                entries.append(_LogEntry(log, created_at, suite, model, log.variant))
    return entries


def _get_or_create_system(entry: _LogEntry, has_variants: bool, context: ImportContext) -> System:
    log = entry.log
    label = strip_paths(entry.model)
    variant = ""
    if has_variants:
        label += f"+{log.solver_name}"
        variant = entry.variant
    system = context.system((entry.model_key, variant), label, log.file, entry.model)
    settings = log.generation_settings
    system.record_configuration(
        model=entry.model,
        harness=log.solver_name,
        reasoning=settings.get("reasoning_effort"),
        **{name: settings.get(name) for name in _RECORDED_SETTINGS},
        **{name: log.config.find_value(name) for name in _RECORDED_LIMITS},
        timeout_seconds=log.config.find_value("time_limit"),
    )
    return system


def _get_or_create_run(
    entry: _LogEntry, system: System, task_prefix: str, latest_runs: _LatestRuns, context: ImportContext
) -> Run:
    # `eval-retry` writes a new log with the same `task_id`, and copies the completed samples into it.
    log = entry.log
    key = system, find_scalar(log.spec, "task_id")
    latest_run_log = latest_runs.get(key)
    if latest_run_log and _is_continuation(log, previous_log=latest_run_log.log):
        run = latest_run_log.run
    else:
        repetitions = find_nonzero_integer(log.config, "epochs") or 1
        run = context.run(system, log.file.stem, log.file, repetitions=repetitions, suite=entry.suite)
        _declare_tasks(run, log, task_prefix)
    latest_runs[key] = _RunLog(run, log)
    return run


def _is_continuation(log: InspectLog, previous_log: InspectLog) -> bool:
    if previous_log.header.find_value("status") != "success":
        return True
    return previous_log.spec.get_value("run_id") == log.spec.get_value("run_id")


def _declare_tasks(run: Run, log: InspectLog, task_prefix: str) -> None:
    dataset = log.spec.find_object("dataset")
    listed_tasks = [f"{task_prefix}{sample_id}" for sample_id in find_items(dataset, "sample_ids")]
    present_tasks = {f"{task_prefix}{sample.fields.get_value('id')}" for sample in log.samples}
    limit = log.config.find_value("limit")
    if isinstance(limit, list) and len(limit) != 2:
        path = log.config.get_path("limit")
        raise SourceParseError(f"field `{path}`: expected an array of 2 items, got {len(limit)}")
    if listed_tasks and present_tasks <= set(listed_tasks):
        run.tasks = listed_tasks
    elif not log.config.find_value("sample_id"):  # vitals lists row numbers instead of sample ids
        run.task_count = len(listed_tasks) or _count_selected_samples(dataset, log.config)
        run.tasks = sorted(present_tasks) if len(present_tasks) == run.task_count else None


def _count_selected_samples(dataset: JsonObject, config: JsonObject) -> int:
    """Count the samples of `dataset` within the `limit` of `config`, which is a count or a range."""
    dataset_size = find_nonzero_numeric(dataset, "samples")
    limit = config.find_value("limit")
    if isinstance(limit, list):
        limit_range = JsonObject(dict(zip(("start", "stop"), limit, strict=True)), config.get_path("limit"))
        start_index = get_numeric(limit_range, "start")
        stop_index = get_numeric(limit_range, "stop")
    else:
        start_index = 0
        sample_limit = find_nonzero_numeric(config, "limit") or dataset_size
        if sample_limit is None:
            return 0
        stop_index = sample_limit
    if dataset_size is not None:
        stop_index = min(stop_index, dataset_size)
    sample_count = max(stop_index - start_index, 0)
    if not math.isfinite(sample_count):
        raise SourceParseError(f"invalid sample count: expected a finite number, got {sample_count}")
    return int(sample_count)


def _read_log(entry: _LogEntry, run: Run, task_prefix: str, context: ImportContext) -> None:
    log = entry.log
    selector = select_score(log, context)
    previous_attempt_count = len(run.attempts)
    _add_new_attempts(log, run, task_prefix, selector, context)
    if len(run.attempts) == previous_attempt_count:
        context.skip_file(log.file, DUPLICATE_RESULTS_REASON)
        return
    status = log.header.data.get("status", "started")
    run.is_finished = status == "success"
    if not run.is_finished:
        context.add_notice("unfinished", t"A log of {entry.suite} ended as `{status}`.", run.system, log.file)
    stated_mean = find_stated_mean(log, selector)
    if is_numeric(stated_mean):
        max_score = context.options.max_harness_score
        percentage = (
            stated_mean if stated_mean > max_score else 100 * stated_mean / max_score
        )  # vitals states a percentage
        context.add_headline(run, log.file, "observed-score", percentage, decimals=4)


def _add_new_attempts(
    log: InspectLog, run: Run, task_prefix: str, selector: ScoreSelector, context: ImportContext
) -> None:
    """Add the samples of `log` to `run` in `context`, except copies from an earlier log of the run.

    `task_prefix` and `selector` are as for `read_sample_attempt`.
    """
    earlier_attempts = {(attempt.task, attempt.repetition): attempt for attempt in run.attempts}
    started_at = log.header.find_object("stats").parse_field("started_at", parse_timestamp) or log.created_at
    for sample in log.samples:
        attempt = read_sample_attempt(sample, task_prefix, selector, log.file, context)
        attempt.at = attempt.at or started_at
        earlier_attempt = earlier_attempts.get((attempt.task, attempt.repetition))
        if earlier_attempt is None:
            context.add(run, attempt)
        elif earlier_attempt.evaluation:
            if earlier_attempt.evaluation != attempt.evaluation:
                _report_score_conflict(earlier_attempt, attempt, context)
        elif attempt.evaluation or attempt.label != earlier_attempt.label:
            attempt.is_retry = True
            context.add(run, attempt)


def _report_score_conflict(earlier_attempt: Attempt, attempt: Attempt, context: ImportContext) -> None:
    cause = (
        f"evaluation mismatch for sample {attempt.task}: expected {earlier_attempt.evaluation} as in "
        f"{earlier_attempt.location}, a log of the same run, got {attempt.evaluation}"
    )
    context.add_problems(SOURCE_CONFLICT.create_problem(attempt.location, cause))
