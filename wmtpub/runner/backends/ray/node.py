"""The Ray tasks that run on a node. Each Ray worker runs one container at a time on the node's engine.

The tasks return an `InputError` instead of raising it, because Ray wraps raised exceptions.
"""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, override

import ray
from ray.actor import ActorHandle

import wmtpub
from wmtpub.errors import InputError, Location
from wmtpub.runner.backends.ray.relay import BrokerRelay, open_broker_proxy, wait_for_result
from wmtpub.runner.sandbox.container import ContainerReport, ContainerSpec, Sandbox
from wmtpub.runner.sandbox.engine import (
    ENGINE_REQUEST_FAILED,
    DockerEngine,
    DockerImage,
    translate_docker_errors,
)

SHORT_NODE_ID_LENGTH = 12

_LOCK_FILE_MODE = 0o600


class NodePlatform(NamedTuple):
    """The properties that must be equal on the scheduler and every node."""

    wmtpub_version: str
    architecture: str

    def __str__(self) -> str:
        return f"wmtpub {self.wmtpub_version} on {self.architecture}"


@dataclass(frozen=True)
class ContainerJob:
    """A container to run on a node, with the image archives that the node may need."""

    owner: str
    job_id: str
    spec: ContainerSpec[object]
    supervisor_image: DockerImage
    # The chunks of each archive in Ray's object store, by the ids of the images in the archive.
    image_archives: dict[tuple[str, ...], list[ray.ObjectRef[bytes]]]

    @property
    def image_ids(self) -> list[str]:
        """The ids of the images that the job requires."""
        image_ids = [self.spec.image_id, self.supervisor_image.id]
        if self.spec.agent_image:
            image_ids.append(self.spec.agent_image.id)
        return image_ids


@dataclass(frozen=True)
class MissingImages:
    """The job did not start, because the node `node_id` lacks `image_ids`.

    A node never builds an image, since its digest would differ from the frozen digest.
    """

    node_id: str
    image_ids: tuple[str, ...]


@dataclass(frozen=True)
class JobLoss:
    """The job, its worker or its node was lost, for `reason`."""

    reason: str


class _NodeSandbox(Sandbox):
    """A sandbox on `engine` that uses the scheduler's `supervisor_image` instead of building it."""

    def __init__(self, engine: DockerEngine, supervisor_image: DockerImage) -> None:
        super().__init__(engine)
        self._supervisor_image = supervisor_image

    @property
    @override
    def supervisor_image(self) -> DockerImage:
        return self._supervisor_image


@cache
def _get_engine(owner: str) -> DockerEngine:
    return DockerEngine(owner)


@contextmanager
def _lock_node() -> Iterator[None]:
    """Acquire a file lock, since a node's worker processes share its engine's images and volumes."""
    lock_path = os.path.join(tempfile.gettempdir(), f"wmtpub-node-{os.getuid()}.lock")
    file_descriptor = os.open(lock_path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, _LOCK_FILE_MODE)
    with open(file_descriptor) as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        yield


def _load_image_archives(engine: DockerEngine, job: ContainerJob) -> None:
    for image_ids, chunk_references in job.image_archives.items():
        if all(engine.inspect_image(image_id) is not None for image_id in image_ids):
            continue
        error_message = engine.load_images(map(wait_for_result, chunk_references))
        for image_id in image_ids:
            if engine.inspect_image(image_id) is None:
                cause = error_message or f"image {image_id} is missing after its archive was loaded"
                raise InputError(
                    ENGINE_REQUEST_FAILED.create_problem(Location("docker on a cluster node"), cause)
                )


def initialize_node(owner: str) -> NodePlatform | InputError:
    """Remove the containers that an earlier run of `owner` left on this node, and return its platform."""
    try:
        engine = _get_engine(owner)
        engine.remove_owned_containers()
    except InputError as error:
        return error
    return NodePlatform(wmtpub.__version__, engine.architecture)


def run_job(
    job: ContainerJob, relay: ActorHandle[BrokerRelay]
) -> ContainerReport[object] | MissingImages | JobLoss | InputError:
    """Claim `job` at `relay` and run it, tunnelling any broker connections through `relay`."""
    try:
        engine = _get_engine(job.owner)
        sandbox = _NodeSandbox(engine, job.supervisor_image)
        node_id = ray.get_runtime_context().get_node_id()
        with _lock_node(), translate_docker_errors():
            _load_image_archives(engine, job)
            missing_image_ids = tuple(
                image_id for image_id in job.image_ids if engine.inspect_image(image_id) is None
            )
            if missing_image_ids:
                return MissingImages(node_id, missing_image_ids)
            sandbox.prepare_mounts(job.spec.agent_image)
        if not wait_for_result(relay.claim_job.remote(job.job_id)):
            return JobLoss("Ray started the job a second time")
        if job.spec.broker_address is None:
            return sandbox.run_container(job.spec)
        with open_broker_proxy(relay) as proxy_address:
            report = sandbox.run_container(replace(job.spec, broker_address=proxy_address))
        return replace(report, node_id=node_id[:SHORT_NODE_ID_LENGTH])
    except InputError as error:
        return error
