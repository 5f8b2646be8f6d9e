"""Power estimation and the search for the smallest design."""

import numpy as np
import pytest

from benchmarks.calibration_plain import GradedScenario, iter_claim_rates
from wmtpub.core.analysis.calibration.guard_fitting import CalibrationSettings
from wmtpub.core.analysis.version_1 import VERSION_1
from wmtpub.planning.power import (
    PowerAssumptions,
    PowerCalculator,
    build_power_scenario,
    compute_mean_and_paired_sd,
)

THRESHOLDS = VERSION_1.defaults.thresholds_by_profile["scores"]
GRADED_ASSUMPTIONS = PowerAssumptions(
    is_pass_or_fail=False, score=60, family_variance=2 * 4**2, repetition_variance=2 * 6**2
)


def create_calculator(method="wilson", thresholds=THRESHOLDS, **options):
    settings = CalibrationSettings(method, thresholds)
    return PowerCalculator(VERSION_1.calibrator, settings, GRADED_ASSUMPTIONS, **options)


@pytest.mark.parametrize(
    "assumptions",
    [
        GRADED_ASSUMPTIONS,
        PowerAssumptions(is_pass_or_fail=False, score=85, family_variance=100, repetition_variance=200),
        PowerAssumptions(
            is_pass_or_fail=False, score=75, family_variance=30, repetition_variance=900, failure_percent=5
        ),
        PowerAssumptions(is_pass_or_fail=True, score=50, family_variance=600, repetition_variance=1900),
        PowerAssumptions(is_pass_or_fail=True, score=45, family_variance=3000, repetition_variance=4000),
        PowerAssumptions(is_pass_or_fail=True, score=20, family_variance=500, repetition_variance=5000),
    ],
)
@pytest.mark.parametrize("difference", [10, -1])
def test_build_power_scenario_matches_the_assumed_mean_and_sd(assumptions, difference):
    scenario = build_power_scenario(assumptions, difference, repetitions=2)
    mean, paired_sd = compute_mean_and_paired_sd(scenario, 2, assumptions.is_pass_or_fail)
    assert mean == pytest.approx(assumptions.score, abs=0.3)
    assert paired_sd == pytest.approx(assumptions.compute_paired_sd(2), rel=0.04)


def test_find_min_sample_size_agrees_with_an_independent_simulation():
    calculator = create_calculator()
    family_count, estimate = calculator.find_min_sample_size(
        repetitions=2, claim="superiority", difference=10
    )
    smaller_estimate = calculator.estimate_power_at_size(
        family_count=family_count - 1, repetitions=2, claim="superiority", difference=10
    )
    assert smaller_estimate.power < 0.8 <= estimate.power

    differences = GradedScenario(70, 4, 6).sample_differences(
        np.random.default_rng(0), 10_000, family_count, 2, 10
    )
    (claim_rates,) = iter_claim_rates(differences, [estimate.calibration])
    independent_power = claim_rates["first"]
    assert independent_power == pytest.approx(estimate.power, abs=0.03)


def test_find_min_sample_size_returns_none_for_a_candidate_below_a_gate():
    calculator = create_calculator(thresholds=THRESHOLDS.apply_changes({"gate_mean": 75}))
    assert calculator.find_min_sample_size(repetitions=1, claim="superiority", difference=10) is None


def test_estimate_power_is_zero_for_a_claim_that_fails_calibration():
    estimate = create_calculator("t").estimate_power_at_size(
        family_count=16, repetitions=2, claim="superiority", difference=30
    )
    assert estimate.counts.first == 4000
    assert estimate.power == 0


def test_workflow_power_is_the_product_over_its_strata():
    def estimate_workflow_power(stratum_count):
        calculator = create_calculator(stratum_count=stratum_count, is_workflow=True)
        return calculator.estimate_power_at_size(
            family_count=16, repetitions=2, claim="superiority", difference=11
        ).power

    single_stratum_power = estimate_workflow_power(1)
    assert 0.5 < single_stratum_power < 0.95
    assert estimate_workflow_power(4) == pytest.approx(single_stratum_power**4)
