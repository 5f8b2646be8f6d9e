"""The `checklist` analysis: the status of each item of the reproduction checklist."""

from collections.abc import Iterator

from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import CatalogEntry, build_text_column
from wmtpub.catalog.statements import build_statement
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.model.enums import ChecklistStatus

STATUS_LABELS = {
    ChecklistStatus.SHOWN: "shown by the bundle",
    ChecklistStatus.STATED: "stated by the authors",
    ChecklistStatus.ABSENT: "not shown",
    ChecklistStatus.NOT_APPLICABLE: "does not apply",
}


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the checklist of `bundle`, with the notes that its plan declares."""
    checklist_items = bundle.results.get("checklist")
    if not checklist_items:
        return
    author_notes = get_report_settings(bundle.plan).get("checklist", {})
    columns = [
        build_text_column("item", (build_statement(f"item.{item['item']}") for item in checklist_items)),
        build_text_column("status", (STATUS_LABELS[item["status"]] for item in checklist_items)),
        build_text_column("author_note", (author_notes.get(item["item"]) for item in checklist_items)),
    ]
    yield AnalysisScope(bundle, "checklist").build_table(MAIN_TABLE, columns)
