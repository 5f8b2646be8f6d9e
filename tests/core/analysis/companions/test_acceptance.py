"""Tests of the `acceptance` analysis.

An outcome string has one character for each repetition: `1` passes, `0` scores zero, and `f`, `i` and `m`
are the statuses failed, invalid and missing.
"""

from tests.support.reports import analyze_rows, assert_fields_equal, build_attempt_rows

BLINDED_REVIEW = {"acceptance": {"blinded": True}}


def test_acceptance_counts_tied_votes_as_rejection(reviewed_rows):
    result = analyze_rows(reviewed_rows, BLINDED_REVIEW)["acceptance"][0]
    assert_fields_equal(result, reviewed=3, blinded=2, twice=2, agreed=1)
    assert_fields_equal(
        result["candidates"][0],
        rows=5,
        passed=2,
        accepted=2,
        passed_rejected=1,
        failed_accepted=1,
        pass_rate=40,
        accepted_rate=40,
    )


def test_acceptance_assumes_unblinded_reviews_by_default(reviewed_rows):
    assert analyze_rows(reviewed_rows, {"acceptance": {}})["acceptance"][0]["blinded"] == 0


def test_acceptance_is_only_bounded_if_a_pass_is_unreviewed(reviewed_rows):
    unreviewed_row = build_attempt_rows("a", y="1")[0] | {"cost": 2}
    results = analyze_rows([*reviewed_rows, unreviewed_row], BLINDED_REVIEW)
    candidate = results["acceptance"][0]["candidates"][0]
    assert_fields_equal(candidate, unreviewed=1, accepted_rate=33.333333, accepted_at_most=50)
    assert results["economics"] is None


def test_acceptance_uses_only_the_declared_repetition():
    rows = [
        row | {"accepted": True if row["repetition"] == 2 else None, "cost": row["repetition"]}
        for row in build_attempt_rows("a", t="11", u="11")
    ]
    results = analyze_rows(rows, {"acceptance": {"repetition": 2}})
    assert_fields_equal(results["acceptance"][0]["candidates"][0], rows=2, unreviewed=0, accepted_rate=100)
    assert results["economics"][0]["candidates"][0]["cost"] == 2


def test_acceptance_pass_rate_ignores_review_points():
    rows = [
        {
            "candidate": "a",
            "task": f"t{automated_points}",
            "automated": automated_points,
            "review": 31,
            "accepted": False,
        }
        for automated_points in (59, 60)
    ]
    candidate = analyze_rows(rows, BLINDED_REVIEW)["acceptance"][0]["candidates"][0]
    assert_fields_equal(candidate, passed=1, passed_rejected=1, pass_rate=50)
