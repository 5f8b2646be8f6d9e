from tests.support.audit import assert_audit_reports
from tests.support.forgery import FINAL_BANK_INDEX, QUALIFICATION_BANK_INDEX, WORKFLOW_BANK_INDEX
from wmtpub.bundle.audit import structure
from wmtpub.core.protocol.plan import Plan


def test_audit_reports_finalists_without_screening(study):
    study.document["banks"][QUALIFICATION_BANK_INDEX]["candidates"] = "finalists"
    assert_audit_reports(study, "no screening stage supplies")


def test_audit_reports_unknown_candidate_in_bank(study):
    study.document["banks"][QUALIFICATION_BANK_INDEX]["candidates"] = ["z"]
    assert_audit_reports(study, "no candidate is named z")


def test_audit_reports_unknown_incumbent(study):
    study.document["incumbent"] = "y"
    assert_audit_reports(study, "no candidate is named y")


def test_audit_reports_tie_break_with_wrong_task_count(study):
    study.document["banks"][FINAL_BANK_INDEX].update(stage="tie-break", candidates="tied")
    assert_audit_reports(study, "tie-break tasks: expected 2, got 4")


def test_audit_reports_workflow_banks_with_different_arms(study):
    study.document["banks"].append(study.document["banks"][WORKFLOW_BANK_INDEX] | {"arms": ["A", "B"]})
    assert_audit_reports(study, "different arms")


def test_audit_reports_rubric_that_does_not_total_100(study):
    study.document["thresholds"]["points_scope"] = 7
    assert_audit_reports(study, "the rubric has 101")


def test_audit_reports_second_tournament_record(study):
    study.duplicate_record(study.find_record("tournament"))
    assert_audit_reports(study, "2 tournament records")


def test_audit_reports_duplicate_route_id(study):
    study.duplicate_record(study.find_record("route"))
    assert_audit_reports(study, "an earlier route")


def test_audit_reports_candidate_missing_from_ledger(study):
    study.document["candidates"] = ["a", "b", "c", "d"]
    assert_audit_reports(study, "not in both the plan and the ledger")


def test_audit_reports_task_missing_from_ledger(study):
    study.document["banks"][QUALIFICATION_BANK_INDEX]["tasks"] = ["z"]
    assert_audit_reports(study, "the ledger has no task z")


def test_audit_reports_task_with_different_role_than_bank(study):
    study.document["banks"][QUALIFICATION_BANK_INDEX]["role"] = "other"
    assert_audit_reports(study, "is not other")


def test_audit_reports_evaluation_without_groups(study):
    del study.find_record("evaluation").fields["groups"]
    assert_audit_reports(study, "expected one patch parent")


def test_audit_reports_too_many_confidence_levels(study):
    study.find_record("amendment").fields["sensitivity"] = {"confidence": [0.8, 0.9, 0.99]}
    assert_audit_reports(study, "3 of them for `confidence`")


def test_audit_reports_too_many_sensitivity_runs(study):
    study.find_record("amendment").fields["sensitivity"] = {"margin": [1] * 100}
    assert_audit_reports(study, "101 sensitivity runs")


def test_check_plan_accepts_workflow_without_advisor_arm(study):
    study.document["banks"][WORKFLOW_BANK_INDEX]["arms"] = ["A", "B"]
    assert list(structure.check_plan(Plan(study.document))) == []
