"""Checks of an edition's files against `SHA256SUMS`, and of that manifest against its signature."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from wmtpub import limits
from wmtpub.bundle import signatures
from wmtpub.bundle.allowed_signers import AllowedSigner
from wmtpub.bundle.bag import DirectoryListing
from wmtpub.bundle.checksums import (
    MISSING_FILE_CAUSE,
    ManifestChecker,
    ManifestProblemCodes,
    parse_sha256sum_manifest,
)
from wmtpub.bundle.schemas import RELEASE_SCHEMA
from wmtpub.errors import EvidenceError, InputError, Location, Problem, ProblemCode
from wmtpub.model.release import ReleaseDict
from wmtpub.util.digests import compute_sha256
from wmtpub.util.format_version import check_format_version
from wmtpub.util.hashing import hash_files
from wmtpub.util.schema_validation import INVALID_JSON, parse_strict_json, validate_document

EDITION_FORMAT_VERSION: Final = 1
RELEASE_MANIFEST_FILE = "release.json"
CHECKSUMS_FILE = "SHA256SUMS"
SIGNATURE_FILE = "SHA256SUMS.sig"

DOWNLOAD_AGAIN_REMEDY = "Download the edition again from its publisher."
EDITION_FILE_CHANGED = ProblemCode("edition.changed", DOWNLOAD_AGAIN_REMEDY, "13.4")
EDITION_FILE_MISSING = ProblemCode("edition.missing", DOWNLOAD_AGAIN_REMEDY, "13.4")
CHECKSUMS_MALFORMED = ProblemCode("edition.malformed", DOWNLOAD_AGAIN_REMEDY, "13.4")
EDITION_FILE_UNLISTED = ProblemCode(
    "edition.unlisted", "Move the file out of the edition, which may contain only its listed files.", "13.4"
)
EDITION_LINE_ENDINGS_CHANGED = ProblemCode(
    "edition.line-ends",
    "Check out the edition again with its `.gitattributes`. Do not regenerate its checksums.",
    "13.4",
)
EDITION_FILE_TOO_LARGE = ProblemCode("edition.too-large", "docs/limits.md lists the limits.")
EDITION_FORMAT_UNSUPPORTED = ProblemCode("edition.newer-format", "Upgrade wmtpub.")
SIGNATURE_UNTRUSTED = ProblemCode(
    "signature.untrusted", "Ask the publisher which key signs their editions.", "13.4"
)

_MANIFEST_PROBLEM_CODES = ManifestProblemCodes(
    changed=EDITION_FILE_CHANGED,
    line_endings=EDITION_LINE_ENDINGS_CHANGED,
    missing=EDITION_FILE_MISSING,
    unlisted=EDITION_FILE_UNLISTED,
    not_regular=EDITION_FILE_UNLISTED,
)


def read_edition_file(
    directory: Path, relative_path: str, max_bytes: int = limits.MAX_DOCUMENT_BYTES
) -> bytes:
    """Return the content of the file at `relative_path` in the edition's `directory`.

    Raises `EvidenceError` if it is not a regular file, and `InputError` if it exceeds `max_bytes`.
    """
    path = directory / relative_path
    if path.is_symlink() or not path.is_file():
        raise EvidenceError(EDITION_FILE_MISSING.create_problem(Location(relative_path), MISSING_FILE_CAUSE))
    size = path.stat().st_size
    if size > max_bytes:
        cause = f"file too large: expected at most {max_bytes:,} bytes, got {size:,}"
        raise InputError(EDITION_FILE_TOO_LARGE.create_problem(Location(relative_path), cause))
    return path.read_bytes()


class EditionChecksums:
    """The `SHA256SUMS` of the edition in `directory`. The digest of that file is the edition's `identity`.

    Raises `EvidenceError` if the file is missing or malformed.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.content = read_edition_file(directory, CHECKSUMS_FILE)
        self.identity = compute_sha256(self.content)
        self.expected_digests = parse_sha256sum_manifest(self.content, CHECKSUMS_FILE, CHECKSUMS_MALFORMED)
        self._checker = ManifestChecker(directory, self.expected_digests, _MANIFEST_PROBLEM_CODES)

    def check_files(self, listing: DirectoryListing) -> Iterator[Problem]:
        """Yield a problem for each difference between the checksums and the files in `listing`."""
        regular_files = set(listing.files)
        if b"\r" in self.content:
            yield self._checker.create_line_endings_problem(CHECKSUMS_FILE)
        yield from self._checker.check_presence(regular_files, listing.non_regular_files)
        yield from self._checker.check_unlisted_files(regular_files, (CHECKSUMS_FILE, SIGNATURE_FILE))
        paths = sorted(regular_files.intersection(self.expected_digests))
        digests_and_sizes = hash_files([f"{self.directory}/{path}" for path in paths])
        yield from self._checker.check_digests(dict(zip(paths, digests_and_sizes, strict=True)))

    def verify_signature(self, signers: Sequence[AllowedSigner] | None) -> str:
        """Verify the signature of the checksums, and return a description of its signer for the report.

        Raises `EvidenceError` if the signature is invalid, or if `signers` is given and none of them signed.
        """
        location = Location(SIGNATURE_FILE)
        if not (self.directory / SIGNATURE_FILE).exists():
            if signers is None:
                return "unsigned: checksums prove the edition's integrity, not its author or date"
            raise EvidenceError(SIGNATURE_UNTRUSTED.create_problem(location, "the edition is not signed"))
        signature = read_edition_file(self.directory, SIGNATURE_FILE, limits.MAX_SIGNATURE_BYTES)
        public_key = signatures.verify_signature(self.content, signature, location)
        fingerprint = signatures.compute_fingerprint(public_key)
        if signers is None:
            return f"an unknown key, {fingerprint}: pass --signers to identify its owner"
        matching_signers = [signer for signer in signers if signer.key == public_key]
        principals = [signer.principals for signer in matching_signers if signer.rejection_reason is None]
        if principals:
            return f"{', '.join(principals)}, with the key {fingerprint}"
        reason = matching_signers[0].rejection_reason if matching_signers else "is not in the signers file"
        cause = f"the edition is signed with the key {fingerprint}, which {reason}"
        raise EvidenceError(SIGNATURE_UNTRUSTED.create_problem(location, cause))

    def load_release_manifest(self, strict: bool = False) -> ReleaseDict:
        """Return the validated `release.json`. If `strict`, its checksum must also match.

        Raises `EvidenceError` if it is invalid, and `InputError` if it has a newer format.
        """
        location = Location(RELEASE_MANIFEST_FILE)
        content = read_edition_file(self.directory, RELEASE_MANIFEST_FILE)
        digest = compute_sha256(content)
        is_unmodified = digest == self.expected_digests.get(RELEASE_MANIFEST_FILE)
        if strict and not is_unmodified:
            raise EvidenceError(self._checker.diagnose_mismatch(RELEASE_MANIFEST_FILE, digest, len(content)))
        try:
            release = parse_strict_json(content)
        except ValueError as error:
            raise EvidenceError(INVALID_JSON.create_problem(location, str(error))) from None
        # A version in a modified file indicates corruption, not a newer format.
        if is_unmodified and isinstance(release, dict):
            check_format_version(
                release.get("format"), EDITION_FORMAT_VERSION, EDITION_FORMAT_UNSUPPORTED, location
            )
        return validate_document(RELEASE_SCHEMA, release, location, EvidenceError)
