"""The `unscored` analysis: the state of the artifacts of tasks that no grader scores."""

from collections.abc import Iterator

from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import CatalogEntry, build_count_column, build_text_column
from wmtpub.core.analysis.companions.unscored import UNSCORED_STATES


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the row counts by state, if `bundle` has rows of unscored tasks."""
    unscored_result = bundle.results.get("unscored")
    if not unscored_result or not unscored_result["candidates"]:
        return
    candidates = unscored_result["candidates"]
    columns = [build_text_column("candidate", (candidate["id"] for candidate in candidates))]
    for state in UNSCORED_STATES:
        row_counts = [candidate["rows"][state] for candidate in candidates]
        columns.append(build_count_column(f"state.{state}", row_counts))
    yield AnalysisScope(bundle, "unscored").build_table(MAIN_TABLE, columns)
