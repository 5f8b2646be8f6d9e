"""The settings of an import: the YAML plan, overridden by the command's options."""

import csv
import io
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NotRequired, cast

from wmtpub import limits
from wmtpub.bundle.schemas import IMPORT_PLAN_SCHEMA
from wmtpub.core.analysis.context import AnalysisVersion
from wmtpub.core.analysis.registry import get_pinned_version
from wmtpub.core.protocol.plan import Plan
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.model import validate_name
from wmtpub.importers.options import extract_stored_options
from wmtpub.importers.raw_json import SourceParseError
from wmtpub.importers.values import normalize_key
from wmtpub.model.plan import ExecutionDict, ImportOptionsDict, PlanDict
from wmtpub.model.records import AmendmentFields
from wmtpub.model.user_files import ImportPlanDict
from wmtpub.util import schema_validation
from wmtpub.util.yaml_loader import FILE_TOO_LARGE, YamlDocument, decode_text, read_yaml

INVALID_IMPORT_OPTION = ProblemCode(
    "import.option", "`wmtpub import --help` and docs/importing.md describe each option."
)
INVALID_TASK_LIST = ProblemCode("import.task-list", "Write the id of each assigned task on a separate line.")

_TASK_LIST_HEADERS = {"task", "tasks", "task_id", "id", "instance_id"}
_PATH_SETTINGS = ("out", "tasks")


class ImportSettingsDict(ImportPlanDict):
    """An import plan's keys, and the one additional key that a stored plan may have."""

    execution: NotRequired[ExecutionDict]


@dataclass
class ImportSettings:
    """The merged settings of one import.

    Attributes:
        values: The settings, from which the bundle's plan is built.
        stored_options: The settings that control how sources are read, which the bundle's plan stores.
        output_directory: Where to write the bundle.
        excluded_paths: Files that are inputs of the command but not results, such as the plan.
        document: The YAML plan, if the user specified one.
        overridden_names: The settings that the command's options specified.
        version: The analysis version whose defaults apply, or None for the latest.
    """

    values: ImportSettingsDict
    stored_options: ImportOptionsDict
    output_directory: Path | None = None
    excluded_paths: list[Path] = field(default_factory=list)
    document: YamlDocument[ImportPlanDict] | None = None
    overridden_names: Collection[str] = ()
    version: AnalysisVersion | None = None

    @classmethod
    def from_stored_plan(cls, plan: PlanDict, amendments: Sequence[AmendmentFields]) -> ImportSettings:
        """Reconstruct the settings of the import that wrote `plan` and `amendments`."""
        values: ImportSettingsDict = {
            "title": plan["title"],
            "date": plan["date"],
            "synthetic": plan["synthetic"],
            "interests": plan["interests"],
            "scope": plan["scope"],
            "profile": plan["profile"],
            "interval": plan["interval"],
            "seed": plan["seed"],
            "controls": plan["controls"],
            "pair": plan["pair"],
            "incumbent": plan["incumbent"],
            "thresholds": plan["thresholds"],
            "amendments": list(amendments),
        }
        if "calibration" in plan:
            values["calibration"] = plan["calibration"]
        if "reports" in plan:
            values["reports"] = plan["reports"]
        if "execution" in plan:
            values["execution"] = plan["execution"]
        return cls(values, plan.get("import", {}), version=get_pinned_version(Plan(plan)))

    def get_location(self, name: str) -> Location:
        """Return where the user specified the setting `name`: in the YAML plan, or as an option."""
        if self.document and name not in self.overridden_names:
            return self.document.get_location(name)
        return Location(f"--{name}")


def _unquote_cell(text: str) -> str:
    if not text.startswith('"'):
        return text
    first_cell, *_ = next(csv.reader([text]))
    return first_cell


def read_task_list(path: Path) -> list[str]:
    """Read the task ids in `path`: one on each line, as plain text or as a CSV file with one column."""
    location = Location(str(path))
    if not path.is_file():
        raise InputError(INVALID_TASK_LIST.create_problem(location, "the task list file does not exist"))
    file_size = path.stat().st_size
    if file_size > limits.MAX_DOCUMENT_BYTES:
        cause = f"file too large: expected at most {limits.MAX_DOCUMENT_BYTES:,} bytes, got {file_size:,}"
        raise InputError(FILE_TOO_LARGE.create_problem(location, cause))
    text = unicodedata.normalize("NFC", decode_text(path.read_bytes(), str(path)))
    tasks: list[str] = []
    for line_number, line in enumerate(io.StringIO(text, newline=None), 1):
        cell = line.strip().rstrip(",;").strip()
        is_header = not tasks and normalize_key(cell.strip('"')) in _TASK_LIST_HEADERS
        if not cell or cell.startswith("#") or is_header:
            continue
        try:
            tasks.append(validate_name(_unquote_cell(cell), "task id"))
        except (SourceParseError, csv.Error) as error:
            problem = INVALID_TASK_LIST.create_problem(Location(str(path), line_number), str(error))
            raise InputError(problem) from error
    if not tasks:
        raise InputError(
            INVALID_TASK_LIST.create_problem(location, "expected at least one task id, got none")
        )
    return tasks


def _validate_overrides(overrides: Mapping[str, object]) -> ImportSettingsDict:
    """Check each of `overrides` against the import plan's schema, and return them as a partial plan."""
    validator = schema_validation.get_validator(IMPORT_PLAN_SCHEMA)
    validated_overrides: dict[str, object] = {}
    for name, value in overrides.items():
        if name in _PATH_SETTINGS:
            validated_overrides[name] = str(value) if isinstance(value, Path) else value
            continue
        validated_overrides[name] = list(value) if name == "pair" and isinstance(value, Iterable) else value
        for error in validator.iter_errors({name: validated_overrides[name]}):
            choices = getattr(error.kind, "options", None)
            cause = f"expected one of {', '.join(choices)}, got {value}" if choices else error.message
            raise InputError(INVALID_IMPORT_OPTION.create_problem(Location(f"--{name}"), cause))
    return cast(ImportSettingsDict, validated_overrides)


def _resolve_plan_paths(settings: ImportSettingsDict, plan_directory: Path) -> ImportSettingsDict:
    resolved_settings = settings.copy()
    if "out" in settings:
        resolved_settings["out"] = str(plan_directory / Path(settings["out"]).expanduser())
    task_file = settings.get("tasks")
    if isinstance(task_file, str):
        resolved_settings["tasks"] = str(plan_directory / Path(task_file).expanduser())
    return resolved_settings


def read_import_settings(plan_path: Path | None, overrides: Mapping[str, object]) -> ImportSettings:
    """Read the YAML plan at `plan_path`, whose paths are relative to its directory, and apply `overrides`.

    An override that is None or an empty tuple was not given.
    """
    document = None
    values: ImportSettingsDict = {}
    excluded_paths = []
    if plan_path:
        document = read_yaml(plan_path, IMPORT_PLAN_SCHEMA)
        # The document's schema forbids `execution`, the only key in which the types differ.
        values = _resolve_plan_paths(cast(ImportSettingsDict, document.data), plan_path.parent)
        excluded_paths.append(plan_path)
    given_overrides = {name: value for name, value in overrides.items() if value not in (None, ())}
    values |= _validate_overrides(given_overrides)
    output_path = values.pop("out", None)
    if "tasks" in values:
        tasks = values["tasks"]
        if isinstance(tasks, str):
            excluded_paths.append(Path(tasks))
            tasks = read_task_list(Path(tasks))
        values["tasks"] = sorted(set(tasks))
    scale = values.get("scale")
    if isinstance(scale, float) and scale.is_integer():
        values["scale"] = int(scale)
    return ImportSettings(
        values=values,
        stored_options=extract_stored_options(values),
        output_directory=Path(output_path) if output_path else None,
        excluded_paths=excluded_paths,
        document=document,
        overridden_names=given_overrides.keys(),
    )
