"""The selection of finalists from screening and the tie-break (§7.4)."""

import pytest

from examples.synthetic.builder import StudyBuilder, build_bank, generate_ids
from examples.synthetic.outcomes import TIMEOUT, SyntheticOutcome
from tests.core.protocol.builders import THRESHOLDS, build_candidate_rows, build_imported_row
from tests.support.forgery import derive_study_results
from wmtpub.core.analysis.version_1 import VERSION_1
from wmtpub.core.protocol.advancement import compute_advancement, list_failed_screening_conditions
from wmtpub.core.protocol.estimand import CandidateRows

FINAL_SCORE = 85


def run_screening(screening_scores, tie_break_scores=None, outcome_overrides=None):
    """Return the screening outcome, the tied candidates and the finalists.

    `screening_scores` and `tie_break_scores` are by candidate, and `outcome_overrides` by candidate and task.
    """
    candidates = list(screening_scores)
    scores_by_stage = {"screening": screening_scores, "tie-break": tie_break_scores}
    banks = [
        build_bank("qualification", "all", candidates, ["q"]),
        build_bank("screening", "all", candidates, generate_ids("s", 4)),
        build_bank("tie-break", "all", "tied", generate_ids("x", 2)),
        build_bank("final", "all", "finalists", ["f"]),
    ]

    def get_outcome(row_key):
        if outcome_overrides and (row_key.candidate, row_key.task) in outcome_overrides:
            return outcome_overrides[row_key.candidate, row_key.task]
        scores = scores_by_stage.get(row_key.stage, {})
        return SyntheticOutcome.from_score(scores.get(row_key.candidate, FINAL_SCORE))

    results = derive_study_results(StudyBuilder({"scope": "tournament"}, candidates, banks, get_outcome))
    (screening_result,) = results["screening"]
    assert sorted(candidate["id"] for candidate in results["candidates"]) == screening_result["finalists"]
    assert all(candidate["mean"] == FINAL_SCORE for candidate in results["candidates"])
    return screening_result["outcome"], screening_result["tied"], screening_result["finalists"]


def build_rows_with_score(score):
    return CandidateRows([build_imported_row("completed", score=score)] * 4, THRESHOLDS)


@pytest.mark.parametrize(
    ("screening_scores", "tie_break_scores", "expected"),
    [
        ({"a": 80, "b": 90, "c": 85}, None, ("advanced", [], ["b", "c"])),
        ({"a": 90, "b": 90, "c": 85}, None, ("advanced", [], ["a", "b"])),
        ({"a": 90, "b": 70, "c": 69}, None, ("advanced", [], ["a", "b"])),
        ({"a": 90, "b": 69, "c": 69}, None, ("no-winner", [], [])),
        ({"a": 90, "b": 80, "c": 80}, {"b": 75, "c": 99}, ("advanced", ["b", "c"], ["a", "c"])),
        ({"a": 90, "b": 80, "c": 80}, {"b": 77, "c": 77}, ("inconclusive", ["b", "c"], [])),
        ({"a": 80, "b": 80, "c": 80}, {"a": 70, "b": 90, "c": 90}, ("advanced", ["a", "b", "c"], ["b", "c"])),
    ],
)
def test_advancement_selects_top_two_eligible_candidates(screening_scores, tie_break_scores, expected):
    assert run_screening(screening_scores, tie_break_scores) == expected


@pytest.mark.parametrize(
    "outcome",
    [
        TIMEOUT,
        SyntheticOutcome.from_score(99, severity="critical"),
        SyntheticOutcome.from_score(99, model="another"),
    ],
    ids=["too-few-usable-rows", "critical-defect", "quarantine"],
)
def test_advancement_excludes_leader_for_one_disqualifying_row(outcome):
    _, _, finalists = run_screening({"a": 100, "b": 71, "c": 70}, outcome_overrides={("a", "s01"): outcome})
    assert finalists == ["b", "c"]


def test_advancement_is_inconclusive_until_all_tied_candidates_have_tie_break_rows():
    rows = build_rows_with_score(80)
    advancement = compute_advancement(dict.fromkeys("abc", rows), dict.fromkeys("ab", rows), THRESHOLDS)
    assert advancement.outcome == "inconclusive"


def test_advancement_ranks_mean_of_zero_last():
    thresholds = VERSION_1.defaults.thresholds_by_profile["scores"]
    nonzero_rows = build_rows_with_score(0.5)
    rows_by_candidate = {"a": build_rows_with_score(0), "b": nonzero_rows, "c": nonzero_rows}
    assert compute_advancement(rows_by_candidate, {}, thresholds).finalists == ["b", "c"]
    tied_rows = dict.fromkeys("abc", nonzero_rows)
    assert compute_advancement(tied_rows, rows_by_candidate, thresholds).finalists == ["b", "c"]


def test_screening_conditions_fail_on_one_quarantined_row():
    rows = build_candidate_rows(SyntheticOutcome(), SyntheticOutcome(violations=("secret-access",)))
    assert "quarantine" in list_failed_screening_conditions(rows, THRESHOLDS)
    assert rows.gap_kinds == set()
    assert rows.compute_mean("automated") == 26
