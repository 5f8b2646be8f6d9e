"""The `wmtpub analyze` command."""

import sys
from pathlib import Path

import click

from wmtpub import api
from wmtpub.cli.parameters import PATH_TYPE, check_exclusive_options
from wmtpub.cli.summary import print_summary
from wmtpub.cli.terminal import print_json, print_stdout


@click.command("analyze")
@click.argument("bundle", type=PATH_TYPE)
@click.option("--json", "as_json", is_flag=True, help="Print every result as JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print every row as CSV.")
@click.option(
    "--markdown", "as_markdown", is_flag=True, help="Print the results as Markdown for a pull request."
)
def run_command(bundle: Path, as_json: bool, as_csv: bool, as_markdown: bool) -> None:
    """Verify BUNDLE, and print its results."""
    check_exclusive_options({"--json": as_json, "--csv": as_csv, "--markdown": as_markdown})
    # Exports are written as bytes, so that a redirected file is UTF-8 in any locale.
    if as_csv and sys.stdout.isatty():
        for line in api.export_csv(bundle).decode("utf-8-sig").splitlines():
            print_stdout(line)
    elif as_csv:
        click.echo(api.export_csv(bundle), nl=False)
    elif as_markdown:
        click.echo(api.export_markdown(bundle).encode(), nl=False)
    elif as_json:
        print_json(api.analyze(bundle))
    else:
        print_summary(api.analyze(bundle))
