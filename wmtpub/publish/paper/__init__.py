"""The paper and its operational supplement (§15), from the same pages, values and figures as the site."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from wmtpub.presentation.blocks import BlockGroup, Figure, Page
from wmtpub.publish import citation, layout, licences
from wmtpub.publish.paper import typst_markdown
from wmtpub.publish.paper.typesetter import Typesetter
from wmtpub.publish.paper.typst_blocks import NumberedBlock, TypstBlockRenderer, format_typst_array
from wmtpub.publish.publication import (
    DECLARATION_LABELS,
    Author,
    Publication,
    PublicationPart,
    PublishedBundle,
)
from wmtpub.util.resources import TEMPLATE_DIRECTORY

_DEFAULT_PAPER_PAGES = ("index", "why")  # the study pages that form the paper if it has no Markdown page
_FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".otc")


@dataclass(frozen=True)
class TypesetResult:
    """The result of typesetting the paper and the supplement."""

    blocks_by_label: dict[str, NumberedBlock]  # a label is, for example, "Table S1"
    missing_characters: set[str]  # characters that no font covers, which are printed as code points


class _DocumentRenderer:
    """Renders one document of `edition` as paragraphs of Typst source, escaped by `typesetter`.

    `number_prefix` is the prefix of each caption's number.
    """

    def __init__(self, edition: Publication, typesetter: Typesetter, number_prefix: str) -> None:
        self._edition = edition
        self._format_string = typesetter.format_string_literal
        self._escape_markup = typesetter.escape_markup
        self._has_multiple_bundles = len(edition.bundles) > 1
        self._has_markdown_paper = any(page.part == "paper" for page in edition.pages)
        self.block_renderer = TypstBlockRenderer(
            typesetter, number_prefix, include_study_title=self._has_multiple_bundles
        )

    def render_paper(self) -> Iterator[str]:
        """Yield the source of the paper."""
        yield from self._render_front_matter(subtitle=None)
        remark_text = f"Competing interests: {self._format_competing_interests()}"
        if self._has_markdown_paper or self._has_multiple_bundles:
            yield from self._render_headlines()
        else:
            [bundle] = self._edition.bundles
            registration = bundle.presentation.values["registration"].text
            remark_text = f"The study is {registration}. {remark_text}"
        yield f"#remark[{self._escape_markup(remark_text)}]"
        yield from self._render_markdown_pages("paper")
        if not self._has_markdown_paper:
            yield from self._render_studies("paper")
        yield from self._render_declarations()
        yield from self._render_evidence()

    def render_supplement(self, paper_blocks: Mapping[str, NumberedBlock]) -> Iterator[str]:
        """Yield the source of the supplement, whose source map also lists `paper_blocks`."""
        yield from self._render_front_matter(subtitle="Operational supplement")
        yield "#contents()"
        yield from self._render_markdown_pages("supplement")
        yield from self._render_studies("supplement")
        yield from self._render_source_map({**paper_blocks, **self.block_renderer.blocks_by_label})

    def _format_string_array(self, *strings: str | None) -> str:
        return format_typst_array(self._format_string(string) for string in strings if string)

    def _format_author(self, author: Author) -> str:
        details_array = self._format_string_array(author.affiliation, author.orcid)
        return f"(name: {self._format_string(author.name)}, details: {details_array})"

    def _render_front_matter(self, subtitle: str | None) -> Iterator[str]:
        edition = self._edition
        arguments = {
            "title": self._format_string(edition.title),
            "kind": self._format_string(subtitle),
            "authors": format_typst_array(map(self._format_author, edition.authors)),
            "imprint": self._format_string_array(
                f"Version {edition.version}", edition.date, citation.get_permalink(edition)
            ),
            "date": _format_typst_date(edition.date),
            "keywords": format_typst_array(map(self._format_string, edition.keywords)),
            "abstract": "none",
        }
        if edition.abstract and not subtitle:
            arguments["abstract"] = f"[{self._escape_markup(edition.abstract)}]"
        argument_lines = "".join(f"  {name}: {value},\n" for name, value in arguments.items())
        yield f'#import "style.typ": *\n#show: edition.with(\n{argument_lines})'
        if edition.supersedes:
            erratum_text = f"This edition supersedes version {edition.supersedes}. {edition.changes or ''}"
            yield f"#caution[*Erratum.* {self._escape_markup(erratum_text)}]"
        synthetic_titles = [
            bundle.title for bundle in edition.bundles if bundle.verified.tournament.plan.synthetic
        ]
        if synthetic_titles:
            is_all_synthetic = len(synthetic_titles) == len(edition.bundles)
            scope_phrase = "" if is_all_synthetic else f" of {'; '.join(synthetic_titles)}"
            scope_markup = self._escape_markup(scope_phrase)
            yield f"#caution[*Synthetic.* The results{scope_markup} are simulated or scripted.]"

    def _format_competing_interests(self) -> str:
        statements = self._edition.list_competing_interests(self._edition.bundles, strip_whitespace=True)
        return " ".join(statements) or "Not declared."

    def _render_headlines(self) -> Iterator[str]:
        """Render each bundle's generated findings, which precede the Markdown pages."""
        for bundle in self._edition.bundles:
            values = bundle.presentation.values
            heading = self._escape_markup(values["registration"].text)
            if self._has_multiple_bundles:
                heading = f"*{self._escape_markup(bundle.title)}* · {heading}"
            sentences = [
                self.block_renderer.render_value(values[name]) for name in bundle.presentation.headline_names
            ]
            yield f"#finding([{heading}], [{'], ['.join(sentences)}])"

    def _render_markdown_pages(self, part: PublicationPart) -> Iterator[str]:
        for page in self._edition.pages:
            if page.part != part:
                continue
            # The paper's title replaces the title of the home page, whose headings move up by one level.
            is_home_page = page.name == "index" and part == "paper"
            if not is_home_page:
                yield self.block_renderer.render_heading(page.title, 1)
            yield typst_markdown.render_markdown_as_typst(
                self._edition, page, self.block_renderer, promoted_levels=1 if is_home_page else 0
            )

    def _get_study_page_part(self, page: Page) -> PublicationPart:
        if page.parent is not None:
            return "site"
        return "paper" if page.name in _DEFAULT_PAPER_PAGES and not self._has_markdown_paper else "supplement"

    def _render_study_page(self, bundle: PublishedBundle, page: Page) -> Iterator[str]:
        first_section, *later_sections = page.sections
        has_repeated_title = first_section.title == page.title
        blocks = [*first_section.blocks, *later_sections] if has_repeated_title else page.sections
        heading_level = 2 if self._has_multiple_bundles else 1
        return self.block_renderer.render_blocks(
            bundle, [BlockGroup(page.name, page.title, blocks)], heading_level
        )

    def _render_studies(self, part: PublicationPart) -> Iterator[str]:
        for bundle in self._edition.bundles:
            if self._has_multiple_bundles:
                yield self.block_renderer.render_heading(bundle.title, 1)
            for page in bundle.presentation.pages:
                if self._get_study_page_part(page) == part:
                    yield from self._render_study_page(bundle, page)

    def _render_declarations(self) -> Iterator[str]:
        edition = self._edition
        declarations = edition.declarations | {"interests": self._format_competing_interests()}
        items = [
            (label, declarations.get(key) or "Not declared.") for key, label in DECLARATION_LABELS.items()
        ]
        items += [
            ("Licences", " ".join(licences.format_licence_statements(edition))),
            ("Cite as", citation.format_citation_line(edition)),
        ]
        yield "= Declarations"
        yield self.block_renderer.render_definition_list(
            (label, self._escape_markup(text)) for label, text in items
        )

    def _render_evidence(self) -> Iterator[str]:
        yield "= Evidence"
        yield (
            "The results come from the bundles of this edition, which have these identities. "
            "`wmtpub verify`, given the edition's folder or archive, runs each analysis again and "
            "compares it with the site's marked values and tables. This PDF is only checksummed."
        )
        yield self.block_renderer.render_definition_list(
            (f"bundles/{bundle.key}", f"#digest({self._format_string(bundle.verified.identity)})")
            for bundle in self._edition.bundles
        )

    def _render_source_map(self, blocks_by_label: Mapping[str, NumberedBlock]) -> Iterator[str]:
        rows = []
        for label, (bundle, block) in blocks_by_label.items():
            data_table = bundle.presentation.tables[block.table_name] if isinstance(block, Figure) else block
            analysis_names = map(_parse_analysis_name, bundle.presentation.get_block_inputs(block))
            analysis_list = ", ".join(name for name in analysis_names if name)
            cells = [
                label,
                bundle.get_csv_path(data_table) or "",
                analysis_list or "none",
            ]
            rows.append(map(self._format_string, cells))
        if rows:
            yield "= Source map"
            yield "Each table and figure is made from its bundle's plan and ledger, and from these analyses."
            yield self.block_renderer.render_grid(["Printed as", "Its numbers", "Analyses"], rows)


def _parse_analysis_name(input_reference: str) -> str:
    """Return the analysis in an `input_reference` such as `data/results.json#/NAME`, or "" if it has none."""
    _file_name, _, analysis_name = input_reference.partition("#/")
    return analysis_name


def _format_typst_date(iso_date: str | None) -> str:
    if not iso_date:
        return "none"
    parsed_date = date.fromisoformat(iso_date)
    return f"datetime(year: {parsed_date.year}, month: {parsed_date.month}, day: {parsed_date.day})"


def list_font_files(edition: Publication) -> dict[str, Path]:
    """Return the font files in the `fonts` directory of `edition`, by relative path."""
    paths_by_name = layout.list_site_files(edition.source_directory, "fonts")
    return {
        file_name: path
        for file_name, path in paths_by_name.items()
        if file_name.lower().endswith(_FONT_SUFFIXES)
    }


def write_papers(edition: Publication, directory: Path) -> TypesetResult:
    """Write `paper.pdf` and `supplement.pdf` of `edition` into `directory`, with their Typst source."""
    source_directory = directory / "source"
    source_directory.mkdir()
    shutil.copyfile(TEMPLATE_DIRECTORY / "paper" / "style.typ", source_directory / "style.typ")
    for file_name, path in list_font_files(edition).items():
        (source_directory / "fonts").mkdir(exist_ok=True)
        shutil.copyfile(path, source_directory / file_name)
    typesetter = Typesetter(source_directory, edition.date)

    def write_pdf(name: str, paragraphs: Iterator[str]) -> None:
        pdf = typesetter.compile_document(name, "\n\n".join(paragraphs) + "\n")
        (directory / f"{name}.pdf").write_bytes(pdf)

    paper_renderer = _DocumentRenderer(edition, typesetter, number_prefix="")
    write_pdf("paper", paper_renderer.render_paper())
    paper_blocks = paper_renderer.block_renderer.blocks_by_label
    supplement_renderer = _DocumentRenderer(edition, typesetter, number_prefix="S")
    write_pdf("supplement", supplement_renderer.render_supplement(paper_blocks))
    return TypesetResult(
        paper_blocks | supplement_renderer.block_renderer.blocks_by_label, typesetter.missing_characters
    )
