"""The comparisons that a study plans, with the power of their claims and the smallest sufficient designs."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from wmtpub.bundle.derivation import CALIBRATION_MONITOR
from wmtpub.core.analysis import registry
from wmtpub.core.analysis.calibration import ComparisonDesign
from wmtpub.core.analysis.calibration.design import FamilyRepetitions
from wmtpub.core.analysis.calibration.rates import MonteCarloRate
from wmtpub.core.protocol.plan import TaskBank
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.model.enums import Stage
from wmtpub.planning.assumptions import DesignAssumptions
from wmtpub.planning.materials import list_possible_candidates
from wmtpub.planning.pilot import PilotVariance
from wmtpub.planning.power import (
    POWER_DRAW_COUNT,
    PowerCalculator,
    build_power_scenario,
    compute_mean_and_paired_sd,
    get_layout_repetitions,
)
from wmtpub.planning.report_types import (
    AssumedOutcomesDict,
    ClaimPowerDict,
    ComparisonPowerDict,
    PilotSummaryDict,
    PlannedClaim,
    SampleSizeDict,
)
from wmtpub.progress import track_progress
from wmtpub.study.config import Study
from wmtpub.study.session import read_task

_ALTERNATIVE_REPETITIONS = (1, 2, 4)  # searched for superiority, in addition to the planned repetitions
_CURVE_SIZES = (8, 12, 16, 24, 32, 48, 64, 128, 256, 500, 1000, 1500, 2000, 3000, 5000)
_CURVE_RANGE_FACTOR = 2.1  # a curve extends to this multiple of the smallest sufficient family count
_DEFAULT_MAX_CURVE_SIZE = 256


class PlannedComparison(NamedTuple):
    """A comparison whose power is estimated. Roles with identical `families` share a comparison."""

    roles: list[str]
    families: tuple[FamilyRepetitions, ...]
    is_workflow: bool
    stratum_count: int  # the number of comparisons that must all pass
    has_non_inferiority_claim: bool  # against an incumbent, or of a workflow's advisor arm


def _resolve_family(study: Study, task_name: str) -> str:
    entry = study.tasks[task_name]
    manifest = read_task(study, entry).record_fields if study.is_live and entry.directory else None
    return entry.resolve_family(manifest)


def _build_shared_families(
    study: Study, first_banks: list[TaskBank], second_banks: list[TaskBank]
) -> tuple[FamilyRepetitions, ...]:
    first_repetitions = {task: bank.repetitions for bank in first_banks for task in bank.tasks}
    second_repetitions = {task: bank.repetitions for bank in second_banks for task in bank.tasks}
    families: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for task in first_repetitions.keys() & second_repetitions.keys():
        repetition_counts = (first_repetitions[task], second_repetitions[task])
        families[_resolve_family(study, task)].append((min(repetition_counts), max(repetition_counts)))
    return tuple(sorted(tuple(sorted(tasks)) for tasks in families.values()))


def _group_banks_by_candidate(study: Study, stage: Stage, role: str) -> dict[str, list[TaskBank]]:
    banks_by_candidate: defaultdict[str, list[TaskBank]] = defaultdict(list)
    for bank in study.plan.get_banks(stage, role):
        for name in list_possible_candidates(study, bank, assumptions={}):
            banks_by_candidate[name].append(bank)
    return banks_by_candidate


def _iter_final_comparisons(study: Study) -> Iterator[PlannedComparison]:
    plan = study.plan
    roles_by_design: defaultdict[tuple[tuple[FamilyRepetitions, ...], bool], list[str]] = defaultdict(list)
    for role in plan.get_roles(Stage.FINAL):
        banks_by_candidate = _group_banks_by_candidate(study, Stage.FINAL, role)
        pair = [name for name in banks_by_candidate if name not in plan.controls]
        is_screened = any(isinstance(bank.candidates, str) for bank in plan.get_banks(Stage.FINAL, role))
        if plan.pair and not is_screened:
            pair = [name for name in plan.pair if name in pair]
        if len(pair) != 2:
            continue
        first_name, second_name = pair
        families = _build_shared_families(
            study, banks_by_candidate[first_name], banks_by_candidate[second_name]
        )
        if families:
            has_incumbent = plan.incumbent in pair or (is_screened and plan.incumbent is not None)
            roles_by_design[families, has_incumbent].append(role)
    for (families, has_incumbent), roles in roles_by_design.items():
        yield PlannedComparison(
            roles, families, is_workflow=False, stratum_count=1, has_non_inferiority_claim=has_incumbent
        )


def iter_planned_comparisons(study: Study) -> Iterator[PlannedComparison]:
    """Yield the comparisons of the final stage of `study`, then its workflow comparison, if any."""
    yield from _iter_final_comparisons(study)
    roles = study.plan.get_roles(Stage.WORKFLOW)
    strata = [
        _build_shared_families(study, banks, banks)
        for role in roles
        for banks in _group_banks_by_candidate(study, Stage.WORKFLOW, role).values()
    ]
    if strata:
        has_advisor = any("C" in bank.arms for bank in study.plan.get_banks(Stage.WORKFLOW))
        yield PlannedComparison(
            roles,
            min(strata, key=len),
            is_workflow=True,
            stratum_count=len(strata),
            has_non_inferiority_claim=has_advisor,
        )


def _compute_monte_carlo_error(power: float) -> float:
    return MonteCarloRate.from_count(round(power * POWER_DRAW_COUNT), POWER_DRAW_COUNT).standard_error


def _find_smallest_designs(
    calculator: PowerCalculator, planned_repetitions: int, differences_by_claim: dict[PlannedClaim, float]
) -> dict[PlannedClaim, list[SampleSizeDict]]:
    """Return the smallest designs that `calculator` finds for each claim, sorted by row count.

    `differences_by_claim` maps each claim to its true difference. `planned_repetitions` is always searched.
    """
    search_parameters: list[tuple[PlannedClaim, int]] = []
    for claim in differences_by_claim:
        alternative_repetitions = _ALTERNATIVE_REPETITIONS if claim == "superiority" else ()
        search_parameters += [
            (claim, repetitions) for repetitions in sorted({planned_repetitions, *alternative_repetitions})
        ]
    designs_by_claim: dict[PlannedClaim, list[SampleSizeDict]] = {claim: [] for claim in differences_by_claim}
    for claim, repetitions in track_progress(search_parameters, "Finding the smallest designs"):
        result = calculator.find_min_sample_size(repetitions, claim, differences_by_claim[claim])
        if result is not None:
            family_count, estimate = result
            designs_by_claim[claim].append(
                {
                    "families": family_count,
                    "repetitions": repetitions,
                    "power": round_for_storage(estimate.power),
                    "error": _compute_monte_carlo_error(estimate.power),
                }
            )
    for claim_designs in designs_by_claim.values():
        claim_designs.sort(
            key=lambda design: (design["families"] * design["repetitions"], -design["families"])
        )
    return designs_by_claim


def _select_curve_sizes(smallest_designs: list[SampleSizeDict], repetitions: int) -> set[int]:
    for design in smallest_designs:
        if design["repetitions"] == repetitions:
            max_size = _CURVE_RANGE_FACTOR * design["families"]
            return {size for size in _CURVE_SIZES if size <= max_size} | {design["families"]}
    return {size for size in _CURVE_SIZES if size <= _DEFAULT_MAX_CURVE_SIZE}


def _iter_claim_powers(
    calculator: PowerCalculator,
    design: ComparisonDesign,
    repetitions: int,
    differences_by_claim: dict[PlannedClaim, float],
) -> Iterator[ClaimPowerDict]:
    smallest_designs = _find_smallest_designs(calculator, repetitions, differences_by_claim)
    # Sorting by size lets consecutive points share a cached calibration and cached draws.
    curve_points = sorted(
        (size, claim)
        for claim in differences_by_claim
        for size in _select_curve_sizes(smallest_designs[claim], repetitions)
    )
    curves_by_claim: dict[PlannedClaim, list[list[float]]] = {claim: [] for claim in differences_by_claim}
    for size, claim in track_progress(curve_points, "Computing the power curves"):
        estimate = calculator.estimate_power_at_size(size, repetitions, claim, differences_by_claim[claim])
        curves_by_claim[claim].append([size, round_for_storage(estimate.power)])

    for claim, difference in differences_by_claim.items():
        power, outcome_counts, calibration = calculator.estimate_power(design, claim, difference)
        gate_failure_count = max(
            outcome_counts.operational + outcome_counts.no_winner, outcome_counts.hard_gate
        )
        yield {
            "claim": claim,
            "difference": difference,
            "status": calibration.get_claim_status(claim),
            "reachable": calibration.is_claim_reachable(claim),
            "power": round_for_storage(power),
            "error": _compute_monte_carlo_error(power),
            "gated": round_for_storage(gate_failure_count / POWER_DRAW_COUNT),
            "smallest": smallest_designs[claim],
            "curve": curves_by_claim[claim],
        }


def _serialize_assumptions(assumptions: DesignAssumptions, repetitions: int) -> AssumedOutcomesDict:
    outcomes = assumptions.outcomes
    scenario = build_power_scenario(outcomes, assumptions.advantage, repetitions)
    _, simulated_sd = compute_mean_and_paired_sd(scenario, repetitions, outcomes.is_pass_or_fail)
    return {
        "basis": assumptions.variance_source,
        "envelope": assumptions.workflow_sd_factor,
        "paired_sd": round_for_storage(outcomes.compute_paired_sd(repetitions)),
        "simulated_sd": round_for_storage(simulated_sd),
        "pass_or_fail": outcomes.is_pass_or_fail,
        "score": round_for_storage(outcomes.score),
        "family_variance": round_for_storage(outcomes.family_variance),
        "repetition_variance": round_for_storage(outcomes.repetition_variance),
        "failure": round_for_storage(outcomes.failure_percent),
        "defects": round_for_storage(outcomes.defect_percent),
        "missing": round_for_storage(outcomes.missing_percent),
        "quarantine": round_for_storage(outcomes.quarantine_percent),
    }


def _serialize_pilot(pilot: PilotVariance) -> PilotSummaryDict:
    return {
        "pair": list(pilot.pair),
        "families": pilot.family_count,
        "observed_sd": round_for_storage(pilot.observed_sd),
        "bound_sd": round_for_storage(pilot.upper_bound_sd),
        "inflated_sd": round_for_storage(pilot.inflated_sd),
    }


def compute_comparison_power(
    study: Study, comparison: PlannedComparison, assumptions: DesignAssumptions
) -> ComparisonPowerDict:
    """Return the power of each claim of `comparison` under `assumptions` and the pinned rule of `study`."""
    version = registry.get_pinned_version(study.plan)
    is_workflow = comparison.is_workflow
    calculator = PowerCalculator(
        version.calibrator,
        version.build_calibration_settings(study.plan),
        assumptions.outcomes,
        comparison.stratum_count,
        is_workflow,
    )
    design = ComparisonDesign(
        comparison.families, assumptions.outcomes.is_pass_or_fail, is_workflow=is_workflow
    )
    calibration = version.calibrate_design(design, study.plan, CALIBRATION_MONITOR)
    repetitions = get_layout_repetitions(calibration.layout)
    estimator = calibration.get_interval_estimator("quality")
    differences_by_claim: dict[PlannedClaim, float] = {"superiority": assumptions.advantage}
    if comparison.has_non_inferiority_claim:
        differences_by_claim["non_inferiority"] = -assumptions.shortfall
    if not is_workflow:
        differences_by_claim["equivalence"] = -assumptions.shortfall
    return {
        "roles": comparison.roles,
        "workflow": is_workflow,
        "strata": comparison.stratum_count,
        "families": len(design.families),
        "repetitions": repetitions,
        "assumed": _serialize_assumptions(assumptions, repetitions),
        "guard": estimator.guard,
        "bound_guard": estimator.bound_guard,
        "claims": list(_iter_claim_powers(calculator, design, repetitions, differences_by_claim)),
        "reliability_reachable": None if is_workflow else calibration.is_claim_reachable("reliability"),
        "pilot": _serialize_pilot(assumptions.pilot) if assumptions.pilot else None,
    }
