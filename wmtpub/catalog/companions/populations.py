"""The `populations` analysis: the size of each declared population, and the rows that it excludes."""

from collections.abc import Iterator, Sequence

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
from wmtpub.catalog.statements import Statement, build_statement
from wmtpub.model.results import PopulationResultPopulationDict


def _build_label(population: PopulationResultPopulationDict) -> str | Statement:
    return population["name"] or build_statement("population.source")


def _build_sizes_table(
    scope: AnalysisScope, populations: Sequence[PopulationResultPopulationDict]
) -> CatalogTable:
    columns = [
        build_text_column("population", map(_build_label, populations)),
        build_count_column("rows", (population["rows"] for population in populations)),
        build_count_column("tasks", (population["tasks"] for population in populations)),
        build_count_column("excluded", (population["excluded"] for population in populations)),
        build_count_column("lacking", (population["lacking"] for population in populations)),
    ]
    return scope.build_table(MAIN_TABLE, columns)


def _build_exclusions_table(
    scope: AnalysisScope, populations: Sequence[PopulationResultPopulationDict]
) -> CatalogTable:
    labels = [_build_label(population) for population in populations for _ in population["exclusions"]]
    exclusions = [exclusion for population in populations for exclusion in population["exclusions"]]
    columns = [
        build_text_column("population", labels),
        build_text_column("candidate", (exclusion["candidate"] for exclusion in exclusions)),
        build_text_column("task", (exclusion["task"] for exclusion in exclusions)),
        build_count_column("repetition", (exclusion["repetition"] for exclusion in exclusions)),
        build_text_column("reason", (exclusion["reason"] for exclusion in exclusions)),
        build_column("value", formats.format_decimal, (exclusion["value"] for exclusion in exclusions)),
    ]
    return scope.build_table("exclusions", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of the `populations` analysis, if `bundle` has it."""
    result = bundle.results.get("populations")
    if not result:
        return
    scope = AnalysisScope(bundle, "populations")
    populations = result["populations"]
    yield scope.build_value("published", result["published"])
    yield _build_sizes_table(scope, populations)
    if any(population["exclusions"] for population in populations):
        yield _build_exclusions_table(scope, populations)
