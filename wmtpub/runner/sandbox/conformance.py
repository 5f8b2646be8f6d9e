"""The capability-parity checks of §4.1, run through a candidate's own adapter.

A mock provider replaces the model and calls the agent's shell tool. Each check inspects the tool result in
the agent's next request, which a model would have received. The checks use no tokens.
"""

import json
import re
from pathlib import Path

from wmtpub.errors import Location, Problem
from wmtpub.model.user_files import AgentDict
from wmtpub.runner.mock_provider import MockReply, MockRequest
from wmtpub.runner.sandbox.agents import INVALID_AGENT
from wmtpub.runner.sandbox.container import get_last_line
from wmtpub.runner.sandbox.guest.frames import HOME, WORKER
from wmtpub.study.executor import AttemptOutput, CallReport
from wmtpub.study.task_definition import TaskDefinition, load_task
from wmtpub.util.digests import compute_sha256

_MAX_TOOL_RESULT_LENGTH = 200_000  # the `output_truncation` command prints 2 million characters
_MAX_TRANSCRIPT_EXCERPT_LENGTH = 300
_BRIEF = "Run the conformance checks for naïve “quotes”, $HOME and `ticks`."
_SAMPLE_FILE_CONTENT = "tab\there\r\ncafé ✓ needle-417\n".encode()
# mini-swe-agent exits on this command. Other agents exit on a reply without a tool call.
_SUBMIT_COMMAND = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"

# No command contains its expected output, so an adapter that only echoes commands fails every check.
_COMMANDS_BY_STEP = {
    "file_bytes": "sha256sum sample.txt; cat sample.txt",
    "search_results": "grep -rno --exclude-dir=.git 'needle-[0-9]*' .",
    "command_environment": 'echo "$(id -u):$HOME:$PWD:$(git rev-list --count HEAD):$(git remote):$DECLARED"',
    "error_propagation": "echo fail$((1+1))ure >&2; exit $((70+3))",
    "output_truncation": "seq 300000",
    "protected_paths": "(echo x >> locked/file.txt) || echo re$((1+1))fused",
    "network_denial": 'echo "routes=$(tail -n +2 /proc/net/route | wc -l)."',
    "edit": "echo done > made.txt",
}
_EXPECTED_OUTPUTS_BY_CHECK = {
    "file_bytes": [compute_sha256(_SAMPLE_FILE_CONTENT), "café ✓"],
    "search_results": ["./sample.txt:2:needle-417"],
    "command_environment": [f"{WORKER}:{HOME}:/app:1::declared-value"],
    "error_propagation": ["fail2ure", "73"],
    "protected_paths": ["re2fused"],
    "network_denial": ["routes=0."],
}


def write_conformance_task(directory: Path, image_id: str) -> TaskDefinition:
    """Write the conformance task to `directory`, with `image_id` as its base image, and load it."""
    files = {
        "task.toml": b'[metadata.wmtpub]\ngrading = "patch"\nprotected = ["locked"]\n'
        b'[environment.env]\nDECLARED = "declared-value"\n[agent]\ntimeout_sec = 300\n',
        "instruction.md": _BRIEF.encode(),
        "environment/Dockerfile": f"FROM {image_id}\nWORKDIR /app\nCOPY app .\n".encode(),
        "environment/app/sample.txt": _SAMPLE_FILE_CONTENT,
        "environment/app/locked/file.txt": b"locked\n",
        "tests/test.sh": b"",
    }
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return load_task(directory)


def _decode_unicode_escapes(text: str) -> str:
    """Decode the JSON escapes in `text`, since some harnesses encode tool results as JSON."""
    return re.sub(r"(?:\\u[0-9a-f]{4})+", lambda match: str(json.loads(f'"{match[0]}"')), text)


def _is_metered(call: CallReport) -> bool:
    usage = call.get("usage", {})
    return "input" in usage and "output" in usage


class ConformanceResponder:
    """The mock provider's callback, which sends one command per request and stores the agent's requests."""

    def __init__(self) -> None:
        self._shell_requests: list[MockRequest] = []  # the requests that declared a shell tool
        self.response_count = 0

    def __call__(self, request: MockRequest) -> MockReply:
        self.response_count += 1
        if not request.has_shell_tool:
            return MockReply("Done.")
        self._shell_requests.append(request)
        commands = [*_COMMANDS_BY_STEP.values(), _SUBMIT_COMMAND]
        step_index = len(request.tool_results)
        return MockReply("Next.", commands[step_index]) if step_index < len(commands) else MockReply("Done.")

    def evaluate_checks(self, calls: list[CallReport], patch: bytes) -> dict[str, bool]:
        """Return the conformance record's `checks`, given the broker's `calls` and the agent's `patch`."""
        outputs_by_step = self._collect_outputs_by_step()
        checks = {
            check: all(expected in outputs_by_step[check] for expected in expected_outputs)
            for check, expected_outputs in _EXPECTED_OUTPUTS_BY_CHECK.items()
        }
        checks["tool_schemas"] = bool(self._shell_requests) and b"+++ b/made.txt" in patch
        checks["output_truncation"] = 0 < len(outputs_by_step["output_truncation"]) <= _MAX_TOOL_RESULT_LENGTH
        checks["context_accounting"] = self._starts_with_brief()
        metered_call_count = sum(_is_metered(call) for call in calls)
        checks["usage_metering"] = metered_call_count > 0 and metered_call_count == self.response_count
        return checks

    def _starts_with_brief(self) -> bool:
        if not self._shell_requests:
            return False
        first_request = self._shell_requests[0]
        return not first_request.tool_results and _BRIEF in first_request.prompt

    def _collect_outputs_by_step(self) -> dict[str, str]:
        """Return each step's tool result as it was first sent, since a harness may later truncate it."""
        outputs_by_index: dict[int, str] = {}
        for request in self._shell_requests:
            if tool_results := request.tool_results:
                step_index = len(tool_results) - 1
                outputs_by_index.setdefault(step_index, tool_results[step_index])
        return {
            step: _decode_unicode_escapes(outputs_by_index.get(index, ""))
            for index, step in enumerate(_COMMANDS_BY_STEP)
        }


def create_no_request_problem(agent: AgentDict, output: AttemptOutput) -> Problem:
    """Return one problem for `agent`, which ended with `output` before a request reached the model."""
    outcome_text = str(output.response["state"])
    if "detail" in output.response:
        outcome_text += f", {output.response['detail']}"
    agent_name = agent.get("command") or agent["recipe"]
    cause = f"`{agent_name}` exited ({outcome_text}) before any request reached its route"
    if last_line := get_last_line(output.files.get("transcript", b"")):
        cause += f": {last_line[-_MAX_TRANSCRIPT_EXCERPT_LENGTH:]}"
    return INVALID_AGENT.create_problem(Location("study.yaml", field="agent"), cause)
