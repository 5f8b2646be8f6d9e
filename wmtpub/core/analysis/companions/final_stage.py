"""Accessors for the final stage of each role, which is the input of the companion analyses."""

from collections.abc import Callable, Iterator

from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.core.protocol.rows import Row
from wmtpub.model.enums import Stage
from wmtpub.model.results import CandidateResultDict, ComparisonResultDict
from wmtpub.util.json_types import JsonScalar

type RowsByCandidate = dict[str, CandidateRows]
type CandidateSettings = dict[str, JsonScalar]


def get_candidate_results(context: AnalysisContext, role: str) -> dict[str, CandidateResultDict]:
    """Return the `candidates` results of `context` for `role` by candidate id, highest mean first."""
    return {result["id"]: result for result in context.results["candidates"] if result["role"] == role}


def list_comparison_results(context: AnalysisContext, role: str) -> list[ComparisonResultDict]:
    """Return the `comparisons` results of `context` for `role`."""
    return [result for result in context.results["comparisons"] if result["role"] == role]


def analyze_each_role[R](
    context: AnalysisContext, analyze_role: Callable[[AnalysisContext, str, RowsByCandidate], R | None]
) -> list[R] | None:
    """Call `analyze_role` for each role of `context` that has final rows, ordering candidates by mean.

    Return the results that are not None, or None if `analyze_role` returns None for every role.
    """
    results = []
    for role in context.plan.get_roles(Stage.FINAL):
        rows_by_candidate = context.tournament.get_candidate_rows(Stage.FINAL, role)
        ranked_rows = {
            candidate: rows_by_candidate[candidate] for candidate in get_candidate_results(context, role)
        }
        if not ranked_rows:
            continue
        result = analyze_role(context, role, ranked_rows)
        if result is not None:
            results.append(result)
    if not results:
        return None
    return results


def get_candidate_settings(context: AnalysisContext, candidate: str) -> CandidateSettings:
    """Return the recorded configuration of `candidate`, with the settings that the plan of `context` adds."""
    declared_settings = get_report_settings(context.plan).get("settings", {}).get(candidate, {})
    return {**declared_settings, **context.tournament.candidates[candidate].fields["configuration"]}


def iter_rows(rows_by_candidate: RowsByCandidate) -> Iterator[Row]:
    """Yield the rows of every candidate in `rows_by_candidate`."""
    for candidate_rows in rows_by_candidate.values():
        yield from candidate_rows.rows


def list_final_rows(context: AnalysisContext) -> list[Row]:
    """Return the final rows of every role in `context`, excluding the rows of unscored tasks."""
    rows: list[Row] = []
    for role in context.plan.get_roles(Stage.FINAL):
        rows.extend(iter_rows(context.tournament.get_candidate_rows(Stage.FINAL, role)))
    return rows
