"""The `regressions` analysis: each model's interquartile change and its coefficients."""

from collections.abc import Iterable, Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import AnalysisScope
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_interval_columns,
    build_text_column,
)
from wmtpub.model.results import RegressionResultDict, RegressionResultFitFitTermDict

_SIGNIFICANT_DIGITS = 4
_MAX_DECIMALS = 12


def format_significant_digits(number: float) -> str:
    """Format `number` with four significant digits, or with every digit of a longer integer part."""
    if number == 0:
        return formats.format_integer(number)
    # Scientific notation gives the exponent after rounding, so 9.9996 has the decimals of 10.00.
    _, _, exponent = f"{number:.{_SIGNIFICANT_DIGITS - 1}e}".partition("e")
    decimal_count = max(_SIGNIFICANT_DIGITS - 1 - int(exponent), 0)
    return formats.format_fixed(number, min(decimal_count, _MAX_DECIMALS))


def _build_group_column(model: RegressionResultDict, group_names: Iterable[str | None]) -> CatalogColumn:
    # Without `by`, every group is None and the table drops the column.
    return build_text_column(f"group.{model['by']}", group_names)


def _build_changes_table(scope: AnalysisScope, model: RegressionResultDict) -> CatalogTable:
    group_results = model["fits"]
    fits = [group_result["fit"] for group_result in group_results]
    changes = [fit["change"] if fit else None for fit in fits]
    intervals = [change["interval"] if change else None for change in changes]
    columns = [
        _build_group_column(model, (group_result["group"] for group_result in group_results)),
        build_count_column("population", (group_result["population"] for group_result in group_results)),
        build_count_column("unknown", (group_result["unknown"] for group_result in group_results)),
        build_count_column("rows", (group_result["rows"] for group_result in group_results)),
        build_count_column("clusters", (group_result["clusters"] for group_result in group_results)),
        *build_interval_columns(
            "quartile", format_significant_digits, [fit["quartiles"] if fit else None for fit in fits]
        ),
        build_column(
            "change", format_significant_digits, (change["value"] if change else None for change in changes)
        ),
        *build_interval_columns("interval", format_significant_digits, intervals),
    ]
    return scope.build_table(model["name"], columns)


def _build_terms_table(scope: AnalysisScope, model: RegressionResultDict) -> CatalogTable:
    group_names: list[str | None] = []
    terms: list[RegressionResultFitFitTermDict] = []
    for group_result in model["fits"]:
        if fit := group_result["fit"]:
            group_names += [group_result["group"]] * len(fit["terms"])
            terms += fit["terms"]
    columns = [
        _build_group_column(model, group_names),
        build_text_column("term", (term["term"] for term in terms)),
        build_column("value", format_significant_digits, (term["value"] for term in terms)),
        build_column("error", format_significant_digits, (term["error"] for term in terms)),
        *build_interval_columns("interval", format_significant_digits, [term["interval"] for term in terms]),
        build_column("odds_ratio", format_significant_digits, (term["odds_ratio"] for term in terms)),
    ]
    return scope.build_table(f"{model['name']}.terms", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the tables of each regression model in `bundle`."""
    scope = AnalysisScope(bundle, "regressions")
    for model in bundle.results.get("regressions") or ():
        yield _build_changes_table(scope, model)
        terms_table = _build_terms_table(scope, model)
        if terms_table.row_count:
            yield terms_table
