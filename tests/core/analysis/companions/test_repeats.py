"""Tests of the `repeats` analysis.

An outcome string has one character for each repetition: `1` passes, `0` scores zero, and `f`, `i` and `m`
are the statuses failed, invalid and missing.
"""

import json
from itertools import combinations, product
from statistics import mean

import numpy as np
import pytest

from tests.support.reports import (
    analyze_rows,
    assert_fields_equal,
    build_attempt_rows,
    derive_source_results,
    index_by_id,
)

TERMINAL_BENCH_TASK_COUNT = 80


def analyze_repeated_rows(rows, reports=None):
    """Return the `repeats` result of the first candidate in `rows`, with the declarations in `reports`."""
    return analyze_rows(rows, reports)["repeats"][0]["candidates"][0]


def test_repeats_curve_matches_enumeration_of_attempt_subsets():
    outcomes_by_task = {"x1": "1010", "x2": "0f00", "y": "1m11", "z": "i1011"}
    task_weights = [1 / 6, 1 / 6, 1 / 3, 1 / 3]
    family_by_task = {"x1": "x", "x2": "x", "y": "y", "z": "z"}
    rows = [
        row | {"family": family_by_task[row["task"]]} for row in build_attempt_rows("a", **outcomes_by_task)
    ]
    passes_by_task = [
        [outcome_code == "1" for outcome_code in outcome_codes if outcome_code != "i"]
        for outcome_codes in outcomes_by_task.values()
    ]
    curve = analyze_repeated_rows(rows)["curve"]
    for point in curve:
        samples = list(product(*(combinations(passes, point["k"]) for passes in passes_by_task)))
        any_rates = np.mean([[any(passes) for passes in sample] for sample in samples], axis=0)
        all_rates = np.mean([[all(passes) for passes in sample] for sample in samples], axis=0)
        assert point["any"] == pytest.approx(100 * any_rates @ task_weights, abs=1e-6)
        assert point["all"] == pytest.approx(100 * all_rates @ task_weights, abs=1e-6)
    last_point = curve[-1]
    assert last_point["k"] == 4


def test_repeats_curve_includes_task_with_fewer_than_k_attempts():
    passing_tasks = {f"t{index}": "111" for index in range(9)}
    result = analyze_repeated_rows(build_attempt_rows("a", hard="0", **passing_tasks))
    points = [(point["tasks"], point["any"], point["all"]) for point in result["curve"]]
    assert points == [(10, 90, 90), (9, 90, 90), (9, 90, 90)]
    assert result["runs"] is None


def test_repeats_separates_rerun_error_from_task_error():
    deterministic_result = analyze_repeated_rows(build_attempt_rows("a", t="11", u="00", v="11", w="00"))
    assert deterministic_result["runs"]["span"] == 0
    assert deterministic_result["rerun_error"] == 0
    assert (
        deterministic_result["task_error"]
        == deterministic_result["total_error"]
        == pytest.approx(100 / 12**0.5)
    )
    flaky_result = analyze_repeated_rows(build_attempt_rows("a", t="10", u="10", v="10", w="01"))
    assert flaky_result["runs"] == {"count": 2, "lowest": 25, "highest": 75, "span": 50}
    assert_fields_equal(flaky_result, rerun_error=25, task_error=0, sometimes=4)


def test_repeats_reports_only_the_curve_for_pooled_counts():
    rows = [{"candidate": "a", "task": task, "passes": 1, "trials": 3} for task in ("t", "u")]
    result = analyze_repeated_rows(rows, {"repeats": {"k": [3]}})
    assert result["runs"] is None
    assert [(point["k"], point["any"]) for point in result["curve"]] == [(1, 33.333333), (3, 100)]


def test_repeats_returns_none_without_repeated_tasks():
    assert analyze_rows(build_attempt_rows("a", t="1", u="0"))["repeats"] is None


def test_repeats_matches_terminal_bench_run_reports(data_directory):
    results = derive_source_results(data_directory / "terminal-bench-1", check_presentation=False)
    repeats_by_candidate = index_by_id(results["repeats"][0]["candidates"])
    results_by_candidate = index_by_id(results["candidates"])
    for candidate, result in repeats_by_candidate.items():
        assert result["curve"][0]["any"] == results_by_candidate[candidate]["mean"]

    submission = "20250924_droid_gpt-5"
    report_paths = data_directory.glob(f"terminal-bench-1/**/{submission}/*/results.json")
    run_reports = [json.loads(path.read_text()) for path in report_paths]
    accuracies = [100 * report["accuracy"] for report in run_reports]
    assert len(run_reports) == 5
    assert mean(accuracies) == pytest.approx(52.5)
    assert repeats_by_candidate[submission]["runs"]["span"] == pytest.approx(
        max(accuracies) - min(accuracies)
    )
    resolved_tasks = {task for report in run_reports for task in report["resolved_ids"]}
    points_by_k = index_by_id(repeats_by_candidate[submission]["curve"], "k")
    assert points_by_k[5]["any"] == 100 * len(resolved_tasks) / TERMINAL_BENCH_TASK_COUNT
