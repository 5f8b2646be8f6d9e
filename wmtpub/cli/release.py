"""The `wmtpub release` command."""

import os
import sys
from pathlib import Path

import click

from wmtpub import api
from wmtpub.cli.parameters import PATH_TYPE, SITE_SOURCES_ARGUMENT
from wmtpub.cli.terminal import print_stderr, print_stdout

_PASSPHRASE_VARIABLE = "WMTPUB_KEY_PASSPHRASE"


def _read_passphrase() -> str:
    if _PASSPHRASE_VARIABLE in os.environ or not sys.stdin.isatty():
        return os.environ.get(_PASSPHRASE_VARIABLE, "")
    return str(click.prompt("Passphrase of the key", hide_input=True, err=True))


@click.command("release")
@SITE_SOURCES_ARGUMENT
@click.option("--version", required=True, metavar="V", help="The edition's version, such as 1.0.")
@click.option(
    "--out", "output_directory", required=True, type=PATH_TYPE, metavar="DIR", help="The editions' directory."
)
@click.option(
    "--key",
    type=PATH_TYPE,
    metavar="FILE",
    help=f"Sign with this OpenSSH private key. Its passphrase comes from {_PASSPHRASE_VARIABLE} or a prompt.",
)
def run_command(sources: tuple[Path, ...], version: str, output_directory: Path, key: Path | None) -> None:
    """Write a checksummed edition to DIR/V: site, bundles, paper and citation files.

    Pass either a directory that contains site.yaml (site/ by default), or bundles. An edition is never
    overwritten.
    """
    edition = api.release(
        *sources, version=version, out=output_directory, key=key, passphrase=_read_passphrase
    )
    for note in edition.notes:
        print_stderr(f"note: {note}")
    print_stdout(str(edition.path))
    print_stdout(f"identity  {edition.identity}")
    if edition.signer_fingerprint:
        print_stdout(f"signed by {edition.signer_fingerprint}")
