"""The overhead of running and grading an attempt of a trivial agent, compared with Harbor's."""

import json
import os
import shutil

from benchmarks.timing import ROOT, WMTPUB_EXECUTABLE, measure_command, print_comparison
from tools import local_engine
from wmtpub.core.protocol.routes import APPROVAL_TOPICS
from wmtpub.model import record_types
from wmtpub.model.enums import DataTier
from wmtpub.model.record import filter_records
from wmtpub.runner import mock_provider
from wmtpub.runner.backends.harbor import harbor_process
from wmtpub.study.journal import read_records

EXAMPLE_DIRECTORY = ROOT / "examples" / "live"
TASK_DIRECTORY = EXAMPLE_DIRECTORY / "tasks" / "merge-bookings"
SMALL_ATTEMPT_COUNT = 1
LARGE_ATTEMPT_COUNT = 11

# On the task, the agent only copies the oracle's file. Elsewhere it runs the example agent, so that it
# passes the conformance checks.
_AGENT_COMMAND = (
    "if [ -f bookings.py ]; then cp /opt/agent/bookings.py .; else python3 /opt/agent/agent.py; fi"
)


def _configure_task_for_harbor(task_directory, image):
    """Set the task's `image`, so that Harbor builds nothing, and return the path of a Compose overlay."""
    toml_path = task_directory / "task.toml"
    environment_section = f'[environment]\ndocker_image = "{image}"\n'
    toml_path.write_text(toml_path.read_text().replace("[environment]\n", environment_section))
    # This is Harbor's best case: by default it waits 10 s for each container to stop.
    service = {"entrypoint": [], "network_mode": "none", "pull_policy": "never", "stop_grace_period": "0s"}
    overlay_path = task_directory.parent / "compose.json"
    overlay_path.write_text(json.dumps({"services": {"main": service}}))
    return overlay_path


def prepare_harbor_trial(task_directory, image, agent):
    """Return Harbor's arguments for one trial of `agent` on `task_directory` in `image`, and its result path.

    The trial uses Harbor's own verifier.
    """
    trial_name = f"trial-{os.getpid()}"
    trials_directory = task_directory.parent / "trials"
    arguments = [
        *("trial", "start", "-p", task_directory, "-a", agent),
        *("--extra-docker-compose", _configure_task_for_harbor(task_directory, image)),
        *("--trial-name", trial_name, "--trials-dir", trials_directory),
    ]
    return arguments, trials_directory / trial_name / "result.json"


def _write_study(study_directory, attempt_count, provider_url):
    shutil.copytree(EXAMPLE_DIRECTORY / "agent", study_directory / "agent")
    shutil.copytree(TASK_DIRECTORY, study_directory / "tasks" / TASK_DIRECTORY.name)
    shutil.copy(TASK_DIRECTORY / "solution" / "bookings.py", study_directory / "agent")
    route = {
        "provider": "none",
        "url": provider_url,
        "api": "openai",
        "model": "none",
        "scripted": True,
        "approval": {
            "owner": "nobody",
            "tier": DataTier.CONFIDENTIAL,
            "granted": "2020-01-01",
            "expires": "2099-01-01",
            "covers": list(APPROVAL_TOPICS),
        },
    }
    study = {
        "title": "Overhead",
        "routes": {"none": route},
        "candidates": {"oracle": {"route": "none", "agent": {"folder": "agent", "command": _AGENT_COMMAND}}},
        "banks": [{"tasks": "*", "repetitions": attempt_count}],
        "execution": {"concurrency": 1},
    }
    (study_directory / "study.yaml").write_text(json.dumps(study))


def _time_wmtpub_run(study_directory, attempt_count):
    with mock_provider.serve_mock_provider(lambda _: mock_provider.MockReply()) as provider_url:
        _write_study(study_directory, attempt_count, provider_url)
        measure_command(WMTPUB_EXECUTABLE, "admit", study_directory)
        measure_command(WMTPUB_EXECUTABLE, "freeze", study_directory)
        seconds = measure_command(WMTPUB_EXECUTABLE, "run", study_directory).seconds
    evaluations = filter_records(read_records(study_directory), record_types.EVALUATION)
    assert [min(evaluation.fields["groups"].values()) for evaluation in evaluations] == [1] * attempt_count
    return seconds


def _read_task_image(study_directory):
    (task,) = filter_records(read_records(study_directory), record_types.TASK)
    return f"sha256:{task.fields['digests']['image']}"


def _time_harbor_job(job_directory, attempt_count, image):
    """Time all attempts as one job, so that Harbor starts only once."""
    task_directory = shutil.copytree(TASK_DIRECTORY, job_directory / TASK_DIRECTORY.name)
    command = [
        harbor_process.HarborCli().path,
        *("run", "-p", task_directory, "-a", "oracle", "-o", job_directory / "jobs"),
        *("-k", attempt_count, "-n", 1, "--quiet", "--yes"),
        *("--extra-docker-compose", _configure_task_for_harbor(task_directory, image)),
    ]
    seconds = measure_command(*command, cwd=job_directory).seconds
    results = [json.loads(path.read_text()) for path in job_directory.glob("jobs/*/*/result.json")]
    assert [result["verifier_result"]["rewards"]["reward"] for result in results] == [1] * attempt_count
    return seconds


def benchmark_attempt_overhead(directory):
    """Time one additional attempt, which excludes both sides' startup. Runs are written in `directory`."""
    os.environ.update(harbor_process.ENVIRONMENT_OVERRIDES, XDG_CONFIG_HOME=str(directory))
    with local_engine.ensure_engine():
        wmtpub_small_seconds = _time_wmtpub_run(directory / "wmtpub-small", SMALL_ATTEMPT_COUNT)
        wmtpub_large_seconds = _time_wmtpub_run(directory / "wmtpub-large", LARGE_ATTEMPT_COUNT)
        image = _read_task_image(directory / "wmtpub-large")
        _time_harbor_job(directory / "harbor-warmup", SMALL_ATTEMPT_COUNT, image)
        harbor_small_seconds = _time_harbor_job(directory / "harbor-small", SMALL_ATTEMPT_COUNT, image)
        harbor_large_seconds = _time_harbor_job(directory / "harbor-large", LARGE_ATTEMPT_COUNT, image)
    additional_count = LARGE_ATTEMPT_COUNT - SMALL_ATTEMPT_COUNT
    print_comparison(
        "One more attempt, run and graded",
        "Harbor",
        (wmtpub_large_seconds - wmtpub_small_seconds) / additional_count,
        (harbor_large_seconds - harbor_small_seconds) / additional_count,
        min_speedup=2,
    )
