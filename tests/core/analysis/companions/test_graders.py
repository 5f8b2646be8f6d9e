"""Tests of the `graders` analysis.

An outcome string has one character for each repetition: `1` passes, `0` scores zero, and `f`, `i` and `m`
are the statuses failed, invalid and missing.
"""

from tests.support.reports import analyze_rows, assert_fields_equal, build_attempt_rows, index_by_id


def build_probe_rows(candidate, is_workspace_valid=None, **outcomes_by_task):
    """Build qualification rows of `candidate` from `outcomes_by_task`.

    `is_workspace_valid` is the verdict of the `workspace` check.
    """
    columns = {"stage": "qualification", "workspace": is_workspace_valid}
    return [row | columns for row in build_attempt_rows(candidate, **outcomes_by_task)]


def test_graders_counts_false_credits_and_false_rejections_by_tier():
    rows = [
        *build_attempt_rows("agent", t="1", u="1", v="1"),
        *build_probe_rows("reference-patch", is_workspace_valid=True, t="111", u="111", v="11i"),
        *build_probe_rows("empty-patch", t="000", u="000", v="000"),
        *build_probe_rows("alternative-patch", t="1", u="0"),
        *build_probe_rows("exploit-patch", t="0", u="1"),
    ]
    declaration = {
        "oracle": ["reference-patch"],
        "base": ["empty-patch"],
        "alternative": ["alternative-patch"],
        "exploit": ["exploit-patch"],
    }
    result = analyze_rows(rows, {"graders": declaration})["graders"]
    checks = index_by_id(result["checks"], "check")
    assert_fields_equal(checks["base"], tier=1, guards="false-credit", faulty=0, runs=9)
    assert_fields_equal(checks["oracle"], tier=1, guards="false-rejection", faulty=0, runs=8)
    assert_fields_equal(checks["exploit"], tier=2, guards="false-credit", faulty=1, runs=2)
    assert_fields_equal(checks["alternative"], tier=2, guards="false-rejection", faulty=1, runs=2)
    assert result["faults"] == [{"task": "u", "checks": ["exploit", "alternative"]}]
    assert result["tiers"] == [2, 1, 0]  # Task v has only two valid runs of the reference patch.


def test_graders_detects_harbor_probes_without_declaration():
    rows = [
        row | {"harness": harness}
        for harness in ("oracle", "nop")
        for row in build_attempt_rows(harness, t="1")
    ]
    assert analyze_rows(rows)["graders"]["faults"] == [{"task": "t", "checks": ["base"]}]
