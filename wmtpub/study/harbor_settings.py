"""A study's settings for Harbor: the guarantees of §5.2 that they disable, and unsupported combinations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from wmtpub.core.protocol.routes import DATA_TIERS
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model.enums import DataTier
from wmtpub.model.plan import HarborDict
from wmtpub.model.user_files import AgentDict
from wmtpub.study.config import Study
from wmtpub.study.privacy import get_task_tier
from wmtpub.study.task_definition import TaskDefinition
from wmtpub.util.text import format_truncated_list

HARBOR_UNSUPPORTED = ProblemCode("harbor.unsupported", "docs/clusters.md lists what Harbor supports.", "5.2")

HARBOR_EXECUTOR_KEY = "harbor_executor"  # present in the configuration of each candidate that Harbor runs

_LOCAL_ENVIRONMENT = "docker"
_NATIVE_AGENT_KEYS = ("recipe", "command", "image", "packages", "harness")  # for agents that wmtpub starts
_ALWAYS_MISSING_GUARANTEES = ("canaries", "conformance", "disk-and-output-limits")
_HOSTED_MISSING_GUARANTEES = ("frozen-image", "synthetic-repository", "unprivileged-identity", "fresh-home")
_UNBROKERED_MISSING_GUARANTEES = ("broker", "no-provider-credential")


def is_brokered(agent: AgentDict) -> bool:
    """Return whether the model requests of `agent` go through the broker."""
    return agent.get("broker", True)


def get_harbor_agents(study: Study) -> dict[str, AgentDict]:
    """Return the agents of `study` that Harbor runs, by candidate name."""
    agents = {name: candidate.get("agent", {}) for name, candidate in study.candidates.items()}
    return {name: agent for name, agent in agents.items() if "harbor" in agent}


@dataclass(frozen=True)
class HarborSettings:
    """The `execution.harbor` key of a study."""

    config: HarborDict

    @classmethod
    def from_study(cls, study: Study) -> Self:
        """Return the settings of `study`."""
        return cls(study.plan.document["execution"].get("harbor", {}))

    @property
    def environment(self) -> str:
        """The name of Harbor's sandbox provider."""
        return self.config.get("environment", _LOCAL_ENVIRONMENT)

    @property
    def is_local(self) -> bool:
        """Whether the sandboxes run on the local Docker engine."""
        return self.environment == _LOCAL_ENVIRONMENT

    def list_missing_guarantees(self, agent: AgentDict) -> list[str]:
        """Return the guarantees of §5.2 that an attempt of `agent` lacks."""
        missing_guarantees = [*_ALWAYS_MISSING_GUARANTEES]
        if not self.is_local:
            missing_guarantees += _HOSTED_MISSING_GUARANTEES
        if not is_brokered(agent):
            missing_guarantees += _UNBROKERED_MISSING_GUARANTEES
        return missing_guarantees

    def check_task(self, task: TaskDefinition, agents: list[AgentDict]) -> Iterator[Problem]:
        """Yield each reason why Harbor cannot run `agents` on `task`."""
        config_path = str(task.directory / "task.toml")
        if task.grading_mode != "patch":
            location = Location(config_path, field="metadata.wmtpub.grading")
            cause = f'Harbor returns only the workspace: expected "patch", got "{task.grading_mode}"'
            yield HARBOR_UNSUPPORTED.create_problem(location, cause)
        if task.get_path_patterns("prohibited") and not self.is_local:
            location = Location(config_path, field="metadata.wmtpub.prohibited")
            cause = f"the {self.environment} environment cannot hide these paths from the agent"
            yield HARBOR_UNSUPPORTED.create_problem(location, cause)
        if "network" not in task.allows and not all(is_brokered(agent) for agent in agents):
            cause = (
                "an agent with `broker: false` calls its provider directly, which needs `allows: [network]`"
            )
            yield HARBOR_UNSUPPORTED.create_problem(Location(str(task.directory)), cause)


def _check_agent(agent: AgentDict, location: Location) -> Iterator[Problem]:
    native_keys = [key for key in _NATIVE_AGENT_KEYS if key in agent]
    if native_keys:
        cause = f"`harbor` cannot be combined with {format_truncated_list(native_keys)}"
        yield HARBOR_UNSUPPORTED.create_problem(location, cause)
    # Terminus and agents given by import path run on the host. All other agents run inside the sandbox.
    is_import_path = ":" in agent["harbor"]
    is_host_agent = agent["harbor"] == "terminus-2" or is_import_path
    if is_brokered(agent) and not is_host_agent:
        cause = (
            f"`{agent['harbor']}` runs inside the sandbox and cannot reach the broker; "
            "`broker: false` passes it the provider's key"
        )
        yield HARBOR_UNSUPPORTED.create_problem(location, cause)


def _check_hosted_environment(study: Study, settings: HarborSettings) -> Iterator[Problem]:
    location = study.document.get_location("execution", "harbor")
    allowed_tier = settings.config.get("tier", DataTier.PUBLIC)
    sensitive_names = [
        name
        for name, entry in study.tasks.items()
        if DATA_TIERS.index(get_task_tier(entry)) > DATA_TIERS.index(allowed_tier)
    ]
    if sensitive_names:
        cause = (
            f"`tier` is {allowed_tier}, and these tasks are more sensitive: "
            f"{format_truncated_list(sensitive_names)}"
        )
        yield HARBOR_UNSUPPORTED.create_problem(location, cause)
    if any(bank.max_repairs for bank in study.plan.banks):
        cause = f"`repairs` requires a local `environment`: expected docker, got {settings.environment}"
        yield HARBOR_UNSUPPORTED.create_problem(location, cause)


def check_harbor_settings(study: Study) -> Iterator[Problem]:
    """Yield a problem for each setting of `study` that Harbor does not support."""
    get_location = study.document.get_location
    for actor_name, actor in study.actors.items():
        if "harbor" in actor["agent"]:
            location = get_location("workflow", actor_name, "agent")
            yield HARBOR_UNSUPPORTED.create_problem(location, "Harbor runs only workers")
    agents = get_harbor_agents(study)
    if not agents:
        return
    for name, agent in agents.items():
        yield from _check_agent(agent, get_location("candidates", name, "agent"))
    if study.cluster_address is not None:
        cause = "Harbor schedules its own sandboxes, and cannot use a Ray cluster"
        yield HARBOR_UNSUPPORTED.create_problem(Location("--cluster"), cause)
    settings = HarborSettings.from_study(study)
    if not settings.is_local:
        yield from _check_hosted_environment(study, settings)
