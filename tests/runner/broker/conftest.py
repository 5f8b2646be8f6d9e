"""Fixtures of the broker tests."""

from contextlib import ExitStack

import pytest

from tests.support.live import API_KEY_VARIABLE, FAKE_API_KEY
from wmtpub.runner.broker.server import Broker


@pytest.fixture(scope="module")
def broker():
    with Broker() as running_broker:
        yield running_broker


@pytest.fixture
def broker_url(broker):
    return "http://{}:{}".format(*broker.address)


@pytest.fixture
def open_grant(broker, monkeypatch):
    """Yield a function that opens a grant for the provider at `url`. The grant is closed after the test."""
    monkeypatch.setenv(API_KEY_VARIABLE, FAKE_API_KEY)
    with ExitStack() as exit_stack:

        def open_route_grant(url, request_guard=lambda: None, on_call=lambda call: None, **route_overrides):
            route = {"url": url, "api": "openai", "model": "m", "key_env": API_KEY_VARIABLE} | route_overrides
            return exit_stack.enter_context(
                broker.open_grant(route, request_guard, on_call, max_requests=1000)
            )

        yield open_route_grant
