"""The summary that the terminal shows after an import."""

import pytest

from tests.support.imports import write_file


@pytest.fixture
def import_table(run_cli, tmp_path):
    """Return a function that runs `wmtpub import` with `options` on a CSV file of `header` and `rows`."""

    def run_import(header, rows, *options):
        table_path = write_file(tmp_path / "results.csv", "\n".join([header, *rows]))
        result = run_cli("import", table_path, "--out", tmp_path / "bundle", *options)
        assert result.exit_code == 0, result.output
        return result

    return run_import


def test_summary_does_not_report_a_tie_for_candidates_without_common_task(import_table):
    summary = import_table("candidate,task,status,score", ["a,t,invalid,", "b,t,scored,50"]).stdout
    assert "no task with an outcome for both" in summary
    assert "level" not in summary
    assert "is ahead on" not in summary


def test_summary_shows_screening_means_if_there_is_no_final_stage(import_table):
    rows = [
        f"{candidate},t{index},screening,{score}"
        for candidate, score in (("a", 91), ("b", 72))
        for index in range(4)
    ]
    assert "91.00" in import_table("candidate,task,stage,score", rows).stdout


@pytest.mark.parametrize(("final_task", "has_warning"), [("t", True), ("u", False)])
def test_summary_warns_if_final_reuses_screening_tasks(import_table, final_task, has_warning):
    rows = ["a,t,screening,90", "b,t,screening,80", f"a,{final_task},final,90", f"b,{final_task},final,80"]
    assert ("reuses tasks" in import_table("candidate,task,stage,score", rows).stdout) == has_warning


def test_summary_reports_post_hoc_pair_selection(import_table, tmp_path):
    pass_count_by_candidate = {"a": 9, "b": 0, "c": 0}
    rows = [
        f"{candidate},t{index},{1 if index < pass_count else 0}"
        for candidate, pass_count in pass_count_by_candidate.items()
        for index in range(10)
    ]
    plan_path = write_file(tmp_path / "plan.yaml", "pair: [a, b]\nincumbent: c")
    result = import_table("candidate,task,passed", rows, "--plan", plan_path)
    assert "a beats b" in result.stdout
    assert "picked from 3 candidates" in result.stdout
    assert "c, is not in the pair" in result.stderr
