"""The next step of a study given its saved answers, and the unmasking that ends a stage's review."""

from collections import Counter

from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.review import judging, licensing_cases
from wmtpub.review.review_state import ReviewState
from wmtpub.review.work_items import ReviewWorkItem, WorkItemKind
from wmtpub.study import judge_records, stages
from wmtpub.study.config import Study, raise_if_problems
from wmtpub.study.journal import get_current_timestamp
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.study.session import open_session
from wmtpub.study.stages import StepAction, StudyStep
from wmtpub.util.text import format_truncated_list

REVIEW_UNFINISHED = ProblemCode("review.unfinished", "Run `wmtpub status` to see the next step.", "8.4")

_MAX_LISTED_CONDITIONS = 6
_WORK_DESCRIPTIONS = {
    WorkItemKind.LABEL: "label the holdout and the calibration set",
    WorkItemKind.RESOLUTION: "resolve the labellers' disagreements",
    WorkItemKind.LICENCE: "license an adjudicator on the holdout",
    WorkItemKind.SENTINEL: "check the sentinel sample",
    WorkItemKind.ADJUDICATION: "adjudicate",
    WorkItemKind.WINNER: "review the proposed winner",
    WorkItemKind.ACCEPTANCE: "accept or reject the sampled patches as maintainers",
}


def _describe_assignments(work_items: list[ReviewWorkItem]) -> str:
    counts_by_reviewer = Counter(name for work_item in work_items for name in work_item.assigned_reviewers)
    missing_count = sum(work_item.missing_answer_count for work_item in work_items)
    unassigned_count = missing_count - counts_by_reviewer.total()
    if unassigned_count:
        counts_by_reviewer["a reviewer to be added to study.yaml"] = unassigned_count
    return format_truncated_list(
        f"{count:,} for {name}" for name, count in sorted(counts_by_reviewer.items())
    )


def _describe_licence_failures(review_state: ReviewState) -> str:
    failure_messages = [
        f"{name} failed {format_truncated_list(conditions, _MAX_LISTED_CONDITIONS)}"
        for name, conditions in review_state.licences.failed_conditions.items()
    ]
    return "; ".join([*failure_messages, "add another reviewer to `review.adjudicators`"])


def _describe_pending_work(review_state: ReviewState) -> str:
    """Describe the work in `review_state` that blocks the study, or return "" if no work is pending."""
    pending_items = [work_item for work_item in review_state.work_items if work_item.missing_answer_count]
    if any(name in review_state.licences.licensed_judges for name in review_state.settings.adjudicators):
        # One licensed adjudicator is sufficient, so the remaining licence items do not block the stage.
        pending_items = [work_item for work_item in pending_items if work_item.kind != WorkItemKind.LICENCE]
    elif review_state.settings.is_judge_review_enabled and review_state.stage:
        if not any(work_item.kind == WorkItemKind.LICENCE for work_item in pending_items):
            return _describe_licence_failures(review_state)
        # The other kinds require a licensed adjudicator.
        available_kinds = (WorkItemKind.LICENCE, WorkItemKind.ACCEPTANCE)
        pending_items = [work_item for work_item in pending_items if work_item.kind in available_kinds]

    descriptions = []
    for kind, description in _WORK_DESCRIPTIONS.items():
        items_of_kind = [work_item for work_item in pending_items if work_item.kind == kind]
        if items_of_kind:
            descriptions.append(f"{description} ({_describe_assignments(items_of_kind)})")
    return "; ".join(descriptions)


def find_labelling_step(study: Study, tournament: Tournament) -> StudyStep | None:
    """Return the step that `study` requires before `tournament` can record its holdout, or None."""
    settings = ReviewSettings(study)
    problems = list(settings.check_required_reviewers())
    if problems:
        return StudyStep(StepAction.CONFIGURE_REVIEW, "; ".join(problem.cause for problem in problems))
    if not settings.is_judge_review_enabled or tournament.get_records(record_types.HOLDOUT):
        return None
    review_state = ReviewState(settings, tournament)
    licensing_patches = [patch.licensing_patch for patch in review_state.labelled_patches]
    shortage_message = licensing_cases.describe_missing_patches(settings, licensing_patches)
    if shortage_message:
        return StudyStep(StepAction.CONFIGURE_REVIEW, f"add licensing patches: {shortage_message}")
    if pending_work := _describe_pending_work(review_state):
        return StudyStep(StepAction.REVIEW, pending_work)
    return None


def _determine_review_step(review_state: ReviewState) -> StudyStep:
    stage = review_state.stage
    assert stage is not None
    unpackaged_rows = judging.list_unpackaged_rows(
        review_state.settings.study, review_state.tournament, stage
    )
    if unpackaged_rows:
        return StudyStep(
            StepAction.JUDGE, f"{len(unpackaged_rows):,} {stage} patches require masking for review", stage
        )
    if pending_work := _describe_pending_work(review_state):
        return StudyStep(StepAction.REVIEW, pending_work, stage)
    reason = f"the {stage} review is complete; freeze its scores and unmask the candidates"
    return StudyStep(StepAction.UNMASK, reason, stage)


def determine_next_step(study: Study, tournament: Tournament) -> StudyStep:
    """Return the next step of `study`, given the records of `tournament` and the saved answers."""
    step = stages.determine_next_ledger_step(tournament)
    if step.action == StepAction.LICENSE:
        return find_labelling_step(study, tournament) or step
    if step.action == StepAction.REVIEW:
        return _determine_review_step(ReviewState(ReviewSettings(study), tournament))
    return step


def unmask_stage(study: Study) -> Stage:
    """Record the answers of the stage of `study` that is under review, freeze its scores, and return it.

    Raises `InputError` unless that review is complete.
    """
    with open_session(study) as session, session.journal.open_transaction() as ledger:
        tournament = session.load_tournament()
        settings = ReviewSettings(study)
        raise_if_problems(judge_records.check_judges_unchanged(settings, tournament))
        review_state = ReviewState(settings, tournament, ledger, session.aliases)
        step = (
            _determine_review_step(review_state)
            if review_state.stage
            else determine_next_step(study, tournament)
        )
        if review_state.stage is None or step.action != StepAction.UNMASK:
            cause = (
                f"no stage is ready to unmask; next step: {session.aliases.reveal_task_names(step.reason)}"
            )
            raise InputError(REVIEW_UNFINISHED.create_problem(Location(str(study.directory)), cause))
        session.store.write_artifacts(review_state.provisional_ledger.new_artifacts)
        session.aliases.save()
        tournament_record = ledger.records[0]
        ledger.append_record(
            record_types.UNMASKING, tournament_record, stage=review_state.stage, at=get_current_timestamp()
        )
        return review_state.stage
