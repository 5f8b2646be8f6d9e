"""The `contract` analysis: the challenger's gain compared with the declared margin, and its budgets."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_interval_columns,
    build_text_column,
    build_text_value,
)
from wmtpub.catalog.statements import Statement, VerdictTerm, build_statement
from wmtpub.model.results import ContractResultBudgetDict, ContractResultDict

OUTCOME_TERMS = {
    "score": VerdictTerm("mean score"),
    "passed": VerdictTerm("rate of passed rows"),
    "accepted": VerdictTerm("rate of accepted patches"),
}


def _build_verdict_statement(contract: ContractResultDict) -> Statement:
    key = f"verdict.{contract['verdict']}"
    challenger = contract["challenger"]
    incumbent = contract["incumbent"]
    margin = f"{contract['margin']:g}"
    match contract["verdict"]:
        case "clears" | "falls-short":
            verdict = VerdictTerm(formats.format_identifier(contract["verdict"]))
            return build_statement(
                key, challenger=challenger, verdict=verdict, margin=margin, incumbent=incumbent
            )
        case "unresolved":
            return build_statement(
                key,
                challenger=challenger,
                margin=margin,
                incumbent=incumbent,
                verdict=VerdictTerm("unresolved"),
            )
        case "barred":
            return build_statement(
                key, verdict=VerdictTerm("rules out"), incumbent=incumbent, challenger=challenger
            )


def build_contract_statement(contract: ContractResultDict, registration: str) -> Statement:
    """State the verdict of `contract`, as retrospective unless `registration` is "frozen"."""
    if bounds := contract["interval"]:
        lower_bound, upper_bound = bounds
        interval = build_statement(
            "interval.bounded", lower_bound=f"{lower_bound:.2f}", upper_bound=f"{upper_bound:.2f}"
        )
    else:
        interval = build_statement("interval.unbounded")
    retrospective_clause = None
    if registration != "frozen":
        retrospective_clause = build_statement("contract.retrospective", verdict=VerdictTerm("retrospective"))
    return build_statement(
        "contract.headline",
        verdict=_build_verdict_statement(contract),
        outcome=OUTCOME_TERMS[contract["outcome"]],
        difference=f"{contract['difference']:+.2f}",
        interval=interval,
        retrospective=retrospective_clause,
    )


def _build_gain_table(scope: AnalysisScope, contract: ContractResultDict) -> CatalogTable:
    columns = [
        build_text_column("challenger", [contract["challenger"]]),
        build_text_column("incumbent", [contract["incumbent"]]),
        build_count_column("families", [contract["families"]]),
        build_column("difference", formats.format_signed_points, [contract["difference"]]),
        *build_interval_columns("interval", formats.format_points, [contract["interval"]]),
        build_column("margin", formats.format_decimal, [contract["margin"]]),
    ]
    return scope.build_table(MAIN_TABLE, columns)


def _build_budgets_table(scope: AnalysisScope, budgets: Sequence[ContractResultBudgetDict]) -> CatalogTable:
    columns = [
        build_text_column("budget", (build_statement(f"budget.{budget['name']}") for budget in budgets)),
        build_column("limit", formats.format_points, (budget["limit"] for budget in budgets)),
        build_column("used", formats.format_points, (budget["used"] for budget in budgets)),
        build_column("within", formats.format_pass_fail, (budget["within"] for budget in budgets)),
    ]
    return scope.build_table("budgets", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the headline and the tables of each role's contract in `bundle`."""
    for contract in bundle.results.get("contract") or ():
        scope = AnalysisScope(bundle, "contract", contract["role"])
        headline = build_contract_statement(contract, bundle.results["registration"])
        yield build_text_value(scope.qualify_name("headline"), headline)
        yield _build_gain_table(scope, contract)
        if contract["budgets"]:
            yield _build_budgets_table(scope, contract["budgets"])
