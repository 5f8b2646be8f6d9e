"""Tests of the `checklist` analysis."""

from tests.support.reports import analyze_rows, assert_fields_equal, build_attempt_rows


def get_status_by_item(results):
    """Return the status of each checklist item in `results`."""
    return {entry["item"]: entry["status"] for entry in results["checklist"]}


def test_checklist_distinguishes_shown_from_stated_items(subsets_example_results):
    status_by_item = get_status_by_item(subsets_example_results)
    assert_fields_equal(
        status_by_item, selection="shown", subsets="shown", workspace="stated", grader="absent"
    )


def test_checklist_distinguishes_absent_from_inapplicable_items():
    rows = [row | {"subset": row["task"]} for row in build_attempt_rows("a", t="1", u="m")]
    status_by_item = get_status_by_item(analyze_rows(rows))
    assert_fields_equal(status_by_item, selection="not-applicable", subsets="absent", failures="absent")
