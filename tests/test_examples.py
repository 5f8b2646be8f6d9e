"""The shipped bundles, and the schemas that define them."""

import json
from functools import cache
from pathlib import Path

import jsonschema
import pytest
import referencing

from examples.synthetic import BUNDLE_NAMES, build_bundle
from wmtpub import api
from wmtpub.core.analysis.registry import get_latest_version
from wmtpub.util.schema_validation import SCHEMA_SUFFIX, load_schemas

BUNDLES_DIRECTORY = Path(__file__).parents[1] / "bundles"


@cache
def analyze_example(bundle_name):
    return api.analyze(BUNDLES_DIRECTORY / bundle_name)


@pytest.mark.parametrize("bundle_name", BUNDLE_NAMES)
def test_build_bundle_reproduces_shipped_bytes(bundle_name, tmp_path):
    build_bundle(bundle_name, tmp_path / bundle_name)
    expected_manifest = (BUNDLES_DIRECTORY / bundle_name / "tagmanifest-sha256.txt").read_text()
    assert (tmp_path / bundle_name / "tagmanifest-sha256.txt").read_text() == expected_manifest, (
        "run `make bundles`"
    )
    assert analyze_example(bundle_name)["evidence"]["synthetic"]


def test_examples_cover_every_decision():
    decisions = {
        comparison["decision"]
        for bundle_name in BUNDLE_NAMES
        for comparison in analyze_example(bundle_name)["comparisons"]
    }
    assert decisions == {"winner", "operational-selection", "co-winners", "no-winner", "inconclusive"}
    assert analyze_example("workflow")["workflow"]["adopted"] == "B"
    assert analyze_example("tournament")["workflow"]["adopted"] == "A"


def test_examples_match_values_in_protocol_paper():
    results = analyze_example("worked-decision")
    (comparison,) = results["comparisons"]
    assert round(comparison["difference"], 1) == 4
    assert [round(interval_bound, 1) for interval_bound in comparison["interval"]] == [0.6, 7.4]
    assert comparison["selected"] == ["A-03"]
    assert results["registration"] == "frozen"
    stages = analyze_example("tournament")["evidence"]["stages"]
    assert [stage["rows"]["assigned"] for stage in stages] == [22, 64, 102, 0, 192, 192]


@pytest.mark.parametrize("bundle_name", BUNDLE_NAMES)
def test_example_passes_independent_schema_validator(bundle_name):
    schemas = load_schemas()
    schema_registry = referencing.Registry().with_contents(
        (schema_name + SCHEMA_SUFFIX, schema) for schema_name, schema in schemas.items()
    )

    def validate_document(schema_name, document):
        validator = jsonschema.Draft202012Validator(
            {"$ref": schema_name + SCHEMA_SUFFIX}, registry=schema_registry
        )
        validator.validate(document)

    data_directory = BUNDLES_DIRECTORY / bundle_name / "data"
    validate_document("plan", json.loads((data_directory / "plan.json").read_bytes()))
    results = json.loads((data_directory / "results.json").read_bytes())
    validate_document("results", results)
    for analysis_name in get_latest_version().analyses:
        assert f"results/{analysis_name}" in schemas
        if results[analysis_name]["result"] is not None:
            validate_document(f"results/{analysis_name}", results[analysis_name]["result"])
    # This validator is slow, so check one record of each type and set of keys.
    records = map(json.loads, (data_directory / "ledger.jsonl").read_bytes().splitlines())
    records_by_shape = {(record["type"], *record.keys()): record for record in records}
    for record in records_by_shape.values():
        validate_document(f"records/{record['type']}", record)


def iter_undescribed_fields(schema_node, path):
    if not isinstance(schema_node, dict):
        return
    for name, field_schema in schema_node.get("properties", {}).items():
        if (
            isinstance(field_schema, dict)
            and "description" not in field_schema
            and "$ref" not in field_schema
        ):
            yield f"{path}.{name}"
        yield from iter_undescribed_fields(field_schema, f"{path}.{name}")
    for keyword in ("items", "additionalProperties"):
        yield from iter_undescribed_fields(schema_node.get(keyword), path)
    for name, definition in schema_node.get("$defs", {}).items():
        yield from iter_undescribed_fields(definition, f"{path}#{name}")


def test_schemas_are_valid():
    for schema in load_schemas().values():
        jsonschema.Draft202012Validator.check_schema(schema)


def test_schemas_describe_every_field():
    undescribed_fields = []
    for name, schema in load_schemas().items():
        undescribed_fields.extend(iter_undescribed_fields(schema, name))
    assert undescribed_fields == []
