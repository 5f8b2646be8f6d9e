"""A direct simulation of tournaments, which samples every row from NumPy's distributions.

It shares no generator with calibration, so it is an independent check of its results and a speed baseline.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from wmtpub.core.analysis.calibration.guard_fitting import CalibrationSettings
from wmtpub.core.analysis.calibration.methods import ResamplingInput
from wmtpub.core.analysis.version_1 import VERSION_1
from wmtpub.core.protocol.decision import ALL_CLAIMS_ALLOWED, DecisionInput, DecisionOutcome
from wmtpub.core.stats.intervals import PairedDifferences

_UNITS_PER_POINT = 600


def build_settings(method=VERSION_1.defaults.interval_method, profile="scores", **overrides):
    """Return the calibration settings for the interval `method` under `profile`, with `overrides`."""
    return CalibrationSettings(method, VERSION_1.defaults.thresholds_by_profile[profile], **overrides)


def _compute_clipped_mean(mean, standard_deviation):
    """Return the mean of a normal variable after clipping it to [0, 100]."""

    def compute_expected_excess(bound):
        z = (mean - bound) / standard_deviation
        return (mean - bound) * ndtr(z) + standard_deviation * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    return compute_expected_excess(0) - compute_expected_excess(100)


@dataclass(frozen=True)
class GradedScenario:
    """Normally distributed scores, clipped to [0, 100], in which a failed row scores zero.

    Attributes:
        first_mean: The first candidate's mean before clipping and failures.
        family_noise: The standard deviation between families.
        row_noise: The standard deviation between the repetitions of a task.
        failure_rates: Each candidate's share of failed rows.
        failure_correlation: The share of tasks whose repetitions fail together.
    """

    first_mean: float
    family_noise: float
    row_noise: float
    failure_rates: tuple[float, float] = (0, 0)
    failure_correlation: float = 0

    def _solve_second_mean(self, true_difference):
        deviation = np.hypot(self.family_noise, self.row_noise)
        first_rate, second_rate = self.failure_rates
        first_expected_score = _compute_clipped_mean(self.first_mean, deviation) * (1 - first_rate)
        target_mean = (first_expected_score - true_difference) / (1 - second_rate)
        return brentq(lambda mean: _compute_clipped_mean(mean, deviation) - target_mean, -100, 200)

    def sample_differences(self, rng, draw_count, family_count, repetitions, true_difference):
        """Sample from `rng` the paired differences of `draw_count` tournaments of `family_count` families.

        Each task has `repetitions` rows, and the first candidate leads by `true_difference` on average.
        """
        task_shape = (draw_count, family_count)
        row_shape = (repetitions, *task_shape)
        means = (self.first_mean, self._solve_second_mean(true_difference))
        family_means = []
        for mean, failure_rate in zip(means, self.failure_rates, strict=True):
            scores = rng.normal(mean, self.family_noise, task_shape) + rng.normal(
                0, self.row_noise, row_shape
            )
            if failure_rate:
                uniforms = rng.random(row_shape)
                if self.failure_correlation:
                    uniforms = np.where(
                        rng.random(task_shape) < self.failure_correlation, uniforms[0], uniforms
                    )
                scores *= uniforms >= failure_rate
            family_means.append(scores.clip(0, 100).mean(axis=0))
        return family_means[0] - family_means[1]


@dataclass(frozen=True)
class PassOrFailScenario:
    """Scores of 0 or 100, with the two candidates failing independently.

    Attributes:
        disagreement_rate: The share of rows that only the weaker candidate passes.
        failure_correlations: For each candidate, the share of tasks whose repetitions fail together.
    """

    disagreement_rate: float
    failure_correlations: tuple[float, float] = (0, 0)

    def _compute_failure_rates(self, true_difference):
        only_first_rate = self.disagreement_rate + max(-true_difference, 0) / 100
        only_second_rate = self.disagreement_rate + max(true_difference, 0) / 100
        # Independence gives a quadratic equation for the share of rows that both candidates fail.
        agreement_rate = 1 - (only_first_rate + only_second_rate)
        discriminant = agreement_rate * agreement_rate - 4 * only_first_rate * only_second_rate
        joint_rate = (agreement_rate - np.sqrt(max(discriminant, 0))) / 2
        return only_first_rate + joint_rate, only_second_rate + joint_rate

    def sample_differences(self, rng, draw_count, family_count, repetitions, true_difference):
        """Sample from `rng` the paired differences of `draw_count` tournaments of `family_count` families.

        Each task has `repetitions` rows, and the first candidate leads by `true_difference` on average.
        """
        task_shape = (draw_count, family_count)
        failure_rates = self._compute_failure_rates(true_difference)
        family_means = []
        for failure_rate, correlation in zip(failure_rates, self.failure_correlations, strict=True):
            uniforms = rng.random((repetitions, *task_shape))
            if correlation and repetitions > 1:
                uniforms = np.where(rng.random(task_shape) < correlation, uniforms[0], uniforms)
            family_means.append(100 * (uniforms >= failure_rate).mean(axis=0))
        return family_means[0] - family_means[1]


def iter_claim_rates(differences, calibrations):
    """For each of `calibrations`, yield the share of the tournaments in `differences` that make each claim.

    The key "first" is the share in which the first candidate is selected.
    """
    paired_differences = PairedDifferences.from_array(differences)
    is_eligible = np.ones(len(differences), dtype=bool)

    def build_resampling_input():
        strata = np.zeros(differences.shape[1], dtype=int)
        return ResamplingInput(np.rint(differences * _UNITS_PER_POINT), _UNITS_PER_POINT, strata)

    for calibration in calibrations:
        rule = calibration.settings.rule
        thresholds = calibration.settings.thresholds
        estimator = calibration.get_interval_estimator("quality")
        contrast = estimator.compute_contrast(paired_differences, build_resampling_input)
        pair = DecisionInput(is_eligible, is_eligible, contrast)
        decision = rule.decide_batch(pair, thresholds, ALL_CLAIMS_ALLOWED)
        yield {
            "first": (decision.selected_sign == 1).mean(),
            "superiority": (decision.outcome == DecisionOutcome.WINNER).mean(),
            "equivalence": (decision.outcome == DecisionOutcome.CO_WINNERS).mean(),
            "non_inferiority": rule.is_non_inferior(pair, thresholds, ALL_CLAIMS_ALLOWED).mean(),
        }
