"""Interval charts: one estimate and its interval per row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from wmtpub.catalog.formats import format_decimal, format_points, format_range
from wmtpub.presentation.charts import ChartEstimate, IntervalChart
from wmtpub.publish.figures.canvas import (
    FONT_SIZE,
    LINE_HEIGHT,
    X_AXIS_PADDING,
    X_TICK_LABEL_OFFSET,
    AxisScale,
    Colour,
    SvgCanvas,
    build_axis_scale,
    compute_ticks,
    estimate_text_width,
    truncate_to_width,
)

# A chart with more rows repeats its axis at the top, is drawn wider, and is split into strips for print.
MAX_COMPACT_ROWS = 14

_MAX_ENLARGED_ROWS = 4  # a chart with this many rows or fewer has taller rows and larger markers
_MAX_TICK_INTERVALS = 12
_MARGIN_AXIS_FACTOR = 1.5  # the axis extends to at least this multiple of the chart's margin
_MIN_PLOT_WIDTH_RATIO = 0.28  # of the canvas width
_MAX_GROUPS_WIDTH_RATIO = 0.14  # of the canvas width
_GROUP_BAR_WIDTH_RATIO = 0.55  # of the width of a group column

# In pixels.
_PLOT_PADDING = 6
_TOP_LABEL_OFFSET = 8

# A chart with a single estimate, in pixels.
_SINGLE_PLOT_HEIGHT = 100
_SINGLE_TICK_SPACING = 45
_SINGLE_MARKER_OFFSET = 54
_SINGLE_MARKER_RADIUS = 8
_SINGLE_INTERVAL_WIDTH = 4
_TICK_LENGTH = 5
_CAP_HALF_HEIGHT = 7
_CAP_WIDTH = 2
_ESTIMATE_FONT_SIZE = 17
_ESTIMATE_LABEL_OFFSET = 24
_BOUND_LABEL_OFFSET = 21
_LABEL_PADDING = 3
_LABEL_HALF_HEIGHT = 11

# A chart with labelled rows, in pixels.
_COLUMN_GAP = 16
_MAX_LABEL_WIDTH = 340
_MIN_PLOT_WIDTH = 170
_ROW_TICK_SPACING = 40
_ROW_PLOT_HEIGHT = 22
_ENLARGED_ROW_PLOT_HEIGHT = 34
_STACKED_ROW_PLOT_HEIGHT = 17
_STACKED_LABEL_HEIGHT = 21
_STACKED_LABEL_OFFSET = 12
_INTERVAL_WIDTH = 2
_ENLARGED_INTERVAL_WIDTH = 3
_MARKER_RADIUS = 4
_ENLARGED_MARKER_RADIUS = 6
_GROUPS_GAP = 10
_MAX_GROUP_COLUMN_WIDTH = 7.0
_MAX_GROUP_BAR_WIDTH = 3
_GROUP_BAR_INSET = 4


class _ValueLabel(NamedTuple):
    value: float  # the position on the axis
    y: float
    text: str
    font_size: int


def truncate_row_labels(chart: IntervalChart) -> IntervalChart:
    """Return `chart` with its long row labels truncated, or unchanged if two labels would become equal."""
    rows = [row._replace(label=truncate_to_width(row.label, _MAX_LABEL_WIDTH)) for row in chart.estimates]
    has_distinct_labels = len({row.label for row in rows}) == len({row.label for row in chart.estimates})
    return replace(chart, estimates=rows) if has_distinct_labels else chart


def _assign_group_columns(row_ranges: Sequence[tuple[int, int]]) -> list[int]:
    """Return, for each of `row_ranges`, the first column in which its bar overlaps no other bar."""
    last_row_by_column: dict[int, int] = {}
    column_indexes = []
    for first_row_index, last_row_index in row_ranges:
        free_columns = (
            column_index
            for column_index, end_row_index in last_row_by_column.items()
            if end_row_index < first_row_index
        )
        column_index = next(free_columns, len(last_row_by_column))
        last_row_by_column[column_index] = last_row_index
        column_indexes.append(column_index)
    return column_indexes


def _compute_axis_ticks(chart: IntervalChart, max_intervals: int) -> list[float]:
    values = []
    for estimate in chart.estimates:
        values.append(estimate.value)
        if estimate.interval:
            values += estimate.interval
    if chart.margin is not None:
        values += [-_MARGIN_AXIS_FACTOR * chart.margin, _MARGIN_AXIS_FACTOR * chart.margin]
    if chart.direction_labels:
        values.append(0)
    if chart.threshold_line:
        threshold, _label = chart.threshold_line
        values.append(threshold)
    return compute_ticks(min(values), max(values), min(max_intervals, _MAX_TICK_INTERVALS))


def _draw_reference_labels(chart: IntervalChart, canvas: SvgCanvas, x_scale: AxisScale, top: float) -> float:
    """Label the reference lines of `chart` on `canvas` along `x_scale`, below `top`. Return the bottom."""
    if chart.margin is not None:
        label = f"margin of \N{PLUS-MINUS SIGN}{format_decimal(chart.margin)}"
        canvas.draw_centred_text(x_scale(0), top + _TOP_LABEL_OFFSET, label)
        top += LINE_HEIGHT
    if chart.threshold_line:
        threshold, label = chart.threshold_line
        canvas.draw_centred_text(x_scale(threshold), top + _TOP_LABEL_OFFSET, label)
        top += LINE_HEIGHT
    return top


def _draw_margin_band(
    chart: IntervalChart, canvas: SvgCanvas, x_scale: AxisScale, top: float, bottom: float
) -> None:
    if chart.margin is not None:
        left_x, right_x = x_scale(-chart.margin), x_scale(chart.margin)
        canvas.draw_rectangle(left_x, top, right_x - left_x, bottom - top, Colour.MARGIN_BAND)


def _draw_threshold_line(
    chart: IntervalChart, canvas: SvgCanvas, x_scale: AxisScale, top: float, bottom: float
) -> None:
    if chart.threshold_line:
        threshold, _label = chart.threshold_line
        x = x_scale(threshold)
        canvas.draw_line([(x, top), (x, bottom)], Colour.SECONDARY_ACCENT, is_dashed=True)


def _draw_x_axis(
    chart: IntervalChart, canvas: SvgCanvas, ticks: Sequence[float], x_scale: AxisScale, y: float
) -> float:
    left_x, right_x = x_scale(ticks[0]), x_scale(ticks[-1])
    canvas.draw_line([(left_x, y), (right_x, y)], Colour.MUTED)
    canvas.draw_x_tick_labels(ticks, x_scale, y + X_TICK_LABEL_OFFSET)
    canvas.draw_centred_text((left_x + right_x) / 2, y + X_TICK_LABEL_OFFSET + LINE_HEIGHT, chart.axis_label)
    bottom = y + (X_AXIS_PADDING + 2 * LINE_HEIGHT)
    return canvas.draw_direction_labels(bottom, chart.direction_labels) if chart.direction_labels else bottom


def _build_value_labels(estimate: ChartEstimate, x_scale: AxisScale, y: float) -> list[_ValueLabel]:
    """Label `estimate` above `y` and its bounds below, separately if they fit on `x_scale`."""
    labels = [_ValueLabel(estimate.value, y - _ESTIMATE_LABEL_OFFSET, estimate.text, _ESTIMATE_FONT_SIZE)]
    if estimate.interval:
        lower_bound, upper_bound = estimate.interval
        required_width = estimate_text_width(format_points(lower_bound)) + estimate_text_width(
            format_points(upper_bound)
        )
        if x_scale(upper_bound) - x_scale(lower_bound) > required_width:
            labels += [
                _ValueLabel(bound, y + _BOUND_LABEL_OFFSET, format_points(bound), FONT_SIZE)
                for bound in (lower_bound, upper_bound)
            ]
        else:
            labels.append(
                _ValueLabel(
                    estimate.value, y + _BOUND_LABEL_OFFSET, format_range(estimate.interval), FONT_SIZE
                )
            )
    return labels


def _draw_zero_line(
    canvas: SvgCanvas, x_scale: AxisScale, labels: Sequence[_ValueLabel], top: float, bottom: float
) -> None:
    """Draw on `canvas` the zero of `x_scale` from `top` to `bottom`, with gaps where `labels` overlap it."""
    x = x_scale(0)
    gap_centres = {
        label.y
        for label in labels
        if abs(x_scale(label.value) - x)
        < estimate_text_width(label.text, label.font_size) / 2 + _LABEL_PADDING
    }
    segment_top = top
    for gap_centre in sorted(gap_centres):
        canvas.draw_line([(x, segment_top), (x, gap_centre - _LABEL_HALF_HEIGHT)], Colour.SECONDARY_TEXT)
        segment_top = gap_centre + _LABEL_HALF_HEIGHT
    canvas.draw_line([(x, segment_top), (x, bottom)], Colour.SECONDARY_TEXT)


def _draw_single_estimate(chart: IntervalChart, canvas: SvgCanvas, top: float) -> float:
    [estimate] = chart.estimates
    ticks = _compute_axis_ticks(chart, canvas.width // _SINGLE_TICK_SPACING)
    x_scale = build_axis_scale(ticks, _PLOT_PADDING, canvas.width - _PLOT_PADDING)
    top = _draw_reference_labels(chart, canvas, x_scale, top)
    y = top + _SINGLE_MARKER_OFFSET
    bottom = top + _SINGLE_PLOT_HEIGHT
    _draw_margin_band(chart, canvas, x_scale, top, bottom)
    for x in map(x_scale, ticks):
        canvas.draw_line([(x, bottom - _TICK_LENGTH), (x, bottom)], Colour.MUTED)
    labels = _build_value_labels(estimate, x_scale, y)
    _draw_zero_line(canvas, x_scale, labels, top, bottom)
    _draw_threshold_line(chart, canvas, x_scale, top, bottom)
    if estimate.interval:
        canvas.draw_line(
            [(x_scale(bound), y) for bound in estimate.interval], Colour.ACCENT, _SINGLE_INTERVAL_WIDTH
        )
        for x in map(x_scale, estimate.interval):
            canvas.draw_line(
                [(x, y - _CAP_HALF_HEIGHT), (x, y + _CAP_HALF_HEIGHT)], Colour.ACCENT, _CAP_WIDTH
            )
    canvas.draw_circle(x_scale(estimate.value), y, _SINGLE_MARKER_RADIUS, Colour.ACCENT, estimate.text)
    for label in labels:
        canvas.draw_centred_text(x_scale(label.value), label.y, label.text, Colour.TEXT, label.font_size)
    return _draw_x_axis(chart, canvas, ticks, x_scale, bottom)


def _draw_grid(
    chart: IntervalChart,
    canvas: SvgCanvas,
    ticks: Sequence[float],
    x_scale: AxisScale,
    top: float,
    bottom: float,
) -> None:
    _draw_margin_band(chart, canvas, x_scale, top, bottom)
    for tick in ticks:
        x = x_scale(tick)
        canvas.draw_line(
            [(x, top), (x, bottom)],
            Colour.SECONDARY_TEXT if tick == 0 and chart.direction_labels else Colour.GRID,
        )
    _draw_threshold_line(chart, canvas, x_scale, top, bottom)


def _get_row_plot_height(is_enlarged: bool, is_stacked: bool) -> int:
    if is_enlarged:
        return _ENLARGED_ROW_PLOT_HEIGHT
    return _STACKED_ROW_PLOT_HEIGHT if is_stacked else _ROW_PLOT_HEIGHT


def _draw_estimate_rows(chart: IntervalChart, canvas: SvgCanvas, top: float) -> float:
    rows = chart.estimates
    label_width = max(estimate_text_width(row.label) for row in rows)
    value_width = max(estimate_text_width(row.text) for row in rows) + _COLUMN_GAP
    group_columns = _assign_group_columns(chart.groups)
    group_column_count = max(group_columns, default=-1) + 1
    group_column_width = min(
        _MAX_GROUP_COLUMN_WIDTH, _MAX_GROUPS_WIDTH_RATIO * canvas.width / max(group_column_count, 1)
    )
    groups_width = group_column_count * group_column_width + _GROUPS_GAP if group_columns else 0
    row_width = canvas.width - groups_width
    min_plot_width = max(_MIN_PLOT_WIDTH_RATIO * canvas.width, _MIN_PLOT_WIDTH)
    # If the plot would be too narrow, each label is drawn above its row, as is the value if both fit.
    is_stacked = row_width - label_width - value_width - _COLUMN_GAP < min_plot_width
    has_value_column = not is_stacked or label_width + value_width > row_width
    plot_left = _PLOT_PADDING if is_stacked else label_width + _COLUMN_GAP
    plot_right = row_width - (value_width if has_value_column else _PLOT_PADDING)
    ticks = _compute_axis_ticks(chart, int((plot_right - plot_left) / _ROW_TICK_SPACING))
    x_scale = build_axis_scale(ticks, plot_left, plot_right)

    top = _draw_reference_labels(chart, canvas, x_scale, top)
    if len(rows) > MAX_COMPACT_ROWS:
        canvas.draw_x_tick_labels(ticks, x_scale, top + _TOP_LABEL_OFFSET)
        top += LINE_HEIGHT
    is_enlarged = len(rows) <= _MAX_ENLARGED_ROWS
    interval_width = _ENLARGED_INTERVAL_WIDTH if is_enlarged else _INTERVAL_WIDTH
    marker_radius = _ENLARGED_MARKER_RADIUS if is_enlarged else _MARKER_RADIUS
    label_height = _STACKED_LABEL_HEIGHT if is_stacked else 0
    row_height = label_height + _get_row_plot_height(is_enlarged, is_stacked)
    bottom = top + row_height * len(rows)
    if not is_stacked:
        _draw_grid(chart, canvas, ticks, x_scale, top, bottom)
    for index, row in enumerate(rows):
        row_top = top + row_height * index
        row_bottom = row_top + row_height
        y = row_top + (label_height + row_height) / 2
        if is_stacked:
            _draw_grid(chart, canvas, ticks, x_scale, row_top + label_height, row_bottom)
            canvas.draw_line([(0, row_bottom), (row_width, row_bottom)], Colour.GRID)
            canvas.draw_text(0, row_top + _STACKED_LABEL_OFFSET, truncate_to_width(row.label, row_width))
        else:
            canvas.draw_text(label_width, y, row.label, anchor="end")
        value_y = y if has_value_column else row_top + _STACKED_LABEL_OFFSET
        canvas.draw_text(row_width, value_y, row.text, Colour.SECONDARY_TEXT, "end")
        colour = Colour.MUTED if row.is_muted else Colour.ACCENT
        if row.interval:
            canvas.draw_line([(x_scale(bound), y) for bound in row.interval], colour, interval_width)
        canvas.draw_circle(x_scale(row.value), y, marker_radius, colour, f"{row.label}: {row.text}")

    group_bar_width = round(min(_MAX_GROUP_BAR_WIDTH, group_column_width * _GROUP_BAR_WIDTH_RATIO), 1)
    for column_index, (first_row_index, last_row_index) in zip(group_columns, chart.groups, strict=True):
        x = row_width + _GROUPS_GAP + (column_index + 0.5) * group_column_width
        endpoints = [
            (x, top + row_height * first_row_index + _GROUP_BAR_INSET),
            (x, top + row_height * (last_row_index + 1) - _GROUP_BAR_INSET),
        ]
        canvas.draw_line(endpoints, Colour.ACCENT if first_row_index == 0 else Colour.MUTED, group_bar_width)
    return _draw_x_axis(chart, canvas, ticks, x_scale, bottom)


def draw_interval_chart(chart: IntervalChart, canvas: SvgCanvas, top: float) -> float:
    """Draw `chart` on `canvas` below `top`, and return its bottom."""
    has_row_labels = bool(chart.estimates[0].label)  # only a single-estimate chart has no row label
    if has_row_labels:
        return _draw_estimate_rows(chart, canvas, top)
    return _draw_single_estimate(chart, canvas, top)
