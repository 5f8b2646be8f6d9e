"""The settings in which each pair of candidates differs, with a warning for each confounded pair."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.companions.identifiers import format_setting_names
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.model.results import ContrastResultContrastDict
from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_point_estimate

_CONTRASTS_WORDING = {
    "first": "First",
    "second": "Second",
    "kind": "Contrast",
    "differs": "They differ in",
    "one_sided": "Known for one only",
    "difference": "Difference",
}


def _build_confounding_warning(analysis: AnalysisView, contrast: ContrastResultContrastDict) -> Paragraph:
    factor = formats.format_identifier(contrast["factor"] or "any one of these")
    return Paragraph(
        analysis.bundle.get_candidate_link(contrast["first"]),
        " and ",
        analysis.bundle.get_candidate_link(contrast["second"]),
        analysis.qualify_title(f" differ in {format_setting_names(contrast['differs'])}"),
        f". Their difference is not the effect of {factor} alone.",
        style="caution" if contrast["why"] == "declared" else "",
    )


def _build_estimate(contrast: ContrastResultContrastDict) -> ChartEstimate | None:
    return build_point_estimate(
        f"{contrast['first']} {formats.MINUS_SIGN} {contrast['second']}",
        contrast["difference"],
        contrast["interval"],
        formats.format_signed_points,
        is_muted=contrast["kind"] != "single-factor",
    )


def _iter_role_blocks(
    analysis: AnalysisView, contrasts: Sequence[ContrastResultContrastDict]
) -> Iterator[Block]:
    for contrast in contrasts:
        if contrast["kind"] == "confounded" and contrast["why"] != "same-model":
            yield _build_confounding_warning(analysis, contrast)
    note = (
        "Only recorded settings can be compared. The decision's pair has the decision's interval. Other "
        f"{analysis.bundle.confidence_level} intervals are descriptive, and not adjusted."
    )
    table = analysis.present_table(
        MAIN_TABLE, "What each contrast varies", _CONTRASTS_WORDING, note, candidate_keys=("first", "second")
    )
    chart = build_interval_chart(
        "Difference in points", map(_build_estimate, contrasts), ("second ahead", "first ahead")
    )
    yield from analysis.iter_figure_and_table(
        table,
        "Contrasts between configurations",
        chart,
        "A contrast is grey unless one setting is known to be all that differs.",
    )


def _iter_contrast_blocks(view: BundleView) -> Iterator[Block]:
    for result in view.results.get("contrasts") or ():
        yield from _iter_role_blocks(AnalysisView(view, "contrasts", result["role"]), result["contrasts"])


CONTRASTS_SECTION = SectionDefinition(
    "contrasts", "Which settings differ", _iter_contrast_blocks, ("contrasts",)
)
