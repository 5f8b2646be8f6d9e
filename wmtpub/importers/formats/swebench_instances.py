"""Handling of SWE-bench instances that several formats share."""

import re
from collections.abc import Iterable

from wmtpub.importers.context import ImportContext
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.raw_json import JsonObject
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import get_boolean_evaluation

_INSTANCE_ID = re.compile(
    r"(?:instance_)?(?P<owner>[\w.-]+?)__(?P<repository>[\w.-]+?)-(?:\d+|[0-9a-f]{40}(?:-v\w+)?)"
)


def record_instance_repositories(tasks: Iterable[str], file: SourceFile, context: ImportContext) -> None:
    """Record in `context` the repository with which each id in `tasks` begins, citing `file`."""
    for task in tasks:
        if task not in context.tasks and (id_match := _INSTANCE_ID.fullmatch(task)):
            context.record_task_metadata(
                task, file, repository=f"{id_match['owner']}/{id_match['repository']}"
            )


def has_instance_results(document: JsonObject) -> bool:
    """Return whether the first value of `document` is an object with the field `resolved`."""
    first_result = next(iter(document.data.values()), None)
    return isinstance(first_result, dict) and "resolved" in first_result


def add_instance_results(results: JsonObject, run: Run, file: SourceFile, context: ImportContext) -> None:
    """Add `results` of `file`, which maps each instance to `resolved` and `cost`, to `run` in `context`."""
    for task in results.data:
        result = results.get_object(task)
        evaluation = get_boolean_evaluation(result.get_value("resolved"))
        context.add(run, Attempt(task, file, evaluation, cost=result.find_number("cost")))
    record_instance_repositories(results.data, file, context)
