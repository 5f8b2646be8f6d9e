"""The `governance` analysis: Normalized Governance Improvement (NGI), with coverage and breakage rates."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.identifiers import format_title_name
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope, drop_zero_columns
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    CatalogTable,
    CatalogValue,
    build_column,
    build_count_column,
    build_interval_columns,
    build_text_column,
)
from wmtpub.catalog.statements import build_statement
from wmtpub.core.analysis.companions.governance_rows import RUN_KINDS, GovernanceRunKind
from wmtpub.core.analysis.companions.ngi import GAP_KINDS
from wmtpub.model.results import (
    GovernanceResultAgreementDict,
    GovernanceResultCandidateDict,
    GovernanceResultDict,
    GovernanceResultGateDict,
)

# The sets of runs on which each pair of candidates is compared, in row order.
COMPARISON_POOLS: tuple[Literal["common_valid", "full_pool"], ...] = ("common_valid", "full_pool")

# The run kinds that have a column even if every count is zero.
_REQUIRED_RUN_KINDS = (GovernanceRunKind.VALID, GovernanceRunKind.BROKEN)

type _Candidates = Sequence[GovernanceResultCandidateDict]


def format_signed_ratio(ratio: float) -> str:
    """Format `ratio` with three decimals, and with a plus sign if it is positive."""
    return ("+" if ratio > 0 else "") + formats.format_ratio(ratio)


def _build_candidate_column(candidates: _Candidates) -> CatalogColumn:
    return build_text_column("candidate", (candidate["id"] for candidate in candidates))


def _build_run_count_column(candidates: _Candidates, kind: GovernanceRunKind) -> CatalogColumn:
    return build_count_column(f"runs.{kind}", (candidate["runs"][kind] for candidate in candidates))


def _build_ratio_column(key: str, ratios: Iterable[float | None]) -> CatalogColumn:
    return build_column(key, formats.format_ratio, ratios)


def _iter_improvement_entries(scope: AnalysisScope, candidates: _Candidates) -> Iterator[CatalogEntry]:
    if unchecked_count := sum(candidate["unchecked"] for candidate in candidates):
        yield scope.build_value("unchecked", unchecked_count)
    optional_run_columns = [
        _build_run_count_column(candidates, kind) for kind in RUN_KINDS if kind not in _REQUIRED_RUN_KINDS
    ]
    no_headroom_column = build_count_column(
        "no_headroom", (candidate["no_headroom"] for candidate in candidates)
    )
    columns = [
        _build_candidate_column(candidates),
        build_text_column("baseline", (candidate["baseline"] for candidate in candidates)),
        *(_build_run_count_column(candidates, kind) for kind in _REQUIRED_RUN_KINDS),
        *drop_zero_columns(optional_run_columns),
        build_column("breakage", formats.format_percent, (candidate["breakage"] for candidate in candidates)),
        _build_ratio_column("mean", (candidate["mean"] for candidate in candidates)),
        *build_interval_columns(
            "interval", formats.format_ratio, [candidate["interval"] for candidate in candidates]
        ),
        _build_ratio_column("median", (candidate["median"] for candidate in candidates)),
        *drop_zero_columns([no_headroom_column]),
    ]
    yield scope.build_table(MAIN_TABLE, columns)


def _build_policies_table(scope: AnalysisScope, candidates: _Candidates) -> CatalogTable:
    columns = [
        _build_candidate_column(candidates),
        _build_ratio_column("mean", (candidate["mean"] for candidate in candidates)),
        _build_ratio_column(
            "coverage_weighted", (candidate["coverage_weighted"] for candidate in candidates)
        ),
        _build_ratio_column("penalised", (candidate["penalised"] for candidate in candidates)),
        _build_ratio_column("gate_off", (candidate["gate_off"] for candidate in candidates)),
        _build_ratio_column("detected_gates", (candidate["detected_gates"] for candidate in candidates)),
    ]
    return scope.build_table("policies", columns)


def _build_success_table(scope: AnalysisScope, candidates: _Candidates) -> CatalogTable:
    strict_success_rates = [candidate["strict_success_rate"] for candidate in candidates]
    no_regression_rates = [candidate["no_regression_rate"] for candidate in candidates]
    columns = [
        _build_candidate_column(candidates),
        _build_run_count_column(candidates, GovernanceRunKind.VALID),
        build_count_column("strict_success", (candidate["strict_success"] for candidate in candidates)),
        build_column("strict_success_rate", formats.format_percent, strict_success_rates),
        build_count_column("no_regression", (candidate["no_regression"] for candidate in candidates)),
        build_column("no_regression_rate", formats.format_percent, no_regression_rates),
    ]
    return scope.build_table("success", columns)


def iter_candidate_values(
    scope: AnalysisScope, candidate: GovernanceResultCandidateDict
) -> Iterator[CatalogValue]:
    """Yield the values of `candidate` in `scope` that authors can insert in their own text."""
    prefix = f"candidate.{scope.bundle.candidate_slugs[candidate['id']]}"
    yield scope.build_value(f"{prefix}.mean", candidate["mean"], formats.format_ratio)
    yield scope.build_value(
        f"{prefix}.coverage_weighted", candidate["coverage_weighted"], formats.format_ratio
    )
    yield scope.build_value(f"{prefix}.breakage", candidate["breakage"], formats.format_percent)


def _iter_comparison_entries(
    scope: AnalysisScope, governance_result: GovernanceResultDict
) -> Iterator[CatalogEntry]:
    if resolution := governance_result["resolution"]:
        yield scope.build_value("resolution.families", resolution["families"])
        yield scope.build_value("resolution", resolution["difference"], formats.format_ratio)
        yield scope.build_value("resolution.needed", resolution["families_needed"])
    comparison_pools = [
        (comparison, pool) for comparison in governance_result["comparisons"] for pool in COMPARISON_POOLS
    ]
    if not comparison_pools:
        return
    estimates = [comparison[pool] for comparison, pool in comparison_pools]
    columns = [
        build_text_column("first", (comparison["first"] for comparison, _ in comparison_pools)),
        build_text_column("second", (comparison["second"] for comparison, _ in comparison_pools)),
        build_text_column("pool", (build_statement(f"pool.{pool}") for _, pool in comparison_pools)),
        build_count_column("families", (estimate["families"] for estimate in estimates)),
        build_column("difference", format_signed_ratio, (estimate["difference"] for estimate in estimates)),
        *build_interval_columns(
            "interval", formats.format_ratio, [estimate["interval"] for estimate in estimates]
        ),
        build_count_column("wins", (estimate["wins"] for estimate in estimates)),
        build_count_column("losses", (estimate["losses"] for estimate in estimates)),
        build_count_column("ties", (estimate["ties"] for estimate in estimates)),
    ]
    yield scope.build_table("comparisons", columns)


def _build_changes_table(scope: AnalysisScope, candidates: _Candidates) -> CatalogTable:
    columns = [_build_candidate_column(candidates)]
    # Every candidate has the same dimensions, in the same order.
    for index, dimension in enumerate(candidates[0]["dimensions"]):
        changes = [candidate["dimensions"][index]["change"] for candidate in candidates]
        name = format_title_name(dimension["dimension"])
        columns.append(build_column("change", formats.format_signed_points, changes, dimension=name))
    return scope.build_table("changes", columns)


def _build_dimensions_table(scope: AnalysisScope, candidates: _Candidates) -> CatalogTable:
    row_candidates = [candidate for candidate in candidates for _ in candidate["dimensions"]]
    dimensions = [dimension for candidate in candidates for dimension in candidate["dimensions"]]
    columns = [
        _build_candidate_column(row_candidates),
        build_text_column("dimension", (dimension["dimension"] for dimension in dimensions)),
        build_column("base", formats.format_points, (dimension["base"] for dimension in dimensions)),
        build_column("treated", formats.format_points, (dimension["treated"] for dimension in dimensions)),
        build_count_column("improved", (dimension["improved"] for dimension in dimensions)),
        build_count_column("unchanged", (dimension["unchanged"] for dimension in dimensions)),
        build_count_column("regressed", (dimension["regressed"] for dimension in dimensions)),
    ]
    for kind in GAP_KINDS:
        gap_counts = [dimension["gaps"].get(kind) for dimension in dimensions]
        columns.append(build_count_column(f"gap.{kind}", gap_counts))
    return scope.build_table("dimensions", columns)


def _iter_no_op_values(scope: AnalysisScope, candidates: _Candidates) -> Iterator[CatalogValue]:
    for candidate in candidates:
        if candidate["baseline"] == "no-op":
            yield scope.build_value("no-op.median", candidate["median"], formats.format_ratio)
            yield scope.build_value("no-op.deviation", candidate["deviation"], formats.format_ratio)
            yield scope.build_value("no-op.drifted", candidate["drifted"])
            yield scope.build_value("no-op.valid", candidate["runs"][GovernanceRunKind.VALID])


def _build_gates_table(scope: AnalysisScope, gates: Sequence[GovernanceResultGateDict]) -> CatalogTable:
    columns = [
        build_text_column("strength", (gate["strength"] for gate in gates)),
        build_count_column("tasks", (gate["tasks"] for gate in gates)),
        build_count_column("runs", (gate["runs"] for gate in gates)),
        build_count_column("broken", (gate["broken"] for gate in gates)),
        build_column("breakage", formats.format_percent, (gate["breakage"] for gate in gates)),
        _build_ratio_column("median", (gate["median"] for gate in gates)),
    ]
    return scope.build_table("gates", columns)


def _iter_agreement_entries(
    scope: AnalysisScope, governance_result: GovernanceResultDict
) -> Iterator[CatalogEntry]:
    judge_pairs: list[GovernanceResultAgreementDict] = [
        *governance_result["agreement"],
        *governance_result["no_op_agreement"],
    ]
    if not judge_pairs:
        return
    evidence_labels = [build_statement("evidence.all") for _ in governance_result["agreement"]]
    evidence_labels += [build_statement("evidence.no_op") for _ in governance_result["no_op_agreement"]]
    columns = [
        build_text_column(
            "judges", (build_statement("judges.pair", judges=pair["judges"]) for pair in judge_pairs)
        ),
        build_text_column("evidence", evidence_labels),
        build_count_column("scores", (pair["scores"] for pair in judge_pairs)),
        build_count_column("exact", (pair["exact"] for pair in judge_pairs)),
        build_count_column("within_one", (pair["within_one"] for pair in judge_pairs)),
        _build_ratio_column("kappa", (pair["kappa"] for pair in judge_pairs)),
    ]
    yield scope.build_table("agreement", columns)
    yield scope.build_value("voided", governance_result["voided"])


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of the `governance` analysis for each role in `bundle`."""
    for governance_result in bundle.results.get("governance") or ():
        scope = AnalysisScope(bundle, "governance", governance_result["role"])
        candidates = governance_result["candidates"]
        yield from _iter_improvement_entries(scope, candidates)
        yield _build_policies_table(scope, candidates)
        yield _build_success_table(scope, candidates)
        for candidate in candidates:
            yield from iter_candidate_values(scope, candidate)
        yield from _iter_comparison_entries(scope, governance_result)
        yield _build_changes_table(scope, candidates)
        yield _build_dimensions_table(scope, candidates)
        yield from _iter_no_op_values(scope, candidates)
        if governance_result["gates"]:
            yield _build_gates_table(scope, governance_result["gates"])
        yield from _iter_agreement_entries(scope, governance_result)
