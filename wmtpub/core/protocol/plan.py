"""The plan: the rows to run, and the decision settings. `schemas/plan.schema.json` describes it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Literal, NamedTuple

from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.model.enums import Stage
from wmtpub.model.plan import PlanBankDict, PlanDict

type Profile = Literal["scores", "reference"]
type IntervalMethodName = Literal["wilson", "guarded", "t", "sign-flip", "bootstrap", "stratified-bootstrap"]

FORMAT_VERSION: Final = 1
DEFAULT_ROLE = "all"
FINALIST_COUNT = 2
_NO_ARM = ""  # the arm of a row outside the workflow stage
STAGES = tuple(Stage)
SCORED_STAGES = (Stage.SCREENING, Stage.TIE_BREAK, Stage.FINAL, Stage.WORKFLOW)


class RowKey(NamedTuple):
    """The identity of one row. `arm` is empty outside the workflow stage."""

    stage: Stage
    candidate: str
    task: str
    repetition: int
    arm: str = _NO_ARM

    def __str__(self) -> str:
        arm_suffix = f", arm {self.arm}" if self.arm else ""
        return f"{self.candidate} on {self.task}, repetition {self.repetition}{arm_suffix} ({self.stage})"


@dataclass(frozen=True)
class TaskBank:
    """The tasks of one stage and role, with the candidates that run them and the repetition counts."""

    stage: Stage
    role: str
    candidates: Sequence[str] | Literal["tied", "finalists"]
    tasks: Sequence[str]
    repetitions: int
    repetition_counts: Mapping[str, Mapping[str, int]]  # overrides `repetitions`, by candidate and task
    arms: Sequence[str]
    max_repairs: int

    @classmethod
    def from_document(cls, bank: PlanBankDict) -> TaskBank:
        """Convert `bank`, an entry of a plan's `banks`. JSON Schema accepts 2.0 as an integer."""
        repetition_counts = {
            candidate: {task: int(count) for task, count in counts_by_task.items()}
            for candidate, counts_by_task in bank.get("counts", {}).items()
        }
        return cls(
            stage=bank["stage"],
            role=bank["role"],
            candidates=bank["candidates"],
            tasks=bank["tasks"],
            repetitions=int(bank["repetitions"]),
            repetition_counts=repetition_counts,
            arms=bank.get("arms", ()),
            max_repairs=int(bank.get("repairs", 0)),
        )

    def iter_row_keys(self, candidates: Sequence[str]) -> Iterator[RowKey]:
        """Yield the key of every row that the bank assigns to `candidates`."""
        arms = self.arms or (_NO_ARM,)
        for candidate in candidates:
            counts_by_task = self.repetition_counts.get(candidate, {})
            for task in self.tasks:
                for repetition in range(1, counts_by_task.get(task, self.repetitions) + 1):
                    for arm in arms:
                        yield RowKey(self.stage, candidate, task, repetition, arm)

    def compute_max_row_count(self, plan_candidate_count: int) -> int:
        """Return an upper bound on the bank's rows in a plan of `plan_candidate_count` candidates.

        Screening advances two finalists, and all the plan's candidates may tie.
        """
        listed_candidates = set() if isinstance(self.candidates, str) else set(self.candidates)
        if listed_candidates:
            candidate_count = len(listed_candidates)
        else:
            candidate_count = plan_candidate_count if self.candidates == "tied" else FINALIST_COUNT
        row_count = candidate_count * len(self.tasks) * self.repetitions
        tasks = set(self.tasks)
        for candidate, counts_by_task in self.repetition_counts.items():
            for task, count in counts_by_task.items():
                if task in tasks and (count > self.repetitions or candidate in listed_candidates):
                    row_count += count - self.repetitions
        return row_count * max(len(self.arms), 1)


class Plan:
    """A typed view of `document`, which has passed the plan schema."""

    def __init__(self, document: PlanDict) -> None:
        self.document = document
        self.title = document["title"]
        self.date = document["date"]
        self.synthetic = document["synthetic"]
        self.interests = document["interests"]
        self.scope = document["scope"]
        self.profile: Profile = document["profile"]
        self.interval_method: IntervalMethodName = document["interval"]
        self.seed = int(document["seed"])
        self.thresholds = Thresholds().apply_changes(document["thresholds"])
        self.candidates = document["candidates"]
        self.controls = document["controls"]
        self.pair = document["pair"]
        self.incumbent = document["incumbent"]
        self.banks = [TaskBank.from_document(bank) for bank in document["banks"]]

    @property
    def max_row_count(self) -> int:
        """An upper bound on the rows of all banks."""
        return sum(bank.compute_max_row_count(len(self.candidates)) for bank in self.banks)

    def replace_threshold(self, key: str, value: float | None) -> Plan:
        """Return a copy in which the threshold `key` is `value`."""
        thresholds = self.thresholds.apply_changes({key: value})
        return Plan({**self.document, "thresholds": thresholds.to_document()})

    def get_banks(self, stage: str, role: str | None = None) -> list[TaskBank]:
        """Return the banks of `stage`, only those of `role` if it is given."""
        return [bank for bank in self.banks if bank.stage == stage and role in (None, bank.role)]

    def get_roles(self, stage: str) -> list[str]:
        """Return the sorted roles that have a bank in `stage`."""
        return sorted({bank.role for bank in self.get_banks(stage)})
