"""Progress bars on standard error."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wmtpub.progress import progress_display
from wmtpub.util.text import escape_unprintable

if TYPE_CHECKING:
    from wmtpub.runner.dispatch import ProgressCallback, ProgressUpdate

_BAR_DELAY_SECONDS = 1.0


def iter_with_progress_bar[T](steps: Sequence[T], label: str) -> Iterator[T]:
    """Yield each of `steps`. On a terminal, show a bar titled `label` after `_BAR_DELAY_SECONDS`."""
    start_time = time.monotonic()
    for index, step in enumerate(steps):
        if sys.stderr.isatty() and time.monotonic() - start_time > _BAR_DELAY_SECONDS:
            from rich.console import Console
            from rich.progress import track

            console = Console(stderr=True)
            context_token = progress_display.set(None)  # a nested bar would overwrite the outer bar
            try:
                yield from track(
                    steps[index:],
                    description=label,
                    total=len(steps),
                    completed=index,
                    console=console,
                    transient=True,
                )
            finally:
                progress_display.reset(context_token)
            return
        yield step


@contextmanager
def open_progress_display() -> Iterator[ProgressCallback]:
    """Yield a callback that prints a line for each finished row, and on a terminal a bar below them."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[detail]}"),
    )
    console = Console(stderr=True)
    bar = progress.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task_id = bar.add_task("preparing", total=None, detail="")

    def show_update(update: ProgressUpdate) -> None:
        detail = f"{update.running_count} running"
        if update.spent_dollars:
            detail += f", ${update.spent_dollars:,.2f} spent"
        bar.update(
            task_id,
            description=update.stage,
            completed=update.completed_count,
            total=update.total_count,
            detail=detail,
        )
        if update.message:
            line = escape_unprintable(f"[{update.completed_count}/{update.total_count}] {update.message}")
            console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)

    with bar:
        yield show_update
