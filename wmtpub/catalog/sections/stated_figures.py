"""The figures that imported sources state, compared with the same figures recomputed from their results."""

from collections.abc import Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_count_value,
    build_text_column,
    build_value,
)
from wmtpub.catalog.statements import Statement, build_statement
from wmtpub.model.results import HeadlineResultDict, HeadlineResultFigureDict

# The number of mismatches that also have named values.
NAMED_MISMATCH_COUNT = 3
# Prevents division by zero in a relative error.
_MIN_DENOMINATOR = 1e-9


def get_recomputed_value(figure: HeadlineResultFigureDict) -> float:
    """Return the recomputed value of `figure`, or 0 if it could not be recomputed."""
    return 0 if figure["recomputed"] is None else figure["recomputed"]


def _get_mismatch_sort_key(figure: HeadlineResultFigureDict) -> tuple[bool, float]:
    stated_value = figure["stated"]
    recomputed_value = get_recomputed_value(figure)
    denominator = max(abs(stated_value), abs(recomputed_value), _MIN_DENOMINATOR)
    relative_error = abs(stated_value - recomputed_value) / denominator
    is_cost = "cost" in figure["measure"]
    return is_cost, -relative_error


def list_headline_mismatches(headline_result: HeadlineResultDict) -> list[HeadlineResultFigureDict]:
    """Return the mismatched figures of `headline_result`: costs last, by descending relative error."""
    mismatches = [figure for figure in headline_result["figures"] if figure["agrees"] is False]
    return sorted(mismatches, key=_get_mismatch_sort_key)


def _format_figure(number: float) -> str:
    return formats.format_trimmed_decimal(number, max_decimals=4)


def _build_measure_label(figure: HeadlineResultFigureDict) -> Statement:
    check_clause = build_statement("measure_check", name=figure["check"]) if figure["check"] else None
    return build_statement(f"measure.{figure['measure']}", check=check_clause)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of the `headlines` analysis, if `bundle` has it."""
    headline_result = bundle.results.get("headlines")
    if not headline_result:
        return
    mismatches = list_headline_mismatches(headline_result)
    if headline_result["disagreements"]:
        yield build_count_value("stated.disagreements", headline_result["disagreements"])
    for mismatch_number, figure in enumerate(mismatches[:NAMED_MISMATCH_COUNT], 1):
        yield build_value(f"stated.{mismatch_number}.says", figure["stated"], formats.format_score)
        yield build_value(f"stated.{mismatch_number}.holds", figure["recomputed"], formats.format_score)
    figures = mismatches + [figure for figure in headline_result["figures"] if figure["agrees"] is not False]
    columns = [
        build_text_column("candidate", (figure["candidate"] for figure in figures)),
        build_text_column("run", (figure["run"] for figure in figures)),
        build_text_column("measure", map(_build_measure_label, figures)),
        build_column("stated", _format_figure, (figure["stated"] for figure in figures)),
        build_column("recomputed", _format_figure, (figure["recomputed"] for figure in figures)),
        build_count_column("attempts", (figure["attempts"] for figure in figures)),
        build_column("agrees", formats.format_yes_no, (figure["agrees"] for figure in figures)),
    ]
    yield CatalogTable("stated", columns).drop_default_columns()
