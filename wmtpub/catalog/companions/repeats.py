"""The `repeats` analysis: pass@k, pass^k, and the standard errors from reruns and from task sampling."""

from collections.abc import Iterable, Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_text_column,
)
from wmtpub.model.results import RepeatResultCandidateCurveDict, RepeatResultCandidateDict, RepeatResultDict

type _Candidates = Sequence[RepeatResultCandidateDict]


def get_pass_at_one(candidate: RepeatResultCandidateDict) -> float:
    """Return the pass@1 rate of `candidate`, whose curve starts at k = 1."""
    return candidate["curve"][0]["any"]


def list_candidates_with_curves(repeat_result: RepeatResultDict) -> list[RepeatResultCandidateDict]:
    """Return the candidates of `repeat_result` with rates at several k, or [] if every such pass@1 is 0."""
    candidates = [candidate for candidate in repeat_result["candidates"] if len(candidate["curve"]) > 1]
    has_passing_candidate = any(get_pass_at_one(candidate) for candidate in candidates)
    return candidates if has_passing_candidate else []


def compute_common_k(candidates: _Candidates) -> int:
    """Return the largest k that is on the curves of all `candidates`."""
    return min(max(point["k"] for point in candidate["curve"]) for candidate in candidates)


def list_points_at_common_k(candidates: _Candidates) -> list[RepeatResultCandidateCurveDict]:
    """Return the point on the curve of each of `candidates` at the largest common k."""
    common_k = compute_common_k(candidates)
    return [point for candidate in candidates for point in candidate["curve"] if point["k"] == common_k]


def _build_decimal_column(key: str, numbers: Iterable[float | None], **title_facts: str) -> CatalogColumn:
    return build_column(key, formats.format_points, numbers, **title_facts)


def _build_rates_table(scope: AnalysisScope, candidates: _Candidates) -> CatalogTable:
    points = list_points_at_common_k(candidates)
    common_k = compute_common_k(candidates)
    columns = [
        build_text_column("candidate", (candidate["id"] for candidate in candidates)),
        _build_decimal_column("pass_at_one", map(get_pass_at_one, candidates)),
        _build_decimal_column("pass_at_k", (point["any"] for point in points), measure=f"pass@{common_k}"),
        _build_decimal_column("pass_all_k", (point["all"] for point in points), measure=f"pass^{common_k}"),
        build_count_column("always", (candidate["always"] for candidate in candidates)),
        build_count_column("sometimes", (candidate["sometimes"] for candidate in candidates)),
        build_count_column("never", (candidate["never"] for candidate in candidates)),
    ]
    return scope.build_table(MAIN_TABLE, columns)


def _build_curves_table(scope: AnalysisScope, candidates: _Candidates) -> CatalogTable:
    points = [point for candidate in candidates for point in candidate["curve"]]
    columns = [
        build_text_column(
            "candidate", (candidate["id"] for candidate in candidates for _ in candidate["curve"])
        ),
        build_count_column("k", (point["k"] for point in points)),
        build_count_column("tasks", (point["tasks"] for point in points)),
        _build_decimal_column("pass_at_k", (point["any"] for point in points)),
        _build_decimal_column("pass_all_k", (point["all"] for point in points)),
    ]
    return scope.build_table("curves", columns)


def _build_variability_table(scope: AnalysisScope, candidates: _Candidates) -> CatalogTable:
    run_summaries = [candidate["runs"] for candidate in candidates]
    columns = [
        build_text_column("candidate", (candidate["id"] for candidate in candidates)),
        build_count_column(
            "runs", (run_summary["count"] if run_summary else None for run_summary in run_summaries)
        ),
        _build_decimal_column(
            "lowest", (run_summary["lowest"] if run_summary else None for run_summary in run_summaries)
        ),
        _build_decimal_column(
            "highest", (run_summary["highest"] if run_summary else None for run_summary in run_summaries)
        ),
        _build_decimal_column(
            "span", (run_summary["span"] if run_summary else None for run_summary in run_summaries)
        ),
        _build_decimal_column("run_deviation", (candidate["run_deviation"] for candidate in candidates)),
        _build_decimal_column("rerun_error", (candidate["rerun_error"] for candidate in candidates)),
        _build_decimal_column("task_error", (candidate["task_error"] for candidate in candidates)),
        _build_decimal_column("total_error", (candidate["total_error"] for candidate in candidates)),
    ]
    return scope.build_table("noise", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the tables of repeated attempts for each role in `bundle`."""
    for repeat_result in bundle.results.get("repeats") or ():
        scope = AnalysisScope(bundle, "repeats", repeat_result["role"])
        if candidates := list_candidates_with_curves(repeat_result):
            yield _build_rates_table(scope, candidates)
            yield _build_curves_table(scope, candidates)
        yield _build_variability_table(scope, repeat_result["candidates"])
