"""METR's runs: one JSON line for each run, under the alias of its system."""

from collections.abc import Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.raw_json import JsonObject
from wmtpub.importers.row_assignment import DUPLICATE_RESULT
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import compute_elapsed_seconds, parse_timestamp
from wmtpub.model.enums import AttemptState

_STATES_BY_ERROR_SOURCE = {
    "usageLimits": AttemptState.LIMIT_EXCEEDED,
    "agent": AttemptState.EXIT_ERROR,
    "server": AttemptState.INFRASTRUCTURE,
}


def recognises(file: SourceFile) -> bool:
    """Return whether `file` contains METR's runs."""
    return {"alias", "task_id", "task_family", "run_id"} <= file.row_keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add each row of `files` to `context` as one attempt."""
    score_field = context.options.scorer or "score_binarized"
    context.add_notice("scorer", t"The outcome is `{score_field}`, and each run is a repetition.")
    runs_by_alias: dict[str, Run] = {}
    attempts_by_label: dict[str | None, Attempt] = {}
    for file in files:
        with context.reading(file):
            for line, value in file.iter_json_rows():
                with context.reading(file, line):
                    row = JsonObject(value)
                    alias = row.get_string("alias")
                    if alias not in runs_by_alias:
                        runs_by_alias[alias] = context.run(
                            context.system(alias, alias, file), name=None, file=file
                        )
                    runs_by_alias[alias].system.record_configuration(
                        model=row.find_value("model"), harness=row.find_value("scaffold")
                    )
                    attempt = _read_attempt(row, score_field, file, line, context)
                    first_attempt = attempts_by_label.setdefault(attempt.label, attempt)
                    if first_attempt is not attempt:
                        cause = (
                            f"duplicate `run_id` {attempt.label}: "
                            f"the previous result is at {first_attempt.location}"
                        )
                        context.add_problems(DUPLICATE_RESULT.create_problem(attempt.location, cause))
                    context.add(runs_by_alias[alias], attempt)


def _read_attempt(
    row: JsonObject, score_field: str, file: SourceFile, line: int | None, context: ImportContext
) -> Attempt:
    task = row.get_string("task_id")
    context.record_task_metadata(task, file, line, row.data, family=row.get_value("task_family"))
    attempt = Attempt(task, file, line=line, label=str(row.get_value("run_id")))
    if row.get_value(score_field) is not None:
        attempt.evaluation = row.parse_field(score_field, lambda score: context.graded(score, row.data))
    attempt.detail = row.find_string("fatal_error_from")
    state = _STATES_BY_ERROR_SOURCE.get(attempt.detail) if attempt.detail else None
    attempt.state = None if attempt.evaluation and state == AttemptState.INFRASTRUCTURE else state
    attempt.at = row.parse_field("started_at", parse_timestamp)
    attempt.seconds = _read_duration(row)
    attempt.cost = row.find_number("generation_cost") or row.find_number("dollar_equivalent")
    if token_count := row.find_number("tokens_count") or row.find_number("total_tokens"):
        attempt.usage = {"unclassified": round(token_count)}
    return attempt


def _read_duration(row: JsonObject) -> float | None:
    start_time = row.find_value("started_at")
    # A human baseline run starts at 0, so its end is its duration in milliseconds.
    if start_time == 0 and row.find_value("completed_at"):
        return row.get_number("completed_at") / 1000
    return row.parse_field("completed_at", lambda end_time: compute_elapsed_seconds(start_time, end_time))
