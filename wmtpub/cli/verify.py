"""The `wmtpub verify` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wmtpub import api
from wmtpub.cli.parameters import PATH_TYPE
from wmtpub.cli.terminal import format_problem_lines, print_json, print_stdout
from wmtpub.util.text import format_count_with_noun

if TYPE_CHECKING:
    from wmtpub.verify import VerificationReport

_FINDING_LABELS = {"hashed": "hash-checked", "signed": "signed by", "notes": "note"}
_LABEL_WIDTH = 13


def _print_valid_report(report: VerificationReport, path: Path) -> None:
    print_stdout(f"Valid {report.kind}: {path}")
    print_stdout(f"  {'identity':<{_LABEL_WIDTH}} {report.identity}")
    for heading, lines in report.findings.items():
        label = _FINDING_LABELS.get(heading, heading)
        for line in lines:
            print_stdout(f"  {label:<{_LABEL_WIDTH}} {line}")


def _print_invalid_report(report: VerificationReport, path: Path) -> None:
    problems_text = format_count_with_noun(len(report.problems), "problem")
    print_stdout(f"Invalid {report.kind}: {path} has {problems_text}")
    for line in format_problem_lines(report.problems):
        print_stdout(line)
    for note in report.notes:
        print_stdout(f"note: {note}")


@click.command("verify")
@click.argument("path", type=PATH_TYPE)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON, with every problem.")
@click.option("--expect", metavar="DIGEST", help="The expected identity.")
@click.option(
    "--signers", type=PATH_TYPE, metavar="FILE", help="OpenSSH allowed signers, one of whom must have signed."
)
@click.option(
    "--sources", type=PATH_TYPE, metavar="DIR", help="Original or withheld files to check against digests."
)
@click.option("--freeze", metavar="DIGEST", help="The freeze digest that was published before the study ran.")
@click.option(
    "--tsa-roots", type=PATH_TYPE, metavar="FILE", help="Certificates of trusted time-stamp authorities."
)
def run_command(
    path: Path,
    as_json: bool,
    expect: str | None,
    signers: Path | None,
    sources: Path | None,
    freeze: str | None,
    tsa_roots: Path | None,
) -> None:
    """Check a bundle or an edition, and recompute its results.

    PATH is a directory, or a zip or tar archive of one. Nothing in it is executed, and the network is not
    used. Exits with 0 if it is valid, 1 if it is invalid, and 2 if it cannot be read.
    """
    report = api.verify(
        path, expect=expect, signers=signers, sources=sources, freeze=freeze, tsa_roots=tsa_roots
    )
    if as_json:
        print_json(report.document())
    elif report.valid:
        _print_valid_report(report, path)
    else:
        _print_invalid_report(report, path)
    sys.exit(0 if report.valid else 1)
