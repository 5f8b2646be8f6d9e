"""Tests of the `regressions` analysis, with statsmodels as the reference implementation.

An outcome string has one character for each repetition: `1` passes, `0` scores zero, and `f`, `i` and `m`
are the statuses failed, invalid and missing.
"""

from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import glm, ols
from statsmodels.genmod.families import Binomial

from examples.synthetic import subsets
from tests.support.reports import analyze_rows, build_attempt_rows, index_by_id
from wmtpub.core.analysis import registry
from wmtpub.core.analysis.version_1 import VERSION_1


@pytest.fixture(scope="module")
def regressions(subsets_example_results):
    """Return the regression results of the `subsets` example by name."""
    return index_by_id(subsets_example_results["regressions"], "name")


@pytest.fixture(scope="module")
def population():
    """Return the rows of the example's declared population, with the score from 0 to 1 as `y`."""
    rows = pd.DataFrame(subsets.generate_rows())
    rows = rows[rows.subset.isin(["repair", "rewrite"]) & (rows.rounds <= 90)]
    return rows.assign(y=rows.score / 100)


def fit_clustered_by_task(model, rows):
    """Fit the statsmodels `model` with errors clustered by the task of `rows`."""
    task_codes, _ = pd.factorize(rows.task)
    return model.fit(cov_type="cluster", cov_kwds={"groups": task_codes}, use_t=True)


def assert_fit_matches(fit, reference_fit, parameter_names):
    """Assert that the terms of `fit` match the `parameter_names` of `reference_fit`, in order."""
    for term, name in zip(fit["fit"]["terms"], parameter_names, strict=True):
        expected = [reference_fit.params[name], reference_fit.bse[name], *reference_fit.conf_int().loc[name]]
        actual = [term["value"], term["error"], *term["interval"]]
        assert actual == pytest.approx(expected, abs=term["error"] / 1000)
    assert fit["rows"] == reference_fit.nobs


def test_binomial_regression_by_candidate_matches_statsmodels(regressions, population):
    fits = regressions["success-by-rounds"]["fits"]
    assert len(fits) == 3
    for fit in fits:
        rows = population[population.candidate == fit["group"]]
        success_counts = rows.assertions_passed.fillna(rows.y)
        rows = rows.assign(successes=success_counts, failures=rows.assertions.fillna(1) - success_counts)
        reference_fit = glm("successes + failures ~ np.log1p(rounds)", rows, family=Binomial()).fit()
        assert_fit_matches(fit, reference_fit, ["Intercept", "np.log1p(rounds)"])
        lower_prediction, upper_prediction = reference_fit.predict(
            pd.DataFrame({"rounds": rows.rounds.quantile([0.25, 0.75])})
        )
        assert fit["fit"]["change"]["value"] == pytest.approx(
            100 * (upper_prediction - lower_prediction), abs=0.001
        )


@pytest.mark.parametrize(
    ("name", "response", "terms"),
    [
        ("tokens-by-rounds", "tokens", ["rounds", "I(rounds ** 2)"]),
        ("rate-by-rounds", "np.log(cost * 1e6 / tokens)", ["rounds"]),
    ],
)
def test_pooled_least_squares_matches_statsmodels(regressions, population, name, response, terms):
    reference_fit = fit_clustered_by_task(ols(f"{response} ~ {' + '.join(terms)}", population), population)
    assert_fit_matches(regressions[name]["fits"][0], reference_fit, ["Intercept", *terms])


@pytest.mark.parametrize(
    ("name", "fixed_effects"), [("code-pooled", "C(task)"), ("code-adjusted", "C(task) + C(candidate)")]
)
def test_fractional_logit_with_fixed_effects_matches_statsmodels(
    regressions, population, name, fixed_effects
):
    rows = population.dropna(subset="additions")
    rows = rows[rows.groupby("task").y.transform("mean").between(0, 1, "neither")]
    log_additions = np.log1p(rows.additions)
    rows = rows.assign(x=(log_additions - log_additions.mean()) / log_additions.std())
    reference_fit = fit_clustered_by_task(glm(f"y ~ x + {fixed_effects}", rows, family=Binomial()), rows)
    [fit] = regressions[name]["fits"]
    assert_fit_matches(fit, reference_fit, ["x"])
    assert fit["fit"]["terms"][0]["odds_ratio"] == pytest.approx(np.exp(reference_fit.params["x"]), rel=1e-3)
    assert fit["clusters"] == rows.task.nunique() < 25


def test_regressions_are_independent_of_row_order(subsets_example_results):
    rows = list(subsets.generate_rows())
    Random(1).shuffle(rows)
    assert analyze_rows(rows, **subsets.PLAN)["regressions"] == subsets_example_results["regressions"]


def test_regression_above_cell_limit_is_not_fitted(monkeypatch):
    limits = replace(VERSION_1.limits, max_regression_cells=7)
    monkeypatch.setitem(registry.VERSIONS, 1, replace(VERSION_1, limits=limits))
    rows = [row | {"cost": index} for index, row in enumerate(build_attempt_rows("a", t="10", u="01"))]
    results = analyze_rows(rows, {"regressions": {"r": {"model": "ols", "predictor": "cost"}}})
    assert results["regressions"][0]["fits"][0]["status"] == "too-large"


def test_regression_with_unknown_predictor_is_reported_as_not_fitted():
    rows = build_attempt_rows("a", t="10", u="01")
    results = analyze_rows(rows, {"regressions": {"r": {"model": "ols", "predictor": "typo"}}})
    assert results["regressions"][0]["fits"][0]["unknown"] == 4
    assert "Regression r was not fitted" in results["summary_text"]
