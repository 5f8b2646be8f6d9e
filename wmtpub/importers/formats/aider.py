"""Aider's benchmarks: a hidden `.aider.results.json` in the directory of each exercise."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.lenient_fields import find_nonzero_numeric, find_sequence, read_token_usage
from wmtpub.importers.model import Attempt, Run, validate_name
from wmtpub.importers.raw_json import SourceParseError
from wmtpub.importers.source_files import PathParts, SourceFile
from wmtpub.importers.values import count_decimals

_SUMMARY_NAME = "results.txt"
_SUMMARY_LINE = re.compile(r"^\s*(pass_rate_\d+|total_cost|test_cases): *(\d+(?:\.\d+)?)\s*$", re.MULTILINE)

# A polyglot result is at RUN/LANGUAGE/exercises/practice/EXERCISE/.aider.results.json.
_POLYGLOT_DIRECTORIES = ("exercises", "practice")
_POLYGLOT_LANGUAGE_DEPTH = 4
_POLYGLOT_RUN_DEPTH = 5
_FLAT_RUN_DEPTH = 2  # RUN/EXERCISE/.aider.results.json
_GROUPED_RUN_DEPTH = 3  # RUN/GROUP/EXERCISE/.aider.results.json


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is the result of an Aider exercise."""
    return file.base_name == ".aider.results.json"


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add each of `files` to `context` as one attempt, with one run for each benchmark directory."""
    files_by_run: defaultdict[PathParts, list[SourceFile]] = defaultdict(list)
    for file in files:
        files_by_run[file.get_ancestor_parts(_get_run_depth(file))].append(file)
    for run_files in files_by_run.values():
        with context.reading(run_files[0]):
            _read_run(run_files, context)
    context.add_notice(
        "tries", t"Aider's later tries see the failures of earlier ones. They are one attempt, graded last."
    )
    context.exclude_directories(
        files,
        levels_up=1,
        reason="the file is in an exercise, whose .aider.results.json contains the outcome",
    )


def _is_polyglot(file: SourceFile) -> bool:
    exercises_directory = file.get_ancestor_parts(levels_up=2)
    return exercises_directory[-len(_POLYGLOT_DIRECTORIES) :] == _POLYGLOT_DIRECTORIES


def _get_run_depth(file: SourceFile) -> int:
    """Return how many levels above `file` the directory of its run is."""
    if _is_polyglot(file):
        return _POLYGLOT_RUN_DEPTH
    # Users may sort the exercises into subdirectories below the run's summary.
    for run_depth in (_FLAT_RUN_DEPTH, _GROUPED_RUN_DEPTH):
        if file.find_sibling(_SUMMARY_NAME, levels_up=run_depth):
            return run_depth
    return _FLAT_RUN_DEPTH


def _read_run(files: Sequence[SourceFile], context: ImportContext) -> None:
    first_file = files[0]
    run_depth = _get_run_depth(first_file)
    system = context.system(first_file, first_file.get_ancestor_name(run_depth), first_file)
    run = context.run(system, name=None, file=first_file)
    for file in files:
        with context.reading(file):
            _read_exercise(file, run, context)
    _pad_checks(run)
    if summary_file := first_file.find_sibling(_SUMMARY_NAME, levels_up=run_depth):
        _read_summary(summary_file, run, context)


def _read_exercise(file: SourceFile, run: Run, context: ImportContext) -> None:
    result = file.load_object()
    exercise = result.find_value("testcase") or file.get_ancestor_name()
    if _is_polyglot(file):  # exercise names repeat across languages
        language = file.get_ancestor_name(_POLYGLOT_LANGUAGE_DEPTH)
        task = f"{language}/{exercise}"
        context.record_task_metadata(task, file, language=language)
    else:
        task = validate_name(exercise, "task id")
    run.system.record_configuration(
        harness="aider",
        harness_version=result.find_value("commit_hash"),
        model=result.find_value("model"),
        reasoning=result.find_value("reasoning_effort"),
        edit_format=result.find_value("edit_format"),
    )
    attempt = Attempt(
        task,
        file,
        cost=find_nonzero_numeric(result, "cost"),
        usage=read_token_usage(result, "prompt_tokens", "completion_tokens"),
        seconds=result.find_number("duration"),
    )
    if outcomes := find_sequence(result, "tests_outcomes"):
        checks = {
            f"by_try_{try_number}": bool(has_passed) for try_number, has_passed in enumerate(outcomes, 1)
        }
        last_outcome = outcomes[-1]
        attempt.evaluation = {"score": 1 if last_outcome else 0, "out_of": 1, "checks": checks}
    elif "exception" in result:
        attempt.detail = "exception"
    context.add(run, attempt)


def _pad_checks(run: Run) -> None:
    """Repeat each attempt's last outcome up to the largest try count in `run`: Aider stops at a pass."""
    attempt_checks = [attempt.evaluation["checks"] for attempt in run.attempts if attempt.evaluation]
    max_try_count = max(map(len, attempt_checks), default=0)
    for checks in attempt_checks:
        last_outcome = checks[f"by_try_{len(checks)}"]
        for try_number in range(len(checks) + 1, max_try_count + 1):
            checks[f"by_try_{try_number}"] = last_outcome


def _read_summary(file: SourceFile, run: Run, context: ImportContext) -> None:
    """Add to `context` the figures for `run` in `file`, which is the output of `benchmark.py --stats`."""
    summary_text = context.register_source(file).text()
    run.task_count = 0
    number_texts_by_name = dict(_SUMMARY_LINE.findall(summary_text))  # the last line with a name is used
    for name, number_text in number_texts_by_name.items():
        value = float(number_text)
        if name == "total_cost":
            if value:
                context.add_headline(run, file, "cost", value, decimals=4)
        elif math.isinf(value):
            raise SourceParseError(f"`{name}` in {file.base_name}: expected a finite number, got {value}")
        elif name == "test_cases":
            run.task_count = int(value)
        else:
            check_name = f"by_try_{name.removeprefix('pass_rate_')}"
            context.add_headline(run, file, "check", value, count_decimals(value), check_name)
