"""lm-evaluation-harness: `samples_TASK_DATE.jsonl`, with `results_DATE.json` in the same directory."""

import re
from collections.abc import Iterable, Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.lenient_fields import find_items, find_nonempty_string, is_numeric
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.notice_text import build_list_template
from wmtpub.importers.raw_json import JsonObject, SourceParseError
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import parse_timestamp, strip_paths
from wmtpub.util.text import format_truncated_list

_FILE_STEM = re.compile(r"(?:samples_)?(?P<suite>.+?)(?:_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+))?")


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains the samples of an lm-evaluation-harness task."""
    return {"doc_id", "filtered_resps"} <= file.row_keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add each of `files` to `context` as one run."""
    has_several_suites = len({suite for suite, _ in map(_parse_file_stem, files)}) > 1
    for file in files:
        with context.reading(file):
            _read_samples(file, has_several_suites, context)


def _parse_file_stem(file: SourceFile) -> tuple[str, str | None]:
    """Return the suite (a `task` in the harness) and the date in the name of `file`."""
    stem_match = _FILE_STEM.fullmatch(file.stem)
    return (stem_match["suite"], stem_match["date"]) if stem_match else (file.stem, None)


def _create_run(file: SourceFile, summary: JsonObject, task_prefix: str, context: ImportContext) -> Run:
    suite, date = _parse_file_stem(file)
    config = summary.find_object("config")
    model = find_nonempty_string(summary, "model_name") or file.get_ancestor_name()
    identity = (
        file.argument,
        file.get_ancestor_parts(),
        model,
        str(config.find_value("model_args")),
        str(config.find_value("gen_kwargs")),
    )
    system = context.system(identity, strip_paths(model), file, model)
    system.record_configuration(
        model=model,
        harness="lm-eval",
        harness_version=summary.find_value("lm_eval_version"),
        **{f"{task_prefix}shots": summary.find_object("n-shot").find_value(suite)},
    )
    document_count = summary.find_object("n-samples").find_object(suite).find_integer("effective")
    run = context.run(
        system, f"{suite} {date}" if date else suite, file, task_count=document_count, suite=suite
    )
    if document_count and config.find_value("limit"):  # a limit selects the first documents
        run.tasks = [f"{task_prefix}{index}" for index in range(document_count)]
    return run


def _read_samples(file: SourceFile, has_several_suites: bool, context: ImportContext) -> None:
    suite, date = _parse_file_stem(file)
    task_prefix = f"{suite}/" if has_several_suites else ""
    summary_name = f"results_{date}.json" if date else "results.json"
    summary_file, summary = context.load_sibling_object(file, summary_name)
    stated_metrics = summary.find_object("results").find_object(suite)
    run = _create_run(file, summary, task_prefix, context)
    has_unix_time = isinstance(summary.find_value("date"), int | float)
    started_at = summary.parse_field("date", parse_timestamp) if has_unix_time else None
    # A metric's full name is `metric,filter`, and a document has one row for each filter.
    # The keys of `metric_names` are an ordered set.
    metric_names = dict.fromkeys(name for name in stated_metrics if "," in name and "_stderr," not in name)
    selected_name = ""
    for line, value in file.iter_json_rows():
        with context.reading(file, line):
            row = JsonObject(value)
            for metric in find_items(row, "metrics"):
                metric_names[f"{metric},{row.data.get('filter', 'none')}"] = None
            selected_name = selected_name or _select_metric(metric_names, context.options.scorer)
            selected_metric, _, selected_filter = selected_name.partition(",")
            if row.data.get("filter", selected_filter) == selected_filter:
                attempt = _read_attempt(row, selected_metric, task_prefix, file, line, context)
                attempt.at = started_at
                context.add(run, attempt)
    if len(metric_names) > 1:
        names_template = build_list_template(metric_names, max_items=10)
        outcome_name = selected_name or "None"  # no metric is selected if the file has no valid row
        context.add_notice("scorer", t"The metrics are {names_template}. The outcome is {outcome_name}.")
    stated_mean = stated_metrics.find_value(selected_name)
    if summary_file and is_numeric(stated_mean):
        context.add_headline(
            run, summary_file, "score", 100 * stated_mean / context.options.max_harness_score
        )


def _read_attempt(
    row: JsonObject, metric: str, task_prefix: str, file: SourceFile, line: int | None, context: ImportContext
) -> Attempt:
    task = f"{task_prefix}{row.get_value('doc_id')}"
    document = row.find_object("doc").data if context.options.task_fields else None
    context.record_task_metadata(
        task, file, line, document, version=row.find_value("doc_hash"), subset=task_prefix.removesuffix("/")
    )
    score = row.find_value(metric)
    if not isinstance(score, (int, float)):
        raise row.create_error(metric, "a score for each document (a plan's `scorer` selects the metric)")
    return Attempt(task, file, context.graded(score, row.data), line=line, repetition=1)


def _select_metric(metric_names: Iterable[str], scorer: str | None) -> str:
    """Return the first of the full `metric_names` that matches `scorer`, which may omit the filter."""
    if scorer and "," in scorer:
        return scorer
    for name in metric_names:
        metric, _, _ = name.partition(",")
        if scorer in (None, metric):
            return name
    if expected := format_truncated_list(metric_names):
        raise SourceParseError(f"unknown metric: expected one of {expected}, got {scorer}")
    raise SourceParseError("no metric: expected at least one in `metrics` or in the results file, got none")
