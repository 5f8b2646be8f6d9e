"""Test pass rates compared with maintainers' acceptance rates."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.model.results import AcceptanceResultCandidateDict, AcceptanceResultDict
from wmtpub.presentation.blocks import Block, DefinitionList, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart

_RATES_WORDING = {
    "rows": "Rows",
    "passed": "Passed",
    "accepted": "Accepted",
    "failed_accepted": "Accepted, not passed",
    "unreviewed": "Passed, not reviewed",
    "pass_rate": "Pass rate",
    "accepted_rate": "Accepted rate",
    "accepted_at_most": "At most",
    "gap": "Gap",
}


def _iter_review_blocks(analysis: AnalysisView, acceptance: AcceptanceResultDict) -> Iterator[Block]:
    yield Paragraph(
        "Maintainers reviewed ",
        analysis.present_value("reviewed"),
        " patches, ",
        analysis.present_value("blinded"),
        " of them without knowing the candidate.",
        style="" if acceptance["blinded"] == acceptance["reviewed"] else "caution",
    )
    if acceptance["twice"]:
        yield Paragraph(
            "Of ",
            analysis.present_value("twice"),
            " that two reviewed, they agreed on ",
            analysis.present_value("agreed"),
            " (kappa ",
            analysis.present_value("kappa"),
            ").",
        )
    if rubric := get_report_settings(analysis.bundle.plan).get("acceptance", {}).get("rubric"):
        yield DefinitionList([("Rubric", Paragraph(rubric))])


def _build_estimate(candidate: AcceptanceResultCandidateDict) -> ChartEstimate | None:
    accepted_rate = candidate["accepted_rate"]
    pass_rate = candidate["pass_rate"]
    if accepted_rate is None or pass_rate is None:
        return None
    estimate_text = f"{candidate['accepted']:,} accepted, {candidate['passed']:,} passed"
    return ChartEstimate(candidate["id"], accepted_rate, sorted((accepted_rate, pass_rate)), estimate_text)


def _iter_rate_blocks(
    analysis: AnalysisView, candidates: Sequence[AcceptanceResultCandidateDict]
) -> Iterator[Block]:
    note = "Rates give each family the same weight. A row with no patch is not accepted."
    if any(candidate["unreviewed"] for candidate in candidates):
        note += " A pass that nobody reviewed is not accepted either, and is accepted in the upper limit."
    yield from analysis.iter_figure_and_table(
        analysis.present_table(MAIN_TABLE, "Passed and accepted", _RATES_WORDING, note),
        "From passing tests to being accepted",
        build_interval_chart("Percent of rows", map(_build_estimate, candidates)),
        "The dot is the rate that maintainers accepted. Its line runs to the rate that passed the tests.",
    )


def _iter_acceptance_blocks(view: BundleView) -> Iterator[Block]:
    for acceptance in view.results.get("acceptance") or ():
        analysis = AnalysisView(view, "acceptance", acceptance["role"])
        yield from _iter_review_blocks(analysis, acceptance)
        yield from _iter_rate_blocks(analysis, acceptance["candidates"])


ACCEPTANCE_SECTION = SectionDefinition(
    "acceptance", "Tests and maintainers", _iter_acceptance_blocks, ("acceptance",)
)
