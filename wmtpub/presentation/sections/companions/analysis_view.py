"""The conversion of one companion analysis's catalog entries to blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wmtpub.catalog.companions.scope import AnalysisScope
from wmtpub.presentation.blocks import Block, BlockGroup, Figure, NamedValue, PageLink, Table
from wmtpub.presentation.bundle_view import BundleView, LinkBuilder
from wmtpub.presentation.charts import Chart, IntervalChart
from wmtpub.presentation.estimates import INTERVAL_WORDING
from wmtpub.presentation.wording import Wording

_MAX_CHART_ROWS = 30
_MAX_VISIBLE_TABLE_ROWS = 120
_COMMON_WORDING = {"candidate": "Candidate", "task": "Task", **INTERVAL_WORDING}


class AnalysisView(AnalysisScope):
    """The entries of `analysis` in the catalog of `view`. `role` is None for a study-wide analysis.

    Every method takes names and titles without the role, and adds the role.
    """

    bundle: BundleView

    def __init__(self, view: BundleView, analysis: str, role: str | None = None) -> None:
        super().__init__(view, analysis, role)

    def qualify_title(self, title: str) -> str:
        """Append the role to `title` if the study has several roles."""
        return self.bundle.qualify_title(self.role, title) if self.role else title

    def has_table(self, name: str) -> bool:
        """Return whether the catalog has the table `name`."""
        return self.qualify_name(name) in self.bundle.catalog.tables

    def present_value(self, name: str) -> NamedValue:
        """Return the block for the catalog value `name`."""
        return self.bundle.present_value(self.qualify_name(name))

    def _build_task_link(self, task: str) -> PageLink | str:
        # A plan can select a `task` that has no record in the bundle. Such a task has no page.
        return self.bundle.get_task_link(task) if task in self.bundle.task_slugs else task

    def present_table(
        self,
        name: str,
        title: str,
        wording: Wording,
        note: str = "",
        *,
        candidate_keys: Sequence[str] = ("candidate",),
    ) -> Table:
        """Return the block for the catalog table `name`, with the caption `title` and `note`.

        Args:
            wording: The templates, excluding the templates of the `candidate`, `task` and `interval` columns.
            candidate_keys: The keys of the columns that link to candidates. A `task` column always has links.
        """
        table_name = self.qualify_name(name)
        links: dict[str, LinkBuilder] = dict.fromkeys(candidate_keys, self.bundle.get_candidate_link)
        links["task"] = self._build_task_link
        is_truncated = self.bundle.catalog.tables[table_name].row_count > _MAX_VISIBLE_TABLE_ROWS
        return self.bundle.present_table(
            table_name,
            self.qualify_title(title),
            {**_COMMON_WORDING, **wording},
            note,
            links=links,
            max_visible_rows=_MAX_VISIBLE_TABLE_ROWS if is_truncated else None,
        )

    def build_figure(self, table: Table, title: str, chart: Chart, note: str) -> Figure:
        """Build the figure that shows `table` as `chart`, with the caption `title` and `note`."""
        return Figure(table.name, self.qualify_title(title), chart, note, table.name)

    def iter_figure_and_table(
        self, table: Table, title: str, chart: IntervalChart, note: str
    ) -> Iterator[Block]:
        """Yield a figure of the first rows of `chart` with `title` and `note`, then `table`.

        The figure is omitted if `chart` is empty.
        """
        if len(chart.estimates) > _MAX_CHART_ROWS:
            note += f" These are the table's first {_MAX_CHART_ROWS}."
            chart = replace(chart, estimates=chart.estimates[:_MAX_CHART_ROWS])
        if chart.estimates:
            yield self.build_figure(table, title, chart, note)
        yield table


def build_collapsed_group(table: Table) -> BlockGroup:
    """Wrap `table` in a group that a page initially hides."""
    return BlockGroup(f"{table.name}.folded", table.title, [table], is_collapsed=True)
