"""Checks that no row has an unauthorized attempt, and that no failure is misclassified (§9.1 to §9.3)."""

from collections.abc import Iterator
from itertools import pairwise

from wmtpub.core.protocol import routes
from wmtpub.core.protocol.grading import AttemptResult
from wmtpub.core.protocol.plan import RowKey
from wmtpub.core.protocol.record_index import get_assignment
from wmtpub.core.protocol.rows import FAMILY_QUARANTINE, Row, get_row_key
from wmtpub.core.protocol.scoring import compute_group_points, passes_mandatory_groups
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.exact import to_exact
from wmtpub.errors import Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import AttemptState
from wmtpub.model.record import Record
from wmtpub.model.records import AttemptFields, CallFields

MISSING_ATTEMPT = ProblemCode(
    "attempt.absent", "Attempt every assigned row, and keep failed attempts in the ledger.", "9.1"
)
UNAUTHORIZED_RETRY = ProblemCode(
    "attempt.second-chance", "Record exactly one first attempt for each row, with one outcome.", "9.3"
)
INVALID_RECOVERY = ProblemCode(
    "attempt.recovery",
    "A recovery requires proof that no model received the request, and a route that allows recoveries.",
    "9.2",
)
MISCLASSIFIED_ATTEMPT = ProblemCode(
    "attempt.misclassified",
    "Record an error that follows a model's receipt of a request as a failure of the candidate.",
    "9.1",
)
INVALID_REPAIR = ProblemCode(
    "attempt.repair",
    "Allow every arm the bank's number of `repairs`, each after a patch that failed evaluation.",
    "9.3",
)
REUSED_INFERENCE = ProblemCode("attempt.reused", "Send new requests to the model for each row.", "7.4")
MISSING_EVALUATION = ProblemCode(
    "evaluation.absent", "Evaluate every patch, and keep the evaluation in the ledger.", "9.1"
)
SCORE_OUT_OF_RANGE = ProblemCode("evaluation.range", "Correct the score, or its scale.", "8.1")
MISSING_PROFILE_FIELDS = ProblemCode(
    "evaluation.profile", "The `reference` profile requires `mandatory` and `defect` on each row.", "8.1"
)

_DEFAULT_MAX_SCORE = 100


def _check_imported_attempts(tournament: Tournament) -> Iterator[Problem]:
    for row in tournament.rows:
        previous_time = ""
        for index, result in enumerate(row.attempt_results):
            attempt = result.attempt
            assert attempt is not None
            expected_kind = "first" if index == 0 else "retry"
            if attempt.fields["kind"] != expected_kind:
                yield UNAUTHORIZED_RETRY.create_problem(
                    attempt.get_location("kind"),
                    f"imported attempt {index + 1} of {row.slot} has the wrong kind: "
                    f"expected {expected_kind}, got {attempt.fields['kind']}",
                )
            start_time = attempt.fields.get("at", previous_time)
            if start_time < previous_time:
                yield UNAUTHORIZED_RETRY.create_problem(
                    attempt.get_location("at"),
                    f"a retry of {row.slot} is dated before the attempt that it follows: "
                    f"expected {previous_time} or later, got {start_time}",
                )
            previous_time = start_time
            if result.evaluation is None and result.grade.cause == AttemptState.COMPLETED:
                yield MISSING_EVALUATION.create_problem(
                    attempt.get_location("state"), f"the completed attempt of {row.slot} has no evaluation"
                )


def _check_imported_evaluations(tournament: Tournament) -> Iterator[Problem]:
    thresholds = tournament.plan.thresholds
    is_reference_profile = tournament.plan.profile == "reference"
    max_review_points = sum(thresholds.review_points.values())
    for evaluation in tournament.get_records(record_types.EVALUATION):
        fields = evaluation.fields
        attempt = evaluation.parents[0]  # `check_structure` allows an imported evaluation no other parent
        first_evaluation = tournament.get_children(attempt, record_types.EVALUATION)[0]
        if first_evaluation is not evaluation:
            yield UNAUTHORIZED_RETRY.create_problem(
                evaluation.get_location(),
                f"the attempt at line {attempt.line} was already evaluated, "
                f"at line {first_evaluation.line}: expected one evaluation",
            )
        score = fields.get("score", 0)
        max_score = fields.get("out_of", _DEFAULT_MAX_SCORE)
        if score > max_score:
            yield SCORE_OUT_OF_RANGE.create_problem(
                evaluation.get_location("score"),
                f"the score is above `out_of`: expected at most {max_score}, got {score}",
            )
        for field, points, max_points in (
            ("automated", fields.get("automated"), thresholds.points_automated),
            ("review", fields.get("review"), max_review_points),
        ):
            if points is not None and to_exact(points) > max_points:
                yield SCORE_OUT_OF_RANGE.create_problem(
                    evaluation.get_location(field),
                    f"`{field}` points out of range: expected at most {float(max_points):g}, got {points}",
                )
        if is_reference_profile and ("mandatory" not in fields or "defect" not in fields):
            missing_fields = [f"`{field}`" for field in ("mandatory", "defect") if field not in fields]
            yield MISSING_PROFILE_FIELDS.create_problem(
                evaluation.get_location(),
                f"the evaluation lacks {' and '.join(missing_fields)}, which the score caps require",
            )


def is_recoverable(tournament: Tournament, attempt: Record[AttemptFields]) -> bool:
    """Return whether `tournament` proves that no model received `attempt`, and that it produced no patch."""
    response = tournament.find_last_child(attempt, record_types.RESPONSE)
    return (
        response is not None
        and response.fields["state"] == AttemptState.NOT_RECEIVED
        and not tournament.get_children(response, record_types.PATCH)
        and all(routes.is_unreceived(call) for call in tournament.get_children(attempt, record_types.CALL))
    )


def is_repairable(tournament: Tournament, result: AttemptResult) -> bool:
    """Return whether the patch of `result` failed its first evaluation in `tournament`.

    A re-evaluation is ignored, because the repair received the feedback of the first evaluation.
    """
    evaluations = tournament.get_children(result.patch, record_types.EVALUATION) if result.patch else ()
    evaluation = next((record for record in evaluations if "groups" in record.fields), None)
    if evaluation is None or result.grade.is_quarantined:
        return False
    requirement_groups = get_assignment(evaluation).get_parent(record_types.TASK).fields.get("groups", [])
    pass_rates = evaluation.fields["groups"]
    thresholds = tournament.plan.thresholds
    if tournament.plan.profile != "reference":
        return (
            compute_group_points(requirement_groups, pass_rates, _DEFAULT_MAX_SCORE)
            < thresholds.acceptable_total
        )
    automated_points = compute_group_points(requirement_groups, pass_rates, thresholds.points_automated)
    return (
        automated_points < thresholds.acceptable_automated
        or evaluation.fields.get("build") == "fail"
        or not passes_mandatory_groups(requirement_groups, pass_rates)
    )


def _check_attempt_sequence(tournament: Tournament, row: Row, max_repairs: int) -> Iterator[Problem]:
    attempts = row.attempts
    kinds = [attempt.fields["kind"] for attempt in attempts]
    route = routes.find_actor_route(row.assignment.get_parent(record_types.CANDIDATE), "worker")
    max_recoveries = route.fields.get("recoveries", 0) if route else 0
    if kinds[0] != "first":
        yield UNAUTHORIZED_RETRY.create_problem(
            attempts[0].get_location("kind"),
            f"the first attempt of {row.slot} is not in the ledger: expected kind first, got {kinds[0]}",
        )
    for index, (previous_attempt, attempt) in enumerate(pairwise(attempts), 1):
        kind = kinds[index]
        kind_count = kinds[: index + 1].count(kind)  # up to and including this attempt
        location = attempt.get_location("kind")
        if kind == "recovery":
            if not is_recoverable(tournament, previous_attempt):
                yield INVALID_RECOVERY.create_problem(
                    location,
                    f"the previous attempt of {row.slot}, at line {previous_attempt.line}, is not "
                    "recoverable: expected the state not-received, no patch, and only unreceived calls",
                )
            elif kind_count > max_recoveries:
                yield INVALID_RECOVERY.create_problem(
                    location,
                    f"too many recoveries of {row.slot}: the frozen route allows {max_recoveries}, "
                    f"got {kind_count}",
                )
        elif kind != "repair":
            yield UNAUTHORIZED_RETRY.create_problem(
                location,
                f"{row.slot} was attempted before, at line {previous_attempt.line}: "
                f"expected kind recovery or repair, got {kind}",
            )
        elif kind_count > max_repairs:
            yield INVALID_REPAIR.create_problem(
                location,
                f"too many repairs of {row.slot}: its {row.slot.stage} bank allows {max_repairs} repairs, "
                f"got {kind_count}",
            )
        elif not is_repairable(tournament, row.attempt_results[index - 1]):
            yield INVALID_REPAIR.create_problem(
                location,
                f"the previous attempt of {row.slot}, at line {previous_attempt.line}, is not repairable: "
                "expected a patch that failed evaluation, got none",
            )
    repair_count = kinds.count("repair")
    is_repair_missing = repair_count < max_repairs and is_repairable(tournament, row.attempt_results[-1])
    if is_repair_missing and row.grade.cause != FAMILY_QUARANTINE:
        yield INVALID_REPAIR.create_problem(
            attempts[-1].get_location(),
            f"the last patch of {row.slot} failed evaluation and was not repaired: "
            f"expected {max_repairs} repairs, got {repair_count}",
        )


def _check_attempt_outcome(tournament: Tournament, row: Row, result: AttemptResult) -> Iterator[Problem]:
    assert result.attempt is not None
    responses = tournament.get_children(result.attempt, record_types.RESPONSE)
    patches = [
        patch for response in responses for patch in tournament.get_children(response, record_types.PATCH)
    ]
    for records in (responses, patches):
        for duplicate_record in records[1:]:
            yield UNAUTHORIZED_RETRY.create_problem(
                duplicate_record.get_location(),
                f"this attempt of {row.slot} already has a {duplicate_record.type}, "
                f"at line {records[0].line}: expected 1, got {len(records)}",
            )
    if responses and responses[0].fields["state"] == AttemptState.NOT_RECEIVED:
        calls = tournament.get_children(result.attempt, record_types.CALL)
        received_count = sum(bool(call.fields["received"]) for call in calls)
        if received_count or patches:
            yield MISCLASSIFIED_ATTEMPT.create_problem(
                responses[0].get_location("state"),
                f"the state not-received is invalid for {row.slot}: "
                f"expected 0 received calls and 0 patches, "
                f"got {received_count} and {len(patches)}",
            )
    if result.patch and result.grade.cause == "unevaluated":
        yield MISSING_EVALUATION.create_problem(
            result.patch.get_location(), f"the patch of {row.slot} has no evaluation"
        )


def _check_reused_inference(tournament: Tournament) -> Iterator[Problem]:
    first_calls: dict[tuple[str, str], Record[CallFields]] = {}
    for call in tournament.get_records(record_types.CALL):
        if "request_id" not in call.fields or "request" not in call.fields:
            continue
        first_call = first_calls.setdefault((call.fields["request_id"], call.fields["request"]), call)
        if first_call.get_parent(record_types.ATTEMPT) is not call.get_parent(record_types.ATTEMPT):
            yield REUSED_INFERENCE.create_problem(
                call.get_location("request_id"),
                f"a call of {get_row_key(get_assignment(call))} has the same `request` and `request_id` as "
                f"the call at line {first_call.line}, which belongs to another attempt",
            )


def get_repair_limits(tournament: Tournament) -> dict[RowKey, int]:
    """Return the maximum number of repairs of each row of `tournament` whose bank allows any."""
    return {
        row_key: bank.max_repairs
        for bank in tournament.plan.banks
        if bank.max_repairs
        for row_key in bank.iter_row_keys(tournament.get_bank_candidates(bank))
    }


def check_attempts(tournament: Tournament) -> Iterator[Problem]:
    """Yield the problems in the attempts of `tournament` and in their outcomes."""
    if tournament.is_imported:
        yield from _check_imported_attempts(tournament)
        yield from _check_imported_evaluations(tournament)
        return
    repair_limits = get_repair_limits(tournament)
    for row in tournament.rows:
        if row.attempt_results:
            yield from _check_attempt_sequence(tournament, row, repair_limits.get(row.slot, 0))
        elif row.grade.cause != FAMILY_QUARANTINE:
            yield MISSING_ATTEMPT.create_problem(row.assignment.get_location(), f"{row.slot} has no attempt")
        for result in row.attempt_results:
            yield from _check_attempt_outcome(tournament, row, result)
    yield from _check_reused_inference(tournament)
