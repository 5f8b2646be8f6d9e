"""The default thresholds, each tested below, at and above its boundary, and their schemas."""

import pytest

from examples.synthetic.outcomes import SyntheticOutcome
from tests.core.protocol.builders import THRESHOLDS
from tests.support.forgery import MutableStudy, build_comparator_study, derive_study_results
from tests.support.tables import build_score_rows, import_and_analyze
from wmtpub.core.protocol.plan import RowKey
from wmtpub.util import schema_validation

UNCAPPED_COLUMNS = {"mandatory": "pass", "defect": "none"}


def list_failed_gates(scores):
    results = import_and_analyze(build_score_rows(UNCAPPED_COLUMNS, a=scores), profile="reference")
    (candidate,) = results["candidates"]
    return [gate["name"] for gate in candidate["gates"] if gate["passed"] is False]


def compare_equivalent_candidates(b_cost, extra_unacceptable_count=0):
    """Compare `a` at cost 0.7 with `b` at `b_cost`, with `extra_unacceptable_count` more rows below 75."""
    a_scores = [76 + index % 2 / 2 for index in range(400)]
    b_scores = [76 + index % 3 / 4 for index in range(400)]
    # Each candidate has one unacceptable row, on different tasks, so that the difference has variance.
    a_scores[0] = 74.5
    b_scores[1] = 74.5
    b_scores[2 : 2 + extra_unacceptable_count] = [74.5] * extra_unacceptable_count
    rows = build_score_rows({"cost": 0.7}, a=a_scores) + build_score_rows({"cost": b_cost}, b=b_scores)
    return import_and_analyze(rows)["comparisons"][0]


@pytest.mark.parametrize(
    ("difference", "expected"), [(2.99, "inconclusive"), (3, "winner"), (3.01, "winner")]
)
def test_margin_requires_difference_of_at_least_3(difference, expected):
    # In floating point, differences such as 73.1 - 70.1 are slightly below 3.
    b_scores = [70.1, 61.4, 29.3, 13.4]
    offsets = (0.1, -0.1, 0.2, -0.2)
    a_scores = [
        round(score + difference + offset, 2) for score, offset in zip(b_scores, offsets, strict=True)
    ]
    (comparison,) = import_and_analyze(build_score_rows(a=a_scores, b=b_scores), interval="t")["comparisons"]
    assert (comparison["difference"], comparison["indicated"]) == (difference, expected)


@pytest.mark.parametrize(("last_score", "is_eligible"), [(74.3, False), (74.4, True), (74.5, True)])
def test_mean_gate_requires_at_least_75(last_score, is_eligible):
    rows = build_score_rows(UNCAPPED_COLUMNS, a=[75.1, 75.2, 75.3, last_score], b=[90] * 4)
    results = import_and_analyze(rows, profile="reference")
    _, lower_scoring_candidate = results["candidates"]
    assert lower_scoring_candidate["eligible"] is is_eligible
    assert (results["comparisons"][0]["decision"] == "operational-selection") is not is_eligible


@pytest.mark.parametrize(("last_points", "expected"), [(44.9, ["automated"]), (45, []), (45.1, [])])
def test_automated_gate_requires_at_least_48(last_points, expected):
    scores = [{"automated": points, "review": 35} for points in (49, 49, 49, last_points)]
    assert list_failed_gates(scores) == expected


@pytest.mark.parametrize(("acceptable_count", "expected"), [(11, ["acceptable_rate"]), (12, []), (13, [])])
def test_acceptable_rate_gate_requires_at_least_75(acceptable_count, expected):
    assert list_failed_gates([90] * acceptable_count + [74.9] * (16 - acceptable_count)) == expected


@pytest.mark.parametrize(("lowest_score", "expected"), [(14.9, ["lower_tail"]), (15, []), (15.1, [])])
def test_lower_tail_gate_requires_at_least_60(lowest_score, expected):
    assert list_failed_gates([lowest_score, 75, 75, 75] + [100] * 4) == expected


@pytest.mark.parametrize(("scope_points", "expected_count"), [(4.5, 0), (4, 0), (3.5, 1)])
def test_disagreement_above_8_triggers_adjudication(scope_points, expected_count):
    disputed_key = RowKey("final", "a", "t01", 1)
    disputed_outcome = SyntheticOutcome(52, (12, 8, 7, 6, 7), (8, 6, 7, scope_points, 7), {"correctness": 9})
    study = build_comparator_study(
        lambda row_key: disputed_outcome if row_key == disputed_key else SyntheticOutcome(), task_count=1
    )
    assert derive_study_results(study)["judges"]["stages"][0]["adjudicated"] == expected_count


@pytest.mark.parametrize(
    ("b_cost", "expected_selection"), [(0.594, ["b"]), (0.595, ["b"]), (0.596, ["a", "b"]), ("", ["a", "b"])]
)
def test_cost_ratio_of_at_most_85_percent_selects_cheaper_co_winner(b_cost, expected_selection):
    comparison = compare_equivalent_candidates(b_cost)
    assert (comparison["decision"], sorted(comparison["selected"])) == ("co-winners", expected_selection)


@pytest.mark.parametrize(
    ("extra_count", "expected_criterion"), [(19, None), (20, "reliability"), (21, "reliability")]
)
def test_reliability_margin_of_5_takes_precedence_over_cost(extra_count, expected_criterion):
    comparison = compare_equivalent_candidates(0.1, extra_unacceptable_count=extra_count)
    assert (comparison["decision"], comparison["preferred_by"]) == ("co-winners", expected_criterion)
    assert sorted(comparison["selected"]) == (["a"] if expected_criterion else ["a", "b"])


def test_sensitivity_schema_accepts_only_valid_threshold_values():
    schema_keys = schema_validation.load_schemas()["sensitivity"]["properties"].keys()
    assert schema_keys == THRESHOLDS.to_document().keys()
    envelope = {"type": "amendment", "prev": "0" * 64, "parents": ["0" * 64]}
    amendment = MutableStudy().find_record("amendment").fields | envelope
    validator = schema_validation.get_validator("records/amendment")
    assert validator.is_valid(amendment | {"sensitivity": {"margin": [1]}})
    for invalid_grid in ({"confidence": [0]}, {"lower_tail_families": [0.5]}, {"unknown": [1]}):
        assert not validator.is_valid(amendment | {"sensitivity": invalid_grid})
