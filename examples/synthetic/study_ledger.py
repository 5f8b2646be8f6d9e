"""The ledger of a synthetic study, with a deterministic clock."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from wmtpub.bundle.ledger import Ledger
from wmtpub.model import record_types
from wmtpub.model.record import Record, RecordType, format_timestamp

START_TIME = datetime(2026, 9, 1, 9, tzinfo=UTC)


class SyntheticLedger(Ledger):
    """A ledger that starts with its `root` record, and whose dated records are one minute apart."""

    def __init__(self) -> None:
        super().__init__()
        self._time = START_TIME
        self.root = self.append_dated_record(record_types.TOURNAMENT, protocol="1.2")

    def append_dated_record[F: Mapping[str, object]](
        self, record_type: RecordType[F], /, *parents: Record | None, **fields: object
    ) -> Record[F]:
        """Append and return a record of `record_type` with `parents`, `fields` and the next timestamp."""
        self._time += timedelta(minutes=1)
        return self.append_record(record_type, *parents, at=format_timestamp(self._time), **fields)
