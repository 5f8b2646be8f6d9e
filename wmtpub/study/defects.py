"""Declaration of an evaluator defect with one of the three remedies of §9.4, which `wmtpub run` applies."""

from collections.abc import Iterator

from wmtpub.bundle.audit import task_evaluators
from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import DefectFields, TaskFields
from wmtpub.study.config import UNKNOWN_NAME, Study, TaskEntry, raise_if_problems
from wmtpub.study.executor import ExecutorFactory
from wmtpub.study.field_changes import format_field_changes
from wmtpub.study.freezing import append_assignments, translate_problems
from wmtpub.study.journal import get_current_timestamp
from wmtpub.study.manifests import ManifestBuilder
from wmtpub.study.privacy import is_public
from wmtpub.study.session import StudySession, open_session
from wmtpub.study.task_admission import append_admission

MODEL_VISIBLE_CHANGE = ProblemCode(
    "defect.model-visible", "Undo the change, or quarantine the task's family instead.", "9.4"
)
STAGE_ALREADY_FINALIZED = ProblemCode(
    "defect.settled", "Report the defect with the results, or start a new study.", "9.4"
)


def _get_affected_stages(tournament: Tournament, task: Record[TaskFields], remedy: str) -> set[Stage]:
    affected_tasks = [task]
    if remedy == "quarantine":
        family = task.fields["family"]
        all_tasks = tournament.get_records(record_types.TASK)
        affected_tasks = [record for record in all_tasks if record.fields["family"] == family]
    return {
        assignment.fields["stage"]
        for affected_task in affected_tasks
        for assignment in tournament.get_children(affected_task, record_types.ASSIGNMENT)
    }


def _check_stages_open(tournament: Tournament, stages: set[Stage], location: Location) -> Iterator[Problem]:
    """Yield a problem at `location` if a later decision in `tournament` depends on one of `stages`."""
    assigned_stages = {record.fields["stage"] for record in tournament.get_records(record_types.ASSIGNMENT)}
    # The assigned stages whose candidates were selected by earlier scores.
    selected_stages = {
        bank.stage
        for bank in tournament.plan.banks
        if isinstance(bank.candidates, str) and bank.stage in assigned_stages
    }
    causes = []
    is_screening_applied = Stage.SCREENING in stages and bool(selected_stages)
    is_tie_break_applied = Stage.TIE_BREAK in stages and bool(selected_stages - {Stage.TIE_BREAK})
    if is_screening_applied or is_tie_break_applied:
        causes.append("the task's scores have already decided which candidates advance")
    latest_freeze = tournament.get_records(record_types.FREEZE)[-1]
    if stages & {Stage.QUALIFICATION, Stage.PILOT} and latest_freeze.find_parent(record_types.FREEZE):
        causes.append("the task's stage precedes the confirmatory freeze")
    elif Stage.QUALIFICATION in stages:
        causes.append(
            "a qualification task is never scored; correct the task, and run `wmtpub freeze --again`"
        )
    if any(record.fields["stage"] in stages for record in tournament.get_records(record_types.UNMASKING)):
        causes.append("the scores of the task's stage are frozen, and its candidates are unmasked")
    return (STAGE_ALREADY_FINALIZED.create_problem(location, cause) for cause in causes)


def _admit_corrected_evaluator(
    session: StudySession, ledger: Ledger, task: Record[TaskFields], entry: TaskEntry
) -> tuple[str, dict[str, str] | None]:
    """Append to `ledger` the admission of the current evaluator of `task`, the record of `entry`.

    Returns the defect's `corrected` digest, and its `artifacts`, which are stored through `session`.
    """
    session.load_tasks([entry])
    manifest_builder = ManifestBuilder(session)
    evaluator_digest = session.executor.build_task_manifest(session.tasks[entry.name])["digests"]["evaluator"]
    if changes := manifest_builder.list_task_changes(task, entry, evaluator_digest):
        cause = f"the task differs from the freeze in {format_field_changes(changes)}"
        raise InputError(MODEL_VISIBLE_CHANGE.create_problem(Location(str(entry.directory)), cause))
    if evaluator_digest != task.fields["digests"]["evaluator"]:
        append_admission(session, ledger, task, entry)
    files = manifest_builder.collect_published_files(entry)
    if "task-folder" not in files:
        return evaluator_digest, None
    return evaluator_digest, session.store.write_artifacts({"task-folder": files["task-folder"]})


def _append_replacements(
    session: StudySession,
    ledger: Ledger,
    tournament: Tournament,
    defect: Record[DefectFields],
    entry: TaskEntry,
) -> None:
    task_id = defect.get_parent(record_types.TASK).fields["id"]
    repetition = defect.fields["repetition"]
    row_keys = [
        row.slot for row in tournament.rows if (row.slot.task, row.slot.repetition) == (task_id, repetition)
    ]
    if not row_keys:
        cause = f"no row of {entry.name} has repetition {repetition}"
        raise InputError(UNKNOWN_NAME.create_problem(Location(session.study.document.name), cause))
    append_assignments(ledger, tournament, row_keys, defect)
    problems = [
        problem
        for problem in task_evaluators.check_evaluators(Tournament(tournament.plan, ledger.records))
        if problem.code == task_evaluators.INVALID_REPLACEMENT.name
    ]
    raise_if_problems(translate_problems(session, problems))


def declare_defect(
    study: Study,
    open_executor: ExecutorFactory,
    task_name: str,
    remedy: str,
    reason: str,
    repetition: int = 1,
) -> Record[DefectFields]:
    """Commit and return a `defect` record for one task.

    Args:
        study: The frozen study that contains the task.
        open_executor: Opens the executor that a re-evaluation needs.
        task_name: The task's name or alias.
        remedy: "re-evaluation", "replacement" or "quarantine".
        reason: The explanation, which is replaced with an alias if the task is private.
        repetition: For a replacement, the repetition whose rows are assigned again.
    """
    with open_session(study, open_executor) as session, session.journal.open_transaction() as ledger:
        tournament = session.load_tournament()
        entry = session.entries_by_id.get(task_name)
        task = None
        if entry is not None and study.is_live:
            task = tournament.tasks.get(session.aliases.get_task_id(entry))
        if entry is None or task is None:
            cause = f"unknown task: expected a frozen task of a live study, got `{task_name}`"
            raise InputError(UNKNOWN_NAME.create_problem(Location(study.document.name), cause))
        affected_stages = _get_affected_stages(tournament, task, remedy)
        raise_if_problems(_check_stages_open(tournament, affected_stages, Location(entry.name)))
        corrected_digest = artifacts = None
        if remedy == "re-evaluation":
            corrected_digest, artifacts = _admit_corrected_evaluator(session, ledger, task, entry)
        defect = ledger.append_record(
            record_types.DEFECT,
            task,
            at=get_current_timestamp(),
            remedy=remedy,
            reason=reason if is_public(entry) else session.aliases.get_or_create_alias("reason", reason),
            repetition=repetition if remedy == "replacement" else None,
            corrected=corrected_digest,
            artifacts=artifacts,
        )
        if remedy == "replacement":
            _append_replacements(session, ledger, tournament, defect, entry)
        session.aliases.save()
        return defect
