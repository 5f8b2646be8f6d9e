"""The output of a format: systems, their runs, the runs' attempts, and the figures that the source states."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wmtpub.core.protocol.grading import EXTERNAL_FAULT_STATES
from wmtpub.core.protocol.plan import DEFAULT_ROLE
from wmtpub.errors import Location
from wmtpub.importers.notice_text import NoticeText
from wmtpub.importers.raw_json import SourceParseError, describe_value, quote_value
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import filter_scalar_values, strip_paths
from wmtpub.model.common import UsageDict
from wmtpub.model.enums import AttemptState, Stage
from wmtpub.model.records import EvaluationFields
from wmtpub.util.json_types import JsonScalar

type HeadlineMeasure = Literal[
    "score", "graded-score", "observed-score", "passes", "attempts", "check", "cost", "mean-cost"
]
type WorkflowArm = Literal["", "A", "B", "C"]

MAX_NUMERIC_VALUE = 1e15

_NAME_PATTERN = re.compile(r"[^\x00-\x1f\x7f\ud800-\udfff]{1,500}")


def validate_name(name: object, description: str) -> str:
    """Return `name` if a record can store it, or raise a `SourceParseError` about `description`."""
    if not isinstance(name, str) or not _NAME_PATTERN.fullmatch(name):
        raise SourceParseError(
            f"invalid {description}: expected 1 to 500 characters on one line, "
            f"got {quote_value(name, max_length=60)}"
        )
    return name


@dataclass(eq=False)
class System:
    """One candidate as a source identifies it. `label` is its id unless another system has the same label."""

    label: str
    file: SourceFile
    aliases: tuple[str, ...] = ()
    prefer_directory_name: bool = False  # whether a directory named by the user is a better id than `label`
    configuration: defaultdict[str, set[JsonScalar]] = field(default_factory=lambda: defaultdict(set))

    def record_configuration(self, /, **settings: object) -> None:
        """Record the scalars among the allowlisted `settings`. A setting may get several values."""
        for name, value in filter_scalar_values(settings, strip_paths).items():
            self.configuration[name].add(value)


@dataclass(slots=True, eq=False)
class Attempt:
    """One attempt at `task`. Without an `evaluation` it is unscored, and `state` determines its status."""

    task: str
    file: SourceFile
    evaluation: EvaluationFields | None = None
    state: AttemptState | None = None
    line: int | None = None
    repetition: int | None = None
    is_retry: bool = False
    detail: str | None = None
    label: str | None = None
    at: str | None = None  # the start time, from `parse_timestamp`
    pooled: bool | None = None  # the record's field: True if the source has only counts for the task
    cost: float | None = None
    usage: UsageDict | None = None
    seconds: float | None = None
    stage: Stage = Stage.FINAL
    arm: WorkflowArm = ""
    extra_files: tuple[SourceFile, ...] = ()  # further source files that describe the attempt

    @property
    def location(self) -> Location:
        """The attempt's file and line."""
        return self.file.get_location(self.line)

    @property
    def is_invalid(self) -> bool:
        """Whether a fault external to the candidate left the attempt unscored."""
        return self.evaluation is None and self.state in EXTERNAL_FAULT_STATES

    def validate_fields(self) -> None:
        """Raise `SourceParseError` if a field has a value that a record cannot store."""
        validate_name(self.task, "task id")
        if self.label is not None:
            validate_name(self.label, "attempt label")
        if self.detail is not None:
            validate_name(self.detail, "attempt detail")
        if self.repetition is not None and (type(self.repetition) is not int or self.repetition < 1):
            raise self._create_error("repetition", "a positive integer", self.repetition)
        if self.evaluation:
            if type(self.evaluation.get("score")) is bool:
                raise self._create_error("score", "a number", self.evaluation["score"])
            if "out_of" in self.evaluation:
                self._validate_amount("maximum score", self.evaluation["out_of"])
        if self.cost is not None:
            self._validate_amount("cost", self.cost)
        if self.seconds is not None:
            self._validate_amount("duration", self.seconds)
        if self.usage:
            for token_count in self.usage.values():
                self._validate_amount("token count", token_count)

    def _validate_amount(self, name: str, amount: object) -> None:
        if (
            type(amount) is bool
            or not isinstance(amount, (int, float))
            or not 0 <= amount <= MAX_NUMERIC_VALUE
        ):
            raise self._create_error(name, f"a number from 0 to {MAX_NUMERIC_VALUE:g}", amount)

    def _create_error(self, name: str, expected: str, actual: object) -> SourceParseError:
        return SourceParseError(
            f"invalid {name} of task {self.task}: expected {expected}, got {describe_value(actual)}"
        )


@dataclass(eq=False)
class Run:
    """One job of one system, and what it declares about its assignments."""

    system: System
    name: str | None
    file: SourceFile
    tasks: Sequence[str] | None = None  # the source's list of assigned tasks
    started_tasks: Sequence[str] = ()  # tasks that were started and have no result
    task_count: int | None = None  # the task count that the source states
    task_list_required_reason: str | None = None  # why the source does not identify all assigned tasks
    repetitions: int | None = None
    is_finished: bool = True
    suite: str = ""  # runs of different suites are never reruns of each other
    attempts: list[Attempt] = field(default_factory=list)


class Headline(NamedTuple):
    """A figure that a source states for a run. The headline record's schema defines the measures."""

    run: Run
    file: SourceFile
    measure: HeadlineMeasure
    stated_value: float
    decimals: int = 6
    check: str | None = None


class Notice(NamedTuple):
    """A message for the bundle's readers, optionally about one `system` or `file`."""

    code: str
    message: NoticeText
    system: System | None = None
    file: SourceFile | None = None


@dataclass(slots=True)
class ImportedTask:
    """The metadata that the sources specify for one task."""

    family: str | None = None
    role: str = DEFAULT_ROLE
    version: str | None = None
    attributes: dict[str, JsonScalar] = field(default_factory=dict)
