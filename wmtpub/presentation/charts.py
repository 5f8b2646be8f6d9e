"""The data of each kind of figure. `wmtpub.publish.figures` draws them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class ChartEstimate(NamedTuple):
    """One row of an interval chart: a `value`, its `interval`, and the `text` printed beside it.

    If a chart's only estimate has an empty `label`, it is drawn enlarged and annotated with its numbers.
    """

    label: str
    value: float
    interval: Sequence[float] | None = None
    text: str = ""
    is_muted: bool = False


@dataclass(frozen=True)
class IntervalChart:
    """A chart with one row for each of `estimates`, on a common axis."""

    axis_label: str
    estimates: Sequence[ChartEstimate]
    margin: float | None = None  # drawn as a band on both sides of zero
    threshold_line: tuple[float, str] | None = None  # a threshold and its label
    direction_labels: tuple[str, str] | None = None  # the labels of the negative and positive directions
    groups: Sequence[tuple[int, int]] = ()  # the first and last row index of each indistinguishable group


class ScatterPoint(NamedTuple):
    """One point of a scatter chart. If `is_muted`, its `label` is drawn only if space is available."""

    label: str
    x: float
    y: float
    is_muted: bool = False


@dataclass(frozen=True)
class ScatterChart:
    """A chart of `points`, and of `lines` that each connect a sequence of (x, y) coordinates."""

    x_axis_label: str
    y_axis_label: str
    points: Sequence[ScatterPoint]
    lines: Sequence[Sequence[tuple[float, float]]] = ()
    threshold_line: tuple[float, str] | None = None  # a y value and its label
    has_log_x_axis: bool = False


@dataclass(frozen=True)
class HistogramChart:
    """A histogram around zero. `counts` has the center and the count of each non-empty bin."""

    x_axis_label: str
    y_axis_label: str
    bin_width: float
    counts: Sequence[tuple[float, int]]
    direction_labels: tuple[str, str]  # the labels of the negative and positive directions


Chart = IntervalChart | ScatterChart | HistogramChart  # not a `type` alias, which `isinstance` rejects
