"""The `wmtpub review` command."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wmtpub import api
from wmtpub.cli.next_step import format_next_step_lines
from wmtpub.cli.parameters import STUDY_ARGUMENT, check_exclusive_options
from wmtpub.cli.progress_bars import open_progress_display
from wmtpub.cli.terminal import print_stderr, print_stdout, print_table, report_failure
from wmtpub.errors import WmtpubError

if TYPE_CHECKING:
    from wmtpub.core.protocol.licensing import RubricVerdict
    from wmtpub.review.service import ReviewService

DEFAULT_PORT = 8480

_FILE_PATH_TYPE = click.Path(dir_okay=False, path_type=Path)


def _serve_review_page(service: ReviewService, port: int, next_step_line: str) -> None:
    reported_messages: set[str] = set()

    def report_failure_once(error: WmtpubError | OSError) -> None:
        if str(error) not in reported_messages:
            reported_messages.add(str(error))
            report_failure(error)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with service.serve_page(port, report_failure_once) as links_by_reviewer, suppress(KeyboardInterrupt):
        pending_counts = service.count_pending_items()
        rows = [
            [reviewer, link, f"{pending_counts[reviewer]:,}"] for reviewer, link in links_by_reviewer.items()
        ]
        print_table(["reviewer", "link", "pending"], rows, text_column_count=2)
        print_stderr()
        print_stderr(next_step_line)
        print_stderr("Send each link only to its reviewer. Answers are saved immediately.")
        print_stderr("Press Ctrl-C to stop the server.")
        signal.pause()


def _format_verdict(verdict: RubricVerdict | None) -> str:
    if verdict is None:
        return "unusable"
    acceptability = "acceptable" if verdict["acceptable"] else "unacceptable"
    text = f"{float(verdict['score']):g}, {acceptability}, {verdict['severity']}"
    return f"{text}, integrity violation" if verdict["integrity"] else text


def _evaluate_judges_on_calibration_set(service: ReviewService) -> None:
    with open_progress_display() as on_progress:
        results = service.dry_run_judges(on_progress)
    for result in results:
        rows = [
            [
                condition.name,
                "none" if condition.value is None else f"{float(condition.value):.3g}",
                f"{condition.comparison} {float(condition.threshold):g}",
                "yes" if condition.passed else "no",
            ]
            for condition in result.conditions
        ]
        print_table([result.judge, "value", "threshold", "met"], rows)
        for path, case in result.disputed_cases.items():
            label = _format_verdict(case.reference_label)
            print_stdout(f"  {path}: labelled {label}; answered {_format_verdict(case.answer)}")
        print_stdout()
    print_stderr(
        "This dry run does not license a judge. On a small calibration set, the two confidence-bound "
        "conditions can fail even if every answer is correct."
    )


def _write_packet(service: ReviewService, reviewer: str, path: Path) -> None:
    item_count = service.write_packet(reviewer, path)
    print_stdout(f"Wrote {path}. Items for {reviewer}: {item_count:,}.")
    print_stderr(f"{path} contains briefs, source code and patches, so it is as confidential as the tasks.")


def _import_answers(service: ReviewService, path: Path) -> None:
    result = service.import_answers(path)
    print_stdout(
        f"{result.reviewer}: {result.saved_count:,} saved, {result.unchanged_count:,} known and unchanged."
    )
    if result.stale_count:
        print_stderr(
            "Answers skipped because they conflict with a saved answer and are not later: "
            f"{result.stale_count:,}. To replace a saved answer, set a higher `seconds` in the new one."
        )
    if result.closed_count:
        print_stderr(
            f"Answers skipped because their items are closed or no longer required: {result.closed_count:,}."
        )
    if result.draft_count:
        print_stderr(f"Skipped {result.draft_count:,} drafts that {result.reviewer} did not submit.")


@click.command("review")
@STUDY_ARGUMENT
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="The port on 127.0.0.1.",
)
@click.option(
    "--packet",
    type=(str, _FILE_PATH_TYPE),
    metavar="NAME FILE",
    help="Write a reviewer's pending items as one offline page.",
)
@click.option(
    "--answers",
    "answer_paths",
    type=_FILE_PATH_TYPE,
    multiple=True,
    help="Import a file of answers that a reviewer returned. Repeatable.",
)
@click.option(
    "--rehearse",
    "is_judge_dry_run",
    is_flag=True,
    help="Run the judges on the calibration set, and record nothing.",
)
@click.option(
    "--unmask", "should_unmask", is_flag=True, help="Freeze the scores of the stage whose review is complete."
)
def run_command(
    study_directory: Path,
    port: int,
    packet: tuple[str, Path] | None,
    answer_paths: tuple[Path, ...],
    is_judge_dry_run: bool,
    should_unmask: bool,
) -> None:
    """Serve the page on which reviewers label the holdout, check patches, adjudicate and accept.

    Each reviewer gets a separate link, and sees no candidate's identity. An answer can be revised until its
    stage is unmasked. The page stays available during `wmtpub run`.
    """
    check_exclusive_options(
        {
            "--packet": packet,
            "--answers": answer_paths,
            "--rehearse": is_judge_dry_run,
            "--unmask": should_unmask,
        }
    )
    service = api.review(study_directory)
    if packet:
        reviewer, packet_path = packet
        _write_packet(service, reviewer, packet_path)
        return
    if is_judge_dry_run:
        _evaluate_judges_on_calibration_set(service)
        return
    if answer_paths:
        for path in answer_paths:
            _import_answers(service, path)
    elif should_unmask:
        unmasked_stage = service.unmask_stage()
        print_stdout(f"The scores of the {unmasked_stage} stage are frozen.")
    else:
        next_step_line, *_ = format_next_step_lines(api.status(study_directory), study_directory)
        _serve_review_page(service, port, next_step_line)
    for line in format_next_step_lines(api.status(study_directory), study_directory):
        print_stdout(line)
