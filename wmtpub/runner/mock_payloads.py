"""The mock provider's response payloads for the Chat Completions, Responses and Messages APIs."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from wmtpub.runner.broker import provider_api
from wmtpub.runner.broker.provider_api import Payload


class MockToolCall(NamedTuple):
    """A call of the tool `name`. `arguments` is a string for a tool that takes free-form input."""

    name: str
    arguments: Payload | str


@dataclass(frozen=True)
class MockCompletion:
    """The content of one response, independent of the API."""

    id_suffix: str
    model: str
    text: str
    tool_call: MockToolCall | None
    input_tokens: int
    output_tokens: int


class MockPayloads(NamedTuple):
    """One response in both forms: a single `body`, and the `events` of a stream."""

    body: Payload
    events: list[Payload]


def _build_chat_payloads(completion: MockCompletion, request_body: Payload) -> MockPayloads:
    message: Payload = {"role": "assistant", "content": completion.text}
    if tool_call := completion.tool_call:
        function_fields = {"name": tool_call.name, "arguments": json.dumps(tool_call.arguments)}
        message["tool_calls"] = [
            {
                "index": 0,
                "id": f"call_{completion.id_suffix}",
                "type": "function",
                "function": function_fields,
            }
        ]
    finish_reason = "tool_calls" if tool_call else "stop"
    usage = {
        "prompt_tokens": completion.input_tokens,
        "completion_tokens": completion.output_tokens,
        "total_tokens": completion.input_tokens + completion.output_tokens,
    }
    response_fields: Payload = {
        "id": f"chatcmpl-{completion.id_suffix}",
        "object": "chat.completion",
        "created": 0,
        "model": completion.model,
    }
    chunk_fields: Payload = {**response_fields, "object": "chat.completion.chunk"}
    events: list[Payload] = [
        {**chunk_fields, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk_fields, "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]},
    ]
    if provider_api.get_nested_value(request_body, "stream_options", "include_usage"):
        events.append({**chunk_fields, "choices": [], "usage": usage})
    choice: Payload = {"index": 0, "message": message, "finish_reason": finish_reason}
    return MockPayloads({**response_fields, "choices": [choice], "usage": usage}, events)


def _build_tool_call_item(tool_call: MockToolCall, id_suffix: str) -> Payload:
    common_fields = {
        "name": tool_call.name,
        "id": f"fc_{id_suffix}",
        "call_id": f"call_{id_suffix}",
        "status": "completed",
    }
    if isinstance(tool_call.arguments, str):
        return {"type": "custom_tool_call", "input": tool_call.arguments, **common_fields}
    return {"type": "function_call", "arguments": json.dumps(tool_call.arguments), **common_fields}


def _build_responses_payloads(completion: MockCompletion, request_body: Payload) -> MockPayloads:
    message_id = f"msg_{completion.id_suffix}"
    text_part: Payload = {"type": "output_text", "text": completion.text, "annotations": []}
    message: Payload = {"type": "message", "id": message_id, "role": "assistant", "content": [text_part]}
    output_items: list[Payload] = [{**message, "status": "completed"}]
    if completion.tool_call:
        output_items.append(_build_tool_call_item(completion.tool_call, completion.id_suffix))
    usage = {
        "input_tokens": completion.input_tokens,
        "output_tokens": completion.output_tokens,
        "total_tokens": completion.input_tokens + completion.output_tokens,
    }
    response_fields: Payload = {
        "id": f"resp_{completion.id_suffix}",
        "object": "response",
        "created_at": 0,
        "model": completion.model,
        "output": [],
    }
    body: Payload = {**response_fields, "status": "completed", "output": output_items, "usage": usage}
    part_indexes: Payload = {"item_id": message_id, "output_index": 0, "content_index": 0}
    events: list[Payload] = [
        {"type": "response.created", "response": {**response_fields, "status": "in_progress"}},
        {"type": "response.output_item.added", "output_index": 0, "item": {**message, "content": []}},
        {"type": "response.content_part.added", "part": {**text_part, "text": ""}, **part_indexes},
        {"type": "response.output_text.delta", "delta": completion.text, "logprobs": [], **part_indexes},
    ]
    for index, item in enumerate(output_items):
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": "response.completed", "response": body})
    return MockPayloads(body, [{**event, "sequence_number": index} for index, event in enumerate(events)])


def _build_block_events(index: int, empty_block: Payload, delta: Payload) -> list[Payload]:
    return [
        {"type": "content_block_start", "index": index, "content_block": empty_block},
        {"type": "content_block_delta", "index": index, "delta": delta},
        {"type": "content_block_stop", "index": index},
    ]


def _build_messages_payloads(completion: MockCompletion, request_body: Payload) -> MockPayloads:
    response_fields: Payload = {
        "id": f"msg_{completion.id_suffix}",
        "type": "message",
        "role": "assistant",
        "model": completion.model,
        "content": [],
    }
    usage = {"input_tokens": completion.input_tokens, "output_tokens": completion.output_tokens}
    content_blocks: list[Payload] = [{"type": "text", "text": completion.text}]
    events: list[Payload] = [
        {"type": "message_start", "message": {**response_fields, "usage": {**usage, "output_tokens": 1}}},
        *_build_block_events(
            0, {"type": "text", "text": ""}, {"type": "text_delta", "text": completion.text}
        ),
    ]
    if tool_call := completion.tool_call:
        tool_use: Payload = {
            "type": "tool_use",
            "id": f"toolu_{completion.id_suffix}",
            "name": tool_call.name,
            "input": tool_call.arguments,
        }
        content_blocks.append(tool_use)
        delta: Payload = {"type": "input_json_delta", "partial_json": json.dumps(tool_call.arguments)}
        events += _build_block_events(1, {**tool_use, "input": {}}, delta)
    stop_fields: Payload = {"stop_reason": "tool_use" if tool_call else "end_turn", "stop_sequence": None}
    events += [
        {"type": "message_delta", "delta": stop_fields, "usage": {"output_tokens": completion.output_tokens}},
        {"type": "message_stop"},
    ]
    return MockPayloads({**response_fields, **stop_fields, "content": content_blocks, "usage": usage}, events)


# Each builder takes the completion and the body of the corresponding request.
PAYLOAD_BUILDERS_BY_PATH: dict[str, Callable[[MockCompletion, Payload], MockPayloads]] = {
    provider_api.CHAT_COMPLETIONS_PATH: _build_chat_payloads,
    provider_api.RESPONSES_PATH: _build_responses_payloads,
    provider_api.MESSAGES_PATH: _build_messages_payloads,
}
