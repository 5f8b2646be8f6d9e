"""Checksum manifests in the format of `sha256sum`, and the comparison of a directory with one.

Bundles and editions share these checks, and each reports them with its own problem codes.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from wmtpub import limits
from wmtpub.errors import EvidenceError, Location, Problem, ProblemCode
from wmtpub.util.digests import compute_sha256
from wmtpub.util.hashing import DigestAndSize

MISSING_FILE_CAUSE = "expected a regular file at this path, got none"
_MAX_QUOTED_PATH_LENGTH = 200

# BagIt separates the digest from the path by any whitespace (RFC 8493 §2.1.3). `sha256sum` writes a space
# and a mode character, and escapes paths that contain a backslash.
_BAGIT_ENTRY_PATTERN = re.compile(r"^([0-9a-f]{64})[ \t]+([^\r\n]+)", re.MULTILINE)
_SHA256SUM_ENTRY_PATTERN = re.compile(r"(?P<digest>[0-9a-f]{64}) [ *](?:\./)?(?P<path>[^\\\r\0]+)\r?")


def encode_manifest(digests: Mapping[str, str]) -> bytes:
    """Return the canonical manifest of `digests`, which maps relative paths to SHA-256 digests."""
    return "".join([f"{digests[path]}  {path}\n" for path in sorted(digests)]).encode()


def parse_bagit_manifest(content: bytes) -> dict[str, str]:
    """Return the digests in `content` by path, skipping malformed lines.

    The caller detects malformed lines by comparing `content` with the `encode_manifest` of the result.
    """
    return {path: digest for digest, path in _BAGIT_ENTRY_PATTERN.findall(content.decode("latin-1"))}


def parse_sha256sum_manifest(content: bytes, file_name: str, malformed_code: ProblemCode) -> dict[str, str]:
    """Return the digests in `content` by path.

    Raises `EvidenceError` with `malformed_code`, at a line of `file_name`, if `content` is empty or has a
    malformed or duplicate entry.
    """
    digests: dict[str, str] = {}
    lines = io.BytesIO(content) if content else [b""]  # an empty file is reported as one malformed line
    for line_number, line in enumerate(lines, 1):
        entry = _SHA256SUM_ENTRY_PATTERN.fullmatch(line.decode("latin-1").removesuffix("\n"))
        if entry is None:
            cause = "malformed line: expected a SHA-256 digest and a path"
        elif entry["path"] in digests:
            cause = f"duplicate entry for {entry['path'][:_MAX_QUOTED_PATH_LENGTH]!r}"
        else:
            digests[entry["path"]] = entry["digest"]
            continue
        raise EvidenceError(malformed_code.create_problem(Location(file_name, line_number), cause))
    return digests


@dataclass(frozen=True, kw_only=True)
class ManifestProblemCodes:
    """The problem code for each way in which a directory can differ from its manifest."""

    changed: ProblemCode
    line_endings: ProblemCode
    missing: ProblemCode
    unlisted: ProblemCode
    not_regular: ProblemCode


@dataclass(frozen=True)
class ManifestChecker:
    """Compares the files in `directory` with `expected_digests`, and reports differences with `codes`."""

    directory: Path
    expected_digests: Mapping[str, str]
    codes: ManifestProblemCodes

    def check_presence(
        self, regular_files: Set[str], non_regular_files: Iterable[str], required_files: Iterable[str] = ()
    ) -> Iterator[Problem]:
        """Yield a problem for each of `non_regular_files`, and for each file that is not in `regular_files`.

        The expected files are those of the manifest and `required_files`.
        """
        missing_files = {*self.expected_digests, *required_files} - regular_files
        for path in sorted(non_regular_files):
            missing_files.discard(path)
            cause = "expected a regular file or a directory, got a link or a special file"
            yield self.codes.not_regular.create_problem(Location(path), cause)
        for path in sorted(missing_files):
            yield self.codes.missing.create_problem(Location(path), MISSING_FILE_CAUSE)

    def check_unlisted_files(self, regular_files: Set[str], exempt_files: Iterable[str]) -> Iterator[Problem]:
        """Yield a problem for each of `regular_files` that is in neither the manifest nor `exempt_files`."""
        for path in sorted(regular_files - {*self.expected_digests, *exempt_files}):
            yield self.codes.unlisted.create_problem(Location(path), "no checksum manifest lists this file")

    def check_digests(self, hashed_files: Mapping[str, DigestAndSize]) -> Iterator[Problem]:
        """Yield a problem for each of `hashed_files` that the manifest lists with a different digest."""
        changed_files = [
            path
            for path, (digest, _) in hashed_files.items()
            if self.expected_digests.get(path, digest) != digest
        ]
        for path in sorted(changed_files):
            yield self.diagnose_mismatch(path, *hashed_files[path])

    def diagnose_mismatch(self, path: str, actual_digest: str, size: int) -> Problem:
        """Return the problem of the file at `path`, whose `actual_digest` differs from the manifest.

        If `size` is within the document limit, the file is read again to detect converted line endings.
        """
        expected_digest = self.expected_digests.get(path)
        if size <= limits.MAX_DOCUMENT_BYTES:
            content = (self.directory / path).read_bytes()
            if compute_sha256(content.replace(b"\r\n", b"\n")) == expected_digest:
                return self.create_line_endings_problem(path)
        cause = f"SHA-256 mismatch: expected {expected_digest or 'a manifest entry'}, got {actual_digest}"
        return self.codes.changed.create_problem(Location(path), cause)

    def create_line_endings_problem(self, path: str) -> Problem:
        """Return the problem of the file at `path`, whose line endings were converted."""
        cause = "line endings were converted: expected LF, got CRLF, as Git's `core.autocrlf` writes"
        return self.codes.line_endings.create_problem(Location(path), cause)
