"""Rendering of presentation blocks as Typst."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wmtpub.catalog import formats
from wmtpub.presentation.blocks import (
    Block,
    BlockGroup,
    BulletList,
    DefinitionList,
    Figure,
    InlineElement,
    NamedValue,
    PageLink,
    Paragraph,
    Table,
)
from wmtpub.presentation.cell_styles import LEFT_ALIGNED_FORMATTERS
from wmtpub.publish.paper.print_charts import render_print_svgs
from wmtpub.publish.paper.typesetter import Typesetter
from wmtpub.publish.publication import PublishedBundle
from wmtpub.util.text import format_count_with_noun

type NumberedBlock = tuple[PublishedBundle, Table | Figure]

# A larger table is reference data, so the document only refers to its CSV file.
_MAX_TABLE_ROWS = 150
_MAX_TABLE_CELLS = 2000


def format_typst_array(items: Iterable[object]) -> str:
    """Format the Typst expressions `items` as an array."""
    expressions = [str(item) for item in items]
    trailing_comma = "," if len(expressions) == 1 else ""
    return f"({', '.join(expressions)}{trailing_comma})"


def _format_function_call(function_name: str, argument_lines: Iterable[str]) -> str:
    arguments = "".join(f"  {line},\n" for line in argument_lines)
    return f"#{function_name}(\n{arguments})"


def _is_partial_table(block: Block) -> bool:
    return isinstance(block, Table) and bool(block.parent_table_name)


def _is_printable_table(table: Table) -> bool:
    row_count = len(table.rows)
    return (
        table.max_visible_rows != 0
        and 0 < row_count <= _MAX_TABLE_ROWS
        and row_count * len(table.columns) <= _MAX_TABLE_CELLS
    )


class TypstBlockRenderer:
    """Renders the blocks of one document with `typesetter`, and records its numbered tables and figures.

    `number_prefix` is the prefix of each caption's number. With `include_study_title`, each caption includes
    the title of its study.
    """

    def __init__(self, typesetter: Typesetter, number_prefix: str, include_study_title: bool) -> None:
        self.typesetter = typesetter
        self.number_prefix = number_prefix
        self.include_study_title = include_study_title
        self.footnote_counter = itertools.count(1)
        self.blocks_by_label: dict[str, NumberedBlock] = {}  # a label is, for example, "Table S1"

    def render_heading(self, title: str, level: int) -> str:
        """Render `title` as a heading of `level`, which starts at 1."""
        return f"{'=' * level} {self.typesetter.escape_markup(title)}"

    def render_blocks(
        self, bundle: PublishedBundle, blocks: Iterable[Block], heading_level: int
    ) -> Iterator[str]:
        """Yield the source of the `blocks` of `bundle`, whose outermost groups have `heading_level`."""
        for block in blocks:
            match block:
                case BlockGroup():
                    # The site splits a wide table over pages. A PDF prints a table completely or not at all.
                    children = [child for child in block.blocks if not _is_partial_table(child)]
                    content = list(self.render_blocks(bundle, children, heading_level + 1))
                    if content:
                        yield self.render_heading(block.title, heading_level)
                        yield from content
                case Paragraph() if block.style != "navigation":
                    markup = self._render_inline_elements(block)
                    yield f"#{block.style}[{markup}]" if block.style else markup
                case BulletList():
                    yield "\n".join(f"- {self._render_inline_elements(item)}" for item in block.items)
                case DefinitionList():
                    yield self.render_definition_list(
                        (term, self._render_inline_elements(definition)) for term, definition in block.items
                    )
                case Table():
                    yield self._render_table(bundle, block)
                case Figure():
                    yield self._render_figure(bundle, block)

    def render_definition_list(self, items: Iterable[tuple[str, str]]) -> str:
        """Render `items`, each a plain-text term and its definition in Typst markup."""
        format_string = self.typesetter.format_string_literal
        return _format_function_call(
            "facts", (f"({format_string(term)}, [{markup}])" for term, markup in items)
        )

    def render_value(self, value: NamedValue) -> str:
        """Render `value` as inline markup."""
        if value.formatter is formats.format_digest:
            return f"#digest({self.typesetter.format_string_literal(value.text)});"
        return self.typesetter.escape_markup(value.text)

    def render_grid(
        self,
        column_titles: Iterable[str],
        rows: Iterable[Iterable[str]],
        numeric_columns: Iterable[int] = (),
        caption_arguments: str = "",
    ) -> str:
        """Render a table.

        Args:
            column_titles: The plain-text title of each column.
            rows: A Typst expression for each cell.
            numeric_columns: The indexes of the columns that are aligned right.
            caption_arguments: The named Typst arguments of the caption, or empty for no caption.
        """
        header_array = format_typst_array(map(self.typesetter.format_string_literal, column_titles))
        argument_lines = [caption_arguments] if caption_arguments else []
        argument_lines.append(f"header: {header_array}, numeric: {format_typst_array(numeric_columns)}")
        argument_lines += map(format_typst_array, rows)
        return _format_function_call("data", argument_lines)

    def _render_inline_elements(self, paragraph: Paragraph) -> str:
        return "".join(map(self._render_inline_element, paragraph.inline_elements))

    def _render_inline_element(self, element: InlineElement) -> str:
        if isinstance(element, NamedValue):
            return self.render_value(element)
        return self.typesetter.escape_markup(str(element.value) if isinstance(element, PageLink) else element)

    def _register_caption(self, kind: str, bundle: PublishedBundle, block: Table | Figure) -> str:
        """Assign `block` of `bundle` the next number of its `kind`. Return its caption's Typst arguments."""
        previous_count = sum(label.startswith(kind) for label in self.blocks_by_label)
        caption_number = f"{self.number_prefix}{previous_count + 1}"
        self.blocks_by_label[f"{kind} {caption_number}"] = (bundle, block)
        note = f"{block.note} Study: {bundle.title}" if self.include_study_title else block.note
        note = note.strip()
        format_string = self.typesetter.format_string_literal
        return (
            f"number: {format_string(caption_number)}, title: {format_string(block.title)}, "
            f"note: {format_string(note if note else None)}"
        )

    def _render_table(self, bundle: PublishedBundle, table: Table) -> str:
        if not _is_printable_table(table):
            csv_path = bundle.get_csv_path(table)
            location_phrase = f"in {csv_path}" if csv_path else "on the site"
            reference_text = (
                f"{table.title}: {format_count_with_noun(len(table.rows), 'row')}, {location_phrase}."
            )
            return f"#absent[{self.typesetter.escape_markup(reference_text)}]"
        # A web page may show only the first rows, but a PDF prints all of them.
        rows = replace(table, max_visible_rows=None).format_visible_rows()
        numeric_columns = [
            index
            for index, column in enumerate(table.columns)
            if column.formatter not in LEFT_ALIGNED_FORMATTERS
        ]
        return self.render_grid(
            [column.title for column in table.columns],
            [map(self.typesetter.format_string_literal, row) for row in rows],
            numeric_columns,
            self._register_caption("Table", bundle, table),
        )

    def _render_figure(self, bundle: PublishedBundle, figure: Figure) -> str:
        argument_lines = [self._register_caption("Figure", bundle, figure)]
        for strip_number, svg in enumerate(
            render_print_svgs(figure, self.typesetter.replace_missing_glyphs), 1
        ):
            file_name = f"figures/{bundle.key}/{figure.name}-{strip_number}.svg"
            path = self.typesetter.source_directory / file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(svg.encode())
            argument_lines.append(self.typesetter.format_string_literal(file_name))
        return _format_function_call("chart", argument_lines)
