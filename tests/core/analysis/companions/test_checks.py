"""Tests of the `checks` analysis.

An outcome string has one character for each repetition: `1` passes, `0` scores zero, and `f`, `i` and `m`
are the statuses failed, invalid and missing.
"""

from tests.support.reports import analyze_rows, build_attempt_rows

VERDICTS = [{"start": True, "state": True}, {"start": True, "state": False}, {"start": True}, {}]
WORKFLOW_ROWS = [
    row | verdicts for row, verdicts in zip(build_attempt_rows("a", flow="101f"), VERDICTS, strict=True)
]


def test_checks_counts_row_as_completed_only_if_all_required_checks_pass():
    rows = WORKFLOW_ROWS + build_attempt_rows("a", other="1")
    result = analyze_rows(rows, {"checks": {"ids": ["start", "state"]}})["checks"][0]
    assert result["candidates"] == [{"id": "a", "runs": 4, "completed": 1}]
    failures = [(failure["repetition"], failure["checks"]) for failure in result["failures"]]
    assert failures == [(2, ["state"]), (3, ["state"]), (4, [])]


def test_checks_summary_reports_declaration_that_matches_no_row():
    results = analyze_rows(WORKFLOW_ROWS, {"checks": {"ids": ["typo"]}})
    assert "No row has any of the checks" in results["summary_text"]
