"""Untrusted input produces a result or a coded problem, and cannot exhaust the verifier's memory or CPU."""

import json
import random
import resource
import subprocess
import sys

import pytest

from tests.support.editions import rewrite_checksums
from tests.support.forgery import MutableStudy, rewrite_manifests
from tests.support.mutations import classify_study, mutate_study
from tests.support.tables import build_score_rows, write_table
from wmtpub import api, limits

MAX_MEMORY_BYTES = 1024 * limits.MIB
MAX_CPU_SECONDS = 20
OUTPUT_LINE_LIMIT = 60
ROWS = build_score_rows(
    {"cost": 1},
    a=[50, 60, {"status": "missing"}],
    b=[70, {"status": "invalid"}, 100],
    c=[0, 0, {"status": "failed"}],
)
QUADRATIC_TIME_PAGE = "<div>" * 150_000
QUADRATIC_MEMORY_PAGE = "<p>" + "".join(f"<b a={index}>" for index in range(3000)) + "<p>x" * 30_000


def classify_random_mutations(create_study, seed_count):
    classifications = set()
    for seed in range(seed_count):
        study = create_study()
        mutate_study(study, random.Random(seed))
        classifications.add(classify_study(study))
    return classifications


def test_random_mutations_of_study_never_raise():
    classifications = classify_random_mutations(MutableStudy, seed_count=80)
    assert classifications == {"schema-violation", "rule-violation", "valid"}


def test_random_mutations_of_import_never_raise(tmp_path):
    table_path = write_table(tmp_path / "results.csv", ROWS)
    classifications = classify_random_mutations(
        lambda: MutableStudy.from_import(table_path, pair=["a", "b"]), seed_count=200
    )
    assert classifications == {"schema-violation", "rule-violation", "valid"}


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))


def assert_rejected_within_limits(bundle_directory, expected_code):
    rewrite_manifests(bundle_directory)
    command = [sys.executable, "-m", "wmtpub", "verify", bundle_directory]
    process = subprocess.run(command, capture_output=True, text=True, preexec_fn=set_resource_limits)
    assert (process.returncode, process.stderr) == (1, "")
    assert f"error {expected_code}" in process.stdout
    assert len(process.stdout.splitlines()) < OUTPUT_LINE_LIMIT


@pytest.fixture
def imported_bundle(tmp_path):
    return api.import_results(write_table(tmp_path / "results.csv", ROWS), tmp_path / "bundle").path


def add_too_many_rows(plan):
    plan["banks"][0] |= {"repetitions": 10_000, "tasks": [f"t{index}" for index in range(10_000)]}


def add_too_many_draws(plan):
    plan["calibration"] = {"draws": 10**9}


@pytest.mark.parametrize(
    ("edit_plan", "expected_code"),
    [(add_too_many_rows, "plan.too-large"), (add_too_many_draws, "schema.mismatch")],
)
def test_verify_rejects_expensive_plan(imported_bundle, edit_plan, expected_code):
    plan_path = imported_bundle / "data/plan.json"
    plan = json.loads(plan_path.read_bytes())
    edit_plan(plan)
    plan_path.write_text(json.dumps(plan))
    assert_rejected_within_limits(imported_bundle, expected_code)


@pytest.mark.parametrize(
    ("file_name", "byte", "byte_count", "expected_code"),
    [
        pytest.param("plan.json", b"[", 1_000_000, "schema.not-json", id="deep-nesting"),
        pytest.param("results.json", b"1", 1_000_000, "schema.not-json", id="long-number"),
        pytest.param("ledger.jsonl", b"x", 17 * limits.MIB, "ledger.too-large", id="long-line"),
        pytest.param("ledger.jsonl", b"\n", 2_000_000, "schema.not-json", id="many-lines"),
    ],
)
def test_verify_rejects_degenerate_document(imported_bundle, file_name, byte, byte_count, expected_code):
    (imported_bundle / "data" / file_name).write_bytes(byte * byte_count)
    assert_rejected_within_limits(imported_bundle, expected_code)


def test_verify_rejects_oversized_document(imported_bundle):
    with (imported_bundle / "data/plan.json").open("wb") as stream:
        stream.truncate(300 * limits.MIB)
    assert_rejected_within_limits(imported_bundle, "bag.too-large")


@pytest.mark.parametrize("html", [QUADRATIC_TIME_PAGE, QUADRATIC_MEMORY_PAGE], ids=["time", "memory"])
def test_verify_rejects_page_with_quadratic_parsing_cost(edition_directory, monkeypatch, html):
    monkeypatch.setattr(limits, "MAX_PAGE_CPU_SECONDS", 1)
    monkeypatch.setattr(limits, "MAX_PAGE_MEMORY_BYTES", 100 * limits.MIB)
    (edition_directory / "a.html").write_text(html)
    rewrite_checksums(edition_directory)
    with pytest.raises(api.InputError, match=r"a\.html.*edition\.too-large"):
        api.verify(edition_directory)
