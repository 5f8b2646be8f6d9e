"""Route drift, receipt, usage, cost and approvals (§4.2, §4.3, §5.1)."""

import pytest

from tests.core.protocol.builders import build_record
from wmtpub.core.protocol import routes
from wmtpub.model.common import UsageDict


def build_approval(tier):
    return build_record(
        "approval", granted="2026-01-02", expires="2026-01-03", tier=tier, covers=routes.APPROVAL_TOPICS
    )


@pytest.mark.parametrize(
    ("call_fields", "expected_drift", "expected_cost"),
    [
        ({"model": "m", "usage": {"input": 10**6, "reasoning": 10**6, "cache_read": 0}}, False, 3),
        ({"usage": {"cache_read": 1}, "status": 500}, True, None),
        ({"status": 400}, False, 0),
        ({"status": 399}, False, None),
        ({"received": False}, False, 0),
        ({"received": None}, False, None),
    ],
)
def test_call_fields_determine_route_drift_and_cost(call_fields, expected_drift, expected_cost):
    route = build_record("route", resolved_model="m", prices={"input": 1, "output": 2})
    call = build_record("call", build_record("attempt"), route, **({"received": True} | call_fields))
    assert routes.has_route_drift(call) == expected_drift
    assert routes.compute_call_cost(call) == expected_cost


@pytest.mark.parametrize(("input_tokens", "expected"), [(0, True), (1, False)])
def test_is_unreceived_is_false_if_any_tokens_were_used(input_tokens, expected):
    call = build_record("call", received=False, usage={"input": input_tokens, "output": 0})
    assert routes.is_unreceived(call) == expected


def test_sum_if_all_known_is_none_for_unknown_or_empty_input():
    assert routes.sum_if_all_known([1, 2]) == 3
    assert routes.sum_if_all_known([1, None]) is None
    assert routes.sum_if_all_known([]) is None


def test_sum_usage_separates_token_classes():
    assert routes.sum_usage([{"input": 1}, {"output": 2}]) == {"input": 1, "output": 2}


def test_sum_usage_is_none_for_unknown_or_empty_input():
    assert routes.sum_usage([{"input": 1}, None]) is None
    assert routes.sum_usage([]) is None


def test_token_classes_match_usage_schema():
    assert list(routes.TOKEN_CLASSES) == sorted(UsageDict.__annotations__)


@pytest.mark.parametrize(
    ("date", "expected"),
    [("2026-01-01", False), ("2026-01-02", True), ("2026-01-03", True), ("2026-01-04", False)],
)
def test_approval_is_valid_from_grant_date_to_expiry_date_inclusive(date, expected):
    assert routes.is_approval_valid(build_approval("internal"), date, "internal") == expected


def test_corpus_tier_is_that_of_least_permissive_route():
    public_approval = build_approval("public")
    internal_approval = build_approval("internal")
    assert routes.compute_corpus_tier([[public_approval, internal_approval]]) == "internal"
    assert routes.compute_corpus_tier([[public_approval], [internal_approval]]) == "public"
