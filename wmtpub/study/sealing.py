"""Sealing of a finished study into a bundle. Artifacts are withheld unless they are declared public."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from wmtpub.bundle import artifacts, seal
from wmtpub.bundle.ledger import Ledger
from wmtpub.bundle.secret_scanner import scan_file
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import Record, filter_records, has_record_type
from wmtpub.model.records import TaskFields
from wmtpub.study import stages
from wmtpub.study.config import Study, require_live_study
from wmtpub.study.privacy import is_evaluator_public, is_public
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.study.session import StudySession, open_session
from wmtpub.study.stages import StepAction
from wmtpub.util.atomic import check_target_absent
from wmtpub.util.text import format_truncated_list

STUDY_UNFINISHED = ProblemCode("study.unfinished", "Run `wmtpub status` to see the next step.", "8.2")

# These reasons are stored in the ledger, so rewording one changes the identity of a resealed bundle.
PRIVATE_TASK_REASON = "its task is private"
HIDDEN_EVALUATOR_REASON = "it could show the hidden tests, the oracle or a mutant"
SECRET_SCAN_REASON = "a scan found what may be a secret or a local path in it"

# The artifact kinds that a public task publishes even if its evaluator is private.
_PUBLIC_TASK_KINDS = ("brief", "patch", "diff", "outside", "findings", "draft", "advice", "plan")
# By record type, the item of `review.public` that publishes its artifacts.
_REVIEW_OPT_INS: dict[str, str] = {record_types.JUDGE: "prompts", record_types.HOLDOUT: "holdout"}


@dataclass(frozen=True)
class _UndeclaredArtifact:
    path: Path
    kind: str
    withheld_reason: str | None


def _find_task_ancestor(record: Record) -> Record[TaskFields] | None:
    if has_record_type(record, record_types.TASK):
        return record
    for parent in record.parents:
        if task := _find_task_ancestor(parent):
            return task
    return None


def _find_withheld_reason(session: StudySession, record: Record, kind: str) -> str | None:
    """Return why the artifact `kind` of `record` is withheld, or None if it is published.

    A task must be public in both the freeze and the study.yaml of `session`, so publication can be revoked.
    """
    if opt_in := _REVIEW_OPT_INS.get(record.type):
        is_opted_in = opt_in in ReviewSettings(session.study).public_items
        return None if is_opted_in else f"`review.public` does not list {opt_in}"
    task = _find_task_ancestor(record)
    entry = session.entries_by_id.get(task.fields["id"]) if task else None
    if not (task and entry and task.fields.get("public") and is_public(entry)):
        return PRIVATE_TASK_REASON
    has_public_evaluator = "task-folder" in task.fields.get("artifacts", {}) and is_evaluator_public(entry)
    return None if kind in _PUBLIC_TASK_KINDS or has_public_evaluator else HIDDEN_EVALUATOR_REASON


def _list_undeclared_artifacts(session: StudySession, tournament: Tournament) -> list[_UndeclaredArtifact]:
    """Return the files of `session` that `tournament` references without an `artifact` record."""
    declared_digests = {record.fields["sha256"] for record in tournament.get_records(record_types.ARTIFACT)}
    allowed_digests = session.study.config.get("false_alarms", ())
    undeclared_artifacts = []
    for digest, (kind, record) in artifacts.index_referenced_artifacts(tournament.records).items():
        if digest not in declared_digests:
            path = session.store.artifacts_directory / digest
            reason = _find_withheld_reason(session, record, kind)
            if reason is None and scan_file(path, allowed_digests=allowed_digests):
                reason = SECRET_SCAN_REASON
            undeclared_artifacts.append(_UndeclaredArtifact(path, kind, reason))
    return undeclared_artifacts


def _build_sealed_plan(study: Study, tournament: Tournament) -> PlanDict:
    """Return the frozen plan of `tournament`, with the current title, date and interests of `study`."""
    publication_date = study.plan.date
    if not publication_date:
        latest_timestamp = max(str(record.fields.get("at", "")) for record in tournament.records)
        publication_date = datetime.fromisoformat(latest_timestamp).date().isoformat()
    return {
        **tournament.plan.document,
        "title": study.plan.title,
        "date": publication_date,
        "interests": study.plan.interests,
    }


def _build_notes(
    session: StudySession, tournament: Tournament, ledger: Ledger, flagged_paths: list[Path]
) -> list[str]:
    artifact_records = list(filter_records(ledger.records, record_types.ARTIFACT))
    withheld_count = sum("withheld" in record.fields for record in artifact_records)
    tasks = tournament.get_records(record_types.TASK)
    private_count = sum(not task.fields["public"] for task in tasks)
    notes = [
        f"Files: {len(artifact_records) - withheld_count:,} published, {withheld_count:,} withheld. "
        f"Tasks shown only as opaque ids: {private_count:,} of {len(tournament.tasks):,}."
    ]
    store = session.store
    if store.transcripts_directory.exists():
        notes.append(
            f"The transcripts remain in {store.transcripts_directory}, "
            f"encrypted to {store.recipients_description}."
        )
    if flagged_paths:
        notes.append(f"Withheld because {SECRET_SCAN_REASON}: {format_truncated_list(flagged_paths)}")
    revoked_ids = [
        task.fields["id"]
        for task in tasks
        if task.fields["public"] and _find_withheld_reason(session, task, "brief")
    ]
    if revoked_ids:
        notes.append(
            "These tasks were frozen as public, so their names remain in the bundle: "
            f"{format_truncated_list(revoked_ids)}"
        )
    return notes


def seal_study(study: Study, output_directory: Path | None = None) -> seal.SealedBundle:
    """Seal `study` into `output_directory`, by default `bundle` in the study's directory.

    Between the pilot and the confirmatory freeze, this seals the pilot, by default into `pilot-bundle`.
    Raises `InputError` if any other step of the study is pending.
    """
    require_live_study(study)
    with open_session(study) as session:
        tournament = session.load_tournament()
        step = stages.determine_next_ledger_step(tournament)
        if step.action not in (StepAction.SEAL, StepAction.FREEZE):
            cause = f"the study is not finished. Next: {session.aliases.reveal_task_names(step.reason)}"
            raise InputError(STUDY_UNFINISHED.create_problem(Location(str(study.directory)), cause))
        default_name = "bundle" if step.action == StepAction.SEAL else "pilot-bundle"
        output_directory = output_directory or study.directory / default_name
        check_target_absent(output_directory)

        ledger = Ledger.from_rechained_records(tournament.records)
        root_record = ledger.records[0]
        new_artifacts = _list_undeclared_artifacts(session, tournament)
        for artifact in new_artifacts:
            ledger.append_record(
                record_types.ARTIFACT,
                root_record,
                sha256=artifact.path.name,
                bytes=artifact.path.stat().st_size,
                kind=artifact.kind,
                withheld=artifact.withheld_reason,
            )
        paths_by_digest = {artifact.path.name: artifact.path for artifact in new_artifacts}
        plan = _build_sealed_plan(study, tournament)
        bundle = seal.seal_bundle(plan, ledger, output_directory, paths_by_digest)
        flagged_paths = [
            artifact.path for artifact in new_artifacts if artifact.withheld_reason == SECRET_SCAN_REASON
        ]
        return replace(
            bundle, notes=[*bundle.notes, *_build_notes(session, tournament, ledger, flagged_paths)]
        )
