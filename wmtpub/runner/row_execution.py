"""Execution of one row, and its records: attempt, calls, response, patch and evaluation (§11.1)."""

from collections.abc import Iterator, Mapping

from wmtpub.core.protocol import routes
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.record import Record, RecordType, filter_records
from wmtpub.model.records import AssignmentFields, AttemptFields, CallFields, PatchFields
from wmtpub.runner.workflow_policy import ActorBinding, ActorRole, RepairInput, WorkflowPolicy, bind_actor
from wmtpub.study import briefs, stages
from wmtpub.study.artifact_store import is_transcript
from wmtpub.study.executor import AttemptOutput, CallListener, CallReport, RequestGuard
from wmtpub.study.journal import get_current_timestamp
from wmtpub.study.session import StudySession


def _iter_row_records(tournament: Tournament, assignment: Record[AssignmentFields]) -> Iterator[Record]:
    """Yield `assignment` and its descendants in `tournament` that determine its row, parents first."""
    yield assignment
    for attempt in tournament.get_children(assignment, record_types.ATTEMPT):
        yield attempt
        yield from tournament.get_children(attempt, record_types.CALL)
        for response in tournament.get_children(attempt, record_types.RESPONSE):
            yield response
            for patch in tournament.get_children(response, record_types.PATCH):
                yield patch
                yield from tournament.get_children(patch, record_types.EVALUATION)


class AssignmentRunner:
    """Runs the steps of `row` in `tournament`, and records them in `session`."""

    def __init__(self, session: StudySession, tournament: Tournament, row: Row) -> None:
        self._session = session
        self._plan = tournament.plan
        self._assignment = row.assignment
        self._tournament_record = tournament.get_records(record_types.TOURNAMENT)[0]
        self._candidate = row.assignment.get_parent(record_types.CANDIDATE)
        self._task_record = row.assignment.get_parent(record_types.TASK)
        self.worker_route = self._candidate.get_parent(record_types.ROUTE)
        self.actor_routes = list(filter_records(self._candidate.parents, record_types.ROUTE))
        self.task_entry = session.entries_by_id[self._task_record.fields["id"]]
        self._task = session.tasks[self.task_entry.name]

        study = session.study
        worker_declaration = study.candidates[self._candidate.fields["id"]]
        self._bindings_by_role: dict[ActorRole, ActorBinding] = {
            "worker": bind_actor(study, worker_declaration)
        }
        for actor, declaration in study.actors.items():
            self._bindings_by_role[actor] = bind_actor(study, declaration)

        self._correction_record = stages.find_latest_correction(tournament, self._task_record)
        self._row_records: list[Record] = [self._correction_record] if self._correction_record else []
        self._row_records += _iter_row_records(tournament, row.assignment)

    def derive_row(self) -> tuple[Tournament, Row]:
        """Return the current row and a tournament of only its records, which is fast to derive."""
        tournament = Tournament(self._plan, list(self._row_records))
        return tournament, tournament.rows[0]

    def reserve_attempt(self, attempt_kind: stages.AttemptKind) -> Record[AttemptFields]:
        """Record an attempt of `attempt_kind` before it starts, so that it counts even after a crash."""
        sandbox_description = self._session.executor.describe_sandbox(
            self._task, self._bindings_by_role["worker"].agent
        )
        return self._append_record(
            record_types.ATTEMPT,
            self._assignment,
            kind=attempt_kind,
            at=get_current_timestamp(),
            sandbox=sandbox_description,
        )

    def run_attempt(self, request_guard: RequestGuard, on_call: CallListener) -> AttemptOutput:
        """Run the reserved attempt, calling `request_guard` before each request and `on_call` after it."""
        policy = WorkflowPolicy(
            self._session.executor, self._task, self._bindings_by_role, request_guard, on_call
        )
        return policy.run_attempt(self._assignment.fields.get("arm"), self._load_repair_input())

    def record_call(self, attempt: Record[AttemptFields], call: CallReport) -> Record[CallFields]:
        """Append and return the record of `call`, as a child of `attempt`."""
        route = routes.find_actor_route(self._candidate, call["actor"])
        fields: dict[str, object] = {"at": get_current_timestamp(), **call}
        return self._append_record(record_types.CALL, attempt, route, **fields)

    def record_response(self, attempt: Record[AttemptFields], output: AttemptOutput) -> None:
        """Store the files of `output`, then append the response and patch of `attempt` in one transaction."""
        store = self._session.store
        files = output.files
        transcripts = [store.write_transcript(kind, files[kind]) for kind in files if is_transcript(kind)]
        artifacts = store.write_artifacts({kind: files[kind] for kind in files if not is_transcript(kind)})
        patch_artifacts = {"patch": artifacts.pop("patch")} if output.patch else None
        artifacts |= {transcript["kind"]: transcript["sha256"] for transcript in transcripts}
        with self._session.journal.open_transaction() as ledger:
            for transcript in transcripts:
                ledger.append_record(record_types.ARTIFACT, self._tournament_record, **transcript)
            response = ledger.append_record(
                record_types.RESPONSE,
                attempt,
                **output.response,
                at=get_current_timestamp(),
                artifacts=artifacts if artifacts else None,
            )
            new_records: list[Record] = [response]
            if output.patch:
                patch_fields: dict[str, object] = {**output.patch, "artifacts": patch_artifacts}
                new_records.append(ledger.append_record(record_types.PATCH, response, **patch_fields))
        self._row_records += new_records

    def grade_patch(self, patch: Record[PatchFields]) -> None:
        """Grade `patch` and append its evaluation. Grading calls no model, so it is safe to repeat."""
        session = self._session
        patch_files = session.store.read_artifacts(patch.fields["artifacts"])
        evaluation, logs = session.executor.grade_patch(self._task, patch_files)
        evaluation = session.aliases.redact_evaluation(self.task_entry, evaluation)
        session.aliases.save()
        # The evaluation references the correction only if the correction was recorded after the patch.
        correction_record = (
            self._correction_record
            if self._correction_record and self._correction_record.line > patch.line
            else None
        )
        log_artifacts = session.store.write_artifacts(logs)
        fields: dict[str, object] = {
            **evaluation,
            "at": get_current_timestamp(),
            "artifacts": log_artifacts if log_artifacts else None,
        }
        self._append_record(record_types.EVALUATION, patch, correction_record, **fields)

    def _append_record[F: Mapping[str, object]](
        self, record_type: RecordType[F], /, *parents: Record | None, **fields: object
    ) -> Record[F]:
        record = self._session.journal.append_record(record_type, *parents, **fields)
        self._row_records.append(record)
        return record

    def _load_repair_input(self) -> RepairInput | None:
        """Return the input of a repair, or None if no earlier attempt of the row produced a patch."""
        tournament, row = self.derive_row()
        patches = [result.patch for result in row.attempt_results if result.patch]
        if not patches:
            return None
        first_patch, latest_patch = patches[0], patches[-1]
        store = self._session.store
        evaluations = tournament.get_children(latest_patch, record_types.EVALUATION)
        graded_evaluation = next(evaluation for evaluation in evaluations if "groups" in evaluation.fields)
        failure_evidence = briefs.format_failure_evidence(
            self._task.groups, graded_evaluation, self._task_record.fields["groups"]
        )
        first_response = first_patch.get_parent(record_types.RESPONSE)
        plan_digest = first_response.fields.get("artifacts", {}).get("plan")
        return RepairInput(
            patch=store.read_artifacts(latest_patch.fields["artifacts"])["patch"],
            evidence=failure_evidence,
            plan=store.read_artifacts({"plan": plan_digest})["plan"].decode() if plan_digest else "",
        )
