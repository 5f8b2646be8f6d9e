"""DeepSWE task statistics: the means of each task and configuration, with manifest and leaderboard."""

import math
from collections.abc import Mapping, Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.lenient_fields import (
    get_numeric,
    get_object_items,
    get_scalar,
    read_token_usage,
)
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.raw_json import JsonObject, SourceParseError
from wmtpub.importers.source_files import SourceFile

_PASS_COUNT_TOLERANCE = 0.01  # `pass_rate` is rounded, so its product with `trials` is an approximate integer


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains DeepSWE's task statistics."""
    return {"n_trials", "tasks", "version"} <= file.keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the pooled attempts in `files` to `context`, with any manifest and leaderboard of the import."""
    for file in files:
        with context.reading(file):
            runs_by_system_name = _read_statistics(file, context)
            for other_file in context.files:
                if other_file.suffix != ".json" or other_file.skip_reason:
                    continue
                with context.reading(other_file):
                    if {"task_count", "tasks", "dataset"} <= other_file.keys:
                        _read_manifest(other_file, context)
                    elif {"rows", "n_tasks_in_set"} <= other_file.keys:
                        _read_leaderboard(other_file, runs_by_system_name, context)
    context.add_notice(
        "pooled", t"The source has only each cell's means, so each attempt carries its cell's mean cost."
    )


def _format_system_name(configuration: JsonObject) -> str:
    return f"{configuration.get_value('model')}-{configuration.find_value('reasoning_effort') or 'none'}"


def _read_statistics(file: SourceFile, context: ImportContext) -> dict[str, Run]:
    """Add the attempts in `file` to `context`, and return the runs by system name."""
    runs_by_system_name: dict[str, Run] = {}
    tasks = file.load_object().get_object("tasks")
    for task in tasks:
        for configuration_stats in get_object_items(tasks.get_object(task), "configurations"):
            system_name = _format_system_name(configuration_stats)
            if system_name not in runs_by_system_name:
                system = context.system((file, system_name), system_name, file)
                system.record_configuration(
                    model=configuration_stats.get_value("model"),
                    reasoning=configuration_stats.find_value("reasoning_effort"),
                )
                runs_by_system_name[system_name] = context.run(
                    system, name=None, file=file, tasks=list(tasks)
                )
            prototype = Attempt(
                task,
                file,
                cost=configuration_stats.find_number("avg_cost_usd"),
                usage=read_token_usage(
                    configuration_stats, "avg_input_tokens", "avg_output_tokens", "avg_cache_tokens"
                ),
                seconds=configuration_stats.find_number("avg_duration_seconds"),
            )
            context.add_pooled_attempts(
                runs_by_system_name[system_name],
                prototype,
                _count_passes(configuration_stats),
                configuration_stats.get_value("trials"),
            )
    return runs_by_system_name


def _count_passes(configuration_stats: JsonObject) -> int:
    pass_count = get_numeric(configuration_stats, "pass_rate") * get_numeric(configuration_stats, "trials")
    if not math.isfinite(pass_count) or abs(pass_count - round(pass_count)) > _PASS_COUNT_TOLERANCE:
        raise SourceParseError(
            f"field `{configuration_stats.path}`: expected `pass_rate` * `trials` to be an integer, "
            f"got {pass_count:g}"
        )
    return round(pass_count)


def _read_manifest(file: SourceFile, context: ImportContext) -> None:
    for entry in get_object_items(context.register_source(file).load_object(), "tasks"):
        task = get_scalar(entry, "task_id")
        if isinstance(task, str):  # an id of another type matches no task of the statistics
            context.record_task_metadata(
                task,
                file,
                None,
                entry.data,
                category=entry.find_value("category"),
                repository=entry.find_value("repo"),
                language=entry.find_value("language"),
            )


def _read_leaderboard(
    file: SourceFile, runs_by_system_name: Mapping[str, Run], context: ImportContext
) -> None:
    for row in get_object_items(file.load_object(), "rows"):
        if run := runs_by_system_name.get(_format_system_name(row)):
            context.add_headline(run, file, "passes", row.find_value("n_passed"))
            context.add_headline(run, file, "attempts", row.find_value("n_attempted"))
            context.add_headline(run, file, "mean-cost", row.find_value("mean_cost_usd"), decimals=3)
