"""Imported labels: agreement among the reference raters, and each judge's licensing conditions."""

from collections.abc import Iterator

from wmtpub.presentation.blocks import Block, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition

_STANDARD_WORDING = {"label": "Label", "items": "Items"}
_PAIRS_WORDING = {
    "first": "Rater",
    "second": "Other rater",
    "items": "Items",
    "agreement": "Same label",
    "kappa": "Cohen's kappa",
}
_JUDGES_WORDING = {
    "judge": "Judge",
    "unusable": "Unusable answers",
    "condition": "Condition",
    "value": "Value",
    "relation": "Must be",
    "threshold": "Threshold",
    "passed": "Result",
}


def _iter_rater_blocks(view: BundleView) -> Iterator[Block]:
    rater_result = view.results.get("raters")
    if not rater_result:
        return
    yield Paragraph(
        "The reference standard is the label that most reference raters gave. It covers ",
        view.present_value("raters.settled"),
        " of ",
        view.present_value("raters.items"),
        " items.",
    )
    yield view.present_table("raters.standard", "The reference standard", _STANDARD_WORDING)
    if rater_result["pairs"]:
        yield view.present_table("raters.pairs", "Agreement among the reference raters", _PAIRS_WORDING)
    if rater_result["judges"]:
        note = "An unusable answer counts as wrong."
        if any(judge["licensed"] is None for judge in rater_result["judges"]):
            note += " These labels do not record defects, so they cannot license a judge."
        yield view.present_table(
            "raters.judges", "Each judge against the licensing conditions", _JUDGES_WORDING, note
        )


RATERS_SECTION = SectionDefinition(
    "raters", "Judges against reference labels", _iter_rater_blocks, ("raters",)
)
