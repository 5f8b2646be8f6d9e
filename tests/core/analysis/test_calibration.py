"""Version 1's calibration: error rates, fitted guards, the simulated rule and the stored document.

A guard is a widening of an interval, in points, that allows for failures that the sample did not observe.
"""

import hashlib
import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from benchmarks.calibration_exact import compute_worst_rates
from benchmarks.calibration_plain import GradedScenario, iter_claim_rates
from benchmarks.calibration_rates import estimate_claim_powers, estimate_false_rates
from wmtpub.bundle.derivation import CALIBRATION_MONITOR
from wmtpub.core.analysis.calibration import ComparisonDesign
from wmtpub.core.analysis.calibration.design import SimulationLayout
from wmtpub.core.analysis.calibration.guard_fitting import (
    CHECK_SEED,
    DEFAULT_DRAW_COUNT,
    FIT_SEED,
    count_false_claims,
)
from wmtpub.core.analysis.calibration.methods import INTERVAL_METHODS
from wmtpub.core.analysis.calibration.rates import iter_scenario_performance
from wmtpub.core.analysis.calibration.simulation import SimulationCounts
from wmtpub.core.analysis.plan_builder import build_plan_document
from wmtpub.core.analysis.version_1 import VERSION_1
from wmtpub.core.protocol.decision import AllowedClaims
from wmtpub.core.protocol.estimand import to_exact_batch
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.stats.sampling import FamilyDraws
from wmtpub.core.stats.scenarios import UNITS_PER_POINT, FamilyShape, Scenario, generate_population
from wmtpub.errors import InputError
from wmtpub.util import schema_validation

# A family contains one pair of repetition counts for each of its tasks.
ONE_TASK_FAMILY = ((1, 2),)
FIVE_TASK_FAMILY = ((2, 2),) * 5
TWO_TASK_FAMILY = ((3, 3),) * 2
UNBALANCED_FAMILIES = (ONE_TASK_FAMILY,) * 5 + (FIVE_TASK_FAMILY,) * 2 + (TWO_TASK_FAMILY,) * 3
NO_CLAIMS_ALLOWED = AllowedClaims(
    superiority=False, equivalence=False, non_inferiority=False, reliability=False
)


def build_plan(banks=(), **settings):
    return Plan(build_plan_document(settings, ["a", "b"], banks, VERSION_1))


def build_settings(**settings):
    return VERSION_1.build_calibration_settings(build_plan(**settings))


def calibrate_design(design, **settings):
    return VERSION_1.calibrate_design(design, build_plan(**settings), CALIBRATION_MONITOR)


def calibrate_balanced_design(family_count, repetitions, pass_or_fail=False, workflow=False, **settings):
    design = ComparisonDesign.from_balanced_counts(family_count, repetitions, pass_or_fail, workflow)
    return calibrate_design(design, **settings)


def simulate_rates(scenario, family_count=16, profile="reference", workflow=False, endpoint="quality"):
    """Return the `SimulationCounts` of the t interval in `scenario`, divided by the number of draws.

    `family_count` and `workflow` set the design, `profile` the thresholds, and `endpoint` the metric.
    """
    draw_count = 4000
    settings = build_settings(profile=profile, interval="t")
    design = ComparisonDesign.from_balanced_counts(family_count, 2, pass_or_fail=False, workflow=workflow)
    layout = SimulationLayout.from_design(design)
    draws = FamilyDraws(layout.family_counts, draw_count, seed=9)
    simulation = settings.build_simulation(scenario, layout, endpoint, draws)
    counts = simulation.count_outcomes(settings.build_interval_estimator(family_count))
    return SimulationCounts(*(count / draw_count for count in counts))


def test_t_interval_fails_every_claim_at_the_reference_design():
    calibration = calibrate_balanced_design(16, 2, interval="t")
    assert calibration.allowed_claims == NO_CLAIMS_ALLOWED
    assert calibration.to_document([])["claims"]["superiority"]["worst"]["rate"] > 0.19


def test_failed_claim_does_not_disable_other_claims():
    calibration = calibrate_balanced_design(50, 1, pass_or_fail=True, interval="t")
    assert calibration.get_claim_status("superiority") == "passed"
    assert calibration.get_claim_status("non_inferiority") == "failed"


@pytest.mark.parametrize(
    ("family_count", "repetitions", "pass_or_fail"),
    [
        pytest.param(8, 2, False, id="8-families-graded"),
        pytest.param(16, 2, False, id="16-families-graded"),
        pytest.param(16, 4, True, id="16-families-pass-or-fail"),
    ],
)
def test_guards_bound_false_claims_between_grid_points(family_count, repetitions, pass_or_fail):
    calibrations = [
        calibrate_balanced_design(family_count, repetitions, pass_or_fail, interval=method)
        for method in ("wilson", "guarded", "t")
    ]
    wilson_rates, guarded_rates, t_rates = estimate_false_rates(
        calibrations, family_count, repetitions, draw_count=10_000, step_count=8, seed=5
    )
    assert max(*wilson_rates.values(), *guarded_rates.values()) <= 0.055
    assert t_rates["superiority"] > 0.1


@pytest.mark.parametrize("family_count", [10, 14, 89])
def test_default_method_bounds_exact_pass_or_fail_false_claim_rates(family_count):
    assert max(rate for rate, _ in compute_worst_rates(family_count).values()) <= 0.055


def test_default_method_has_more_power_than_a_constant_guard():
    calibrations = [calibrate_balanced_design(32, 2), calibrate_balanced_design(32, 2, interval="guarded")]
    default_powers, guarded_powers = estimate_claim_powers(
        calibrations, family_count=32, repetitions=2, draw_count=5000, seed=1
    )
    small_lead_index = 0
    assert default_powers[small_lead_index] > guarded_powers[small_lead_index] + 0.05


def test_equivalence_is_reachable_only_with_a_guard_inside_the_band():
    small_calibration = calibrate_balanced_design(16, 2)
    assert small_calibration.allowed_claims.equivalence
    assert not small_calibration.is_claim_reachable("equivalence")
    assert small_calibration.get_claim_status("reliability") == "not-reached"
    large_calibration = calibrate_balanced_design(64, 2)
    assert large_calibration.is_claim_reachable("equivalence")
    assert large_calibration.is_claim_reachable("reliability")
    assert large_calibration.compute_contrast(to_exact_batch([2, -2] * 32), "quality").high[0] < 3


@pytest.mark.parametrize("pass_or_fail", [False, True])
def test_grid_populations_have_their_scenario_difference(pass_or_fail):
    layout = SimulationLayout.from_design(ComparisonDesign(UNBALANCED_FAMILIES, pass_or_fail))
    scenarios = build_settings(thresholds={"non_inferiority_margin": 5}).build_scenarios(layout, "quality")
    assert {scenario.difference for scenario in scenarios} == {-5, -3, 0, 3, 6, 12}
    for scenario in scenarios:
        first_population, second_population = generate_population(
            scenario, FamilyShape(task_count=2, first_repetitions=2, second_repetitions=3), pass_or_fail
        )
        difference = (first_population.scores.mean() - second_population.scores.mean()) / UNITS_PER_POINT
        assert difference == pytest.approx(scenario.difference, abs=0.04)


def test_simulation_matches_independently_generated_rows():
    rates = simulate_rates(Scenario(level=80, interaction=3, noise=3, first_failure=5), profile="scores")
    reference_scenario = GradedScenario(first_mean=80, family_noise=3, row_noise=3, failure_rates=(0.05, 0))
    differences = reference_scenario.sample_differences(
        np.random.default_rng(0), draw_count=10_000, family_count=16, repetitions=2, true_difference=0
    )
    (expected_rates,) = iter_claim_rates(differences, [calibrate_balanced_design(16, 2, interval="t")])
    assert rates.first + rates.second == pytest.approx(expected_rates["superiority"], abs=0.02)
    assert rates.non_inferior == pytest.approx(expected_rates["non_inferiority"], abs=0.03)


@pytest.mark.parametrize("method", ["wilson", "guarded"])
def test_fitted_guard_is_minimal(method):
    calibration = calibrate_balanced_design(16, 2, interval=method)
    fit = calibration.fits["quality"]
    narrower_estimator = fit.estimator.increase_guard(-0.25, is_one_sided=True)

    def compute_max_false_claims(seed):
        draws = FamilyDraws(calibration.layout.family_counts, DEFAULT_DRAW_COUNT, seed)
        false_claim_counts = []
        for scenario in fit.scenarios:
            simulation = calibration.settings.build_simulation(scenario, calibration.layout, "quality", draws)
            counts = simulation.count_outcomes(narrower_estimator)
            false_claim_counts += count_false_claims(scenario.difference, counts, fit.boundaries).values()
        return max(false_claim_counts)

    assert compute_max_false_claims(FIT_SEED) > 500 or compute_max_false_claims(CHECK_SEED) > 550


def test_simulation_applies_the_role_gates():
    assert simulate_rates(Scenario(level=50, noise=3)).no_winner == 1
    assert simulate_rates(Scenario(level=90, noise=3, difference=20)).operational == 1
    defect_rates = simulate_rates(Scenario(level=90, noise=3, first_defects=2))
    assert defect_rates.hard_gate == defect_rates.operational == pytest.approx(1 - 0.98**32, abs=0.03)
    # Two families that score zero fail the lower-tail gate, and no other gate.
    tail_rates = simulate_rates(Scenario(level=95, noise=1, quarantine=1.5), family_count=64)
    assert tail_rates.no_winner == pytest.approx(1 - 0.985**64 - 64 * 0.015 * 0.985**63, abs=0.03)
    assert tail_rates.quarantined == pytest.approx(1 - 0.985**64, abs=0.03)


def test_simulation_counts_a_claim_only_if_every_imputation_makes_it():
    scenario = Scenario(level=90, noise=2, difference=6)
    assert simulate_rates(scenario, profile="scores").first == 1
    assert 0.99**64 - 0.03 < simulate_rates(replace(scenario, missing=1), profile="scores").first < 0.8


def test_workflow_simulation_uses_the_workflow_gates_and_claims():
    scenario = Scenario(level=90, noise=2, difference=30, first_failure=2)
    assert simulate_rates(scenario, workflow=True).first > 0.99
    unfinished_rates = simulate_rates(replace(scenario, unfinished=1), workflow=True)
    assert unfinished_rates.first == pytest.approx(0.98**32, abs=0.03)
    expected_claims = replace(NO_CLAIMS_ALLOWED, superiority=True, non_inferiority=True)
    assert calibrate_balanced_design(8, 2, workflow=True).allowed_claims == expected_claims


def test_reliability_simulation_prefers_the_candidate_with_fewer_unacceptable_rows():
    rates = simulate_rates(Scenario(level=95, difference=40), endpoint="reliability")
    assert rates.first > 0.9
    assert rates.second == 0


@pytest.mark.parametrize("method", INTERVAL_METHODS)
@pytest.mark.parametrize("differences", [[40], [100] * 5, [0, 50]])
def test_design_with_too_few_families_allows_no_claim(method, differences):
    calibration = calibrate_balanced_design(len(differences), 1, interval=method)
    assert calibration.allowed_claims == NO_CLAIMS_ALLOWED
    assert calibration.get_claim_status("superiority") == "too-few-families"
    contrast = calibration.compute_contrast(to_exact_batch(differences), "quality")
    assert not np.isnan([contrast.low, contrast.high, contrast.lower_bound]).any()
    schema_validation.get_validator("results/calibration").validate([calibration.to_document(["all"])])


def test_stratified_bootstrap_is_simulated_with_the_strata_of_the_design():
    draw_count = 2000
    settings = build_settings(interval="stratified-bootstrap")

    def compute_coverage(strata):
        design = replace(ComparisonDesign.from_balanced_counts(24, 1, pass_or_fail=True), strata=strata)
        layout = SimulationLayout.from_design(design)
        draws = FamilyDraws(layout.family_counts, draw_count, seed=1)
        simulation = settings.build_simulation(Scenario(level=50), layout, "quality", draws)
        return simulation.count_outcomes(settings.build_interval_estimator(24)).covered / draw_count

    assert compute_coverage((2,) * 12) < 0.9 < compute_coverage((24,))


def test_compute_contrast_resamples_exact_fractions():
    calibration = calibrate_balanced_design(4, 3, interval="stratified-bootstrap")
    differences = to_exact_batch([Fraction(100, 3), 0, Fraction(100, 3), 50])
    contrast = calibration.compute_contrast(differences, "quality", np.array([0, 1, 0, 1]))
    assert (contrast.low[0], contrast.high[0]) == pytest.approx((50 / 3, 125 / 3))


@pytest.mark.parametrize(("family_count", "guard_scale"), [(16, 1), (8, 2)])
def test_guarded_interval_adds_a_guard_that_scales_with_lost_families(family_count, guard_scale):
    guarded_calibration = calibrate_balanced_design(16, 2, interval="guarded")
    guard = guarded_calibration.to_document([])["endpoints"]["quality"]["guard"]
    differences = to_exact_batch(range(family_count))
    t_contrast = calibrate_balanced_design(16, 2, interval="t").compute_contrast(differences, "quality")
    guarded_contrast = guarded_calibration.compute_contrast(differences, "quality")
    assert guarded_contrast.high == pytest.approx(t_contrast.high + guard_scale * guard)


def test_calibration_document_is_identical_on_every_platform():
    # Verification recomputes these counts. To change them, add an analysis version.
    calibrations = [
        calibrate_design(ComparisonDesign(UNBALANCED_FAMILIES, is_binary=False), profile="reference"),
        calibrate_balanced_design(64, 2),
        calibrate_balanced_design(16, 4, pass_or_fail=True),
        calibrate_balanced_design(8, 2, workflow=True),
    ]
    documents = [calibration.to_document(["all"]) for calibration in calibrations]
    schema_validation.get_validator("results/calibration").validate(documents)
    for document in documents:
        del document["for"]
    digest = hashlib.sha256(json.dumps(documents, sort_keys=True).encode()).hexdigest()
    assert digest.startswith("5a21087342311124")


def test_scenario_performance_has_rates_and_standard_errors():
    document = calibrate_balanced_design(64, 2).to_document([])
    scenarios = list(iter_scenario_performance(document, "quality"))
    worst_scenario = document["claims"]["equivalence"]["worst"]
    rate, standard_error = scenarios[worst_scenario["scenario"]].rates["false_equivalence"]
    assert rate == worst_scenario["rate"]
    assert standard_error == pytest.approx((rate * (1 - rate) / 10_000) ** 0.5, abs=1e-6)
    outcomes = ("first", "second", "equivalent", "operational", "no_winner", "inconclusive")
    for scenario in scenarios:
        assert sum(scenario.rates[outcome].rate for outcome in outcomes) == pytest.approx(1)
        assert scenario.rates["covered"].rate > 0.94
    largest_lead_scenario = scenarios[-1]
    assert largest_lead_scenario.rates["power"].rate == 1
    assert "false_non_inferiority" not in largest_lead_scenario.rates


@pytest.mark.parametrize(
    "options",
    [
        {"false_claims": 0.02},
        {"failure_correlation": 1},
        {"scenarios": [{"level": 100, "noise": 0.5, "first_failure": 8.5}]},
    ],
)
def test_stricter_calibration_options_widen_the_interval(options):
    schema_validation.get_validator("calibration-options").validate(options)
    differences = to_exact_batch([1, -1] * 8)
    strict_contrast = calibrate_balanced_design(16, 2, calibration=options).compute_contrast(
        differences, "quality"
    )
    default_contrast = calibrate_balanced_design(16, 2).compute_contrast(differences, "quality")
    assert strict_contrast.high[0] > default_contrast.high[0] + 0.5


@pytest.mark.parametrize(
    ("key", "value"), [("false_claims", 0.06), ("draws", 9999), ("grid", []), ("seed", 4)]
)
def test_import_rejects_weaker_calibration_options(run_cli, tmp_path, key, value):
    (tmp_path / "rows.csv").write_text("candidate,task,score\na,t,50\nb,t,60\n")
    (tmp_path / "plan.yaml").write_text(f"calibration: {{{key}: {value}}}\n")
    result = run_cli(
        "import", tmp_path / "rows.csv", "--plan", tmp_path / "plan.yaml", "--out", tmp_path / "out"
    )
    assert result.exit_code == 2
    assert f"calibration.{key}" in result.stderr


def test_lower_confidence_does_not_raise_the_false_claim_bound():
    calibration = calibrate_balanced_design(8, 1, pass_or_fail=True, thresholds={"confidence": 0.8})
    assert calibration.to_document([])["bound"] == 0.055


def test_monitor_rejects_a_plan_that_is_too_costly_to_calibrate():
    bank = {"stage": "final", "candidates": ["a", "b"], "tasks": ["t"], "repetitions": 1}
    banks = [bank | {"role": str(role_index)} for role_index in range(100)]
    with pytest.raises(InputError, match=r"calibration\.too-large"):
        calibrate_balanced_design(8, 1, pass_or_fail=True, banks=banks, interval="bootstrap")


def test_layout_caps_families_repetitions_and_rows():
    families = tuple(((100, 100),) * (1 + index % 50) for index in range(3000))
    assert SimulationLayout.from_design(ComparisonDesign(families, is_binary=False)).to_document() == [
        {"families": 20, "tasks": 1, "repetitions": [16, 16]},
        {"families": 980, "tasks": 2, "repetitions": [16, 16]},
    ]


def test_layout_caps_the_number_of_shapes():
    families = tuple(((1, 1),) * task_count for task_count in range(1, 13))
    layout = SimulationLayout.from_design(ComparisonDesign(families, is_binary=True))
    assert [shape.task_count for shape in layout.shapes] == [1, 4, 7, 10]
    assert layout.family_counts == (3, 3, 3, 3)


def test_estimate_additional_families_reaches_the_planned_power():
    family_count = 16 + calibrate_balanced_design(16, 2).estimate_additional_families(
        to_exact_batch([13, -3] * 8)
    )
    differences = np.random.default_rng(0).normal(5, 8.26, (5000, family_count))
    (rates,) = iter_claim_rates(differences, [calibrate_balanced_design(family_count, 2)])
    assert rates["first"] == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("differences", [[5], [0] * 16, [13, -7] * 8, [41, 39] * 8])
def test_estimate_additional_families_is_none_if_more_would_not_help(differences):
    calibration = calibrate_balanced_design(len(differences), 2)
    assert calibration.estimate_additional_families(to_exact_batch(differences)) is None
