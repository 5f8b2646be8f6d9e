"""The broker's HTTP server. Each attempt receives a token that is valid for one route.

The broker never retries, so each request of an agent produces one `call` record.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

import aiohttp
from aiohttp import web

from wmtpub import limits
from wmtpub.model.user_files import StudyRouteDict
from wmtpub.runner.broker.exchange import ProviderExchange, build_error_response, sanitize_line
from wmtpub.runner.broker.grant import GrantActor, RouteGrant, read_api_key
from wmtpub.runner.broker.provider_api import Payload
from wmtpub.study.executor import CallListener, CallReport, RequestGuard
from wmtpub.study.journal import get_current_timestamp
from wmtpub.util import schema_validation
from wmtpub.util.digests import compute_sha256
from wmtpub.util.loopback_server import LOOPBACK_HOST, serve_application

_CONNECT_TIMEOUT_SECONDS = 30
_DRAIN_TIMEOUT_SECONDS = 120  # a request that is in flight when its attempt ends is still billed


def _parse_request_body(raw_body: bytes) -> Payload | None:
    # Duplicate keys are rejected, because the provider might use a different value than the broker checked.
    try:
        body = schema_validation.parse_strict_json(raw_body)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def _create_call(actor: GrantActor, raw_body: bytes) -> CallReport:
    timestamp = get_current_timestamp()
    request_digest = compute_sha256(raw_body)
    if actor == "judge":  # a judge's call never becomes a `call` record, whose `actor` cannot be "judge"
        return {"at": timestamp, "request": request_digest, "received": None}
    return {"at": timestamp, "actor": actor, "request": request_digest, "received": None}


async def _drain_requests(grant: RouteGrant) -> None:
    if not grant.pending_tasks:
        return
    _, timed_out_tasks = await asyncio.wait(grant.pending_tasks, timeout=_DRAIN_TIMEOUT_SECONDS)
    for task in timed_out_tasks:
        task.cancel()
    await asyncio.gather(*timed_out_tasks, return_exceptions=True)


class Broker:
    """A context manager that serves the providers' APIs at the loopback `address`."""

    def __enter__(self) -> Self:
        self._grants_by_token: dict[str, RouteGrant] = {}
        application = web.Application(client_max_size=limits.MAX_REQUEST_BYTES)
        application.router.add_route("*", "/{path:.*}", self._handle_request)
        application.cleanup_ctx.append(self._open_client_session)
        self._exit_stack = ExitStack()
        self._shutdown_lock = threading.Lock()
        self._event_loop, port = self._exit_stack.enter_context(serve_application(application))
        self.address = (LOOPBACK_HOST, port)
        return self

    def __exit__(self, *_: object) -> None:
        with self._shutdown_lock:
            self._exit_stack.close()

    @contextmanager
    def open_grant(
        self,
        route: StudyRouteDict,
        request_guard: RequestGuard,
        on_call: CallListener,
        max_requests: int,
        actor: GrantActor = "worker",
    ) -> Iterator[RouteGrant]:
        """Yield a grant whose token lets `actor` send up to `max_requests` requests on `route`.

        `request_guard` is called before each request and `on_call` after it. On exit the token is revoked,
        every request has been recorded, and an exception from either callback is re-raised.
        """
        grant = RouteGrant(route, request_guard, on_call, max_requests, actor, read_api_key(route))
        self._grants_by_token[grant.token] = grant
        try:
            yield grant
        finally:
            del self._grants_by_token[grant.token]
            self._wait_for_pending_requests(grant)
        if grant.callback_error:
            raise grant.callback_error

    def _wait_for_pending_requests(self, grant: RouteGrant) -> None:
        with self._shutdown_lock:
            if self._event_loop.is_closed():
                return
            drain_future = asyncio.run_coroutine_threadsafe(_drain_requests(grant), self._event_loop)
        with suppress(CancelledError):
            drain_future.result()

    async def _open_client_session(self, _: web.Application) -> AsyncIterator[None]:
        async with aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_TIMEOUT_SECONDS),
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),  # attempts must not share state
        ) as self._client_session:
            yield

    def _find_grant(self, request: web.Request) -> RouteGrant | None:
        bearer_token = request.headers.get("authorization", "").removeprefix("Bearer ")
        header_token = request.headers.get("x-api-key", "")
        return self._grants_by_token.get(bearer_token) or self._grants_by_token.get(header_token)

    async def _handle_request(self, request: web.Request) -> web.StreamResponse:
        grant = self._find_grant(request)
        if grant is None:
            return build_error_response(401, "unknown-token")
        if request.method != "POST":
            if request.path != "/v1/models":
                return build_error_response(404, "other-endpoint")
            model_description = {"id": grant.route["model"], "object": "model", "type": "model"}
            return web.json_response({"object": "list", "data": [model_description], "has_more": False})
        request_task = asyncio.create_task(self._handle_post(grant, request))
        grant.pending_tasks.add(request_task)
        request_task.add_done_callback(grant.pending_tasks.discard)
        return await request_task

    async def _handle_post(self, grant: RouteGrant, request: web.Request) -> web.StreamResponse:
        async with grant.request_semaphore:
            try:
                raw_body = await request.read()
            except web.HTTPRequestEntityTooLarge, web.RequestPayloadError, ConnectionError:
                raw_body = b""
            body = _parse_request_body(raw_body)
            call = _create_call(grant.actor, raw_body)
            if grant.token not in self._grants_by_token:  # revoked while waiting for the semaphore
                return build_error_response(401, "unknown-token")
            if refusal_reason := await grant.check_request(request.path, body):
                await grant.record_call({**call, "received": False, "refused": sanitize_line(refusal_reason)})
                return build_error_response(403, refusal_reason)
            assert body is not None  # `check_request` refuses a malformed body
            exchange = ProviderExchange(grant, request, call)
            return await exchange.forward_request(self._client_session, raw_body, body)
