"""Parsing of Markdown pages to element trees with MkDocs, which also rewrites their relative links."""

import io
import os
import re
from collections.abc import Mapping
from html.parser import HTMLParser
from xml.etree.ElementTree import Element, TreeBuilder

from markdown import Extension, Markdown
from markdown.inlinepatterns import InlineProcessor
from markdown.preprocessors import Preprocessor
from markdown.util import AtomicString
from mkdocs.config import load_config
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

from wmtpub.errors import InputError, Location
from wmtpub.publish.publication import PLACEHOLDER_TAG
from wmtpub.util.resources import TEMPLATE_DIRECTORY
from wmtpub.util.source_date import INVALID_SOURCE_DATE_EPOCH
from wmtpub.util.yaml_loader import FILE_TOO_LARGE

_COMMENT_REGEX = r"<!--.*?-->"
_PLACEHOLDER_REGEX = r"\{\{[^{}\n]*\}{0,2}"  # also matches an unclosed placeholder, so that it is reported
_LIST_MARKER_PATTERN = re.compile(r"(?P<symbol>[-*+]|\d+\.) +")
_PARAGRAPH_INTERRUPTING_MARKERS = ("-", "*", "+", "1.")
_INDENT_WIDTH = 4  # of a list level in Python-Markdown, and of an indented code block
# Python-Markdown runs the processor with the highest priority first.
_BLOCK_COMMENT_PRIORITY = 20
_LIST_PRIORITY = 19
_INLINE_COMMENT_PRIORITY = 178
_PLACEHOLDER_PRIORITY = 177


class _PlaceholderProcessor(InlineProcessor):
    def handleMatch(self, match: re.Match[str], data: str) -> tuple[Element, int, int]:  # type: ignore[override]
        element = Element(PLACEHOLDER_TAG)
        element.text = AtomicString(match.group())
        return element, match.start(), match.end()


class _InlineCommentRemover(InlineProcessor):
    def handleMatch(self, match: re.Match[str], data: str) -> tuple[str, int, int]:  # type: ignore[override]
        return "", match.start(), match.end()


class _BlockCommentRemover(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        return re.sub(f"(?ms)^{_COMMENT_REGEX}", "", "\n".join(lines)).split("\n")


class _ListNormaliser(Preprocessor):
    """Converts GitHub list syntax to that of Python-Markdown: 4 spaces per level, after a blank line."""

    def run(self, lines: list[str]) -> list[str]:
        output_lines = [""]
        content_indents: list[int] = []  # the column at which the content of each open list item starts
        for line in lines:
            text = line.lstrip(" ")
            indent = len(line) - len(text)
            marker_match = _LIST_MARKER_PATTERN.match(text)
            was_in_list = bool(content_indents)
            follows_blank_line = not output_lines[-1]
            if text and (marker_match or follows_blank_line):
                content_indents = [column for column in content_indents if column <= indent]
            content_indent = content_indents[-1] if content_indents else 0
            prefix = " " * _INDENT_WIDTH * len(content_indents)
            if (
                marker_match
                and indent < content_indent + _INDENT_WIDTH  # a deeper indent starts a code block
                and (
                    was_in_list
                    or follows_blank_line
                    or marker_match["symbol"] in _PARAGRAPH_INTERRUPTING_MARKERS
                )
            ):
                if not was_in_list:
                    output_lines.append("")
                output_lines.append(prefix + text)
                content_indents.append(indent + marker_match.end())
            elif text and indent >= content_indent:
                output_lines.append(prefix + line[content_indent:])
            else:
                output_lines.append(line)
        return output_lines


class _PlaceholderExtension(Extension):
    """Parses placeholders and removes comments. Other raw HTML is escaped, because Typst cannot render it."""

    def extendMarkdown(self, md: Markdown) -> None:
        # The names `html_block` and `html` replace the built-in handlers of raw HTML.
        md.preprocessors.register(_BlockCommentRemover(md), "html_block", _BLOCK_COMMENT_PRIORITY)
        md.preprocessors.register(_ListNormaliser(md), "lists", _LIST_PRIORITY)
        md.inlinePatterns.register(_InlineCommentRemover(_COMMENT_REGEX), "html", _INLINE_COMMENT_PRIORITY)
        md.inlinePatterns.register(
            _PlaceholderProcessor(_PLACEHOLDER_REGEX), "placeholder", _PLACEHOLDER_PRIORITY
        )


class _ElementTreeParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.builder.start(tag, {name: value or "" for name, value in attrs})

    def handle_endtag(self, tag: str) -> None:
        self.builder.end(tag)

    def handle_data(self, data: str) -> None:
        self.builder.data(data)


def _parse_html_fragment(html: str) -> Element:
    parser = _ElementTreeParser()
    parser.feed(f"<div>{html}</div>")
    return parser.builder.close()


def parse_markdown_pages(markdown_by_name: Mapping[str, str]) -> dict[str, Element]:
    """Parse each page of `markdown_by_name` to an element tree, and return the trees by page name.

    Each `{{ ... }}` outside code becomes the text of a `PLACEHOLDER_TAG` element. The root's `title`
    attribute is the title in the front matter, or empty.
    """
    theme_directory = str(TEMPLATE_DIRECTORY / "site")
    config = load_config(
        io.StringIO("site_name: wmtpub"),
        docs_dir=theme_directory,
        theme={"name": None, "custom_dir": theme_directory},
        plugins=[],
        use_directory_urls=False,
        markdown_extensions=["footnotes", "sane_lists", "smarty"],
        # The caller checks links, so that each problem has a line number.
        validation=dict.fromkeys(("not_found", "absolute_links", "unrecognized_links"), "ignore"),
    )
    config.markdown_extensions.append(_PlaceholderExtension())  # type: ignore[arg-type]
    files_by_name = {
        name: File(f"{name}.md", src_dir=None, dest_dir="", use_directory_urls=False, dest_uri=f"{name}.html")
        for name in markdown_by_name
    }
    trees_by_name = {}
    for name, file in files_by_name.items():
        try:
            page = Page(title=None, file=file, config=config)
        except (ValueError, OverflowError) as error:  # MkDocs always parses SOURCE_DATE_EPOCH
            cause = f"expected a Unix timestamp in seconds, got `{os.environ.get('SOURCE_DATE_EPOCH')}`"
            raise InputError(
                INVALID_SOURCE_DATE_EPOCH.create_problem(Location("SOURCE_DATE_EPOCH"), cause)
            ) from error
        file.content_string = markdown_by_name[name]
        page.markdown = markdown_by_name[name]
        # Without front matter, `read_source` would parse a first line that contains a colon as metadata.
        if page.markdown.startswith("---"):
            page.read_source(config)
        try:
            page.render(config, Files(files_by_name.values()))
        except RecursionError:
            raise InputError(
                FILE_TOO_LARGE.create_problem(
                    Location(f"{name}.md"), "the nesting depth of a list exceeds the parser's recursion limit"
                )
            ) from None
        trees_by_name[name] = _parse_html_fragment(page.content or "")
        trees_by_name[name].set("title", str(page.meta.get("title", "")))
    return trees_by_name
