"""The files of one Harbor trial: a task without tests or solution, a configuration, and Harbor's output."""

import io
import json
import shlex
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from wmtpub.limits import MAX_PACKAGE_BYTES, MIB
from wmtpub.model.user_files import AgentDict, StudyRouteDict
from wmtpub.runner.broker import provider_api
from wmtpub.runner.sandbox.task_environment import TaskEnvironment
from wmtpub.study.file_package import select_subdirectory
from wmtpub.study.harbor_settings import HarborSettings
from wmtpub.util.json_types import JsonScalar, JsonValue

_ARCHIVE_NAME = "workspace.tar"
_ARCHIVE_TIMEOUT_SECONDS = 600


class HarborTrialResultDict(TypedDict, total=False):
    """The parts of Harbor's result.json that the executor reads."""

    exception_info: dict[str, str] | None
    agent_execution: dict[str, str | None] | None
    agent_result: dict[str, int | None] | None


def _format_toml(tables_by_header: Mapping[str, Mapping[str, JsonScalar]]) -> str:
    lines = []
    for table_header, table in tables_by_header.items():
        lines.append(table_header)
        # JSON strings and numbers are valid TOML values.
        lines += [f'"{key}" = {json.dumps(value, ensure_ascii=False)}' for key, value in table.items()]
    return "\n".join(lines) + "\n"


def _is_safe_to_read(path: Path, max_bytes: int) -> bool:
    """Return whether `path` is a regular file of at most `max_bytes`, with no symlink in its path.

    The agent can create a symlink that points to a file of the host.
    """
    return path.resolve() == path and path.is_file() and path.stat().st_size <= max_bytes


@dataclass(frozen=True)
class HarborTrialDirectory:
    """The files of one trial of `task_environment`, with the study's Harbor `settings`.

    `directory` must be new, because Harbor overwrites a trial of the same name.
    """

    directory: Path
    task_environment: TaskEnvironment
    settings: HarborSettings

    @property
    def _task_directory(self) -> Path:
        return self.directory / "task"

    @property
    def _output_directory(self) -> Path:
        return self.directory / "trials" / self.directory.name

    @property
    def has_started(self) -> bool:
        """Whether Harbor has created the trial's output directory."""
        return self._output_directory.exists()

    def write_task(self, brief: str, image_name: str) -> None:
        """Write a Harbor task with `brief` as its instruction.

        On Docker the agent starts from `image_name`. A hosted environment builds its image from the sources.
        """
        task = self.task_environment.task
        limits = self.task_environment.limits
        (self._task_directory / "environment").mkdir(parents=True)
        (self._task_directory / "instruction.md").write_text(brief, encoding="utf-8")
        agent_table: dict[str, JsonScalar] = {"timeout_sec": limits["seconds"]}
        environment_table: dict[str, JsonScalar] = {
            "cpus": limits["cpus"],
            "memory_mb": limits["memory_mb"],
            "storage_mb": limits["disk_mb"],
            "workdir": self.task_environment.workspace,
        }
        if self.settings.is_local:
            environment_table["docker_image"] = image_name
            agent_table["user"] = "root" if "root" in task.allows else "worker"
        else:
            if "docker_image" in task.environment:
                environment_table["docker_image"] = task.environment["docker_image"]
            if "build_timeout_sec" in task.environment:
                environment_table["build_timeout_sec"] = task.environment["build_timeout_sec"]
            environment_table["network_mode"] = "public" if "network" in task.allows else "no-network"
            self._copy_build_context()
        # The rename makes the archive appear atomically. tar exits with 1 if a file changes while it is read.
        quoted_workspace = shlex.quote(self.task_environment.workspace)
        archive_command = (
            f"cd /logs/artifacts && rm -rf part {_ARCHIVE_NAME} && tar -C {quoted_workspace} "
            f"--exclude=./.git -cf part .; [ $? -le 1 ] && mv part {_ARCHIVE_NAME}"
        )
        task_toml = _format_toml(
            {
                "[agent]": agent_table,
                "[environment]": environment_table,
                "[environment.env]": task.resolve_environment_variables(task.environment),
                "[[verifier.collect]]": {"command": archive_command, "timeout_sec": _ARCHIVE_TIMEOUT_SECONDS},
            }
        )
        (self._task_directory / "task.toml").write_text(task_toml, encoding="utf-8")

    def _copy_build_context(self) -> None:
        for name, file in select_subdirectory(self.task_environment.task.files, "environment").items():
            path = self._task_directory / "environment" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.read_bytes())
            path.chmod(file.mode)

    def write_config(self, agent: AgentDict, route: StudyRouteDict, container_labels: dict[str, str]) -> Path:
        """Write the configuration file for `agent` on `route`, and return its path.

        `container_labels` are applied to a local container.
        """
        agent_options: dict[str, JsonScalar] = {"version": agent["version"]} if "version" in agent else {}
        agent_options |= agent.get("options", {})
        if reasoning_effort := provider_api.get_reasoning_effort(route):
            agent_options["reasoning_effort"] = reasoning_effort
        environment_config: dict[str, JsonValue] = {
            "type": self.settings.environment,
            "kwargs": self.settings.config.get("options", {}),
        }
        if self.settings.is_local:
            environment_config["extra_docker_compose"] = [str(self._write_compose_overlay(container_labels))]
        agent_key = "import_path" if ":" in agent["harbor"] else "name"
        config = {
            "task": {"path": str(self._task_directory)},
            "trial_name": self.directory.name,
            "trials_dir": str(self._output_directory.parent),
            "agent": {
                agent_key: agent["harbor"],
                "model_name": f"{route['api']}/{route['model']}",
                "kwargs": agent_options,
                "env": agent.get("env", {}),
            },
            "environment": environment_config,
            "verifier": {"disable": True},
        }
        config_path = self.directory / "trial.json"
        config_path.write_text(json.dumps(config))
        return config_path

    def _write_compose_overlay(self, container_labels: dict[str, str]) -> Path:
        service_config = {
            "entrypoint": [],
            "labels": container_labels,
            "pull_policy": "never",
            "stop_grace_period": "0s",  # Harbor's `sleep` ignores SIGTERM, so Compose would wait 10 s
            "pids_limit": self.task_environment.limits["processes"],
            "security_opt": ["no-new-privileges"],
            "network_mode": "default" if "network" in self.task_environment.task.allows else "none",
        }
        overlay_path = self.directory / "compose.json"
        overlay_path.write_text(json.dumps({"services": {"main": service_config}}))
        return overlay_path

    def read_result(self) -> HarborTrialResultDict | None:
        """Return the trial's result, if Harbor wrote one. Harbor exits with 0 even if the trial failed."""
        result_path = self._output_directory / "result.json"
        if not result_path.exists():
            return None
        result: HarborTrialResultDict = json.loads(result_path.read_bytes())
        return result

    def read_workspace_archive(self) -> bytes | None:
        """Return the tar archive of the final workspace, or None if it is missing, a symlink or too large."""
        archive_paths = (self._output_directory / "artifacts").glob(f"**/{_ARCHIVE_NAME}")
        archive_path = min(archive_paths, key=lambda path: len(path.parts), default=None)
        if archive_path is None or not _is_safe_to_read(archive_path, MAX_PACKAGE_BYTES):
            return None
        return archive_path.read_bytes()

    def archive_logs(self) -> bytes:
        """Return a tar archive of the agent's log files, omitting those that exceed the output limit."""
        archive_buffer = io.BytesIO()
        max_bytes = self.task_environment.limits["output_mb"] * MIB
        with tarfile.open(fileobj=archive_buffer, mode="w") as archive:
            for path in sorted((self._output_directory / "agent").rglob("*")):
                if _is_safe_to_read(path, max_bytes - archive_buffer.tell()):
                    archive.add(path, f"files/logs/{path.relative_to(self._output_directory)}")
        return archive_buffer.getvalue()
