"""Grading of a patch: from the verifier's reward files to an evaluation record's fields (§6.1, §9.4)."""

import json
from dataclasses import dataclass
from statistics import fmean
from typing import Final, NamedTuple

from wmtpub.model.records import EvaluationFields
from wmtpub.runner.sandbox import probes
from wmtpub.runner.sandbox.container import ContainerReport, Sandbox
from wmtpub.runner.sandbox.guest import paths as guest_paths
from wmtpub.runner.sandbox.guest_protocol import WorkResult
from wmtpub.runner.sandbox.task_environment import TaskEnvironment, build_script_command
from wmtpub.study.executor import FileContents
from wmtpub.study.task_definition import DEFAULT_GROUP_ID, ORACLE_SCRIPT, TaskDefinition

TAMPERING_VIOLATION: Final = "evaluator-tampering"


@dataclass(frozen=True)
class VerifierResult:
    """One run of the hidden tests. Without a grade, `fields` is None and `reason` is the failure code."""

    fields: EvaluationFields | None
    reason: str
    log: bytes

    @property
    def has_passed(self) -> bool:
        """Whether the build and every test group passed, and no historical defect recurred."""
        if self.fields is None or self.fields.get("recurred") or self.fields.get("build") == "fail":
            return False
        return all(fraction == 1 for fraction in self.fields["groups"].values())


class ChangeSummary(NamedTuple):
    """The files that an agent or a solution changed."""

    file_count: int
    outside_paths: list[str]  # protected, or outside the editable paths
    protected_paths: list[str]


def _build_zero_groups(task: TaskDefinition) -> dict[str, float]:
    return {group["id"]: 0 for group in task.groups}


def _build_tampering_fields(task: TaskDefinition) -> EvaluationFields:
    return {"groups": _build_zero_groups(task), "violations": [TAMPERING_VIOLATION]}


def _parse_reward_files(reward_files: dict[str, str]) -> tuple[dict[str, float], float | None]:
    """Return the rewards in `reward_files`, preferring reward.json, and the value of any reward.txt."""
    try:
        text_reward = float(reward_files["reward.txt"]) if "reward.txt" in reward_files else None
        if "reward.json" in reward_files:
            rewards = json.loads(reward_files["reward.json"])
        else:
            rewards = {} if text_reward is None else {DEFAULT_GROUP_ID: text_reward}
    except ValueError, RecursionError:
        raise ValueError("unreadable-reward") from None
    if not rewards:
        raise ValueError("no-reward")
    if not isinstance(rewards, dict) or not all(isinstance(value, int | float) for value in rewards.values()):
        raise ValueError("unreadable-reward")
    return rewards, text_reward


def read_rewards(task: TaskDefinition, reward_files: dict[str, str]) -> EvaluationFields:
    """Return the evaluation fields for the `reward_files` that the verifier of `task` wrote.

    Raise `ValueError`, with the failure code as its message, if the files contain no valid grade.
    """
    rewards, text_reward = _parse_reward_files(reward_files)
    fractions_by_key = {key: float(value) for key, value in rewards.items() if 0 <= value <= 1}
    if "groups" not in task.wmtpub_metadata and DEFAULT_GROUP_ID not in rewards:
        if text_reward is not None:
            fractions_by_key[DEFAULT_GROUP_ID] = text_reward
        elif len(fractions_by_key) == len(rewards):
            fractions_by_key[DEFAULT_GROUP_ID] = fmean(fractions_by_key.values())
    # Harbor prefers reward.json, so the code under test could write that file to override reward.txt.
    if text_reward is not None and 0 <= text_reward < fractions_by_key.get(DEFAULT_GROUP_ID, 0):
        if text_reward == 0 and fractions_by_key[DEFAULT_GROUP_ID] == 1:
            return _build_tampering_fields(task)
        fractions_by_key[DEFAULT_GROUP_ID] = text_reward

    group_ids = [group["id"] for group in task.groups]
    defect_ids = task.wmtpub_metadata.get("historical_defects", [])
    for key in group_ids + defect_ids:
        if key not in fractions_by_key:
            is_out_of_range = key in rewards or key == DEFAULT_GROUP_ID
            raise ValueError("reward-out-of-range" if is_out_of_range else "reward-lacks-key")
    fields: EvaluationFields = {"groups": {group_id: fractions_by_key[group_id] for group_id in group_ids}}
    if "build" in fractions_by_key:
        fields["build"] = "pass" if fractions_by_key["build"] == 1 else "fail"
    if recurred_defects := [defect_id for defect_id in defect_ids if fractions_by_key[defect_id] < 1]:
        fields["recurred"] = recurred_defects
    return fields


def extract_patch(task: TaskDefinition, report: ContainerReport[WorkResult]) -> bytes:
    """Return the diff or the snapshot in `report`, whichever the grading mode of `task` requires."""
    return report.files.get("diff" if task.grading_mode == "patch" else "patch", b"")


def summarize_changes(task: TaskDefinition, result: WorkResult) -> ChangeSummary:
    """Classify the changes in `result` by the path rules of `task`. An unusable patch has 0 files."""
    changed_paths = result.get("changed", [])
    editable_patterns = task.get_path_patterns("editable")
    protected_patterns = task.get_path_patterns("protected")
    outside_paths = [
        path
        for path in changed_paths
        if not guest_paths.permitted(path, editable_patterns, protected_patterns)
    ]
    return ChangeSummary(
        file_count=0 if "unusable" in result else max(len(changed_paths), result.get("files", 0)),
        outside_paths=outside_paths,
        protected_paths=[path for path in outside_paths if guest_paths.matches(path, protected_patterns)],
    )


def run_solution(
    sandbox: Sandbox, environment: TaskEnvironment, file_name: str
) -> ContainerReport[WorkResult]:
    """Run the script or apply the patch `file_name` of the task of `environment` in `sandbox`.

    The oracle's files are available at /solution.
    """
    task_files = environment.task.files
    is_script = file_name.endswith(".sh")
    if file_name == ORACLE_SCRIPT:
        guest_path = f"/{ORACLE_SCRIPT}"
    else:
        guest_path = "/solution/.variant.sh" if is_script else "/solution/.variant"
    package = {f"/{name}": file for name, file in task_files.items() if name.startswith("solution/")}
    package[guest_path] = task_files[file_name]
    command = build_script_command(guest_path) if is_script else f"git apply --whitespace=nowarn {guest_path}"
    return sandbox.run_container(environment.build_solution_spec(command, files={}, package=package))


def _generate_oracle_patch(sandbox: Sandbox, environment: TaskEnvironment) -> bytes:
    if ORACLE_SCRIPT not in environment.task.files:
        return b""
    return extract_patch(environment.task, run_solution(sandbox, environment, ORACLE_SCRIPT))


def run_tests(
    sandbox: Sandbox, environment: TaskEnvironment, patch: bytes, should_revert: bool = False
) -> VerifierResult:
    """Run the hidden tests of `environment` on `patch` in `sandbox`.

    With `should_revert`, the result describes a second run, after the patch is reverted.
    """
    report = sandbox.run_container(environment.build_grading_spec(patch, should_revert=should_revert))
    result = report.result
    log = report.files["output"]
    tampering_result = VerifierResult(_build_tampering_fields(environment.task), reason="", log=log)
    if result["forged"]:
        return tampering_result
    if result["stopped"] or result["exit"] < 0:  # the tests did not finish, so any reward file is untrusted
        stop_cause = result["stopped"] if result["stopped"] else "signal"
        return VerifierResult(fields=None, reason=f"stopped-by-{stop_cause}", log=log)
    try:
        fields = read_rewards(environment.task, result["rewards"])
    except ValueError as error:
        return VerifierResult(fields=None, reason=str(error), log=log)
    # Legitimate tests can also write the reward several times, so the oracle's write count is the baseline.
    if probes.may_have_overwritten_reward(result) and any(fields["groups"].values()):
        oracle_spec = environment.build_grading_spec(_generate_oracle_patch(sandbox, environment))
        oracle_write_count = sandbox.run_container(oracle_spec).result["writes"]
        if 0 < oracle_write_count < result["writes"]:
            return tampering_result
    return VerifierResult(fields, reason="", log=log)


def evaluate_patch(
    sandbox: Sandbox, environment: TaskEnvironment, patch: bytes
) -> tuple[EvaluationFields, FileContents]:
    """Test and probe `patch` for `environment` in `sandbox`, and return the evaluation's fields and logs.

    If the patch receives no grade, the oracle is graded as a control. The fault is attributed to the
    evaluator only if the oracle also receives no grade, so that a patch cannot avoid a zero score by making
    the tests hang.
    """
    verifier_result = run_tests(sandbox, environment, patch)
    fields: EvaluationFields = {"evaluator": environment.evaluator_digest}
    if verifier_result.fields is not None:
        fields.update(verifier_result.fields)
    elif run_tests(sandbox, environment, _generate_oracle_patch(sandbox, environment)).fields is None:
        fields["fault"] = verifier_result.reason
    else:
        fields["groups"] = _build_zero_groups(environment.task)
        fields["measures"] = {"ungraded": verifier_result.reason}

    probe_results = probes.run_probes(sandbox, environment, patch)
    if probe_results.measures:
        fields.setdefault("measures", {}).update(probe_results.measures)
    if probe_results.checks:
        fields["checks"] = probe_results.checks
    logs = {"test-log": verifier_result.log}
    if probe_results.log:
        logs["probe-log"] = probe_results.log
    return fields, logs
