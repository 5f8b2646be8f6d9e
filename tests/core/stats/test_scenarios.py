"""Generated populations have the properties that their scenarios specify."""

from dataclasses import fields

import numpy as np
import pytest

from wmtpub.core.stats.scenarios import UNITS_PER_POINT, FamilyShape, Scenario, generate_population
from wmtpub.util.schema_validation import load_schemas

TWO_REPETITIONS = FamilyShape(1, 2, 2)


def test_scenario_fields_match_schema():
    schema_properties = load_schemas()["calibration-options"]["$defs"]["scenario"]["properties"]
    assert list(schema_properties) == [field.name for field in fields(Scenario)]


def test_population_has_specified_failure_rates():
    scenario = Scenario(level=80, noise=3, first_failure=3.5, unfinished=0.5)
    first_rows, second_rows = generate_population(scenario, TWO_REPETITIONS, pass_or_fail=False)
    assert (first_rows.scores == 0).mean() == 0.035
    assert first_rows.is_unfinished.mean() == 0.0175
    assert (second_rows.scores == 0).mean() == 0
    assert first_rows.scores[first_rows.scores > 0].mean() / UNITS_PER_POINT == pytest.approx(80, abs=0.2)


@pytest.mark.parametrize("correlation", [0, 0.5, 1])
def test_population_has_specified_correlation_between_repetitions(correlation):
    scenario = Scenario(level=60, first_correlation=correlation)
    first_rows, _ = generate_population(scenario, TWO_REPETITIONS, pass_or_fail=True)
    assert np.corrcoef(first_rows.scores[0])[0, 1] == pytest.approx(correlation, abs=0.04)


@pytest.mark.parametrize(
    ("shared_failure_share", "expected_disagreement"), [(1, 0), (0.5, 0.25), (0, 0.5), (-1, 1)]
)
def test_population_disagreement_follows_shared_setting(shared_failure_share, expected_disagreement):
    first_rows, second_rows = generate_population(
        Scenario(level=50, shared=shared_failure_share), TWO_REPETITIONS, pass_or_fail=True
    )
    assert set(np.unique(first_rows.scores)) == {0, 100 * UNITS_PER_POINT}
    assert (first_rows.scores != second_rows.scores).mean() == pytest.approx(expected_disagreement, abs=0.02)


def test_population_scores_quarantined_families_as_zero_for_both_candidates():
    scenario = Scenario(level=90, noise=2, quarantine=5)
    for rows in generate_population(scenario, FamilyShape(2, 2, 3), pass_or_fail=False):
        assert rows.is_quarantined.mean() == 0.05
        assert ((rows.scores == 0).all(axis=(0, 1)) == rows.is_quarantined).all()


def test_population_with_halves_fails_half_of_the_repetitions_together():
    scenario = Scenario(level=90, first_failure=20, halves=True)
    first_rows, _ = generate_population(scenario, FamilyShape(1, 6, 6), pass_or_fail=False)
    assert set((first_rows.scores == 0).sum(axis=1).ravel()) == {0, 3, 6}
