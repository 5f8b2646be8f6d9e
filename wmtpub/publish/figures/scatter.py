"""Scatter charts of points and lines. A point is labelled only if its label overlaps nothing."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from wmtpub.catalog.formats import format_decimal
from wmtpub.presentation.charts import ScatterChart, ScatterPoint
from wmtpub.publish.figures.canvas import (
    LINE_HEIGHT,
    SMALL_FONT_SIZE,
    X_TICK_SPACING,
    Colour,
    SvgCanvas,
    build_axis_scale,
    compute_ticks,
    estimate_text_width,
    truncate_to_width,
)

_LOG_TICK_FACTORS = ((1, 2, 5), (1, 3), (1,))  # the ticks in each decade, from densest to sparsest
_Y_TICK_INTERVALS = 6
_MAX_COMPACT_POINTS = 8  # a chart with more points is taller
_MAX_LABEL_WIDTH_RATIO = 0.6  # of the plot width
_TOOLTIP_X_DECIMALS = 4
_TOOLTIP_Y_DECIMALS = 2

# In pixels.
_COMPACT_PLOT_HEIGHT = 220
_TALL_PLOT_HEIGHT = 400
_LEFT_PADDING = 8
_RIGHT_PADDING = 12
_TOP_PADDING = 16
_TICK_LABEL_OFFSET = 16
_AXIS_PADDING = 8  # in addition to one line of tick labels and one line for the axis label
_LINE_WIDTH = 1.5
_LINE_PADDING = 1
_LINE_SAMPLE_SPACING = 8
_MARKER_RADIUS = 5
_MUTED_MARKER_RADIUS = 4
_POINT_BOX_HALF_WIDTH = 13
_POINT_BOX_HALF_HEIGHT = 6
_LABEL_HALF_HEIGHT = 7
_SIDE_LABEL_GAP = 8
_SIDE_LABEL_Y_OFFSETS = (0, -10, 10)
_CENTRED_LABEL_Y_OFFSETS = (-14, 14)
_THRESHOLD_LABEL_INDENT = 4
_THRESHOLD_LABEL_OFFSET = 9
_THRESHOLD_LABEL_HEIGHT = 16


class _BoundingBox(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def _compute_log_ticks(min_value: float, max_value: float, max_intervals: int) -> list[float]:
    exponents = range(math.floor(math.log10(min_value)) - 1, math.ceil(math.log10(max_value)) + 2)
    for factors in _LOG_TICK_FACTORS:
        ticks = [factor * 10.0**exponent for exponent in exponents for factor in factors]
        first_tick = max(tick for tick in ticks if tick < min_value)
        last_tick = min(tick for tick in ticks if tick > max_value)
        ticks = [tick for tick in ticks if first_tick <= tick <= last_tick]
        if len(ticks) <= max_intervals + 1:
            break
    stride = math.ceil(len(ticks) / (max_intervals + 1))
    preceding_ticks = ticks[:-1]  # `last_tick` is kept regardless of `stride`
    return [*preceding_ticks[::stride], last_tick]


def _overlaps_any(box: _BoundingBox, obstacles: Sequence[_BoundingBox]) -> bool:
    return any(
        box.left < obstacle.right
        and obstacle.left < box.right
        and box.top < obstacle.bottom
        and obstacle.top < box.bottom
        for obstacle in obstacles
    )


def _contains_box(outer_box: _BoundingBox, inner_box: _BoundingBox) -> bool:
    is_within_width = outer_box.left <= inner_box.left and inner_box.right <= outer_box.right
    is_within_height = outer_box.top <= inner_box.top and inner_box.bottom <= outer_box.bottom
    return is_within_width and is_within_height


def _sample_line_boxes(vertices: Sequence[tuple[float, float]]) -> list[_BoundingBox]:
    """Approximate the polyline through `vertices` by small boxes, for collision tests."""
    boxes = []
    for (start_x, start_y), (end_x, end_y) in pairwise(vertices):
        step_count = int(math.hypot(end_x - start_x, end_y - start_y) / _LINE_SAMPLE_SPACING) + 1
        for step_index in range(step_count):
            x = start_x + (end_x - start_x) * step_index / step_count
            y = start_y + (end_y - start_y) * step_index / step_count
            boxes.append(
                _BoundingBox(x - _LINE_PADDING, y - _LINE_PADDING, x + _LINE_PADDING, y + _LINE_PADDING)
            )
    return boxes


def _draw_point_label(
    canvas: SvgCanvas,
    point: ScatterPoint,
    x: float,
    y: float,
    plot_area: _BoundingBox,
    obstacles: Sequence[_BoundingBox],
) -> _BoundingBox | None:
    """Draw the label of `point` on `canvas` near `x`, `y`, inside `plot_area` and outside `obstacles`.

    Returns the label's box, or None if no position is free.
    """
    text = truncate_to_width(
        point.label, (plot_area.right - plot_area.left) * _MAX_LABEL_WIDTH_RATIO, SMALL_FONT_SIZE
    )
    label_width = estimate_text_width(text, SMALL_FONT_SIZE)
    label_positions: list[tuple[float, int, str]] = []
    for y_offset in _SIDE_LABEL_Y_OFFSETS:
        label_positions += [
            (-label_width - _SIDE_LABEL_GAP, y_offset, "end"),
            (_SIDE_LABEL_GAP, y_offset, "start"),
        ]
    label_positions += [(-label_width / 2, y_offset, "middle") for y_offset in _CENTRED_LABEL_Y_OFFSETS]
    for x_offset, y_offset, anchor in label_positions:
        label_left = x + x_offset
        box = _BoundingBox(
            label_left,
            y + y_offset - _LABEL_HALF_HEIGHT,
            label_left + label_width,
            y + y_offset + _LABEL_HALF_HEIGHT,
        )
        if _contains_box(plot_area, box) and not _overlaps_any(box, obstacles):
            x_by_anchor = {"start": label_left, "middle": x, "end": label_left + label_width}
            colour = Colour.SECONDARY_TEXT if point.is_muted else Colour.TEXT
            canvas.draw_text(x_by_anchor[anchor], y + y_offset, text, colour, anchor, SMALL_FONT_SIZE)
            return box
    return None


def _draw_threshold_line(canvas: SvgCanvas, plot_left: float, y: float, label: str) -> list[_BoundingBox]:
    """Draw on `canvas` a line with `label` at `y`, starting at `plot_left`. Return its bounding boxes."""
    canvas.draw_line([(plot_left, y), (canvas.width, y)], Colour.SECONDARY_ACCENT, is_dashed=True)
    canvas.draw_text(
        plot_left + _THRESHOLD_LABEL_INDENT,
        y - _THRESHOLD_LABEL_OFFSET,
        label,
        Colour.SECONDARY_ACCENT,
        font_size=SMALL_FONT_SIZE,
    )
    label_box = _BoundingBox(
        plot_left,
        y - _THRESHOLD_LABEL_HEIGHT,
        plot_left + _THRESHOLD_LABEL_INDENT + estimate_text_width(label, SMALL_FONT_SIZE),
        y,
    )
    return [label_box, _BoundingBox(plot_left, y - _LINE_PADDING, canvas.width, y + _LINE_PADDING)]


def draw_scatter_chart(chart: ScatterChart, canvas: SvgCanvas, top: float) -> float:
    """Draw `chart` on `canvas` below `top`, and return its bottom."""
    coordinates = [(point.x, point.y) for point in chart.points]
    coordinates += [vertex for line in chart.lines for vertex in line]
    x_values = [x for x, _ in coordinates]
    y_values = [y for _, y in coordinates]
    if chart.threshold_line:
        threshold, _label = chart.threshold_line
        y_values.append(threshold)

    top = canvas.draw_paragraph(top, chart.y_axis_label, font_size=SMALL_FONT_SIZE) + LINE_HEIGHT
    bottom = top + (_TALL_PLOT_HEIGHT if len(chart.points) > _MAX_COMPACT_POINTS else _COMPACT_PLOT_HEIGHT)
    plot_left, y_scale = canvas.draw_y_axis(
        compute_ticks(min(y_values), max(y_values), _Y_TICK_INTERVALS), top, bottom
    )
    max_intervals = canvas.width // X_TICK_SPACING
    if chart.has_log_x_axis:
        x_ticks = _compute_log_ticks(min(x_values), max(x_values), max_intervals)
    else:
        x_ticks = compute_ticks(min(0, *x_values), max(x_values), max_intervals)
    x_scale = build_axis_scale(
        x_ticks, plot_left + _LEFT_PADDING, canvas.width - _RIGHT_PADDING, chart.has_log_x_axis
    )
    canvas.draw_x_tick_labels(x_ticks, x_scale, bottom + _TICK_LABEL_OFFSET)
    canvas.draw_centred_text(
        (plot_left + canvas.width) / 2, bottom + _TICK_LABEL_OFFSET + LINE_HEIGHT, chart.x_axis_label
    )

    obstacles: list[_BoundingBox] = []
    if chart.threshold_line:
        threshold, label = chart.threshold_line
        obstacles += _draw_threshold_line(canvas, plot_left, y_scale(threshold), label)
    for line in chart.lines:
        vertices = [(x_scale(x), y_scale(y)) for x, y in line]
        canvas.draw_line(vertices, Colour.ACCENT, _LINE_WIDTH)
        obstacles += _sample_line_boxes(vertices)

    # These boxes are padded, so that a label is always closer to its point than to any other point.
    point_boxes = {}
    for point in chart.points:
        x, y = x_scale(point.x), y_scale(point.y)
        point_boxes[point] = _BoundingBox(
            x - _POINT_BOX_HALF_WIDTH,
            y - _POINT_BOX_HALF_HEIGHT,
            x + _POINT_BOX_HALF_WIDTH,
            y + _POINT_BOX_HALF_HEIGHT,
        )
    plot_area = _BoundingBox(plot_left, top - _TOP_PADDING, canvas.width, bottom + _LABEL_HALF_HEIGHT)
    for point in sorted(chart.points, key=lambda point: (point.is_muted, -point.y)):
        x, y = x_scale(point.x), y_scale(point.y)
        x_text = format_decimal(round(point.x, _TOOLTIP_X_DECIMALS))
        y_text = format_decimal(round(point.y, _TOOLTIP_Y_DECIMALS))
        tooltip = f"{point.label}: {x_text}, {y_text}"
        radius = _MUTED_MARKER_RADIUS if point.is_muted else _MARKER_RADIUS
        canvas.draw_circle(x, y, radius, Colour.MUTED if point.is_muted else Colour.ACCENT, tooltip)
        other_point_boxes = [box for other_point, box in point_boxes.items() if other_point is not point]
        label_box = _draw_point_label(canvas, point, x, y, plot_area, obstacles + other_point_boxes)
        if label_box:
            obstacles.append(label_box)
    return bottom + _AXIS_PADDING + 2 * LINE_HEIGHT
