"""The ordered checks of an edition (§13.4): checksums, signature, every bundle, then the published values."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from wmtpub import limits
from wmtpub.bundle.allowed_signers import read_signers
from wmtpub.bundle.archives import open_archive
from wmtpub.bundle.bag import BAG_INFO, DirectoryListing
from wmtpub.catalog.builder import build_catalog
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import Catalog
from wmtpub.errors import EvidenceError, InputError, Location, Problem, ProblemCode, WmtpubError
from wmtpub.model.release import ReleaseDict
from wmtpub.util.hashing import hash_files
from wmtpub.util.memory import disable_gc
from wmtpub.util.text import format_count_with_noun, format_truncated_list
from wmtpub.verify.bundle import Verified, check_bundle, check_identity
from wmtpub.verify.edition_files import (
    CHECKSUMS_FILE,
    EDITION_FILE_MISSING,
    RELEASE_MANIFEST_FILE,
    EditionChecksums,
)
from wmtpub.verify.edition_values import (
    RELEASE_MANIFEST_MISMATCH,
    EditionComparator,
    PageMarkers,
    build_bundle_entry,
    read_page_markers,
)
from wmtpub.verify.report import VerificationReport

OPTION_REQUIRES_SINGLE_BUNDLE = ProblemCode(
    "edition.several-bundles",
    "Verify each bundle separately, by its path in the edition's `bundles` directory.",
)

_MAX_QUOTED_LENGTH = 200  # of a value in an error message


def is_edition(directory: Path) -> bool:
    """Return whether `directory` has an edition's manifest or checksums, and is not a bundle."""
    if os.path.lexists(directory / "bagit.txt"):
        return False
    return any(os.path.lexists(directory / name) for name in (RELEASE_MANIFEST_FILE, CHECKSUMS_FILE))


@contextmanager
def _collect_problems(report: VerificationReport) -> Iterator[None]:
    """Suppress an `EvidenceError` from the block, and add its problems to `report`."""
    try:
        yield
    except EvidenceError as error:
        report.problems += error.problems


def _merge_bundle_report(
    report: VerificationReport, bundle_report: VerificationReport, bundle_path: str
) -> None:
    for problem in bundle_report.problems:
        location = replace(problem.place, file=f"{bundle_path}/{problem.place.file}")
        report.problems.append(replace(problem, place=location))
    for heading, lines in bundle_report.findings.items():
        if heading != "signed":  # the edition's signature covers its bundles
            report.findings[heading] += [f"{bundle_path}: {line}" for line in lines]


def _check_bundle_archive(directory: Path, archive_path: str, verified_bundle: Verified) -> Iterator[Problem]:
    """Yield a problem unless the zip at `archive_path` in `directory` matches `verified_bundle`."""
    try:
        with open_archive(directory / archive_path) as extracted_directory:
            paths = DirectoryListing.from_directory(extracted_directory).files
            digests_and_sizes = hash_files([f"{extracted_directory}/{path}" for path in paths])
    except WmtpubError as error:
        yield RELEASE_MANIFEST_MISMATCH.create_problem(Location(archive_path), error.problems[0].cause)
        return
    digests = {path: digest for path, (digest, _) in zip(paths, digests_and_sizes, strict=True)}
    differing_paths = sorted({path for path, _ in digests.items() ^ verified_bundle.file_digests.items()})
    if differing_paths:
        cause = f"the archive differs from the bundle's directory in {format_truncated_list(differing_paths)}"
        yield RELEASE_MANIFEST_MISMATCH.create_problem(Location(archive_path), cause)


def _check_bundle_entry(
    bundle_key: str, expected_entry: Mapping[str, object], actual_entry: Mapping[str, object]
) -> Iterator[Problem]:
    for field, expected in expected_entry.items():
        actual = actual_entry[field]
        if actual != expected:
            location = Location(RELEASE_MANIFEST_FILE, field=f"bundles.{bundle_key}.{field}")
            cause = (
                f"{field} mismatch: expected {expected!r:.{_MAX_QUOTED_LENGTH}} from the bundle, "
                f"got {actual!r:.{_MAX_QUOTED_LENGTH}}"
            )
            yield RELEASE_MANIFEST_MISMATCH.create_problem(location, cause)


@dataclass(frozen=True)
class _EditionContentChecker:
    """Checks the bundles and pages among the regular `files` of `directory` against `release`.

    `check_bundle` verifies the directory of one bundle. The results are added to `report`.
    """

    directory: Path
    files: Collection[str]
    release: ReleaseDict
    check_bundle: Callable[[Path], tuple[VerificationReport, Verified | None]]
    report: VerificationReport

    def check_content(self) -> None:
        """Add the results of checking every bundle, and then the published values, to `report`."""
        self.report.problems += self._check_unlisted_bundles()
        catalogs = {}
        for bundle_key in self.release["bundles"]:
            if catalog := self._check_listed_bundle(bundle_key):
                catalogs[bundle_key] = catalog
        if len(catalogs) < len(self.release["bundles"]):
            self.report.notes.append("the published values were not compared, because a bundle is not valid")
            return
        pages = read_page_markers(self.directory, self.files)
        comparator = EditionComparator(self.directory, self.release, catalogs)
        self.report.problems += islice(
            comparator.check_published_content(self.files, pages), limits.MAX_PROBLEMS
        )
        if self.report.valid:
            self._report_completed_checks(pages)

    def _check_unlisted_bundles(self) -> Iterator[Problem]:
        bundle_keys = self.release["bundles"].keys()
        expected_names = bundle_keys | {f"{bundle_key}.zip" for bundle_key in bundle_keys}
        actual_names = set()
        for path in self.files:
            if path.startswith("bundles/"):
                top_level_name, _, _ = path.removeprefix("bundles/").partition("/")
                actual_names.add(top_level_name)
        for name in sorted(actual_names - expected_names):
            cause = f"{RELEASE_MANIFEST_FILE} does not list this bundle"
            yield RELEASE_MANIFEST_MISMATCH.create_problem(Location(f"bundles/{name}"), cause)

    def _check_listed_bundle(self, bundle_key: str) -> Catalog | None:
        """Check the bundle `bundle_key`, and return its catalog if it is valid."""
        bundle_path = f"bundles/{bundle_key}"
        # `files` was listed without following links, so this also rejects a link to a bundle.
        if f"{bundle_path}/{BAG_INFO}" not in self.files:
            cause = f"{RELEASE_MANIFEST_FILE} lists this bundle, but its directory is missing"
            self.report.problems.append(EDITION_FILE_MISSING.create_problem(Location(bundle_path), cause))
            return None
        bundle_report, verified_bundle = self.check_bundle(self.directory / bundle_path)
        _merge_bundle_report(self.report, bundle_report, bundle_path)
        if verified_bundle is None:
            return None
        catalog = build_catalog(
            BundleData(verified_bundle.identity, verified_bundle.tournament, verified_bundle.results)
        )
        self.report.problems += _check_bundle_entry(
            bundle_key, build_bundle_entry(verified_bundle, catalog), self.release["bundles"][bundle_key]
        )
        if f"{bundle_path}.zip" in self.files:
            self.report.problems += _check_bundle_archive(
                self.directory, f"{bundle_path}.zip", verified_bundle
            )
        return catalog

    def _report_completed_checks(self, pages: Mapping[str, PageMarkers]) -> None:
        values_text = format_count_with_noun(sum(len(page.values) for page in pages.values()), "marked value")
        tables_text = format_count_with_noun(sum(len(page.tables) for page in pages.values()), "table")
        pages_text = format_count_with_noun(len(pages), "page")
        csv_files_text = format_count_with_noun(len(self.release["tables"]), "CSV file")
        self.report.recomputed += [
            f"{values_text} and {tables_text} in {pages_text}, each equal to its recomputed value",
            f"{csv_files_text}, and the values and bundles of {RELEASE_MANIFEST_FILE}",
        ]
        self.report.notes.append(
            "body text, labels, the wording around results, figures and PDFs are only checksummed"
        )
        if "supersedes" in self.release:
            self.report.notes.append(
                f"this erratum supersedes version {self.release['supersedes']['version']}"
            )


def _require_single_bundle(release: ReleaseDict) -> None:
    bundle_count = len(release["bundles"])
    if bundle_count > 1:
        cause = f"--sources, --freeze and --tsa-roots require an edition with one bundle, got {bundle_count}"
        raise InputError(OPTION_REQUIRES_SINGLE_BUNDLE.create_problem(Location(RELEASE_MANIFEST_FILE), cause))


@disable_gc()
def check_edition(
    directory: Path,
    *,
    expect: str | None = None,
    signers: Path | None = None,
    source_directory: Path | None = None,
    freeze: str | None = None,
    tsa_roots: Path | None = None,
) -> VerificationReport:
    """Check the edition in `directory`, and report as many problems as one pass can find.

    `expect` is the required identity, and `signers` is an allowed-signers file that must list the edition's
    signer. `source_directory`, `freeze` and `tsa_roots` are passed to `check_bundle`, and raise `InputError`
    if the edition has several bundles.
    """
    allowed_signers = read_signers(signers) if signers else None
    listing = DirectoryListing.from_directory(directory)
    report = VerificationReport("edition", "")
    with _collect_problems(report):
        checksums = EditionChecksums(directory)
        report.identity = checksums.identity
        report.problems += check_identity(expect, checksums.identity, Location(CHECKSUMS_FILE))
        report.problems += islice(checksums.check_files(listing), limits.MAX_PROBLEMS)
        if report.valid:
            report.hashed.append(
                f"{format_count_with_noun(len(checksums.expected_digests), 'file')} of the edition"
            )
        with _collect_problems(report):
            report.signed.append(checksums.verify_signature(allowed_signers))
        release = checksums.load_release_manifest()
        if source_directory or freeze or tsa_roots:
            _require_single_bundle(release)
        check_bundle_with_options = partial(
            check_bundle, source_directory=source_directory, freeze=freeze, tsa_roots=tsa_roots
        )
        _EditionContentChecker(
            directory, set(listing.files), release, check_bundle_with_options, report
        ).check_content()
    if listing.ignored_files:
        ignored_files = format_truncated_list(sorted(listing.ignored_files))
        report.notes.append(f"not read, and not part of the edition: {ignored_files}")
    # Several checks report a missing file. `dict.fromkeys` removes the duplicates and preserves the order.
    report.problems = list(dict.fromkeys(report.problems))
    return report
