"""The `harbor` command, run as a subprocess with an allowlist of environment variables."""

import os
import shutil
import signal
import subprocess
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from wmtpub.errors import InputError, Location, ProblemCode

HARBOR_NOT_INSTALLED = ProblemCode(
    "harbor.not-installed",
    "Install Docker Compose, and Harbor 0.25 under Python 3.12, on PATH or at WMTPUB_HARBOR.",
)

ENVIRONMENT_OVERRIDES = {
    "HARBOR_TELEMETRY": "0",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PYTHON_DOTENV_DISABLED": "1",
}

_INHERITED_NAMES = ("PATH", "HOME", "LANG", "TMPDIR", "HTTPS_PROXY", "NO_PROXY")
_INHERITED_PREFIXES = ("DOCKER_", "SSL_CERT_")
_TERMINATION_TIMEOUT_SECONDS = 30


def build_process_environment(*extra_names: str) -> dict[str, str]:
    """Return the environment of a Harbor process: the allowlisted variables and `extra_names`."""
    inherited_variables = {
        name: value
        for name, value in os.environ.items()
        if name in extra_names or name.upper() in _INHERITED_NAMES or name.startswith(_INHERITED_PREFIXES)
    }
    return inherited_variables | ENVIRONMENT_OVERRIDES | {"PYTHONDONTWRITEBYTECODE": "1"}


def _terminate_process_group(process: subprocess.Popen[bytes]) -> None:
    # SIGINT comes first, so that Harbor can release a hosted sandbox.
    for signal_number in (signal.SIGINT, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            if process.poll() is None:
                os.killpg(process.pid, signal_number)
                process.wait(_TERMINATION_TIMEOUT_SECONDS)


def _read_command_output(*command: str) -> str:
    try:
        output = subprocess.check_output(
            command, env=build_process_environment(), text=True, stderr=subprocess.PIPE
        )
    except (OSError, subprocess.CalledProcessError) as error:
        if isinstance(error, OSError):
            cause = f"the command could not be started: {error.strerror}"
        else:
            cause = f"the command failed: expected exit status 0, got {error.returncode}"
        raise InputError(HARBOR_NOT_INSTALLED.create_problem(Location(" ".join(command)), cause)) from error
    return output.strip()


class HarborCli:
    """Runs Harbor trials. `path` and `version` raise `InputError` if Harbor is not installed."""

    def __init__(self) -> None:
        self._running_processes: set[subprocess.Popen[bytes]] = set()
        self._processes_lock = threading.Lock()
        self._has_compose = False

    @cached_property
    def path(self) -> str:
        """The absolute path of the `harbor` executable."""
        executable_name = os.environ.get("WMTPUB_HARBOR", "harbor")
        executable_path = shutil.which(executable_name)
        if executable_path is None:
            raise InputError(
                HARBOR_NOT_INSTALLED.create_problem(
                    Location(executable_name), f"executable not found: `{executable_name}`"
                )
            )
        return os.path.abspath(executable_path)

    @cached_property
    def version(self) -> str:
        """The version of Harbor."""
        return _read_command_output(self.path, "--version")

    def check_compose_installed(self) -> None:
        """Raise `InputError` if Docker Compose is not installed. A successful check is cached."""
        if not self._has_compose:
            _read_command_output("docker", "compose", "version")
            self._has_compose = True

    def run_trial(
        self, config_path: Path, environment_variables: dict[str, str], timeout_seconds: float
    ) -> bytes:
        """Run the trial at `config_path` once with `environment_variables`, and return Harbor's output.

        The process is terminated after `timeout_seconds`.
        """
        command = [self.path, "trial", "start", "--config", str(config_path)]
        with (config_path.parent / "output").open("w+b") as output_file:
            with self._processes_lock:
                process = subprocess.Popen(
                    command,
                    cwd=config_path.parent,
                    env=environment_variables,
                    stdin=subprocess.DEVNULL,
                    stdout=output_file,
                    stderr=output_file,
                    start_new_session=True,  # so that Ctrl-C in the terminal does not stop a running attempt
                )
                self._running_processes.add(process)
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout_seconds)
            _terminate_process_group(process)
            with self._processes_lock:
                self._running_processes.discard(process)
            output_file.seek(0)
            return output_file.read()

    def close(self) -> None:
        """Terminate all running trials."""
        with self._processes_lock:
            running_processes = list(self._running_processes)
        for process in running_processes:
            _terminate_process_group(process)
