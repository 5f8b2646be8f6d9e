"""A frozen study's pending work and next step, derived for each stage only from the ledger (§7)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from wmtpub.bundle.audit.attempts import is_recoverable, is_repairable
from wmtpub.core.protocol import acceptance_sample, qualification
from wmtpub.core.protocol.plan import SCORED_STAGES, STAGES, Plan, RowKey
from wmtpub.core.protocol.rows import FAMILY_QUARANTINE, Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.json_enum import JsonEnum
from wmtpub.model.record import Record
from wmtpub.model.records import CandidateFields, DefectFields, PatchFields, TaskFields
from wmtpub.model.row_status import RowStatus
from wmtpub.study import pending
from wmtpub.study.config import Study
from wmtpub.study.harbor_settings import HARBOR_EXECUTOR_KEY
from wmtpub.study.review_settings import JUDGE_SEATS
from wmtpub.util.text import format_count_with_noun, format_truncated_list

_MAX_LISTED_CONDITIONS = 6


class StepAction(JsonEnum):
    """The kind of a study's next step."""

    # Actions that `wmtpub run` performs.
    ASSIGN = "assign"
    CONFORM = "conform"
    ATTEMPT = "attempt"
    LICENSE = "license"
    JUDGE = "judge"
    # Actions that require the study's author or reviewers.
    EDIT = "edit"
    ADMIT = "admit"
    FREEZE = "freeze"
    REFREEZE = "refreeze"
    DEFECT = "defect"
    CONFIGURE_REVIEW = "staff"
    REVIEW = "review"
    UNMASK = "unmask"
    IMPORT = "import"
    SEAL = "seal"


@dataclass(frozen=True)
class StudyStep:
    """A study's next step. `stage` is empty if the step belongs to no stage."""

    action: StepAction
    reason: str
    stage: Stage | Literal[""] = ""


type StepResolver = Callable[[Study, Tournament], StudyStep]
type AttemptKind = Literal["first", "repair", "recovery"]


def list_unassigned_rows(tournament: Tournament, stage: Stage) -> list[RowKey]:
    """Return the scheduled rows of `stage` that have no assignment in `tournament`, in the frozen order."""
    assigned_keys = {row.slot for row in tournament.rows}
    return [row_key for row_key in tournament.build_schedule(stage) if row_key not in assigned_keys]


def list_candidates_pending_conformance(tournament: Tournament) -> list[Record[CandidateFields]]:
    """Return the candidates of `tournament` whose latest conformance run is missing or failed.

    Harbor's agents are exempt, because the checks require wmtpub's sandbox. Their attempt records list
    conformance as a missing guarantee.
    """
    candidates = []
    for candidate in tournament.get_records(record_types.CANDIDATE):
        if HARBOR_EXECUTOR_KEY not in candidate.fields["configuration"]:
            conformance = tournament.find_last_child(candidate, record_types.CONFORMANCE)
            if conformance is None or not all(conformance.fields["checks"].values()):
                candidates.append(candidate)
    return candidates


def find_latest_correction(tournament: Tournament, task: Record[TaskFields]) -> Record[DefectFields] | None:
    """Return the latest defect of `task` in `tournament` whose remedy is a re-evaluation, if any."""
    defects = reversed(tournament.get_children(task, record_types.DEFECT))
    return next((defect for defect in defects if defect.fields["remedy"] == "re-evaluation"), None)


def list_ungraded_patches(tournament: Tournament, row: Row) -> list[Record[PatchFields]]:
    """Return the patches of `row` in `tournament` that their current evaluator has not graded."""
    correction = find_latest_correction(tournament, row.assignment.get_parent(record_types.TASK))
    correction_line = correction.line if correction else 0
    return [
        result.patch
        for result in row.attempt_results
        if result.patch and (result.evaluation is None or result.evaluation.line < correction_line)
    ]


def _get_max_repairs(plan: Plan, row_key: RowKey) -> int:
    for bank in plan.get_banks(row_key.stage):
        has_candidate = isinstance(bank.candidates, str) or row_key.candidate in bank.candidates
        if bank.max_repairs and has_candidate and row_key.task in bank.tasks:
            return bank.max_repairs
    return 0


def _count_attempts(row: Row, kind: AttemptKind) -> int:
    return sum(attempt.fields["kind"] == kind for attempt in row.attempts)


def get_pending_attempt_kind(tournament: Tournament, row: Row) -> AttemptKind | None:
    """Return the kind of the next attempt of `row` in `tournament`, or None if no attempt is due.

    An attempt with an unknown outcome is never retried (§9.2).
    """
    if not row.attempts:
        return "first"
    has_repairs_left = _count_attempts(row, "repair") < _get_max_repairs(tournament.plan, row.slot)
    if has_repairs_left and is_repairable(tournament, row.attempt_results[-1]):
        return "repair"
    route = row.assignment.get_parent(record_types.CANDIDATE).get_parent(record_types.ROUTE)
    has_recoveries_left = _count_attempts(row, "recovery") < route.fields.get("recoveries", 0)
    if has_recoveries_left and is_recoverable(tournament, row.attempts[-1]):
        return "recovery"
    return None


def list_pending_rows(tournament: Tournament, stage: Stage) -> list[Row]:
    """Return the rows of `stage` in `tournament` that need an attempt or an evaluation, in frozen order."""
    pending_rows = [
        row
        for row in tournament.rows
        if row.slot.stage == stage
        and row.grade.cause != FAMILY_QUARANTINE
        and (get_pending_attempt_kind(tournament, row) or list_ungraded_patches(tournament, row))
    ]
    return sorted(pending_rows, key=lambda row: row.assignment.line)


def _find_freeze_step(tournament: Tournament, stage: Stage) -> StudyStep | None:
    if stage in SCORED_STAGES and not tournament.find_freeze("confirmatory"):
        reason = "the pilot is complete; choose the sample size, then create the confirmatory freeze"
        return StudyStep(StepAction.FREEZE, reason)
    return None


def _find_licensing_step(tournament: Tournament, stage: Stage) -> StudyStep | None:
    # Licensing precedes every scored attempt, so that a judge that fails can still be replaced.
    first_scored_stage = SCORED_STAGES[0]
    if stage != first_scored_stage or not tournament.requires_review:
        return None
    if not all(pending.find_active_judge(tournament, seat) for seat in JUDGE_SEATS):
        failure_descriptions = []
        for judge in tournament.get_records(record_types.JUDGE):
            if failed_conditions := pending.list_failed_conditions(tournament, judge):
                conditions_text = format_truncated_list(failed_conditions, max_items=_MAX_LISTED_CONDITIONS)
                failure_descriptions.append(f"{judge.fields['id']} failed {conditions_text}")
        reason = f"{'; '.join(failure_descriptions)}. Change the judge, label a new holdout, and freeze again"
        return StudyStep(StepAction.REFREEZE, reason)
    judge_names = [judge.fields["id"] for judge in pending.list_judges_pending_licensing(tournament)]
    if judge_names:
        return StudyStep(StepAction.LICENSE, f"license {format_truncated_list(judge_names)} on the holdout")
    return None


def _create_run_step(action: StepAction, stage: Stage, row_count: int) -> StudyStep:
    return StudyStep(action, f"run {format_count_with_noun(row_count, f'{stage} row')}", stage)


def _find_assignment_step(tournament: Tournament, stage: Stage) -> StudyStep | None:
    row_keys = list_unassigned_rows(tournament, stage)
    return _create_run_step(StepAction.ASSIGN, stage, len(row_keys)) if row_keys else None


def _find_attempt_step(tournament: Tournament, stage: Stage) -> StudyStep | None:
    rows = list_pending_rows(tournament, stage)
    if not rows:
        return None
    action = StepAction.CONFORM if list_candidates_pending_conformance(tournament) else StepAction.ATTEMPT
    return _create_run_step(action, stage, len(rows))


def _find_qualification_step(tournament: Tournament, stage: Stage) -> StudyStep | None:
    if stage != Stage.QUALIFICATION or not qualification.requires_qualification(tournament):
        return None
    causes_by_candidate: dict[str, set[str]] = {name: set() for name in tournament.candidates}
    for row in tournament.rows:
        if row.slot.stage == stage:
            # A scored row fails to qualify only if it has no token usage.
            cause = "no usage" if row.status == RowStatus.SCORED else row.grade.cause
            causes_by_candidate[row.slot.candidate].add(cause)
    qualified_names = qualification.find_qualifying_evaluations(tournament)
    failure_descriptions = [
        f"{name} ({', '.join(sorted(causes))})"
        for name, causes in causes_by_candidate.items()
        if name not in qualified_names
    ]
    if not failure_descriptions:
        return None
    reason = f"{format_truncated_list(failure_descriptions)} did not qualify; fix the cause, and freeze again"
    return StudyStep(StepAction.REFREEZE, reason)


def _find_defect_step(tournament: Tournament, stage: Stage) -> StudyStep | None:
    if stage == Stage.QUALIFICATION:
        return None
    task_ids = {
        row.slot.task
        for row in tournament.rows
        if row.slot.stage == stage and row.grade.cause == "evaluator-fault"
    }
    if not task_ids:
        return None
    reason = (
        f"the evaluator gave no grade on {format_truncated_list(sorted(task_ids))}; declare the remedy (§9.4)"
    )
    return StudyStep(StepAction.DEFECT, reason, stage)


def _find_review_step(tournament: Tournament, stage: Stage) -> StudyStep | None:
    if pending.is_unmasked(tournament, stage):
        return None
    if pending_scores := pending.list_pending_scores(tournament, stage):
        reviews_text = format_count_with_noun(len(pending_scores), f"{stage} review")
        return StudyStep(StepAction.JUDGE, f"request {reviews_text} from the judges", stage)
    if tournament.list_reviewable_rows(stage) or acceptance_sample.draw_acceptance_sample(tournament, stage):
        return StudyStep(StepAction.REVIEW, f"finish the review of the {stage} stage, and unmask it", stage)
    return None


# A stage is complete when all of these functions return None.
_STEP_FINDERS = (
    _find_freeze_step,
    _find_licensing_step,
    _find_assignment_step,
    _find_attempt_step,
    _find_qualification_step,
    _find_defect_step,
    _find_review_step,
)


def determine_next_ledger_step(tournament: Tournament) -> StudyStep:
    """Return the next step of the first incomplete stage of `tournament`.

    Reviewers' answers enter the ledger only at unmasking, so `wmtpub.review.steps` refines a review step.
    """
    for stage in STAGES:
        for find_step in _STEP_FINDERS:
            if step := find_step(tournament, stage):
                return step
    return StudyStep(StepAction.SEAL, "every stage is complete, so seal the study")
