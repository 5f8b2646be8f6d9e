"""Real agents through the broker: conformance, and the classification of their attempts."""

import os
import time

import pytest

from tests.support.live import (
    EXAMPLE_AGENT,
    EXAMPLE_DIRECTORY,
    check_record,
    generate_example_reply,
    load_example_task,
    run_mock_attempt,
)
from wmtpub.errors import InputError
from wmtpub.runner.broker import server
from wmtpub.runner.docker_executor import DockerExecutor
from wmtpub.runner.mock_provider import MockReply

pytestmark = pytest.mark.live

AGENTS_AND_ROUTES = {
    "mini-swe-agent-openai": ({"recipe": "mini-swe-agent"}, {"api": "openai", "reasoning": "high"}),
    "mini-swe-agent-anthropic": ({"recipe": "mini-swe-agent"}, {"api": "anthropic"}),
    "codex": ({"recipe": "codex"}, {"api": "openai", "reasoning": "low"}),
    "codex-code-mode": ({"recipe": "codex"}, {"api": "openai", "model": "gpt-6-sol"}),
    "example-openai": (EXAMPLE_AGENT, {"api": "openai"}),
    "example-anthropic": (EXAMPLE_AGENT, {"api": "anthropic"}),
}


@pytest.mark.parametrize("case_name", AGENTS_AND_ROUTES)
def test_agent_passes_conformance(executor, case_name):
    agent, route = AGENTS_AND_ROUTES[case_name]
    checks = executor.check_conformance(agent, {"model": "scripted-careful"} | route)
    check_record("conformance", {"checks": checks})
    assert all(checks.values()), checks


@pytest.mark.parametrize("case_name", AGENTS_AND_ROUTES)
def test_agent_solves_task(executor, case_name):
    agent, route = AGENTS_AND_ROUTES[case_name]
    output, calls = run_mock_attempt(executor, load_example_task(), agent, generate_example_reply, **route)
    assert output.response["state"] == "completed"
    assert "violations" not in output.response
    assert len(calls) >= 3
    assert all(call["received"] and call["request_id"] and call["usage"]["output"] for call in calls)
    evaluation, _ = executor.grade_patch(load_example_task(), output.files)
    assert evaluation["groups"] == {"merging": 1, "input": 1}


def test_mini_swe_agent_retry_is_recorded_as_call(executor):
    pending_errors = [MockReply("rate limit exceeded", status=429)]

    def generate_reply(request):
        return pending_errors.pop() if pending_errors else generate_example_reply(request)

    output, (first_call, second_call, *_) = run_mock_attempt(
        executor, load_example_task(), {"recipe": "mini-swe-agent"}, generate_reply
    )
    assert (first_call["status"], first_call["received"], second_call["status"]) == (429, False, 200)
    assert first_call["request"] == second_call["request"]
    assert output.response["state"] == "completed"


@pytest.mark.parametrize(
    ("old_code", "new_code", "expected_failures"),
    [
        ("10_000", "10**7", {"output_truncation"}),
        ("exit status {done.returncode}", "", {"error_propagation"}),
        ("decode(errors", "decode('ascii', errors", {"file_bytes"}),
        ("read_text()", "read_text()[:20]", {"context_accounting"}),
        ("stderr=subprocess.STDOUT", "stderr=subprocess.STDOUT, env={}", {"command_environment"}),
        ('["bash", "-c", command]', '["bash", "-c", "chmod -R u+w .;" + command]', {"protected_paths"}),
    ],
)
def test_check_conformance_detects_defective_adapter(
    executor, tmp_path, old_code, new_code, expected_failures
):
    agent_source = (EXAMPLE_DIRECTORY / "agent/agent.py").read_text()
    (tmp_path / "agent.py").write_text(agent_source.replace(old_code, new_code))
    checks = executor.check_conformance(
        EXAMPLE_AGENT | {"folder": str(tmp_path)}, {"api": "openai", "model": "m"}
    )
    assert {name for name, has_passed in checks.items() if not has_passed} == expected_failures


def test_check_conformance_reports_agent_that_sends_no_request(executor):
    with pytest.raises(InputError, match=r"exit-error, status-127.*mistyped: not found"):
        executor.check_conformance({"command": "mistyped"}, {"api": "openai", "model": "m"})


@pytest.mark.parametrize(
    ("reply", "expected_state_and_detail"),
    [
        (MockReply("I would rather not."), ("unusable-patch", "empty")),
        (MockReply("overloaded", status=529), ("not-received", "provider-529")),
        (MockReply("internal error", status=500), ("unknown", "provider-500")),
        (MockReply("This model's maximum context length is 8", status=400), ("context-overflow", None)),
        (MockReply("unknown parameter", status=400), ("adapter-failure", "provider-400")),
    ],
    ids=["unusable-patch", "not-received", "unknown", "context-overflow", "adapter-failure"],
)
def test_first_reply_determines_attempt_state(executor, reply, expected_state_and_detail):
    output, _ = run_mock_attempt(executor, load_example_task(), EXAMPLE_AGENT, lambda request: reply)
    assert (output.response["state"], output.response.get("detail")) == expected_state_and_detail
    assert output.patch is None


def test_attempt_times_out_if_model_never_responds(engine, monkeypatch):
    def reply_slowly(request):
        time.sleep(5)
        return MockReply()

    monkeypatch.setattr(server, "_DRAIN_TIMEOUT_SECONDS", 0)
    with DockerExecutor(f"slow-{os.getpid()}", {"seconds": 3}, EXAMPLE_DIRECTORY) as short_timeout_executor:
        output, calls = run_mock_attempt(
            short_timeout_executor, load_example_task(), EXAMPLE_AGENT, reply_slowly
        )
    assert (output.response["state"], [call["received"] for call in calls]) == ("timeout", [None])


def test_outage_after_first_response_fails_attempt(executor):
    def generate_reply(request):
        return MockReply("overloaded", status=529) if request.tool_results else MockReply("Looking.", "ls")

    output, _ = run_mock_attempt(executor, load_example_task(), EXAMPLE_AGENT, generate_reply)
    assert (output.response["state"], output.response["detail"]) == ("failed", "provider-529")


@pytest.mark.parametrize(
    ("allowed_request_count", "expected_state"), [(0, "not-received"), (1, "infrastructure")]
)
def test_exhausted_budget_is_not_candidate_failure(executor, allowed_request_count, expected_state):
    refusal_reasons = iter([None] * allowed_request_count + ["budget"])
    output, _ = run_mock_attempt(
        executor, load_example_task(), EXAMPLE_AGENT, generate_example_reply, lambda: next(refusal_reasons)
    )
    assert (output.response["state"], output.response["detail"]) == (expected_state, "budget")


def test_agent_directory_must_not_contain_tasks(executor):
    with pytest.raises(InputError, match="an agent must not read"):
        executor.resolve_configuration({"command": "true", "folder": "."}, {"api": "openai", "model": "m"})
