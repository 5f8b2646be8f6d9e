"""The scaling of points, and requirement groups (§8.1)."""

from fractions import Fraction

from wmtpub.core.protocol.scoring import compute_group_points, passes_mandatory_groups, scale_points

MANDATORY_GROUPS = [{"id": group_id, "weight": 1, "mandatory": True} for group_id in "ab"]


def test_scale_points_is_exact_unless_denominator_has_prime_factor_above_1000():
    assert scale_points(1, 3, 100) == Fraction(100, 3)
    assert scale_points(1, 1009, 100) == Fraction("0.099108027750")
    assert scale_points(2, 1009, 100) == Fraction("0.198216055500")
    assert scale_points(3, 1009, 100) == Fraction("0.297324083251")


def test_passes_mandatory_groups_requires_every_group_to_pass_fully():
    assert not passes_mandatory_groups(MANDATORY_GROUPS, {"a": 1, "b": 0.5})


def test_group_points_count_absent_group_as_zero():
    assert compute_group_points(MANDATORY_GROUPS, {"a": 1}, 100) == 50
