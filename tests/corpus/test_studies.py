"""Studies that earlier releases wrote can be read, resumed and sealed. Never edit the corpus to pass."""

import json
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace

import pytest

from tests.support.corpus import load_entries, load_entry
from tests.support.studies import FakeExecutor
from wmtpub import api
from wmtpub.core.analysis import registry
from wmtpub.core.analysis.version_1 import VERSION_1

ENTRIES = load_entries("studies")
FINISHED_ENTRIES = [entry for entry in ENTRIES if entry.identity]
UNFINISHED_ENTRIES = [entry for entry in ENTRIES if not entry.identity]
RESUMABLE_ENTRIES = [entry for entry in UNFINISHED_ENTRIES if entry.metadata["executor"] == "mock"]


def read_ledger_lines(path):
    return path.read_bytes().splitlines()


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_status_reports_the_stored_state(entry, tmp_path):
    status = api.status(entry.extract(tmp_path))
    assert [freeze.digest for freeze in status.freezes] == entry.metadata["freeze_digests"]
    assert {stage.stage: dict(stage.rows) for stage in status.stages} == entry.metadata["row_counts"]
    assert status.step.action == entry.metadata["next_action"]
    assert status.spent == pytest.approx(entry.metadata["spent_dollars"])


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_dry_run_counts_the_remaining_attempts(entry, tmp_path):
    exposure = api.exposure(entry.extract(tmp_path))
    attempt_counts = {candidate.candidate: candidate.attempt_count for candidate in exposure.candidates}
    assert attempt_counts == entry.metadata["remaining_attempts"]


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_status_and_dry_run_commands_do_not_modify_the_study(entry, tmp_path, run_cli):
    study_directory = entry.extract(tmp_path)
    original_files = read_files(study_directory)
    for arguments in (["status"], ["run", "--dry-run"]):
        result = run_cli(*arguments, study_directory)
        assert result.exit_code == 0, result.stderr
    assert read_files(study_directory) == original_files


@pytest.mark.parametrize("has_new_analysis", [False, True], ids=["current-analyses", "new-analysis"])
@pytest.mark.parametrize("entry", FINISHED_ENTRIES, ids=str)
def test_finished_study_seals_to_the_stored_identity(entry, has_new_analysis, tmp_path, monkeypatch):
    if has_new_analysis:
        analyses = {**VERSION_1.analyses, "later": lambda context: "new"}
        monkeypatch.setitem(registry.VERSIONS, 2, replace(VERSION_1, number=2, analyses=analyses))
    bundle = api.seal(entry.extract(tmp_path))
    assert api.verify(bundle.path, expect=entry.identity).problems == []


@pytest.mark.parametrize("entry", UNFINISHED_ENTRIES, ids=str)
def test_seal_rejects_an_unfinished_study(entry, tmp_path):
    with pytest.raises(api.InputError) as exception_info:
        api.seal(entry.extract(tmp_path))
    assert [problem.code for problem in exception_info.value.problems] == ["study.unfinished"]


@pytest.mark.parametrize("entry", RESUMABLE_ENTRIES, ids=str)
def test_resumed_study_produces_a_valid_bundle(entry, tmp_path, monkeypatch):
    executor = FakeExecutor()
    monkeypatch.setattr("wmtpub.runner.executor_factory.open_executor", lambda study: nullcontext(executor))
    study_directory = entry.extract(tmp_path)
    stored_lines = read_ledger_lines(study_directory / "state" / "ledger.jsonl")

    assert api.run(study_directory).action == "seal"
    bundle = api.seal(study_directory)

    last_freeze_digest = entry.metadata["freeze_digests"][-1]
    assert api.verify(bundle.path, freeze=last_freeze_digest).problems == []
    assert Counter(candidate for candidate, _ in executor.attempts) == entry.metadata["remaining_attempts"]
    assert read_ledger_lines(bundle.path / "data" / "ledger.jsonl")[: len(stored_lines)] == stored_lines
    for stage in api.status(study_directory).stages:
        expected_counts = Counter(entry.metadata["row_counts"][stage.stage])
        expected_counts["scored"] += expected_counts.pop("open", 0)
        assert stage.rows == expected_counts


@pytest.mark.parametrize("command", ["status", "run", "seal", "freeze"])
@pytest.mark.parametrize("file_name", ["state/plan.json", "study.yaml"])
def test_study_with_a_newer_format_requires_an_upgrade(file_name, command, tmp_path, run_cli):
    study_directory = load_entry("studies", "dc70851", "finished").extract(tmp_path)
    path = study_directory / file_name
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format": 2}))
    result = run_cli(command, study_directory)
    assert result.exit_code == 2
    assert "Upgrade wmtpub" in result.stderr
