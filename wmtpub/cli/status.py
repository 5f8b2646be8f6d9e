"""The `wmtpub status` command."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wmtpub import api
from wmtpub.cli.next_step import format_next_step_lines, format_step_command
from wmtpub.cli.parameters import STUDY_ARGUMENT
from wmtpub.cli.terminal import print_json, print_stdout, print_table
from wmtpub.model.row_status import RowStatus
from wmtpub.util.json_types import JsonValue
from wmtpub.util.text import format_truncated_list

if TYPE_CHECKING:
    from wmtpub.planning.status import StageStatus, StudyStatus

_ROW_COUNT_COLUMNS = ("open", RowStatus.SCORED, RowStatus.FAILED, RowStatus.INVALID, RowStatus.MISSING)
_MAX_LISTED_ROWS = 3


def _format_stage_row(stage: StageStatus) -> list[str]:
    row_counts = [f"{stage.rows[column]:,}" if stage.rows else "" for column in _ROW_COUNT_COLUMNS]
    return [stage.stage, stage.state, f"{stage.planned:,}", *row_counts]


def print_status(status: StudyStatus, study_directory: Path) -> None:
    """Print the freezes, stages, spending and next step in `status` of the study in `study_directory`."""
    for freeze in status.freezes:
        kind = freeze.fields["kind"].capitalize()
        freeze_date = datetime.fromisoformat(freeze.fields["at"]).date()
        print_stdout(f"{kind} freeze of {freeze_date}: {freeze.digest}")
    print_stdout("" if status.freezes else "Not frozen yet.")
    rows = [_format_stage_row(stage) for stage in status.stages]
    print_table(["stage", "state", "rows", *_ROW_COUNT_COLUMNS], rows, text_column_count=2)
    print_stdout()
    for role, finalists in status.finalists.items():
        finalists_text = ", ".join(finalists) if finalists else "none"
        print_stdout(f"Finalists in {role}: {finalists_text}")
    for cause, row_names in status.lost.items():
        rows_text = format_truncated_list(row_names, max_items=_MAX_LISTED_ROWS)
        print_stdout(f"Rows with cause `{cause}`, which are not retried: {rows_text}")
    if status.spent:
        print_stdout(f"Spent: ${status.spent:,.2f}")
    for directory in status.overdue:
        print_stdout(f"Delete these transcripts, whose retention period has ended: {directory}")
    for line in format_next_step_lines(status, study_directory):
        print_stdout(line)


def _serialize_status(status: StudyStatus, study_directory: Path) -> dict[str, JsonValue]:
    return {
        "freezes": {freeze.fields["kind"]: freeze.digest for freeze in status.freezes},
        "stages": [
            {
                "stage": stage.stage,
                "state": stage.state,
                "planned": stage.planned,
                "rows": {column: stage.rows[column] for column in _ROW_COUNT_COLUMNS},
            }
            for stage in status.stages
        ],
        "lost": status.lost,
        "finalists": status.finalists,
        "spent": status.spent,
        "overdue": [str(directory) for directory in status.overdue],
        "busy": status.busy,
        "step": {
            "action": status.step.action,
            "reason": status.step.reason,
            "stage": status.step.stage,
            "command": format_step_command(status.step, study_directory),
        },
    }


@click.command("status")
@STUDY_ARGUMENT
@click.option("--json", "as_json", is_flag=True, help="Print the status as JSON.")
def run_command(study_directory: Path, as_json: bool) -> None:
    """Show a study's progress and its next step. This shows no score, and works during a run."""
    status = api.status(study_directory)
    if as_json:
        print_json(_serialize_status(status, study_directory))
    else:
        print_status(status, study_directory)
