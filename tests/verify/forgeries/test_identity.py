"""Forged routes, approvals and candidate configurations (§4, §5.1, §7.1)."""

from examples.synthetic.outcomes import hash_labels
from tests.support.forgery import COMPLETED_ROW
from wmtpub.model.record import Record


def test_verify_rejects_swapped_route(study, assert_rejected):
    call = study.find_record("call", COMPLETED_ROW)
    call.parents = (call.get_parent("attempt"), study.find_record("route", id="b-route"))
    call.fields["model"] = "b-model-1"
    assert_rejected(study, "route.swapped", "4.2")


def test_verify_rejects_resolved_model_changed_after_freeze(study, assert_rejected):
    study.find_record("route", id="a-route").fields["resolved_model"] = "a-model-2"
    assert_rejected(study, "freeze.changed", "5.3")


def test_verify_rejects_expired_approval(study, assert_rejected):
    study.find_record("approval").fields["expires"] = "2026-08-31"
    assert_rejected(study, "route.unapproved", "5.1")


def test_verify_rejects_confidential_task_on_internal_route(study, assert_rejected):
    study.find_record("task", id="f1").fields["tier"] = "confidential"
    study.recompute_freezes()
    assert_rejected(study, "route.unapproved", "5.1")


def test_verify_rejects_approval_that_omits_training_use(study, assert_rejected):
    study.find_record("approval").fields["covers"].remove("training-use")
    assert_rejected(study, "route.unapproved", "5.1")


def test_verify_rejects_model_judge_without_route(study, assert_rejected):
    judge = study.find_record("judge", seat="primary")
    judge.parents = [parent for parent in judge.parents if parent.type != "route"]
    study.document["synthetic"] = False
    study.recompute_freezes()
    assert_rejected(study, "route.unapproved", "5.1")


def test_verify_rejects_configuration_without_harness_version(study, assert_rejected):
    del study.find_record("candidate").fields["configuration"]["harness_version"]
    study.recompute_freezes()
    assert_rejected(study, "candidate.incomplete", "4")


def test_verify_rejects_candidate_that_failed_network_check(study, assert_rejected):
    study.find_record("conformance").fields["checks"]["network_denial"] = False
    assert_rejected(study, "candidate.conformance", "4.1")


def test_verify_rejects_candidate_without_qualification_usage(study, assert_rejected):
    del study.find_record("call", "qualification").fields["usage"]
    assert_rejected(study, "candidate.unqualified", "7.1")


def test_verify_rejects_source_record_in_executed_study(study, assert_rejected):
    fields = {"name": "a.csv", "argument": 1, "sha256": hash_labels(), "bytes": 1, "format": "table"}
    study.records.insert(1, Record("source", [study.find_record("tournament")], fields))
    assert_rejected(study, "ledger.mixed", "11")
