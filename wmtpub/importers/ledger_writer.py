"""Conversion of an import's context to ledger records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol.plan import RowKey
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.context import ImportContext
from wmtpub.importers.model import Run, System, validate_name
from wmtpub.importers.notice_text import NoticeText, build_list_template, join_templates
from wmtpub.importers.raw_json import SourceParseError
from wmtpub.importers.row_assignment import RowAttempts
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import list_distinct, normalize_key
from wmtpub.model import record_types
from wmtpub.model.enums import AttemptState
from wmtpub.model.record import Record, filter_records
from wmtpub.model.records import AssignmentFields
from wmtpub.util.json_types import JsonScalar
from wmtpub.util.text import format_truncated_list

TASK_FAMILY_MISSING = ProblemCode("import.family", "Name a column or task attribute that every task has.")

_MAX_RUN_NAME_LENGTH = 480  # so that the name and an ordinal suffix fit in a record


def _merge_configurations(systems: Sequence[System], context: ImportContext) -> dict[str, JsonScalar]:
    """Return the settings that one candidate's `systems` share, and report differences to `context`."""
    values_by_name: defaultdict[str, set[JsonScalar]] = defaultdict(set)
    for system in systems:
        for name, values in system.configuration.items():
            values_by_name[name] |= values
    differences = [
        t"{name} ({build_list_template(sorted(map(str, values)))})"
        for name, values in sorted(values_by_name.items())
        if len(values) > 1
    ]
    if differences:
        context.add_notice(
            "drift", t"Its attempts differ in {join_templates('; ', differences)}.", systems[0]
        )
    return {name: values.pop() for name, values in values_by_name.items() if len(values) == 1}


def _resolve_task_families(tasks: Sequence[str], context: ImportContext) -> dict[str, str]:
    """Return the family of each of `tasks`, which is the task itself unless `context` declares one."""
    attribute_name = normalize_key(context.options.family) if context.options.family else ""
    if attribute_name == "task":
        return {task: task for task in tasks}
    if not attribute_name or (
        attribute_name == "family" and any(context.tasks[task].family for task in tasks)
    ):
        return {task: context.tasks[task].family or task for task in tasks}
    location = Location("--family")
    attributes_by_task = {task: context.tasks[task].attributes for task in tasks}
    if incomplete_tasks := [task for task in tasks if attribute_name not in attributes_by_task[task]]:
        example_tasks = format_truncated_list(incomplete_tasks, max_items=3)
        cause = (
            f"{len(incomplete_tasks):,} of {len(tasks):,} tasks have no `{attribute_name}`: {example_tasks}"
        )
        if available_names := sorted({name for task in tasks for name in attributes_by_task[task]}):
            cause += f"; the available attributes are {format_truncated_list(available_names)}"
        raise InputError(TASK_FAMILY_MISSING.create_problem(location, cause))
    try:
        return {
            task: validate_name(str(attributes_by_task[task][attribute_name]), "family") for task in tasks
        }
    except SourceParseError as error:
        raise InputError(TASK_FAMILY_MISSING.create_problem(location, str(error))) from error


def _build_run_names(runs: Iterable[Run], candidate_ids: Mapping[System, str]) -> dict[Run, str | None]:
    """Name `runs` uniquely within each of `candidate_ids`: a headline selects its attempts by run name."""
    name_counts: Counter[tuple[str, str | None]] = Counter()
    names_by_run = {}
    for run in runs:
        key = candidate_ids[run.system], run.name
        name_counts[key] += 1
        if name_counts[key] == 1:
            names_by_run[run] = run.name
        else:
            base_name = run.name or "run"
            names_by_run[run] = f"{base_name[:_MAX_RUN_NAME_LENGTH]} ({name_counts[key]})"
    return names_by_run


def _sort_dated_attempts(attempts: RowAttempts) -> RowAttempts:
    """Sort the `attempts` that have a start time. Undated attempts keep their indices."""
    start_times = {index: attempt.at for index, (_, attempt) in enumerate(attempts) if attempt.at}
    sorted_indices = sorted(start_times, key=start_times.__getitem__)
    sorted_attempts = attempts.copy()
    for target_index, source_index in zip(start_times, sorted_indices, strict=True):
        sorted_attempts[target_index] = attempts[source_index]
    return sorted_attempts


class ImportRecorder:
    """Appends an import's records to a ledger. Call its methods in the order of their definition."""

    def __init__(self, ledger: Ledger, context: ImportContext, candidate_ids: Mapping[System, str]) -> None:
        """Write `context` to `ledger`, which begins with its tournament, under the ids `candidate_ids`."""
        self._ledger = ledger
        self._context = context
        self._candidate_ids = candidate_ids
        self._tournament_record = ledger.records[0]
        self._source_records: dict[SourceFile, Record] = {}
        self._candidate_records = {
            record.fields["id"]: record for record in filter_records(ledger.records, record_types.CANDIDATE)
        }
        self._task_records = {
            record.fields["id"]: record for record in filter_records(ledger.records, record_types.TASK)
        }
        self._run_names = _build_run_names(context.runs, candidate_ids)

    def add_sources(self, files: Iterable[SourceFile]) -> None:
        """Add a record for each of `files` that a format has read."""
        for file in files:
            if not file.format_name:
                continue
            if not file.sha256:
                file.read_bytes()  # sets the digest and the size
            self._source_records[file] = self._ledger.append_record(
                record_types.SOURCE,
                self._tournament_record,
                name=file.name,
                format=file.format_name,
                sha256=file.sha256,
                bytes=file.size,
                argument=file.argument.number,
            )

    def add_candidates(self) -> None:
        """Add a record for each candidate that the ledger lacks."""
        systems_by_candidate = defaultdict(list)
        for system, candidate in self._candidate_ids.items():
            systems_by_candidate[candidate].append(system)
        for candidate, systems in sorted(systems_by_candidate.items()):
            configuration = _merge_configurations(systems, self._context)
            if candidate not in self._candidate_records:
                self._candidate_records[candidate] = self._ledger.append_record(
                    record_types.CANDIDATE, self._tournament_record, id=candidate, configuration=configuration
                )

    def add_tasks(self, task_ids: Sequence[str]) -> None:
        """Add a record for each of `task_ids`."""
        for task_id, family in _resolve_task_families(task_ids, self._context).items():
            task = self._context.tasks[task_id]
            self._task_records[task_id] = self._ledger.append_record(
                record_types.TASK,
                self._tournament_record,
                id=task_id,
                family=family,
                role=task.role,
                version=task.version,
                attributes=task.attributes or None,  # None omits the field
            )

    def add_notices(self) -> dict[Record, NoticeText]:
        """Add a record for each distinct notice, and return the records with their texts."""
        texts_by_record: dict[Record, NoticeText] = {}
        for notice in list_distinct(self._context.notices):
            candidate = self._candidate_records[self._candidate_ids[notice.system]] if notice.system else None
            source = self._source_records.get(notice.file) if notice.file else None
            record = self._ledger.append_record(
                record_types.NOTICE,
                self._tournament_record,
                candidate,
                source,
                code=notice.code,
                text=notice.message.text,
            )
            texts_by_record[record] = notice.message
        return texts_by_record

    def add_headlines(self) -> None:
        """Add a record for each figure that a source states."""
        for headline in self._context.headlines:
            self._ledger.append_record(
                record_types.HEADLINE,
                self._tournament_record,
                self._candidate_records[self._candidate_ids[headline.run.system]],
                self._source_records[headline.file],
                measure=headline.measure,
                stated=headline.stated_value,
                decimals=headline.decimals,
                check=headline.check,
                run=self._run_names[headline.run],
            )

    def add_labels(self) -> None:
        """Add a record for each rater's labels."""
        for file, fields in self._context.labels:
            self._ledger.append_record(
                record_types.LABELS, self._tournament_record, self._source_records[file], **fields
            )

    def add_assignment(self, row_key: RowKey) -> Record:
        """Add and return the assignment of `row_key`."""
        parents = self._candidate_records[row_key.candidate], self._task_records[row_key.task]
        if row_key.arm:
            return self._ledger.append_record(
                record_types.ASSIGNMENT,
                *parents,
                stage=row_key.stage,
                repetition=row_key.repetition,
                arm=row_key.arm,
            )
        # This runs for nearly every row, and is faster than `append_record`.
        fields: AssignmentFields = {"stage": row_key.stage, "repetition": row_key.repetition}
        return self._ledger.add_record(Record(record_types.ASSIGNMENT, parents, fields))

    def add_attempts(self, assignment: Record, attempts: RowAttempts) -> None:
        """Add the `attempts` of `assignment`, with their evaluations."""
        if len(attempts) > 1:
            attempts = _sort_dated_attempts(attempts)
        for index, (run, attempt) in enumerate(attempts):
            default_state = AttemptState.COMPLETED if attempt.evaluation else AttemptState.UNKNOWN
            record = self._ledger.append_record(
                record_types.ATTEMPT,
                assignment,
                self._source_records[attempt.file],
                *[self._source_records[file] for file in attempt.extra_files],
                kind="retry" if index else "first",
                state=attempt.state or default_state,
                at=attempt.at,
                detail=attempt.detail,
                label=attempt.label,
                run=self._run_names[run],
                pooled=attempt.pooled,
                cost=attempt.cost,
                usage=attempt.usage,
                seconds=attempt.seconds,
            )
            if attempt.evaluation:
                self._ledger.add_record(Record(record_types.EVALUATION, (record,), attempt.evaluation))
