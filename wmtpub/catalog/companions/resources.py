"""The `resources` analysis: each candidate's resource limits, and the rows that a limit stopped."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.identifiers import format_title_name
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope, drop_zero_columns
from wmtpub.catalog.entries import CatalogColumn, CatalogEntry, build_count_column, build_text_column
from wmtpub.core.analysis.companions.resources import LIMIT_TERMINAL_STATES
from wmtpub.model.results import ResourceResultCandidateDict


def _build_limit_column(candidates: Sequence[ResourceResultCandidateDict], setting: str) -> CatalogColumn:
    limits = [candidate["limits"].get(setting) for candidate in candidates]
    cells = [None if limit is None else formats.format_field_value(limit) for limit in limits]
    return build_text_column("limit", cells, setting=format_title_name(setting))


def _build_columns(candidates: Sequence[ResourceResultCandidateDict]) -> list[CatalogColumn]:
    settings = sorted({setting for candidate in candidates for setting in candidate["limits"]})
    state_columns = [
        build_count_column(f"state.{state}", [candidate["endings"][state] for candidate in candidates])
        for state in LIMIT_TERMINAL_STATES
    ]
    return [
        build_text_column("candidate", (candidate["id"] for candidate in candidates)),
        *(_build_limit_column(candidates, setting) for setting in settings),
        build_count_column("rows", (candidate["rows"] for candidate in candidates)),
        *drop_zero_columns(state_columns),
    ]


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the table of limits for each role in `bundle`."""
    for resource_result in bundle.results.get("resources") or ():
        scope = AnalysisScope(bundle, "resources", resource_result["role"])
        yield scope.build_table(MAIN_TABLE, _build_columns(resource_result["candidates"]))
