"""Checks that each attempt ran a frozen, qualified configuration over approved routes (§4, §5.1, §7.1)."""

from collections.abc import Iterator

from wmtpub.core.protocol import qualification, routes
from wmtpub.core.protocol.record_index import RecordIndex, get_assignment
from wmtpub.core.protocol.rows import get_row_key
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import DataTier, Stage
from wmtpub.model.record import Record, filter_records, get_timestamp_date
from wmtpub.model.records import (
    AdjudicationFields,
    AttemptFields,
    CandidateFields,
    ReviewFields,
    RouteFields,
)
from wmtpub.util.text import format_truncated_list

INCOMPLETE_CANDIDATE = ProblemCode(
    "candidate.incomplete", "Declare every configuration key and a route for each actor.", "4"
)
NONCONFORMING_CANDIDATE = ProblemCode(
    "candidate.conformance", "Pass every conformance check before the first attempt.", "4.1"
)
UNQUALIFIED_CANDIDATE = ProblemCode(
    "candidate.unqualified", "Qualify each configuration before its pilot or scored attempts.", "7.1"
)
ROUTE_MISMATCH = ProblemCode(
    "route.swapped", "A different route is a different configuration. Start a new comparison.", "4.2"
)
UNAPPROVED_ROUTE = ProblemCode(
    "route.unapproved", "Record an approval that covers all nine topics, for that date and tier.", "5.1"
)
MISSING_ATTEMPT_METADATA = ProblemCode(
    "attempt.unrecorded", "Record the start time and the sandbox of each attempt.", "5.2"
)
ACTOR_NOT_ALLOWED = ProblemCode(
    "workflow.actor", "Use a planner only in arms B and C, and an advisor only in arm C.", "7.6"
)

_ALLOWED_ARMS_BY_ACTOR = {"planner": ("B", "C"), "advisor": ("C",)}


def check_route_approval(
    record_index: RecordIndex,
    record: Record[AttemptFields] | Record[ReviewFields] | Record[AdjudicationFields],
    route: Record[RouteFields],
) -> Iterator[Problem]:
    """Yield a problem unless `record_index` has an approval of `route` that precedes and covers `record`."""
    date = get_timestamp_date(record.fields["at"])
    tier = get_assignment(record).get_parent(record_types.TASK).fields.get("tier", DataTier.CONFIDENTIAL)
    approvals = record_index.get_children(route, record_types.APPROVAL)
    if not any(
        approval.line < record.line and routes.is_approval_valid(approval, date, tier)
        for approval in approvals
    ):
        yield UNAPPROVED_ROUTE.create_problem(
            record.get_location("at"),
            f"route {route.fields['id']} had no approval for {tier} tasks on {date}, "
            f"when this {record.type} used it",
        )


def _check_configuration(candidate: Record[CandidateFields]) -> Iterator[Problem]:
    configuration = candidate.fields["configuration"]
    missing_items = [key for key in routes.REQUIRED_CONFIGURATION_KEYS if key not in configuration]
    actors = ("worker", *candidate.fields.get("actors", ()))
    missing_items += [f"{actor} route" for actor in actors if not routes.find_actor_route(candidate, actor)]
    if missing_items:
        yield INCOMPLETE_CANDIDATE.create_problem(
            candidate.get_location("configuration"),
            f"candidate {candidate.fields['id']} lacks {format_truncated_list(missing_items, max_items=10)}",
        )


def _check_conformance(
    tournament: Tournament, candidate: Record[CandidateFields], first_attempt: Record[AttemptFields]
) -> Iterator[Problem]:
    candidate_id = candidate.fields["id"]
    earlier_records = [
        conformance
        for conformance in tournament.get_children(candidate, record_types.CONFORMANCE)
        if conformance.line < first_attempt.line
    ]
    if earlier_records:
        conformance = earlier_records[-1]
        check_results = conformance.fields["checks"]
        failed_checks = sorted(name for name, has_passed in check_results.items() if not has_passed)
        if failed_checks:
            yield NONCONFORMING_CANDIDATE.create_problem(
                conformance.get_location("checks"),
                f"candidate {candidate_id} failed conformance checks: {format_truncated_list(failed_checks)}",
            )
    elif not routes.lacks_guarantee(first_attempt, "conformance"):
        yield NONCONFORMING_CANDIDATE.create_problem(
            first_attempt.get_location(),
            f"candidate {candidate_id} began with no conformance record: "
            f"expected one before line {first_attempt.line}",
        )


def _check_prerequisites(tournament: Tournament) -> Iterator[Problem]:
    """Check conformance and qualification at each candidate's first attempt after the qualification stage."""
    qualifying_evaluations = qualification.find_qualifying_evaluations(tournament)
    requires_qualification = qualification.requires_qualification(tournament)
    checked_candidates: set[Record] = set()
    for attempt in tournament.get_records(record_types.ATTEMPT):
        assignment = attempt.get_parent(record_types.ASSIGNMENT)
        candidate = assignment.get_parent(record_types.CANDIDATE)
        if assignment.fields["stage"] == Stage.QUALIFICATION or candidate in checked_candidates:
            continue
        checked_candidates.add(candidate)
        yield from _check_conformance(tournament, candidate, attempt)
        evaluation = qualifying_evaluations.get(candidate.fields["id"])
        if requires_qualification and (evaluation is None or evaluation.line > attempt.line):
            actual = "none" if evaluation is None else f"line {evaluation.line}"
            yield UNQUALIFIED_CANDIDATE.create_problem(
                attempt.get_location(),
                f"candidate {candidate.fields['id']} had not qualified when this attempt began: "
                f"expected a qualifying evaluation before line {attempt.line}, got {actual}",
            )


def _check_attempt_routes(tournament: Tournament, attempt: Record[AttemptFields]) -> Iterator[Problem]:
    assignment = attempt.get_parent(record_types.ASSIGNMENT)
    if missing_fields := [f"`{field}`" for field in ("at", "sandbox") if field not in attempt.fields]:
        yield MISSING_ATTEMPT_METADATA.create_problem(
            attempt.get_location(),
            f"an attempt of {get_row_key(assignment)} lacks {' and '.join(missing_fields)}",
        )
        return
    candidate = assignment.get_parent(record_types.CANDIDATE)
    for route in filter_records(candidate.parents, record_types.ROUTE):
        yield from check_route_approval(tournament, attempt, route)
    arm = assignment.fields.get("arm")
    for call in tournament.get_children(attempt, record_types.CALL):
        actor = call.fields["actor"]
        actual_route = call.get_parent(record_types.ROUTE)
        expected_route = routes.find_actor_route(candidate, actor)
        if actual_route is not expected_route:
            expected_id = expected_route.fields["id"] if expected_route else "none"
            yield ROUTE_MISMATCH.create_problem(
                call.get_location("parents"),
                f"route mismatch for the {actor} of candidate {candidate.fields['id']}: "
                f"expected {expected_id}, got {actual_route.fields['id']}",
            )
        allowed_arms = _ALLOWED_ARMS_BY_ACTOR.get(actor)
        if allowed_arms and arm not in allowed_arms:
            yield ACTOR_NOT_ALLOWED.create_problem(
                call.get_location("actor"),
                f"{get_row_key(assignment)} has a call by the {actor}: "
                f"expected arm {' or '.join(allowed_arms)}, got {arm or 'none'}",
            )


def check_candidate_identity(tournament: Tournament) -> Iterator[Problem]:
    """Yield the problems in the configurations, prerequisites and routes in `tournament`."""
    for candidate in tournament.get_records(record_types.CANDIDATE):
        yield from _check_configuration(candidate)
    yield from _check_prerequisites(tournament)
    for attempt in tournament.get_records(record_types.ATTEMPT):
        yield from _check_attempt_routes(tournament, attempt)
