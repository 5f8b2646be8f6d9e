"""The `wmtpub seal` command."""

from pathlib import Path

import click

from wmtpub import api
from wmtpub.cli.parameters import PATH_TYPE, STUDY_ARGUMENT
from wmtpub.cli.summary import print_seal_result


@click.command("seal")
@STUDY_ARGUMENT
@click.option(
    "--out",
    "output_directory",
    metavar="BUNDLE",
    type=PATH_TYPE,
    help="The new bundle's directory.  [default: STUDY/bundle, or STUDY/pilot-bundle after the pilot]",
)
def run_command(study_directory: Path, output_directory: Path | None) -> None:
    """Seal a finished study, or its finished pilot, into a bundle.

    Transcripts are never included. A task appears as an opaque id with its scores, unless it is public.
    """
    print_seal_result(api.seal(study_directory, output_directory))
