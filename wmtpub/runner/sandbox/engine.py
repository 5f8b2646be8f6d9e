"""A client of the user's Docker engine: images, read-only volumes, and the containers of one owner."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO

import docker
import requests
import urllib3

from wmtpub.errors import InputError, Location, ProblemCode

ENGINE_UNREACHABLE = ProblemCode(
    "engine.unreachable", "Start Docker, or set DOCKER_HOST. Then run the command again."
)
ENGINE_REQUEST_FAILED = ProblemCode(
    "engine.refused", "Correct the error that the Docker engine reports, then run the command again."
)
IMAGE_BUILD_FAILED = ProblemCode("engine.build-failed", "Correct the Dockerfile or the image name.")

OWNER_LABEL = "wmtpub.owner"

# An engine silently ignores a resource limit that it does not support.
_REQUIRED_FEATURES = ("MemoryLimit", "PidsLimit", "CpuCfsQuota")
_API_TIMEOUT_SECONDS = 600  # an engine under load is slow, and a timeout invalidates an attempt
_CONNECTION_POOL_SIZE = 64
_VOLUME_NAME_DIGEST_LENGTH = 32
_REMOVAL_POLL_SECONDS = 0.02
_BUILD_LOG_TAIL_LINES = 6
_BUILD_LOG_TAIL_CHARACTERS = 600

_response_stack: ContextVar[ExitStack | None] = ContextVar("response_stack", default=None)


@dataclass(frozen=True)
class DockerImage:
    """The id and configuration of an image."""

    id: str
    working_directory: str
    environment_variables: dict[str, str]
    volumes: tuple[str, ...]

    @property
    def digest(self) -> str:
        """The hexadecimal SHA-256 in `id`."""
        return self.id.removeprefix("sha256:")


@contextmanager
def translate_docker_errors() -> Iterator[None]:
    """Re-raise the exceptions of the `docker` library as `InputError`."""
    try:
        yield
    except docker.errors.APIError as error:
        cause = str(error.explanation or error)
        raise InputError(ENGINE_REQUEST_FAILED.create_problem(Location("docker"), cause)) from error
    except (docker.errors.DockerException, requests.RequestException, urllib3.exceptions.HTTPError) as error:
        cause = f"the engine does not respond: got {type(error).__name__}"
        raise InputError(ENGINE_UNREACHABLE.create_problem(Location("docker"), cause)) from error


@contextmanager
def closing_responses() -> Iterator[None]:
    """On exit, close every HTTP response that a `DockerEngine` received in this block and this thread.

    The `docker` library's streaming methods (`attach_socket`, `build`, `load_image`) return a socket or a
    generator, and never close the response that owns it. Do not close such a socket directly: the
    response's finalizer would then flush a closed file and raise `ValueError`.
    """
    with ExitStack() as exit_stack:
        context_token = _response_stack.set(exit_stack)
        exit_stack.callback(_response_stack.reset, context_token)
        yield


def _register_response(response: requests.Response, **_: object) -> None:
    """Add `response` to the innermost `closing_responses` block, if any. Used as a `requests` hook."""
    exit_stack = _response_stack.get()
    if exit_stack is not None:
        exit_stack.callback(response.close)


def _format_log_tail(build_log: str) -> str:
    lines = [line.strip() for line in build_log.splitlines()[-_BUILD_LOG_TAIL_LINES:] if line.strip()]
    return " | ".join(lines)[-_BUILD_LOG_TAIL_CHARACTERS:]


class DockerEngine:
    """The engine at `DOCKER_HOST`. Every container that is created through it is labelled with `owner`."""

    def __init__(self, owner: str) -> None:
        with translate_docker_errors(), ExitStack() as error_cleanup:
            self.api = docker.from_env(timeout=_API_TIMEOUT_SECONDS, max_pool_size=_CONNECTION_POOL_SIZE).api
            error_cleanup.callback(self.api.close)
            self.api.hooks["response"].append(_register_response)
            engine_info = self.api.info()
            for feature in _REQUIRED_FEATURES:
                if not engine_info.get(feature):
                    cause = f"unsupported resource limit: expected {feature}=true in `docker info`, got false"
                    raise InputError(ENGINE_REQUEST_FAILED.create_problem(Location("docker"), cause))
            error_cleanup.pop_all()
        self.cpu_count: int = engine_info["NCPU"]
        self.architecture: str = engine_info["Architecture"]
        self.labels = {OWNER_LABEL: owner}
        self._images_by_name: dict[str, DockerImage] = {}
        self._populated_volumes: set[str] = set()
        self._locks_by_name: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def inspect_image(self, name: str) -> DockerImage | None:
        """Return the image `name`, or None if it does not exist."""
        try:
            image_attributes = self.api.inspect_image(name)
        except docker.errors.NotFound:
            return None
        # The engine reports an unset configuration, or an unset field of it, as null.
        raw_config = {} if image_attributes["Config"] is None else image_attributes["Config"]
        config = {key: value for key, value in raw_config.items() if value is not None}
        environment_variables = {}
        for variable_assignment in config.get("Env", []):
            variable_name, _, value = variable_assignment.partition("=")
            environment_variables[variable_name] = value
        return DockerImage(
            id=image_attributes["Id"],
            working_directory=config.get("WorkingDir", ""),
            environment_variables=environment_variables,
            volumes=tuple(config.get("Volumes", ())),
        )

    def ensure_image(self, name: str, create_image: Callable[[str], object]) -> DockerImage:
        """Return the image `name`, after calling `create_image` with `name` if it does not exist.

        The name of an image that wmtpub builds contains the digest of its inputs, so it is never stale.
        """
        with self._locks_by_name[name], translate_docker_errors():
            if name not in self._images_by_name:
                if self.inspect_image(name) is None:
                    create_image(name)
                image = self.inspect_image(name)
                if image is None:
                    cause = f"image `{name}` is missing after it was built or pulled"
                    raise InputError(IMAGE_BUILD_FAILED.create_problem(Location(name), cause))
                self._images_by_name[name] = image
            return self._images_by_name[name]

    def pull_image(self, name: str) -> DockerImage:
        """Return the image `name`, pulling it if it does not exist."""
        return self.ensure_image(name, self.api.pull)

    @closing_responses()
    def build_image(
        self,
        name: str,
        build_context: IO[bytes],
        source_name: str,
        timeout_seconds: float = _API_TIMEOUT_SECONDS,
    ) -> None:
        """Build the image `name` from the tar `build_context`, with `timeout_seconds` for each response.

        Raise `InputError`, located at `source_name`, if the build fails.
        """
        location = Location(source_name)
        build_log = ""
        try:
            events = self.api.build(
                fileobj=build_context,
                tag=name,
                use_config_proxy=True,
                custom_context=True,
                rm=True,
                forcerm=True,
                decode=True,
                timeout=timeout_seconds,
            )
            for event in events:
                build_log += event.get("stream", "")
                if "error" in event:
                    cause = f"{event['error']} (after: {_format_log_tail(build_log)})"
                    raise InputError(IMAGE_BUILD_FAILED.create_problem(location, cause))
        except docker.errors.APIError as error:
            raise InputError(IMAGE_BUILD_FAILED.create_problem(location, str(error.explanation))) from error

    @closing_responses()
    def load_images(self, archive: bytes | Iterator[bytes]) -> str | None:
        """Load a `docker save` `archive`, whole or in chunks, and return the error message, if any."""
        events = list(self.api.load_image(archive))
        return events[-1].get("error") if events else None

    def ensure_volume(self, image: DockerImage, path: str) -> str:
        """Return the name of a volume with the contents of `path` in `image`, creating it if necessary."""
        name = f"wmtpub-{image.digest[:_VOLUME_NAME_DIGEST_LENGTH]}"
        with self._locks_by_name[name], translate_docker_errors():
            if name not in self._populated_volumes:
                self._populate_volume(name, image, path)
                self._populated_volumes.add(name)
        return name

    def _populate_volume(self, name: str, image: DockerImage, path: str) -> None:
        # An image tag records that the volume is complete. Without the tag, the copy was interrupted.
        if self.api.volumes({"name": name})["Volumes"]:
            if self.inspect_image(f"wmtpub-filled:{name}"):
                return
            self.api.remove_volume(name)
        # Creating a container copies the image's files into the empty volume that it mounts.
        host_config = self.api.create_host_config(binds=[f"{name}:{path}"])
        container = self.api.create_container(image.id, "-", host_config=host_config, labels=self.labels)
        self.remove_container(container["Id"])
        self.api.tag(image.id, "wmtpub-filled", name)

    def remove_container(self, container_id: str) -> None:
        """Kill and remove the container `container_id`, if it still exists."""
        try:
            self.api.remove_container(container_id, v=True, force=True)
        except docker.errors.APIError as error:
            if error.status_code not in (404, 409):  # already removed, or removal in progress
                raise

    def remove_owned_containers(self) -> None:
        """Remove every container with this owner's label, and wait until the removal is complete."""
        label_filters = {"label": f"{OWNER_LABEL}={self.labels[OWNER_LABEL]}"}
        deadline = time.monotonic() + _API_TIMEOUT_SECONDS
        with translate_docker_errors():
            while containers := self.api.containers(all=True, quiet=True, filters=label_filters):
                if time.monotonic() > deadline:
                    container_id = containers[0]["Id"]
                    cause = f"container {container_id} was not removed within {_API_TIMEOUT_SECONDS} s"
                    raise InputError(ENGINE_REQUEST_FAILED.create_problem(Location("docker"), cause))
                for container in containers:
                    self.remove_container(container["Id"])
                time.sleep(_REMOVAL_POLL_SECONDS)
