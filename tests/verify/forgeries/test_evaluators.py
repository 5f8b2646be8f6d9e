"""Forged admissions, evaluations and defect remedies (§6, §9.4)."""

from examples.synthetic.outcomes import hash_labels
from tests.support.forgery import COMPLETED_ROW, REGRADED_ROW, REPLACED_ROW


def find_first_run(admission, check_name):
    return next(run for run in admission.fields["runs"] if run["check"] == check_name)


def test_verify_rejects_evaluator_that_passes_base_revision(study, assert_rejected):
    base_run = find_first_run(study.find_admissions("w1")[0], "base")
    base_run["passed"] = True
    assert_rejected(study, "task.unadmitted", "6.3")


def test_verify_rejects_admission_without_mutants(study, assert_rejected):
    admission = study.find_admissions("w1")[0]
    admission.fields["runs"] = [run for run in admission.fields["runs"] if run["check"] != "mutant"]
    assert_rejected(study, "task.unadmitted", "6.3")


def test_verify_rejects_repeated_admission_of_flaky_evaluator(study, assert_rejected):
    admission = study.find_admissions("w1")[0]
    study.duplicate_record(admission)
    oracle_run = find_first_run(admission, "oracle")
    oracle_run["passed"] = False
    assert_rejected(study, "task.unadmitted", "6.3")


def test_verify_rejects_evaluation_by_different_evaluator(study, assert_rejected):
    study.find_record("evaluation", COMPLETED_ROW).fields["evaluator"] = hash_labels("lenient")
    assert_rejected(study, "evaluation.evaluator", "9.4")


def test_verify_rejects_omitted_requirement_group(study, assert_rejected):
    del study.find_record("evaluation", COMPLETED_ROW).fields["groups"]["edges"]
    assert_rejected(study, "evaluation.groups", "6.1")


def test_verify_rejects_reevaluation_of_only_one_candidate(study, assert_rejected):
    study.remove_records(study.find_reevaluation(REGRADED_ROW))
    assert_rejected(study, "defect.one-sided", "9.4")


def test_verify_rejects_reevaluation_without_defect(study, assert_rejected):
    evaluation = study.find_record("evaluation", COMPLETED_ROW)
    study.duplicate_record(evaluation, groups={"core": 1, "edges": 1})
    assert_rejected(study, "defect.one-sided", "9.4")


def test_verify_rejects_replacement_of_received_block(study, assert_rejected):
    study.find_record("call", REPLACED_ROW).fields["received"] = True
    study.find_record("response", REPLACED_ROW).fields["state"] = "infrastructure"
    assert_rejected(study, "defect.replacement", "9.4")


def test_verify_rejects_partial_block_replacement(study, assert_rejected):
    _, replacement_assignment = study.find_records("assignment", REPLACED_ROW)
    study.remove_records(replacement_assignment)
    assert_rejected(study, "defect.replacement", "9.4")
