"""Layouts of Terminal-Bench 1 runs that the real results do not cover."""

from tests.support.imports import CheckedImport, write_file


def test_sibling_runs_are_grouped_by_agent_and_model(tmp_path):
    for run_id, model in (("r1", "a"), ("r2", "a"), ("r3", "b")):
        metadata = {
            "agent_name": "terminus",
            "model_name": model,
            "task_ids": ["t", "u"],
            "dataset_size": 2,
            "end_time": "2026-01-01",
            "n_attempts": 1,
        }
        write_file(tmp_path / run_id / "run_metadata.json", metadata)
    trial = {"task_id": "t", "is_resolved": True, "failure_mode": "unset"}
    write_file(tmp_path / "r1/results.json", {"results": [trial], "n_resolved": 1})
    write_file(tmp_path / "r2/results.json", {"results": [trial], "n_resolved": 1})
    write_file(tmp_path / "r3/t/t.1-of-1/results.json", trial)
    checked_import = CheckedImport(tmp_path)
    assert checked_import.count_passes("terminus/a") == (2, 4)
    assert checked_import.count_passes("terminus/b") == (1, 2)
