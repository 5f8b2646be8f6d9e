"""Offline detection of secrets and home-directory paths in content that is about to be published (§13.4)."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.util.digests import compute_sha256

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_FALSE_POSITIVE_REMEDY = "For a false positive, list its digest under `false_alarms`."
SECRET_DETECTED = ProblemCode(
    "leak.secret", f"Remove the secret and revoke it. {_FALSE_POSITIVE_REMEDY}", "13.4"
)
HOME_PATH_DETECTED = ProblemCode("leak.home-path", f"Remove the path. {_FALSE_POSITIVE_REMEDY}", "13.4")

_MAX_ARCHIVE_NESTING = 3

# Each pattern starts with a literal, which lets `re` search a large ledger quickly.
_HOME_PATH_PATTERNS = (
    re.compile(rb"/(?:(?:home|Users)/[\w\x80-\xff][\w.@\x80-\xff-]*|root(?=/))"),
    re.compile(rb":(?:\\+|/)[Uu]sers(?:\\+|/)[\w\x80-\xff][\w.@\x80-\xff-]*"),
)
# Kingfisher's rules require an exact length or a paired secret nearby. These prefixes are sufficient alone.
_API_KEY_PATTERNS = (
    re.compile(rb"sk-(?<![^\Wnrt]sk-)(?:ant|proj|svcacct|admin|or)-(?=[\w-]{0,40}[A-Z])[\w-]{32,}"),
    re.compile(rb"AKIA(?<![A-Z\d]AKIA)[A-Z\d]{16}\b(?<!EXAMPLE)"),
)
# After a path segment, `/home/x` is part of a longer path or a URL, unless that segment is a mount point.
_PATH_SEGMENT_SUFFIX_PATTERN = re.compile(rb"(?<!\\)[\w.~-]\Z")
_MOUNT_POINT_SUFFIX_PATTERN = re.compile(rb"(?:/mnt/[a-z]|/var|/usr|/export|/Data| -[A-Z])\Z")
_MAX_MOUNT_POINT_BYTES = 8
# In JSON, the `n` of `\n` would become part of the secret after it, and `\"` would hide a quoted assignment.
_JSON_ESCAPE_PATTERN = re.compile(rb'\\[nrt"]')


class _LeakMatch(NamedTuple):
    code: ProblemCode
    description: str
    text: bytes
    offset: int


@cache
def _get_scanner() -> Scanner:
    from kingfisher_sdk import Scanner

    return Scanner()


def _replace_json_escape(match: re.Match[bytes]) -> bytes:
    """Return a replacement for the escape in `match` with the same length, which preserves offsets."""
    return b' "' if match.group() == b'\\"' else b" \n"


def _iter_secrets(data: bytes) -> Iterator[_LeakMatch]:
    unescaped_data = _JSON_ESCAPE_PATTERN.sub(_replace_json_escape, data)
    data_variants = [data] if unescaped_data == data else [data, unescaped_data]
    for data_variant in data_variants:
        for finding in _get_scanner().scan(data_variant):
            if finding.visible:
                description = f"possible secret ({finding.rule_id})"
                yield _LeakMatch(
                    SECRET_DETECTED, description, finding.secret.encode(), finding.location["start_offset"]
                )
    for pattern in _API_KEY_PATTERNS:
        for match in pattern.finditer(data):
            yield _LeakMatch(SECRET_DETECTED, "possible API key", match.group(), match.start())


def _iter_home_paths(data: bytes) -> Iterator[_LeakMatch]:
    for pattern in _HOME_PATH_PATTERNS:
        for match in pattern.finditer(data):
            preceding_bytes = data[max(0, match.start() - _MAX_MOUNT_POINT_BYTES) : match.start()]
            follows_drive_letter = match.group().startswith(b":")
            if (
                follows_drive_letter
                or not _PATH_SEGMENT_SUFFIX_PATTERN.search(preceding_bytes)
                or _MOUNT_POINT_SUFFIX_PATTERN.search(preceding_bytes)
            ):
                yield _LeakMatch(
                    HOME_PATH_DETECTED,
                    "path in a home directory",
                    match.group().rstrip(b"."),
                    match.start(),
                )


def scan_bytes(data: bytes, file_name: str, allowed_digests: Collection[str] = ()) -> list[Problem]:
    """Return a problem in `file_name` for each distinct secret or home directory in `data`.

    A problem contains the SHA-256 of the match, never its text. Matches in `allowed_digests` are skipped.
    """
    problems_by_digest: dict[str, Problem] = {}
    for leak in chain(_iter_secrets(data), _iter_home_paths(data)):
        digest = compute_sha256(leak.text)
        if digest not in allowed_digests and digest not in problems_by_digest:
            location = Location(file_name, data.count(b"\n", 0, leak.offset) + 1)
            cause = f"{leak.description}, with digest {digest}"
            problems_by_digest[digest] = leak.code.create_problem(location, cause)
    return sorted(problems_by_digest.values(), key=lambda problem: (problem.place.line, problem.cause))


def scan_file(
    path: Path, file_name: str | None = None, allowed_digests: Collection[str] = ()
) -> list[Problem]:
    """Apply `scan_bytes` with `allowed_digests` to the file at `path`, reported as `file_name` if given."""
    return scan_bytes(path.read_bytes(), file_name or str(path), allowed_digests)


def iter_archive_members(data: bytes, file_name: str) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each member of the archive or office document `data`.

    A member is named `file_name`, "!" and its path. Any other kind of file is yielded unchanged. Raises
    `RuntimeError` if an archive is corrupt or exceeds the scanner's limits.
    """
    from kingfisher_sdk import ScanInput, expand_archives

    for member in expand_archives([ScanInput(file_name, data)], depth=_MAX_ARCHIVE_NESTING):
        yield member.path, member.data or b""
