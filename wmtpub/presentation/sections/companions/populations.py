"""The declared populations of the regressions, and the rows that each excludes."""

from collections.abc import Iterator

from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_rate_estimate

_SOURCE_POPULATION_LABEL = "what the source kept"
_POPULATION_WORDING = {"population": "Population", "population.source": _SOURCE_POPULATION_LABEL}
_SIZES_WORDING = {
    **_POPULATION_WORDING,
    "rows": "Rows",
    "tasks": "Tasks",
    "excluded": "Excluded",
    "lacking": "Lacking a variable",
}
_EXCLUSIONS_WORDING = {
    **_POPULATION_WORDING,
    "repetition": "Repetition",
    "reason": "Reason",
    "value": "Value",
}


def _iter_population_blocks(view: BundleView) -> Iterator[Block]:
    result = view.results.get("populations")
    if not result:
        return
    analysis = AnalysisView(view, "populations")
    populations = result["populations"]
    yield Paragraph(
        "The published population is all ",
        analysis.present_value("published"),
        " scored and failed rows of the final. ",
        "A narrower one serves only the regressions: no mean leaves a row out.",
    )
    estimates = [
        build_rate_estimate(
            population["name"] or _SOURCE_POPULATION_LABEL, population["rows"], result["published"]
        )
        for population in populations
    ]
    yield from analysis.iter_figure_and_table(
        analysis.present_table(MAIN_TABLE, "Populations", _SIZES_WORDING),
        "The size of each population",
        build_interval_chart("Percent of the published rows", estimates),
        "Rows kept, out of all.",
    )
    if analysis.has_table("exclusions"):
        is_truncated = any(
            population["excluded"] > len(population["exclusions"]) for population in populations
        )
        note = "The first 100 of each population." if is_truncated else ""
        yield analysis.present_table("exclusions", "Each excluded row", _EXCLUSIONS_WORDING, note)


POPULATIONS_SECTION = SectionDefinition(
    "populations", "Populations and exclusions", _iter_population_blocks, ("populations",)
)
