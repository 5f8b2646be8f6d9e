"""The claims that the evidence does not support, and the thresholds that differ from the defaults."""

from collections.abc import Iterator

from wmtpub.catalog.formats import format_identifier
from wmtpub.model.results import ComparisonResultDict
from wmtpub.presentation.blocks import Block, BulletList, PageLink, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.util.text import format_count_with_noun
from wmtpub.verify.evidence_descriptions import MISSING_EVIDENCE_DESCRIPTIONS

_DEPARTURES_WORDING = {"threshold": "Threshold", "default": "Default", "in_force": "In force"}


def _iter_decision_limitations(comparison: ComparisonResultDict) -> Iterator[str]:
    high_candidate, low_candidate = comparison["high"], comparison["low"]
    match comparison["decision"]:
        case "winner":
            lower_bound, _ = comparison["interval"]
            if not comparison["bounded"] or lower_bound <= comparison["margin"]:
                yield (
                    f"That the true advantage of {high_candidate} exceeds the margin. The interval reaches "
                    "below it."
                )
        case "operational-selection":
            (selected_candidate,) = comparison["selected"]
            yield f"That {selected_candidate} is better. A gate chose it."
        case "co-winners":
            yield (
                f"That {high_candidate} and {low_candidate} are the same. Here they differ by too little to "
                "matter."
            )
        case "no-winner":
            yield f"Using either {high_candidate} or {low_candidate} in this role."
        case "inconclusive":
            yield f"That {high_candidate} is better than {low_candidate}, or that the two are equal."


def _iter_unsupported_claims(view: BundleView) -> Iterator[str]:
    evidence = view.results["evidence"]
    comparisons = view.results["comparisons"]
    if evidence["scripted"]:
        yield "Anything about a real model. A script gave the answers."
    elif evidence["synthetic"]:
        yield "Anything about a real agent. These results are synthetic."
    for comparison in comparisons:
        yield from _iter_decision_limitations(comparison)
    compared_roles = {comparison["role"] for comparison in comparisons}
    if any(all_pairs["role"] not in compared_roles for all_pairs in view.results["field"]):
        yield "A ranking. Candidates in one group may well change places on other tasks."
    if len(comparisons) > 1:
        yield "One conclusion across roles. Each role is a decision of its own."
    if view.results["registration"] != "frozen":
        yield "A confirmatory claim. The plan may have been chosen with the results in view."
    else:
        yield (
            "The date of the freeze. It is the authors' claim until you check its digest or time stamp "
            "against an outside record."
        )
    yield "A claim about other work. The results describe these tasks, not software work at large."
    yield "A claim about a model alone. A candidate also has its harness, tools and limits."


def _iter_limitation_blocks(view: BundleView) -> Iterator[Block]:
    evidence = view.results["evidence"]
    # `dict.fromkeys` removes duplicates and preserves the order.
    unique_claims = dict.fromkeys(_iter_unsupported_claims(view))
    yield BulletList([Paragraph(claim) for claim in unique_claims])
    if evidence["lacks"]:
        missing_evidence = "; ".join(MISSING_EVIDENCE_DESCRIPTIONS[code] for code in evidence["lacks"])
        yield Paragraph(
            f"Of the evidence that the full protocol asks for, the bundle lacks: {missing_evidence}."
        )
    if evidence["sandbox_lacks"]:
        missing_guarantees = ", ".join(map(format_identifier, evidence["sandbox_lacks"]))
        yield Paragraph(f"The sandbox did not guarantee: {missing_guarantees}.", style="caution")
    for privilege, task_count in sorted(evidence["task_exceptions"].items()):
        privilege_description = "run as root" if privilege == "root" else "reach the network"
        yield Paragraph(
            f"The plan lets {format_count_with_noun(task_count, 'task')} {privilege_description}.",
            style="caution",
        )
    if "notices" in view.catalog.tables:
        yield Paragraph(
            "The import found things that bear on these results. ",
            PageLink("Read its notices.", "verify", "notices"),
        )


def _iter_departure_blocks(view: BundleView) -> Iterator[Block]:
    if "departures" in view.catalog.tables:
        yield view.present_table(
            "departures",
            f"Changed from the {view.plan.profile} profile",
            _DEPARTURES_WORDING,
            "A dash means that the gate is off.",
        )


LIMITATIONS_SECTION = SectionDefinition(
    "limits", "What this evidence does not support", _iter_limitation_blocks, ("evidence", "comparisons")
)
DEPARTURES_SECTION = SectionDefinition(
    "departures", "Thresholds that differ from the defaults", _iter_departure_blocks, ("evidence",)
)
