"""Normalization and masking of diffs."""

import subprocess

import pytest

from tests.support.reviews import build_diff
from wmtpub.review.diffs import TRUNCATION_NOTICE, DiffLine, parse_diff
from wmtpub.review.masked_packages import ReviewPackage, mask_package

OLD_FILES = {
    "b.py": "".join(f"def f{index}():\n" for index in range(30)),
    "deleted.txt": "x\n",
    "run.sh": "true\n",
}
NEW_FILES = {
    "b.py": OLD_FILES["b.py"].replace("f5(", "g5(").replace("f25(", "g25("),
    "a name é.py": "-- a/fake\n++ b/fake\n@@ -1 +1 @@\ndiff --git a/fake b/fake",
    "blob.bin": "\0\1",
    "run.sh": "true\n",
}


def test_parse_diff_removes_git_metadata(tmp_path):
    def run_git(*arguments):
        options = ["-c", "core.quotePath=false", "-c", "user.name=a", "-c", "user.email=a@example.com"]
        process = subprocess.run(["git", *options, *arguments], cwd=tmp_path, check=True, capture_output=True)
        return process.stdout.decode()

    def stage_files(text_by_name):
        for name, text in text_by_name.items():
            (tmp_path / name).write_text(text)
        run_git("add", "--all")

    run_git("init")
    stage_files(OLD_FILES)
    run_git("commit", "--message=x")
    (tmp_path / "deleted.txt").unlink()
    (tmp_path / "run.sh").chmod(0o755)
    stage_files(NEW_FILES)

    lines = parse_diff(run_git("diff", "--cached", "--binary", "--full-index"))
    assert lines == parse_diff(run_git("diff", "--cached"))
    assert [line.text for line in lines if line.kind == "file"] == sorted({*OLD_FILES, *NEW_FILES})
    assert [line.text for line in lines if line.kind == "note"] == [
        "new file",
        "new file",
        "binary content",
        "deleted file",
        "old mode 100644",
        "new mode 100755",
    ]
    expected_texts = ["a name é.py", "new file", *NEW_FILES["a name é.py"].split("\n")]
    assert [line.text for line in lines[: len(expected_texts)]] == expected_texts
    assert DiffLine("+", "def g25():", new_line_number=26) in lines
    assert DiffLine("-", "def f5():", old_line_number=6) in lines
    assert [line.kind for line in lines].count("gap") == 1


def test_parse_diff_ignores_file_order_dates_and_line_endings():
    first_diff = build_diff("x", path="a.py")
    second_diff = build_diff("y", path="b.py")
    dated_diff = second_diff.replace("+++ b/b.py", "+++ b/b.py\t2026-01-01 10:00").replace("+y\n", "+y\r\n")
    assert parse_diff(first_diff + second_diff) == parse_diff(dated_diff + first_diff)


def test_parse_diff_escapes_control_characters_except_tabs():
    added_line = parse_diff(build_diff("a\u202eb\x1b[2K\rc\td"))[-1]
    assert added_line.text == "a\\u202eb\\x1b[2K\\rc\td"


def test_parse_diff_rejects_an_incomplete_hunk():
    with pytest.raises(ValueError, match=r"fewer lines .*: expected 1 old and 3 new, got 1 and 2"):
        parse_diff(build_diff("x", "y").removesuffix("+y\n"))


def test_parse_diff_truncates_at_the_line_limit(monkeypatch):
    monkeypatch.setattr("wmtpub.limits.MAX_REVIEW_LINES", 4)
    lines = parse_diff(build_diff("a", "b", "c"))
    assert [line.text for line in lines] == ["code.py", "first = 1", "a", "b", TRUNCATION_NOTICE]


def test_mask_package_keeps_a_name_that_is_in_the_brief():
    diff = parse_diff(build_diff("call('gpt-5')  # by Claude-4 for x_claude-4, not claude-42"))
    package = ReviewPackage(brief="Move to gpt-5.", source={}, diff=diff, visible_tests="none", groups=[])
    added_line = mask_package(package, {"gpt-5", "claude-4"}).diff[-1]
    assert added_line.text == "call('gpt-5')  # by [masked] for x_[masked], not claude-42"
