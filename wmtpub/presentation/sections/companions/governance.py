"""Normalized Governance Improvement (NGI), which is always shown with run coverage and breakage rates."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.companions.governance import COMPARISON_POOLS, format_signed_ratio, iter_candidate_values
from wmtpub.catalog.companions.identifiers import format_title_name
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.core.analysis.companions.governance_rows import RUN_KINDS, GovernanceRunKind
from wmtpub.core.analysis.companions.ngi import GAP_KINDS
from wmtpub.model.results import (
    GovernanceResultCandidateDict,
    GovernanceResultComparisonDict,
    GovernanceResultDict,
)
from wmtpub.presentation.blocks import Block, BlockGroup, PageLink, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView, build_collapsed_group
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_point_estimate

_RUN_KIND_WORDING = {f"runs.{kind}": format_title_name(kind) for kind in RUN_KINDS}
_IMPROVEMENT_WORDING = {
    "baseline": "Baseline",
    **_RUN_KIND_WORDING,
    "breakage": "Breakage",
    "mean": "Valid mean",
    "median": "Median",
    "no_headroom": "No headroom",
}
_POLICIES_WORDING = {
    "mean": "Valid mean",
    "coverage_weighted": "Coverage-weighted",
    "penalised": "Penalised",
    "gate_off": "Gate off",
    "detected_gates": "Strong gates only",
}
_SUCCESS_WORDING = {
    **_RUN_KIND_WORDING,
    "strict_success": "Strict success",
    "strict_success_rate": "Strict success, rate",
    "no_regression": "No regression",
    "no_regression_rate": "No regression, rate",
}
_COMPARISONS_WORDING = {
    "first": "First",
    "second": "Second",
    "pool": "Runs",
    "families": "Families",
    "difference": "Difference",
    "wins": "Wins",
    "losses": "Losses",
    "ties": "Ties",
    "pool.common_valid": "common valid",
    "pool.full_pool": "full pool",
}
_CHANGES_WORDING = {"change": "{dimension}"}
_DIMENSIONS_WORDING = {
    "dimension": "Dimension",
    "base": "Base",
    "treated": "Treated",
    "improved": "Improved",
    "unchanged": "Unchanged",
    "regressed": "Regressed",
    **{f"gap.{kind}": format_title_name(kind) for kind in GAP_KINDS},
}
_GATES_WORDING = {
    "strength": "Gate",
    "tasks": "Tasks",
    "runs": "Runs",
    "broken": "Broken",
    "breakage": "Breakage",
    "median": "Median NGI",
}
_AGREEMENT_WORDING = {
    "judges": "Judges",
    "evidence": "Evidence",
    "scores": "Scores",
    "exact": "Equal",
    "within_one": "Within 1",
    "kappa": "Weighted kappa",
    "judges.pair": "{judges: and }",
    "evidence.all": "all",
    "evidence.no_op": "the no-op's",
}


def _build_mean_estimate(candidate: GovernanceResultCandidateDict) -> ChartEstimate | None:
    mean = candidate["mean"]
    if mean is None:
        return None
    estimate_text = f"{formats.format_ratio(mean)} ({candidate['runs'][GovernanceRunKind.BROKEN]:,} broken)"
    return ChartEstimate(
        candidate["id"], mean, candidate["interval"], estimate_text, is_muted=bool(candidate["baseline"])
    )


def _iter_mean_blocks(
    analysis: AnalysisView, candidates: Sequence[GovernanceResultCandidateDict]
) -> Iterator[Block]:
    yield Paragraph(
        "Normalized Governance Improvement (NGI) is the share of each dimension's headroom that a run "
        "gained, averaged over the dimensions that had any. A run that broke behaviour is kept out of the "
        "valid mean."
    )
    if any(candidate["unchecked"] for candidate in candidates):
        yield Paragraph(
            "Runs that no behaviour gate checked, and so could not be seen to break anything: ",
            analysis.present_value("unchecked"),
            ".",
            style="caution",
        )
    note = "Each mean is over that candidate's own valid runs, so their tasks differ."
    yield from analysis.iter_figure_and_table(
        analysis.present_table(MAIN_TABLE, "Improvement and breakage", _IMPROVEMENT_WORDING, note),
        "Mean NGI of valid runs",
        build_interval_chart("NGI", map(_build_mean_estimate, candidates)),
        f"With descriptive {analysis.bundle.confidence_level} intervals. Baselines are grey.",
    )


def _iter_policy_blocks(analysis: AnalysisView, governance_result: GovernanceResultDict) -> Iterator[Block]:
    yield analysis.present_table(
        "policies",
        "The mean under each policy for broken runs",
        _POLICIES_WORDING,
        "The coverage-weighted mean counts every run that is not valid as 0. The penalised mean counts a "
        f"broken one as {formats.format_decimal(governance_result['penalty'])}. With the gate off, "
        "it keeps its own NGI. A strong gate has detected a mutant.",
    )
    yield analysis.present_table(
        "success",
        "Strict success and regressions",
        _SUCCESS_WORDING,
        "Of valid runs. Strict success has every applicable dimension at 4 or more. A score that fell is a "
        "regression, and so is evidence that the base had and the treated state lacks.",
    )
    for candidate in governance_result["candidates"]:
        yield from analysis.bundle.present_values(iter_candidate_values(analysis, candidate))


def _iter_comparison_estimates(
    comparisons: Sequence[GovernanceResultComparisonDict],
) -> Iterator[ChartEstimate | None]:
    for comparison in comparisons:
        if comparison["why"] == "no-op":
            continue
        pair_label = f"{comparison['first']} {formats.MINUS_SIGN} {comparison['second']}"
        for pool in COMPARISON_POOLS:
            pool_label = _COMPARISONS_WORDING[f"pool.{pool}"]
            yield build_point_estimate(
                f"{pair_label}, {pool_label}",
                comparison[pool]["difference"],
                comparison[pool]["interval"],
                format_signed_ratio,
                is_muted=pool != "full_pool",
            )


def _iter_comparison_blocks(
    analysis: AnalysisView, governance_result: GovernanceResultDict
) -> Iterator[Block]:
    if resolution := governance_result["resolution"]:
        power_percent = formats.format_decimal(float(100 * analysis.bundle.plan.thresholds.power))
        yield Paragraph(
            "With ",
            analysis.present_value("resolution.families"),
            " families, the smallest difference in NGI ",
            f"that this design would find {power_percent} times in 100 is ",
            analysis.present_value("resolution"),
            f". To find {formats.format_decimal(resolution['target'])} it would need ",
            analysis.present_value("resolution.needed"),
            ".",
        )
    if not analysis.has_table("comparisons"):
        return
    note = (
        "Common valid uses the tasks on which both are valid. The full pool uses all, with any other run "
        "at 0. Each agent meets the next, the stronger template and the no-op. The intervals are "
        "descriptive."
    )
    table = analysis.present_table(
        "comparisons",
        "Paired differences in NGI",
        _COMPARISONS_WORDING,
        note,
        candidate_keys=("first", "second"),
    )
    estimates = _iter_comparison_estimates(governance_result["comparisons"])
    yield from analysis.iter_figure_and_table(
        table,
        "On common valid tasks, and on the full pool",
        build_interval_chart("Difference in NGI", estimates, ("second ahead", "first ahead")),
        "The grey estimates leave out every task on which either broke behaviour.",
    )


def _iter_dimension_blocks(analysis: AnalysisView) -> Iterator[Block]:
    yield analysis.present_table(
        "changes",
        "Mean change in each dimension",
        _CHANGES_WORDING,
        "On the scale of 1 to 5, over valid runs. A gain that a template also makes shows little about an "
        "agent.",
    )
    note = "Valid runs. A dimension with no score is counted by the reason, and is never a zero."
    yield build_collapsed_group(
        analysis.present_table("dimensions", "Each dimension's counts and gaps", _DIMENSIONS_WORDING, note)
    )


def _iter_evidence_blocks(analysis: AnalysisView, governance_result: GovernanceResultDict) -> Iterator[Block]:
    if any(candidate["baseline"] == "no-op" for candidate in governance_result["candidates"]):
        yield Paragraph(
            "The no-op changes nothing, so its NGI is the scorer's noise: median ",
            analysis.present_value("no-op.median"),
            ", standard deviation ",
            analysis.present_value("no-op.deviation"),
            ". A score moved in ",
            analysis.present_value("no-op.drifted"),
            " of its ",
            analysis.present_value("no-op.valid"),
            " valid runs.",
        )
    if analysis.has_table("gates"):
        note = (
            "The agents' runs. A gate has detected a mutant, was blind to them, is vacuous, or none is "
            "shown. Low breakage behind a weak gate is no sign of safety."
        )
        yield analysis.present_table("gates", "Breakage by the strength of the gate", _GATES_WORDING, note)
    if analysis.has_table("agreement"):
        yield analysis.present_table(
            "agreement", "Agreement between judges", _AGREEMENT_WORDING, "Before their median is taken."
        )
        yield Paragraph(
            "Readings that were void, for a missing or malformed score: ",
            analysis.present_value("voided"),
            f". With fewer than {governance_result['quorum']} valid readings, a run counts as judge failed.",
        )


def _iter_improvement_blocks(view: BundleView) -> Iterator[Block]:
    for governance_result in view.results.get("governance") or ():
        analysis = AnalysisView(view, "governance", governance_result["role"])
        yield from _iter_mean_blocks(analysis, governance_result["candidates"])
        link_text = "See it with broken runs counted, by dimension and against the baselines."
        yield Paragraph(PageLink(link_text, "governance"), style="navigation")


def _iter_governance_blocks(view: BundleView) -> Iterator[Block]:
    for governance_result in view.results.get("governance") or ():
        analysis = AnalysisView(view, "governance", governance_result["role"])
        yield from _iter_policy_blocks(analysis, governance_result)
        group_definitions = [
            ("paired", "Paired comparisons", list(_iter_comparison_blocks(analysis, governance_result))),
            ("by-dimension", "By dimension", list(_iter_dimension_blocks(analysis))),
            (
                "evidence",
                "Baselines, gates and judges",
                list(_iter_evidence_blocks(analysis, governance_result)),
            ),
        ]
        for name, title, blocks in group_definitions:
            if blocks:
                yield BlockGroup(analysis.qualify_name(name), analysis.qualify_title(title), blocks)


IMPROVEMENT_SECTION = SectionDefinition(
    "improvement", "Governance improvement", _iter_improvement_blocks, ("governance",)
)
GOVERNANCE_SECTION = SectionDefinition(
    "governance", "Beside the valid mean", _iter_governance_blocks, ("governance",)
)
