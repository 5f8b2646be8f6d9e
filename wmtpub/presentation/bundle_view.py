"""The input of every section: a bundle with its catalog, and the conversion of catalog entries to blocks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from wmtpub.catalog.builder import build_catalog
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import CatalogColumn, CatalogValue
from wmtpub.catalog.statements import Statement
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model.results import AnalysisResultsDict
from wmtpub.presentation.blocks import Block, NamedValue, Page, PageLink, Table, TableCell, TableColumn
from wmtpub.presentation.wording import Wording, format_sentence, format_statement

# Converts the text of a cell to a link, or returns it unchanged.
type LinkBuilder = Callable[[str], PageLink | str]


def _present_cells(
    column: CatalogColumn, wording: Wording, build_link: LinkBuilder | None
) -> list[TableCell]:
    cells: list[TableCell] = []
    for cell in column.cells:
        if isinstance(cell, Statement):
            cells.append(format_statement(cell, wording))
        elif build_link and isinstance(cell, str):
            cells.append(build_link(cell))
        else:
            cells.append(cell)
    return cells


class BundleView(BundleData):
    """A verified bundle with its `catalog`, and the links to its pages."""

    def __init__(self, identity: str, tournament: Tournament, results: AnalysisResultsDict) -> None:
        super().__init__(identity, tournament, results)
        self.catalog = build_catalog(self)

    @cached_property
    def has_binary_scores(self) -> bool:
        """Whether every known score is 0 or 100."""
        return all(row.score in (None, 0, 100) for row in self.tournament.rows)

    def get_candidate_link(self, candidate: str) -> PageLink:
        """Return a link to the page of `candidate`."""
        return PageLink(candidate, f"candidates/{self.candidate_slugs[candidate]}")

    def get_task_link(self, task: str) -> PageLink:
        """Return a link to the page of `task`."""
        return PageLink(task, f"tasks/{self.task_slugs[task]}")

    def get_family_link(self, family: str) -> PageLink:
        """Return a link to the page of `family`, or to the page of its task if it has only one."""
        tasks = self.tasks_by_family[family]
        if len(tasks) == 1:
            (task,) = tasks
            return PageLink(family, self.get_task_link(task).page)
        return PageLink(family, f"families/{self.family_slugs[family]}")

    def present_value(self, name: str, wording: Wording | None = None) -> NamedValue:
        """Return the block for the catalog value `name`. A statement is rendered with `wording`."""
        value = self.catalog.values[name]
        if isinstance(value.raw_value, Statement):
            return NamedValue(name, format_statement(value.raw_value, wording or {}))
        return NamedValue(name, value.raw_value, value.formatter)

    def present_values(self, values: Iterable[CatalogValue]) -> list[NamedValue]:
        """Return a block for each of `values`, which are in the catalog and are not statements."""
        return [self.present_value(value.name) for value in values]

    def present_sentence(self, name: str, wording: Wording) -> NamedValue:
        """Return the block for the catalog value `name`, a statement that `wording` renders as a sentence."""
        statement = self.catalog.values[name].raw_value
        if not isinstance(statement, Statement):
            raise TypeError(f"catalog value {name}: expected a statement, got {type(statement).__name__}")
        return NamedValue(name, format_sentence(statement, wording))

    def _present_column(self, column: CatalogColumn, wording: Wording) -> TableColumn:
        candidate = column.title_facts.get("candidate")
        link = self.get_candidate_link(candidate) if isinstance(candidate, str) else None
        return TableColumn(format_statement(column.title, wording), column.formatter, link)

    def present_table(
        self,
        name: str,
        title: str,
        wording: Wording,
        note: str = "",
        *,
        links: Mapping[str, LinkBuilder] | None = None,
        max_visible_rows: int | None = None,
        parent_table_name: str | None = None,
    ) -> Table:
        """Return the block for the catalog table `name`, with the caption `title` and `note`.

        Args:
            wording: A template for each column key and each statement in a cell. A missing template
                raises KeyError. A title with a fact named `candidate` links to the page of that candidate.
            links: By column key, the function that links the strings of that column.
            max_visible_rows: The number of rows that a page shows, or None for all rows.
            parent_table_name: The table whose CSV file has these rows, `NO_CSV_FILE`, or None if this table
                has its own file.
        """
        catalog_columns = self.catalog.tables[name].columns
        columns = [self._present_column(column, wording) for column in catalog_columns]
        link_builders = links or {}
        cells_by_column = [
            _present_cells(column, wording, link_builders.get(column.key)) for column in catalog_columns
        ]
        rows = list(zip(*cells_by_column, strict=True))
        return Table(name, title, columns, rows, note, max_visible_rows, parent_table_name)


@dataclass(frozen=True)
class SectionDefinition:
    """One topic of a study. A section without blocks shows `empty_message`, or is omitted if that is None."""

    name: str
    title: str
    build_blocks: Callable[[BundleView], Iterable[Block | Page]]  # the section links to each `Page`
    analysis_names: tuple[str, ...] = ()  # the section's inputs in `results.json`
    empty_message: str | None = None
