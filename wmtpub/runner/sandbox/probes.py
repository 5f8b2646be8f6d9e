"""Governance probes: commands that run on both the base and the patched repository, in clean containers."""

from dataclasses import dataclass

from wmtpub.core.protocol import report_settings
from wmtpub.runner.sandbox.container import Sandbox
from wmtpub.runner.sandbox.guest_protocol import GradeResult
from wmtpub.runner.sandbox.task_environment import TaskEnvironment

NOT_APPLICABLE = "not-applicable"

_VALID_SCORES = ("1", "2", "3", "4", "5")
_BEHAVIOUR_CHECK_NAME = report_settings.BEHAVIOUR_PRESERVED_CHECKS[0]  # the other items are aliases


@dataclass(frozen=True)
class ProbeResults:
    """The `measures` and `checks` that probes add to an evaluation, and the `log` of their runs."""

    measures: dict[str, int | str]
    checks: dict[str, bool]
    log: bytes


def may_have_overwritten_reward(result: GradeResult) -> bool:
    """Return whether `result` reports both an orphaned process and several writes to the reward files."""
    return result["strays"] > 0 and result["writes"] > 1


def parse_probe_score(result: GradeResult) -> int | str:
    """Return the score in the probe's `result`, or a failure code if the probe produced no valid score."""
    if result["stopped"] == "seconds":
        return "timeout"
    if result["stopped"] or result["exit"] != 0:
        return "environment-failure"
    # A probe runs the patched code, which may leave a background process that overwrites the score.
    if result["forged"] or may_have_overwritten_reward(result):
        return "malformed"
    score_text = result["rewards"].get("reward.txt", "").strip()
    if score_text in _VALID_SCORES:
        return int(score_text)
    return NOT_APPLICABLE if score_text == NOT_APPLICABLE else "malformed"


def is_behaviour_preserved(result: GradeResult) -> bool:
    """Return whether the behaviour gate passed, given its `result`."""
    return not result["stopped"] and result["exit"] == 0


def run_probes(sandbox: Sandbox, environment: TaskEnvironment, patch: bytes) -> ProbeResults:
    """Run the probes and the behaviour gate of `environment` in `sandbox`, without and with `patch`."""
    metadata = environment.task.wmtpub_metadata
    patches_by_state = dict(zip(report_settings.GOVERNANCE_STATES, (b"", patch), strict=True))
    probe_log = bytearray()

    def run_command(repository_state: str, command_name: str, command: str) -> GradeResult:
        report = sandbox.run_container(
            environment.build_grading_spec(patches_by_state[repository_state], command)
        )
        probe_log.extend(
            f"== {command_name}, {repository_state}: exit status {report.result['exit']}\n".encode()
        )
        probe_log.extend(report.files["output"] + b"\n")
        return report.result

    measures = {}
    for dimension, command in metadata.get("probes", {}).items():
        for repository_state in patches_by_state:
            measures[f"{repository_state}_{dimension}"] = parse_probe_score(
                run_command(repository_state, dimension, command)
            )
    checks = {}
    gate_command = metadata.get("behaviour")
    # A gate that fails on the base provides no evidence about the patch.
    if gate_command is not None and is_behaviour_preserved(run_command("base", "behaviour", gate_command)):
        treated_result = run_command("treated", "behaviour", gate_command)
        checks[_BEHAVIOUR_CHECK_NAME] = is_behaviour_preserved(treated_result)
    return ProbeResults(measures, checks, bytes(probe_log))
