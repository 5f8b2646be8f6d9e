"""The steps of `wmtpub run` that send requests to the judges."""

from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.review import judge_licensing, judging
from wmtpub.runner.dispatch import ProgressCallback
from wmtpub.runner.scheduler import StepHandler, StepStage, check_preconditions
from wmtpub.study.session import StudySession
from wmtpub.study.stages import StepAction


def _handle_license_step(
    session: StudySession, tournament: Tournament, stage: StepStage, on_progress: ProgressCallback
) -> None:
    check_preconditions(session, tournament, [])  # licensing runs no task
    judge_licensing.license_judges(session, session.load_tournament(), on_progress)


def _handle_judge_step(
    session: StudySession, tournament: Tournament, stage: StepStage, on_progress: ProgressCallback
) -> None:
    assert stage, "a judge step requires a `stage`"
    rows = judging.list_unpackaged_rows(session.study, tournament, stage)
    # The dict is an ordered set.
    unique_tasks = dict.fromkeys(row.assignment.get_parent(record_types.TASK) for row in rows)
    check_preconditions(session, tournament, list(unique_tasks))
    judging.judge_stage(session, session.load_tournament(), stage, on_progress)


REVIEW_STEP_HANDLERS: dict[StepAction, StepHandler] = {
    StepAction.LICENSE: _handle_license_step,
    StepAction.JUDGE: _handle_judge_step,
}
