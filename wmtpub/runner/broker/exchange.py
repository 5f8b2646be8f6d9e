"""Forwarding of one request to a provider, and metering of its response."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web

from wmtpub.runner.broker import provider_api
from wmtpub.runner.broker.grant import RouteGrant
from wmtpub.study.executor import CallReport
from wmtpub.util.loopback_server import LOOPBACK_HOST
from wmtpub.util.text import escape_unprintable

UNRESOLVED_MODEL = "(unresolved)"  # recorded for a complete response without a model name

_REQUEST_HEADER_ALLOWLIST = ("accept", "anthropic-version", "anthropic-beta", "openai-beta", "user-agent")
_RESPONSE_HEADER_ALLOWLIST = ("content-type", "retry-after", "retry-after-ms", "request-id", "x-request-id")
_OVERLOADED_STATUSES = (503, 529)
_ERRORS_BEFORE_SENDING = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
    aiohttp.ClientHttpProxyError,
)
_MIN_REDACTED_KEY_LENGTH = 8  # a shorter key could match ordinary text
_MAX_FIELD_LENGTH = 200


def build_error_response(status: int, reason: str) -> web.Response:
    """Return an error response with `status` and `reason`, in a format that both vendors' clients parse."""
    error_fields = {
        "type": "permission_error" if status < 500 else "api_error",
        "code": reason,
        "message": f"wmtpub broker: {reason}",
    }
    return web.json_response({"type": "error", "error": error_fields}, status=status)


def sanitize_line(text: str) -> str:
    """Escape and truncate the untrusted `text` for use as a field of a call record."""
    return escape_unprintable(text)[:_MAX_FIELD_LENGTH]


def _infer_received(status: int) -> bool | None:
    """Return whether a model received a request that was answered with `status`, or None if unknown."""
    is_server_error = status >= HTTPStatus.INTERNAL_SERVER_ERROR
    if status == HTTPStatus.REQUEST_TIMEOUT or (is_server_error and status not in _OVERLOADED_STATUSES):
        return None
    return status < HTTPStatus.MULTIPLE_CHOICES


def _find_proxy(url: str) -> str | None:
    url_parts = urlsplit(url)
    host = "" if url_parts.hostname is None else url_parts.hostname
    if host in (LOOPBACK_HOST, "localhost") or proxy_bypass(host):
        return None
    return getproxies().get(url_parts.scheme)


def _is_chat_stream_without_usage(path: str, body: provider_api.Payload) -> bool:
    if path != provider_api.CHAT_COMPLETIONS_PATH or not body.get("stream"):
        return False
    return provider_api.get_nested_value(body, "stream_options", "include_usage") is not True


def _encode_with_usage_option(body: provider_api.Payload) -> bytes:
    stream_options = body.get("stream_options")
    if not isinstance(stream_options, dict):
        stream_options = {}
    return json.dumps({**body, "stream_options": {**stream_options, "include_usage": True}}).encode()


class ProviderExchange:
    """Forwards `request` under `grant`, and completes and records its `call`."""

    def __init__(self, grant: RouteGrant, request: web.Request, call: CallReport) -> None:
        self._grant = grant
        self._request = request
        self._call = call
        self._response_summary = provider_api.ResponseSummary()
        self._start_time = time.monotonic()
        self._is_recorded = False

    async def forward_request(
        self, session: aiohttp.ClientSession, raw_body: bytes, body: provider_api.Payload
    ) -> web.StreamResponse:
        """Send `raw_body`, whose parsed form is `body`, over `session`, and return the agent's response."""
        # A chat stream reports usage only on request. Usage that the broker requests is not forwarded.
        should_hide_usage = _is_chat_stream_without_usage(self._request.path, body)
        if should_hide_usage:
            raw_body = _encode_with_usage_option(body)
        url = provider_api.build_provider_url(self._grant.route, self._request.path)
        headers = self._build_request_headers()
        proxy_url = _find_proxy(url)
        try:
            async with session.post(
                url, data=raw_body, headers=headers, allow_redirects=False, proxy=proxy_url
            ) as upstream_response:
                return await self._relay_response(upstream_response, should_hide_usage)
        except (aiohttp.ClientError, TimeoutError) as error:
            if isinstance(error, _ERRORS_BEFORE_SENDING):
                self._call["received"] = False
            self._response_summary.has_failed = True
            return build_error_response(502, "provider-unreachable")
        finally:
            await self._record_call()

    def _build_request_headers(self) -> dict[str, str]:
        agent_headers = self._request.headers
        headers = {name: agent_headers[name] for name in _REQUEST_HEADER_ALLOWLIST if name in agent_headers}
        headers["content-type"] = "application/json"
        if api_key := self._grant.api_key:
            if self._grant.route["api"] == "anthropic":
                headers["x-api-key"] = api_key
            else:
                headers["authorization"] = f"Bearer {api_key}"
        return headers

    async def _relay_response(
        self, upstream_response: aiohttp.ClientResponse, should_hide_usage: bool
    ) -> web.StreamResponse:
        self._call["status"] = upstream_response.status
        self._call["received"] = _infer_received(upstream_response.status)
        request_id = upstream_response.headers.get("x-request-id") or upstream_response.headers.get(
            "request-id"
        )
        if request_id:
            self._call["request_id"] = request_id
        headers = {
            name: upstream_response.headers[name]
            for name in _RESPONSE_HEADER_ALLOWLIST
            if name in upstream_response.headers
        }
        if upstream_response.content_type == "text/event-stream":
            response = web.StreamResponse(status=upstream_response.status, headers=headers)
            await self._relay_stream(upstream_response, response, should_hide_usage)
            return response
        content = self._redact_api_key(await upstream_response.read())
        self._response_summary.parse_event(content)
        self._response_summary.has_ended = True
        return web.Response(status=upstream_response.status, body=content, headers=headers)

    async def _relay_stream(
        self, upstream_response: aiohttp.ClientResponse, response: web.StreamResponse, should_hide_usage: bool
    ) -> None:
        """Copy `upstream_response` to `response`, without usage-only events if `should_hide_usage`.

        The usage event is the last event, so reading continues if the agent disconnects.
        """
        with suppress(ConnectionError):
            await response.prepare(self._request)
        try:
            async for event in self._iter_events(upstream_response):
                self._response_summary.parse_event(provider_api.extract_event_data(event))
                if self._response_summary.has_ended:
                    await self._record_call()
                if not (should_hide_usage and self._response_summary.is_usage_only):
                    with suppress(ConnectionError):
                        await response.write(event)
        except aiohttp.ClientError:
            self._response_summary.has_failed = True
            await self._record_call()
            if self._request.transport:
                self._request.transport.abort()  # a truncated stream must fail in the agent's client

    async def _iter_events(self, upstream_response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        partial_event = b""
        async for chunk in upstream_response.content.iter_any():
            buffer = (partial_event + chunk).replace(b"\r\n", b"\n")
            *events, partial_event = buffer.split(b"\n\n")
            for event in events:
                yield self._redact_api_key(event) + b"\n\n"
        if partial_event.strip():
            yield self._redact_api_key(partial_event) + b"\n\n"

    def _redact_api_key(self, data: bytes) -> bytes:
        """Remove the API key from `data`, since some providers quote it in error messages."""
        api_key = self._grant.api_key.encode()
        return data.replace(api_key, b"[key]") if len(api_key) >= _MIN_REDACTED_KEY_LENGTH else data

    async def _record_call(self) -> None:
        """Record the call once, before the response ends, so that the next budget check counts it."""
        if self._is_recorded:
            return
        self._is_recorded = True
        if self._request.path == provider_api.COUNT_TOKENS_PATH:
            return
        call = self._call
        route = self._grant.route
        call["seconds"] = round(time.monotonic() - self._start_time, 3)
        request_id = call.get("request_id") or self._response_summary.response_id
        if request_id:
            call["request_id"] = sanitize_line(request_id)
        if usage := provider_api.normalize_usage(route["api"], self._response_summary.usage):
            call["usage"] = usage
        expected_model = route.get("resolved_model", route["model"])
        if model := self._select_recorded_model(expected_model):
            call["model"] = sanitize_line(model)
            if call["model"] != expected_model:
                self._grant.has_drifted = True
        self._grant.last_response = self._response_summary
        await self._grant.record_call(call)

    def _select_recorded_model(self, expected_model: str) -> str | None:
        """Return the response's model name, preferring a name that differs from `expected_model`."""
        summary = self._response_summary
        if summary.models:
            return next((model for model in summary.models if model != expected_model), expected_model)
        is_complete = self._call["received"] and summary.has_ended and not summary.has_failed
        if is_complete and self._request.path != provider_api.COMPACT_PATH:
            return UNRESOLVED_MODEL
        return None
