"""The dry run: upper bounds on a study's remaining requests, with their hosts, duration and cost (§5.3)."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

from wmtpub.core.protocol.plan import SCORED_STAGES
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.planning import materials
from wmtpub.study import pending, stages
from wmtpub.study.budget import BudgetMeter
from wmtpub.study.config import Study, TaskEntry, require_live_study
from wmtpub.study.privacy import AliasRegistry, is_public
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.study.session import read_task, read_tournament
from wmtpub.study.workflow_actors import ACTORS_BY_ARM

type HoldoutCounter = Callable[[ReviewSettings], int]


@dataclass(frozen=True)
class CandidateExposure:
    """One candidate's remaining attempts. `max_hours` assumes that each of them reaches its timeout."""

    candidate: str
    host: str
    model: str
    attempt_count: int
    task_count: int
    private_task_count: int
    max_hours: float
    estimated_dollars: float | None


@dataclass(frozen=True)
class JudgeExposure:
    """The patches that a judge may receive, each with its task's brief and some source files."""

    judge: str
    host: str
    model: str
    patch_count: int


@dataclass(frozen=True)
class ActorExposure:
    """The remaining sessions of the planner or the advisor, each of which receives a task's repository."""

    actor: str
    host: str
    model: str
    session_count: int
    private_task_count: int


@dataclass(frozen=True)
class ExposureReport:
    """An upper bound on the remaining requests of a study to each provider."""

    candidates: list[CandidateExposure]
    concurrency: int
    spent_dollars: float
    budget: float | None
    judges: list[JudgeExposure]
    actors: list[ActorExposure]


def _is_skipped_tie_break(stage: Stage, assigned_counts: Counter[Stage]) -> bool:
    return stage == Stage.TIE_BREAK and assigned_counts[Stage.FINAL] > 0


def _count_remaining_attempts(study: Study, tournament: Tournament) -> dict[str, Counter[str]]:
    """Return the maximum remaining attempts of `study` after `tournament`, by candidate and task name."""
    attempt_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    entries_by_id = AliasRegistry(study).get_entries_by_id()
    max_repairs = {(bank.stage, bank.role): bank.max_repairs for bank in study.plan.banks}
    for row in tournament.rows:
        entry = entries_by_id.get(row.slot.task)
        if entry is None or row.slot.candidate not in study.candidates:
            continue
        if stages.get_pending_attempt_kind(tournament, row):
            attempt_counts[row.slot.candidate][entry.name] += 1 + max_repairs.get(
                (row.slot.stage, row.role), 0
            )
    assigned_counts = Counter(row.slot.stage for row in tournament.rows)
    for bank in study.plan.banks:
        if not assigned_counts[bank.stage] and not _is_skipped_tie_break(bank.stage, assigned_counts):
            for row_key in materials.iter_planned_rows(study, bank):
                attempt_counts[row_key.candidate][row_key.task] += 1 + bank.max_repairs
    return attempt_counts


def _get_timeout_seconds(study: Study, entry: TaskEntry) -> float:
    if entry.directory is None:
        return materials.get_default_timeout_seconds(study)
    return read_task(study, entry).resolve_limits(study.limits)["seconds"]


def _estimate_attempt_cost(study: Study, tournament: Tournament, candidate_name: str) -> float | None:
    attempt_costs = [
        float(row.cost)
        for row in tournament.rows
        if row.slot.candidate == candidate_name and row.cost is not None
    ]
    if attempt_costs:
        return sum(attempt_costs) / len(attempt_costs)
    return materials.estimate_attempt_cost(study, candidate_name, study.design)


def _list_candidate_exposures(study: Study, tournament: Tournament) -> list[CandidateExposure]:
    timeout_seconds_by_task = {
        name: _get_timeout_seconds(study, entry) for name, entry in study.tasks.items()
    }
    exposures = []
    for name, attempts_by_task in sorted(_count_remaining_attempts(study, tournament).items()):
        route = study.get_candidate_route(name)
        attempt_cost = _estimate_attempt_cost(study, tournament, name)
        max_seconds = sum(
            timeout_seconds_by_task[task] * attempt_count for task, attempt_count in attempts_by_task.items()
        )
        exposures.append(
            CandidateExposure(
                candidate=name,
                host=urlsplit(route["url"]).netloc if route else "",
                model=route["model"] if route else "",
                attempt_count=attempts_by_task.total(),
                task_count=len(attempts_by_task),
                private_task_count=sum(not is_public(study.tasks[task]) for task in attempts_by_task),
                max_hours=max_seconds / materials.SECONDS_PER_HOUR,
                estimated_dollars=None if attempt_cost is None else attempt_cost * attempts_by_task.total(),
            )
        )
    return exposures


def _list_judge_exposures(
    study: Study, tournament: Tournament, count_holdout_patches: HoldoutCounter
) -> list[JudgeExposure]:
    """Return each judge's exposure, assuming that every row produces a patch and every judge is active."""
    assigned_counts = Counter(row.slot.stage for row in tournament.rows)
    patch_count = 0
    for stage in SCORED_STAGES:
        if not pending.is_unmasked(tournament, stage) and not _is_skipped_tie_break(stage, assigned_counts):
            if assigned_counts[stage] > 0:
                patch_count += assigned_counts[stage]
            else:
                patch_count += materials.count_planned_rows(study, stage)
    settings = ReviewSettings(study)
    if settings.is_judge_review_enabled and not tournament.get_records(record_types.LICENSING):
        patch_count += count_holdout_patches(settings)
    routes_by_judge = {name: study.routes[judge.route] for name, judge in settings.judges.items()}
    return [
        JudgeExposure(name, urlsplit(route["url"]).netloc, route["model"], patch_count)
        for name, route in routes_by_judge.items()
    ]


def _list_actor_exposures(study: Study, tournament: Tournament) -> list[ActorExposure]:
    if workflow_rows := [row for row in tournament.rows if row.slot.arm]:
        row_keys = [row.slot for row in workflow_rows if not row.attempts]
    else:
        banks = study.plan.get_banks(Stage.WORKFLOW)
        row_keys = [row_key for bank in banks for row_key in materials.iter_planned_rows(study, bank)]
    entries_by_id = AliasRegistry(study).get_entries_by_id()
    exposures = []
    for name, actor in study.actors.items():
        route = study.routes[actor["route"]]
        session_count = sum(ACTORS_BY_ARM[row_key.arm].count(name) for row_key in row_keys)
        task_ids = {row_key.task for row_key in row_keys if name in ACTORS_BY_ARM[row_key.arm]}
        private_count = sum(
            not is_public(entries_by_id[task_id]) for task_id in task_ids & entries_by_id.keys()
        )
        exposures.append(
            ActorExposure(name, urlsplit(route["url"]).netloc, route["model"], session_count, private_count)
        )
    return exposures


def estimate_exposure(study: Study, count_holdout_patches: HoldoutCounter) -> ExposureReport:
    """Return the remaining exposure of `study`. `count_holdout_patches` returns its holdout size."""
    require_live_study(study)
    tournament = read_tournament(study)
    return ExposureReport(
        candidates=_list_candidate_exposures(study, tournament),
        concurrency=study.concurrency,
        spent_dollars=BudgetMeter(tournament, budget=None).spent_dollars,
        budget=study.budget,
        judges=_list_judge_exposures(study, tournament, count_holdout_patches),
        actors=_list_actor_exposures(study, tournament),
    )
