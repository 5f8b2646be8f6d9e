"""The ledger: one JSON record per line, each referring to the previous line and to its parents by SHA-256."""

import json
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import IO, Self, cast

from wmtpub import limits
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.record import LEDGER_PATH, Record, RecordType
from wmtpub.util import schema_validation
from wmtpub.util.digests import compute_sha256

GENESIS_DIGEST = "0" * 64
_MAX_QUOTED_TYPE_LENGTH = 60

BROKEN_CHAIN = ProblemCode(
    "ledger.chain", "A record was changed, moved or removed. Download the ledger again.", "11"
)
LEDGER_TRUNCATED = ProblemCode(
    "ledger.truncated", "Download a complete copy of the ledger from its publisher.", "11"
)
LEDGER_TOO_LARGE = ProblemCode("ledger.too-large", "Split the study; docs/limits.md lists the limits.")
UNKNOWN_RECORD_TYPE = ProblemCode(
    "ledger.unknown-type", "Upgrade wmtpub if a newer release wrote this ledger.", "11"
)
UNKNOWN_PARENT = ProblemCode(
    "lineage.unknown-parent", "Every parent must be an earlier record of the ledger.", "11"
)
INVALID_PARENTS = ProblemCode(
    "lineage.parents", "`x-parents` in the record's schema lists the parents that it may have.", "11"
)

_RECORD_TYPES_BY_NAME: dict[str, RecordType[Mapping[str, object]]] = {
    str(constant): constant for constant in vars(record_types).values() if isinstance(constant, RecordType)
}
_SCHEMA_NAMES_BY_TYPE = {type_name: f"records/{type_name}" for type_name in _RECORD_TYPES_BY_NAME}

_encode_json = json.JSONEncoder(separators=(",", ":"), sort_keys=True, allow_nan=False).encode


def build_record_document(record: Record, previous_digest: str) -> dict[str, object]:
    """Return the JSON object that stores `record` after the line whose digest is `previous_digest`."""
    parent_digests = [parent.digest for parent in record.parents]
    return {**record.fields, "type": record.type, "parents": parent_digests, "prev": previous_digest}


class Ledger:
    """An append-only list of `records`. `lines` contains the encoded records added after construction."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.records = list(records)
        self.lines: list[bytes] = []

    @classmethod
    def from_rechained_records(cls, records: Iterable[Record]) -> Self:
        """Create a ledger by adding `records` in order, which gives each a new line number and digest."""
        ledger = cls()
        for record in records:
            ledger.add_record(record)
        return ledger

    @property
    def head(self) -> str:
        """The digest of the last record, or `GENESIS_DIGEST` if the ledger is empty."""
        return self.records[-1].digest if self.records else GENESIS_DIGEST

    def encode_all_lines(self) -> list[bytes]:
        """Return every line of the file. A record that was read encodes to its original bytes."""
        initial_lines = []
        previous_digest = GENESIS_DIGEST
        initial_record_count = len(self.records) - len(self.lines)
        for record in self.records[:initial_record_count]:
            initial_lines.append(f"{_encode_json(build_record_document(record, previous_digest))}\n".encode())
            previous_digest = record.digest
        return initial_lines + self.lines

    def add_record[F: Mapping[str, object]](self, record: Record[F]) -> Record[F]:
        """Append `record`, set its line number and digest, and return it."""
        line = _encode_json(build_record_document(record, self.head)).encode()
        record.digest = compute_sha256(line)
        self.records.append(record)
        record.line = len(self.records)
        self.lines.append(line + b"\n")
        return record

    def append_record[F: Mapping[str, object]](
        self, record_type: RecordType[F], /, *parents: Record | None, **fields: object
    ) -> Record[F]:
        """Append and return a new record of `record_type`, omitting the `parents` and `fields` that are None.

        `fields` is not validated until the ledger is committed or sealed.
        """
        present_fields = {name: value for name, value in fields.items() if value is not None}
        present_parents = [parent for parent in parents if parent is not None]
        return self.add_record(Record(record_type, present_parents, cast("F", present_fields)))


@cache
def _describe_invalid_parents(type_name: str, parent_types: tuple[str, ...]) -> str | None:
    """Describe why `parent_types` is invalid for a record of `type_name`, or return None if it is valid."""
    count_ranges = schema_validation.load_schemas()[_SCHEMA_NAMES_BY_TYPE[type_name]]["x-parents"]
    for parent_type in sorted({*parent_types, *count_ranges}):
        min_count, max_count = count_ranges.get(parent_type, (0, 0))
        count = parent_types.count(parent_type)
        subject = f"{parent_type} parents of this {type_name} record"
        if count < min_count:
            return f"too few {subject}: expected at least {min_count}, got {count}"
        if max_count is not None and count > max_count:
            return f"too many {subject}: expected at most {max_count}, got {count}"
    return None


class LedgerReader:
    """Parses a ledger in one pass into `records` and `problems`. `file_name` is the problems' location."""

    def __init__(self, file_name: str = LEDGER_PATH) -> None:
        self.file_name = file_name
        self.records: list[Record] = []
        self.problems: list[Problem] = []
        self.head = GENESIS_DIGEST
        self.line_count = 0
        self._records_by_digest: dict[str, Record | None] = {}  # None for a rejected line
        self._interned_fields: dict[tuple[object, ...], dict[str, object]] = {}

    @property
    def is_complete(self) -> bool:
        """Whether every line was parsed into a record."""
        return len(self.records) == self.line_count

    def read_stream(self, stream: IO[bytes]) -> Self:
        """Read the lines of `stream`, without buffering an oversized line, and return this reader."""
        read_line = partial(stream.readline, limits.MAX_LINE_BYTES + 1)
        return self.read_lines(iter(read_line, b""))  # `read_line` returns b"" at the end of the stream

    def read_lines(self, lines: Iterable[bytes]) -> Self:
        """Read `lines`, each with its line terminator, and return this reader."""
        for line in lines:
            self.line_count += 1
            if len(line) > limits.MAX_LINE_BYTES:
                cause = f"line too long: expected at most {limits.MAX_LINE_BYTES:,} bytes"
                self._add_problem(LEDGER_TOO_LARGE, cause)
                break
            if self.line_count > limits.MAX_RECORDS:
                cause = f"too many records: expected at most {limits.MAX_RECORDS:,}"
                self._add_problem(LEDGER_TOO_LARGE, cause)
                break
            if len(self.problems) >= limits.MAX_PROBLEMS:
                break
            content = line.removesuffix(b"\n")
            if not line.endswith(b"\n"):
                self._add_problem(LEDGER_TRUNCATED, "the last line does not end with a newline")
            digest = compute_sha256(content)
            record = self._parse_record(content)
            self._records_by_digest[digest] = record
            if record is not None:
                record.line = self.line_count
                record.digest = digest
                self.records.append(record)
            self.head = digest
        self._records_by_digest = {}  # release the index, which is large
        return self

    def _add_problem(self, code: ProblemCode, cause: str, field: str | None = None) -> None:
        self.problems.append(code.create_problem(Location(self.file_name, self.line_count, field), cause))

    def _parse_document(self, content: bytes) -> dict[str, object] | None:
        """Return the JSON object in `content` if it matches its schema. Otherwise, add problems."""
        try:
            document = schema_validation.parse_strict_json(content)
        except ValueError as error:
            cause = str(error).replace("at line 1 column", "at column")
            self._add_problem(schema_validation.INVALID_JSON, cause)
            return None
        type_name = document.get("type") if isinstance(document, dict) else None
        if not isinstance(type_name, str) or type_name not in _SCHEMA_NAMES_BY_TYPE:
            cause = f"unknown record type {str(type_name)[:_MAX_QUOTED_TYPE_LENGTH]!r}"
            self._add_problem(UNKNOWN_RECORD_TYPE, cause, "type")
            return None
        schema_name = _SCHEMA_NAMES_BY_TYPE[type_name]
        if not schema_validation.get_validator(schema_name).is_valid(document):
            location = Location(self.file_name, self.line_count)
            self.problems += schema_validation.iter_schema_problems(schema_name, document, location)
            return None
        return cast("dict[str, object]", document)

    def _parse_record(self, content: bytes) -> Record | None:
        fields = self._parse_document(content)
        if fields is None:
            return None
        # Every record schema defines `prev`, `type` and `parents`, with the types cast to below.
        previous_digest = fields.pop("prev")
        if previous_digest != self.head:
            cause = f"digest mismatch for the previous line: expected {self.head}, got {previous_digest}"
            self._add_problem(BROKEN_CHAIN, cause, "prev")
        record_type = _RECORD_TYPES_BY_NAME[cast("str", fields.pop("type"))]
        parents = []
        parent_types = []
        for digest in cast("list[str]", fields.pop("parents")):
            parent = self._records_by_digest.get(digest)
            if parent is None:
                if digest not in self._records_by_digest:  # a rejected parent is reported already
                    self._add_problem(UNKNOWN_PARENT, f"no earlier record has the digest {digest}", "parents")
                return None
            parents.append(parent)
            parent_types.append(parent.type)
        if parents_error := _describe_invalid_parents(record_type, tuple(parent_types)):
            self._add_problem(INVALID_PARENTS, parents_error, "parents")
            return None
        if record_type == record_types.ASSIGNMENT:
            # Most assignments differ only in their parents, and sharing the fields saves 200 bytes each.
            fields = self._interned_fields.setdefault(tuple(fields.items()), fields)
        return Record(record_type, parents, fields)
