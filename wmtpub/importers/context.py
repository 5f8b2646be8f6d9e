"""The interface of an import format, and the context into which a format reads."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from string.templatelib import Template
from typing import NamedTuple, Protocol, SupportsFloat, TypedDict, Unpack

from wmtpub import limits
from wmtpub.errors import InputError, Problem, ProblemCode
from wmtpub.importers.corrections import Correction
from wmtpub.importers.model import (
    MAX_NUMERIC_VALUE,
    Attempt,
    Headline,
    HeadlineMeasure,
    ImportedTask,
    Notice,
    Run,
    System,
    validate_name,
)
from wmtpub.importers.notice_text import NoticeText, build_list_template
from wmtpub.importers.options import ImportOptions
from wmtpub.importers.raw_json import JsonObject, SourceParseError, describe_value, quote_value
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import FAIL_EVALUATION, PASS_EVALUATION, filter_scalar_values, normalize_key
from wmtpub.model.records import EvaluationFields, LabelsFields
from wmtpub.util.json_types import JsonScalar
from wmtpub.util.text import format_truncated_list
from wmtpub.util.yaml_loader import FILE_TOO_LARGE

_MAX_LISTED_BENCHMARKS = 10
_HEADLINE_DECIMALS = 9  # removes the floating-point error of a conversion to a percentage

MALFORMED_SOURCE = ProblemCode(
    "import.malformed", "docs/formats.md lists the fields that each format requires."
)
VALUE_OUT_OF_RANGE = ProblemCode(
    "import.range", "Correct the value. If scores are on another scale, pass `--scale MAX`."
)
NO_VERDICTS = ProblemCode("import.no-verdicts", "Import the files that contain a verdict for each task.")
TASK_REVISION_MISMATCH = ProblemCode(
    "import.two-revisions",
    "Import runs of one revision. If the difference cannot matter, set `mixed_revisions: true` in a plan.",
)
SOURCE_CONFLICT = ProblemCode(
    "import.conflict", "Correct the conflicting value, or omit one of the two sources."
)

type ExceptionTypes = tuple[type[Exception], ...]

# The exceptions that `ImportContext.reading` attributes to the source file. Any other is a bug.
PARSE_ERRORS: ExceptionTypes = (InputError, SourceParseError)
PLUGIN_PARSE_ERRORS: ExceptionTypes = (InputError, KeyError, ValueError)


class ImportLimitError(InputError):
    """An import exceeded a limit, so reading stops."""


class RunDeclarations(TypedDict, total=False):
    """The optional fields of a `Run`, which describe its assignments."""

    tasks: Sequence[str] | None
    started_tasks: Sequence[str]
    task_count: int | None
    task_list_required_reason: str | None
    repetitions: int | None
    is_finished: bool
    suite: str


class _MetadataOrigin(NamedTuple):
    value: JsonScalar
    file: SourceFile
    line: int | None


class ImportContext:
    """Everything that the formats have read in one import.

    The names `reading`, `system`, `run`, `add` and `graded`, and the parameter `stated`, belong to the
    plug-in interface of docs/formats.md.
    """

    def __init__(
        self,
        options: ImportOptions,
        files: Sequence[SourceFile],
        disabled_corrections: Collection[Correction] = (),
    ) -> None:
        """Start an import of `files` with `options`, as a release without `disabled_corrections` would."""
        self.files = files
        self.options = options
        self.format_name = ""
        self.parse_errors = PARSE_ERRORS
        self.systems: dict[Hashable, System] = {}
        self.runs: list[Run] = []
        self.tasks: defaultdict[str, ImportedTask] = defaultdict(ImportedTask)
        self.headlines: list[Headline] = []
        self.notices: list[Notice] = []
        self.labels: list[tuple[SourceFile, LabelsFields]] = []
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self.skipped_corrections: set[Correction] = set()
        self._disabled_corrections = disabled_corrections
        self._attempt_count = 0
        self._metadata_origins: dict[tuple[str, str], _MetadataOrigin] = {}

    def is_corrected(self, correction: Correction) -> bool:
        """Return whether to apply `correction`, which is disabled to repeat an earlier release's import."""
        if correction in self._disabled_corrections:
            self.skipped_corrections.add(correction)
            return False
        return True

    def system(
        self,
        identity: Hashable,
        label: str,
        file: SourceFile,
        *aliases: str,
        prefer_directory_name: bool = False,
    ) -> System:
        """Return the current format's system with `identity`.

        The first call creates it from `label`, `file`, `aliases` and `prefer_directory_name`.
        """
        system = self.systems.get((self.format_name, identity))
        if system is None:
            system = System(validate_name(label, "candidate name"), file, aliases, prefer_directory_name)
            self.systems[self.format_name, identity] = system
        return system

    def run(
        self, system: System, name: str | None, file: SourceFile, **declarations: Unpack[RunDeclarations]
    ) -> Run:
        """Create the run `name` of `system` from `file`, with `declarations` about its assignments."""
        if name:
            validate_name(name, "run name")
        run = Run(system, name, file, **declarations)
        for task in (*(run.tasks or ()), *run.started_tasks):
            validate_name(task, "task id")
        for count_name, count in (("task", run.task_count), ("repetition", run.repetitions)):
            if count is not None and (type(count) is not int or not 0 <= count <= limits.MAX_ROWS):
                raise SourceParseError(
                    f"invalid {count_name} count: expected an integer from 0 to {limits.MAX_ROWS:,}, "
                    f"got {describe_value(count)}"
                )
        self.runs.append(run)
        return run

    def add(self, run: Run, attempt: Attempt, count: int = 1) -> None:
        """Validate `attempt`, and add it to `run` `count` times."""
        attempt.validate_fields()
        evaluation = attempt.evaluation
        if evaluation and "score" in evaluation and not 0 <= evaluation["score"] <= evaluation["out_of"]:
            cause = (
                f"score of task {attempt.task} out of range: "
                f"expected 0 to {evaluation['out_of']}, got {evaluation['score']}"
            )
            self.add_problems(VALUE_OUT_OF_RANGE.create_problem(attempt.location, cause))
        self._attempt_count += count
        if self._attempt_count > limits.MAX_ROWS:
            cause = f"expected at most {limits.MAX_ROWS:,} attempts, got {self._attempt_count:,} or more"
            raise ImportLimitError(FILE_TOO_LARGE.create_problem(attempt.location, cause))
        run.attempts += [attempt] * count

    def add_pooled_attempts(
        self,
        run: Run,
        prototype: Attempt,
        passes: object,
        trials: object,
        extra_fields: EvaluationFields | None = None,
    ) -> None:
        """Add to `run` `trials` copies of `prototype`, of which `passes` passed.

        Each evaluation also gets `extra_fields`. Raise `SourceParseError` if the counts are invalid.
        """
        if type(passes) is not int or type(trials) is not int or not 0 <= passes <= trials:
            raise SourceParseError(
                f"invalid counts of task {prototype.task}: expected integers with 0 <= passes <= trials, "
                f"got {describe_value(passes)} passes in {describe_value(trials)} trials"
            )
        for outcome, count in ((PASS_EVALUATION, passes), (FAIL_EVALUATION, trials - passes)):
            if count:
                evaluation = outcome | extra_fields if extra_fields else outcome.copy()
                self.add(run, replace(prototype, evaluation=evaluation, pooled=True), count)

    def graded(self, score: object, fields: Mapping[str, object] | None = None) -> EvaluationFields:
        """Build the evaluation for `score`, a number or numeric string from 0 to 1 or to `--scale`.

        The `fields` that match the plan's `measures` become the evaluation's measures.
        """
        number = _parse_score(score)
        evaluation: EvaluationFields = {
            "score": int(number) if number.is_integer() else number,
            "out_of": self.options.max_harness_score,
        }
        if fields and self.options.measures:
            patterns = [normalize_key(name) for name in self.options.measures]
            if measures := filter_scalar_values(self.select_fields(fields, patterns)):
                evaluation["measures"] = measures
        return evaluation

    def record_task_metadata(
        self,
        task: str,
        file: SourceFile,
        line: int | None = None,
        optional_fields: Mapping[str, object] | None = None,
        /,
        **metadata: object,
    ) -> None:
        """Record the `metadata` of `task` (family, role, version or attributes) that `file` gives at `line`.

        Of `optional_fields`, only those that the plan or `--family` specifies are kept.
        """
        imported_task = self.tasks[task]
        if optional_fields and self.options.task_fields:
            metadata |= self.select_fields(optional_fields, self.options.task_fields)
        for name, value in filter_scalar_values(metadata).items():
            origin = self._metadata_origins.get((task, name))
            if origin is None:
                self._metadata_origins[task, name] = _MetadataOrigin(value, file, line)
            elif origin.value != value:
                self._report_metadata_conflict(task, name, origin, _MetadataOrigin(value, file, line))
                continue
            if name == "family":
                imported_task.family = validate_name(str(value), "task family")
            elif name == "role":
                imported_task.role = validate_name(str(value), "task role")
            elif name == "version":
                imported_task.version = validate_name(str(value), "task version")
            else:
                imported_task.attributes[name] = value

    def _report_metadata_conflict(
        self, task: str, name: str, first_origin: _MetadataOrigin, second_origin: _MetadataOrigin
    ) -> None:
        if name == "version" and self.options.mixed_revisions:
            self.add_notice("mixed-revisions", t"Results for different revisions of a task were pooled.")
            return
        code = TASK_REVISION_MISMATCH if name == "version" else SOURCE_CONFLICT
        first_location = first_origin.file.get_location(first_origin.line)
        cause = (
            f"{name} mismatch for task {task}: "
            f"expected {first_origin.value} as in {first_location}, got {second_origin.value}"
        )
        self.add_problems(code.create_problem(second_origin.file.get_location(second_origin.line), cause))

    @staticmethod
    def select_fields[T](fields: Mapping[str, T], patterns: Sequence[str]) -> dict[str, T]:
        """Return the `fields` whose normalized names match one of the glob `patterns`, under those names."""
        normalized_fields = {normalize_key(name): value for name, value in fields.items()}
        return {
            name: value
            for name, value in normalized_fields.items()
            if any(fnmatchcase(name, pattern) for pattern in patterns)
        }

    def add_headline(
        self,
        run: Run,
        file: SourceFile,
        measure: HeadlineMeasure,
        stated: object,
        decimals: int = 6,
        check: str | None = None,
    ) -> None:
        """Record the value `stated` that `file` specifies for `measure` of `run`, if it is a number.

        `decimals` is its precision, and `check` names the check of the measure "check".
        """
        if (type(stated) is int or type(stated) is float) and abs(stated) <= MAX_NUMERIC_VALUE:
            self.register_source(file)
            self.headlines.append(
                Headline(run, file, measure, round(stated, _HEADLINE_DECIMALS), decimals, check)
            )

    def select_benchmark(
        self, benchmarks: Sequence[str], default_benchmark: str, file: SourceFile | None = None
    ) -> str:
        """Select one of the `benchmarks` of `file`: the plan's `benchmark`, or `default_benchmark`."""
        selected_benchmark = self.options.benchmark or default_benchmark
        if selected_benchmark not in benchmarks:
            expected = format_truncated_list(benchmarks, _MAX_LISTED_BENCHMARKS)
            raise SourceParseError(f"unknown benchmark: expected one of {expected}, got {selected_benchmark}")
        if len(benchmarks) > 1:
            names_template = build_list_template(benchmarks, _MAX_LISTED_BENCHMARKS)
            message = (
                t"Of {names_template}, only {selected_benchmark} was read. A plan's `benchmark` chooses."
            )
            self.add_notice("benchmark", message, file=file)
        return selected_benchmark

    def add_notice(
        self, code: str, message: Template | str, system: System | None = None, file: SourceFile | None = None
    ) -> None:
        """Add a notice of kind `code` for the bundle's readers, optionally about `system` or `file`.

        `message` must contain no path and no transcript text. `verify --sources` checks the values that a
        t-string interpolates and the sequence of its numbers. It checks none of a plain string's content, so
        a built-in notice is always a t-string.
        """
        self.notices.append(Notice(code, NoticeText.from_message(message), system, file))

    def register_source(self, file: SourceFile) -> SourceFile:
        """Register `file` as a source of the bundle, and return it. Required if `file` affects a record."""
        file.format_name = file.format_name or self.format_name
        file.skip_reason = None
        return file

    def load_sibling_object(
        self, file: SourceFile, *names: str, levels_up: int = 1
    ) -> tuple[SourceFile | None, JsonObject]:
        """Register and load the JSON file at the path `names`, relative to `levels_up` above `file`.

        Return None and an empty object if the file does not exist.
        """
        sibling_file = file.find_sibling(*names, levels_up=levels_up)
        if sibling_file is None:
            return None, JsonObject({})
        document = self.register_source(sibling_file).load_json()
        return sibling_file, JsonObject(document, sibling_file.base_name)

    def skip_file(self, file: SourceFile, reason: str) -> None:
        """Exclude `file` from the bundle's sources, and record `reason` for the notes."""
        file.format_name = None
        file.skip_reason = reason

    def reject_ungraded_file(self, file: SourceFile, reason: str) -> None:
        """Skip `file` for `reason`, which is a problem if the user named the file explicitly."""
        self.skip_file(file, reason)
        if file.is_explicit:
            self.add_problems(NO_VERDICTS.create_problem(file.get_location(), reason))

    def exclude_directories(self, files: Sequence[SourceFile], levels_up: int, reason: str) -> None:
        """Skip for `reason` every unread file under the directories `levels_up` above `files`.

        An agent may have written anything there, so later formats must not read it.
        """
        directories = {file.get_ancestor_parts(levels_up) for file in files}
        depths = {len(directory) for directory in directories}
        for argument in {file.argument for file in files}:
            for parts, file in argument.files.items():
                if file.format_name or file.is_explicit or file.skip_reason:
                    continue
                if any(parts[:depth] in directories for depth in depths):
                    file.skip_reason = reason

    def add_problems(self, *problems: Problem) -> None:
        """Collect `problems`. Raise `ImportLimitError` when `limits.MAX_PROBLEMS` is reached."""
        self.problems += problems
        if len(self.problems) >= limits.MAX_PROBLEMS:
            raise ImportLimitError(self.problems)

    def report_exception(self, error: Exception, file: SourceFile, line: int | None = None) -> None:
        """Collect the parse error `error` as a problem at `line` of `file`."""
        if isinstance(error, ImportLimitError):
            raise error
        if isinstance(error, InputError):
            self.add_problems(*error.problems)
            return
        cause = f"the field {error} is absent" if isinstance(error, KeyError) else str(error)
        self.add_problems(MALFORMED_SOURCE.create_problem(file.get_location(line), cause))

    @contextmanager
    def reading(self, file: SourceFile, line: int | None = None) -> Iterator[None]:
        """Report a parse error in the block as a problem at `line` of `file`, and suppress it."""
        try:
            yield
        except self.parse_errors as error:
            self.report_exception(error, file, line)


def _parse_score(score: object) -> float:
    if isinstance(score, (int, float, str, SupportsFloat)):  # the protocol check is slow, so it is last
        try:
            return float(score)
        except ValueError, OverflowError:
            pass
    raise SourceParseError(f"invalid score: expected a number, got {quote_value(score)}")


class ImportFormat(Protocol):
    """A module, or any other object, that reads one harness's results."""

    def recognises(self, file: SourceFile, /) -> bool:
        """Return whether `file` is in this format."""

    def read(self, files: Sequence[SourceFile], context: ImportContext, /) -> None:
        """Add the results in the recognised `files` to `context`."""
