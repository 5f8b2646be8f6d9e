"""An invalid source is reported with its field and value, and an importer bug is not attributed to it."""

import json
import zipfile

import pytest

from tests.support.imports import CheckedImport, collect_import_problems, write_file
from wmtpub.importers.formats import inspect_log, promptfoo


def write_promptfoo_results(directory, test_indexes):
    shared_fields = {"promptIdx": 0, "provider": {"id": "m"}, "prompt": {"label": "p"}, "success": True}
    rows = [
        {**shared_fields, "testIdx": test_index, "vars": {"n": row_index}}
        for row_index, test_index in enumerate(test_indexes)
    ]
    return write_file(directory / "results.jsonl", "\n".join(map(json.dumps, rows)))


@pytest.mark.parametrize(
    ("test_indexes", "expected_cause"),
    [
        ([0, "x"], "field `[1].testIdx`: expected a number, got a string"),
        ([None, 1], "field `[0].testIdx`: expected a number, got null"),
        ([0, [1]], "field `[1].testIdx`: expected a number, got an array"),
    ],
)
def test_unordered_promptfoo_index_is_reported_with_its_path(tmp_path, test_indexes, expected_cause):
    [problem] = collect_import_problems(write_promptfoo_results(tmp_path, test_indexes))
    assert (problem.code, problem.cause) == ("import.malformed", expected_cause)


@pytest.mark.parametrize("test_indexes", [["b", "a"], [None, None], [[1, 2], [1]], [1.5, True]])
def test_ordered_promptfoo_indexes_of_any_type_are_accepted(tmp_path, test_indexes):
    assert len(CheckedImport(write_promptfoo_results(tmp_path, test_indexes)).get_rows()) == 2


@pytest.mark.parametrize("error_type", [TypeError, AttributeError, KeyError, ValueError, RuntimeError])
@pytest.mark.parametrize("format_name", ["promptfoo", "inspect"])
def test_bug_in_an_importer_propagates(tmp_path, monkeypatch, format_name, error_type):
    def raise_error(*arguments):
        raise error_type("injected bug")

    if format_name == "promptfoo":
        monkeypatch.setattr(promptfoo, "_compare_indexes", raise_error)
        path = write_promptfoo_results(tmp_path, [0, 1])
    else:
        monkeypatch.setattr(inspect_log._ArchiveReader, "_list_summary_members", raise_error)
        path = tmp_path / "log.eval"
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("header.json", "{}")
    with pytest.raises(error_type, match="injected bug") as exception_info:
        CheckedImport(path)
    assert exception_info.type is error_type
