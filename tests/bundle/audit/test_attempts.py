import pytest

from examples.synthetic.outcomes import SyntheticOutcome, hash_labels
from tests.support.audit import assert_audit_reports, list_audit_causes
from tests.support.forgery import (
    COMPLETED_ROW,
    FAILED_ROW,
    RECOVERED_ROW,
    REPAIRED_ROW,
    REPLACED_ROW,
    MutableStudy,
    build_comparator_study,
)
from wmtpub.bundle.audit import attempts


def test_audit_reports_request_reused_by_another_attempt(study):
    for row_key in (COMPLETED_ROW, FAILED_ROW):
        study.find_record("call", row_key).fields.update(request=hash_labels(), request_id="r")
    assert_audit_reports(study, "another attempt")


def test_audit_accepts_request_retried_within_one_attempt(study):
    call = study.find_record("call", COMPLETED_ROW)
    call.fields.update(request=hash_labels(), request_id="r")
    study.duplicate_record(call)
    assert list_audit_causes(study) == []


def test_audit_accepts_identical_request_bodies_without_shared_request_id(study):
    for row_key in (COMPLETED_ROW, FAILED_ROW):
        study.find_record("call", row_key).fields["request"] = hash_labels()
    assert list_audit_causes(study) == []


def test_audit_reports_not_received_state_with_one_received_call(study):
    study.find_record("response", FAILED_ROW).fields["state"] = "not-received"
    study.duplicate_record(study.find_record("call", FAILED_ROW), received=False)
    assert_audit_reports(study, "0 received calls and 0 patches, got 1 and 0")


def test_audit_reports_not_received_state_with_patch(study):
    study.find_record("response", COMPLETED_ROW).fields["state"] = "not-received"
    study.find_record("call", COMPLETED_ROW).fields["received"] = False
    assert_audit_reports(study, "0 received calls and 0 patches, got 0 and 1")


def test_audit_reports_second_patch_for_one_response(study):
    study.duplicate_record(study.find_record("patch", COMPLETED_ROW))
    assert_audit_reports(study, "already has a patch")


def test_audit_reports_recovery_after_call_with_unknown_receipt(study):
    study.duplicate_record(study.find_record("call", RECOVERED_ROW), received=None)
    assert_audit_reports(study, "is not recoverable")


def test_audit_reports_recovery_after_infrastructure_fault(study):
    study.find_record("response", RECOVERED_ROW).fields["state"] = "infrastructure"
    assert_audit_reports(study, "is not recoverable: expected the state not-received")


def test_audit_reports_recovery_without_previous_attempt(study):
    study.find_record("attempt", COMPLETED_ROW).fields["kind"] = "recovery"
    assert_audit_reports(study, "is not in the ledger")


def test_audit_accepts_unknown_receipt_without_recovery(study):
    study.find_record("call", FAILED_ROW).fields["received"] = None
    assert list_audit_causes(study) == []


def test_audit_does_not_count_first_recovery_as_second(study):
    study.find_record("route", id="a-route").fields["recoveries"] = 1
    last_response = study.find_records("response", RECOVERED_ROW)[-1]
    recovery_attempt = study.find_records("attempt", RECOVERED_ROW)[-1]
    study.insert_record_copy(last_response, recovery_attempt)
    assert not any("too many recoveries of" in cause for cause in list_audit_causes(study))


def test_audit_reports_replacement_after_timeout(study):
    study.find_record("response", REPLACED_ROW).fields["state"] = "timeout"
    assert_audit_reports(study, f"no record shows that {REPLACED_ROW} is replaceable")


def test_audit_reports_replacement_after_call_with_unknown_receipt(study):
    study.duplicate_record(study.find_record("call", REPLACED_ROW), received=None)
    assert_audit_reports(study, f"no record shows that {REPLACED_ROW} is replaceable")


def test_audit_reports_repair_after_attempt_without_patch(study):
    study.remove_records(study.find_record("patch", REPAIRED_ROW))
    assert_audit_reports(study, "is not repairable")


def test_audit_reports_repair_after_violation(study):
    study.find_record("response", REPAIRED_ROW).fields["violations"] = ["secret-access"]
    assert_audit_reports(study, "expected a patch that failed evaluation")


def test_audit_reports_repair_after_acceptable_patch(study):
    study.find_record("evaluation", REPAIRED_ROW).fields["groups"] = {"core": 1, "edges": 0.4}
    assert_audit_reports(study, "expected a patch that failed evaluation")


def test_audit_reports_repair_after_perfect_patch(study):
    study.find_record("evaluation", REPAIRED_ROW).fields["groups"] = {"core": 1, "edges": 1}
    assert_audit_reports(study, "is not repairable: expected a patch")


def test_audit_reports_repair_in_bank_without_repairs(study):
    study.duplicate_record(study.find_record("attempt", COMPLETED_ROW), kind="repair")
    assert_audit_reports(study, "final bank allows 0 repairs")


def test_audit_accepts_repair_after_failed_build(study):
    study.find_record("evaluation", REPAIRED_ROW).fields.update(groups={"core": 1, "edges": 1}, build="fail")
    assert list_audit_causes(study) == []


def test_audit_accepts_repair_that_also_fails(study):
    repair_evaluation = study.find_records("evaluation", REPAIRED_ROW)[-1]
    repair_evaluation.fields["groups"]["edges"] = 0
    assert list_audit_causes(study) == []


@pytest.mark.parametrize(("edges_pass_rate", "expected"), [(0.25, False), (0.24, True)])
def test_is_repairable_below_75_points_in_scores_profile(edges_pass_rate, expected):
    builder = build_comparator_study(
        lambda row_key: SyntheticOutcome(60), task_count=1, settings={"profile": "scores"}
    )
    study = MutableStudy(builder)
    evaluation = study.find_record("evaluation", "final")
    evaluation.fields["groups"]["edges"] = edges_pass_rate
    tournament = study.build_tournament()
    row = next(row for row in tournament.rows if row.evaluation is evaluation)
    assert attempts.is_repairable(tournament, row.counted_result) == expected
