"""Regression fits, compared with statsmodels, which gets a dummy column for every fixed effect."""

import numpy as np
import pytest
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS

from wmtpub.core.stats.regression import RegressionFit, RegressionFitError, find_identifying_rows

ROW_COUNT = 240
DIFFERENTIATION_STEP = 1e-5  # for central differences
TASKS = np.arange(ROW_COUNT) % 20
CANDIDATES = np.arange(ROW_COUNT) // 7 % 3


def generate_sample(model):
    generator = np.random.default_rng(5)
    predictor = generator.normal(size=ROW_COUNT) + TASKS / 10
    terms = np.column_stack([predictor, predictor**2])
    linear_predictor = 0.6 * predictor - 0.1 * predictor**2 + np.sin(TASKS) + CANDIDATES / 3
    if model == "ols":
        return terms, linear_predictor + generator.normal(size=ROW_COUNT), None
    trials = 3 + TASKS % 7
    success_shares = generator.binomial(trials, 1 / (1 + np.exp(-linear_predictor))) / trials
    return terms, success_shares, trials if model == "binomial" else np.ones(ROW_COUNT)


def fit_with_statsmodels(model, response, design, trials, clusters):
    options = {} if clusters is None else {"cov_type": "cluster", "cov_kwds": {"groups": clusters}}
    if model == "ols":
        return OLS(response, design).fit(**options)
    if model == "binomial":
        response = np.column_stack([response * trials, (1 - response) * trials])
    return GLM(response, design, Binomial()).fit(tol=1e-13, **options)


def estimate_mean_change_numerically(reference_fit, design, low_terms, high_terms):
    """Return the mean change from `low_terms` to `high_terms` and its numerical standard error.

    `reference_fit` is the statsmodels fit of `design`, whose first two columns are the terms.
    """
    low_design = np.column_stack([np.tile(low_terms, (ROW_COUNT, 1)), design[:, 2:]])
    high_design = np.column_stack([np.tile(high_terms, (ROW_COUNT, 1)), design[:, 2:]])

    def compute_change(parameters):
        predict = reference_fit.model.predict
        return np.mean(predict(parameters, high_design) - predict(parameters, low_design))

    parameters = reference_fit.params
    steps = np.eye(design.shape[1]) * DIFFERENTIATION_STEP
    differences = [compute_change(parameters + step) - compute_change(parameters - step) for step in steps]
    gradient = np.array(differences) / (2 * DIFFERENTIATION_STEP)
    return compute_change(parameters), np.sqrt(gradient @ reference_fit.cov_params() @ gradient)


@pytest.mark.parametrize("clusters", [None, TASKS, TASKS // 3], ids=["unclustered", "by-task", "by-family"])
@pytest.mark.parametrize("factors", [[], [TASKS], [CANDIDATES, TASKS]], ids=["pooled", "task", "both"])
@pytest.mark.parametrize("model", ["ols", "binomial", "fractional"])
def test_regression_fit_matches_statsmodels(model, factors, clusters):
    terms, response, trials = generate_sample(model)
    dummy_columns = [np.eye(factor.max() + 1)[factor][:, 1:] for factor in factors]
    design = np.column_stack([terms, np.ones(ROW_COUNT), *dummy_columns])
    reference_fit = fit_with_statsmodels(model, response, design, trials, clusters)

    fit = RegressionFit(response, terms, trials, factors, clusters)

    estimates = [fit.estimate_coefficient(0), fit.estimate_coefficient(1)]
    if not factors:
        estimates.append(fit.estimate_intercept())
    values, standard_errors = zip(*estimates, strict=True)
    assert values == pytest.approx(reference_fit.params[: len(estimates)], rel=1e-7)
    assert standard_errors == pytest.approx(reference_fit.bse[: len(estimates)], rel=1e-6)

    low_terms = np.array([-0.5, 0.25])
    high_terms = np.array([1.5, 2.25])
    expected_change = estimate_mean_change_numerically(reference_fit, design, low_terms, high_terms)
    assert fit.estimate_mean_change(low_terms, high_terms) == pytest.approx(expected_change, rel=1e-6)


PREDICTOR = np.arange(8.0)
TERMS = PREDICTOR[:, None]
TIED_TERMS = np.array([[0.0, 1, 2, 3, 3, 4, 5, 6]]).T
NOISY_RESPONSE = np.array([0.0, 1, 0, 0, 1, 0, 1, 1])
STEP_RESPONSE = np.array([0.0, 0, 0, 0, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("expected_status", "arguments"),
    [
        ("separated", (STEP_RESPONSE, TERMS, np.ones(8))),
        ("separated", (STEP_RESPONSE, TIED_TERMS, np.ones(8))),
        ("collinear", (NOISY_RESPONSE, TERMS // 4, None, [PREDICTOR // 4])),
        ("collinear", (NOISY_RESPONSE, np.column_stack([PREDICTOR % 2, (PREDICTOR % 2) ** 2]))),
        ("no-variance", (np.ones(8), TERMS)),
        ("no-variance", (3 * PREDICTOR + 1, TERMS)),
        ("one-cluster", (NOISY_RESPONSE, TERMS, None, [], np.zeros(8))),
        ("too-few-rows", (NOISY_RESPONSE[:2], TERMS[:2])),
    ],
)
def test_regression_fit_raises_with_status_on_degenerate_data(expected_status, arguments):
    with pytest.raises(RegressionFitError, match=expected_status) as exception_info:
        RegressionFit(*arguments)
    assert exception_info.value.status == expected_status


def test_identifying_rows_exclude_uninformative_levels():
    response = np.array([1, 1, 0, 0, 0, 1, 0.5, 0.5, 1])
    tasks = np.array([0, 0, 1, 1, 2, 2, 3, 3, 4])
    assert tasks[find_identifying_rows(response, [tasks], is_logistic=True)].tolist() == [2, 2, 3, 3]
    is_identifying = find_identifying_rows(response, [tasks], is_logistic=False)
    assert tasks[is_identifying].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
