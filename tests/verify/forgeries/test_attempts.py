"""Forged assignments and attempts (§8.2, §9)."""

from tests.support.forgery import (
    COMPLETED_ROW,
    FAILED_ROW,
    RECOVERED_ROW,
    REPAIRED_ROW,
    SCREENING_BANK_INDEX,
    collect_codes_and_sections,
)


def append_attempt(study, row_key, kind):
    last_response = study.find_records("response", row_key)[-1]
    study.insert_record_copy(last_response, study.find_record("attempt", row_key), kind=kind)


def test_verify_accepts_unmodified_study(study, tmp_path):
    assert collect_codes_and_sections(study.seal_bundle(tmp_path / "bundle")) == set()


def test_verify_rejects_removed_failed_row(study, assert_rejected):
    study.remove_records(study.find_record("assignment", FAILED_ROW))
    assert_rejected(study, "assignment.absent", "8.2")


def test_verify_rejects_removed_failed_attempt(study, assert_rejected):
    study.remove_records(study.find_record("attempt", FAILED_ROW))
    assert_rejected(study, "attempt.absent", "9.1")


def test_verify_rejects_removed_evaluation(study, assert_rejected):
    study.remove_records(study.find_record("evaluation", COMPLETED_ROW))
    assert_rejected(study, "evaluation.absent", "9.1")


def test_verify_rejects_unplanned_repetition(study, assert_rejected):
    study.duplicate_record(study.find_record("assignment", COMPLETED_ROW), repetition=3)
    assert_rejected(study, "assignment.unplanned", "5.3")


def test_verify_rejects_reassigned_failed_row(study, assert_rejected):
    study.insert_record_copy(
        study.find_record("response", FAILED_ROW), study.find_record("assignment", FAILED_ROW)
    )
    assert_rejected(study, "assignment.repeated", "9.3")


def test_verify_rejects_recovery_after_timeout(study, assert_rejected):
    append_attempt(study, FAILED_ROW, "recovery")
    assert_rejected(study, "attempt.recovery", "9.2")


def test_verify_rejects_recovery_when_receipt_is_unknown(study, assert_rejected):
    study.find_record("call", RECOVERED_ROW).fields["received"] = None
    assert_rejected(study, "attempt.recovery", "9.2")


def test_verify_rejects_recovery_on_route_without_recoveries(study, assert_rejected):
    del study.find_record("route", id="a-route").fields["recoveries"]
    study.recompute_freezes()
    assert_rejected(study, "attempt.recovery", "9.2")


def test_verify_rejects_recovery_of_request_with_token_usage(study, assert_rejected):
    study.find_record("call", RECOVERED_ROW).fields["usage"] = {"input": 10, "output": 5}
    assert_rejected(study, "attempt.recovery", "9.2")


def test_verify_rejects_timeout_recorded_as_not_received(study, assert_rejected):
    study.find_record("response", FAILED_ROW).fields["state"] = "not-received"
    assert_rejected(study, "attempt.misclassified", "9.1")


def test_verify_rejects_second_first_attempt(study, assert_rejected):
    append_attempt(study, FAILED_ROW, "first")
    assert_rejected(study, "attempt.second-chance", "9.3")


def test_verify_rejects_retry_of_unreconciled_attempt(study, assert_rejected):
    append_attempt(study, FAILED_ROW, "retry")
    study.remove_records(study.find_record("response", FAILED_ROW))
    assert_rejected(study, "attempt.second-chance", "9.3")


def test_verify_rejects_attempt_with_two_responses(study, assert_rejected):
    study.duplicate_record(study.find_record("response", FAILED_ROW), state="infrastructure")
    assert_rejected(study, "attempt.second-chance", "9.3")


def test_verify_rejects_repair_without_first_attempt(study, assert_rejected):
    study.remove_records(study.find_record("attempt", REPAIRED_ROW))
    assert_rejected(study, "attempt.second-chance", "9.3")


def test_verify_rejects_repair_outside_workflow_stage(study, assert_rejected):
    append_attempt(study, COMPLETED_ROW, "repair")
    assert_rejected(study, "attempt.repair", "9.3")


def test_verify_rejects_second_repair(study, assert_rejected):
    append_attempt(study, REPAIRED_ROW, "repair")
    assert_rejected(study, "attempt.repair", "9.3")


def test_verify_rejects_missing_repair_in_one_arm(study, assert_rejected):
    study.remove_records(study.find_record("attempt", REPAIRED_ROW, kind="repair"))
    assert_rejected(study, "attempt.repair", "9.3")


def test_verify_rejects_repairs_planned_for_screening(study, assert_rejected):
    study.document["banks"][SCREENING_BANK_INDEX]["repairs"] = 1
    study.recompute_freezes()
    assert_rejected(study, "plan.repairs", "9.3")
