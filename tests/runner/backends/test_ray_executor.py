"""Studies on two Ray nodes. The second node has a separate engine, which initially has no images."""

import os
import shutil
import signal
import tempfile
import threading
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import docker
import pytest

from tests.support.cluster import LocalRayCluster
from tests.support.live import (
    API_KEY_VARIABLE,
    EXAMPLE_DIRECTORY,
    FAKE_API_KEY,
    build_container_filter,
    create_live_study,
    generate_example_reply,
    start_cli_process,
    wait_for_exit,
    wait_until,
)
from tests.support.network import isolate_network, reserve_closed_port
from tools import local_engine
from wmtpub import api
from wmtpub.runner.mock_provider import MockReply, serve_mock_provider
from wmtpub.study.journal import read_records

pytestmark = pytest.mark.live

TIMEOUT_SECONDS = 600
SOLUTION_SOURCE = (EXAMPLE_DIRECTORY / "tasks/merge-bookings/solution/bookings.py").read_text()
SOLVE_COMMAND = f"cat > bookings.py <<'END'\n{SOLUTION_SOURCE}END\necho solved"


@pytest.fixture(scope="module")
def cluster(engine):
    with ExitStack() as exit_stack:
        # `tmp_path` can exceed the length limit of a Unix socket path.
        directory = Path(exit_stack.enter_context(tempfile.TemporaryDirectory()))
        second_daemon = local_engine.PrivateDockerDaemon(directory / "engine")
        second_daemon.start()
        exit_stack.callback(second_daemon.stop)
        exit_stack.enter_context(isolate_network())
        yield exit_stack.enter_context(closing(LocalRayCluster(directory, second_daemon.host)))


@pytest.fixture(autouse=True)
def api_key(cluster, monkeypatch):
    """Set the API key after `cluster` has started, so that only the scheduler inherits the key."""
    monkeypatch.setenv(API_KEY_VARIABLE, FAKE_API_KEY)


def create_study(directory, url, **options):
    return create_live_study(directory, url, route_overrides={"key_env": API_KEY_VARIABLE}, **options)


def start_cluster_run(cluster, directory, address=None, **extra_variables):
    environment = os.environ | cluster.environment_variables | extra_variables
    return start_cli_process(
        "run", directory, "--cluster", address or cluster.address, environment=environment
    )


def summarize_rows(tournament):
    return {
        row.slot: (row.score, row.grade.cause, row.usage, row.attempts[0].fields["sandbox"])
        for row in tournament.rows
    }


def test_cluster_run_matches_local_run(tmp_path, cluster):
    local_directory = tmp_path / "local"
    cluster_directory = tmp_path / "cluster"
    with serve_mock_provider(generate_example_reply, api_key=FAKE_API_KEY) as url:
        banks = [{"tasks": "*", "repetitions": 2}]
        create_study(local_directory, url, tasks=("merge-bookings", "compare-versions"), banks=banks)
        shutil.copytree(local_directory, cluster_directory)
        api.run(local_directory)
        wait_for_exit(start_cluster_run(cluster, cluster_directory), 0)
    local_bundle = api.load(api.seal(local_directory).path)
    cluster_bundle = api.load(api.seal(cluster_directory).path)

    assert summarize_rows(cluster_bundle.tournament) == summarize_rows(local_bundle.tournament)
    assert {row.score for row in cluster_bundle.tournament.rows} == {25, 100}
    assert cluster_bundle.results["comparisons"] == local_bundle.results["comparisons"]
    responses = cluster_bundle.tournament.get_records("response")
    assert len({response.fields["observed"]["node"] for response in responses}) == 2


def test_unusable_cluster_fails_before_any_attempt(tmp_path, cluster):
    def run_expecting_error(address=None, **extra_variables):
        return wait_for_exit(start_cluster_run(cluster, tmp_path, address, **extra_variables), 2)

    with serve_mock_provider(generate_example_reply, api_key=FAKE_API_KEY) as url:
        create_study(tmp_path, url, models=["careful"], execution={"limits": {"memory_mb": 8192}})
        assert "expected HOST:PORT, got `local`" in run_expecting_error("local")
        with reserve_closed_port() as closed_address:
            assert "cluster.unreachable" in run_expecting_error(closed_address)
        assert "token" in run_expecting_error(RAY_AUTH_TOKEN="invalid")
        assert "no node has" in run_expecting_error()
    assert "attempt" not in [record.type for record in read_records(tmp_path)]


def test_terminated_scheduler_leaves_no_container_on_any_node(tmp_path, cluster):
    def count_containers_per_node():
        container_filters = build_container_filter(tmp_path)
        with (
            closing(docker.from_env()) as client,
            closing(docker.APIClient(cluster.docker_host)) as second_node_api,
        ):
            return [
                len(docker_api.containers(filters=container_filters))
                for docker_api in (client.api, second_node_api)
            ]

    with serve_mock_provider(lambda request: MockReply("", "sleep 600"), api_key=FAKE_API_KEY) as url:
        create_study(tmp_path, url, models=["careful"], banks=[{"tasks": "*", "repetitions": 4}])
        process = start_cluster_run(cluster, tmp_path)
        wait_until(
            lambda: process.poll() is not None or count_containers_per_node() == [2, 2], TIMEOUT_SECONDS
        )
        process.terminate()
        wait_for_exit(process, 128 + signal.SIGTERM)
    wait_until(lambda: count_containers_per_node() == [0, 0], TIMEOUT_SECONDS)
    rows = api.load(api.seal(tmp_path).path).tournament.rows
    assert [row.grade.cause for row in rows] == ["unreconciled"] * 4


def test_run_stops_after_three_consecutive_lost_attempts(tmp_path, cluster):
    def kill_workers_and_reply(request):
        cluster.kill_workers()
        return MockReply("Too late.")

    with serve_mock_provider(kill_workers_and_reply, api_key=FAKE_API_KEY) as url:
        banks = [{"tasks": "*", "repetitions": 5}]
        create_study(tmp_path, url, models=["careful"], banks=banks, execution={"concurrency": 1})
        assert "3 consecutive attempts were lost" in wait_for_exit(start_cluster_run(cluster, tmp_path), 2)
    type_counts = Counter(record.type for record in read_records(tmp_path))
    assert (type_counts["attempt"], type_counts["call"], type_counts["response"]) == (3, 3, 0)


# This test must run last, because it leaves the cluster with one node.
def test_killed_node_affects_only_its_running_attempts(tmp_path, cluster):
    first_requests = []
    nodes_saturated = threading.Event()
    node_killed = threading.Event()

    def generate_reply(request):
        """Reply to `request` with `sleep` until the node is killed, and then with the solution."""
        if not request.tool_results:
            first_requests.append(request)
            if len(first_requests) == 4:
                nodes_saturated.set()
        elif "solved" in request.tool_results[-1]:
            return MockReply("Done.")
        return MockReply("", SOLVE_COMMAND if node_killed.is_set() else "sleep 1")

    with serve_mock_provider(generate_reply, api_key=FAKE_API_KEY) as url:
        create_study(tmp_path, url, banks=[{"tasks": "*", "repetitions": 3}])
        process = start_cluster_run(cluster, tmp_path)
        if not nodes_saturated.wait(TIMEOUT_SECONDS):
            process.kill()
            pytest.fail(f"expected 4 concurrent attempts, got {len(first_requests)}")
        digests_before_kill = [record.digest for record in read_records(tmp_path)]
        cluster.kill_second_node()
        node_killed.set()
        wait_for_exit(process, 0)
        wait_for_exit(start_cluster_run(cluster, tmp_path), 0)
    tournament = api.load(api.seal(tmp_path).path).tournament
    assert [record.digest for record in tournament.records[: len(digests_before_kill)]] == digests_before_kill
    outcome_counts = Counter((row.grade.cause, row.score) for row in tournament.rows)
    assert outcome_counts == {("completed", 100): 4, ("unreconciled", None): 2}
    attempts = tournament.get_records("attempt")
    assert len(first_requests) == len(attempts) == 6
    assert all(tournament.get_children(attempt, "call") for attempt in attempts)
