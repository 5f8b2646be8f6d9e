"""Versions and layouts of Inspect logs that the real results do not cover."""

import json
import zipfile

import pytest

from tests.support.imports import (
    CheckedImport,
    collect_import_problem_codes,
    collect_import_problems,
    write_file,
)
from wmtpub.model import record_types


def build_header(status="success", run_number=1, **spec_overrides):
    spec = {
        "task": "quiz",
        "task_id": "id",
        "run_id": f"r{run_number}",
        "model": "lab/m",
        "created": f"2026-01-{run_number:02}",
        "dataset": {"sample_ids": [1, 2, 3]},
    }
    return {"version": 2, "status": status, "eval": spec | spec_overrides}


def build_sample(sample_id, score=None, **fields):
    return {"id": sample_id, "epoch": 1, "scores": {"match": {"value": score}} if score else {}} | fields


def write_archive(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members:
            archive.writestr(name, json.dumps(content))
    return path


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_unfinished_log_keeps_its_denominator(tmp_path):
    members = [
        ("_journal/start.json", {"eval": build_header(config={"epochs": 2})["eval"]}),
        ("_journal/summaries/1.json", [build_sample(1, "I")]),
        ("_journal/summaries/1.json", [build_sample(1, "C"), build_sample(2, float("nan"))]),
        ("samples/3_epoch_1.json", build_sample(3, limit={"type": "time"})),
    ]
    log_path = write_archive(tmp_path / "log.eval", members)
    checked_import = CheckedImport(log_path)
    assert checked_import.get_scores() == [100, "missing", "missing", "missing", "failed", "missing"]
    assert "ended as `started`" in checked_import.notes


def test_truncated_archive_is_reported_as_damaged(tmp_path):
    log_path = write_archive(tmp_path / "log.eval", [("header.json", build_header())])
    truncated_size = 200
    write_file(log_path, log_path.read_bytes()[:truncated_size])
    assert collect_import_problem_codes(tmp_path)[0] == "import.damaged"


@pytest.mark.parametrize(
    ("members", "expected_cause"),
    [
        ({"summaries.json": []}, "expected header.json or _journal/start.json in the archive, got neither"),
        ({"header.json": {}, "summaries.json": 1}, "field `summaries.json`: expected an array, got 1"),
    ],
)
def test_intact_archive_with_invalid_members_is_malformed(tmp_path, members, expected_cause):
    log_path = write_archive(tmp_path / "log.eval", members.items())
    assert collect_import_problems(log_path) == [("import.malformed", None, expected_cause)]


def test_retry_log_adds_retries_to_existing_rows(tmp_path):
    error_sample = build_sample(2, error={"message": "RuntimeError('PRIVATE')"}, uuid="x")
    passed_samples = [build_sample(sample_id, "C") for sample_id in (1, 2, 3)]
    write_file(tmp_path / "1.json", build_header("error") | {"samples": [passed_samples[0], error_sample]})
    write_file(tmp_path / "2.json", build_header(run_number=2) | {"samples": passed_samples})
    checked_import = CheckedImport(tmp_path)
    assert checked_import.get_scores() == [100, "missing", 100]
    assert len(checked_import.tournament.get_records(record_types.ATTEMPT)) == 4
    [retried_row] = [row for row in checked_import.get_rows() if row.slot.task == "2"]
    assert retried_row.attempts[0].fields["detail"] == "RuntimeError"


def test_logs_of_several_tasks_and_runs_form_one_candidate(tmp_path):
    for run_number, task in enumerate(("quiz", "quiz", "exam"), 1):
        header = build_header(run_number=run_number, task=task, dataset={"sample_ids": [1]})
        samples = [build_sample(1, "P", metadata={"Topic": task})]
        write_file(tmp_path / f"r{run_number}.json", header | {"samples": samples})
    checked_import = CheckedImport(*tmp_path.iterdir(), family="topic")
    assert [(row.slot.task, row.family, row.score) for row in checked_import.get_rows("lab/m")] == [
        ("exam/1", "exam", 50),
        ("quiz/1", "quiz", 50),
        ("quiz/1", "quiz", 50),
    ]


def test_headline_scorer_is_selected_unless_the_plan_specifies_a_scorer(tmp_path):
    scores = {"match": {"value": "I"}, "rubric": {"value": {"style": 0.25, "tests": 1}}}
    results = {
        "headline": {"scorer": "rubric", "score": "tests"},
        "scores": [{"name": "match", "scorer": "match"}],
    }
    log = build_header(dataset={}) | {"results": results, "samples": [build_sample(1, scores=scores)]}
    log_path = write_file(tmp_path / "log.json", log)
    checked_import = CheckedImport(log_path)
    assert checked_import.get_scores() == [100]
    assert "The outcome is rubric.tests" in checked_import.notes
    assert CheckedImport(log_path, plan={"scorer": "rubric.style"}).get_scores() == [25]
    [problem] = collect_import_problems(log_path, plan={"scorer": "other"})
    assert problem.cause == "unknown scorer: expected one of match, rubric.style, rubric.tests, got other"


def test_sample_limit_sets_the_denominator_of_each_candidate(tmp_path):
    for model, sample_ids in (("a", [1]), ("b", [1, 2])):
        header = build_header(model=model, dataset={"samples": 9}, config={"limit": len(sample_ids)})
        samples = [build_sample(sample_id, "C") for sample_id in sample_ids]
        write_file(tmp_path / f"{model}.json", header | {"samples": samples})
    checked_import = CheckedImport(tmp_path)
    assert checked_import.count_passes("a") == (1, 1)
    assert checked_import.count_passes("b") == (2, 2)
    assert "different tasks" in checked_import.notes
