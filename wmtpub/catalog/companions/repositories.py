"""The `repositories` analysis: estimates with repositories as fixed strata and as clusters."""

from collections.abc import Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_interval_columns,
    build_text_column,
)
from wmtpub.catalog.statements import Statement, build_statement
from wmtpub.model.results import RepositoryResultCandidateDict, RepositoryResultDict, RepositoryResultPairDict


def _iter_tables(scope: AnalysisScope, result: RepositoryResultDict) -> Iterator[CatalogTable]:
    estimates: list[RepositoryResultPairDict | RepositoryResultCandidateDict] = []
    labels: list[str | Statement] = []
    if pair := result["pair"]:
        estimates.append(pair)
        labels.append(build_statement("estimate.difference", high=pair["high"], low=pair["low"]))
    estimates += result["candidates"]
    labels += [candidate["id"] for candidate in result["candidates"]]
    label_column = build_text_column("estimate", labels)
    columns = [
        label_column,
        build_column("value", formats.format_points, (estimate["value"] for estimate in estimates)),
        *build_interval_columns(
            "strata", formats.format_points, [estimate["strata"] for estimate in estimates]
        ),
        *build_interval_columns(
            "clusters", formats.format_points, [estimate["clusters"] for estimate in estimates]
        ),
    ]
    yield scope.build_table(MAIN_TABLE, columns)

    repository_columns = [
        build_column(
            "within",
            formats.format_score,
            [estimate["within"][index] for estimate in estimates],
            repository=repository["name"],
            family_count=formats.format_count(repository["families"]),
        )
        for index, repository in enumerate(result["listed"])
    ]
    if repository_columns:
        yield scope.build_table("within", [label_column, *repository_columns])


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the repository counts and the estimates of each role in `bundle`."""
    for result in bundle.results.get("repositories") or ():
        scope = AnalysisScope(bundle, "repositories", result["role"])
        yield scope.build_value("families", result["families"])
        yield scope.build_value("count", result["repositories"])
        yield scope.build_value("largest", result["largest"])
        yield from _iter_tables(scope, result)
