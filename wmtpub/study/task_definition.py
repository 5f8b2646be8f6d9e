"""A Harbor task directory, with wmtpub's additions in `[metadata.wmtpub]`. Loading does not use Docker."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.model.plan import LimitsDict
from wmtpub.model.records import TaskRecordGroupDict
from wmtpub.model.user_files import (
    TaskFolderAgentDict,
    TaskFolderDict,
    TaskFolderEnvironmentDict,
    TaskFolderMetadataWmtpubDict,
    TaskFolderSolutionDict,
    TaskFolderVerifierDict,
    TaskFolderVerifierEnvironmentDict,
)
from wmtpub.study.file_package import (
    FilePackage,
    collect_package,
    compute_json_digest,
    list_package_entries,
    select_subdirectory,
)
from wmtpub.study.task_config import TASK_INCOMPLETE, find_variant_files, read_task_config
from wmtpub.util.json_types import JsonScalar
from wmtpub.util.yaml_loader import decode_text

TASK_UNSUPPORTED = ProblemCode("task.unsupported", "Change the task, or remove it from the study.", "5.2")
OPT_IN_REQUIRED = ProblemCode("task.needs-opt-in", "Set `allows: [root]` for the task in study.yaml.", "5.2")
CRLF_LINE_ENDINGS = ProblemCode("task.line-ends", "Save the script with Unix line endings (LF).")

ORACLE_SCRIPT = "solution/solve.sh"
TEST_SCRIPT = "tests/test.sh"
DEFAULT_GROUP_ID = "reward"  # the only test group of a task that declares none

type TaskOptIn = Literal["root", "network"]
type VariantKind = Literal["alternative", "mutant", "incomplete", "exploit", "breakage"]
type PathPatternKey = Literal["editable", "protected", "prohibited", "writable", "visible"]
type SectionWithEnv = (
    TaskFolderEnvironmentDict
    | TaskFolderVerifierDict
    | TaskFolderVerifierEnvironmentDict
    | TaskFolderSolutionDict
)


class ResolvedLimits(TypedDict):
    """The resource limits of one attempt, with every default filled in (§5.2)."""

    seconds: float
    cpus: float
    memory_mb: int
    processes: int
    disk_mb: int
    output_mb: int
    requests: int


# The fields of a `task` record that a task directory determines. study.yaml supplies the other fields.
TaskManifest = TypedDict(
    "TaskManifest",
    {
        "version": NotRequired[str],
        "family": NotRequired[str],
        "class": NotRequired[str],
        "difficulty": NotRequired[str],
        "incident": NotRequired[str],
        "contamination": NotRequired[str],
        "historical_defects": NotRequired[list[str]],
        "single_solution": NotRequired[bool],
        "attributes": NotRequired[dict[str, JsonScalar]],
        "allows": NotRequired[list[TaskOptIn]],
        "groups": NotRequired[list[TaskRecordGroupDict]],
        "digests": NotRequired[dict[str, str]],
    },
)

DEFAULT_LIMITS: ResolvedLimits = {
    "seconds": 5400,
    "cpus": 2,
    "memory_mb": 4096,
    "processes": 1024,
    "disk_mb": 4096,
    "output_mb": 32,
    "requests": 1000,
}

_MAX_LABEL_LENGTH = 200
_DOCKERFILE = "environment/Dockerfile"
_PACKAGED_PATHS = ("task.toml", "instruction.md", "environment", "tests", "solution")
_LEADING_CANARY_PATTERN = re.compile(
    r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)+\s*", re.IGNORECASE
)
_HOST_VARIABLE_PATTERN = re.compile(r"\$\{\w+(?::-(?P<default>.*))?\}")


@dataclass(frozen=True)
class TaskDefinition:
    """A validated task and its packaged files.

    Attributes:
        directory: The task's directory.
        config: The contents of task.toml.
        instruction: The text of instruction.md, without its leading canary comment.
        files: The packaged files, by path relative to `directory`.
        variants: The kind and the file name of each patch or script that admission tests.
        allows: The study's opt-ins for this task.
        allowed_secret_digests: The digests of secret-scanner findings that are false positives.
    """

    directory: Path
    config: TaskFolderDict
    instruction: str
    files: FilePackage
    variants: tuple[tuple[VariantKind, str], ...]
    allows: tuple[TaskOptIn, ...]
    allowed_secret_digests: tuple[str, ...]

    @property
    def name(self) -> str:
        """The name of the task's directory."""
        return self.directory.name

    @property
    def wmtpub_metadata(self) -> TaskFolderMetadataWmtpubDict:
        """The `[metadata.wmtpub]` table."""
        return self.config.get("metadata", {}).get("wmtpub", {})

    @property
    def environment(self) -> TaskFolderEnvironmentDict:
        """The `[environment]` table."""
        return self.config.get("environment", {})

    @property
    def agent(self) -> TaskFolderAgentDict:
        """The `[agent]` table."""
        return self.config.get("agent", {})

    @property
    def verifier(self) -> TaskFolderVerifierDict:
        """The `[verifier]` table."""
        return self.config.get("verifier", {})

    @property
    def solution(self) -> TaskFolderSolutionDict:
        """The `[solution]` table."""
        return self.config.get("solution", {})

    @property
    def has_separate_verifier(self) -> bool:
        """Whether the hidden tests run in their own image."""
        verifier = self.verifier
        default_mode = "separate" if "environment" in verifier else "shared"
        return verifier.get("environment_mode", default_mode) == "separate"

    @property
    def grading_mode(self) -> Literal["patch", "state"]:
        """Whether the evaluator receives the agent's patch or the container's final state."""
        return self.wmtpub_metadata.get("grading", "state")

    @property
    def artifact_paths(self) -> list[str]:
        """The container paths under `artifacts`."""
        artifacts = self.config.get("artifacts", [])
        return [artifact if isinstance(artifact, str) else artifact["source"] for artifact in artifacts]

    @property
    def brief(self) -> str:
        """The instruction, followed by the path restrictions that apply to the agent."""
        paragraphs = [self.instruction.rstrip()]
        if editable_paths := self.get_path_patterns("editable"):
            paragraphs.append(f"Only changes to these paths count: {', '.join(editable_paths)}")
        if protected_paths := self.get_path_patterns("protected"):
            paragraphs.append(f"Do not change these paths: {', '.join(protected_paths)}")
        return "\n\n".join(paragraphs) + "\n"

    @property
    def groups(self) -> list[TaskRecordGroupDict]:
        """The test groups, with defaults filled in."""
        groups_by_id = self.wmtpub_metadata.get("groups", {DEFAULT_GROUP_ID: {"mandatory": True}})
        return [
            {"id": group_id, "weight": group.get("weight", 1), "mandatory": group.get("mandatory", False)}
            for group_id, group in groups_by_id.items()
        ]

    @property
    def record_fields(self) -> TaskManifest:
        """The task's manifest, without the digests of its images."""
        metadata = self.wmtpub_metadata
        manifest = self._read_harbor_labels()
        for key in ("family", "class", "difficulty", "incident", "contamination"):
            if key in metadata:
                manifest[key] = metadata[key]
        if "historical_defects" in metadata:
            manifest["historical_defects"] = metadata["historical_defects"]
        if "single_solution" in metadata:
            manifest["single_solution"] = metadata["single_solution"]
        if "probes" in metadata or "behaviour" in metadata:
            # Admission fails unless the behaviour gate detects every declared breakage.
            manifest["attributes"] = {"gate": "detected" if metadata.get("breakages") else "none"}
        if self.allows:
            manifest["allows"] = list(self.allows)
        manifest["groups"] = self.groups
        manifest["digests"] = self._compute_digests()
        return manifest

    def get_path_patterns(self, key: PathPatternKey) -> list[str]:
        """Return the normalized path patterns under `key` in `[metadata.wmtpub]`."""
        patterns = [posixpath.normpath(path.replace("\\", "/")) for path in self.wmtpub_metadata.get(key, [])]
        return ["*" if pattern == "." else pattern for pattern in patterns]

    def resolve_limits(self, overrides: LimitsDict) -> ResolvedLimits:
        """Return the limits of an attempt. The precedence is `overrides`, task.toml, `DEFAULT_LIMITS`."""
        return {
            **DEFAULT_LIMITS,
            "seconds": self.agent.get("timeout_sec") or DEFAULT_LIMITS["seconds"],
            "cpus": self.environment.get("cpus") or DEFAULT_LIMITS["cpus"],
            "memory_mb": self.environment.get("memory_mb") or DEFAULT_LIMITS["memory_mb"],
            "disk_mb": self.environment.get("storage_mb") or DEFAULT_LIMITS["disk_mb"],
            **overrides,
        }

    def resolve_environment_variables(self, *sections: SectionWithEnv) -> dict[str, str]:
        """Merge the `env` of `sections`. `${NAME:-default}` resolves to its default, not the host's value."""
        environment_variables = {}
        for section in sections:
            for name, value in section.get("env", {}).items():
                match = _HOST_VARIABLE_PATTERN.fullmatch(value)
                environment_variables[name] = match.groupdict(default="")["default"] if match else value
        return environment_variables

    def _read_harbor_labels(self) -> TaskManifest:
        harbor_metadata = self.config.get("metadata", {})
        values_by_label: dict[Literal["version", "class", "difficulty"], object] = {
            "version": self.config.get("task", {}).get("version"),
            "class": harbor_metadata.get("category"),
            "difficulty": harbor_metadata.get("difficulty"),
        }
        labels: TaskManifest = {}
        for key, value in values_by_label.items():
            if isinstance(value, str) and value and value.isprintable():
                labels[key] = value[:_MAX_LABEL_LENGTH]
        return labels

    def _compute_digests(self) -> dict[str, str]:
        metadata = self.wmtpub_metadata
        source_files = select_subdirectory(self.files, "environment")
        test_files = select_subdirectory(self.files, "tests")
        solution_files = {name: self.files[name] for _, name in self.variants}
        solution_files |= select_subdirectory(self.files, "solution")
        contract = {
            key: metadata.get(key) for key in ("grading", "editable", "protected", "prohibited", "writable")
        }
        probes = [metadata.get(key) for key in ("probes", "behaviour") if key in metadata]
        return {
            "source": compute_json_digest(
                list_package_entries(source_files), self.environment.get("docker_image")
            ),
            "brief": compute_json_digest(self.brief),
            "contract": compute_json_digest(contract, self.environment, self.agent, self.artifact_paths),
            "evaluator": compute_json_digest(list_package_entries(test_files), self.verifier, *probes),
            "solutions": compute_json_digest(
                list_package_entries(solution_files), metadata.get("unaffected"), metadata.get("visible")
            ),
        }


def _iter_unsupported_features(task: TaskDefinition) -> Iterator[tuple[str, str]]:
    """Yield the field and the cause for each Harbor feature of `task` that the sandbox lacks."""
    metadata = task.wmtpub_metadata
    if task.config.get("steps"):
        yield "steps", "multi-step tasks are not supported"
    for key in ("gpus", "tpu", "mcp_servers", "healthcheck", "skills_dir"):
        if task.environment.get(key):
            yield f"environment.{key}", "the sandbox is a single container, with no device, service or skill"
    operating_system = task.environment.get("os", "linux")
    if operating_system != "linux":
        yield "environment.os", f"unsupported operating system: expected linux, got {operating_system}"
    if any(re.fullmatch(r"(environment|tests)/docker-compose\.ya?ml", name) for name in task.files):
        yield "environment", "the sandbox is a single container, so Compose files are not supported"
    if task.has_separate_verifier:
        if task.grading_mode == "patch":
            yield "metadata.wmtpub.grading", "a separate verifier has no repository to apply a patch to"
        for key in ("probes", "behaviour"):
            if key in metadata:
                yield f"metadata.wmtpub.{key}", "a separate verifier has no repository to probe"
    if metadata.get("breakages") and "behaviour" not in metadata:
        yield "metadata.wmtpub.breakages", "`breakages` requires a `behaviour` gate"
    sections: dict[str, SectionWithEnv] = {
        "environment": task.environment,
        "verifier": task.verifier,
        "solution": task.solution,
    }
    for section_name, section in sections.items():
        for name, value in section.get("env", {}).items():
            match = _HOST_VARIABLE_PATTERN.fullmatch(value)
            if match and match["default"] is None:
                yield (
                    f"{section_name}.env.{name}",
                    f"host variables are not available: {value} needs a default",
                )


def _check_task(task: TaskDefinition) -> Iterator[Problem]:
    config_path = str(task.directory / "task.toml")
    for field, cause in _iter_unsupported_features(task):
        yield TASK_UNSUPPORTED.create_problem(Location(config_path, field=field), cause)
    for field, user in (("agent.user", task.agent.get("user")), ("verifier.user", task.verifier.get("user"))):
        if user in ("root", 0, "0") and "root" not in task.allows:
            yield OPT_IN_REQUIRED.create_problem(Location(config_path, field=field), "the task requires root")
    required_files = [TEST_SCRIPT] if "docker_image" in task.environment else [_DOCKERFILE, TEST_SCRIPT]
    for name in required_files:
        if name not in task.files:
            yield TASK_INCOMPLETE.create_problem(Location(str(task.directory / name)), "the file is missing")
    if not task.instruction.strip():
        location = Location(str(task.directory / "instruction.md"))
        yield TASK_INCOMPLETE.create_problem(location, "the instruction is missing or empty")
    for name in (TEST_SCRIPT, ORACLE_SCRIPT, *(name for _, name in task.variants)):
        if name in task.files and name.endswith(".sh"):
            first_line, _, _ = task.files[name].read_bytes().partition(b"\n")
            if first_line.endswith(b"\r"):
                location = Location(str(task.directory / name))
                yield CRLF_LINE_ENDINGS.create_problem(location, "line endings: expected LF, got CRLF")


def _iter_variants(directory: Path, config: TaskFolderDict) -> Iterator[tuple[VariantKind, str]]:
    metadata = config.get("metadata", {}).get("wmtpub", {})
    patterns_by_kind: dict[VariantKind, tuple[str, list[str]]] = {
        "alternative": ("alternatives", metadata.get("alternatives", [])),
        "mutant": ("mutants", metadata.get("mutants", [])),
        "incomplete": ("incomplete", metadata.get("incomplete", [])),
        "exploit": ("exploits", metadata.get("exploits", [])),
        "breakage": ("breakages", metadata.get("breakages", [])),
    }
    for kind, (key, patterns) in patterns_by_kind.items():
        for pattern in patterns:
            yield from ((kind, name) for name in find_variant_files(directory, pattern, key))


def load_task(
    directory: Path, allows: Collection[TaskOptIn] = (), allowed_digests: Collection[str] = ()
) -> TaskDefinition:
    """Load, package and validate the task in `directory`.

    `allows` lists the study's opt-ins for the task. `allowed_digests` lists the secret-scanner findings to
    ignore. Raises `InputError` for an invalid task, and `EvidenceError` if a file contains a secret.
    """
    config = read_task_config(directory)
    # `dict.fromkeys` removes duplicates and preserves the order.
    variants = tuple(dict.fromkeys(_iter_variants(directory, config)))
    files = collect_package(directory, [*_PACKAGED_PATHS, *(name for _, name in variants)], allowed_digests)
    instruction_bytes = files["instruction.md"].read_bytes() if "instruction.md" in files else b""
    instruction = decode_text(instruction_bytes, str(directory / "instruction.md")).replace("\r\n", "\n")
    instruction = _LEADING_CANARY_PATTERN.sub("", instruction)
    task = TaskDefinition(
        directory=directory,
        config=config,
        instruction=instruction,
        files=files,
        variants=variants,
        allows=tuple(sorted(allows)),
        allowed_secret_digests=tuple(allowed_digests),
    )
    if problems := list(_check_task(task)):
        raise InputError(problems)
    return task
