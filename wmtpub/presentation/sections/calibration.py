"""The rule's false-claim rates on simulated studies of this design (§7.3, §10)."""

from collections.abc import Iterator

from wmtpub.catalog.sections.calibration import get_calibrations_by_name
from wmtpub.model.results import CalibrationResultDict
from wmtpub.presentation.blocks import Block, BlockGroup, BulletList, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition

_CLAIMS_WORDING = {
    "claim": "Claim",
    "status": "Calibration",
    "worst_rate": "Worst false-claim rate",
    "worst_error": "Monte Carlo error",
    "reachable": "Within this design's reach",
    "claim.superiority": "One is better",
    "claim.equivalence": "They are equivalent",
    "claim.non_inferiority": "The challenger is no worse",
    "claim.reliability": "One is more reliable, or neither",
}
_SCENARIOS_WORDING = {
    "scenario": "Scenario",
    "mean_width": "Mean width",
    "rate": "{outcome}",
    "rate_error": "{outcome}, error",
    "scenario.default": "the defaults",
}


def _iter_design_blocks(view: BundleView, name: str, calibration: CalibrationResultDict) -> Iterator[Block]:
    family_count = view.present_value(f"{name}.families")
    if not calibration["endpoints"]:
        yield Paragraph(
            "No claim can rest on fewer than ",
            view.present_value(f"{name}.fewest-families"),
            " families, and this design has ",
            family_count,
            ".",
        )
        return
    yield Paragraph(
        "The whole rule, with the ",
        view.present_value(f"{name}.method"),
        " interval, was run on ",
        view.present_value(f"{name}.draws"),
        " simulated studies in each of ",
        view.present_value(f"{name}.scenarios"),
        " scenarios, for this design of ",
        family_count,
        " families. A claim may be made only if, in its worst scenario, it was made falsely in at most ",
        view.present_value(f"{name}.bound"),
        " of them.",
    )
    yield view.present_table(name, "Which claims this design may make", _CLAIMS_WORDING)
    for endpoint in sorted(calibration["endpoints"]):
        yield view.present_table(
            f"{name}.{endpoint}",
            f"Every simulated scenario for {endpoint}",
            _SCENARIOS_WORDING,
            "Coverage, width, power, and the rate of each outcome and each false claim, with Monte Carlo "
            "errors.",
            max_visible_rows=0,
        )


def _iter_calibration_blocks(view: BundleView) -> Iterator[Block]:
    calibrations = get_calibrations_by_name(view)
    for name, calibration in calibrations.items():
        design_blocks = _iter_design_blocks(view, name, calibration)
        if len(calibrations) == 1:
            yield from design_blocks
            continue
        comparison_list = BulletList([Paragraph(comparison) for comparison in calibration["for"]])
        comparisons_group = BlockGroup(
            f"{name}-uses", "The comparisons that it covers", [comparison_list], is_collapsed=True
        )
        design_label = "workflow steps" if calibration["workflow"] else "finals"
        yield BlockGroup(
            name,
            f"For {design_label} of {calibration['families']:,} families",
            [*design_blocks, comparisons_group],
        )


CALIBRATION_SECTION = SectionDefinition(
    "calibration",
    "Calibration",
    _iter_calibration_blocks,
    ("calibration",),
    empty_message="No pair is compared, so no claim needs calibration.",
)
