"""SVG shapes, text and axes. Each element has a light-theme colour, and a CSS class that can override it."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import lru_cache
from html import escape
from itertools import pairwise

from wmtpub.catalog.formats import MINUS_SIGN, format_decimal


class Colour(StrEnum):
    """The role of a colour. The values are part of the CSS class names in templates/site/evidence.css."""

    TEXT = "ink"
    SECONDARY_TEXT = "soft"
    GRID = "grid"
    MARGIN_BAND = "band"
    ACCENT = "accent"
    SECONDARY_ACCENT = "second"
    MUTED = "muted"
    BACKGROUND = "paper"


_LIGHT_THEME_COLOURS = {
    Colour.TEXT: "#1b2028",
    Colour.SECONDARY_TEXT: "#59626f",
    Colour.GRID: "#e2e5e9",
    Colour.MARGIN_BAND: "#f6ecd6",
    Colour.ACCENT: "#1d5c99",
    Colour.SECONDARY_ACCENT: "#b4501e",
    Colour.MUTED: "#8b95a3",
    Colour.BACKGROUND: "#ffffff",
}

# In pixels.
FONT_SIZE = 13
SMALL_FONT_SIZE = 12
LINE_HEIGHT = 18
X_TICK_SPACING = 70
X_TICK_LABEL_OFFSET = 12  # from the axis to the centre of a tick label
X_AXIS_PADDING = 4  # in addition to one line of tick labels and one line for the axis label
_TICK_LABEL_GAP = 4
_Y_TICK_LABEL_GAP = 8
_ARROW_WIDTH = 20
_DIRECTION_LABEL_GAP = 16

type AxisScale = Callable[[float], float]

# In ems. The widths slightly exceed those of Helvetica, so that a fallback font also fits.
_MIN_CHARACTER_WIDTH = 0.3
_CHARACTER_WIDTHS = (
    dict.fromkeys("ijlI.,:;'!| ft/()[]", _MIN_CHARACTER_WIDTH)
    | dict.fromkeys("r-", 0.36)
    | dict.fromkeys("mwMW@%\N{HORIZONTAL ELLIPSIS}\N{LEFTWARDS ARROW}\N{RIGHTWARDS ARROW}", 0.98)
)
_EAST_ASIAN_CHARACTER_WIDTH = 1.05
_UPPERCASE_CHARACTER_WIDTH = 0.74
_DEFAULT_CHARACTER_WIDTH = 0.58
_LINE_SPACING = 1.35  # of a paragraph, in ems
_BASELINE_OFFSET = 0.35  # from the vertical centre of a line of text, in ems

_TICK_LABEL_WIDTH_FACTOR = 1.25
_TEXT_WIDTH_CACHE_SIZE = 2**12
_MIN_AXIS_RANGE = 1e-6
_MAX_NEGLIGIBLE_VALUE = 1e-3
_MIN_TICK_INTERVALS = 2
_TICK_STEP_FACTORS = (1, 2, 5, 10)
_TICK_TOLERANCE = 1e-9
_TICK_DECIMALS = 9


def _estimate_character_width(character: str) -> float:
    if character in _CHARACTER_WIDTHS:
        return _CHARACTER_WIDTHS[character]
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return _EAST_ASIAN_CHARACTER_WIDTH
    return _UPPERCASE_CHARACTER_WIDTH if character.isupper() else _DEFAULT_CHARACTER_WIDTH


@lru_cache(maxsize=_TEXT_WIDTH_CACHE_SIZE)
def estimate_text_width(text: str, font_size: float = FONT_SIZE) -> float:
    """Estimate the width in pixels of `text` at `font_size`."""
    return font_size * sum(map(_estimate_character_width, text))


def truncate_to_width(text: str, max_width: float, font_size: float = FONT_SIZE) -> str:
    """Shorten `text` to fit in `max_width` pixels at `font_size`.

    The middle is removed, because candidate names tend to differ at their ends. The two operands of a
    difference are shortened separately, so that its minus sign remains.
    """
    if estimate_text_width(text, font_size) <= max_width:
        return text
    separator = f" {MINUS_SIGN} "
    operands = text.split(separator)
    if len(operands) == 2:
        max_operand_width = max_width / 2 - font_size
        return separator.join(
            truncate_to_width(operand, max_operand_width, font_size) for operand in operands
        )
    truncated_text = text
    end_length = min(len(text), int(max_width / (_MIN_CHARACTER_WIDTH * font_size))) // 2
    while estimate_text_width(truncated_text, font_size) > max_width and end_length > 0:
        truncated_text = f"{text[:end_length]}\N{HORIZONTAL ELLIPSIS}{text[-end_length:]}"
        end_length -= 1
    return truncated_text


def escape_xml(text: str) -> str:
    """Escape `text` for XML, and replace its unprintable characters with spaces."""
    return escape("".join(character if character.isprintable() else " " for character in text))


def compute_ticks(min_value: float, max_value: float, max_intervals: int) -> list[float]:
    """Return round ticks that enclose `min_value` to `max_value`, in at most about `max_intervals` steps."""
    if max_value - min_value < _MIN_AXIS_RANGE:  # an empty range is extended to include zero
        if abs(min_value) > _MAX_NEGLIGIBLE_VALUE:
            min_value, max_value = min(min_value, 0), max(max_value, 0)
        else:
            min_value, max_value = -1, 1
    min_step = (max_value - min_value) / max(max_intervals, _MIN_TICK_INTERVALS)
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    step = next(magnitude * factor for factor in _TICK_STEP_FACTORS if magnitude * factor >= min_step)
    # The tolerance stops a rounding error from adding a tick at either end.
    first_index = math.floor(min_value / step + _TICK_TOLERANCE)
    last_index = math.ceil(max_value / step - _TICK_TOLERANCE)
    return [round(index * step, _TICK_DECIMALS) for index in range(first_index, last_index + 1)]


def build_axis_scale(
    ticks: Sequence[float], range_start: float, range_end: float, is_logarithmic: bool = False
) -> AxisScale:
    """Return a function that maps the range of `ticks` onto `range_start` to `range_end`.

    The mapping is linear unless `is_logarithmic`.
    """
    transform = math.log10 if is_logarithmic else float
    domain_start, domain_end = transform(ticks[0]), transform(ticks[-1])
    return lambda value: (
        range_start
        + (transform(value) - domain_start) / (domain_end - domain_start) * (range_end - range_start)
    )


def _format_paint_attributes(attribute: str, colour: Colour) -> str:
    return f'{attribute}="{_LIGHT_THEME_COLOURS[colour]}" class="{attribute}-{colour}"'


def _estimate_tick_label_width(ticks: Sequence[float]) -> float:
    return max(estimate_text_width(format_decimal(tick), SMALL_FONT_SIZE) for tick in ticks)


class SvgCanvas:
    """A list of SVG elements, `width` pixels wide."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.elements: list[str] = []

    def draw_text(
        self,
        x: float,
        y: float,
        text: str,
        colour: Colour = Colour.TEXT,
        anchor: str = "start",
        font_size: int = FONT_SIZE,
    ) -> None:
        """Draw `text` in `colour` and `font_size`, with its `anchor` at `x`, centred vertically on `y`."""
        self.elements.append(
            f'<text x="{x:.1f}" y="{y + font_size * _BASELINE_OFFSET:.1f}" font-size="{font_size}" '
            f'text-anchor="{anchor}" {_format_paint_attributes("fill", colour)}>{escape_xml(text)}</text>'
        )

    def draw_line(
        self,
        points: Iterable[tuple[float, float]],
        colour: Colour,
        stroke_width: float = 1,
        is_dashed: bool = False,
    ) -> None:
        """Draw a polyline through `points` in `colour` and `stroke_width`; solid unless `is_dashed`."""
        path_data = "L".join(f"{x:.1f} {y:.1f}" for x, y in points)
        dash_attribute = ' stroke-dasharray="4 3"' if is_dashed else ""
        self.elements.append(
            f'<path d="M{path_data}" fill="none" stroke-width="{stroke_width}"{dash_attribute} '
            f"{_format_paint_attributes('stroke', colour)}/>"
        )

    def draw_rectangle(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """Fill a rectangle of `width` and `height` with `colour`. Its top left corner is at `x`, `y`."""
        self.elements.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
            f"{_format_paint_attributes('fill', colour)}/>"
        )

    def draw_circle(self, x: float, y: float, radius: float, colour: Colour, tooltip: str) -> None:
        """Fill a circle of `radius` around `x`, `y` with `colour`, and attach `tooltip`."""
        self.elements.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" {_format_paint_attributes("fill", colour)}>'
            f"<title>{escape_xml(tooltip)}</title></circle>"
        )

    def draw_paragraph(
        self, top: float, text: str, colour: Colour = Colour.SECONDARY_TEXT, font_size: int = FONT_SIZE
    ) -> float:
        """Draw `text` wrapped to the canvas below `top`, in `colour` and `font_size`. Return its bottom."""
        lines = [""]
        for word in text.split():
            if lines[-1] and estimate_text_width(f"{lines[-1]} {word}", font_size) > self.width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {truncate_to_width(word, self.width, font_size)}".lstrip()
        for index, line in enumerate(lines):
            y = top + (index + 0.5) * font_size * _LINE_SPACING
            self.draw_text(0, y, line, colour, font_size=font_size)
        return top + len(lines) * font_size * _LINE_SPACING

    def draw_centred_text(
        self,
        x: float,
        y: float,
        text: str,
        colour: Colour = Colour.SECONDARY_TEXT,
        font_size: int = SMALL_FONT_SIZE,
    ) -> None:
        """Draw `text` in `colour` and `font_size`, centred on `x`, `y` but clamped to the canvas."""
        text = truncate_to_width(text, self.width, font_size)
        half_width = estimate_text_width(text, font_size) / 2
        clamped_x = min(max(x, half_width), self.width - half_width)
        self.draw_text(clamped_x, y, text, colour, "middle", font_size)

    def draw_x_tick_labels(self, ticks: Sequence[float], x_scale: AxisScale, y: float) -> None:
        """Label `ticks` along `x_scale` at `y`. Labels that would overlap are skipped, except at zero."""
        min_spacing = min(
            x_scale(right_tick) - x_scale(left_tick) for left_tick, right_tick in pairwise(ticks)
        )
        required_spacing = _TICK_LABEL_WIDTH_FACTOR * _estimate_tick_label_width(ticks) + _TICK_LABEL_GAP
        stride = math.ceil(required_spacing / min_spacing)
        first_index = ticks.index(0) % stride if 0 in ticks else 0
        for tick in ticks[first_index::stride]:
            self.draw_centred_text(x_scale(tick), y, format_decimal(tick))

    def draw_y_axis(self, ticks: Sequence[float], top: float, bottom: float) -> tuple[float, AxisScale]:
        """Draw a labelled grid line for each of `ticks`, from `bottom` up to `top`.

        Returns the left edge of the plot area and the y scale.
        """
        y_scale = build_axis_scale(ticks, bottom, top)
        plot_left = _estimate_tick_label_width(ticks) + _Y_TICK_LABEL_GAP
        for tick in ticks:
            y = y_scale(tick)
            self.draw_line([(plot_left, y), (self.width, y)], Colour.GRID)
            self.draw_text(
                plot_left - _Y_TICK_LABEL_GAP,
                y,
                format_decimal(tick),
                Colour.SECONDARY_TEXT,
                "end",
                SMALL_FONT_SIZE,
            )
        return plot_left, y_scale

    def draw_direction_labels(self, top: float, labels: tuple[str, str]) -> float:
        """Draw the `labels` of the negative and the positive direction below `top`. Return their bottom."""
        left_label, right_label = (
            truncate_to_width(label, self.width - _ARROW_WIDTH, SMALL_FONT_SIZE) for label in labels
        )
        text_width = estimate_text_width(left_label + right_label, SMALL_FONT_SIZE)
        needs_two_lines = text_width + (2 * _ARROW_WIDTH + _DIRECTION_LABEL_GAP) > self.width
        right_offset = LINE_HEIGHT if needs_two_lines else 0
        left_text = f"\N{LEFTWARDS ARROW} {left_label}"
        right_text = f"{right_label} \N{RIGHTWARDS ARROW}"
        first_line_y = top + LINE_HEIGHT / 2
        self.draw_text(0, first_line_y, left_text, Colour.SECONDARY_ACCENT, font_size=SMALL_FONT_SIZE)
        self.draw_text(
            self.width, first_line_y + right_offset, right_text, Colour.ACCENT, "end", SMALL_FONT_SIZE
        )
        return top + LINE_HEIGHT + right_offset
