"""The reproduction checklist: the items that the bundle shows, and the items that the authors only state."""

from collections import Counter
from collections.abc import Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.companions.checklist import STATUS_LABELS
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.presentation.blocks import Block
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_bar_estimate, build_interval_chart

_CHECKLIST_WORDING = {
    "item": "Item",
    "status": "Status",
    "author_note": "The authors say",
    "item.revision": "The benchmark's revision and selection are frozen.",
    "item.selection": "The selection is balanced as declared.",
    "item.provenance": "The sources' addresses and retrieval time are recorded.",
    "item.schemas": "Every record passes its schema.",
    "item.pins": "Sources, images and runtimes are pinned.",
    "item.grader": "Each grader is named by digest.",
    "item.matrix": "Models, harnesses, effort and limits are published.",
    "item.preserved": "Patches, grader output and retries are preserved.",
    "item.workspace": "Changes outside the task are checked.",
    "item.failures": "Task failures are told apart from invalid runs.",
    "item.reference": "A known-good solution passed each grader.",
    "item.subsets": "Subsets are reported apart.",
    "item.counts": "Every rate has its counts.",
    "item.populations": "Analysis populations are identified.",
    "item.regressions": "Every regression is specified.",
    "item.unscored": "Unscored tasks are outside the aggregate.",
    "item.exclusions": "Exclusions, reruns and revisions are documented.",
    "item.interests": "Competing interests are disclosed.",
}


def _iter_checklist_blocks(view: BundleView) -> Iterator[Block]:
    checklist_items = view.results.get("checklist")
    if not checklist_items:
        return
    analysis = AnalysisView(view, "checklist")
    note = "Verifying recomputes what is shown. It cannot check what is stated."
    status_counts = Counter(item["status"] for item in checklist_items)
    estimates = [
        build_bar_estimate(label, status_counts[status], formats.format_count)
        for status, label in STATUS_LABELS.items()
        if status_counts[status]
    ]
    yield from analysis.iter_figure_and_table(
        analysis.present_table(MAIN_TABLE, "Reproduction checklist", _CHECKLIST_WORDING, note),
        "The checklist at a glance",
        build_interval_chart("Items", estimates),
        "How many items have each status.",
    )


CHECKLIST_SECTION = SectionDefinition(
    "checklist", "Could it be reproduced?", _iter_checklist_blocks, ("checklist",)
)
