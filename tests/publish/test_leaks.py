"""Tests of the scan for secrets and private content before publication."""

import json
import random
import re
import shutil
import string
from pathlib import Path

import pytest

from examples.synthetic.builder import StudyBuilder, build_bank
from examples.synthetic.outcomes import SyntheticOutcome, hash_labels
from tests.support.editions import replace_in_file, rewrite_checksums, write_bundle, write_site
from wmtpub import api
from wmtpub.util.digests import compute_sha256

SECRET_TOKEN = "glpat-" + "".join(random.Random(2).choices(string.ascii_letters + string.digits, k=20))
PRIVATE_BRIEF = (
    "# Invoices\n\nRound each line of an invoice, and not its total.\n\nKeep the old rule for refunds.\n"
)
PRIVATE_TRANSCRIPT = b"The agent read the private repository, and then it wrote this.\n"


@pytest.fixture(scope="module")
def private_bundle(tmp_path_factory):
    def build_outcome(slot):
        return SyntheticOutcome(
            files={"transcript": PRIVATE_TRANSCRIPT} if (slot.candidate, slot.task) == ("a", "t1") else {}
        )

    digests = {part: compute_sha256(part.encode()) for part in ("source", "image")}
    digests["brief"] = compute_sha256(PRIVATE_BRIEF.encode())
    banks = [
        build_bank("qualification", "fix", ["a", "b"], ["q"]),
        build_bank("final", "fix", ["a", "b"], ["t1", "t2"]),
    ]
    digests["evaluator"] = hash_labels("evaluator", "t1")  # the digest that StudyBuilder admits
    tasks = {"t1": {"public": False, "digests": digests}}
    builder = StudyBuilder(
        {"title": "Private", "profile": "scores"}, ["a", "b"], banks, build_outcome, tasks=tasks
    )
    return builder.seal_bundle(tmp_path_factory.mktemp("private") / "bundle").path


def run_rejected_build(run_cli, source, tmp_path):
    result = run_cli("build-site", source, "--out", tmp_path / "out")
    assert result.exit_code == 1, result.output
    assert not (tmp_path / "out").exists()
    return result.stderr


def test_release_rejects_secret_until_its_digest_is_allowed(run_cli, sample_bundle, tmp_path):
    pages = {"index.md": f"Words.\n\nRun it with `TOKEN={SECRET_TOKEN}`.\n"}
    source_directory = write_site(tmp_path / "site", sample_bundle, pages)
    command = ("release", source_directory, "--version", "1", "--out", tmp_path / "out")
    result = run_cli(*command)
    assert result.exit_code == 1
    assert "index.md:3" in result.stderr
    assert SECRET_TOKEN not in result.output
    assert not (tmp_path / "out").exists()
    write_site(
        tmp_path / "site", sample_bundle, pages, false_alarms=re.findall(r"digest (\w{64})", result.stderr)
    )
    assert run_cli(*command).exit_code == 0


def test_build_site_rejects_home_path_in_bundle_or_site_config(run_cli, sample_bundle, tmp_path):
    bundle = write_bundle(tmp_path / "bundle", candidate_names=("/home/ada/model", "b"))
    stderr = run_rejected_build(run_cli, bundle, tmp_path)
    assert re.search(r"bundle/data/\w+\.jsonl?:\d+: path in a home directory", stderr)
    source_directory = write_site(tmp_path / "site", sample_bundle, abstract="From /Users/ada/runs.")
    assert "leak.home-path" in run_rejected_build(run_cli, source_directory, tmp_path)


@pytest.mark.parametrize(
    "page",
    [f"Intro.\n\n{PRIVATE_BRIEF}\nOutro.\n", f"Intro.\n```\n{PRIVATE_BRIEF}```\n".replace("\n", "\r\n")],
)
def test_build_site_rejects_private_brief_in_page(run_cli, private_bundle, tmp_path, page):
    stderr = run_rejected_build(
        run_cli, write_site(tmp_path / "site", private_bundle, {"index.md": page}), tmp_path
    )
    assert "index.md:3: the content matches the brief of the private task t1" in stderr
    assert "invoice" not in stderr


def test_build_site_rejects_link_to_withheld_artifact(run_cli, private_bundle, tmp_path):
    source_directory = write_site(tmp_path / "site", private_bundle, {"index.md": "[The log](log.txt)"})
    (source_directory / "log.txt").write_bytes(PRIVATE_TRANSCRIPT)
    stderr = run_rejected_build(run_cli, source_directory, tmp_path)
    assert "log.txt: the content matches a withheld artifact (transcript)" in stderr


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_build_site_rejects_secret_in_linked_archive(run_cli, sample_bundle, tmp_path, archive_format):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "run.log").write_text("padding\n" * 99 + f"TOKEN={SECRET_TOKEN}\n")
    archive_name = Path(
        shutil.make_archive(tmp_path / "site" / "logs", archive_format, tmp_path / "logs")
    ).name
    source_directory = write_site(tmp_path / "site", sample_bundle, {"index.md": f"[Logs]({archive_name})"})
    assert "run.log:100" in run_rejected_build(run_cli, source_directory, tmp_path)


def test_release_manifest_lists_withheld_artifacts(private_bundle, tmp_path):
    edition_path = api.release(private_bundle, version="1", out=tmp_path).path
    (entry,) = json.loads((edition_path / "release.json").read_bytes())["bundles"]["study"]["withheld"]
    assert entry["sha256"] == compute_sha256(PRIVATE_TRANSCRIPT)
    assert entry["reason"] == "raw transcripts are never published"


def test_verify_rejects_manifest_that_omits_withheld_artifact(private_bundle, tmp_path):
    edition_path = api.release(private_bundle, version="1", out=tmp_path).path
    replace_in_file(edition_path / "release.json", r'"withheld": \[.*?\]', '"withheld": []')
    rewrite_checksums(edition_path)
    assert [problem.place.field for problem in api.verify(edition_path).problems] == [
        "bundles.study.withheld"
    ]


def test_build_site_rejects_unreadable_archive(run_cli, sample_bundle, tmp_path):
    source_directory = write_site(tmp_path / "site", sample_bundle, {"index.md": "[Logs](logs.zip)"})
    (source_directory / "logs.zip").write_bytes(b"PK\3\4 truncated")
    assert "leak.unopened" in run_rejected_build(run_cli, source_directory, tmp_path)
