"""The admission tier and the strength of an evaluator (§6.3)."""

import pytest

from tests.core.protocol.builders import THRESHOLDS, build_record
from wmtpub.core.protocol.admission import assess_admission

# The verdict of each run, by check.
PASS = True
FAIL = False
TIER_1_RUNS = {"base": [FAIL, FAIL, FAIL], "oracle": [PASS, PASS, PASS], "workspace": [PASS]}
TIER_2_RUNS = TIER_1_RUNS | {
    "revert": [FAIL],
    "unaffected": [PASS],
    "mutant": [FAIL, FAIL],
    "alternative": [PASS],
    "isolation": [PASS],
}


def assess_runs(verdicts_by_check, thresholds=THRESHOLDS, **task_fields):
    runs = [
        {"check": check, "passed": verdict}
        for check, verdicts in verdicts_by_check.items()
        for verdict in verdicts
    ]
    return assess_admission(
        build_record("task", **task_fields), build_record("admission", runs=runs), thresholds
    )


@pytest.mark.parametrize(
    ("runs", "expected_tier", "expected_failures", "expected_strength"),
    [
        (TIER_2_RUNS, 2, [], "detected"),
        (TIER_1_RUNS, 1, [], "none"),
        (TIER_1_RUNS | {"oracle": [PASS, PASS]}, 0, [], "none"),
        (TIER_2_RUNS | {"oracle": [PASS, PASS, FAIL]}, 0, ["oracle"], "detected"),
        (TIER_2_RUNS | {"base": [PASS, PASS, PASS]}, 0, ["base"], "vacuous"),
        (TIER_2_RUNS | {"mutant": [PASS, PASS]}, 0, ["mutant"], "blind"),
        (TIER_2_RUNS | {"revert": [PASS]}, 0, ["revert"], "detected"),
        (TIER_2_RUNS | {"alternative": [FAIL]}, 0, ["alternative"], "detected"),
        (TIER_2_RUNS | {"alternative": []}, 1, [], "detected"),
    ],
)
def test_assess_admission_derives_tier_and_strength(
    runs, expected_tier, expected_failures, expected_strength
):
    assessment = assess_runs(runs)
    assert assessment.tier == expected_tier
    assert assessment.failed_checks == expected_failures
    assert assessment.strength == expected_strength
    assert assessment.is_admissible("scores") == (expected_tier >= 1)
    assert assessment.is_admissible("reference") == (expected_tier == 2)


def test_assess_admission_allows_failures_up_to_flake_rate():
    thresholds = THRESHOLDS.apply_changes({"flake_rate": 0.25})
    assert assess_runs(TIER_2_RUNS | {"oracle": [PASS, PASS, PASS, FAIL]}, thresholds).tier == 2
    assert assess_runs(TIER_2_RUNS | {"oracle": [PASS, PASS, FAIL]}, thresholds).tier == 0


def test_assess_admission_requires_no_alternative_for_single_solution_task():
    assert assess_runs(TIER_2_RUNS | {"alternative": []}, single_solution=True).tier == 2
