"""The unit of the terminal and Markdown summaries."""

from collections.abc import Sequence
from typing import NamedTuple


class SummarySection(NamedTuple):
    """A `sentence`, an optional table of `header` and `rows`, and `remarks` below it."""

    sentence: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    remarks: Sequence[str] = ()


def format_number_cell(number: float | None, decimals: int = 2) -> str:
    """Format `number` with exactly `decimals` decimals, or return a hyphen if it is None."""
    return "-" if number is None else f"{number:.{decimals}f}"
