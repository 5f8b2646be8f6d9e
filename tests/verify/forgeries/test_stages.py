"""Forged stages, task families and assignment order (§6.1, §7)."""

import pytest

from examples.synthetic.builder import StudyBuilder, build_bank
from examples.synthetic.outcomes import SyntheticOutcome, hash_labels
from tests.support.forgery import (
    COMPLETED_ROW,
    FINAL_BANK_INDEX,
    WORKFLOW_BANK_INDEX,
    MutableStudy,
    collect_codes_and_sections,
)
from wmtpub.core.protocol.plan import RowKey
from wmtpub.core.protocol.record_index import get_assignment


def test_verify_rejects_renamed_screening_task_in_final(study, assert_rejected):
    final_task = study.find_record("task", id="f1")
    final_task.fields["digests"]["brief"] = study.find_record("task", id="s1").fields["digests"]["brief"]
    final_task.fields["family"] = "s1"
    study.recompute_freezes()
    assert_rejected(study, "stage.reused-task", "7.4")


def test_verify_rejects_screening_scores_reused_in_final(study, assert_rejected):
    study.document["banks"].append(
        {**study.document["banks"][FINAL_BANK_INDEX], "tasks": ["s1"], "repetitions": 1}
    )
    for candidate in ("a", "b"):
        screening_assignment = study.find_record("assignment", RowKey("screening", candidate, "s1", 1))
        study.insert_record_copy(
            study.find_record("assignment", COMPLETED_ROW), screening_assignment, stage="final"
        )
    study.recompute_freezes()
    assert_rejected(study, "stage.reused-task", "7.4")


def test_verify_rejects_screening_response_replayed_in_final(study, assert_rejected):
    for call in (
        study.find_record("call", "screening", received=True),
        study.find_record("call", COMPLETED_ROW),
    ):
        call.fields |= {"request_id": "req-1", "request": hash_labels("body")}
    assert_rejected(study, "attempt.reused", "7.4")


def test_verify_rejects_finalist_that_did_not_advance(study, assert_rejected):
    for evaluation in study.find_records("evaluation", "screening"):
        if get_assignment(evaluation).get_parent("candidate").fields["id"] == "c":
            evaluation.fields["groups"]["edges"] = 1
    study.find_record("response", RowKey("screening", "b", "s1", 1)).fields["violations"] = ["network-access"]
    assert_rejected(study, "screening.not-advanced", "7.4")


def test_verify_rejects_reordered_assignments(study, assert_rejected):
    first_assignment, second_assignment, *_ = study.find_records("assignment", "final")
    study.move_record(first_assignment, second_assignment)
    assert_rejected(study, "assignment.order", "7.4")


def test_verify_rejects_reordered_attempts(study, assert_rejected):
    first_attempt, second_attempt, *_ = study.find_records("attempt", "final", kind="first")
    preceding_record = study.records[study.records.index(first_attempt) - 1]
    study.move_record(second_attempt, preceding_record)
    assert_rejected(study, "assignment.order", "7.4")


def test_verify_rejects_final_attempt_dated_during_screening(study, assert_rejected):
    screening_time = study.find_record("attempt", "screening").fields["at"]
    study.find_record("attempt", "final").fields["at"] = screening_time
    assert_rejected(study, "stage.order", "7")


def test_verify_rejects_duplicate_task_in_separate_family(study, assert_rejected):
    brief_digest = study.find_record("task", id="f1").fields["digests"]["brief"]
    study.find_record("task", id="f2").fields["digests"]["brief"] = brief_digest
    study.recompute_freezes()
    assert_rejected(study, "family.split", "6.1")


def test_verify_rejects_incident_split_across_families(study, assert_rejected):
    for task_id in ("f1", "f2"):
        study.find_record("task", id=task_id).fields["incident"] = "outage"
    study.recompute_freezes()
    assert_rejected(study, "family.split", "6.1")


def test_verify_rejects_control_in_compared_pair(study, assert_rejected):
    study.document |= {"controls": ["b"], "pair": ["a", "b"]}
    study.recompute_freezes()
    assert_rejected(study, "plan.pair", "10")


def test_verify_rejects_advisor_arm_without_planning_arm(study, assert_rejected):
    study.document["banks"][WORKFLOW_BANK_INDEX]["arms"] = ["A", "C"]
    study.recompute_freezes()
    assert_rejected(study, "plan.bank", "7")


def test_verify_rejects_advisor_call_in_final(study, assert_rejected):
    study.find_record("call", COMPLETED_ROW).fields["actor"] = "advisor"
    assert_rejected(study, "workflow.actor", "7.6")


@pytest.mark.parametrize(
    ("extra_task_candidates", "settings", "expected_problems"),
    [
        (["b"], {}, {("stage.unequal", "7.5")}),
        (["a", "b"], {}, {("stage.unequal", "7.5")}),
        (["a", "b"], {"controls": ["c"]}, set()),
        (["a", "b"], {"pair": ["a", "b"]}, set()),
        (["b"], {"pair": ["a", "b"]}, {("stage.unequal", "7.5")}),
    ],
)
def test_verify_requires_same_tasks_for_compared_candidates(
    tmp_path, extra_task_candidates, settings, expected_problems
):
    def get_outcome(row_key):
        return SyntheticOutcome.from_score(30 if row_key.task == "hard" else 90)

    candidates = ["a", "b", "c"]
    banks = [
        build_bank("qualification", "all", candidates, ["q"]),
        build_bank("final", "all", candidates, ["t1", "t2"]),
        build_bank("final", "all", extra_task_candidates, ["hard"]),
    ]
    study = MutableStudy(StudyBuilder(settings, candidates, banks, get_outcome))
    assert collect_codes_and_sections(study.seal_bundle(tmp_path / "bundle")) == expected_problems
