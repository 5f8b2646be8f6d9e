"""Statements: the names, numbers and verdicts that a text must contain, independent of its template."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

# In every statement and column title, a field with one of these names contains candidate names.
CANDIDATE_FIELD_NAMES = frozenset({
    "candidate", "challenger", "finalists", "high", "incumbent", "low", "other", "selected", "tied",
})  # fmt: skip


class CandidateName(str):
    """A fact in one of `CANDIDATE_FIELD_NAMES`. Verification also checks the adjacent tokens."""

    __slots__ = ()


@dataclass(frozen=True)
class VerdictTerm:
    """A word or phrase that states a result, such as "beats". Its case is not checked."""

    text: str


# A `str` is a name or a formatted number, and must be published exactly.
type Fact = str | VerdictTerm
type StatementField = Fact | Statement | Sequence[Fact | Statement] | None


@dataclass(frozen=True)
class Statement:
    """The facts of a sentence, clause or label. `key` selects its template in the presentation.

    `fields` are in the order in which the text must state them. A field of None is an absent clause.
    """

    key: str
    fields: Mapping[str, StatementField]

    def iter_facts(self) -> Iterator[Fact]:
        """Yield the facts in order, including nested facts, with each candidate as a `CandidateName`."""
        for field_name, field in self.fields.items():
            for item in list_field_items(field):
                if isinstance(item, Statement):
                    yield from item.iter_facts()
                elif isinstance(item, str) and field_name in CANDIDATE_FIELD_NAMES:
                    yield CandidateName(item)
                else:
                    yield item


@dataclass(frozen=True)
class ColumnTitle(Statement):
    """The facts of a column's title. A title without facts may contain verdict words."""


def build_statement(key: str, /, **fields: StatementField) -> Statement:
    """Build the statement `key` from `fields`, in their order."""
    return Statement(key, fields)


def list_field_items(field: StatementField) -> Sequence[Fact | Statement]:
    """Return the facts and nested statements that `field` contains."""
    if field is None:
        return ()
    return (field,) if isinstance(field, str | VerdictTerm | Statement) else field
