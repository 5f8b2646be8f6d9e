"""Verification of a bundle's files against its manifests."""

import hashlib
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.artifacts import PUBLISHED_PATCH_PATH
from tests.support.forgery import collect_problem_codes, rewrite_manifests
from wmtpub import api

MANIFEST_FILES = ["manifest-sha256.txt", "tagmanifest-sha256.txt"]
BUNDLE_FILES = [
    ".gitattributes",
    "bag-info.txt",
    "bagit.txt",
    *MANIFEST_FILES,
    "data/ledger.jsonl",
    "data/plan.json",
    "data/results.json",
    PUBLISHED_PATCH_PATH,
]


def test_bundle_is_accepted_by_bagit_and_sha256sum(bundle_directory, sealed_bundle):
    files = [
        path.relative_to(bundle_directory).as_posix()
        for path in bundle_directory.rglob("*")
        if path.is_file()
    ]
    assert sorted(files) == sorted(BUNDLE_FILES)
    tag_manifest = (bundle_directory / "tagmanifest-sha256.txt").read_bytes()
    assert hashlib.sha256(tag_manifest).hexdigest() == sealed_bundle.identity
    subprocess.run([sys.executable, "-m", "bagit", "--quiet", "--validate", bundle_directory], check=True)
    subprocess.run(["sha256sum", "--quiet", "-c", *MANIFEST_FILES], cwd=bundle_directory, check=True)


@pytest.mark.parametrize("file_name", BUNDLE_FILES)
@pytest.mark.parametrize("modification", ["flip-bit", "append", "truncate", "remove", "symlink"])
def test_verify_rejects_any_modified_file(bundle_directory, tmp_path, run_cli, file_name, modification):
    path = bundle_directory / file_name
    content = path.read_bytes()
    match modification:
        case "flip-bit":
            path.write_bytes(bytes([content[0] ^ 1]) + content[1:])
        case "append":
            path.write_bytes(content + b"\n")
        case "truncate":
            path.write_bytes(b"")
        case "remove":
            path.unlink()
        case "symlink":
            path.symlink_to(path.rename(tmp_path / "link-target"))
    assert run_cli("verify", bundle_directory).exit_code == 1


@pytest.mark.parametrize(
    "file_name", ["notes.txt", "data/extra.json", "data/artifacts/x", "new/é", "._plan.json"]
)
def test_verify_rejects_added_file_even_if_listed(bundle_directory, file_name):
    (bundle_directory / file_name).parent.mkdir(exist_ok=True)
    (bundle_directory / file_name).write_text("x")
    assert collect_problem_codes(bundle_directory) == {"bag.unlisted"}
    rewrite_manifests(bundle_directory)
    assert collect_problem_codes(bundle_directory) & {"bag.unlisted", "bag.malformed"}


def test_verify_rejects_fifo_and_directory_symlink_without_reading_them(bundle_directory, tmp_path):
    (bundle_directory / "data/plan.json").unlink()
    os.mkfifo(bundle_directory / "data/plan.json")
    (bundle_directory / "data/artifacts").rename(tmp_path / "link-target")
    (bundle_directory / "data/artifacts").symlink_to(tmp_path / "link-target")
    problems = api.verify(bundle_directory).problems
    rejected_files = [problem.place.file for problem in problems if problem.code == "bag.link"]
    assert rejected_files == ["data/artifacts", "data/plan.json"]


def test_verify_lists_file_manager_metadata_as_ignored(bundle_directory, sealed_bundle):
    (bundle_directory / ".DS_Store").write_text("x")
    (bundle_directory / "data/Thumbs.db").write_text("x")
    report = api.verify(bundle_directory, expect=sealed_bundle.identity.upper())
    assert report.valid
    assert ".DS_Store, data/Thumbs.db" in report.notes[0]
    assert sorted(api.load(bundle_directory).file_digests) == sorted(BUNDLE_FILES)


def test_verify_reports_only_line_endings_after_crlf_conversion(bundle_directory):
    for file_name in BUNDLE_FILES:
        path = bundle_directory / file_name
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert collect_problem_codes(bundle_directory) == {"bag.line-ends"}


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_verify_accepts_archived_bundle(bundle_directory, sealed_bundle, tmp_path, archive_format):
    archive_path = shutil.make_archive(tmp_path / "archive", archive_format, tmp_path, bundle_directory.name)
    assert api.verify(archive_path, expect=sealed_bundle.identity).valid


def test_verify_accepts_bundle_cloned_with_autocrlf(bundle_directory, sealed_bundle, tmp_path):
    git_command = [
        "git",
        "-c",
        "core.autocrlf=true",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.invalid",
    ]
    for arguments in (
        ["init", "-q"],
        ["add", bundle_directory.name],
        ["commit", "-qm", "Add the bundle"],
        ["clone", "-q", ".", "clone"],
    ):
        subprocess.run([*git_command, *arguments], cwd=tmp_path, check=True)
    assert api.verify(tmp_path / "clone" / bundle_directory.name, expect=sealed_bundle.identity).valid


def test_verify_suggests_upgrade_for_newer_format(bundle_directory, monkeypatch, run_cli):
    with monkeypatch.context() as scoped_monkeypatch:
        scoped_monkeypatch.setattr("wmtpub.bundle.bag.FORMAT_VERSION", 2)
        rewrite_manifests(bundle_directory)
    result = run_cli("verify", bundle_directory)
    assert result.exit_code == 2
    assert "Upgrade wmtpub" in result.stderr
