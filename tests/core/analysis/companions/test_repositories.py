"""Tests of the `repositories` analysis."""

import pytest

from tests.support.reports import analyze_rows, assert_fields_equal

SCORES_BY_REPOSITORY = {"api": (20, 22, 24), "web": (80, 82, 84)}
ROWS = [
    {"candidate": "a", "task": f"{repository}{score}", "repository": repository, "score": score}
    for repository, scores in SCORES_BY_REPOSITORY.items()
    for score in scores
]


def test_stratified_interval_excludes_variance_between_repositories():
    result = analyze_rows(ROWS)["repositories"][0]
    assert result["treated_as"] == "strata"
    candidate = result["candidates"][0]
    half_width = 2.776445 * (4 / 6) ** 0.5  # The t quantile at 4 degrees of freedom times the standard error.
    assert candidate["strata"] == pytest.approx([52 - half_width, 52 + half_width])
    assert_fields_equal(candidate, within=[22, 82], clusters=[0, 100])


def test_repositories_uses_declared_treatment():
    assert analyze_rows(ROWS, {"repositories": "clusters"})["repositories"][0]["treated_as"] == "clusters"


def test_repositories_returns_none_if_each_is_one_family():
    assert analyze_rows(ROWS, family="repository")["repositories"] is None
