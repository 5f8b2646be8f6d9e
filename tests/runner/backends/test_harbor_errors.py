"""The error that the Harbor executor reports if a trial does not start."""

import pytest

from wmtpub.runner.backends.harbor.harbor_executor import (
    _MAX_OUTPUT_EXCERPT_LENGTH,
    _create_not_started_error,
)

API_KEY = "QWERTY-0123456789"  # shares no character with the rest of the output or with "[key]"


def get_cause(harbor_output, api_key):
    (problem,) = _create_not_started_error(harbor_output.encode(), api_key).problems
    return problem.cause


@pytest.mark.parametrize("key_suffix_length", range(len(API_KEY) + 1))
def test_not_started_error_redacts_key_at_truncation_boundary(key_suffix_length):
    trailing_text = "x" * (_MAX_OUTPUT_EXCERPT_LENGTH - key_suffix_length)
    cause = get_cause(f"invalid key: {API_KEY}{trailing_text}", API_KEY)
    assert set(cause).isdisjoint(API_KEY)
    assert cause.endswith(trailing_text)
    assert len(cause) <= _MAX_OUTPUT_EXCERPT_LENGTH


def test_not_started_error_redacts_key_that_contains_whitespace():
    assert get_cause("invalid key: first  second", "first  second") == "invalid key: [key]"


def test_not_started_error_redacts_nothing_without_key():
    assert get_cause("no such\n  agent\n", "") == "no such agent"
