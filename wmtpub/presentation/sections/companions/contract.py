"""The decision contract: whether the challenger's gain exceeds the declared margin within its budgets."""

from collections.abc import Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.companions.contract import OUTCOME_TERMS
from wmtpub.catalog.companions.scope import MAIN_TABLE
from wmtpub.core.protocol.report_settings import get_report_settings
from wmtpub.model.results import ContractResultDict
from wmtpub.presentation import companion_sentences
from wmtpub.presentation.blocks import Block, BulletList, DefinitionList, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition
from wmtpub.presentation.charts import ChartEstimate, IntervalChart
from wmtpub.presentation.sections.companions.analysis_view import AnalysisView

_GAIN_WORDING = {
    "challenger": "Challenger",
    "incumbent": "Incumbent",
    "families": "Families",
    "difference": "Gain",
    "margin": "Margin",
}
_BUDGETS_WORDING = {
    "budget": "Budget",
    "limit": "Limit",
    "used": "Used",
    "within": "Result",
    "budget.cost": "US dollars",
    "budget.seconds": "Seconds",
    "budget.tokens": "Tokens",
}


def _iter_gain_blocks(analysis: AnalysisView, contract: ContractResultDict) -> Iterator[Block]:
    table = analysis.present_table(
        MAIN_TABLE,
        "The gain and the useful margin",
        _GAIN_WORDING,
        candidate_keys=("challenger", "incumbent"),
    )
    gain = contract["difference"]
    chart = IntervalChart(
        f"Gain in the {OUTCOME_TERMS[contract['outcome']].text}, in points",
        [ChartEstimate("", gain, contract["interval"], formats.format_signed_points(gain))],
        threshold_line=(contract["margin"], f"useful margin of {formats.format_decimal(contract['margin'])}"),
        direction_labels=(f"{contract['incumbent']} ahead", f"{contract['challenger']} ahead"),
    )
    note = (
        f"The gain clears the margin only if its whole {analysis.bundle.confidence_level} interval lies "
        "beyond it."
    )
    yield from analysis.iter_figure_and_table(table, "Is the gain useful?", chart, note)


def _list_contract_terms(view: BundleView, contract: ContractResultDict) -> list[tuple[str, Paragraph]]:
    settings = get_report_settings(view.plan)["contract"]
    text_by_label = {
        "Decision": settings.get("decision"),
        "Work": settings.get("work"),
        "Access": settings.get("access"),
        "Supervision": settings.get("supervision"),
        "Repositories": ", ".join(settings.get("repositories", ())),
        "Untested": ", ".join(contract["untested"]),
    }
    return [(label, Paragraph(text)) for label, text in text_by_label.items() if text]


def _iter_contract_blocks(view: BundleView) -> Iterator[Block]:
    for contract in view.results.get("contract") or ():
        analysis = AnalysisView(view, "contract", contract["role"])
        headline = view.present_sentence(
            analysis.qualify_name("headline"), companion_sentences.CONTRACT_WORDING
        )
        yield Paragraph(headline, style="caution" if contract["verdict"] == "barred" else "")
        if remarks := companion_sentences.format_contract_remarks(contract):
            yield BulletList([Paragraph(remark) for remark in remarks])
        yield from _iter_gain_blocks(analysis, contract)
        if analysis.has_table("budgets"):
            yield analysis.present_table(
                "budgets", "The challenger's mean spending on a row", _BUDGETS_WORDING
            )
        if contract_terms := _list_contract_terms(view, contract):
            yield DefinitionList(contract_terms)


CONTRACT_SECTION = SectionDefinition(
    "contract", "The decision contract", _iter_contract_blocks, ("contract",)
)
