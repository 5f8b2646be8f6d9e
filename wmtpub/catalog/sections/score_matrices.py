"""Score matrices: the mean score of each candidate on each task, for one stage and role."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_value,
    build_text_column,
    to_cell_number,
)
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.stats.exact import Exact
from wmtpub.model.enums import Stage

# A matrix with more score columns is split into parts. Parts are named tables, so this limit is frozen.
_MAX_PART_WIDTH = 16
_NO_ARM = ""  # the arm of a row outside the workflow stage


class MatrixPart(NamedTuple):
    """The table `name`, which has the score columns of a matrix that are at `score_indexes`."""

    name: str
    score_indexes: range


class _MatrixSeries(NamedTuple):
    candidate: str
    arm: str
    rows: CandidateRows


def get_matrix_name(bundle: BundleData, stage: str, role: str) -> str:
    """Return the name of the matrix of `stage` and `role` in `bundle`."""
    return bundle.qualify_name(role, "tasks" if stage == Stage.FINAL else f"{stage}-tasks")


def get_family_entry_name(bundle: BundleData, family: str, name: str) -> str:
    """Prefix `name` with the slug of `family` in `bundle`."""
    return f"family.{bundle.family_slugs[family]}.{name}"


def list_matrix_parts(matrix_name: str, score_column_count: int) -> list[MatrixPart]:
    """Split `score_column_count` columns into parts of similar width, named after `matrix_name`.

    Up to `_MAX_PART_WIDTH` columns give a single part named `matrix_name`.
    """
    if score_column_count <= _MAX_PART_WIDTH:
        return [MatrixPart(matrix_name, range(score_column_count))]
    part_count = math.ceil(score_column_count / _MAX_PART_WIDTH)
    part_width = math.ceil(score_column_count / part_count)
    return [
        MatrixPart(
            f"{matrix_name}-{part_number}",
            range(start_index, min(start_index + part_width, score_column_count)),
        )
        for part_number, start_index in enumerate(range(0, score_column_count, part_width), 1)
    ]


def list_score_columns(matrix: CatalogTable) -> list[CatalogColumn]:
    """Return the columns of `matrix` that belong to a candidate."""
    return [column for column in matrix.columns if "candidate" in column.title_facts]


def group_rows_by_family(bundle: BundleData, matrix: CatalogTable) -> dict[str, list[int]]:
    """Return the row indexes of `matrix` for each family of `bundle` that has several tasks."""
    row_indexes_by_family = defaultdict(list)
    for row_index, task in enumerate(matrix.get_column("task").cells):
        family = bundle.tournament.tasks[str(task)].fields["family"]
        if len(bundle.tasks_by_family[family]) > 1:
            row_indexes_by_family[family].append(row_index)
    return row_indexes_by_family


def _get_series_sort_key(series: _MatrixSeries) -> tuple[Exact, str]:
    """Order `series` by descending mean, then by candidate. An unknown mean sorts as 0."""
    mean = series.rows.compute_mean()
    return (0 if mean is None else -mean), series.candidate


def _list_series(bundle: BundleData, stage: Stage, role: str) -> list[_MatrixSeries]:
    arms = sorted({arm for bank in bundle.plan.get_banks(stage, role) for arm in bank.arms})
    if not arms:
        arms = [_NO_ARM]
    all_series = [
        _MatrixSeries(candidate, arm, rows)
        for arm in arms
        for candidate, rows in bundle.tournament.get_candidate_rows(stage, role, arm).items()
    ]
    if stage == Stage.WORKFLOW:
        return sorted(all_series, key=lambda series: series.candidate)
    return sorted(all_series, key=_get_series_sort_key)


def _build_score_column(series: _MatrixSeries, tasks: Sequence[str]) -> CatalogColumn:
    mean_by_task = series.rows.compute_task_means()
    scores = [to_cell_number(mean_by_task.get(task)) for task in tasks]
    if series.arm:
        return build_column(
            "arm_score", formats.format_short_score, scores, candidate=series.candidate, arm=series.arm
        )
    return build_column("score", formats.format_short_score, scores, candidate=series.candidate)


def _iter_matrix_tables(bundle: BundleData, stage: Stage, role: str) -> Iterator[CatalogTable]:
    all_series = _list_series(bundle, stage, role)
    family_by_task = {
        task: family for series in all_series for task, family in series.rows.family_by_task.items()
    }
    tasks = sorted(family_by_task)
    label_columns = [build_text_column("task", tasks)]
    if any(task != family for task, family in family_by_task.items()):
        label_columns.append(build_text_column("family", map(family_by_task.get, tasks)))
    score_columns = [_build_score_column(series, tasks) for series in all_series]
    matrix = CatalogTable(get_matrix_name(bundle, stage, role), [*label_columns, *score_columns])
    yield matrix

    row_indexes_by_family = group_rows_by_family(bundle, matrix)
    for part in list_matrix_parts(matrix.name, len(score_columns)):
        table = CatalogTable(
            part.name, [*label_columns, *(score_columns[index] for index in part.score_indexes)]
        )
        if part.name != matrix.name:
            yield table
        for family, row_indexes in row_indexes_by_family.items():
            yield table.select_rows(get_family_entry_name(bundle, family, part.name), row_indexes)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield each matrix of `bundle` with its parts, and the entries of each family of several tasks."""
    for stage, role in bundle.stage_roles:
        yield from _iter_matrix_tables(bundle, stage, role)
    for family, tasks in bundle.tasks_by_family.items():
        if len(tasks) > 1:
            yield build_count_value(get_family_entry_name(bundle, family, "tasks"), len(tasks))
