"""Construction of a bundle's catalog from all sections."""

from collections.abc import Callable, Iterable

from wmtpub.catalog import companions
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import Catalog, CatalogEntry, DuplicateEntryError
from wmtpub.catalog.sections import (
    calibration,
    candidates,
    configurations,
    decision,
    differences,
    estimates,
    evaluators,
    failures,
    judges,
    operations,
    provenance,
    raters,
    rule,
    score_matrices,
    sensitivity,
    stated_figures,
    tasks,
)
from wmtpub.catalog.slugs import build_unique_slugs

# `release.json` lists the headlines in this order: the decisions, then the companion headlines.
_SECTIONS: tuple[Callable[[BundleData], Iterable[CatalogEntry]], ...] = (
    decision.iter_entries,
    estimates.iter_entries,
    rule.iter_entries,
    candidates.iter_entries,
    configurations.iter_entries,
    score_matrices.iter_entries,
    tasks.iter_entries,
    differences.iter_entries,
    operations.iter_entries,
    failures.iter_entries,
    judges.iter_entries,
    evaluators.iter_entries,
    calibration.iter_entries,
    sensitivity.iter_entries,
    stated_figures.iter_entries,
    raters.iter_entries,
    provenance.iter_entries,
    companions.iter_entries,
)


# The figure names of a role that are not also table names. `Catalog.add_entry` cannot check these names.
_ROLE_FIGURE_NAMES = ("cost", "estimates", "interval")


def _check_figure_names(bundle: BundleData) -> None:
    """Raise DuplicateEntryError if a regression's figure in `bundle` has the name of a role's figure."""
    if "regressions" not in bundle.role_slugs.values():
        return
    for model in bundle.results.get("regressions") or ():
        if model["name"] in _ROLE_FIGURE_NAMES and any(group_result["fit"] for group_result in model["fits"]):
            raise DuplicateEntryError(
                f"duplicate figure name: expected 1 figure named regressions.{model['name']}, got 2"
            )


def _collect_entries(bundle: BundleData) -> Catalog:
    _check_figure_names(bundle)
    catalog = Catalog()
    for iter_entries in _SECTIONS:
        for entry in iter_entries(bundle):
            catalog.add_entry(entry)
    return catalog


def build_catalog(bundle: BundleData) -> Catalog:
    """Build every value and table of `bundle`.

    A role's slug prefixes its entries, so a role named "calibration" or "workflow" can cause a name
    collision. In that case each of `bundle.role_slugs` gets a digest as a suffix.
    """
    try:
        return _collect_entries(bundle)
    except DuplicateEntryError:
        bundle.role_slugs = build_unique_slugs(bundle.role_slugs, reserved_slugs=bundle.role_slugs.values())
        return _collect_entries(bundle)
