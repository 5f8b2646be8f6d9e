"""Parsing of provider payloads, and construction of provider URLs."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmtpub.runner.broker import provider_api


@pytest.mark.parametrize(
    ("api", "usage", "expected"),
    [
        (
            "openai",
            {
                "prompt_tokens": 100,
                "prompt_tokens_details": {"cached_tokens": 60},
                "completion_tokens": 30,
                "completion_tokens_details": {"reasoning_tokens": 20},
            },
            {"input": 40, "cache_read": 60, "output": 10, "reasoning": 20},
        ),
        (
            "openai",
            {"input_tokens": 9, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 2},
            {"input": 5, "cache_read": 4, "output": 2},
        ),
        (
            "anthropic",
            {
                "input_tokens": 5,
                "cache_read_input_tokens": 60,
                "cache_creation_input_tokens": 7,
                "output_tokens": 2,
            },
            {"input": 5, "cache_read": 60, "cache_write": 7, "output": 2},
        ),
        ("openai", {"prompt_tokens": -1, "completion_tokens": "3"}, {}),
    ],
)
def test_normalize_usage_returns_disjoint_token_classes(api, usage, expected):
    assert provider_api.normalize_usage(api, usage) == expected


def test_parse_event_replaces_earlier_token_counts():
    summary = provider_api.ResponseSummary()
    summary.parse_event(
        b'{"type": "message_start", "message": {"usage": {"input_tokens": 5, "output_tokens": 1}}}'
    )
    for token_count in (4, 9):
        delta_event = {"type": "message_delta", "delta": {"stop_reason": "refusal"}}
        summary.parse_event(
            json.dumps(delta_event | {"usage": {"input_tokens": None, "output_tokens": token_count}}).encode()
        )
    assert provider_api.normalize_usage("anthropic", summary.usage) == {"input": 5, "output": 9}
    assert summary.is_refusal
    assert not summary.has_ended


@pytest.mark.parametrize(
    ("api", "url", "expected"),
    [
        ("openai", "https://a.test/v1/", "https://a.test/v1/chat/completions"),
        ("openai", "https://a.test", "https://a.test/v1/chat/completions"),
        ("openai", "https://a.test/v1beta/openai", "https://a.test/v1beta/openai/chat/completions"),
        ("anthropic", "https://a.test", "https://a.test/v1/messages"),
        ("anthropic", "https://a.test/gateway/v1", "https://a.test/gateway/v1/messages"),
    ],
)
def test_build_provider_url_matches_vendor_clients(api, url, expected):
    path = provider_api.CHAT_COMPLETIONS_PATH if api == "openai" else provider_api.MESSAGES_PATH
    assert provider_api.build_provider_url({"api": api, "url": url}, path) == expected


PAYLOAD_KEYS = [
    "type",
    "model",
    "usage",
    "choices",
    "message",
    "response",
    "error",
    "output",
    "tools",
    "messages",
]
JSON_VALUES = st.recursive(
    st.none() | st.integers(-1, 1) | st.sampled_from(["", "m", "url"]),
    lambda child_values: (
        st.lists(child_values, max_size=2)
        | st.dictionaries(st.sampled_from(PAYLOAD_KEYS), child_values, max_size=4)
    ),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(PAYLOAD_KEYS), JSON_VALUES, max_size=4))
def test_payload_inspection_accepts_json_of_any_shape(body):
    summary = provider_api.ResponseSummary()
    summary.parse_event(json.dumps(body).encode())
    assert all(isinstance(model, str) for model in summary.models)
    assert provider_api.find_rejection_reason({"model": "m"}, body | {"model": "m"}) in (None, "hosted-tool")
