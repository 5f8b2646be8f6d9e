"""SWE-bench summaries, with the instance reports and mini-swe-agent trajectories that add to them."""

from tests.support.imports import CheckedImport, collect_import_problem_codes, write_file


def write_summary(directory, run_id):
    summary = {
        "resolved_ids": ["o__r-1", "o__r-1"],
        "unresolved_ids": ["o__r-2"],
        "incomplete_ids": ["o__r-3"],
        "total_instances": 3,
    }
    write_file(directory / f"gpt-4.1.{run_id}.json", summary)


def test_report_that_contradicts_its_summary_is_a_conflict(tmp_path):
    write_summary(tmp_path, "base")
    assert CheckedImport(tmp_path).get_scores("base") == [100, 0, "missing"]
    write_file(tmp_path / "logs/base/gpt-4.1/o__r-2/report.json", {"o__r-2": {"resolved": True}})
    assert collect_import_problem_codes(tmp_path)[0] == "import.conflict"


def test_trajectory_usage_counts_each_response_once(tmp_path):
    directory = tmp_path / "all"
    for run_id in ("base", "new"):
        write_summary(directory, run_id)
    usage = {"prompt_tokens": 10, "completion_tokens": 4, "prompt_tokens_details": {"cached_tokens": 6}}
    messages = [
        {"extra": {"response": {"id": response_id, "usage": usage}}} for response_id in ("a", "a", "b")
    ]
    trajectory = {"info": {"model_stats": {"instance_cost": 0.0}}, "messages": messages}
    write_file(directory / "out/o__r-1.traj.json", trajectory)
    assert "more than one run" in CheckedImport(directory).notes
    row = CheckedImport(directory, plan={"trajectories": {"out": "new"}}).get_rows("new")[0]
    assert row.usage == {"input": 8, "cache_read": 12, "output": 8}
    assert row.cost is None


def test_real_trajectories_add_usage_to_their_run(data_directory):
    checked_import = CheckedImport(
        *data_directory.glob("swebench-harness/*baseline*.json"), data_directory / "mini-swe-agent"
    )
    rows_with_usage = [row for row in checked_import.get_rows() if row.usage]
    assert len(rows_with_usage) == 2
    for row in rows_with_usage:
        assert row.usage["input"] > 100_000
        assert row.cost is None
