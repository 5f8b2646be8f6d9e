"""Imports of real third-party results reproduce the published or independently recomputed figures."""

import gzip
import json
from collections import Counter

import pytest

from tests.support.imports import (
    CheckedImport,
    collect_import_problem_codes,
    collect_import_problems,
    write_file,
)
from wmtpub.catalog.sections.stated_figures import list_headline_mismatches
from wmtpub.model import record_types
from wmtpub.model.enums import AttemptState
from wmtpub.presentation.source_sentences import iter_headline_sentences


def round_difference_and_interval(comparison):
    return [round(value, 2) for value in (comparison["difference"], *comparison["interval"])]


def list_agreements(figures):
    return [figure["agrees"] for figure in figures]


def test_harbor_distinguishes_identical_configurations_by_directory(data_directory):
    checked_import = CheckedImport(*sorted((data_directory / "harbor-predev").iterdir()), interval="t")
    assert checked_import.count_passes("sonnet") == (50, 89)
    assert checked_import.count_passes("haiku") == (37, 89)
    assert checked_import.count_statuses("haiku")["failed"] == 1
    comparison = checked_import.get_analysis_result("comparisons")[0]
    assert round_difference_and_interval(comparison) == [14.61, 4.29, 24.92]
    passed_states = [
        row.counted_result.attempt.fields["state"] for row in checked_import.get_rows() if row.passed
    ]
    assert passed_states.count(AttemptState.TIMEOUT) == 9
    assert list_agreements(checked_import.get_analysis_result("headlines")["figures"]) == [True, True]
    assert sum(row.cost is not None for row in checked_import.get_rows()) == 4  # from the four trajectories
    assert CheckedImport(data_directory / "harbor-predev").candidates == checked_import.candidates


def test_harbor_merges_retry_jobs_into_one_candidate(data_directory):
    checked_import = CheckedImport(data_directory / "harbor-retries")
    assert len(checked_import.candidates) == 1
    assert checked_import.count_statuses() == {"passed": 38, "scored": 26, "missing": 21, "invalid": 4}
    assert len(checked_import.tournament.get_records(record_types.ATTEMPT)) == 194
    assert "8 trial folders had no result" in checked_import.notes
    rows_with_any_pass = [
        row
        for row in checked_import.get_rows()
        if any(result.grade.score == 100 for result in row.attempt_results)
    ]
    assert len(rows_with_any_pass) == 49


@pytest.mark.parametrize(
    ("start_time", "expected_counts"),
    [
        ("02-07-04", (7, 8)),
        ("02-21-26", (18, 24)),
        ("03-57-51", (7, 25)),
        ("06-56-25", (9, 25)),
        ("10-13-49", (1, 7)),
    ],
)
def test_harbor_imports_each_retry_job_separately(data_directory, start_time, expected_counts):
    job_directory = data_directory / "harbor-retries" / "jobs" / f"2026-04-02__{start_time}"
    assert CheckedImport(job_directory).count_passes() == expected_counts


@pytest.mark.parametrize(
    ("efforts", "expected_figures", "expected_indication"),
    [
        (("xhigh", "high"), [2.65, -2.18, 7.49], "inconclusive"),
        (("high", "medium"), [10.40, 4.70, 16.10], None),
    ],
)
def test_deepswe_count_table_reproduces_paired_intervals(
    data_directory, efforts, expected_figures, expected_indication
):
    pair = [f"gpt-5-5-{effort}" for effort in efforts]
    checked_import = CheckedImport(data_directory / "deepswe-v1.1/counts.csv", pair=pair, interval="t")
    assert checked_import.count_passes("gpt-5-5-xhigh") == (303, 452)
    assert checked_import.count_passes("gpt-5-5-high") == (291, 452)
    [comparison] = checked_import.get_analysis_result("comparisons")
    assert round_difference_and_interval(comparison) == expected_figures
    if expected_indication is not None:
        assert comparison["indicated"] == expected_indication


def test_deepswe_statistics_match_the_leaderboard(data_directory):
    checked_import = CheckedImport(data_directory / "deepswe-v1.1", family="repository")
    published_figures = {
        "xhigh": (303, 7.226),
        "high": (291, 5.100),
        "medium": (244, 2.749),
        "low": (122, 1.200),
    }
    for effort, (pass_count, mean_cost) in published_figures.items():
        assert checked_import.count_passes(f"gpt-5-5-{effort}") == (pass_count, 452)
        [figure] = checked_import.get_headlines("mean-cost", f"gpt-5-5-{effort}")
        assert round(figure["recomputed"], 3) == mean_cost
        assert figure["agrees"] is True
    for measure, expected_agreement_count in (("passes", 39), ("attempts", 23)):
        # The source's own join omits the one configuration whose effort is null.
        figures = [
            figure for figure in checked_import.get_headlines(measure) if "kimi" not in figure["candidate"]
        ]
        assert len(figures) == 39
        assert sum(list_agreements(figures)) == expected_agreement_count
    assert len({row.family for row in checked_import.get_rows()}) == 91


def test_swebench_leaderboard_reports_entries_that_contradict_their_results(data_directory):
    checked_import = CheckedImport(data_directory / "swebench-leaderboard")
    assert len(checked_import.candidates) == 25
    for name, expected_pass_count in (("opus-4-5", 372), ("gemini-3-pro", 371), ("sonnet-4-5", 353)):
        pass_count, _ = checked_import.count_passes(name)
        assert pass_count == expected_pass_count
    assert list_agreements(checked_import.get_headlines("cost")) == [True] * 25
    headlines = checked_import.get_analysis_result("headlines")
    mismatches = [(figure["stated"], figure["recomputed"]) for figure in list_headline_mismatches(headlines)]
    assert mismatches == [(52.8, 10.2), (64.93, 64.8), (21.04, 21.0)]
    first_sentence = next(iter_headline_sentences(headlines))
    assert "states a score of 52.8, and its results hold 10.2" in first_sentence


def test_swebench_experiments_match_the_leaderboard(data_directory):
    directory = data_directory / "swebench-experiments"
    assert set(collect_import_problem_codes(directory)) == {"import.needs-tasks"}
    checked_import = CheckedImport(directory, tasks=directory / "verified-tasks.txt")
    leaderboard_path = data_directory / "swebench-leaderboard/data/leaderboards.json.gz"
    leaderboards = json.loads(gzip.decompress(leaderboard_path.read_bytes()))["leaderboards"]
    [verified_entries] = [
        leaderboard["results"] for leaderboard in leaderboards if leaderboard["name"] == "Verified"
    ]
    task_count = 500
    published_counts = {
        entry["folder"]: round(entry["resolved"] / 100 * task_count) for entry in verified_entries
    }
    pass_counts = Counter(row.slot.candidate for row in checked_import.get_rows() if row.passed)
    assert len(pass_counts) == 97
    assert len(checked_import.get_rows()) == 97 * task_count
    assert pass_counts == {name: published_counts[name] for name in pass_counts}
    (first_name, first_count), (second_name, second_count) = pass_counts.most_common(2)
    assert (first_count, second_count) == (387, 384)
    first_tasks = {row.slot.task for row in checked_import.get_rows(first_name) if row.passed}
    second_tasks = {row.slot.task for row in checked_import.get_rows(second_name) if row.passed}
    assert len(first_tasks ^ second_tasks) == 53
    tasks = checked_import.tournament.get_records(record_types.TASK)
    repository_counts = Counter(task.fields["attributes"]["repository"] for task in tasks)
    assert len(repository_counts) == 12
    assert repository_counts["django/django"] == 231


def test_swebench_summaries_reproduce_pass_counts(data_directory):
    checked_import = CheckedImport(data_directory / "swebench-harness")
    assert checked_import.count_passes("baseline") == (52, 101)
    assert checked_import.count_passes("swe_agent") == (47, 101)
    assert checked_import.count_passes("aider") == (5, 101)
    assert checked_import.count_statuses("baseline") == {
        "passed": 52,
        "scored": 33,
        "failed": 7,
        "missing": 9,
    }
    assert CheckedImport(data_directory / "swebench-harness-gold").count_passes() == (1, 1)


def test_swebench_reports_without_summary_require_a_task_list(data_directory, tmp_path):
    log_directory = data_directory / "swebench-harness/logs"
    assert collect_import_problem_codes(log_directory)[0] == "import.needs-tasks"
    tasks = CheckedImport(data_directory / "swebench-harness").tournament.tasks
    task_list = write_file(tmp_path / "tasks.txt", "\n".join(tasks))
    assert CheckedImport(log_directory, tasks=task_list).count_passes() == (52, 101)


def test_swebench_pro_reproduces_observed_and_assigned_means(data_directory):
    checked_import = CheckedImport(data_directory / "swebench-pro")
    estimates = [checked_import.get_estimate(name) for name in ("-4sonnet", "45sonnet", "gpt-5", "kimi")]
    assert [round(estimate["observed_mean"], 2) for estimate in estimates] == [42.70, 43.70, 36.35, 27.71]
    assert [round(estimate["mean"], 2) for estimate in estimates] == [32.88, 43.70, 36.30, 27.67]
    assert (estimates[0]["rows"]["scored"], estimates[0]["rows"]["assigned"]) == (562, 730)
    tasks = checked_import.tournament.get_records(record_types.TASK)
    assert all("repository" in task.fields["attributes"] for task in tasks)


def test_openhands_index_reports_its_one_mismatched_score(data_directory):
    checked_import = CheckedImport(data_directory / "openhands-index")
    [mismatch] = list_headline_mismatches(checked_import.get_analysis_result("headlines"))
    assert mismatch["candidate"] == "Gemini-3.1-Pro"
    assert (mismatch["stated"], mismatch["recomputed"]) == (76.8, 77.0)
    assert len(checked_import.get_headlines("score")) == 34
    assert checked_import.count_statuses()["missing"] == 9
    assert sum(row.cost is None for row in checked_import.get_rows()) == 25


def test_terminal_bench_reproduces_pass_counts_in_all_three_layouts(data_directory):
    checked_import = CheckedImport(data_directory / "terminal-bench-1")
    expected_pass_counts = {
        "4-1-opus": 235,
        "gpt-5": 210,
        "droid_claude-4-sonnet": 202,
        "openhands": 165,
        "goose": 165,
        "orchestrator": 144,
        "cursor": 105,
        "mini": 51,
    }
    for name, pass_count in expected_pass_counts.items():
        assert checked_import.count_passes(name) == (pass_count, 400), name
    assert list_agreements(checked_import.get_headlines("score")) == [True] * 36
    assert checked_import.count_statuses("mini")["missing"] == 150
    assert "differ in model" in checked_import.notes
    candidates_with_usage = {row.slot.candidate for row in checked_import.get_rows() if row.usage}
    assert candidates_with_usage == {checked_import.get_candidate_id("orchestrator")}


def test_terminal_bench_counts_expand_to_one_row_for_each_trial(data_directory):
    checked_import = CheckedImport(data_directory / "terminal-bench-2-counts")
    assert len(checked_import.candidates) == 83
    assert len(checked_import.tournament.tasks) == 88
    assert len(checked_import.get_rows()) == 36452


@pytest.mark.parametrize(
    ("log_pattern", "expected_counts"),
    [
        ("inspect-scout/logs/*popularity*", (63, 100)),
        ("inspect-ai/scorer/logs/*15-18-04*", (8, 10)),
        ("inspect-ai/log/*/log_streaming.eval", (3, 4)),
        ("inspect-ai/analysis/test_logs/*popularity.json", (2, 3)),
        ("inspect-ai/log/*/log_formats.*", (0, 1)),
    ],
)
def test_inspect_log_matches_its_stated_accuracy(data_directory, log_pattern, expected_counts):
    checked_import = CheckedImport(*data_directory.glob(log_pattern))
    assert checked_import.count_passes() == expected_counts
    assert list_agreements(checked_import.get_headlines("observed-score")) == [True]


def test_inspect_reports_a_vitals_log_that_contradicts_its_samples(data_directory):
    figures = CheckedImport(data_directory / "inspect-vitals").get_headlines("observed-score")
    actual = [(figure["stated"], round(figure["recomputed"], 2), figure["agrees"]) for figure in figures]
    assert sorted(actual) == [
        (26.9231, 13.46, False),
        (48.0769, 48.08, True),
        (57.6923, 57.69, True),
        (59.6154, 59.62, True),
    ]


def test_aider_matches_its_stated_pass_rates_and_costs(data_directory):
    checked_import = CheckedImport(data_directory / "aider")
    assert [checked_import.count_passes(name) for name in checked_import.candidates] == [
        (96, 133),
        (103, 133),
    ]
    task_count = 133
    pass_counts_by_try = [
        round(figure["recomputed"] / 100 * task_count) for figure in checked_import.get_headlines("check")
    ]
    assert pass_counts_by_try == [68, 96, 73, 103]
    assert [round(figure["recomputed"], 4) for figure in checked_import.get_headlines("cost")] == [
        5.0914,
        4.5056,
    ]
    assert checked_import.get_analysis_result("headlines")["disagreements"] == 0


def test_pandalm_labels_reproduce_rater_agreement(data_directory):
    rater_analysis = CheckedImport(data_directory / "judge-pandalm").get_analysis_result("raters")
    assert [round(pair["kappa"], 3) for pair in rater_analysis["pairs"]] == [0.852, 0.879, 0.862]
    assert rater_analysis["standard"] == {"tie": 105, "1": 422, "2": 472}
    assert [(judge["unusable"], judge["licensed"]) for judge in rater_analysis["judges"]] == [
        (25, None),
        (0, None),
    ]


@pytest.mark.parametrize(
    ("family", "expected_means"), [(None, [40.97, 46.12, 26.24]), ("task", [52.99, 52.65, 33.13])]
)
def test_metr_reproduces_means_for_each_family_definition(data_directory, family, expected_means):
    checked_import = CheckedImport(data_directory / "metr", family=family)
    means = [round(checked_import.get_estimate(name)["mean"], 2) for name in ("o1", "(New)", "GPT-4o")]
    assert means == expected_means
    assert len(checked_import.tournament.get_records(record_types.ATTEMPT)) == 7063
    assert {row.slot.candidate for row in checked_import.get_rows() if row.cost is not None} == {"human"}


def test_promptfoo_imports_each_prompt_as_a_candidate(data_directory):
    assert CheckedImport(data_directory / "promptfoo/reqverify").count_passes() == (3, 3)
    two_prompt_import = CheckedImport(data_directory / "promptfoo/ai-qa-demo")
    assert len(two_prompt_import.candidates) == 2
    assert two_prompt_import.get_scores() == [0, 0]


def test_lm_eval_requires_a_task_list_for_truncated_samples(data_directory, tmp_path):
    [problem] = collect_import_problems(data_directory / "lm-eval")
    assert problem.code == "import.needs-tasks"
    assert "5,000" in problem.cause
    task_list = write_file(tmp_path / "tasks.txt", "\n".join(map(str, range(20))))
    assert CheckedImport(data_directory / "lm-eval", tasks=task_list).count_statuses() == {
        "scored": 10,
        "missing": 10,
    }


def test_tura_imports_reports_and_excluded_runs(data_directory):
    checked_import = CheckedImport(data_directory / "tura")
    [report_row] = [row for row in checked_import.get_rows("direct") if row.evaluation]
    assert report_row.score == 0
    assert report_row.evaluation.fields["checks"] == {"deepswe-verifier": False}
    excluded_row = next(row for row in checked_import.get_rows("balanced") if row.passed)
    assert sum(excluded_row.usage.values()) == 35464917
    assert excluded_row.evaluation.fields["measures"]["rounds"] == 242


@pytest.mark.parametrize(
    ("pattern", "expected_reason"),
    [
        ("every-eval-ever", "only aggregates"),
        ("deepswe-v1.1/data/leaderboard-live.json", "only aggregates"),
        ("lm-eval/results_*", "only aggregates"),
        ("openhands-index/results/GLM-5/scores.json", "only aggregates"),
        ("harbor-retries/jobs/*10-13-49/result.json", "only aggregates"),
        ("aider/*v2/results.txt", "only aggregates"),
        ("inspect-ai/analysis/test_logs/*no-samples.json", "no samples"),
        ("inspect-ai/scorer/logs/*15-17-00*", "no scores"),
        ("atif", "no verdict"),
        ("mini-swe-agent", "no verdict"),
    ],
)
def test_import_rejects_files_without_task_verdicts(data_directory, pattern, expected_reason):
    for problem in collect_import_problems(*data_directory.glob(pattern)):
        assert problem.code == "import.no-verdicts"
        assert expected_reason in problem.cause
