"""Several raters' labels of the same items: a table with `rater` and `item`, or PandaLM's files."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from wmtpub.core.protocol.labels import compute_reference_standard, get_label_category
from wmtpub.importers import cells
from wmtpub.importers.context import MALFORMED_SOURCE, NO_VERDICTS, ImportContext
from wmtpub.importers.model import Attempt, validate_name
from wmtpub.importers.notice_text import build_count_template
from wmtpub.importers.raw_json import JsonObject, SourceParseError, describe_value
from wmtpub.importers.row_assignment import DUPLICATE_RESULT
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.table_reader import is_table, read_grids
from wmtpub.importers.values import get_boolean_evaluation, normalize_key
from wmtpub.model.common import VerdictDict
from wmtpub.model.enums import AttemptState, Severity
from wmtpub.model.records import LabelsFields

type _Label = str | VerdictDict | None

_RUBRIC_COLUMNS = ("score", "severity", "acceptable", "integrity")
_PANDALM_ANNOTATOR = re.compile(r"annotator\d+")
_PANDALM_PREFERENCES = {"0": "tie", "tie": "tie", "1": "1", "2": "2"}
_HEADER_SEARCH_BYTES = 8192


def _is_labels_header(header: Sequence[str]) -> bool:
    column_names = set(header)
    return {"rater", "item", "reference"} <= column_names and (
        "label" in column_names or column_names.issuperset(_RUBRIC_COLUMNS)
    )


def _get_pandalm_rater_keys(file: SourceFile) -> list[str]:
    if "idx" not in file.row_keys:
        return []
    return [
        key for key in sorted(file.row_keys) if _PANDALM_ANNOTATOR.fullmatch(key) or key.endswith("_result")
    ]


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is a table of labels or one of PandaLM's files."""
    if _get_pandalm_rater_keys(file):
        return True
    if not is_table(file):
        return False
    if file.suffix in (".csv", ".tsv"):
        # Parsing a large results table twice is slow. Removing NUL bytes makes UTF-16 searchable.
        leading_bytes = file.read_bytes()[:_HEADER_SEARCH_BYTES].replace(b"\0", b"")
        if b"rater" not in leading_bytes.lower():
            return False
    return bool(read_grids(file, _is_labels_header))


class _LabelCollector:
    """The labels of each rater, with the first file in which the rater occurs."""

    def __init__(self, context: ImportContext) -> None:
        self._context = context
        self.labels_by_rater: dict[str, tuple[SourceFile, LabelsFields]] = {}

    def add_label(
        self, file: SourceFile, line: int | None, rater: str, is_reference: bool, item: str, label: _Label
    ) -> None:
        """Record the `label` that `rater`, a judge unless `is_reference`, gave `item` at `line` of `file`."""
        if rater not in self.labels_by_rater:
            validate_name(rater, "rater name")
            self.labels_by_rater[rater] = file, {"rater": rater, "reference": is_reference, "labels": {}}
        _, fields = self.labels_by_rater[rater]
        if fields["reference"] != is_reference:
            raise SourceParseError(
                f"`reference` mismatch for rater {rater}: "
                f"expected {describe_value(fields['reference'])}, got {describe_value(is_reference)}"
            )
        validate_name(item, "item id")
        if item in fields["labels"]:
            cause = f"duplicate label: expected 1 label of item {item} by rater {rater}, got 2 or more"
            self._context.add_problems(DUPLICATE_RESULT.create_problem(file.get_location(line), cause))
        fields["labels"][item] = label


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the labels in `files` to `context`, by rater."""
    collector = _LabelCollector(context)
    for file in files:
        with context.reading(file):
            if _get_pandalm_rater_keys(file):
                _read_pandalm_file(file, collector)
            else:
                _read_labels_table(file, collector, context)
    context.labels += [collector.labels_by_rater[rater] for rater in sorted(collector.labels_by_rater)]
    label_types = {type(label) for _, fields in context.labels for label in fields["labels"].values()}
    if label_types >= {str, dict}:
        cause = "expected either plain labels or rubric verdicts, got both"
        context.add_problems(MALFORMED_SOURCE.create_problem(files[0].get_location(), cause))


def _read_pandalm_file(file: SourceFile, collector: _LabelCollector) -> None:
    rater_keys = _get_pandalm_rater_keys(file)
    base_judge_name = re.sub(r"[-_]testset.*", "", file.stem)
    for line, value in file.iter_json_rows():
        row = JsonObject(value)
        item = str(row.get_value("idx"))
        for key in rater_keys:
            is_human = bool(_PANDALM_ANNOTATOR.fullmatch(key))
            judge_name = f"{base_judge_name}/{key}" if len(rater_keys) > 1 else base_judge_name
            rater = key if is_human else judge_name
            # Judges answer with strings or numbers. Only a preference or a tie is a usable label.
            label = _PANDALM_PREFERENCES.get(str(row.get_value(key)).lower())
            collector.add_label(file, line, rater, is_human, item, label)


def _read_labels_table(file: SourceFile, collector: _LabelCollector, context: ImportContext) -> None:
    for grid in read_grids(file, _is_labels_header):
        for line, cell_texts in grid.rows:
            row = dict(zip(grid.header, cell_texts, strict=True))
            with context.reading(file, line):
                is_reference = cells.parse_cell(row, "reference", cells.parse_boolean)
                collector.add_label(file, line, row["rater"], is_reference, row["item"], _parse_label(row))


def _parse_label(row: Mapping[str, str]) -> _Label:
    if "label" in row:
        return validate_name(normalize_key(row["label"]), "label") if row["label"] else None
    if not any(row[column] for column in _RUBRIC_COLUMNS):
        return None
    parse_score = partial(cells.parse_nonnegative_number, decimal_separator=".", is_below_thousand=True)
    return {
        "score": cells.parse_cell(row, "score", parse_score),
        "severity": cells.parse_cell(row, "severity", lambda text: cells.parse_choice(text, tuple(Severity))),
        "acceptable": cells.parse_cell(row, "acceptable", cells.parse_boolean),
        "integrity": cells.parse_cell(row, "integrity", cells.parse_boolean),
    }


def add_judges_as_candidates(context: ImportContext) -> None:
    """Add each judge in `context` as a candidate, scored against the reference standard."""
    reference_labels = compute_reference_standard(fields for _, fields in context.labels)
    judges = [(file, fields) for file, fields in context.labels if not fields["reference"]]
    if not (reference_labels and judges):
        absent_data = (
            "no labels by a judge" if reference_labels else "no item on which most reference raters agree"
        )
        first_file, _ = context.labels[0]
        context.add_problems(
            NO_VERDICTS.create_problem(first_file.get_location(), f"the files contain {absent_data}")
        )
        return
    context.format_name = "labels"
    for file, fields in judges:
        system = context.system(fields["rater"], fields["rater"], file)
        run = context.run(system, name=None, file=file, tasks=list(reference_labels))
        for item, label in fields["labels"].items():
            if item not in reference_labels:
                continue
            if label is None:
                attempt = Attempt(item, file, state=AttemptState.FAILED, detail="unusable answer")
            else:
                is_correct = get_label_category(label) == get_label_category(reference_labels[item])
                attempt = Attempt(item, file, get_boolean_evaluation(is_correct))
            context.add(run, attempt)
    message = t"The candidates are judges. Each passes an item by giving the label of most reference raters."
    all_items = {item for _, fields in context.labels for item in fields["labels"]}
    if omitted_count := len(all_items - reference_labels.keys()):
        message += t" Left out {build_count_template(omitted_count, 'item')} with no such label."
    context.add_notice("judges", message)
