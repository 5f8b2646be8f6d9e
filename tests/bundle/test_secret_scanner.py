import hashlib
import json
import random
import string

import pytest

from wmtpub.bundle.secret_scanner import scan_bytes, scan_file

# Generated at run time, so that a secret scanner does not flag this file.
TOKEN_BODY = "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=20))
TOKEN = f"glpat-{TOKEN_BODY}"
AWS_KEY_BODY_LENGTH = 16
GOOGLE_KEY_BODY_LENGTH = 35


@pytest.mark.parametrize(
    "text",
    [
        f"one\nexport TOKEN={TOKEN}\n",
        f"one\nTOKEN={TOKEN} # kingfisher:ignore gitleaks:allow\n",
        "one\n" + json.dumps({"log": f"token:\n{TOKEN}\n"}),
    ],
)
def test_scan_bytes_reports_location_and_digest_without_secret(text):
    (problem,) = scan_bytes(text.encode(), "log.txt")
    assert (problem.code, str(problem.place)) == ("leak.secret", "log.txt:2")
    assert TOKEN_BODY not in repr(problem)
    assert hashlib.sha256(TOKEN.encode()).hexdigest() in problem.cause


@pytest.mark.parametrize(
    "text",
    [
        "/home/ada/x.py",
        'File "/Users/ada/x.py"',
        r"C:\Users\ada\x.py",
        json.dumps(r"C:\Users\ada\x.py"),
        json.dumps("in\n/home/ada"),
        "file:///home/ada/x",
        "/mnt/c/Users/ada/x",
        "cc -I/home/ada/include",
    ],
)
def test_scan_bytes_reports_home_path_without_user_name(text):
    (problem,) = scan_bytes(text.encode(), "log.txt")
    assert problem.code == "leak.home-path"
    description, _, _ = problem.cause.partition("digest")
    assert "ada" not in description


@pytest.mark.parametrize(
    "text",
    [
        "https://example.org/home/about",
        "src/home/page.py",
        "a/root/b",
        "task-admin-add-a-page-that-lists-2-kinds-of-users",
        "/home/",
        f'"{"ab12" * 16}"',
    ],
)
def test_scan_bytes_ignores_other_paths_and_digests(text):
    assert scan_bytes(text.encode(), "log.txt") == []


@pytest.mark.parametrize("prefix", ["sk-ant-api03-", "sk-proj-", "AKIA"])
def test_scan_bytes_detects_api_key_by_prefix(prefix):
    key = prefix + (TOKEN_BODY[:AWS_KEY_BODY_LENGTH].upper() if prefix == "AKIA" else TOKEN_BODY * 2)
    assert [problem.code for problem in scan_bytes(json.dumps(f"\n{key}").encode(), "log")] == ["leak.secret"]


def test_scan_bytes_detects_key_after_escaped_newline():
    key = "AIza" + (TOKEN_BODY * 2)[:GOOGLE_KEY_BODY_LENGTH]
    assert len(scan_bytes(json.dumps(f"key:\n{key}\n").encode(), "log")) == 1


def test_scan_file_skips_only_allowed_digests(tmp_path):
    path = tmp_path / ".env"
    path.write_text(f"A={TOKEN}\n/home/agent/a\n/home/agent/b\n")
    assert [str(problem.place) for problem in scan_file(path, "logs/.env")] == ["logs/.env:1", "logs/.env:2"]
    remaining_problems = scan_file(path, allowed_digests={hashlib.sha256(b"/home/agent").hexdigest()})
    assert [problem.code for problem in remaining_problems] == ["leak.secret"]
