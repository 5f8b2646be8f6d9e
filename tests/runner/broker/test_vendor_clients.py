"""Compatibility of the broker with the official OpenAI and Anthropic clients."""

import pytest

from tests.support.live import FAKE_API_KEY, check_record
from wmtpub.runner.mock_provider import MockReply, serve_mock_provider

pytestmark = pytest.mark.live

MESSAGES = [{"role": "user", "content": "Greet me."}]
SHELL_TOOL_SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}


@pytest.fixture
def create_client(open_grant, broker_url):
    """Yield a function that returns a vendor's client for the broker, and the list of its recorded calls."""
    import anthropic
    import openai

    pending_errors = []

    def generate_reply(request):
        return pending_errors.pop() if pending_errors else MockReply("Héllo.", "ls")

    with serve_mock_provider(generate_reply, api_key=FAKE_API_KEY) as url:

        def create_vendor_client(api, *initial_errors):
            pending_errors.extend(initial_errors)
            grant = open_grant(url, api=api)
            if api == "openai":
                return openai.OpenAI(base_url=f"{broker_url}/v1", api_key=grant.token), grant.calls
            return anthropic.Anthropic(base_url=broker_url, api_key=grant.token), grant.calls

        yield create_vendor_client


def assert_single_metered_call(calls, input_tokens, output_tokens):
    (call,) = calls
    check_record("call", call)
    assert (call["model"], call["received"], call["request_id"]) == ("m", True, "req_000001")
    assert call["usage"] == {"input": input_tokens, "output": output_tokens}


@pytest.mark.parametrize("is_streaming", [False, True])
def test_broker_meters_chat_completions(create_client, is_streaming):
    client, calls = create_client("openai")
    tools = [
        {"type": "function", "function": {"name": "bash", "parameters": SHELL_TOOL_SCHEMA, "strict": True}}
    ]
    if is_streaming:
        stream_options = {"include_usage": True}
        with client.chat.completions.stream(
            model="m", messages=MESSAGES, tools=tools, stream_options=stream_options
        ) as events:
            response = events.get_final_completion()
    else:
        response = client.chat.completions.create(model="m", messages=MESSAGES, tools=tools)
    message = response.choices[0].message
    assert (message.content, message.tool_calls[0].function.arguments) == ("Héllo.", '{"command": "ls"}')
    assert_single_metered_call(calls, response.usage.prompt_tokens, response.usage.completion_tokens)


def test_broker_meters_chat_stream_without_include_usage(create_client):
    client, calls = create_client("openai")
    chunks = list(client.chat.completions.create(model="m", messages=MESSAGES, stream=True))
    text_deltas = [chunk.choices[0].delta.content for chunk in chunks]
    assert "".join(text for text in text_deltas if text is not None) == "Héllo."
    assert calls[0]["usage"]["output"] > 0


@pytest.mark.parametrize("is_streaming", [False, True])
def test_broker_meters_responses(create_client, is_streaming):
    client, calls = create_client("openai")
    if is_streaming:
        with client.responses.stream(model="m", input="Greet me.") as events:
            response = events.get_final_response()
    else:
        response = client.responses.create(model="m", input="Greet me.")
    assert response.output_text == "Héllo."
    assert_single_metered_call(calls, response.usage.input_tokens, response.usage.output_tokens)


@pytest.mark.parametrize("is_streaming", [False, True])
def test_broker_meters_messages(create_client, is_streaming):
    client, calls = create_client("anthropic")
    request = {
        "model": "m",
        "messages": MESSAGES,
        "max_tokens": 99,
        "tools": [{"name": "bash", "input_schema": SHELL_TOOL_SCHEMA}],
    }
    if is_streaming:
        with client.messages.stream(**request) as events:
            response = events.get_final_message()
    else:
        response = client.messages.create(**request)
    text_block, tool_use_block = response.content
    assert (text_block.text, tool_use_block.input) == ("Héllo.", {"command": "ls"})
    assert_single_metered_call(calls, response.usage.input_tokens, response.usage.output_tokens)


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_broker_records_client_retry_as_second_call(create_client, api):
    client, calls = create_client(api, MockReply("busy", status=529))
    send_request = client.chat.completions.create if api == "openai" else client.messages.create
    send_request(model="m", messages=MESSAGES, max_tokens=9)
    assert [(call["status"], call["received"]) for call in calls] == [(529, False), (200, True)]
    first_call, retry_call = calls
    assert first_call["request"] == retry_call["request"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_client_does_not_retry_refused_request(create_client, api):
    client, calls = create_client(api)
    send_request = client.chat.completions.create if api == "openai" else client.messages.create
    with pytest.raises(Exception, match="other-model") as exception_info:
        send_request(model="larger", messages=MESSAGES, max_tokens=9)
    assert type(exception_info.value).__name__ == "PermissionDeniedError"
    assert [call.get("refused") for call in calls] == ["other-model"]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_broker_lists_only_model_of_route(create_client, api):
    client, _ = create_client(api)
    assert [model.id for model in client.models.list()] == ["m"]
