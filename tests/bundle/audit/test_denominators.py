import pytest

from tests.support.audit import assert_audit_reports
from tests.support.forgery import FAILED_ROW, FINAL_BANK_INDEX, QUALIFICATION_BANK_INDEX
from wmtpub.bundle.audit import denominators


def list_denominator_codes(study):
    return [problem.code for problem in denominators.check_denominators(study.build_tournament())]


def test_audit_reports_reordered_assignments(study):
    first_assignment, second_assignment, *_ = study.find_records("assignment", "final")
    study.move_record(first_assignment, second_assignment)
    assert_audit_reports(study, "out of the frozen order")


def test_audit_reports_duplicate_assignment(study):
    study.duplicate_record(study.find_record("assignment", FAILED_ROW))
    assert_audit_reports(study, "was already assigned")


def test_audit_reports_missing_assignment(study):
    study.remove_records(study.find_record("assignment", FAILED_ROW))
    assert_audit_reports(study, "assigns b on f1, repetition 2")


def test_audit_reports_banks_that_overlap(study):
    study.document["banks"].append(study.document["banks"][QUALIFICATION_BANK_INDEX])
    assert_audit_reports(study, "banks assign the same row")


def test_audit_reports_pair_without_common_final(study):
    study.document["pair"] = ["a", "c"]
    study.document["banks"][FINAL_BANK_INDEX]["candidates"] = ["a", "b"]
    assert_audit_reports(study, "share no final")


def test_audit_reports_finalist_that_did_not_advance(study):
    study.document["banks"][FINAL_BANK_INDEX]["candidates"] = ["a", "b", "c"]
    assert_audit_reports(study, "c is in the all final")


def test_check_denominators_reports_duplicate_assignment_once(study):
    study.duplicate_record(study.find_record("assignment", FAILED_ROW))
    assert list_denominator_codes(study) == ["assignment.repeated"]


@pytest.mark.parametrize(
    ("final_candidates", "pair"),
    [(["a", "b"], ["a", "b"]), ("finalists", ["a", "c"])],
    ids=["common-final-in-one-role", "separated-by-screening"],
)
def test_check_denominators_accepts_pair_that_is_not_in_every_final(study, final_candidates, pair):
    study.document["pair"] = pair
    final_bank = study.document["banks"][FINAL_BANK_INDEX]
    final_bank["candidates"] = final_candidates
    study.document["banks"].append(final_bank | {"role": "other", "candidates": ["c"]})
    assert "plan.pair" not in list_denominator_codes(study)
