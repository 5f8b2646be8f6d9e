"""Mapping of a results table's header to standard column names, and parsing of the columns."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from wmtpub.core.stats.exact import Exact
from wmtpub.errors import Location, ProblemCode
from wmtpub.importers import cells
from wmtpub.importers.context import NO_VERDICTS, VALUE_OUT_OF_RANGE, ImportContext
from wmtpub.importers.model import validate_name
from wmtpub.importers.raw_json import SourceParseError
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.table_reader import TableGrid
from wmtpub.importers.unsupported_files import get_rejection_reason
from wmtpub.importers.values import TOKEN_CLASSES, filter_scalar_values, normalize_key
from wmtpub.model.common import UsageDict
from wmtpub.model.enums import Severity, Stage
from wmtpub.model.records import EvaluationFields
from wmtpub.model.row_status import RowStatus
from wmtpub.util.text import format_truncated_list

INVALID_COLUMNS = ProblemCode(
    "table.columns", "Rename the columns, or map them in a plan: `columns: {candidate: model}`."
)
INVALID_CELL = ProblemCode("table.cell", "Correct the cell. docs/importing.md lists each column's values.")
SCALE_REQUIRED = ProblemCode(
    "table.scale",
    "Specify the maximum score with `--scale MAX`, as in `--scale 10`, `--scale 1` or `--scale 100`.",
)
MIXED_SCALES = ProblemCode(
    "table.mixed-scales", "Convert all scores to one scale. If all are out of 100, pass `--scale 100`."
)

# A cell's type depends on its column's name, which the user's table and plan determine.
type CellValue = Any
type TableRow = dict[str, CellValue]

KEY_COLUMNS = ("candidate", "task")

_MAX_LISTED_COLUMNS = 12
_MAX_COLUMN_NAME_LENGTH = 30  # in an error message
_MIN_NAME_SIMILARITY = 0.75  # for suggesting a known column name
_DEFAULT_MAX_SCORE = 100
_MAX_AMBIGUOUS_SCORE = 10  # if no score is higher, the scale could be 1, 5, 10 or 100
_RECORD_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", re.ASCII)

_OUTCOME_COLUMN_SETS = (("score",), ("passed",), ("passes", "trials"), ("automated", "review"))
_CAP_COLUMNS = ("build", "mandatory", "defect")
_TOKEN_CLASSES_BY_COLUMN = {f"{name}_tokens": name for name in TOKEN_CLASSES if name != "unclassified"}
_TASK_METADATA_BY_COLUMN = {
    "family": "family",
    "role": "role",
    "task_version": "version",
    "revision": "version",
    "repository": "repository",
    "language": "language",
}
_NAME_COLUMNS = (*KEY_COLUMNS, *_TASK_METADATA_BY_COLUMN)
_CHOICES_BY_COLUMN: dict[str, Sequence[str]] = {
    "status": (RowStatus.SCORED, RowStatus.FAILED, RowStatus.INVALID, RowStatus.MISSING),
    "stage": tuple(Stage),
    "defect": tuple(Severity),
}
_SCORE_COLUMNS = ("score", "automated", "review")
_DECIMAL_COLUMNS = (*_SCORE_COLUMNS, "cost", "seconds")
_INTEGER_COLUMNS = ("passes", "trials", "tokens", *_TOKEN_CLASSES_BY_COLUMN)
# In these columns a text such as "none" is a value, and not a blank.
_LITERAL_COLUMNS = (*_NAME_COLUMNS, "defect", "reasoning", "gate")
KNOWN_COLUMNS = (
    *_NAME_COLUMNS,
    *_CHOICES_BY_COLUMN,
    *_DECIMAL_COLUMNS,
    *_INTEGER_COLUMNS,
    "passed",
    "repetition",
    "arm",
    "started",
    "build",
    "mandatory",
)


def report_header_mismatch(
    file: SourceFile, header: Sequence[str], required_columns: Collection[str], context: ImportContext
) -> None:
    """Report to `context` that the `header` of `file` lacks some of `required_columns`.

    A file found in a directory is only skipped, unless it has an outcome and lacks exactly one column.
    """
    header_names = set(map(normalize_key, header))
    absent_columns = sorted(set(required_columns) - header_names)
    has_outcome = any(header_names.issuperset(columns) for columns in _OUTCOME_COLUMN_SETS)
    is_near_match = has_outcome and len(absent_columns) == 1
    if header:
        actual = format_truncated_list(
            (cell[:_MAX_COLUMN_NAME_LENGTH] for cell in header), _MAX_LISTED_COLUMNS
        )
        cause = f"expected a header with the column {' and '.join(absent_columns)}, got {actual}"
    else:
        cause = "the table is empty: expected a header row, got no cells"
    if reason := get_rejection_reason(file):
        context.reject_ungraded_file(file, reason)
    elif file.is_explicit or is_near_match:
        context.add_problems(INVALID_COLUMNS.create_problem(file.get_location(line=1), cause))
    else:
        context.skip_file(file, cause)


class TableColumns:
    """The columns of a grid by standard name (see `KNOWN_COLUMNS`). Each distinct text is parsed once."""

    def __init__(self, grid: TableGrid, context: ImportContext) -> None:
        """Interpret and parse `grid` with the options of `context`, to which problems are reported."""
        self.grid = grid
        self._context = context
        options = context.options
        initial_problem_count = len(context.problems)
        standard_names_by_header = {
            normalize_key(column): standard_name for standard_name, column in options.columns.items()
        }
        # A column is ignored, and named "", if the plan maps a different column to its name.
        self._column_names = [
            standard_names_by_header.get(name, "" if name in options.columns else name)
            for name in grid.header
        ]

        report_columns = options.report_columns
        attribute_columns = self._match_columns([*options.task_fields, *report_columns.task])
        self.task_metadata_columns = {name: name for name in attribute_columns if name != "task"}
        self.task_metadata_columns |= {
            name: field for name, field in _TASK_METADATA_BY_COLUMN.items() if name in self._column_names
        }
        group_names = {"family", "role", "repository", "language"}
        if options.family:
            group_names.add(normalize_key(options.family))
        self.group_columns = [name for name in self.task_metadata_columns if name in group_names]
        self.configuration_columns = self._match_columns(
            [*options.candidate_attributes, *report_columns.candidate]
        )
        self._measure_columns = self._match_columns([*options.measures, *report_columns.measures])
        self._check_columns = self._match_columns([*options.checks, *report_columns.checks])
        self._token_columns = [name for name in _TOKEN_CLASSES_BY_COLUMN if name in self._column_names]
        self.outcome_columns = self._select_outcome_columns()
        used_columns = {
            *KNOWN_COLUMNS,
            *self.task_metadata_columns,
            *self.configuration_columns,
            *self._measure_columns,
            *self._check_columns,
        }
        self._check_header(used_columns, standard_names_by_header)
        self._add_ignored_columns_note(used_columns)
        self.has_header_errors = len(context.problems) > initial_problem_count

        self.max_score = options.scale or _DEFAULT_MAX_SCORE
        self.values: dict[str, list[CellValue]] = {}
        self.invalid_lines: set[int] = set()
        if not self.has_header_errors:
            self._check_column_mapping()
            self._parse_columns([name for name in self._column_names if name in used_columns])
        cap_columns = [name for name in _CAP_COLUMNS if name in self._column_names]
        if cap_columns and options.profile != "reference":
            context.notes.append(
                f"Only `--profile reference` lets these columns cap a score: {', '.join(cap_columns)}."
            )

    def _get_location(self, line: int, name: str | None = None) -> Location:
        column = self.grid.header[self._column_names.index(name)] if name else None
        field_parts = [part for part in (self.grid.sheet, column) if part]
        field = ", ".join(field_parts) if field_parts else None
        return self.grid.file.get_location(line, field)

    def _report_header_problem(self, code: ProblemCode, cause: str, name: str | None = None) -> None:
        self._context.add_problems(
            code.create_problem(self._get_location(self.grid.header_line, name), cause)
        )

    def _match_columns(self, patterns: Sequence[str]) -> list[str]:
        normalized_patterns = [normalize_key(pattern) for pattern in patterns]
        return [
            name
            for name in self._column_names
            if name and any(fnmatchcase(name, pattern) for pattern in normalized_patterns)
        ]

    def _select_outcome_columns(self) -> tuple[str, ...]:
        available_names = set(self._column_names) - set(self._measure_columns)
        present_outcomes = [
            outcome for outcome in _OUTCOME_COLUMN_SETS if available_names.issuperset(outcome)
        ]
        mapped_outcomes = [
            outcome for outcome in present_outcomes if self._context.options.columns.keys() & outcome
        ]
        outcomes = mapped_outcomes or present_outcomes
        if len(outcomes) == 1:
            return outcomes[0]
        if outcomes:
            first_outcome = outcomes[0]
            example_column = first_outcome[0]
            actual_outcomes = " and ".join(" with ".join(outcome) for outcome in outcomes)
            cause = (
                f"ambiguous outcome: expected 1 outcome, got {actual_outcomes}; "
                f"select one in a plan, as in `columns: {{{example_column}: {example_column}}}`"
            )
        else:
            header_names = [name for name in self.grid.header if name]
            actual_columns = format_truncated_list(header_names, _MAX_LISTED_COLUMNS)
            cause = (
                "missing outcome column: expected score, passed, passes with trials, or automated with "
                f"review, got {actual_columns}"
            )
        self._report_header_problem(INVALID_COLUMNS, cause)
        return ()

    def _check_header(self, used_columns: Collection[str], mapped_columns: Collection[str]) -> None:
        for name, count in Counter(self._column_names).items():
            if count > 1 and name in used_columns:
                cause = f"duplicate column name: expected 1 column named `{name}`, got {count}"
                self._report_header_problem(INVALID_COLUMNS, cause)
        options = self._context.options
        patterns = [
            *options.measures,
            *options.checks,
            *options.task_attributes,
            *options.candidate_attributes,
        ]
        absent_columns = [name for name in mapped_columns if name not in self.grid.header]
        absent_columns += [pattern for pattern in patterns if not self._match_columns([pattern])]
        for name in absent_columns:
            cause = f"missing column: the plan specifies `{name}`, which matches no column of the header"
            self._report_header_problem(INVALID_COLUMNS, cause)
        if not self.grid.rows:
            self._report_header_problem(NO_VERDICTS, "expected at least 1 row after the header, got 0")

    def _check_column_mapping(self) -> None:
        """Reject options that use one column for two incompatible purposes."""
        for name in KEY_COLUMNS:
            if name not in self._column_names:
                raise SourceParseError(
                    f"the plan's `columns` maps the required column `{name}` to a different name"
                )
        for name in self.group_columns:
            if name in _DECIMAL_COLUMNS or name in _INTEGER_COLUMNS:
                raise SourceParseError(
                    f"`--family`: expected a column of names, got the numeric column {name}"
                )

    def _add_ignored_columns_note(self, used_columns: Collection[str]) -> None:
        absent_known_columns = [name for name in KNOWN_COLUMNS if name not in self._column_names]
        descriptions = []
        for name in self._column_names:
            if name and name not in used_columns:
                close_matches = difflib.get_close_matches(
                    name, absent_known_columns, n=1, cutoff=_MIN_NAME_SIMILARITY
                )
                descriptions.append(f"{name} (similar to {close_matches[0]})" if close_matches else name)
        if descriptions:
            ignored_columns = format_truncated_list(descriptions, _MAX_LISTED_COLUMNS)
            self._context.notes.append(f"Ignored the columns that no option specifies: {ignored_columns}.")

    def _select_parser(
        self, name: str, texts: Collection[str], decimal_separator: str | None
    ) -> Callable[[str], CellValue]:
        if name in _NAME_COLUMNS or name in self.group_columns:
            return partial(validate_name, description="name")
        return self._select_value_parser(name, texts, decimal_separator)

    def _select_value_parser(
        self, name: str, texts: Collection[str], decimal_separator: str | None
    ) -> Callable[[str], CellValue]:
        if name in _CHOICES_BY_COLUMN:
            return partial(cells.parse_choice, choices=_CHOICES_BY_COLUMN[name])
        if name in _INTEGER_COLUMNS:
            return lambda text: cells.parse_nonnegative_number(text, decimal_separator, is_integer=True)
        if name in _SCORE_COLUMNS:
            return lambda text: cells.parse_number(
                text.removesuffix("%").strip(), decimal_separator, is_below_thousand=self.max_score < 1000
            )
        if name in _DECIMAL_COLUMNS:
            return lambda text: cells.parse_nonnegative_number(text.strip("$ \u00a0"), decimal_separator)
        if name in ("build", "mandatory"):
            return lambda text: "pass" if cells.parse_boolean(text) else "fail"
        if name == "arm":
            return lambda text: cells.parse_choice(text, ("a", "b", "c")).upper()
        if name == "passed" or name in self._check_columns:
            return cells.parse_boolean
        if name == "started":
            return partial(cells.parse_time_cell, is_day_first=cells.infer_day_first(texts))
        return partial(cells.infer_cell_value, decimal_separator=decimal_separator)

    def _parse_columns(self, column_names: Sequence[str]) -> None:
        texts_by_column = {}
        for name in column_names:
            index = self._column_names.index(name)
            texts_by_column[name] = [row[index] for _, row in self.grid.rows]
        distinct_texts = {name: set(texts) for name, texts in texts_by_column.items()}
        numeric_columns = (*_DECIMAL_COLUMNS, *self._measure_columns)
        decimal_separator = cells.infer_decimal_separator(
            (text for name in numeric_columns for text in distinct_texts.get(name, ())), self.grid.delimiter
        )
        thresholds = self._context.options.thresholds
        max_values_by_column = {
            "score": self.max_score,
            "automated": thresholds.points_automated,
            "review": sum(thresholds.review_points.values()),
        }
        for name, texts in texts_by_column.items():
            parser = self._select_parser(name, distinct_texts[name], decimal_separator)
            values_by_text, errors_by_text = _parse_texts(
                name, distinct_texts[name], parser, max_values_by_column.get(name)
            )
            self.values[name] = list(map(values_by_text.get, texts))
            if errors_by_text:
                self._report_invalid_cells(name, texts, errors_by_text)
            elif name == "score" and self.outcome_columns == ("score",):
                self._infer_scale(values_by_text, texts_by_column["candidate"])

    def _report_invalid_cells(
        self, name: str, texts: Sequence[str], errors_by_text: Mapping[str, tuple[ProblemCode, str]]
    ) -> None:
        for (line, _), text in zip(self.grid.rows, texts, strict=True):
            if text in errors_by_text:
                code, cause = errors_by_text[text]
                self.invalid_lines.add(line)
                self._context.add_problems(code.create_problem(self._get_location(line, name), cause))

    def _infer_scale(self, scores_by_text: Mapping[str, float], candidates: Sequence[str]) -> None:
        """Set `max_score` from `scores_by_text`, or report an ambiguous scale.

        `candidates` contains the candidate of each row.
        Scores out of 1, 5 or 10 that were read as out of 100 would make any two candidates appear equal.
        """
        if self._context.options.scale or any(text.endswith("%") for text in scores_by_text):
            return
        if set(scores_by_text.values()) <= {0, 1}:
            self.max_score = 1
            return
        highest_score = max(scores_by_text.values())
        if highest_score <= _MAX_AMBIGUOUS_SCORE:
            cause = f"ambiguous scale: the highest score is {highest_score:g}, so `--scale` is required"
            self._report_header_problem(SCALE_REQUIRED, cause, "score")
            return
        highest_scores_by_candidate: defaultdict[str, float] = defaultdict(float)
        for candidate, score in set(zip(candidates, self.values["score"], strict=True)):
            if score is not None:
                key = normalize_key(candidate)
                highest_scores_by_candidate[key] = max(highest_scores_by_candidate[key], score)
        fractional_candidates = sorted(
            name for name in set(candidates) if 0 < highest_scores_by_candidate[normalize_key(name)] <= 1
        )
        if fractional_candidates:
            candidate_names = format_truncated_list(fractional_candidates)
            cause = (
                f"scale mismatch: the scores of {candidate_names} are at most 1, "
                f"but the table's highest score is {highest_score:g}"
            )
            self._report_header_problem(MIXED_SCALES, cause, "score")

    def iter_rows(self) -> Iterator[TableRow]:
        """Yield each row's values by standard column name, omitting blank cells."""
        column_names = list(self.values)
        for values in zip(*self.values.values(), strict=True):
            yield {name: value for name, value in zip(column_names, values, strict=True) if value is not None}

    def get_typed_value(self, row: TableRow, name: str) -> CellValue:
        """Return the value of the column `name`, which `row` must contain, in that column's type.

        `--family` leaves its column unparsed, so such a cell is parsed here, only where its value is used.
        """
        if name not in self.group_columns:
            return row[name]
        try:
            parser = self._select_value_parser(name, texts=(), decimal_separator=None)
            return parser(row[name])
        except SourceParseError as error:
            raise SourceParseError(f"invalid {name}: {error}") from error

    def get_start_time(self, row: TableRow) -> str | None:
        """Return the start time in `row`, or None. A time without a zone is converted to UTC later."""
        start_time: str | None = row.get("started")
        is_unparsed_utc_time = "started" in self.group_columns and start_time and start_time.endswith("Z")
        if is_unparsed_utc_time and not _RECORD_TIMESTAMP.fullmatch(row["started"]):
            start_time = self.get_typed_value(row, "started")
        return start_time

    def build_evaluation(self, row: TableRow) -> EvaluationFields:
        """Build the evaluation of the outcome in `row`, unless that is `passes` with `trials`."""
        if self.outcome_columns == ("score",):
            return {"score": row["score"], "out_of": self.max_score}
        if self.outcome_columns == ("passed",):
            return {"score": int(self.get_typed_value(row, "passed")), "out_of": 1}
        return {"automated": row["automated"], "review": row["review"]}

    def extract_extra_fields(self, row: TableRow) -> EvaluationFields:
        """Return the evaluation fields in `row` other than its outcome: caps, measures and checks."""
        fields: EvaluationFields = {}
        if "build" in row:
            fields["build"] = self.get_typed_value(row, "build")
        if "mandatory" in row:
            fields["mandatory"] = self.get_typed_value(row, "mandatory")
        if "defect" in row:
            fields["defect"] = self.get_typed_value(row, "defect")
        if self._measure_columns:
            measures = filter_scalar_values({name: row.get(name) for name in self._measure_columns})
            if measures:
                fields["measures"] = measures
        if self._check_columns:
            checks = {name: self.get_typed_value(row, name) for name in self._check_columns if name in row}
            if checks:
                fields["checks"] = checks
        return fields

    def extract_token_usage(self, row: TableRow) -> UsageDict | None:
        """Return the token counts in `row`. `tokens` is the total, so only its remainder is unclassified."""
        usage: UsageDict = {}
        classified_count = 0
        for name in self._token_columns:
            if name in row:
                usage[_TOKEN_CLASSES_BY_COLUMN[name]] = row[name]
                classified_count += row[name]
        if "tokens" in row and (not usage or row["tokens"] > classified_count):
            usage["unclassified"] = row["tokens"] - classified_count
        if not usage:
            return None
        return usage


def _parse_texts(
    column_name: str,
    texts: Collection[str],
    parser: Callable[[str], CellValue],
    max_value: float | Exact | None,
) -> tuple[dict[str, CellValue], dict[str, tuple[ProblemCode, str]]]:
    """Apply `parser` to the distinct `texts` of `column_name`, whose range is 0 to `max_value`.

    Return the values by text, and each error's code and cause by text.
    """
    values_by_text = {}
    errors_by_text: dict[str, tuple[ProblemCode, str]] = {}
    is_literal = column_name in _LITERAL_COLUMNS
    for text in texts:
        if not text and column_name in KEY_COLUMNS:
            errors_by_text[text] = INVALID_CELL, f"expected a {column_name} name, got an empty cell"
        elif text and (is_literal or text.lower() not in cells.BLANK_VALUES):
            try:
                value = parser(text)
            except SourceParseError as error:
                errors_by_text[text] = INVALID_CELL, str(error)
            else:
                values_by_text[text] = value
                if max_value is not None and not 0 <= value <= max_value:
                    errors_by_text[text] = (
                        VALUE_OUT_OF_RANGE,
                        f"value out of range: expected 0 to {float(max_value):g}, got {text}",
                    )
    return values_by_text, errors_by_text
