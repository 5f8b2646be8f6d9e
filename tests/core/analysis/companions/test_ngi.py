"""Tests of the Normalized Governance Improvement of one run."""

from fractions import Fraction

import pytest

from wmtpub.core.analysis.companions.ngi import GovernanceRubric, compute_governance_change

DIMENSIONS = ("x", "y")


def parse_base_state(dimensions=DIMENSIONS, **scores):
    """Parse `scores`, keyed by `DIMENSION` or `DIMENSION_JUDGE`, as the base state of `dimensions`."""
    measures = {f"base_{name}": value for name, value in scores.items()}
    base_state, _ = GovernanceRubric.from_measure_names(measures, dimensions, quorum=None).parse_states(
        measures
    )
    return base_state


@pytest.mark.parametrize(
    ("base_scores", "treated_scores", "expected_ngi", "expected_flags"),
    [
        ((1, 3), (4, 5), Fraction(7, 8), {"has_no_regression": True, "is_strict_success": True}),
        ((4, 4), (1, 4), Fraction(-3, 2), {"has_no_regression": False, "is_strict_success": False}),
        ((5, 3), (4, 4), Fraction(1, 2), {"has_no_regression": False, "is_strict_success": True}),
        ((5, 5), (5, 5), None, {"has_no_regression": True, "is_strict_success": True}),
        (
            ("not-applicable", 1),
            ("not-applicable", 5),
            1,
            {"has_no_regression": True, "is_strict_success": True},
        ),
        ((2, 1), ("timeout", 5), 1, {"has_no_regression": False, "is_strict_success": False}),
        (("environment-failure", 1), (4, 5), 1, {"has_no_regression": True, "is_strict_success": True}),
    ],
)
def test_compute_governance_change_averages_gain_over_headroom(
    base_scores, treated_scores, expected_ngi, expected_flags
):
    change = compute_governance_change(
        dict(zip(DIMENSIONS, base_scores, strict=True)), dict(zip(DIMENSIONS, treated_scores, strict=True))
    )
    assert change.ngi == expected_ngi
    assert change.has_no_regression == expected_flags["has_no_regression"]
    assert change.is_strict_success == expected_flags["is_strict_success"]


def test_parse_states_takes_median_of_judges():
    assert parse_base_state(x_a=1, x_b=2, x_c=5, y_a=3, y_b=3, y_c=3).scores == {"x": 2, "y": 3}


@pytest.mark.parametrize("invalid_score", [{"y_c": 999}, {"y_c": 2.5}, {"y_c": True}, {"y_c": "good"}, {}])
def test_parse_states_voids_judge_with_one_invalid_score(invalid_score):
    state = parse_base_state(x_a=1, x_b=2, x_c=5, y_a=3, y_b=3, **invalid_score)
    assert state.scores["x"] == Fraction(3, 2)
    assert state.voided_judge_count == 1
    assert state.has_quorum
    assert not parse_base_state(x_a=1, x_c=5, y_a=3, **invalid_score).has_quorum


def test_parse_states_classifies_each_dimension_as_score_or_gap_kind():
    state = parse_base_state(
        ("x", "x_y", "z", "w"), x=3.5, x_y_a="Not applicable", x_y_b="not_applicable", z=0
    )
    assert state.scores == {"x": Fraction(7, 2), "x_y": "not-applicable", "z": "malformed", "w": "absent"}
    assert state.has_quorum
