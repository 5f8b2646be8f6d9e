"""A bundle's files as a BagIt 1.0 bag (RFC 8493), restricted to one canonical form. See docs/format.md."""

import io
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path
from typing import Self

from wmtpub import limits
from wmtpub.bundle.checksums import (
    ManifestChecker,
    ManifestProblemCodes,
    encode_manifest,
    parse_bagit_manifest,
)
from wmtpub.core.protocol.plan import FORMAT_VERSION
from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.model.record import LEDGER_PATH, PLAN_PATH, RESULTS_PATH
from wmtpub.util.digests import compute_sha256
from wmtpub.util.format_version import check_format_version
from wmtpub.util.hashing import DigestAndSize, hash_files

ARTIFACTS_PREFIX = "data/artifacts/"
MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
BAG_INFO = "bag-info.txt"
DOCUMENT_PATHS = (LEDGER_PATH, PLAN_PATH, RESULTS_PATH)
IGNORED_FILE_NAMES = (".DS_Store", "Thumbs.db")

_CONSTANT_TAG_FILES = {
    ".gitattributes": b"* -text\n",
    "bagit.txt": b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
}
_LISTED_TAG_FILES = (*_CONSTANT_TAG_FILES, BAG_INFO, MANIFEST)  # the entries of the tag manifest
_INFO_ENTRY_PATTERN = re.compile(r"^([\w-]+): (\S+)", re.MULTILINE)
_MAX_INFO_BYTES = 1000
_MAX_QUOTED_LENGTH = 200  # of a line or a path in an error message

_DOWNLOAD_AGAIN_REMEDY = "Download the bundle again from its publisher."
NOT_A_BUNDLE = ProblemCode("bag.not-a-bundle", "Pass the path of a bundle, an edition, or an archive of one.")
UNSUPPORTED_FORMAT_VERSION = ProblemCode("bag.newer-format", "Upgrade wmtpub.")
BAG_FILE_CHANGED = ProblemCode("bag.changed", _DOWNLOAD_AGAIN_REMEDY, "13.2")
BAG_FILE_MISSING = ProblemCode("bag.missing", _DOWNLOAD_AGAIN_REMEDY, "13.2")
BAG_FILE_UNLISTED = ProblemCode("bag.unlisted", "Move the file out of the bundle.", "13.2")
BAG_FILE_NOT_REGULAR = ProblemCode(
    "bag.link", "A bundle may contain only regular files and directories.", "13.2"
)
BAG_MALFORMED = ProblemCode("bag.malformed", "docs/format.md defines each file of a bundle.", "13.2")
LINE_ENDINGS_CONVERTED = ProblemCode(
    "bag.line-ends",
    "Check out or copy the bundle again with its `.gitattributes`. Do not regenerate its manifests.",
    "13.2",
)
BAG_TOO_LARGE = ProblemCode("bag.too-large", "docs/limits.md lists the limits.")

_MANIFEST_PROBLEM_CODES = ManifestProblemCodes(
    changed=BAG_FILE_CHANGED,
    line_endings=LINE_ENDINGS_CONVERTED,
    missing=BAG_FILE_MISSING,
    unlisted=BAG_FILE_UNLISTED,
    not_regular=BAG_FILE_NOT_REGULAR,
)


def _encode_bag_info(payload: Mapping[str, DigestAndSize], ledger_head: str, ledger_length: int) -> bytes:
    total_bytes = sum(size for _, size in payload.values())
    entries = {
        "Payload-Oxum": f"{total_bytes}.{len(payload)}",
        "Wmtpub-Format": FORMAT_VERSION,
        "Ledger-Head": ledger_head,
        "Ledger-Length": ledger_length,
    }
    return "".join(f"{key}: {value}\n" for key, value in entries.items()).encode()


def _describe_first_difference(expected: bytes, actual: bytes) -> str:
    line_pairs = zip_longest(io.BytesIO(expected), io.BytesIO(actual), fillvalue=b"")
    for expected_line, actual_line in line_pairs:
        if expected_line != actual_line:
            break
    return (
        f"not in canonical form: expected the line {expected_line[:_MAX_QUOTED_LENGTH]!r}, "
        f"got {actual_line[:_MAX_QUOTED_LENGTH]!r}"
    )


def write_tag_files(
    directory: Path, payload: Mapping[str, DigestAndSize], ledger_head: str, ledger_length: int
) -> str:
    """Write the tag files that make `directory` a bag, and return the bag's identity.

    `payload` contains the digest and size of each file under `data/`, by relative path. `ledger_head` and
    `ledger_length` are the digest of the ledger's last record and its count of records.
    """
    tag_files = {**_CONSTANT_TAG_FILES, BAG_INFO: _encode_bag_info(payload, ledger_head, ledger_length)}
    tag_files[MANIFEST] = encode_manifest({path: digest for path, (digest, _) in payload.items()})
    tag_files[TAG_MANIFEST] = encode_manifest(
        {name: compute_sha256(content) for name, content in tag_files.items()}
    )
    for name, content in tag_files.items():
        (directory / name).write_bytes(content)
    return compute_sha256(tag_files[TAG_MANIFEST])


@dataclass
class DirectoryListing:
    """The relative paths in a directory tree. `files` are the regular files other than `ignored_files`."""

    files: list[str] = field(default_factory=list)
    non_regular_files: list[str] = field(default_factory=list)
    ignored_files: list[str] = field(default_factory=list)

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """List `directory` recursively without following links. Raise `InputError` if it is too large."""
        listing = cls()
        pending_prefixes = [""]
        entry_count = 0
        while pending_prefixes:
            prefix = pending_prefixes.pop()
            with os.scandir(directory / prefix) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    if entry.is_file(follow_symlinks=False):
                        paths = listing.ignored_files if entry.name in IGNORED_FILE_NAMES else listing.files
                        paths.append(path)
                    elif entry.is_dir(follow_symlinks=False):
                        pending_prefixes.append(path + "/")
                    else:
                        listing.non_regular_files.append(path)
                    entry_count += 1
                    if entry_count > limits.MAX_BUNDLE_FILES:
                        cause = f"too many files: expected at most {limits.MAX_BUNDLE_FILES:,}"
                        raise InputError(BAG_TOO_LARGE.create_problem(Location(str(directory)), cause))
        return listing


class Bag:
    """The bag in `directory`, checked against its manifests on construction.

    `problems` lists the differences. `files` contains the actual digest and size of each document, tag file
    and listed file. Raises `InputError` if `directory` is not a bundle or has a newer format.
    """

    def __init__(self, directory: Path) -> None:
        if not any(os.path.lexists(directory / name) for name in (BAG_INFO, TAG_MANIFEST, LEDGER_PATH)):
            cause = f"not a bundle: expected to find {BAG_INFO}, {TAG_MANIFEST} or {LEDGER_PATH}"
            raise InputError(NOT_A_BUNDLE.create_problem(Location(str(directory)), cause))
        self.directory = directory
        self.listing = DirectoryListing.from_directory(directory)
        self.problems: list[Problem] = []
        self._regular_files = set(self.listing.files)
        self._tag_files = {name: self.read_document(name) for name in (*_LISTED_TAG_FILES, TAG_MANIFEST)}

        tag_manifest = self._tag_files[TAG_MANIFEST] or b""
        bag_info = self._tag_files[BAG_INFO] or b""
        self.identity = compute_sha256(tag_manifest)
        self.info: dict[str, str] = dict(
            _INFO_ENTRY_PATTERN.findall(bag_info[:_MAX_INFO_BYTES].decode("latin-1"))
        )
        self._tag_digests = parse_bagit_manifest(tag_manifest)
        # A version in a modified file indicates corruption, not a newer format.
        if self._tag_digests.get(BAG_INFO) == compute_sha256(bag_info):
            self._check_format_version()

        self.manifest_entries = parse_bagit_manifest(self._tag_files[MANIFEST] or b"")
        self.files = self._hash_files()
        self.problems += islice(self._check_manifests(), limits.MAX_PROBLEMS)

    def read_document(self, path: str) -> bytes | None:
        """Return the content of the file at the relative `path`, or None if it is not a regular file.

        A file that is too large adds a problem, and the result is None.
        """
        if path not in self._regular_files:
            return None
        with (self.directory / path).open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            if size <= limits.MAX_DOCUMENT_BYTES:
                return stream.read()
        cause = f"file too large: expected at most {limits.MAX_DOCUMENT_BYTES:,} bytes, got {size:,}"
        self.problems.append(BAG_TOO_LARGE.create_problem(Location(path), cause))
        return None

    def check_info(self, ledger_head: str, ledger_length: int) -> Iterator[Problem]:
        """Yield a problem unless `bag-info.txt` describes the payload, `ledger_head` and `ledger_length`.

        Call this only if the bag has no other problem, because a changed file changes the payload's size.
        """
        payload = {path: self.files[path] for path in self.manifest_entries}
        expected = _encode_bag_info(payload, ledger_head, ledger_length)
        actual = self._tag_files[BAG_INFO] or b""
        if actual != expected:
            yield BAG_MALFORMED.create_problem(
                Location(BAG_INFO), _describe_first_difference(expected, actual)
            )

    def _check_format_version(self) -> None:
        version = self.info.get("Wmtpub-Format", "")
        if re.fullmatch(r"[0-9]{1,9}", version):
            check_format_version(int(version), FORMAT_VERSION, UNSUPPORTED_FORMAT_VERSION, Location(BAG_INFO))

    def _hash_files(self) -> dict[str, DigestAndSize]:
        paths = [
            path for path in self.listing.files if path in self.manifest_entries or path in DOCUMENT_PATHS
        ]
        directory_prefix = os.path.join(self.directory, "")  # concatenation is much faster than `Path`
        hashed_files = dict(zip(paths, hash_files([directory_prefix + path for path in paths]), strict=True))
        for name, content in self._tag_files.items():
            if content is not None:
                hashed_files[name] = compute_sha256(content), len(content)
        return hashed_files

    def _check_manifests(self) -> Iterator[Problem]:
        checker = ManifestChecker(
            self.directory, self.manifest_entries | self._tag_digests, _MANIFEST_PROBLEM_CODES
        )
        yield from checker.check_presence(
            self._regular_files, self.listing.non_regular_files, (*self._tag_files, *DOCUMENT_PATHS)
        )
        if MANIFEST in self._regular_files:  # otherwise, every payload file would be reported
            yield from checker.check_unlisted_files(self._regular_files, self._tag_files)
        yield from checker.check_digests(self.files)
        yield from self._check_payload_paths()
        yield from self._check_canonical_form(checker)

    def _check_payload_paths(self) -> Iterator[Problem]:
        for path, digest in self.manifest_entries.items():
            if path != ARTIFACTS_PREFIX + digest and path not in DOCUMENT_PATHS:
                cause = (
                    f"invalid path: expected a document or {ARTIFACTS_PREFIX}{digest}, "
                    f"got {path[:_MAX_QUOTED_LENGTH]}"
                )
                yield BAG_MALFORMED.create_problem(Location(MANIFEST), cause)

    def _check_canonical_form(self, checker: ManifestChecker) -> Iterator[Problem]:
        canonical_files = {
            **_CONSTANT_TAG_FILES,
            MANIFEST: encode_manifest(self.manifest_entries),
            TAG_MANIFEST: encode_manifest(
                {name: self._tag_digests.get(name, "") for name in _LISTED_TAG_FILES}
            ),
        }
        for name, expected in canonical_files.items():
            actual = self._tag_files[name]
            if actual is None or actual == expected:
                continue
            actual_digest, _ = self.files[name]
            if checker.expected_digests.get(name, actual_digest) != actual_digest:
                continue  # already reported as changed
            if actual == expected.replace(b"\n", b"\r\n"):
                yield checker.create_line_endings_problem(name)
            else:
                yield BAG_MALFORMED.create_problem(
                    Location(name), _describe_first_difference(expected, actual)
                )
