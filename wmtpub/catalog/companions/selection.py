"""The `selection` analysis: the tasks selected by difficulty band, and the scores on them."""

from collections.abc import Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_text_column,
)
from wmtpub.model.results import SelectionResultDict


def _build_tasks_table(scope: AnalysisScope, selection: SelectionResultDict) -> CatalogTable:
    tasks = selection["tasks"]
    columns = [
        build_text_column("group", (task["group"] for task in tasks)),
        build_text_column("band", (task["band"] for task in tasks)),
        build_text_column("task", (task["task"] for task in tasks)),
        build_column("rate", formats.format_points, (task["rate"] for task in tasks)),
    ]
    if selection["pinned"]:
        columns += [
            build_text_column("current_band", (task["band_today"] for task in tasks)),
            build_column(
                "currently_selected", formats.format_yes_no, (task["picked_today"] for task in tasks)
            ),
        ]
    return scope.build_table(MAIN_TABLE, columns)


def _build_scores_table(scope: AnalysisScope, selection: SelectionResultDict) -> CatalogTable:
    candidates = selection["candidates"]
    columns = [
        build_text_column("candidate", (candidate["id"] for candidate in candidates)),
        build_count_column("tasks", (candidate["tasks"] for candidate in candidates)),
        build_column("macro", formats.format_points, (candidate["macro"] for candidate in candidates)),
    ]
    for index, band in enumerate(selection["bands"]):
        means = [candidate["bands"][index] for candidate in candidates]
        columns.append(build_column("band_mean", formats.format_points, means, band=band.capitalize()))
    return scope.build_table("scores", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of the `selection` analysis, if `bundle` has it."""
    selection = bundle.results.get("selection")
    if not selection:
        return
    scope = AnalysisScope(bundle, "selection")
    yield scope.build_value("tasks", len(selection["tasks"]))
    yield scope.build_value("pool", selection["pool"])
    if selection["tasks"]:
        yield _build_tasks_table(scope, selection)
        yield _build_scores_table(scope, selection)
