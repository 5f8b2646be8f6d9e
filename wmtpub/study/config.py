"""A study's configuration: `study.yaml` and the task directories that it lists. Loading is read-only."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wmtpub import limits
from wmtpub.bundle.schemas import PLAN_SCHEMA, STUDY_SCHEMA
from wmtpub.core.analysis import registry
from wmtpub.core.analysis.context import AnalysisVersion
from wmtpub.core.analysis.plan_builder import build_plan_document
from wmtpub.core.protocol.plan import DEFAULT_ROLE, FORMAT_VERSION, Plan
from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.model.common import ThresholdsDict
from wmtpub.model.enums import Stage
from wmtpub.model.plan import LimitsDict, PlanBankDict
from wmtpub.model.user_files import (
    DesignDict,
    StudyBankDict,
    StudyCandidateDict,
    StudyDict,
    StudyRouteDict,
    StudyTaskDict,
    WorkflowActorDict,
)
from wmtpub.study.journal import STATE_DIRECTORY
from wmtpub.study.task_definition import TaskManifest
from wmtpub.util import schema_validation
from wmtpub.util.format_version import check_format_version
from wmtpub.util.text import format_truncated_list
from wmtpub.util.yaml_loader import FILE_TOO_LARGE, YamlDocument, decode_text, read_yaml

STUDY_FILE = "study.yaml"
FROZEN_PLAN_PATH = f"{STATE_DIRECTORY}/plan.json"
DEFAULT_CONCURRENCY = 4

STUDY_NOT_FOUND = ProblemCode(
    "study.not-found", "Pass the directory that contains study.yaml. `wmtpub init` creates one."
)
STUDY_FORMAT_TOO_NEW = ProblemCode("study.newer-format", "Upgrade wmtpub.")
STUDY_NOT_LIVE = ProblemCode(
    "study.run-elsewhere", "Run the study in your own harness, then use `wmtpub import --plan`."
)
UNKNOWN_NAME = ProblemCode("study.unknown-name", "Correct the name, or declare it.")
INVALID_BANK_TASKS = ProblemCode(
    "study.bank-tasks", "Add the task directories, or correct the bank's `tasks` or `count`.", "7"
)

type ActorName = Literal["planner", "advisor"]

_ACTOR_NAMES: tuple[ActorName, ...] = ("planner", "advisor")


@dataclass(frozen=True)
class TaskEntry:
    """A task of a bank. `directory` is None if the task is missing or another harness runs it."""

    name: str
    directory: Path | None
    role: str
    settings: StudyTaskDict

    def resolve_family(self, manifest: TaskManifest | None) -> str:
        """Return the task's `family`, which defaults to its `incident` and then to its name.

        A value in study.yaml overrides the value in `manifest`.
        """
        for key in ("family", "incident"):
            if key in self.settings:
                return self.settings[key]
            if manifest is not None and key in manifest:
                return manifest[key]
        return self.name


@dataclass(frozen=True)
class Study:
    """A loaded study.

    Attributes:
        directory: The directory that contains study.yaml.
        document: The source of `config`, for the locations of its keys.
        config: The validated contents of study.yaml.
        plan: The plan with the tasks' real names. The frozen plan has aliases for private tasks.
        tasks: The tasks of all banks, by name.
        candidates: The candidates' settings, by name.
        routes: The routes by name, with `resolved_model` defaulting to `model`.
        missing_task_problems: By stage, the banks whose task count differs from their `count`. These
            prevent a freeze, but not `wmtpub design`.
        cluster_address: The Ray cluster of this run, which is not frozen.
    """

    directory: Path
    document: YamlDocument[StudyDict]
    config: StudyDict
    plan: Plan
    tasks: dict[str, TaskEntry]
    candidates: dict[str, StudyCandidateDict]
    routes: dict[str, StudyRouteDict]
    missing_task_problems: dict[Stage, list[Problem]]
    cluster_address: str | None = None

    @property
    def is_live(self) -> bool:
        """Whether wmtpub, and not another harness, runs the study."""
        return any("agent" in candidate for candidate in self.candidates.values())

    @property
    def concurrency(self) -> int:
        """The maximum number of concurrent attempts."""
        return int(self.plan.document["execution"]["concurrency"])

    @property
    def limits(self) -> LimitsDict:
        """The resource limits that override each task's limits."""
        return self.plan.document["execution"].get("limits", {}).copy()

    @property
    def budget(self) -> float | None:
        """The spending limit in dollars, or None if `budget` is unset."""
        return self.config.get("budget")

    @property
    def design(self) -> DesignDict:
        """The assumptions under the `design` key."""
        return self.config.get("design", {}).copy()

    @property
    def actors(self) -> dict[ActorName, WorkflowActorDict]:
        """The declared workflow actors, with the planner first."""
        return _get_actors(self.config)

    def get_candidate_route(self, candidate_name: str) -> StudyRouteDict | None:
        """Return the route of the candidate `candidate_name`, or None if it has none."""
        route_name = self.candidates[candidate_name].get("route")
        return None if route_name is None else self.routes.get(route_name)

    def list_missing_task_problems(self, stages: Iterable[Stage]) -> list[Problem]:
        """Return the `missing_task_problems` of `stages`."""
        return [problem for stage in stages for problem in self.missing_task_problems.get(stage, ())]

    def list_task_entries(self, stages: Collection[Stage]) -> list[TaskEntry]:
        """Return the distinct tasks of the banks of `stages`, in plan order."""
        task_names = (name for bank in self.plan.banks if bank.stage in stages for name in bank.tasks)
        unique_names = dict.fromkeys(task_names)  # removes duplicates and preserves the order
        return [self.tasks[name] for name in unique_names]


def raise_if_problems(problems: Iterable[Problem]) -> None:
    """Raise `InputError` with `problems`, unless `problems` is empty."""
    if problem_list := list(problems):
        raise InputError(problem_list)


def require_live_study(study: Study) -> None:
    """Raise `InputError` if another harness runs `study`."""
    if not study.is_live:
        raise InputError(
            STUDY_NOT_LIVE.create_problem(Location(study.document.name), "no candidate has an `agent`")
        )


def _get_actors(config: StudyDict) -> dict[ActorName, WorkflowActorDict]:
    workflow = config.get("workflow", {})
    return {name: workflow[name] for name in _ACTOR_NAMES if name in workflow}


def _filter_names(pattern: str, names: Iterable[str]) -> list[str]:
    """Return the `names` that match `pattern`, in which only `*` is a wildcard."""
    literal_parts = [re.escape(part) for part in pattern.split("*")]
    regex = re.compile(".*".join(literal_parts))
    return [name for name in names if regex.fullmatch(name)]


def _find_task_directories(root: Path) -> dict[str, Path]:
    task_directories = {}
    for directory, subdirectory_names, file_names in os.walk(root, followlinks=True):
        if "task.toml" in file_names:
            task_directories[Path(directory).relative_to(root).as_posix()] = Path(directory)
            subdirectory_names.clear()  # tasks are not nested
        # Assigning in place prevents `os.walk` from entering hidden directories.
        subdirectory_names[:] = [name for name in subdirectory_names if not name.startswith(".")]
    return dict(sorted(task_directories.items()))


def _convert_to_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _normalize_candidates(config: StudyDict) -> dict[str, StudyCandidateDict]:
    candidates = config["candidates"]
    if isinstance(candidates, list):
        return {name: {} for name in candidates}
    return {name: {} if candidate is None else candidate for name, candidate in candidates.items()}


class _StudyPlanSettings(StudyDict):
    """The contents of study.yaml, with the `thresholds` key that `build_plan_document` requires."""

    thresholds: ThresholdsDict


class _StudyLoader:
    """Resolves the study.yaml in `directory` into a `Study`, with the defaults of the analysis `version`."""

    def __init__(self, directory: Path, version: AnalysisVersion) -> None:
        self._directory = directory
        self._version = version
        self._document = read_yaml(directory / STUDY_FILE, STUDY_SCHEMA)
        self._config = self._document.data
        self._candidates = _normalize_candidates(self._config)
        self._routes: dict[str, StudyRouteDict] = {
            name: {"resolved_model": route["model"], **route}
            for name, route in self._config.get("routes", {}).items()
        }
        self._task_directories = _find_task_directories(directory / self._config.get("task_folder", "tasks"))
        self._problems: list[Problem] = []
        self._missing_task_problems: dict[Stage, list[Problem]] = {}

    def load_study(self) -> Study:
        self._check_references()
        banks = [self._resolve_bank(index, bank) for index, bank in enumerate(self._config["banks"])]
        tasks = self._build_task_entries(banks)
        raise_if_problems(self._problems)
        return Study(
            directory=self._directory,
            document=self._document,
            config=self._config,
            plan=self._build_plan(banks),
            tasks=tasks,
            candidates=self._candidates,
            routes=self._routes,
            missing_task_problems=self._missing_task_problems,
        )

    def _check_names(
        self, names: Iterable[str], declared_names: Collection[str], kind: str, *key_path: str | int
    ) -> None:
        for name in names:
            if name not in declared_names:
                names_text = format_truncated_list(declared_names) if declared_names else "none"
                cause = f"`{name}` is not a {kind}; declared: {names_text}"
                location = self._document.get_location(*key_path)
                self._problems.append(UNKNOWN_NAME.create_problem(location, cause))

    def _check_references(self) -> None:
        self._check_names(self._config.get("controls", []), self._candidates, "candidate", "controls")
        if pair := self._config.get("pair"):
            self._check_names(pair, self._candidates, "candidate", "pair")
        if incumbent_name := self._config.get("incumbent"):
            self._check_names([incumbent_name], self._candidates, "candidate", "incumbent")
        for name, candidate in self._candidates.items():
            if "route" in candidate:
                self._check_names([candidate["route"]], self._routes, "route", "candidates", name, "route")
        for name, judge in self._config.get("review", {}).get("judges", {}).items():
            self._check_names([judge["route"]], self._routes, "route", "review", "judges", name, "route")
        for name, actor in _get_actors(self._config).items():
            self._check_names([actor["route"]], self._routes, "route", "workflow", name, "route")

    def _get_default_candidates(self, stage: Stage, role: str) -> str:
        if stage == Stage.TIE_BREAK:
            return "tied"
        is_screened = any(
            bank.get("stage") == Stage.SCREENING and bank.get("role", DEFAULT_ROLE) == role
            for bank in self._config["banks"]
        )
        return "finalists" if is_screened and stage in (Stage.FINAL, Stage.WORKFLOW) else "all"

    def _resolve_candidates(
        self, bank_index: int, selector: str | list[str]
    ) -> list[str] | Literal["tied", "finalists"]:
        control_names = self._config.get("controls", [])
        match selector:
            case "tied" | "finalists":
                return selector
            case "all":
                candidate_names = list(self._candidates)
            case "controls":
                candidate_names = control_names
            case "contenders":
                candidate_names = [name for name in self._candidates if name not in control_names]
            case _:
                candidate_names = _convert_to_list(selector)
        # A selector that matches no candidate is reported as an unknown name.
        names_to_check = candidate_names if candidate_names else [str(selector)]
        self._check_names(names_to_check, self._candidates, "candidate", "banks", bank_index, "candidates")
        return candidate_names

    def _iter_task_names(self, bank: StudyBankDict) -> Iterator[str]:
        for pattern in _convert_to_list(bank.get("tasks", [])):
            yield from _filter_names(pattern, self._task_directories) if "*" in pattern else [pattern]
        if "task_list" in bank:
            path = self._directory / bank["task_list"]
            lines = decode_text(path.read_bytes(), str(path)).splitlines()
            yield from (line.strip() for line in lines if line.strip())

    def _resolve_tasks(self, bank_index: int, bank: StudyBankDict, stage: Stage) -> list[str]:
        def create_problem(cause: str) -> Problem:
            location = self._document.get_location("banks", bank_index, "tasks")
            return INVALID_BANK_TASKS.create_problem(location, cause)

        # `dict.fromkeys` removes duplicates and preserves the order.
        task_names = list(dict.fromkeys(self._iter_task_names(bank)))
        expected_count = bank.get("count", len(task_names))
        patterns = [pattern for pattern in _convert_to_list(bank.get("tasks", [])) if "*" in pattern]
        unmatched_patterns = [pattern for pattern in patterns if not _filter_names(pattern, task_names)]
        if not expected_count:
            self._problems.append(create_problem("the bank has no task and no `count`"))
        elif len(task_names) != expected_count:
            cause = (
                f"task count of the {stage} bank: expected {expected_count} (`count`), got {len(task_names)}"
            )
            self._missing_task_problems.setdefault(stage, []).append(create_problem(cause))
            # Placeholder names allow the study to be sized before its tasks exist.
            name_template = patterns[0] if patterns else f"bank-{bank_index + 1}/*"
            placeholder_numbers = range(len(task_names) + 1, expected_count + 1)
            task_names += [
                name_template.replace("*", f"to-come-{number:03}") for number in placeholder_numbers
            ]
        elif unmatched_patterns:
            self._problems.append(create_problem(f"no task directory matches `{unmatched_patterns[0]}`"))
        if bank.get("first", 0) > len(task_names):
            cause = (
                "`first` exceeds the bank's task count: "
                f"expected at most {len(task_names)}, got {bank['first']}"
            )
            self._problems.append(create_problem(cause))
        max_task_count = bank.get("first", len(task_names))
        return sorted(task_names)[:max_task_count]

    def _resolve_bank(self, bank_index: int, bank: StudyBankDict) -> PlanBankDict:
        stage = bank.get("stage", Stage.FINAL)
        role = bank.get("role", DEFAULT_ROLE)
        selector = bank.get("candidates", self._get_default_candidates(stage, role))
        plan_bank: PlanBankDict = {
            "stage": stage,
            "role": role,
            "candidates": self._resolve_candidates(bank_index, selector),
            "tasks": self._resolve_tasks(bank_index, bank, stage),
            "repetitions": bank.get("repetitions", 1),
        }
        if "arms" in bank:
            plan_bank["arms"] = bank["arms"]
        if "repairs" in bank:
            plan_bank["repairs"] = bank["repairs"]
        return plan_bank

    def _build_task_entries(self, banks: list[PlanBankDict]) -> dict[str, TaskEntry]:
        entries = {
            name: TaskEntry(name, self._task_directories.get(name), bank["role"], settings={})
            for bank in banks
            for name in bank["tasks"]
        }
        for pattern, settings in self._config.get("tasks", {}).items():
            # A literal name is looked up directly, because a study may have settings for thousands of them.
            if "*" in pattern:
                matching_names = _filter_names(pattern, entries)
            else:
                matching_names = [pattern] if pattern in entries else []
            for name in matching_names:
                entries[name].settings.update(settings)
            if not (
                matching_names
                or self._missing_task_problems
                or _filter_names(pattern, self._task_directories)
            ):
                location = self._document.get_location("tasks", pattern)
                self._problems.append(UNKNOWN_NAME.create_problem(location, f"no task is named `{pattern}`"))
        return entries

    def _build_plan(self, banks: list[PlanBankDict]) -> Plan:
        has_scripted_route = any(route.get("scripted") for route in self._routes.values())
        settings: _StudyPlanSettings = {
            **self._config,
            "synthetic": self._config.get("synthetic", False) or has_scripted_route,
            "execution": {"concurrency": DEFAULT_CONCURRENCY, **self._config.get("execution", {})},
            "thresholds": {},  # a study changes thresholds only through `amendments`
        }
        plan = Plan(build_plan_document(settings, list(self._candidates), banks, self._version))
        if plan.max_row_count > limits.MAX_ROWS:
            cause = f"too many rows: expected at most {limits.MAX_ROWS:,}, got {plan.max_row_count:,}"
            raise InputError(FILE_TOO_LARGE.create_problem(self._document.get_location("banks"), cause))
        return plan


def _read_analysis_version(plan_path: Path) -> AnalysisVersion:
    """Return the version that the frozen plan at `plan_path` pins, defaulting to the latest version.

    Using the pinned version ensures that upgrading wmtpub changes no default of a frozen study.
    """
    try:
        document = schema_validation.parse_strict_json(plan_path.read_bytes())
    except FileNotFoundError, ValueError:
        document = None  # `load_frozen_tournament` reports a corrupted plan
    if isinstance(document, dict):
        location = Location(str(plan_path))
        check_format_version(document.get("format"), FORMAT_VERSION, STUDY_FORMAT_TOO_NEW, location)
    if schema_validation.matches_schema(document, PLAN_SCHEMA):
        return registry.find_closest_version(document["analyses"])
    return registry.get_latest_version()


def load_study(path: Path) -> Study:
    """Load the study at `path`, which is its directory or its `study.yaml`."""
    directory = path.parent if path.name == STUDY_FILE else path
    if not (directory / STUDY_FILE).is_file():
        raise InputError(STUDY_NOT_FOUND.create_problem(Location(str(path)), f"{STUDY_FILE} was not found"))
    # The frozen plan is read first, because a newer format may change any other file.
    version = _read_analysis_version(directory / FROZEN_PLAN_PATH)
    return _StudyLoader(directory, version).load_study()
