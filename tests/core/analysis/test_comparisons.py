"""The `candidates`, `comparisons`, all-pairs (`field`) and `sensitivity` analyses, on imported tables."""

from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests

from tests.support.forgery import build_amended_settings
from tests.support.tables import build_score_rows, import_and_analyze

MISSING_ROW = {"status": "missing"}
INVALID_ROW = {"status": "invalid"}
FAILED_ROW = {"status": "failed"}


def test_candidates_counts_rows_by_status():
    (candidate,) = import_and_analyze(build_score_rows(a=[100, 50, FAILED_ROW, INVALID_ROW, MISSING_ROW]))[
        "candidates"
    ]
    assert candidate["rows"] == {
        "assigned": 5,
        "scored": 2,
        "passed": 1,
        "failed": 1,
        "invalid": 1,
        "missing": 1,
    }


def test_candidates_omits_missing_rows_only_from_observed_mean():
    (candidate,) = import_and_analyze(build_score_rows(a=[100, 50, FAILED_ROW, INVALID_ROW, MISSING_ROW]))[
        "candidates"
    ]
    assert (candidate["mean"], candidate["observed_mean"]) == (37.5, 50)


def test_candidates_averages_repetitions_then_tasks_then_families():
    row_values = [
        ("x", "t1", 1, 100),
        ("x", "t1", 2, 100),
        ("x", "t1", 3, 40),
        ("x", "t2", 1, 20),
        ("y", "t3", 1, 90),
    ]
    rows = [
        {"candidate": "a", "family": family, "task": task, "repetition": repetition, "score": score}
        for family, task, repetition, score in row_values
    ]
    (candidate,) = import_and_analyze(rows)["candidates"]
    assert (candidate["mean"], candidate["families"]) == (70, 2)


def test_comparison_intervals_match_scipy_and_statsmodels():
    a_scores, unshifted_b_scores = np.random.default_rng(1).integers(20, 100, size=(2, 30))
    b_scores = unshifted_b_scores - 20
    repositories = np.arange(30) ** 2 % 7  # Squares modulo 7 give repositories of unequal size.
    rows = [
        {**row, "repository": f"r{repositories[index % 30]}"}
        for index, row in enumerate(build_score_rows(a=a_scores, b=b_scores))
    ]
    (comparison,) = import_and_analyze(rows, interval="t")["comparisons"]
    clustered_fit = sm.OLS(a_scores - b_scores, np.ones(30)).fit(
        cov_type="cluster", cov_kwds={"groups": repositories}, use_t=True
    )
    assert comparison["interval"] == pytest.approx(
        tuple(stats.ttest_rel(a_scores, b_scores).confidence_interval()), abs=1e-6
    )
    assert comparison["by_repository"]["interval"] == pytest.approx(clustered_fit.conf_int()[0], abs=1e-6)
    assert comparison["tasks"]["exact_p"] == pytest.approx(
        stats.binomtest(sum(a_scores > b_scores), sum(a_scores != b_scores)).pvalue, rel=1e-3
    )


@pytest.mark.parametrize(
    ("a_scores", "b_scores", "expected_outcome"),
    [
        ([90, 92, 91, 89] * 3, [80, 81, 79, 82] * 3, "winner"),
        ([90, 92, 91, 89] * 3, [MISSING_ROW] * 4 + [80, 81, 79, 82] * 2, "inconclusive"),
        ([INVALID_ROW] * 2 + [90, 92, 91, 89, 90] * 2, [80, 81, 79, 82] * 3, "inconclusive"),
        ([90, 92, 91, 89] * 3, [MISSING_ROW] + [20] * 11, "winner"),
    ],
)
def test_comparison_indicates_a_winner_only_if_every_imputation_agrees(a_scores, b_scores, expected_outcome):
    (comparison,) = import_and_analyze(build_score_rows(a=a_scores, b=b_scores), interval="t")["comparisons"]
    assert (comparison["readings"][0]["indicated"], comparison["indicated"]) == ("winner", expected_outcome)
    has_imputation_reason = any("no valid result" in reason for reason in comparison["reasons"])
    assert has_imputation_reason == (expected_outcome != "winner")


@pytest.mark.parametrize(
    ("a_scores", "b_scores", "reason"),
    [
        ([100], [20], "one-family"),
        ([50] * 5, [50] * 5, "no-variance"),
        ([INVALID_ROW, 90], [80, INVALID_ROW], "no-common-task"),
    ],
)
def test_comparison_with_insufficient_data_is_inconclusive(a_scores, b_scores, reason):
    (comparison,) = import_and_analyze(build_score_rows(a=a_scores, b=b_scores), interval="t")["comparisons"]
    assert comparison["decision"] == "inconclusive"
    assert comparison["interval"] == [-100, 100]
    assert comparison["reason_codes"][0] == reason


def test_comparison_lists_the_gates_without_evidence():
    rows = build_score_rows({"mandatory": "pass", "defect": "none"}, a=[90, 80], b=[60, 70])
    (comparison,) = import_and_analyze(rows, profile="reference")["comparisons"]
    assert (comparison["decision"], comparison["selected"]) == ("operational-selection", ["a"])
    assert (
        "These gates are not evidenced: quarantines, integrity, recurrences, automated."
        in comparison["reasons"]
    )


SCORE_OFFSET_BY_CANDIDATE = {"a": 30, "b": 22, "c": 16, "d": 2, "e": 0}
BASE_SCORE_MATRIX = np.random.default_rng(2).integers(30, 60, size=(5, 12))
SCORES_BY_CANDIDATE = {
    candidate: base_scores + offset
    for (candidate, offset), base_scores in zip(
        SCORE_OFFSET_BY_CANDIDATE.items(), BASE_SCORE_MATRIX, strict=True
    )
}


def test_all_pairs_analysis_applies_holm_adjustment_instead_of_a_decision():
    results = import_and_analyze(build_score_rows(**SCORES_BY_CANDIDATE))
    (all_pairs_result,) = results["field"]
    raw_p_values = [
        stats.ttest_rel(SCORES_BY_CANDIDATE[pair["high"]], SCORES_BY_CANDIDATE[pair["low"]]).pvalue
        for pair in all_pairs_result["pairs"]
    ]
    assert results["comparisons"] == []
    _, expected_p_values, *_ = multipletests(raw_p_values, method="holm")
    actual_p_values = [pair["holm_p"] for pair in all_pairs_result["pairs"]]
    assert actual_p_values == pytest.approx(expected_p_values, rel=1e-3)


def test_all_pairs_analysis_lists_maximal_groups_without_significant_pair():
    (all_pairs_result,) = import_and_analyze(build_score_rows(**SCORES_BY_CANDIDATE))["field"]
    differing_pairs = {(pair["high"], pair["low"]) for pair in all_pairs_result["pairs"] if pair["differs"]}
    candidate_slices = [
        all_pairs_result["candidates"][start_index:end_index]
        for start_index in range(5)
        for end_index in range(start_index + 1, 6)
    ]
    indistinguishable_groups = [
        group for group in candidate_slices if differing_pairs.isdisjoint(combinations(group, 2))
    ]
    maximal_groups = [
        group
        for group in indistinguishable_groups
        if not any(set(group) < set(other_group) for other_group in indistinguishable_groups)
    ]
    assert all_pairs_result["groups"] == maximal_groups
    assert len(all_pairs_result["groups"]) > 1


def test_post_hoc_pair_is_never_co_winners_even_if_the_other_candidates_are_controls():
    scores = {
        candidate: [80 + task_index % modulus for task_index in range(100)]
        for candidate, modulus in (("a", 2), ("b", 3), ("c", 4))
    }
    (declared_comparison,) = import_and_analyze(build_score_rows(a=scores["a"], b=scores["b"]))["comparisons"]
    (post_hoc_comparison,) = import_and_analyze(build_score_rows(**scores), {"controls": ["c"]})[
        "comparisons"
    ]
    assert declared_comparison["decision"] == "co-winners"
    assert post_hoc_comparison["indicated"] == "co-winners"
    assert post_hoc_comparison["decision"] == "inconclusive"


def test_sensitivity_reruns_the_complete_rule():
    rows = build_score_rows({"mandatory": "pass", "defect": "none"}, a=[84, 85, 83, 84], b=[80, 80, 80, 80])
    plan = build_amended_settings(acceptable_total=70)
    plan["amendments"][0]["sensitivity"] = {"acceptable_total": [82]}
    results = import_and_analyze(rows, plan, profile="reference", interval="t")
    outcome_by_change = {
        (run["threshold"], run["value"]): run["comparisons"][0]["indicated"] for run in results["sensitivity"]
    }
    assert (outcome_by_change["margin", 2], outcome_by_change["margin", 5]) == ("winner", "inconclusive")
    assert outcome_by_change["acceptable_total", 75] == "winner"
    assert outcome_by_change["acceptable_total", 82] == "operational-selection"
    assert results["evidence"]["departures"] == [
        {"threshold": "acceptable_total", "default": 75, "value": 70}
    ]
