"""Fixtures for the tests of the companion analyses."""

import pytest

from examples.synthetic import subsets
from tests.support.reports import analyze_rows, build_attempt_rows


@pytest.fixture(scope="session")
def subsets_example_results():
    """Return the results of the synthetic `subsets` example, which declares populations and regressions."""
    return analyze_rows(subsets.generate_rows(), **subsets.PLAN)


@pytest.fixture
def reviewed_rows():
    """Return five rows: an accepted pass, a pass with tied votes, an accepted failure, and two unreviewed."""
    reviews = [
        {"accepted_ann": True, "accepted_bo": True, "review_minutes": 10},
        {"accepted_ann": True, "accepted_bo": False, "review_minutes": 20, "repair_minutes": 6},
        {"accepted_ann": True, "review_minutes": 30, "blinded": False},
        {},
        {},
    ]
    rows = build_attempt_rows("a", t="1", u="1", v="0", w="0", x="f")
    usage = {"cost": 2, "tokens": 100, "seconds": 60}
    return [row | review | usage for row, review in zip(rows, reviews, strict=True)]
