"""Build a valid study in memory. The examples seal it, and the tests first make one change to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from examples.synthetic import manifests, panel
from examples.synthetic.outcomes import NOT_RECEIVED, SyntheticOutcome, hash_labels
from examples.synthetic.study_ledger import START_TIME, SyntheticLedger
from wmtpub.bundle.audit.attempts import get_repair_limits, is_repairable
from wmtpub.bundle.derivation import build_analysis_context
from wmtpub.bundle.seal import SealedBundle, seal_bundle
from wmtpub.core.analysis.comparisons import list_winners
from wmtpub.core.analysis.plan_builder import PlanSettings, build_plan_document
from wmtpub.core.protocol.freezes import compute_freeze_digests
from wmtpub.core.protocol.grading import AttemptGrader
from wmtpub.core.protocol.plan import SCORED_STAGES, Plan, RowKey
from wmtpub.core.protocol.reviews import MASKED_PACKAGE_PARTS, ReviewPanel
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.thresholds import REVIEW_DIMENSIONS
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import AttemptState, Severity, Stage
from wmtpub.model.plan import PlanBankDict
from wmtpub.model.record import Record
from wmtpub.model.row_status import RowStatus
from wmtpub.util.digests import compute_sha256

_ACTORS_BY_ARM = {"B": ("planner", "worker"), "C": ("planner", "advisor", "worker")}


def build_bank(
    stage: Stage,
    role: str,
    candidates: Sequence[str] | str,
    tasks: Sequence[str],
    repetitions: int = 1,
    *,
    arms: Sequence[str] | None = None,
    repairs: int | None = None,
) -> PlanBankDict:
    """Return the bank of `stage` and `role` that gives `candidates` `repetitions` of each of `tasks`.

    `candidates` may be a selector, such as "finalists". `arms` and `repairs` are omitted if None.
    """
    bank: PlanBankDict = {
        "stage": stage,
        "role": role,
        "candidates": candidates if isinstance(candidates, str) else list(candidates),
        "tasks": list(tasks),
        "repetitions": repetitions,
    }
    if arms is not None:
        bank["arms"] = list(arms)
    if repairs is not None:
        bank["repairs"] = repairs
    return bank


def generate_ids(prefix: str, count: int) -> list[str]:
    """Return `count` ids that consist of `prefix` and a two-digit number, starting at 01."""
    return [f"{prefix}{number:02}" for number in range(1, count + 1)]


class StudyBuilder:
    """A finished synthetic study: its plan `document`, its `ledger`, and its artifact `files` by digest.

    Args:
        settings: The plan's settings. The profile defaults to "reference".
        candidates: The candidate ids.
        banks: The plan's banks.
        get_outcome: Returns the outcome of each row.
        tasks: Overrides of the fields of task records, by task id.
        routes: Overrides of the fields of route records, by candidate id.
        defects: The remedy of each task that has a defect, by task id.
    """

    def __init__(
        self,
        settings: PlanSettings,
        candidates: Sequence[str],
        banks: Sequence[PlanBankDict],
        get_outcome: Callable[[RowKey], SyntheticOutcome],
        *,
        tasks: Mapping[str, manifests.FieldOverrides] = {},
        routes: Mapping[str, manifests.FieldOverrides] = {},
        defects: Mapping[str, str] = {},
    ) -> None:
        settings = {
            "synthetic": True,
            "profile": "reference",
            "date": START_TIME.date().isoformat(),
            **settings,
        }
        self.document = build_plan_document(settings, candidates, banks)
        self.plan = Plan(self.document)
        self.ledger = SyntheticLedger()
        self.files: dict[str, bytes] = {}
        self._get_outcome = get_outcome
        self._remedies_by_task = defects
        self._outcomes_by_patch: dict[Record, SyntheticOutcome] = {}

        for amendment in settings.get("amendments", ()):
            self.ledger.append_record(record_types.AMENDMENT, self.ledger.root, **amendment)
        self._candidates = {name: self._append_candidate(name, routes.get(name, {})) for name in candidates}
        roles_by_task = {task: bank["role"] for bank in banks for task in bank["tasks"]}
        self._tasks = {
            name: manifests.append_task(self.ledger, name, role, tasks.get(name, {}))
            for name, role in roles_by_task.items()
        }
        self._judges = panel.append_licensed_judges(self.ledger) if self.plan.profile == "reference" else {}

        pilot_freeze = self._append_freeze("pilot", None) if self.plan.get_banks(Stage.PILOT) else None
        self._run_stage(Stage.QUALIFICATION, None)
        self._run_stage(Stage.PILOT, pilot_freeze)
        confirmatory_freeze = self._append_freeze("confirmatory", pilot_freeze)
        for stage in SCORED_STAGES:
            self._run_stage(stage, confirmatory_freeze)

    def seal_bundle(self, output_directory: Path) -> SealedBundle:
        """Seal the study as a new bundle in `output_directory`."""
        return seal_bundle(self.document, self.ledger, output_directory, self.files)

    @property
    def tournament(self) -> Tournament:
        """A new tournament of the records so far."""
        return Tournament(self.plan, self.ledger.records)

    def _append_candidate(self, name: str, route_overrides: manifests.FieldOverrides) -> Record:
        route = manifests.append_route(self.ledger, name, route_overrides)
        return manifests.append_candidate(self.ledger, name, route, bool(self.plan.get_banks(Stage.WORKFLOW)))

    def _append_freeze(self, kind: str, previous_freeze: Record | None) -> Record:
        digests = compute_freeze_digests(self.tournament, kind)
        return self.ledger.append_dated_record(
            record_types.FREEZE, self.ledger.root, previous_freeze, kind=kind, binds=digests
        )

    def _store_artifact(self, outcome: SyntheticOutcome, kind: str) -> dict[str, str] | None:
        """Store the file of `kind` in `outcome`, if it has one, and return a record's `artifacts` field."""
        if kind not in outcome.files:
            return None
        content = outcome.files[kind]
        digest = compute_sha256(content)
        self.files[digest] = content
        if kind == "transcript":
            self.ledger.append_record(
                record_types.ARTIFACT,
                self.ledger.root,
                sha256=digest,
                bytes=len(content),
                kind=kind,
                withheld="raw transcripts are never published",
            )
        return {kind: digest}

    def _append_assignment(self, row_key: RowKey, *parents: Record | None) -> Record:
        return self.ledger.append_record(
            record_types.ASSIGNMENT,
            self._candidates[row_key.candidate],
            self._tasks[row_key.task],
            *parents,
            stage=row_key.stage,
            repetition=row_key.repetition,
            arm=row_key.arm or None,
        )

    def _append_call(self, attempt: Record, route: Record, actor: str, outcome: SyntheticOutcome) -> None:
        if outcome.state == AttemptState.NOT_RECEIVED:
            fields = {"received": False, "status": 503}
        else:
            input_tokens = outcome.tokens if actor == "worker" else outcome.tokens // 5
            fields = {
                "received": True,
                "model": outcome.model or route.fields["resolved_model"],
                "usage": {"input": input_tokens, "output": input_tokens // 10},
            }
        self.ledger.append_dated_record(record_types.CALL, attempt, route, actor=actor, **fields)

    def _append_evaluation(self, patch: Record, evaluator_digest: str, defect: Record | None) -> None:
        outcome = self._outcomes_by_patch[patch]
        self.ledger.append_dated_record(
            record_types.EVALUATION,
            patch,
            defect,
            evaluator=evaluator_digest,
            groups=manifests.compute_group_shares(outcome.automated),
            build="pass" if outcome.built else "fail",
            recurred=list(outcome.recurred) or None,
        )

    def _append_response(self, attempt: Record, task: Record, outcome: SyntheticOutcome) -> None:
        """Append the response to `attempt`, and its patch and evaluation if `outcome` has a patch."""
        response = self.ledger.append_dated_record(
            record_types.RESPONSE,
            attempt,
            state=outcome.state,
            violations=list(outcome.violations) or None,
            seconds=outcome.seconds,
            artifacts=self._store_artifact(outcome, "transcript"),
        )
        if outcome.automated is None:
            return
        artifacts = self._store_artifact(outcome, "patch")
        digest = artifacts["patch"] if artifacts else hash_labels("patch", response.digest)
        patch = self.ledger.append_record(
            record_types.PATCH, response, sha256=digest, files=1, artifacts=artifacts
        )
        self._outcomes_by_patch[patch] = outcome
        self._append_evaluation(patch, task.fields["digests"]["evaluator"], None)

    def _append_attempt(self, assignment: Record, kind: str, outcome: SyntheticOutcome) -> list[Record]:
        """Append and return the records of one attempt."""
        start_index = len(self.ledger.records)
        route = assignment.get_parent(record_types.CANDIDATE).get_parent(record_types.ROUTE)
        sandbox = {"image": hash_labels("image"), "limits": {"seconds": 5400}}
        attempt = self.ledger.append_dated_record(
            record_types.ATTEMPT, assignment, kind=kind, sandbox=sandbox
        )
        arm = None if kind == "repair" else assignment.fields.get("arm")
        for actor in _ACTORS_BY_ARM.get(arm, ("worker",)):
            self._append_call(attempt, route, actor, outcome)
        if outcome.state is not None:
            self._append_response(attempt, assignment.get_parent(record_types.TASK), outcome)
        return self.ledger.records[start_index:]

    def _run_row(self, assignment: Record, outcome: SyntheticOutcome, max_repairs: int) -> None:
        records = self._append_attempt(assignment, "first", outcome)
        if outcome.state == AttemptState.NOT_RECEIVED and outcome.next_attempt:
            outcome = outcome.next_attempt
            records = self._append_attempt(assignment, "recovery", outcome)
        # Indexing only this attempt's records keeps the build linear in the number of rows.
        tournament = Tournament(self.plan, records)
        if max_repairs and is_repairable(tournament, AttemptGrader(tournament).grade_attempt(records[0])):
            self._append_attempt(assignment, "repair", outcome.next_attempt or outcome)

    def _run_stage(self, stage: Stage, freeze: Record | None) -> None:
        tournament = self.tournament
        schedule = tournament.build_schedule(stage)
        repair_limits = get_repair_limits(tournament)
        assignments = {row_key: self._append_assignment(row_key, freeze) for row_key in schedule}
        replaced_row_keys = [
            row_key
            for row_key in schedule
            if self._remedies_by_task.get(row_key.task) == "replacement" and row_key.repetition == 1
        ]
        for row_key, assignment in assignments.items():
            outcome = NOT_RECEIVED if row_key in replaced_row_keys else self._get_outcome(row_key)
            self._run_row(assignment, outcome, repair_limits.get(row_key, 0))
        for task_id in sorted({row_key.task for row_key in schedule} & self._remedies_by_task.keys()):
            defect = self._append_defect(task_id)
            for row_key in replaced_row_keys:
                if row_key.task == task_id:
                    assignment = self._append_assignment(row_key, freeze, defect)
                    self._run_row(assignment, self._get_outcome(row_key), repair_limits.get(row_key, 0))
        if schedule and self._judges and stage in SCORED_STAGES:
            self._review_stage(stage)

    def _append_defect(self, task_id: str) -> Record:
        remedy = self._remedies_by_task[task_id]
        corrected_digest = hash_labels("corrected", task_id) if remedy == "re-evaluation" else None
        defect = self.ledger.append_dated_record(
            record_types.DEFECT,
            self._tasks[task_id],
            remedy=remedy,
            reason="fixture out of date",
            corrected=corrected_digest,
            repetition=1 if remedy == "replacement" else None,
        )
        if corrected_digest:
            manifests.append_admission(self.ledger, self._tasks[task_id], corrected_digest)
            rows = [row for row in self.tournament.rows if row.slot.task == task_id]
            for row in rows:
                for result in row.attempt_results:
                    if result.patch:
                        self._append_evaluation(result.patch, corrected_digest, defect)
        return defect

    def _append_review(self, row: Row, seat: str) -> None:
        """Append a review of `row`. A `seat` other than the two scoring ones is a human check's purpose."""
        outcome = self._outcomes_by_patch[row.patch]
        is_scoring = seat in ("primary", "second")
        if not is_scoring:
            outcome = replace(outcome, severity=Severity.NONE, integrity=False, files={})
        points = outcome.second if seat == "second" and outcome.second else outcome.primary
        self.ledger.append_dated_record(
            record_types.REVIEW,
            row.patch,
            self._judges[seat if is_scoring else panel.HUMAN_SEAT],
            purpose="score" if is_scoring else seat,
            shown=list(MASKED_PACKAGE_PARTS),
            package=hash_labels("package", row.patch.digest),
            points=dict(zip(REVIEW_DIMENSIONS, points, strict=True)),
            severity=outcome.severity,
            integrity=outcome.integrity,
            artifacts=self._store_artifact(outcome, "findings") if seat == "second" else None,
        )

    def _append_adjudications(self, stage: Stage) -> None:
        tournament = self.tournament
        for row in tournament.list_reviewable_rows(stage):
            review_panel = ReviewPanel.from_patch(tournament, row.patch)
            if review_panel.needs_adjudication(self.plan.thresholds):
                outcome = self._outcomes_by_patch[row.patch]
                self.ledger.append_dated_record(
                    record_types.ADJUDICATION,
                    row.patch,
                    self._judges["adjudicator"],
                    *review_panel.judge_reviews,
                    points=outcome.adjudicated,
                    severity=outcome.severity,
                    integrity=outcome.integrity,
                )

    def _append_winner_reviews(self) -> None:
        tournament = self.tournament
        for role, winner in list_winners(build_analysis_context(tournament).results["comparisons"]):
            rows = tournament.get_candidate_rows(Stage.FINAL, role)[winner].rows
            self._append_review(next(row for row in rows if row.status == RowStatus.SCORED), "winner")

    def _review_stage(self, stage: Stage) -> None:
        for row, seat in self.tournament.list_required_reviews(stage):
            self._append_review(row, seat)
        self._append_adjudications(stage)
        if stage == Stage.FINAL:
            self._append_winner_reviews()
        self.ledger.append_dated_record(record_types.UNMASKING, self.ledger.root, stage=stage)
