"""Every bundle that a release wrote still verifies. Never regenerate one to pass these tests."""

import json
import tarfile
from functools import cache

import pytest

from tests.support.corpus import load_entries, load_entry
from wmtpub import api

BUNDLES = load_entries("bundles")


@cache
def read_documents(file_name):
    """Return the parsed `data/<file_name>` of every bundle, in the order of `BUNDLES`."""
    documents = []
    for entry in BUNDLES:
        with tarfile.open(entry.archive) as archive:
            documents.append(json.load(archive.extractfile(f"bundle/data/{file_name}")))
    return documents


def get_results(analysis_name):
    """Return every non-empty stored result of `analysis_name`."""
    results = [document.get(analysis_name, {}).get("result") for document in read_documents("results.json")]
    return [result for result in results if result]


def get_comparisons():
    return [comparison for result in get_results("comparisons") for comparison in result]


@pytest.mark.parametrize("entry", BUNDLES, ids=str)
def test_bundle_verifies(entry):
    report = api.verify(entry.archive, expect=entry.identity)
    assert report.problems == []
    assert report.kind == "bundle"


@pytest.mark.parametrize("name", ["format-1", "headlines-and-raters", "wide-field"])
def test_bundle_builds_a_site(name, tmp_path):
    entry = load_entry("bundles", "dc70851", name)
    site_directory = api.build_site(entry.extract(tmp_path), out=tmp_path / "site")
    assert any(entry.identity in page.read_text("utf-8") for page in site_directory.rglob("*.html"))


def test_every_bundle_is_labelled_synthetic():
    assert all(plan["synthetic"] for plan in read_documents("plan.json"))


def test_every_pinned_analysis_version_has_a_non_empty_result():
    pinned_versions = {pin for plan in read_documents("plan.json") for pin in plan["analyses"].items()}
    versions_with_results = {
        (name, analysis["version"])
        for document in read_documents("results.json")
        for name, analysis in document.items()
        if analysis["result"]
    }
    assert len(pinned_versions) >= 30
    assert pinned_versions - versions_with_results == set()


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("method", {"wilson", "guarded", "t", "sign-flip", "bootstrap", "stratified-bootstrap"}),
        ("decision", {"winner", "operational-selection", "co-winners", "no-winner", "inconclusive"}),
        ("non_inferior", {True, False, None}),
        ("preferred_by", {"reliability", "cost", None}),
    ],
)
def test_comparisons_cover_every_value_of_field(field, expected):
    assert {comparison[field] for comparison in get_comparisons()} >= expected


def test_comparisons_cover_both_outcomes_of_the_holm_correction():
    picked_pairs = [comparison["picked"] for comparison in get_comparisons() if comparison["picked"]]
    assert {picked_pair["survives"] for picked_pair in picked_pairs} == {True, False}


def test_workflows_cover_every_adopted_arm():
    assert {workflow["adopted"] for workflow in get_results("workflow")} >= {"A", "B", "C"}


def test_calibrations_cover_graded_and_pass_or_fail_designs():
    designs = [design for result in get_results("calibration") for design in result if design["endpoints"]]
    assert {design["pass_or_fail"] for design in designs} == {True, False}


def test_bundles_cover_both_profiles():
    assert {plan["profile"] for plan in read_documents("plan.json")} >= {"scores", "reference"}


def test_bundles_cover_both_registrations():
    assert set(get_results("registration")) >= {"frozen", "retrospective"}
