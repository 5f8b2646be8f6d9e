"""Checks of a plan's `reports` section. They require no results, so they can run before a freeze."""

from collections.abc import Iterator

from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model.enums import Stage
from wmtpub.model.plan import ReportsDict
from wmtpub.model.record import PLAN_PATH
from wmtpub.util.text import format_truncated_list

UNKNOWN_REPORT_REFERENCE = ProblemCode(
    "reports.unknown-name", "Specify only candidates and populations that the plan defines."
)
REPORT_DECLARATION_CONFLICT = ProblemCode(
    "reports.conflict", "Correct the declaration. docs/reports.md describes each key."
)


def _get_location(field: str) -> Location:
    return Location(PLAN_PATH, field=f"reports.{field}")


def _iter_candidate_references(reports: ReportsDict) -> Iterator[tuple[str, str]]:
    """Yield the field and the candidate id of each reference to a candidate in `reports`."""
    for check_name, candidates in reports.get("graders", {}).items():
        assert isinstance(candidates, list)  # the values of a TypedDict have the static type `object`
        for candidate in candidates:
            yield f"graders.{check_name}", candidate
    for index, contrast in enumerate(reports.get("contrasts", ())):
        for candidate in contrast["pair"]:
            yield f"contrasts[{index}].pair", candidate
    for candidate in reports.get("settings", ()):
        yield "settings", candidate
    governance = reports.get("governance", {})
    for candidate in governance.get("templates", ()):
        yield "governance.templates", candidate
    if "no_op" in governance:
        yield "governance.no_op", governance["no_op"]
    for name, population in reports.get("populations", {}).items():
        excluded_candidates = [
            rule["candidate"] for rule in population.get("exclude", ()) if "candidate" in rule
        ]
        for candidate in (*population.get("candidates", ()), *excluded_candidates):
            yield f"populations.{name}", candidate


def _check_regressions(reports: ReportsDict) -> Iterator[Problem]:
    populations = reports.get("populations", {})
    for name, regression in reports.get("regressions", {}).items():
        location = _get_location(f"regressions.{name}")
        if "population" in regression and regression["population"] not in populations:
            yield UNKNOWN_REPORT_REFERENCE.create_problem(
                location,
                f"no population is named {regression['population']}; "
                f"`reports.populations` defines {format_truncated_list(populations) or 'none'}",
            )
        response = regression.get("response", "score")
        if regression.get("log_response"):
            response = f"log({response})"
        if regression["model"] != "ols" and response != "score":
            yield REPORT_DECLARATION_CONFLICT.create_problem(
                location,
                f"invalid response for a {regression['model']} model: expected score, got {response}",
            )


def _check_acceptance_repetition(plan: Plan, reports: ReportsDict) -> Iterator[Problem]:
    repetition = reports.get("acceptance", {}).get("repetition", 1)
    repetition_counts = [
        bank.repetitions for bank in plan.get_banks(Stage.FINAL) if not bank.repetition_counts
    ]
    if repetition_counts and min(repetition_counts) < repetition:
        yield REPORT_DECLARATION_CONFLICT.create_problem(
            _get_location("acceptance.repetition"),
            f"the final has no repetition {repetition}: expected at most {min(repetition_counts)}",
        )


def _check_contract(plan: Plan) -> Iterator[Problem]:
    non_control_candidates = [candidate for candidate in plan.candidates if candidate not in plan.controls]
    compared_candidates = plan.pair or non_control_candidates
    has_pair = len(compared_candidates) == 2 or bool(plan.get_banks(Stage.SCREENING))
    if not has_pair or plan.incumbent not in compared_candidates:
        yield REPORT_DECLARATION_CONFLICT.create_problem(
            _get_location("contract"),
            "a contract needs a `pair`, one of which is the `incumbent`; "
            f"got candidates {format_truncated_list(compared_candidates) or 'none'} "
            f"and incumbent {plan.incumbent or 'none'}",
        )


def check_report_declarations(plan: Plan) -> Iterator[Problem]:
    """Yield the unknown names and the conflicts in the `reports` section of `plan`."""
    reports = get_report_settings(plan)
    for field, candidate in _iter_candidate_references(reports):
        if candidate not in plan.candidates:
            yield UNKNOWN_REPORT_REFERENCE.create_problem(
                _get_location(field),
                f"unknown candidate {candidate}; expected one of {format_truncated_list(plan.candidates)}",
            )
    yield from _check_regressions(reports)
    yield from _check_acceptance_repetition(plan, reports)
    if "contract" in reports:
        yield from _check_contract(plan)
