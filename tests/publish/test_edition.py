"""Tests of releasing an edition, and of the index of editions."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.editions import (
    extract_pdf_text,
    read_directory_files,
    replace_in_file,
    write_bundle,
    write_site,
)
from tests.support.ssh import create_ssh_key, verify_with_openssh
from wmtpub import api
from wmtpub.publish import edition_index
from wmtpub.util import schema_validation


def test_release_is_reproducible_across_directory_time_zone_and_hash_seed(sample_bundle, ssh_keys, tmp_path):
    key_path, _ = ssh_keys
    outputs = []
    for hash_seed, time_zone, locale in (
        ("1", "Pacific/Kiritimati", "C.UTF-8"),
        ("2", "America/Adak", "POSIX"),
    ):
        working_directory = tmp_path / f"directory-{hash_seed}"
        shutil.copytree(sample_bundle, working_directory / "bundle")
        source_directory = write_site(working_directory / "site", "../bundle")
        replace_in_file(source_directory / "site.yaml", '"date": "[^"]*", ', "")
        environment = {
            "PYTHONHASHSEED": hash_seed,
            "TZ": time_zone,
            "LC_ALL": locale,
            "SOURCE_DATE_EPOCH": "1800000000",
        }
        command = [
            sys.executable,
            "-m",
            "wmtpub",
            "release",
            "--version",
            "1",
            "--out",
            "out",
            "--key",
            key_path,
        ]
        subprocess.run(
            command, cwd=working_directory, env=os.environ | environment, check=True, capture_output=True
        )
        outputs.append(read_directory_files(working_directory / "out"))
    first_output, second_output = outputs
    assert first_output == second_output
    assert json.loads(first_output["1/release.json"])["date"] == "2027-01-15"


@pytest.mark.parametrize(("source_date_epoch", "expected_exit_code"), [("2027-01-01", 2), ("", 0)])
def test_verify_validates_non_empty_source_date_epoch(
    released_edition, source_date_epoch, expected_exit_code
):
    command = [sys.executable, "-m", "wmtpub", "verify", released_edition.path]
    result = subprocess.run(
        command, env=os.environ | {"SOURCE_DATE_EPOCH": source_date_epoch}, capture_output=True
    )
    assert result.returncode == expected_exit_code
    assert b"Traceback" not in result.stderr


def test_edition_verifies_with_sha256sum_and_openssh(released_edition, ssh_keys):
    _, signers_path = ssh_keys
    checksums_path = released_edition.path / "SHA256SUMS"
    subprocess.run(
        ["sha256sum", "--strict", "--quiet", "-c", checksums_path.name], cwd=released_edition.path, check=True
    )
    assert verify_with_openssh(checksums_path.read_bytes(), checksums_path.with_suffix(".sig"), signers_path)
    checksummed_files = read_directory_files(released_edition.path).keys() - {"SHA256SUMS", "SHA256SUMS.sig"}
    assert len(checksums_path.read_text().splitlines()) == len(checksummed_files)


def test_manifest_links_tables_to_their_inputs_labels_and_figures(released_edition):
    manifest = json.loads((released_edition.path / "release.json").read_bytes())
    assert schema_validation.get_validator("release").is_valid(manifest)
    table = manifest["tables"]["main/candidates"]
    assert "bundles/main/data/results.json#/candidates" in table["inputs"]
    assert table["printed"][0] == "Table 1"
    assert manifest["figures"]
    assert all(figure["table"] in manifest["tables"] for figure in manifest["figures"].values())


def test_crate_metadata_describes_the_edition(released_edition):
    crate = json.loads((released_edition.path / "ro-crate-metadata.json").read_bytes())
    entities_by_id = {entity["@id"]: entity for entity in crate["@graph"]}
    root_entity = entities_by_id[entities_by_id["ro-crate-metadata.json"]["about"]["@id"]]
    for part in root_entity["hasPart"]:
        assert (released_edition.path / part["@id"]).exists()
        assert part["@id"] in entities_by_id
    assert [entities_by_id[author["@id"]]["@type"] for author in root_entity["author"]] == [
        "Person",
        "Organization",
    ]
    assert entities_by_id[root_entity["license"]["@id"]]["name"] == "CC-BY-4.0"


def test_home_page_has_citation_meta_tags(released_edition):
    home_html = (released_edition.path / "index.html").read_text()
    assert '<meta name="citation_author" content="Author, Test">' in home_html


def test_release_of_bundle_without_site_config_succeeds_with_notes(
    run_cli, sample_bundle, tmp_path, monkeypatch
):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    key_path, signers_path = create_ssh_key(
        tmp_path / "key", "ed25519", "-a", 1, passphrase="test passphrase"
    )
    monkeypatch.setenv("WMTPUB_KEY_PASSPHRASE", "test passphrase")
    (tmp_path / "index.html").write_text("user data")
    result = run_cli("release", sample_bundle, "--version", "2027.1", "--out", tmp_path, "--key", key_path)
    assert result.stdout.splitlines()[0] == str(tmp_path / "2027.1")
    for expected_text in ("has no date", "no font has a glyph for 中", "was not generated by wmtpub"):
        assert expected_text in result.stderr
    assert (tmp_path / "index.html").read_text() == "user data"
    assert api.verify(tmp_path / "2027.1", signers=signers_path).valid
    paper_text = extract_pdf_text(tmp_path / "2027.1" / "paper.pdf")
    assert "The study is retrospective. Competing interests: Not declared. 1 Decision" in paper_text
    assert "The authors declare no licence" in paper_text


@pytest.mark.parametrize("version", ["1.0", "../2", "a/b", "", ".hidden", "2.", "1 0", "Index.html", "2\n"])
def test_release_rejects_existing_or_invalid_version(
    run_cli, edition_directory, sample_bundle, tmp_path, version
):
    files_before = read_directory_files(tmp_path)
    result = run_cli("release", sample_bundle, "--version", version, "--out", edition_directory.parent)
    assert result.exit_code == 2
    assert read_directory_files(tmp_path) == files_before


def test_release_rejects_template_that_omits_headline(run_cli, sample_bundle, tmp_path):
    source_directory = write_site(tmp_path / "site", sample_bundle)
    (source_directory / "templates").mkdir()
    (source_directory / "templates/home.html").write_text(
        '{% extends "default/home.html" %}{% block findings %}{% endblock %}'
    )
    result = run_cli("release", source_directory, "--version", "1", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "does not show main/headline" in result.stderr
    assert not (tmp_path / "out").exists()


def test_release_rejects_non_portable_file_name(run_cli, sample_bundle, tmp_path):
    source_directory = write_site(tmp_path / "site", sample_bundle, {"résumé.md": "Words."})
    result = run_cli("release", source_directory, "--version", "1", "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert "résumé.html: the file name is not portable" in result.stderr


def test_release_on_full_disk_leaves_output_unchanged(run_cli, edition_directory, sample_bundle, monkeypatch):
    original_move = shutil.move

    def fail_for_paper(source, *args):
        if source.name == "paper.pdf":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        original_move(source, *args)

    (edition_directory.parent / "index.html").write_bytes(
        edition_index.render_edition_index(edition_index.list_editions(edition_directory.parent))
    )
    files_before = read_directory_files(edition_directory.parent)
    monkeypatch.setattr(shutil, "move", fail_for_paper)
    result = run_cli("release", sample_bundle, "--version", "2", "--out", edition_directory.parent)
    assert result.exit_code == 2
    assert "No space left" in result.stderr
    assert read_directory_files(edition_directory.parent) == files_before


def test_killed_release_can_be_retried(edition_directory, sample_bundle, tmp_path):
    script = (
        "import os, pathlib, signal, sys; from wmtpub import api; "
        "pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL); "
        "api.release(sys.argv[1], version='2', out=sys.argv[2])"
    )
    files_before = read_directory_files(edition_directory)
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    process = subprocess.run(
        [sys.executable, "-c", script, sample_bundle, edition_directory.parent], env=environment
    )
    assert process.returncode == -signal.SIGKILL
    assert [path.name for path in edition_directory.parent.glob("[!.]*")] == ["1.0"]
    assert read_directory_files(edition_directory) == files_before
    assert api.verify(api.release(sample_bundle, version="2", out=edition_directory.parent).path).valid
    entries = edition_index.list_editions(edition_directory.parent)
    assert [entry.directory_name for entry in entries] == ["1.0", "2"]


def test_erratum_supersedes_edition_without_modifying_it(
    run_cli, edition_directory, released_edition, tmp_path
):
    corrected_bundle = write_bundle(tmp_path / "corrected", score_difference=20)
    source_directory = write_site(
        tmp_path / "site", corrected_bundle, supersedes="1.0", changes="A <grader> was wrong."
    )
    result = run_cli("release", source_directory, "--version", "1.1", "--out", tmp_path / "empty")
    assert "expected version 1.0 in this directory, got no editions" in result.stderr

    erratum = api.release(source_directory, version="1.1", out=edition_directory.parent)
    assert read_directory_files(edition_directory) == read_directory_files(released_edition.path)
    manifest = json.loads((erratum.path / "release.json").read_bytes())
    assert manifest["supersedes"] == {"version": "1.0", "identity": released_edition.identity}
    assert "Erratum. This edition supersedes version 1.0" in extract_pdf_text(erratum.path / "paper.pdf")
    index_html = (edition_directory.parent / "index.html").read_text("utf-8")
    _header, new_section, old_section = index_html.split("<section>")
    assert 'Superseded by <a href="1.1/index.html">' in old_section
    for expected_text in (
        "A &lt;grader&gt; was wrong.",
        "Bundles changed: main.",
        "Finding main/headline was:",
    ):
        assert expected_text in new_section
    assert "main/difference: from 29.88 to 19.88." in new_section
    assert "<b>" not in new_section + old_section


def test_release_rejects_corrupt_existing_edition(run_cli, edition_directory, sample_bundle):
    replace_in_file(edition_directory / "release.json", "Agents", "Others")
    result = run_cli("release", sample_bundle, "--version", "2", "--out", edition_directory.parent)
    assert result.exit_code == 1
    assert "release.damaged" in result.stderr


def test_index_entries_sort_in_natural_version_order():
    versions = ["0.9", "1.0-rc1", "1.0-rc2", "1.0", "v1.0.1", "1.9", "1.10", "2"]
    entries = [
        edition_index.EditionIndexEntry(version, "", {"version": version}) for version in sorted(versions)
    ]
    entries.sort(key=lambda entry: entry.sort_key)
    assert [entry.directory_name for entry in entries] == versions
