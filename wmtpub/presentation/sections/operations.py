"""Reliability and cost, which are reported separately from capability (§3)."""

import math
from collections.abc import Iterator, Sequence

from wmtpub.catalog.sections.candidates import iter_stage_summaries
from wmtpub.model.enums import Stage
from wmtpub.model.results import CandidateResultDict
from wmtpub.presentation.blocks import Block, Figure, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ScatterChart, ScatterPoint

# A mean cost is plotted only if more than this proportion of the attempts have a cost.
_MIN_PRICED_PROPORTION = 0.9
# The cost axis is logarithmic if the highest cost exceeds the lowest by more than this factor.
_MAX_LINEAR_COST_RATIO = 20

_ANALYSIS_NAMES = ("candidates", "comparisons", "screening", "workflow")
_RELIABILITY_WORDING = {
    "candidate": "Candidate",
    "stage": "Stage",
    "assigned": "Assigned",
    "completed": "Completed",
    "completion_rate": "Completion rate",
    "acceptable": "Acceptable",
    "acceptable_rate": "Acceptable rate",
    "further_attempts": "Further attempts",
}
_COST_WORDING = {
    "candidate": "Candidate",
    "stage": "Stage",
    "mean": "Mean score",
    "attempts": "Attempts",
    "priced": "With a cost",
    "cost_per_attempt": "Cost of an attempt",
    "cost_per_pass": "Cost of a pass",
    "total_cost": "Total cost",
    "seconds_per_attempt": "Seconds an attempt",
    "tokens": "Tokens",
}


def _iter_reliability_blocks(view: BundleView) -> Iterator[Block]:
    for comparison in view.results["comparisons"]:
        if comparison["bounded"]:
            name_prefix = view.qualify_name(comparison["role"], "unacceptable")
            yield Paragraph(
                f"The rate of unacceptable first attempts of {comparison['high']}, minus that of "
                f"{comparison['low']}, is ",
                view.present_value(f"{name_prefix}.difference"),
                f" percentage points ({view.confidence_level} interval ",
                view.present_value(f"{name_prefix}.interval"),
                ").",
            )
    if "reliability" in view.catalog.tables:
        yield view.present_table(
            "reliability",
            "How often an attempt is usable",
            _RELIABILITY_WORDING,
            "A completed row ended by itself and was graded. An acceptable row met the plan's bar at its "
            "first attempt. Rates give each family the same weight.",
            links={"candidate": view.get_candidate_link},
        )


def _list_cost_points(finalists: Sequence[CandidateResultDict]) -> list[ScatterPoint]:
    """Return a point for each of `finalists` that has enough priced attempts, in ascending order of cost."""
    points = []
    for candidate in finalists:
        economics = candidate["economics"]
        cost, mean = economics["cost_per_attempt"], candidate["mean"]
        is_priced = economics["priced"] > _MIN_PRICED_PROPORTION * economics["attempts"]
        if is_priced and cost is not None and mean is not None:
            points.append(ScatterPoint(candidate["id"], cost, mean))
    return sorted(points, key=lambda point: (point.x, -point.y, point.label))


def _build_frontier_figure(view: BundleView, role: str, points: Sequence[ScatterPoint]) -> Figure:
    frontier_points: list[tuple[float, float]] = []
    styled_points = []
    best_score = -math.inf
    for point in points:
        is_on_frontier = point.y > best_score
        if is_on_frontier:
            best_score = point.y
            frontier_points.append((point.x, point.y))
        styled_points.append(ScatterPoint(point.label, point.x, point.y, is_muted=not is_on_frontier))
    costs = [point.x for point in points]
    is_logarithmic = min(costs) > 0 and max(costs) > _MAX_LINEAR_COST_RATIO * min(costs)
    axis_label = (
        "US dollars an attempt, on a logarithmic scale" if is_logarithmic else "US dollars an attempt"
    )
    note = (
        "The line joins the candidates that nothing cheaper outscores. It ignores the intervals. A dot is "
        "named where there is room; the table has them all."
    )
    if len(points) < len(view.list_finalist_results(role)):
        note += " Candidates that lack the cost of a tenth of their attempts are left out."
    chart = ScatterChart(
        axis_label, "Mean score", styled_points, [frontier_points], has_log_x_axis=is_logarithmic
    )
    return Figure(
        view.qualify_name(role, "cost"), view.qualify_title(role, "Score against cost"), chart, note, "cost"
    )


def _iter_cost_blocks(view: BundleView) -> Iterator[Block]:
    if "cost" not in view.catalog.tables:
        return
    if not any(stage_summary.summary["economics"]["priced"] for stage_summary in iter_stage_summaries(view)):
        yield Paragraph("No attempt has a known cost.", style="absent")
    for role in view.plan.get_roles(Stage.FINAL):
        points = _list_cost_points(view.list_finalist_results(role))
        if len(points) > 1:
            yield _build_frontier_figure(view, role, points)
    yield view.present_table(
        "cost",
        "Cost, time and tokens",
        _COST_WORDING,
        "Failures and retries are paid for too. The cost of an attempt is the mean of those with a "
        "cost; a total needs them all.",
        links={"candidate": view.get_candidate_link},
    )


RELIABILITY_SECTION = SectionDefinition(
    "reliability", "Reliability", _iter_reliability_blocks, _ANALYSIS_NAMES, "No scored stage has run."
)
COST_SECTION = SectionDefinition(
    "cost",
    "Cost against quality",
    _iter_cost_blocks,
    _ANALYSIS_NAMES,
    "The evidence gives no cost, time or tokens.",
)
