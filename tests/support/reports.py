"""Helpers that run a results table through the import, the analyses, their schemas and the presentation."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from examples.synthetic.tables import write_table
from wmtpub.bundle.derivation import derive_results
from wmtpub.errors import EvidenceError, Location
from wmtpub.importers import import_sources
from wmtpub.presentation.outline import build_presentation
from wmtpub.presentation.sentences import build_readable_results
from wmtpub.presentation.summary import build_summary_sections
from wmtpub.publish import figures
from wmtpub.util import schema_validation

_PLACEHOLDER_IDENTITY = "0" * 64
_STATUS_BY_CODE = {"f": "failed", "i": "invalid", "m": "missing"}


def _assert_results_match_schemas(results):
    for name, result in results.items():
        problems = list(schema_validation.iter_schema_problems(f"results/{name}", result, Location(name)))
        assert result is None or not problems, problems[0]


def _assert_presentation_renders(tournament, results):
    presentation = build_presentation(_PLACEHOLDER_IDENTITY, tournament, results)
    for table in presentation.tables.values():
        assert table.to_csv()
        assert table.format_visible_rows() is not None
    for figure in presentation.figures.values():
        assert figures.render_figure_svg(figure)
        assert figure.table_name in presentation.tables


def derive_source_results(source, plan=None, check_presentation=True):
    """Import `source` with the plan file `plan`, and return its results as `analyze --json` prints them.

    The key `summary_text` is added, with the sentences of the terminal summary. If `check_presentation` is
    true, also assert that every table and figure renders.
    """
    import_result = import_sources([source], plan, {})
    tournament, results, problems = derive_results(import_result.plan, import_result.ledger.records)
    if problems:
        raise EvidenceError(problems)
    results = json.loads(json.dumps(results, allow_nan=False, sort_keys=True))
    _assert_results_match_schemas(results)
    if check_presentation:
        _assert_presentation_renders(tournament, results)
    readable_results = build_readable_results(results)
    sections = build_summary_sections(readable_results)
    summary_text = " ".join(line for section in sections for line in (section.sentence, *section.remarks))
    return readable_results | {"summary_text": summary_text}


def analyze_rows(rows, reports=None, **plan_settings):
    """Return `derive_source_results` for `rows`, with a plan of `reports` and the keys in `plan_settings`."""
    with TemporaryDirectory() as directory_name:
        table_path, plan_path = write_table(
            list(rows), plan_settings | {"reports": reports or {}}, Path(directory_name)
        )
        return derive_source_results(table_path, plan_path)


def build_attempt_rows(candidate, **outcomes_by_task):
    """Build a row of `candidate` for each character of each string in `outcomes_by_task`.

    `1` is a pass and `0` a scored failure. `f`, `i` and `m` are the statuses failed, invalid and missing.
    """
    return [
        {
            "candidate": candidate,
            "task": task,
            "repetition": repetition,
            "passed": None if outcome_code in _STATUS_BY_CODE else outcome_code,
            "status": _STATUS_BY_CODE.get(outcome_code),
        }
        for task, outcome_codes in outcomes_by_task.items()
        for repetition, outcome_code in enumerate(outcome_codes, start=1)
    ]


def index_by_id(entries, key="id"):
    """Return `entries` as a dict keyed by the value of their `key` field."""
    return {entry[key]: entry for entry in entries}


def assert_fields_equal(actual, **expected):
    """Assert that the mapping `actual` has the value in `expected` for each key of `expected`."""
    actual_fields = {key: actual[key] for key in expected}
    assert actual_fields == expected, f"expected {expected}, got {actual_fields}"
