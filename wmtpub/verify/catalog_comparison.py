"""Comparison of one published value, HTML table or CSV file with its catalog entry.

Each `find_` function returns a description of the first mismatch, or None if the content matches.
"""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from wmtpub import limits
from wmtpub.catalog.csv_fields import CSV_ENCODING, escape_formula, format_csv_field
from wmtpub.catalog.entries import CatalogColumn, CatalogTable, RawValue
from wmtpub.catalog.formats import Formatter, format_raw_value
from wmtpub.catalog.statements import Statement
from wmtpub.verify.fact_matching import find_fact_mismatch, format_facts, split_words

_MAX_QUOTED_LENGTH = 1000

type _CellComparator = Callable[[str, RawValue, Formatter], str | None]


class TableMismatch(NamedTuple):
    """The first difference in a published table. Row 0 is the header."""

    row_index: int
    cause: str


def _quote_text(text: str) -> str:
    return f"`{text[:_MAX_QUOTED_LENGTH]}`"


def find_text_mismatch(text: str, raw_value: RawValue, formatter: Formatter) -> str | None:
    """Compare the HTML `text` with `raw_value` in the format `formatter`, ignoring whitespace differences."""
    if isinstance(raw_value, Statement):
        if reason := find_fact_mismatch(text, raw_value):
            actual = _quote_text(" ".join(split_words(text)))
            return f"expected the facts {format_facts(raw_value)}, got {actual}, where {reason}"
        return None
    expected = format_raw_value(raw_value, formatter)
    if text == expected or split_words(text) == split_words(expected):
        return None
    return f"expected {_quote_text(expected)}, got {_quote_text(' '.join(split_words(text)))}"


def _find_field_mismatch(field: str, raw_value: RawValue, formatter: Formatter) -> str | None:
    if isinstance(raw_value, Statement):
        if escape_formula(field) != field:
            return f"expected text, got the unescaped formula {_quote_text(field)}"
        # A leading apostrophe either escapes a formula or is part of a name.
        unescaped_field = field.removeprefix("'")
        if (
            escape_formula(unescaped_field) == field
            and find_fact_mismatch(unescaped_field, raw_value) is None
        ):
            return None
        return find_text_mismatch(field, raw_value, formatter)
    expected = format_csv_field(raw_value)
    return None if field == expected else f"expected {_quote_text(expected)}, got {_quote_text(field)}"


def _find_row_mismatch(
    row_index: int, cell_texts: Sequence[str], table: CatalogTable, compare_cell: _CellComparator
) -> TableMismatch | None:
    is_header = row_index == 0

    def find_cell_mismatch(text: str, column: CatalogColumn) -> str | None:
        expected = column.title if is_header else column.cells[row_index - 1]
        return compare_cell(text, expected, column.formatter)

    row_name = "header" if is_header else f"row {row_index}"
    if len(cell_texts) != len(table.columns):
        return TableMismatch(
            row_index, f"{row_name}: expected {len(table.columns)} cells, got {len(cell_texts)}"
        )
    cell_mismatches = map(find_cell_mismatch, cell_texts, table.columns, strict=True)
    for column_number, cause in enumerate(cell_mismatches, 1):
        if cause:
            return TableMismatch(row_index, f"{row_name}, column {column_number}: {cause}")
    return None


def _find_rows_mismatch(
    rows: Iterable[Sequence[str]], table: CatalogTable, compare_cell: _CellComparator, min_row_count: int
) -> TableMismatch | None:
    row_index = -1
    for row_index, cell_texts in enumerate(rows):
        if row_index > table.row_count:
            return TableMismatch(row_index, f"expected {table.row_count} rows, got more")
        if mismatch := _find_row_mismatch(row_index, cell_texts, table, compare_cell):
            return mismatch
    if row_index < 0:
        return TableMismatch(0, "expected a header, got no rows")
    if row_index < min_row_count:
        return TableMismatch(row_index + 1, f"expected {min_row_count} rows, got {row_index}")
    return None


def find_html_table_mismatch(rows: Sequence[Sequence[str]], table: CatalogTable) -> TableMismatch | None:
    """Compare `rows`, the header first, with `table`. A page may omit rows from the end."""
    return _find_rows_mismatch(rows, table, find_text_mismatch, min_row_count=0)


def find_csv_mismatch(data: bytes, table: CatalogTable) -> TableMismatch | None:
    """Compare the CSV file `data` with every row of `table`."""
    csv.field_size_limit(limits.MAX_LINE_BYTES)  # a cell may contain any text of a ledger line
    try:
        rows = csv.reader(io.StringIO(data.decode(CSV_ENCODING), newline=""), strict=True)
        return _find_rows_mismatch(rows, table, _find_field_mismatch, table.row_count)
    except (UnicodeDecodeError, csv.Error) as error:
        return TableMismatch(0, f"expected a CSV file in UTF-8, got a parse error: {error}")
