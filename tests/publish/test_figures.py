"""Tests of the geometry of SVG figures."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmtpub.presentation.blocks import Figure
from wmtpub.presentation.charts import (
    ChartEstimate,
    HistogramChart,
    IntervalChart,
    ScatterChart,
    ScatterPoint,
)
from wmtpub.publish.figures import render_figure_svg
from wmtpub.publish.figures.canvas import estimate_text_width, truncate_to_width

# In pixels.
PHONE_WIDTH = 343
DESKTOP_WIDTH = 720
MAX_LABEL_WIDTH = 300
POSITION_TOLERANCE = 0.2


def render_chart(chart, width=DESKTOP_WIDTH):
    figure = Figure(name="figure", title="Title", chart=chart, note="Note", table_name="table")
    return ElementTree.fromstring(render_figure_svg(figure, width))


def get_label_x(svg, label):
    return next(
        float(text_element.get("x")) for text_element in svg.findall("{*}text") if text_element.text == label
    )


def test_interval_chart_aligns_marker_interval_and_margin_with_axis():
    svg = render_chart(
        IntervalChart(
            "Points", [ChartEstimate("", 4, (1, 7), "+4.00")], margin=3, direction_labels=("b", "a")
        )
    )
    [margin_band] = svg.findall("{*}rect")
    [marker] = svg.findall("{*}circle")
    [interval_line] = svg.findall("{*}path[@stroke-width='4']")
    interval_bounds = [float(x) for x in re.findall(r"[ML]([\d.]+)", interval_line.get("d"))]
    band_left = float(margin_band.get("x"))
    actual = [
        band_left,
        band_left + float(margin_band.get("width")),
        float(marker.get("cx")),
        *interval_bounds,
    ]
    expected = [get_label_x(svg, label) for label in ("\N{MINUS SIGN}3", "3", "4", "1", "7")]
    assert actual == pytest.approx(expected, abs=POSITION_TOLERANCE)


def test_scatter_chart_log_axis_spaces_equal_ratios_equally():
    svg = render_chart(
        ScatterChart(
            "x",
            "y",
            [ScatterPoint("a", 0.1, 30), ScatterPoint("b", 1, 20), ScatterPoint("c", 10, 10)],
            has_log_x_axis=True,
        )
    )
    left_x, middle_x, right_x = (float(marker.get("cx")) for marker in svg.findall("{*}circle"))
    assert middle_x == pytest.approx(get_label_x(svg, "1"), abs=POSITION_TOLERANCE)
    assert middle_x - left_x == pytest.approx(right_x - middle_x, abs=POSITION_TOLERANCE)


def test_histogram_bar_heights_are_proportional_to_counts():
    chart = HistogramChart("x", "y", 100, [(-100, 5), (0, 60), (100, 20)], ("b", "a"))
    bars = render_chart(chart).findall("{*}rect")
    heights = [float(bar.get("height")) for bar in bars]
    assert [height / max(heights) * 60 for height in heights] == pytest.approx([5, 60, 20], abs=0.1)


@given(
    st.lists(st.tuples(st.text(min_size=1), st.floats(-1e6, 1e6)), min_size=1),
    st.sampled_from([PHONE_WIDTH, DESKTOP_WIDTH]),
)
def test_render_figure_svg_keeps_markers_in_bounds_for_arbitrary_input(rows, width):
    for chart in (
        IntervalChart("x", [ChartEstimate(label, value, (value, value + 1), "1") for label, value in rows]),
        ScatterChart("x", "y", [ScatterPoint(label, abs(value), value) for label, value in rows]),
    ):
        svg = render_chart(chart, width)
        marker_centres = [
            (float(marker.get("cx")), float(marker.get("cy"))) for marker in svg.findall("{*}circle")
        ]
        assert len(marker_centres) == len(rows)
        assert all(0 <= x <= width and 0 <= y <= float(svg.get("height")) for x, y in marker_centres)


def test_truncate_to_width_keeps_minus_sign_and_both_operands():
    label = f"first-{'x' * 60} \N{MINUS SIGN} second-{'y' * 60}"
    truncated_label = truncate_to_width(label, MAX_LABEL_WIDTH)
    assert re.fullmatch("first-.* \N{MINUS SIGN} second-.*", truncated_label)
    assert estimate_text_width(truncated_label) <= MAX_LABEL_WIDTH
