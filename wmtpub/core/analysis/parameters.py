"""The defaults and limits that affect results, and therefore belong to an analysis version."""

from collections.abc import Mapping
from dataclasses import dataclass

from wmtpub.core.protocol.plan import IntervalMethodName, Plan, Profile
from wmtpub.core.protocol.thresholds import Thresholds


@dataclass(frozen=True)
class PlanDefaults:
    """The values that a plan uses for the settings that its author omits."""

    interval_method: IntervalMethodName
    thresholds_by_profile: Mapping[Profile, Thresholds]

    def find_departures(self, plan: Plan) -> dict[str, float | None]:
        """Return the thresholds of `plan` that differ from the defaults of its profile, by key."""
        return plan.thresholds.find_differences(self.thresholds_by_profile[plan.profile])


@dataclass(frozen=True)
class AnalysisLimits:
    """The sizes above which a result is truncated. Limits that reject input are in `wmtpub.limits`."""

    max_regression_cells: int  # rows times columns of one model; a larger model is reported as not fitted
    max_regression_groups: int  # the number of fits of one model
    max_paired_raters: int  # with more reference raters than this, their pairs are not listed
