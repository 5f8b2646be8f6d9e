"""Rendering of presentation blocks as HTML. All text from a bundle is escaped here or by a template."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from html import escape

from markupsafe import Markup

from wmtpub.catalog import formats
from wmtpub.catalog.entries import is_headline
from wmtpub.presentation.blocks import (
    ArtifactListing,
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
    TableCell,
    TableColumn,
    get_raw_value,
)
from wmtpub.presentation.cell_styles import LEFT_ALIGNED_FORMATTERS, SHADED_FORMATTERS
from wmtpub.presentation.charts import IntervalChart
from wmtpub.publish import bundle_copy, layout
from wmtpub.publish.figures import render_figure_svg
from wmtpub.publish.figures.intervals import MAX_COMPACT_ROWS, truncate_row_labels
from wmtpub.publish.figures.strips import split_svg_by_rows
from wmtpub.publish.publication import PublishedBundle
from wmtpub.publish.theme import Theme
from wmtpub.util.text import format_count_with_noun

# In pixels: a phone screen, the text column, and the text column with its margin.
_FIGURE_WIDTHS = {"narrow": 343, "medium": 720, "wide": 950}
_MAX_LISTING_BYTES = 100_000
# A table that exceeds either limit has vertical column titles.
_MAX_HORIZONTAL_SCORE_COLUMNS = 8
_MAX_HORIZONTAL_HEADER_CHARACTERS = 110
_MAX_UNWRAPPED_CELL_CHARACTERS = 24
_TEXT_CSS_CLASS = "t"  # left-aligned in templates/site/evidence.css
_DIFF_CSS_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}
_CELL_CACHE_SIZE = 2**16
_MAX_SCORE = 100
_SCORE_RANGE_PER_SHADE = 25
_MAX_SHADE_LEVEL = 5


def _build_link_url(link: PageLink, base_url: str) -> str:
    page_url = f"{base_url}{link.page}.html"
    return f"{page_url}#{link.anchor}" if link.anchor else page_url


def _get_longest_word_length(text: str) -> int:
    return max((len(word) for word in text.split()), default=0)


def _needs_vertical_titles(columns: Sequence[TableColumn]) -> bool:
    numeric_columns = [column for column in columns if column.formatter not in LEFT_ALIGNED_FORMATTERS]
    # A wrapped title is as wide as its longest word.
    header_width = sum(_get_longest_word_length(column.title) for column in numeric_columns)
    score_column_count = sum(column.formatter in SHADED_FORMATTERS for column in numeric_columns)
    return (
        header_width > _MAX_HORIZONTAL_HEADER_CHARACTERS or score_column_count > _MAX_HORIZONTAL_SCORE_COLUMNS
    )


def _get_shade_level(score: float | Fraction) -> int:
    """Return 0 for a `score` of 0, 5 for 100, and 1 to 4 for the quarters of the range between."""
    if score <= 0:
        return 0
    if score >= _MAX_SCORE:
        return _MAX_SHADE_LEVEL
    return 1 + int(score // _SCORE_RANGE_PER_SHADE)


# Cached, and rendered without a template: a large study has hundreds of thousands of mostly equal cells.
@lru_cache(maxsize=_CELL_CACHE_SIZE, typed=True)
def _render_cell(column: TableColumn, cell: TableCell, base_url: str, is_row_header: bool) -> str:
    value = get_raw_value(cell)
    html = escape(column.format_cell(cell), quote=False)
    css_class = ""
    if column.formatter in SHADED_FORMATTERS and isinstance(value, int | float | Fraction):
        css_class = f"s{_get_shade_level(value)}"
    elif column.formatter is formats.format_pass_fail and value is not None:
        css_class = f"{_TEXT_CSS_CLASS} {html}"
    elif column.formatter is formats.format_digest:
        css_class = _TEXT_CSS_CLASS
        html = f"<code>{html}</code>"
    elif column.formatter in LEFT_ALIGNED_FORMATTERS:
        is_long = len(html) > _MAX_UNWRAPPED_CELL_CHARACTERS
        css_class = f"{_TEXT_CSS_CLASS} long" if is_long else _TEXT_CSS_CLASS
    if type(cell) is PageLink:
        html = f'<a href="{_build_link_url(cell, base_url)}">{html}</a>'
    class_attribute = f' class="{css_class}"' if css_class else ""
    if is_row_header:
        return f'<th scope="row"{class_attribute}>{html}</th>'
    return f"<td{class_attribute}>{html}</td>"


def _render_diff_line(line: str) -> str:
    prefix = line[:1]
    css_class = _DIFF_CSS_CLASSES.get(prefix)
    return f'<span class="{css_class}">{escape(line)}</span>' if css_class else escape(line)


@dataclass(frozen=True)
class HtmlBlockRenderer:
    """Renders the blocks of one bundle for one page. Both URLs are relative to that page."""

    theme: Theme
    bundle: PublishedBundle
    site_root_url: str
    study_base_url: str
    is_embedded: bool = False  # True in a Markdown page, where each block links to its generated page
    heading_level: int = 2

    def render_blocks(self, blocks: Iterable[Block]) -> Markup:
        """Render `blocks`, one per line."""
        html_fragments = map(self._render_block, blocks)
        return Markup("\n".join(fragment for fragment in html_fragments if fragment))

    def render_value(self, value: NamedValue, is_linked: bool) -> Markup:
        """Render `value` with the marker that `verify` checks and, if `is_linked`, as a link to its page."""
        marker_attribute = f'data-value="{self.bundle.key}/{value.name}"'
        html = escape(value.text)
        if is_linked:
            return Markup(
                f'<a class="value" href="{self._get_block_url(value)}" {marker_attribute}>{html}</a>'
            )
        if is_headline(value.name):
            html = self._highlight_candidate_names(value.text)
        tag = "code" if value.formatter is formats.format_digest else "span"
        return Markup(f"<{tag} {marker_attribute}>{html}</{tag}>")

    def _render_block(self, block: Block) -> str:
        match block:
            case NamedValue():
                return ""
            case Paragraph():
                class_attribute = f' class="{block.style}"' if block.style else ""
                return f"<p{class_attribute}>{self._render_inline_elements(block)}</p>"
            case BulletList():
                items = (f"<li>{self._render_inline_elements(item)}</li>" for item in block.items)
                return f"<ul>{''.join(items)}</ul>"
            case DefinitionList():
                items = (
                    f"<dt>{escape(term)}</dt><dd>{self._render_inline_elements(definition)}</dd>"
                    for term, definition in block.items
                )
                return f'<dl class="facts">{"".join(items)}</dl>'
            case Table():
                return self._render_table(block)
            case Figure():
                return self._render_figure(block)
            case ArtifactListing():
                return self._render_listing(block)
            case BlockGroup():
                return self._render_group(block)

    def _render_inline_elements(self, paragraph: Paragraph) -> str:
        return "".join(map(self._render_inline_element, paragraph.inline_elements))

    def _render_inline_element(self, element: InlineElement) -> str:
        if isinstance(element, NamedValue):
            return self.render_value(element, is_linked=False)
        if isinstance(element, PageLink):
            return (
                f'<a href="{_build_link_url(element, self.study_base_url)}">{escape(str(element.value))}</a>'
            )
        return escape(element)

    def _highlight_candidate_names(self, sentence: str) -> str:
        # Longest first, so that a name is not matched by its prefix.
        candidate_names = sorted(self.bundle.verified.tournament.plan.candidates, key=len, reverse=True)
        name_pattern = "|".join(
            re.escape(name) for name in candidate_names if name in sentence and not name.isdigit()
        )
        if not name_pattern:
            return escape(sentence)
        # The captured names are at the odd indexes.
        parts = re.split(rf"(?<!\S)({name_pattern})(?=[,;.]?(?:\s|$))", sentence)
        return "".join(
            f"<b>{escape(part)}</b>" if index % 2 else escape(part) for index, part in enumerate(parts)
        )

    def _get_block_url(self, block: NamedValue | Table | Figure) -> str:
        page_name, anchor = self.bundle.presentation.get_block_location(block)
        return _build_link_url(PageLink("", page_name, anchor), self.study_base_url)

    def _build_source_context(self, block: Table | Figure, data_table: Table) -> dict[str, str | None]:
        csv_path = self.bundle.get_csv_path(data_table)
        return {
            "identity": self.bundle.verified.identity,
            "verify": f"{self.study_base_url}verify.html",
            "csv": self.site_root_url + csv_path if csv_path else None,
            "study": self.bundle.title if self.is_embedded else None,
            "context": self._get_block_url(block) if self.is_embedded else None,
        }

    def _render_table(self, table: Table) -> str:
        columns = table.columns
        visible_rows = table.rows[: table.max_visible_rows]
        base_urls = [self.study_base_url] * len(columns)
        row_header_flags = [index == 0 for index in range(len(columns))]
        html_rows = []
        for row in visible_rows:
            cells = map(_render_cell, columns, row, base_urls, row_header_flags, strict=False)
            html_rows.append(f"<tr>{''.join(cells)}</tr>\n")
        return self.theme.render_template(
            "table.html",
            mark=f"{self.bundle.key}/{table.name}",
            title=table.title,
            note=table.note,
            head=Markup("".join(map(self._render_column_header, columns))),
            body=Markup("".join(html_rows)),
            shown=len(visible_rows),
            total=len(table.rows),
            upright=_needs_vertical_titles(columns),
            width=len(columns),
            source=self._build_source_context(table, table),
        )

    def _render_column_header(self, column: TableColumn) -> str:
        html = escape(column.title)
        if column.link:
            html = f'<a href="{_build_link_url(column.link, self.study_base_url)}">{html}</a>'
        class_attribute = f' class="{_TEXT_CSS_CLASS}"' if column.formatter in LEFT_ALIGNED_FORMATTERS else ""
        return f'<th scope="col"{class_attribute}><span>{html}</span></th>'

    def _render_figure(self, figure: Figure) -> str:
        data_table = self.bundle.presentation.tables[figure.table_name]
        svgs_by_variant = {
            variant: render_figure_svg(figure, _FIGURE_WIDTHS[variant]) for variant in ("narrow", "medium")
        }
        chart = figure.chart
        if isinstance(chart, IntervalChart) and len(chart.estimates) > MAX_COMPACT_ROWS:
            wide_figure = replace(figure, chart=truncate_row_labels(chart)) if chart.groups else figure
            svgs_by_variant["wide"] = render_figure_svg(wide_figure, _FIGURE_WIDTHS["wide"])
            svgs_by_variant["printed"] = "".join(split_svg_by_rows(svgs_by_variant["wide"], MAX_COMPACT_ROWS))
        return self.theme.render_template(
            "figure.html",
            title=figure.title,
            note=figure.note,
            drawings={variant: Markup(svg) for variant, svg in svgs_by_variant.items()},
            svg=self.site_root_url + layout.get_figure_path(self.bundle.key, figure.name),
            table=self._get_block_url(data_table),
            source=self._build_source_context(figure, data_table),
        )

    def _render_listing(self, listing: ArtifactListing) -> str:
        data = bundle_copy.read_verified_artifact(self.bundle.verified, listing.sha256)
        visible_data = data[:_MAX_LISTING_BYTES]
        if b"\0" in visible_data:
            return f'<p class="absent">{escape(listing.title)}: not text. The bundle holds the file.</p>'
        text = visible_data.decode("utf-8", "replace")
        is_diff = "\n@@ " in text
        code_html = "\n".join(
            _render_diff_line(line) if is_diff else escape(line) for line in text.splitlines()
        )
        truncation_note = ""
        if len(data) > _MAX_LISTING_BYTES:
            truncation_note = f" (the first {format_count_with_noun(_MAX_LISTING_BYTES, 'byte')})"
        return (
            f"<figure><figcaption><strong>{escape(listing.title)}</strong>{truncation_note}</figcaption>"
            f'<pre tabindex="0"><code>{code_html}</code></pre></figure>'
        )

    def _render_group(self, group: BlockGroup) -> str:
        content_html = replace(self, heading_level=self.heading_level + 1).render_blocks(group.blocks)
        id_attribute = "" if self.is_embedded else f' id="{group.name}"'
        title = escape(group.title)
        if group.is_collapsed:
            return f"<details><summary>{title}</summary><div{id_attribute}>{content_html}</div></details>"
        heading_tag = f"h{self.heading_level}"
        return f"<section{id_attribute}><{heading_tag}>{title}</{heading_tag}>\n{content_html}</section>"
