"""The `wmtpub freeze` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wmtpub import api
from wmtpub.cli.next_step import format_next_step_lines
from wmtpub.cli.parameters import STUDY_ARGUMENT
from wmtpub.cli.terminal import print_stderr, print_stdout
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.util.text import format_count_with_noun

if TYPE_CHECKING:
    from wmtpub.core.protocol.tournament import Tournament
    from wmtpub.study.freezing import FreezeResult

_SHORT_IDENTITY_LENGTH = 12


def _describe_freeze(result: FreezeResult) -> str:
    prefix = "Created" if result.is_new else "The study matches"
    candidates_text = format_count_with_noun(len(result.tournament.candidates), "candidate")
    tasks_text = format_count_with_noun(len(result.tournament.tasks), "task")
    suffix = ", with a time stamp" if result.is_timestamped else ""
    return f"{prefix} the {result.kind} freeze of {candidates_text} and {tasks_text}{suffix}."


def _print_new_freeze_notes(tournament: Tournament) -> None:
    (tournament_record,) = tournament.get_records(record_types.TOURNAMENT)
    if replication := tournament_record.fields.get("follows"):
        differences = replication["differences"]
        short_identity = replication["bundle"][:_SHORT_IDENTITY_LENGTH]
        print_stderr(f"Differences from bundle {short_identity}: {len(differences):,}")
        for difference in differences:
            print_stderr(f"  {difference}")
    if tournament.get_records(record_types.ROUTE) and not tournament.plan.get_banks(Stage.QUALIFICATION):
        print_stderr(
            "The study has no qualification bank, so an invalid API key or model name will fail a scored row."
        )


@click.command("freeze")
@STUDY_ARGUMENT
@click.option(
    "--timestamp", "authority_url", metavar="URL", help="Request a time stamp from this RFC 3161 authority."
)
@click.option(
    "--again",
    "should_replace",
    is_flag=True,
    help="Replace the latest freeze, if only qualification has run under it.",
)
def run_command(study_directory: Path, authority_url: str | None, should_replace: bool) -> None:
    """Check a study's plan, determine the order of its assignments, and print the digest to publish.

    A study with a pilot is frozen twice: before the pilot, and again after it for the scored stages.
    A study that is already frozen is checked against its freeze.
    """
    result = api.freeze(study_directory, again=should_replace, timestamp=authority_url)
    print_stderr(_describe_freeze(result))
    if result.is_new:
        _print_new_freeze_notes(result.tournament)
    print_stderr("Before the run, publish this digest in a location with a verifiable date:")
    print_stdout(result.digest)
    for line in format_next_step_lines(api.status(study_directory), study_directory):
        print_stderr(line)
