"""Rendering of a publication as static files. Links are relative, so the site works from disk or any URL."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from markupsafe import Markup

from wmtpub import __version__, progress
from wmtpub.presentation.blocks import BlockGroup, NamedValue, Page
from wmtpub.publish import bundle_copy, layout, markdown_pages, search
from wmtpub.publish.figures import render_figure_svg
from wmtpub.publish.html_blocks import HtmlBlockRenderer
from wmtpub.publish.publication import (
    DECLARATION_LABELS,
    PLACEHOLDER_INDEX_ATTRIBUTE,
    PLACEHOLDER_TAG,
    MarkdownPage,
    Publication,
    PublishedBundle,
)
from wmtpub.publish.theme import DEFAULT_THEME_DIRECTORY, Theme

type SiteFile = tuple[str, bytes]  # the relative path and the content

_CAPTION_IDENTITY_LENGTH = 12
_STUDY_PAGE_TEMPLATES = {"index": "decision.html", "verify": "verify.html"}
_PLACEHOLDER_ELEMENT_PATTERN = re.compile(
    rf'<{PLACEHOLDER_TAG} {PLACEHOLDER_INDEX_ATTRIBUTE}="(?P<index>\d+)">[^<]*</{PLACEHOLDER_TAG}>'
)


@dataclass(frozen=True)
class EditionLinks:
    """The citation data and links of an edition, which templates read as `site.edition`."""

    meta: Sequence[tuple[str, str]]  # the name and content of each meta tag
    links: Sequence[tuple[str, str]]  # the label and root-relative URL of each download
    citation: str
    bibtex: str


class _StudyContext(TypedDict):
    """The template variable `study`. Custom templates depend on these keys."""

    key: str
    title: str
    identity: str
    date: str | None
    synthetic: bool
    scripted: bool
    registration: str
    interests: str
    own_interests: str | None
    prefix: str
    archive: str
    menu: list[tuple[str, str]]


def _load_reading_guide() -> MarkdownPage:
    path = DEFAULT_THEME_DIRECTORY / "reading.md"
    source = markdown_pages.MarkdownSource("reading", path, path.read_text("utf-8"))
    [page], _assets = markdown_pages.load_markdown_pages([source], DEFAULT_THEME_DIRECTORY, [], {})
    return page


def _list_headings(tree: Element) -> list[tuple[str, str]]:
    return [("".join(heading.itertext()), heading.attrib["id"]) for heading in tree.findall("h2")]


class _SiteRenderer:
    def __init__(self, publication: Publication, edition_links: EditionLinks | None) -> None:
        self._publication = publication
        self._theme = Theme(publication)
        # With one bundle and no site.yaml, the study is at the root, so its decision is the home page.
        self._is_study_at_root = publication.source_directory is None and len(publication.bundles) == 1
        self._study_contexts = {
            bundle.key: self._build_study_context(bundle) for bundle in publication.bundles
        }
        self._site_context = self._build_site_context(edition_links)

    def iter_files(self) -> Iterator[SiteFile]:
        """Yield every file of the site except the bundle archives."""
        publication = self._publication
        yield from self._theme.iter_static_files()
        if ".nojekyll" not in publication.assets:
            yield ".nojekyll", b""  # otherwise GitHub Pages omits file names that start with "_"
        if not self._is_study_at_root:
            yield self._render_home_page()
        search_entries: list[search.SearchEntry] = []
        for page in [*publication.pages, _load_reading_guide()]:
            search_entries += search.iter_markdown_entries(page)
            if page.name != "index":
                content = self._render_markdown(page)
                yield self._render_page(
                    page.name, "prose.html", page.title, content=content, contents=_list_headings(page.tree)
                )
        yield self._render_page("about", "about.html", "About")
        yield self._render_page("search", "search.html", "Search")
        for bundle in publication.bundles:
            search_entries += search.iter_study_entries(bundle, self._get_url_prefix(bundle))
            yield from self._iter_download_files(bundle)
            for study_page in progress.track_progress(bundle.presentation.pages, "Writing pages"):
                yield self._render_study_page(bundle, study_page)
        # The index is a script, because a page that is opened from disk cannot fetch a JSON file.
        yield "theme/search-index.js", f"const SEARCH_INDEX = {json.dumps(search_entries)};\n".encode()
        for file_name, path in publication.assets.items():
            yield file_name, path.read_bytes()

    def _get_url_prefix(self, bundle: PublishedBundle) -> str:
        return "" if self._is_study_at_root else f"{bundle.key}/"

    def _build_site_context(self, edition_links: EditionLinks | None) -> dict[str, object]:
        """Build the template variable `site`, with `edition_links`. Custom templates depend on its keys."""
        publication = self._publication
        menu_pages = [page for page in publication.pages if page.name != "index"]
        return {
            "title": publication.title,
            "abstract": publication.abstract,
            "keywords": publication.keywords,
            "version": publication.version,
            "date": publication.date,
            "url": publication.url,
            "doi": publication.doi,
            "licences": publication.licences,
            "changes": publication.changes,
            "supersedes": publication.supersedes,
            "authors": [asdict(author) for author in publication.authors],
            "declarations": {
                label: publication.declarations.get(declaration_key)
                for declaration_key, label in DECLARATION_LABELS.items()
            },
            "edition": asdict(edition_links) if edition_links else None,
            "generator": f"wmtpub {__version__}",
            "lone": self._is_study_at_root,
            "studies": list(self._study_contexts.values()),
            "menu": [(page.title, quote(f"{page.name}.html")) for page in menu_pages],
        }

    def _build_study_context(self, bundle: PublishedBundle) -> _StudyContext:
        plan = bundle.verified.tournament.plan
        url_prefix = self._get_url_prefix(bundle)
        is_scripted = bundle.verified.results["evidence"]["scripted"]
        menu_pages = [page for page in bundle.presentation.pages if page.parent is None]
        return {
            "key": bundle.key,
            "title": bundle.title,
            "identity": bundle.verified.identity,
            "date": plan.date,
            "synthetic": plan.synthetic or is_scripted,
            "scripted": is_scripted,
            "registration": bundle.presentation.values["registration"].text,
            "interests": " In the study's plan: ".join(self._publication.list_competing_interests([bundle])),
            "own_interests": plan.interests,
            "prefix": url_prefix,
            "archive": layout.get_archive_path(bundle.key),
            "menu": [(page.title, f"{url_prefix}{page.name}.html") for page in menu_pages],
        }

    def _create_block_renderer(
        self, bundle: PublishedBundle, page_name: str, is_embedded: bool = False
    ) -> HtmlBlockRenderer:
        root_url = layout.get_relative_root_url(page_name)
        study_base_url = root_url + self._get_url_prefix(bundle)
        heading_level = 3 if is_embedded else 2
        return HtmlBlockRenderer(
            self._theme,
            bundle,
            root_url,
            study_base_url,
            is_embedded=is_embedded,
            heading_level=heading_level,
        )

    def _render_page(self, page_name: str, template_name: str, title: str, **context: object) -> SiteFile:
        default_context = {
            "site": self._site_context,
            "title": title,
            "name": page_name,
            "study": None,
            "contents": (),
            "current": quote(f"{page_name}.html"),
            "root": layout.get_relative_root_url(page_name),
        }
        html = self._theme.render_template(template_name, **(default_context | context))
        return f"{page_name}.html", html.encode()

    def _render_study_page(self, bundle: PublishedBundle, page: Page) -> SiteFile:
        url_prefix = self._get_url_prefix(bundle)
        renderer = self._create_block_renderer(bundle, url_prefix + page.name)
        first_section, *later_sections = page.sections
        lead_section = None
        titled_sections = page.sections
        toc_sections = page.sections
        if first_section.title == page.title:  # the section's heading would repeat the page's heading
            lead_section = {
                "anchor": first_section.name,
                "content": renderer.render_blocks(first_section.blocks),
            }
            titled_sections = later_sections
            subsections = [block for block in first_section.blocks if isinstance(block, BlockGroup)]
            if subsections:
                toc_sections = [*subsections, *later_sections]
        return self._render_page(
            url_prefix + page.name,
            _STUDY_PAGE_TEMPLATES.get(page.name, "page.html"),
            page.title,
            study=self._study_contexts[bundle.key],
            current=f"{url_prefix}{page.parent or page.name}.html",
            lead=lead_section,
            content=renderer.render_blocks(titled_sections),
            contents=[(section.title, section.name) for section in toc_sections],
        )

    def _render_markdown(self, page: MarkdownPage) -> Markup:
        tree = copy.deepcopy(page.tree)
        placeholders_in_links = {element for link in tree.iter("a") for element in link.iter(PLACEHOLDER_TAG)}
        html_by_index = {}
        for placeholder in tree.iter(PLACEHOLDER_TAG):
            embedded_block = page.get_embedded_block(placeholder)
            block = embedded_block.block
            renderer = self._create_block_renderer(embedded_block.bundle, page.name, is_embedded=True)
            if isinstance(block, NamedValue):
                block_html = renderer.render_value(block, is_linked=placeholder not in placeholders_in_links)
            else:
                block_html = renderer.render_blocks(
                    block.blocks if isinstance(block, BlockGroup) else [block]
                )
            html_by_index[placeholder.attrib[PLACEHOLDER_INDEX_ATTRIBUTE]] = block_html
        html = "".join(tostring(child, "unicode", "html") for child in tree)
        html = html.replace("<table>", '<div class="scroll" tabindex="0"><table class="typed">')
        html = html.replace("</table>", "</table></div>").replace("<pre>", '<pre tabindex="0">')
        return Markup(_PLACEHOLDER_ELEMENT_PATTERN.sub(lambda match: html_by_index[match["index"]], html))

    def _render_headlines(self, bundle: PublishedBundle) -> list[tuple[str, Markup]]:
        """Return the role and the HTML of each headline of `bundle`."""
        renderer = self._create_block_renderer(bundle, "index")
        presentation = bundle.presentation
        headlines = []
        for name in presentation.headline_names:
            role, _, _ = name.rpartition(".")
            headlines.append((role, renderer.render_value(presentation.values[name], is_linked=False)))
        return headlines

    def _render_home_page(self) -> SiteFile:
        publication = self._publication
        index_page = next((page for page in publication.pages if page.name == "index"), None)
        return self._render_page(
            "index",
            "home.html",
            publication.title,
            findings={bundle.key: self._render_headlines(bundle) for bundle in publication.bundles},
            content=self._render_markdown(index_page) if index_page else "",
            contents=_list_headings(index_page.tree) if index_page else (),
        )

    def _iter_download_files(self, bundle: PublishedBundle) -> Iterator[SiteFile]:
        study_context = self._study_contexts[bundle.key]
        study_kind = (
            f"{study_context['registration']}, synthetic"
            if study_context["synthetic"]
            else study_context["registration"]
        )
        short_identity = bundle.verified.identity[:_CAPTION_IDENTITY_LENGTH]
        source_caption = f"Source: {bundle.title} ({study_kind}), bundle {short_identity}."
        for name, figure in bundle.presentation.figures.items():
            svg = render_figure_svg(figure, source_caption=source_caption)
            yield layout.get_figure_path(bundle.key, name), svg.encode()
        for name, table in bundle.presentation.tables.items():
            if table.parent_table_name is None:
                yield layout.get_table_path(bundle.key, name), table.to_csv()


def write_site(publication: Publication, directory: Path, edition_links: EditionLinks | None = None) -> None:
    """Write the site of `publication` into `directory`, with `edition_links` if it is part of an edition.

    The caller must scan `directory` for leaks before publishing it.
    """
    created_directories = set()

    def prepare_path(file_name: str) -> Path:
        parent_name, _, _ = file_name.rpartition("/")
        if parent_name not in created_directories:
            (directory / parent_name).mkdir(parents=True, exist_ok=True)
            created_directories.add(parent_name)
        return directory / file_name

    for file_name, data in _SiteRenderer(publication, edition_links).iter_files():
        with prepare_path(file_name).open("xb") as stream:
            stream.write(data)
    for bundle in publication.bundles:
        archive_path = prepare_path(layout.get_archive_path(bundle.key))
        bundle_copy.write_bundle_zip(bundle.verified, bundle.key, archive_path)
