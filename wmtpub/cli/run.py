"""The `wmtpub run` command."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wmtpub import api
from wmtpub.cli.parameters import STUDY_ARGUMENT
from wmtpub.cli.progress_bars import open_progress_display
from wmtpub.cli.status import print_status
from wmtpub.cli.terminal import print_stderr, print_stdout, print_table

if TYPE_CHECKING:
    from wmtpub.planning.exposure import ExposureReport

_SIGNAL_EXIT_CODE_BASE = 128  # shells report termination by a signal as this plus the signal's number


def _print_exposure_tables(report: ExposureReport) -> None:
    header = ["candidate", "host", "model", "attempts", "tasks", "private", "max hours", "estimated cost"]
    rows = [
        [
            exposure.candidate,
            exposure.host,
            exposure.model,
            f"{exposure.attempt_count:,}",
            f"{exposure.task_count:,}",
            f"{exposure.private_task_count:,}",
            f"{exposure.max_hours:,.1f}",
            "unknown" if exposure.estimated_dollars is None else f"${exposure.estimated_dollars:,.2f}",
        ]
        for exposure in report.candidates
    ]
    print_table(header, rows, text_column_count=3)
    if report.actors:
        print_stdout()
        rows = [
            [
                actor.actor,
                actor.host,
                actor.model,
                f"{actor.session_count:,}",
                f"{actor.private_task_count:,}",
            ]
            for actor in report.actors
        ]
        print_table(["actor", "host", "model", "sessions", "private"], rows, text_column_count=3)
    if report.judges:
        print_stdout()
        rows = [[judge.judge, judge.host, judge.model, f"{judge.patch_count:,}"] for judge in report.judges]
        print_table(["judge", "host", "model", "max patches"], rows, text_column_count=3)


def _print_exposure(report: ExposureReport) -> None:
    _print_exposure_tables(report)
    print_stdout()
    attempt_count = sum(exposure.attempt_count for exposure in report.candidates)
    max_hours = sum(exposure.max_hours for exposure in report.candidates)
    summary = (
        f"Up to {attempt_count:,} attempts remain. "
        f"If every attempt reaches its timeout, they take {max_hours:,.1f} hours, "
        f"or {max_hours / report.concurrency:,.1f} at concurrency {report.concurrency}."
    )
    if report.actors:
        summary += " These totals exclude planner and advisor sessions."
    print_stdout(summary)
    budget_text = "unlimited" if report.budget is None else f"${report.budget:,.2f}"
    print_stdout(
        f"Spent: ${report.spent_dollars:,.2f}. Budget: {budget_text}. This dry run sent no requests."
    )


@click.command("run")
@STUDY_ARGUMENT
@click.option(
    "--dry-run", "is_dry_run", is_flag=True, help="Print the maximum remaining requests and cost, and exit."
)
@click.option("--cluster", metavar="ADDRESS", help="Run the containers on the Ray cluster at HOST:PORT.")
def run_command(study_directory: Path, is_dry_run: bool, cluster: str | None) -> None:
    """Run a frozen study in containers, stage by stage, until it finishes or needs a manual step.

    Running it again resumes. An attempt whose outcome is unknown stays unreconciled, and is not repeated.
    Interrupt once to stop after the running attempts, and twice to abort them.
    """
    from wmtpub.study.stages import StepAction

    if is_dry_run:
        _print_exposure(api.exposure(study_directory))
        return
    # Raising `SystemExit` unwinds the stack, which removes the containers.
    previous_handler = signal.signal(
        signal.SIGTERM, lambda signal_number, _: sys.exit(_SIGNAL_EXIT_CODE_BASE + signal_number)
    )
    try:
        with open_progress_display() as on_progress:
            step = api.run(study_directory, on_progress, cluster=cluster)
    except KeyboardInterrupt:
        print_stderr("Stopped. Repeat the command to resume.")
        sys.exit(_SIGNAL_EXIT_CODE_BASE + signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    print_status(api.status(study_directory), study_directory)
    if step.action in (StepAction.REFREEZE, StepAction.DEFECT):
        sys.exit(1)
