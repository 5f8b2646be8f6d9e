"""The admission checks of each task's evaluator, and the regrades after a defect (§6.3, §9.4)."""

from collections.abc import Iterator

from wmtpub.catalog.sections.evaluators import find_admission_results
from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition

_CHECKS_WORDING = {
    "task": "Task",
    "tier": "Tier",
    "strength": "Wrong patches",
    "check_runs": "{check}",
    "absent": "Lacks",
}
_REGRADES_WORDING = {
    "task": "Task",
    "defect": "Defect",
    "candidate": "Candidate",
    "repetition": "Repetition",
    "before": "Before",
    "after": "After",
}


def _iter_evaluator_blocks(view: BundleView) -> Iterator[Block]:
    if find_admission_results(view) is None:
        return
    yield Paragraph(
        view.present_value("evaluators.admitted"),
        " of ",
        view.present_value("evaluators.tasks"),
        " evaluators were shown to fail the untouched code and pass the reference solution (tier 1). ",
        view.present_value("evaluators.complete"),
        " also have every further check, such as refusing wrong patches and accepting another valid "
        "one (tier 2).",
    )
    yield view.present_table(
        "evaluators",
        "Checks of each evaluator",
        _CHECKS_WORDING,
        "Runs with the right verdict, out of all runs of that check.",
        links={"task": view.get_task_link},
    )
    if "regrades" in view.catalog.tables:
        yield view.present_table(
            "regrades",
            "Grades under a corrected evaluator",
            _REGRADES_WORDING,
            "The same patches, out of 100.",
            links={"task": view.get_task_link, "candidate": view.get_candidate_link},
        )


EVALUATORS_SECTION = SectionDefinition(
    "evaluators",
    "Evaluator checks",
    _iter_evaluator_blocks,
    ("evaluators",),
    "The bundle holds no record of a task's admission, in which its evaluator is tested.",
)
