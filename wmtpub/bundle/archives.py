"""Extraction of untrusted zip and tar archives: regular files only, and within size limits."""

import bz2
import gzip
import io
import lzma
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, override

from wmtpub import limits
from wmtpub.bundle.bag import IGNORED_FILE_NAMES
from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode

ARCHIVE_UNREADABLE = ProblemCode(
    "archive.unreadable", "Download the archive again. wmtpub reads zip and tar (plain, gz, bz2, xz, zst)."
)
ARCHIVE_UNSAFE = ProblemCode(
    "archive.unsafe",
    "Do not extract the archive. A bundle or an edition contains only regular files.",
    "13.4",
)
ARCHIVE_TOO_LARGE = ProblemCode(
    "archive.too-large", "If you trust the archive, extract it manually and pass the directory's path."
)

_MAX_PAX_HEADERS = 100
_MAX_REPORTED_NAME_LENGTH = 200
_ZIP_UNIX_MODE_SHIFT = 16  # the Unix mode is in the high 16 bits of `external_attr`
_UNSPECIFIED_FILE_TYPE = 0  # of a zip member that has no Unix mode
_DIRECTORY_BYTES = 4096  # the disk usage of an empty directory on most file systems
_APPLE_DOUBLE_MAGIC = b"\0\5\x16\7"  # identifies a member in which macOS stores another file's attributes
_ZIP_MAGIC = b"PK"
_MAX_MAGIC_BYTES = 6
_DECOMPRESSORS_BY_MAGIC: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    EOFError,
    ValueError,
    RuntimeError,  # from zipfile, for encryption and for unknown compression methods
)

type _SizeCheck = Callable[[int], None]  # raises if the given total size in bytes exceeds the limit


class _ArchiveMember(NamedTuple):
    name: str
    size: int
    open_content: Callable[[], IO[bytes] | None] | None  # None for a directory
    is_file_or_directory: bool


class _SizeLimitedStream(io.RawIOBase):
    """Calls `check_size` before each read of `stream`: tarfile buffers an extended header of any size."""

    def __init__(self, stream: io.BufferedIOBase, check_size: _SizeCheck) -> None:
        self._stream = stream
        self._check_size = check_size

    @override
    def read(self, size: int = -1, /) -> bytes:
        self._check_size(self._stream.tell() + size)
        return self._stream.read(size)


def _iter_zip_members(path: Path, check_size: _SizeCheck) -> Iterator[_ArchiveMember]:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            # zipfile bounds the decompressed size of a read only for these two methods.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(
                    f"unsupported compression: expected stored or deflated, got method {member.compress_type}"
                )
            name = member.filename.replace("\\", "/")  # Windows PowerShell writes backslashes
            file_type = stat.S_IFMT(member.external_attr >> _ZIP_UNIX_MODE_SHIFT)
            open_content = None if name.endswith("/") else partial(archive.open, member)
            is_file_or_directory = file_type in (_UNSPECIFIED_FILE_TYPE, stat.S_IFREG, stat.S_IFDIR)
            yield _ArchiveMember(name, member.file_size, open_content, is_file_or_directory)


def _open_decompressed(path: Path, leading_bytes: bytes) -> io.BufferedIOBase:
    for magic, open_compressed in _DECOMPRESSORS_BY_MAGIC.items():
        if leading_bytes.startswith(magic):
            return open_compressed(path)
    return path.open("rb")


def _iter_tar_members(path: Path, leading_bytes: bytes, check_size: _SizeCheck) -> Iterator[_ArchiveMember]:
    with (
        _open_decompressed(path, leading_bytes) as stream,
        tarfile.open(fileobj=_SizeLimitedStream(stream, check_size), mode="r|") as archive,
    ):
        while member := archive.next():
            # tarfile caches every member, each with a copy of the global header.
            archive.members.clear()  # type: ignore[attr-defined]
            if len(member.pax_headers) > _MAX_PAX_HEADERS:
                raise ValueError(
                    f"too many attributes on a member: expected at most {_MAX_PAX_HEADERS}, "
                    f"got {len(member.pax_headers)}"
                )
            open_content = None if member.isdir() else partial(archive.extractfile, member)
            yield _ArchiveMember(member.name, member.size, open_content, member.isdir() or member.isreg())
        # tarfile stops at the first invalid header, but other tools skip it and extract later members.
        while chunk := archive.fileobj.read(limits.MIB):
            if chunk.strip(b"\0"):
                raise ValueError("unexpected data after the last member")


class _ArchiveExtractor:
    """Extracts the archive at `archive_path` into `output_directory`, and enforces the limits."""

    def __init__(self, archive_path: Path, output_directory: Path) -> None:
        self._archive_path = archive_path
        self._output_directory = output_directory
        self._max_bytes = max(
            limits.MAX_ARCHIVE_BYTES, limits.MAX_ARCHIVE_EXPANSION_RATIO * archive_path.stat().st_size
        )
        self._extracted_bytes = 0
        self._created_directories: set[Path] = set()

    def extract_members(self) -> None:
        """Extract every member. Raise `EvidenceError` if one is unsafe, or `InputError` if too large."""
        for member_count, member in enumerate(self._iter_members(), 1):
            self._add_extracted_bytes(member.size)
            if member_count > limits.MAX_ARCHIVE_MEMBERS:
                cause = f"too many members: expected at most {limits.MAX_ARCHIVE_MEMBERS:,}"
                raise InputError(ARCHIVE_TOO_LARGE.create_problem(Location(str(self._archive_path)), cause))
            location = Location(str(self._archive_path), field=member.name[:_MAX_REPORTED_NAME_LENGTH])
            _validate_member(member, location)
            content = member.open_content() if member.open_content else None
            if content is None:
                continue
            try:
                with content:
                    self._write_file(member.name.split("/"), content)
            except FileExistsError, NotADirectoryError:
                cause = "the member's path conflicts with that of an earlier member"
                raise EvidenceError(ARCHIVE_UNSAFE.create_problem(location, cause)) from None

    def _iter_members(self) -> Iterator[_ArchiveMember]:
        with self._archive_path.open("rb") as stream:
            leading_bytes = stream.read(_MAX_MAGIC_BYTES)
        if leading_bytes.startswith(_ZIP_MAGIC):
            return _iter_zip_members(self._archive_path, self._check_size)
        return _iter_tar_members(self._archive_path, leading_bytes, self._check_size)

    def _check_size(self, total_bytes: int) -> None:
        if total_bytes > self._max_bytes:
            cause = (
                f"extracted size too large: expected at most {self._max_bytes:,} bytes, "
                f"got at least {total_bytes:,}"
            )
            raise InputError(ARCHIVE_TOO_LARGE.create_problem(Location(str(self._archive_path)), cause))

    def _add_extracted_bytes(self, byte_count: int) -> None:
        self._extracted_bytes += byte_count
        self._check_size(self._extracted_bytes)

    def _write_file(self, path_parts: list[str], content: IO[bytes]) -> None:
        target_path = self._output_directory.joinpath(*path_parts)
        leading_bytes = content.read(len(_APPLE_DOUBLE_MAGIC))
        if target_path.name.startswith("._") and leading_bytes == _APPLE_DOUBLE_MAGIC:
            return
        if target_path.parent not in self._created_directories:
            ancestor_directories = {
                self._output_directory.joinpath(*path_parts[:depth]) for depth in range(1, len(path_parts))
            }
            self._add_extracted_bytes(
                _DIRECTORY_BYTES * len(ancestor_directories - self._created_directories)
            )
            self._created_directories |= ancestor_directories
        target_path.parent.mkdir(parents=True, exist_ok=True)
        with target_path.open("xb") as output_stream:
            output_stream.write(leading_bytes)
            shutil.copyfileobj(content, output_stream)


def _validate_member(member: _ArchiveMember, location: Location) -> None:
    path_parts = member.name.split("/")
    if not member.is_file_or_directory:
        cause = "expected a regular file or a directory, got a link or a special file"
        raise EvidenceError(ARCHIVE_UNSAFE.create_problem(location, cause))
    if member.name.startswith("/") or ".." in path_parts or "\\" in member.name or ":" in member.name:
        cause = (
            "unsafe path: expected a relative path without `..`, a backslash or a colon, "
            f"got {member.name[:_MAX_REPORTED_NAME_LENGTH]!r}"
        )
        raise EvidenceError(ARCHIVE_UNSAFE.create_problem(location, cause))
    if len(path_parts) > limits.MAX_ARCHIVE_DEPTH:
        cause = (
            f"path too deep: expected at most {limits.MAX_ARCHIVE_DEPTH} components, got {len(path_parts)}"
        )
        raise InputError(ARCHIVE_TOO_LARGE.create_problem(location, cause))


def _find_content_root(directory: Path) -> Path:
    """Descend from `directory` for as long as its only entry is a subdirectory."""
    while True:
        entries = [path for path in directory.iterdir() if path.name not in IGNORED_FILE_NAMES]
        if len(entries) != 1 or not entries[0].is_dir():
            return directory
        directory = entries[0]


@contextmanager
def open_archive(path: Path) -> Iterator[Path]:
    """Yield a temporary directory with the content of the archive at `path`, or `path` if it is a directory.

    Raises `EvidenceError` if the archive is unsafe, and `InputError` if it is corrupt or too large.
    """
    if path.is_dir():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="wmtpub-") as temporary_directory:
        try:
            _ArchiveExtractor(path, Path(temporary_directory)).extract_members()
        except (*_CORRUPTION_ERRORS, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # gzip and bz2 report corruption without an errno
                raise
            cause = f"expected a directory or a valid zip or tar archive: {error}"
            raise InputError(ARCHIVE_UNREADABLE.create_problem(Location(str(path)), cause)) from None
        yield _find_content_root(Path(temporary_directory))
