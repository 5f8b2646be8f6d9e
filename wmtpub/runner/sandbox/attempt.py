"""The container spec of one attempt, and the classification of its outcome (§9.1, §9.2)."""

from dataclasses import replace

from wmtpub.model.enums import AttemptState
from wmtpub.model.records import PatchFields
from wmtpub.runner.broker.grant import RouteGrant
from wmtpub.runner.sandbox.agents import InstalledAgent
from wmtpub.runner.sandbox.container import ContainerReport, ContainerSpec
from wmtpub.runner.sandbox.evaluation import TAMPERING_VIOLATION, extract_patch, summarize_changes
from wmtpub.runner.sandbox.guest import frames
from wmtpub.runner.sandbox.guest_protocol import WorkResult
from wmtpub.runner.sandbox.task_environment import TaskEnvironment
from wmtpub.study.executor import AttemptOutput, ResponseReport
from wmtpub.study.task_definition import TaskDefinition
from wmtpub.util.digests import compute_sha256
from wmtpub.util.json_types import JsonScalar

# These statuses indicate an invalid request, which is attributed to the agent's adapter, not the provider.
_INVALID_REQUEST_STATUSES = (400, 413, 422)


def build_attempt_spec(
    environment: TaskEnvironment,
    agent: InstalledAgent,
    grant: RouteGrant,
    broker_address: tuple[str, int],
    brief: str,
    earlier_patch: bytes,
) -> ContainerSpec[WorkResult]:
    """Return a spec that runs `agent` on `brief` in `environment`, after applying any `earlier_patch`.

    The agent reaches the route of `grant` through the broker at `broker_address`.
    """
    environment_variables = environment.build_environment_variables(
        environment.image, environment.task.environment
    )
    environment_variables |= agent.build_environment_variables(grant.route, grant.token)
    files = {frames.BRIEF: brief.encode(), "earlier": earlier_patch}
    spec = environment.build_work_spec(agent.command, environment_variables, files, package={}, is_agent=True)
    return replace(spec, agent_image=agent.image, broker_address=broker_address)


def _classify_outcome(
    result: WorkResult, grant: RouteGrant, has_patch: bool
) -> tuple[AttemptState, str | None]:
    """Return the state and detail of an attempt, given its `result`, the calls of `grant` and `has_patch`.

    The first rule that matches applies.
    """
    sent_calls = [call for call in grant.calls if "refused" not in call]
    refusal_reasons = [call["refused"] for call in grant.calls if "refused" in call]
    is_not_received = not has_patch and all(call["received"] is False for call in sent_calls)
    last_status = sent_calls[-1].get("status") if sent_calls else None
    is_last_request_invalid = last_status in _INVALID_REQUEST_STATUSES
    provider_error = None
    if sent_calls and (last_status not in (200, None) or grant.last_response.has_failed):
        provider_error = f"provider-{last_status}" if last_status else "provider-unreachable"

    # Faults that are external to the candidate.
    if grant.halt_reason:
        state = AttemptState.NOT_RECEIVED if is_not_received else AttemptState.INFRASTRUCTURE
        return state, grant.halt_reason
    if provider_error and not has_patch:
        has_invalid_request = any(call.get("status") in _INVALID_REQUEST_STATUSES for call in sent_calls)
        if is_not_received and not has_invalid_request:
            return AttemptState.NOT_RECEIVED, provider_error
        if not is_last_request_invalid and not any(call["received"] for call in sent_calls):
            return AttemptState.UNKNOWN, provider_error

    # Limits that the supervisor or the broker enforced.
    if result["stopped"] == "seconds":
        return AttemptState.TIMEOUT, None
    if result["stopped"]:
        return AttemptState.LIMIT_EXCEEDED, result["stopped"]
    if "request-limit" in refusal_reasons:
        return AttemptState.LIMIT_EXCEEDED, "requests"

    if has_patch and result["exit"] == 0:
        return AttemptState.COMPLETED, None

    # The most specific cause of a missing patch or a nonzero exit status.
    if result["reached"]:
        return AttemptState.LIMIT_EXCEEDED, result["reached"][0]
    if grant.last_response.is_context_exceeded:
        return AttemptState.CONTEXT_OVERFLOW, None
    if grant.last_response.is_refusal:
        return AttemptState.REFUSAL, None
    if provider_error and is_last_request_invalid:
        return AttemptState.ADAPTER_FAILURE, provider_error
    if provider_error:
        return AttemptState.FAILED, "provider-broke-off" if last_status == 200 else provider_error
    if grant.calls and "refused" in grant.calls[-1]:
        return AttemptState.ADAPTER_FAILURE, refusal_reasons[-1]
    if result["exit"] > 0:
        return AttemptState.EXIT_ERROR, f"status-{result['exit']}"
    if result["exit"] < 0:
        return AttemptState.EXIT_ERROR, f"signal-{-result['exit']}"
    return AttemptState.UNUSABLE_PATCH, result.get("unusable", "empty")


def _collect_observations(report: ContainerReport[WorkResult]) -> dict[str, JsonScalar]:
    result = report.result
    observations: dict[str, JsonScalar] = {
        "exit_status": result["exit"],
        "cpu_seconds": round(result["cpu_seconds"], 2),
        "connections_denied": result["denied"],
    }
    for limit_name in result["reached"]:
        observations[f"{limit_name}_limit_reached"] = True
    if report.node_id is not None:
        observations["node"] = report.node_id
    return observations


def build_attempt_output(
    task: TaskDefinition, report: ContainerReport[WorkResult], grant: RouteGrant, is_repair: bool
) -> AttemptOutput:
    """Return the output of an attempt at `task`, from its container's `report` and the calls of `grant`.

    If `is_repair` is set and no model received a request, all changes belong to the earlier attempt, so
    the output has no patch.
    """
    result = report.result
    change_summary = summarize_changes(task, result)
    has_patch = change_summary.file_count > 0
    if is_repair and grant.calls and all(call["received"] is False for call in grant.calls):
        has_patch = False

    state, detail = _classify_outcome(result, grant, has_patch)
    response: ResponseReport = {"state": state}
    if detail:
        response["detail"] = detail
    violations = set(result["violations"])
    if change_summary.protected_paths:
        violations.add(TAMPERING_VIOLATION)
    if violations:
        response["violations"] = sorted(violations)
    response["observed"] = _collect_observations(report)
    response["seconds"] = round(result["seconds"], 3)

    files = {"transcript": report.files["output"], "transcript-logs": report.files.get("logs", b"")}
    patch: PatchFields | None = None
    if has_patch:
        files["patch"] = extract_patch(task, report)
        if task.grading_mode == "state":
            files["diff"] = report.files["diff"]
        outside_listing = "".join(f"{path}\n" for path in change_summary.outside_paths)
        files["outside"] = outside_listing.encode(errors="surrogateescape")
        patch = {
            "sha256": compute_sha256(files["patch"]),
            "files": change_summary.file_count,
            "outside": len(change_summary.outside_paths),
        }
    return AttemptOutput(
        response, patch, {file_kind: content for file_kind, content in files.items() if content}
    )
