"""Tests of the `unscored` analysis.

An outcome string has one character for each repetition: `1` passes, `0` scores zero, and `f`, `i` and `m`
are the statuses failed, invalid and missing.
"""

from tests.support.reports import analyze_rows, build_attempt_rows

ROWS = [
    *(row | {"subset": "design"} for row in build_attempt_rows("a", art="100m")),
    *build_attempt_rows("a", t="1"),
]


def test_unscored_tasks_are_excluded_from_means():
    results = analyze_rows(ROWS, {"unscored": ["design"]})
    assert results["candidates"][0]["mean"] == 100
    assert results["candidates"][0]["rows"]["assigned"] == 1


def test_unscored_rows_are_counted_by_state():
    results = analyze_rows(ROWS, {"unscored": ["design"]})
    expected_counts = {"completed": 1, "invalid": 2, "unchecked": 0, "not-run": 1}
    assert results["unscored"]["candidates"][0]["rows"] == expected_counts


def test_unscored_summary_reports_declaration_that_matches_no_task():
    assert "every task is in the means" in analyze_rows(ROWS, {"unscored": ["typo"]})["summary_text"]
