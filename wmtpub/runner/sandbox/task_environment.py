"""A task's images on an engine, and the specs of the containers that work on the task and grade it."""

import posixpath
from dataclasses import dataclass
from functools import partial
from typing import cast

from wmtpub.errors import InputError, Location
from wmtpub.limits import MAX_PATCH_BYTES, MAX_REVIEW_SOURCE_BYTES
from wmtpub.model.plan import LimitsDict
from wmtpub.model.records import AttemptRecordSandboxDict
from wmtpub.model.user_files import TaskFolderEnvironmentDict, TaskFolderVerifierEnvironmentDict
from wmtpub.runner.sandbox.container import ContainerSpec, Sandbox
from wmtpub.runner.sandbox.engine import DockerImage
from wmtpub.runner.sandbox.guest import frames
from wmtpub.runner.sandbox.guest_protocol import (
    CommonJobFields,
    GradeJob,
    GradeResult,
    InspectJob,
    InspectResult,
    PrepareJob,
    ShowJob,
    ShowResult,
    WorkJob,
    WorkResult,
)
from wmtpub.study.executor import FileContents
from wmtpub.study.file_package import (
    CREDENTIAL_FILE_NAMES,
    FilePackage,
    build_tar_archive,
    compute_json_digest,
    list_package_entries,
    select_subdirectory,
)
from wmtpub.study.task_definition import (
    DEFAULT_LIMITS,
    TASK_UNSUPPORTED,
    ResolvedLimits,
    SectionWithEnv,
    TaskDefinition,
    TaskManifest,
)
from wmtpub.util.json_types import JsonScalar

type _EnvironmentSection = TaskFolderEnvironmentDict | TaskFolderVerifierEnvironmentDict

_SCRIPT_FILE_MODE = 0o755
_REGULAR_FILE_MODE = 0o644
_DEFAULT_WORKSPACE = "/app"
_DEFAULT_VARIABLES = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
}
# These timeouts are Harbor's defaults.
_DEFAULT_VERIFIER_TIMEOUT_SECONDS = 600
_DEFAULT_BUILD_TIMEOUT_SECONDS = 600
_DEFAULT_COLLECT_TIMEOUT_SECONDS = 60
_LOST_GUARANTEES_BY_OPT_IN = {"root": ["unprivileged-identity", "fresh-home"], "network": ["network-denial"]}


def build_script_command(script_path: str) -> str:
    """Return a shell command that runs `script_path` with Bash, unless the script has a shebang."""
    return (
        f'if [ "$(head -c 2 {script_path})" = "#!" ]; '
        f"then exec {script_path}; else exec bash {script_path}; fi"
    )


def _get_file_modes(package: FilePackage) -> dict[str, int]:
    return {path: _SCRIPT_FILE_MODE if path.endswith(".sh") else file.mode for path, file in package.items()}


def _read_package(package: FilePackage) -> FileContents:
    return {path: file.read_bytes() for path, file in package.items()}


def _resolve_workspace(environment_section: _EnvironmentSection, image: DockerImage) -> str:
    working_directory = posixpath.normpath(
        environment_section.get("workdir") or image.working_directory or "/"
    )
    return _DEFAULT_WORKSPACE if working_directory == "/" else working_directory


def _build_common_job_fields(task: TaskDefinition, workspace: str, limits: ResolvedLimits) -> CommonJobFields:
    artifact_paths = []
    if task.has_separate_verifier:
        artifact_paths = [posixpath.normpath(posixpath.join(workspace, path)) for path in task.artifact_paths]
        artifact_paths.append("/logs/artifacts")
    return {
        "workdir": workspace,
        "workspace": workspace,
        "uid": 0 if "root" in task.allows else frames.WORKER,
        "network": "network" in task.allows,
        "limits": limits,
        "patch_bytes": MAX_PATCH_BYTES,
        "grading": task.grading_mode,
        "separate": task.has_separate_verifier,
        "artifacts": artifact_paths,
        "collect": [
            (collect_hook["command"], collect_hook.get("timeout_sec", _DEFAULT_COLLECT_TIMEOUT_SECONDS))
            for collect_hook in task.verifier.get("collect", [])
        ],
        "editable": task.get_path_patterns("editable"),
        "protected": task.get_path_patterns("protected"),
        "prohibited": task.get_path_patterns("prohibited"),
        "writable": task.get_path_patterns("writable"),
    }


@dataclass(frozen=True)
class TaskEnvironment:
    """A `task` whose images have been built, with its effective `limits`."""

    task: TaskDefinition
    limits: ResolvedLimits
    image: DockerImage  # the initial state of every attempt
    workspace: str
    verifier_image: DockerImage | None  # set if the hidden tests have a separate image

    @property
    def _grading_image(self) -> DockerImage:
        return self.verifier_image or self.image

    @property
    def _common_job_fields(self) -> CommonJobFields:
        return _build_common_job_fields(self.task, self.workspace, self.limits)

    @property
    def evaluator_digest(self) -> str:
        """The digest of the hidden tests and the image in which they run."""
        return compute_json_digest(
            self.task.record_fields["digests"]["evaluator"], self._grading_image.digest
        )

    @property
    def manifest(self) -> TaskManifest:
        """The task record's fields, including the digests of the images."""
        fields = self.task.record_fields
        digests = {
            **fields["digests"],
            "image": self.image.digest,
            "evaluator_image": self._grading_image.digest,
            "evaluator": self.evaluator_digest,
        }
        return {**fields, "digests": digests}

    @property
    def sandbox_description(self) -> AttemptRecordSandboxDict:
        """The attempt record's `sandbox`."""
        limits = cast("dict[str, JsonScalar]", self.limits)  # mypy treats a TypedDict's values as `object`
        sandbox_description: AttemptRecordSandboxDict = {"image": self.image.digest, "limits": limits}
        for opt_in in self.task.allows:
            sandbox_description.setdefault("lacks", []).extend(_LOST_GUARANTEES_BY_OPT_IN[opt_in])
        return sandbox_description

    def build_environment_variables(self, image: DockerImage, *sections: SectionWithEnv) -> dict[str, str]:
        """Return the default variables, overridden first by `image` and then by `sections`."""
        task_variables = self.task.resolve_environment_variables(*sections)
        return _DEFAULT_VARIABLES | image.environment_variables | task_variables

    def build_work_spec(
        self,
        command: str,
        environment_variables: dict[str, str],
        files: FileContents,
        package: FilePackage,
        *,
        is_agent: bool,
    ) -> ContainerSpec[WorkResult]:
        """Return a spec that runs `command` with `environment_variables` and reports its changes.

        Args:
            files: Files for the supervisor. A file whose name is an absolute path is installed at that path.
            package: Files of the task to install, by absolute path.
            is_agent: Whether to install the canaries and expose the broker.
        """
        modes_by_path = {
            name: _REGULAR_FILE_MODE for name in files if name.startswith("/")
        } | _get_file_modes(package)
        job: WorkJob = {
            **self._common_job_fields,
            "do": "work",
            "modes": modes_by_path,
            "command": command,
            "env": environment_variables,
            "agent": is_agent,
        }
        return ContainerSpec(self.image.id, job, files | _read_package(package))

    def build_solution_spec(
        self, command: str, files: FileContents, package: FilePackage
    ) -> ContainerSpec[WorkResult]:
        """Return a spec that runs the known solution `command` under the same restrictions as an agent.

        `files` and `package` are as in `build_work_spec`.
        """
        environment_variables = self.build_environment_variables(
            self.image, self.task.environment, self.task.solution
        )
        return self.build_work_spec(command, environment_variables, files, package, is_agent=False)

    def build_grading_spec(
        self, patch: bytes, command: str | None = None, should_revert: bool = False
    ) -> ContainerSpec[GradeResult]:
        """Return a spec that applies `patch` in a clean container and runs `command` or the hidden tests.

        With `should_revert`, the patch is then undone and the report is that of a second run.
        """
        verifier_section = self.task.verifier
        environment_section = verifier_section.get("environment", self.task.environment)
        if self.verifier_image:
            test_package: FilePackage = {}  # the verifier image already contains the tests
            working_directory = _resolve_workspace(environment_section, self.verifier_image)
        else:
            test_files = select_subdirectory(self.task.files, "tests")
            test_package = {f"/tests/{name}": file for name, file in test_files.items()}
            working_directory = self.workspace
        job: GradeJob = {
            **self._common_job_fields,
            "do": "grade",
            "modes": _get_file_modes(test_package),
            "command": command or build_script_command("/tests/test.sh"),
            "env": self.build_environment_variables(
                self._grading_image, environment_section, verifier_section
            ),
            "workdir": working_directory,
            "limits": {
                **self.limits,
                "seconds": verifier_section.get("timeout_sec", _DEFAULT_VERIFIER_TIMEOUT_SECONDS),
                "memory_mb": max(self.limits["memory_mb"], environment_section.get("memory_mb", 0)),
            },
            "revert": should_revert,
        }
        return ContainerSpec(self._grading_image.id, job, {"patch": patch} | _read_package(test_package))

    def build_inspection_spec(
        self, oracle_diff: bytes, hidden_files: FilePackage
    ) -> ContainerSpec[InspectResult]:
        """Return a spec that searches the image for `hidden_files` and for the changes of `oracle_diff`."""
        job: InspectJob = {
            **self._common_job_fields,
            "do": "inspect",
            "hidden": [(name, file.size, file.sha256) for name, file in hidden_files.items()],
            "credentials": CREDENTIAL_FILE_NAMES,
        }
        return ContainerSpec(self.image.id, job, {"diff": oracle_diff})

    def build_file_export_spec(self, paths: list[str]) -> ContainerSpec[ShowResult]:
        """Return a spec that reports the initial contents of the workspace's `paths`, for a reviewer."""
        job: ShowJob = {
            **self._common_job_fields,
            "do": "show",
            "paths": paths,
            "most": MAX_REVIEW_SOURCE_BYTES,
        }
        return ContainerSpec(self.image.id, job)


def _build_or_pull_image(
    sandbox: Sandbox, task: TaskDefinition, subdirectory: str, environment_section: _EnvironmentSection
) -> DockerImage:
    if "docker_image" in environment_section:
        return sandbox.engine.pull_image(environment_section["docker_image"])
    build_context = select_subdirectory(task.files, subdirectory)

    def build_image(name: str) -> None:
        dockerfile_path = str(task.directory / subdirectory / "Dockerfile")
        timeout_seconds = environment_section.get("build_timeout_sec", _DEFAULT_BUILD_TIMEOUT_SECONDS)
        sandbox.engine.build_image(name, build_tar_archive(build_context), dockerfile_path, timeout_seconds)

    context_digest = compute_json_digest(list_package_entries(build_context))
    return sandbox.engine.ensure_image(f"wmtpub-built:{context_digest}", build_image)


def _prepare_image(
    sandbox: Sandbox, task: TaskDefinition, subdirectory: str, environment_section: _EnvironmentSection
) -> tuple[DockerImage, str]:
    """Return an image with the worker user, a new home and a single-commit repository, and its workspace.

    `sandbox` builds the base image from `subdirectory` of `task`, unless `environment_section` specifies a
    prebuilt image.
    """
    base_image = _build_or_pull_image(sandbox, task, subdirectory, environment_section)
    if base_image.volumes:
        cause = (
            f"the image declares a VOLUME at {base_image.volumes[0]}, which no image or snapshot can store"
        )
        raise InputError(TASK_UNSUPPORTED.create_problem(Location(str(task.directory / subdirectory)), cause))
    workspace = _resolve_workspace(environment_section, base_image)
    job: PrepareJob = {
        **_build_common_job_fields(task, workspace, {**DEFAULT_LIMITS, "cpus": 1}),
        "do": "prepare",
        "network": False,
    }
    image_inputs = [job["workdir"], job["uid"], job["protected"], job["prohibited"], job["writable"]]
    inputs_digest = compute_json_digest(base_image.id, sandbox.supervisor_image.id, image_inputs)
    image_name = f"wmtpub-task:{inputs_digest}"
    create_image = partial(sandbox.run_and_commit_image, ContainerSpec(base_image.id, job))
    return sandbox.engine.ensure_image(image_name, create_image), workspace


def prepare_task_environment(
    sandbox: Sandbox, task: TaskDefinition, limit_overrides: LimitsDict
) -> TaskEnvironment:
    """Build the images of `task` in `sandbox` unless they exist, and apply `limit_overrides`."""
    limits = task.resolve_limits(limit_overrides)
    limits["cpus"] = min(limits["cpus"], sandbox.engine.cpu_count)
    image, workspace = _prepare_image(sandbox, task, "environment", task.environment)
    verifier_environment = task.verifier.get("environment", {})
    has_verifier_image = "docker_image" in verifier_environment or "tests/Dockerfile" in task.files
    verifier_image = None
    if task.has_separate_verifier and has_verifier_image:
        verifier_image, _ = _prepare_image(sandbox, task, "tests", verifier_environment)
    return TaskEnvironment(task, limits, image, workspace, verifier_image)
