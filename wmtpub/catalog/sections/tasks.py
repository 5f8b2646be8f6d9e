"""Every row of the study, and the rows and digests of each task."""

from collections.abc import Iterator

from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import CatalogEntry, CatalogTable, build_text_column
from wmtpub.catalog.row_columns import (
    DEFAULT_CELL_VALUES,
    build_artifact_digest_value,
    build_record_digest_value,
    build_row_columns,
)
from wmtpub.catalog.sections.row_lineage import (
    has_audit_trail,
    iter_lineage_entries,
    iter_withheld_artifact_values,
)


def get_task_table_name(bundle: BundleData, task: str) -> str:
    """Return the name of the table of the rows of `task` in `bundle`."""
    return f"task.{bundle.task_slugs[task]}.rows"


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the table of every row of `bundle`, then the entries of each task."""
    tasks = bundle.tournament.tasks
    rows = [row for task_id in sorted(tasks) for row in bundle.rows_by_task.get(task_id, ())]
    outcomes_table = CatalogTable("rows", build_row_columns(bundle, rows))
    task_columns = [
        build_text_column("task", (row.slot.task for row in rows)),
        build_text_column("family", (row.family for row in rows)),
    ]
    yield CatalogTable("rows", [*task_columns, *outcomes_table.columns]).drop_default_columns()

    first_row_index = 0
    for task_id in sorted(tasks):
        task = tasks[task_id]
        yield build_record_digest_value(task)
        yield from map(build_artifact_digest_value, task.fields.get("digests", {}).values())
        yield from iter_withheld_artifact_values(bundle, [task])
        if task_rows := bundle.rows_by_task.get(task_id):
            row_indexes = range(first_row_index, first_row_index + len(task_rows))
            first_row_index = row_indexes.stop
            task_table = outcomes_table.select_rows(get_task_table_name(bundle, task_id), row_indexes)
            yield task_table.drop_default_columns(DEFAULT_CELL_VALUES)
            for row in task_rows:
                if has_audit_trail(bundle, row):
                    yield from iter_lineage_entries(bundle, row)
