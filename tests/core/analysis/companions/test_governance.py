"""Tests of the `governance` analysis."""

import pytest

from tests.support.reports import analyze_rows, assert_fields_equal, index_by_id


def build_row(candidate, task, treated_score, is_preserved=True, **columns):
    """Build a row of `candidate` on `task` with a base score of 1, `treated_score` and further `columns`.

    `is_preserved` is the verdict of the behaviour gate.
    """
    scores = {"base_tests": 1, "treated_tests": treated_score, "behaviour_preserved": is_preserved}
    return {"candidate": candidate, "task": task, "passed": True, **scores, **columns}


def analyze_governance_rows(rows, **settings):
    """Return the governance result of `rows` for the dimension `tests`, with the declared `settings`."""
    return analyze_rows(rows, {"governance": {"dimensions": ["tests"], **settings}})["governance"][0]


def test_governance_excludes_broken_runs_only_from_valid_mean():
    rows = [
        build_row("a", "t", 5),
        build_row("a", "u", 4),
        build_row("a", "v", 5, is_preserved=False),
        {"candidate": "a", "task": "w", "status": "failed"},
        build_row("b", "t", 4),
        build_row("b", "u", 4),
        build_row("b", "v", 3),
        build_row("b", "w", 3),
    ]
    result = analyze_governance_rows(rows)
    first_candidate, second_candidate = result["candidates"]
    assert_fields_equal(
        first_candidate,
        mean=0.875,
        coverage_weighted=0.4375,
        penalised=0.1875,
        gate_off=0.916667,
        breakage=25,
        strict_success=2,
    )
    assert_fields_equal(first_candidate["dimensions"][0], change=3.5, improved=2)
    assert_fields_equal(second_candidate, mean=0.625, coverage_weighted=0.625, strict_success_rate=50)
    [comparison] = result["comparisons"]
    assert_fields_equal(comparison["common_valid"], families=2, difference=0.125, wins=1, losses=0, ties=1)
    assert_fields_equal(comparison["full_pool"], families=4, difference=-0.1875, wins=1, losses=2, ties=1)
    assert result["resolution"]["deviation"] == pytest.approx(0.25 / 2**0.5, abs=1e-6)


def test_governance_does_not_count_run_without_gate_as_broken():
    rows = [
        build_row("a", "t", 3, is_preserved=None),
        build_row("a", "u", 3, is_preserved=False, gate="detected"),
        build_row("a", "v", 5, gate="blind"),
    ]
    result = analyze_governance_rows(rows)
    candidate = result["candidates"][0]
    assert candidate["runs"]["broken"] == 1
    assert_fields_equal(candidate, unchecked=1, mean=0.75, detected_gates=None)
    breakage_by_strength = [(gate["strength"], gate["breakage"]) for gate in result["gates"]]
    assert breakage_by_strength == [("detected", 100), ("blind", 0), ("none", 0)]


def test_governance_uses_row_outcome_as_gate_only_if_declared():
    rows = [build_row("a", "t", 3, is_preserved=None, passed=False)]
    assert analyze_governance_rows(rows)["candidates"][0]["runs"]["broken"] == 0
    assert analyze_governance_rows(rows, behaviour="outcome")["candidates"][0]["runs"]["broken"] == 1


def test_governance_compares_agent_with_best_template_and_no_op():
    treated_scores = {"agent": 5, "weak": 2, "strong": 3, "no-op": 1}
    rows = [build_row(candidate, "t", score) for candidate, score in treated_scores.items()]
    result = analyze_governance_rows(rows, no_op="no-op", templates=["weak", "strong"])
    comparisons = [
        (comparison["second"], comparison["why"], comparison["common_valid"]["difference"])
        for comparison in result["comparisons"]
    ]
    assert comparisons == [("strong", "template", 0.5), ("no-op", "no-op", 1)]
    assert index_by_id(result["candidates"])["no-op"]["drifted"] == 0


def test_governance_excludes_judge_with_malformed_score():
    columns = ("base_tests_a", "base_tests_b", "treated_tests_a", "treated_tests_b")
    scores_by_task = {"t0": (1, 1, 4, 5), "t1": (2, 2, 1, 4), "t2": (2, 2, 3, "malformed")}
    rows = [
        {"candidate": "a", "task": task, "passed": 1, **dict(zip(columns, scores, strict=True))}
        for task, scores in scores_by_task.items()
    ]
    result = analyze_governance_rows(rows)
    assert_fields_equal(result["agreement"][0], scores=5, exact=3, within_one=4)
    assert result["voided"] == 1
    candidate = result["candidates"][0]
    assert candidate["runs"]["judge-failed"] == 1
    assert candidate["coverage_weighted"] == pytest.approx((3.5 / 4 + 0.5 / 3) / 3, abs=1e-6)


def test_governance_summary_names_expected_columns_if_no_score_matches():
    results = analyze_rows([build_row("a", "t", 3)], {"governance": {"dimensions": ["typo"]}})
    assert "`base_DIMENSION`" in results["summary_text"]
