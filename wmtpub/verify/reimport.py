"""Verification of an imported bundle by repeating its import, as in this or an earlier release."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import InputError, WmtpubError
from wmtpub.importers import ImportResult, reimport_sources
from wmtpub.importers.corrections import Correction, iter_disabled_corrections
from wmtpub.model import record_types
from wmtpub.util.text import format_count_with_noun
from wmtpub.verify.import_comparison import ImportComparison, compare_import, describe_changes
from wmtpub.verify.report import VerificationReport


@dataclass(frozen=True)
class _Reimport:
    """One repeat of the import. `result` is None if the importers rejected the sources."""

    result: ImportResult | None
    comparison: ImportComparison


def _repeat_import(
    tournament: Tournament, source_directory: Path, disabled_corrections: Collection[Correction]
) -> _Reimport:
    try:
        result = reimport_sources(
            tournament.plan.document, tournament.records, source_directory, disabled_corrections
        )
    except InputError as error:
        return _Reimport(None, ImportComparison(list(error.problems)))
    return _Reimport(result, compare_import(tournament, result))


def _find_relevant_corrections(
    tournament: Tournament,
    source_directory: Path,
    disabled_corrections: frozenset[Correction],
    skipped_corrections: Collection[Correction],
) -> list[Correction]:
    """Return the `skipped_corrections` that each change the import of `source_directory`.

    Each is removed from `disabled_corrections` in turn, and the result is compared with `tournament`. If no
    single correction changes the import, all `skipped_corrections` are returned.
    """
    corrections = sorted(skipped_corrections, key=lambda correction: correction.name)
    if len(corrections) == 1:
        return corrections
    relevant_corrections = []
    for correction in corrections:
        reimport = _repeat_import(tournament, source_directory, disabled_corrections - {correction})
        if reimport.comparison.problems:
            relevant_corrections.append(correction)
    if relevant_corrections:
        return relevant_corrections
    return corrections


def _describe_current_import(tournament: Tournament, current_import: _Reimport) -> str:
    if current_import.result is None:
        problem = current_import.comparison.problems[0]
        return f"this release would reject the sources: {problem.cause} [{problem.code}]"
    return (
        f"importing the sources with this release would {describe_changes(tournament, current_import.result)}"
    )


def _find_closest_import(
    tournament: Tournament, source_directory: Path, report: VerificationReport
) -> ImportComparison:
    """Compare `tournament` with each release's import of `source_directory`, starting with the newest.

    Returns the first comparison without problems or, if all have problems, the comparison with the most
    matching records. If an earlier release matches, adds notes on the later corrections to `report`.
    """
    current_import = _repeat_import(tournament, source_directory, ())
    closest_comparison = current_import.comparison
    if not closest_comparison.problems:
        return closest_comparison
    source_formats = {source.fields["format"] for source in tournament.get_records(record_types.SOURCE)}
    for disabled_corrections in iter_disabled_corrections(source_formats):
        earlier_import = _repeat_import(tournament, source_directory, disabled_corrections)
        if earlier_import.result and not earlier_import.comparison.problems:
            relevant_corrections = _find_relevant_corrections(
                tournament, source_directory, disabled_corrections, earlier_import.result.skipped_corrections
            )
            report.notes += [
                f"the bundle was imported without the correction `{correction.name}` "
                f"of wmtpub {correction.release}: {correction.reason}"
                for correction in relevant_corrections
            ]
            report.notes.append(_describe_current_import(tournament, current_import))
            return earlier_import.comparison
        if earlier_import.comparison.matching_record_count > closest_comparison.matching_record_count:
            closest_comparison = earlier_import.comparison
    return closest_comparison


def check_import(tournament: Tournament, source_directory: Path, report: VerificationReport) -> None:
    """Check that the files in `source_directory` import to `tournament`, and add findings to `report`."""
    try:
        comparison = _find_closest_import(tournament, source_directory, report)
    except WmtpubError as error:  # a source file is absent or changed, which no correction affects
        report.problems += error.problems
        return
    if comparison.problems:
        report.problems += comparison.problems
        return
    source_files_text = format_count_with_noun(
        len(tournament.get_records(record_types.SOURCE)), "source file"
    )
    report.recomputed.append(f"the ledger, from {source_files_text} imported again")
    report.notes += [
        f"the wording of the notice on ledger line {line} was not checked; this release writes: {text}"
        for line, text in comparison.reworded_notices.items()
    ]
