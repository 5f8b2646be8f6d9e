"""The report of a verification, which separates what was hashed, recomputed, signed and withheld."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from wmtpub.errors import Problem

type ReportKind = Literal["bundle", "edition", "archive"]


class ProblemDict(TypedDict):
    """One problem in the JSON form of a report."""

    code: str
    section: str | None
    file: str
    line: int | None
    field: str | None
    cause: str
    remedy: str


class VerificationReportDict(TypedDict):
    """The JSON form of a report, which `verify --json` prints."""

    valid: bool
    kind: ReportKind
    identity: str
    problems: list[ProblemDict]
    hashed: list[str]
    recomputed: list[str]
    registration: list[str]
    signed: list[str]
    withheld: list[str]
    notes: list[str]


def _serialize_problem(problem: Problem) -> ProblemDict:
    return {
        "code": problem.code,
        "section": problem.section if problem.section else None,
        "file": problem.place.file,
        "line": problem.place.line,
        "field": problem.place.field,
        "cause": problem.cause,
        "remedy": problem.remedy,
    }


@dataclass
class VerificationReport:
    """The `problems` of a bundle or an edition, and descriptions of the completed checks.

    A report is truthy if it is `valid`. `kind` is "archive" if an archive could not be extracted safely.
    `hashed`, `recomputed`, `registration`, `signed`, `withheld` and `notes` contain the lines that are
    printed under the heading of the same name, and are also the keys of the JSON form.
    """

    kind: ReportKind
    identity: str
    problems: list[Problem] = field(default_factory=list)
    hashed: list[str] = field(default_factory=list)
    recomputed: list[str] = field(default_factory=list)
    registration: list[str] = field(default_factory=list)
    signed: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def valid(self) -> bool:
        """Whether `problems` is empty."""
        return not self.problems

    def __bool__(self) -> bool:
        return self.valid

    @property
    def findings(self) -> dict[str, list[str]]:
        """The report's lists of lines by heading, in display order. The lists are not copies."""
        return {
            "hashed": self.hashed,
            "recomputed": self.recomputed,
            "registration": self.registration,
            "signed": self.signed,
            "withheld": self.withheld,
            "notes": self.notes,
        }

    def document(self) -> VerificationReportDict:
        """Return the JSON form of the report."""
        return {
            "valid": self.valid,
            "kind": self.kind,
            "identity": self.identity,
            "problems": [_serialize_problem(problem) for problem in self.problems],
            "hashed": self.hashed,
            "recomputed": self.recomputed,
            "registration": self.registration,
            "signed": self.signed,
            "withheld": self.withheld,
            "notes": self.notes,
        }
