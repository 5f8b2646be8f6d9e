"""Fixtures and helpers for the tests that run containers."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pytest

from tests.support import studies
from tools import local_engine
from wmtpub import api
from wmtpub.runner.docker_executor import DockerExecutor
from wmtpub.runner.executor_factory import compute_owner_label
from wmtpub.runner.mock_provider import MockReply, serve_mock_provider
from wmtpub.runner.sandbox.engine import OWNER_LABEL
from wmtpub.study.task_definition import load_task
from wmtpub.util import schema_validation

REPOSITORY_DIRECTORY = Path(__file__).parents[2]
EXAMPLE_DIRECTORY = REPOSITORY_DIRECTORY / "examples" / "live"
EXAMPLE_AGENT = {"folder": "agent", "command": "python3 /opt/agent/agent.py"}
FAKE_API_KEY = "made-up-key-for-these-tests"
API_KEY_VARIABLE = "FAKE_API_KEY"
PROCESS_TIMEOUT_SECONDS = 900

generate_example_reply = runpy.run_path(str(EXAMPLE_DIRECTORY / "provider.py"))["generate_worker_reply"]


@pytest.fixture(scope="session")
def engine():
    """Ensure that `DOCKER_HOST` refers to a running engine, starting a private engine if necessary."""
    with local_engine.ensure_engine():
        yield


@pytest.fixture(scope="session")
def executor(engine):
    """Yield a `DockerExecutor` whose study directory is the live example."""
    with DockerExecutor(f"tests-{os.getpid()}", {}, EXAMPLE_DIRECTORY) as docker_executor:
        yield docker_executor


def load_example_task(task_name="merge-bookings"):
    """Load the task `task_name` of the live example."""
    return load_task(EXAMPLE_DIRECTORY / "tasks" / task_name)


def copy_task_with_edits(parent_directory, edits, task_name="merge-bookings"):
    """Copy the example task `task_name` into `parent_directory`, apply `edits`, and return the copy's path.

    `edits` maps a path to its new text, to a function of its old text, or to None to delete the file.
    """
    task_directory = shutil.copytree(EXAMPLE_DIRECTORY / "tasks" / task_name, parent_directory / task_name)
    for relative_path, edit in edits.items():
        path = task_directory / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        if edit is None:
            path.unlink()
        else:
            path.write_text(edit(path.read_text()) if callable(edit) else edit)
    return task_directory


def check_record(record_type, fields):
    """Raise unless `fields`, with the ledger's fields added, match the schema of `record_type`."""
    record = {"type": record_type, "prev": "0" * 64, "parents": []}
    if record_type not in ("patch", "task"):
        record["at"] = "2027-01-01T00:00:00.000000Z"
    schema_validation.get_validator(f"records/{record_type}").validate(record | fields)


def run_mock_attempt(
    executor,
    task,
    agent,
    generate_reply=lambda request: MockReply("Hello."),
    request_guard=lambda: None,
    *,
    earlier_patch=b"",
    **route_overrides,
):
    """Run `agent` (a declaration or a shell command) on `task`, and return the output and the calls.

    A mock provider replies with `generate_reply`, on a route with `route_overrides`. `request_guard` and
    `earlier_patch` are passed to `executor`. All resulting record fields are validated.
    """
    if isinstance(agent, str):
        agent = {"command": agent}
    calls = []
    with (
        serve_mock_provider(generate_reply, api_key=FAKE_API_KEY) as url,
        mock.patch.dict(os.environ, {API_KEY_VARIABLE: FAKE_API_KEY}),
    ):
        route = {"url": url, "api": "openai", "model": "scripted-careful", "key_env": API_KEY_VARIABLE}
        route |= route_overrides
        output = executor.run_attempt(
            task, agent, route, request_guard, calls.append, earlier_patch=earlier_patch
        )
    check_record("response", output.response)
    if output.patch:
        check_record("patch", output.patch)
    for call in calls:
        check_record("call", call)
    return output, calls


def write_live_study(
    directory, url, models=("careful", "hasty"), tasks=("merge-bookings",), route_overrides=None, **settings
):
    """Write a study to `directory` with one candidate for each of `models`, on the example's `tasks`.

    Its routes use the provider at `url`, with `route_overrides`. `settings` replace keys of study.yaml,
    except that `task_settings` replaces the key `tasks`.
    """
    for relative_path in ("agent", *(f"tasks/{name}" for name in tasks)):
        if not (directory / relative_path).exists():
            shutil.copytree(EXAMPLE_DIRECTORY / relative_path, directory / relative_path)
    route = {
        "provider": "script",
        "url": url,
        "api": "openai",
        "scripted": True,
        "approval": studies.APPROVAL,
    }
    if route_overrides:
        route |= route_overrides
    config = {
        "title": "A live study",
        "routes": {name: route | {"model": f"scripted-{name}"} for name in ("careful", "hasty")},
        "candidates": {name: {"route": name, "agent": EXAMPLE_AGENT} for name in models},
        "banks": [{"tasks": "*"}],
        "tasks": settings.pop("task_settings", {}),
        "transcripts": {"recipients": [str(studies.TRANSCRIPT_KEY.to_public())]},
    }
    (directory / "study.yaml").write_text(json.dumps(config | settings))


def create_live_study(directory, url, **options):
    """Write, admit and freeze a study, and return its `directory`.

    `url` and `options` are as in `write_live_study`.
    """
    write_live_study(directory, url, **options)
    api.admit(directory)
    api.freeze(directory)
    return directory


def start_cli_process(*arguments, environment=None):
    """Start `wmtpub` with `arguments` and `environment`, capturing its standard error."""
    command = [sys.executable, "-m", "wmtpub", *arguments]
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def wait_for_exit(process, expected_status):
    """Assert that `process` exits with `expected_status` and no traceback, and return its standard error."""
    _, stderr = process.communicate(timeout=PROCESS_TIMEOUT_SECONDS)
    assert process.returncode == expected_status, stderr
    assert "Traceback" not in stderr, stderr
    return stderr


def wait_until(predicate, timeout_seconds):
    """Poll until `predicate` returns true, and fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not predicate():
        assert time.monotonic() < deadline, f"the predicate is still false after {timeout_seconds} s"
        time.sleep(0.1)


def build_container_filter(study_directory):
    """Return the Docker API filter for the containers of the study in `study_directory`."""
    return {"label": f"{OWNER_LABEL}={compute_owner_label(study_directory)}"}
