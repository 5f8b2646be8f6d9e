"""Descriptive statistics that several analyses report."""

from collections.abc import Mapping

from wmtpub.core.stats.clusters import compute_clustered_interval
from wmtpub.core.stats.exact import Exact, round_for_storage
from wmtpub.model.common import UsageDict


def compute_t_interval(values_by_family: Mapping[str, Exact], confidence: Exact) -> list[float] | None:
    """Return the rounded t interval at `confidence` of the mean of `values_by_family`.

    The interval is not calibrated, so no decision may use it. It is None if the values have no variance.
    """
    family_values = [float(value) for value in values_by_family.values()]
    bounds = compute_clustered_interval(family_values, list(values_by_family), float(confidence))
    return [round_for_storage(bound) for bound in bounds] if bounds else None


def count_tokens(usage: UsageDict | None) -> int | None:
    """Return the total of all token classes in `usage`, or None if it is absent or empty."""
    if not usage:
        return None
    return sum(int(token_count) for token_count in usage.values() if isinstance(token_count, int | float))
