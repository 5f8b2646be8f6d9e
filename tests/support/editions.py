"""Fixtures for an edition whose text needs escaping, and helpers that inspect or modify it."""

import csv
import hashlib
import json
import re
import shutil
import subprocess
from html import unescape
from typing import NamedTuple

import pytest

from tests.support.ssh import create_ssh_key
from wmtpub import api

FIRST_CANDIDATE = '=cmd|"#panic("x") <b>*a*</b> $1 @ref'
SECOND_CANDIDATE = "b_] // {b} \\ ~ `c` 中"
TITLE = 'Agents: #1 & 100% {odd "ones" } \\input{x} <i>'
INDEX_PAGE = """\
## Finding

The lead is {{ difference }} points.[^why] See the [appendix](appendix.md) and <https://example.org/a_b>.

{{ table candidates }}

[^why]: Synthetic, *of course*.
"""

# In points: an A4 page without its margins, plus a tolerance for hanging punctuation.
_TEXT_AREA_LEFT = 67
_TEXT_AREA_RIGHT = 531
_MAX_VERTICAL_OVERLAP = 3
_MAX_HORIZONTAL_OVERLAP = 1
_WORD_BOX_PATTERN = re.compile(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<')


def write_bundle(bundle_directory, score_difference=30, candidate_names=(FIRST_CANDIDATE, SECOND_CANDIDATE)):
    """Create `bundle_directory`, where the first of `candidate_names` leads by about `score_difference`."""
    rows = [("candidate", "task", "score")]
    for candidate_index, candidate in enumerate(candidate_names):
        for task_index in range(8):
            score = 40 + 3 * task_index + candidate_index % 7
            if candidate_index == 0:
                score += score_difference + task_index % 3
            rows.append((candidate, f"task-{task_index}", score))
    csv_path = bundle_directory.with_suffix(".csv")
    with csv_path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return api.import_results(csv_path, bundle_directory).path


def write_site(source_directory, bundle_directory, pages=None, **config_overrides):
    """Write and return `source_directory`, the source of a site for `bundle_directory`.

    `pages` maps file names to Markdown, and `config_overrides` are keys of site.yaml.
    """
    pages = pages or {"index.md": INDEX_PAGE, "appendix.md": "# Appendix\n\nMore words.\n"}
    source_directory.mkdir(exist_ok=True)
    for file_name, text in pages.items():
        (source_directory / file_name).write_text(text, "utf-8")
    config = {
        "title": TITLE,
        "authors": [{"given": "Test", "family": "Author", "affiliation": "R&D"}, "Sand and Stone, Inc."],
        "date": "2027-01-02",
        "url": "https://example.org/editions",
        "licences": {"text": "CC-BY-4.0", "data": "CC0-1.0"},
        "bundles": {"main": str(bundle_directory)},
        "pages": list(pages),
    }
    (source_directory / "site.yaml").write_text(json.dumps(config | config_overrides))
    return source_directory


@pytest.fixture(scope="session")
def sample_bundle(tmp_path_factory):
    """The directory of a bundle whose candidate names contain special characters."""
    return write_bundle(tmp_path_factory.mktemp("bundle") / "bundle")


@pytest.fixture(scope="session")
def ssh_keys(tmp_path_factory):
    """The paths of a private key and of its allowed-signers file."""
    return create_ssh_key(tmp_path_factory.mktemp("keys"))


@pytest.fixture(scope="session")
def released_edition(tmp_path_factory, sample_bundle, ssh_keys):
    """The signed `Edition` 1.0 of `sample_bundle`. Tests share it, and must not modify it."""
    directory = tmp_path_factory.mktemp("released")
    source_directory = write_site(directory / "site", sample_bundle)
    key_path, _ = ssh_keys
    return api.release(source_directory, version="1.0", out=directory / "out", key=key_path)


@pytest.fixture
def edition_directory(released_edition, tmp_path):
    """The directory of a copy of `released_edition`, which a test may modify."""
    return shutil.copytree(released_edition.path, tmp_path / "out" / "1.0")


def read_directory_files(directory):
    """Return the content of every file under `directory`, by relative path."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def replace_in_file(path, pattern, replacement):
    """Replace the first match of the regular expression `pattern` in `path` with `replacement`."""
    text, match_count = re.subn(pattern, replacement, path.read_bytes().decode(), count=1, flags=re.DOTALL)
    assert match_count, f"{path.name} has no match for {pattern}"
    path.write_bytes(text.encode())


def rewrite_checksums(edition_directory):
    """Recompute the checksums of `edition_directory` and remove its signature. No signing key is required."""
    for file_name in ("SHA256SUMS", "SHA256SUMS.sig"):
        (edition_directory / file_name).unlink(missing_ok=True)
    lines = [
        f"{hashlib.sha256(data).hexdigest()}  {file_name}\n"
        for file_name, data in read_directory_files(edition_directory).items()
    ]
    (edition_directory / "SHA256SUMS").write_text("".join(lines))


def _run_pdftotext(pdf_path, mode_option):
    return subprocess.run(
        ["pdftotext", mode_option, pdf_path, "-"], capture_output=True, check=True
    ).stdout.decode()


def extract_pdf_text(pdf_path):
    """Return the text of `pdf_path` with its whitespace collapsed."""
    return " ".join(_run_pdftotext(pdf_path, "-raw").split())


class _WordBox(NamedTuple):
    top: float
    bottom: float
    left: float
    right: float
    text: str


def find_layout_errors(pdf_path):
    """List the words of `pdf_path` that overlap another word or cross a margin, with their page numbers."""
    errors = []
    _header, *pages = _run_pdftotext(pdf_path, "-bbox").split("<page ")
    for page_number, page in enumerate(pages, 1):
        word_boxes = sorted(
            _WordBox(float(top), float(bottom), float(left), float(right), unescape(text))
            for left, top, right, bottom, text in _WORD_BOX_PATTERN.findall(page)
        )
        for index, word_box in enumerate(word_boxes):
            if word_box.left < _TEXT_AREA_LEFT or word_box.right > _TEXT_AREA_RIGHT:
                errors.append((page_number, word_box.text))
            for later_box in word_boxes[index + 1 :]:
                if later_box.top > word_box.bottom - _MAX_VERTICAL_OVERLAP:
                    break
                horizontal_overlap = min(word_box.right, later_box.right) - max(word_box.left, later_box.left)
                if horizontal_overlap > _MAX_HORIZONTAL_OVERLAP:
                    errors.append((page_number, word_box.text, later_box.text))
    return errors
