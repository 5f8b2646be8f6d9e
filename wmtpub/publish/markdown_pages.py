"""Loading the authors' Markdown pages: resolving their placeholders and checking their links."""

import difflib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import Element

from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.presentation.blocks import BlockGroup, Figure, NamedValue, Table
from wmtpub.publish import layout, markdown_parser
from wmtpub.publish.publication import (
    PLACEHOLDER_INDEX_ATTRIBUTE,
    PLACEHOLDER_TAG,
    EmbeddedBlock,
    MarkdownPage,
    PublicationPart,
    PublishedBundle,
)

UNKNOWN_PLACEHOLDER_NAME = ProblemCode("site.unknown-name", "`wmtpub build-site --names` lists every name.")
INVALID_PLACEHOLDER = ProblemCode(
    "site.placement",
    "Write {{ NAME }} in a sentence, or {{ table NAME }}, {{ figure NAME }} or {{ section NAME }} as a "
    "separate paragraph. For literal braces, write \\{{.",
)
BROKEN_LINK = ProblemCode("site.broken-link", "Correct the link. Paths are relative to the page's directory.")
EXTERNAL_IMAGE_NOT_ALLOWED = ProblemCode("site.other-host", "Copy the image into the site directory.")

_PLACEHOLDER_PATTERN = re.compile(
    r"\{\{\s*(?:(?P<kind>value|table|figure|section)[\s:]+)?(?P<reference>\S+?)\s*\}\}", re.IGNORECASE
)


@dataclass(frozen=True)
class MarkdownSource:
    """The text of a Markdown page, with its settings from site.yaml."""

    name: str
    path: Path
    text: str
    title: str | None = None
    part: PublicationPart = "paper"

    def find_location(self, *substrings: str) -> Location:
        """Return the line of the first of `substrings` in `text`, or only the file if no substring occurs."""
        lines = self.text.splitlines()
        for substring in substrings:
            for line_number, line in enumerate(lines, 1):
                if substring in line:
                    return Location(str(self.path), line_number)
        return Location(str(self.path))


def _get_embeddable_blocks(
    bundle: PublishedBundle,
) -> dict[str, Mapping[str, NamedValue | Table | Figure | BlockGroup]]:
    """Return the blocks of `bundle` that a placeholder can refer to, by kind and name."""
    presentation = bundle.presentation
    return {
        "value": presentation.values,
        "table": presentation.tables,
        "figure": presentation.figures,
        "section": presentation.sections,
    }


def _format_reference(kind: str, name: str) -> str:
    return name if kind == "value" else f"{kind} {name}"


def iter_placeholders(bundles: Sequence[PublishedBundle]) -> Iterator[tuple[str, str]]:
    """Yield each placeholder of `bundles` with its text or title, except those of detail pages."""
    for bundle in bundles:
        bundle_prefix = f"{bundle.key}/" if len(bundles) > 1 else ""
        presentation = bundle.presentation
        detail_page_names = {page.name for page in presentation.pages if page.parent}
        for kind, blocks in _get_embeddable_blocks(bundle).items():
            for name, block in blocks.items():
                if not isinstance(block, BlockGroup):
                    page_name, _ = presentation.get_block_location(block)
                    if page_name in detail_page_names:
                        continue
                description = block.text if isinstance(block, NamedValue) else block.title
                yield f"{{{{ {_format_reference(kind, bundle_prefix + name)} }}}}", description


def _suggest_reference(kind: str, reference: str, bundles: Sequence[PublishedBundle]) -> str | None:
    """Return the reference in `bundles` that is closest to the unknown `reference` of `kind`, or None."""
    bundle_key, _, name = reference.rpartition("/")
    kinds_by_reference: dict[str, str] = {}
    for bundle in bundles:
        bundle_prefix = f"{bundle.key}/" if bundle_key or len(bundles) > 1 else ""
        for block_kind, blocks in _get_embeddable_blocks(bundle).items():
            for block_name in blocks:
                # Where several kinds share a name, the requested kind takes precedence.
                if kinds_by_reference.get(bundle_prefix + block_name) != kind:
                    kinds_by_reference[bundle_prefix + block_name] = block_kind
    same_name_references = [
        valid_reference
        for valid_reference in kinds_by_reference
        if posixpath.basename(valid_reference) == name
    ]
    if same_name_references:
        close_matches = difflib.get_close_matches(reference, same_name_references, n=1, cutoff=0)
    else:
        close_matches = difflib.get_close_matches(reference, kinds_by_reference, n=1)
    if not close_matches:
        return None
    [closest_reference] = close_matches
    return _format_reference(kinds_by_reference[closest_reference], closest_reference)


def _resolve_placeholder(text: str, bundles: Sequence[PublishedBundle], location: Location) -> EmbeddedBlock:
    match = _PLACEHOLDER_PATTERN.fullmatch(text)
    if not match:
        cause = f"invalid placeholder: expected `{{{{ NAME }}}}` or `{{{{ KIND NAME }}}}`, got `{text}`"
        raise InputError(INVALID_PLACEHOLDER.create_problem(location, cause))
    kind = (match["kind"] or "value").lower()
    reference = match["reference"].lower()
    bundle_key, _, name = reference.rpartition("/")
    if not bundle_key and len(bundles) == 1:
        bundle_key = bundles[0].key
    for bundle in bundles:
        blocks = _get_embeddable_blocks(bundle)[kind]
        if bundle.key == bundle_key and name in blocks:
            return EmbeddedBlock(bundle, blocks[name])
    cause = f"unknown {kind} name `{match['reference']}`"
    if suggestion := _suggest_reference(kind, reference, bundles):
        cause += f"; did you mean `{suggestion}`?"
    raise InputError(UNKNOWN_PLACEHOLDER_NAME.create_problem(location, cause))


def _resolve_placeholders(
    source: MarkdownSource, tree: Element, bundles: Sequence[PublishedBundle], problems: list[Problem]
) -> list[EmbeddedBlock]:
    """Number the placeholder elements of `tree`, and return their blocks in `bundles`.

    Errors are appended to `problems`, with their locations in `source`.
    """
    parents_by_child = {child: parent for parent in tree.iter() for child in parent}
    embedded_blocks: list[EmbeddedBlock] = []
    for element in list(tree.iter(PLACEHOLDER_TAG)):
        text = element.text or ""
        location = source.find_location(text)
        try:
            embedded_block = _resolve_placeholder(text, bundles, location)
        except InputError as error:
            problems += error.problems
            continue
        element.set(PLACEHOLDER_INDEX_ATTRIBUTE, str(len(embedded_blocks)))
        embedded_blocks.append(embedded_block)
        if isinstance(embedded_block.block, NamedValue):
            element.text = embedded_block.block.text
            continue
        element.text = None
        parent = parents_by_child[element]
        surrounding_text = (parent.text or "") + "".join(child.tail or "" for child in parent)
        if (
            surrounding_text.strip()
            or parent.tag not in ("p", "div")
            or parents_by_child.get(parent) is not tree
        ):
            cause = f"`{text}` is not a separate, top-level paragraph"
            problems.append(INVALID_PLACEHOLDER.create_problem(location, cause))
        parent.tag = "div"  # HTML does not allow a table or a figure inside <p>
    return embedded_blocks


def _extract_title(source: MarkdownSource, tree: Element) -> str:
    """Remove a leading <h1> from `tree`, change other <h1> to <h2>, and return the title of `source`.

    The order of precedence is site.yaml, the front matter, that heading, and the file name.
    """
    default_title = posixpath.basename(source.name).replace("-", " ").capitalize()
    first_element = tree.find("*")
    if first_element is not None and first_element.tag == "h1":
        default_title = "".join(first_element.itertext())
        tree.remove(first_element)
    for heading in tree.iter("h1"):
        heading.tag = "h2"
    return source.title or tree.attrib.pop("title") or default_title


def _resolve_link(
    source: MarkdownSource, element: Element, source_directory: Path, anchors_by_path: Mapping[str, set[str]]
) -> dict[str, Path]:
    """Check the link or image `element` of `source` against the generated files in `anchors_by_path`.

    Returns the asset in `source_directory` that it refers to, by site path, or an empty dict.
    """
    url = element.get("href") or element.get("src") or ""
    # MkDocs has rewritten the URL, so the Markdown source may contain a different form.
    _, _, fragment = url.rpartition("#")
    location = source.find_location(url, unquote(url).replace(".html", ".md"), fragment)
    try:
        url_parts = urlsplit(url)
    except ValueError as error:
        raise InputError(BROKEN_LINK.create_problem(location, f"`{url}` is not a valid URL")) from error
    if url_parts.scheme or url_parts.netloc:
        if element.tag == "img":
            cause = f"expected a relative image path, got the external URL `{url}`"
            raise InputError(EXTERNAL_IMAGE_NOT_ALLOWED.create_problem(location, cause))
        if url_parts.scheme not in ("https", "http", "mailto"):
            cause = f"expected an https, http or mailto URL, got `{url}`"
            raise InputError(BROKEN_LINK.create_problem(location, cause))
        return {}
    target_path = f"{source.name}.html"
    if url_parts.path:
        target_path = posixpath.normpath(
            posixpath.join(posixpath.dirname(source.name), unquote(url_parts.path))
        )
    if target_path in anchors_by_path:
        if url_parts.fragment and unquote(url_parts.fragment) not in anchors_by_path[target_path]:
            cause = f"`{target_path}` contains no anchor `#{url_parts.fragment}`"
            raise InputError(BROKEN_LINK.create_problem(location, cause))
        return {}
    if target_path.endswith((".md", ".html")) or layout.is_reserved_path(target_path):
        raise InputError(BROKEN_LINK.create_problem(location, f"`{target_path}` is not a page of this site"))
    return {target_path: layout.resolve_site_file(source_directory, target_path, location)}


def load_markdown_pages(
    sources: Sequence[MarkdownSource],
    source_directory: Path,
    bundles: Sequence[PublishedBundle],
    generated_anchors: Mapping[str, set[str]],
) -> tuple[list[MarkdownPage], dict[str, Path]]:
    """Parse `sources`, and return their pages and the assets in `source_directory` that they refer to.

    Placeholders are resolved in `bundles`. `generated_anchors` maps the path of each generated file to its
    anchors. Raises one `InputError` for all invalid placeholders and links.
    """
    trees_by_name = markdown_parser.parse_markdown_pages({source.name: source.text for source in sources})
    problems: list[Problem] = []
    pages = []
    anchors_by_path = dict(generated_anchors)
    for source in sources:
        tree = trees_by_name[source.name]
        embedded_blocks = _resolve_placeholders(source, tree, bundles, problems)
        title = _extract_title(source, tree)
        pages.append(MarkdownPage(source.name, title, source.path, source.part, tree, embedded_blocks))
        anchors_by_path[f"{source.name}.html"] = {element.get("id", "") for element in tree.iter()}
    assets: dict[str, Path] = {}
    for source in sources:
        links = (element for element in trees_by_name[source.name].iter() if element.tag in ("a", "img"))
        for link in links:
            try:
                assets |= _resolve_link(source, link, source_directory, anchors_by_path)
            except InputError as error:
                problems += error.problems
    if problems:
        raise InputError(dict.fromkeys(problems))  # without duplicates, in order
    return pages, assets
