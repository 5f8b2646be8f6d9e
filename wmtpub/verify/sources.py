"""`verify --sources`, which compares a bundle with its imported source files or its withheld artifacts."""

from pathlib import Path

from wmtpub.bundle.bag import DirectoryListing
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Location, ProblemCode
from wmtpub.model import record_types
from wmtpub.util.hashing import hash_files
from wmtpub.util.text import format_count_with_noun
from wmtpub.verify.report import VerificationReport

WITHHELD_FILES_NOT_FOUND = ProblemCode(
    "sources.none", "Pass the directory that contains the source files or the withheld files.", "13.2"
)


def _check_withheld_files(tournament: Tournament, source_directory: Path, report: VerificationReport) -> None:
    artifacts = tournament.get_records(record_types.ARTIFACT)
    withheld_digests = {artifact.fields["sha256"] for artifact in artifacts if "withheld" in artifact.fields}
    paths = [str(source_directory / path) for path in DirectoryListing.from_directory(source_directory).files]
    matching_digests = withheld_digests.intersection(digest for digest, _ in hash_files(paths))
    withheld_files_text = format_count_with_noun(len(withheld_digests), "withheld file")
    if withheld_digests and not matching_digests:
        cause = f"expected at least one of the bundle's {withheld_files_text} in this directory, got none"
        report.problems.append(
            WITHHELD_FILES_NOT_FOUND.create_problem(Location(str(source_directory)), cause)
        )
    else:
        report.hashed.append(
            f"{len(matching_digests):,} of {withheld_files_text}, found in the source directory"
        )


def check_source_files(tournament: Tournament, source_directory: Path, report: VerificationReport) -> None:
    """Check `tournament` against the files under `source_directory`, and add the findings to `report`."""
    if tournament.is_imported:
        # The importers are slow to load, and no other check needs them.
        from wmtpub.verify.reimport import check_import

        check_import(tournament, source_directory, report)
    else:
        _check_withheld_files(tournament, source_directory, report)
