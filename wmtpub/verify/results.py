"""Compare a bundle's stored results with recomputed ones (§13.2)."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice

from wmtpub.bundle.derivation import build_analysis_context
from wmtpub.core.analysis import registry
from wmtpub.core.analysis.plan_builder import upgrade_plan
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Location, Problem, ProblemCode, WmtpubError
from wmtpub.model.record import RESULTS_PATH
from wmtpub.model.results import AnalysisResultsDict
from wmtpub.util.schema_validation import format_field_path

_REMEDY = "The records do not produce this result. Seal them again, and publish the recomputed results."
RESULTS_MISMATCH = ProblemCode("results.differ", _REMEDY, "13.2")
DENOMINATOR_MISMATCH = ProblemCode("results.denominator", _REMEDY, "9.1")
FAMILIES_MISMATCH = ProblemCode("results.families", _REMEDY, "10")
GATES_MISMATCH = ProblemCode("results.gates", _REMEDY, "8.2")
DECISION_MISMATCH = ProblemCode("results.decision", _REMEDY, "10")
ADOPTION_MISMATCH = ProblemCode("results.adoption", _REMEDY, "7.6")
ADVANCEMENT_MISMATCH = ProblemCode("results.advancement", _REMEDY, "7.4")
CALIBRATION_MISMATCH = ProblemCode("results.calibration", _REMEDY, "7.3")
LICENCE_MISMATCH = ProblemCode("results.licence", _REMEDY, "8.4")
REGISTRATION_MISMATCH = ProblemCode("results.registration", _REMEDY, "5.3")

_CODES_BY_FIELD = {
    "rows": DENOMINATOR_MISMATCH,
    "families": FAMILIES_MISMATCH,
    "eligible": GATES_MISMATCH,
    "gates": GATES_MISMATCH,
}
_CODES_BY_ANALYSIS = {
    "comparisons": DECISION_MISMATCH,
    "workflow": ADOPTION_MISMATCH,
    "screening": ADVANCEMENT_MISMATCH,
    "calibration": CALIBRATION_MISMATCH,
    "judges": LICENCE_MISMATCH,
    "registration": REGISTRATION_MISMATCH,
}
_MAX_REPORTED_DIFFERENCES = 200
_MAX_VALUE_LENGTH = 60
_RESULT_PREFIX_LENGTH = 2  # a path starts with the name of an analysis and the key `result`
_ABSENT = object()

type JsonPath = tuple[str | int, ...]


def _iter_differences(
    actual: object, expected: object, path: JsonPath
) -> Iterator[tuple[JsonPath, object, object]]:
    if isinstance(actual, dict) and isinstance(expected, dict):
        for key in expected | actual:  # the keys of both, in the order of `expected`
            yield from _iter_differences(actual.get(key, _ABSENT), expected.get(key, _ABSENT), (*path, key))
    elif isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            yield from _iter_differences(actual_item, expected_item, (*path, index))
    elif actual != expected or isinstance(actual, bool) != isinstance(expected, bool):
        yield path, actual, expected


def _format_value(value: object) -> str:
    text = "no value" if value is _ABSENT else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[: _MAX_VALUE_LENGTH - len('...')]}..."


def _get_problem_code(path: JsonPath) -> ProblemCode:
    if not path:
        return RESULTS_MISMATCH
    analysis_name = str(path[0])
    for key in path[_RESULT_PREFIX_LENGTH:]:
        if isinstance(key, str) and key in _CODES_BY_FIELD:
            return _CODES_BY_FIELD[key]
    return _CODES_BY_ANALYSIS.get(analysis_name, RESULTS_MISMATCH)


def compare_results(stored_results: object, recomputed_results: Mapping[str, object]) -> Iterator[Problem]:
    """Yield a problem for each value that differs between `stored_results` and `recomputed_results`."""
    differences = islice(_iter_differences(stored_results, recomputed_results, ()), _MAX_REPORTED_DIFFERENCES)
    for path, actual, expected in differences:
        field_path = format_field_path(path)  # empty if the whole document differs
        location = Location(RESULTS_PATH, field=field_path) if field_path else Location(RESULTS_PATH)
        cause = f"result mismatch: expected {_format_value(expected)}, got {_format_value(actual)}"
        yield _get_problem_code(path).create_problem(location, cause)


def _format_decisions(results: AnalysisResultsDict) -> dict[str, str]:
    """Return the decision of each role in `results`, and the adopted arm under the key `workflow`."""
    decisions = {
        comparison["role"]: " ".join([comparison["decision"], *comparison["selected"]])
        for comparison in results["comparisons"]
    }
    if workflow := results["workflow"]:
        decisions["workflow"] = workflow["adopted"]
    return decisions


def compare_with_latest_analyses(tournament: Tournament, results: AnalysisResultsDict) -> Iterator[str]:
    """Yield a note for each decision in `results` that the latest analysis version makes differently.

    The notes are advisory: only the version that `tournament` pins determines its validity. If the latest
    version raises an exception, the only note reports that exception.
    """
    latest_version = registry.get_latest_version()
    if registry.get_pinned_version(tournament.plan).has_same_decision_logic(latest_version):
        return
    try:
        upgraded_tournament = Tournament(upgrade_plan(tournament.plan, latest_version), tournament.records)
        latest_decisions = _format_decisions(build_analysis_context(upgraded_tournament).results)
    except Exception as error:
        reason = error.problems[0].code if isinstance(error, WmtpubError) else type(error).__name__
        yield f"the latest analysis could not be run ({reason}), so its decisions were not compared"
        return
    pinned_decisions = _format_decisions(results)
    for name in sorted(pinned_decisions | latest_decisions):
        if pinned_decisions.get(name) != latest_decisions.get(name):
            decision = latest_decisions.get(name, "no decision")
            yield f"the latest analysis would decide otherwise for {name}: {decision}"
