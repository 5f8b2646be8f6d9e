"""The executor that schedules each container on a Ray node. Images are built locally and copied."""

import logging
import re
import secrets
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, override
from weakref import WeakValueDictionary

import ray
from ray.exceptions import GetTimeoutError, NodeDiedError, RayError, RayTaskError, TaskUnschedulableError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import wmtpub
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.limits import MIB
from wmtpub.model.plan import LimitsDict
from wmtpub.model.records import AttemptRecordSandboxDict
from wmtpub.model.user_files import AgentDict
from wmtpub.runner.backends.ray import node
from wmtpub.runner.backends.ray.relay import BrokerRelay
from wmtpub.runner.docker_executor import DockerExecutor
from wmtpub.runner.sandbox.container import ContainerReport, ContainerSpec, Sandbox, get_last_line
from wmtpub.runner.sandbox.engine import DockerEngine, translate_docker_errors
from wmtpub.study.executor import NodeLostError
from wmtpub.study.task_definition import TaskDefinition

CLUSTER_UNREACHABLE = ProblemCode(
    "cluster.unreachable", "Pass the head node's HOST:PORT, and run the command on one of the nodes."
)
NODE_INCOMPATIBLE = ProblemCode(
    "cluster.node",
    "Install Docker and this version of wmtpub with its `ray` extra on every node, then run again.",
)
INSUFFICIENT_NODE_RESOURCES = ProblemCode(
    "cluster.no-room", "Add a node with enough CPUs and memory, then run again to resume."
)
NODE_LOST = ProblemCode("cluster.node-lost", "Check the cluster, then run again to resume.", "9.2")

_MAX_CONSECUTIVE_LOSSES = 3
_CONNECT_TIMEOUT_SECONDS = 10
_NODE_INITIALIZATION_TIMEOUT_SECONDS = 120
_RESOURCE_POLL_SECONDS = 2
_MAX_CONCURRENT_RELAY_CALLS = 100_000  # each open connection has one pending `receive_data` call
_ARCHIVE_CHUNK_BYTES = 8 * MIB
_MAX_ERROR_LENGTH = 300
_JOB_ID_BYTES = 16

# Ray's annotations do not cover `.options(...).remote(...)`.
_INITIALIZE_NODE_TASK: Any = ray.remote(num_cpus=0, max_retries=0)(node.initialize_node)
_RUN_JOB_TASK: Any = ray.remote(max_retries=0)(node.run_job)


class _RayNodeDict(TypedDict):
    """The fields of an item of `ray.nodes()` that are used here."""

    NodeID: str
    NodeManagerAddress: str
    Alive: bool
    Resources: dict[str, float]


@dataclass(frozen=True)
class _ImageArchive:
    """A `docker save` archive in Ray's object store, which frees it once no job references it."""

    chunks: list[ray.ObjectRef[bytes]]


def _summarize_error(error: Exception) -> str:
    root_cause = error.cause if isinstance(error, RayTaskError) else error
    return get_last_line(str(root_cause))[:_MAX_ERROR_LENGTH]


def _list_worker_nodes() -> list[_RayNodeDict]:
    ray_nodes: list[_RayNodeDict] = ray.nodes()  # type: ignore[no-untyped-call]
    return [ray_node for ray_node in ray_nodes if ray_node["Alive"] and ray_node["Resources"].get("CPU")]


@contextmanager
def _connect_to_cluster(address: str) -> Iterator[None]:
    location = Location(f"--cluster {address}")
    # For other address formats, Ray would start a new cluster.
    address_match = re.fullmatch(r"\[?(?P<host>[\w.:-]+?)\]?:(?P<port>\d{1,5})", address)
    if not address_match:
        cause = f"invalid address: expected HOST:PORT, got `{address}`"
        raise InputError(CLUSTER_UNREACHABLE.create_problem(location, cause))
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    try:
        # `ray.init` would retry an unreachable address for minutes.
        socket.create_connection(
            (address_match["host"], int(address_match["port"])), timeout=_CONNECT_TIMEOUT_SECONDS
        ).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError, RayError) as error:
        raise InputError(CLUSTER_UNREACHABLE.create_problem(location, _summarize_error(error))) from error
    try:
        with suppress(ValueError):  # raised outside the main thread, where Ray replaced no handler
            signal.signal(signal.SIGTERM, sigterm_handler)
        yield
    finally:
        ray.shutdown()


class _RaySandbox(Sandbox):
    """A sandbox that builds images on the local `engine` and runs containers on the cluster's nodes.

    Args:
        owner: The label of the containers.
        broker_address: The local address to which the nodes' broker connections are relayed.
        location: The location of problems that concern the whole cluster.
    """

    def __init__(
        self, engine: DockerEngine, owner: str, broker_address: tuple[str, int], location: Location
    ) -> None:
        super().__init__(engine)
        self._owner = owner
        self._location = location
        local_node_id = ray.get_runtime_context().get_node_id()
        relay_class: Any = ray.remote(BrokerRelay)
        self._relay = relay_class.options(
            num_cpus=0,
            max_concurrency=_MAX_CONCURRENT_RELAY_CALLS,
            scheduling_strategy=NodeAffinitySchedulingStrategy(local_node_id, soft=False),
        ).remote(broker_address)
        self._archive_cache: WeakValueDictionary[tuple[str, ...], _ImageArchive] = WeakValueDictionary()
        self._archive_lock = threading.Lock()
        # The losses since an attempt last finished. Concurrent attempts that are lost together count once.
        self._consecutive_loss_count = 0
        self._last_loss_reason = ""
        self._active_call_count = 0
        self._is_closed = False
        self._state_changed = threading.Condition()

    def close(self) -> None:
        """Wait for all active calls, because Ray exits the process if it is called after its shutdown."""
        with self._state_changed:
            self._is_closed = True
            self._state_changed.wait_for(lambda: self._active_call_count == 0)

    def check_nodes(self) -> None:
        """Initialize every node, and raise `InputError` if any lacks Docker or has a different platform."""
        pending_results = []
        for ray_node in _list_worker_nodes():
            scheduling_strategy = NodeAffinitySchedulingStrategy(ray_node["NodeID"], soft=False)
            result_reference = _INITIALIZE_NODE_TASK.options(scheduling_strategy=scheduling_strategy).remote(
                self._owner
            )
            pending_results.append((ray_node, result_reference))
        problems = []
        for ray_node, result_reference in pending_results:
            if cause := self._find_incompatibility(result_reference):
                short_id = ray_node["NodeID"][: node.SHORT_NODE_ID_LENGTH]
                location = Location(f"node {short_id} at {ray_node['NodeManagerAddress']}")
                problems.append(NODE_INCOMPATIBLE.create_problem(location, cause))
        if problems:
            raise InputError(problems)
        self._check_relay()

    def check_resources(self, cpu_count: float, memory_mb: float) -> None:
        """Raise `InputError` if no node has `cpu_count` and `memory_mb`, as Ray would never run the job."""
        with self._prevent_shutdown():
            node_resources = [ray_node["Resources"] for ray_node in _list_worker_nodes()]
        for resources in node_resources:
            if resources["CPU"] >= cpu_count and resources.get("memory", 0) >= memory_mb * MIB:
                return
        cause = f"no node has the required {cpu_count:g} CPUs and {memory_mb:,.0f} MB of memory"
        raise InputError(INSUFFICIENT_NODE_RESOURCES.create_problem(self._location, cause))

    def check_loss_count(self) -> None:
        """Raise `InputError` after repeated losses, so that a broken cluster does not lose every attempt."""
        if self._consecutive_loss_count >= _MAX_CONSECUTIVE_LOSSES:
            cause = f"{self._consecutive_loss_count} consecutive attempts were lost: {self._last_loss_reason}"
            raise InputError(NODE_LOST.create_problem(self._location, cause))

    @override
    def run_container[Result](self, spec: ContainerSpec[Result]) -> ContainerReport[Result]:
        """Run `spec` on a node. A lost job is resubmitted only if it never started or calls no model."""
        with self._prevent_shutdown():
            return self._run_with_retries(spec)

    def _run_with_retries[Result](self, spec: ContainerSpec[Result]) -> ContainerReport[Result]:
        archives_by_image_ids: dict[tuple[str, ...], _ImageArchive] = {}
        preferred_node_id = None
        job_loss_count = 0
        initial_loss_count = self._consecutive_loss_count
        is_agent_job = spec.broker_address is not None
        while True:
            chunks_by_image_ids = {
                image_ids: archive.chunks for image_ids, archive in archives_by_image_ids.items()
            }
            job_id = secrets.token_hex(_JOB_ID_BYTES)
            job = node.ContainerJob(self._owner, job_id, spec, self.supervisor_image, chunks_by_image_ids)
            match self._submit_job(job, preferred_node_id):
                case ContainerReport() as report:
                    self._check_relay()  # a failure of the relay must not be attributed to the agent
                    if is_agent_job:
                        self._consecutive_loss_count = 0
                    return report
                case InputError() as error:
                    raise error
                case node.MissingImages(node_id, image_ids):
                    archives_by_image_ids[image_ids] = self._export_images(image_ids)
                    preferred_node_id = node_id
                case node.JobLoss(reason):
                    job_loss_count += 1
                    preferred_node_id = None
                    has_started = not self._claim_job(job.job_id)  # a successful claim prevents a late start
                    if has_started and is_agent_job:
                        self._consecutive_loss_count = max(
                            self._consecutive_loss_count, initial_loss_count + 1
                        )
                        self._last_loss_reason = reason
                        cause = f"the node that ran an agent was lost: {reason}"
                        raise NodeLostError(NODE_LOST.create_problem(self._location, cause))
                    if job_loss_count == _MAX_CONSECUTIVE_LOSSES:
                        cause = f"a job was lost {job_loss_count} times: {reason}"
                        raise InputError(NODE_LOST.create_problem(self._location, cause))

    def _submit_job(
        self, job: node.ContainerJob, preferred_node_id: str | None
    ) -> ContainerReport[Any] | node.MissingImages | node.JobLoss | InputError:
        """Run `job`, on `preferred_node_id` if possible, and return its outcome, which Ray leaves untyped."""
        limits = job.spec.job["limits"]
        self.check_resources(limits["cpus"], limits["memory_mb"])
        scheduling_strategy = (
            NodeAffinitySchedulingStrategy(preferred_node_id, soft=True) if preferred_node_id else "SPREAD"
        )
        result_reference = _RUN_JOB_TASK.options(
            num_cpus=limits["cpus"], memory=limits["memory_mb"] * MIB, scheduling_strategy=scheduling_strategy
        ).remote(job, self._relay)
        while True:
            try:
                return ray.get(result_reference, timeout=_RESOURCE_POLL_SECONDS)  # type: ignore[no-any-return]
            except GetTimeoutError:
                try:
                    self.check_resources(limits["cpus"], limits["memory_mb"])
                except InputError as error:
                    return node.JobLoss(error.problems[0].cause)
            except RayError as error:
                return node.JobLoss(_summarize_error(error))

    @contextmanager
    def _prevent_shutdown(self) -> Iterator[None]:
        with self._state_changed:
            if self._is_closed:
                raise NodeLostError(NODE_LOST.create_problem(self._location, "the run was stopped"))
            self._active_call_count += 1
        try:
            yield
        finally:
            with self._state_changed:
                self._active_call_count -= 1
                self._state_changed.notify_all()

    def _find_incompatibility(
        self, result_reference: ray.ObjectRef[node.NodePlatform | InputError]
    ) -> str | None:
        try:
            result = ray.get(result_reference, timeout=_NODE_INITIALIZATION_TIMEOUT_SECONDS)
        except TaskUnschedulableError, NodeDiedError:
            return None  # Ray lists a lost node as alive until its health check times out
        except RayError as error:
            return _summarize_error(error) or type(error).__name__
        if isinstance(result, InputError):
            return f"Docker: {result.problems[0].cause}"
        expected = node.NodePlatform(wmtpub.__version__, self.engine.architecture)
        actual = node.NodePlatform(*result)  # another version of wmtpub may return a plain tuple
        return None if actual == expected else f"platform mismatch: expected {expected}, got {actual}"

    def _check_relay(self) -> None:
        """Raise `InputError` unless the relay responds. The check claims an id that no job has."""
        self._claim_job("")

    def _claim_job(self, job_id: str) -> bool:
        try:
            return bool(ray.get(self._relay.claim_job.remote(job_id)))
        except RayError as error:
            cause = f"the scheduler's node does not respond: {_summarize_error(error)}"
            raise InputError(NODE_INCOMPATIBLE.create_problem(self._location, cause)) from error

    def _export_images(self, image_ids: tuple[str, ...]) -> _ImageArchive:
        """Export `image_ids` as one archive, which stores shared layers once."""
        docker_api = self.engine.api
        with self._archive_lock, translate_docker_errors():
            archive = self._archive_cache.get(image_ids)
            if archive is None:
                archive = _ImageArchive([])
                # The `docker` library's `get_image` accepts only one image.
                url = f"{docker_api.base_url}/v{docker_api.api_version}/images/get"
                with docker_api.get(url, params={"names": image_ids}, stream=True) as response:
                    response.raise_for_status()
                    while chunk := response.raw.read(_ARCHIVE_CHUNK_BYTES):
                        archive.chunks.append(ray.put(chunk))
                self._archive_cache[image_ids] = archive
            return archive


class ClusterExecutor(DockerExecutor):
    """A `DockerExecutor` whose containers run on the Ray cluster at `cluster_address`.

    `owner`, `limit_overrides`, `study_directory` and `admission_run_count` are as in `DockerExecutor`.
    """

    def __init__(
        self,
        cluster_address: str,
        owner: str,
        limit_overrides: LimitsDict,
        study_directory: Path,
        admission_run_count: int,
    ) -> None:
        super().__init__(owner, limit_overrides, study_directory, admission_run_count)
        self._cluster_address = cluster_address

    @override
    def describe_sandbox(self, task: TaskDefinition, agent: AgentDict) -> AttemptRecordSandboxDict:
        """Return the `sandbox` for `agent` on `task`. Raise `InputError` if the cluster cannot run it."""
        sandbox_description = super().describe_sandbox(task, agent)
        self._ray_sandbox.check_loss_count()
        limits = sandbox_description["limits"]
        self._ray_sandbox.check_resources(float(limits["cpus"]), float(limits["memory_mb"]))
        return sandbox_description

    @override
    def _open_sandbox(self, exit_stack: ExitStack) -> Sandbox:
        exit_stack.enter_context(_connect_to_cluster(self._cluster_address))
        location = Location(self._cluster_address)
        self._ray_sandbox = _RaySandbox(self._engine, self._owner, self.broker.address, location)
        exit_stack.callback(self._ray_sandbox.close)
        self._ray_sandbox.check_nodes()
        return self._ray_sandbox
