"""The blocks of a publication, independent of the output format. The site and the paper render them."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wmtpub.catalog import formats
from wmtpub.catalog.csv_fields import CSV_ENCODING, format_csv_field
from wmtpub.catalog.entries import RawValue
from wmtpub.catalog.formats import Formatter
from wmtpub.presentation.charts import Chart

# The `parent_table_name` of a table whose rows are in no CSV file.
NO_CSV_FILE = ""


class PageLink(NamedTuple):
    """A phrase or a cell whose `value` links to `page` of the same study, with an optional `anchor`."""

    value: str | float
    page: str
    anchor: str = ""


# A cell never contains a `Statement`, because `BundleView` formats each statement as a string.
type TableCell = RawValue | PageLink


def get_raw_value(cell: TableCell) -> RawValue:
    """Return the value of `cell` without its link."""
    return cell.value if isinstance(cell, PageLink) else cell


def encode_csv(titles: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Return a CSV file with the header `titles` and the raw values in `rows`."""
    csv_buffer = io.StringIO()
    writer = csv.writer(csv_buffer)
    writer.writerow(map(format_csv_field, titles))
    writer.writerows(map(format_csv_field, row) for row in rows)
    return csv_buffer.getvalue().encode(CSV_ENCODING)


@dataclass(frozen=True)
class NamedValue:
    """A catalog value, which authors insert by `name`. Only a paragraph displays the value."""

    name: str
    raw_value: RawValue
    formatter: Formatter = formats.format_text

    @property
    def text(self) -> str:
        """The formatted value."""
        return formats.format_raw_value(self.raw_value, self.formatter)


type InlineElement = str | NamedValue | PageLink


class Paragraph:
    """A paragraph of `inline_elements`. Verifying an edition checks only the `NamedValue` elements.

    `style` is "", "lead" (a decision), "caution", "absent" or "navigation" (omitted from print).
    """

    def __init__(self, *inline_elements: InlineElement, style: str = "") -> None:
        self.inline_elements = inline_elements
        self.style = style


@dataclass(frozen=True)
class BulletList:
    """An unordered list."""

    items: Sequence[Paragraph]


@dataclass(frozen=True)
class DefinitionList:
    """A list of labels, each with a paragraph."""

    items: Sequence[tuple[str, Paragraph]]


class TableColumn(NamedTuple):
    """A column's `title`, its cell format, and the optional `link` of the title."""

    title: str
    formatter: Formatter = formats.format_text
    link: PageLink | None = None

    def format_cell(self, cell: TableCell) -> str:
        """Return the text of `cell`."""
        return formats.format_raw_value(get_raw_value(cell), self.formatter)


@dataclass(frozen=True)
class Table:
    """A catalog table with its titles and links. `rows` contain raw values, which `columns` format."""

    name: str
    title: str
    columns: Sequence[TableColumn]
    rows: Sequence[Sequence[TableCell]]
    note: str = ""
    max_visible_rows: int | None = None  # with 0, a page only links to the CSV file
    # None if the table has its own CSV file. Otherwise the table whose file has its rows, or `NO_CSV_FILE`.
    parent_table_name: str | None = None

    def format_visible_rows(self) -> list[list[str]]:
        """Return the text of each cell that a page shows below the header."""
        return [
            [column.format_cell(cell) for column, cell in zip(self.columns, row, strict=True)]
            for row in self.rows[: self.max_visible_rows]
        ]

    def to_csv(self) -> bytes:
        """Return a CSV file of the header and every row, without rounding."""
        titles = [column.title for column in self.columns]
        return encode_csv(titles, (map(get_raw_value, row) for row in self.rows))


@dataclass(frozen=True)
class Figure:
    """A `chart` of the numbers in the table `table_name`. `note` is its caption and its alternative text."""

    name: str
    title: str
    chart: Chart
    note: str
    table_name: str


@dataclass(frozen=True)
class ArtifactListing:
    """The published artifact with the digest `sha256`, shown as text."""

    title: str
    sha256: str


@dataclass(frozen=True)
class BlockGroup:
    """`blocks` under a heading whose anchor is `name`. If `is_collapsed`, the blocks are initially hidden."""

    name: str
    title: str
    blocks: Sequence[Block]
    is_collapsed: bool = False


type Block = (
    NamedValue | Paragraph | BulletList | DefinitionList | Table | Figure | ArtifactListing | BlockGroup
)


@dataclass(frozen=True)
class Page:
    """A page whose path, without a suffix, is `name`. Only a page with no `parent` is in the menu."""

    name: str
    title: str
    sections: Sequence[BlockGroup]
    parent: str | None = None


def walk_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield `blocks` depth first, including the contents of groups and the values in paragraphs."""
    for block in blocks:
        yield block
        match block:
            case BlockGroup():
                yield from walk_blocks(block.blocks)
            case BulletList():
                yield from walk_blocks(block.items)
            case DefinitionList():
                yield from walk_blocks(paragraph for _, paragraph in block.items)
            case Paragraph():
                yield from (element for element in block.inline_elements if isinstance(element, NamedValue))
