"""A study's ledger on disk, under a process lock. Each transaction is written atomically (§11)."""

import fcntl
import io
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from wmtpub.bundle.ledger import LEDGER_TRUNCATED, Ledger, LedgerReader
from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode
from wmtpub.model.record import Record, RecordType, format_timestamp
from wmtpub.util import schema_validation
from wmtpub.util.atomic import write_file_atomically

STATE_DIRECTORY = "state"

STUDY_LOCKED = ProblemCode(
    "study.locked", "Wait for the other command to finish. `wmtpub status` needs no lock.", "11"
)

_LEDGER_FILE = "ledger.jsonl"
_LENGTH_FILE = "ledger.length"  # the number of committed bytes; later bytes are from an interrupted write
_LOCK_FILE = "lock"
_MAX_QUOTED_LENGTH = 20  # characters of a corrupted length file that an error quotes
_ARCHIVE_DIGEST_LENGTH = 12


def _read_committed_bytes(state_directory: Path) -> bytes:
    ledger_path = state_directory / _LEDGER_FILE
    length_path = state_directory / _LENGTH_FILE
    if not ledger_path.exists() and not length_path.exists():
        return b""
    length_text = length_path.read_text().strip()
    data = ledger_path.read_bytes() if length_text != "0" else b""
    if not length_text.isdecimal() or len(data) < int(length_text):
        expected_length = length_text[:_MAX_QUOTED_LENGTH]
        cause = f"size mismatch: expected {expected_length!r} bytes ({_LENGTH_FILE}), got {len(data)}"
        raise EvidenceError(LEDGER_TRUNCATED.create_problem(Location(str(ledger_path)), cause))
    return data[: int(length_text)]


def read_records(study_directory: Path) -> list[Record]:
    """Return the committed records of the study in `study_directory`. This is safe without the lock."""
    state_directory = study_directory / STATE_DIRECTORY
    stream = io.BytesIO(_read_committed_bytes(state_directory))
    reader = LedgerReader(str(state_directory / _LEDGER_FILE)).read_stream(stream)
    if reader.problems:
        raise EvidenceError(reader.problems)
    return reader.records


def get_current_timestamp() -> str:
    """Return the current time in the format of a record's `at`."""
    return format_timestamp(datetime.now(UTC))


def get_current_date() -> str:
    """Return the current UTC date in ISO format."""
    return datetime.now(UTC).date().isoformat()


def is_locked(study_directory: Path) -> bool:
    """Return whether a command holds the lock of the study in `study_directory`."""
    lock_path = study_directory / STATE_DIRECTORY / _LOCK_FILE
    if not lock_path.exists():
        return False
    with lock_path.open() as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class Journal:
    """The thread-safe writer of the ledger in `study_directory`. Entering it locks the study."""

    def __init__(self, study_directory: Path) -> None:
        self.state_directory = study_directory / STATE_DIRECTORY
        self.records: list[Record] = []
        self._study_directory = study_directory
        self._ledger_path = self.state_directory / _LEDGER_FILE
        self._thread_lock = threading.RLock()

    def __enter__(self) -> Self:
        self.state_directory.mkdir(mode=0o700, exist_ok=True)
        self._lock_file = (self.state_directory / _LOCK_FILE).open("a")
        try:
            # The kernel releases the lock when the process exits, so a killed run leaves no stale lock.
            fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._committed_length = len(_read_committed_bytes(self.state_directory))
            self.records = read_records(self._study_directory)
        except BaseException as error:
            self._lock_file.close()
            if isinstance(error, BlockingIOError):
                raise self._create_lock_error("another wmtpub command holds the study's lock") from error
            raise
        if not self.records:
            write_file_atomically(self.state_directory / ".gitignore", b"*\n")
            self._commit_length(0)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the study's lock. Any later transaction raises `InputError`."""
        with self._thread_lock:
            self._lock_file.close()

    @contextmanager
    def open_transaction(self, kept_record_count: int | None = None) -> Iterator[Ledger]:
        """Yield a ledger to append to, and commit its new records atomically if the block succeeds.

        If `kept_record_count` is given, the new records replace all but the first `kept_record_count`
        records, and the old ledger is archived in `superseded/`.
        """
        with self._thread_lock:
            if self._lock_file.closed:
                raise self._create_lock_error("this command has released the study's lock")
            ledger = Ledger(self.records[:kept_record_count])
            yield ledger
            self._validate_lines(ledger)
            if kept_record_count is not None and kept_record_count < len(self.records):
                self._archive_and_truncate(kept_record_count)
            if ledger.lines:
                self._append_bytes(b"".join(ledger.lines))
            self.records = ledger.records

    def append_record[F: Mapping[str, object]](
        self, record_type: RecordType[F], /, *parents: Record | None, **fields: object
    ) -> Record[F]:
        """Commit and return one record of `record_type`. `parents` and `fields` that are None are omitted."""
        with self.open_transaction() as ledger:
            return ledger.append_record(record_type, *parents, **fields)

    def _create_lock_error(self, cause: str) -> InputError:
        return InputError(STUDY_LOCKED.create_problem(Location(str(self._study_directory)), cause))

    def _commit_length(self, length: int) -> None:
        write_file_atomically(self.state_directory / _LENGTH_FILE, b"%d\n" % length)
        self._committed_length = length

    def _validate_lines(self, ledger: Ledger) -> None:
        """Raise `InputError` for an invalid new line of `ledger`, which would make the file unreadable."""
        location = Location(str(self._ledger_path))
        first_new_index = len(ledger.records) - len(ledger.lines)
        new_records = ledger.records[first_new_index:]
        for record, line in zip(new_records, ledger.lines, strict=True):
            document = schema_validation.parse_strict_json(line)
            schema_name = f"records/{record.type}"
            problems = list(schema_validation.iter_schema_problems(schema_name, document, location))
            if problems:
                raise InputError(problems)

    def _archive_and_truncate(self, kept_record_count: int) -> None:
        data = _read_committed_bytes(self.state_directory)
        last_record = self.records[-1]
        archive_name = f"{last_record.digest[:_ARCHIVE_DIGEST_LENGTH]}.jsonl"
        write_file_atomically(self.state_directory / "superseded" / archive_name, data)
        kept_lines = data.splitlines(keepends=True)[:kept_record_count]
        self._commit_length(sum(len(line) for line in kept_lines))
        self.records = self.records[:kept_record_count]

    def _append_bytes(self, data: bytes) -> None:
        try:
            with self._ledger_path.open("ab") as stream:
                stream.truncate(self._committed_length)
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._ledger_path)) from error
        self._commit_length(self._committed_length + len(data))
