"""Conversion of a parsed Markdown page to Typst."""

import posixpath
import re
import textwrap
from urllib.parse import unquote, urljoin, urlsplit
from xml.etree.ElementTree import Element

from wmtpub.presentation.blocks import BlockGroup, NamedValue
from wmtpub.publish import citation
from wmtpub.publish.paper.typst_blocks import TypstBlockRenderer
from wmtpub.publish.publication import PLACEHOLDER_TAG, EmbeddedBlock, MarkdownPage, Publication

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
_TYPST_FUNCTIONS_BY_TAG = {"em": "emph", "strong": "strong", "blockquote": "quote(block: true)"}


def _extract_text(element: Element) -> str:
    return "".join(element.itertext())


def _format_as_block(markup: str) -> str:
    return f"\n\n{markup.strip()}\n\n"


def _collapse_blank_lines(markup: str) -> str:
    return re.sub(r"\s*\n *\n", "\n\n", markup).strip()


def _is_right_aligned(cell: Element) -> bool:
    return "right" in cell.get("style", cell.get("align", ""))


class _TypstPageRenderer:
    def __init__(
        self,
        publication: Publication,
        page: MarkdownPage,
        block_renderer: TypstBlockRenderer,
        promoted_levels: int,
    ) -> None:
        self._page = page
        self._assets = publication.assets
        self._edition_url = citation.get_edition_url(publication)
        self._block_renderer = block_renderer
        self._typesetter = block_renderer.typesetter
        self._promoted_levels = promoted_levels
        self._heading_level = 1 - promoted_levels  # the level of the most recent heading
        footnotes = page.tree.iterfind(".//div[@class='footnote']/ol/li")
        self._footnotes_by_id = {footnote.get("id"): footnote for footnote in footnotes}
        self._labels_by_footnote_id: dict[str, str] = {}

    def render_content(self, element: Element) -> str:
        """Render the text and the children of `element`."""
        escape_markup = self._typesetter.escape_markup
        child_markups = (self._render_element(child) + escape_markup(child.tail or "") for child in element)
        return escape_markup(element.text or "") + "".join(child_markups)

    def _render_element(self, element: Element) -> str:
        if element.tag == PLACEHOLDER_TAG:
            return self._render_embedded_block(self._page.get_embedded_block(element))
        format_string = self._typesetter.format_string_literal
        match element.tag:
            case "h2" | "h3" | "h4" | "h5" | "h6":
                self._heading_level = int(element.tag.removeprefix("h")) - self._promoted_levels
                return _format_as_block(f"{'=' * self._heading_level} {self.render_content(element)}")
            case "p":
                return _format_as_block(self.render_content(element))
            case "em" | "strong" | "blockquote":
                return f"#{_TYPST_FUNCTIONS_BY_TAG[element.tag]}[{self.render_content(element)}];"
            case "code":
                return f"#raw({format_string(_extract_text(element))});"
            case "pre":
                return _format_as_block(
                    f"#raw(block: true, {format_string(_extract_text(element).rstrip())})"
                )
            case "ul" | "ol":
                return _format_as_block(self._render_list(element))
            case "table":
                return _format_as_block(self._render_table(element))
            case "br":
                return "#linebreak();"
            case "hr":
                return _format_as_block("#line(length: 100%, stroke: 0.5pt + rule)")
            case "img":
                return self._render_image(element)
            case "sup":
                link = element.find("a")
                if link is None:
                    return self.render_content(element)
                return self._render_footnote(link.get("href", "").removeprefix("#"))
            case "a" | "div" if element.get("class") in ("footnote", "footnote-backref"):
                return ""
            case "a":
                return self._render_link(element)
            case _:
                return self.render_content(element)

    def _render_list(self, element: Element) -> str:
        lines = []
        for item_number, item in enumerate(element, int(element.get("start", "1"))):
            marker = "-" if element.tag == "ul" else f"{item_number}."
            content = textwrap.indent(_collapse_blank_lines(self.render_content(item)), "    ").lstrip()
            lines.append(f"{marker} {content}")
        return "\n".join(lines)

    def _render_embedded_block(self, embedded_block: EmbeddedBlock) -> str:
        block = embedded_block.block
        if isinstance(block, NamedValue):
            return self._block_renderer.render_value(block)
        blocks = block.blocks if isinstance(block, BlockGroup) else [block]
        paragraphs = self._block_renderer.render_blocks(
            embedded_block.bundle, blocks, self._heading_level + 1
        )
        return _format_as_block("\n\n".join(paragraphs))

    def _render_table(self, element: Element) -> str:
        header_row, *rows = element.iter("tr")
        numeric_columns = [index for index, cell in enumerate(header_row) if _is_right_aligned(cell)]
        cells = [[f"[{self.render_content(cell)}]" for cell in row] for row in rows]
        return self._block_renderer.render_grid(map(_extract_text, header_row), cells, numeric_columns)

    def _render_footnote(self, footnote_id: str) -> str:
        if footnote_id in self._labels_by_footnote_id:
            return f"#footnote({self._labels_by_footnote_id[footnote_id]});"
        label = f"<note-{next(self._block_renderer.footnote_counter)}>"
        self._labels_by_footnote_id[footnote_id] = label
        content = _collapse_blank_lines(self.render_content(self._footnotes_by_id[footnote_id]))
        return f"#footnote[{content}]{label}"

    def _render_link(self, element: Element) -> str:
        """Render the link `element`. A relative URL is kept only if the edition has a base URL."""
        url = element.get("href", "")
        if not re.match(r"(https?|mailto):", url, re.IGNORECASE):
            if not self._edition_url:
                return self.render_content(element)
            url = urljoin(f"{self._edition_url}{self._page.name}.html", url)
        return f"#link({self._typesetter.format_string_literal(url)})[{self.render_content(element)}];"

    def _render_image(self, element: Element) -> str:
        relative_path = unquote(urlsplit(element.get("src", "")).path)
        file_name = posixpath.normpath(posixpath.join(posixpath.dirname(self._page.name), relative_path))
        alt_text = element.get("alt", "")
        if file_name not in self._assets or not file_name.lower().endswith(_IMAGE_SUFFIXES):
            return self._typesetter.escape_markup(alt_text)
        path_literal = self._typesetter.add_image(file_name, self._assets[file_name])
        return f"#picture({path_literal}, {self._typesetter.format_string_literal(alt_text)});"


def render_markdown_as_typst(
    publication: Publication, page: MarkdownPage, block_renderer: TypstBlockRenderer, promoted_levels: int
) -> str:
    """Render `page` of `publication` without its title, and with its headings `promoted_levels` higher.

    `block_renderer` renders and numbers the embedded blocks.
    """
    renderer = _TypstPageRenderer(publication, page, block_renderer, promoted_levels)
    return _collapse_blank_lines(renderer.render_content(page.tree))
