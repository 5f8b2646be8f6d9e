"""Construction of interval charts from results that may be unknown."""

from collections.abc import Iterable, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.formats import NumberFormatter
from wmtpub.presentation.charts import ChartEstimate, IntervalChart


def build_point_estimate(
    label: str,
    value: float | None,
    interval: Sequence[float] | None,
    formatter: NumberFormatter = formats.format_points,
    *,
    is_muted: bool = False,
) -> ChartEstimate | None:
    """Build the chart row `label` for `value` and its `interval`, or return None if `value` is unknown.

    `formatter` gives the text beside the row, and the row is grey if `is_muted`.
    """
    return None if value is None else ChartEstimate(label, value, interval, formatter(value), is_muted)


def build_bar_estimate(
    label: str,
    value: float | None,
    formatter: NumberFormatter = formats.format_points,
    *,
    is_muted: bool = False,
) -> ChartEstimate | None:
    """Build the chart row `label` with a bar from zero to `value`, or return None if `value` is unknown.

    The axis then includes zero, so it cannot exaggerate a small difference. `formatter` gives the text beside
    the row, and the row is grey if `is_muted`.
    """
    if value is None:
        return None
    return build_point_estimate(label, value, (0, value), formatter, is_muted=is_muted)


def build_rate_estimate(
    label: str, count: int, total_count: int, interval: Sequence[float] | None = None
) -> ChartEstimate | None:
    """Build the chart row `label` for `count` as a percentage of `total_count`.

    Return None if `total_count` is 0. Without an `interval`, the row has a bar from zero.
    """
    if not total_count:
        return None
    percent = 100 * count / total_count
    return ChartEstimate(label, percent, interval or (0, percent), f"{count:,}/{total_count:,}")


def build_interval_chart(
    axis_label: str,
    estimates: Iterable[ChartEstimate | None],
    direction_labels: tuple[str, str] | None = None,
) -> IntervalChart:
    """Build a chart of the `estimates` that are not None, with `axis_label` and `direction_labels`."""
    known_estimates = [estimate for estimate in estimates if estimate is not None]
    return IntervalChart(axis_label, known_estimates, direction_labels=direction_labels)
