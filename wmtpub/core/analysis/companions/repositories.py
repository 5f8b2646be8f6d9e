"""The `repositories` analysis: intervals that treat repositories as fixed strata and as sampled clusters.

Strata support a claim about the tested repositories, and clusters a claim about other repositories.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from wmtpub.core.analysis.companions import final_stage
from wmtpub.core.analysis.companions.descriptive import compute_stored_mean
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.core.stats.exact import Exact, round_for_storage
from wmtpub.core.stats.strata import compute_stratified_interval
from wmtpub.model.results import (
    ByRepositoryDict,
    RepositoryResultCandidateDict,
    RepositoryResultDict,
    RepositoryResultPairDict,
)

MIN_CLUSTER_COUNT = 10  # With fewer repositories, the variance between them is poorly estimated.
_MAX_LISTED_REPOSITORIES = 20


class _RepositoryEstimate(TypedDict):
    value: float | None
    strata: list[float] | None
    clusters: list[float] | None
    within: list[float | None]


def _clip_interval(bounds: Sequence[float], min_value: int) -> list[float]:
    lower_bound, upper_bound = bounds
    return [round_for_storage(max(lower_bound, min_value)), round_for_storage(min(upper_bound, 100))]


def _estimate_mean(
    context: AnalysisContext,
    value_by_family: Mapping[str, Exact],
    clustered_estimate: ByRepositoryDict | None,
    listed_repositories: Sequence[str],
    min_value: int,
) -> _RepositoryEstimate:
    values_by_repository: defaultdict[str, list[Exact]] = defaultdict(list)
    for family, value in value_by_family.items():
        values_by_repository[context.repository_by_family[family]].append(value)
    strata = [list(map(float, values)) for values in values_by_repository.values()]
    stratified_interval = compute_stratified_interval(strata, float(context.plan.thresholds.confidence))
    return {
        "value": compute_stored_mean(value_by_family.values()),
        "strata": _clip_interval(stratified_interval, min_value) if stratified_interval else None,
        "clusters": _clip_interval(clustered_estimate["interval"], min_value) if clustered_estimate else None,
        "within": [
            compute_stored_mean(values_by_repository[repository]) for repository in listed_repositories
        ],
    }


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> RepositoryResultDict | None:
    families: set[str] = set()
    for candidate_rows in rows_by_candidate.values():
        families.update(candidate_rows.family_by_task.values())
    if not families <= context.repository_by_family.keys():
        return None
    family_counts = Counter(context.repository_by_family[family] for family in families)
    if not 1 < len(family_counts) < len(families):
        return None
    listed_repositories = []
    if len(family_counts) <= _MAX_LISTED_REPOSITORIES:
        listed_repositories = sorted(family_counts, key=lambda name: (-family_counts[name], name))

    pair_result: RepositoryResultPairDict | None = None
    for comparison in final_stage.list_comparison_results(context, role):
        high_rows = rows_by_candidate[comparison["high"]]
        differences = high_rows.compute_paired_differences(rows_by_candidate[comparison["low"]], "score")
        estimate = _estimate_mean(
            context, differences, comparison["by_repository"], listed_repositories, min_value=-100
        )
        pair_result = {"high": comparison["high"], "low": comparison["low"], **estimate}

    candidate_results = final_stage.get_candidate_results(context, role)
    candidate_estimates: list[RepositoryResultCandidateDict] = []
    for candidate, candidate_rows in rows_by_candidate.items():
        family_means = candidate_rows.average_by_family(candidate_rows.compute_task_means())
        clustered_estimate = candidate_results[candidate]["by_repository"]
        estimate = _estimate_mean(context, family_means, clustered_estimate, listed_repositories, min_value=0)
        candidate_estimates.append({"id": candidate, **estimate})

    default_treatment: Literal["strata", "clusters"]
    default_treatment = "clusters" if len(family_counts) >= MIN_CLUSTER_COUNT else "strata"
    return {
        "role": role,
        "treated_as": get_report_settings(context.plan).get("repositories", default_treatment),
        "repositories": len(family_counts),
        "largest": max(family_counts.values()),
        "families": len(families),
        "listed": [{"name": name, "families": family_counts[name]} for name in listed_repositories],
        "pair": pair_result,
        "candidates": candidate_estimates,
    }


def analyze_repositories(context: AnalysisContext) -> list[RepositoryResultDict] | None:
    """Estimate the means in each role of `context` by repository; None if repositories group no families."""
    return final_stage.analyze_each_role(context, _analyze_role) if context.repository_by_family else None
