"""A file committed under `tests/corpus/RELEASE/` is never modified, renamed or deleted.

The only exception is that entries may be added to an `index.json`.
"""

import json
import subprocess

import pytest

from tests.support.corpus import CORPUS_DIRECTORY, load_entries

REPOSITORY_ROOT = CORPUS_DIRECTORY.parent.parent
RELEASE_FILES = ":(glob)tests/corpus/*/**"
CHANGE_OPTIONS = ("--no-renames", "--diff-filter=a", "--raw", "--no-abbrev")  # every status except "added"


def run_git(repository, *arguments):
    command = ["git", "-C", repository, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def has_all_entries(old_text, new_text):
    """Return whether the index `new_text` contains every entry of the index `old_text`, unchanged."""
    new_index = json.loads(new_text)
    return isinstance(new_index, dict) and json.loads(old_text).items() <= new_index.items()


def find_changes(repository):
    """Return the status and path of each forbidden change to a corpus file, in history or the work tree."""
    committed_changes = run_git(
        repository, "log", "--full-history", "-m", "--format=", *CHANGE_OPTIONS, "--", RELEASE_FILES
    )
    uncommitted_changes = run_git(repository, "diff", "HEAD", *CHANGE_OPTIONS, "--", RELEASE_FILES)
    changes = []
    for line in (committed_changes + uncommitted_changes).splitlines():
        if not line:
            continue
        header, path = line.split("\t")
        _old_mode, _new_mode, old_blob, new_blob, status = header.split()
        if status == "M" and path.endswith("/index.json"):
            old_text = run_git(repository, "show", old_blob)
            if set(new_blob) == {"0"}:  # git has not hashed the work tree's file
                new_text = (repository / path).read_text("utf-8")
            else:
                new_text = run_git(repository, "show", new_blob)
            if has_all_entries(old_text, new_text):
                continue
        changes.append(f"{status}\t{path}")
    return changes


def commit_all(repository):
    run_git(repository, "add", ".")
    config_options = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    run_git(repository, *config_options, "commit", "--message", "Test")


@pytest.mark.skipif(not (REPOSITORY_ROOT / ".git").exists(), reason="not a git checkout")
def test_no_committed_corpus_file_has_changed():
    assert find_changes(REPOSITORY_ROOT) == [], "add a release directory instead of changing these files"


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("status", ["M", "D"])
def test_find_changes_reports_modification_and_deletion(tmp_path, status, is_committed):
    run_git(tmp_path, "init")
    index_path = tmp_path / "tests/corpus/release/bundles/index.json"
    index_path.parent.mkdir(parents=True)
    index_path.write_text("{}")
    test_path = tmp_path / "tests/corpus/test_example.py"
    test_path.write_text("")
    commit_all(tmp_path)
    test_path.write_text("# A test module may change.")
    assert find_changes(tmp_path) == []

    if status == "M":
        index_path.write_text("[]")
    else:
        index_path.unlink()
    if is_committed:
        commit_all(tmp_path)
    assert find_changes(tmp_path) == [f"{status}\ttests/corpus/release/bundles/index.json"]


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize(
    ("file_name", "new_index", "is_allowed"),
    [
        ("index.json", {"a": {"identity": "1"}, "b": {"identity": "2"}}, True),
        ("index.json", {"b": {"identity": "1"}}, False),
        ("index.json", {"a": {"identity": "2"}, "b": {"identity": "2"}}, False),
        ("index.json", {"a": {"identity": "1", "signers": None}}, False),
        ("other.json", {"a": {"identity": "1"}, "b": {"identity": "2"}}, False),
    ],
    ids=["added", "removed", "changed", "extended", "other-file"],
)
def test_find_changes_allows_only_added_index_entries(
    tmp_path, file_name, new_index, is_allowed, is_committed
):
    run_git(tmp_path, "init")
    relative_path = f"tests/corpus/release/bundles/{file_name}"
    index_path = tmp_path / relative_path
    index_path.parent.mkdir(parents=True)
    index_path.write_text(json.dumps({"a": {"identity": "1"}}))
    commit_all(tmp_path)

    index_path.write_text(json.dumps(new_index))
    if is_committed:
        commit_all(tmp_path)

    assert find_changes(tmp_path) == ([] if is_allowed else [f"M\t{relative_path}"])


@pytest.mark.parametrize("kind", ["bundles", "editions", "imports", "studies"])
def test_index_lists_every_archive(kind):
    expected = set(CORPUS_DIRECTORY.glob(f"*/{kind}/*.tar.xz"))
    assert {entry.archive for entry in load_entries(kind)} == expected
