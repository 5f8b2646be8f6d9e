"""Rows with no grade, rows with several attempts, and evaluator defects (§9)."""

from collections.abc import Iterator

from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.row_wording import ROW_WORDING

_MAX_VISIBLE_ROWS = 500

_CAUSES_WORDING = {**ROW_WORDING, "cause": "Cause", "rows": "Rows", "assigned": "Of assigned"}
_FAILURES_WORDING = {**ROW_WORDING, "cause": "Cause", "detail": "Detail"}
_ATTEMPTS_WORDING = {**ROW_WORDING, "kind": "Kind", "counted": "Counts"}
_DEFECTS_WORDING = {**ROW_WORDING, "defect": "Defect", "remedy": "Remedy"}


def _iter_failure_blocks(view: BundleView) -> Iterator[Block]:
    if "failures" not in view.catalog.tables:
        return
    ungraded_count = view.present_value("ungraded")
    verb = "has" if ungraded_count.raw_value == 1 else "have"
    yield Paragraph(
        ungraded_count,
        " of ",
        view.present_value("assigned"),
        f" assigned rows {verb} no grade. A failed row is the candidate's own doing and counts as 0. A "
        "missing row has no outcome on record and also counts as 0. An invalid row is a fault of the "
        "evaluator or the infrastructure, and is left out.",
    )
    links = {"task": view.get_task_link, "candidate": view.get_candidate_link}
    yield view.present_table("failure-causes", "Why rows have no grade", _CAUSES_WORDING, links=links)
    yield view.present_table(
        "failures", "Rows with no grade", _FAILURES_WORDING, links=links, max_visible_rows=_MAX_VISIBLE_ROWS
    )


def _iter_attempt_blocks(view: BundleView) -> Iterator[Block]:
    if "attempts" not in view.catalog.tables:
        return
    if view.tournament.is_imported:
        counting_rule_text = (
            "Only an invalid attempt may be replaced, so the earliest that is not invalid counts."
        )
    else:
        counting_rule_text = (
            "A recovery or a repair gives the outcome. Reliability and cost stay with the first attempt."
        )
    repeated_count = view.present_value("repeated")
    row_clause = "row has" if repeated_count.raw_value == 1 else "rows have"
    yield Paragraph(repeated_count, f" {row_clause} more than one attempt. {counting_rule_text}")
    yield view.present_table(
        "attempts",
        "Every attempt of those rows",
        _ATTEMPTS_WORDING,
        links={"task": view.get_task_link, "candidate": view.get_candidate_link},
        max_visible_rows=_MAX_VISIBLE_ROWS,
    )


def _iter_defect_blocks(view: BundleView) -> Iterator[Block]:
    if "defects" in view.catalog.tables:
        yield view.present_table(
            "defects",
            "Evaluator defects and their remedies",
            _DEFECTS_WORDING,
            "No remedy lets a model try again after it has seen the task.",
            links={"task": view.get_task_link},
        )


FAILURES_SECTION = SectionDefinition(
    "failures",
    "Failures and exclusions",
    _iter_failure_blocks,
    empty_message="Every assigned row has a grade.",
)
ATTEMPTS_SECTION = SectionDefinition(
    "attempts", "Retries and repairs", _iter_attempt_blocks, empty_message="No row has a second attempt."
)
DEFECTS_SECTION = SectionDefinition(
    "defects", "Evaluator defects", _iter_defect_blocks, empty_message="No evaluator defect was declared."
)
