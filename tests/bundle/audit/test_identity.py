from tests.support.audit import assert_audit_reports, list_audit_causes
from tests.support.forgery import COMPLETED_ROW
from wmtpub.core.protocol import qualification
from wmtpub.model.record import get_timestamp_date


def test_audit_reports_task_without_tier_as_confidential(study):
    del study.find_record("task").fields["tier"]
    assert_audit_reports(study, "for confidential tasks")


def test_audit_reports_judge_on_unapproved_route(study):
    route = study.insert_record_copy(study.find_record("tournament"), study.find_record("route"), id="judge")
    judge = study.find_record("judge", seat="primary")
    judge.parents = (judge.get_parent("tournament"), route)
    assert_audit_reports(study, "judge had no approval")


def test_audit_reports_approval_after_attempt(study):
    study.move_record(study.find_record("approval"), study.find_record("attempt", COMPLETED_ROW))
    assert_audit_reports(study, "had no approval")


def test_audit_accepts_attempt_on_expiry_date_of_approval(study):
    last_attempt = study.find_records("attempt")[-1]
    study.find_record("approval").fields["expires"] = get_timestamp_date(last_attempt.fields["at"])
    assert list_audit_causes(study) == []


def test_audit_reports_missing_conformance_record(study):
    study.remove_records(study.find_record("conformance"))
    assert_audit_reports(study, "no conformance record")


def test_audit_reports_conformance_record_after_attempt(study):
    study.move_record(study.find_record("conformance"), study.find_record("attempt", COMPLETED_ROW))
    assert_audit_reports(study, "began with no conformance record")


def test_audit_reports_qualification_after_scored_attempt(study):
    study.move_record(study.find_record("evaluation"), study.find_record("attempt", COMPLETED_ROW))
    assert_audit_reports(study, "had not qualified")


def test_audit_reports_actor_with_unknown_route(study):
    study.find_record("candidate").fields["actors"] = {"planner": "unknown-route"}
    assert_audit_reports(study, "a lacks planner route")


def test_find_qualifying_evaluations_excludes_candidate_with_earlier_violation(study):
    assignment = study.duplicate_record(study.find_record("assignment"), repetition=2)
    attempt = study.insert_record_copy(assignment, study.find_record("attempt"), assignment)
    study.insert_record_copy(attempt, study.find_record("response"), attempt, violations=["secret-access"])
    assert len(qualification.find_qualifying_evaluations(study.build_tournament())) == 2
