"""The inputs and outputs of the decision rule (§10), as arrays with a leading batch axis."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from wmtpub.core.stats.intervals import Array, BoolArray, Contrast

type OutcomeLabel = Literal["winner", "operational-selection", "co-winners", "no-winner", "inconclusive"]


class DecisionOutcome(IntEnum):
    """The outcome of a comparison, as an integer that can be stored in an array."""

    WINNER = 0
    OPERATIONAL_SELECTION = 1
    CO_WINNERS = 2
    NO_WINNER = 3
    INCONCLUSIVE = 4

    @property
    def label(self) -> OutcomeLabel:
        """The outcome's name in `results.json`."""
        return _OUTCOME_LABELS[self]


_OUTCOME_LABELS: dict[DecisionOutcome, OutcomeLabel] = {
    DecisionOutcome.WINNER: "winner",
    DecisionOutcome.OPERATIONAL_SELECTION: "operational-selection",
    DecisionOutcome.CO_WINNERS: "co-winners",
    DecisionOutcome.NO_WINNER: "no-winner",
    DecisionOutcome.INCONCLUSIVE: "inconclusive",
}


@dataclass(frozen=True)
class AllowedClaims:
    """The claims that calibration allows (§7.3)."""

    superiority: bool
    equivalence: bool
    non_inferiority: bool
    reliability: bool


ALL_CLAIMS_ALLOWED = AllowedClaims(superiority=True, equivalence=True, non_inferiority=True, reliability=True)


@dataclass(frozen=True)
class DecisionInput:
    """The rule's input for two candidates. Contrasts are first minus second."""

    is_first_eligible: BoolArray
    is_second_eligible: BoolArray
    quality: Contrast
    unacceptable_contrast: Contrast | None = None  # first-attempt unacceptable rate, in percentage points
    costs: tuple[Array, Array] | None = None


@dataclass(frozen=True)
class BatchDecision:
    """The rule's output. A sign is 1 for the first candidate, -1 for the second and 0 for neither."""

    outcome: Array
    selected_sign: Array  # the sign of a winner or of an operational selection
    more_reliable_sign: Array  # the sign of the more reliable co-winner
    is_equally_reliable: BoolArray
    cheaper_sign: Array  # the sign of the cheaper of two equally reliable co-winners
