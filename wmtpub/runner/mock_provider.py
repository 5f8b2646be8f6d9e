"""A provider whose replies come from a callback, for the conformance checks, the examples and the tests.

The provider serves the Chat Completions, Responses and Messages APIs, with or without streaming. Its token
counts are synthetic.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from aiohttp import web

from wmtpub import limits
from wmtpub.runner.broker import provider_api
from wmtpub.runner.broker.provider_api import Payload, get_nested_value, list_objects
from wmtpub.runner.mock_payloads import PAYLOAD_BUILDERS_BY_PATH, MockCompletion, MockToolCall
from wmtpub.util.json_types import JsonValue
from wmtpub.util.loopback_server import LOOPBACK_HOST, serve_application

_COMMAND_PARAMETER_NAMES = ("command", "cmd")
_TOOL_RESULT_TYPES = ("function_call_output", "custom_tool_call_output", "tool_result")
_CHARACTERS_PER_TOKEN = 4


def _extract_text(content: JsonValue) -> str:
    if isinstance(content, list):
        return "\n".join(map(_extract_text, content))
    if isinstance(content, dict):
        return _extract_text([content.get(key) for key in ("text", "content", "output")]).strip()
    return str(content) if content else ""


def _build_call_if_shell_tool(tool: JsonValue, command: str) -> MockToolCall | None:
    name = str(get_nested_value(tool, "name"))
    if name == "exec" and "tools.exec_command" in str(get_nested_value(tool, "description")):
        # In Codex's code mode, the tool's input is JavaScript.
        return MockToolCall(name, f"text(await tools.exec_command({json.dumps({'cmd': command})}))")
    input_schema = get_nested_value(tool, "parameters") or get_nested_value(tool, "input_schema")
    for parameter_name in _COMMAND_PARAMETER_NAMES:
        parameter_schema = get_nested_value(input_schema, "properties", parameter_name)
        if parameter_schema is not None:
            is_argv_parameter = get_nested_value(parameter_schema, "type") == "array"
            return MockToolCall(
                name, {parameter_name: ["bash", "-c", command] if is_argv_parameter else command}
            )
    return None


@dataclass(frozen=True)
class MockRequest:
    """A request to the endpoint `path`, with its parsed `body`."""

    path: str
    body: Payload

    @property
    def _messages(self) -> list[Payload]:
        messages = self.body.get("messages") or self.body.get("input")
        if messages and isinstance(messages, str):
            return [{"role": "user", "content": messages}]
        return list_objects(messages)

    @property
    def prompt(self) -> str:
        """The text of all user messages."""
        return _extract_text([message for message in self._messages if message.get("role") == "user"])

    @property
    def tool_results(self) -> list[str]:
        """The text of each tool result in the conversation."""
        messages = self._messages
        content_blocks = [block for message in messages for block in list_objects(message.get("content"))]
        return [
            _extract_text(item)
            for item in messages + content_blocks
            if item.get("role") == "tool" or item.get("type") in _TOOL_RESULT_TYPES
        ]

    @property
    def has_shell_tool(self) -> bool:
        """Whether the request declares a tool that runs shell commands."""
        return self.build_shell_call("") is not None

    def build_shell_call(self, command: str) -> MockToolCall | None:
        """Return a tool call that runs `command`, or None if the request declares no shell tool."""
        for tool in provider_api.list_request_tools(self.body):
            if tool_call := _build_call_if_shell_tool(tool.get("function", tool), command):
                return tool_call
        return None


@dataclass(frozen=True)
class MockReply:
    """A reply with `text`, and a `command` to run if the request declares a shell tool.

    `model` overrides the reported model. If `status` is not 200, `text` is the error message.
    """

    text: str = ""
    command: str | None = None
    model: str | None = None
    status: int = 200


def _format_event_stream(events: list[Payload], path: str) -> str:
    stream_parts = []
    for event in events:
        if "type" in event:
            stream_parts.append(f"event: {event['type']}\n")
        stream_parts.append(f"data: {json.dumps(event)}\n\n")
    if path == provider_api.CHAT_COMPLETIONS_PATH:
        stream_parts.append("data: [DONE]\n\n")
    return "".join(stream_parts)


def _build_response(request: MockRequest, reply: MockReply, id_suffix: str, body_size: int) -> web.Response:
    id_header = "request-id" if request.path == provider_api.MESSAGES_PATH else "x-request-id"
    headers = {id_header: f"req_{id_suffix}"}
    if reply.status != 200:
        error_body = {"type": "error", "error": {"type": "api_error", "message": reply.text}}
        return web.json_response(error_body, status=reply.status, headers=headers)
    output_length = len(reply.text) + (len(reply.command) if reply.command else 0)
    completion = MockCompletion(
        id_suffix=id_suffix,
        model=reply.model or str(request.body["model"]),
        text=reply.text,
        tool_call=request.build_shell_call(reply.command) if reply.command else None,
        input_tokens=body_size // _CHARACTERS_PER_TOKEN,
        output_tokens=1 + output_length // _CHARACTERS_PER_TOKEN,
    )
    payloads = PAYLOAD_BUILDERS_BY_PATH[request.path](completion, request.body)
    if not request.body.get("stream"):
        return web.json_response(payloads.body, headers=headers)
    stream_text = _format_event_stream(payloads.events, request.path)
    return web.Response(text=stream_text, content_type="text/event-stream", headers=headers)


@contextmanager
def serve_mock_provider(
    generate_reply: Callable[[MockRequest], MockReply], port: int = 0, api_key: str | None = None
) -> Iterator[str]:
    """Serve the replies of `generate_reply` on the loopback `port`, and yield the base URL.

    Port 0 selects a free port. If `api_key` is given, a request with any other key receives status 401.
    """
    request_numbers = count(1)

    async def handle_request(http_request: web.Request) -> web.Response:
        raw_body = await http_request.read()
        id_suffix = f"{next(request_numbers):06}"
        request = MockRequest(http_request.path, json.loads(raw_body))
        bearer_token = http_request.headers.get("authorization", "").removeprefix("Bearer ")
        received_key = http_request.headers.get("x-api-key") or bearer_token
        if api_key is None or received_key == api_key:
            reply = generate_reply(request)
        else:
            reply = MockReply(f"incorrect key: {received_key}", status=401)
        return _build_response(request, reply, id_suffix, len(raw_body))

    application = web.Application(client_max_size=limits.MAX_REQUEST_BYTES)
    application.add_routes(web.post(path, handle_request) for path in PAYLOAD_BUILDERS_BY_PATH)
    with serve_application(application, port) as (_, bound_port):
        yield f"http://{LOOPBACK_HOST}:{bound_port}"
