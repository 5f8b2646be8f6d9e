"""A plan with its records, indexed by type and by parent (§11)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, cast

from wmtpub.core.protocol.plan import Plan
from wmtpub.model import record_types
from wmtpub.model.record import Record, RecordType, has_record_type
from wmtpub.model.records import AssignmentFields, CandidateFields, FreezeFields, TaskFields

type FreezeKind = Literal["pilot", "confirmatory"]
# Most records have one child, which is stored directly: a list for each would use 10% more memory.
type _ChildIndex = dict[Record, Record | list[Record]]

_ROW_RECORD_TYPES = (record_types.PATCH, record_types.RESPONSE, record_types.ATTEMPT, record_types.ASSIGNMENT)


class RecordIndex:
    """Lookups over the `records` of `plan`, which have passed their schemas."""

    def __init__(self, plan: Plan, records: Sequence[Record]) -> None:
        self.plan = plan
        self.records = records
        self._records_by_type: defaultdict[str, list[Record]] = defaultdict(list)
        for record in records:
            self._records_by_type[record.type].append(record)
        self._child_indexes: dict[tuple[str, str], _ChildIndex] = {}  # by parent type and child type

    def get_records[F: Mapping[str, object]](self, record_type: RecordType[F]) -> Sequence[Record[F]]:
        """Return the records of `record_type`, in ledger order."""
        return cast("Sequence[Record[F]]", self._records_by_type.get(record_type, ()))

    def get_children[F: Mapping[str, object]](
        self, parent: Record, child_type: RecordType[F]
    ) -> Sequence[Record[F]]:
        """Return the records of `child_type` that have `parent` as a parent, in ledger order."""
        child_index = self._child_indexes.get((parent.type, child_type))
        if child_index is None:
            child_index = self._build_child_index(parent.type, child_type)
            self._child_indexes[parent.type, child_type] = child_index
        children = child_index.get(parent, ())
        return cast("Sequence[Record[F]]", (children,) if isinstance(children, Record) else children)

    def _build_child_index(self, parent_type: str, child_type: str) -> _ChildIndex:
        child_index: _ChildIndex = {}
        for child in self._records_by_type.get(child_type, ()):
            for parent in child.parents:
                if parent.type != parent_type:
                    continue
                indexed_children = child_index.setdefault(parent, child)
                if indexed_children is child:
                    continue
                if isinstance(indexed_children, Record):
                    child_index[parent] = [indexed_children, child]
                else:
                    indexed_children.append(child)
        return child_index

    def find_last_child[F: Mapping[str, object]](
        self, parent: Record | None, child_type: RecordType[F]
    ) -> Record[F] | None:
        """Return the last child of `child_type` of `parent`, or None if it has none or `parent` is None."""
        children = self.get_children(parent, child_type) if parent else ()
        return children[-1] if children else None

    @cached_property
    def tasks(self) -> dict[str, Record[TaskFields]]:
        """The task records, by id."""
        return {task.fields["id"]: task for task in self.get_records(record_types.TASK)}

    @cached_property
    def candidates(self) -> dict[str, Record[CandidateFields]]:
        """The candidate records, by id."""
        return {candidate.fields["id"]: candidate for candidate in self.get_records(record_types.CANDIDATE)}

    @cached_property
    def is_imported(self) -> bool:
        """Whether another harness ran the attempts."""
        return bool(self.get_records(record_types.SOURCE))

    @cached_property
    def requires_review(self) -> bool:
        """Whether scored patches require the identity-masked review of §8.4."""
        return self.plan.profile == "reference" and not self.is_imported

    def find_freeze(self, kind: FreezeKind) -> Record[FreezeFields] | None:
        """Return the first freeze of `kind`, or None if the ledger contains no such freeze."""
        for freeze in self.get_records(record_types.FREEZE):
            if freeze.fields["kind"] == kind:
                return freeze
        return None

    @property
    def is_pilot_only(self) -> bool:
        """Whether this is a pilot that was sealed before the confirmatory freeze."""
        return self.find_freeze("pilot") is not None and self.find_freeze("confirmatory") is None


def get_assignment(record: Record) -> Record[AssignmentFields]:
    """Return the assignment of `record`, which is an assignment, an attempt or a descendant of an attempt."""
    while not has_record_type(record, record_types.ASSIGNMENT):
        record = next(parent for parent in record.parents if parent.type in _ROW_RECORD_TYPES)
    return record
