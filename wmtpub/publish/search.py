"""The entries of a site's search index."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from wmtpub.presentation.blocks import (
    Block,
    DefinitionList,
    Figure,
    InlineElement,
    NamedValue,
    PageLink,
    Paragraph,
    Table,
    walk_blocks,
)
from wmtpub.publish.publication import MarkdownPage, PublishedBundle


class SearchEntry(NamedTuple):
    """One search result. templates/site/search.js reads the fields by position."""

    title: str
    parent_title: str
    url: str
    text: str


def iter_markdown_entries(page: MarkdownPage) -> Iterator[SearchEntry]:
    """Yield an entry for the start of `page`, and one for each of its sections and subsections."""
    page_url = quote(f"{page.name}.html")
    section_title = page.title
    section_url = page_url
    words: list[str] = []
    for element in page.tree:
        text = "".join(element.itertext())
        if element.tag in ("h2", "h3"):
            yield SearchEntry(section_title, page.title, section_url, " ".join(words))
            section_title = text
            section_url = f"{page_url}#{element.attrib['id']}"
            words = []
        else:
            words += text.split()
    yield SearchEntry(section_title, page.title, section_url, " ".join(words))


def _get_inline_text(element: InlineElement) -> str:
    if isinstance(element, NamedValue):
        return element.text
    if isinstance(element, PageLink):
        return str(element.value)
    return element


def _iter_searchable_texts(blocks: Iterable[Block]) -> Iterator[str]:
    for block in walk_blocks(blocks):
        match block:
            case Paragraph() if block.style != "navigation":
                yield "".join(map(_get_inline_text, block.inline_elements))
            case Table() | Figure():
                yield f"{block.title}. {block.note}"
            case DefinitionList():
                yield ", ".join(term for term, _ in block.items)


def iter_study_entries(bundle: PublishedBundle, url_prefix: str) -> Iterator[SearchEntry]:
    """Yield the entries of `bundle`, whose pages are under `url_prefix`.

    A section of a top-level page is indexed by its text, and a detail page only by its title.
    """
    page_titles = {page.name: page.title for page in bundle.presentation.pages}
    title_prefix = f"{bundle.title}: " if url_prefix else ""
    for page in bundle.presentation.pages:
        page_url = f"{url_prefix}{page.name}.html"
        if page.parent:
            yield SearchEntry(page.title, title_prefix + page_titles[page.parent], page_url, "")
            continue
        for section in page.sections:
            text = " ".join(_iter_searchable_texts(section.blocks))
            yield SearchEntry(section.title, title_prefix + page.title, f"{page_url}#{section.name}", text)
