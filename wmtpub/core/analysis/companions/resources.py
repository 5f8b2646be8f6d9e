"""The `resources` analysis: each candidate's resource limits, and how many of its rows ended at a limit."""

from collections import Counter

from wmtpub.core.analysis.companions import final_stage
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.report_settings import RESOURCE_LIMIT_SETTINGS, get_report_settings
from wmtpub.model.enums import AttemptState
from wmtpub.model.results import CandidateResultDict, ResourceResultCandidateDict, ResourceResultDict

LIMIT_TERMINAL_STATES = (
    AttemptState.TIMEOUT,
    AttemptState.LIMIT_EXCEEDED,
    AttemptState.CONTEXT_OVERFLOW,
    AttemptState.INFRASTRUCTURE,
)


def is_resource_limit(plan: Plan, setting: str) -> bool:
    """Return whether `setting` is a resource limit, by its name or because `plan` declares it as one."""
    name = setting.removeprefix("agent.")
    return (
        name in RESOURCE_LIMIT_SETTINGS
        or name.startswith(("timeout", "max_"))
        or name.endswith(("limit", "limits"))
        or setting in get_report_settings(plan).get("resources", ())
    )


def _summarize_candidate(
    context: AnalysisContext, candidate_result: CandidateResultDict
) -> ResourceResultCandidateDict:
    settings = final_stage.get_candidate_settings(context, candidate_result["id"])
    row_count_by_cause: Counter[str] = Counter()
    for cause_entry in candidate_result["reliability"]["causes"]:
        row_count_by_cause[cause_entry["cause"]] += cause_entry["rows"]
    return {
        "id": candidate_result["id"],
        "limits": {name: value for name, value in settings.items() if is_resource_limit(context.plan, name)},
        "rows": candidate_result["rows"]["assigned"],
        "endings": {state: row_count_by_cause[state] for state in LIMIT_TERMINAL_STATES},
    }


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> ResourceResultDict | None:
    candidate_results = final_stage.get_candidate_results(context, role)
    summaries = [
        _summarize_candidate(context, candidate_results[candidate]) for candidate in rows_by_candidate
    ]
    if not any(summary["limits"] or any(summary["endings"].values()) for summary in summaries):
        return None
    limit_names = sorted({name for summary in summaries for name in summary["limits"]})
    unequal_limits = [
        name for name in limit_names if len({summary["limits"].get(name) for summary in summaries}) > 1
    ]
    return {"role": role, "unequal": unequal_limits, "candidates": summaries}


def analyze_resources(context: AnalysisContext) -> list[ResourceResultDict] | None:
    """Compare the resource limits in each role of `context`; None if no limit is recorded or reached."""
    return final_stage.analyze_each_role(context, _analyze_role)
