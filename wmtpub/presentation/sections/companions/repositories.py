"""Estimates with repositories as fixed strata and as clusters, and within each repository."""

from collections.abc import Iterator, Mapping
from typing import Literal

from wmtpub.catalog import formats
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.core.analysis.companions.repositories import MIN_CLUSTER_COUNT
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.model.results import RepositoryResultDict, RepositoryResultPairDict
from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import IntervalChart
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_point_estimate

_ESTIMATES_WORDING = {
    "estimate": "Estimate of",
    "value": "Mean",
    "strata_low": "Strata, from",
    "strata_high": "Strata, to",
    "clusters_low": "Clusters, from",
    "clusters_high": "Clusters, to",
    "within": "{repository} ({family_count})",
    "estimate.difference": "{high} minus {low}",
}
# A repository is dominant if it contains more than 1/3 of the families.
_DOMINANT_SHARE_DENOMINATOR = 3
# The population that an interval generalizes to, by the treatment of repositories.
_POPULATION_BY_TREATMENT: Mapping[Literal["strata", "clusters"], str] = {
    "strata": "these repositories",
    "clusters": "other repositories like them",
}


def _iter_count_blocks(analysis: AnalysisView, result: RepositoryResultDict) -> Iterator[Block]:
    claim_sentence = ""
    if "repositories" in get_report_settings(analysis.bundle.plan):
        claim_sentence = f"The plan's claim is about {_POPULATION_BY_TREATMENT[result['treated_as']]}."
    yield Paragraph(
        "The ",
        analysis.present_value("families"),
        " families come from ",
        analysis.present_value("count"),
        " repositories, and the largest holds ",
        analysis.present_value("largest"),
        f". {claim_sentence}",
    )
    if result["repositories"] < MIN_CLUSTER_COUNT:
        yield Paragraph(
            "So few repositories say little of others. Do not rely on the clustered intervals.",
            style="caution" if result["treated_as"] == "clusters" else "",
        )
    elif _DOMINANT_SHARE_DENOMINATOR * result["largest"] > result["families"]:
        yield Paragraph(
            "One repository holds over a third of the families, which can make a clustered interval too "
            "narrow.",
            style="caution",
        )


def _build_difference_chart(pair: RepositoryResultPairDict, treated_as: str) -> IntervalChart:
    estimates = [
        build_point_estimate(
            f"For {population}",
            pair["value"],
            pair[treatment],
            formats.format_signed_points,
            is_muted=treatment != treated_as,
        )
        for treatment, population in _POPULATION_BY_TREATMENT.items()
    ]
    direction_labels = (f"{pair['low']} ahead", f"{pair['high']} ahead")
    return build_interval_chart("Difference in points", estimates, direction_labels)


def _iter_estimate_blocks(analysis: AnalysisView, result: RepositoryResultDict) -> Iterator[Block]:
    confidence_level = analysis.bundle.confidence_level
    treated_as = result["treated_as"]
    population = _POPULATION_BY_TREATMENT[treated_as]
    pair = result["pair"]
    note = (
        f"Descriptive {confidence_level} intervals. Fixed strata speak of new tasks from "
        f"{_POPULATION_BY_TREATMENT['strata']}, and clusters of {_POPULATION_BY_TREATMENT['clusters']}."
    )
    if pair:
        note += " Neither is calibrated, so the decision's own interval may be wider."
    table = analysis.present_table(
        MAIN_TABLE,
        "Repositories as fixed strata and as clusters",
        _ESTIMATES_WORDING,
        note,
        candidate_keys=("estimate",),
    )
    if pair:
        chart = _build_difference_chart(pair, treated_as)
        yield from analysis.iter_figure_and_table(
            table, f"The difference, for {population}", chart, "The other view is grey."
        )
    else:
        estimates = [
            build_point_estimate(candidate["id"], candidate["value"], candidate[treated_as])
            for candidate in result["candidates"]
        ]
        chart = build_interval_chart("Mean score, out of 100", estimates)
        yield from analysis.iter_figure_and_table(
            table, f"Means for {population}", chart, f"With {confidence_level} intervals by {treated_as}."
        )


def _iter_repository_blocks(view: BundleView) -> Iterator[Block]:
    for result in view.results.get("repositories") or ():
        analysis = AnalysisView(view, "repositories", result["role"])
        yield from _iter_count_blocks(analysis, result)
        yield from _iter_estimate_blocks(analysis, result)
        if analysis.has_table("within"):
            yield analysis.present_table(
                "within",
                "In each repository",
                _ESTIMATES_WORDING,
                "In brackets, its families.",
                candidate_keys=("estimate",),
            )


REPOSITORIES_SECTION = SectionDefinition(
    "repositories", "Repositories", _iter_repository_blocks, ("repositories",)
)
