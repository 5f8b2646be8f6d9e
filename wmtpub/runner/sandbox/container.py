"""The lifecycle of one container (§5.2).

The container's init process is the supervisor in `guest/`. The container has no network and no host mount.
Files, results and broker connections all use its standard streams, so the engine may be local or remote.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.limits import MIB
from wmtpub.runner.sandbox.engine import DockerEngine, DockerImage, closing_responses, translate_docker_errors
from wmtpub.runner.sandbox.guest import frames
from wmtpub.runner.sandbox.guest_link import GuestLink
from wmtpub.runner.sandbox.guest_protocol import GuestJob
from wmtpub.study.executor import FileContents
from wmtpub.study.file_package import (
    PackageFile,
    build_tar_archive,
    compute_json_digest,
    list_package_entries,
)
from wmtpub.util.digests import compute_sha256

REPORT_MISSING = ProblemCode("sandbox.no-report", "See the engine's log, then run the command again.", "5.2")

_SUPERVISOR_COMMAND = [
    *(f"{frames.KIT}/lib/ld.so", "--library-path", f"{frames.KIT}/lib", f"{frames.KIT}/libexec/python3"),
    *("-I", "-S", "-B", "-X", "utf8", "-c", "from guest.jobs import main; main()"),
]
# The worker has no capabilities and cannot gain any.
_SUPERVISOR_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETGID", "SETUID")
_SUPERVISOR_GRACE_SECONDS = 600  # for setup and snapshots of a large workspace
_NANO_CPUS_PER_CPU = 1e9
_SOURCE_FILE_MODE = 0o644
_MAX_COMMAND_RUNS_PER_JOB = 2  # a grading job with `revert` runs its command twice


class MissingReportError(InputError):
    """The container exited before its supervisor sent a report, although the engine still responds."""


@dataclass(frozen=True)
class ContainerSpec[Result]:
    """A container whose `job` returns a `Result`. The spec has no API key, so a node may receive it."""

    image_id: str
    job: GuestJob
    files: FileContents = field(default_factory=dict)
    agent_image: DockerImage | None = None
    broker_address: tuple[str, int] | None = None


@dataclass(frozen=True)
class ContainerReport[Result]:
    """The `result` and output `files` of a job. `node_id` is set for an agent's job on a cluster node."""

    result: Result
    files: FileContents
    node_id: str | None = None


def get_last_line(output: bytes | str) -> str:
    """Return the last non-blank line of `output`, replacing any bytes that are not valid UTF-8."""
    text = output.decode(errors="replace") if isinstance(output, bytes) else output
    _, _, last_line = text.strip().rpartition("\n")
    return last_line


class Sandbox:
    """Runs supervised containers on `engine`."""

    def __init__(self, engine: DockerEngine) -> None:
        self.engine = engine
        guest_directory = Path(frames.__file__).parent
        self._supervisor_sources = {
            path.name: PackageFile(
                path, compute_sha256(path.read_bytes()), path.stat().st_size, _SOURCE_FILE_MODE
            )
            for path in (guest_directory / "Dockerfile", *guest_directory.glob("*.py"))
        }

    @property
    def supervisor_image(self) -> DockerImage:
        """The image with Python, Git and the supervisor, which is built on first use."""

        def build_image(name: str) -> None:
            self.engine.build_image(name, build_tar_archive(self._supervisor_sources), "the supervisor image")

        sources_digest = compute_json_digest(list_package_entries(self._supervisor_sources))
        return self.engine.ensure_image(f"wmtpub-kit:{sources_digest}", build_image)

    def prepare_mounts(self, agent_image: DockerImage | None) -> list[str]:
        """Create the read-only volumes of the supervisor and `agent_image`, and return their bind strings."""
        images_by_path = {frames.KIT: self.supervisor_image}
        if agent_image:
            images_by_path[frames.AGENT] = agent_image
        return [
            f"{self.engine.ensure_volume(image, path)}:{path}:ro" for path, image in images_by_path.items()
        ]

    def run_container[Result](self, spec: ContainerSpec[Result]) -> ContainerReport[Result]:
        """Run `spec` and return its report. Raise `MissingReportError` if the container sends no report."""
        with self._run_job(spec, should_auto_remove=True) as (_, report):
            return report

    def run_and_commit_image(self, spec: ContainerSpec[object], image_name: str) -> None:
        """Run `spec`, and commit the container's filesystem as `image_name` (repository:tag)."""
        with self._run_job(spec, should_auto_remove=False) as (container_id, _):
            self.engine.api.wait(container_id)
            repository, tag = image_name.split(":")
            self.engine.api.commit(container_id, repository, tag)
            self.engine.remove_container(container_id)

    def _create_container(self, spec: ContainerSpec[object], should_auto_remove: bool) -> str:
        job = spec.job
        limits = job["limits"]
        capabilities = list(_SUPERVISOR_CAPABILITIES)
        if job["uid"] != 0:
            capabilities.append("SYS_PTRACE")  # to list the open files of another user's processes
        host_config = self.engine.api.create_host_config(
            auto_remove=should_auto_remove,
            binds=self.prepare_mounts(spec.agent_image),
            cap_drop=["ALL"],
            cap_add=capabilities,
            security_opt=["no-new-privileges"],
            network_mode="default" if job["network"] else "none",
            nano_cpus=int(limits["cpus"] * _NANO_CPUS_PER_CPU),
            mem_limit=limits["memory_mb"] * MIB,
            memswap_limit=limits["memory_mb"] * MIB,
            pids_limit=limits["processes"],
            init=False,
            log_config={"type": "none"},
        )
        container_config = {
            "Image": spec.image_id,
            "Entrypoint": _SUPERVISOR_COMMAND,
            "Cmd": [],
            "User": "0:0",
            "Hostname": "sandbox",
            "Labels": self.engine.labels,
            "Healthcheck": {"Test": ["NONE"]},
            "NetworkDisabled": not job["network"],  # disabling it halves the startup time
            "HostConfig": host_config,
            "OpenStdin": True,
            "StdinOnce": True,  # if this process is killed, stdin closes and the supervisor exits
            "AttachStdin": True,
            "AttachStdout": True,
            "AttachStderr": True,
        }
        return str(self.engine.api.create_container_from_config(container_config)["Id"])

    @contextmanager
    def _run_job[Result](
        self, spec: ContainerSpec[Result], should_auto_remove: bool
    ) -> Iterator[tuple[str, ContainerReport[Result]]]:
        """Run `spec`, and yield the container's id and report in a block that translates Docker's errors.

        With `should_auto_remove`, the engine removes the container when it exits.
        """
        docker_api = self.engine.api
        with translate_docker_errors():
            container_id = self._create_container(spec, should_auto_remove)
            with closing_responses(), ExitStack() as exit_stack:
                attach_parameters = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                attach_socket = docker_api.attach_socket(container_id, attach_parameters)
                guest_link = exit_stack.enter_context(closing(GuestLink(attach_socket, spec.broker_address)))
                docker_api.start(container_id)
                start_time = time.monotonic()
                command_seconds = _MAX_COMMAND_RUNS_PER_JOB * spec.job["limits"]["seconds"]
                timeout_seconds = command_seconds + _SUPERVISOR_GRACE_SECONDS
                timeout_timer = threading.Timer(timeout_seconds, guest_link.close)
                timeout_timer.daemon = True
                timeout_timer.start()
                exit_stack.callback(timeout_timer.cancel)
                for name, content in spec.files.items():
                    guest_link.send_frame(frames.file_frame(name, content))
                guest_link.send_frame(frames.frame(frames.JOB, json.dumps(spec.job).encode()))
                result_json = guest_link.receive_result()
            if result_json is None:
                self.engine.remove_container(container_id)
                cause = f"the container ended after {time.monotonic() - start_time:.0f} s with no report"
                if last_line := get_last_line(guest_link.stderr_tail):
                    cause += f": {last_line}"
                raise MissingReportError(REPORT_MISSING.create_problem(Location("docker"), cause))
            yield container_id, ContainerReport(json.loads(result_json), guest_link.received_files)
