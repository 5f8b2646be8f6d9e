"""Redaction of private tasks. The ledger stores their aliases, digests and outcomes, but not their text."""

import json
import re
import threading
from collections.abc import Collection, Mapping

from wmtpub.core.protocol import report_settings
from wmtpub.model.enums import DataTier
from wmtpub.model.records import AdmissionFields, EvaluationFields, TaskFields
from wmtpub.study.config import Study, TaskEntry
from wmtpub.study.journal import STATE_DIRECTORY
from wmtpub.util.atomic import write_file_atomically
from wmtpub.util.json_types import JsonScalar


def is_public(entry: TaskEntry) -> bool:
    """Return whether study.yaml declares the task `entry` public."""
    return entry.settings.get("public", False)


def is_evaluator_public(entry: TaskEntry) -> bool:
    """Return whether study.yaml declares both the task `entry` and its evaluator public."""
    return is_public(entry) and entry.settings.get("public_evaluator", False)


def get_task_tier(entry: TaskEntry) -> DataTier:
    """Return the data tier of the task `entry`. A private task is confidential by default."""
    return entry.settings.get("tier", DataTier.PUBLIC if is_public(entry) else DataTier.CONFIDENTIAL)


class AliasRegistry:
    """Thread-safe aliases of the private names of `study`, numbered by first use, in `state/names.json`."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._path = study.directory / STATE_DIRECTORY / "names.json"
        self._aliases_by_kind: dict[str, dict[str, str]] = (
            json.loads(self._path.read_bytes()) if self._path.exists() else {}
        )
        self._has_unsaved_aliases = False
        self._lock = threading.Lock()

    def get_or_create_alias(self, kind: str, name: str) -> str:
        """Return the alias of `name` in the namespace `kind`, creating it if necessary."""
        with self._lock:
            aliases = self._aliases_by_kind.setdefault(kind, {})
            if name not in aliases:
                aliases[name] = f"private-{kind}-{len(aliases) + 1:03}"
                self._has_unsaved_aliases = True
            return aliases[name]

    def has_alias(self, kind: str, name: str) -> bool:
        """Return whether `name` has an alias in the namespace `kind`."""
        return name in self._aliases_by_kind.get(kind, {})

    def save(self) -> None:
        """Write any new aliases to disk. Call this before committing a record that contains an alias."""
        with self._lock:
            if self._has_unsaved_aliases:
                write_file_atomically(self._path, json.dumps(self._aliases_by_kind, indent=2).encode())
                self._has_unsaved_aliases = False

    def get_task_id(self, entry: TaskEntry) -> str:
        """Return the ledger id of the task `entry`: its name, or an alias if it is private."""
        return self.get_or_create_alias("task", entry.name) if self._needs_redaction(entry) else entry.name

    def get_entries_by_id(self) -> dict[str, TaskEntry]:
        """Return the tasks by name and by alias, because their privacy may have changed since the freeze."""
        tasks = self.study.tasks
        aliases = self._aliases_by_kind.get("task", {})
        return tasks | {alias: tasks[name] for name, alias in aliases.items() if name in tasks}

    def reveal_task_names(self, text: str) -> str:
        """Replace each task alias in `text`, a message for the study's author, with the task's name."""
        names_by_alias = {alias: name for name, alias in self._aliases_by_kind.get("task", {}).items()}
        return re.sub(
            r"private-task-\d+", lambda match: names_by_alias.get(match.group(), match.group()), text
        )

    def redact_task(
        self, entry: TaskEntry, fields: TaskFields, public_families: Collection[str]
    ) -> TaskFields:
        """Return the `fields` of the task `entry` for the ledger. `public_families` keep their names."""
        if not self._needs_redaction(entry):
            return fields
        family = fields["family"]
        # Fields are copied by allowlist, so that a new field is private by default.
        redacted_fields: TaskFields = {
            "id": self.get_task_id(entry),
            "family": family if family in public_families else self.get_or_create_alias("family", family),
            "role": fields["role"],
            "version": fields["version"],
            "public": fields["public"],
            "tier": fields["tier"],
            "digests": fields["digests"],
        }
        if "single_solution" in fields:
            redacted_fields["single_solution"] = fields["single_solution"]
        if "allows" in fields:
            redacted_fields["allows"] = fields["allows"]
        for key in ("class", "difficulty", "contamination"):
            if key in entry.settings:  # a label from task.toml stays private
                redacted_fields[key] = entry.settings[key]
        if "incident" in fields:
            redacted_fields["incident"] = self.get_or_create_alias("incident", fields["incident"])
        if attributes := self._redact_attributes(fields.get("attributes", {})):
            redacted_fields["attributes"] = attributes
        if "groups" in fields:
            redacted_fields["groups"] = [
                {**group, "id": self.get_or_create_alias("group", group["id"])} for group in fields["groups"]
            ]
        if "historical_defects" in fields:
            redacted_fields["historical_defects"] = self._redact_defects(fields["historical_defects"])
        return redacted_fields

    def redact_admission(self, entry: TaskEntry, fields: AdmissionFields) -> AdmissionFields:
        """Return the admission `fields` of the task `entry` for the ledger.

        Variant names reveal what the tests check, so they are aliased unless the evaluator is public.
        """
        if is_evaluator_public(entry):
            return fields
        runs = [run.copy() for run in fields["runs"]]
        for run in runs:
            if "name" in run:
                run["name"] = self.get_or_create_alias("patch", run["name"])
        return {**fields, "runs": runs}

    def redact_evaluation(self, entry: TaskEntry, fields: EvaluationFields) -> EvaluationFields:
        """Return the evaluation `fields` of the task `entry` for the ledger, with private names replaced."""
        # The plan defines these names, and the analyses look them up.
        dimensions = report_settings.get_governance_dimensions(self.study.plan)
        public_names = {
            *report_settings.BEHAVIOUR_PRESERVED_CHECKS,
            *(f"{state}_{name}" for state in report_settings.GOVERNANCE_STATES for name in dimensions),
        }
        redacted_fields = fields.copy()
        if "recurred" in fields and not is_public(entry):
            redacted_fields["recurred"] = self._redact_defects(fields["recurred"])
        if "checks" in fields and not is_evaluator_public(entry):
            redacted_fields["checks"] = self._redact_keys("check", fields["checks"], public_names)
        if "groups" in fields and not is_public(entry):
            redacted_fields["groups"] = self._redact_keys("group", fields["groups"], public_names=())
        if "measures" in fields and not is_public(entry):
            redacted_fields["measures"] = self._redact_keys("measure", fields["measures"], public_names)
        return redacted_fields

    def _needs_redaction(self, entry: TaskEntry) -> bool:
        # Another harness's results are matched by task id, so its tasks keep their names.
        return self.study.is_live and not is_public(entry)

    def _redact_attributes(self, attributes: Mapping[str, JsonScalar]) -> dict[str, JsonScalar]:
        redacted_fields = {}
        if "gate" in attributes:
            redacted_fields["gate"] = attributes["gate"]
        if "repository" in attributes:
            redacted_fields["repository"] = self.get_or_create_alias(
                "repository", str(attributes["repository"])
            )
        return redacted_fields

    def _redact_defects(self, defect_names: list[str]) -> list[str]:
        return [self.get_or_create_alias("defect", name) for name in defect_names]

    def _redact_keys[V](
        self, kind: str, values_by_name: Mapping[str, V], public_names: Collection[str]
    ) -> dict[str, V]:
        return {
            name if name in public_names else self.get_or_create_alias(kind, name): value
            for name, value in values_by_name.items()
        }
