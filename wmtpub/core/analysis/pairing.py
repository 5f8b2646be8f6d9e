"""The two candidates of a comparison, under each imputation of the rows that have no outcome."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from wmtpub.core.analysis.calibration import Calibration
from wmtpub.core.analysis.calibration.grid import Endpoint
from wmtpub.core.protocol.estimand import (
    INTENTION_TO_TREAT,
    CandidateRows,
    Imputation,
    RowMeasure,
    to_exact_batch,
)
from wmtpub.core.protocol.gates import GateMetrics
from wmtpub.core.stats.exact import Exact, round_for_storage
from wmtpub.core.stats.intervals import Contrast

type ImputationName = Literal[
    "intention-to-treat", "at-zero", "left-out", "high-at-full", "low-at-full", "family-removed"
]
type ImputationPair = tuple[Imputation, Imputation]  # for the first candidate and the second

FULL_SCALE_INTERVAL = (-100.0, 100.0)

# For each kind of row without an outcome, the further imputations that must give the same decision.
_IMPUTATIONS_BY_GAP_KIND: dict[str, dict[ImputationName, ImputationPair]] = {
    "invalid": {"at-zero": (Imputation(invalid=0), Imputation(invalid=0))},
    "missing": {
        "left-out": (Imputation(missing=None), Imputation(missing=None)),
        "high-at-full": (Imputation(missing=100), INTENTION_TO_TREAT),
        "low-at-full": (INTENTION_TO_TREAT, Imputation(missing=100)),
    },
    "quarantined_family": {
        "family-removed": (Imputation(quarantined_family=None), Imputation(quarantined_family=None))
    },
}


def is_bounded(contrast: Contrast) -> bool:
    """Return whether the interval of `contrast` has a finite, non-zero width.

    One family gives an infinite interval, and an interval of zero width would be mistaken for certainty.
    """
    return bool(0 < contrast.high.item() - contrast.low.item() < np.inf)


def get_stored_interval(contrast: Contrast) -> list[float]:
    """Return the rounded interval of `contrast`, or the full scale if it is not bounded."""
    if not is_bounded(contrast):
        return list(FULL_SCALE_INTERVAL)
    return [round_for_storage(contrast.low.item()), round_for_storage(contrast.high.item())]


def get_stored_lower_bound(contrast: Contrast) -> float | None:
    """Return the rounded one-sided lower bound of `contrast`, or None if it is not bounded."""
    return round_for_storage(contrast.lower_bound.item()) if is_bounded(contrast) else None


@dataclass(frozen=True)
class ImputedComparison:
    """A pairing under one imputation. Every difference is the first candidate minus the second."""

    pairing: Pairing
    name: ImputationName
    imputations: ImputationPair

    def compute_paired_differences(self, measure: RowMeasure) -> dict[str, Exact]:
        """Return the difference in `measure` by family."""
        return self.pairing.first.compute_paired_differences(self.pairing.second, measure, self.imputations)

    def _compute_contrast(self, differences: Mapping[str, Exact], endpoint: Endpoint) -> Contrast:
        if not differences:  # with no common task, one placeholder family gives an unbounded interval
            differences = {"": 0}
        repositories = [self.pairing.repository_by_family.get(family, "") for family in differences]
        _, strata = np.unique(repositories, return_inverse=True)
        return self.pairing.calibration.compute_contrast(
            to_exact_batch(differences.values()), endpoint, strata
        )

    @cached_property
    def differences(self) -> dict[str, Exact]:
        """The score difference by family."""
        return self.compute_paired_differences("score")

    @cached_property
    def quality(self) -> Contrast:
        """The contrast of the scores."""
        return self._compute_contrast(self.differences, "quality")

    @cached_property
    def unacceptable_contrast(self) -> Contrast:
        """The contrast of the unacceptable rates."""
        acceptable_contrast = self._compute_contrast(
            self.compute_paired_differences("acceptable"), "reliability"
        )
        return acceptable_contrast.swap_candidates()

    @cached_property
    def gate_metrics(self) -> tuple[GateMetrics, GateMetrics]:
        """The gate metrics of the first candidate and the second."""
        first_imputation, second_imputation = self.imputations
        return (
            self.pairing.first.compute_gate_metrics(first_imputation, self.pairing.is_executed),
            self.pairing.second.compute_gate_metrics(second_imputation, self.pairing.is_executed),
        )


@dataclass(frozen=True)
class Pairing:
    """The rows of two candidates or arms, with the calibration of their design."""

    first: CandidateRows
    second: CandidateRows
    calibration: Calibration
    repository_by_family: Mapping[str, str]
    is_executed: bool  # wmtpub ran the attempts, so quarantines and findings are known

    @cached_property
    def imputed_comparisons(self) -> list[ImputedComparison]:
        """The comparison under each applicable imputation, starting with the primary imputation."""
        imputations_by_name: dict[ImputationName, ImputationPair] = {
            "intention-to-treat": (INTENTION_TO_TREAT, INTENTION_TO_TREAT)
        }
        for gap_kind in sorted(self.first.gap_kinds | self.second.gap_kinds):
            imputations_by_name |= _IMPUTATIONS_BY_GAP_KIND[gap_kind]
        return [
            ImputedComparison(self, name, imputation_pair)
            for name, imputation_pair in imputations_by_name.items()
        ]

    @property
    def primary_comparison(self) -> ImputedComparison:
        """The intention-to-treat comparison."""
        return self.imputed_comparisons[0]
