"""Reading of CSV, TSV, workbook and JSON tables as rows of text."""

import csv
import io
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from wmtpub import limits
from wmtpub.errors import InputError, ProblemCode
from wmtpub.importers.raw_json import JsonObject, SourceParseError, describe_value
from wmtpub.importers.source_files import JSON_LINES_SUFFIXES, SOURCE_CORRUPT, SourceFile
from wmtpub.importers.values import normalize_key
from wmtpub.util.yaml_loader import FILE_TOO_LARGE

CELL_COUNT_MISMATCH = ProblemCode(
    "table.ragged", "Give the row one cell for each column. Quote a cell that contains the delimiter."
)

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_DELIMITED_TEXT_SUFFIXES = (".csv", ".tsv", ".tab")
_JSON_SUFFIXES = (".json", *JSON_LINES_SUFFIXES)
_DELIMITERS = ",;\t|"
_MAX_HEADER_ROW = 50
_HEADER_INFERENCE_ROW_COUNT = 5
_END_SENTINEL = "\uffff"

type NumberedRow = tuple[int, list[str]]
type HeaderPredicate = Callable[[Sequence[str]], bool]


@dataclass
class TableGrid:
    """One table of `file`, in which every row has one cell for each column of the normalized `header`."""

    file: SourceFile
    header: list[str]
    header_line: int
    rows: list[NumberedRow]
    sheet: str | None = None
    delimiter: str | None = None  # None unless the file is delimited text


class _RowSource(NamedTuple):
    """One sheet of a workbook, or a text file split at one delimiter."""

    rows: Iterator[NumberedRow]
    sheet: str | None = None
    delimiter: str | None = None


def is_table(file: SourceFile) -> bool:
    """Return whether `file` is a workbook, delimited text, or a sequence of JSON objects."""
    return file.suffix in (*WORKBOOK_SUFFIXES, *_DELIMITED_TEXT_SUFFIXES) or bool(file.row_keys)


def _format_cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()


def _flatten_object(fields: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flatten_object(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _read_json_grid(file: SourceFile) -> TableGrid:
    indices_by_column: dict[str, int] = {}
    indices_by_key: dict[str, int] = {}  # avoids normalizing a key again in every row
    rows: list[NumberedRow] = []
    for row_number, (line, row) in enumerate(file.iter_json_rows(), 1):
        if not isinstance(row, dict):
            cause = f"invalid row: expected a JSON object, got {describe_value(row)}"
            raise InputError(CELL_COUNT_MISMATCH.create_problem(file.get_location(line), cause))
        cells = [""] * len(indices_by_column)
        for key, value in _flatten_object(row):
            if key not in indices_by_key:
                indices_by_key[key] = indices_by_column.setdefault(normalize_key(key), len(indices_by_column))
                cells += [""] * (len(indices_by_column) - len(cells))
            cells[indices_by_key[key]] = _format_cell(value)
        rows.append((line or row_number, cells))
        if row_number * len(indices_by_column) > limits.MAX_TABLE_CELLS:
            cause = (
                f"expected at most {limits.MAX_TABLE_CELLS:,} cells, "
                f"got {row_number:,} rows of {len(indices_by_column):,} distinct keys"
            )
            raise InputError(FILE_TOO_LARGE.create_problem(file.get_location(line), cause))
    for _, cells in rows:
        cells += [""] * (len(indices_by_column) - len(cells))
    nonblank_rows = [(line, cells) for line, cells in rows if any(cells)]
    return TableGrid(file, list(indices_by_column), header_line=1, rows=nonblank_rows)


def _iter_delimited_rows(file: SourceFile, text: str, delimiter: str) -> Iterator[NumberedRow]:
    csv.field_size_limit(limits.MAX_LINE_BYTES)  # an ignored column may contain a whole transcript
    # `csv` silently reads an unclosed quotation to the end. The sentinel is then part of the last cell.
    lines = chain(io.StringIO(text, newline=""), [_END_SENTINEL])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):
        for cells in reader:
            if cells == [_END_SENTINEL]:
                return
            if cells and cells[-1].endswith(_END_SENTINEL):
                break
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    cause = "unterminated quoted cell: expected a closing quotation mark, got the end of the file"
    raise InputError(SOURCE_CORRUPT.create_problem(file.get_location(line), cause))


def _iter_sheets(file: SourceFile) -> Iterator[_RowSource]:
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(file.read_bytes())
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        for sheet_name in workbook.sheet_names:
            try:
                sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=file.suffix != ".ods")
                sheet_rows = sheet.to_python(skip_empty_area=False)
            except (ValueError, OverflowError) as error:  # such as a date that Python cannot represent
                raise SourceParseError(f"invalid cell in sheet {sheet_name}: {error}") from error
            # A vertically merged cell's value applies to each of its rows.
            for (top_index, column_index), (bottom_index, _) in sheet.merged_cell_ranges or ():
                merged_column = slice(column_index, column_index + 1)  # a slice may be out of range
                for row in sheet_rows[top_index + 1 : bottom_index + 1]:
                    row[merged_column] = sheet_rows[top_index][merged_column]
            rows = ((line, list(map(_format_cell, row))) for line, row in enumerate(sheet_rows, 1))
            yield _RowSource(rows, sheet=sheet_name)
    except CalamineError as error:
        cause = f"the workbook cannot be opened: {error}"
        raise InputError(SOURCE_CORRUPT.create_problem(file.get_location(), cause)) from error


def _iter_row_sources(file: SourceFile) -> Iterator[_RowSource]:
    if file.suffix in WORKBOOK_SUFFIXES:
        yield from _iter_sheets(file)
        return
    text = unicodedata.normalize("NFC", file.text())
    for delimiter in _DELIMITERS:
        yield _RowSource(_iter_delimited_rows(file, text, delimiter), delimiter=delimiter)


def _find_header(rows: Iterator[NumberedRow], is_header: HeaderPredicate) -> NumberedRow | None:
    """Consume `rows` up to the first that satisfies `is_header`, and return it normalized."""
    for line, cells in islice(rows, _MAX_HEADER_ROW):
        column_names = [normalize_key(cell) for cell in cells]
        if any(column_names) and is_header(column_names):
            return line, column_names
    return None


def _read_body(file: SourceFile, header: list[str], rows: Iterator[NumberedRow]) -> list[NumberedRow]:
    column_count = len(header)
    named_indices = [index for index, name in enumerate(header) if name]
    first_index = named_indices[0]
    min_cell_count = named_indices[-1] + 1
    body_rows = []
    problems = []
    for line, cells in rows:
        if not any(cells):
            continue
        if len(cells) != column_count:
            if len(cells) < min_cell_count or any(cells[column_count:]):
                cause = f"expected {min_cell_count} cells as in the header, got {len(cells)} cells"
                if len(cells) < min_cell_count:
                    cause += "; the row may be truncated"
                problems.append(CELL_COUNT_MISMATCH.create_problem(file.get_location(line), cause))
                continue
            padded_cells = cells + [""] * column_count
            cells = padded_cells[:column_count]
        # Concatenated tables repeat their header. Comparing one length first avoids normalizing most rows.
        if len(cells[first_index]) != len(header[first_index]) or list(map(normalize_key, cells)) != header:
            body_rows.append((line, cells))
    if problems:
        raise InputError(problems)
    return body_rows


def read_grids(file: SourceFile, is_header: HeaderPredicate) -> list[TableGrid]:
    """Return the tables in `file` that have a row whose normalized cells satisfy `is_header`."""
    if file.suffix in _JSON_SUFFIXES:
        column_names = [normalize_key(name) for name in infer_header_row(file)]
        return [_read_json_grid(file)] if is_header(column_names) else []
    grids = []
    for rows, sheet, delimiter in _iter_row_sources(file):
        if header_row := _find_header(rows, is_header):
            header_line, header = header_row
            body_rows = _read_body(file, header, rows)
            grids.append(TableGrid(file, header, header_line, body_rows, sheet=sheet, delimiter=delimiter))
            if delimiter:
                break
    return grids


def infer_header_row(file: SourceFile) -> list[str]:
    """Return the most likely header of `file`: its first JSON row's keys, or the widest of its first rows."""
    if file.suffix in _JSON_SUFFIXES:
        if not file.row_keys:
            return []
        _, first_row = next(file.iter_json_rows())
        return [name for name, _ in _flatten_object(JsonObject(first_row).data)]
    first_rows = (
        cells
        for source in _iter_row_sources(file)
        for _, cells in islice(source.rows, _HEADER_INFERENCE_ROW_COUNT)
    )
    rows_without_blanks = ([cell for cell in cells if cell] for cells in first_rows)
    return max(rows_without_blanks, key=len, default=[])
