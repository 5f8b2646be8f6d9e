"""The `subsets` analysis: each candidate's rates in the subsets that a task attribute defines."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import AnalysisScope
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    build_column,
    build_count_column,
    build_text_column,
)
from wmtpub.catalog.slugs import build_unique_slugs
from wmtpub.model.results import SubsetResultDict, SubsetResultSplitDict, SubsetResultSplitSubsetCandidateDict

# A split with more rows than this limit also has a matrix of candidates by subsets.
_MAX_ROWS_WITHOUT_MATRIX = 30

type CandidatesBySubset = Mapping[str, Sequence[SubsetResultSplitSubsetCandidateDict]]


def format_split_attribute(split: SubsetResultSplitDict) -> str:
    """Format the name of the attribute that defines `split`, which is "task" if all tasks form one subset."""
    return formats.format_identifier(split["by"] or "task")


def iter_named_splits(result: SubsetResultDict) -> Iterator[tuple[str, SubsetResultSplitDict]]:
    """Yield a pair of the unqualified table name and the split, for each split of `result`."""
    split_names = [split["by"] or "all" for split in result["splits"]]
    slug_by_name = build_unique_slugs(split_names)
    for split_name, split in zip(split_names, result["splits"], strict=True):
        yield f"by-{slug_by_name[split_name]}", split


def group_candidates_by_subset(split: SubsetResultSplitDict) -> CandidatesBySubset:
    """Map each subset's name in `split` to its candidates' results, in descending order of mean rate."""
    default_name = f"no {format_split_attribute(split)}" if split["by"] else "all"
    candidates_by_subset = {
        default_name if subset["name"] is None else subset["name"]: subset["candidates"]
        for subset in split["subsets"]
    }

    def compute_mean_rate(subset: str) -> float:
        return fmean(candidate["macro"] for candidate in candidates_by_subset[subset])

    subsets = sorted(candidates_by_subset, key=compute_mean_rate, reverse=True)
    return {subset: candidates_by_subset[subset] for subset in subsets}


def _build_rates_columns(attribute: str, candidates_by_subset: CandidatesBySubset) -> list[CatalogColumn]:
    subsets = [subset for subset, candidates in candidates_by_subset.items() for _ in candidates]
    rows = [candidate for candidates in candidates_by_subset.values() for candidate in candidates]
    assertion_counts = [row["assertions"] or (None, None) for row in rows]
    return [
        build_text_column("subset", subsets, attribute=attribute.capitalize()),
        build_text_column("candidate", (row["id"] for row in rows)),
        build_count_column("tasks", (row["tasks"] for row in rows)),
        build_count_column("rows", (row["rows"] for row in rows)),
        build_count_column("passed", (row["passed"] for row in rows)),
        build_column("macro", formats.format_points, (row["macro"] for row in rows)),
        build_column("micro", formats.format_points, (row["micro"] for row in rows)),
        build_column(
            "assertions_passed",
            formats.format_decimal,
            (passed_count for passed_count, _ in assertion_counts),
        ),
        build_column(
            "assertions", formats.format_decimal, (total_count for _, total_count in assertion_counts)
        ),
    ]


def _build_matrix_columns(
    finalists: Sequence[str], candidates_by_subset: CandidatesBySubset
) -> list[CatalogColumn]:
    columns = [build_text_column("candidate", finalists)]
    for subset, candidates in candidates_by_subset.items():
        rate_by_candidate = {candidate["id"]: candidate["macro"] for candidate in candidates}
        rates = [rate_by_candidate.get(finalist) for finalist in finalists]
        task_count = formats.format_count(max(candidate["tasks"] for candidate in candidates))
        columns.append(
            build_column("macro", formats.format_score, rates, subset=subset, task_count=task_count)
        )
    return columns


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the tables of each split of each role's tasks in `bundle`."""
    for result in bundle.results.get("subsets") or ():
        scope = AnalysisScope(bundle, "subsets", result["role"])
        finalists = [candidate["id"] for candidate in bundle.list_finalist_results(result["role"])]
        for name, split in iter_named_splits(result):
            candidates_by_subset = group_candidates_by_subset(split)
            table = scope.build_table(
                name, _build_rates_columns(format_split_attribute(split), candidates_by_subset)
            )
            yield table
            if table.row_count > _MAX_ROWS_WITHOUT_MATRIX:
                yield scope.build_table(
                    f"{name}.macro", _build_matrix_columns(finalists, candidates_by_subset)
                )
