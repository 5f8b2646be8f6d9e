"""The resources spent for each accepted patch."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog.companions.economics import FORMATTER_BY_RESOURCE
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.model.results import EconomicsResultCandidateDict
from wmtpub.presentation.blocks import Block
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import IntervalChart
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView
from wmtpub.presentation.sections.companions.interval_charts import build_bar_estimate, build_interval_chart

_RESOURCES_WORDING = {
    "rows": "Rows",
    "accepted": "Patches",
    "unreviewed": "Not reviewed",
    "cost": "US dollars",
    "tokens": "Tokens",
    "seconds": "Seconds",
    "review_minutes": "Minutes of review",
    "repair_minutes": "Minutes of repair",
}
_NOTE_BY_BASIS = {
    "maintainers": "A patch counts if maintainers accepted it.",
    "acceptable": "A patch counts if it met the plan's bar for an acceptable row.",
    "tests": "A patch counts if it passed the tests. No maintainer reviewed it.",
}


def _build_chart(candidates: Sequence[EconomicsResultCandidateDict]) -> IntervalChart:
    """Chart the first resource that is known for any of `candidates`."""
    resource = next(
        resource
        for resource in FORMATTER_BY_RESOURCE
        if any(candidate[resource] is not None for candidate in candidates)
    )
    formatter = FORMATTER_BY_RESOURCE[resource]
    estimates = [
        build_bar_estimate(candidate["id"], candidate[resource], formatter) for candidate in candidates
    ]
    return build_interval_chart(f"{_RESOURCES_WORDING[resource]} for each accepted patch", estimates)


def _iter_economics_blocks(view: BundleView) -> Iterator[Block]:
    for economics_result in view.results.get("economics") or ():
        analysis = AnalysisView(view, "economics", economics_result["role"])
        note = (
            f"{_NOTE_BY_BASIS[economics_result['basis']]} Every attempt is paid for, failures too. "
            "A dash means that some part is unknown."
        )
        yield from analysis.iter_figure_and_table(
            analysis.present_table(MAIN_TABLE, "What each accepted patch took", _RESOURCES_WORDING, note),
            "The price of an accepted patch",
            _build_chart(economics_result["candidates"]),
            "The highest mean score comes first.",
        )


ECONOMICS_SECTION = SectionDefinition(
    "economics", "For each accepted patch", _iter_economics_blocks, ("economics",)
)
