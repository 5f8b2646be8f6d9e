"""Whole studies run through the command line in containers, with injected process, disk and engine faults."""

import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress

import docker
import pytest

from tests.support.live import (
    EXAMPLE_DIRECTORY,
    build_container_filter,
    generate_example_reply,
    start_cli_process,
    wait_for_exit,
    write_live_study,
)
from tools import local_engine
from wmtpub import api
from wmtpub.limits import MIB
from wmtpub.runner.mock_provider import serve_mock_provider
from wmtpub.study.journal import read_records

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("engine")]

PAUSE_TIMEOUT_SECONDS = 120


class LiveStudy:
    """A study of one example task, whose mock provider counts the agent sessions and can pause them."""

    def __init__(self):
        self.url = None
        self.directory = None
        self.session_counts = Counter()
        self.resume_event = threading.Event()
        self._paused_event = threading.Event()
        self._session_number_to_pause = None

    def generate_reply(self, request):
        """Reply to `request` with the example's reply, blocking if its session is to be paused."""
        if not request.tool_results:
            self.session_counts[request.body["model"].removeprefix("scripted-")] += 1
        elif self.session_counts.total() == self._session_number_to_pause:
            self._paused_event.set()
            self.resume_event.wait(PAUSE_TIMEOUT_SECONDS)
        return generate_example_reply(request)

    def create_and_freeze(self, directory, repetition_count, concurrency):
        """Write, admit and freeze the study in `directory`, with `repetition_count` and `concurrency`."""
        self.directory = directory
        banks = [{"tasks": "*", "repetitions": repetition_count}]
        write_live_study(directory, self.url, banks=banks, execution={"concurrency": concurrency})
        for command in ("admit", "freeze"):
            wait_for_exit(start_cli_process(command, directory), 0)

    def start_run(self):
        """Start `wmtpub run`, and return its process."""
        return start_cli_process("run", self.directory)

    def start_run_and_pause(self):
        """Start `wmtpub run`, and return its process once the second session waits for `resume_event`."""
        self._session_number_to_pause = 2
        process = self.start_run()
        assert self._paused_event.wait(PAUSE_TIMEOUT_SECONDS)
        return process

    def count_attempts(self):
        """Return the number of attempt records by candidate."""
        return Counter(
            record.get_parent("assignment").get_parent("candidate").fields["id"]
            for record in read_records(self.directory)
            if record.type == "attempt"
        )

    def list_containers(self):
        """Return the study's containers, running or not."""
        with closing(docker.from_env()) as client:
            return client.api.containers(all=True, filters=build_container_filter(self.directory))

    def resume_and_verify(self):
        """Finish the study, assert that each row has one attempt, and return the row counts by cause."""
        wait_for_exit(self.start_run(), 0)
        rows = api.load(api.seal(self.directory).path).tournament.rows
        assert {len(row.attempts) for row in rows} == {1}
        assert self.session_counts <= self.count_attempts()
        assert self.list_containers() == []
        return Counter(row.grade.cause for row in rows)


@pytest.fixture
def study():
    live_study = LiveStudy()
    with serve_mock_provider(live_study.generate_reply) as url:
        live_study.url = url
        yield live_study
        live_study.resume_event.set()


@pytest.fixture
def small_filesystem(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


@pytest.fixture
def private_daemon(monkeypatch):
    daemon = local_engine.PrivateDockerDaemon(
        local_engine.ENGINE_DIRECTORY.with_name(f"wmtpub-stopped-{os.getpid()}")
    )
    daemon.start()
    try:
        daemon.build_base_image()
        monkeypatch.setenv("DOCKER_HOST", daemon.host)
        yield daemon
    finally:
        daemon.stop()
        shutil.rmtree(daemon.directory, ignore_errors=True)


def test_live_example_runs_from_admission_to_site(tmp_path):
    subprocess.run([sys.executable, EXAMPLE_DIRECTORY / "run.py", tmp_path / "out"], check=True)
    (comparison,) = api.analyze(tmp_path / "out/live")["comparisons"]
    assert (comparison["high"], comparison["families"], comparison["decision"]) == ("careful", 8, "winner")
    assert "not a model" in (tmp_path / "out/site/index.html").read_text()
    assert "scripted" in (tmp_path / "out/site/candidates.html").read_text()
    assert "split-bill" not in (tmp_path / "out/live/data/ledger.jsonl").read_text()


def test_run_records_each_attempt_exactly_once_after_fifty_kills(tmp_path, study):
    study.create_and_freeze(tmp_path, repetition_count=80, concurrency=2)
    random_generator = random.Random(50)
    ledger_path = tmp_path / "state/ledger.jsonl"
    previous_digests = []
    for _ in range(50):
        previous_session_counts = study.session_counts.copy()
        previous_attempt_counts = study.count_attempts()
        kill_line_count = ledger_path.read_bytes().count(b"\n") + random_generator.randrange(1, 16)
        kill_delay_seconds = random_generator.random() / 8
        process = study.start_run()
        while ledger_path.read_bytes().count(b"\n") < kill_line_count and process.poll() is None:
            time.sleep(0.005)
        time.sleep(kill_delay_seconds)
        process.kill()
        wait_for_exit(process, -signal.SIGKILL)
        digests = [record.digest for record in read_records(tmp_path)]
        assert digests[: len(previous_digests)] == previous_digests
        assert (
            study.session_counts - previous_session_counts <= study.count_attempts() - previous_attempt_counts
        )
        previous_digests = digests
    cause_counts = study.resume_and_verify()
    assert set(cause_counts) == {"completed", "unreconciled"}, cause_counts
    assert cause_counts.total() == 160


@pytest.mark.parametrize(
    ("signal_numbers", "expected_status", "unreconciled_count"),
    [([signal.SIGINT], 130, 0), ([signal.SIGINT] * 2, 130, 1), ([signal.SIGTERM], 143, 1)],
)
def test_signalled_run_shuts_down_cleanly(
    tmp_path, study, signal_numbers, expected_status, unreconciled_count
):
    study.create_and_freeze(tmp_path, repetition_count=2, concurrency=1)
    process = study.start_run_and_pause()
    assert "study.locked" in wait_for_exit(study.start_run(), 2)
    for signal_number in signal_numbers:
        process.send_signal(signal_number)
        time.sleep(1)
    if unreconciled_count == 0:
        study.resume_event.set()
    wait_for_exit(process, expected_status)
    assert study.list_containers() == []
    study.resume_event.set()
    expected_counts = Counter(completed=4 - unreconciled_count, unreconciled=unreconciled_count)
    assert study.resume_and_verify() == expected_counts


def test_run_resumes_after_disk_fills_during_attempt(small_filesystem, study):
    study.create_and_freeze(small_filesystem, repetition_count=2, concurrency=1)
    process = study.start_run_and_pause()
    with suppress(OSError):
        (small_filesystem / "filler").write_bytes(bytes(32 * MIB))
    study.resume_event.set()
    assert "the disk is full" in wait_for_exit(process, 2)
    assert "the disk is full" in wait_for_exit(study.start_run(), 2)
    (small_filesystem / "filler").unlink()
    assert study.resume_and_verify() == {"completed": 4}


def test_run_resumes_after_engine_stops_during_attempt(tmp_path, study, private_daemon):
    study.create_and_freeze(tmp_path, repetition_count=2, concurrency=1)
    process = study.start_run_and_pause()
    private_daemon.stop()
    study.resume_event.set()
    assert "the engine does not respond" in wait_for_exit(process, 2)
    assert "the engine does not respond" in wait_for_exit(study.start_run(), 2)
    private_daemon.start()
    cause_counts = study.resume_and_verify()
    assert cause_counts.pop("completed") == 3
    assert set(cause_counts) <= {"infrastructure", "unknown"}
