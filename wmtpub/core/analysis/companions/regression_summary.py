"""The stored summary of a fitted regression, rounded so that it is the same with every BLAS library."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from wmtpub.core.stats.intervals import Array, compute_t_quantile
from wmtpub.core.stats.regression import RegressionEstimate, RegressionFit
from wmtpub.model.results import (
    RegressionResultFitFitChangeDict,
    RegressionResultFitFitDict,
    RegressionResultFitFitTermDict,
)

_BIN_COUNT = 10
_CURVE_SEGMENT_COUNT = 2 * _BIN_COUNT
_MAX_LOG_ODDS = 20
_SLOPE_TERM_INDEX = 0
_SQUARE_TERM_INDEX = 1


@dataclass(frozen=True)
class RegressionDesign:
    """The data of a regression, and the form of its model."""

    predictor: Array  # Before the transform.
    response: Array
    build_terms: Callable[[Array], Array]  # Maps predictor values to rows of the design matrix.
    is_quadratic: bool
    has_fixed_effects: bool


def _round_to_scale(value: float, scale: float) -> float:
    """Round `value` at the fourth significant digit of `scale`, well above differences between BLAS builds.

    Rounding at four more digits first prevents those differences from deciding a tie.
    """
    _, _, exponent = f"{scale:.6e}".partition("e")
    decimal_count = 3 - int(exponent)
    return round(round(float(value), decimal_count + 4), decimal_count) + 0.0  # Adding 0.0 normalizes -0.0.


def _round_predictor(value: float) -> float:
    """Round `value` to six significant digits. A predictor value does not depend on the BLAS library."""
    prerounded_value = float(f"{value:.10g}")
    return float(f"{prerounded_value:.6g}") + 0.0


def _compute_critical_value(fit: RegressionFit, confidence: float) -> float:
    probability = (1 + confidence) / 2
    if fit.degrees_of_freedom:
        return float(compute_t_quantile(np.asarray(fit.degrees_of_freedom), probability))
    return float(ndtri(probability))


def _round_estimate(
    estimate: RegressionEstimate, critical_value: float, multiplier: float = 1
) -> RegressionResultFitFitChangeDict:
    value = estimate.value * multiplier
    standard_error = estimate.standard_error * multiplier
    half_width = critical_value * standard_error
    return {
        "value": _round_to_scale(value, standard_error),
        "error": _round_to_scale(standard_error, standard_error),
        "interval": [
            _round_to_scale(value - half_width, standard_error),
            _round_to_scale(value + half_width, standard_error),
        ],
    }


def _compute_odds_ratio(estimate: RegressionEstimate) -> float | None:
    if abs(estimate.value) < _MAX_LOG_ODDS:
        odds_ratio = math.exp(estimate.value)
        return _round_to_scale(odds_ratio, odds_ratio)
    return None


def _summarize_terms(
    fit: RegressionFit, design: RegressionDesign, critical_value: float
) -> list[RegressionResultFitFitTermDict]:
    estimates: dict[Literal["intercept", "slope", "square"], RegressionEstimate] = {}
    if not design.has_fixed_effects:
        estimates["intercept"] = fit.estimate_intercept()
    estimates["slope"] = fit.estimate_coefficient(_SLOPE_TERM_INDEX)
    if design.is_quadratic:
        estimates["square"] = fit.estimate_coefficient(_SQUARE_TERM_INDEX)
    return [
        {
            "term": term,
            **_round_estimate(estimate, critical_value),
            "odds_ratio": _compute_odds_ratio(estimate) if fit.is_logistic and term != "intercept" else None,
        }
        for term, estimate in estimates.items()
    ]


def _select_curve_predictors(predictor: Array) -> Array:
    """Return the distinct values of `predictor` at evenly spaced ranks."""
    ranks = np.arange(_CURVE_SEGMENT_COUNT + 1) * (len(predictor) - 1) // _CURVE_SEGMENT_COUNT
    return np.unique(np.sort(predictor, kind="stable")[ranks])


def _split_into_bins(predictor: Array) -> list[Array]:
    """Return the row indices of each quantile bin of `predictor`.

    Equal values share a bin, so that the row order cannot appear as a trend.
    """
    sort_indices = np.argsort(predictor, kind="stable")
    sorted_values = predictor[sort_indices]
    first_values = sorted_values[np.arange(_BIN_COUNT) * len(predictor) // _BIN_COUNT]
    start_indices = np.unique(np.searchsorted(sorted_values, first_values))
    split_indices = start_indices[1:]  # The first bin starts at 0, which is not a split point.
    return np.split(sort_indices, split_indices)


def _compute_bin_response(fit: RegressionFit, design: RegressionDesign, row_indices: Array) -> float:
    """Return the mean response of `design` at `row_indices`, net of any fixed effects in `fit`."""
    if not design.has_fixed_effects:
        return float(design.response[row_indices].mean())
    mean_terms = design.build_terms(design.predictor[row_indices]).mean(axis=0)
    return float(fit.predict_response(mean_terms).mean() + fit.response_residuals[row_indices].mean())


def summarize_fit(
    fit: RegressionFit, design: RegressionDesign, confidence: float, response_multiplier: int
) -> RegressionResultFitFitDict:
    """Summarize the `fit` of `design` as its terms, interquartile change, fitted curve and observed bins.

    Intervals are at the level `confidence`. Values on the response scale are multiplied by
    `response_multiplier`. Raise `RegressionFitError` if an estimate has no variance.
    """
    critical_value = _compute_critical_value(fit, confidence)
    terms = _summarize_terms(fit, design, critical_value)

    quartiles = np.quantile(design.predictor, [0.25, 0.75])
    interquartile_change = None
    lower_quartile, upper_quartile = quartiles
    if lower_quartile < upper_quartile:
        lower_terms, upper_terms = design.build_terms(quartiles)
        estimate = fit.estimate_mean_change(lower_terms, upper_terms)
        interquartile_change = _round_estimate(estimate, critical_value, response_multiplier)

    rounding_scale = np.abs(design.response).max() * response_multiplier / 10
    curve_points = []
    curve_predictors = _select_curve_predictors(design.predictor)
    for predictor, point_terms in zip(curve_predictors, design.build_terms(curve_predictors), strict=True):
        fitted_response = response_multiplier * fit.predict_response(point_terms).mean()
        curve_points.append([_round_predictor(predictor), _round_to_scale(fitted_response, rounding_scale)])

    bin_points = []
    for row_indices in _split_into_bins(design.predictor):
        mean_predictor = math.fsum(design.predictor[row_indices]) / len(row_indices)
        mean_response = response_multiplier * _compute_bin_response(fit, design, row_indices)
        bin_points.append([_round_predictor(mean_predictor), _round_to_scale(mean_response, rounding_scale)])

    return {
        "freedom": fit.degrees_of_freedom,
        "terms": terms,
        "quartiles": [_round_predictor(quartile) for quartile in quartiles],
        "change": interquartile_change,
        "curve": curve_points,
        "bins": bin_points,
    }
