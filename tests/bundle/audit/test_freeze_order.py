from datetime import datetime, timedelta

from tests.support.audit import assert_audit_reports, list_audit_causes
from tests.support.forgery import (
    COMPLETED_ROW,
    FINAL_BANK_INDEX,
    SCREENING_BANK_INDEX,
    TIME_AFTER_STUDY,
    WORKFLOW_BANK_INDEX,
)
from wmtpub.bundle.audit import freeze_order
from wmtpub.model.record import format_timestamp, get_timestamp_date


def list_bank_codes(study):
    return [problem.code for problem in freeze_order.check_banks(study.build_tournament())]


def test_audit_reports_amendment_without_sensitivity_values(study):
    study.find_record("amendment").fields["sensitivity"] = {}
    assert_audit_reports(study, "specifies no other values for margin")


def test_audit_reports_amendment_after_confirmatory_freeze(study):
    study.find_record("amendment").fields["date"] = "2026-12-01"
    assert_audit_reports(study, "follows the confirmatory freeze")


def test_audit_reports_threshold_that_differs_from_its_amendment(study):
    study.find_record("amendment").fields["changes"] = {"margin": 5}
    assert_audit_reports(study, "unamended value of `margin`: expected the amended value 5")


def test_audit_accepts_amendment_on_date_of_freeze(study):
    freeze_time = study.find_record("freeze", kind="confirmatory").fields["at"]
    study.find_record("amendment").fields["date"] = get_timestamp_date(freeze_time)
    study.recompute_freezes()
    assert list_audit_causes(study) == []


def test_audit_reports_duplicate_freeze(study):
    study.duplicate_record(study.find_record("freeze"))
    assert_audit_reports(study, "one freeze of each kind")


def test_audit_reports_pilot_attempt_after_confirmatory_freeze(study):
    study.move_record(study.find_record("attempt", "pilot"), study.find_record("freeze", kind="confirmatory"))
    assert_audit_reports(study, "pilot attempt follows")


def test_audit_reports_pilot_attempt_at_time_of_its_freeze(study):
    study.find_record("attempt", "pilot").fields["at"] = study.find_record("freeze").fields["at"]
    assert_audit_reports(study, "not dated after its freeze")


def test_audit_accepts_pilot_attempt_one_microsecond_after_its_freeze(study):
    freeze_time = datetime.fromisoformat(study.find_record("freeze").fields["at"])
    attempt_time = freeze_time + timedelta(microseconds=1)
    study.find_record("attempt", "pilot").fields["at"] = format_timestamp(attempt_time)
    assert list_audit_causes(study) == []


def test_audit_reports_workflow_scope_without_workflow_stage(study):
    study.document["scope"] = "workflow"
    del study.document["banks"][WORKFLOW_BANK_INDEX]
    assert_audit_reports(study, "study requires a workflow stage")


def test_audit_reports_screening_attempt_after_final_attempt(study):
    study.move_record(study.find_record("attempt", "screening"), study.find_record("attempt", COMPLETED_ROW))
    assert_audit_reports(study, "began after the final stage")


def test_audit_reports_attempt_without_sandbox(study):
    del study.find_record("attempt").fields["sandbox"]
    assert_audit_reports(study, "lacks `sandbox`")


def test_audit_accepts_equal_times_except_for_attempt_and_its_freeze(study):
    freeze_time = study.find_record("freeze", kind="confirmatory").fields["at"]
    last_pilot_attempt = study.find_records("attempt", "pilot")[-1]
    last_pilot_attempt.fields["at"] = freeze_time
    assert list_audit_causes(study) == []

    replacement_count = 3  # one for each candidate, after the other screening attempts
    last_original_attempt = study.find_records("attempt", "screening")[-1 - replacement_count]
    study.find_record("attempt", "final").fields["at"] = last_original_attempt.fields["at"]
    assert list_audit_causes(study) == []

    study.find_record("attempt", "screening").fields["at"] = freeze_time
    (cause,) = list_audit_causes(study)
    assert "is not dated after its freeze: expected a time after" in cause
    assert study.build_tournament().registration == "retrospective"


def test_check_freezes_excludes_qualification_recovery_and_replacement_from_stage_order(study):
    replacement_attempt = study.find_records("attempt", "screening")[-1]
    for attempt in (
        study.find_records("attempt", "qualification")[-1],
        study.find_record("attempt", kind="recovery"),
        replacement_attempt,
    ):
        attempt.fields["at"] = TIME_AFTER_STUDY
    problem_codes = {problem.code for problem in freeze_order.check_freezes(study.build_tournament())}
    assert "stage.order" not in problem_codes


def test_check_banks_allows_different_final_tasks_only_outside_declared_pair(study):
    banks = study.document["banks"]
    banks[FINAL_BANK_INDEX]["candidates"] = ["a", "b"]
    banks.append(banks[FINAL_BANK_INDEX] | {"candidates": ["c"], "tasks": ["f1"]})
    assert list_bank_codes(study) == ["stage.unequal"]

    study.document["pair"] = ["a", "b"]
    assert list_bank_codes(study) == []

    banks[SCREENING_BANK_INDEX]["counts"] = {"c": {"s1": 2}}
    assert list_bank_codes(study) == ["stage.unequal"]
