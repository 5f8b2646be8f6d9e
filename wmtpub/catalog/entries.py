"""The types of the catalog's entries: named values, and tables of keyed columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from wmtpub.catalog import formats
from wmtpub.catalog.formats import Formatter, NumberFormatter
from wmtpub.catalog.statements import ColumnTitle, Fact, Statement
from wmtpub.core.stats.exact import Exact

# None is an unknown value. A tuple contains the bounds of an interval.
type RawValue = str | float | bool | Fraction | tuple[float, ...] | Statement | None


@dataclass(frozen=True)
class CatalogValue:
    """One result, which pages and authors refer to by `name`."""

    name: str
    raw_value: RawValue
    formatter: Formatter


@dataclass(frozen=True)
class CatalogColumn:
    """A column's stable `key`, its cell format and its raw values.

    Columns that repeat for each candidate or setting share a key, and differ in their `title_facts`.
    """

    key: str
    formatter: Formatter
    cells: Sequence[RawValue]
    title_facts: Mapping[str, Fact]

    @property
    def title(self) -> ColumnTitle:
        """The facts that the column's title must state."""
        return ColumnTitle(self.key, self.title_facts)


@dataclass(frozen=True)
class CatalogTable:
    """A table that pages and CSV files refer to by `name`. All `columns` have the same length."""

    name: str
    columns: Sequence[CatalogColumn]

    @property
    def row_count(self) -> int:
        """The number of rows below the header."""
        return len(self.columns[0].cells) if self.columns else 0

    def get_column(self, key: str) -> CatalogColumn:
        """Return the first column with `key`, or raise KeyError."""
        for column in self.columns:
            if column.key == key:
                return column
        raise KeyError(f"missing column: table {self.name} has no column with the key {key}")

    def drop_default_columns(self, default_by_key: Mapping[str, RawValue] | None = None) -> CatalogTable:
        """Return a copy without the columns whose every cell is the default.

        The default of a column is its value in `default_by_key`, or None if its key is absent.
        """
        default_cells = default_by_key or {}
        columns = [
            column
            for column in self.columns
            if any(cell != default_cells.get(column.key) for cell in column.cells)
        ]
        return replace(self, columns=columns)

    def select_rows(self, name: str, row_indexes: Sequence[int]) -> CatalogTable:
        """Return a table named `name` that contains only the rows at `row_indexes`."""
        columns = [
            replace(column, cells=[column.cells[index] for index in row_indexes]) for column in self.columns
        ]
        return CatalogTable(name, columns)


type CatalogEntry = CatalogValue | CatalogTable


class DuplicateEntryError(ValueError):
    """Two different values, or two different tables, have the same name."""


@dataclass
class Catalog:
    """Every value and table of one bundle, by name."""

    values: dict[str, CatalogValue] = field(default_factory=dict)
    tables: dict[str, CatalogTable] = field(default_factory=dict)

    @property
    def headline_names(self) -> list[str]:
        """The names of the values that state the study's findings, in order."""
        return [name for name in self.values if is_headline(name)]

    def add_entry(self, entry: CatalogEntry) -> None:
        """Add `entry`. Raise DuplicateEntryError if its name already belongs to a different entry."""
        if isinstance(entry, CatalogValue):
            existing_entry: CatalogEntry = self.values.setdefault(entry.name, entry)
        else:
            existing_entry = self.tables.setdefault(entry.name, entry)
        if existing_entry is not entry and existing_entry != entry:
            raise DuplicateEntryError(f"duplicate catalog entry: expected 1 entry named {entry.name}, got 2")


def is_headline(name: str) -> bool:
    """Return whether the value named `name` states a finding, which every home page must show."""
    return name == "headline" or name.endswith(".headline")


def build_value[V: RawValue](name: str, raw_value: V | None, formatter: Callable[[V], str]) -> CatalogValue:
    """Build the value `name`, whose text is `formatter` applied to `raw_value`."""
    return CatalogValue(name, raw_value, formatter)


def build_text_value(name: str, text: str | Statement) -> CatalogValue:
    """Build the value `name` from `text`: a string that is compared exactly, or a statement."""
    return CatalogValue(name, text, formats.format_text)


def build_count_value(name: str, count: int | None) -> CatalogValue:
    """Build the value `name` from `count`."""
    return CatalogValue(name, count, formats.format_count)


def build_column[V: RawValue](
    key: str, formatter: Callable[[V], str], cells: Iterable[V | None], /, **title_facts: Fact
) -> CatalogColumn:
    """Build the column `key` of `cells` in the format `formatter`. Its title must state `title_facts`."""
    return CatalogColumn(key, formatter, list(cells), title_facts)


def build_text_column(
    key: str, cells: Iterable[str | Statement | None], /, **title_facts: Fact
) -> CatalogColumn:
    """Build the column `key` of `cells` that are strings or statements, with `title_facts`."""
    return CatalogColumn(key, formats.format_text, list(cells), title_facts)


def build_count_column(key: str, counts: Iterable[int | None], /, **title_facts: Fact) -> CatalogColumn:
    """Build the column `key` of `counts`, with `title_facts`."""
    return CatalogColumn(key, formats.format_count, list(counts), title_facts)


def split_bounds(
    intervals: Iterable[Sequence[float] | None],
) -> tuple[list[float | None], list[float | None]]:
    """Return the lower bounds and the upper bounds of `intervals`, with None for an unknown interval."""
    bounds = [interval or (None, None) for interval in intervals]
    return [lower_bound for lower_bound, _ in bounds], [upper_bound for _, upper_bound in bounds]


def build_interval_columns(
    key: str, formatter: NumberFormatter, intervals: Sequence[Sequence[float] | None]
) -> list[CatalogColumn]:
    """Build the columns `key`_low and `key`_high from `intervals`, in the format `formatter`."""
    lower_bounds, upper_bounds = split_bounds(intervals)
    return [
        build_column(f"{key}_low", formatter, lower_bounds),
        build_column(f"{key}_high", formatter, upper_bounds),
    ]


def to_cell_number(number: Exact | None) -> float | None:
    """Convert `number` to a float if it is a fraction, so that a CSV file shows integers as integers."""
    return number if number is None or type(number) is int else float(number)
