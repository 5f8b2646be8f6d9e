"""The dispatcher's ordering, concurrency and stop conditions, with a fake executor."""

import errno
import os
import signal
import threading

import pytest

from tests.support.studies import APPROVAL, StudyDirectory
from wmtpub import api
from wmtpub.errors import InputError, Location
from wmtpub.runner import dispatch
from wmtpub.runner.sandbox.engine import ENGINE_UNREACHABLE
from wmtpub.study import journal

BANKS = [{"stage": "final", "count": 6}]
ROW_COUNT = 12  # two candidates on six tasks
SEQUENTIAL_EXECUTION = {"concurrency": 1}


class SimulatedCrashError(Exception):
    """An unexpected exception in the executor."""


def create_frozen_study(path, **settings):
    return StudyDirectory(path, banks=BANKS, **settings).admit_and_freeze()


def assert_run_fails(study, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        api.run(study.path)


def finish_and_verify(study, executor):
    """Run `study` to the end, assert that `executor` ran each row once, and return its tournament."""
    assert api.run(study.path).action == "seal"
    assert len(executor.attempts) == len(set(executor.attempts)) == ROW_COUNT
    return study.seal_and_verify().tournament


def test_dispatcher_starts_rows_in_frozen_order_up_to_concurrency(tmp_path, fake_executor):
    study = create_frozen_study(tmp_path, execution={"concurrency": 3})
    barrier = threading.Barrier(3, timeout=20)

    def synchronize_three_attempts(model, task_name):
        attempt_index = fake_executor.attempts.index((model, task_name))
        if attempt_index in (4, 5, 6):
            barrier.wait()

    fake_executor.on_attempt_start = synchronize_three_attempts
    progress_updates = []
    api.run(study.path, progress_updates.append)
    tournament = finish_and_verify(study, fake_executor)
    attempted_assignments = [
        attempt.get_parent("assignment") for attempt in tournament.get_records("attempt")
    ]
    assert attempted_assignments == tournament.get_records("assignment")
    assert max(update.running_count for update in progress_updates) == 3
    last_update = progress_updates[-1]
    assert (last_update.completed_count, last_update.total_count, last_update.spent_dollars) == (12, 12, 12)


def test_dispatcher_records_attempt_before_agent_starts(tmp_path, fake_executor):
    study = create_frozen_study(tmp_path, execution=SEQUENTIAL_EXECUTION)
    unreconciled_counts = []
    fake_executor.on_attempt_start = lambda *_: unreconciled_counts.append(
        study.get_grade_causes().count("unreconciled")
    )
    api.run(study.path)
    assert unreconciled_counts == [1] * ROW_COUNT


def test_dispatcher_never_repeats_attempt_with_unknown_outcome(tmp_path, fake_executor):
    def crash_on_third_attempt(*_):
        if len(fake_executor.attempts) == 3:
            raise SimulatedCrashError

    study = create_frozen_study(tmp_path, execution=SEQUENTIAL_EXECUTION)
    fake_executor.on_attempt_start = crash_on_third_attempt
    with pytest.raises(SimulatedCrashError):
        api.run(study.path)
    assert [row.status for row in finish_and_verify(study, fake_executor).rows].count("missing") == 1


def test_dispatcher_repeats_interrupted_grading_without_new_attempt(tmp_path, fake_executor):
    def crash_on_third_grading(*_):
        if len(fake_executor.graded_patches) == 3:
            raise SimulatedCrashError
        return 1

    study = create_frozen_study(tmp_path, execution=SEQUENTIAL_EXECUTION)
    fake_executor.get_score = crash_on_third_grading
    with pytest.raises(SimulatedCrashError):
        api.run(study.path)
    assert {row.status for row in finish_and_verify(study, fake_executor).rows} == {"scored"}


def test_budget_stops_run_between_attempts_until_raised(tmp_path, fake_executor):
    fake_executor.request_count = 2
    study = create_frozen_study(tmp_path, budget=9)
    assert_run_fails(study, r"\$8.00 of \$9.00 is spent")
    study.update_settings(budget=24)
    assert {row.status for row in finish_and_verify(study, fake_executor).rows} == {"scored"}


def test_budget_stops_attempt_that_exceeds_it(tmp_path, fake_executor):
    fake_executor.request_count = 1000
    study = create_frozen_study(tmp_path, budget=5, execution=SEQUENTIAL_EXECUTION)
    assert_run_fails(study, r"study\.budget-spent")
    assert len(study.tournament.get_records("call")) == 6
    assert study.get_grade_causes()[0] == "infrastructure"


def test_expired_approval_stops_run_until_renewed(tmp_path, fake_executor, monkeypatch):
    def get_fake_date():
        return "2099-01-02" if len(fake_executor.graded_patches) > 3 else journal.get_current_date()

    study = create_frozen_study(tmp_path, execution=SEQUENTIAL_EXECUTION)
    with monkeypatch.context() as scoped_monkeypatch:
        scoped_monkeypatch.setattr(dispatch, "get_current_date", get_fake_date)
        assert_run_fails(study, r"study\.approval")
    for route in study.data["routes"].values():
        route["approval"] = APPROVAL | {"expires": "2100-01-01"}
    study.update_settings()
    assert len(finish_and_verify(study, fake_executor).get_records("approval")) == 4


def test_unavailable_route_stops_run_after_one_row(tmp_path, fake_executor):
    study = create_frozen_study(tmp_path)
    fake_executor.get_state = lambda model, _: "not-received" if model == "new" else "completed"
    assert_run_fails(study, r"routes\.new.*provider-503")
    assert study.get_grade_causes().count("not-received") == 1
    fake_executor.get_state = lambda *_: "completed"
    finish_and_verify(study, fake_executor)


def test_dispatcher_records_recovery_if_route_allows_one(tmp_path, fake_executor):
    study = StudyDirectory(tmp_path, banks=BANKS)
    study.data["routes"]["new"]["recoveries"] = 1
    fake_executor.get_state = lambda *row: "not-received" if row == ("new", "mum-final-2") else "completed"
    api.run(study.update_settings(execution=SEQUENTIAL_EXECUTION).admit_and_freeze().path)
    rows = study.seal_and_verify().tournament.rows
    attempt_kinds = [[attempt.fields["kind"] for attempt in row.attempts] for row in rows]
    assert sorted(attempt_kinds) == [["first"]] * (ROW_COUNT - 1) + [["first", "recovery"]]


def test_route_drift_stops_run(tmp_path, fake_executor):
    study = create_frozen_study(tmp_path, execution=SEQUENTIAL_EXECUTION)
    fake_executor.response_model = "cheaper"
    assert_run_fails(study, "model mismatch: expected `(old|new)`, got `cheaper`")
    assert study.get_grade_causes()[:2] == ["route-drift", "not-attempted"]


def test_engine_failure_invalidates_row_instead_of_failing_candidate(tmp_path, fake_executor):
    def fail_on_third_attempt(*_):
        if len(fake_executor.attempts) == 3:
            raise InputError(
                ENGINE_UNREACHABLE.create_problem(Location("docker"), "the engine does not respond")
            )

    study = create_frozen_study(tmp_path, execution=SEQUENTIAL_EXECUTION)
    fake_executor.on_attempt_start = fail_on_third_attempt
    assert_run_fails(study, "does not respond")
    assert [row.status for row in finish_and_verify(study, fake_executor).rows].count("invalid") == 1


def test_dispatcher_records_running_attempt_when_disk_is_full(tmp_path, fake_executor, monkeypatch):
    def fail_while_reserve_exists(file_descriptor):
        if len(fake_executor.attempts) == 3 and (tmp_path / "state/reserve").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    study = create_frozen_study(tmp_path, execution=SEQUENTIAL_EXECUTION)
    with monkeypatch.context() as scoped_monkeypatch:
        scoped_monkeypatch.setattr(os, "fsync", fail_while_reserve_exists)
        assert_run_fails(study, r"study\.disk-full")
    tournament = finish_and_verify(study, fake_executor)
    assert {row.status for row in tournament.rows} == {"scored"}
    assert len(tournament.get_records("call")) == ROW_COUNT


def test_interrupt_waits_for_running_attempt(tmp_path, fake_executor):
    study = create_frozen_study(tmp_path, execution=SEQUENTIAL_EXECUTION)
    stop_reported = threading.Event()

    def interrupt_third_attempt(*_):
        if len(fake_executor.attempts) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            assert stop_reported.wait(20)

    def detect_stop_message(update):
        if update.message.startswith("Stopping"):
            stop_reported.set()

    fake_executor.on_attempt_start = interrupt_third_attempt
    with pytest.raises(KeyboardInterrupt):
        api.run(study.path, detect_stop_message)
    assert study.get_grade_causes()[:4] == ["completed"] * 3 + ["not-attempted"]
    finish_and_verify(study, fake_executor)
