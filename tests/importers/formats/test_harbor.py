"""Import of Harbor jobs, including the rules for candidates, repetitions and retries."""

import shutil

import pytest

from tests.support.imports import (
    CheckedImport,
    collect_import_problem_codes,
    collect_import_problems,
    write_file,
    write_harbor_job,
)

PASS_AND_FAIL_TRIALS = [("t", 1), ("u", 0)]
PASSED_RESULT = {"verifier_result": {"rewards": {"reward": 1}}}


def test_attempt_without_reward_gets_its_status_from_the_exception(tmp_path):
    outage_result = {
        "exception_info": {"exception_type": "ApiRateLimitError", "policy": {"has_valid_reward": False}},
        "verifier_result": {"rewards": {"reward": 0}},
    }
    trials = [
        ("a", 1),
        ("t", "AgentTimeoutError"),
        ("u", "NonZeroAgentExitCodeError"),
        ("v", "SandboxBuildFailedError"),
        ("w", "RuntimeError"),
        ("x", outage_result),
    ]
    scores = CheckedImport(write_harbor_job(tmp_path, trials)).get_scores()
    assert scores == [100, "failed", "failed", "invalid", "missing", "missing"]


def test_sibling_jobs_are_grouped_unless_they_are_separate_arguments(tmp_path):
    jobs_directory = tmp_path / "jobs"
    jobs = [
        write_harbor_job(jobs_directory / name, PASS_AND_FAIL_TRIALS, day=day)
        for day, name in enumerate("ab", 1)
    ]
    grouped_import = CheckedImport(jobs_directory)
    assert grouped_import.candidates == ["coder/m1"]
    assert grouped_import.get_scores() == [100, 100, 0, 0]
    assert CheckedImport(*jobs).candidates == ["a", "b"]
    write_harbor_job(jobs_directory / "c", PASS_AND_FAIL_TRIALS, model="lab/m2")
    assert len(CheckedImport(jobs_directory).candidates) == 2


def test_plan_maps_jobs_to_candidate_ids(tmp_path):
    jobs = [write_harbor_job(tmp_path / name, PASS_AND_FAIL_TRIALS) for name in "abc"]
    plan = {"candidates": {"old": ["a", "b"], "new": ["c"]}, "pair": ["old", "c"]}
    checked_import = CheckedImport(*jobs, plan=plan)
    assert checked_import.count_passes("old") == (2, 4)
    assert checked_import.count_passes("new") == (1, 2)
    assert checked_import.tournament.plan.pair == ["old", "new"]


def test_pair_name_must_select_exactly_one_candidate(tmp_path):
    jobs = [write_harbor_job(tmp_path / name, PASS_AND_FAIL_TRIALS) for name in "abc"]
    assert collect_import_problem_codes(*jobs, pair=("a", "z"))[0] == "import.unknown-candidate"
    assert "ambiguous name coder" in collect_import_problems(*jobs, pair=("a", "coder"))[0].cause


def test_partial_rerun_is_a_retry_that_replaces_only_invalid_attempts(tmp_path):
    write_harbor_job(tmp_path / "jobs/z", [("t", 0), ("u", "SandboxBuildFailedError"), ("v", 0)])
    write_harbor_job(tmp_path / "jobs/a", [("t", 1), ("u", 1)], day=2)
    assert CheckedImport(tmp_path / "jobs").get_scores() == [0, 100, 0]
    repetition_scores = CheckedImport(tmp_path / "jobs", plan={"reruns": "repetitions"}).get_scores()
    assert repetition_scores == [0, 100, "invalid", 100, 0]


def test_retry_is_assigned_to_the_invalid_repetition(tmp_path):
    trials = [("t", 0), ("t", "SandboxBuildFailedError"), ("u", 0), ("u", 0)]
    write_harbor_job(tmp_path / "jobs/a", trials, attempt_count=2)
    write_harbor_job(tmp_path / "jobs/b", [("t", 1)], day=2)
    assert CheckedImport(tmp_path / "jobs").get_scores() == [0, 100, 0, 0]


def test_plan_can_declare_complete_reruns_as_retries(tmp_path):
    write_harbor_job(tmp_path / "jobs/a", PASS_AND_FAIL_TRIALS)
    write_harbor_job(tmp_path / "jobs/b", [("t", 0), ("u", 1)], day=2)
    assert CheckedImport(tmp_path / "jobs", plan={"reruns": "retries"}).get_scores() == [100, 0]


@pytest.mark.parametrize(
    ("is_finished", "expected_scores"), [(True, [100, 100, 0, "missing"]), (False, [100, 100, 0])]
)
def test_only_a_finished_job_declares_its_repetitions(tmp_path, is_finished, expected_scores):
    trials = [("t", 1), *PASS_AND_FAIL_TRIALS]
    job = write_harbor_job(tmp_path, trials, attempt_count=2, total_trial_count=4, is_finished=is_finished)
    assert CheckedImport(job).get_scores() == expected_scores


def test_job_with_unnamed_tasks_requires_a_task_list(tmp_path):
    job = write_harbor_job(tmp_path, PASS_AND_FAIL_TRIALS, total_trial_count=3, is_finished=False)
    assert collect_import_problem_codes(job)[0] == "import.needs-tasks"
    write_file(job / "lock.json", {"trials": [{"task": {"name": name}} for name in "tuv"]})
    assert CheckedImport(job).get_scores() == [100, 0, "missing"]


def test_lock_file_identifies_tasks_by_directory_name(tmp_path):
    config = {"agent": {"name": "coder"}, "task": {"path": "tasks/directory"}}
    job = write_harbor_job(tmp_path, [("org/name", PASSED_RESULT | {"config": config})])
    write_file(job / "lock.json", {"trials": [{"task": {"name": "directory"}}]})
    assert list(CheckedImport(job).tournament.tasks) == ["org/name"]


@pytest.mark.parametrize(("stated_mean", "expected_agreement"), [(1 / 3, True), (1 / 2, True), (0.9, False)])
def test_stated_mean_may_count_a_missing_reward_as_zero_or_omit_it(tmp_path, stated_mean, expected_agreement):
    job = write_harbor_job(tmp_path, [*PASS_AND_FAIL_TRIALS, ("v", "RuntimeError")])
    stats = {
        "metrics": [{"mean": stated_mean}],
        "reward_stats": {"reward": {"1.0": ["t__0"], "0.0": ["u__1"]}},
    }
    summary = {"finished_at": "2026-02-01", "stats": {"evals": {"coder__adhoc": stats}}}
    write_file(job / "result.json", summary)
    [figure] = CheckedImport(job).get_analysis_result("headlines")["figures"]
    assert figure["agrees"] == expected_agreement


def test_two_revisions_of_a_task_are_rejected_unless_the_plan_allows_them(tmp_path):
    jobs = [
        write_harbor_job(tmp_path / "a", PASS_AND_FAIL_TRIALS),
        write_harbor_job(tmp_path / "b", [("t", PASSED_RESULT | {"task_checksum": "2"}), ("u", 1)]),
    ]
    assert collect_import_problem_codes(*jobs)[0] == "import.two-revisions"
    assert "different revisions" in CheckedImport(*jobs, plan={"mixed_revisions": True}).notes


def test_copied_job_is_counted_once(tmp_path):
    shutil.copytree(write_harbor_job(tmp_path / "a", PASS_AND_FAIL_TRIALS), tmp_path / "a copy")
    assert CheckedImport(tmp_path).get_scores() == [100, 0]


def test_agent_artifacts_are_skipped(tmp_path):
    job = write_harbor_job(tmp_path, PASS_AND_FAIL_TRIALS)
    write_file(job / "t__0/artifacts/config.json", "// not JSON")
    write_file(job / "t__0/artifacts/scores.csv", "candidate,task,score\nx,y,50\n")
    assert CheckedImport(job).get_scores() == [100, 0]


def test_corrupt_trial_result_is_reported_with_its_line(tmp_path):
    job = write_harbor_job(tmp_path, PASS_AND_FAIL_TRIALS)
    write_file(job / "u__1/result.json", '{\n"task_name": "u", "tri')
    problem = collect_import_problems(job)[0]
    assert (problem.code, problem.line) == ("import.damaged", 2)


def test_scorer_selects_the_reward(tmp_path):
    job = write_harbor_job(tmp_path / "a", [("t", {"verifier_result": {"rewards": {"x": 0.25, "y": 1}}})])
    assert "expected one of x, y, got reward" in collect_import_problems(job)[0].cause
    assert CheckedImport(job, plan={"scorer": "x"}).get_scores() == [25]


def test_agent_result_is_converted_to_disjoint_token_classes_with_a_cost(tmp_path):
    agent_result = {"n_input_tokens": 100, "n_cache_tokens": 60, "n_output_tokens": 7, "cost_usd": 0.5}
    job = write_harbor_job(tmp_path / "a", [("t", PASSED_RESULT | {"agent_result": agent_result})])
    [row] = CheckedImport(job).get_rows()
    assert row.cost == 0.5
    assert row.usage == {"input": 40, "cache_read": 60, "output": 7}


def test_continued_trajectory_is_counted_once(data_directory, tmp_path):
    job = write_harbor_job(tmp_path, [("t", 1)])
    continuation_path, trajectory_path = sorted(data_directory.glob("atif/terminus_2*"))
    write_file(job / "t__0/agent/trajectory.json", trajectory_path.read_bytes())
    assert CheckedImport(job).get_rows()[0].usage is None
    write_file(job / "t__0/agent/trajectory.cont-1.json", continuation_path.read_bytes())
    [row] = CheckedImport(job).get_rows()
    assert row.usage == {"input": 7802, "cache_read": 0, "output": 1030}
    assert round(float(row.cost), 6) == 0.029805
