"""The `evidence` and `registration` analyses: what the ledger contains, and what evidence it lacks (§11)."""

from collections import Counter
from typing import Literal

from wmtpub.core.analysis.candidates import count_rows_by_status
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol import routes
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.results import EvidenceResultDepartureDict, EvidenceResultDict, EvidenceResultStageDict


def _collect_tasks(plan: Plan, *stages: Stage) -> set[str]:
    return {task for stage in stages for bank in plan.get_banks(stage) for task in bank.tasks}


def _list_missing_evidence(tournament: Tournament) -> list[str]:
    plan = tournament.plan
    earlier_tasks = _collect_tasks(plan, Stage.PILOT, Stage.SCREENING, Stage.TIE_BREAK)
    is_present_by_name = {
        "freeze": tournament.registration == "frozen",
        "configurations": all(
            candidate.fields["configuration"].keys() >= set(routes.REQUIRED_CONFIGURATION_KEYS)
            for candidate in tournament.get_records(record_types.CANDIDATE)
        ),
        "routes": bool(tournament.get_records(record_types.CALL)),
        "approvals": bool(tournament.get_records(record_types.APPROVAL)),
        "conformance": bool(tournament.get_records(record_types.CONFORMANCE)),
        "qualification": bool(plan.get_banks(Stage.QUALIFICATION)),
        "evaluator-checks": bool(tournament.get_records(record_types.ADMISSION)),
        "sandbox": not tournament.is_imported,
        "patches": not tournament.is_imported,
        "reviews": bool(tournament.get_records(record_types.REVIEW)),
        "dates": all("at" in attempt.fields for attempt in tournament.get_records(record_types.ATTEMPT)),
        "costs": all(attempt.cost is not None for row in tournament.rows for attempt in row.attempt_results),
        "fresh-final": _collect_tasks(plan, Stage.FINAL).isdisjoint(earlier_tasks),
    }
    return [name for name, is_present in is_present_by_name.items() if not is_present]


def _count_rows_by_stage(tournament: Tournament) -> list[EvidenceResultStageDict]:
    return [
        {
            "stage": stage,
            "rows": count_rows_by_status(row for row in tournament.rows if row.slot.stage == stage),
        }
        for stage in Stage
        if tournament.plan.get_banks(stage)
    ]


def _list_departures(context: AnalysisContext) -> list[EvidenceResultDepartureDict]:
    defaults = context.version.defaults
    default_values = defaults.thresholds_by_profile[context.plan.profile].to_numbers()
    return [
        {"threshold": key, "default": default_values[key], "value": value}
        for key, value in defaults.find_departures(context.plan).items()
    ]


def _list_missing_sandbox_controls(tournament: Tournament) -> list[str]:
    if tournament.is_imported:
        return []
    missing_controls: set[str] = set()
    for attempt in tournament.get_records(record_types.ATTEMPT):
        if "sandbox" in attempt.fields:
            missing_controls.update(attempt.fields["sandbox"].get("lacks", ()))
    return sorted(missing_controls)


def analyze_evidence(context: AnalysisContext) -> EvidenceResultDict:
    """Return a summary of the evidence that the ledger of `context` contains and lacks."""
    tournament = context.tournament
    route_records = tournament.get_records(record_types.ROUTE)
    record_counts = Counter(record.type for record in tournament.records if record.type != "aggregate")
    exception_counts = Counter[str](
        exception_name
        for task in tournament.get_records(record_types.TASK)
        for exception_name in task.fields.get("allows", ())
    )
    withheld_counts = Counter[str](
        artifact.fields["withheld"]
        for artifact in tournament.get_records(record_types.ARTIFACT)
        if "withheld" in artifact.fields
    )
    return {
        "imported": tournament.is_imported,
        "profile": context.plan.profile,
        "synthetic": context.plan.synthetic,
        "scripted": any(route.fields.get("scripted") for route in route_records),
        "records": dict(record_counts),
        "stages": _count_rows_by_stage(tournament),
        "lacks": _list_missing_evidence(tournament),
        "departures": _list_departures(context),
        "data_tier": routes.compute_corpus_tier(
            tournament.get_children(route, record_types.APPROVAL) for route in route_records
        ),
        "task_exceptions": dict(exception_counts),
        "sandbox_lacks": _list_missing_sandbox_controls(tournament),
        "withheld": dict(withheld_counts),
    }


def analyze_registration(context: AnalysisContext) -> Literal["frozen", "retrospective"]:
    """Return `frozen` if the plan of `context` was frozen before every scored attempt (§5.3)."""
    return context.tournament.registration
