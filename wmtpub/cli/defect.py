"""The `wmtpub defect` command."""

from pathlib import Path

import click

from wmtpub import api
from wmtpub.cli.next_step import format_next_step_lines
from wmtpub.cli.parameters import PATH_TYPE
from wmtpub.cli.terminal import print_stdout


@click.command("defect")
@click.argument("study_directory", metavar="STUDY", type=PATH_TYPE)
@click.argument("task")
@click.option("--remedy", required=True, type=click.Choice(["re-evaluation", "replacement", "quarantine"]))
@click.option("--reason", required=True, metavar="TEXT", help="A one-line description of the defect.")
@click.option(
    "--repetition", type=click.IntRange(1), default=1, show_default=True, help="The repetition to replace."
)
def run_command(study_directory: Path, task: str, remedy: str, reason: str, repetition: int) -> None:
    """Declare a defect in the evaluation of TASK, and apply one remedy to every candidate (§9.4).

    \b
    re-evaluation  Grade every stored patch again. First fix the hidden tests and admit the task.
    replacement    Reassign one repetition, if no model received any of its requests.
    quarantine     Count the task's whole family as failed. The results also report its exclusion.
    """
    api.defect(study_directory, task, remedy, reason, repetition)
    print_stdout(f"Recorded the {remedy} of {task}.")
    for line in format_next_step_lines(api.status(study_directory), study_directory):
        print_stdout(line)
