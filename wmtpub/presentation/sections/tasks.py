"""Scores by task, the table of every row, and a page for each task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from wmtpub.catalog.formats import format_field_value, format_identifier
from wmtpub.catalog.row_columns import build_record_digest_value, get_display_fields
from wmtpub.catalog.sections.row_lineage import get_row_name, has_audit_trail
from wmtpub.catalog.sections.tasks import get_task_table_name
from wmtpub.core.protocol.rows import Row
from wmtpub.model.record import Record
from wmtpub.model.records import TaskFields
from wmtpub.presentation.blocks import Block, BlockGroup, DefinitionList, Page, PageLink, Paragraph, Table
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.row_lineage import build_audit_trail, iter_artifact_blocks, present_artifact_digest
from wmtpub.presentation.row_wording import ROW_WORDING
from wmtpub.presentation.sections.score_matrices import iter_family_pages, iter_matrix_blocks

_KEYS_SHOWN_SEPARATELY = ("id", "family", "attributes", "digests", "groups")


def _present_task_rows(view: BundleView, task_id: str, rows: Sequence[Row]) -> Table:
    note = "The digest is the SHA-256 of that line of the bundle's ledger, which gives the row its outcome."
    if any(attempt.fields.get("pooled") for row in rows for attempt in row.attempts):
        note += (
            " The source gave only counts, so the order of repetitions means nothing, and costs are means."
        )
    name = get_task_table_name(view, task_id)
    table = view.present_table(
        name,
        "Rows",
        ROW_WORDING,
        note,
        links={"candidate": view.get_candidate_link},
        parent_table_name="rows",
    )
    column_keys = [column.key for column in view.catalog.tables[name].columns]
    status_index = column_keys.index("status")
    task_page = view.get_task_link(task_id).page
    linked_rows = [list(cells) for cells in table.rows]
    for row, cells in zip(rows, linked_rows, strict=True):
        if has_audit_trail(view, row):
            cells[status_index] = PageLink(str(cells[status_index]), task_page, get_row_name(row))
    return replace(table, rows=linked_rows)


def _iter_task_definitions(view: BundleView, task: Record[TaskFields]) -> Iterator[tuple[str, Paragraph]]:
    family = task.fields["family"]
    if len(view.tasks_by_family[family]) > 1:
        yield "Family", Paragraph(view.get_family_link(family))
    display_fields = {**get_display_fields(task, _KEYS_SHOWN_SEPARATELY), **task.fields.get("attributes", {})}
    for key, value in display_fields.items():
        if value != "all":
            yield format_identifier(key).capitalize(), Paragraph(format_field_value(value))
    for component, digest in task.fields.get("digests", {}).items():
        yield f"Digest of its {component}", present_artifact_digest(view, digest)
    yield "Record's digest", Paragraph(view.present_value(build_record_digest_value(task).name))


def _build_task_page(view: BundleView, task_id: str) -> Page:
    task = view.tournament.tasks[task_id]
    rows = view.rows_by_task.get(task_id, [])
    outcomes_block: Block = (
        _present_task_rows(view, task_id, rows) if rows else Paragraph("No row was assigned.", style="absent")
    )
    sections = [BlockGroup("outcomes", task_id, [outcomes_block])]
    if audit_trails := [build_audit_trail(view, row) for row in rows if has_audit_trail(view, row)]:
        sections.append(BlockGroup("attempts", "Attempts", audit_trails))
    definitions = DefinitionList(list(_iter_task_definitions(view, task)))
    sections.append(BlockGroup("task", "The task", [definitions, *iter_artifact_blocks(view, [task])]))
    return Page(view.get_task_link(task_id).page, task_id, sections, parent="tasks")


def _iter_task_blocks(view: BundleView) -> Iterator[Block | Page]:
    yield from iter_matrix_blocks(view)
    note = "One line for each assignment, with its outcome and the record that gives it."
    yield view.present_table("rows", "Every row", ROW_WORDING, note, max_visible_rows=0)
    yield from iter_family_pages(view)
    for task_id in sorted(view.tournament.tasks):
        yield _build_task_page(view, task_id)


TASKS_SECTION = SectionDefinition("tasks", "Tasks", _iter_task_blocks)
