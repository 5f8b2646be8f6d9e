import json

import pytest

from tests.support.artifacts import PUBLISHED_PATCH_PATH
from tests.support.forgery import MutableStudy, collect_problem_codes, rewrite_manifests
from wmtpub import api
from wmtpub.verify import Verified


@pytest.mark.parametrize(
    ("line_index", "expected_code"),
    [(0, "lineage.unknown-parent"), (-2, "ledger.chain"), (-1, "aggregate.unbound")],
    ids=["first-record", "penultimate-record", "last-record"],
)
def test_verify_rejects_removed_record_despite_rewritten_manifests(
    bundle_directory, line_index, expected_code
):
    ledger_path = bundle_directory / "data/ledger.jsonl"
    lines = ledger_path.read_bytes().splitlines(keepends=True)
    del lines[line_index]
    ledger_path.write_bytes(b"".join(lines))
    assert "ledger.truncated" in collect_problem_codes(bundle_directory)
    rewrite_manifests(bundle_directory)
    assert expected_code in collect_problem_codes(bundle_directory)


def test_verify_reports_every_problem_in_one_pass(bundle_directory, run_cli):
    results_path = bundle_directory / "data/results.json"
    results = json.loads(results_path.read_bytes())
    results["candidates"]["result"][0]["mean"] += 0.000001
    results_path.write_text(json.dumps(results))
    rewrite_manifests(bundle_directory)
    (bundle_directory / PUBLISHED_PATCH_PATH).unlink()
    (bundle_directory / "extra").write_text("x")

    result = run_cli("verify", bundle_directory, "--json", "--expect", "0" * 64)

    assert result.exit_code == 1
    problems_by_code = {problem["code"]: problem for problem in json.loads(result.stdout)["problems"]}
    assert problems_by_code.keys() == {
        "bag.missing",
        "bag.unlisted",
        "identity.unexpected",
        "aggregate.unbound",
        "artifact.absent",
        "results.differ",
    }
    assert problems_by_code["results.differ"]["field"] == "candidates.result[0].mean"
    assert run_cli("analyze", bundle_directory).exit_code == 1


def test_verify_reports_expected_and_actual_identity(sealed_bundle):
    (problem,) = api.verify(sealed_bundle.path, expect="0" * 64).problems
    assert problem.cause == f"identity mismatch: expected {'0' * 64}, got {sealed_bundle.identity}"


@pytest.mark.parametrize("changes", [{"more": 1}, {"comparisons": []}, {"comparisons": {"result": {}}}])
def test_verify_rejects_stored_results_with_different_structure(table_path, tmp_path, changes):
    study = MutableStudy.from_import(table_path)
    assert api.verify(study.seal_bundle(tmp_path / "original")).valid
    study.edit_results = lambda results: results.update(changes)
    assert not api.verify(study.seal_bundle(tmp_path / "forged")).valid


def test_verify_exits_with_code_2_for_invalid_arguments(bundle_directory, tmp_path, run_cli):
    (tmp_path / "empty").mkdir()
    for arguments in (
        [tmp_path / "absent"],
        [tmp_path / "empty"],
        [bundle_directory, "--expect", "abc"],
        [bundle_directory, "--sources", "absent"],
    ):
        assert run_cli("verify", *arguments).exit_code == 2, arguments


def test_verify_rejects_bundle_when_signature_is_required(bundle_directory, tmp_path):
    assert collect_problem_codes(bundle_directory, signers=tmp_path / "signers") == {"signature.bundle"}


def test_verified_cannot_be_constructed_directly(bundle_directory):
    verified_bundle = api.load(bundle_directory)
    with pytest.raises(TypeError, match="only check_bundle"):
        Verified(**vars(verified_bundle), construction_token=object())
