"""Bundles that a release imported must verify against their source files.

Entries named `misread-*` contain sources that the release imported incorrectly. Their bundles must stay valid
after the importer is corrected.
"""

import hashlib
import json
from pathlib import Path
from string.templatelib import Template

import pytest

from tests.support.corpus import CorpusEntry, load_entries
from wmtpub import api
from wmtpub.importers.notice_text import NoticeText
from wmtpub.model.records import SourceFields

ENTRIES = load_entries("imports")

# Every name that `import --format` accepted at dc70851.
DC70851_FORMATS = {
    "aider",
    "deepswe",
    "harbor",
    "inspect",
    "junit",
    "labels",
    "lm-eval",
    "metr",
    "mini-swe-agent",
    "openhands-index",
    "promptfoo",
    "swebench",
    "swebench-experiments",
    "swebench-leaderboard",
    "swebench-pro",
    "table",
    "terminal-bench",
    "terminal-bench-counts",
    "tura",
}


def read_source_records(bundle_directory: Path) -> list[SourceFields]:
    """Return the `source` records of the ledger in `bundle_directory`."""
    lines = (bundle_directory / "data" / "ledger.jsonl").read_bytes().splitlines()
    return [record for record in map(json.loads, lines) if record["type"] == "source"]


def corrupt_files(source_directory: Path, sha256: str) -> None:
    """Flip a bit in the last byte of every file under `source_directory` whose digest is `sha256`.

    `verify` also finds a source by its digest, so an unchanged copy would replace a changed file.
    """
    for path in filter(Path.is_file, source_directory.rglob("*")):
        content = bytearray(path.read_bytes())
        if hashlib.sha256(content).hexdigest() == sha256:
            content[-1] ^= 1
            path.write_bytes(content)


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_bundle_verifies_against_its_sources(entry: CorpusEntry, tmp_path: Path) -> None:
    directory = entry.extract(tmp_path)

    report = api.verify(directory / "bundle", expect=entry.identity, sources=directory / "sources")

    assert list(report.problems) == []
    assert report.valid
    recomputed_lines = report.document()["recomputed"]
    assert any("ledger" in line and "source file" in line for line in recomputed_lines), recomputed_lines


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_bundle_verifies_after_every_notice_is_reworded(
    entry: CorpusEntry, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    create_notice_text = NoticeText.from_message

    def create_reworded_text(message: Template | str) -> NoticeText:
        facts = create_notice_text(message).facts
        return NoticeText(f"Reworded, with the values {' and '.join(facts)}.", facts)

    monkeypatch.setattr(NoticeText, "from_message", create_reworded_text)
    directory = entry.extract(tmp_path)

    report = api.verify(directory / "bundle", expect=entry.identity, sources=directory / "sources")

    assert list(report.problems) == []
    notice_count = (directory / "bundle" / "data" / "ledger.jsonl").read_bytes().count(b'"type":"notice"')
    assert sum("this release writes: Reworded" in note for note in report.notes) == notice_count


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_changed_source_byte_fails_verification(entry: CorpusEntry, tmp_path: Path) -> None:
    directory = entry.extract(tmp_path)
    first_source = read_source_records(directory / "bundle")[0]
    corrupt_files(directory / "sources", first_source["sha256"])

    report = api.verify(directory / "bundle", expect=entry.identity, sources=directory / "sources")

    assert not report.valid
    assert {problem.code for problem in report.problems} == {"sources.changed"}


def test_stored_ledgers_cover_every_released_format(tmp_path: Path) -> None:
    stored_formats = set()
    for entry in ENTRIES:
        if entry.release == "dc70851":
            records = read_source_records(entry.extract(tmp_path) / "bundle")
            entry_formats = {record["format"] for record in records}
            assert sorted(entry_formats) == entry.metadata["formats"], entry.name
            stored_formats |= entry_formats

    assert stored_formats == DC70851_FORMATS
