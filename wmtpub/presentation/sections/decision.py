"""The findings, each as one sentence with its interval and its counts (§10)."""

from collections.abc import Iterator
from typing import NamedTuple

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import find_role_result
from wmtpub.catalog.sections.decision import iter_comparison_values, iter_study_values, list_decision_roles
from wmtpub.core.protocol.plan import DEFAULT_ROLE
from wmtpub.model.results import ComparisonResultDict, WorkflowResultDict
from wmtpub.presentation.blocks import Block, BlockGroup, Figure, PageLink, Paragraph, Table
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate, IntervalChart
from wmtpub.presentation.estimates import iter_estimate_blocks, present_counts_table
from wmtpub.presentation.sentences import FINDING_WORDING, format_decision_reasons

_DIFFERENCE_AXIS_LABEL = "Difference in mean score, in points"
_GROUPS_WORDING = {
    "highest": "Highest",
    "highest_mean": "Its mean",
    "lowest": "Lowest",
    "lowest_mean": "Lowest mean",
    "candidate_count": "Candidates",
}


class _WorkflowStep(NamedTuple):
    name: str
    title: str
    base_arm: str
    added_arm: str
    margin: float


def _present_headline(view: BundleView, name: str) -> Paragraph:
    return Paragraph(view.present_sentence(name, FINDING_WORDING), style="lead")


def _build_interval_figure(view: BundleView, comparison: ComparisonResultDict) -> Figure:
    role = comparison["role"]
    difference = comparison["difference"]
    interval = tuple(comparison["interval"]) if comparison["bounded"] else None
    chart = IntervalChart(
        _DIFFERENCE_AXIS_LABEL,
        [ChartEstimate("", difference, interval, formats.format_signed_points(difference))],
        margin=comparison["margin"],
        direction_labels=(f"{comparison['low']} is better", f"{comparison['high']} is better"),
    )
    interval_clause = (
        f"the line is its {view.confidence_level} interval" if interval else "there is no interval"
    )
    note = (
        f"The dot is the difference, and {interval_clause}. A winner needs the dot to reach the margin and "
        "the line to stay clear of zero."
    )
    title = view.qualify_title(role, "The difference against the margin")
    return Figure(
        view.qualify_name(role, "interval"), title, chart, note, view.qualify_name(role, "readings")
    )


def _iter_comparison_blocks(view: BundleView, comparison: ComparisonResultDict) -> Iterator[Block]:
    role = comparison["role"]
    yield from view.present_values(iter_comparison_values(view, comparison))
    indicated_value = view.present_value(view.qualify_name(role, "indicated"))
    if comparison["indicated"] == comparison["decision"]:
        yield indicated_value
    else:
        yield Paragraph(
            "At face value the rule indicates: ",
            indicated_value,
            ". That may not be claimed.",
            style="caution",
        )
    yield _build_interval_figure(view, comparison)
    yield Paragraph(" ".join(format_decision_reasons(comparison)))
    yield present_counts_table(view, role, "pair", "The counts behind it")
    yield Paragraph(
        PageLink("Follow the rule step by step", "why"),
        " or ",
        PageLink("see each task family", "differences"),
        ".",
        style="navigation",
    )


def _present_groups_table(view: BundleView, role: str) -> Table:
    return view.present_table(
        view.qualify_name(role, "groups"),
        view.qualify_title(role, "Groups that cannot be told apart"),
        _GROUPS_WORDING,
        "Each group runs from its highest mean to its lowest, and holds no pair that differs after Holm's "
        "adjustment. Groups overlap.",
        links={"highest": view.get_candidate_link, "lowest": view.get_candidate_link},
    )


def _iter_role_blocks(view: BundleView, role: str) -> Iterator[Block]:
    headline_name = view.qualify_name(role, "headline")
    if comparison := find_role_result(view.results["comparisons"], role):
        yield _present_headline(view, headline_name)
        yield from _iter_comparison_blocks(view, comparison)
    elif find_role_result(view.results["field"], role):
        yield _present_headline(view, headline_name)
        yield from iter_estimate_blocks(view, role)
        yield _present_groups_table(view, role)
    elif view.list_finalist_results(role):
        yield _present_headline(view, headline_name)
        yield from iter_estimate_blocks(view, role)
    elif find_role_result(view.results["screening"], role):
        yield _present_headline(view, headline_name)
        yield Paragraph(PageLink("See the screening results.", "why", "screening"), style="navigation")


def _iter_step_estimates(
    view: BundleView, workflow: WorkflowResultDict, step_name: str
) -> Iterator[ChartEstimate]:
    for stratum in workflow["strata"]:
        for step in stratum["steps"]:
            if step["name"] == step_name:
                yield ChartEstimate(
                    view.qualify_title(stratum["role"], stratum["worker"]),
                    step["difference"],
                    step["interval"] if step["lower_bound"] is not None else None,
                    formats.format_signed_points(step["difference"]),
                )


def _iter_step_figures(view: BundleView, workflow: WorkflowResultDict) -> Iterator[Figure]:
    thresholds = view.plan.thresholds
    steps = [
        _WorkflowStep(
            "planning",
            "What planning adds",
            base_arm="A",
            added_arm="B",
            margin=float(thresholds.planning_margin),
        ),
        _WorkflowStep(
            "advisor",
            "What the advisor adds",
            base_arm="B",
            added_arm="C",
            margin=float(thresholds.advisor_margin),
        ),
    ]
    for step in steps:
        if estimates := list(_iter_step_estimates(view, workflow, step.name)):
            direction_labels = (f"arm {step.base_arm} is better", f"arm {step.added_arm} is better")
            chart = IntervalChart(
                _DIFFERENCE_AXIS_LABEL, estimates, margin=step.margin, direction_labels=direction_labels
            )
            note = (
                f"Arm {step.added_arm} minus arm {step.base_arm} for each worker, "
                f"with its {view.confidence_level} interval."
            )
            yield Figure(f"workflow.{step.name}", step.title, chart, note, "workflow.steps")


def _iter_workflow_blocks(view: BundleView, workflow: WorkflowResultDict) -> Iterator[Block]:
    yield _present_headline(view, "workflow.headline")
    yield view.present_value("workflow.adopted", FINDING_WORDING)
    if workflow["indicated"] != workflow["adopted"]:
        yield Paragraph(
            "At face value the rule indicates ",
            view.present_value("workflow.indicated", FINDING_WORDING),
            ", but that claim is not calibrated.",
            style="caution",
        )
    yield from _iter_step_figures(view, workflow)
    yield Paragraph(
        "A policy is adopted only if it passes for every worker. ",
        PageLink("See each gate.", "why", "workflow"),
    )


def _iter_decision_blocks(view: BundleView) -> Iterator[Block]:
    yield from view.present_values(iter_study_values(view))
    roles = list_decision_roles(view)
    for role in roles:
        blocks = list(_iter_role_blocks(view, role))
        if role == DEFAULT_ROLE:
            yield from blocks
        else:
            yield BlockGroup(view.qualify_name(role, "finding"), f"Role: {role}", blocks)
    workflow = view.results.get("workflow")
    if workflow and roles:
        yield BlockGroup("workflow.finding", "Workflow", list(_iter_workflow_blocks(view, workflow)))
    elif workflow:
        yield from _iter_workflow_blocks(view, workflow)
    elif not roles:
        yield _present_headline(view, "headline")


DECISION_SECTION = SectionDefinition(
    "decision",
    "Decision",
    _iter_decision_blocks,
    ("registration", "comparisons", "candidates", "field", "workflow"),
)
