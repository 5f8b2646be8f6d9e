"""Tests of the `crossed` analysis."""

import pytest

from tests.support.reports import analyze_rows, assert_fields_equal, index_by_id
from tests.support.tables import build_score_rows


def test_crossed_table_uses_declared_settings_for_effects_and_interaction():
    rows = build_score_rows({"model": "a"}, ax=[50, 50, 50], ay=[55, 55, 55])
    rows += build_score_rows({"model": "b"}, bx=[60, 60, 60], by=[84, 85, 86])
    harness_by_candidate = {"ax": "x", "ay": "y", "bx": "x", "by": "y"}
    declared_settings = {
        candidate: {"harness": harness, "model": "ignored"}
        for candidate, harness in harness_by_candidate.items()
    }
    [table] = analyze_rows(rows, {"settings": declared_settings})["crossed"][0]["tables"]
    assert_fields_equal(table, columns=["x", "y"], complete=True)
    cells = index_by_id(table["cells"])
    assert cells["ay"]["effect"]["difference"] == 5
    assert cells["by"]["effect"]["difference"] == 25
    half_width = 2.484138  # The t quantile at 2 degrees of freedom times the standard error.
    assert cells["by"]["interaction"]["interval"] == pytest.approx([20 - half_width, 20 + half_width])
