"""Holm-adjusted tests of all pairs of three or more candidates, stored under the key `field`."""

from collections.abc import Iterator, Sequence

import numpy as np

from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.stats.exact import round_for_storage, round_probability_for_storage
from wmtpub.core.stats.intervals import (
    Array,
    BoolArray,
    PairedDifferences,
    compute_sign_test_p_values,
    compute_t_test_p_values,
)
from wmtpub.model.enums import Stage
from wmtpub.model.results import FieldResultDict, FieldResultPairDict

# This analysis uses floats, and treats smaller magnitudes as rounding error.
DIFFERENCE_TOLERANCE = 1e-9
VARIANCE_TOLERANCE = 1e-18


def apply_holm_adjustment(p_values: Array) -> Array:
    """Return the Holm step-down adjustment of `p_values`, in their original order."""
    sort_indices = np.argsort(p_values, kind="stable")
    adjusted_p_values = np.maximum.accumulate(p_values[sort_indices] * np.arange(len(sort_indices), 0, -1))
    return np.asarray(np.minimum(adjusted_p_values, 1.0)[np.argsort(sort_indices)])


def _build_task_mean_matrix(candidates: Sequence[CandidateRows]) -> tuple[Array, list[int]]:
    """Return the mean score of `candidates` by task (NaN if absent), and each family's first column."""
    family_by_task = {task: family for rows in candidates for task, family in rows.family_by_task.items()}
    tasks = sorted(family_by_task, key=lambda task: (family_by_task[task], task))
    column_by_task = {task: column for column, task in enumerate(tasks)}
    start_by_family: dict[str, int] = {}
    for column, task in enumerate(tasks):
        start_by_family.setdefault(family_by_task[task], column)
    task_mean_matrix = np.full((len(candidates), len(tasks)), np.nan)
    for matrix_row, rows in zip(task_mean_matrix, candidates, strict=True):
        task_means = rows.compute_task_means()
        matrix_row[[column_by_task[task] for task in task_means]] = list(map(float, task_means.values()))
    return task_mean_matrix, list(start_by_family.values())


def _iter_paired_differences(candidates: Sequence[CandidateRows]) -> Iterator[PairedDifferences]:
    """Yield a batch for each of `candidates`: its differences from each later candidate, by family."""
    task_means, family_starts = _build_task_mean_matrix(candidates)
    _, total_task_count = task_means.shape
    for index in range(len(candidates) - 1):
        later_task_means = task_means[index + 1 :]
        differences = task_means[index] - later_task_means
        is_shared = ~np.isnan(differences)
        differences[~is_shared] = 0
        if len(family_starts) < total_task_count:
            task_counts = np.add.reduceat(is_shared, family_starts, axis=1, dtype=int)
            differences = np.add.reduceat(differences, family_starts, axis=1) / np.maximum(task_counts, 1)
            is_shared = task_counts > 0
        family_counts = is_shared.sum(axis=1)
        mean_differences = differences.sum(axis=1) / np.maximum(family_counts, 1)
        residuals = np.where(is_shared, differences - mean_differences[:, None], 0.0)
        variances = (residuals**2).sum(axis=1) / np.maximum(family_counts - 1, 1)
        yield PairedDifferences(
            family_count=np.maximum(family_counts, 1),
            mean=np.where(abs(mean_differences) > DIFFERENCE_TOLERANCE, mean_differences, 0.0),
            variance=np.where(variances > VARIANCE_TOLERANCE, variances, 0.0),
            wins=(differences > DIFFERENCE_TOLERANCE).sum(axis=1),
            losses=(differences < -DIFFERENCE_TOLERANCE).sum(axis=1),
        )


def _concatenate_batches(batches: Sequence[PairedDifferences]) -> PairedDifferences:
    return PairedDifferences(
        family_count=np.concatenate([batch.family_count for batch in batches]),
        mean=np.concatenate([batch.mean for batch in batches]),
        variance=np.concatenate([batch.variance for batch in batches]),
        wins=np.concatenate([batch.wins for batch in batches]),
        losses=np.concatenate([batch.losses for batch in batches]),
    )


def _find_indistinguishable_groups(candidates: list[str], significance_matrix: BoolArray) -> list[list[str]]:
    """Return the maximal slices of `candidates` with no pair in `significance_matrix`. They may overlap."""
    candidate_groups = []
    start_index = 0
    for end_index in range(1, len(candidates)):
        differing_offsets = np.flatnonzero(significance_matrix[start_index:end_index, end_index])
        if differing_offsets.size:
            candidate_groups.append(candidates[start_index:end_index])
            start_index += int(differing_offsets.max()) + 1
    return [*candidate_groups, candidates[start_index:]]


def _analyze_role(context: AnalysisContext, role: str) -> FieldResultDict:
    candidates = [result["id"] for result in context.results["candidates"] if result["role"] == role]
    rows_by_candidate = context.tournament.get_candidate_rows(Stage.FINAL, role)
    differences = _concatenate_batches(
        list(_iter_paired_differences([rows_by_candidate[candidate] for candidate in candidates]))
    )
    p_values = compute_t_test_p_values(differences)
    holm_p_values = list(map(round_probability_for_storage, apply_holm_adjustment(p_values).tolist()))
    is_significant = np.array(holm_p_values) <= float(1 - context.plan.thresholds.confidence)
    high_indices, low_indices = np.triu_indices(len(candidates), 1)
    significance_matrix = np.zeros((len(candidates), len(candidates)), dtype=bool)
    significance_matrix[high_indices, low_indices] = is_significant

    # Converting whole columns is much faster than indexing the arrays for each pair.
    family_counts = differences.family_count.tolist()
    mean_differences = differences.mean.tolist()
    unadjusted_p_values = p_values.tolist()
    significance_flags = is_significant.tolist()
    win_counts = differences.wins.tolist()
    loss_counts = differences.losses.tolist()
    sign_test_p_values = compute_sign_test_p_values(differences.wins, differences.losses).tolist()
    index_pairs = zip(high_indices.tolist(), low_indices.tolist(), strict=True)
    pairs: list[FieldResultPairDict] = [
        {
            "high": candidates[high_index],
            "low": candidates[low_index],
            "families": family_counts[pair_index],
            "difference": round_for_storage(mean_differences[pair_index]),
            "p": round_probability_for_storage(unadjusted_p_values[pair_index]),
            "holm_p": holm_p_values[pair_index],
            "differs": significance_flags[pair_index],
            "high_ahead": win_counts[pair_index],
            "low_ahead": loss_counts[pair_index],
            "exact_p": round_probability_for_storage(sign_test_p_values[pair_index]),
        }
        for pair_index, (high_index, low_index) in enumerate(index_pairs)
    ]
    candidate_groups = _find_indistinguishable_groups(candidates, significance_matrix)
    return {"role": role, "candidates": candidates, "pairs": pairs, "groups": candidate_groups}


def analyze_all_pairs(context: AnalysisContext) -> list[FieldResultDict]:
    """Return the result of each role in `context` that has more than two candidates.

    Controls are counted unless the plan was frozen. Otherwise an author could avoid the Holm adjustment by
    declaring all but two candidates as controls.
    """
    tournament = context.tournament
    is_frozen = tournament.registration == "frozen"
    get_candidate_rows = tournament.get_contender_rows if is_frozen else tournament.get_candidate_rows
    return [
        _analyze_role(context, role)
        for role in context.plan.get_roles(Stage.FINAL)
        if len(get_candidate_rows(Stage.FINAL, role)) > 2
    ]
