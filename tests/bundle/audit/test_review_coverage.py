from types import SimpleNamespace

import pytest

from tests.support.audit import assert_audit_reports, list_audit_causes
from tests.support.forgery import COMPLETED_ROW, DISPUTED_ROW, TIME_AFTER_STUDY
from wmtpub.bundle.audit import review_coverage
from wmtpub.model.record import Record


def test_audit_reports_adjudication_that_cites_review_of_other_patch(study):
    study.find_record("adjudication").parents += (study.find_record("review"),)
    assert_audit_reports(study, "no review of this patch triggered")


def test_audit_reports_duplicate_adjudication(study):
    study.duplicate_record(study.find_record("adjudication"))
    assert_audit_reports(study, "no review of this patch")


def test_audit_reports_model_judge_in_review_that_requires_human(study):
    study.find_record("judge", id="stand-in").fields["human"] = False
    assert_audit_reports(study, "stand-in is not a human judge")


def test_audit_reports_points_above_rubric_maximum(study):
    study.find_record("review").fields["points"]["scope"] = 6.5
    assert_audit_reports(study, "expected at most 6, got 6.5")


def test_audit_reports_review_after_unmasking(study):
    study.find_record("review", DISPUTED_ROW).fields["at"] = TIME_AFTER_STUDY
    assert_audit_reports(study, "this review of")


def test_audit_accepts_review_at_time_of_unmasking(study):
    unmasking = study.find_record("unmasking", stage="final")
    study.find_record("review", COMPLETED_ROW).fields["at"] = unmasking.fields["at"]
    assert list_audit_causes(study) == []


def test_audit_reports_defect_after_unmasking(study):
    study.move_record(study.find_record("defect"), study.records[-1])
    assert_audit_reports(study, "this defect of")


def test_audit_reports_sentinel_review_without_points(study):
    del study.find_record("review", purpose="sentinel").fields["points"]
    assert_audit_reports(study, "has no sentinel review")


def test_audit_accepts_second_sentinel_review(study):
    study.duplicate_record(study.find_record("review", purpose="sentinel"))
    assert list_audit_causes(study) == []


@pytest.mark.parametrize(
    ("judge_fields", "expected"),
    [({"human": True}, True), ({"human": True, "synthetic": True}, False), ({"human": False}, False)],
)
def test_is_human_judge_excludes_scripted_judge_in_real_study(judge_fields, expected):
    tournament = SimpleNamespace(plan=SimpleNamespace(synthetic=False))
    assert review_coverage.is_human_judge(tournament, Record("judge", (), judge_fields)) == expected
