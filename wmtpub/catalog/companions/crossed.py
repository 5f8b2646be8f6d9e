"""The `crossed` analysis: mean scores in a grid of two settings, with the effects and interactions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.identifiers import format_setting_names, format_title_name
from wmtpub.catalog.companions.scope import AnalysisScope
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    build_column,
    build_interval_columns,
    build_text_column,
)
from wmtpub.model.results import CrossedResultTableCellDict, CrossedResultTableDict


class CrossedGridRow(NamedTuple):
    """One row of a grid: the `level` of the row setting, and the cell at each level of the column setting."""

    level: str
    cell_by_column: Mapping[str, CrossedResultTableCellDict]


def build_grid_rows(grid: CrossedResultTableDict) -> list[CrossedGridRow]:
    """Arrange the cells of `grid` in rows. Candidates with the same two levels are in consecutive rows."""
    occurrence_counts: Counter[tuple[str, str]] = Counter()
    cells_by_row: defaultdict[tuple[str, int], dict[str, CrossedResultTableCellDict]] = defaultdict(dict)
    for cell in grid["cells"]:
        levels = (cell["row"], cell["column"])
        cell_by_column = cells_by_row[cell["row"], occurrence_counts[levels]]
        cell_by_column[cell["column"]] = cell
        occurrence_counts[levels] += 1
    return [
        CrossedGridRow(level, cells_by_row[level, occurrence_index])
        for level, occurrence_index in sorted(cells_by_row)
    ]


def _build_means_columns(grid: CrossedResultTableDict) -> list[CatalogColumn]:
    rows = build_grid_rows(grid)
    row_setting, _ = grid["factors"]
    columns = [
        build_text_column("setting", (row.level for row in rows), setting=format_title_name(row_setting))
    ]
    for level in grid["columns"]:
        cells = [row.cell_by_column.get(level) for row in rows]
        means = [cell["mean"] if cell else None for cell in cells]
        columns.append(build_column("mean", formats.format_points, means, level=level))
    return columns


def _build_effects_columns(
    cells: Sequence[CrossedResultTableCellDict], column_setting: str
) -> list[CatalogColumn]:
    effects = [cell["effect"] for cell in cells if cell["effect"]]
    interactions = [cell["interaction"] for cell in cells]
    interaction_differences = [
        interaction["difference"] if interaction else None for interaction in interactions
    ]
    interaction_intervals = [interaction["interval"] if interaction else None for interaction in interactions]
    return [
        build_text_column("candidate", (cell["id"] for cell in cells)),
        build_text_column(
            "setting", (cell["column"] for cell in cells), setting=format_title_name(column_setting)
        ),
        build_column("effect", formats.format_signed_points, (effect["difference"] for effect in effects)),
        *build_interval_columns("effect", formats.format_points, [effect["interval"] for effect in effects]),
        build_column("interaction", formats.format_signed_points, interaction_differences),
        *build_interval_columns("interaction", formats.format_points, interaction_intervals),
        build_text_column(
            "also_differs", (format_setting_names(effect["also_differs"]) for effect in effects)
        ),
    ]


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the means and the effects of each grid in `bundle`. A role's grids are numbered from 1."""
    for crossed_result in bundle.results.get("crossed") or ():
        scope = AnalysisScope(bundle, "crossed", crossed_result["role"])
        for grid_number, grid in enumerate(crossed_result["tables"], 1):
            yield scope.build_table(str(grid_number), _build_means_columns(grid))
            if cells := [cell for cell in grid["cells"] if cell["effect"]]:
                _, column_setting = grid["factors"]
                yield scope.build_table(
                    f"{grid_number}.effects", _build_effects_columns(cells, column_setting)
                )
