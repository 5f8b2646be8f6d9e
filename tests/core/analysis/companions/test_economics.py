"""Tests of the `economics` analysis.

An outcome string has one character for each repetition: `1` passes, `0` scores zero, and `f`, `i` and `m`
are the statuses failed, invalid and missing.
"""

from tests.support.reports import analyze_rows, assert_fields_equal, build_attempt_rows


def test_economics_includes_failed_rows_and_all_reviews(reviewed_rows):
    result = analyze_rows(reviewed_rows, {"acceptance": {"blinded": True}})["economics"][0]
    assert result["basis"] == "maintainers"
    assert_fields_equal(
        result["candidates"][0], cost=5, tokens=250, seconds=150, review_minutes=30, repair_minutes=3
    )


def test_economics_cost_is_unknown_if_any_row_cost_is_unknown():
    passing_row, failing_row = build_attempt_rows("a", t="10")
    rows = [passing_row | {"seconds": 5, "cost": 1}, failing_row | {"seconds": 5, "cost": None}]
    result = analyze_rows(rows)["economics"][0]
    assert result["basis"] == "tests"
    assert_fields_equal(result["candidates"][0], cost=None, seconds=10)
