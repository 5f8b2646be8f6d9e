"""The input for adopting a workflow policy (§7.6), as arrays with a leading batch axis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wmtpub.core.protocol.decision import AllowedClaims
from wmtpub.core.stats.intervals import Array, BoolArray, Contrast

type Arm = Literal["A", "B", "C"]

ARMS: tuple[Arm, ...] = ("A", "B", "C")


@dataclass(frozen=True)
class WorkflowStep:
    """The comparison of a workflow arm with the next simpler arm, in one role-worker stratum."""

    quality: Contrast
    completion_difference: Array
    severe_defects: Array  # the count in the more complex arm
    allowed_claims: AllowedClaims

    @property
    def passes_hard_gates(self) -> BoolArray:
        """Whether the more complex arm completes at least as often and has no severe defect."""
        return np.asarray((self.completion_difference >= 0) & (self.severe_defects == 0))
