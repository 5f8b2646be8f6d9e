"""The command line. A command's module is imported only when it runs, to minimize startup time."""

import atexit
import gc
import importlib
import os
import sys

import click

from wmtpub import __version__

COMMAND_SUMMARIES = {
    "import": "Seal other harnesses' results into a bundle.",
    "verify": "Check a bundle or an edition, and recompute its results.",
    "analyze": "Verify a bundle, and print its results.",
    "build-site": "Build a site from verified bundles.",
    "release": "Write a checksummed edition: site, bundles and paper.",
    "init": "Write a starter study.",
    "design": "Estimate a study's sample size, power and cost.",
    "admit": "Test the evaluators of a study's tasks.",
    "freeze": "Freeze a study's plan, and print the digest to publish.",
    "run": "Run a frozen study in containers, or resume it.",
    "review": "Serve the page on which reviewers label, check and adjudicate.",
    "status": "Show a study's progress and its next step.",
    "defect": "Declare a defect in a task's evaluation, and its remedy.",
    "seal": "Seal a finished study into a bundle.",
}


class _LazyCommandGroup(click.Group):
    """Imports each command on demand, and converts its errors to messages and exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_SUMMARIES:
            return None
        module_name = "import_results" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = importlib.import_module(f"wmtpub.cli.{module_name}").run_command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMAND_SUMMARIES.items()))

    def invoke(self, ctx: click.Context) -> object:
        from wmtpub.cli.progress_bars import iter_with_progress_bar
        from wmtpub.cli.terminal import report_failure
        from wmtpub.errors import WmtpubError
        from wmtpub.progress import progress_display
        from wmtpub.util.source_date import get_source_date

        atexit.register(gc.freeze)  # freeing a large ledger record by record only delays the exit
        progress_display.set(iter_with_progress_bar)
        try:
            # Importing SciPy raises on a malformed or an empty value, so validate it first.
            if get_source_date() is None:
                os.environ.pop("SOURCE_DATE_EPOCH", None)
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits silently, as `wmtpub analyze | head` expects
        except (WmtpubError, OSError) as error:
            sys.exit(report_failure(error))


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="wmtpub")
def main() -> None:
    """Turn coding-agent evaluation results into a decision that anyone can verify."""
