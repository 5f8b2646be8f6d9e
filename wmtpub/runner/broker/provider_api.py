"""Inspection of the request and response payloads of the OpenAI and Anthropic APIs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from wmtpub.core.protocol.routes import TokenClass
from wmtpub.model.common import UsageDict
from wmtpub.model.user_files import StudyRouteDict
from wmtpub.util import schema_validation
from wmtpub.util.json_types import JsonValue

type Payload = dict[str, JsonValue]  # a JSON object of a provider's API, which may have any shape

CHAT_COMPLETIONS_PATH = "/v1/chat/completions"
RESPONSES_PATH = "/v1/responses"
COMPACT_PATH = "/v1/responses/compact"
MESSAGES_PATH = "/v1/messages"
COUNT_TOKENS_PATH = "/v1/messages/count_tokens"  # this endpoint runs no model
PATHS_BY_API = {
    "openai": (CHAT_COMPLETIONS_PATH, RESPONSES_PATH, COMPACT_PATH),
    "anthropic": (MESSAGES_PATH, COUNT_TOKENS_PATH),
}

_REASONING_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
# A hosted tool runs on the provider's side, where it can reach the network or another attempt's files.
_HOSTED_TOOL_TYPE = re.compile(
    r"web_|mcp|code_(interpreter|execution)|file_search|image_generation|advisor|.*:"
)
_HOSTED_TOOL_KEYS = ("web_search_options", "search_parameters", "mcp_servers", "plugins", "container")
_REROUTING_KEYS = ("models", "fallbacks", "api_base", "base_url")
_CONTEXT_OVERFLOW_MESSAGE = re.compile(
    r"context.(length|window|size)|prompt is too long|request_too_large", re.IGNORECASE
)
_FINAL_EVENT_TYPES = ("message_stop", "response.completed", "response.incomplete", "response.failed", "error")
_TOKEN_COUNT_LIMIT = 10**12


def build_provider_url(route: StudyRouteDict, path: str) -> str:
    """Return the URL of the endpoint `path` on `route`, whose `url` is an API client's base URL."""
    base_url = route["url"].rstrip("/")
    if route["api"] == "anthropic" or not urlsplit(base_url).path:
        return base_url.removesuffix("/v1") + path
    return base_url + path.removeprefix("/v1")


def get_reasoning_effort(route: StudyRouteDict) -> str | None:
    """Return the `reasoning` setting of `route` if it is an effort level that a request can specify."""
    reasoning_setting = route.get("reasoning")
    return reasoning_setting if reasoning_setting in _REASONING_EFFORTS else None


def get_nested_value(value: JsonValue, *path: str | int) -> JsonValue:
    """Return the value at the keys and indexes of `path` in `value`, or None if `path` is absent."""
    for key in path:
        if isinstance(key, str):
            value = value.get(key) if isinstance(value, dict) else None
        else:
            value = value[key] if isinstance(value, list) and key < len(value) else None
    return value


def list_objects(value: JsonValue) -> list[Payload]:
    """Return the JSON objects in the array `value`, or an empty list if `value` is not an array."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _iter_nested_objects(value: JsonValue) -> Iterator[Payload]:
    """Yield every object in `value` except tool calls, whose arguments are the agent's data."""
    if isinstance(value, list):
        for item in value:
            yield from _iter_nested_objects(item)
    elif isinstance(value, dict) and value.get("type") != "tool_use":
        yield value
        yield from _iter_nested_objects(list(value.values()))


def _references_remote_content(body: Payload) -> bool:
    for nested_object in _iter_nested_objects([body.get("messages"), body.get("input"), body.get("system")]):
        if nested_object.get("type") == "url":
            return True
        urls = [
            get_nested_value(nested_object, "image_url", "url"),
            nested_object.get("image_url"),
            nested_object.get("file_url"),
        ]
        if any(isinstance(url, str) and not url.startswith("data:") for url in urls):
            return True
    return False


def list_request_tools(body: Payload) -> list[Payload]:
    """Return the tools that the request `body` declares, at the top level or in nested items."""
    tools = list_objects(body.get("tools"))
    for nested_object in _iter_nested_objects([body.get("input"), body.get("tools")]):
        if "type" in nested_object:
            tools += list_objects(nested_object.get("tools"))
    return tools


def _is_hosted_tool(tool: Payload) -> bool:
    if _HOSTED_TOOL_TYPE.match(str(tool.get("type"))):
        return True
    return str(get_nested_value(tool, "environment", "type")).startswith("container")


def find_rejection_reason(
    route: StudyRouteDict, body: Payload, *, should_check_effort: bool = True
) -> str | None:
    """Return the reason to reject the request `body` on `route`, or None if `body` is allowed.

    With `should_check_effort`, `body` must specify the route's reasoning effort, if `route` defines it.
    """
    if body.get("model") != route["model"] or any(body.get(key) for key in _REROUTING_KEYS):
        return "other-model"
    requested_efforts = (
        body.get("reasoning_effort"),
        get_nested_value(body, "reasoning", "effort"),
        get_nested_value(body, "output_config", "effort"),
    )
    required_effort = get_reasoning_effort(route)
    if should_check_effort and required_effort is not None and required_effort not in requested_efforts:
        return "other-reasoning"
    if body.get("background"):
        return "unmetered"
    if (
        any(_is_hosted_tool(tool) for tool in list_request_tools(body))
        or any(body.get(key) is not None for key in _HOSTED_TOOL_KEYS)
        or _references_remote_content(body)
    ):
        return "hosted-tool"
    return None


def _read_token_counts(usage: Payload, paths_by_token_class: dict[TokenClass, tuple[str, ...]]) -> UsageDict:
    token_counts: UsageDict = {}
    for token_class, path in paths_by_token_class.items():
        token_count = get_nested_value(usage, *path)
        if type(token_count) is int and 0 <= token_count < _TOKEN_COUNT_LIMIT:
            token_counts[token_class] = token_count
    return token_counts


def _subtract_from_total(token_counts: UsageDict, total_key: TokenClass, included_count: int) -> None:
    if total_key in token_counts and token_counts[total_key] >= included_count:
        token_counts[total_key] -= included_count


def normalize_usage(api_name: str, usage: Payload) -> UsageDict:
    """Convert the `usage` object that `api_name` reported to disjoint token classes, omitting invalid counts.

    OpenAI's totals include the cached and reasoning tokens. Anthropic's counts are already disjoint.
    """
    if api_name == "anthropic":
        return _read_token_counts(
            usage,
            {
                "input": ("input_tokens",),
                "cache_read": ("cache_read_input_tokens",),
                "cache_write": ("cache_creation_input_tokens",),
                "output": ("output_tokens",),
            },
        )
    is_chat_completion = "prompt_tokens" in usage
    input_key = "prompt_tokens" if is_chat_completion else "input_tokens"
    output_key = "completion_tokens" if is_chat_completion else "output_tokens"
    token_counts = _read_token_counts(
        usage,
        {
            "input": (input_key,),
            "cache_read": (f"{input_key}_details", "cached_tokens"),
            "cache_write": (f"{input_key}_details", "cache_write_tokens"),
            "output": (output_key,),
            "reasoning": (f"{output_key}_details", "reasoning_tokens"),
        },
    )
    _subtract_from_total(
        token_counts, "input", token_counts.get("cache_read", 0) + token_counts.get("cache_write", 0)
    )
    _subtract_from_total(token_counts, "output", token_counts.get("reasoning", 0))
    return token_counts


def _unwrap_message(event: JsonValue) -> JsonValue:
    for key in ("message", "response"):
        message = get_nested_value(event, key)
        if isinstance(message, dict):
            return message
    return event


def _is_refusal(event: JsonValue, message: JsonValue) -> bool:
    first_choice = get_nested_value(event, "choices", 0)
    if get_nested_value(first_choice, "message", "refusal") or get_nested_value(
        first_choice, "delta", "refusal"
    ):
        return True
    stop_reasons = (
        get_nested_value(message, "stop_reason"),
        get_nested_value(event, "delta", "stop_reason"),
        get_nested_value(first_choice, "finish_reason"),
    )
    if "refusal" in stop_reasons or "content_filter" in stop_reasons:
        return True
    output_parts = _iter_nested_objects(get_nested_value(message, "output"))
    return any(nested_object.get("type") == "refusal" for nested_object in output_parts)


@dataclass
class ResponseSummary:
    """The metadata of one provider response, accumulated from its body or from its stream's events."""

    models: list[str] = field(default_factory=list)
    response_id: str | None = None
    usage: Payload = field(default_factory=dict)
    is_refusal: bool = False
    has_failed: bool = False
    is_context_exceeded: bool = False
    has_ended: bool = False
    is_usage_only: bool = False  # whether the latest event contained only token usage

    def parse_event(self, data: bytes) -> None:
        """Update the summary from `data`, which is a whole response body or the data of one event."""
        try:
            event = schema_validation.parse_strict_json(data)
        except ValueError:
            self.has_ended |= data.strip() == b"[DONE]"
            self.is_usage_only = False
            return
        message = _unwrap_message(event)
        model = get_nested_value(message, "model")
        if isinstance(model, str) and model and model not in self.models:
            self.models.append(model)
        response_id = get_nested_value(message, "id")
        if isinstance(response_id, str) and not self.response_id:
            self.response_id = response_id
        usage = get_nested_value(message, "usage")
        if isinstance(usage, dict):  # counts are cumulative, so each count replaces its previous value
            self.usage |= {key: value for key, value in usage.items() if value is not None}
        self.is_refusal |= _is_refusal(event, message)
        if error := get_nested_value(message, "error"):
            self.has_failed = True
            self.is_context_exceeded |= bool(_CONTEXT_OVERFLOW_MESSAGE.search(str(error)))
        self.has_ended |= get_nested_value(event, "type") in _FINAL_EVENT_TYPES
        self.is_usage_only = bool(usage) and get_nested_value(event, "choices") == []


def extract_event_data(event: bytes) -> bytes:
    """Return the joined `data` fields of the server-sent `event`."""
    data_lines = [line for line in event.splitlines() if line.startswith(b"data:")]
    return b"\n".join(line.removeprefix(b"data:").strip() for line in data_lines)
