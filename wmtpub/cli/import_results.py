"""The `wmtpub import` command."""

from pathlib import Path

import click

from wmtpub import api
from wmtpub.cli.parameters import PATH_TYPE
from wmtpub.cli.summary import print_seal_result


@click.command("import")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=PATH_TYPE)
@click.option(
    "--out",
    "output_directory",
    type=PATH_TYPE,
    metavar="BUNDLE",
    help="The bundle to write. It must not exist yet.",
)
@click.option("--plan", type=PATH_TYPE, metavar="FILE", help="A YAML plan, or a frozen study's directory.")
@click.option("--tasks", type=PATH_TYPE, metavar="FILE", help="The ids of the assigned tasks, one per line.")
@click.option("--pair", nargs=2, metavar="A B", help="The two candidates to compare.")
@click.option(
    "--family", metavar="FIELD", help="The column or task attribute that groups tasks into families."
)
@click.option(
    "--profile",
    type=click.Choice(["scores", "reference"]),
    help="`reference` applies the protocol's caps and role gates.  [default: scores]",
)
@click.option("--interval", metavar="METHOD", help="The paired interval's method, such as t.")
@click.option(
    "--format", "format_name", metavar="NAME", help="Read only this format, and disable format detection."
)
@click.option("--scale", type=float, metavar="MAX", help="The maximum score in the sources.")
def run_command(
    sources: tuple[Path, ...],
    output_directory: Path | None,
    plan: Path | None,
    tasks: Path | None,
    pair: tuple[str, str] | None,
    family: str | None,
    profile: str | None,
    interval: str | None,
    format_name: str | None,
    scale: float | None,
) -> None:
    """Seal other harnesses' results into a bundle.

    A SOURCE is a file, a gzipped file or a directory: a table with candidate, task and score columns, or the
    output of Harbor, SWE-bench, Inspect, Terminal-Bench, Aider, promptfoo and others. Every option is also
    a key of the YAML plan.

    \b
      wmtpub import jobs/a jobs/b --out bundle
      wmtpub import results.csv --pair old new --family repository --out bundle
    """
    result = api.import_results(
        sources,
        output_directory,
        plan=plan,
        tasks=tasks,
        pair=pair,
        family=family,
        profile=profile,
        interval=interval,
        format=format_name,
        scale=scale,
    )
    print_seal_result(result)
