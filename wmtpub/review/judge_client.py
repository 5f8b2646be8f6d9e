"""Requests to model judges through the broker, subject to route approvals and the budget."""

import http.client
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import TYPE_CHECKING

from wmtpub.bundle.schemas import ANSWER_SCHEMA
from wmtpub.core.protocol.routes import is_approval_valid
from wmtpub.errors import InputError
from wmtpub.model import record_types
from wmtpub.model.enums import DataTier
from wmtpub.model.record import Record
from wmtpub.review import judge_messages
from wmtpub.review.answers import AnswerForm
from wmtpub.review.diffs import TRUNCATION_NOTICE, DiffLine
from wmtpub.review.judge_messages import JudgeResponse
from wmtpub.review.masked_packages import ReviewPackage
from wmtpub.runner.broker import provider_api
from wmtpub.runner.dispatch import ROUTE_DRIFT, ROUTE_UNAVAILABLE, ProgressCallback, ProgressUpdate
from wmtpub.study.budget import BUDGET_EXHAUSTED, ROUTE_UNAPPROVED, BudgetMeter
from wmtpub.study.config import Study
from wmtpub.study.executor import CallReport
from wmtpub.study.journal import get_current_date
from wmtpub.study.pending import ROUTE_DRIFT_REASON
from wmtpub.study.review_settings import JudgeDefinition
from wmtpub.util.json_types import JsonValue
from wmtpub.util.schema_validation import matches_schema

if TYPE_CHECKING:
    from wmtpub.runner.broker.server import Broker

RETRY_DELAYS_SECONDS = (2, 10, 30)

_REQUEST_TIMEOUT_SECONDS = 1800
_MAX_ERROR_MESSAGE_LENGTH = 300
_NO_RESPONSE_STATUS = 0
# Server errors are also retried. OK is included because a successful response can have a malformed body.
_RETRYABLE_STATUSES = (
    _NO_RESPONSE_STATUS,
    HTTPStatus.OK,
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
)


@dataclass(frozen=True)
class _JudgeExchange:
    """The result of one HTTP request. `body` is None if the response is absent or is not JSON."""

    call: CallReport
    summary: provider_api.ResponseSummary
    body: JsonValue

    @property
    def status(self) -> int:
        return self.call.get("status", _NO_RESPONSE_STATUS)

    @property
    def is_conclusive(self) -> bool:
        """Whether the model replied, or the package exceeds its context window."""
        has_reply = self.status == HTTPStatus.OK and self.body is not None and not self.summary.has_failed
        return has_reply or self.summary.is_context_exceeded

    @property
    def is_retryable(self) -> bool:
        is_transient = self.status in _RETRYABLE_STATUSES or self.status >= HTTPStatus.INTERNAL_SERVER_ERROR
        return is_transient and "refused" not in self.call


class JudgeClient:
    """A thread-safe client of the judges of `study`.

    It sends data of `tier` through `broker`, and charges the usage to `budget_meter`.
    """

    def __init__(self, study: Study, broker: Broker, budget_meter: BudgetMeter, tier: DataTier) -> None:
        self.study = study
        self.budget_meter = budget_meter
        self._broker = broker
        self._tier = tier
        self._stop_event = threading.Event()

    def _check_approval_and_budget(self, route_name: str) -> None:
        get_location = self.study.document.get_location
        approval = self.study.routes[route_name].get("approval")
        current_date = get_current_date()
        approval_record = Record(record_types.APPROVAL, (), approval) if approval else None
        if approval_record is None or not is_approval_valid(approval_record, current_date, self._tier):
            cause = (
                f"the route `{route_name}` has no approval for {self._tier} tasks "
                f"that is valid on {current_date}"
            )
            raise InputError(ROUTE_UNAPPROVED.create_problem(get_location("routes", route_name), cause))
        budget_meter = self.budget_meter
        if not budget_meter.can_afford(0):
            cause = (
                f"the budget is exhausted: ${budget_meter.spent_dollars:,.2f} "
                f"of ${budget_meter.budget:,.2f} is spent"
            )
            raise InputError(BUDGET_EXHAUSTED.create_problem(get_location("budget"), cause))

    def _send_request(self, judge: JudgeDefinition, package: ReviewPackage) -> _JudgeExchange:
        route = self.study.routes[judge.route]
        self._check_approval_and_budget(judge.route)
        path, request_body = judge_messages.build_judge_request(judge, route, package)
        response_body = None
        with (
            self._broker.open_grant(
                route, request_guard=lambda: None, on_call=lambda _: None, max_requests=1, actor="judge"
            ) as grant,
            closing(
                http.client.HTTPConnection(*self._broker.address, timeout=_REQUEST_TIMEOUT_SECONDS)
            ) as connection,
            suppress(TimeoutError),
        ):
            headers = {"authorization": f"Bearer {grant.token}"}
            connection.request("POST", path, json.dumps(request_body), headers)
            response_body = judge_messages.parse_json_or_none(connection.getresponse().read())
        call = grant.calls[0]  # the grant allows one request
        self.budget_meter.add_usage(call.get("usage", {}), route.get("prices", {}))
        return _JudgeExchange(call, grant.last_response, response_body)

    def request_review(self, judge: JudgeDefinition, package: ReviewPackage) -> JudgeResponse:
        """Return the response of `judge` to `package`, retrying after transient failures.

        Raises `InputError` if the route fails, so that the failure is not attributed to the judge.
        """
        is_truncated = package.diff[-1] == DiffLine("note", TRUNCATION_NOTICE)
        if is_truncated:
            return JudgeResponse(unusable="too-long")
        exchange = self._send_request(judge, package)
        for delay_seconds in RETRY_DELAYS_SECONDS:
            if exchange.is_conclusive or not exchange.is_retryable:
                break
            is_stopped = self._stop_event.wait(delay_seconds)
            if is_stopped:
                break
            exchange = self._send_request(judge, package)
        if exchange.is_conclusive:
            return self._parse_response(judge, package, exchange)

        error_message = provider_api.get_nested_value(exchange.body, "error", "message")
        error_detail = str(error_message or f"HTTP status {exchange.status}")[:_MAX_ERROR_MESSAGE_LENGTH]
        location = self.study.document.get_location("routes", judge.route)
        cause = f"the request to the judge `{judge.id}` failed: {error_detail}"
        raise InputError(ROUTE_UNAVAILABLE.create_problem(location, cause))

    def _parse_response(
        self, judge: JudgeDefinition, package: ReviewPackage, exchange: _JudgeExchange
    ) -> JudgeResponse:
        text = judge_messages.extract_reply_text(exchange.body)
        document = judge_messages.parse_reply_text(text)
        expected_model = self.study.routes[judge.route]["resolved_model"]
        validation_errors = AnswerForm().iter_validation_errors(document, package, self.study.plan.thresholds)
        answer = None
        unusable_reason = None
        if exchange.call.get("model", expected_model) != expected_model:
            unusable_reason = ROUTE_DRIFT_REASON
        elif exchange.summary.is_context_exceeded:
            unusable_reason = "too-long"
        elif exchange.summary.is_refusal:
            unusable_reason = "refusal"
        elif document is None:
            unusable_reason = "not-json"
        elif matches_schema(document, ANSWER_SCHEMA) and not any(validation_errors):
            answer = document
        else:
            unusable_reason = "wrong-form"
        return JudgeResponse(
            answer, unusable_reason, text, exchange.call.get("usage"), exchange.call.get("seconds")
        )

    def raise_on_drift(self, judge: JudgeDefinition, response: JudgeResponse) -> None:
        """Raise `InputError` if `response` came from a model other than the resolved model of `judge`."""
        if response.unusable == ROUTE_DRIFT_REASON:
            location = self.study.document.get_location("routes", judge.route, "resolved_model")
            expected_model = self.study.routes[judge.route]["resolved_model"]
            cause = (
                f"model mismatch for the judge `{judge.id}`: "
                f"expected `{expected_model}`, got a different model"
            )
            raise InputError(ROUTE_DRIFT.create_problem(location, cause))

    def run_concurrently[T](
        self, process_item: Callable[[T], None], items: Sequence[T], label: str, on_progress: ProgressCallback
    ) -> None:
        """Call `process_item` on each of `items` in a thread pool, reporting to `on_progress` under `label`.

        After an exception or an interrupt, running calls finish and no further call starts.
        """

        def process_unless_stopped(item: T) -> None:
            try:
                if not self._stop_event.is_set():
                    process_item(item)
            except BaseException:
                self._stop_event.set()
                raise

        with ThreadPoolExecutor(self.study.concurrency) as pool:
            try:
                futures = [pool.submit(process_unless_stopped, item) for item in items]
                for completed_count, future in enumerate(as_completed(futures), 1):
                    future.result()
                    running_count = min(self.study.concurrency, len(items) - completed_count)
                    message = "" if running_count or self._stop_event.is_set() else f"{label}: done"
                    spent_dollars = self.budget_meter.spent_dollars
                    on_progress(
                        ProgressUpdate(
                            label, completed_count, len(items), running_count, spent_dollars, message
                        )
                    )
            except BaseException:
                self._stop_event.set()
                raise


@contextmanager
def open_judge_client(study: Study, budget_meter: BudgetMeter, tier: DataTier) -> Iterator[JudgeClient]:
    """Start a broker, and yield a client for `study` that sends data of `tier` and charges `budget_meter`."""
    from wmtpub.runner.broker.server import Broker

    with Broker() as broker:
        yield JudgeClient(study, broker, budget_meter, tier)
