"""Tests of the `subsets` analysis."""

from tests.support.reports import analyze_rows, assert_fields_equal


def build_rewrite_row(task, passed_count, total_count, repetition=1):
    """Build the row for `repetition` of `task` with `passed_count` of `total_count` assertions."""
    return {
        "candidate": "a",
        "task": task,
        "repetition": repetition,
        "subset": "rewrite",
        "score": 100 * passed_count / total_count,
        "assertions_passed": passed_count,
        "assertions": total_count,
    }


def test_subsets_reports_macro_and_micro_averages_with_failed_row_as_zero():
    rows = [
        build_rewrite_row("large", 45, 50),
        build_rewrite_row("large", 20, 30, repetition=2),
        build_rewrite_row("small", 5, 10),
        {"candidate": "a", "task": "small", "repetition": 2, "subset": "rewrite", "status": "failed"},
        {"candidate": "a", "task": "t", "subset": "repair", "score": 100},
        {"candidate": "a", "task": "u", "subset": "repair", "score": 0},
    ]
    repair_subset, rewrite_subset = analyze_rows(rows)["subsets"][0]["splits"][0]["subsets"]
    assert_fields_equal(repair_subset["candidates"][0], passed=1, rows=2, macro=50, micro=None)
    assert_fields_equal(
        rewrite_subset["candidates"][0], macro=(81.25 + 25) / 2, micro=70, assertions=[70, 100]
    )
