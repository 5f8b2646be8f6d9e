"""The agents that wmtpub can install and run, each from its vendor's Python package."""

from dataclasses import dataclass, field

from wmtpub.runner.sandbox.guest.frames import AGENT, BRIEF, KIT


@dataclass(frozen=True)
class AgentRecipe:
    """The pip `package` of an agent, the `apis` that it supports, and the `command` that runs it."""

    package: str
    version: str
    apis: tuple[str, ...]
    tools: str  # the `tools` field of the candidate's configuration
    command: str
    # Installed instead of the package's declared dependencies, many of which `command` does not use.
    dependencies: tuple[str, ...] = ()
    environment_variables: dict[str, str] = field(default_factory=dict)


# `sys.path` is used because PYTHONPATH would expose the agent's libraries to the commands that it runs.
_MINI_SWE_AGENT_LAUNCHER = (
    f"import sys; sys.path.insert(0, '{AGENT}'); from minisweagent.run.mini import app;"
    f" app([*sys.argv[1:], '--task', open('{BRIEF}').read()])"
)

AGENT_RECIPES = {
    "mini-swe-agent": AgentRecipe(
        package="mini-swe-agent",
        version="2.4.6",
        apis=("openai", "anthropic"),
        tools="bash",
        dependencies=(
            "litellm==1.116.0",
            "jinja2",
            "platformdirs",
            "prompt_toolkit",
            "rich",
            "tenacity",
            "typer",
        ),
        command=(
            f'{KIT}/bin/python3 -I -X utf8 -c "{_MINI_SWE_AGENT_LAUNCHER}"'
            " --agent-class default --cost-limit 0"
            ' --output /logs/agent/trajectory.json --model "$WMTPUB_API/$WMTPUB_MODEL"'
            f" --config {AGENT}/minisweagent/config/mini.yaml"
            ' ${WMTPUB_EFFORT:+--config model.model_kwargs.reasoning_effort="$WMTPUB_EFFORT"}'
            # LiteLLM drops `reasoning_effort` for an unknown model unless it is explicitly allowed.
            ' $([ "$WMTPUB_API" = openai ] &&'
            " echo '--config model.model_kwargs.allowed_openai_params=[\"reasoning_effort\"]')"
        ),
        environment_variables={
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "MSWEA_CONFIGURED": "1",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "MSWEA_SILENT_STARTUP": "1",
        },
    ),
    "codex": AgentRecipe(
        package="openai-codex-cli-bin",
        version="0.173.0",
        apis=("openai",),
        tools="shell, apply_patch",
        command=(
            f"{AGENT}/codex_cli_bin/bin/codex exec --json --ephemeral --skip-git-repo-check"
            ' --sandbox danger-full-access --model "$WMTPUB_MODEL" -c web_search=disabled'
            " -c model_provider=broker -c model_providers.broker.name=broker"
            ' -c model_providers.broker.base_url="$OPENAI_BASE_URL"'
            " -c model_providers.broker.env_key=OPENAI_API_KEY -c analytics.enabled=false"
            ' -c features.plugins=false ${WMTPUB_EFFORT:+-c model_reasoning_effort="$WMTPUB_EFFORT"}'
            ' - < "$WMTPUB_BRIEF"'
        ),
    ),
}
