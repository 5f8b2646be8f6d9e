"""Tura's benchmark: a `harness-report.json` for each run, and its run-level CSV files."""

import re
from collections.abc import Mapping, Sequence

from wmtpub.importers.cells import parse_cell, parse_nonnegative_number
from wmtpub.importers.context import SOURCE_CONFLICT, ImportContext
from wmtpub.importers.formats.lenient_fields import (
    get_nullable_string,
    get_numeric,
    get_object_items,
    parse_repetition,
)
from wmtpub.importers.model import Attempt, Run, validate_name
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.table_reader import read_grids
from wmtpub.importers.values import build_token_usage, filter_scalar_values

_REPORT_SCHEMA_PREFIX = "tura.benchmark.harness-report."
_IDENTIFYING_COLUMNS = (b"agent_id", b"run_id", b"agent_group", b"checks")
_REQUIRED_COLUMNS = {"run_id", "agent_id", "task", "passed", "checks"}
_RUN_NUMBER = re.compile(r"-run-0*(?P<number>[1-9]\d*)$")
_HEADER_SEARCH_BYTES = 2000
_CONTRACT_DIRECTORIES = ("metadata", "contracts")  # between a run's directory and its report


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is a Tura harness report or run table."""
    if file.suffix == ".csv":
        leading_bytes = file.read_bytes()[:_HEADER_SEARCH_BYTES]
        return all(column in leading_bytes for column in _IDENTIFYING_COLUMNS)
    if not (file.base_name.endswith("harness-report.json") and "schema" in file.keys):
        return False
    return _REPORT_SCHEMA_PREFIX in str(file.load_object().get_value("schema"))


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the reports and the tables in `files` to `context`."""
    reader = _TuraReader(context)
    report_files = [file for file in files if file.suffix == ".json"]
    for file in report_files:
        with context.reading(file):
            reader.read_report(file)
    for file in files:
        if file.suffix == ".csv":
            with context.reading(file):
                reader.read_table(file)
    contract_files = [file for file in report_files if _is_in_contract_directory(file)]
    context.exclude_directories(
        contract_files,
        levels_up=len(_CONTRACT_DIRECTORIES) + 1,
        reason="the file is in a Tura run, whose harness report contains the outcome",
    )


def _is_in_contract_directory(file: SourceFile) -> bool:
    return file.get_ancestor_parts()[-len(_CONTRACT_DIRECTORIES) :] == _CONTRACT_DIRECTORIES


class _TuraReader:
    """Merges a report and a table row with the same run id into one attempt.

    The score is the number of assertions that passed. A task without assertions is unscored.
    """

    def __init__(self, context: ImportContext) -> None:
        self._context = context
        self._runs_by_agent: dict[str, Run] = {}
        self._attempts_by_agent_and_run_id: dict[tuple[str, str], Attempt] = {}

    def read_report(self, file: SourceFile) -> None:
        """Read the report in `file`. Its `partial` score is ignored: it can be high when all targets fail."""
        report = file.load_object()
        attempt = Attempt(report.get_string("taskId"), file, label=get_nullable_string(report, "runId"))
        score = report.get_object("score")
        if score.get_value("total"):
            checks = {
                validate_name(rule.get_value("id"), "rule id"): rule.get_value("passed") is True
                for rule in get_object_items(report, "results")
            }
            attempt.evaluation = {
                "score": get_numeric(score, "passed"),
                "out_of": score.get_number("total"),
                "checks": checks,
            }
        else:
            attempt.detail = "unscored"
        self._merge_attempt(report.get_string("agentId"), report.find_value("category"), attempt)

    def read_table(self, file: SourceFile) -> None:
        """Read each row of the CSV `file`."""
        for grid in read_grids(file, _REQUIRED_COLUMNS.issubset):
            for line, cells in grid.rows:
                with self._context.reading(file, line):
                    self._read_row(dict(zip(grid.header, cells, strict=True)), file, line)

    def _read_row(self, row: Mapping[str, str], file: SourceFile, line: int) -> None:
        attempt = Attempt(row["task"], file, line=line, label=row["run_id"])
        pass_count = _find_number(row, "passed")
        if check_count := _find_number(row, "checks"):
            attempt.evaluation = {"score": 0 if pass_count is None else pass_count, "out_of": check_count}
        attempt = self._merge_attempt(row["agent_id"], row.get("category"), attempt)
        system = self._runs_by_agent[row["agent_id"]].system
        system.record_configuration(
            harness=row.get("agent_group"), model=row.get("model"), reasoning=row.get("effort")
        )
        if row.get("usage_available", "true").lower() == "true":
            attempt.cost = _find_number(row, "cost_usd")
            attempt.usage = build_token_usage(
                prompt=_find_number(row, "input_tokens"),
                completion=_find_number(row, "output_tokens"),
                cache_read=_find_number(row, "cached_input_tokens"),
                cache_write=_find_number(row, "cache_write_tokens"),
                reasoning=_find_number(row, "reasoning_tokens"),
            )
        exclusion_reason = row.get("exclusion_reason")
        measures = filter_scalar_values(
            {"rounds": _find_number(row, "rounds"), "exclusion_reason": exclusion_reason}
        )
        if attempt.evaluation and measures:
            attempt.evaluation["measures"] = measures
        if exclusion_reason:
            self._context.add_notice(
                "excluded", t"Runs that the source left out of its own table are counted here.", system
            )

    def _merge_attempt(self, agent: str, category: object, attempt: Attempt) -> Attempt:
        """Add `attempt` for `agent` unless its run id is known, and record `category` as its task's subset.

        Return the attempt that has that run id.
        """
        context = self._context
        file = attempt.file
        context.record_task_metadata(
            attempt.task, file, attempt.line, subset=category, unscored=None if attempt.evaluation else True
        )
        if agent not in self._runs_by_agent:
            self._runs_by_agent[agent] = context.run(context.system(agent, agent, file), name=None, file=file)
        run_id = "" if attempt.label is None else attempt.label
        existing_attempt = self._attempts_by_agent_and_run_id.setdefault((agent, run_id), attempt)
        if existing_attempt is attempt:
            # The number comes from the run id, since an embedded source report may state a different one.
            number_match = _RUN_NUMBER.search(run_id)
            attempt.repetition = parse_repetition(number_match["number"]) if number_match else None
            context.add(self._runs_by_agent[agent], attempt)
        elif _get_score(existing_attempt) != _get_score(attempt):
            cause = (
                f"score mismatch for run {run_id}: expected {_format_score(existing_attempt)} as in "
                f"{existing_attempt.location}, got {_format_score(attempt)}"
            )
            context.add_problems(SOURCE_CONFLICT.create_problem(attempt.location, cause))
        elif file is not existing_attempt.file:
            existing_attempt.extra_files += (file,)
        return existing_attempt


def _get_score(attempt: Attempt) -> tuple[float, float] | None:
    evaluation = attempt.evaluation
    return (evaluation["score"], evaluation["out_of"]) if evaluation else None


def _format_score(attempt: Attempt) -> str:
    score = _get_score(attempt)
    if score is None:
        return "no score"
    pass_count, check_count = score
    return f"{pass_count} of {check_count}"


def _find_number(row: Mapping[str, str], column: str) -> float | None:
    if not row.get(column):
        return None
    return parse_cell(row, column, lambda text: parse_nonnegative_number(text, decimal_separator="."))
