"""The `unscored` analysis: row counts by state for the tasks that no grader scores and no mean includes."""

from collections import Counter, defaultdict

from wmtpub.core.analysis.companions import measures
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.model.enums import Stage
from wmtpub.model.results import UnscoredResultDict
from wmtpub.model.row_status import RowStatus

UNSCORED_STATES = ("completed", "invalid", "unchecked", "not-run")


def _classify_row(row: Row, thresholds: Thresholds) -> str:
    """Return the entry of `UNSCORED_STATES` for `row`.

    A pass under `thresholds` means only that the artifact exists and is well formed.
    """
    if row.status in (RowStatus.SCORED, RowStatus.FAILED):
        return "completed" if measures.has_passed_tests(row, thresholds) else "invalid"
    attempt = row.counted_result.attempt
    if attempt and attempt.fields.get("detail") == "unscored":
        return "unchecked"
    return "not-run"


def analyze_unscored(context: AnalysisContext) -> UnscoredResultDict | None:
    """Count the final rows of the unscored tasks in `context`.

    Return None if no task is unscored and the plan does not declare `unscored`.
    """
    tasks = context.tournament.unscored_tasks
    if not tasks and not get_report_settings(context.plan).get("unscored"):
        return None
    counts_by_candidate: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in context.tournament.rows:
        if row.slot.task in tasks and row.slot.stage == Stage.FINAL:
            counts_by_candidate[row.slot.candidate][_classify_row(row, context.plan.thresholds)] += 1
    return {
        "tasks": sorted(tasks),
        "candidates": [
            {"id": candidate, "rows": {state: state_counts[state] for state in UNSCORED_STATES}}
            for candidate, state_counts in sorted(counts_by_candidate.items())
        ],
    }
