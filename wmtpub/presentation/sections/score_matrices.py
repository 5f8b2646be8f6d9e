"""The score of each candidate on each task, in parts that fit a page, and a page for each family."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wmtpub.catalog.sections.score_matrices import (
    get_family_entry_name,
    get_matrix_name,
    group_rows_by_family,
    list_matrix_parts,
    list_score_columns,
)
from wmtpub.model.enums import Stage
from wmtpub.presentation.blocks import Block, BlockGroup, InlineElement, Page, PageLink, Paragraph, Table
from wmtpub.presentation.bundle_view import BundleView

_MATRIX_WORDING = {
    "task": "Task",
    "family": "Family",
    "score": "{candidate}",
    "arm_score": "{candidate}, arm {arm}",
}
_MATRIX_NOTE = (
    "The mean score of each candidate's rows on each task. Failed and missing rows count as 0; a dash means "
    "that no row counts. A task's name leads to its rows."
)


class _TitledMatrix(NamedTuple):
    name: str
    title: str
    title_by_part: dict[str, str]  # an unsplit matrix is its own single part


def _iter_matrices(view: BundleView) -> Iterator[_TitledMatrix]:
    for stage, role in view.stage_roles:
        name = get_matrix_name(view, stage, role)
        title = "Scores by task" if stage == Stage.FINAL else f"Scores by task in the {stage} stage"
        title = view.qualify_title(role, title)
        column_count = len(list_score_columns(view.catalog.tables[name]))
        parts = list_matrix_parts(name, column_count)
        if len(parts) == 1:
            title_by_part = {name: title}
        else:
            title_by_part = {}
            for part in parts:
                range_text = f"{part.score_indexes.start + 1} to {part.score_indexes.stop}"
                title_by_part[part.name] = f"{title}: candidates {range_text} of {column_count}"
        yield _TitledMatrix(name, title, title_by_part)


def _present_matrix(view: BundleView, name: str, title: str, matrix_name: str) -> Table:
    """Present the table `name` of `view`, which is all or part of the matrix `matrix_name`, with `title`."""
    return view.present_table(
        name,
        title,
        _MATRIX_WORDING,
        _MATRIX_NOTE,
        links={"task": view.get_task_link, "family": view.get_family_link},
        parent_table_name=None if name == matrix_name else matrix_name,
    )


def _get_part_page(part_name: str) -> str:
    return f"parts/{part_name}"


def _build_part_navigation(part_names: Sequence[str], current_index: int) -> Paragraph:
    inline_elements: list[InlineElement] = ["More candidates, highest means first. Page "]
    for index, part_name in enumerate(part_names):
        is_first_part = index == 0
        if not is_first_part:
            inline_elements.append(" \N{MIDDLE DOT} ")
        label = str(index + 1)
        page = "tasks" if is_first_part else _get_part_page(part_name)
        inline_elements.append(label if index == current_index else PageLink(label, page))
    return Paragraph(*inline_elements, style="navigation")


def get_finalist_score_pages(view: BundleView) -> dict[str, str]:
    """Return the page with the scores by task of each finalist of `view` that is not in the first part."""
    page_by_candidate = {}
    for role in view.plan.get_roles(Stage.FINAL):
        finalists = view.list_finalist_results(role)
        _, *later_parts = list_matrix_parts(get_matrix_name(view, Stage.FINAL, role), len(finalists))
        for part in later_parts:
            for index in part.score_indexes:
                page_by_candidate[finalists[index]["id"]] = _get_part_page(part.name)
    return page_by_candidate


def iter_matrix_blocks(view: BundleView) -> Iterator[Block | Page]:
    """Yield the first part of each score matrix of `view`, and a page for each later part."""
    for matrix in _iter_matrices(view):
        first_part, *later_parts = [
            _present_matrix(view, name, title, matrix.name) for name, title in matrix.title_by_part.items()
        ]
        if not later_parts:
            yield first_part
            continue
        part_names = list(matrix.title_by_part)
        yield _build_part_navigation(part_names, current_index=0)
        yield first_part
        yield view.present_table(
            matrix.name, f"{matrix.title}: the whole field", _MATRIX_WORDING, max_visible_rows=0
        )
        for index, part in enumerate(later_parts, 1):
            section = BlockGroup("tasks", "Tasks", [_build_part_navigation(part_names, index), part])
            yield Page(_get_part_page(part.name), "Tasks", [section], parent="tasks")


def iter_family_pages(view: BundleView) -> Iterator[Page]:
    """Yield a page for each family of `view` that has several tasks."""
    tables_by_family = defaultdict(list)
    for matrix in _iter_matrices(view):
        for family in group_rows_by_family(view, view.catalog.tables[matrix.name]):
            for part_name, title in matrix.title_by_part.items():
                name = get_family_entry_name(view, family, part_name)
                tables_by_family[family].append(_present_matrix(view, name, title, matrix.name))
    for family, tasks in view.tasks_by_family.items():
        if len(tasks) > 1:
            introduction = Paragraph(
                "The ",
                view.present_value(get_family_entry_name(view, family, "tasks")),
                " tasks of this family are averaged, and count once in a mean.",
            )
            section = BlockGroup("family", family, [introduction, *tables_by_family[family]])
            yield Page(view.get_family_link(family).page, family, [section], parent="tasks")
