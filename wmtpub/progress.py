"""Progress reporting for long loops. Nothing is shown unless the caller sets `progress_display`."""

from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Protocol


class ProgressDisplay(Protocol):
    """A function that yields each of `steps` while it shows their progress under `label`."""

    def __call__[T](self, steps: Sequence[T], label: str, /) -> Iterable[T]: ...


progress_display: ContextVar[ProgressDisplay | None] = ContextVar("progress_display", default=None)


def track_progress[T](steps: Sequence[T], label: str) -> Iterator[T]:
    """Yield each of `steps`, and report progress under `label` to `progress_display` if it is set."""
    display = progress_display.get()
    yield from display(steps, label) if display else steps
