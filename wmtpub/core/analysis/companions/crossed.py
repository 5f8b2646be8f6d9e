"""The `crossed` analysis: two-factor tables, such as model by harness, with effects and interactions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from wmtpub.core.analysis.companions import final_stage
from wmtpub.core.analysis.companions.contrasts import list_differing_settings
from wmtpub.core.analysis.companions.descriptive import summarize_paired_differences
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.core.stats.exact import Exact, replace_none_with_zero
from wmtpub.model.results import (
    CandidateResultDict,
    CrossedResultDict,
    CrossedResultTableCellDict,
    CrossedResultTableDict,
)

_DEFAULT_FACTOR_PAIRS = (("model", "harness"), ("model", "reasoning"))

type _CandidateGrid = dict[str, dict[str, list[str]]]  # Candidate ids by row level, then by column level.


def _build_grid(
    settings_by_candidate: Mapping[str, final_stage.CandidateSettings], row_factor: str, column_factor: str
) -> _CandidateGrid:
    """Group `settings_by_candidate` by `row_factor` and `column_factor`, omitting one-column rows."""
    grid: _CandidateGrid = defaultdict(dict)
    for candidate, settings in settings_by_candidate.items():
        if row_factor in settings and column_factor in settings:
            grid_row = grid[str(settings[row_factor])]
            grid_row.setdefault(str(settings[column_factor]), []).append(candidate)
    return {row_level: grid_row for row_level, grid_row in grid.items() if len(grid_row) > 1}


def _order_columns(grid: _CandidateGrid, candidate_results: Mapping[str, CandidateResultDict]) -> list[str]:
    """Order the columns of `grid`: the most frequent first, then by mean in `candidate_results`."""
    row_counts: Counter[str] = Counter()
    means_by_column: defaultdict[str, list[float]] = defaultdict(list)
    for grid_row in grid.values():
        for column, candidates in grid_row.items():
            row_counts[column] += 1
            means_by_column[column] += [
                replace_none_with_zero(candidate_results[candidate]["mean"]) for candidate in candidates
            ]
    reference_column = min(row_counts, key=lambda column: (-row_counts[column], column))
    return sorted(
        row_counts, key=lambda column: (column != reference_column, -fmean(means_by_column[column]), column)
    )


def _iter_grid_entries(grid: _CandidateGrid, columns: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the row level, column level and id of each candidate in `grid`, by row, then by `columns`."""
    for row_level in sorted(grid):
        for column in columns:
            for candidate in grid[row_level].get(column, ()):
                yield row_level, column, candidate


def _build_table(
    context: AnalysisContext,
    role: str,
    rows_by_candidate: final_stage.RowsByCandidate,
    row_factor: str,
    column_factor: str,
) -> CrossedResultTableDict | None:
    settings_by_candidate = {
        candidate: final_stage.get_candidate_settings(context, candidate) for candidate in rows_by_candidate
    }
    grid = _build_grid(settings_by_candidate, row_factor, column_factor)
    if not grid or row_factor == column_factor:
        return None
    candidate_results = final_stage.get_candidate_results(context, role)
    columns = _order_columns(grid, candidate_results)
    reference_column = columns[0]

    # An interaction is the difference between an effect and the first effect in the same column.
    first_effect_by_column: dict[str, tuple[str, dict[str, Exact]]] = {}
    cells = []
    for row_level, column, candidate in _iter_grid_entries(grid, columns):
        cell: CrossedResultTableCellDict = {
            "row": row_level,
            "column": column,
            "id": candidate,
            "mean": candidate_results[candidate]["mean"],
            "effect": None,
            "interaction": None,
        }
        cells.append(cell)
        baseline_candidates = grid[row_level].get(reference_column, [])
        if column == reference_column or len(baseline_candidates) != 1:
            continue
        [baseline_candidate] = baseline_candidates
        effect_by_family = rows_by_candidate[candidate].compute_paired_differences(
            rows_by_candidate[baseline_candidate], "score"
        )
        differing_settings = list_differing_settings(
            settings_by_candidate[candidate], settings_by_candidate[baseline_candidate]
        )
        cell["effect"] = {
            **summarize_paired_differences(context, effect_by_family),
            "also_differs": [name for name in differing_settings if name != column_factor],
        }
        first_row_level, first_effect_by_family = first_effect_by_column.setdefault(
            column, (row_level, effect_by_family)
        )
        if first_row_level != row_level:
            interaction_by_family = {
                family: difference - first_effect_by_family[family]
                for family, difference in effect_by_family.items()
                if family in first_effect_by_family
            }
            cell["interaction"] = {
                **summarize_paired_differences(context, interaction_by_family),
                "against": first_row_level,
            }
    return {
        "factors": [row_factor, column_factor],
        "columns": columns,
        "complete": len(grid) > 1 and all(len(grid_row) == len(columns) for grid_row in grid.values()),
        "cells": cells,
    }


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> CrossedResultDict | None:
    tables = []
    for row_factor, column_factor in get_report_settings(context.plan).get("crossed", _DEFAULT_FACTOR_PAIRS):
        table = _build_table(context, role, rows_by_candidate, row_factor, column_factor)
        if table is not None:
            tables.append(table)
    return {"role": role, "tables": tables} if tables else None


def analyze_crossed(context: AnalysisContext) -> list[CrossedResultDict] | None:
    """Build the crossed tables of each role of `context`; None if no two settings are crossed."""
    return final_stage.analyze_each_role(context, _analyze_role)
