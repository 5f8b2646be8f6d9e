"""The rule's false-claim rates on simulated studies of this design (§7.3, §10)."""

from collections.abc import Iterator

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_value,
    build_text_column,
    build_text_value,
    build_value,
)
from wmtpub.catalog.statements import Statement, build_statement
from wmtpub.core.analysis.calibration.grid import Endpoint
from wmtpub.core.analysis.calibration.rates import ScenarioPerformance, iter_scenario_performance
from wmtpub.model.enums import ClaimStatus
from wmtpub.model.results import CalibrationResultDict

_STATUS_LABELS = {
    ClaimStatus.PASSED: "passed",
    ClaimStatus.FAILED: "failed",
    ClaimStatus.TOO_FEW_FAMILIES: "too few families",
    ClaimStatus.NOT_REACHED: "never consulted",
}

_ENDPOINTS: tuple[Endpoint, ...] = ("quality", "reliability")


def get_calibrations_by_name(bundle: BundleData) -> dict[str, CalibrationResultDict]:
    """Return each calibrated design of `bundle`, by the prefix of its entries."""
    calibrations = bundle.results.get("calibration") or []
    if len(calibrations) == 1:
        return {"calibration": calibrations[0]}
    return {
        f"calibration-{design_number}": calibration
        for design_number, calibration in enumerate(calibrations, 1)
    }


def _build_claims_table(name: str, calibration: CalibrationResultDict) -> CatalogTable:
    all_claims = calibration["claims"]
    claim_by_name = {
        claim_name: all_claims[claim_name]
        for claim_name in ("superiority", "equivalence", "non_inferiority", "reliability")
        if all_claims[claim_name]["status"] != ClaimStatus.NOT_APPLICABLE
    }
    claims = claim_by_name.values()
    worst_cases = [claim["worst"] for claim in claims]
    columns = [
        build_text_column("claim", (build_statement(f"claim.{claim_name}") for claim_name in claim_by_name)),
        build_text_column("status", (_STATUS_LABELS[claim["status"]] for claim in claims)),
        build_column(
            "worst_rate",
            formats.format_proportion,
            (worst_case["rate"] if worst_case else None for worst_case in worst_cases),
        ),
        build_column(
            "worst_error",
            formats.format_proportion,
            (worst_case["error"] if worst_case else None for worst_case in worst_cases),
        ),
        build_column("reachable", formats.format_yes_no, (claim["reachable"] for claim in claims)),
    ]
    return CatalogTable(name, columns).drop_default_columns()


def _format_scenario(scenario: ScenarioPerformance) -> str | Statement:
    settings = [
        f"{formats.format_identifier(key)} {formats.format_raw_value(value, formats.format_decimal)}"
        for key, value in scenario.settings.items()
    ]
    return ", ".join(settings) or build_statement("scenario.default")


def _build_scenarios_table(name: str, calibration: CalibrationResultDict, endpoint: Endpoint) -> CatalogTable:
    scenarios = list(iter_scenario_performance(calibration, endpoint))
    columns = [
        build_text_column("scenario", map(_format_scenario, scenarios)),
        build_column("mean_width", formats.format_points, (scenario.mean_width for scenario in scenarios)),
    ]
    for outcome in sorted({outcome for scenario in scenarios for outcome in scenario.rates}):
        estimates = [scenario.rates.get(outcome) for scenario in scenarios]
        rates = [estimate.rate if estimate else None for estimate in estimates]
        standard_errors = [estimate.standard_error if estimate else None for estimate in estimates]
        outcome_name = formats.format_identifier(outcome)
        columns.append(build_column("rate", formats.format_proportion, rates, outcome=outcome_name))
        columns.append(
            build_column("rate_error", formats.format_proportion, standard_errors, outcome=outcome_name)
        )
    return CatalogTable(f"{name}.{endpoint}", columns)


def _count_scenarios(calibration: CalibrationResultDict) -> int:
    endpoints = (calibration["endpoints"].get("quality"), calibration["endpoints"].get("reliability"))
    return sum(len(endpoint["scenarios"]) for endpoint in endpoints if endpoint)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the settings, the claims and the scenarios of each calibrated design of `bundle`."""
    for name, calibration in get_calibrations_by_name(bundle).items():
        yield build_count_value(f"{name}.families", calibration["families"])
        if not calibration["endpoints"]:
            yield build_count_value(f"{name}.fewest-families", calibration["fewest_families"])
            continue
        yield build_text_value(f"{name}.method", calibration["method"])
        yield build_count_value(f"{name}.draws", calibration["draws"])
        yield build_count_value(f"{name}.scenarios", _count_scenarios(calibration))
        yield build_value(f"{name}.bound", calibration["bound"], formats.format_proportion)
        yield _build_claims_table(name, calibration)
        for endpoint in _ENDPOINTS:
            if endpoint in calibration["endpoints"]:
                yield _build_scenarios_table(name, calibration, endpoint)
