"""Each decision's paired differences by family, and the all-pairs comparisons (key `field`)."""

from collections.abc import Iterator, Mapping

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_count_value,
    build_text_column,
    build_value,
    to_cell_number,
)
from wmtpub.core.stats.exact import Exact
from wmtpub.model.enums import Stage
from wmtpub.model.results import ComparisonResultDict, FieldResultDict


def compute_family_differences(bundle: BundleData, comparison: ComparisonResultDict) -> dict[str, Exact]:
    """Return the score difference (`high` minus `low`) of `comparison` for each family of `bundle`."""
    rows_by_candidate = bundle.tournament.get_candidate_rows(Stage.FINAL, comparison["role"])
    high_rows = rows_by_candidate[comparison["high"]]
    return high_rows.compute_paired_differences(rows_by_candidate[comparison["low"]], "score")


def _build_families_table(
    bundle: BundleData, comparison: ComparisonResultDict, difference_by_family: Mapping[str, Exact]
) -> CatalogTable:
    high_candidate, low_candidate = comparison["high"], comparison["low"]
    rows_by_candidate = bundle.tournament.get_candidate_rows(Stage.FINAL, comparison["role"])
    low_task_means = rows_by_candidate[low_candidate].compute_task_means()
    high_task_means = rows_by_candidate[high_candidate].compute_task_means()
    high_family_means = rows_by_candidate[high_candidate].average_by_family(
        {task: mean for task, mean in high_task_means.items() if task in low_task_means}
    )

    def get_sort_key(family: str) -> tuple[float, Exact]:
        """Order `family` by descending absolute difference, with positive differences first."""
        return -abs(float(difference_by_family[family])), -difference_by_family[family]

    families = sorted(difference_by_family, key=get_sort_key)
    high_means = [high_family_means[family] for family in families]
    low_means = [high_family_means[family] - difference_by_family[family] for family in families]
    differences = [difference_by_family[family] for family in families]
    columns = [
        build_text_column("family", families),
        build_column("mean", formats.format_score, map(to_cell_number, high_means), candidate=high_candidate),
        build_column("mean", formats.format_score, map(to_cell_number, low_means), candidate=low_candidate),
        build_column("difference", formats.format_signed_points, map(to_cell_number, differences)),
    ]
    return CatalogTable(bundle.qualify_name(comparison["role"], "differences"), columns)


def _iter_comparison_entries(bundle: BundleData, comparison: ComparisonResultDict) -> Iterator[CatalogEntry]:
    difference_by_family = compute_family_differences(bundle, comparison)
    if not difference_by_family:
        return
    name_prefix = bundle.qualify_name(comparison["role"], "")
    task_comparison = comparison["tasks"]
    yield build_count_value(f"{name_prefix}tasks.shared", task_comparison["shared"])
    yield build_count_value(f"{name_prefix}tasks.high-ahead", task_comparison["high_ahead"])
    yield build_count_value(f"{name_prefix}tasks.low-ahead", task_comparison["low_ahead"])
    yield build_value(f"{name_prefix}tasks.exact-p", task_comparison["exact_p"], formats.format_p_value)
    if clustered_estimate := comparison["by_repository"]:
        yield build_count_value(f"{name_prefix}repositories", clustered_estimate["repositories"])
        yield build_value(
            f"{name_prefix}interval-by-repository",
            tuple(clustered_estimate["interval"]),
            formats.format_range,
        )
    yield _build_families_table(bundle, comparison, difference_by_family)


def _iter_all_pairs_entries(bundle: BundleData, all_pairs: FieldResultDict) -> Iterator[CatalogEntry]:
    name = bundle.qualify_name(all_pairs["role"], "pairs")
    pairs = all_pairs["pairs"]
    yield build_count_value(f"{name}.apart", sum(pair["differs"] for pair in pairs))
    yield build_count_value(name, len(pairs))
    columns = [
        build_text_column("high", (pair["high"] for pair in pairs)),
        build_text_column("low", (pair["low"] for pair in pairs)),
        build_column("difference", formats.format_signed_points, (pair["difference"] for pair in pairs)),
        build_count_column("families", (pair["families"] for pair in pairs)),
        build_count_column("high_ahead", (pair["high_ahead"] for pair in pairs)),
        build_count_column("low_ahead", (pair["low_ahead"] for pair in pairs)),
        build_column("p", formats.format_p_value, (pair["p"] for pair in pairs)),
        build_column("exact_p", formats.format_p_value, (pair["exact_p"] for pair in pairs)),
        build_column("holm_p", formats.format_p_value, (pair["holm_p"] for pair in pairs)),
        build_column("differs", formats.format_yes_no, (pair["differs"] for pair in pairs)),
    ]
    yield CatalogTable(name, columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the paired differences of each comparison of `bundle`, and its all-pairs comparisons."""
    for comparison in bundle.results["comparisons"]:
        yield from _iter_comparison_entries(bundle, comparison)
    for all_pairs in bundle.results["field"]:
        yield from _iter_all_pairs_entries(bundle, all_pairs)
