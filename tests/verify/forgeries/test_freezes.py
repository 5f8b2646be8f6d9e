"""Changes to the plan, the thresholds and the records that a freeze covers (§5.3, §8.3)."""

from examples.synthetic.outcomes import hash_labels
from tests.support.forgery import COMPLETED_ROW, FINAL_BANK_INDEX, TIME_AFTER_STUDY


def test_verify_rejects_threshold_changed_after_freeze(study, assert_rejected):
    study.document["thresholds"]["gate_mean"] = 70
    assert_rejected(study, "freeze.changed", "5.3")


def test_verify_rejects_threshold_changed_without_amendment(study, assert_rejected):
    study.document["thresholds"]["gate_mean"] = 70
    study.recompute_freezes()
    assert_rejected(study, "threshold.unamended", "8.3")


def test_verify_rejects_amendment_after_results(study, assert_rejected):
    study.document["thresholds"]["margin"] = 2
    study.insert_record_copy(study.records[-1], study.find_record("amendment"), changes={"margin": 2})
    study.recompute_freezes()
    assert_rejected(study, "threshold.late", "8.3")


def test_verify_rejects_interval_method_changed_after_freeze(study, assert_rejected):
    study.document["interval"] = "t"
    assert_rejected(study, "freeze.changed", "5.3")


def test_verify_rejects_group_weight_changed_after_freeze(study, assert_rejected):
    last_group = study.find_record("task", id="f1").fields["groups"][-1]
    last_group["weight"] = 1
    assert_rejected(study, "freeze.changed", "5.3")


def test_verify_rejects_task_removed_from_plan_and_ledger(study, assert_rejected):
    study.document["banks"][FINAL_BANK_INDEX]["tasks"].remove("f1")
    study.remove_records(study.find_record("task", id="f1"))
    assert_rejected(study, "freeze.changed", "5.3")


def test_verify_rejects_judge_prompt_changed_after_freeze(study, assert_rejected):
    study.find_record("judge", seat="primary").fields["prompt"] = hash_labels("edited prompt")
    assert_rejected(study, "freeze.changed", "5.3")


def test_verify_rejects_scored_row_under_pilot_freeze(study, assert_rejected):
    assignment = study.find_record("assignment", COMPLETED_ROW)
    pilot_freeze = study.find_record("freeze", kind="pilot")
    assignment.parents = (assignment.get_parent("candidate"), assignment.get_parent("task"), pilot_freeze)
    assert_rejected(study, "freeze.absent", "5.3")


def test_verify_rejects_freeze_dated_after_attempts(study, assert_rejected):
    study.find_record("freeze", kind="confirmatory").fields["at"] = TIME_AFTER_STUDY
    assert_rejected(study, "freeze.chronology", "5.3")


def test_verify_rejects_pilot_attempt_dated_after_confirmatory_freeze(study, assert_rejected):
    study.find_record("attempt", "pilot").fields["at"] = study.find_record("attempt", "final").fields["at"]
    assert_rejected(study, "freeze.chronology", "5.3")


def test_verify_rejects_omitted_analysis(study, assert_rejected):
    del study.document["analyses"]["sensitivity"]
    study.recompute_freezes()
    assert_rejected(study, "analysis.absent", "13.2")
