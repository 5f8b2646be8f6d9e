"""The steps from the rows to each decision: screening, role gates, the rule and the workflow's gates."""

from collections.abc import Iterator

from wmtpub.catalog.sections.rule import has_actor_costs, list_gated_finalists
from wmtpub.model.enums import Stage
from wmtpub.presentation.blocks import Block, BulletList, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.estimates import COUNTS_NOTE, INTERVAL_WORDING, SUMMARY_WORDING
from wmtpub.presentation.sentences import FINDING_WORDING, format_decision_reasons

_RULE_WORDING = {
    "condition": "Question",
    "value": "Found",
    "requirement": "Needs",
    "passed": "Answer",
    "condition.advantage": "Does the advantage reach the margin?",
    "condition.interval_above_zero": "Is the interval's low end above zero?",
    "condition.interval_in_band": "Is its farther end inside the equivalence band?",
    "condition.holm": "Does the pair survive Holm's adjustment?",
    "condition.reliability_gap": "Does the gap in unacceptable rate reach its margin?",
    "condition.reliability_beyond_zero": "Is that gap's interval clear of zero?",
    "condition.reliability_in_band": "Is its farther end inside the reliability band?",
    "condition.cost_ratio": "Is the ratio of costs low enough?",
    "condition.non_inferiority": "Is the challenger's lower bound high enough?",
}
_GATES_WORDING = {
    "candidate": "Candidate",
    "condition": "Gate",
    "value": "Found",
    "requirement": "Needs",
    "passed": "Result",
    "condition.quarantines": "Quarantined rows",
    "condition.severe_defects": "High or critical defects",
    "condition.integrity": "Integrity violations",
    "condition.recurrences": "Past defects that came back",
    "condition.mean": "Mean score",
    "condition.automated": "Mean automated points",
    "condition.acceptable_rate": "Acceptable first attempts, in percent",
    "condition.lower_tail": "Mean of the lowest families",
}
_SCREENING_WORDING = {
    "candidate": "Candidate",
    "outcome": "Outcome",
    "tie_break_mean": "Tie-break mean",
    **SUMMARY_WORDING,
}
_STRATUM_WORDING = {"worker": "Worker", "role": "Role"}
_STEPS_WORDING = {
    **_STRATUM_WORDING,
    "step": "Step",
    "families": "Families",
    "difference": "Difference",
    **INTERVAL_WORDING,
    "lower_bound": "Lower bound",
    "completion": "Change in completion",
    "severe_defects": "Severe defects",
    "passed": "Result",
}
_ARMS_WORDING = {**_STRATUM_WORDING, "arm": "Arm", **SUMMARY_WORDING}
_ACTORS_WORDING = {**_STRATUM_WORDING, "arm": "Arm", "actor": "Actor", "calls": "Requests", "cost": "Cost"}


def _iter_rule_blocks(view: BundleView) -> Iterator[Block]:
    comparisons = view.results["comparisons"]
    if comparisons:
        yield Paragraph(
            "If both candidates pass the role gates, a winner needs a yes to the first two "
            "questions below, and co-winners need a yes to the third. Either claim must also be calibrated, "
            "and must hold however the rows with no outcome are read."
        )
    for comparison in comparisons:
        role = comparison["role"]
        title = view.qualify_title(role, f"{comparison['high']} against {comparison['low']}")
        yield view.present_table(view.qualify_name(role, "rule"), title, _RULE_WORDING)
        yield Paragraph("The decision: ", view.present_value(view.qualify_name(role, "decision")), ".")
        yield BulletList([Paragraph(reason) for reason in format_decision_reasons(comparison)])


def _iter_gate_blocks(view: BundleView) -> Iterator[Block]:
    for role in view.plan.get_roles(Stage.FINAL):
        if list_gated_finalists(view, role):
            yield view.present_table(
                view.qualify_name(role, "gates"),
                view.qualify_title(role, "Each candidate at each gate"),
                _GATES_WORDING,
                "One failed gate bars a candidate, whatever its mean. A dash means that the evidence "
                "cannot show it.",
                links={"candidate": view.get_candidate_link},
            )


def _iter_screening_blocks(view: BundleView) -> Iterator[Block]:
    for screening in view.results["screening"]:
        name = view.qualify_name(screening["role"], "screening")
        yield Paragraph(view.present_sentence(name, FINDING_WORDING))
        yield view.present_table(
            name,
            view.qualify_title(screening["role"], "Screening"),
            _SCREENING_WORDING,
            "Screening only chooses the finalists. None of its scores enters the final estimate.",
            links={"candidate": view.get_candidate_link},
        )


def _iter_workflow_blocks(view: BundleView) -> Iterator[Block]:
    workflow = view.results.get("workflow")
    if not workflow:
        return
    yield Paragraph(
        "Arm A dispatches directly, arm B plans first, and arm C adds an advisor. Planning must be ahead by "
        "its margin with an interval above zero. The advisor is considered only after that, and its lower "
        "bound must be above minus its margin. Neither may lose completion or bring a high or critical "
        "defect."
    )
    links = {"worker": view.get_candidate_link}
    yield view.present_table("workflow.steps", "Each step's gates", _STEPS_WORDING, links=links)
    yield view.present_table("workflow.arms", "Each arm", _ARMS_WORDING, COUNTS_NOTE, links=links)
    if has_actor_costs(workflow):
        yield view.present_table("workflow.actors", "What each arm spent", _ACTORS_WORDING, links=links)


DECISION_RULE_SECTION = SectionDefinition(
    "rule",
    "The rule, step by step",
    _iter_rule_blocks,
    ("comparisons",),
    "No pair is declared, so the rule does not run.",
)
GATES_SECTION = SectionDefinition(
    "gates", "Role gates", _iter_gate_blocks, ("candidates",), "No role gate applies in this study."
)
SCREENING_SECTION = SectionDefinition(
    "screening", "Screening", _iter_screening_blocks, ("screening",), "This study has no screening stage."
)
WORKFLOW_SECTION = SectionDefinition(
    "workflow", "Workflow", _iter_workflow_blocks, ("workflow",), "This study compares no workflow policies."
)
