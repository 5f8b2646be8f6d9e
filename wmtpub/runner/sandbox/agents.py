"""Installation of an agent: its command, and an image whose files are mounted at /opt/agent."""

import io
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.model.user_files import AgentDict, StudyRouteDict
from wmtpub.runner.broker import provider_api
from wmtpub.runner.sandbox.container import Sandbox, get_last_line
from wmtpub.runner.sandbox.engine import DockerImage
from wmtpub.runner.sandbox.guest import frames
from wmtpub.runner.sandbox.recipes import AGENT_RECIPES, AgentRecipe
from wmtpub.study.executor import CandidateConfiguration
from wmtpub.study.file_package import (
    FilePackage,
    build_tar_archive,
    collect_package,
    compute_json_digest,
    list_package_entries,
    select_subdirectory,
)

INVALID_AGENT = ProblemCode("agent.wrong", "docs/sandbox.md shows how to declare an agent.", "4")
AGENT_NOT_INSTALLED = ProblemCode(
    "agent.not-installed", "Check the package version, and that pip can reach its index."
)

# The versions in the supervisor image, whose Python runs the agent.
_GUEST_PYTHON_VERSION = "3.11"
_GUEST_GLIBC_MINOR_VERSION = 36
_MIN_GLIBC_MINOR_VERSION = 17  # the version that manylinux2014 requires
_PIP_INSTALL_COMMAND = (
    sys.executable,
    "-m",
    "pip",
    "install",
    "--quiet",
    "--no-compile",
    "--only-binary=:all:",
)
_MAX_PIP_ERROR_LENGTH = 400
# Bytecode is compiled at build time because the mount is read-only. The template is an input of the digest in
# the image name. `kit` is the supervisor image, and `agent` is the mount path.
_DOCKERFILE_TEMPLATE = """FROM {kit}
COPY files {agent}
RUN python3 -m compileall -qq -j0 {agent}; chmod -R a+rX {agent}
"""


def _find_recipe(declaration: AgentDict) -> AgentRecipe | None:
    return AGENT_RECIPES[declaration["recipe"]] if "recipe" in declaration else None


@dataclass(frozen=True)
class InstalledAgent:
    """An agent that is ready to run. `image` is None if the agent has no files."""

    declaration: AgentDict
    command: str
    environment_variables: dict[str, str]
    image: DockerImage | None

    def build_environment_variables(self, route: StudyRouteDict, token: str) -> dict[str, str]:
        """Return the variables that direct API clients for `route` to the broker, with `token` as API key."""
        broker_url = f"http://127.0.0.1:{frames.BROKER_PORT}"
        client_variables_by_api = {
            "openai": {"OPENAI_BASE_URL": f"{broker_url}/v1", "OPENAI_API_KEY": token},
            "anthropic": {"ANTHROPIC_BASE_URL": broker_url, "ANTHROPIC_API_KEY": token},
        }
        reasoning_effort = provider_api.get_reasoning_effort(route)
        return {
            "TMPDIR": f"{frames.HOME}/tmp",
            **self.environment_variables,
            **client_variables_by_api[route["api"]],
            "WMTPUB_BRIEF": frames.BRIEF,
            "WMTPUB_API": route["api"],
            "WMTPUB_MODEL": route["model"],
            "WMTPUB_EFFORT": "" if reasoning_effort is None else reasoning_effort,
        }

    def build_configuration(self, route: StudyRouteDict) -> CandidateConfiguration:
        """Return the configuration fields (§4) that the agent and `route` determine.

        Raise `InputError` if the agent's recipe does not support the API of `route`.
        """
        declaration = self.declaration
        recipe = _find_recipe(declaration)
        if recipe and route["api"] not in recipe.apis:
            cause = (
                f"{declaration['recipe']} does not support its route's `api`: "
                f"expected {' or '.join(recipe.apis)}, got {route['api']}"
            )
            raise InputError(
                INVALID_AGENT.create_problem(Location("study.yaml", field="agent.recipe"), cause)
            )
        # These strings are part of the frozen configuration, so changing one invalidates existing freezes.
        configuration: CandidateConfiguration = {
            "model": route["model"],
            "reasoning": route.get("reasoning", "provider default"),
            "harness": declaration.get("harness", declaration.get("recipe", "own command")),
            "harness_version": declaration.get("version", recipe.version if recipe else "unstated"),
            "harness_command": compute_json_digest(self.command, self.environment_variables),
        }
        if self.image:
            configuration["harness_image"] = self.image.digest
        configuration["tools"] = recipe.tools if recipe else "the harness's own"
        configuration["context_policy"] = "a fresh session; the harness's own compaction"
        return configuration


def _install_wheels(
    target_directory: Path, architecture: str, requirements: list[str], *pip_options: str
) -> None:
    """Install `requirements` for `architecture` in `target_directory`, passing `pip_options` to pip.

    pip runs on the host, with the user's index and proxy, and installs only wheels, so no package code runs.
    """
    glibc_minor_versions = range(_GUEST_GLIBC_MINOR_VERSION, _MIN_GLIBC_MINOR_VERSION - 1, -1)
    platform_tags = [
        *(f"manylinux_2_{minor_version}" for minor_version in glibc_minor_versions),
        "manylinux2014",
    ]
    command = [
        *_PIP_INSTALL_COMMAND,
        f"--target={target_directory}",
        f"--python-version={_GUEST_PYTHON_VERSION}",
        "--ignore-installed",
        *pip_options,
        *(f"--platform={platform_tag}_{architecture}" for platform_tag in platform_tags),
        *requirements,
    ]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode != 0:
        cause = get_last_line(process.stderr)[-_MAX_PIP_ERROR_LENGTH:]
        raise InputError(AGENT_NOT_INSTALLED.create_problem(Location(" ".join(requirements)), cause))


def _build_agent_image(
    sandbox: Sandbox,
    image_name: str,
    files: FilePackage,
    no_deps_requirements: list[str],
    requirements: list[str],
) -> None:
    dockerfile = _DOCKERFILE_TEMPLATE.format(kit=sandbox.supervisor_image.id, agent=frames.AGENT).encode()
    architecture = sandbox.engine.architecture
    with tempfile.TemporaryDirectory() as packages_directory, tempfile.TemporaryFile() as context_file:
        if requirements:
            _install_wheels(Path(packages_directory), architecture, requirements)
        if no_deps_requirements:
            _install_wheels(Path(packages_directory), architecture, no_deps_requirements, "--no-deps")
        with (
            tarfile.open(fileobj=context_file, mode="w") as context_archive,
            tarfile.open(fileobj=build_tar_archive(files)) as files_archive,
        ):
            dockerfile_member = tarfile.TarInfo("Dockerfile")
            dockerfile_member.size = len(dockerfile)
            context_archive.addfile(dockerfile_member, io.BytesIO(dockerfile))
            context_archive.add(packages_directory, "files")
            for member in files_archive:
                content = files_archive.extractfile(member)
                member.name = f"files/{member.name}"
                context_archive.addfile(member, content)
        context_file.seek(0)
        sandbox.engine.build_image(image_name, context_file, "the agent image")


def collect_agent_files(declaration: AgentDict, study_directory: Path) -> FilePackage:
    """Return the files in the `folder` of `declaration`, which is relative to `study_directory`.

    Raise `InputError` if that directory is empty, or contains a study or a task.
    """
    if "folder" not in declaration:
        return {}
    agent_directory = (study_directory / declaration["folder"]).resolve()
    package = collect_package(agent_directory.parent, [agent_directory.name])
    files = select_subdirectory(package, agent_directory.name)
    location = Location(str(agent_directory), field="agent.folder")
    if not files:
        cause = "the directory is empty or missing: expected at least 1 file, got 0"
        raise InputError(INVALID_AGENT.create_problem(location, cause))
    if any(name.endswith(("task.toml", "study.yaml")) for name in files):
        cause = "the directory contains a study.yaml or task.toml, which an agent must not read"
        raise InputError(INVALID_AGENT.create_problem(location, cause))
    return files


def install_agent(sandbox: Sandbox, declaration: AgentDict, study_directory: Path) -> InstalledAgent:
    """Build or pull the image of `declaration` in `sandbox`, resolving paths from `study_directory`."""
    recipe = _find_recipe(declaration)
    command = declaration.get("command", recipe.command) if recipe else declaration["command"]
    environment_variables = (recipe.environment_variables if recipe else {}) | declaration.get("env", {})
    if "image" in declaration:
        if "folder" in declaration or "packages" in declaration:
            cause = "`image` cannot be combined with `folder` or `packages`"
            raise InputError(INVALID_AGENT.create_problem(Location("study.yaml", field="agent.image"), cause))
        return InstalledAgent(
            declaration, command, environment_variables, sandbox.engine.pull_image(declaration["image"])
        )

    files = collect_agent_files(declaration, study_directory)
    requirements = list(declaration.get("packages", []))
    no_deps_requirements = []
    if recipe:
        requirements += recipe.dependencies
        no_deps_requirements.append(f"{recipe.package}=={declaration.get('version', recipe.version)}")
    if not (files or no_deps_requirements or requirements):
        return InstalledAgent(declaration, command, environment_variables, None)
    inputs_digest = compute_json_digest(
        _DOCKERFILE_TEMPLATE, list_package_entries(files), no_deps_requirements, requirements
    )
    image = sandbox.engine.ensure_image(
        f"wmtpub-agent:{inputs_digest}",
        lambda name: _build_agent_image(sandbox, name, files, no_deps_requirements, requirements),
    )
    return InstalledAgent(declaration, command, environment_variables, image)
