"""JUnit XML. Each test is a task; or, with `junit: files`, each file is a task and its tests are checks."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from wmtpub.errors import InputError
from wmtpub.importers.context import ImportContext
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.raw_json import SourceParseError, quote_value
from wmtpub.importers.source_files import SOURCE_CORRUPT, PathParts, SourceFile
from wmtpub.importers.values import FAIL_EVALUATION, PASS_EVALUATION, parse_timestamp, sum_if_all_known

# A skip, or an error outside an assertion, does not show that the candidate is at fault.
_EVALUATIONS_BY_TAG = {"failure": FAIL_EVALUATION, "error": None, "skipped": None}
# These file names identify neither a system nor a task, so the directory's name is used.
_GENERIC_STEMS = ("junit", "report", "results", "test-results", "test_results")
_TAG_SEARCH_BYTES = 4096
_MAX_CASE_NAME_LENGTH = 500


class _JunitCase(NamedTuple):
    name: str
    outcome_tag: str | None  # None if the test passed
    seconds: float | None
    started_at: str | None


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is JUnit XML."""
    if file.suffix != ".xml":
        return False
    # Removing the null bytes makes the tag visible in UTF-16 too.
    leading_bytes = file.read_bytes()[:_TAG_SEARCH_BYTES].replace(b"\0", b"")
    return b"<testsuite" in leading_bytes


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the test cases in `files` to `context`."""
    cases_by_directory: defaultdict[PathParts, dict[SourceFile, list[_JunitCase]]] = defaultdict(dict)
    for file in files:
        with context.reading(file):
            if cases := _load_cases(file):
                cases_by_directory[file.get_ancestor_parts()][file] = cases
            else:
                context.reject_ungraded_file(file, "the file contains only totals, and no `testcase` element")
    runs_by_identity: dict[Hashable, Run] = {}
    for cases_by_file in cases_by_directory.values():
        is_split_run = _is_split_run(cases_by_file)
        for file, cases in cases_by_file.items():
            has_generic_stem = file.stem.lower() in _GENERIC_STEMS
            with context.reading(file):
                if context.options.junit == "files":
                    levels_up = 2 if has_generic_stem else 1
                    run = _get_or_create_run(file, levels_up, runs_by_identity, context)
                    task = file.get_ancestor_name() if has_generic_stem else file.stem
                    context.add(run, _build_file_attempt(task, file, cases))
                else:
                    is_directory_run = is_split_run or (has_generic_stem and len(cases_by_file) == 1)
                    levels_up = 1 if is_directory_run else 0
                    run = _get_or_create_run(file, levels_up, runs_by_identity, context)
                    _add_case_attempts(run, file, cases, context)


def _load_cases(file: SourceFile) -> list[_JunitCase]:
    data = file.read_bytes()
    try:
        root_element = ElementTree.fromstring(data)
    except ElementTree.ParseError as error:
        line, _ = error.position
        location = file.get_location(line)
        raise InputError(SOURCE_CORRUPT.create_problem(location, f"invalid XML: {error}")) from error
    except (LookupError, ValueError) as error:
        raise SourceParseError(f"unsupported XML encoding: {error}") from error
    try:
        return list(_iter_cases(root_element, inherited_timestamp=None))
    except RecursionError as error:
        raise SourceParseError("the `testsuite` elements are nested too deeply") from error


def _iter_cases(suite: ElementTree.Element, inherited_timestamp: str | None) -> Iterator[_JunitCase]:
    timestamp = suite.get("timestamp") or inherited_timestamp
    for child_element in suite:
        if child_element.tag == "testsuite":
            yield from _iter_cases(child_element, timestamp)
        elif child_element.tag == "testcase":
            outcome_tag = next(
                (tag for tag in _EVALUATIONS_BY_TAG if child_element.find(tag) is not None), None
            )
            seconds = _parse_seconds(child_element.get("time", ""))
            yield _JunitCase(
                _get_case_name(child_element, suite), outcome_tag, seconds, parse_timestamp(timestamp)
            )


def _get_case_name(case: ElementTree.Element, suite: ElementTree.Element) -> str:
    name = case.get("name")
    if name is None:
        raise SourceParseError(
            "attribute `name` of `testcase`: expected a string, but the attribute is absent"
        )
    if group_name := case.get("classname") or suite.get("name"):
        name = " ".join(f"{group_name}::{name}".split())
    return name[:_MAX_CASE_NAME_LENGTH]


def _parse_seconds(text: str) -> float | None:
    if not text:
        return None
    try:
        # Surefire writes 1,234.5, and some locales write 0,123.
        seconds = float(text.replace(",", "" if "." in text else "."))
    except ValueError:
        seconds = None
    if seconds is None or seconds == -math.inf:  # a sum of both infinities is undefined
        raise SourceParseError(f"attribute `time` of `testcase`: expected seconds, got {quote_value(text)}")
    return seconds


def _is_split_run(cases_by_file: Mapping[SourceFile, Sequence[_JunitCase]]) -> bool:
    """Return whether `cases_by_file` is one run, split by class: its files share no test."""
    name_sets = [{case.name for case in cases} for cases in cases_by_file.values()]
    distinct_names = set().union(*name_sets)
    total_name_count = sum(len(names) for names in name_sets)
    return len(name_sets) > 1 and len(distinct_names) == total_name_count


def _get_or_create_run(
    file: SourceFile, levels_up: int, runs_by_identity: dict[Hashable, Run], context: ImportContext
) -> Run:
    """Return the run of the directory `levels_up` above `file`, or of `file` itself if that is 0.

    A new run is added to `context`, and cached in `runs_by_identity`.
    """
    identity = file.argument, file.parts[: len(file.parts) - levels_up]
    if identity not in runs_by_identity:
        label = file.get_ancestor_name(levels_up) if levels_up else file.stem
        runs_by_identity[identity] = context.run(context.system(identity, label, file), name=None, file=file)
    return runs_by_identity[identity]


def _add_case_attempts(
    run: Run, file: SourceFile, cases: Sequence[_JunitCase], context: ImportContext
) -> None:
    # pytest writes a test twice if its teardown fails too. The first element has the verdict.
    seen_names = set()
    for case in cases:
        attempt = Attempt(
            case.name,
            file,
            _EVALUATIONS_BY_TAG[case.outcome_tag] if case.outcome_tag else PASS_EVALUATION,
            repetition=1,
            is_retry=case.name in seen_names,
            detail=case.outcome_tag,
            at=case.started_at,
            seconds=case.seconds,
        )
        seen_names.add(case.name)
        context.add(run, attempt)


def _build_file_attempt(task: str, file: SourceFile, cases: Sequence[_JunitCase]) -> Attempt:
    """Build one attempt at `task` from the `cases` of `file`. It passes if each one passes or is skipped."""
    failed_names = {case.name for case in cases if case.outcome_tag in ("failure", "error")}
    checks = {case.name: case.name not in failed_names for case in cases if case.outcome_tag != "skipped"}
    seconds = sum_if_all_known(case.seconds for case in cases)
    attempt = Attempt(task, file, at=cases[0].started_at, seconds=seconds)
    if checks:
        attempt.evaluation = {"score": 0 if failed_names else 1, "out_of": 1, "checks": checks}
    return attempt
