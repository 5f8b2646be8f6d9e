"""A study's progress, spending and next step. Reading them needs no lock and no executor."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from wmtpub.core.protocol.freezes import PILOT_STAGES
from wmtpub.core.protocol.plan import STAGES
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.json_enum import JsonEnum
from wmtpub.model.record import Record
from wmtpub.model.records import FreezeFields
from wmtpub.model.row_status import RowStatus
from wmtpub.planning.materials import count_planned_rows
from wmtpub.study import pending, stages
from wmtpub.study.artifact_store import ArtifactStore
from wmtpub.study.budget import BudgetMeter
from wmtpub.study.config import Study
from wmtpub.study.journal import is_locked
from wmtpub.study.privacy import AliasRegistry
from wmtpub.study.session import read_tournament
from wmtpub.study.stages import StepAction, StudyStep
from wmtpub.study.task_admission import is_admitted
from wmtpub.util.text import format_truncated_list

_MAX_LISTED_TASKS = 3


class ReviewSteps(Protocol):
    """The steps that depend on reviewers' saved answers. The module `wmtpub.review.steps` implements this."""

    def determine_next_step(self, study: Study, tournament: Tournament, /) -> StudyStep:
        """Return the next step of the frozen `study`, whose ledger is `tournament`."""

    def find_labelling_step(self, study: Study, tournament: Tournament, /) -> StudyStep | None:
        """Return the step that the holdout of `study` needs before `tournament` can open it, if any."""


class StageState(JsonEnum):
    """The progress of one stage."""

    WAITING = "waiting"
    NEXT = "next"
    IN_PROGRESS = "under way"
    DONE = "done"
    NOT_NEEDED = "not needed"


@dataclass(frozen=True)
class StageStatus:
    """A stage's `planned` row count, and its assigned `rows` by status. A row with pending work is "open"."""

    stage: Stage
    state: StageState
    planned: int
    rows: Counter[str]


@dataclass(frozen=True)
class StudyStatus:
    """The status of a study. The attribute names are the keys of `wmtpub status --json`.

    Attributes:
        freezes: The freeze records, oldest first.
        stages: The status of each stage that has a bank.
        lost: By cause, the attempted rows that are invalid or missing and will not be retried.
        finalists: By role, the finalists once they are selected.
        spent: The dollars spent so far.
        overdue: The transcript directories whose retention period has ended.
        busy: Whether another command holds the study's lock.
        step: The next step.
    """

    freezes: list[Record[FreezeFields]]
    stages: list[StageStatus]
    lost: dict[str, list[str]]
    finalists: dict[str, list[str]]
    spent: float
    overdue: list[Path]
    busy: bool
    step: StudyStep


def _find_task_step(study: Study, stages_to_freeze: tuple[Stage, ...]) -> StudyStep | None:
    """Return the step that the tasks of `stages_to_freeze` in `study` need before a freeze, if any."""
    if problems := study.list_missing_task_problems(stages_to_freeze):
        return StudyStep(StepAction.EDIT, f"add the task directories, and admit them; {problems[0].cause}")
    if not study.is_live:
        return None
    entries = study.list_task_entries(stages_to_freeze)
    unadmitted_names = [entry.name for entry in entries if not is_admitted(study, entry)]
    if unadmitted_names:
        names_text = format_truncated_list(unadmitted_names, max_items=_MAX_LISTED_TASKS)
        reason = f"{len(unadmitted_names):,} of {len(entries):,} tasks are not admitted: {names_text}"
        return StudyStep(StepAction.ADMIT, reason)
    return None


def _determine_step(study: Study, tournament: Tournament, review_steps: ReviewSteps) -> StudyStep:
    if not tournament.records:
        if study.plan.get_banks(Stage.PILOT):
            step = StudyStep(StepAction.FREEZE, "create the pilot freeze, and publish its digest")
            return _find_task_step(study, PILOT_STAGES) or step
        step = StudyStep(StepAction.FREEZE, "create the confirmatory freeze, and publish its digest")
    elif study.is_live:
        step = review_steps.determine_next_step(study, tournament)
    else:
        step = StudyStep(
            StepAction.IMPORT, "run the assignments in your own harness, then import its results"
        )
    if step.action != StepAction.FREEZE:
        return step
    return _find_task_step(study, STAGES) or review_steps.find_labelling_step(study, tournament) or step


def _find_unjudged_rows(tournament: Tournament, stage: Stage) -> set[Row]:
    return {row for row, _, _ in pending.list_pending_scores(tournament, stage)}


def _count_rows_by_status(
    study: Study, tournament: Tournament, stage: Stage, is_running: bool
) -> Counter[str]:
    rows = [row for row in tournament.rows if row.slot.stage == stage]
    open_rows = set(stages.list_pending_rows(tournament, stage) if study.is_live else rows)
    open_rows |= _find_unjudged_rows(tournament, stage)
    if is_running:
        open_rows |= {row for row in rows if row.grade.cause == "unreconciled"}
    return Counter("open" if row in open_rows else row.status for row in rows)


def _determine_stage_state(stage: Stage, row_counts: Counter[str], step: StudyStep) -> StageState:
    if step.stage == stage:
        has_started = row_counts["open"] < row_counts.total() or step.action == StepAction.JUDGE
        return StageState.IN_PROGRESS if has_started else StageState.NEXT
    is_earlier_stage = step.stage != "" and STAGES.index(stage) < STAGES.index(step.stage)
    if step.action == StepAction.SEAL or is_earlier_stage:
        return StageState.DONE if row_counts else StageState.NOT_NEEDED
    return StageState.DONE if row_counts and not row_counts["open"] else StageState.WAITING


def _build_stage_status(
    study: Study, tournament: Tournament, stage: Stage, step: StudyStep, is_running: bool
) -> StageStatus:
    row_counts = _count_rows_by_status(study, tournament, stage, is_running)
    state = _determine_stage_state(stage, row_counts, step)
    if state == StageState.NOT_NEEDED:
        planned_count = 0
    elif row_counts:
        planned_count = row_counts.total()
    else:
        planned_count = count_planned_rows(study, stage)
    return StageStatus(stage, state, planned_count, row_counts)


def _group_unscored_rows_by_cause(
    tournament: Tournament, aliases: AliasRegistry, is_running: bool
) -> dict[str, list[str]]:
    unjudged_rows = {row for stage in STAGES for row in _find_unjudged_rows(tournament, stage)}
    rows_by_cause: dict[str, list[str]] = {}
    for row in tournament.rows:
        is_pending = row.grade.cause == "unevaluated" or row in unjudged_rows
        if row.attempt_results and row.status in (RowStatus.INVALID, RowStatus.MISSING) and not is_pending:
            rows_by_cause.setdefault(row.grade.cause, []).append(aliases.reveal_task_names(str(row.slot)))
    if is_running:
        # In the ledger, a running attempt is indistinguishable from an unreconciled attempt.
        rows_by_cause.pop("unreconciled", None)
    return rows_by_cause


def get_status(study: Study, review_steps: ReviewSteps) -> StudyStatus:
    """Return the status of `study`, with the next step refined by `review_steps`."""
    tournament = read_tournament(study)
    step = _determine_step(study, tournament, review_steps)
    is_running = is_locked(study.directory)
    aliases = AliasRegistry(study)
    finalists = {}
    if step.action == StepAction.SEAL or step.stage in (Stage.FINAL, Stage.WORKFLOW):
        finalists = {
            role: advancement.finalists for role, advancement in tournament.advancement_by_role.items()
        }
    return StudyStatus(
        freezes=list(tournament.get_records(record_types.FREEZE)),
        stages=[
            _build_stage_status(study, tournament, stage, step, is_running)
            for stage in STAGES
            if study.plan.get_banks(stage)
        ],
        lost=_group_unscored_rows_by_cause(tournament, aliases, is_running),
        finalists=finalists,
        spent=BudgetMeter(tournament, budget=None).spent_dollars,
        overdue=ArtifactStore(study).list_expired_transcripts(datetime.now(UTC).date()),
        busy=is_running,
        step=replace(step, reason=aliases.reveal_task_names(step.reason)),
    )
