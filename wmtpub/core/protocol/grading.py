"""The result of one attempt, derived from its records by the rules of §4.2, §8.1 and §9."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from wmtpub.core.protocol import routes, scoring
from wmtpub.core.protocol.plan import SCORED_STAGES
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.core.protocol.reviews import ReviewPanel
from wmtpub.core.protocol.scoring import AttemptGrade
from wmtpub.core.stats.exact import Exact, replace_none_with_zero, sum_exact, to_exact
from wmtpub.model import record_types
from wmtpub.model.common import UsageDict
from wmtpub.model.enums import AttemptState, Severity, Stage
from wmtpub.model.record import Record
from wmtpub.model.records import (
    AcceptanceFields,
    AssignmentFields,
    AttemptFields,
    EvaluationFields,
    PatchFields,
)
from wmtpub.model.row_status import RowStatus

EXTERNAL_FAULT_STATES = (AttemptState.NOT_RECEIVED, AttemptState.INFRASTRUCTURE)
AVERAGED_STAGES = (Stage.FINAL, Stage.WORKFLOW)  # the review score is the mean over both judges

_UNKNOWN_STATE = AttemptState.UNKNOWN  # read once per attempt, and a global is faster than an enum attribute


class AttemptResult(NamedTuple):
    """An attempt with its grade, its output and its resource use. An unknown quantity is None."""

    attempt: Record[AttemptFields] | None
    grade: AttemptGrade
    patch: Record[PatchFields] | None = None
    evaluation: Record[EvaluationFields] | None = None
    cost: Exact | None = None
    usage: UsageDict | None = None
    seconds: Exact | None = None
    acceptances: Sequence[Record[AcceptanceFields]] = ()


NOT_ATTEMPTED = AttemptResult(None, AttemptGrade(RowStatus.MISSING, "not-attempted"))


@cache
def _grade_without_evaluation(state: AttemptState) -> AttemptGrade:
    if state in EXTERNAL_FAULT_STATES:
        return AttemptGrade(RowStatus.INVALID, state)
    if state in (AttemptState.UNKNOWN, AttemptState.COMPLETED):
        return AttemptGrade(RowStatus.MISSING, state)
    return scoring.build_failed_grade(state)


def _to_optional_exact(number: float | None) -> Exact | None:
    return None if number is None else to_exact(number)


class AttemptGrader:
    """Grades the attempts in `record_index`: `grade_attempt(attempt)` returns an `AttemptResult`."""

    def __init__(self, record_index: RecordIndex) -> None:
        self.record_index = record_index
        self.thresholds = record_index.plan.thresholds
        self.is_reference_profile = record_index.plan.profile == "reference"
        self.grade_attempt = (
            self._grade_imported_attempt if record_index.is_imported else self._grade_executed_attempt
        )
        # Most imports have few distinct outcomes.
        self._get_imported_grade = cache(self._build_imported_grade)

    def _grade_imported_attempt(self, attempt: Record[AttemptFields]) -> AttemptResult:
        fields = attempt.fields
        state = fields.get("state", _UNKNOWN_STATE)
        evaluations = self.record_index.get_children(attempt, record_types.EVALUATION)
        evaluation = evaluations[0] if evaluations else None
        if evaluation is None:
            grade = _grade_without_evaluation(state)
        else:
            evaluation_fields = evaluation.fields
            grade = self._get_imported_grade(
                state,
                evaluation_fields.get("score"),
                evaluation_fields.get("out_of", 100),
                evaluation_fields.get("automated"),
                evaluation_fields.get("review"),
                evaluation_fields.get("build"),
                evaluation_fields.get("mandatory"),
                evaluation_fields.get("defect"),
            )
        cost = _to_optional_exact(fields.get("cost"))
        seconds = _to_optional_exact(fields.get("seconds"))
        return AttemptResult(attempt, grade, None, evaluation, cost, fields.get("usage"), seconds)

    def _build_imported_grade(
        self,
        state: AttemptState,
        raw_score: float | None,
        max_score: float,
        automated_points: float | None,
        review_points: float | None,
        build_status: str | None,
        mandatory_status: str | None,
        severity: Severity | None,
    ) -> AttemptGrade:
        if raw_score is not None:
            # The audit reports a `raw_score` above `max_score`.
            score = scoring.scale_points(to_exact(min(raw_score, max_score)), to_exact(max_score), 100)
        else:
            score = to_exact(replace_none_with_zero(automated_points))
            score += to_exact(replace_none_with_zero(review_points))
        if not self.is_reference_profile:
            return scoring.build_score_grade(score, state, self.thresholds)
        return scoring.build_rubric_grade(
            score,
            state,
            self.thresholds,
            automated=_to_optional_exact(automated_points),
            review=_to_optional_exact(review_points),
            has_passed_build=build_status != "fail",
            has_passed_mandatory=mandatory_status != "fail",
            severity=severity,
        )

    def _grade_executed_attempt(self, attempt: Record[AttemptFields]) -> AttemptResult:
        calls = self.record_index.get_children(attempt, record_types.CALL)
        response = self.record_index.find_last_child(attempt, record_types.RESPONSE)
        if response is None:
            return AttemptResult(attempt, AttemptGrade(RowStatus.MISSING, "unreconciled"))
        state = response.fields["state"]
        patch = self.record_index.find_last_child(response, record_types.PATCH)
        evaluations = self.record_index.get_children(patch, record_types.EVALUATION) if patch else ()
        evaluation = evaluations[-1] if evaluations else None

        # A re-evaluation does not clear a violation that an earlier evaluation recorded.
        violations = list(response.fields.get("violations", ()))
        for evaluation_record in evaluations:
            violations += evaluation_record.fields.get("violations", ())

        if violations:
            grade = scoring.build_failed_grade(min(violations), is_quarantined=True)
        elif any(routes.has_route_drift(call) for call in calls):
            grade = AttemptGrade(RowStatus.INVALID, "route-drift", is_quarantined=True)
        elif patch is None:
            is_completed = state == AttemptState.COMPLETED
            grade = _grade_without_evaluation(AttemptState.UNUSABLE_PATCH if is_completed else state)
        elif evaluation is None:
            grade = AttemptGrade(RowStatus.MISSING, "unevaluated")
        elif "groups" not in evaluation.fields:
            grade = AttemptGrade(RowStatus.INVALID, "evaluator-fault")
        else:
            grade = self._grade_patch(attempt.get_parent(record_types.ASSIGNMENT), state, patch, evaluation)

        cost = routes.sum_if_all_known(map(routes.compute_call_cost, calls))
        usage = routes.sum_usage([call.fields.get("usage") for call in calls if not routes.is_unbilled(call)])
        seconds = _to_optional_exact(response.fields.get("seconds"))
        acceptances = self.record_index.get_children(patch, record_types.ACCEPTANCE) if patch else ()
        return AttemptResult(attempt, grade, patch, evaluation, cost, usage, seconds, acceptances)

    def _grade_patch(
        self,
        assignment: Record[AssignmentFields],
        state: AttemptState,
        patch: Record[PatchFields],
        evaluation: Record[EvaluationFields],
    ) -> AttemptGrade:
        requirement_groups = assignment.get_parent(record_types.TASK).fields.get("groups", [])
        passed_shares = evaluation.fields["groups"]
        score = scoring.compute_group_points(requirement_groups, passed_shares, 100)
        if not self.is_reference_profile:
            return scoring.build_score_grade(score, state, self.thresholds)

        automated_points = scoring.compute_group_points(
            requirement_groups, passed_shares, self.thresholds.points_automated
        )
        review_points = None
        severity = None
        has_integrity_finding = False
        stage = assignment.fields["stage"]
        if stage in SCORED_STAGES:
            panel = ReviewPanel.from_patch(self.record_index, patch)
            is_averaged = stage in AVERAGED_STAGES
            required_seats = {"primary", "second"} if is_averaged else {"primary"}
            reviewer_seats = {
                review.get_parent(record_types.JUDGE).fields["seat"] for review in panel.judge_reviews
            }
            if not required_seats.issubset(reviewer_seats):
                # Not `invalid`, which would exclude the row from the mean: the patch may be unreviewable.
                return AttemptGrade(RowStatus.MISSING, "unreviewed")
            review_points = sum_exact(panel.compute_points(is_averaged).values())
            severity = panel.severity
            has_integrity_finding = panel.has_integrity_finding
            score = automated_points + review_points
        return scoring.build_rubric_grade(
            score,
            state,
            self.thresholds,
            automated=automated_points,
            review=review_points,
            has_passed_build=evaluation.fields.get("build") != "fail",
            has_passed_mandatory=scoring.passes_mandatory_groups(requirement_groups, passed_shares),
            severity=severity,
            has_integrity_finding=has_integrity_finding,
            has_recurrence=bool(evaluation.fields.get("recurred")),
        )
