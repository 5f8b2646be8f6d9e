"""The design report: planned comparisons, assumptions, pilots and the bill of materials."""

import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from tests.support.studies import StudyDirectory
from wmtpub import api
from wmtpub.errors import Location
from wmtpub.planning import pilot
from wmtpub.planning.assumptions import resolve_assumptions
from wmtpub.planning.materials import compute_bill_of_materials
from wmtpub.planning.planned_comparisons import iter_planned_comparisons
from wmtpub.study.config import load_study
from wmtpub.study.starters import render_starter, write_study

LOW_VARIANCE_DESIGN = {"family_sd": 2, "repetition_sd": 2, "advantage": 8}


def write_comparator_study(directory, design, task_count=16, **settings):
    bank = {"tasks": [f"t{number}" for number in range(task_count)], "repetitions": 2}
    config = {"title": "A study", "candidates": ["old", "new"], "banks": [bank], "design": design}
    directory.mkdir(exist_ok=True)
    (directory / "study.yaml").write_text(json.dumps(config | settings, indent=1))
    return directory


def create_pilot_bundle(directory, scores):
    """Import `scores`, indexed by candidate, task and repetition, into a bundle in `directory`."""
    lines = [
        f"c{candidate},t{task},{repetition + 1},{score},0.5,120"
        for (candidate, task, repetition), score in np.ndenumerate(scores)
    ]
    (directory / "pilot.csv").write_text("\n".join(["candidate,task,repetition,score,cost,seconds", *lines]))
    return api.import_results(directory / "pilot.csv", directory / "pilot").path


@pytest.fixture(scope="module")
def tournament_starter(tmp_path_factory):
    return load_study(write_study(tmp_path_factory.mktemp("tournament"), render_starter("tournament")))


def test_bill_of_the_tournament_starter_matches_the_paper(tournament_starter):
    bill = compute_bill_of_materials(tournament_starter, {})
    assert list(bill["rows"].values()) == [22, 64, 102, 36, 192, 192]
    envelope_keys = ("attempts", "timeout_hours", "timeout_hours_concurrent")
    envelope_values = [[envelope[key] for key in envelope_keys] for envelope in bill["envelopes"].values()]
    assert envelope_values == [
        [572, 858, 214.5],
        [608, 912, 228],
        [800, 1200, 300],
    ]
    expected_review = {
        "human_ratings": 360,
        "licensing_evaluations": 420,
        "audits": 26,
        "judge_evaluations": 896,
    }
    assert {key: bill["review"][key] for key in expected_review} == expected_review


def test_bill_prices_the_most_expensive_candidates_as_finalists(tmp_path):
    # Raise the input price of the first three routes, then restore it for the first two.
    text = render_starter("tournament").replace("input: 3,", "input: 4,", count=3)
    text = text.replace("input: 4,", "input: 3,", count=2)
    bill = compute_bill_of_materials(
        load_study(write_study(tmp_path, text)), {"tokens": {"input": 1_000_000}}
    )
    costs_by_candidate = {
        candidate["id"]: (candidate["attempts"], candidate["dollars"]) for candidate in bill["candidates"]
    }
    assert costs_by_candidate["worker-3"] == (272, 4 * 272)
    assert costs_by_candidate["worker-2"] == (16, 3 * 16)
    max_envelope = bill["envelopes"]["with_repairs"]
    assert max_envelope["dollars"] == 2400 + 272
    assert max_envelope["adverse_dollars"] == 1.5 * 2672


def test_bill_prefers_a_measured_cost_to_assumed_tokens(tournament_starter):
    bill = compute_bill_of_materials(tournament_starter, {"cost": 2})
    assert bill["envelopes"]["scheduled"]["dollars"] == 2 * 572


def test_planned_comparisons_of_the_tournament_starter_are_a_final_and_four_strata(tournament_starter):
    comparison_sizes = [
        (len(comparison.roles), len(comparison.families), comparison.stratum_count)
        for comparison in iter_planned_comparisons(tournament_starter)
    ]
    assert comparison_sizes == [(2, 16, 1), (2, 8, 4)]


def test_planned_comparison_groups_related_tasks_into_one_family(tmp_path):
    directory = write_comparator_study(tmp_path, {}, tasks={"t1*": {"family": "shared"}})
    (comparison,) = iter_planned_comparisons(load_study(directory))
    family_sizes = sorted(len(family) for family in comparison.families)
    assert family_sizes == [1] * 9 + [7]


def test_design_reports_power_as_text_figure_and_json(run_cli, tmp_path):
    directory = write_comparator_study(tmp_path, LOW_VARIANCE_DESIGN, incumbent="old")
    result = run_cli("design", directory)
    assert result.exit_code == 0
    assert "Co-winners: unreachable as planned, because the guard of 7.25 points" in result.stdout
    assert "To estimate the price, set `design.pilot`" in result.stdout
    figure_text = " ".join(ElementTree.parse(directory / "design" / "power.svg").getroot().itertext())
    for label in ("Winner", "Non-inferior", "Co-winners", "80% power"):
        assert label in figure_text

    report = json.loads(run_cli("design", directory, "--json").stdout)
    assert report == api.design(directory)
    superiority_claim, _, equivalence_claim = report["comparisons"][0]["claims"]
    assert 0 < superiority_claim["power"] < 0.8 <= superiority_claim["smallest"][0]["power"]
    assert not equivalence_claim["reachable"]
    assert equivalence_claim["smallest"][0]["families"] > 32
    assert report["materials"]["envelopes"]["scheduled"]["dollars"] is None


def test_design_warns_of_too_few_families(run_cli, tmp_path):
    result = run_cli("design", write_comparator_study(tmp_path, LOW_VARIANCE_DESIGN, task_count=1))
    assert "Winner: unreachable, because a sample of 1 family is too small for any claim." in result.stdout
    assert "nan" not in result.stdout


def test_design_without_a_pair_reports_only_the_bill(run_cli, tmp_path):
    result = run_cli(
        "design", write_comparator_study(tmp_path, {"cost": 2}, candidates=["a", "b", "c"], budget=100)
    )
    assert "cannot produce a decision" in result.stdout
    assert "The budget of $100 is below the maximum cost of $192." in result.stdout


@pytest.mark.parametrize(
    ("design", "expected_code", "expected_key"),
    [
        ({"advantage": 3}, "design.alternative", "advantage"),
        ({"advantage": 2}, "design.alternative", "advantage"),
        ({"shortfall": 3}, "design.alternative", "shortfall"),
        ({"score": 95, "advantage": 10}, "design.assumption", "score"),
        ({"family_sd": 3, "disagreement": 20}, "design.assumption", "disagreement"),
        ({"advantge": 9}, "yaml.unknown-key", "advantge"),
    ],
)
def test_design_rejects_an_invalid_assumption(run_cli, tmp_path, design, expected_code, expected_key):
    result = run_cli("design", write_comparator_study(tmp_path, design))
    assert result.exit_code == 2
    assert expected_code in result.stderr
    assert f"(design.{expected_key})" in result.stderr
    assert not (tmp_path / "design").exists()


@pytest.fixture
def pilot_scores():
    """Graded scores of two candidates on 16 tasks, with two repetitions."""
    rng = np.random.default_rng(1)
    return np.rint(rng.normal(60, 5, (2, 16, 1)) + rng.normal(0, 4, (2, 16, 2)))


@pytest.fixture
def pilot_tournament(tmp_path, pilot_scores):
    return api.load(create_pilot_bundle(tmp_path, pilot_scores)).tournament


def test_pilot_supplies_the_inflated_variance_bound(tmp_path, pilot_scores, pilot_tournament):
    study = load_study(write_comparator_study(tmp_path, {"cost": 9}))
    variance = pilot.estimate_candidate_variance(
        pilot_tournament, None, study.plan.thresholds, Location("pilot")
    )

    first_means, second_means = pilot_scores.mean(axis=2)
    expected_sd = np.std(first_means - second_means, ddof=1)
    inflated_sd = 1.25 * expected_sd * math.sqrt(15 / stats.chi2.ppf(0.1, 15))
    outcomes = resolve_assumptions(study, is_workflow=False, pilot=variance).outcomes
    assert variance.observed_sd == pytest.approx(expected_sd)
    assert outcomes.compute_paired_sd(2) == pytest.approx(inflated_sd)
    within_variance = 2 * pilot_scores.var(axis=2, ddof=1).mean()
    assert outcomes.repetition_variance == pytest.approx(within_variance * (inflated_sd / expected_sd) ** 2)
    workflow_outcomes = resolve_assumptions(study, is_workflow=True, pilot=variance).outcomes
    assert workflow_outcomes.compute_paired_sd(2) == pytest.approx(1.5 * inflated_sd)


def test_pilot_supplies_the_resource_usage(tmp_path, pilot_tournament):
    study = load_study(write_comparator_study(tmp_path, {"cost": 9}))

    bill = compute_bill_of_materials(study, pilot.compute_mean_usage(pilot_tournament, None))

    assert bill["envelopes"]["scheduled"]["dollars"] == 32
    assert bill["envelopes"]["scheduled"]["expected_hours"] == pytest.approx(64 * 2 / 60)


@pytest.mark.parametrize(
    ("scores", "expected_code"),
    [
        (np.full((2, 3, 1), 50), "design.pilot-spread"),
        (np.arange(50, 59).reshape(3, 3, 1), "design.pilot-pair"),
    ],
)
def test_design_rejects_an_unusable_pilot(run_cli, tmp_path, scores, expected_code):
    create_pilot_bundle(tmp_path, scores)
    result = run_cli("design", write_comparator_study(tmp_path, {"pilot": "pilot"}))
    assert result.exit_code == 2
    assert expected_code in result.stderr


def test_design_rejects_a_pilot_bundle_that_fails_verification(run_cli, tmp_path):
    bundle_path = create_pilot_bundle(tmp_path, np.array([[[50], [70]], [[60], [65]]]))
    (bundle_path / "data" / "results.json").write_text("{}")
    assert run_cli("design", write_comparator_study(tmp_path, {}), "--pilot", bundle_path).exit_code == 1


def test_design_uses_the_completed_pilot_stage_of_the_study(tmp_path, fake_executor):
    banks = [
        {"stage": "qualification", "count": 1},
        {"stage": "pilot", "count": 4},
        {"stage": "final", "count": 6},
    ]
    directory = StudyDirectory(tmp_path, banks=banks, design={"advantage": 20}).admit_and_freeze()

    def get_score(model, task_name):
        _, _, task_number = task_name.rpartition("-")
        return 0.6 + 0.01 * int(task_number) if model == "new" else 0.6

    fake_executor.get_score = get_score
    api.run(directory.path)
    report = api.design(tmp_path)
    assert report["comparisons"][0]["pilot"]["observed_sd"] == pytest.approx(np.std([1, 2, 3, 4], ddof=1))
    assert report["materials"]["envelopes"]["scheduled"]["dollars"] == 22
    assert api.design(tmp_path, directory.seal_and_verify().path) == report
