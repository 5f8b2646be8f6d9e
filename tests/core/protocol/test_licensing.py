"""Reference labels of the holdout, and the conditions of a judge's licence (§7.2, §8.4)."""

from fractions import Fraction

import pytest

from tests.core.protocol.builders import THRESHOLDS, build_verdict
from wmtpub.core.protocol.licensing import (
    HoldoutCase,
    LicenceCondition,
    compute_reference_label,
    evaluate_licence_conditions,
    has_labeller_disagreement,
)


@pytest.mark.parametrize(("second_score", "expected_disagreement"), [(22, False), (21, True), (39, True)])
def test_labellers_disagree_above_8_points(second_score, expected_disagreement):
    patch = {"labels": {"x": build_verdict(30), "y": build_verdict(second_score)}}
    assert has_labeller_disagreement(patch, THRESHOLDS) == expected_disagreement


@pytest.mark.parametrize("second_score", [22, 21, 39])
def test_reference_score_is_labellers_mean_unless_resolved(second_score):
    patch = {"labels": {"x": build_verdict(30), "y": build_verdict(second_score)}}
    assert compute_reference_label(patch)["score"] == Fraction(30 + second_score, 2)
    assert compute_reference_label(patch | {"resolution": {"z": build_verdict(5)}})["score"] == 5


def test_holdout_case_distinguishes_critical_from_integrity_defect():
    case = HoldoutCase("", build_verdict(severity="critical"), build_verdict(integrity=True))
    assert case.is_defect_missed("critical")
    assert not case.is_defect_missed("integrity")
    assert has_labeller_disagreement({"labels": {"x": case.reference_label, "y": case.answer}}, THRESHOLDS)


def test_evaluate_licence_conditions_computes_each_statistic():
    defective_verdict = build_verdict(5, "critical", acceptable=False, integrity=True)
    cases = [
        HoldoutCase("", defective_verdict, defective_verdict),
        HoldoutCase("", defective_verdict, None),
        HoldoutCase("", build_verdict(), build_verdict(3, "low")),
        HoldoutCase("", build_verdict(35), build_verdict(9, acceptable=False)),
    ]
    conditions = evaluate_licence_conditions(cases, THRESHOLDS)
    condition_values = [float(condition.value) for condition in conditions]
    assert condition_values == pytest.approx([0.5, 14 / 17, 0.5, 0.9747, 0.9747, 1], abs=1e-4)
    assert [condition.name for condition in conditions if condition.passed] == ["kappa"]


def test_licence_condition_passes_at_threshold():
    assert LicenceCondition("", 1, ">=", 1).passed
    assert LicenceCondition("", 1, "<=", 1).passed


def test_licence_condition_fails_if_undefined():
    assert not LicenceCondition("", None, "<=", 1).passed
