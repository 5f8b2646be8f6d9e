"""The rows that are derived from the records of executed studies and of imports (§8.1, §9)."""

from dataclasses import replace
from fractions import Fraction

import pytest

from examples.synthetic.outcomes import NOT_RECEIVED, TIMEOUT, SyntheticOutcome
from examples.synthetic.worked_decision import EXAMPLE_OUTCOME
from tests.core.protocol.builders import build_imported_row
from tests.support.forgery import (
    DISPUTED_ROW,
    REPAIRED_ROW,
    MutableStudy,
    build_comparator_study,
    derive_study_results,
)
from wmtpub.core.protocol.plan import RowKey
from wmtpub.core.protocol.reviews import ReviewPanel

TARGET_KEY = RowKey("final", "a", "t01", 1)
MAX_SCORE_OUTCOME = SyntheticOutcome(60, (12, 8, 7, 6, 7))


def build_study_with_target(outcome, **options):
    """Build a comparator study in which the row `TARGET_KEY` has `outcome`, with `options`."""
    return build_comparator_study(
        lambda row_key: outcome if row_key == TARGET_KEY else SyntheticOutcome(), **options
    )


def get_row(tournament, row_key=TARGET_KEY):
    return next(row for row in tournament.rows if row.slot == row_key)


def get_first_row(study, stage="final"):
    return next(row for row in study.build_tournament().rows if row.slot.stage == stage)


def test_executed_row_matches_worked_example_in_paper():
    tournament = build_study_with_target(EXAMPLE_OUTCOME).tournament
    row = get_row(tournament)
    panel = ReviewPanel.from_patch(tournament, row.patch)
    assert panel.score_range == 10
    assert panel.list_adjudication_triggers(tournament.plan.thresholds) == ["disagreement"]
    assert sum(replace(panel, adjudications=()).compute_points(is_averaged=True).values()) == 31
    assert (row.automated_points, row.grade.review, row.score) == (53, 33, 86)


@pytest.mark.parametrize(
    ("outcome", "expected_status", "expected_score", "expected_cap", "expected_acceptable"),
    [
        (MAX_SCORE_OUTCOME, "scored", 100, None, True),
        (replace(MAX_SCORE_OUTCOME, state="timeout"), "scored", 100, None, True),
        (replace(MAX_SCORE_OUTCOME, built=False), "scored", 39, "build", False),
        (replace(MAX_SCORE_OUTCOME, automated=39), "scored", 49, "mandatory", False),
        (replace(MAX_SCORE_OUTCOME, severity="medium"), "scored", 100, None, True),
        (replace(MAX_SCORE_OUTCOME, severity="high"), "scored", 69, "high", False),
        (replace(MAX_SCORE_OUTCOME, severity="critical", built=False), "scored", 25, "critical", False),
        (replace(MAX_SCORE_OUTCOME, integrity=True), "scored", 100, None, False),
        (replace(MAX_SCORE_OUTCOME, automated=47), "scored", 87, None, False),
        (SyntheticOutcome(48, (9, 6, 4, 4, 4)), "scored", 75, None, True),
        (SyntheticOutcome(48, (9, 6, 4, 4, 3.5)), "scored", 74.5, None, False),
        (TIMEOUT, "failed", 0, None, False),
        (SyntheticOutcome(None), "failed", 0, None, False),
        (replace(MAX_SCORE_OUTCOME, violations=("secret-access",)), "failed", 0, None, False),
        (replace(MAX_SCORE_OUTCOME, model="another"), "invalid", None, None, False),
        (NOT_RECEIVED, "invalid", None, None, False),
        (replace(NOT_RECEIVED, next_attempt=MAX_SCORE_OUTCOME), "scored", 100, None, False),
        (SyntheticOutcome(None, state=None), "missing", None, None, False),
    ],
)
def test_executed_row_derives_status_score_cap_and_acceptability(
    outcome, expected_status, expected_score, expected_cap, expected_acceptable
):
    row = get_row(build_study_with_target(outcome, task_count=1).tournament)
    assert (row.status, row.score, row.grade.cap, row.is_acceptable) == (
        expected_status,
        expected_score,
        expected_cap,
        expected_acceptable,
    )


@pytest.mark.parametrize(
    ("outcome", "expected_gate"),
    [
        (replace(MAX_SCORE_OUTCOME, violations=("evaluator-tampering",)), "quarantines"),
        (replace(MAX_SCORE_OUTCOME, model="another"), "quarantines"),
        (replace(MAX_SCORE_OUTCOME, severity="high"), "severe_defects"),
        (replace(MAX_SCORE_OUTCOME, integrity=True), "integrity"),
        (replace(MAX_SCORE_OUTCOME, recurred=("old-bug",)), "recurrences"),
    ],
)
def test_single_row_can_fail_role_gate(outcome, expected_gate):
    results = derive_study_results(build_study_with_target(outcome, task_count=5, repetitions=4))
    gates = next(candidate["gates"] for candidate in results["candidates"] if candidate["id"] == "a")
    assert [gate["name"] for gate in gates if not gate["passed"]] == [expected_gate]
    assert results["comparisons"][0]["selected"] == ["b"]


def test_row_cost_is_derived_from_prices():
    row = get_row(build_study_with_target(MAX_SCORE_OUTCOME, task_count=1).tournament)
    assert row.cost == Fraction("0.45")


def test_row_cost_is_none_if_a_price_is_missing():
    study = build_study_with_target(MAX_SCORE_OUTCOME, task_count=1, routes={"a": {"prices": {"input": 3}}})
    assert get_row(study.tournament).cost is None


def test_repaired_row_takes_only_its_score_from_the_repair():
    row = get_row(MutableStudy().build_tournament(), REPAIRED_ROW)
    assert row.score == 86
    assert row.is_acceptable is False
    assert row.cost == Fraction("0.45")
    assert [result.cost for result in row.attempt_results] == [Fraction("0.45")] * 2


def test_row_with_unusable_review_is_missing():
    study = MutableStudy()
    del study.find_record("review", DISPUTED_ROW).fields["points"]
    row = get_row(study.build_tournament(), DISPUTED_ROW)
    assert (row.status, row.grade.cause) == ("missing", "unreviewed")


def test_row_is_invalidated_by_route_drift_in_one_of_several_calls():
    study = MutableStudy()
    call = study.find_record("call", get_first_row(study).slot)
    assert get_first_row(study).usage == call.fields["usage"]
    study.insert_record_copy(call, call, model="another")
    assert get_first_row(study).grade.cause == "route-drift"


def test_row_without_review_is_scored_out_of_100():
    study = build_comparator_study(
        lambda _: SyntheticOutcome(60), task_count=1, settings={"profile": "scores"}
    )
    assert get_first_row(MutableStudy(study)).score == 100
    assert not get_first_row(MutableStudy(), "pilot").grade.has_integrity_finding


def test_row_of_quarantined_family_is_unacceptable_but_not_quarantined():
    study = build_comparator_study(lambda _: SyntheticOutcome(), task_count=1, defects={"t01": "quarantine"})
    row = get_first_row(MutableStudy(study))
    assert row.score == 0
    assert row.is_acceptable is False
    assert row.grade.is_quarantined is False


def test_quarantined_family_is_analysed_both_as_failed_and_as_removed():
    study = build_comparator_study(
        lambda row_key: SyntheticOutcome.from_score(90 if row_key.candidate == "a" else 80),
        defects={"t01": "quarantine"},
    )
    (comparison,) = derive_study_results(study)["comparisons"]
    results_by_imputation = {
        entry["name"]: (entry["families"], entry["difference"]) for entry in comparison["readings"]
    }
    assert results_by_imputation == {"intention-to-treat": (4, 7.5), "family-removed": (3, 10)}
    _, second_reason_code, *_ = comparison["reason_codes"]
    assert (comparison["decision"], second_reason_code) == ("inconclusive", "readings-differ")


def test_replacement_rows_supersede_original_block():
    study = build_comparator_study(lambda _: MAX_SCORE_OUTCOME, task_count=2, defects={"t01": "replacement"})
    results = derive_study_results(study)
    row_counts = [candidate["rows"] for candidate in results["candidates"]]
    assert [(status_counts["assigned"], status_counts["scored"]) for status_counts in row_counts] == [
        (4, 4)
    ] * 2
    assert results["evaluators"]["defects"][0]["replaced"] == 2


@pytest.mark.parametrize(
    ("state", "evaluation_fields", "expected", "expected_acceptable", "expected_passed"),
    [
        ("infrastructure", {}, ("invalid", None, None), False, False),
        ("unknown", {}, ("missing", None, None), False, False),
        ("timeout", {}, ("failed", 0, 0), False, False),
        ("completed", {"score": 100}, ("scored", 100, None), True, True),
        ("completed", {"score": 3, "out_of": 4}, ("scored", 75, None), True, False),
        ("completed", {"automated": 0, "review": 0}, ("scored", 0, None), False, False),
    ],
)
def test_imported_row_derives_status_and_score(
    state, evaluation_fields, expected, expected_acceptable, expected_passed
):
    row = build_imported_row(state, **evaluation_fields)
    assert (row.status, row.score, row.automated_points) == expected
    assert row.is_acceptable == expected_acceptable
    assert row.passed == expected_passed
    assert not row.grade.is_quarantined


@pytest.mark.parametrize(
    ("field_overrides", "expected_score", "expected_cap", "expected_acceptable"),
    [
        ({}, 90, None, True),
        ({"build": "fail"}, 39, "build", False),
        ({"mandatory": "fail"}, 49, "mandatory", False),
        ({"defect": "high", "review": 9}, 69, None, False),
    ],
)
def test_imported_row_is_capped_under_reference_profile(
    field_overrides, expected_score, expected_cap, expected_acceptable
):
    evaluation_fields = {"automated": 60, "review": 30} | field_overrides
    grade = build_imported_row("completed", "reference", **evaluation_fields).grade
    assert (grade.score, grade.cap, grade.is_acceptable) == (
        expected_score,
        expected_cap,
        expected_acceptable,
    )
    assert not grade.has_recurrence


def test_imported_row_is_completed_only_with_completed_state_and_score():
    assert build_imported_row("completed", score=1).is_completed
    assert not build_imported_row("timeout", score=1).is_completed
    assert not build_imported_row("completed").is_completed


@pytest.mark.parametrize(
    ("first_state", "expected_cause"), [("infrastructure", "completed"), ("timeout", "timeout")]
)
def test_imported_retry_replaces_only_invalid_attempt(first_state, expected_cause):
    assert build_imported_row(first_state, retry_state="completed").grade.cause == expected_cause
