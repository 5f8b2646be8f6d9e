"""Validation of a study's Harbor settings, and the trial that Harbor receives. No test starts Harbor."""

import tomllib
from dataclasses import replace

import pytest

from tests.support.live import copy_task_with_edits, load_example_task
from tests.support.studies import StudyDirectory
from wmtpub.runner.backends.harbor import harbor_process
from wmtpub.runner.backends.harbor.trial import HarborTrialDirectory
from wmtpub.runner.sandbox.task_environment import TaskEnvironment
from wmtpub.study.harbor_settings import HarborSettings, check_harbor_settings
from wmtpub.study.task_definition import load_task

TERMINUS_AGENT = {"harbor": "terminus-2"}
HOSTED_EXECUTION = {"harbor": {"environment": "daytona"}}


def collect_problem_causes(path, agent=TERMINUS_AGENT, cluster_address=None, **settings):
    study = StudyDirectory(
        path, ["new"], candidates={"new": {"route": "new", "agent": agent}}, **settings
    ).study
    problems = check_harbor_settings(replace(study, cluster_address=cluster_address))
    return " ".join(problem.cause for problem in problems)


def create_hosted_trial(directory):
    task = load_example_task()
    environment = TaskEnvironment(task, task.resolve_limits({}), None, "/app", None)
    return HarborTrialDirectory(directory, environment, HarborSettings(HOSTED_EXECUTION["harbor"]))


@pytest.mark.parametrize(
    ("settings", "expected_cause"),
    [
        ({"agent": {"harbor": "claude-code"}}, "passes it the provider's key"),
        ({"agent": TERMINUS_AGENT | {"command": "true"}}, "cannot be combined with command"),
        ({"cluster_address": "127.0.0.1:1"}, "schedules its own sandboxes"),
        ({"execution": HOSTED_EXECUTION}, "more sensitive: mum-"),
        (
            {"execution": HOSTED_EXECUTION, "banks": [{"stage": "final", "count": 1, "repairs": 1}]},
            "`repairs` requires a local `environment`: expected docker, got daytona",
        ),
        ({"workflow": {"planner": {"route": "new", "agent": TERMINUS_AGENT}}}, "only workers"),
    ],
)
def test_check_harbor_settings_reports_an_unsupported_setting(tmp_path, settings, expected_cause):
    assert expected_cause in collect_problem_causes(tmp_path, **settings)


def test_check_harbor_settings_accepts_explicit_opt_ins_for_keys_and_private_tasks(tmp_path):
    execution = {"harbor": HOSTED_EXECUTION["harbor"] | {"tier": "confidential"}}
    agent = {"harbor": "claude-code", "broker": False}
    assert collect_problem_causes(tmp_path, agent, execution=execution) == ""


def test_check_task_reports_every_unsupported_setting(tmp_path):
    edits = {"task.toml": lambda text: text.replace('"patch"', '"state"')}
    task = load_task(copy_task_with_edits(tmp_path, edits))
    grading_problem, network_problem = HarborSettings({}).check_task(
        task, [TERMINUS_AGENT | {"broker": False}]
    )
    assert grading_problem.cause == 'Harbor returns only the workspace: expected "patch", got "state"'
    assert network_problem.cause == (
        "an agent with `broker: false` calls its provider directly, which needs `allows: [network]`"
    )


def test_hosted_trial_has_no_tests_solution_or_network(tmp_path):
    create_hosted_trial(tmp_path).write_task("The brief", "")
    task_directory = tmp_path / "task"
    assert {path.name for path in task_directory.iterdir()} == {"environment", "instruction.md", "task.toml"}
    config = tomllib.loads((task_directory / "task.toml").read_text())
    assert config["environment"]["network_mode"] == "no-network"


def test_trial_does_not_follow_a_symlink_to_a_host_file(tmp_path):
    host_file = tmp_path / "host"
    host_file.write_text("host content")
    for name in ("artifacts/workspace.tar", "agent/log"):
        symlink = tmp_path / "trials" / tmp_path.name / name
        symlink.parent.mkdir(parents=True)
        symlink.symlink_to(host_file)
    assert create_hosted_trial(tmp_path).read_workspace_archive() is None
    assert b"host content" not in create_hosted_trial(tmp_path).archive_logs()


def test_build_process_environment_passes_only_the_named_variables(monkeypatch):
    for name in ("OPENAI_API_KEY", "HOST_KEY", "HARBOR_TELEMETRY"):
        monkeypatch.setenv(name, "1")
    environment = harbor_process.build_process_environment("HOST_KEY")
    assert "OPENAI_API_KEY" not in environment
    assert environment["HOST_KEY"] == "1"
    assert environment["HARBOR_TELEMETRY"] == "0"
