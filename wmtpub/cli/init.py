"""The `wmtpub init` command."""

from pathlib import Path

import click

from wmtpub import api
from wmtpub.cli.parameters import STUDY_ARGUMENT, check_exclusive_options
from wmtpub.cli.terminal import print_stderr, print_stdout
from wmtpub.util.text import format_truncated_list


@click.command("init")
@STUDY_ARGUMENT
@click.option(
    "--scope",
    type=click.Choice(["comparator", "tournament", "workflow"]),
    help="An incumbent against a challenger (the default), the comprehensive tournament, or workflow arms.",
)
@click.option(
    "--from",
    "bundle",
    metavar="BUNDLE",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Start from a published bundle's plan and scope. The freeze then lists the differences.",
)
def run_command(study_directory: Path, scope: str | None, bundle: Path | None) -> None:
    """Write a commented starter study in the directory STUDY."""
    check_exclusive_options({"--scope": scope, "--from": bundle})
    path, missing_tasks = api.init(study_directory, scope or "comparator", bundle)
    print_stdout(f"Wrote {path}")
    if missing_tasks:
        print_stderr(
            "The bundle lacks these tasks' directories. Add them under tasks/, or remove the tasks: "
            f"{format_truncated_list(missing_tasks)}"
        )
    print_stderr(f"Next: edit {path}, then estimate the sample size with `wmtpub design {study_directory}`.")
