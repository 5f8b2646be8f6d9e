from tests.support.audit import assert_audit_reports, list_audit_causes
from tests.support.forgery import COMPLETED_ROW
from wmtpub.core.protocol import acceptance_sample
from wmtpub.model.record import Record


def add_maintainer_reviews(study, **fields):
    """Enable the acceptance report of `study`, and add a review with `fields` for each sampled patch."""
    study.document["reports"] = {"acceptance": {}}
    study.recompute_freezes()
    tournament = study.build_tournament()
    for stage in acceptance_sample.ACCEPTANCE_STAGES:
        for row in acceptance_sample.draw_acceptance_sample(tournament, stage):
            review = Record("acceptance", [row.patch], {"reviewer": "m", "shown": ["diff"]} | fields)
            study.insert_record_copy(row.patch, review)


def test_audit_accepts_complete_maintainer_reviews(study):
    add_maintainer_reviews(study)
    assert list_audit_causes(study) == []


def test_audit_accepts_synthetic_maintainer_reviews_in_synthetic_study(study):
    add_maintainer_reviews(study, synthetic=True)
    assert list_audit_causes(study) == []


def test_audit_reports_synthetic_maintainer_review_in_real_study(study):
    add_maintainer_reviews(study, synthetic=True)
    study.document["synthetic"] = False
    assert_audit_reports(study, "the acceptance by m is synthetic")


def test_audit_reports_missing_duplicate_review(study):
    add_maintainer_reviews(study)
    study.document["reports"] = {"acceptance": {"duplicate_share": 1}}
    assert_audit_reports(study, "expected 2, got reviews by m")


def test_audit_reports_maintainer_reviews_without_unmasking(study):
    add_maintainer_reviews(study)
    study.remove_records(study.find_record("unmasking", stage="final"))
    assert_audit_reports(study, "acceptance of the final stage was never")


def test_audit_reports_sampled_patch_without_review(study):
    add_maintainer_reviews(study)
    study.remove_records(study.find_record("acceptance"))
    assert_audit_reports(study, "got reviews by no maintainer")


def test_audit_reports_repeated_review_by_same_maintainer(study):
    add_maintainer_reviews(study)
    study.duplicate_record(study.find_record("acceptance"))
    assert_audit_reports(study, "got reviews by m, m")


def test_audit_reports_unplanned_review_by_second_maintainer(study):
    add_maintainer_reviews(study)
    study.duplicate_record(study.find_record("acceptance"), reviewer="n")
    assert_audit_reports(study, "got reviews by m, n")


def test_audit_reports_review_of_unsampled_patch(study):
    add_maintainer_reviews(study)
    study.document["reports"] = {}
    assert_audit_reports(study, "is not in the acceptance sample")


def test_audit_reports_maintainer_review_that_shows_model(study):
    add_maintainer_reviews(study, shown=["model"])
    assert_audit_reports(study, "m was shown model")


def test_acceptance_sample_excludes_failed_rows(study):
    study.document["reports"] = {"acceptance": {}}
    study.find_record("response", COMPLETED_ROW).fields["violations"] = ["secret-access"]
    tournament = study.build_tournament()
    sampled_row_keys = {row.slot for row in acceptance_sample.draw_acceptance_sample(tournament, "final")}
    assert COMPLETED_ROW not in sampled_row_keys


def test_acceptance_sample_excludes_screening_stage(study):
    study.document["reports"] = {"acceptance": {}}
    assert acceptance_sample.draw_acceptance_sample(study.build_tournament(), "screening") == {}
