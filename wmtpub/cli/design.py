"""The `wmtpub design` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wmtpub.cli.parameters import PATH_TYPE
from wmtpub.cli.terminal import print_json, print_stderr, print_stdout, print_table

if TYPE_CHECKING:
    from wmtpub.planning.report_types import (
        BillOfMaterialsDict,
        ClaimPowerDict,
        ComparisonPowerDict,
        CostEnvelopeDict,
        DesignReportDict,
        EnvelopeName,
    )

_ENVELOPE_LABELS: dict[EnvelopeName, str] = {
    "scheduled": "Scheduled",
    "with_tie_breaks": "With tie-breaks",
    "with_repairs": "With repairs",
}


def _format_sample_sizes(claim: ClaimPowerDict, max_families: int) -> str:
    size_texts = [f"{size['families']:,} x {size['repetitions']}" for size in claim["smallest"]]
    return ", ".join(size_texts) if size_texts else f"none up to {max_families:,} families"


def _print_comparison(report: DesignReportDict, comparison: ComparisonPowerDict) -> None:
    from wmtpub.planning import report_text

    print_stdout(f"Power of {report_text.format_comparison_heading(comparison)} (families x repetitions)")
    for line in (report_text.describe_variance(comparison), *report_text.iter_design_notes(comparison)):
        print_stdout(line)
    print_stdout()
    sizes_title = f"Designs with {report['target']:.0%} power, fewest rows first"
    rows = [
        [
            report_text.get_claim_name(comparison, claim),
            _format_sample_sizes(claim, report["most_families"]),
            f"{claim['difference']:g}",
            f"{claim['power']:.0%}",
        ]
        for claim in comparison["claims"]
    ]
    print_table(["Claim", sizes_title, "True difference", "Power as planned"], rows, text_column_count=2)
    print_stdout()
    for line in report_text.iter_design_warnings(report, comparison):
        print_stdout(line)
    print_stdout()


def _format_envelope_cells(bill: BillOfMaterialsDict, envelope: CostEnvelopeDict) -> list[tuple[str, str]]:
    """Return the label and the value of each row in the column of `envelope`."""
    from wmtpub.planning.report_text import format_quantity

    concurrent_label = f"  at concurrency {bill['concurrency']}"
    return [
        ("Worker attempts", format_quantity(envelope["attempts"])),
        ("Worker calls", format_quantity(envelope["calls"])),
        ("Hours if all time out", format_quantity(envelope["timeout_hours"])),
        (concurrent_label, format_quantity(envelope["timeout_hours_concurrent"])),
        ("Hours expected", format_quantity(envelope["expected_hours"])),
        (concurrent_label, format_quantity(envelope["expected_hours_concurrent"])),
        ("Price", format_quantity(envelope["dollars"], "$")),
        (f"  adverse, x {bill['adverse_factor']:g}", format_quantity(envelope["adverse_dollars"], "$")),
        ("Storage, MB", format_quantity(envelope["megabytes"])),
    ]


def _print_envelopes(bill: BillOfMaterialsDict) -> None:
    header = [""]
    columns = []
    seen_attempt_counts = set()
    for name, label in _ENVELOPE_LABELS.items():
        envelope = bill["envelopes"][name]
        # An envelope that adds no attempts would repeat the previous column.
        if envelope["attempts"] not in seen_attempt_counts:
            seen_attempt_counts.add(envelope["attempts"])
            header.append(label)
            columns.append(_format_envelope_cells(bill, envelope))
    scheduled_column = columns[0]
    row_labels = [label for label, _ in scheduled_column]
    value_columns = [[value for _, value in column] for column in columns]
    print_table(header, zip(row_labels, *value_columns, strict=True))


def _print_bill_of_materials(bill: BillOfMaterialsDict) -> None:
    from wmtpub.planning.report_text import format_quantity, iter_bill_notes

    print_stdout("Bill of materials")
    row_counts = ", ".join(f"{stage} {row_count:,}" for stage, row_count in bill["rows"].items())
    print_stdout(f"Rows: {row_counts}.")
    if bill["measured"]:
        measured_keys = ", ".join(bill["measured"])
        print_stdout(f"Usage per attempt: {measured_keys} from the pilot, and other values from `design`.")
    else:
        print_stdout("Usage per attempt: from `design` in study.yaml.")
    print_stdout()
    _print_envelopes(bill)
    print_stdout()
    rows = [
        [
            candidate["id"],
            "external" if candidate["route"] is None else candidate["route"],
            format_quantity(candidate["attempts"]),
            format_quantity(candidate["calls"]),
            format_quantity(candidate["dollars"], "$"),
        ]
        for candidate in bill["candidates"]
    ]
    print_table(["Candidate", "Route", "Max attempts", "Calls", "Price"], rows, text_column_count=2)
    print_stdout()
    for line in iter_bill_notes(bill):
        print_stdout(line)


def _print_report(report: DesignReportDict) -> None:
    for comparison in report["comparisons"]:
        _print_comparison(report, comparison)
    for role in report["roles_without_a_pair"]:
        print_stdout(
            f"The final stage of role `{role}` cannot produce a decision without a `pair` that shares tasks."
        )
        print_stdout()
    _print_bill_of_materials(report["materials"])


@click.command("design")
@click.argument("study_directory", metavar="STUDY", type=PATH_TYPE)
@click.option(
    "--pilot",
    metavar="BUNDLE",
    type=click.Path(exists=True, path_type=Path),
    help="Estimate the variance and an attempt's resource usage from this bundle.",
)
@click.option(
    "--out",
    "output_directory",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The directory for the power figures.  [default: STUDY/design]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def run_command(
    study_directory: Path, pilot: Path | None, output_directory: Path | None, as_json: bool
) -> None:
    """Estimate the power of each claim in STUDY, the smallest design with enough power, and the cost."""
    from wmtpub.planning.design_report import build_design_report, write_figures
    from wmtpub.study.config import load_study

    study = load_study(study_directory)
    report = build_design_report(study, pilot)
    figure_paths = write_figures(report, output_directory or study.directory / "design")
    if as_json:
        print_json(report)
    else:
        _print_report(report)
    for path in figure_paths:
        print_stderr(f"Wrote {path}")
