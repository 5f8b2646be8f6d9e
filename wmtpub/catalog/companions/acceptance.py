"""The `acceptance` analysis: test pass rates compared with maintainers' acceptance rates."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope, drop_zero_columns
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_interval_columns,
    build_text_column,
)
from wmtpub.model.results import AcceptanceResultCandidateDict


def _build_rates_table(
    scope: AnalysisScope, candidates: Sequence[AcceptanceResultCandidateDict]
) -> CatalogTable:
    optional_columns = [
        build_count_column("failed_accepted", (candidate["failed_accepted"] for candidate in candidates)),
        build_count_column("unreviewed", (candidate["unreviewed"] for candidate in candidates)),
    ]
    columns = [
        build_text_column("candidate", (candidate["id"] for candidate in candidates)),
        build_count_column("rows", (candidate["rows"] for candidate in candidates)),
        build_count_column("passed", (candidate["passed"] for candidate in candidates)),
        build_count_column("accepted", (candidate["accepted"] for candidate in candidates)),
        *drop_zero_columns(optional_columns),
        build_column(
            "pass_rate", formats.format_percent, (candidate["pass_rate"] for candidate in candidates)
        ),
        build_column(
            "accepted_rate", formats.format_percent, (candidate["accepted_rate"] for candidate in candidates)
        ),
    ]
    if any(candidate["unreviewed"] for candidate in candidates):
        max_accepted_rates = [candidate["accepted_at_most"] for candidate in candidates]
        columns.append(build_column("accepted_at_most", formats.format_percent, max_accepted_rates))
    rate_gaps = [candidate["gap"] for candidate in candidates]
    columns.append(build_column("gap", formats.format_points, (gap["difference"] for gap in rate_gaps)))
    columns += build_interval_columns(
        "interval", formats.format_points, [gap["interval"] for gap in rate_gaps]
    )
    return scope.build_table(MAIN_TABLE, columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the review counts and the acceptance rates of each role in `bundle`."""
    for acceptance in bundle.results.get("acceptance") or ():
        scope = AnalysisScope(bundle, "acceptance", acceptance["role"])
        yield scope.build_value("reviewed", acceptance["reviewed"])
        yield scope.build_value("blinded", acceptance["blinded"])
        if acceptance["twice"]:
            yield scope.build_value("twice", acceptance["twice"])
            yield scope.build_value("agreed", acceptance["agreed"])
            yield scope.build_value("kappa", acceptance["kappa"], formats.format_ratio)
        yield _build_rates_table(scope, acceptance["candidates"])
