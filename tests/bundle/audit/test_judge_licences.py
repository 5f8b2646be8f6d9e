from examples.synthetic.outcomes import hash_labels
from tests.support.audit import assert_audit_reports, list_audit_causes

VERDICT = {"score": 1, "severity": "none", "acceptable": True, "integrity": False}


def get_first_holdout_patch(study):
    return study.find_record("holdout").fields["patches"][0]


def test_audit_reports_judge_configured_after_overlapping_holdout(study):
    patch = get_first_holdout_patch(study)
    patches = [patch, patch | {"sha256": hash_labels("other")}]
    study.insert_record_copy(study.find_record("tournament"), study.find_record("holdout"), patches=patches)
    assert_audit_reports(study, "configured after the holdout")


def test_audit_accepts_judge_configured_after_disjoint_holdout(study):
    patches = [get_first_holdout_patch(study) | {"sha256": hash_labels()}]
    study.insert_record_copy(study.find_record("tournament"), study.find_record("holdout"), patches=patches)
    assert not any("configured after" in cause for cause in list_audit_causes(study))


def test_audit_reports_synthetic_labels_in_real_study(study):
    study.document["synthetic"] = False
    study.find_record("holdout").fields["synthetic"] = True
    assert_audit_reports(study, "the holdout's labels are synthetic")


def test_audit_reports_holdout_patch_with_one_labeller(study):
    get_first_holdout_patch(study)["labels"] = {"x": VERDICT}
    assert_audit_reports(study, "expected 2 distinct labellers")


def test_audit_reports_resolution_by_original_labeller(study):
    get_first_holdout_patch(study).update(labels={"x": VERDICT, "y": VERDICT}, resolution={"x": VERDICT})
    assert_audit_reports(study, "a third for any resolution")


def test_audit_reports_resolution_without_disagreement(study):
    get_first_holdout_patch(study)["resolution"] = {"z": VERDICT}
    assert_audit_reports(study, "expected no `resolution`, got one")


def test_audit_reports_duplicate_holdout_patch(study):
    study.find_record("holdout").fields["patches"].append(get_first_holdout_patch(study))
    assert_audit_reports(study, "listed twice")


def test_audit_reports_undersized_development_set(study):
    study.find_record("holdout").fields["development"].pop()
    assert_audit_reports(study, "`development_patches` is 40")


def test_audit_reports_licensing_after_first_review(study):
    study.move_record(study.find_record("licensing"), study.find_record("review"))
    assert_audit_reports(study, "was not licensed before its first verdict")


def test_audit_reports_licensing_after_adjudication_that_precedes_first_review(study):
    adjudication = study.find_record("adjudication")
    judge = adjudication.get_parent("judge")
    licensing = next(
        record for record in study.find_records("licensing") if record.get_parent("judge") is judge
    )
    study.move_record(licensing, adjudication)
    study.insert_record_copy(
        study.records[-1], study.find_record("review"), adjudication.get_parent("patch"), judge
    )
    expected_prefix = (
        f"{judge.fields['id']} was not licensed before its first verdict: expected a licensing record"
    )
    assert any(cause.startswith(expected_prefix) for cause in list_audit_causes(study))


def test_audit_reports_two_primary_judges(study):
    study.find_record("judge", seat="second").fields["seat"] = "primary"
    assert_audit_reports(study, "expected 1 active primary judge, got 2")
