"""A record: one node of the evidence graph (§11). Its fields are defined by `schemas/records/`."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Final, TypeGuard, cast

from wmtpub.errors import Location

LEDGER_PATH = "data/ledger.jsonl"
PLAN_PATH = "data/plan.json"
RESULTS_PATH = "data/results.json"


class RecordType[F: Mapping[str, object]](str):
    """The name of a record type whose fields are `F`. `wmtpub.model.record_types` has a constant for each."""

    __slots__ = ()


class Record[F: Mapping[str, object] = Mapping[str, object]]:
    """A record of `record_type`, with its `parents` and `fields`. The ledger sets `line` and `digest`."""

    __slots__ = ("digest", "fields", "line", "parents", "type")

    def __init__(self, record_type: RecordType[F], parents: Iterable[Record], fields: F) -> None:
        self.type: Final[str] = record_type
        self.parents: tuple[Record, ...] = tuple(parents)
        self.fields: Final = fields
        self.line = 0
        self.digest = ""

    def find_parent[P: Mapping[str, object]](self, parent_type: RecordType[P]) -> Record[P] | None:
        """Return the first parent of `parent_type`, or None if the record has no such parent."""
        for parent in self.parents:
            if parent.type == parent_type:
                return cast("Record[P]", parent)
        return None

    def get_parent[P: Mapping[str, object]](self, parent_type: RecordType[P]) -> Record[P]:
        """Return the first parent of `parent_type`, which the record's schema requires."""
        parent = self.find_parent(parent_type)
        if parent is None:
            raise KeyError(parent_type)
        return parent

    def get_location(self, field: str | None = None) -> Location:
        """Return the record's line in a bundle's ledger, narrowed to `field` if given."""
        return Location(LEDGER_PATH, self.line, field)

    def __repr__(self) -> str:
        return f"<{self.type} at line {self.line}: {self.fields}>"


def has_record_type[F: Mapping[str, object]](
    record: Record, record_type: RecordType[F]
) -> TypeGuard[Record[F]]:
    """Return whether `record` is of `record_type`."""
    return record.type == record_type


def filter_records[F: Mapping[str, object]](
    records: Iterable[Record], record_type: RecordType[F]
) -> Iterator[Record[F]]:
    """Yield the `records` that are of `record_type`, in order."""
    return cast("Iterator[Record[F]]", (record for record in records if record.type == record_type))


def format_timestamp(time: datetime) -> str:
    """Format the aware `time` as records store it: fixed-width UTC, so that text order is time order."""
    return time.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def get_timestamp_date(timestamp: str) -> str:
    """Return the UTC date of `timestamp`, a result of `format_timestamp`, in ISO format."""
    return timestamp[: len("YYYY-MM-DD")]
