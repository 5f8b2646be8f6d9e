"""The `checklist` analysis: whether each reproducibility item is evidenced, declared or absent."""

from typing import Literal

from wmtpub.core.analysis.companions import final_stage, resources
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.model import record_types
from wmtpub.model.enums import ChecklistStatus
from wmtpub.model.results import ChecklistResultDict

# The generated `ChecklistResultDict` declares these literals inline and exports no alias for them.
type _ChecklistItem = Literal[
    "revision",
    "selection",
    "provenance",
    "schemas",
    "pins",
    "grader",
    "matrix",
    "preserved",
    "workspace",
    "failures",
    "reference",
    "subsets",
    "counts",
    "populations",
    "regressions",
    "unscored",
    "exclusions",
    "interests",
]

_REQUIRED_SETTINGS = {"model", "harness", "reasoning"}


def _is_selection_complete(context: AnalysisContext) -> bool | None:
    selection_result = context.results["selection"]
    if selection_result is None:
        return None
    return (
        selection_result["pinned"]
        and selection_result["balanced"]
        and all(task["run"] for task in selection_result["tasks"])
    )


def _has_selection_provenance(context: AnalysisContext) -> bool | None:
    if context.results["selection"] is None:
        return None
    declaration = get_report_settings(context.plan).get("selection", {})
    return "source" in declaration and "retrieved" in declaration


def _has_complete_settings(context: AnalysisContext) -> bool:
    """Return whether `context` has candidates, each with the required settings and a resource limit."""
    candidates = {result["id"] for result in context.results["candidates"]}
    for candidate in candidates:
        settings = final_stage.get_candidate_settings(context, candidate)
        has_resource_limit = any(resources.is_resource_limit(context.plan, name) for name in settings)
        if not (settings.keys() >= _REQUIRED_SETTINGS and has_resource_limit):
            return False
    return bool(candidates)


def _has_passing_reference_patches(context: AnalysisContext) -> bool:
    """Return whether the oracle check passed on as many tasks as `context` scores."""
    grader_result = context.results["graders"]
    if grader_result is None:
        return False
    oracle_check = next(check for check in grader_result["checks"] if check["check"] == "oracle")
    tournament = context.tournament
    scored_task_count = len(tournament.get_records(record_types.TASK)) - len(tournament.unscored_tasks)
    return oracle_check["tasks"] - oracle_check["faulty"] >= scored_task_count


def _has_separate_subsets(context: AnalysisContext) -> bool | None:
    """Return whether each role of `context` has one subset, since a decision pools the subsets of a role."""
    role_subset_pairs = {
        (task.fields["role"], task.fields.get("attributes", {}).get("subset"))
        for task in context.tournament.get_records(record_types.TASK)
        if task.fields["id"] not in context.tournament.unscored_tasks
    }
    if len({subset for _, subset in role_subset_pairs}) <= 1:
        return None
    return len(role_subset_pairs) == len({role for role, _ in role_subset_pairs})


def _evaluate_items(context: AnalysisContext) -> dict[_ChecklistItem, bool | None]:
    """Return whether the evidence in `context` shows each item, or None for an item that does not apply."""
    tournament = context.tournament
    missing_evidence = context.results["evidence"]["lacks"]
    task_digests = [task.fields.get("digests", {}) for task in tournament.get_records(record_types.TASK)]
    regression_results = context.results["regressions"]
    fits = (
        [] if regression_results is None else [fit for model in regression_results for fit in model["fits"]]
    )
    return {
        "revision": "freeze" not in missing_evidence,
        "selection": _is_selection_complete(context),
        "provenance": _has_selection_provenance(context),
        "schemas": True,
        "pins": all("source" in digests and "image" in digests for digests in task_digests),
        "grader": all("evaluator" in digests for digests in task_digests),
        "matrix": _has_complete_settings(context),
        "preserved": "patches" not in missing_evidence,
        "workspace": "sandbox" not in missing_evidence,
        "failures": not any(result["rows"]["missing"] for result in context.results["candidates"]),
        "reference": _has_passing_reference_patches(context),
        "subsets": _has_separate_subsets(context),
        "counts": True,
        "populations": True if fits or context.results["populations"] else None,
        "regressions": all(fit["fit"] for fit in fits) if fits else None,
        "unscored": True if tournament.unscored_tasks else None,
        "exclusions": not tournament.is_imported,
        "interests": context.plan.interests is not None,
    }


def _get_item_status(is_shown: bool | None, is_stated: bool) -> ChecklistStatus:
    if is_shown:
        return ChecklistStatus.SHOWN
    if is_stated:
        return ChecklistStatus.STATED
    return ChecklistStatus.NOT_APPLICABLE if is_shown is None else ChecklistStatus.ABSENT


def analyze_checklist(context: AnalysisContext) -> list[ChecklistResultDict]:
    """Return the status of each item of the reproduction checklist in `context`."""
    stated_items = get_report_settings(context.plan).get("checklist", {})
    return [
        {"item": item, "status": _get_item_status(is_shown, item in stated_items)}
        for item, is_shown in _evaluate_items(context).items()
    ]
