"""The values and tables of the companion analyses, with one module for each analysis."""

from collections.abc import Iterator

from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions import (
    acceptance,
    checklist,
    checks,
    contract,
    contrasts,
    crossed,
    economics,
    governance,
    graders,
    populations,
    regressions,
    repeats,
    repositories,
    resources,
    selection,
    subsets,
    unscored,
)
from wmtpub.catalog.entries import CatalogEntry


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of every companion analysis of `bundle`."""
    yield from acceptance.iter_entries(bundle)
    yield from checklist.iter_entries(bundle)
    yield from checks.iter_entries(bundle)
    yield from contract.iter_entries(bundle)
    yield from contrasts.iter_entries(bundle)
    yield from crossed.iter_entries(bundle)
    yield from economics.iter_entries(bundle)
    yield from governance.iter_entries(bundle)
    yield from graders.iter_entries(bundle)
    yield from populations.iter_entries(bundle)
    yield from regressions.iter_entries(bundle)
    yield from repeats.iter_entries(bundle)
    yield from repositories.iter_entries(bundle)
    yield from resources.iter_entries(bundle)
    yield from selection.iter_entries(bundle)
    yield from subsets.iter_entries(bundle)
    yield from unscored.iter_entries(bundle)
