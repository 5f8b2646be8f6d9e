"""The authorization of one attempt to use one route, and the calls made under it."""

import asyncio
import os
import secrets
from dataclasses import dataclass, field
from typing import Literal

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.model.user_files import StudyRouteDict
from wmtpub.runner.broker import provider_api
from wmtpub.study.executor import CallListener, CallReport, RequestGuard

API_KEY_MISSING = ProblemCode(
    "broker.no-key", "Set that environment variable to the provider's API key.", "5.2"
)

type GrantActor = Literal["worker", "planner", "advisor", "judge"]

_TOKEN_BYTES = 24
_MAX_RECORDED_REFUSALS = 100  # per attempt, so that an agent cannot flood the ledger
_MAX_CONCURRENT_REQUESTS = 8  # per attempt, because requests in flight can exceed the budget


def read_api_key(route: StudyRouteDict) -> str:
    """Return the API key of `route` from the environment, or "" if the route has no `key_env`.

    Raise `InputError` if the variable is unset or its value is not printable ASCII.
    """
    if "key_env" not in route:
        return ""
    api_key = os.environ.get(route["key_env"], "").strip()
    if api_key and api_key.isascii() and api_key.isprintable():
        return api_key
    actual_description = "non-ASCII or unprintable characters" if api_key else "an unset or empty variable"
    cause = f"invalid API key: expected printable ASCII text, got {actual_description}"
    raise InputError(API_KEY_MISSING.create_problem(Location(route["key_env"]), cause))


@dataclass
class RouteGrant:
    """The state of one `token`, which authorizes up to `max_requests` requests on `route`."""

    route: StudyRouteDict
    request_guard: RequestGuard
    on_call: CallListener
    max_requests: int
    actor: GrantActor
    api_key: str = field(repr=False)
    token: str = field(default_factory=lambda: "wmtpub-" + secrets.token_hex(_TOKEN_BYTES), repr=False)
    calls: list[CallReport] = field(default_factory=list)
    last_response: provider_api.ResponseSummary = field(default_factory=provider_api.ResponseSummary)
    halt_reason: str | None = None  # the first refusal reason that `request_guard` returned
    has_drifted: bool = False  # whether a response reported a model that differs from the route's model
    request_count: int = 0
    callback_error: Exception | None = None  # raised by `request_guard` or `on_call`
    pending_tasks: set[asyncio.Task[object]] = field(default_factory=set)
    request_semaphore: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(_MAX_CONCURRENT_REQUESTS)
    )

    async def check_request(self, path: str, body: provider_api.Payload | None) -> str | None:
        """Return the reason to refuse a request for `path`, or None to allow it.

        `body` is None if the request's body is not a JSON object.
        """
        if path not in provider_api.PATHS_BY_API[self.route["api"]]:
            return "other-endpoint"
        if body is None:
            return "malformed-request"
        is_model_request = path != provider_api.COUNT_TOKENS_PATH
        if rejection_reason := provider_api.find_rejection_reason(
            self.route, body, should_check_effort=is_model_request
        ):
            return rejection_reason
        try:
            if not self.halt_reason:
                guard_reason = await asyncio.to_thread(self.request_guard)
                if guard_reason:  # None must not overwrite the reason from a concurrent request
                    self.halt_reason = guard_reason
        except Exception as error:
            self.callback_error = error
        if self.callback_error:
            return "ledger-unavailable"
        if self.halt_reason:
            return self.halt_reason
        if self.has_drifted:
            return "route-drift"
        self.request_count += 1
        return "request-limit" if self.request_count > self.max_requests else None

    async def record_call(self, call: CallReport) -> None:
        """Store `call` and pass it to `on_call`. If `on_call` raises, all later requests are refused."""
        if "refused" in call:
            refusal_count = sum("refused" in earlier_call for earlier_call in self.calls)
            if refusal_count >= _MAX_RECORDED_REFUSALS:
                return
        self.calls.append(call)
        try:
            await asyncio.to_thread(self.on_call, call)
        except Exception as error:
            self.callback_error = error
