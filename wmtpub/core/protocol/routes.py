"""Route identity (§4.2), usage and its cost (§4.3), and approvals (§5.1)."""

from collections.abc import Iterable, Mapping, Sequence
from http import HTTPStatus
from typing import Literal

from wmtpub.core.stats.exact import Exact, divide_exact, sum_exact, to_exact
from wmtpub.model import record_types
from wmtpub.model.common import UsageDict
from wmtpub.model.enums import DataTier
from wmtpub.model.record import Record, filter_records
from wmtpub.model.records import ApprovalFields, AttemptFields, CallFields, CandidateFields, RouteFields

type TokenClass = Literal["cache_read", "cache_write", "input", "output", "reasoning", "unclassified"]

TOKEN_CLASSES: tuple[TokenClass, ...] = (
    "cache_read",
    "cache_write",
    "input",
    "output",
    "reasoning",
    "unclassified",
)
DATA_TIERS = tuple(DataTier)  # in ascending order of sensitivity
APPROVAL_TOPICS = (
    "training-use",
    "retention",
    "abuse-review",
    "caching",
    "telemetry",
    "regional-processing",
    "third-party-routing",
    "headless-automation",
    "benchmark-volume",
)
REQUIRED_CONFIGURATION_KEYS = (
    "model",
    "reasoning",
    "harness",
    "harness_version",
    "tools",
    "context_policy",
    "permissions",
    "limits",
    "workflow",
)
_TOKENS_PER_PRICE = 1_000_000


def find_actor_route(candidate: Record[CandidateFields], actor: str) -> Record[RouteFields] | None:
    """Return the route of `candidate` that `actors` specifies for `actor`, by default its first route."""
    route_id = candidate.fields.get("actors", {}).get(actor)
    for route in filter_records(candidate.parents, record_types.ROUTE):
        if route_id in (None, route.fields["id"]):
            return route
    return None


def lacks_guarantee(attempt: Record[AttemptFields], guarantee: str) -> bool:
    """Return whether `attempt` declares that its executor did not provide `guarantee`."""
    return "sandbox" in attempt.fields and guarantee in attempt.fields["sandbox"].get("lacks", ())


def has_route_drift(call: Record[CallFields]) -> bool:
    """Return whether `call` was answered by an unidentified model, or not by its route's model.

    Without a broker the model's name cannot be observed, so its absence is not drift.
    """
    if "model" in call.fields:
        return call.fields["model"] != call.get_parent(record_types.ROUTE).fields["resolved_model"]
    return "usage" in call.fields and not lacks_guarantee(call.get_parent(record_types.ATTEMPT), "broker")


def is_unreceived(call: Record[CallFields]) -> bool:
    """Return whether no model received `call`. Any token usage overrides `received: false`."""
    return call.fields["received"] is False and not any(call.fields.get("usage", {}).values())


def is_unbilled(call: Record[CallFields]) -> bool:
    """Return whether `call` used no tokens, because it was not sent or the provider rejected it."""
    return "usage" not in call.fields and (
        call.fields["received"] is False or call.fields.get("status", 0) >= HTTPStatus.BAD_REQUEST
    )


def compute_usage_cost(usage: UsageDict, prices: Mapping[str, float]) -> Exact | None:
    """Return the cost of `usage` in US dollars, at `prices` per million tokens.

    The result is None if `prices` is empty or lacks a token class that was used.
    """
    if not prices:
        return None
    costs = []
    for token_class in TOKEN_CLASSES:
        token_count = usage.get(token_class)
        if not token_count:
            continue
        price = prices.get(token_class)
        if price is None and token_class == "reasoning":
            price = prices.get("output")  # providers bill reasoning as output unless they price it separately
        if price is None:
            return None
        costs.append(to_exact(token_count) * to_exact(price))
    return divide_exact(sum_exact(costs), _TOKENS_PER_PRICE)


def compute_call_cost(call: Record[CallFields]) -> Exact | None:
    """Return the cost of `call` in US dollars, or None if its usage or a price is unknown."""
    if is_unbilled(call):
        return 0
    if "usage" not in call.fields:
        return None
    prices = call.get_parent(record_types.ROUTE).fields.get("prices", {})
    return compute_usage_cost(call.fields["usage"], prices)


def sum_if_all_known(amounts: Iterable[Exact | None]) -> Exact | None:
    """Return the sum of `amounts`, or None if it is empty or contains None."""
    known_amounts = []
    for amount in amounts:
        if amount is None:
            return None
        known_amounts.append(amount)
    return sum_exact(known_amounts) if known_amounts else None


def sum_usage(usages: Sequence[UsageDict | None]) -> UsageDict | None:
    """Return the sum of `usages` by token class, or None if it is empty or contains None."""
    known_usages = [usage for usage in usages if usage is not None]
    if not known_usages or len(known_usages) < len(usages):
        return None
    total_usage: UsageDict = {}
    for token_class in TOKEN_CLASSES:
        token_counts = [int(usage[token_class]) for usage in known_usages if token_class in usage]
        if token_counts:
            total_usage[token_class] = sum(token_counts)
    return total_usage


def is_approval_valid(approval: Record[ApprovalFields], date: str, tier: DataTier) -> bool:
    """Return whether `approval` covers every topic for data of `tier` on `date` (YYYY-MM-DD)."""
    return (
        approval.fields["granted"] <= date <= approval.fields["expires"]
        and DATA_TIERS.index(approval.fields["tier"]) >= DATA_TIERS.index(tier)
        and set(approval.fields["covers"]) == set(APPROVAL_TOPICS)
    )


def compute_corpus_tier(approvals_by_route: Iterable[Sequence[Record[ApprovalFields]]]) -> DataTier | None:
    """Return the highest tier that all approved routes in `approvals_by_route` permit, or None."""
    route_tier_indexes = [
        max(DATA_TIERS.index(approval.fields["tier"]) for approval in approvals)
        for approvals in approvals_by_route
        if approvals
    ]
    return DATA_TIERS[min(route_tier_indexes)] if route_tier_indexes else None
