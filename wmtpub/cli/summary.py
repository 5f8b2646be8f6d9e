"""The terminal summary of a bundle's results."""

from typing import TYPE_CHECKING

from wmtpub.api import SealResult
from wmtpub.cli.terminal import print_stderr, print_stdout, print_table

if TYPE_CHECKING:
    from wmtpub.presentation.sentences import ReadableResultsDict


def print_summary(results: ReadableResultsDict) -> None:
    """Print each finding in `results`, with its table and remarks."""
    from wmtpub.presentation.summary import build_summary_sections

    for index, section in enumerate(build_summary_sections(results)):
        if index > 0:
            print_stdout()
        print_stdout(section.sentence)
        if section.rows:
            print_stdout()
            print_table(section.header, section.rows)
        if section.remarks:
            print_stdout()
        for remark in section.remarks:
            print_stdout(f"- {remark}")


def print_seal_result(result: SealResult) -> None:
    """Print the notes and the identity of `result` to standard error, and then its summary."""
    for note in result.notes:
        print_stderr(note)
    print_stderr(f"Sealed {result.path} with identity {result.identity}")
    print_stderr()
    print_summary(result.results)
