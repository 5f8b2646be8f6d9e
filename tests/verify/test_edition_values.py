"""The check of an edition against its catalogs: the wording may change, but the results may not."""

import hashlib
import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.editions import replace_in_file, rewrite_checksums, write_bundle, write_site
from wmtpub import api

DIFFERENCES_CSV = "tables/main/differences.csv"
DIFFERENCES_PAGE = "main/differences.html"


def release_edition(directory):
    bundle_directory = write_bundle(directory / "bundle", candidate_names=("gpt-5", "gpt-5.1"))
    site_directory = write_site(directory / "site", bundle_directory)
    return api.release(site_directory, version="1.0", out=directory / "editions").path


@pytest.fixture(scope="module")
def original_edition(tmp_path_factory):
    return release_edition(tmp_path_factory.mktemp("original"))


@pytest.fixture
def edition_copy(original_edition, tmp_path):
    return shutil.copytree(original_edition, tmp_path / "copy")


def rewrite_all_digests(edition_directory):
    """Recompute the digests of the CSV files in `release.json`, then the checksums."""
    manifest_path = edition_directory / "release.json"
    manifest = json.loads(manifest_path.read_bytes())
    for table_entry in manifest["tables"].values():
        data = (edition_directory / table_entry["file"]).read_bytes()
        table_entry["sha256"] = hashlib.sha256(data).hexdigest()
    manifest_path.write_text(json.dumps(manifest))
    rewrite_checksums(edition_directory)


def iter_loaded_wordings():
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("wmtpub.presentation."):
            yield from (value for name, value in vars(module).items() if name.endswith("_WORDING"))


def test_verify_accepts_edition_released_with_different_wording(original_edition, tmp_path, monkeypatch):
    with monkeypatch.context() as scoped_monkeypatch:
        # Several modules import the same mapping, which must be reworded only once.
        wordings_by_id = {id(wording): wording for wording in iter_loaded_wordings()}
        for wording in wordings_by_id.values():
            for key, template in wording.items():
                scoped_monkeypatch.setitem(wording, key, f" reworded: {template} ")
        reworded_edition = release_edition(tmp_path)
        assert api.verify(original_edition).problems == []

    release_manifest = json.loads((reworded_edition / "release.json").read_bytes())
    assert "reworded" in release_manifest["values"]["main/headline"]
    assert "reworded: gpt-5 " in (reworded_edition / DIFFERENCES_CSV).read_text("utf-8")
    assert api.verify(reworded_edition).problems == []


def test_verify_does_not_import_presentation(original_edition):
    script = (
        "import sys; sys.modules['wmtpub.presentation'] = None; "
        "from wmtpub import api; sys.exit(not api.verify(sys.argv[1]).valid)"
    )
    subprocess.run([sys.executable, "-c", script, original_edition], check=True)


@pytest.mark.parametrize(
    ("file", "pattern", "replacement"),
    [
        ("index.html", r'(main/headline">.*?) by ', r"\1 with a lead of "),
        ("index.html", ">Failed<", ">Failure count<"),
        (DIFFERENCES_CSV, "Family,gpt-5,", "Task family,Mean of gpt-5,"),
        ("tables/main/readings.csv", "missing rows at zero and invalid rows left out", "intention to treat"),
    ],
)
def test_verify_accepts_reworded_text(edition_copy, file, pattern, replacement):
    replace_in_file(edition_copy / file, pattern, replacement)
    rewrite_all_digests(edition_copy)
    assert api.verify(edition_copy).problems == []


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "expected_code"),
    [
        ("index.html", r'(main/headline">.*?)gpt-5<', r"\1gpt-6<", "edition.value"),
        ("index.html", r'(main/headline">.*?)gpt-5(<.*?)gpt-5\.1<', r"\1gpt-5.1\2gpt-5<", "edition.value"),
        ("index.html", r'(main/headline">.*?) (beats|leads) ', r"\1 trails ", "edition.value"),
        ("index.html", r'(main/headline">)Retrospective: ', r"\1", "edition.value"),
        ("index.html", r'(main/headline">.*? by )', r"\g<1>1", "edition.value"),
        ("index.html", r'(main/headline">.*? by )', r"\g<1>99 or ", "edition.value"),
        ("index.html", r'(main/headline">.*?) (beats|leads) ', r"\1 trails, and Opus \2 ", "edition.value"),
        ("index.html", r'(main/headline">.*?) (beats|leads) ', r"\1 never \2 ", "edition.value"),
        ("index.html", r'(main/headline">.*?) by ', r"\1 mini by ", "edition.value"),
        ("index.html", ">Failed<", ">Mean of gpt-9 (99.9)<", "edition.table"),
        (DIFFERENCES_PAGE, r"(<thead>.*?)>gpt-5<", r"\1>gpt-5 Turbo<", "edition.table"),
        (DIFFERENCES_CSV, ",gpt-5,", ",gpt-5 Turbo,", "edition.table"),
        (DIFFERENCES_CSV, ",Difference", ",Mean of gpt-9 (99.9)", "edition.table"),
        ("index.html", r"(<tbody>.*?)>gpt-5<", r"\1>gpt-5 mini<", "edition.table"),
        ("release.json", r'("main/headline": "[^"]*?)gpt-5 ', r"\1gpt-6 ", "edition.value"),
        (DIFFERENCES_PAGE, r"(<thead>.*?)>gpt-5<", r"\1>gpt-6<", "edition.table"),
        (DIFFERENCES_PAGE, r"(<thead>.*?)>gpt-5<(.*?)>gpt-5\.1<", r"\1>gpt-5.1<\2>gpt-5<", "edition.table"),
        (DIFFERENCES_CSV, r"gpt-5,gpt-5\.1,", "gpt-5.1,gpt-5,", "edition.table"),
        (DIFFERENCES_CSV, r"(\n[^,]*,)", r"\g<1>1", "edition.table"),
        (DIFFERENCES_CSV, ",Difference", "", "edition.table"),
        (DIFFERENCES_CSV, ",Difference", ",=A2", "edition.table"),
        (DIFFERENCES_CSV, r"\n[^\n]*\n$", "\n", "edition.table"),
        (DIFFERENCES_CSV, r"[^\n]*\n$", r"\g<0>\g<0>", "edition.table"),
        (DIFFERENCES_CSV, r"$", '"', "edition.table"),
        (DIFFERENCES_CSV, r".*", "", "edition.table"),
        ("tables/main/candidates.csv", r"\ngpt-5,", "\ngpt-6,", "edition.table"),
        ("tables/main/rule.csv", "true", "false", "edition.table"),
        ("tables/main/readings.csv", "rows at zero", "rows at 100", "edition.table"),
    ],
)
def test_verify_rejects_forged_result(edition_copy, file, pattern, replacement, expected_code):
    replace_in_file(edition_copy / file, pattern, replacement)
    rewrite_all_digests(edition_copy)
    assert {problem.code for problem in api.verify(edition_copy).problems} == {expected_code}


def test_verify_checks_digest_of_reworded_csv_file(edition_copy):
    replace_in_file(edition_copy / DIFFERENCES_CSV, "Family", "Task family")
    rewrite_checksums(edition_copy)
    (problem,) = api.verify(edition_copy).problems
    assert problem.code == "edition.manifest"
    assert re.search(r"expected \w{64}, got \w{64}", problem.cause)
