"""Tests of the `contract` analysis."""

import pytest

from tests.support.reports import analyze_rows, assert_fields_equal, build_attempt_rows

USEFUL_MARGIN = 5


def build_pair_rows(gain, amplitude=8, family_count=64, **columns):
    """Build rows with `columns` in which `new` leads `old` by `gain` ± `amplitude`, alternating by task."""
    rows = []
    for index in range(family_count):
        scores = {"new": 60 + gain + amplitude * (-1) ** index, "old": 60}
        rows += [
            {"candidate": candidate, "task": f"t{index}", "repetition": repetition, "score": score, **columns}
            for candidate, score in scores.items()
            for repetition in (1, 2)
        ]
    return rows


def analyze_with_contract(rows, contract_terms=None, reports=None, **plan_settings):
    """Analyze `rows` with `old` as the incumbent.

    `contract_terms` are added to the contract, and `reports` to `plan_settings`.
    """
    contract = {"useful_margin": USEFUL_MARGIN, **(contract_terms or {})}
    return analyze_rows(rows, {"contract": contract, **(reports or {})}, incumbent="old", **plan_settings)


@pytest.mark.parametrize(
    ("gain", "expected_verdict"), [(10, "clears"), (6, "unresolved"), (0, "falls-short"), (-9, "falls-short")]
)
def test_contract_compares_margin_with_interval_not_estimate(gain, expected_verdict):
    results = analyze_with_contract(build_pair_rows(gain))
    contract = results["contract"][0]
    assert_fields_equal(contract, challenger="new", difference=gain, verdict=expected_verdict)
    lower_bound, _ = contract["interval"]
    assert (lower_bound > USEFUL_MARGIN) == (expected_verdict == "clears")
    assert (results["comparisons"][0]["selected"] == ["new"]) == (gain > 0)


def test_contract_is_unresolved_if_interval_is_uncalibrated():
    results = analyze_with_contract(build_pair_rows(30, amplitude=1, family_count=4))
    assert_fields_equal(
        results["contract"][0], indicated="clears", verdict="unresolved", reasons=["uncalibrated"]
    )
    assert "at face value, the interval clears" in results["summary_text"]


@pytest.mark.parametrize(
    ("contract_terms", "expected_verdict", "expected_reasons"),
    [
        ({"budgets": {"cost": 2}}, "clears", []),
        ({"budgets": {"cost": 1.99}}, "barred", ["over-budget"]),
        ({"budgets": {"tokens": 9}}, "unresolved", ["budget-unknown"]),
        ({"repositories": ["web", "api"]}, "unresolved", ["untested-repositories"]),
    ],
)
def test_contract_enforces_budgets_and_repositories(contract_terms, expected_verdict, expected_reasons):
    results = analyze_with_contract(build_pair_rows(10, cost=2, repository="web"), contract_terms)
    assert_fields_equal(results["contract"][0], verdict=expected_verdict, reasons=expected_reasons)


def test_contract_adjusts_for_post_hoc_pair_selection():
    incumbent_rows = [row for row in build_pair_rows(0) if row["candidate"] == "old"]
    other_rows = [row | {"candidate": f"c{index}"} for index in range(12) for row in incumbent_rows]
    pair_rows = build_pair_rows(10, amplitude=16)
    assert analyze_with_contract(pair_rows)["contract"][0]["verdict"] == "clears"
    results = analyze_with_contract(pair_rows + other_rows, pair=["new", "old"])
    assert results["contract"][0]["reasons"] == ["picked"]


@pytest.mark.parametrize(
    ("is_incumbent_accepted", "expected_verdict"),
    [(False, "clears"), (None, "unresolved"), (True, "falls-short")],
)
def test_contract_on_acceptance_is_unresolved_if_passes_are_unreviewed(
    is_incumbent_accepted, expected_verdict
):
    outcomes_by_task = {f"t{index}": "1" for index in range(30)}
    rows = [
        row | {"accepted": index % 2 == 0}
        for index, row in enumerate(build_attempt_rows("new", **outcomes_by_task))
    ]
    rows += [
        row | {"accepted": is_incumbent_accepted} for row in build_attempt_rows("old", **outcomes_by_task)
    ]
    contract = analyze_with_contract(rows, {"outcome": "accepted"}, {"acceptance": {}})["contract"][0]
    assert contract["verdict"] == expected_verdict
    assert ("readings-differ" in contract["reasons"]) == (is_incumbent_accepted is None)


def test_contract_bars_challenger_that_fails_a_gate():
    rows = build_pair_rows(10, mandatory="pass", defect="none")
    for row in rows:
        row["automated"] = row.pop("score") - 30
        row["review"] = 30
    results = analyze_with_contract(rows, {"outcome": "passed"}, profile="reference")
    assert_fields_equal(results["contract"][0], verdict="barred", reasons=["fails-gates"])
