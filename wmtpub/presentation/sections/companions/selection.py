"""The selection of tasks by difficulty band, and the scores on the selected tasks."""

from collections.abc import Iterator

from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.model.results import SelectionResultDict
from wmtpub.presentation import companion_sentences
from wmtpub.presentation.blocks import Block, DefinitionList, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_bar_estimate, build_interval_chart
from wmtpub.util.text import format_truncated_list

_TASKS_WORDING = {
    "group": "Group",
    "band": "Band",
    "rate": "Pass rate",
    "current_band": "Band at these rates",
    "currently_selected": "Picked at these rates",
}
_SCORES_WORDING = {"tasks": "Tasks", "macro": "Task-macro", "band_mean": "{band}"}
_RATE_SOURCE_DESCRIPTIONS = {
    "plan": "the pool that the plan lists",
    "attribute": "an attribute of each task",
    "results": "this bundle's own results",
}
_MAX_LISTED_TASKS = 20


def _iter_rule_blocks(analysis: AnalysisView, selection: SelectionResultDict) -> Iterator[Block]:
    yield Paragraph(
        "The plan pins " if selection["pinned"] else "Nothing is pinned. The rule picks ",
        analysis.present_value("tasks"),
        " of ",
        analysis.present_value("pool"),
        f" tasks. Pass rates come from {_RATE_SOURCE_DESCRIPTIONS[selection['rates_from']]}. ",
        "The rule ranks each group's tasks by pass rate, cuts the ranking into equal bands, and takes the "
        "easiest of each.",
    )
    if not selection["balanced"]:
        yield Paragraph(companion_sentences.UNBALANCED_SELECTION_WARNING, style="caution")
    if tasks_without_results := [task["task"] for task in selection["tasks"] if not task["run"]]:
        task_list = format_truncated_list(tasks_without_results, _MAX_LISTED_TASKS)
        yield Paragraph(f"The bundle has no results for these selected tasks: {task_list}.", style="caution")
    if selection["would_enter"]:
        task_list = format_truncated_list(selection["would_enter"], _MAX_LISTED_TASKS)
        yield Paragraph(f"At these rates the rule would also pick {task_list}. The pinned tasks stand.")
    settings = get_report_settings(analysis.bundle.plan)["selection"]
    text_by_label = {"Source": settings.get("source"), "Retrieved": settings.get("retrieved")}
    if definitions := [(label, Paragraph(text)) for label, text in text_by_label.items() if text is not None]:
        yield DefinitionList(definitions)


def _iter_selection_blocks(view: BundleView) -> Iterator[Block]:
    selection = view.results.get("selection")
    if not selection:
        return
    analysis = AnalysisView(view, "selection")
    yield from _iter_rule_blocks(analysis, selection)
    if not analysis.has_table(MAIN_TABLE):
        return
    estimates = [
        build_bar_estimate(
            f"{task['group']}, {task['band']}", task["rate"], is_muted=not task["picked_today"]
        )
        for task in selection["tasks"]
    ]
    yield from analysis.iter_figure_and_table(
        analysis.present_table(MAIN_TABLE, "The selected tasks", _TASKS_WORDING),
        "How hard the selected tasks are",
        build_interval_chart("Pass rate in the pool", estimates),
        "A band is a rank within its group, and not a range of rates. A task that the rule would not pick "
        "is grey.",
    )
    yield analysis.present_table("scores", "Scores on the selection", _SCORES_WORDING)


SELECTION_SECTION = SectionDefinition(
    "selection", "How the tasks were selected", _iter_selection_blocks, ("selection",)
)
