"""The broker's authorization, forwarding and metering of requests."""

import asyncio
import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import requests
from aiohttp import web

from tests.support.live import API_KEY_VARIABLE, FAKE_API_KEY, check_record
from tests.support.network import reserve_closed_port
from wmtpub.errors import InputError
from wmtpub.runner.mock_provider import MockReply, serve_mock_provider
from wmtpub.util.loopback_server import serve_application

REQUEST_BODY = {"model": "m", "messages": [{"role": "user", "content": "Hello."}]}


@pytest.fixture
def post_request(broker_url):
    """Return a function that posts a request to the broker with a grant's token."""

    def post(grant, body=REQUEST_BODY, path="/v1/chat/completions", extra_headers=None, **options):
        raw_body = body if isinstance(body, bytes) else json.dumps(body)
        headers = {"authorization": f"Bearer {grant.token}"} | (extra_headers or {})
        return requests.post(broker_url + path, raw_body, headers=headers, timeout=20, **options)

    return post


@pytest.fixture
def provider():
    """Yield a mock provider's `url` and the `requests` that it has received."""
    received_requests = []

    def generate_reply(request):
        received_requests.append(request)
        return MockReply("Hello.")

    with serve_mock_provider(generate_reply, api_key=FAKE_API_KEY) as url:
        yield SimpleNamespace(url=url, requests=received_requests)


@contextmanager
def serve_handler(handle_request):
    application = web.Application()
    application.router.add_post("/{path:.*}", handle_request)
    with serve_application(application) as (_, port):
        yield f"http://127.0.0.1:{port}"


def build_body_with_parts(*content_parts):
    return REQUEST_BODY | {"messages": [{"role": "user", "content": list(content_parts)}]}


@pytest.mark.parametrize(
    ("body", "expected_reason"),
    [
        (REQUEST_BODY | {"model": "larger"}, "other-model"),
        (REQUEST_BODY | {"models": ["larger"]}, "other-model"),
        (REQUEST_BODY | {"background": True}, "unmetered"),
        (REQUEST_BODY | {"tools": [{"type": "web_search_20250305"}]}, "hosted-tool"),
        (REQUEST_BODY | {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}, "hosted-tool"),
        (REQUEST_BODY | {"web_search_options": {}}, "hosted-tool"),
        (
            build_body_with_parts({"type": "image_url", "image_url": {"url": "https://example.test/a"}}),
            "hosted-tool",
        ),
        (build_body_with_parts({"type": "document", "source": {"type": "url", "url": "x"}}), "hosted-tool"),
        (b'{"model": "larger", "model": "m"}', "malformed-request"),
        (b"[1]", "malformed-request"),
    ],
)
def test_broker_refuses_request_outside_frozen_route(
    open_grant, post_request, provider, body, expected_reason
):
    grant = open_grant(provider.url)
    assert post_request(grant, body).status_code == 403
    assert [(call["refused"], call["received"]) for call in grant.calls] == [(expected_reason, False)]
    check_record("call", grant.calls[0])
    assert provider.requests == []


def test_broker_allows_urls_that_reference_no_remote_content(open_grant, post_request, provider):
    image_part = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    tool_use = {"type": "tool_use", "input": {"type": "url", "file_url": "x"}}
    response = post_request(open_grant(provider.url), build_body_with_parts(image_part, tool_use))
    assert response.status_code == 200


def test_broker_enforces_reasoning_effort(open_grant, post_request, provider):
    grant = open_grant(provider.url, reasoning="high")
    post_request(grant)
    post_request(grant, REQUEST_BODY | {"reasoning_effort": "low"})
    post_request(grant, REQUEST_BODY | {"reasoning_effort": "high"})
    refusal_reasons = [call.get("refused") for call in grant.calls]
    assert refusal_reasons == ["other-reasoning", "other-reasoning", None]


def test_broker_refuses_unknown_endpoint(open_grant, post_request, provider):
    grant = open_grant(provider.url, reasoning="high")
    post_request(grant, path="/v1/files")
    assert [call.get("refused") for call in grant.calls] == ["other-endpoint"]


def test_open_grant_revokes_token_on_exit(broker, post_request, provider):
    route = {"url": provider.url, "api": "openai", "model": "m"}
    with broker.open_grant(route, lambda: None, lambda call: None, max_requests=9) as grant:
        pass
    assert post_request(grant).status_code == 401
    assert grant.calls == []


@pytest.mark.parametrize("is_streaming", [False, True])
def test_broker_records_call_before_checking_next_request(open_grant, post_request, provider, is_streaming):
    calls = []
    grant = open_grant(provider.url, lambda: "budget" if calls else None, calls.append)
    status_codes = [
        post_request(grant, REQUEST_BODY | {"stream": is_streaming}).status_code for _ in range(3)
    ]
    assert status_codes == [200, 403, 403]
    assert len(provider.requests) == 1


@pytest.mark.parametrize("is_streaming", [False, True])
def test_broker_refuses_requests_after_route_drift(open_grant, post_request, is_streaming):
    with serve_mock_provider(lambda request: MockReply("Hello.", model="m-mini")) as url:
        grant = open_grant(url, resolved_model="m-2027")
        for _ in range(2):
            post_request(grant, REQUEST_BODY | {"stream": is_streaming})
    models_and_refusals = [(call.get("model"), call.get("refused")) for call in grant.calls]
    assert models_and_refusals == [("m-mini", None), (None, "route-drift")]


def test_broker_records_response_without_model_as_unresolved(open_grant, post_request):
    async def handle_request(request):
        return web.json_response({"choices": []})

    with serve_handler(handle_request) as url:
        grant = open_grant(url)
        post_request(grant)
    assert grant.calls[0]["model"] == "(unresolved)"


@pytest.fixture
def key_echo_exchange(open_grant, post_request):
    """Return the `grant`, `response` and `upstream_headers` of a request whose provider echoes the key."""
    upstream_headers = {}

    async def handle_request(request):
        upstream_headers.update({name.lower(): value for name, value in request.headers.items()})
        headers = {"location": "/else", "x-key": FAKE_API_KEY}
        return web.Response(status=307, text=f"bad key {FAKE_API_KEY}", headers=headers)

    with serve_handler(handle_request) as url:
        grant = open_grant(url)
        response = post_request(grant, extra_headers={"openai-project": "other"}, allow_redirects=False)
    return SimpleNamespace(grant=grant, response=response, upstream_headers=upstream_headers)


def test_broker_removes_api_key_from_response(key_echo_exchange):
    response = key_echo_exchange.response
    assert (response.status_code, response.text) == (307, "bad key [key]")
    assert FAKE_API_KEY not in str(response.headers)


def test_broker_replaces_token_with_api_key(key_echo_exchange):
    assert key_echo_exchange.upstream_headers["authorization"] == f"Bearer {FAKE_API_KEY}"
    assert key_echo_exchange.grant.token not in str(key_echo_exchange.upstream_headers)


def test_broker_drops_unlisted_request_headers(key_echo_exchange):
    assert "openai-project" not in key_echo_exchange.upstream_headers


def test_broker_records_refused_connection_as_not_received(open_grant, post_request):
    with reserve_closed_port() as address:
        grant = open_grant(f"http://{address}")
        assert post_request(grant).status_code == 502
    assert grant.calls[0]["received"] is False


def test_broker_records_lost_connection_as_unknown_without_retrying(open_grant, post_request):
    received_bodies = []

    async def handle_request(request):
        received_bodies.append(await request.read())
        if len(received_bodies) > 1:  # the connection is reused now, so an HTTP library might retry
            request.transport.abort()
        return web.json_response({"model": "m"})

    with serve_handler(handle_request) as url:
        grant = open_grant(url)
        assert [post_request(grant).status_code for _ in range(2)] == [200, 502]
    assert len(received_bodies) == 2
    _, aborted_call = grant.calls
    assert aborted_call["received"] is None


@pytest.mark.parametrize(
    ("disconnecting_side", "expected_usage"), [("agent", {"input": 7, "output": 3}), ("provider", None)]
)
def test_broker_records_call_after_disconnect_during_stream(
    broker, post_request, disconnecting_side, expected_usage
):
    first_event_received = threading.Event()

    async def handle_request(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for chunk in (b'data: {"model": "m"}\r', b"\n\r", b"\n"):
            await response.write(chunk)
        await asyncio.to_thread(first_event_received.wait, 20)
        if disconnecting_side == "provider":
            request.transport.abort()
            return response
        await asyncio.sleep(0.05)
        await response.write(
            b'data: {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}\n\n'
        )
        await response.write(b"data: [DONE]\n\n")
        return response

    calls = []
    with (
        serve_handler(handle_request) as url,
        broker.open_grant(
            {"url": url, "api": "openai", "model": "m"}, lambda: None, calls.append, max_requests=9
        ) as grant,
    ):
        response = post_request(grant, REQUEST_BODY | {"stream": True}, stream=True)
        lines = response.iter_lines(chunk_size=1)
        assert next(lines) == b'data: {"model": "m"}'
        if disconnecting_side == "agent":
            response.close()
            first_event_received.set()
        else:
            first_event_received.set()
            with pytest.raises(requests.RequestException):
                list(lines)
    (call,) = calls
    assert call["received"] is True
    assert call.get("usage") == expected_usage


def test_broker_stops_forwarding_after_on_call_raises(broker, post_request, provider, monkeypatch):
    def raise_disk_full(call):
        raise OSError("No space left on device")

    monkeypatch.setenv(API_KEY_VARIABLE, FAKE_API_KEY)
    route = {"url": provider.url, "api": "openai", "model": "m", "key_env": API_KEY_VARIABLE}
    with (
        pytest.raises(OSError, match="No space"),
        broker.open_grant(route, lambda: None, raise_disk_full, max_requests=9) as grant,
    ):
        for _ in range(3):
            post_request(grant)
    assert len(provider.requests) == 1


def test_open_grant_names_unset_key_variable(open_grant, provider):
    with pytest.raises(InputError, match="UNSET_API_KEY"):
        open_grant(provider.url, key_env="UNSET_API_KEY")
