"""Tests of the `contrasts` analysis."""

import pytest

from tests.support.reports import analyze_rows, assert_fields_equal, build_attempt_rows
from tests.support.tables import build_score_rows


def build_configured_rows(settings_of_a, settings_of_b):
    """Build rows in which `a`, with `settings_of_a`, leads `b`, with `settings_of_b`, by 20 points."""
    return build_score_rows(settings_of_a, a=[70, 70, 70]) + build_score_rows(settings_of_b, b=[50, 50, 50])


@pytest.mark.parametrize(
    ("overrides", "expected_kind", "expected_differing_settings"),
    [
        ({"reasoning": "low"}, "single-factor", ["reasoning"]),
        ({"reasoning": "low", "harness_version": "v2"}, "confounded", ["harness_version", "reasoning"]),
        ({"reasoning": "low", "memory_mb": 1}, "confounded", ["memory_mb", "reasoning"]),
        ({"harness": "other", "harness_version": "v2"}, "confounded", ["harness"]),
        ({"reasoning": "low", "memory_mb": None}, "unrecorded", ["reasoning"]),
        ({}, "unrecorded", []),
    ],
)
def test_contrast_is_single_factor_only_if_no_other_setting_differs(
    overrides, expected_kind, expected_differing_settings
):
    settings = {"model": "m", "harness": "h", "harness_version": "v1", "reasoning": "high", "memory_mb": 8}
    reports = {"contrasts": [{"pair": ["a", "b"], "factor": "reasoning"}]}
    results = analyze_rows(build_configured_rows(settings, settings | overrides), reports)
    [contrast] = results["contrasts"][0]["contrasts"]
    assert_fields_equal(contrast, kind=expected_kind, differs=expected_differing_settings, difference=20)
    assert contrast["limits_differ"] == ("memory_mb" in expected_differing_settings)
    expected_unequal_limits = ["memory_mb"] if "memory_mb" in overrides else []
    assert results["resources"][0]["unequal"] == expected_unequal_limits
    assert ("is confounded" in results["summary_text"]) == (expected_kind == "confounded")


def test_settings_analyses_return_none_without_settings():
    results = analyze_rows(build_attempt_rows("a", t="1") + build_attempt_rows("b", t="0"))
    assert results["contrasts"] is None
    assert results["crossed"] is None
    assert results["resources"] is None


def test_contrast_of_reversed_decision_pair_negates_calibrated_interval():
    rows = build_score_rows(a=range(60, 68), b=[60] * 8)
    results = analyze_rows(rows, {"contrasts": [{"pair": ["b", "a"]}]})
    lower_bound, upper_bound = results["comparisons"][0]["interval"]
    assert results["contrasts"][0]["contrasts"][0]["interval"] == [-upper_bound, -lower_bound]


@pytest.mark.parametrize(
    ("harness_setting", "expected_kind"), [({"harness": "h"}, "single-factor"), ({}, "unrecorded")]
)
def test_same_model_contrast_is_single_factor_only_with_recorded_harness(harness_setting, expected_kind):
    settings = {"model": "m", **harness_setting}
    rows = build_configured_rows(settings | {"reasoning": "high"}, settings | {"reasoning": "low"})
    [contrast] = analyze_rows(rows)["contrasts"][0]["contrasts"]
    assert contrast["kind"] == expected_kind
