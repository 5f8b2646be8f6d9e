"""Forged stored results and artifact declarations."""

from examples.synthetic.outcomes import SyntheticOutcome
from tests.support.forgery import (
    DISPUTED_ROW,
    MutableStudy,
    build_comparator_study,
    collect_codes_and_sections,
)


def get_first_entry(results, analysis_name):
    return results[analysis_name]["result"][0]


def get_candidate_entry(results, candidate_id):
    return next(entry for entry in results["candidates"]["result"] if entry["id"] == candidate_id)


def test_verify_rejects_repetitions_counted_as_families(study, assert_rejected):
    study.edit_results = lambda results: get_first_entry(results, "comparisons").update(families=8)
    assert_rejected(study, "results.families", "10")


def test_verify_rejects_forged_workflow_adoption(study, assert_rejected):
    study.edit_results = lambda results: results["workflow"]["result"].update(adopted="C")
    assert_rejected(study, "results.adoption", "7.6")


def test_verify_rejects_forged_decision(study, assert_rejected):
    study.edit_results = lambda results: get_first_entry(results, "comparisons").update(decision="winner")
    assert_rejected(study, "results.decision", "10")


def test_verify_rejects_denominator_without_failed_rows(study, assert_rejected):
    study.edit_results = lambda results: get_candidate_entry(results, "b")["rows"].update(
        assigned=7, failed=0
    )
    assert_rejected(study, "results.denominator", "9.1")


def test_verify_rejects_forged_eligibility(study, assert_rejected):
    study.edit_results = lambda results: get_candidate_entry(results, "b").update(eligible=True)
    assert_rejected(study, "results.gates", "8.2")


def test_verify_rejects_forged_calibration_authority(study, assert_rejected):
    study.edit_results = lambda results: get_first_entry(results, "calibration")["authority"].update(
        superiority=True
    )
    assert_rejected(study, "results.calibration", "7.3")


def test_verify_rejects_forged_finalists(study, assert_rejected):
    study.edit_results = lambda results: get_first_entry(results, "screening").update(finalists=["a", "c"])
    assert_rejected(study, "results.advancement", "7.4")


def test_verify_rejects_undeclared_missing_patch(study, assert_rejected):
    del study.files[study.find_record("patch", DISPUTED_ROW).fields["sha256"]]
    assert_rejected(study, "artifact.undeclared", "11")


def test_verify_rejects_withheld_file_declared_as_published(study, assert_rejected):
    record = study.find_record("artifact", kind="transcript")
    del record.fields["withheld"]
    del study.files[record.fields["sha256"]]
    assert_rejected(study, "artifact.absent", "13.4")


def test_verify_rejects_results_that_include_response_from_different_model(tmp_path):
    builder = build_comparator_study(lambda row_key: SyntheticOutcome())
    original_result = builder.seal_bundle(tmp_path / "original").results["candidates"]
    study = MutableStudy(builder)
    study.find_record("call", "final").fields["model"] = "a-cheaper-model"
    study.edit_results = lambda results: results["candidates"].update(result=original_result)
    forged_bundle = study.seal_bundle(tmp_path / "forged")
    assert ("results.denominator", "9.1") in collect_codes_and_sections(forged_bundle)
