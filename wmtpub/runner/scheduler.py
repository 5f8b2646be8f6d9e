"""`wmtpub run`: runs a frozen study's steps until a step requires user action. A later run resumes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import TaskFields
from wmtpub.runner.dispatch import Dispatcher, ProgressCallback, ProgressUpdate
from wmtpub.runner.workflow_policy import bind_actor
from wmtpub.study import budget, stages
from wmtpub.study.config import ActorName, Study, raise_if_problems, require_live_study
from wmtpub.study.executor import ExecutorFactory
from wmtpub.study.freezing import append_assignments
from wmtpub.study.journal import get_current_date, get_current_timestamp
from wmtpub.study.manifests import ManifestBuilder
from wmtpub.study.session import StudySession, open_session
from wmtpub.study.stages import StepAction, StepResolver, StudyStep

CONFORMANCE_FAILED = ProblemCode(
    "study.conformance", "Correct the agent, then run `wmtpub freeze --again`.", "4.1"
)

type StepStage = Stage | Literal[""]  # empty for a step that belongs to no stage
type StepHandler = Callable[[StudySession, Tournament, StepStage, ProgressCallback], None]

_REQUIREMENTS_BY_CHECK = {
    "file_bytes": "forward a command's output as UTF-8",
    "search_results": "run each command in the workspace and forward its output",
    "tool_schemas": "declare a shell tool with a `command` or `cmd` parameter, and preserve its edits",
    "command_environment": "run commands in the workspace, with the given user and environment variables",
    "error_propagation": "forward a command's standard error and exit status",
    "output_truncation": "truncate a command's output to at most 200,000 characters",
    "protected_paths": "forward the output of a command that fails to write a protected file",
    "network_denial": "run commands inside the sandbox and forward their output",
    "context_accounting": "send the unmodified brief in a user message of its first request",
    "usage_metering": "send every request to the broker, and let each response report its usage",
}


def check_preconditions(
    session: StudySession, tournament: Tournament, tasks: Sequence[Record[TaskFields]]
) -> None:
    """Raise `InputError` for any problem that is detectable before an attempt on `tasks` starts.

    Compare the study of `session` with the freeze in `tournament`, record renewed approvals, and check
    the budget, the API keys and the transcript recipients.
    """
    study = session.study
    raise_if_problems(ManifestBuilder(session).check_against_freeze(tournament, tasks))
    with session.journal.open_transaction() as ledger:
        budget.renew_approvals(ledger, study, tournament)
        renewed_tournament = Tournament(tournament.plan, ledger.records)
        raise_if_problems(budget.check_approvals_and_budget(study, renewed_tournament, get_current_date()))
    for route in tournament.get_records(record_types.ROUTE):
        session.executor.check_route(study.routes[route.fields["id"]])
    session.store.validate_recipients()


def _assign_rows(
    session: StudySession, tournament: Tournament, stage: StepStage, on_progress: ProgressCallback
) -> None:
    with session.journal.open_transaction() as ledger:
        append_assignments(ledger, tournament, stages.list_unassigned_rows(tournament, Stage(stage)))


def _list_conformance_problems(
    study: Study,
    candidate_id: str,
    failed_checks: list[str],
    checks_by_actor: Mapping[ActorName, Mapping[str, bool]],
) -> list[Problem]:
    """Return a problem in the file of `study` for each of `failed_checks`.

    Each problem is attributed to the first actor with a failure in `checks_by_actor`. If no actor failed, it
    is attributed to the candidate `candidate_id`.
    """
    failed_actors = [actor for actor, checks in checks_by_actor.items() if not all(checks.values())]
    section_name = "workflow" if failed_actors else "candidates"
    agent_name = failed_actors[0] if failed_actors else candidate_id
    location = study.document.get_location(section_name, agent_name)
    return [
        CONFORMANCE_FAILED.create_problem(
            location,
            f"`{agent_name}` failed {check_name}: the agent must {_REQUIREMENTS_BY_CHECK[check_name]}",
        )
        for check_name in failed_checks
    ]


def _run_conformance_checks(
    session: StudySession, tournament: Tournament, stage: StepStage, on_progress: ProgressCallback
) -> None:
    check_preconditions(session, tournament, tasks=[])
    study = session.study
    candidates = stages.list_candidates_pending_conformance(tournament)
    checks_by_actor = {
        actor: session.executor.check_conformance(*bind_actor(study, declaration))
        for actor, declaration in study.actors.items()
    }
    problems: list[Problem] = []
    for index, candidate in enumerate(candidates):
        candidate_id = candidate.fields["id"]
        on_progress(ProgressUpdate("conformance", index, len(candidates), running_count=1))
        worker_checks = session.executor.check_conformance(*bind_actor(study, study.candidates[candidate_id]))
        checks = {
            check_name: has_passed
            and all(actor_checks[check_name] for actor_checks in checks_by_actor.values())
            for check_name, has_passed in worker_checks.items()
        }
        session.journal.append_record(
            record_types.CONFORMANCE, candidate, at=get_current_timestamp(), checks=checks
        )
        failed_checks = [check_name for check_name, has_passed in checks.items() if not has_passed]
        message = f"{candidate_id}: conformance {'failed' if failed_checks else 'passed'}"
        on_progress(
            ProgressUpdate("conformance", index + 1, len(candidates), running_count=0, message=message)
        )
        problems += _list_conformance_problems(study, candidate_id, failed_checks, checks_by_actor)
    raise_if_problems(problems)


def _run_attempts(
    session: StudySession, tournament: Tournament, stage: StepStage, on_progress: ProgressCallback
) -> None:
    pending_rows = stages.list_pending_rows(tournament, Stage(stage))
    # `dict.fromkeys` removes duplicates and preserves the order.
    unique_tasks = dict.fromkeys(row.assignment.get_parent(record_types.TASK) for row in pending_rows)
    check_preconditions(session, tournament, list(unique_tasks))
    Dispatcher(session, session.load_tournament(), Stage(stage), on_progress).run_stage()


# A handler must raise, or change the ledger so that the next step differs.
_STEP_HANDLERS: dict[StepAction, StepHandler] = {
    StepAction.ASSIGN: _assign_rows,
    StepAction.CONFORM: _run_conformance_checks,
    StepAction.ATTEMPT: _run_attempts,
}


def run_study(
    study: Study,
    open_executor: ExecutorFactory,
    determine_next_step: StepResolver,
    review_handlers: Mapping[StepAction, StepHandler],
    on_progress: ProgressCallback,
) -> StudyStep:
    """Run the steps of `study` that have a handler, and return the first step without a handler.

    Args:
        open_executor: Opens the executor when a step first needs it.
        determine_next_step: Returns the next step, taking the reviewers' saved answers into account.
        review_handlers: The handlers of the steps that send requests to the judges.
        on_progress: Receives progress updates.
    """
    require_live_study(study)
    handlers_by_action = {**_STEP_HANDLERS, **review_handlers}
    with open_session(study, open_executor) as session:
        tournament = session.load_tournament()
        if any(row.grade.cause in ("unreconciled", "unevaluated") for row in tournament.rows):
            session.ensure_executor_open()  # opening the executor removes the containers of a killed run
        while True:
            step = determine_next_step(study, tournament)
            if step.action not in handlers_by_action:
                return step
            handlers_by_action[step.action](session, tournament, step.stage, on_progress)
            tournament = session.load_tournament()
