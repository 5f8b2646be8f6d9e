"""The `screening` analysis: each role's ranking and finalists (§7.4).

The final estimate uses no screening row.
"""

from wmtpub.core.analysis.candidates import describe_candidate_rows, rank_candidates
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.advancement import Advancement
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.model.enums import Stage
from wmtpub.model.results import ScreeningResultCandidateDict, ScreeningResultDict


def _analyze_role(context: AnalysisContext, role: str, advancement: Advancement) -> ScreeningResultDict:
    screening_rows = context.tournament.get_candidate_rows(Stage.SCREENING, role)
    tie_break_rows = context.tournament.get_candidate_rows(Stage.TIE_BREAK, role)
    tie_break_means = {candidate: rows.compute_mean() for candidate, rows in tie_break_rows.items()}
    candidate_results: list[ScreeningResultCandidateDict] = [
        {
            "id": candidate,
            "control": candidate in context.plan.controls,
            "barred": advancement.failed_conditions.get(candidate, []),
            "tie_break_mean": round_for_storage(tie_break_means.get(candidate)),
            **describe_candidate_rows(context, screening_rows[candidate]),
        }
        for candidate in rank_candidates(screening_rows)
    ]
    return {
        "role": role,
        "outcome": advancement.outcome,
        "tied": advancement.tied_candidates,
        "finalists": advancement.finalists,
        "candidates": candidate_results,
    }


def analyze_screening(context: AnalysisContext) -> list[ScreeningResultDict]:
    """Return the result of each role in `context` that has a screening stage."""
    return [
        _analyze_role(context, role, advancement)
        for role, advancement in context.tournament.advancement_by_role.items()
    ]
