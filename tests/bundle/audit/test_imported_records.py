import pytest

from tests.support.audit import assert_audit_reports, list_audit_causes
from tests.support.forgery import TIME_AFTER_STUDY, MutableStudy
from tests.support.tables import build_score_rows, write_table
from wmtpub.model.record import Record


@pytest.fixture
def study(tmp_path):
    """An editable copy of a valid import."""
    table_path = write_table(tmp_path / "results.csv", build_score_rows(a=[50, 60], b=[70, 100]))
    study = MutableStudy.from_import(table_path)
    study.find_record("evaluation").fields.update(automated=60, review=40)
    assert list_audit_causes(study) == []
    return study


def test_audit_reports_retry_without_first_attempt(study):
    study.find_record("attempt").fields["kind"] = "retry"
    assert_audit_reports(study, "expected first, got retry")


def test_audit_reports_retry_dated_before_first_attempt(study):
    study.find_record("attempt").fields["at"] = TIME_AFTER_STUDY
    study.duplicate_record(study.find_record("attempt"), kind="retry", at="2026")
    assert_audit_reports(study, "dated before the attempt")


def test_audit_reports_completed_attempt_without_evaluation(study):
    study.remove_records(study.find_record("evaluation"))
    assert_audit_reports(study, "has no evaluation")


def test_audit_reports_duplicate_evaluation(study):
    study.duplicate_record(study.find_record("evaluation"))
    assert_audit_reports(study, "was already evaluated")


def test_audit_reports_score_above_declared_maximum(study):
    study.find_record("evaluation").fields.update(score=100.5, out_of=100)
    assert_audit_reports(study, "expected at most 100, got 100.5")


def test_audit_reports_score_above_default_maximum(study):
    study.find_record("evaluation").fields["score"] = 100.5
    study.find_record("evaluation").fields.pop("out_of", None)
    assert_audit_reports(study, "score is above")


def test_audit_reports_automated_points_above_maximum(study):
    study.find_record("evaluation").fields["automated"] = 60.5
    assert_audit_reports(study, "`automated` points out of range: expected at most 60, got 60.5")


def test_audit_reports_review_points_above_maximum(study):
    study.find_record("evaluation").fields["review"] = 40.5
    assert_audit_reports(study, "`review` points out of range: expected at most 40, got 40.5")


def test_audit_reports_reference_profile_without_cap_fields(study):
    study.document["profile"] = "reference"
    for evaluation in study.find_records("evaluation"):
        evaluation.fields["mandatory"] = "pass"
    assert_audit_reports(study, "which the score caps require")


def test_audit_reports_assignments_that_differ_from_freeze(study):
    freeze = Record(
        "freeze",
        [study.find_record("tournament")],
        {"kind": "confirmatory", "at": TIME_AFTER_STUDY, "binds": {}},
    )
    study.insert_record_copy(study.find_record("tournament"), freeze)
    assert_audit_reports(study, "the assignments differ from")


def test_audit_reports_call_record_in_import(study):
    study.records.append(Record("call", (), {}))
    assert_audit_reports(study, "an imported ledger contains a call")


def test_audit_reports_evaluation_without_score(study):
    del study.find_record("evaluation").fields["score"]
    del study.find_record("evaluation").fields["automated"]
    assert_audit_reports(study, "expected one attempt parent")
