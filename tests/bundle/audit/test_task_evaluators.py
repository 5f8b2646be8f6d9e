from examples.synthetic.outcomes import SyntheticOutcome
from tests.support.audit import assert_audit_reports, list_audit_causes
from tests.support.forgery import COMPLETED_ROW, REGRADED_ROW, MutableStudy, build_comparator_study


def test_audit_reports_task_without_version(study):
    del study.find_record("task").fields["version"]
    assert_audit_reports(study, "lacks version")


def test_audit_reports_task_without_image_digest(study):
    del study.find_record("task").fields["digests"]["image"]
    assert_audit_reports(study, "lacks digests.image")


def test_audit_reports_duplicate_group_name(study):
    requirement_groups = study.find_record("task").fields["groups"]
    requirement_groups.append(requirement_groups[0])
    assert_audit_reports(study, "has duplicate group ids")


def test_audit_reports_admission_at_end_of_ledger(study):
    study.move_record(study.find_admissions("w1")[0], study.records[-1])
    assert_audit_reports(study, "had not been tested")


def test_audit_reports_admission_after_first_evaluation(study):
    study.move_record(study.find_admissions("f1")[0], study.find_record("evaluation", COMPLETED_ROW))
    assert_audit_reports(study, "evaluator of f1 had not")


def test_audit_reports_missing_admission_after_patches_are_removed(study):
    study.remove_records(study.find_admissions("f2")[0], *study.find_task_records("patch", "f2"))
    assert_audit_reports(study, "evaluator of f2 had not")


def test_audit_accepts_task_without_patches(study):
    study.remove_records(*study.find_task_records("patch", "p1"))
    assert list_audit_causes(study) == []


def test_audit_accepts_empty_admission_in_addition_to_complete_admission(study):
    study.duplicate_record(study.find_admissions("f1")[0], runs=[])
    assert list_audit_causes(study) == []


def test_audit_accepts_qualification_task_without_admission(study):
    study.remove_records(*study.find_admissions("q1"))
    assert list_audit_causes(study) == []


def build_study_without_admission(task_id):
    """Return a study in which the scored task t01 has no patches, and `task_id` has no admission."""

    def get_outcome(row_key):
        return SyntheticOutcome(None) if row_key.task == "t01" else SyntheticOutcome()

    study = MutableStudy(build_comparator_study(get_outcome, task_count=2))
    study.remove_records(study.find_admissions(task_id)[0])
    return study


def test_audit_requires_admission_of_scored_task_without_patches():
    (cause,) = list_audit_causes(build_study_without_admission("t01"))
    assert cause.startswith("the evaluator of t01 had not been tested: expected an admission record")


def test_audit_does_not_require_admission_of_comparator_qualification_task():
    assert list_audit_causes(build_study_without_admission("q")) == []


def test_audit_reports_missing_reevaluation(study):
    study.remove_records(study.find_reevaluation(REGRADED_ROW))
    assert_audit_reports(study, "was not re-evaluated")


def test_audit_accepts_missing_reevaluation_in_quarantined_family(study):
    study.remove_records(study.find_reevaluation(REGRADED_ROW))
    study.duplicate_record(study.find_record("defect", remedy="re-evaluation"), remedy="quarantine")
    study.remove_records(*study.find_task_records("review", "f4"))
    assert list_audit_causes(study) == []
