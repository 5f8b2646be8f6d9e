"""Checked JSON access, and which exceptions an import attributes to the source file."""

import json
import re
import sys
from importlib.metadata import EntryPoint
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.support.imports import CheckedImport, collect_import_problems, write_file
from wmtpub.importers.context import ImportContext
from wmtpub.importers.format_registry import ENTRY_POINT_GROUP
from wmtpub.importers.raw_json import JsonObject, SourceParseError
from wmtpub.importers.values import parse_timestamp

METR_ROW = {"alias": "a", "task_id": "t", "task_family": "f", "run_id": 1, "score_binarized": 1}


@pytest.mark.parametrize(
    ("accessor", "value", "message"),
    [
        (JsonObject.get_string, None, "field `steps[0].x`: expected a string, got null"),
        (JsonObject.find_string, 3, "field `steps[0].x`: expected a string, got 3"),
        (JsonObject.get_number, "PRIVATE", "field `steps[0].x`: expected a finite number, got a string"),
        (JsonObject.find_number, True, "field `steps[0].x`: expected a finite number, got true"),
        (JsonObject.find_number, float("nan"), "field `steps[0].x`: expected a finite number, got nan"),
        (JsonObject.find_integer, 1.5, "field `steps[0].x`: expected an integer, got 1.5"),
        (JsonObject.get_object, [], "field `steps[0].x`: expected an object, got an array"),
        (JsonObject.find_object, [1], "field `steps[0].x`: expected an object, got an array"),
        (JsonObject.find_array, {"a": 1}, "field `steps[0].x`: expected an array, got an object"),
        (JsonObject.find_objects, [{}, 1], "field `steps[0].x[1]`: expected an object, got 1"),
        (JsonObject.find_strings, ["a", None], "field `steps[0].x[1]`: expected a string, got null"),
    ],
)
def test_accessor_error_has_path_expected_type_and_actual_value(accessor, value, message):
    [step] = JsonObject({"steps": [{"x": value}]}).get_objects("steps")
    with pytest.raises(SourceParseError) as exception_info:
        accessor(step, "x")
    assert str(exception_info.value) == message


def test_get_accessor_rejects_an_absent_field():
    expected_message = "field `a.b`: expected a value, but the field is absent"
    with pytest.raises(SourceParseError, match=re.escape(expected_message)):
        JsonObject({}).find_object("a").get_value("b")


@pytest.mark.parametrize("document", [{}, {"x": None}])
def test_find_accessors_accept_an_absent_or_null_field(document):
    json_object = JsonObject(document)
    assert (
        json_object.find_string("x") is json_object.find_number("x") is json_object.find_integer("x") is None
    )
    assert json_object.find_array("x") == json_object.find_objects("x") == json_object.find_strings("x") == []
    assert not json_object.find_object("x")


@pytest.mark.parametrize("time", ["yesterday", "0001-01-01T00:00:00+05:00", 1e300, float("nan"), [1]])
def test_parse_field_adds_the_path_to_an_invalid_timestamp(time):
    with pytest.raises(SourceParseError, match="field `at`: invalid timestamp: expected ISO 8601"):
        JsonObject({"at": time}).parse_field("at", parse_timestamp)


def test_parse_error_is_reported_with_its_line_and_field(tmp_path):
    rows = [METR_ROW, METR_ROW | {"run_id": 2, "task_id": ["t"]}]
    path = write_file(tmp_path / "runs.jsonl", "\n".join(map(json.dumps, rows)))
    assert collect_import_problems(path) == [
        ("import.malformed", 2, "field `task_id`: expected a string, got an array")
    ]


@pytest.mark.parametrize("error_type", [TypeError, AttributeError, IndexError, KeyError, ValueError])
@pytest.mark.parametrize(
    ("file_name", "content"), [("runs.jsonl", METR_ROW), ("results.csv", "candidate,task,passed\na,t,1")]
)
def test_bug_in_built_in_format_propagates(tmp_path, monkeypatch, error_type, file_name, content):
    monkeypatch.setattr(ImportContext, "add", Mock(side_effect=error_type))
    with pytest.raises(error_type):
        CheckedImport(write_file(tmp_path / file_name, content))


def install_failing_plugin(monkeypatch, error):
    """Use `monkeypatch` to install a format that recognises every file and raises `error` in `read`."""

    def read_files(files, context):
        with context.reading(files[0], line=7):
            raise error

    plugin = SimpleNamespace(recognises=lambda file: True, read=read_files)
    monkeypatch.setitem(sys.modules, "failing_format", plugin)
    entry_point = EntryPoint("failing", "failing_format", ENTRY_POINT_GROUP)
    monkeypatch.setattr(
        "importlib.metadata.entry_points", lambda group: [entry_point] if group == ENTRY_POINT_GROUP else []
    )


@pytest.mark.parametrize(
    ("error", "cause"),
    [(KeyError("score"), "the field 'score' is absent"), (ValueError("bad row"), "bad row")],
)
def test_key_error_or_value_error_in_plugin_is_reported_for_the_file(tmp_path, monkeypatch, error, cause):
    install_failing_plugin(monkeypatch, error)
    assert collect_import_problems(write_file(tmp_path / "a.ticks", "t 1")) == [
        ("import.malformed", 7, cause)
    ]


def test_type_error_in_plugin_propagates(tmp_path, monkeypatch):
    install_failing_plugin(monkeypatch, TypeError())
    with pytest.raises(TypeError):
        CheckedImport(write_file(tmp_path / "a.ticks", "t 1"))
