"""The selection of the candidates that advance from screening to the final (§7.4)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.plan import FINALIST_COUNT
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import Exact, replace_none_with_zero
from wmtpub.model.enums import Severity
from wmtpub.model.row_status import RowStatus

type ScreeningCondition = Literal["quarantine", "critical-defect", "usable-attempts", "mean"]


@dataclass(frozen=True)
class Advancement:
    """The result of screening in one role.

    `outcome` is `no-winner` if fewer than two candidates are eligible, and `inconclusive` if a tie remains.
    """

    outcome: Literal["advanced", "no-winner", "inconclusive"]
    failed_conditions: Mapping[str, list[ScreeningCondition]]  # by candidate, except controls
    tied_candidates: list[str]  # the candidates that are tied across the cutoff, before any tie-break
    finalists: list[str]


def list_failed_screening_conditions(
    candidate_rows: CandidateRows, thresholds: Thresholds
) -> list[ScreeningCondition]:
    """Return the names of the screening conditions that `candidate_rows` fail under `thresholds`."""
    mean = candidate_rows.compute_mean()
    min_mean = thresholds.screening_mean
    scored_count = candidate_rows.count_rows(lambda row: row.status == RowStatus.SCORED)
    has_failed_by_condition: dict[ScreeningCondition, bool] = {
        "quarantine": any(row.grade.is_quarantined for row in candidate_rows.rows),
        "critical-defect": any(row.grade.severity == Severity.CRITICAL for row in candidate_rows.rows),
        "usable-attempts": scored_count < thresholds.screening_usable,
        "mean": mean is None or (min_mean is not None and mean < min_mean),
    }
    return [condition for condition, has_failed in has_failed_by_condition.items() if has_failed]


def _select_top_candidates(
    mean_by_candidate: Mapping[str, Exact], top_count: int
) -> tuple[list[str], list[str]]:
    """Return the best `top_count` candidates in `mean_by_candidate`, and those tied across the cutoff."""
    cutoff_mean = sorted(mean_by_candidate.values(), reverse=True)[top_count - 1]
    leading_candidates = sorted(
        candidate for candidate, mean in mean_by_candidate.items() if mean > cutoff_mean
    )
    cutoff_candidates = sorted(
        candidate for candidate, mean in mean_by_candidate.items() if mean == cutoff_mean
    )
    if len(leading_candidates) + len(cutoff_candidates) == top_count:
        return leading_candidates + cutoff_candidates, []
    return leading_candidates, cutoff_candidates


def compute_advancement(
    screening_rows: Mapping[str, CandidateRows],
    tie_break_rows: Mapping[str, CandidateRows],
    thresholds: Thresholds,
) -> Advancement:
    """Select the finalists among the candidates in `screening_rows` that are eligible under `thresholds`.

    `tie_break_rows` only resolve a tie at the cutoff. A tie is never resolved at random.
    """
    failed_conditions = {
        candidate: list_failed_screening_conditions(rows, thresholds)
        for candidate, rows in screening_rows.items()
    }
    mean_by_candidate = {
        candidate: replace_none_with_zero(rows.compute_mean())
        for candidate, rows in screening_rows.items()
        if not failed_conditions[candidate]
    }
    if len(mean_by_candidate) < FINALIST_COUNT:
        return Advancement("no-winner", failed_conditions, [], [])
    finalists, tied_candidates = _select_top_candidates(mean_by_candidate, FINALIST_COUNT)
    if tied_candidates and all(candidate in tie_break_rows for candidate in tied_candidates):
        tie_break_means = {
            candidate: replace_none_with_zero(tie_break_rows[candidate].compute_mean())
            for candidate in tied_candidates
        }
        tie_break_winners, _ = _select_top_candidates(tie_break_means, FINALIST_COUNT - len(finalists))
        finalists += tie_break_winners
    if len(finalists) < FINALIST_COUNT:
        return Advancement("inconclusive", failed_conditions, tied_candidates, [])
    return Advancement("advanced", failed_conditions, tied_candidates, sorted(finalists))
