"""Fixtures for a study with mock judges."""

import pytest

from tests.support.reviews import MockJudgeProvider, ReviewedStudyDirectory, build_diff
from wmtpub.runner.mock_provider import serve_mock_provider
from wmtpub.util.digests import compute_sha256

REFERENCE_PROFILE_RUNS = [
    {"check": "revert", "passed": False},
    {"check": "unaffected", "passed": True},
    {"check": "isolation", "passed": True},
    {"check": "alternative", "passed": True},
]


@pytest.fixture
def provider(monkeypatch):
    """A `MockJudgeProvider` that is served at its `url`."""
    monkeypatch.setattr("wmtpub.review.judge_client.RETRY_DELAYS_SECONDS", (0,))
    mock_provider = MockJudgeProvider()
    with serve_mock_provider(mock_provider) as url:
        mock_provider.url = url
        yield mock_provider


@pytest.fixture
def diff_executor(fake_executor):
    """A fake executor whose attempts produce a diff that adds `get_added_lines(candidate, task_name)`."""
    executor = fake_executor
    original_run_attempt = executor.run_attempt
    original_admit_task = executor.admit_task

    def run_attempt_with_diff(task, agent, route, *arguments, **options):
        output = original_run_attempt(task, agent, route, *arguments, **options)
        if output.patch:
            output.files["diff"] = build_diff(*executor.get_added_lines(route["model"], task.name)).encode()
            output.patch["sha256"] = compute_sha256(output.files["patch"])
        return output

    def admit_task_with_all_checks(task):
        report, files = original_admit_task(task)
        return report | {"runs": report["runs"] + REFERENCE_PROFILE_RUNS}, files

    def collect_review_files(task, files, paths):
        visible_tests_passed = True
        return {"code.py": b"first = 1\n"}, visible_tests_passed

    executor.get_added_lines = lambda candidate, task_name: ["# quality: 36 none"]
    executor.run_attempt = run_attempt_with_diff
    executor.admit_task = admit_task_with_all_checks
    executor.collect_review_files = collect_review_files
    return executor


@pytest.fixture
def study(tmp_path, provider, diff_executor):
    return ReviewedStudyDirectory(tmp_path / "study", provider.url)
