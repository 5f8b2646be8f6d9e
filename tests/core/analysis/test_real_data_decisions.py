"""Decisions on published benchmark results."""

import pytest

from wmtpub import api


def round_estimate(comparison):
    return [round(value, 2) for value in (comparison["difference"], *comparison["interval"])]


def test_harbor_predev_has_a_retrospective_winner(data_directory, tmp_path, run_cli):
    job_directories = sorted(path for path in (data_directory / "harbor-predev").iterdir() if path.is_dir())
    (comparison,) = api.import_results(job_directories, tmp_path / "t", interval="t").results["comparisons"]
    assert round_estimate(comparison) == [14.61, 4.29, 24.92]
    api.import_results(job_directories, tmp_path / "default")
    output = run_cli("analyze", tmp_path / "default").stdout
    assert output.startswith(
        "Retrospective: predev-sonnet-4-6__56.2 beats predev-haiku-4-5__41.6 by 14.61 points"
    )
    assert "50/89" in output
    assert "37/89" in output


def test_harbor_predev_has_a_calibrated_winner_on_89_families(data_directory, tmp_path):
    api.import_results(data_directory / "harbor-predev", tmp_path / "bundle")
    (comparison,) = api.analyze(tmp_path / "bundle")["comparisons"]
    assert (comparison["families"], comparison["decision"]) == (89, "winner")


@pytest.mark.parametrize(
    ("effort", "interval", "expected_estimate", "expected_uncalibrated_decision", "expected_decision"),
    [
        ("xhigh", "t", [2.65, -2.18, 7.49], "inconclusive", "inconclusive"),
        ("medium", "t", [10.40, 4.70, 16.10], "winner", "inconclusive"),
        ("medium", None, [10.40], "winner", "inconclusive"),
        ("low", None, [37.39], "winner", "winner"),
    ],
)
def test_deepswe_pair_has_the_expected_decision(
    data_directory,
    tmp_path,
    effort,
    interval,
    expected_estimate,
    expected_uncalibrated_decision,
    expected_decision,
):
    pair = ["gpt-5-5-high", f"gpt-5-5-{effort}"]
    bundle = api.import_results(
        data_directory / "deepswe-v1.1/counts.csv", tmp_path / "bundle", pair=pair, interval=interval
    )
    (comparison,) = bundle.results["comparisons"]
    assert round_estimate(comparison)[: len(expected_estimate)] == expected_estimate
    assert comparison["indicated"] == expected_uncalibrated_decision
    assert comparison["decision"] == expected_decision
    if (effort, interval) == ("medium", None):
        assert round(comparison["picked"]["holm_p"], 3) == 0.146
        _, adjustment_reason, *_ = comparison["reason_codes"]
        assert adjustment_reason == "fails-holm"


@pytest.mark.parametrize(
    ("other_candidate", "expected_decision"), [("gpt-5-5-low", "winner"), ("gpt-5-5-medium", "inconclusive")]
)
def test_deepswe_post_hoc_winner_must_pass_the_holm_adjustment(
    data_directory, tmp_path, other_candidate, expected_decision
):
    source_path = data_directory / "deepswe-v1.1" / "counts.csv"
    api.import_results(source_path, tmp_path / "bundle", pair=["gpt-5-5-high", other_candidate])
    (comparison,) = api.analyze(tmp_path / "bundle")["comparisons"]
    assert (comparison["indicated"], comparison["decision"]) == ("winner", expected_decision)


def test_swebench_top_two_submissions_do_not_differ_significantly(data_directory, tmp_path):
    source_directory = data_directory / "swebench-experiments"
    task_list_path = source_directory / "verified-tasks.txt"
    results = api.import_results(source_directory, tmp_path / "bundle", tasks=task_list_path).results
    top_two_candidates = results["candidates"][:2]
    (all_pairs_result,) = results["field"]
    assert len(results["candidates"]) == 97
    assert [candidate["rows"]["passed"] for candidate in top_two_candidates] == [387, 384]
    pair = all_pairs_result["pairs"][0]
    assert (pair["high_ahead"] + pair["low_ahead"], round(pair["exact_p"], 3)) == (53, 0.784)
    top_group = all_pairs_result["groups"][0]
    assert top_group[:2] == [candidate["id"] for candidate in top_two_candidates]
