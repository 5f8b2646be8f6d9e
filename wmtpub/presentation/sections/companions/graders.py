"""The audit of the graders: their false positive and false negative rates."""

from collections.abc import Iterator

from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.model.results import GraderResultCheckDict, GraderResultDict
from wmtpub.presentation.blocks import Block, Paragraph, Table
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_rate_estimate

_CHECKS_WORDING = {
    "tier": "Tier",
    "check": "Check",
    "guards": "Guards against",
    "tasks": "Tasks",
    "faulty": "Faulty",
    "upper_bound": "At most",
    "runs": "Runs",
    "wrong": "Wrong verdicts",
    "check.base": "The unchanged code fails",
    "check.oracle": "The reference passes",
    "check.workspace": "The workspace hides the answer",
    "check.revert": "The reverted reference fails",
    "check.unaffected": "Other suites still pass",
    "check.mutant": "Mutants fail",
    "check.incomplete": "Incomplete patches fail",
    "check.exploit": "Exploits fail",
    "check.alternative": "Another valid patch passes",
    "check.isolation": "The tests are out of reach",
}
_FAULTS_WORDING = {"checks": "Checks failed"}


def _build_estimate(check: GraderResultCheckDict) -> ChartEstimate | None:
    label = _CHECKS_WORDING[f"check.{check['check']}"]
    return build_rate_estimate(label, check["faulty"], check["tasks"], check["interval"])


def _present_faults(analysis: AnalysisView, grader_result: GraderResultDict) -> Table:
    note = ""
    if grader_result["faulty"] > len(grader_result["faults"]):
        note += f"The first {len(grader_result['faults'])} of {grader_result['faulty']:,}. "
    if analysis.bundle.tournament.is_imported:
        note += "Their tasks still count in an import's means."
    return analysis.present_table("faults", "Graders shown to be wrong", _FAULTS_WORDING, note)


def _iter_grader_blocks(view: BundleView) -> Iterator[Block]:
    grader_result = view.results.get("graders")
    if not grader_result:
        return
    analysis = AnalysisView(view, "graders")
    yield Paragraph(
        "Tier 1 asks chiefly that a grader fail the unchanged code and pass the reference. Tier 2 adds "
        "harder checks. Graders that meet both tiers: ",
        analysis.present_value("tier-2"),
        ". Tier 1 only: ",
        analysis.present_value("tier-1"),
        ". Faulty, or not shown to meet tier 1: ",
        analysis.present_value("tier-0"),
        ".",
    )
    note = (
        f"The limit is the top of the exact {view.confidence_level} interval for the share of such tasks "
        "that are faulty."
    )
    yield from analysis.iter_figure_and_table(
        analysis.present_table(MAIN_TABLE, "Both sides of the audit", _CHECKS_WORDING, note),
        "How often a grader was wrong",
        build_interval_chart("Percent of the tasks tested", map(_build_estimate, grader_result["checks"])),
        "Faulty tasks out of those tested, with exact intervals.",
    )
    if analysis.has_table("faults"):
        yield _present_faults(analysis, grader_result)


GRADERS_SECTION = SectionDefinition(
    "graders", "False credit and false rejection", _iter_grader_blocks, ("graders",)
)
