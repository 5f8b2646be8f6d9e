"""The fields of the records that declare a study's objects, built from its current files."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import urlsplit

from wmtpub.core.protocol.freezes import PILOT_STAGES, compute_freeze_digests
from wmtpub.core.protocol.record_index import FreezeKind
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.plan import PlanBankDict, PlanDict
from wmtpub.model.record import Record
from wmtpub.model.records import CandidateFields, RouteFields, TaskFields
from wmtpub.study import judge_records, workflow_actors
from wmtpub.study.config import FROZEN_PLAN_PATH, TaskEntry
from wmtpub.study.executor import FileContents
from wmtpub.study.field_changes import (
    FieldChange,
    describe_changes_since_freeze,
    format_field_changes,
    list_field_changes,
)
from wmtpub.study.file_package import build_tar_archive, compute_json_digest
from wmtpub.study.privacy import get_task_tier, is_evaluator_public, is_public
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.study.session import StudySession

STUDY_CHANGED = ProblemCode(
    "study.changed",
    "Undo the change. If only qualification has run under this freeze, `wmtpub freeze --again` replaces it.",
    "5.3",
)
EVALUATOR_CHANGED = ProblemCode(
    "study.evaluator-changed",
    "Undo the change. To correct a scored task's tests, run `wmtpub admit` and then `wmtpub defect`. "
    "If only qualification has run, `wmtpub freeze --again` accepts the change.",
    "9.4",
)

_VERSION_LENGTH = 12  # hexadecimal digits of a task version that is derived from its digests

# No freeze binds `title`, `date` or `interests`, and `analyses` is copied from the frozen plan.
_UNCHECKED_PLAN_KEYS = ("title", "date", "interests", "analyses")
# The task fields that no model can observe, and that a correction of the evaluator may therefore change.
_EVALUATOR_KEY_PATHS = {
    ("artifacts", "task-folder"),
    ("digests", "evaluator"),
    ("digests", "evaluator_image"),
    ("digests", "solutions"),
}


def _get_effective_evaluator(tournament: Tournament, task: Record[TaskFields]) -> str:
    """Return the latest corrected evaluator digest of `task` in `tournament` (§9.4), or its frozen digest."""
    for defect in reversed(tournament.get_children(task, record_types.DEFECT)):
        if corrected_digest := defect.fields.get("corrected"):
            return corrected_digest
    return task.fields["digests"]["evaluator"]


class ManifestBuilder:
    """Builds record fields for the study in `session`, and compares them to a freeze."""

    def __init__(self, session: StudySession) -> None:
        self.session = session
        self.study = session.study

    def build_plan(self, freeze_kind: FreezeKind) -> PlanDict:
        """Return the plan with ledger task ids. If `freeze_kind` is "pilot", later stages are omitted."""
        banks: list[PlanBankDict] = []
        for bank in self.study.plan.document["banks"]:
            if freeze_kind == "confirmatory" or bank["stage"] in PILOT_STAGES:
                task_ids = [
                    self.session.aliases.get_task_id(self.study.tasks[name]) for name in bank["tasks"]
                ]
                banks.append({**bank, "tasks": task_ids})
        return {**self.study.plan.document, "banks": banks}

    def build_route(self, name: str) -> RouteFields:
        """Return the record fields of the route `name`, which omit its `url`, `key_env` and `approval`."""
        route = self.study.routes[name]
        hostname = urlsplit(route["url"]).hostname
        fields: RouteFields = {
            "id": name,
            "provider": route["provider"],
            "host": "" if hostname is None else hostname,
            "api": route["api"],
            "model": route["model"],
            "resolved_model": route["resolved_model"],
        }
        for text_key in ("account_class", "region", "publisher", "reasoning", "fallback", "data_policy"):
            if text_key in route:
                fields[text_key] = route[text_key]
        for count_key in ("context_limit", "recoveries"):
            if count_key in route:
                fields[count_key] = route[count_key]
        if "prices" in route:
            fields["prices"] = route["prices"]
        if "scripted" in route:
            fields["scripted"] = route["scripted"]
        return fields

    def build_candidate(self, name: str) -> CandidateFields:
        """Return the record fields of the candidate `name`."""
        candidate = self.study.candidates[name]
        route = self.study.get_candidate_route(name)
        fields: CandidateFields = {"id": name, "configuration": dict(candidate.get("configuration", {}))}
        if self.study.is_live and route:
            executor = self.session.executor
            fields["configuration"] |= executor.resolve_configuration(candidate["agent"], route)
            fields["configuration"] |= workflow_actors.build_workflow_configuration(self.study, executor)
            if self.study.actors:
                fields["actors"] = {role: actor["route"] for role, actor in self.study.actors.items()}
        return fields

    def build_task(self, entry: TaskEntry) -> TaskFields:
        """Return the redacted record fields of the task `entry`, and store the files that it publishes.

        In a live study, the session must have loaded `entry`.
        """
        fields = self._build_declared_task(entry)
        if not self.study.is_live:
            return fields
        digests = self.session.executor.build_task_manifest(self.session.tasks[entry.name])["digests"]
        fields["public"] = is_public(entry)
        fields["tier"] = get_task_tier(entry)
        fields["digests"] = digests
        if not is_public(entry) or "version" not in fields:
            fields["version"] = compute_json_digest(digests["source"], digests["brief"])[:_VERSION_LENGTH]
        if files := self.collect_published_files(entry):
            fields["artifacts"] = self.session.store.write_artifacts(files)
        return self.session.aliases.redact_task(entry, fields, self._public_families)

    def collect_published_files(self, entry: TaskEntry) -> FileContents:
        """Return the artifacts of the loaded task `entry` that study.yaml declares public."""
        task = self.session.tasks[entry.name]
        files = {}
        if is_public(entry):
            files["brief"] = task.brief.encode()
        if is_evaluator_public(entry):
            files["task-folder"] = build_tar_archive(task.files).getvalue()
        return files

    def list_task_changes(
        self, record: Record[TaskFields], entry: TaskEntry, expected_evaluator: str | None
    ) -> list[FieldChange]:
        """Return how the task `entry` differs from its frozen `record`.

        `expected_evaluator` is the expected evaluator digest, or None if another harness runs the task.
        If it is the digest of a corrected evaluator, other changes that no model can observe are ignored.
        """
        if self.study.is_live:
            self.session.load_tasks([entry])
        current_fields = self.build_task(entry)
        changes = list_field_changes(record.fields, current_fields)
        if expected_evaluator is None or expected_evaluator == record.fields["digests"]["evaluator"]:
            return changes
        changes = [change for change in changes if change.key_path not in _EVALUATOR_KEY_PATHS]
        current_evaluator = current_fields["digests"]["evaluator"]
        if current_evaluator != expected_evaluator:
            changes.append(FieldChange(("digests", "evaluator"), expected_evaluator, current_evaluator))
        return changes

    def check_against_freeze(
        self, tournament: Tournament, tasks: Iterable[Record[TaskFields]]
    ) -> Iterator[Problem]:
        """Yield each difference between the study and the latest freeze of `tournament`.

        Of the frozen tasks, only `tasks` are loaded and compared.
        """
        latest_freeze = tournament.get_records(record_types.FREEZE)[-1]
        freeze_kind = latest_freeze.fields["kind"]
        for change in list_field_changes(tournament.plan.document, self.build_plan(freeze_kind)):
            top_level_key = change.key_path[0]
            if top_level_key not in _UNCHECKED_PLAN_KEYS:
                cause = f"the plan differs from the {freeze_kind} freeze in {format_field_changes([change])}"
                yield STUDY_CHANGED.create_problem(self.study.document.get_location(*change.key_path), cause)
        current_digests = compute_freeze_digests(tournament, freeze_kind)
        if changes := list_field_changes(latest_freeze.fields["binds"], current_digests):
            cause = f"the stored plan does not match the freeze's digests: {format_field_changes(changes)}"
            yield STUDY_CHANGED.create_problem(Location(str(self.study.directory / FROZEN_PLAN_PATH)), cause)
        yield from judge_records.check_judges_unchanged(ReviewSettings(self.study), tournament)
        yield from self.check_frozen_objects(tournament, tasks)

    def check_frozen_objects(
        self, tournament: Tournament, tasks: Iterable[Record[TaskFields]]
    ) -> Iterator[Problem]:
        """Yield a problem for each changed route and candidate of `tournament`, and for changed `tasks`."""
        for route in tournament.get_records(record_types.ROUTE):
            yield from self._check_route(route)
        for candidate in tournament.get_records(record_types.CANDIDATE):
            yield from self._check_candidate(candidate)
        for task in tasks:
            yield from self._check_task(tournament, task)

    def _create_change_problem(self, cause: str, *key_path: str) -> Problem:
        return STUDY_CHANGED.create_problem(self.study.document.get_location(*key_path), cause)

    def _check_route(self, record: Record[RouteFields]) -> Iterator[Problem]:
        name = record.fields["id"]
        if name not in self.study.routes:
            yield self._create_change_problem(f"the frozen route `{name}` was removed", "routes")
        elif changes := list_field_changes(record.fields, self.build_route(name)):
            yield self._create_change_problem(describe_changes_since_freeze(name, changes), "routes", name)

    def _check_candidate(self, record: Record[CandidateFields]) -> Iterator[Problem]:
        name = record.fields["id"]
        if name not in self.study.candidates:
            yield self._create_change_problem(f"the frozen candidate `{name}` was removed", "candidates")
            return
        changes = list_field_changes(record.fields, self.build_candidate(name))
        frozen_route = record.find_parent(record_types.ROUTE)
        route_name = self.study.candidates[name].get("route")
        if frozen_route and frozen_route.fields["id"] != route_name:
            changes.append(FieldChange(("route",), frozen_route.fields["id"], route_name))
        if changes:
            yield self._create_change_problem(
                describe_changes_since_freeze(name, changes), "candidates", name
            )

    def _check_task(self, tournament: Tournament, record: Record[TaskFields]) -> Iterator[Problem]:
        task_id = record.fields["id"]
        entry = self.session.entries_by_id.get(task_id)
        if entry is None:
            yield self._create_change_problem(f"the frozen task `{task_id}` is no longer in a bank", "banks")
            return
        evaluator_digest = _get_effective_evaluator(tournament, record) if self.study.is_live else None
        if changes := self.list_task_changes(record, entry, evaluator_digest):
            is_evaluator_change = all(change.key_path in _EVALUATOR_KEY_PATHS for change in changes)
            problem_code = EVALUATOR_CHANGED if is_evaluator_change else STUDY_CHANGED
            location = self.study.document.get_location("banks")
            yield problem_code.create_problem(location, describe_changes_since_freeze(entry.name, changes))

    @cached_property
    def _public_families(self) -> set[str]:
        entries = [entry for entry in self.study.tasks.values() if is_public(entry) and entry.directory]
        self.session.load_tasks(entries)
        return {self._build_declared_task(entry)["family"] for entry in entries}

    def _build_declared_task(self, entry: TaskEntry) -> TaskFields:
        """Return the unredacted fields of `entry`: its manifest, overridden by its settings in study.yaml."""
        manifest = self.session.tasks[entry.name].record_fields if self.study.is_live else None
        fields: TaskFields = {"id": entry.name, "role": entry.role, "family": entry.resolve_family(manifest)}
        if manifest is not None:
            fields = {**fields, **manifest, "family": fields["family"]}
        settings = entry.settings
        for key in ("class", "difficulty", "contamination", "incident"):
            if key in settings:
                fields[key] = settings[key]
        if "public" in settings:
            fields["public"] = settings["public"]
        if "tier" in settings:
            fields["tier"] = settings["tier"]
        if "allows" in settings:
            fields["allows"] = settings["allows"]
        if "attributes" in settings:
            fields["attributes"] = fields.get("attributes", {}) | settings["attributes"]
        return fields
