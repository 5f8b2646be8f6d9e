"""A source file of an import: its name without the local path, and its parsed content."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, ClassVar, NamedTuple

import jiter

from wmtpub import limits
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.raw_json import JsonObject, create_type_error
from wmtpub.util.digests import compute_sha256
from wmtpub.util.hashing import hash_file
from wmtpub.util.json_types import JsonValue
from wmtpub.util.text import escape_unprintable
from wmtpub.util.yaml_loader import FILE_TOO_LARGE, decode_text

SOURCE_CORRUPT = ProblemCode(
    "import.damaged",
    "Copy the file again after its run has ended. If it contains no results, move it out of the directory.",
)

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")

_GZIP_MAGIC = b"\x1f\x8b"
_BYTE_ORDER_MARKS = (b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")

type PathParts = tuple[str, ...]


@dataclass(eq=False)
class SourceArgument:
    """A directory that the user specified, or the files that the user specified from one directory.

    The names that a bundle stores for its `files` omit the first `hidden_part_count` parts of their paths.
    """

    parts: PathParts
    hidden_part_count: int
    number: int = 0
    files: dict[PathParts, SourceFile] = field(default_factory=dict)


class _CachedDocument(NamedTuple):
    file: SourceFile
    document: JsonValue


class SourceFile:
    """One file of an import. `parts`, `base_name`, `stem` and `suffix` omit a final `.gz`."""

    # Caching the last document lets a format recognise and read a file with one parse.
    _json_cache: ClassVar[_CachedDocument | None] = None

    def __init__(self, path: Path, parts: PathParts, argument: SourceArgument, is_explicit: bool) -> None:
        """Describe the file at `path`, whose absolute path is `parts`, under `argument`.

        `is_explicit` is whether the user named the file itself, and not only its directory.
        """
        self.path = path
        self.argument = argument
        self.is_explicit = is_explicit
        *parent_parts, self.stored_name = parts
        self.base_name = self.stored_name.removesuffix(".gz")
        self.parts = (*parent_parts, self.base_name)
        self.stem, suffix = os.path.splitext(self.base_name)
        self.suffix = suffix.lower()
        self.format_name: str | None = None
        self.skip_reason: str | None = None
        self.sha256 = ""
        self.size = 0

    @property
    def directory_parts(self) -> PathParts:
        """The directories in the file's `name`."""
        return self.parts[self.argument.hidden_part_count : -1]

    @property
    def name(self) -> str:
        """The relative path that the bundle stores."""
        return escape_unprintable("/".join((*self.directory_parts, self.stored_name)))

    def get_location(self, line: int | None = None, field: str | None = None) -> Location:
        """Return the file's local location, narrowed to `line` and `field` if given."""
        return Location(str(self.path), line, field)

    def get_ancestor_name(self, levels_up: int = 1) -> str:
        """Return the name of the directory `levels_up` above the file.

        The file's `name` then includes that directory, so that the import can be repeated from the bundle.
        """
        index = max(len(self.parts) - 1 - levels_up, 1)
        self.argument.hidden_part_count = min(self.argument.hidden_part_count, index)
        return self.parts[index]

    def get_ancestor_parts(self, levels_up: int = 1) -> PathParts:
        """Return the absolute path of the directory `levels_up` above the file."""
        return self.parts[:-levels_up]

    def find_sibling(self, *names: str, levels_up: int = 1) -> SourceFile | None:
        """Return the same argument's file at the path `names`, from the directory `levels_up` above."""
        return self.argument.files.get((*self.parts[:-levels_up], *names))

    def read_bytes(self) -> bytes:
        """Return the content, decompressed if it is gzip, and set `sha256` and `size`."""
        self._check_size(self.path.stat().st_size)
        data = self.path.read_bytes()
        if not self.sha256:
            self.sha256 = compute_sha256(data)
            self.size = len(data)
        return self._decompress(data) if data.startswith(_GZIP_MAGIC) else data

    def _decompress(self, data: bytes) -> bytes:
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream, io.BytesIO() as output:
                while chunk := stream.read(limits.MIB):
                    output.write(chunk)
                    self._check_size(output.tell())
                return output.getvalue()
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            cause = f"the gzip stream is truncated or corrupt: {error}"
            raise InputError(SOURCE_CORRUPT.create_problem(self.get_location(), cause)) from error

    def _check_size(self, size: int) -> None:
        if size > limits.MAX_SOURCE_BYTES:
            cause = (
                f"file too large: expected at most {limits.MAX_SOURCE_BYTES:,} bytes, got {size:,} or more"
            )
            raise InputError(FILE_TOO_LARGE.create_problem(self.get_location(), cause))

    def open_stream(self) -> IO[bytes]:
        """Open the content without loading it, for a large archive of which only a part is needed."""
        if self.stored_name != self.base_name:
            return io.BytesIO(self.read_bytes())
        self.sha256, self.size = hash_file(self.path)
        return self.path.open("rb")

    def text(self) -> str:
        """Return the decoded content. The name belongs to the plug-in interface of docs/formats.md."""
        return decode_text(self.read_bytes(), str(self.path))

    def _read_utf8(self) -> bytes:
        # JSON is UTF-8 unless it begins with a byte order mark.
        data = self.read_bytes()
        return decode_text(data, str(self.path)).encode() if data.startswith(_BYTE_ORDER_MARKS) else data

    def parse_json(self, data: bytes, line: int | None = None) -> JsonValue:
        """Parse `data`, which is at `line` of this file if given. Raise `InputError` if it is not JSON."""
        try:
            document: JsonValue = jiter.from_json(data, catch_duplicate_keys=True)
        except ValueError as error:
            message, _, position_text = str(error).rpartition(" at line ")
            error_line, _, column = position_text.partition(" ")
            detail = "the input is truncated" if message.startswith("EOF") else f"{message} at {column}"
            location = self.get_location(int(error_line) if line is None else line)
            raise InputError(SOURCE_CORRUPT.create_problem(location, f"invalid JSON: {detail}")) from error
        return document

    def load_json(self) -> JsonValue:
        """Parse the file as one JSON document."""
        cache_entry = SourceFile._json_cache
        if cache_entry is None or cache_entry.file is not self:
            cache_entry = _CachedDocument(self, self.parse_json(self._read_utf8()))
            SourceFile._json_cache = cache_entry
        return cache_entry.document

    def load_object(self) -> JsonObject:
        """Parse the file as a JSON object. Raise `SourceParseError` if it is another JSON type."""
        return JsonObject(self.load_json())

    def iter_json_rows(self) -> Iterator[tuple[int | None, JsonValue]]:
        """Yield each value of a JSON Lines file with its line number, or each item of an array with None."""
        if self.suffix == ".json":
            document = self.load_json()
            if not isinstance(document, list):
                raise create_type_error("", "an array", document)
            yield from ((None, item) for item in document)
            return
        for line_number, line in enumerate(io.BytesIO(self._read_utf8()), 1):
            if not line.isspace():
                yield line_number, self.parse_json(line, line_number)

    @cached_property
    def keys(self) -> frozenset[str]:
        """The top-level keys if the file is a JSON object, and otherwise an empty set."""
        document = self.load_json() if self.suffix == ".json" else None
        return frozenset(document if isinstance(document, dict) else ())

    @cached_property
    def row_keys(self) -> frozenset[str]:
        """The first row's keys if the file is JSON Lines or a JSON array of objects, or an empty set."""
        is_array = self.suffix == ".json" and not self.keys and isinstance(self.load_json(), list)
        if not (is_array or self.suffix in JSON_LINES_SUFFIXES):
            return frozenset()
        _, first_row = next(self.iter_json_rows(), (None, None))
        return frozenset(first_row if isinstance(first_row, dict) else ())

    @classmethod
    def clear_json_cache(cls) -> None:
        """Release the last parsed document."""
        cls._json_cache = None


def compute_common_prefix_length(first_path: Sequence[str], second_path: Sequence[str]) -> int:
    """Return the number of leading parts that the paths `first_path` and `second_path` share."""
    for index, (first_part, second_part) in enumerate(zip(first_path, second_path, strict=False)):
        if first_part != second_part:
            return index
    return min(len(first_path), len(second_path))
