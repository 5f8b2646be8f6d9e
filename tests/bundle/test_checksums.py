import pytest

from wmtpub.bundle.checksums import (
    ManifestChecker,
    ManifestProblemCodes,
    encode_manifest,
    parse_bagit_manifest,
    parse_sha256sum_manifest,
)
from wmtpub.errors import EvidenceError, ProblemCode
from wmtpub.util.digests import compute_sha256
from wmtpub.util.hashing import hash_file

CONTENT = b"line\n"
DIGEST = compute_sha256(CONTENT)
MALFORMED_CODE = ProblemCode("malformed", "")
PROBLEM_CODES = ManifestProblemCodes(
    changed=ProblemCode("changed", ""),
    line_endings=ProblemCode("line-endings", ""),
    missing=ProblemCode("missing", ""),
    unlisted=ProblemCode("unlisted", ""),
    not_regular=ProblemCode("not-regular", ""),
)


def list_codes_and_files(problems):
    return [(problem.code, problem.place.file) for problem in problems]


def test_parsers_invert_encode_manifest():
    digests = {"b/c d": DIGEST, "a": "0" * 64}
    assert parse_bagit_manifest(encode_manifest(digests)) == digests
    assert parse_sha256sum_manifest(encode_manifest(digests), "SUMS", MALFORMED_CODE) == digests


def test_parse_sha256sum_manifest_accepts_binary_mode_and_dot_prefix():
    assert parse_sha256sum_manifest(f"{DIGEST} *./a\r\n".encode(), "SUMS", MALFORMED_CODE) == {"a": DIGEST}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "SUMS:1: malformed line"),
        (f"{DIGEST}  a\n{DIGEST}\tb\n", "SUMS:2: malformed line"),
        (f"{DIGEST}  a\n{DIGEST}  ./a\n", "SUMS:2: duplicate entry for 'a'"),
    ],
    ids=["empty", "tab-separator", "duplicate"],
)
def test_parse_sha256sum_manifest_reports_invalid_line(text, expected_message):
    with pytest.raises(EvidenceError, match=expected_message):
        parse_sha256sum_manifest(text.encode(), "SUMS", MALFORMED_CODE)


def test_check_presence_reports_each_path_once(tmp_path):
    checker = ManifestChecker(tmp_path, dict.fromkeys(["present", "link", "absent"], DIGEST), PROBLEM_CODES)
    problems = checker.check_presence({"present"}, ["link"], required_files=["required"])
    assert list_codes_and_files(problems) == [
        ("not-regular", "link"),
        ("missing", "absent"),
        ("missing", "required"),
    ]


def test_check_unlisted_files_skips_exempt_files(tmp_path):
    checker = ManifestChecker(tmp_path, {"listed": DIGEST}, PROBLEM_CODES)
    problems = checker.check_unlisted_files({"listed", "exempt", "extra"}, ["exempt"])
    assert list_codes_and_files(problems) == [("unlisted", "extra")]


def test_check_digests_distinguishes_line_endings_from_other_changes(tmp_path):
    files = {"unchanged": CONTENT, "converted": b"line\r\n", "edited": b"other\n"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    checker = ManifestChecker(tmp_path, dict.fromkeys(files, DIGEST), PROBLEM_CODES)
    problems = list(checker.check_digests({name: hash_file(tmp_path / name) for name in files}))
    assert list_codes_and_files(problems) == [("line-endings", "converted"), ("changed", "edited")]
    _, changed_file_problem = problems
    assert f"expected {DIGEST}, got {compute_sha256(files['edited'])}" in changed_file_problem.cause
