"""Coded problems, and the exceptions that contain them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

_MAX_PRINTED_PROBLEMS = 20


@dataclass(frozen=True, slots=True)
class Location:
    """The `file` that has a problem, narrowed to a `line` and a `field` where those are known."""

    file: str
    line: int | None = None
    field: str | None = None

    def __str__(self) -> str:
        position = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{position} ({self.field})" if self.field else position


@dataclass(frozen=True, slots=True)
class Problem:
    """One occurrence of the problem `code`, with its `cause`, its `remedy` and the protocol's `section`.

    `place` is its location. The attribute names are public API (docs/api.md).
    """

    code: str
    place: Location
    cause: str
    remedy: str
    section: str = ""

    def __str__(self) -> str:
        return f"{self.place}: {self.cause} [{self.code}]"


@dataclass(frozen=True, slots=True)
class ProblemCode:
    """A kind of problem. Declare each once, at module level: docs/problems.md is generated from them."""

    name: str
    remedy: str
    section: str = ""

    def create_problem(self, location: Location, cause: str) -> Problem:
        """Create a problem of this kind at `location`, described by `cause`."""
        return Problem(self.name, location, cause, self.remedy, self.section)


class WmtpubError(Exception):
    """The base class of the exceptions that contain `problems`. The command line exits with `exit_code`."""

    exit_code: ClassVar[int]

    def __init__(self, problems: Problem | Iterable[Problem]) -> None:
        self.problems = (problems,) if isinstance(problems, Problem) else tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:_MAX_PRINTED_PROBLEMS]]
        omitted_count = len(self.problems) - len(lines)
        if omitted_count:
            lines.append(f"and {omitted_count} more")
        return "\n".join(lines)


class EvidenceError(WmtpubError):
    """The evidence is invalid, or may not be published."""

    exit_code = 1


class InputError(WmtpubError):
    """An argument is invalid, or an input cannot be read."""

    exit_code = 2
