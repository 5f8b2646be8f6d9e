"""The preconditions of every model request: the route's approval (§5.1) and the spending limit."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping

from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol import routes
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.exact import Exact
from wmtpub.errors import Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.common import UsageDict
from wmtpub.model.enums import DataTier
from wmtpub.model.record import Record
from wmtpub.model.records import CallFields, LicensingFields, ReviewFields, RouteFields
from wmtpub.model.user_files import StudyRouteApprovalDict
from wmtpub.study.config import Study

ROUTE_UNAPPROVED = ProblemCode(
    "study.approval", "Give the route a current `approval` that covers all nine topics.", "5.1"
)
BUDGET_MISSING = ProblemCode(
    "study.budget", "Set `budget` and each route's `prices`. Use zeros for a free route.", "11"
)
BUDGET_EXHAUSTED = ProblemCode(
    "study.budget-spent", "Increase `budget` in study.yaml, and run again to resume.", "11"
)

_MINIMAL_USAGE: UsageDict = {"input": 1, "output": 1}  # the token classes that every request is billed for
_LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")


def get_highest_tier(tournament: Tournament) -> DataTier:
    """Return the most sensitive tier of the tasks of `tournament`. Every route needs approval for it."""
    tiers = (task.fields["tier"] for task in tournament.get_records(record_types.TASK))
    return max(tiers, key=routes.DATA_TIERS.index)


def is_route_approved(
    tournament: Tournament, route: Record[RouteFields], utc_date: str, tier: DataTier
) -> bool:
    """Return whether `route` is approved in `tournament` for `tier` on `utc_date`, in ISO format.

    Only the latest approval applies, so that an approval can be withdrawn as well as renewed.
    """
    approval = tournament.find_last_child(route, record_types.APPROVAL)
    return approval is not None and routes.is_approval_valid(approval, utc_date, tier)


def renew_approvals(ledger: Ledger, study: Study, tournament: Tournament) -> None:
    """Append to `ledger` each approval in `study` that differs from the latest one in `tournament`."""
    for route in tournament.get_records(record_types.ROUTE):
        approval = study.routes[route.fields["id"]].get("approval")
        latest_record = tournament.find_last_child(route, record_types.APPROVAL)
        if approval and (latest_record is None or latest_record.fields != approval):
            ledger.append_record(record_types.APPROVAL, route, **approval)


def _is_free_route(route: Record[RouteFields]) -> bool:
    return route.fields.get("scripted", False) and route.fields["host"] in _LOOPBACK_HOSTS


def _describe_invalid_approval(approval: StudyRouteApprovalDict, utc_date: str, tier: DataTier) -> str:
    if utc_date > approval["expires"]:
        return f"the approval expired on {approval['expires']}, and the date in UTC is {utc_date}"
    if utc_date < approval["granted"]:
        return f"the approval starts on {approval['granted']}, and the date in UTC is {utc_date}"
    missing_topics = [topic for topic in routes.APPROVAL_TOPICS if topic not in approval["covers"]]
    if missing_topics:
        return f"the approval does not cover {', '.join(missing_topics)}"
    return f"the approval's `tier` is too low for the study's tasks: expected {tier}, got {approval['tier']}"


def check_approvals_and_budget(study: Study, tournament: Tournament, utc_date: str) -> Iterator[Problem]:
    """Yield each reason why `study` cannot use or price the routes of `tournament` on `utc_date`."""
    get_location = study.document.get_location
    tier = get_highest_tier(tournament)
    route_records = tournament.get_records(record_types.ROUTE)
    for route in route_records:
        route_name = route.fields["id"]
        approval = study.routes[route_name].get("approval")
        if approval is None:
            cause = f"`{route_name}` has no `approval` for {tier} tasks"
            yield ROUTE_UNAPPROVED.create_problem(get_location("routes", route_name), cause)
        elif not is_route_approved(tournament, route, utc_date, tier):
            cause = _describe_invalid_approval(approval, utc_date, tier)
            yield ROUTE_UNAPPROVED.create_problem(get_location("routes", route_name, "approval"), cause)
        prices = route.fields.get("prices", {})
        if not _is_free_route(route) and routes.compute_usage_cost(_MINIMAL_USAGE, prices) is None:
            cause = (
                "the budget cannot be enforced: expected `input` and `output` prices, "
                f"got {', '.join(prices) or 'none'}"
            )
            yield BUDGET_MISSING.create_problem(get_location("routes", route_name, "prices"), cause)
    if study.budget is None and not all(_is_free_route(route) for route in route_records):
        yield BUDGET_MISSING.create_problem(get_location("budget"), "the study has no `budget`")


def _compute_max_cost(usage: UsageDict, prices: Mapping[str, float]) -> Exact | None:
    """Return the cost of `usage` at `prices`, using the highest price for each unpriced token class."""
    max_price = max([0, *prices.values()])
    fallback_prices = dict.fromkeys(usage, max_price)
    return routes.compute_usage_cost(usage, {**fallback_prices, **prices})


class BudgetMeter:
    """A thread-safe upper bound on spending, initialized from `tournament` and limited by `budget` dollars.

    Tokens with no price are charged at the route's highest price. A call with no usage is charged the
    maximum cost of any earlier call.
    """

    def __init__(self, tournament: Tournament, budget: float | None) -> None:
        self.budget = budget
        self.spent_dollars = 0.0
        self.max_attempt_cost = 0.0
        self._max_call_cost = 0.0
        self._cost_by_attempt: defaultdict[Record, float] = defaultdict(float)
        self._lock = threading.Lock()
        for call in tournament.get_records(record_types.CALL):
            self.add_call(call)
        judge_outputs: list[Record[LicensingFields] | Record[ReviewFields]] = [
            *tournament.get_records(record_types.LICENSING),
            *tournament.get_records(record_types.REVIEW),
        ]
        for record in judge_outputs:
            if "usage" in record.fields:
                route = record.get_parent(record_types.JUDGE).get_parent(record_types.ROUTE)
                self.add_usage(record.fields["usage"], route.fields.get("prices", {}))

    def add_usage(self, usage: UsageDict, prices: Mapping[str, float]) -> None:
        """Add the cost of a judge's `usage` at `prices`."""
        cost = _compute_max_cost(usage, prices)
        if cost is not None:
            with self._lock:
                self.spent_dollars += float(cost)

    def add_call(self, call: Record[CallFields]) -> None:
        """Add the cost of `call` to the total and to its attempt."""
        cost = routes.compute_call_cost(call)
        if cost is None and "usage" in call.fields:
            prices = call.get_parent(record_types.ROUTE).fields.get("prices", {})
            cost = _compute_max_cost(call.fields["usage"], prices)
        attempt = call.get_parent(record_types.ATTEMPT)
        with self._lock:
            call_dollars = self._max_call_cost if cost is None else float(cost)
            self._max_call_cost = max(self._max_call_cost, call_dollars)
            self._cost_by_attempt[attempt] += call_dollars
            self.max_attempt_cost = max(self.max_attempt_cost, self._cost_by_attempt[attempt])
            self.spent_dollars += call_dollars

    def can_afford(self, attempt_count: int) -> bool:
        """Return whether the budget covers `attempt_count` more attempts at `max_attempt_cost` each.

        The estimate is conservative, because an attempt that the budget interrupts cannot be rerun.
        """
        return (
            self.budget is None or self.spent_dollars + attempt_count * self.max_attempt_cost <= self.budget
        )
