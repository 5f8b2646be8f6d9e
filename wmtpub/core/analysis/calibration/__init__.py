"""Calibration: the interval estimator of a design, and the claims that it may support (§7.3, §10).

A guard is a widening of an interval, in points, that allows for failures that the sample did not observe.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from wmtpub.core.analysis.calibration.design import ComparisonDesign, SimulationLayout
from wmtpub.core.analysis.calibration.grid import ClaimBoundaries, Endpoint
from wmtpub.core.analysis.calibration.guard_fitting import (
    CHECK_SEED,
    FIT_SEED,
    CalibrationSettings,
    EndpointFit,
    fit_endpoint,
)
from wmtpub.core.analysis.calibration.methods import IntervalEstimator, ResamplingInput
from wmtpub.core.analysis.calibration.monitor import NULL_MONITOR, CalibrationMonitor
from wmtpub.core.analysis.calibration.rates import MonteCarloRate
from wmtpub.core.analysis.calibration.sample_size import compute_additional_family_count
from wmtpub.core.analysis.calibration.simulation import SimulationCounts
from wmtpub.core.protocol.decision import ALL_CLAIMS_ALLOWED, AllowedClaims
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.rule import DecisionRule
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.core.stats.intervals import Array, Contrast, PairedDifferences, compute_min_family_count
from wmtpub.core.stats.random_streams import BIT_GENERATOR_NAME
from wmtpub.core.stats.scenarios import POPULATION_SEED, POPULATION_SIZE
from wmtpub.model.enums import ClaimStatus
from wmtpub.model.results import (
    CalibrationResultClaimDict,
    CalibrationResultClaimWorstDict,
    CalibrationResultDict,
    CalibrationResultEndpointsDict,
)

__all__ = ["Calibration", "Calibrator", "ComparisonDesign", "calibrate_with_settings"]

# For each claim: its endpoint, and the kinds of false claim that its error rate includes.
_CLAIM_DEFINITIONS: dict[str, tuple[Endpoint, tuple[str, ...]]] = {
    "superiority": ("quality", ("superiority",)),
    "equivalence": ("quality", ("equivalence",)),
    "non_inferiority": ("quality", ("non_inferiority",)),
    "reliability": ("reliability", ("superiority", "equivalence")),
}

# Real differences are resampled as integers in this unit. It is divisible by 1 to 16 and by 1,000.
RESAMPLING_UNITS_PER_POINT = 72_072_000
# With no failure in n trials, the 95% upper bound of the failure rate is about 3/n, which is 300/n points.
_RULE_OF_THREE_POINTS = 300


@dataclass(frozen=True)
class Calibration:
    """The calibration of `design`. `fits` is empty if `design` has too few families to simulate."""

    design: ComparisonDesign
    layout: SimulationLayout
    settings: CalibrationSettings
    fits: dict[Endpoint, EndpointFit]

    def get_claim_status(self, claim: str) -> ClaimStatus:
        """Return the status of `claim`, which is the name of a field of `AllowedClaims`."""
        endpoint, false_claim_kinds = _CLAIM_DEFINITIONS[claim]
        if self.design.is_workflow and claim in ("equivalence", "reliability"):
            return ClaimStatus.NOT_APPLICABLE
        if not self.fits:
            return ClaimStatus.TOO_FEW_FAMILIES
        if endpoint not in self.fits:
            return ClaimStatus.NOT_REACHED
        false_claim_count, _ = self.fits[endpoint].find_worst_scenario(*false_claim_kinds)
        if false_claim_count > self.settings.max_false_claim_count:
            return ClaimStatus.FAILED
        return ClaimStatus.PASSED

    def is_claim_allowed(self, claim: str) -> bool:
        """Return whether `claim` passed calibration."""
        return self.get_claim_status(claim) == ClaimStatus.PASSED

    @cached_property
    def allowed_claims(self) -> AllowedClaims:
        """The claims that passed calibration."""
        return AllowedClaims(**{claim: self.is_claim_allowed(claim) for claim in _CLAIM_DEFINITIONS})

    def is_claim_reachable(self, claim: str) -> bool:
        """Return whether any result could support `claim`. A guard may be wider than the equivalence band."""
        if claim == "reliability" and not self.is_claim_reachable("equivalence"):
            return False
        if not self.is_claim_allowed(claim):
            return False
        return claim != "equivalence" or self.fits["quality"].can_show_equivalence

    def get_interval_estimator(self, endpoint: Endpoint) -> IntervalEstimator:
        """Return the fitted estimator of `endpoint`, or an unguarded estimator if `fits` omits it."""
        if endpoint in self.fits:
            return self.fits[endpoint].estimator
        return self.settings.build_interval_estimator(self.layout.family_count)

    def compute_contrast(
        self, differences: Array, endpoint: Endpoint, strata: Array | None = None
    ) -> Contrast:
        """Return the contrast on `endpoint` of the exact family `differences`, a batch of one.

        `strata` labels each family's repository.
        """

        def build_resampling_input() -> ResamplingInput:
            _, family_count = differences.shape
            if strata is None:
                stratum_labels = np.zeros(family_count, dtype=int)
            else:
                stratum_labels = np.asarray(strata).ravel()
            scaled_differences = np.rint((differences * RESAMPLING_UNITS_PER_POINT).astype(float))
            return ResamplingInput(scaled_differences, RESAMPLING_UNITS_PER_POINT, stratum_labels)

        return self.get_interval_estimator(endpoint).compute_contrast(
            PairedDifferences.from_array(differences), build_resampling_input
        )

    def estimate_additional_families(self, differences: Array) -> int | None:
        """Estimate how many more families would decide the inconclusive comparison of `differences`."""
        estimator = self.get_interval_estimator("quality")
        thresholds = self.settings.thresholds
        if not self.fits:
            # The rule of three approximates the guard that a larger graded design would be fitted with.
            row_count = max(self.layout.count_rows(max_repetitions=2), 1)
            guard = 0.0 if self.layout.is_binary else _RULE_OF_THREE_POINTS / row_count
            estimator = replace(estimator, guard=guard)
        return compute_additional_family_count(
            PairedDifferences.from_array(differences),
            estimator,
            ClaimBoundaries.from_thresholds("quality", self.design.is_workflow, thresholds),
            self.allowed_claims if self.fits else ALL_CLAIMS_ALLOWED,
            float(thresholds.power),
        )

    def _serialize_claim(self, claim: str) -> CalibrationResultClaimDict:
        endpoint, false_claim_kinds = _CLAIM_DEFINITIONS[claim]
        status = self.get_claim_status(claim)
        worst_scenario: CalibrationResultClaimWorstDict | None = None
        if status in (ClaimStatus.PASSED, ClaimStatus.FAILED):
            false_claim_count, scenario_index = self.fits[endpoint].find_worst_scenario(*false_claim_kinds)
            rate, standard_error = MonteCarloRate.from_count(false_claim_count, self.settings.draw_count)
            worst_scenario = {
                "rate": rate,
                "error": standard_error,
                "endpoint": endpoint,
                "scenario": scenario_index,
            }
        return {"status": status, "reachable": self.is_claim_reachable(claim), "worst": worst_scenario}

    def to_document(self, comparison_labels: list[str]) -> CalibrationResultDict:
        """Return the entry of the `calibration` result for the comparisons named in `comparison_labels`."""
        settings = self.settings
        endpoints: CalibrationResultEndpointsDict = {}
        for endpoint, fit in self.fits.items():
            endpoints[endpoint] = fit.to_document()
        return {
            "for": comparison_labels,
            "method": settings.method,
            "families": len(self.design.families),
            "fewest_families": compute_min_family_count(float(settings.thresholds.confidence)),
            "pass_or_fail": self.design.is_binary,
            "workflow": self.design.is_workflow,
            "simulated": self.layout.to_document(),
            "generator": BIT_GENERATOR_NAME,
            "seeds": {"population": POPULATION_SEED, "fit": FIT_SEED, "check": CHECK_SEED},
            "population": POPULATION_SIZE,
            "draws": settings.draw_count,
            "bound": round_for_storage(settings.max_false_claim_count / settings.draw_count),
            "authority": {
                "superiority": self.allowed_claims.superiority,
                "equivalence": self.allowed_claims.equivalence,
                "non_inferiority": self.allowed_claims.non_inferiority,
                "reliability": self.allowed_claims.reliability,
            },
            "claims": {
                "superiority": self._serialize_claim("superiority"),
                "equivalence": self._serialize_claim("equivalence"),
                "non_inferiority": self._serialize_claim("non_inferiority"),
                "reliability": self._serialize_claim("reliability"),
            },
            "columns": list(SimulationCounts._fields),
            "endpoints": endpoints,
        }


def calibrate_with_settings(
    design: ComparisonDesign,
    settings: CalibrationSettings,
    *,
    include_reliability: bool = True,
    monitor: CalibrationMonitor = NULL_MONITOR,
) -> Calibration:
    """Calibrate `design` under `settings` by simulation, reporting progress to `monitor`.

    The reliability endpoint is skipped unless `include_reliability` is true.
    """
    layout = SimulationLayout.from_design(design)
    if settings.method != "stratified-bootstrap":
        layout = replace(layout, strata=())  # Designs that differ only in strata share a cached fit.
    fits: dict[Endpoint, EndpointFit] = {}
    if layout.family_count >= compute_min_family_count(float(settings.thresholds.confidence)):
        fits["quality"] = fit_endpoint(layout, "quality", settings, monitor)
        # Only co-winners are compared on reliability.
        if include_reliability and fits["quality"].can_show_equivalence:
            fits["reliability"] = fit_endpoint(layout, "reliability", settings, monitor)
    return Calibration(design, layout, settings, fits)


class CalibrateFunction(Protocol):
    """A function with the signature of `calibrate_with_settings`."""

    def __call__(
        self,
        design: ComparisonDesign,
        settings: CalibrationSettings,
        *,
        include_reliability: bool = ...,
        monitor: CalibrationMonitor = ...,
    ) -> Calibration: ...


@dataclass(frozen=True)
class Calibrator:
    """The functions with which an analysis version calibrates a rule.

    To change the interval estimator or the scenario grid, make `build_settings` return a subclass of
    `CalibrationSettings`. To change or skip the simulation, replace `calibrate`.
    """

    build_settings: Callable[[Plan, DecisionRule], CalibrationSettings]
    calibrate: CalibrateFunction
