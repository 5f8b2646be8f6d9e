"""A private Docker engine, for the tests and `make live` on a Debian machine that has no running engine.

    python -m tools.local_engine COMMAND...

It requires root, `docker.io` and `debootstrap`. The engine has no network, so one locally built image
substitutes for the public images that the examples use.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import docker

ENGINE_DIRECTORY = Path("/var/tmp/wmtpub-engine")  # persists between runs, so that the image is built once
SUBSTITUTED_IMAGES = ("debian:bookworm-slim", "python:3.11-slim")

_STARTUP_TIMEOUT_SECONDS = 90
_STARTUP_POLL_SECONDS = 0.1
_API_TIMEOUT_SECONDS = 600


class EngineStartError(RuntimeError):
    """The private engine could not be started, because of `cause`."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. Start Docker, or run as root with `docker.io` and `debootstrap`.")


def is_engine_reachable(host: str | None = None) -> bool:
    """Return whether the engine at `host` (by default `DOCKER_HOST`) responds to a ping."""
    try:
        with closing(docker.DockerClient(host) if host else docker.from_env()) as client:
            return bool(client.ping())
    except docker.errors.DockerException, OSError:
        return False


def _ensure_base_archive() -> Path:
    archive_path = ENGINE_DIRECTORY / "base.tar"
    if archive_path.exists():
        return archive_path
    list_mirrors_command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.check_output(list_mirrors_command, text=True).split()
    with tempfile.TemporaryDirectory(dir=ENGINE_DIRECTORY) as build_directory:
        root_directory = f"{build_directory}/root"
        temporary_archive = f"{build_directory}/base.tar"
        options = ["--variant=minbase", "--include=python3,git"]
        bootstrap_command = ["debootstrap", *options, "bookworm", root_directory]
        if mirrors:
            bootstrap_command.append(mirrors[0])
        subprocess.run(bootstrap_command, check=True, stdout=sys.__stderr__)
        exclusions = [f"--exclude=./{path}/*" for path in ("var/cache/apt", "usr/share/doc", "dev")]
        subprocess.run(["tar", "-C", root_directory, *exclusions, "-cf", temporary_archive, "."], check=True)
        os.replace(temporary_archive, archive_path)
    return archive_path


class PrivateDockerDaemon:
    """A `dockerd` process with its state in `directory` and a separate network namespace."""

    def __init__(self, directory: Path = ENGINE_DIRECTORY) -> None:
        self.directory = directory
        self.host = f"unix://{directory}/sock"

    def start(self) -> None:
        """Start the daemon and wait until it responds. Raise `EngineStartError` on failure."""
        if os.geteuid() != 0:
            raise EngineStartError(f"only root can start an engine: expected user id 0, got {os.geteuid()}")
        for directory in (ENGINE_DIRECTORY, self.directory):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            owner_id = directory.lstat().st_uid
            if owner_id != 0:
                raise EngineStartError(f"wrong owner of {directory}: expected user id 0, got {owner_id}")
        (self.directory / "daemon.json").write_text("{}")
        command = [
            *("unshare", "--net", "dockerd", "-H", self.host),
            *("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"),
            f"--config-file={self.directory / 'daemon.json'}",
            f"--data-root={self.directory / 'data'}",
            f"--exec-root={self.directory / 'run'}",
            f"--pidfile={self.directory / 'pid'}",
        ]
        log_path = self.directory / "log"
        with log_path.open("wb") as log_file:
            self._process = subprocess.Popen(
                command, stdout=log_file, stderr=log_file, start_new_session=True
            )
        deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS
        while not is_engine_reachable(self.host):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self._process.terminate()
                raise EngineStartError(f"the engine did not start; see {log_path}")
            time.sleep(_STARTUP_POLL_SECONDS)

    def stop(self) -> None:
        """Terminate the daemon and wait for it to exit."""
        self._process.terminate()
        self._process.wait()

    def build_base_image(self) -> None:
        """Import a minimal Debian image unless it exists, and tag it as each of `SUBSTITUTED_IMAGES`."""
        with closing(docker.APIClient(self.host, timeout=_API_TIMEOUT_SECONDS)) as api:
            base_name, *alias_names = SUBSTITUTED_IMAGES
            if not api.images(base_name):
                api.import_image_from_file(str(_ensure_base_archive()), *base_name.split(":"))
            for alias_name in alias_names:
                api.tag(base_name, *alias_name.split(":"))


@contextmanager
def ensure_engine() -> Iterator[None]:
    """Use the engine at `DOCKER_HOST`, or if it does not respond, set `DOCKER_HOST` to a private engine."""
    if is_engine_reachable():
        yield
        return
    daemon = PrivateDockerDaemon()
    previous_host = os.environ.get("DOCKER_HOST")
    was_running = is_engine_reachable(daemon.host)
    if not was_running:
        daemon.start()
    try:
        daemon.build_base_image()
        os.environ["DOCKER_HOST"] = daemon.host
        yield
    finally:
        if previous_host:
            os.environ["DOCKER_HOST"] = previous_host
        else:
            os.environ.pop("DOCKER_HOST", None)
        if not was_running:
            daemon.stop()


if __name__ == "__main__":
    try:
        with ensure_engine():
            sys.exit(subprocess.call(sys.argv[1:]))
    except (EngineStartError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
