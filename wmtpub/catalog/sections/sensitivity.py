"""The decision under other imputations and other thresholds, and the amendments (§8.3, §9.4)."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_count_value,
    build_interval_columns,
    build_text_column,
    build_text_value,
)
from wmtpub.catalog.statements import Statement, build_statement
from wmtpub.model import record_types
from wmtpub.model.results import (
    ComparisonResultDict,
    ComparisonResultReadingDict,
    SensitivityResultComparisonDict,
    SensitivityResultDict,
)


def build_imputation_statement(
    imputation: ComparisonResultReadingDict, comparison: ComparisonResultDict
) -> Statement:
    """Build the label of `imputation`, an element of the `readings` of `comparison`."""
    key = f"imputation.{imputation['name']}"
    if imputation["name"] == "high-at-full":
        return build_statement(key, candidate=comparison["high"])
    if imputation["name"] == "low-at-full":
        return build_statement(key, candidate=comparison["low"])
    return build_statement(key)


def _format_outcome(
    result: ComparisonResultDict | ComparisonResultReadingDict | SensitivityResultComparisonDict,
) -> str:
    label = formats.format_outcome_label(result["indicated"])
    match result["selected"]:
        case [selected_candidate]:
            return f"{label}: {selected_candidate}"
        case _:
            return label


def _build_imputations_table(bundle: BundleData, comparison: ComparisonResultDict) -> CatalogTable:
    imputations = comparison["readings"]
    intervals = [imputation["interval"] if imputation["bounded"] else None for imputation in imputations]
    columns = [
        build_text_column(
            "imputation", (build_imputation_statement(imputation, comparison) for imputation in imputations)
        ),
        build_count_column("families", (imputation["families"] for imputation in imputations)),
        build_column(
            "difference",
            formats.format_signed_points,
            (imputation["difference"] for imputation in imputations),
        ),
        *build_interval_columns("interval", formats.format_signed_points, intervals),
        build_text_column("indicated", map(_format_outcome, imputations)),
    ]
    return CatalogTable(bundle.qualify_name(comparison["role"], "readings"), columns)


def _format_outcomes_by_role(
    comparisons: Sequence[ComparisonResultDict | SensitivityResultComparisonDict],
) -> dict[str, str]:
    return {comparison["role"]: _format_outcome(comparison) for comparison in comparisons}


def _has_same_outcomes(bundle: BundleData, rerun: SensitivityResultDict) -> bool:
    outcomes = _format_outcomes_by_role(bundle.results["comparisons"])
    rerun_outcomes = _format_outcomes_by_role(rerun["comparisons"])
    workflow = bundle.results.get("workflow")
    finalists_by_role = {
        screening["role"]: screening["finalists"] for screening in bundle.results["screening"]
    }
    return (
        all(rerun_outcomes.get(role) == outcome for role, outcome in outcomes.items())
        and rerun["workflow"] == (workflow["indicated"] if workflow else None)
        and rerun["finalists"] == finalists_by_role
    )


def _format_non_inferiority(rerun: SensitivityResultDict) -> str | None:
    verdicts = (comparison["non_inferior"] for comparison in rerun["comparisons"])
    verdict_labels = [formats.format_yes_no(verdict) for verdict in verdicts if verdict is not None]
    return ", ".join(verdict_labels) if verdict_labels else None


def _build_outcome_column(
    bundle: BundleData, role: str, reruns: Sequence[SensitivityResultDict]
) -> CatalogColumn:
    outcomes = [_format_outcomes_by_role(rerun["comparisons"]).get(role) for rerun in reruns]
    if len(bundle.role_slugs) == 1:
        return build_text_column("indicated", outcomes)
    return build_text_column("indicated_in_role", outcomes, role=role)


def _iter_threshold_entries(
    bundle: BundleData, reruns: Sequence[SensitivityResultDict]
) -> Iterator[CatalogEntry]:
    thresholds = bundle.plan.thresholds.to_numbers()
    same_outcome_flags = [_has_same_outcomes(bundle, rerun) for rerun in reruns]
    yield build_count_value("sensitivity.same", sum(same_outcome_flags))
    yield build_count_value("sensitivity.tried", len(reruns))
    columns = [
        build_text_column("threshold", (formats.format_identifier(rerun["threshold"]) for rerun in reruns)),
        build_column(
            "in_force", formats.format_decimal, (thresholds[rerun["threshold"]] for rerun in reruns)
        ),
        build_column("tried", formats.format_decimal, (rerun["value"] for rerun in reruns)),
        *(
            _build_outcome_column(bundle, comparison["role"], reruns)
            for comparison in bundle.results["comparisons"]
        ),
        build_text_column(
            "workflow", (f"arm {rerun['workflow']}" if rerun["workflow"] else None for rerun in reruns)
        ),
        build_column("same", formats.format_yes_no, same_outcome_flags),
        build_text_column("non_inferior", map(_format_non_inferiority, reruns)),
    ]
    yield CatalogTable("sensitivity", columns).drop_default_columns()


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the imputations, the reruns with one threshold changed, and the amendments of `bundle`."""
    for comparison in bundle.results["comparisons"]:
        yield _build_imputations_table(bundle, comparison)
    if reruns := bundle.results.get("sensitivity"):
        yield from _iter_threshold_entries(bundle, reruns)
    for amendment_number, amendment in enumerate(bundle.tournament.get_records(record_types.AMENDMENT), 1):
        changes_text = ", ".join(
            f"{formats.format_identifier(threshold)} to {'off' if value is None else value}"
            for threshold, value in amendment.fields["changes"].items()
        )
        yield build_text_value(f"amendment-{amendment_number}.changes", changes_text or "no threshold")
