"""The state of the artifacts of tasks that no grader scores."""

from collections.abc import Iterator

from wmtpub.catalog.companions.identifiers import format_title_name
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.core.analysis.companions.unscored import UNSCORED_STATES
from wmtpub.presentation import companion_sentences
from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_rate_estimate

_STATES_WORDING = {f"state.{state}": format_title_name(state) for state in UNSCORED_STATES}


def _iter_unscored_blocks(view: BundleView) -> Iterator[Block]:
    unscored_result = view.results.get("unscored")
    if not unscored_result:
        return
    yield Paragraph(companion_sentences.format_unscored_sentence(unscored_result))
    analysis = AnalysisView(view, "unscored")
    if not analysis.has_table(MAIN_TABLE):
        return
    note = (
        "A completed artifact is there and well formed, which says nothing of its quality. An unchecked "
        "one has no verdict."
    )
    estimates = [
        build_rate_estimate(candidate["id"], candidate["rows"]["completed"], sum(candidate["rows"].values()))
        for candidate in unscored_result["candidates"]
    ]
    yield from analysis.iter_figure_and_table(
        analysis.present_table(MAIN_TABLE, "Artifacts by state", _STATES_WORDING, note),
        "Completed artifacts",
        build_interval_chart("Percent of rows", estimates),
        "Out of those assigned.",
    )


UNSCORED_SECTION = SectionDefinition("unscored", "Unscored artifacts", _iter_unscored_blocks, ("unscored",))
