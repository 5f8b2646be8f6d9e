"""Dispatch of each source file to the format that recognises it."""

import importlib
from collections.abc import Iterator, Sequence
from typing import cast

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.context import (
    NO_VERDICTS,
    PARSE_ERRORS,
    PLUGIN_PARSE_ERRORS,
    ImportContext,
    ImportFormat,
)
from wmtpub.importers.formats.labels import add_judges_as_candidates
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.unsupported_files import (
    DUPLICATE_RESULTS_REASON,
    UNKNOWN_FORMAT_REASON,
    get_rejection_reason,
)
from wmtpub.importers.values import list_distinct
from wmtpub.util.text import format_truncated_list

ENTRY_POINT_GROUP = "wmtpub.formats"

# Formats that read whole directories come first, and those that add to other formats' rows come after them.
HARNESS_FORMATS = (
    "harbor",
    "terminal-bench",
    "aider",
    "tura",
    "swebench-experiments",
    "swebench",
    "swebench-pro",
    "openhands-index",
    "mini-swe-agent",
    "inspect",
    "swebench-leaderboard",
    "deepswe",
    "terminal-bench-counts",
    "metr",
    "promptfoo",
    "lm-eval",
    "junit",
    "labels",
)
BUILT_IN_FORMATS = (*HARNESS_FORMATS, "table")

UNKNOWN_FORMAT = ProblemCode(
    "import.unknown-format", "docs/formats.md lists the formats, and how to add one."
)


def _load_built_in_format(name: str) -> ImportFormat:
    return cast(ImportFormat, importlib.import_module(f"wmtpub.importers.formats.{name.replace('-', '_')}"))


def _iter_plugin_formats(forced_name: str | None) -> Iterator[tuple[str, ImportFormat]]:
    from importlib.metadata import entry_points

    entry_points_by_name = {
        entry_point.name: entry_point
        for entry_point in entry_points(group=ENTRY_POINT_GROUP)
        if entry_point.name not in BUILT_IN_FORMATS
    }
    if forced_name and forced_name not in entry_points_by_name:
        expected = ", ".join([*BUILT_IN_FORMATS, *sorted(entry_points_by_name)])
        cause = f"unknown format: expected one of {expected}, got {forced_name}"
        raise InputError(UNKNOWN_FORMAT.create_problem(Location("--format"), cause))
    for name in sorted(entry_points_by_name):
        if forced_name in (None, name):
            yield name, entry_points_by_name[name].load()


def _iter_formats(forced_name: str | None) -> Iterator[tuple[str, ImportFormat]]:
    """Lazily load the format `forced_name`, or else all formats: harnesses, plug-ins, then tables."""
    for name in HARNESS_FORMATS:
        if forced_name in (None, name):
            yield name, _load_built_in_format(name)
    if forced_name not in BUILT_IN_FORMATS:
        yield from _iter_plugin_formats(forced_name)
    if forced_name in (None, "table"):
        yield "table", _load_built_in_format("table")


def _is_recognised(import_format: ImportFormat, file: SourceFile, context: ImportContext) -> bool:
    try:
        return import_format.recognises(file)
    except context.parse_errors as error:
        # A truncated file may contain the results of any format, so it is never skipped silently.
        context.skip_file(file, "the file cannot be parsed")
        context.report_exception(error, file)
        return False


def _read_recognised_files(
    import_format: ImportFormat, files: Sequence[SourceFile], context: ImportContext
) -> None:
    recognised_files = [file for file in files if _is_recognised(import_format, file, context)]
    if context.options.format and not recognised_files:
        recognised_files = [file for file in files if file.is_explicit and not file.skip_reason]
    if recognised_files:
        with context.reading(recognised_files[0]):
            import_format.read([context.register_source(file) for file in recognised_files], context)


def _reject_unrecognised_file(file: SourceFile, context: ImportContext) -> None:
    reason = None if context.options.format else get_rejection_reason(file)
    if reason:
        context.reject_ungraded_file(file, reason)
    elif file.is_explicit:
        context.add_problems(UNKNOWN_FORMAT.create_problem(file.get_location(), UNKNOWN_FORMAT_REASON))
    else:
        context.skip_file(file, UNKNOWN_FORMAT_REASON)


def read_source_files(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Read `files` into `context`, each with its format. Raise one `InputError` with all the problems."""
    unread_files = list(files)
    for name, import_format in _iter_formats(context.options.format):
        context.format_name = name
        context.parse_errors = PARSE_ERRORS if name in BUILT_IN_FORMATS else PLUGIN_PARSE_ERRORS
        _read_recognised_files(import_format, unread_files, context)
        unread_files = [file for file in unread_files if not (file.format_name or file.skip_reason)]
        if not unread_files:
            break
    context.parse_errors = PARSE_ERRORS
    for file in unread_files:
        with context.reading(file):
            _reject_unrecognised_file(file, context)
    SourceFile.clear_json_cache()
    if context.labels and not (context.runs or context.problems):
        add_judges_as_candidates(context)
    if not context.problems:
        _check_arguments_have_results(files, context)
    if context.problems:
        raise InputError(list_distinct(context.problems))


def _check_arguments_have_results(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Report to `context` each argument of `files` that contributed no results."""
    has_verdict = any(attempt.evaluation for run in context.runs for attempt in run.attempts)
    for argument in list_distinct(file.argument for file in files):
        argument_files = list(argument.files.values())
        result_files = [
            file
            for file in argument_files
            if file.format_name or file.skip_reason == DUPLICATE_RESULTS_REASON
        ]
        if not result_files:
            _report_skipped_argument(argument_files, context)
        elif not has_verdict:
            cause = "expected at least one attempt with a verdict, got none"
            context.add_problems(NO_VERDICTS.create_problem(result_files[0].get_location(), cause))


def _report_skipped_argument(files: Sequence[SourceFile], context: ImportContext) -> None:
    problems = [
        NO_VERDICTS.create_problem(file.get_location(), file.skip_reason or "")
        for file in files
        if file.skip_reason != UNKNOWN_FORMAT_REASON
    ]
    if not problems:
        file_names = format_truncated_list(file.base_name for file in files)
        location = Location(str(files[0].path.parent))
        problems = [
            UNKNOWN_FORMAT.create_problem(
                location, f"expected at least one file in a known format, got {file_names}"
            )
        ]
    context.add_problems(*problems)
