"""Concurrent execution of one stage's rows, in the frozen order. A systemic fault stops the stage early."""

import errno
import shutil
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from wmtpub import limits
from wmtpub.core.protocol import routes
from wmtpub.core.protocol.grading import EXTERNAL_FAULT_STATES
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, Location, ProblemCode, WmtpubError
from wmtpub.model import record_types
from wmtpub.model.enums import AttemptState, Stage
from wmtpub.model.record import Record
from wmtpub.model.records import AttemptFields, CallFields, RouteFields
from wmtpub.runner.row_execution import AssignmentRunner
from wmtpub.study import budget, stages
from wmtpub.study.executor import AttemptOutput, CallReport, NodeLostError, ResponseReport
from wmtpub.study.journal import get_current_date
from wmtpub.study.session import StudySession
from wmtpub.util.atomic import write_file_atomically

DISK_FULL = ProblemCode("study.disk-full", "Free some disk space, then run again to resume.")
ROUTE_UNAVAILABLE = ProblemCode(
    "study.route-down",
    "Check the route's URL, model and API key. Then run again, or use `wmtpub freeze --again` if the model "
    "changes or the candidate did not qualify.",
    "9.2",
)
ROUTE_DRIFT = ProblemCode(
    "study.route-drift",
    "If `resolved_model` is wrong and only qualification has run, correct it and run "
    "`wmtpub freeze --again`. Otherwise wait until the frozen model is available again: a different model "
    "requires a new study.",
    "4.2",
)

_HINTS_BY_DETAIL = {
    "provider-401": "the provider rejects the API key",
    "provider-403": "the API key has no access to this model",
    "provider-404": "the provider does not recognize the URL or the model",
    "provider-429": "a rate limit or quota is exceeded",
    "provider-unreachable": "the URL is unreachable",
}
_FAULT_STATES = (*EXTERNAL_FAULT_STATES, AttemptState.UNKNOWN)
_MAX_CONSECUTIVE_FAULTS = 3  # per route
_DISK_RESERVE_BYTES = 4 * limits.MIB  # the size of a file that is deleted if the disk is full
_MIN_FREE_DISK_BYTES = 16 * limits.MIB


@dataclass(frozen=True)
class ProgressUpdate:
    """The progress of a `stage`. Scores are omitted, so that they cannot motivate stopping a run early."""

    stage: str
    completed_count: int
    total_count: int
    running_count: int
    spent_dollars: float | None = None
    message: str = ""


type ProgressCallback = Callable[[ProgressUpdate], None]


class Dispatcher:
    """Runs the pending rows of `stage` in `tournament`, one thread per row.

    Records are written through `session`, and progress updates are sent to `on_progress`.
    """

    def __init__(
        self, session: StudySession, tournament: Tournament, stage: Stage, on_progress: ProgressCallback
    ) -> None:
        self._session = session
        self._tournament = tournament
        self._stage = stage
        self._on_progress = on_progress
        self._pending_rows = stages.list_pending_rows(tournament, stage)
        self._total_count = sum(row.slot.stage == stage for row in tournament.rows)
        self._completed_count = self._total_count - len(self._pending_rows)
        self._highest_tier = budget.get_highest_tier(tournament)
        self._budget_meter = budget.BudgetMeter(tournament, session.study.budget)
        self._disk_reserve_path = session.journal.state_directory / "reserve"
        self._state_changed = threading.Condition()
        self._running_counts: Counter[Record[RouteFields]] = Counter()
        # The consecutive faults of each route. The initial count is one below the limit, so that an invalid
        # API key fails one row instead of one row per thread.
        self._fault_counts: defaultdict[Record[RouteFields], int] = defaultdict(
            lambda: _MAX_CONSECUTIVE_FAULTS - 1
        )
        self._stop_reason: BaseException | None = None

    def run_stage(self) -> None:
        """Run the pending rows, and raise the first error that stopped the stage, if any.

        The first interrupt waits for the running attempts. A second interrupt abandons them.
        """
        try:
            self._dispatch_rows()
        except KeyboardInterrupt as interrupt:
            self._request_stop(interrupt)
            self._report_progress(
                "Stopping once the running attempts end. Interrupt again to leave them unreconciled."
            )
        except (WmtpubError, OSError) as error:
            self._request_stop(error)
        except BaseException:
            self._session.journal.close()
            raise
        try:
            self._wait_until(self._is_idle)
        except BaseException:
            # Otherwise the attempts that are about to be killed would be recorded as candidate failures.
            self._session.journal.close()
            raise
        self._disk_reserve_path.unlink(missing_ok=True)
        stop_reason = self._stop_reason
        if isinstance(stop_reason, OSError) and stop_reason.errno in (errno.ENOSPC, errno.EDQUOT):
            location = Location(str(stop_reason.filename))
            raise InputError(DISK_FULL.create_problem(location, "the disk is full")) from stop_reason
        if stop_reason:
            raise stop_reason

    def _dispatch_rows(self) -> None:
        write_file_atomically(self._disk_reserve_path, bytes(_DISK_RESERVE_BYTES))
        self._report_progress()
        for row in self._pending_rows:
            row_runner = AssignmentRunner(self._session, self._tournament, row)
            attempt_kind = stages.get_pending_attempt_kind(self._tournament, row)
            self._wait_for_capacity(row_runner.worker_route)
            if self._stop_reason:
                return
            attempt = self._reserve_attempt(row_runner, attempt_kind) if attempt_kind else None
            with self._state_changed:
                self._running_counts[row_runner.worker_route] += 1
            threading.Thread(target=self._run_row, args=(row_runner, attempt), daemon=True).start()
            self._report_progress()
        self._wait_until(self._is_idle)

    def _is_idle(self) -> bool:
        return self._running_counts.total() == 0

    def _wait_for_capacity(self, route: Record[RouteFields]) -> None:
        self._wait_until(lambda: self._stop_reason is not None or self._has_capacity(route))

    def _has_capacity(self, route: Record[RouteFields]) -> bool:
        if self._is_idle():
            return True
        is_near_fault_limit = self._fault_counts[route] >= _MAX_CONSECUTIVE_FAULTS - 1
        if is_near_fault_limit and self._running_counts[route]:
            return False
        new_running_count = self._running_counts.total() + 1
        if new_running_count > self._session.study.concurrency:
            return False
        return self._budget_meter.can_afford(new_running_count)

    def _reserve_attempt(
        self, row_runner: AssignmentRunner, attempt_kind: stages.AttemptKind
    ) -> Record[AttemptFields]:
        study = self._session.study
        budget_meter = self._budget_meter
        if not budget_meter.can_afford(attempt_count=1):
            cause = (
                f"${budget_meter.spent_dollars:,.2f} of ${budget_meter.budget:,.2f} is spent, "
                f"and the most expensive attempt so far cost ${budget_meter.max_attempt_cost:,.2f}"
            )
            location = study.document.get_location("budget")
            raise InputError(budget.BUDGET_EXHAUSTED.create_problem(location, cause))
        if not self._are_routes_approved(row_runner):
            raise InputError(budget.check_approvals_and_budget(study, self._tournament, get_current_date()))
        state_directory = self._session.journal.state_directory
        if shutil.disk_usage(state_directory).free < _MIN_FREE_DISK_BYTES:
            raise OSError(errno.ENOSPC, "", str(state_directory))
        return row_runner.reserve_attempt(attempt_kind)

    def _are_routes_approved(self, row_runner: AssignmentRunner) -> bool:
        return all(
            budget.is_route_approved(self._tournament, route, get_current_date(), self._highest_tier)
            for route in row_runner.actor_routes
        )

    def _find_refusal_reason(self, row_runner: AssignmentRunner) -> str | None:
        if not self._are_routes_approved(row_runner):
            return "approval-expired"
        return None if self._budget_meter.can_afford(attempt_count=0) else "budget-spent"

    def _run_row(self, row_runner: AssignmentRunner, attempt: Record[AttemptFields] | None) -> None:
        """Use `row_runner` to run the reserved `attempt`, grade patches, and run any recovery or repair."""
        is_complete = False
        try:
            while True:
                if attempt:
                    self._run_attempt(row_runner, attempt)
                for patch in stages.list_ungraded_patches(*row_runner.derive_row()):
                    self._write_with_retry(row_runner.grade_patch, patch)
                attempt_kind = stages.get_pending_attempt_kind(*row_runner.derive_row())
                is_complete = not attempt_kind
                if not attempt_kind or self._stop_reason:
                    break
                attempt = self._reserve_attempt(row_runner, attempt_kind)
        except BaseException as error:
            self._request_stop(error)
        _, row = row_runner.derive_row()
        with self._state_changed:
            self._running_counts[row_runner.worker_route] -= 1
            if is_complete:
                self._completed_count += 1
            self._state_changed.notify_all()
            slot_with_task_name = row.slot._replace(task=row_runner.task_entry.name)
            self._report_progress(f"{slot_with_task_name}: {row.grade.cause}")

    def _run_attempt(self, row_runner: AssignmentRunner, attempt: Record[AttemptFields]) -> None:
        unrecorded_calls: list[CallReport] = []

        def record_call(call: CallReport) -> None:
            unrecorded_calls.append(call)
            call_record = self._write_with_retry(row_runner.record_call, attempt, call)
            self._account_for_call(call_record)
            unrecorded_calls.pop()

        try:
            output = row_runner.run_attempt(partial(self._find_refusal_reason, row_runner), record_call)
        except NodeLostError:
            return  # an attempt without a response stays unreconciled and is never repeated (§9.2)
        except (WmtpubError, OSError) as error:
            if unrecorded_calls:
                raise  # a response record would be unreliable while a call is missing from the ledger
            self._request_stop(error)
            output = AttemptOutput(
                {"state": AttemptState.INFRASTRUCTURE, "detail": "executor-stopped"}, patch=None, files={}
            )
        self._write_with_retry(row_runner.record_response, attempt, output)
        self._update_fault_count(row_runner.worker_route, output.response)

    def _account_for_call(self, call: Record[CallFields]) -> None:
        self._budget_meter.add_call(call)
        route = call.get_parent(record_types.ROUTE)
        if routes.has_route_drift(call):
            document = self._session.study.document
            location = document.get_location("routes", route.fields["id"], "resolved_model")
            actual_model = f"`{call.fields['model']}`" if "model" in call.fields else "no model name"
            cause = (
                f"model mismatch: expected `{route.fields['resolved_model']}`, got {actual_model}; "
                "the row is quarantined"
            )
            self._request_stop(InputError(ROUTE_DRIFT.create_problem(location, cause)))
        elif "usage" in call.fields:
            with self._state_changed:
                self._fault_counts[route] = 0
                self._state_changed.notify_all()

    def _update_fault_count(self, route: Record[RouteFields], response: ResponseReport) -> None:
        with self._state_changed:
            if response["state"] not in _FAULT_STATES:
                self._fault_counts[route] = 0
                return
            self._fault_counts[route] += 1
            if self._fault_counts[route] < _MAX_CONSECUTIVE_FAULTS + route.fields.get("recoveries", 0):
                return
            detail = response.get("detail", "no detail")
            cause = f"attempts on this route end in state `{response['state']}` ({detail})"
            if detail in _HINTS_BY_DETAIL:
                cause += f": {_HINTS_BY_DETAIL[detail]}"
            location = self._session.study.document.get_location("routes", route.fields["id"])
            self._request_stop(InputError(ROUTE_UNAVAILABLE.create_problem(location, cause)))

    def _write_with_retry[*Arguments, Result](
        self, write_record: Callable[[*Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Call `write_record` with `arguments`. On `OSError`, stop the stage and retry once.

        The reserve file is deleted before the retry, so that a billed attempt is recorded on a full disk.
        """
        try:
            return write_record(*arguments)
        except OSError as error:
            self._request_stop(error)
            self._disk_reserve_path.unlink(missing_ok=True)
            return write_record(*arguments)

    def _request_stop(self, stop_reason: BaseException) -> None:
        with self._state_changed:
            if self._stop_reason is None:
                self._stop_reason = stop_reason
            self._state_changed.notify_all()

    def _wait_until(self, predicate: Callable[[], bool]) -> None:
        with self._state_changed:
            self._state_changed.wait_for(predicate)

    def _report_progress(self, message: str = "") -> None:
        with self._state_changed:
            update = ProgressUpdate(
                self._stage,
                self._completed_count,
                self._total_count,
                self._running_counts.total(),
                self._budget_meter.spent_dollars,
                message,
            )
            self._on_progress(update)
