"""Tables with a `candidate`, a `task` and one outcome in each row."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from wmtpub.errors import Location
from wmtpub.importers.columns import KEY_COLUMNS, MIXED_SCALES, TableColumns, TableRow, report_header_mismatch
from wmtpub.importers.context import ImportContext
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.notice_text import build_count_template
from wmtpub.importers.raw_json import SourceParseError
from wmtpub.importers.row_assignment import DUPLICATE_RESULT, group_attempts_within_run
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.table_reader import WORKBOOK_SUFFIXES, infer_header_row, is_table, read_grids
from wmtpub.importers.values import normalize_key
from wmtpub.model.enums import AttemptState, Stage
from wmtpub.model.row_status import RowStatus
from wmtpub.util.json_types import JsonScalar
from wmtpub.util.text import format_truncated_list

_STATES_BY_STATUS = {
    RowStatus.FAILED: AttemptState.FAILED,
    RowStatus.INVALID: AttemptState.INFRASTRUCTURE,
    RowStatus.MISSING: AttemptState.UNKNOWN,
}


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is a table, or is text that the user named and that is not Aider's summary."""
    return is_table(file) or (
        file.is_explicit and file.suffix in ("", ".txt") and b"pass_rate_1" not in file.read_bytes()
    )


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the rows of the tables in `files` to `context`."""
    harness_arguments = {run.file.argument for run in context.runs}
    importer = _TableImporter(context)
    for file in files:
        if not file.is_explicit and file.argument in harness_arguments:
            context.skip_file(
                file, "the file is in a harness's result directory, and was not passed as an argument"
            )
            continue
        with context.reading(file):
            importer.read_file(file)
    importer.finish_import()


class _TableImporter:
    """Reads all tables of an import. A candidate's rows form one run, whichever files they are in."""

    def __init__(self, context: ImportContext) -> None:
        self._context = context
        self._key_columns = {normalize_key(context.options.columns.get(name, name)) for name in KEY_COLUMNS}
        self._runs_by_candidate: dict[str, Run] = {}
        self._pooled_rows: dict[tuple[str, ...], Attempt] = {}
        self._attempts_by_repetition_label: defaultdict[JsonScalar, list[Attempt]] = defaultdict(list)
        self._blank_row_count = 0
        self._group_spellings: dict[tuple[str, str], str] = {}  # by column and normalized name
        self._locations_by_scale: dict[float, Location] = {}  # of the `score` columns that are not all zero

    def read_file(self, file: SourceFile) -> None:
        """Read every table in `file` that has the candidate and task columns."""
        grids = read_grids(file, self._key_columns.issubset)
        for grid in grids:
            table = TableColumns(grid, self._context)
            if not table.has_header_errors:
                self._merge_group_spellings(table)
                self._check_scale(table)
                self._read_rows(table)
        if not grids:
            report_header_mismatch(file, infer_header_row(file), self._key_columns, self._context)
        elif file.suffix in WORKBOOK_SUFFIXES:
            sheet_names = format_truncated_list(grid.sheet for grid in grids)
            self._context.notes.append(f"Read these sheets of {file.name}: {sheet_names}.")

    def finish_import(self) -> None:
        """Apply the steps that need the rows of all files."""
        self._number_repetitions()
        self._merge_candidate_spellings()
        self._merge_task_spellings()
        if self._context.problems:
            # The import will stop before rows are assigned, so duplicates are reported here.
            for run in self._runs_by_candidate.values():
                group_attempts_within_run(run, self._context, planned_repetitions=None)
        if self._blank_row_count:
            row_count_template = build_count_template(self._blank_row_count, "row")
            self._context.add_notice(
                "blank", t"Counted {row_count_template} with no outcome and no status as missing."
            )

    def _merge_group_spellings(self, table: TableColumns) -> None:
        """Merge group names in `table` such as `Auth` and `auth`, which would be independent families."""
        for column in table.group_columns:
            canonical_names = {}
            for name, _ in Counter(table.values[column]).most_common():
                if not name:
                    continue
                canonical_name = self._group_spellings.setdefault((column, _normalize_spelling(name)), name)
                canonical_names[name] = canonical_name
                if canonical_name != name:
                    self._context.add_notice("spelling", t"The {column} {name} was read as {canonical_name}.")
            table.values[column] = list(map(canonical_names.get, table.values[column]))

    def _check_scale(self, table: TableColumns) -> None:
        """Reject `table` if a previous table has a different scale, which makes a score of 1 ambiguous."""
        locations_by_scale = self._locations_by_scale
        if (
            table.outcome_columns != ("score",)
            or table.max_score in locations_by_scale
            or not any(table.values["score"])
        ):
            return
        locations_by_scale[table.max_score] = table.grid.file.get_location(table.grid.header_line, "score")
        if len(locations_by_scale) > 1:
            binary_location = locations_by_scale[min(locations_by_scale)]
            percent_location = locations_by_scale[max(locations_by_scale)]
            cause = f"scale mismatch: expected scores out of 100 as at {percent_location}, got only 0 and 1"
            self._context.add_problems(MIXED_SCALES.create_problem(binary_location, cause))

    def _read_rows(self, table: TableColumns) -> None:
        context = self._context
        file = table.grid.file
        # Most rows repeat a task's metadata and a candidate's configuration, which are slow to record.
        recorded_metadata: set[tuple[object, ...]] = set()
        recorded_configurations: set[tuple[object, ...]] = set()
        for (line, _), row in zip(table.grid.rows, table.iter_rows(), strict=True):
            if line in table.invalid_lines:
                continue
            try:  # faster than entering `context.reading` for every row
                candidate = row["candidate"]
                task = row["task"]
                run = self._runs_by_candidate.get(candidate)
                if run is None:
                    run = context.run(context.system(candidate, candidate, file), name=None, file=file)
                    self._runs_by_candidate[candidate] = run
                task_values = [row.get(name) for name in table.task_metadata_columns]
                if (task, *task_values) not in recorded_metadata:
                    recorded_metadata.add((task, *task_values))
                    metadata = dict(zip(table.task_metadata_columns.values(), task_values, strict=True))
                    context.record_task_metadata(task, file, line, **metadata)
                candidate_values = [row.get(name) for name in table.configuration_columns]
                if (candidate, *candidate_values) not in recorded_configurations:
                    recorded_configurations.add((candidate, *candidate_values))
                    configuration = dict(zip(table.configuration_columns, candidate_values, strict=True))
                    run.system.record_configuration(**configuration)
                self._add_row(run, row, table, line)
            except SourceParseError as error:
                context.report_exception(error, file, line)

    def _add_row(self, run: Run, row: TableRow, table: TableColumns, line: int) -> None:
        attempt = Attempt(row["task"], table.grid.file, line=line)
        if "stage" in row:
            attempt.stage = table.get_typed_value(row, "stage")
        if "arm" in row:
            attempt.arm = table.get_typed_value(row, "arm")
        if bool(attempt.arm) != (attempt.stage == Stage.WORKFLOW):
            raise SourceParseError(
                "expected an `arm` if and only if the `stage` is workflow, "
                f"got stage {attempt.stage} with arm {attempt.arm or 'none'}"
            )
        attempt.at = table.get_start_time(row)
        attempt.cost = row.get("cost")
        attempt.seconds = row.get("seconds")
        attempt.usage = table.extract_token_usage(row)
        outcome_values = [row[name] for name in table.outcome_columns if name in row]
        status = row.get("status") or (RowStatus.SCORED if outcome_values else RowStatus.MISSING)
        is_scored = status == RowStatus.SCORED
        if is_scored and len(outcome_values) < len(table.outcome_columns):
            raise SourceParseError(
                f"blank outcome: expected {' and '.join(table.outcome_columns)} in a scored row, "
                "got a blank cell"
            )
        if not is_scored:
            _validate_unscored_row(status, outcome_values)
        if not (outcome_values or "status" in row):
            self._blank_row_count += 1
        if "passes" in table.outcome_columns:
            self._add_pooled_row(run, attempt, row, status, table)
            return
        if is_scored:
            attempt.evaluation = table.build_evaluation(row) | table.extract_extra_fields(row)
        else:
            attempt.state = _STATES_BY_STATUS[status]
        self._attempts_by_repetition_label[row.get("repetition", 1)].append(attempt)
        self._context.add(run, attempt)

    def _add_pooled_row(
        self, run: Run, prototype: Attempt, row: TableRow, status: RowStatus, table: TableColumns
    ) -> None:
        candidate = run.system.label
        key = candidate, prototype.task, prototype.stage, prototype.arm, str(row.get("repetition"))
        first_attempt = self._pooled_rows.setdefault(key, prototype)
        if first_attempt is not prototype:
            cause = (
                f"duplicate result of {candidate} on {prototype.task}: "
                f"the previous result is at {first_attempt.location}"
            )
            self._context.add_problems(DUPLICATE_RESULT.create_problem(prototype.location, cause))
        prototype.pooled = True
        if status == RowStatus.SCORED and row["trials"]:
            extra_fields = table.extract_extra_fields(row)
            self._context.add_pooled_attempts(run, prototype, row["passes"], row["trials"], extra_fields)
        elif row.get("passes") and status != RowStatus.INVALID:
            raise SourceParseError(
                f"invalid counts of task {prototype.task}: expected 0 passes in 0 trials, got {row['passes']}"
            )
        else:
            prototype.state = _STATES_BY_STATUS.get(status)
            attempt_count = max(row.get("trials", 1), 1)  # a row with no trials is one missing attempt
            self._context.add(run, prototype, attempt_count)

    def _number_repetitions(self) -> None:
        """Use the repetition labels if all are positive integers, and otherwise their ranks."""
        labels = sorted(self._attempts_by_repetition_label, key=lambda label: (isinstance(label, str), label))
        has_numeric_labels = all(type(label) is int and label >= 1 for label in labels)
        for rank, label in enumerate(labels, 1):
            repetition_number = int(label) if has_numeric_labels else rank
            for attempt in self._attempts_by_repetition_label[label]:
                attempt.repetition = repetition_number

    def _merge_candidate_spellings(self) -> None:
        """Merge candidates such as `Alpha` and `alpha`, unless both have a result for the same row."""
        attempt_counts = Counter(
            {candidate: len(run.attempts) for candidate, run in self._runs_by_candidate.items()}
        )
        for canonical_name, variant_name in _find_spelling_variants(attempt_counts):
            canonical_attempts = self._runs_by_candidate[canonical_name].attempts
            variant_attempts = self._runs_by_candidate[variant_name].attempts
            if not _has_common_row(canonical_attempts, variant_attempts, lambda attempt: attempt.task):
                canonical_attempts.extend(variant_attempts)
                self._context.runs.remove(self._runs_by_candidate.pop(variant_name))
                self._context.add_notice(
                    "spelling", t"Candidate {variant_name} was read as {canonical_name}."
                )

    def _merge_task_spellings(self) -> None:
        """Merge tasks such as `Alpha` and `alpha`, unless both have a result for the same row."""
        candidates_by_attempt = {
            attempt: candidate
            for candidate, run in self._runs_by_candidate.items()
            for attempt in run.attempts
        }
        attempts_by_task = defaultdict(list)
        for attempt in candidates_by_attempt:
            attempts_by_task[attempt.task].append(attempt)
        attempt_counts = Counter({task: len(attempts) for task, attempts in attempts_by_task.items()})
        for canonical_name, variant_name in _find_spelling_variants(attempt_counts):
            variant_attempts = attempts_by_task[variant_name]
            if not _has_common_row(
                attempts_by_task[canonical_name], variant_attempts, candidates_by_attempt.__getitem__
            ):
                for attempt in variant_attempts:
                    attempt.task = canonical_name
                self._context.add_notice("spelling", t"Task {variant_name} was read as {canonical_name}.")


def _validate_unscored_row(status: RowStatus, outcome_values: Sequence[object]) -> None:
    if status not in _STATES_BY_STATUS:  # `--family status` leaves the column unparsed
        raise SourceParseError(f"invalid status: expected scored, failed, invalid or missing, got {status}")
    grade = outcome_values[0] if outcome_values else None
    if status != RowStatus.INVALID and grade:
        raise SourceParseError(f"expected no grade in a row whose status is {status}, got {grade}")


def _normalize_spelling(name: str) -> str:
    return " ".join(name.casefold().split())


def _find_spelling_variants(name_counts: Counter[str]) -> list[tuple[str, str]]:
    """Return (canonical name, variant) for each name in `name_counts` with a more frequent spelling."""
    canonical_names: dict[str, str] = {}
    name_pairs = []
    for name, _ in name_counts.most_common():
        canonical_name = canonical_names.setdefault(_normalize_spelling(name), name)
        if canonical_name != name:
            name_pairs.append((canonical_name, name))
    return name_pairs


def _has_common_row(
    first_attempts: Sequence[Attempt],
    second_attempts: Sequence[Attempt],
    get_other_key: Callable[[Attempt], str],
) -> bool:
    """Return whether merging `first_attempts` and `second_attempts` would put two attempts in one row.

    `get_other_key` returns the task if candidates are merged, and the candidate if tasks are.
    """

    def get_row(attempt: Attempt) -> tuple[object, ...]:
        return get_other_key(attempt), attempt.stage, attempt.arm, attempt.repetition

    return not set(map(get_row, first_attempts)).isdisjoint(map(get_row, second_attempts))
