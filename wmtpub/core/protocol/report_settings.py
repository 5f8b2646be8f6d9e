"""A plan's settings for the companion analyses, and the names of the inputs that those analyses read.

`schemas/reports.schema.json` describes the settings, and docs/reports.md the names.
"""

from typing import Final, NamedTuple

from wmtpub.core.protocol.plan import Plan
from wmtpub.model.plan import ReportsDict
from wmtpub.model.record import Record
from wmtpub.model.records import TaskFields
from wmtpub.util.json_types import JsonScalar

# Keys of an evaluation's `checks`.
ACCEPTED_CHECK = "accepted"  # or `accepted_REVIEWER`, if there are several reviewers
BLINDED_CHECK = "blinded"
BEHAVIOUR_PRESERVED_CHECKS = ("behaviour_preserved", "behavior_preserved")
STATIC_CHECKS: Final = ("workspace", "isolation", "unaffected")  # on the rows that test a grader

# Keys of an evaluation's `measures`.
MINUTE_MEASURES = ("review_minutes", "repair_minutes")
ASSERTION_MEASURES = ("assertions_passed", "assertions")
EXCLUSION_MEASURE = "exclusion_reason"
GOVERNANCE_STATES = ("base", "treated")  # as `STATE_DIMENSION`, or `STATE_DIMENSION_JUDGE`
GOVERNANCE_DIMENSIONS = ("tests", "quality", "documentation", "structure", "environment", "dependencies")

# Keys of a candidate's `configuration`.
RESOURCE_LIMIT_SETTINGS = (
    "cpus",
    "memory_mb",
    "disk_mb",
    "timeout_seconds",
    "token_limit",
    "turn_limit",
    "cost_limit",
)


class ReportColumnPatterns(NamedTuple):
    """Glob patterns for the optional columns that an import stores, by destination."""

    task: list[str]
    candidate: list[str]
    measures: list[str]
    checks: list[str]


def get_report_settings(plan: Plan) -> ReportsDict:
    """Return the `reports` section of `plan`, which is empty if the plan has none."""
    return plan.document.get("reports", {})


def get_governance_dimensions(plan: Plan) -> list[str]:
    """Return the governance dimensions that `plan` declares, or `GOVERNANCE_DIMENSIONS`."""
    return list(get_report_settings(plan).get("governance", {}).get("dimensions", GOVERNANCE_DIMENSIONS))


def get_task_attribute(task: Record[TaskFields], name: str) -> JsonScalar | None:
    """Return the field `name` of `task` (`family`, `class` or `difficulty`), or else its attribute `name`."""
    fields = task.fields
    if name == "family":
        return fields["family"]
    if name == "class" and "class" in fields:
        return fields["class"]
    if name == "difficulty" and "difficulty" in fields:
        return fields["difficulty"]
    return fields.get("attributes", {}).get(name)


def is_unscored(plan: Plan, task: Record[TaskFields]) -> bool:
    """Return whether `task` is declared unscored, by its attributes or by `plan`. Means exclude it."""
    attributes = task.fields.get("attributes", {})
    unscored_subsets = get_report_settings(plan).get("unscored", ())
    return attributes.get("unscored") is True or attributes.get("subset") in unscored_subsets


def _list_task_patterns(reports: ReportsDict) -> list[str]:
    patterns = ["subset", "difficulty", "unscored", "gate", *reports.get("subsets", {}).get("by", ())]
    selection = reports.get("selection", {})
    if "by" in selection:
        patterns.append(selection["by"])
    if "rate" in selection:
        patterns.append(selection["rate"])
    for population in reports.get("populations", {}).values():
        patterns += population.get("where", ())
    return patterns


def _list_candidate_patterns(reports: ReportsDict) -> list[str]:
    patterns = ["model", "harness", "harness_version", "reasoning", *RESOURCE_LIMIT_SETTINGS]
    patterns += reports.get("resources", ())
    for factors in reports.get("crossed", ()):
        patterns += factors
    patterns += [contrast["factor"] for contrast in reports.get("contrasts", ()) if "factor" in contrast]
    return patterns


def _list_measure_patterns(reports: ReportsDict) -> list[str]:
    patterns = [*MINUTE_MEASURES, *ASSERTION_MEASURES, EXCLUSION_MEASURE]
    if "governance" in reports:
        dimensions = reports["governance"].get("dimensions") or GOVERNANCE_DIMENSIONS
        for state in GOVERNANCE_STATES:
            for dimension in dimensions:
                patterns += [f"{state}_{dimension}", f"{state}_{dimension}_*"]
    variables = []
    for regression in reports.get("regressions", {}).values():
        if "response" in regression:
            variables.append(regression["response"])
        variables.append(regression["predictor"])
    for population in reports.get("populations", {}).values():
        variables += population.get("requires", ())
        variables += [rule["measure"] for rule in population.get("exclude", ()) if "measure" in rule]
    return patterns + [name for name in variables if name not in ("score", "cost", "tokens", "seconds")]


def _list_check_patterns(reports: ReportsDict) -> list[str]:
    patterns = [*BEHAVIOUR_PRESERVED_CHECKS, *reports.get("checks", {}).get("ids", ())]
    if "acceptance" in reports:
        patterns += [ACCEPTED_CHECK, f"{ACCEPTED_CHECK}_*", BLINDED_CHECK]
    if "graders" in reports:
        patterns += STATIC_CHECKS
    return patterns


def build_report_column_patterns(reports: ReportsDict) -> ReportColumnPatterns:
    """Return the patterns of the columns that the companion analyses read under the settings `reports`."""
    return ReportColumnPatterns(
        task=_list_task_patterns(reports),
        candidate=_list_candidate_patterns(reports),
        measures=_list_measure_patterns(reports),
        checks=_list_check_patterns(reports),
    )
