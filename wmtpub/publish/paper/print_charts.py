"""Figures for print, which can break across pages and contain only characters that the fonts cover."""

from collections.abc import Callable
from dataclasses import replace

from wmtpub.presentation.blocks import Figure
from wmtpub.presentation.charts import Chart, HistogramChart, IntervalChart, ScatterChart
from wmtpub.publish.figures import render_figure_svg
from wmtpub.publish.figures.intervals import MAX_COMPACT_ROWS, truncate_row_labels
from wmtpub.publish.figures.strips import split_svg_by_rows

type TextFilter = Callable[[str], str]

_FONT_FAMILY = "Libertinus Serif"
# Every figure is scaled to the text width, so a wider SVG has smaller text.
_FIGURE_WIDTH = 660
_TALL_FIGURE_WIDTH = 780
_ROWS_PER_STRIP = 4


def _filter_chart_text(chart: Chart, filter_text: TextFilter) -> Chart:
    def filter_threshold(threshold_line: tuple[float, str] | None) -> tuple[float, str] | None:
        if threshold_line is None:
            return None
        threshold, label = threshold_line
        return threshold, filter_text(label)

    def filter_directions(labels: tuple[str, str]) -> tuple[str, str]:
        negative_label, positive_label = labels
        return filter_text(negative_label), filter_text(positive_label)

    match chart:
        case IntervalChart():
            direction_labels = filter_directions(chart.direction_labels) if chart.direction_labels else None
            return replace(
                chart,
                axis_label=filter_text(chart.axis_label),
                estimates=[
                    row._replace(label=filter_text(row.label), text=filter_text(row.text))
                    for row in chart.estimates
                ],
                threshold_line=filter_threshold(chart.threshold_line),
                direction_labels=direction_labels,
            )
        case ScatterChart():
            return replace(
                chart,
                x_axis_label=filter_text(chart.x_axis_label),
                y_axis_label=filter_text(chart.y_axis_label),
                points=[point._replace(label=filter_text(point.label)) for point in chart.points],
                threshold_line=filter_threshold(chart.threshold_line),
            )
        case HistogramChart():
            return replace(
                chart,
                x_axis_label=filter_text(chart.x_axis_label),
                y_axis_label=filter_text(chart.y_axis_label),
                direction_labels=filter_directions(chart.direction_labels),
            )


def render_print_svgs(figure: Figure, replace_missing_glyphs: TextFilter) -> list[str]:
    """Render `figure` for print, with `replace_missing_glyphs` applied to its text.

    Returns one SVG or, for a tall interval chart, strips that can continue on the next page.
    """
    chart = _filter_chart_text(figure.chart, replace_missing_glyphs)
    figure = replace(figure, title=replace_missing_glyphs(figure.title), chart=chart)
    if not isinstance(chart, IntervalChart) or len(chart.estimates) <= MAX_COMPACT_ROWS:
        return [render_figure_svg(figure, _FIGURE_WIDTH, _FONT_FAMILY)]
    svg = render_figure_svg(
        replace(figure, chart=truncate_row_labels(chart)), _TALL_FIGURE_WIDTH, _FONT_FAMILY
    )
    return split_svg_by_rows(svg, _ROWS_PER_STRIP)
