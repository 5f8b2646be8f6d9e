"""Each candidate's resource limits, and the rows that a limit or the infrastructure stopped."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog.companions.identifiers import format_setting_names, format_title_name
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.core.analysis.companions.resources import LIMIT_TERMINAL_STATES
from wmtpub.model.results import ResourceResultCandidateDict, ResourceResultDict
from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_rate_estimate

_LIMITS_WORDING = {
    "limit": "{setting}",
    "rows": "Rows",
    **{f"state.{state}": format_title_name(state) for state in LIMIT_TERMINAL_STATES},
}


def _iter_warnings(analysis: AnalysisView, resource_result: ResourceResultDict) -> Iterator[Block]:
    if setting_names_text := format_setting_names(resource_result["unequal"]):
        warning = analysis.qualify_title(f"The limits are not the same for all: {setting_names_text}")
        yield Paragraph(f"{warning}. Limits alone can move a score by several points.", style="caution")
    elif not any(candidate["limits"] for candidate in resource_result["candidates"]):
        warning = analysis.qualify_title("The evidence records no limits")
        yield Paragraph(f"{warning}, so they may differ.", style="absent")


def _iter_limit_blocks(
    analysis: AnalysisView, candidates: Sequence[ResourceResultCandidateDict]
) -> Iterator[Block]:
    title = "Limits, and the rows that met one"
    stopped_counts = [sum(candidate["endings"].values()) for candidate in candidates]
    if not any(stopped_counts):
        yield analysis.present_table(
            MAIN_TABLE, title, _LIMITS_WORDING, "No row is recorded as stopped by a limit."
        )
        return
    note = "The last columns count the rows that ended in that way."
    estimates = [
        build_rate_estimate(candidate["id"], stopped_count, candidate["rows"])
        for candidate, stopped_count in zip(candidates, stopped_counts, strict=True)
    ]
    yield from analysis.iter_figure_and_table(
        analysis.present_table(MAIN_TABLE, title, _LIMITS_WORDING, note),
        "Rows stopped by a limit or by the infrastructure",
        build_interval_chart("Percent of assigned rows", estimates),
        "A row that ran out of time may still have passed.",
    )


def _iter_resource_blocks(view: BundleView) -> Iterator[Block]:
    for resource_result in view.results.get("resources") or ():
        analysis = AnalysisView(view, "resources", resource_result["role"])
        yield from _iter_warnings(analysis, resource_result)
        yield from _iter_limit_blocks(analysis, resource_result["candidates"])


RESOURCES_SECTION = SectionDefinition("resources", "Resource limits", _iter_resource_blocks, ("resources",))
