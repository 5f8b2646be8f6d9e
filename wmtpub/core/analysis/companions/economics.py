"""The `economics` analysis: cost, tokens, time and review effort per accepted patch, including failures."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

from wmtpub.core.analysis.companions import acceptance, final_stage, measures
from wmtpub.core.analysis.companions.measures import REPAIR_MINUTES_MEASURE, REVIEW_MINUTES_MEASURE
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.summaries import count_tokens
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.grading import NOT_ATTEMPTED, AttemptResult
from wmtpub.core.protocol.report_settings import MINUTE_MEASURES
from wmtpub.core.protocol.routes import sum_if_all_known
from wmtpub.core.protocol.rows import Row
from wmtpub.core.stats.exact import Exact, divide_exact, round_for_storage
from wmtpub.model.results import EconomicsResultCandidateDict, EconomicsResultDict

type _AcceptanceBasis = Literal["maintainers", "acceptable", "tests"]

_PREDICATE_BY_BASIS: dict[_AcceptanceBasis, measures.RowPredicate] = {
    "maintainers": measures.is_accepted,
    "acceptable": lambda row, _: row.grade.is_acceptable,
    "tests": measures.has_passed_tests,
}


class ResourceTotals(TypedDict):
    """The total usage of each resource, keyed by its budget name. An unknown total is None."""

    cost: Exact | None
    tokens: Exact | None
    seconds: Exact | None


def sum_resource_usage(rows: Iterable[Row]) -> ResourceTotals:
    """Sum the usage of every attempt of `rows`, including retries and repairs.

    A total is None if the value of any attempt is unknown.
    """
    attempts: list[AttemptResult] = []
    for row in rows:
        if row.attempt_results:
            attempts.extend(row.attempt_results)
        else:
            attempts.append(NOT_ATTEMPTED)
    token_counts = (count_tokens(attempt.usage) for attempt in attempts)
    return {
        "cost": sum_if_all_known(attempt.cost for attempt in attempts),
        "tokens": sum_if_all_known(token_counts),
        "seconds": sum_if_all_known(attempt.seconds for attempt in attempts),
    }


def _sum_review_minutes(rows: Sequence[Row]) -> Exact | None:
    """Sum the review minutes of the reviewed `rows`. Return None if a reviewed row records no time."""
    return sum_if_all_known(
        measures.get_variable(row, REVIEW_MINUTES_MEASURE)
        for row in rows
        if measures.get_maintainer_votes(row) or REVIEW_MINUTES_MEASURE in measures.get_measures(row)
    )


def _sum_repair_minutes(rows: Sequence[Row]) -> Exact | None:
    """Sum the repair minutes of `rows`. A row that records no repair time needed no repair."""
    return sum_if_all_known(
        measures.get_variable(row, REPAIR_MINUTES_MEASURE)
        for row in rows
        if REPAIR_MINUTES_MEASURE in measures.get_measures(row)
    )


def _summarize_candidate(
    context: AnalysisContext,
    candidate: str,
    candidate_rows: CandidateRows,
    acceptance_basis: _AcceptanceBasis,
    has_minute_measures: bool,
) -> EconomicsResultCandidateDict:
    rows = candidate_rows.rows
    if acceptance_basis == "maintainers":
        rows = acceptance.select_acceptance_rows(context, candidate_rows)
    is_accepted = _PREDICATE_BY_BASIS[acceptance_basis]
    verdicts = [is_accepted(row, candidate_rows.thresholds) for row in rows]
    accepted_count = verdicts.count(True)
    unreviewed_count = verdicts.count(None)

    def divide_by_accepted_count(total: Exact | None) -> float | None:
        if total is None or not accepted_count or unreviewed_count:
            return None
        return round_for_storage(divide_exact(total, accepted_count))

    resource_totals = sum_resource_usage(rows)
    return {
        "id": candidate,
        "rows": len(rows),
        "accepted": accepted_count,
        "unreviewed": unreviewed_count,
        "cost": divide_by_accepted_count(resource_totals["cost"]),
        "tokens": divide_by_accepted_count(resource_totals["tokens"]),
        "seconds": divide_by_accepted_count(resource_totals["seconds"]),
        "review_minutes": divide_by_accepted_count(_sum_review_minutes(rows))
        if has_minute_measures
        else None,
        "repair_minutes": divide_by_accepted_count(_sum_repair_minutes(rows))
        if has_minute_measures
        else None,
    }


def _select_basis(
    context: AnalysisContext, rows_by_candidate: final_stage.RowsByCandidate
) -> _AcceptanceBasis:
    if acceptance.has_maintainer_reviews(rows_by_candidate):
        return "maintainers"
    return "acceptable" if context.plan.profile == "reference" else "tests"


def _has_recorded_usage(context: AnalysisContext, role: str) -> bool:
    summaries = (result["economics"] for result in final_stage.get_candidate_results(context, role).values())
    return any(summary["priced"] or summary["timed"] or summary["usage"] for summary in summaries)


def _has_known_resource(summary: EconomicsResultCandidateDict) -> bool:
    resource_values = (
        summary["cost"],
        summary["tokens"],
        summary["seconds"],
        summary["review_minutes"],
        summary["repair_minutes"],
    )
    return any(value is not None for value in resource_values)


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> EconomicsResultDict | None:
    measure_names = measures.collect_keys(
        map(measures.get_measures, final_stage.iter_rows(rows_by_candidate))
    )
    has_minute_measures = not measure_names.isdisjoint(MINUTE_MEASURES)
    if not has_minute_measures and not _has_recorded_usage(context, role):
        return None
    acceptance_basis = _select_basis(context, rows_by_candidate)
    summaries = [
        _summarize_candidate(context, candidate, candidate_rows, acceptance_basis, has_minute_measures)
        for candidate, candidate_rows in rows_by_candidate.items()
    ]
    if not any(_has_known_resource(summary) for summary in summaries):
        return None
    return {"role": role, "basis": acceptance_basis, "candidates": summaries}


def analyze_economics(context: AnalysisContext) -> list[EconomicsResultDict] | None:
    """Compute the resources per accepted patch in each role of `context`.

    Return None if the usage of every resource is unknown.
    """
    return final_stage.analyze_each_role(context, _analyze_role)
