"""Histograms that are centred on zero."""

from wmtpub.catalog.formats import format_count
from wmtpub.presentation.charts import HistogramChart
from wmtpub.publish.figures.canvas import (
    LINE_HEIGHT,
    SMALL_FONT_SIZE,
    X_AXIS_PADDING,
    X_TICK_LABEL_OFFSET,
    X_TICK_SPACING,
    Colour,
    SvgCanvas,
    build_axis_scale,
    compute_ticks,
    estimate_text_width,
)

_Y_TICK_INTERVALS = 4

# In pixels.
_PLOT_HEIGHT = 170
_MAX_BAR_WIDTH = 56.0
_BAR_GAP = 2
_COUNT_LABEL_OFFSET = 9


def _get_bar_colour(value: float) -> Colour:
    if value > 0:
        return Colour.ACCENT
    if value < 0:
        return Colour.SECONDARY_ACCENT
    return Colour.MUTED


def draw_histogram(chart: HistogramChart, canvas: SvgCanvas, top: float) -> float:
    """Draw `chart` on `canvas` below `top`, and return its bottom."""
    top = canvas.draw_paragraph(top, chart.y_axis_label, font_size=SMALL_FONT_SIZE) + LINE_HEIGHT
    bottom = top + _PLOT_HEIGHT
    max_count = max(count for _, count in chart.counts)
    y_limit = max(max_count, _Y_TICK_INTERVALS)  # so that every tick is an integer
    plot_left, y_scale = canvas.draw_y_axis(compute_ticks(0, y_limit, _Y_TICK_INTERVALS), top, bottom)
    max_magnitude = max(chart.bin_width, *(abs(value) for value, _ in chart.counts))
    x_ticks = compute_ticks(-max_magnitude, max_magnitude, canvas.width // X_TICK_SPACING)
    axis_limit = x_ticks[-1]  # the axis is symmetric around zero
    bin_count = 2 * axis_limit / chart.bin_width + 1
    bar_width = min(_MAX_BAR_WIDTH, (canvas.width - plot_left) / bin_count - _BAR_GAP)
    x_scale = build_axis_scale(
        x_ticks, plot_left + bar_width / 2 + _BAR_GAP, canvas.width - bar_width / 2 - _BAR_GAP
    )
    has_count_labels = estimate_text_width(format_count(max_count), SMALL_FONT_SIZE) <= bar_width + _BAR_GAP
    for value, count in chart.counts:
        x, y = x_scale(value), y_scale(count)
        canvas.draw_rectangle(x - bar_width / 2, y, bar_width, bottom - y, _get_bar_colour(value))
        if has_count_labels:
            canvas.draw_centred_text(x, y - _COUNT_LABEL_OFFSET, format_count(count), Colour.TEXT)
    canvas.draw_x_tick_labels(x_ticks, x_scale, bottom + X_TICK_LABEL_OFFSET)
    canvas.draw_centred_text(x_scale(0), bottom + X_TICK_LABEL_OFFSET + LINE_HEIGHT, chart.x_axis_label)
    return canvas.draw_direction_labels(bottom + X_AXIS_PADDING + 2 * LINE_HEIGHT, chart.direction_labels)
