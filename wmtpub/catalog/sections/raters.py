"""Imported labels: agreement among the reference raters, and each judge's licensing conditions."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_count_value,
    build_text_column,
)
from wmtpub.model.results import RaterResultJudgeDict, RaterResultPairDict


def _build_pairs_table(rater_pairs: Sequence[RaterResultPairDict]) -> CatalogTable:
    columns = [
        build_text_column("first", (pair["first"] for pair in rater_pairs)),
        build_text_column("second", (pair["second"] for pair in rater_pairs)),
        build_count_column("items", (pair["items"] for pair in rater_pairs)),
        build_column("agreement", formats.format_proportion, (pair["agreement"] for pair in rater_pairs)),
        build_column("kappa", formats.format_ratio, (pair["kappa"] for pair in rater_pairs)),
    ]
    return CatalogTable("raters.pairs", columns)


def _build_judges_table(judges: Sequence[RaterResultJudgeDict]) -> CatalogTable:
    row_judges = [judge for judge in judges for _ in judge["conditions"]]
    conditions = [condition for judge in judges for condition in judge["conditions"]]
    columns = [
        build_text_column("judge", (judge["judge"] for judge in row_judges)),
        build_count_column("unusable", (judge["unusable"] for judge in row_judges)),
        build_text_column(
            "condition", (formats.format_identifier(condition["name"]) for condition in conditions)
        ),
        build_column("value", formats.format_ratio, (condition["value"] for condition in conditions)),
        build_text_column(
            "relation", (formats.format_relation(condition["comparison"]) for condition in conditions)
        ),
        build_column(
            "threshold", formats.format_decimal, (condition["threshold"] for condition in conditions)
        ),
        build_column("passed", formats.format_pass_fail, (condition["passed"] for condition in conditions)),
    ]
    return CatalogTable("raters.judges", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of the `raters` analysis, if `bundle` has it."""
    rater_result = bundle.results.get("raters")
    if not rater_result:
        return
    item_count_by_label = rater_result["standard"]
    labels = sorted(item_count_by_label)
    yield build_count_value("raters.settled", sum(item_count_by_label.values()))
    yield build_count_value("raters.items", rater_result["items"])
    yield CatalogTable(
        "raters.standard",
        [
            build_text_column("label", labels),
            build_count_column("items", map(item_count_by_label.get, labels)),
        ],
    )
    if rater_result["pairs"]:
        yield _build_pairs_table(rater_result["pairs"])
    if rater_result["judges"]:
        yield _build_judges_table(rater_result["judges"])
