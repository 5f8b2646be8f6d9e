"""The analysis versions that a plan can pin.

A plan pins every analysis of one version, each at that version's number. Analyses read each other's results
and share a rule and a calibrator, so a mix of versions has no defined result and is rejected.
"""

from collections import Counter
from collections.abc import Mapping

from wmtpub.core.analysis.context import AnalysisVersion
from wmtpub.core.analysis.version_1 import VERSION_1
from wmtpub.core.protocol.plan import Plan

VERSIONS = {
    1: VERSION_1,
}


def get_latest_version() -> AnalysisVersion:
    """Return the version that a new plan pins."""
    return VERSIONS[max(VERSIONS)]


def find_closest_version(pins: Mapping[str, int]) -> AnalysisVersion:
    """Return the known version that occurs most often in `pins`, or the earliest if no version occurs."""
    pin_counts = Counter(pins.values())
    return max(VERSIONS.values(), key=lambda version: pin_counts[version.number])


def get_pinned_version(plan: Plan) -> AnalysisVersion:
    """Return the version that `plan` pins. `wmtpub.bundle.derivation.check_pins` reports invalid pins."""
    return find_closest_version(plan.document["analyses"])
