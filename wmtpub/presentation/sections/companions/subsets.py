"""Each candidate's rates in the subsets that a task attribute defines."""

from collections.abc import Iterator
from statistics import median_high

from wmtpub.catalog import formats
from wmtpub.catalog.companions.subsets import (
    CandidatesBySubset,
    format_split_attribute,
    group_candidates_by_subset,
    iter_named_splits,
)
from wmtpub.model.results import SubsetResultSplitDict
from wmtpub.presentation.blocks import Block, Paragraph, Table
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate, IntervalChart
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView, build_collapsed_group
from wmtpub.presentation.sections.companions.interval_charts import build_bar_estimate, build_interval_chart

_RATES_WORDING = {
    "subset": "{attribute}",
    "tasks": "Tasks",
    "rows": "Rows",
    "passed": "Passed",
    "macro": "Task-macro",
    "micro": "Assertion-micro",
    "assertions_passed": "Assertions passed",
    "assertions": "Assertions",
}
_MATRIX_WORDING = {"macro": "{subset} ({task_count})"}


def _present_rates(analysis: AnalysisView, name: str, split: SubsetResultSplitDict) -> Table:
    title = f"By {format_split_attribute(split)}" if split["by"] else "Task-macro and assertion-micro rates"
    note = "The task-macro rate gives each task the same weight. Failed and missing rows count as 0."
    if any(candidate["assertions"] for subset in split["subsets"] for candidate in subset["candidates"]):
        note += " The micro rate pools all assertions, so it favours tasks that have many."
    return analysis.present_table(name, title, _RATES_WORDING, note)


def _build_rates_chart(candidates_by_subset: CandidatesBySubset) -> IntervalChart:
    estimates = [
        build_bar_estimate(f"{subset}: {candidate['id']}", candidate["macro"])
        for subset, candidates in candidates_by_subset.items()
        for candidate in candidates
    ]
    return build_interval_chart("Points, out of 100", estimates)


def _build_ranges_chart(candidates_by_subset: CandidatesBySubset) -> IntervalChart:
    estimates = []
    for subset, candidates in candidates_by_subset.items():
        rates = [candidate["macro"] for candidate in candidates]
        bounds = (min(rates), max(rates))
        estimates.append(ChartEstimate(subset, median_high(rates), bounds, formats.format_range(bounds)))
    return IntervalChart("Task-macro rate", estimates)


def _iter_split_blocks(analysis: AnalysisView, name: str, split: SubsetResultSplitDict) -> Iterator[Block]:
    attribute = format_split_attribute(split)
    candidates_by_subset = group_candidates_by_subset(split)
    rates_table = _present_rates(analysis, name, split)
    title = f"Task-macro rates by {attribute}"
    matrix_name = f"{name}.macro"
    if not analysis.has_table(matrix_name):
        chart = _build_rates_chart(candidates_by_subset)
        yield from analysis.iter_figure_and_table(rates_table, title, chart, "Compare within a subset.")
        return
    yield from analysis.iter_figure_and_table(
        analysis.present_table(matrix_name, title, _MATRIX_WORDING, "In brackets, the tasks."),
        f"The field in each {attribute}",
        _build_ranges_chart(candidates_by_subset),
        "The dot is the middle candidate. Its line runs from the lowest to the highest.",
    )
    yield build_collapsed_group(rates_table)


def _iter_subset_blocks(view: BundleView) -> Iterator[Block]:
    for result in view.results.get("subsets") or ():
        analysis = AnalysisView(view, "subsets", result["role"])
        if any(split["by"] == "subset" and len(split["subsets"]) > 1 for split in result["splits"]):
            warning = analysis.qualify_title("The overall mean pools subsets")
            yield Paragraph(
                f"{warning} that may measure different things. Read each by itself.", style="caution"
            )
        for name, split in iter_named_splits(result):
            yield from _iter_split_blocks(analysis, name, split)


SUBSETS_SECTION = SectionDefinition("subsets", "Each subset by itself", _iter_subset_blocks, ("subsets",))
