"""The `populations` analysis: the rows that a regression may use, and the reason for every exclusion.

Populations do not affect any candidate's mean.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wmtpub.core.analysis.companions import final_stage, measures
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import EXCLUSION_MEASURE, get_report_settings, get_task_attribute
from wmtpub.core.protocol.rows import Row
from wmtpub.core.stats.exact import round_for_storage, to_exact
from wmtpub.model.plan import ReportsPopulationDict, ReportsPopulationExcludeDict
from wmtpub.model.results import PopulationResultDict, PopulationResultPopulationDict

_MAX_LISTED_REASONS = 100
_MAX_LISTED_EXCLUSIONS = 100


class RowExclusion(NamedTuple):
    """A row that a population excludes."""

    row: Row
    reason: str
    value: float | None  # The value of the exclusion rule's `measure`, if the rule specifies `measure`.


@dataclass
class RowPopulation:
    """The rows that a population includes and excludes."""

    included_rows: list[Row] = field(default_factory=list)
    exclusions: list[RowExclusion] = field(default_factory=list)
    incomplete_row_count: int = 0  # Rows that lack a required variable.


def list_published_rows(context: AnalysisContext) -> list[Row]:
    """Return the final rows of `context` that have a score, sorted so that ledger order has no effect."""
    rows = [row for row in final_stage.list_final_rows(context) if row.score is not None]
    return sorted(rows, key=lambda row: row.slot)


def _matches_rule(row: Row, rule: ReportsPopulationExcludeDict) -> bool:
    if "candidate" in rule and rule["candidate"] != row.slot.candidate:
        return False
    if "task" in rule and rule["task"] != row.slot.task:
        return False
    if "repetition" in rule and rule["repetition"] != row.slot.repetition:
        return False
    if "measure" not in rule:
        return True
    # A rule with no bounds tests only for presence, so it also matches a non-numeric measure.
    if "above" not in rule and "below" not in rule and rule["measure"] in measures.get_measures(row):
        return True
    value = measures.get_variable(row, rule["measure"])
    if value is None:
        return False
    is_above = "above" not in rule or value > to_exact(rule["above"])
    is_below = "below" not in rule or value < to_exact(rule["below"])
    return is_above and is_below


def select_population(
    context: AnalysisContext, rows: Sequence[Row], declaration: ReportsPopulationDict
) -> RowPopulation:
    """Apply `declaration` to `rows`, using the candidates and task attributes of `context`."""
    candidates = set(declaration.get("candidates", context.plan.candidates))
    task_filters = declaration.get("where", {})
    tasks = {
        task_id
        for task_id, task in context.tournament.tasks.items()
        if all(
            str(get_task_attribute(task, name)) in allowed_values
            for name, allowed_values in task_filters.items()
        )
    }
    exclusion_rules = declaration.get("exclude", [])
    required_variables = declaration.get("requires", [])
    population = RowPopulation()
    for row in rows:
        if row.slot.candidate not in candidates or row.slot.task not in tasks:
            continue
        rule = next((rule for rule in exclusion_rules if _matches_rule(row, rule)), None)
        if rule is not None:
            value = measures.get_variable(row, rule["measure"]) if "measure" in rule else None
            population.exclusions.append(RowExclusion(row, rule["reason"], round_for_storage(value)))
        elif any(measures.get_variable(row, name) is None for name in required_variables):
            population.incomplete_row_count += 1
        else:
            population.included_rows.append(row)
    return population


def _select_source_population(rows: Sequence[Row]) -> RowPopulation:
    """Exclude the `rows` to which the imported source gave an `exclusion_reason`."""
    population = RowPopulation()
    for row in rows:
        reason = measures.get_measures(row).get(EXCLUSION_MEASURE)
        if reason is None:
            population.included_rows.append(row)
        else:
            population.exclusions.append(RowExclusion(row, str(reason), None))
    return population


def _summarize_population(name: str | None, population: RowPopulation) -> PopulationResultPopulationDict:
    reason_counts = Counter(exclusion.reason for exclusion in population.exclusions)
    return {
        "name": name,
        "rows": len(population.included_rows),
        "tasks": len({row.slot.task for row in population.included_rows}),
        "lacking": population.incomplete_row_count,
        "excluded": len(population.exclusions),
        "reasons": [
            {"reason": reason, "rows": reason_counts[reason]}
            for reason in sorted(reason_counts)[:_MAX_LISTED_REASONS]
        ],
        "exclusions": [
            {
                "candidate": row.slot.candidate,
                "task": row.slot.task,
                "repetition": row.slot.repetition,
                "reason": reason,
                "value": value,
            }
            for row, reason, value in population.exclusions[:_MAX_LISTED_EXCLUSIONS]
        ],
    }


def analyze_populations(context: AnalysisContext) -> PopulationResultDict | None:
    """Summarize the declared populations of `context` and the source's exclusions.

    Return None if the plan declares no population and the source excludes no row.
    """
    declarations = get_report_settings(context.plan).get("populations", {})
    has_source_exclusions = any(
        EXCLUSION_MEASURE in measures.get_measures(row) for row in context.tournament.rows
    )
    if not declarations and not has_source_exclusions:
        return None
    rows = list_published_rows(context)
    summaries = [
        _summarize_population(name, select_population(context, rows, declarations[name]))
        for name in sorted(declarations)
    ]
    if has_source_exclusions:
        summaries.append(_summarize_population(None, _select_source_population(rows)))
    return {"published": len(rows), "populations": summaries}
