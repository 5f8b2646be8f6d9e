"""The power figure: each claim's power against the number of families."""

from wmtpub.planning.report_text import (
    describe_variance,
    format_comparison_heading,
    format_family_count,
    get_claim_name,
)
from wmtpub.planning.report_types import ComparisonPowerDict, DesignReportDict
from wmtpub.presentation.blocks import Figure
from wmtpub.presentation.charts import ScatterChart, ScatterPoint
from wmtpub.publish.figures import render_figure_svg

_LABEL_POWER_PERCENT = 40  # the curves overlap near the target power, so their labels are placed lower


def _select_label_position(curve: list[tuple[float, float]], planned_families: int) -> tuple[float, float]:
    """Return the point of `curve` nearest to `_LABEL_POWER_PERCENT`, except the one at `planned_families`."""
    percent_by_size = {size: percent for size, percent in reversed(curve) if size != planned_families}
    label_size = min(percent_by_size, key=lambda size: abs(percent_by_size[size] - _LABEL_POWER_PERCENT))
    return label_size, percent_by_size[label_size]


def render_power_figure(report: DesignReportDict, comparison: ComparisonPowerDict) -> str:
    """Return the SVG power figure of `comparison`, one of the comparisons of `report`."""
    planned_families = comparison["families"]
    repetitions = comparison["repetitions"]
    points = []
    curves = []
    sentences = [describe_variance(comparison)]
    for claim in comparison["claims"]:
        name = get_claim_name(comparison, claim)
        curve = [(family_count, 100 * power) for family_count, power in claim["curve"]]
        curves.append(curve)
        smallest_design = next(
            (design for design in claim["smallest"] if design["repetitions"] == repetitions), None
        )
        if smallest_design:
            points.append(
                ScatterPoint(
                    f"{smallest_design['families']:,}",
                    smallest_design["families"],
                    100 * smallest_design["power"],
                )
            )
        label_x, label_y = _select_label_position(curve, planned_families)
        points.append(ScatterPoint(name, label_x, label_y, is_muted=True))
        size_text = (
            format_family_count(smallest_design["families"])
            if smallest_design
            else "no size reaches the target"
        )
        sentences.append(f"{name}, at a true difference of {claim['difference']:g}: {size_text}.")
    superiority_claim, *_ = comparison["claims"]
    points.append(
        ScatterPoint("as planned", planned_families, 100 * superiority_claim["power"], is_muted=True)
    )

    target_percent = 100 * report["target"]
    repetitions_text = "once" if repetitions == 1 else f"{repetitions} times"
    chart = ScatterChart(
        f"Task families, each with one task run {repetitions_text}",
        "Power of the complete rule, %",
        points,
        curves,
        (target_percent, f"{target_percent:g}% power"),
        has_log_x_axis=True,
    )
    title = f"Power: {format_comparison_heading(comparison)}"
    figure = Figure("power", title, chart, note=" ".join(sentences), table_name="")
    caption = (
        f"Synthetic: {report['draws']:,} tournaments for each size, with the {report['method']} interval."
    )
    return render_figure_svg(figure, source_caption=caption)
