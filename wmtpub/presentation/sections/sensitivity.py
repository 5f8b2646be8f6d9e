"""The decision under other imputations and other thresholds, and the amendments (§8.3, §9.4)."""

from collections.abc import Iterator

from wmtpub.model import record_types
from wmtpub.presentation.blocks import Block, BlockGroup, DefinitionList, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.estimates import INTERVAL_WORDING
from wmtpub.presentation.sentences import IMPUTATION_WORDING

_IMPUTATIONS_TABLE_WORDING = {
    "imputation": "Reading",
    "families": "Families",
    "difference": "Difference",
    **INTERVAL_WORDING,
    "indicated": "Indicated",
    **IMPUTATION_WORDING,
}
_THRESHOLDS_WORDING = {
    "threshold": "Threshold",
    "in_force": "In force",
    "tried": "Tried",
    "indicated": "Indicated",
    "indicated_in_role": "Indicated ({role})",
    "workflow": "Workflow",
    "same": "Same",
    "non_inferior": "Non-inferior",
}


def _iter_imputation_blocks(view: BundleView) -> Iterator[Block]:
    for comparison in view.results["comparisons"]:
        role = comparison["role"]
        if len(comparison["readings"]) == 1:
            note = "Every row has an outcome, so there is one reading."
        else:
            note = "The first reading gives the estimate. A decision stands only if all of them agree."
        title = view.qualify_title(role, f"{comparison['high']} minus {comparison['low']}")
        yield view.present_table(view.qualify_name(role, "readings"), title, _IMPUTATIONS_TABLE_WORDING, note)


def _iter_threshold_blocks(view: BundleView) -> Iterator[Block]:
    if not view.results.get("sensitivity"):
        return
    yield Paragraph(
        "What the rule indicates stays the same under ",
        view.present_value("sensitivity.same"),
        " of ",
        view.present_value("sensitivity.tried"),
        " changes of one threshold.",
    )
    yield view.present_table(
        "sensitivity",
        "The rule with one threshold moved",
        _THRESHOLDS_WORDING,
        "Intervals are taken at face value. The values tried are fixed by wmtpub or by an amendment.",
    )


def _iter_amendment_blocks(view: BundleView) -> Iterator[Block]:
    for amendment_number, amendment in enumerate(view.tournament.get_records(record_types.AMENDMENT), 1):
        amendment_fields = amendment.fields
        definitions = [
            ("Changes", Paragraph(view.present_value(f"amendment-{amendment_number}.changes"))),
            ("Units", Paragraph(amendment_fields["units"])),
            ("Rationale", Paragraph(amendment_fields["rationale"])),
            ("Consequence", Paragraph(amendment_fields["consequence"])),
            ("Owner", Paragraph(amendment_fields["owner"])),
        ]
        yield BlockGroup(
            f"amendment-{amendment_number}",
            f"Amendment of {amendment_fields['date']}",
            [DefinitionList(definitions)],
        )


IMPUTATIONS_SECTION = SectionDefinition(
    "readings", "Rows with no outcome", _iter_imputation_blocks, ("comparisons",)
)
THRESHOLD_SENSITIVITY_SECTION = SectionDefinition(
    "sensitivity",
    "Sensitivity",
    _iter_threshold_blocks,
    ("sensitivity",),
    "There is no decision for a threshold to change.",
)
AMENDMENTS_SECTION = SectionDefinition(
    "amendments", "Amendments", _iter_amendment_blocks, empty_message="The plan has no amendment."
)
