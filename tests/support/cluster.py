"""A two-node Ray cluster on loopback that contacts no other host.

The cluster runs in a subprocess, because Ray reads its settings from the environment at import time.
"""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from itertools import chain

import pytest

_GIB = 1024**3


def require_ray():
    """Skip the test on Python 3.15 or later if Ray is not installed. On 3.14 a missing Ray is a failure."""
    if sys.version_info >= (3, 15) and find_spec("ray") is None:
        pytest.skip("Ray has no build for this Python version")


class LocalRayCluster:
    """A cluster with its state in `directory`, whose second node uses the engine at `docker_host`.

    Each node has the resources for two containers of the live example.
    """

    def __init__(self, directory, docker_host):
        require_ray()
        self.docker_host = docker_host
        # Without this file, Ray queries cloud metadata services, even with usage statistics disabled.
        (directory / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.environment_variables = {
            "HOME": str(directory),
            "RAY_TMPDIR": str(directory),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every OS, this keeps Ray on loopback
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__, docker_host],
            env=os.environ | self.environment_variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = self._process.stdout.readline().strip()
        assert self.address.startswith("127.0.0.1:")

    def kill_second_node(self):
        """Kill all processes of the second node."""
        self._send_kill_command("node")

    def kill_workers(self):
        """Kill the workers that are running a container, but not their nodes."""
        self._send_kill_command("workers")

    def close(self):
        """Shut the cluster down."""
        self._process.communicate()

    def _send_kill_command(self, kill_target):
        print(kill_target, file=self._process.stdin, flush=True)
        killed_count = int(self._process.stdout.readline())
        assert killed_count > 0


def _kill_node_processes(node, name_prefix=""):
    """Kill the processes of `node` whose name starts with `name_prefix`, and return their count."""
    import psutil  # bundled with Ray

    process_ids = []
    for process_info in chain.from_iterable(node.all_processes.values()):
        with suppress(psutil.NoSuchProcess):
            root_process = psutil.Process(process_info.process.pid)
            process_tree = [root_process, *root_process.children(recursive=True)]
            process_ids += [process.pid for process in process_tree if process.name().startswith(name_prefix)]
    # Every process is stopped before any is killed, so that no process can report the exit of another.
    for signal_number in (signal.SIGSTOP, signal.SIGKILL):
        for process_id in process_ids:
            with suppress(ProcessLookupError):
                os.kill(process_id, signal_number)
    return len(process_ids)


def _serve_cluster(docker_host):
    """Start the cluster, print its address, and execute the kill commands on stdin until it closes.

    The second node uses the engine at `docker_host`.
    """
    from ray import cluster_utils

    node_options = {
        "num_cpus": 2,
        "memory": 4 * _GIB,
        "object_store_memory": _GIB,
        "include_log_monitor": False,
    }
    cluster = cluster_utils.Cluster()
    try:
        cluster.add_node(include_dashboard=False, no_monitor=True, **node_options)
        os.environ["DOCKER_HOST"] = docker_host
        second_node = cluster.add_node(**node_options)
        print(cluster.address, flush=True)
        for line in sys.stdin:
            if line == "node\n":
                killed_count = _kill_node_processes(second_node)
            else:
                killed_count = sum(
                    _kill_node_processes(node, "ray::run") for node in cluster.list_all_nodes()
                )
            print(killed_count, flush=True)
    finally:
        for node in cluster.list_all_nodes():
            _kill_node_processes(node)


if __name__ == "__main__":
    _serve_cluster(docker_host=sys.argv[1])
