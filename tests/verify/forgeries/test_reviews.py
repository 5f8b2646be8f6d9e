"""Forged reviews, unmaskings and adjudications (§8.1, §8.4)."""

from tests.support.forgery import COMPLETED_ROW, DISPUTED_ROW


def test_verify_rejects_scripted_human_reviewer_in_real_study(study, assert_rejected):
    study.document["synthetic"] = False
    study.recompute_freezes()
    assert_rejected(study, "review.reviewer", "8.4")


def test_verify_rejects_review_that_shows_model(study, assert_rejected):
    study.find_record("review", COMPLETED_ROW).fields["shown"].append("model")
    assert_rejected(study, "review.unmasked", "8.4")


def test_verify_rejects_unmasking_before_reviews(study, assert_rejected):
    last_evaluation = study.find_records("evaluation", "final")[-1]
    study.move_record(study.find_record("unmasking", stage="final"), last_evaluation)
    assert_rejected(study, "unmasking.early", "8.4")


def test_verify_rejects_missing_unmasking(study, assert_rejected):
    study.remove_records(study.find_record("unmasking", stage="final"))
    assert_rejected(study, "unmasking.absent", "8.4")


def test_verify_rejects_missing_second_review(study, assert_rejected):
    _, second_review = study.find_records("review", DISPUTED_ROW, purpose="score")
    study.remove_records(second_review)
    assert_rejected(study, "review.absent", "8.4")


def test_verify_rejects_missing_screening_audit(study, assert_rejected):
    reviews = study.find_records("review", "screening")
    audit_review = next(review for review in reviews if review.get_parent("judge").fields["seat"] == "second")
    study.remove_records(audit_review)
    assert_rejected(study, "review.absent", "8.4")


def test_verify_rejects_missing_sentinel_review(study, assert_rejected):
    study.remove_records(study.find_record("review", "final", purpose="sentinel"))
    assert_rejected(study, "review.absent", "8.4")


def test_verify_rejects_repeated_review(study, assert_rejected):
    study.duplicate_record(study.find_record("review", COMPLETED_ROW))
    assert_rejected(study, "review.unplanned", "8.4")


def test_verify_rejects_audit_outside_sample(study, assert_rejected):
    reviews = study.find_records("review", "screening", purpose="score")
    patches = [review.get_parent("patch") for review in reviews]
    unaudited_review = next(review for review in reviews if patches.count(review.get_parent("patch")) == 1)
    study.insert_record_copy(
        unaudited_review,
        unaudited_review,
        unaudited_review.get_parent("patch"),
        study.find_record("judge", seat="second"),
    )
    assert_rejected(study, "review.unplanned", "8.4")


def test_verify_rejects_points_above_rubric_maximum(study, assert_rejected):
    study.find_record("review", COMPLETED_ROW).fields["points"]["scope"] = 7
    assert_rejected(study, "review.range", "8.1")


def test_verify_rejects_winner_without_human_review(study, assert_rejected):
    study.remove_records(*study.find_records("review", purpose="winner"))
    assert_rejected(study, "review.winner", "8.4")


def test_verify_rejects_disagreement_without_adjudication(study, assert_rejected):
    study.remove_records(study.find_record("adjudication"))
    assert_rejected(study, "adjudication.absent", "8.4")


def test_verify_rejects_severe_finding_without_adjudication(study, assert_rejected):
    study.find_record("review", COMPLETED_ROW).fields["severity"] = "high"
    assert_rejected(study, "adjudication.absent", "8.4")


def test_verify_rejects_sentinel_integrity_finding_without_adjudication(study, assert_rejected):
    study.find_record("review", "final", purpose="sentinel").fields["integrity"] = True
    assert_rejected(study, "adjudication.absent", "8.4")


def test_verify_rejects_adjudication_of_undisputed_patch(study, assert_rejected):
    reviews = study.find_records("review", COMPLETED_ROW, purpose="score")
    study.insert_record_copy(
        reviews[-1],
        study.find_record("adjudication"),
        reviews[0].get_parent("patch"),
        study.find_record("judge", id="adjudicator-1"),
        *reviews,
    )
    assert_rejected(study, "adjudication.uncalled", "8.4")


def test_verify_rejects_adjudication_of_undisputed_dimension(study, assert_rejected):
    study.find_record("adjudication").fields["points"]["scope"] = 6
    assert_rejected(study, "adjudication.overreach", "8.4")


def test_verify_rejects_adjudication_by_disputing_judge(study, assert_rejected):
    adjudication = study.find_record("adjudication")
    primary_judge = study.find_record("judge", seat="primary")
    adjudication.parents = tuple(
        primary_judge if parent.type == "judge" else parent for parent in adjudication.parents
    )
    assert_rejected(study, "review.reviewer", "8.4")
