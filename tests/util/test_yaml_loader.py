import pytest

from wmtpub.bundle.schemas import IMPORT_PLAN_SCHEMA, STUDY_SCHEMA
from wmtpub.errors import InputError
from wmtpub.util import yaml_loader
from wmtpub.util.yaml_loader import read_yaml

STUDY_YAML = "title: Café\xa0au lait\nbanks:\n  - tasks: one\n    repetitions: 2\ncandidates: [a, b]\n"
CYCLIC_MERGE_YAML = "&a {<<: *a}"
EXPONENTIAL_MERGE_YAML = "a0: &a0 {x: 1}\n" + "".join(
    f"a{level + 1}: &a{level + 1} {{<<: *a{level}, <<: *a{level}}}\n" for level in range(40)
)


def write_yaml(directory, text):
    path = directory / "document.yaml"
    path.write_text(text, encoding="utf-8")
    return path


def test_read_yaml_preserves_no_break_space_inside_string(tmp_path):
    assert read_yaml(write_yaml(tmp_path, STUDY_YAML), STUDY_SCHEMA).data["title"] == "Café\xa0au lait"


@pytest.mark.parametrize(
    "line", ["    repetitions:\xa02", "\xa0\xa0\xa0\xa0repetitions: 2", "    repetitions: 2\xa0"]
)
def test_read_yaml_reports_no_break_space_used_as_whitespace(tmp_path, line):
    path = write_yaml(tmp_path, STUDY_YAML.replace("    repetitions: 2", line))
    with pytest.raises(InputError) as exception_info:
        read_yaml(path, STUDY_SCHEMA)
    problems = [problem for problem in exception_info.value.problems if problem.code == "yaml.no-break-space"]
    assert [problem.place.line for problem in problems] == [4]


def test_read_yaml_preserves_scalar_text_where_schema_expects_string(tmp_path):
    path = write_yaml(tmp_path, "title: 1.10\nbanks: [{tasks: 007, repetitions: 2}]\ncandidates: [no, b]\n")
    assert read_yaml(path, STUDY_SCHEMA).data == {
        "title": "1.10",
        "banks": [{"tasks": "007", "repetitions": 2}],
        "candidates": ["no", "b"],
    }


def test_get_location_uses_nearest_ancestor_of_absent_key(tmp_path):
    document = read_yaml(write_yaml(tmp_path, STUDY_YAML), STUDY_SCHEMA)
    assert document.get_location("banks", 0, "repetitions").line == 4
    location = document.get_location("banks", 0, "role")
    assert (location.line, location.field) == (3, "banks[0].role")


@pytest.mark.parametrize("text", [CYCLIC_MERGE_YAML, EXPONENTIAL_MERGE_YAML], ids=["cyclic", "exponential"])
def test_read_yaml_limits_merge_expansion(tmp_path, monkeypatch, text):
    monkeypatch.setattr(yaml_loader, "_MAX_NODES", 10_000)
    with pytest.raises(InputError, match=r"file\.too-large"):
        read_yaml(write_yaml(tmp_path, text), IMPORT_PLAN_SCHEMA)
