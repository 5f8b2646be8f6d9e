"""Least squares and logistic regression, with fixed effects and cluster-robust standard errors.

The factor with the most levels is absorbed by centring within its levels, so its levels add no columns to the
design matrix.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from wmtpub.core.stats.intervals import Array
from wmtpub.model.enums import RegressionStatus

_MAX_ITERATIONS = 50
_CONVERGENCE_TOLERANCE = 1e-8  # Newton's method converges quadratically, so only rounding error remains
_MAX_ABSOLUTE_LOGIT = 30
_DEGENERACY_TOLERANCE = 1e-8


class RegressionFitError(Exception):
    """The data do not determine the model, for the reason `status`."""

    def __init__(self, status: RegressionStatus) -> None:
        super().__init__(status)
        self.status = status


class RegressionEstimate(NamedTuple):
    """A point estimate with its standard error."""

    value: float
    standard_error: float


def find_identifying_rows(response: Array, factors: Sequence[Array], is_logistic: bool) -> Array:
    """Return the mask of the rows of `response` that carry information about a slope.

    A row is excluded if it is alone in a level of one of `factors` or, with `is_logistic`, if its level has
    only successes or only failures.
    """
    mask = np.ones(len(response), dtype=bool)
    for _ in range(_MAX_ITERATIONS):
        previous_count = mask.sum()
        for levels in factors:
            row_counts = np.bincount(levels, mask)
            is_informative = row_counts > 1
            if is_logistic:
                success_counts = np.bincount(levels, mask * response)
                is_informative &= (success_counts > 0) & (success_counts < row_counts)
            mask &= is_informative[levels]
        if mask.sum() == previous_count:
            break
    return mask


@dataclass(frozen=True)
class _WeightedDesign:
    """A design matrix with row weights, centred within each level of the absorbed factor."""

    levels: Array
    weights: Array
    level_weights: Array
    level_means: Array
    centred_matrix: Array
    inverse_information: Array

    @classmethod
    def from_matrix(cls, design: Array, levels: Array, weights: Array) -> _WeightedDesign:
        """Centre `design` within `levels` under `weights`. Raise `RegressionFitError` if it is collinear."""
        level_weights = np.bincount(levels, weights)
        level_means = np.column_stack(
            [np.bincount(levels, weights * column) / level_weights for column in design.T]
        )
        centred_matrix = design - level_means[levels]
        column_norms = np.sqrt(weights @ design**2)
        scale = np.outer(column_norms, column_norms)
        information_matrix = centred_matrix.T @ (centred_matrix * weights[:, None])
        # `eigvalsh` sorts in ascending order, so index 0 is the smallest eigenvalue.
        if (
            not column_norms.all()
            or np.linalg.eigvalsh(information_matrix / scale)[0] < _DEGENERACY_TOLERANCE
        ):
            raise RegressionFitError(RegressionStatus.COLLINEAR)
        inverse_information = np.linalg.inv(information_matrix / scale) / scale
        return cls(levels, weights, level_weights, level_means, centred_matrix, inverse_information)

    def solve_least_squares(self, target: Array) -> tuple[Array, Array]:
        """Regress `target` on the design, and return the coefficients and the fitted values."""
        target_means = (np.bincount(self.levels, self.weights * target) / self.level_weights)[self.levels]
        coefficients = self.inverse_information @ (
            self.centred_matrix.T @ (self.weights * (target - target_means))
        )
        return coefficients, target_means + self.centred_matrix @ coefficients


def _encode_labels(labels: Array) -> Array:
    _, level_codes = np.unique(labels, return_inverse=True)
    return level_codes


class RegressionFit:
    """A fitted model. The constructor and the estimators raise `RegressionFitError` on degenerate data.

    Args:
        response: The response of each row. With `trials`, the share of the trials that succeeded.
        terms: The predictors, of shape (row, term).
        trials: The trial count of each row of a logistic model, or None for least squares.
        factors: For each fixed effect, the level of each row.
        clusters: The cluster of each row, for CR1 standard errors that count each fixed effect as a
            parameter. With None, the standard errors are model-based.
    """

    def __init__(
        self,
        response: Array,
        terms: Array,
        trials: Array | None = None,
        factors: Sequence[Array] = (),
        clusters: Array | None = None,
    ) -> None:
        row_count = len(response)
        self.is_logistic = trials is not None
        factor_codes = sorted(map(_encode_labels, factors), key=lambda level_codes: -level_codes.max())
        # The first factor has the most levels and is absorbed. Each other factor becomes dummy columns.
        absorbed_levels = factor_codes[0] if factor_codes else np.zeros(row_count, dtype=int)
        dummy_columns = [
            level_codes[:, None] == np.arange(1, level_codes.max() + 1) for level_codes in factor_codes[1:]
        ]
        self._design = np.hstack([terms, *dummy_columns], dtype=float)
        self._clusters = None if clusters is None else _encode_labels(clusters)
        self.cluster_count = None if self._clusters is None else int(self._clusters.max()) + 1
        residual_degrees = row_count - self._design.shape[1] - int(absorbed_levels.max()) - 1
        if residual_degrees < 1:
            raise RegressionFitError(RegressionStatus.TOO_FEW_ROWS)
        if self.cluster_count == 1:
            raise RegressionFitError(RegressionStatus.ONE_CLUSTER)
        if response.min() == response.max():
            raise RegressionFitError(RegressionStatus.NO_VARIANCE)

        self._weighted_design = _WeightedDesign.from_matrix(self._design, absorbed_levels, np.ones(row_count))
        if trials is None:
            self._coefficients, self._linear_predictor = self._weighted_design.solve_least_squares(response)
            self._residuals = response - self._linear_predictor
            self._dispersion = float(self._residuals @ self._residuals) / residual_degrees
        else:
            self._maximize_likelihood(response, trials)
            self._residuals = trials * (response - expit(self._linear_predictor))
            self._dispersion = 1.0
        self.response_residuals = self._residuals / (1 if trials is None else trials)  # observed minus fitted
        if np.abs(self._residuals).max() < _DEGENERACY_TOLERANCE * np.abs(response).max():
            raise RegressionFitError(RegressionStatus.NO_VARIANCE)
        self._small_sample_factor = (row_count - 1) / residual_degrees

        self.degrees_of_freedom: int | None = None  # of the reference t distribution; None for the normal
        if self.cluster_count:
            self.degrees_of_freedom = self.cluster_count - 1
        elif not self.is_logistic:
            self.degrees_of_freedom = residual_degrees

    def _maximize_likelihood(self, response: Array, trials: Array) -> None:
        """Fit the logistic model of `response` and `trials` by iteratively reweighted least squares."""
        levels = self._weighted_design.levels
        self._linear_predictor = logit((response * trials + 0.5) / (trials + 1))
        step_size = math.inf
        for _ in range(_MAX_ITERATIONS):
            fitted_probabilities = expit(self._linear_predictor)
            derivative = fitted_probabilities * (1 - fitted_probabilities)
            try:
                self._weighted_design = _WeightedDesign.from_matrix(self._design, levels, trials * derivative)
            except RegressionFitError:
                break
            if step_size < _CONVERGENCE_TOLERANCE:
                return
            working_response = self._linear_predictor + (response - fitted_probabilities) / derivative
            self._coefficients, linear_predictor = self._weighted_design.solve_least_squares(working_response)
            step_size = np.abs(linear_predictor - self._linear_predictor).max()
            self._linear_predictor = linear_predictor
            if np.abs(linear_predictor).max() > _MAX_ABSOLUTE_LOGIT:
                break
        raise RegressionFitError(RegressionStatus.SEPARATED)

    def _apply_delta_method(
        self, value: float, coefficient_gradient: Array, level_gradient: Array
    ) -> RegressionEstimate:
        design = self._weighted_design
        gradient = coefficient_gradient - level_gradient @ design.level_means
        influence = (
            design.centred_matrix @ (design.inverse_information @ gradient)
            + (level_gradient / design.level_weights)[design.levels]
        )
        model_variance = self._dispersion * float(design.weights @ influence**2)
        if self._clusters is None:
            return RegressionEstimate(float(value), math.sqrt(model_variance))
        cluster_sums = np.bincount(self._clusters, influence * self._residuals)
        cluster_count = len(cluster_sums)
        robust_variance = (
            float(cluster_sums @ cluster_sums)
            * cluster_count
            / (cluster_count - 1)
            * self._small_sample_factor
        )
        if robust_variance <= _DEGENERACY_TOLERANCE * model_variance:
            raise RegressionFitError(RegressionStatus.NO_VARIANCE)
        return RegressionEstimate(float(value), math.sqrt(robust_variance))

    def estimate_coefficient(self, term_index: int) -> RegressionEstimate:
        """Estimate the coefficient of the term at `term_index`."""
        unit_vector = np.eye(len(self._coefficients))[term_index]
        level_gradient = np.zeros(len(self._weighted_design.level_weights))
        return self._apply_delta_method(self._coefficients[term_index], unit_vector, level_gradient)

    def estimate_intercept(self) -> RegressionEstimate:
        """Estimate the intercept. The model must have no fixed effects."""
        # Every row has the same intercept, so it is recovered from the first row.
        intercept = self._linear_predictor[0] - self._design[0] @ self._coefficients
        return self._apply_delta_method(intercept, np.zeros(len(self._coefficients)), np.ones(1))

    def predict_response(self, terms: Array) -> Array:
        """Return each row's predicted response with its predictors set to `terms`."""
        term_count = len(terms)
        predictor_shift = (terms - self._design[:, :term_count]) @ self._coefficients[:term_count]
        linear_predictor = self._linear_predictor + predictor_shift
        return np.asarray(expit(linear_predictor) if self.is_logistic else linear_predictor)

    def _differentiate_mean(self, predictions: Array) -> Array:
        """Return the derivative of the mean of `predictions` with respect to each row's linear predictor."""
        derivative = predictions * (1 - predictions) if self.is_logistic else np.ones_like(predictions)
        return derivative / len(predictions)

    def estimate_mean_change(self, low_terms: Array, high_terms: Array) -> RegressionEstimate:
        """Estimate the change in the mean prediction between the predictors `low_terms` and `high_terms`."""
        low_predictions = self.predict_response(low_terms)
        high_predictions = self.predict_response(high_terms)
        low_derivative = self._differentiate_mean(low_predictions)
        high_derivative = self._differentiate_mean(high_predictions)
        coefficient_gradient = (high_derivative - low_derivative) @ self._design
        coefficient_gradient[: len(low_terms)] = (
            high_derivative.sum() * high_terms - low_derivative.sum() * low_terms
        )
        level_gradient = np.bincount(self._weighted_design.levels, high_derivative - low_derivative)
        mean_change = (high_predictions - low_predictions).mean()
        return self._apply_delta_method(mean_change, coefficient_gradient, level_gradient)
