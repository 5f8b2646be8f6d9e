"""The study commands, run through the CLI."""

import json

import pytest

from tests.support.studies import StudyDirectory

pytestmark = pytest.mark.usefixtures("fake_executor")


def test_status_reports_each_next_command_until_the_study_is_sealed(tmp_path, run_cli):
    StudyDirectory(tmp_path)
    commands = []
    results_by_command = {}
    while "seal" not in commands:
        status = json.loads(run_cli("status", tmp_path, "--json").stdout)
        _, command, *arguments = status["step"]["command"].split()
        results_by_command[command] = run_cli(command, *arguments)
        assert results_by_command[command].exit_code == 0, results_by_command[command].output
        commands.append(command)

    assert commands == ["admit", "freeze", "run", "seal"]
    assert "[6/6] " in results_by_command["run"].stderr
    assert "final          done      6     0       6" in results_by_command["run"].stdout
    assert (
        run_cli(
            "verify", tmp_path / "bundle", "--freeze", results_by_command["freeze"].stdout.strip()
        ).exit_code
        == 0
    )
    assert run_cli("seal", tmp_path).exit_code == 2
    assert "private-task-001" in run_cli("init", tmp_path / "next", "--from", tmp_path / "bundle").stderr


def test_run_fails_until_an_evaluator_fault_has_a_remedy(tmp_path, run_cli, fake_executor):
    StudyDirectory(tmp_path).admit_and_freeze()
    fake_executor.get_score = lambda model, task_name: None if task_name == "mum-final-2" else 1
    result = run_cli("run", tmp_path)
    assert result.exit_code == 1
    assert "no grade on mum-final-2" in result.stdout
    assert run_cli("defect", tmp_path, "other", "--remedy", "quarantine", "--reason", "x").exit_code == 2
    defect_result = run_cli("defect", tmp_path, "mum-final-2", "--remedy", "quarantine", "--reason", "x")
    assert defect_result.exit_code == 0
    assert run_cli("run", tmp_path).exit_code == 0


def test_dry_run_of_the_tournament_starter_matches_the_paper(tmp_path, run_cli):
    assert run_cli("init", tmp_path, "--scope", "tournament").exit_code == 0
    output = run_cli("run", tmp_path, "--dry-run").stdout
    assert "Up to 800 attempts" in output
    assert "1,200.0 hours, or 300.0 at concurrency 4" in output
    stages = json.loads(run_cli("status", tmp_path, "--json").stdout)["stages"]
    assert sum(stage["planned"] for stage in stages) == 608
    assert not (tmp_path / "state").exists()


def test_import_accepts_results_for_a_study_frozen_for_another_harness(tmp_path, run_cli):
    (tmp_path / "study.yaml").write_text("title: T\ncandidates: [a, b]\nbanks: [{tasks: [x, y]}]")
    freeze_result = run_cli("freeze", tmp_path)
    assert "wmtpub import RESULTS --plan" in freeze_result.stderr
    csv_rows = "".join(f"{candidate},{task},1,2099-01-01T00:00:00Z\n" for candidate in "ab" for task in "xy")
    results_path = tmp_path / "results.csv"
    results_path.write_text("candidate,task,passed,started\n" + csv_rows)
    assert run_cli("import", results_path, "--plan", tmp_path, "--out", tmp_path / "out").exit_code == 0
    assert run_cli("verify", tmp_path / "out", "--freeze", freeze_result.stdout.strip()).exit_code == 0
