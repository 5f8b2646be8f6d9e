"""Callbacks through which a caller limits calibration work and displays its progress."""

from collections.abc import Iterable, Sequence


class CalibrationMonitor:
    """A monitor with no cost limit and no output. A subclass can abort a calibration, but not alter it."""

    def check_cost(self, simulated_family_count: int) -> None:
        """Raise if `simulated_family_count`, the estimated cost of calibrating a plan, is too high."""

    def track_progress[T](self, steps: Sequence[T], label: str) -> Iterable[T]:
        """Return an iterable over `steps` that may display progress under `label`."""
        return steps


NULL_MONITOR = CalibrationMonitor()
