"""A study opened for writing: its lock, ledger and artifacts, and a lazily opened executor."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property

from wmtpub.bundle.schemas import PLAN_SCHEMA
from wmtpub.core.protocol import report_settings
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import EvidenceError, InputError, Location, Problem, ProblemCode
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import Record
from wmtpub.study.artifact_store import STATE_CORRUPTED, ArtifactStore
from wmtpub.study.config import FROZEN_PLAN_PATH, Study, TaskEntry, raise_if_problems
from wmtpub.study.executor import Executor, ExecutorFactory
from wmtpub.study.journal import Journal, read_records
from wmtpub.study.privacy import AliasRegistry
from wmtpub.study.task_definition import TaskDefinition, load_task
from wmtpub.util import schema_validation
from wmtpub.util.atomic import write_file_atomically

STUDY_NOT_FROZEN = ProblemCode("study.not-frozen", "Run `wmtpub freeze` first.", "5.3")
TASK_DIRECTORY_MISSING = ProblemCode(
    "study.no-task-folder", "Add the directory, with its task.toml, or correct the name.", "6.1"
)
UNKNOWN_DIMENSION = ProblemCode(
    "study.dimension", "Correct the name, or list it in `reports.governance.dimensions`."
)


def load_frozen_tournament(study: Study, records: list[Record]) -> Tournament:
    """Return the tournament of `records` under the frozen plan of `study`.

    Raises `InputError` if `records` is empty, and `EvidenceError` if the frozen plan is corrupted.
    """
    if not records:
        raise InputError(
            STUDY_NOT_FROZEN.create_problem(Location(str(study.directory)), "the study is not frozen")
        )
    plan_path = study.directory / FROZEN_PLAN_PATH
    location = Location(str(plan_path))
    try:
        document = schema_validation.parse_strict_json(plan_path.read_bytes())
    except ValueError as error:
        raise EvidenceError(STATE_CORRUPTED.create_problem(location, str(error))) from error
    plan_document = schema_validation.validate_document(PLAN_SCHEMA, document, location, EvidenceError)
    return Tournament(Plan(plan_document), records)


def read_tournament(study: Study) -> Tournament:
    """Read the tournament of `study` without its lock. Before the first freeze it has no records."""
    records = read_records(study.directory)
    return load_frozen_tournament(study, records) if records else Tournament(study.plan, ())


def read_task(study: Study, entry: TaskEntry) -> TaskDefinition:
    """Load the task `entry` with the opt-ins of `study`. Raises `InputError` if it is missing or invalid."""
    if entry.directory is None:
        cause = f"no task directory is named `{entry.name}`"
        raise InputError(TASK_DIRECTORY_MISSING.create_problem(study.document.get_location("banks"), cause))
    task = load_task(entry.directory, entry.settings.get("allows", ()), study.config.get("false_alarms", ()))
    dimensions = report_settings.get_governance_dimensions(study.plan)
    unknown_names = task.wmtpub_metadata.get("probes", {}).keys() - set(dimensions)
    if unknown_names:
        name = min(unknown_names)
        location = Location(str(entry.directory / "task.toml"), field=f"metadata.wmtpub.probes.{name}")
        cause = f"unknown dimension `{name}`: the study's dimensions are {', '.join(dimensions)}"
        raise InputError(UNKNOWN_DIMENSION.create_problem(location, cause))
    return task


class StudySession:
    """The writable state of `study`. Create one with `open_session`.

    `exit_stack` releases the study's lock, and closes the executor that `open_executor` returns.
    """

    def __init__(self, study: Study, exit_stack: ExitStack, open_executor: ExecutorFactory | None) -> None:
        self.study = study
        self.journal = exit_stack.enter_context(Journal(study.directory))
        self.store = ArtifactStore(study)
        self.aliases = AliasRegistry(study)
        self.tasks: dict[str, TaskDefinition] = {}  # the loaded tasks, by name
        self._exit_stack = exit_stack
        self._open_executor = open_executor
        self._executor: Executor | None = None

    @property
    def executor(self) -> Executor:
        """The executor, which is opened on first use."""
        return self.ensure_executor_open()

    @cached_property
    def entries_by_id(self) -> dict[str, TaskEntry]:
        """The study's tasks, by their ids in the ledger."""
        return self.aliases.get_entries_by_id()

    def ensure_executor_open(self) -> Executor:
        """Open the executor unless it is open already, and return it. It is closed with the session."""
        if self._executor is None:
            if self._open_executor is None:
                raise RuntimeError("the session has no executor: `open_executor` was None")
            self._executor = self._exit_stack.enter_context(self._open_executor(self.study))
        return self._executor

    def load_tasks(self, entries: Iterable[TaskEntry]) -> None:
        """Load `entries` into `tasks`. Raises one `InputError` with the problems of all `entries`."""
        problems: list[Problem] = []
        for entry in entries:
            if entry.name not in self.tasks:
                try:
                    self.tasks[entry.name] = read_task(self.study, entry)
                except InputError as error:
                    problems += error.problems
        raise_if_problems(problems)

    def load_tournament(self) -> Tournament:
        """Return the tournament of the currently committed records."""
        return load_frozen_tournament(self.study, self.journal.records)

    def save_plan(self, document: PlanDict) -> None:
        """Write `document` as the study's frozen plan."""
        data = json.dumps(document, indent=2, sort_keys=True).encode()
        write_file_atomically(self.study.directory / FROZEN_PLAN_PATH, data)


@contextmanager
def open_session(study: Study, open_executor: ExecutorFactory | None = None) -> Iterator[StudySession]:
    """Lock `study` and yield its session. `open_executor` is required if the session's executor is used."""
    with ExitStack() as exit_stack:
        yield StudySession(study, exit_stack, open_executor)
