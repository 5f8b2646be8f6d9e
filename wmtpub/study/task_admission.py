"""Admission of a study's tasks (§6.3). Results are kept in `state/` until a freeze records them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from wmtpub import progress
from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol.admission import AdmissionAssessment, assess_admission
from wmtpub.errors import InputError, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.plan import LimitsDict
from wmtpub.model.record import Record
from wmtpub.model.records import AdmissionFields, TaskFields
from wmtpub.study.artifact_store import ArtifactStore
from wmtpub.study.config import INVALID_BANK_TASKS, Study, TaskEntry
from wmtpub.study.executor import ExecutorFactory
from wmtpub.study.file_package import compute_json_digest
from wmtpub.study.journal import STATE_DIRECTORY, get_current_timestamp
from wmtpub.study.session import StudySession, open_session
from wmtpub.study.task_definition import TaskManifest
from wmtpub.util.atomic import write_file_atomically
from wmtpub.util.digests import compute_sha256

TASK_NOT_ADMITTED = ProblemCode(
    "study.not-admitted", "Run `wmtpub admit`, which tests each task and reports the failed checks.", "6.3"
)


@dataclass(frozen=True)
class AdmissionResult:
    """The latest admission of the task `name`, as unredacted records outside any ledger.

    `files` maps artifact kinds to log paths. `is_cached` is true if an earlier run was reused.
    """

    name: str
    task: Record[TaskFields]
    admission: Record[AdmissionFields]
    files: dict[str, Path]
    is_cached: bool
    assessment: AdmissionAssessment


class _StoredAdmission(TypedDict):
    name: str
    manifest: TaskManifest
    limits: LimitsDict
    admission: AdmissionFields


def _get_latest_path(study: Study, entry: TaskEntry) -> Path:
    return study.directory / STATE_DIRECTORY / "admissions" / f"{compute_sha256(entry.name.encode())}.json"


def _get_cache_path(study: Study, manifest: TaskManifest) -> Path:
    """Return a path in `study` keyed by `manifest`, so that reverting an edit reuses the earlier result."""
    cache_key = compute_json_digest(manifest, study.limits)
    return study.directory / STATE_DIRECTORY / "admissions" / "tested" / f"{cache_key}.json"


def _read_stored_admission(study: Study, entry: TaskEntry) -> _StoredAdmission | None:
    path = _get_latest_path(study, entry)
    return json.loads(path.read_bytes()) if path.exists() else None


def _is_current(stored_admission: _StoredAdmission, study: Study, manifest: TaskManifest) -> bool:
    return stored_admission["manifest"] == manifest and stored_admission["limits"] == study.limits


def _build_result(
    study: Study, entry: TaskEntry, stored_admission: _StoredAdmission, is_cached: bool
) -> AdmissionResult:
    required_fields: TaskFields = {"id": entry.name, "family": entry.name, "role": entry.role}
    task_fields: TaskFields = {**required_fields, **stored_admission["manifest"]}
    task = Record(record_types.TASK, (), task_fields)
    admission = Record(record_types.ADMISSION, [task], stored_admission["admission"])
    artifacts_directory = ArtifactStore(study).artifacts_directory
    files = {kind: artifacts_directory / digest for kind, digest in admission.fields["artifacts"].items()}
    assessment = assess_admission(task, admission, study.plan.thresholds)
    return AdmissionResult(entry.name, task, admission, files, is_cached, assessment)


def is_admitted(study: Study, entry: TaskEntry) -> bool:
    """Return whether the latest admission of the task `entry` in `study` passed, ignoring later edits."""
    stored_admission = _read_stored_admission(study, entry)
    if stored_admission is None:
        return False
    return _build_result(study, entry, stored_admission, is_cached=True).assessment.is_admissible(
        study.plan.profile
    )


def append_admission(
    session: StudySession, ledger: Ledger, task: Record[TaskFields], entry: TaskEntry
) -> None:
    """Append to `ledger` the redacted admission of `task`, the record of `entry`, which `session` has loaded.

    Raises `InputError` unless the current version of the task has passed admission.
    """
    study = session.study

    def create_error(description: str) -> InputError:
        location = study.document.get_location("banks")
        return InputError(TASK_NOT_ADMITTED.create_problem(location, f"{entry.name} {description}"))

    manifest = session.executor.build_task_manifest(session.tasks[entry.name])
    stored_admission = _read_stored_admission(study, entry)
    if stored_admission is None:
        raise create_error("has not been admitted")
    if not _is_current(stored_admission, study, manifest):
        raise create_error("has changed since it was admitted")
    assessment = _build_result(study, entry, stored_admission, is_cached=True).assessment
    if not assessment.is_admissible(study.plan.profile):
        if assessment.failed_checks:
            raise create_error(f"failed {', '.join(assessment.failed_checks)}")
        missing_checks = ", ".join(assessment.missing_checks)
        raise create_error(f"has no {missing_checks} evidence, which profile `{study.plan.profile}` requires")
    fields = session.aliases.redact_admission(entry, stored_admission["admission"])
    ledger.append_record(record_types.ADMISSION, task, **fields)


def _admit_task(session: StudySession, entry: TaskEntry) -> AdmissionResult:
    study = session.study
    task = session.tasks[entry.name]
    manifest = session.executor.build_task_manifest(task)
    stored_admission = _read_stored_admission(study, entry)
    if stored_admission is not None and _is_current(stored_admission, study, manifest):
        return _build_result(study, entry, stored_admission, is_cached=True)

    # A failed admission is also cached, so that a flaky evaluator cannot pass by being rerun.
    # An executor error raises before anything is cached.
    cache_path = _get_cache_path(study, manifest)
    is_cached = cache_path.exists()
    if not is_cached:
        report, files = session.executor.admit_task(task)
        admission = {
            **report,
            "at": get_current_timestamp(),
            "artifacts": session.store.write_artifacts(files),
        }
        write_file_atomically(cache_path, json.dumps(admission).encode())
    stored_admission = {
        "name": entry.name,
        "manifest": manifest,
        "limits": study.limits,
        "admission": json.loads(cache_path.read_bytes()),
    }
    write_file_atomically(_get_latest_path(study, entry), json.dumps(stored_admission, indent=2).encode())
    return _build_result(study, entry, stored_admission, is_cached)


def admit_tasks(study: Study, open_executor: ExecutorFactory) -> list[AdmissionResult]:
    """Test the new and changed tasks of `study` using `open_executor`, and return every task's result."""
    entries = [entry for entry in study.tasks.values() if entry.directory or not study.missing_task_problems]
    if not entries:
        cause = "none of the banks' tasks has a directory"
        raise InputError(INVALID_BANK_TASKS.create_problem(study.document.get_location("banks"), cause))
    with open_session(study, open_executor) as session:
        session.load_tasks(entries)
        return [_admit_task(session, entry) for entry in progress.track_progress(entries, "Admitting tasks")]
