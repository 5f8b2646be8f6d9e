"""Mean scores in a grid of two settings, with the effect of changing the column setting."""

from collections.abc import Iterator
from dataclasses import replace

from wmtpub.catalog import formats
from wmtpub.catalog.companions.crossed import build_grid_rows
from wmtpub.model.results import CrossedResultTableCellDict, CrossedResultTableDict
from wmtpub.presentation.blocks import Block, PageLink, Table
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_point_estimate

_MEANS_WORDING = {"setting": "{setting}", "mean": "{level}"}
_EFFECTS_WORDING = {
    "setting": "{setting}",
    "effect": "Effect",
    "effect_low": "Effect, from",
    "effect_high": "Effect, to",
    "interaction": "Interaction",
    "interaction_low": "Interaction, from",
    "interaction_high": "Interaction, to",
    "also_differs": "Also differs in",
}


def _add_candidate_links(view: BundleView, table: Table, grid: CrossedResultTableDict) -> Table:
    """Return `table` with each known mean linked to the page, in `view`, of its candidate in `grid`."""
    mean_columns = [column for column in view.catalog.tables[table.name].columns if column.key == "mean"]
    column_levels = [str(column.title_facts["level"]) for column in mean_columns]
    linked_rows = []
    for table_row, grid_row in zip(table.rows, build_grid_rows(grid), strict=True):
        row_label, *means = table_row
        linked_row = [row_label]
        for mean, level in zip(means, column_levels, strict=True):
            if isinstance(mean, int | float):
                candidate_link = view.get_candidate_link(grid_row.cell_by_column[level]["id"])
                linked_row.append(PageLink(mean, candidate_link.page))
            else:
                linked_row.append(mean)
        linked_rows.append(linked_row)
    return replace(table, rows=linked_rows)


def _present_means(analysis: AnalysisView, name: str, grid: CrossedResultTableDict) -> Table:
    row_setting, column_setting = map(formats.format_identifier, grid["factors"])
    note = f"Mean scores, for each {row_setting} that ran with more than one {column_setting}."
    if not grid["complete"]:
        note += " The design is not fully crossed, so compare only along a row."
    title = f"{row_setting.capitalize()} by {column_setting}"
    return _add_candidate_links(
        analysis.bundle, analysis.present_table(name, title, _MEANS_WORDING, note), grid
    )


def _build_effect_estimate(cell: CrossedResultTableCellDict) -> ChartEstimate | None:
    effect = cell["effect"]
    if not effect:
        return None
    return build_point_estimate(
        cell["id"],
        effect["difference"],
        effect["interval"],
        formats.format_signed_points,
        is_muted=bool(effect["also_differs"]),
    )


def _iter_effect_blocks(analysis: AnalysisView, name: str, grid: CrossedResultTableDict) -> Iterator[Block]:
    if not analysis.has_table(name):
        return
    row_setting, column_setting = map(formats.format_identifier, grid["factors"])
    reference_level = grid["columns"][0]
    title = f"Changing the {column_setting} from {reference_level}"
    note = (
        f"An effect is the paired difference from the same {row_setting} with {reference_level}. An "
        f"interaction is that effect minus the first one listed for the same {column_setting}. The "
        f"{analysis.bundle.confidence_level} intervals are descriptive."
    )
    estimates = map(_build_effect_estimate, grid["cells"])
    direction_labels = (f"{reference_level} ahead", "this one ahead")
    yield from analysis.iter_figure_and_table(
        analysis.present_table(name, title, _EFFECTS_WORDING, note),
        f"The effect of the {column_setting}, within each {row_setting}",
        build_interval_chart("Difference in points", estimates, direction_labels),
        "An effect is grey where something else differs too.",
    )


def _iter_crossed_blocks(view: BundleView) -> Iterator[Block]:
    for crossed_result in view.results.get("crossed") or ():
        analysis = AnalysisView(view, "crossed", crossed_result["role"])
        for grid_number, grid in enumerate(crossed_result["tables"], 1):
            yield _present_means(analysis, str(grid_number), grid)
            yield from _iter_effect_blocks(analysis, f"{grid_number}.effects", grid)


CROSSED_SETTINGS_SECTION = SectionDefinition(
    "crossed", "Crossed settings", _iter_crossed_blocks, ("crossed",)
)
