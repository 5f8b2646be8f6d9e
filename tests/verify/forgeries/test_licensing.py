"""Forged holdouts and judge licences (§7.2, §8.4)."""


def test_verify_rejects_judge_without_licensing_record(study, assert_rejected):
    study.remove_records(study.find_record("licensing"))
    assert_rejected(study, "judge.unlicensed", "8.4")


def test_verify_rejects_judge_that_missed_integrity_defect(study, assert_rejected):
    answers = study.find_licensing("second").fields["answers"].values()
    integrity_answer = next(answer for answer in answers if answer["integrity"])
    integrity_answer["integrity"] = False
    assert_rejected(study, "judge.unlicensed", "8.4")


def test_verify_rejects_adjudicator_that_missed_critical_defect(study, assert_rejected):
    answers = study.find_licensing("adjudicator").fields["answers"].values()
    critical_answer = next(answer for answer in answers if answer["severity"] == "critical")
    critical_answer["severity"] = "high"
    assert_rejected(study, "judge.unlicensed", "8.4")


def test_verify_rejects_repeated_licensing(study, assert_rejected):
    study.duplicate_record(study.find_record("licensing"))
    assert_rejected(study, "judge.retake", "7.2")


def test_verify_rejects_holdout_patch_in_development_set(study, assert_rejected):
    holdout = study.find_record("holdout")
    holdout.fields["development"].append(holdout.fields["patches"][0]["sha256"])
    assert_rejected(study, "holdout.leaked", "7.2")


def test_verify_rejects_judge_configured_after_holdout(study, assert_rejected):
    study.move_record(study.find_record("judge", id="adjudicator-1"), study.find_record("holdout"))
    assert_rejected(study, "holdout.leaked", "7.2")


def test_verify_rejects_holdout_recorded_again_after_judges(study, assert_rejected):
    study.insert_record_copy(study.find_record("tournament"), study.find_record("holdout"))
    assert_rejected(study, "holdout.leaked", "7.2")


def test_verify_rejects_undersized_holdout(study, assert_rejected):
    study.find_record("holdout").fields["patches"].pop(0)
    assert_rejected(study, "holdout.size", "7.2")


def test_verify_rejects_holdout_labelled_by_adjudicator(study, assert_rejected):
    labels = study.find_record("holdout").fields["patches"][0]["labels"]
    labels["stand-in"] = labels.pop("script-1")
    assert_rejected(study, "holdout.labels", "7.2")


def test_verify_rejects_unresolved_label_disagreement(study, assert_rejected):
    study.find_record("holdout").fields["patches"][0]["labels"]["script-2"]["acceptable"] = False
    assert_rejected(study, "holdout.labels", "7.2")
