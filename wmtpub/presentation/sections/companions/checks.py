"""The runs that passed every named check, and the checks that failed."""

from collections.abc import Iterator

from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.model.results import CheckResultDict
from wmtpub.presentation.blocks import Block
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView, build_collapsed_group
from wmtpub.presentation.sections.companions.interval_charts import build_interval_chart, build_rate_estimate

_COMPLETION_WORDING = {"runs": "Valid runs", "completed": "Completed", "rate": "Rate"}
_CHECKS_WORDING = {"check": "Check", "runs": "Runs", "failed": "Failed"}
_FAILURES_WORDING = {"repetition": "Repetition", "checks": "Failed checks"}


def _format_truncation_note(row_count: int, total_count: int) -> str:
    return f"The first {row_count:,} of {total_count:,}." if row_count < total_count else ""


def _iter_role_blocks(analysis: AnalysisView, result: CheckResultDict) -> Iterator[Block]:
    total_counts = result["totals"]
    note = "A run is completed if it passed every check."
    yield analysis.present_table(MAIN_TABLE, "Runs that passed every check", _COMPLETION_WORDING, note)

    note = _format_truncation_note(len(result["checks"]), total_counts["checks"])
    estimates = [
        build_rate_estimate(check["id"], check["failed"], check["runs"]) for check in result["checks"]
    ]
    yield from analysis.iter_figure_and_table(
        analysis.present_table("ids", "By check", _CHECKS_WORDING, note),
        "Which checks fail",
        build_interval_chart("Percent of runs that failed it", estimates),
        "Over all candidates.",
    )

    note = _format_truncation_note(len(result["tasks"]), total_counts["tasks"])
    yield build_collapsed_group(
        analysis.present_table("tasks", "Completed runs by task", _COMPLETION_WORDING, note)
    )

    if analysis.has_table("failures"):
        note = _format_truncation_note(len(result["failures"]), total_counts["failures"])
        yield build_collapsed_group(
            analysis.present_table("failures", "Each run that failed a check", _FAILURES_WORDING, note)
        )


def _iter_check_blocks(view: BundleView) -> Iterator[Block]:
    for result in view.results.get("checks") or ():
        yield from _iter_role_blocks(AnalysisView(view, "checks", result["role"]), result)


CHECKS_SECTION = SectionDefinition("checks", "Named checks", _iter_check_blocks, ("checks",))
