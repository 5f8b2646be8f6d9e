"""Loading, packaging and validation of a task directory."""

import hashlib
import pickle

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.live import EXAMPLE_DIRECTORY, check_record, copy_task_with_edits, load_example_task
from wmtpub.errors import EvidenceError, InputError
from wmtpub.study.task_definition import load_task


def load_edited_task(directory, edits):
    return load_task(copy_task_with_edits(directory, edits))


def test_example_tasks_load_as_complete_definitions():
    tasks = [load_task(directory) for directory in (EXAMPLE_DIRECTORY / "tasks").iterdir()]
    assert len(tasks) >= 8
    for task in tasks:
        assert {kind for kind, _ in task.variants} == {"alternative", "mutant", "exploit"}
        check_record("task", {"id": task.name, "family": task.name, "role": "r"} | task.record_fields)
        assert pickle.loads(pickle.dumps(task)) == task


def test_load_task_packages_only_the_allowlist(tmp_path):
    ignored_files = [
        "notes.md",
        ".env",
        "environment/app/.git/config",
        "environment/.DS_Store",
        "tests/__pycache__/a.pyc",
    ]
    task = load_edited_task(tmp_path, dict.fromkeys(ignored_files, "x"))
    assert task.files.keys() == load_example_task().files.keys()
    assert task.record_fields == load_example_task().record_fields


@pytest.mark.parametrize(
    ("file_name", "edit", "expected_key"),
    [
        ("environment/app/bookings.py", "x", "source"),
        ("instruction.md", "x", "brief"),
        ("tests/input.txt", "x", "evaluator"),
        ("checks/exploit.sh", "x", "solutions"),
        ("task.toml", lambda text: text.replace("timeout_sec = 300", "timeout_sec = 9"), "contract"),
    ],
)
def test_edit_changes_exactly_one_digest(tmp_path, file_name, edit, expected_key):
    old_digests = load_example_task().record_fields["digests"]
    new_digests = load_edited_task(tmp_path, {file_name: edit}).record_fields["digests"]
    assert [key for key in old_digests if old_digests[key] != new_digests[key]] == [expected_key]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_load_task_normalizes_windows_encodings_and_line_endings(tmp_path, encoding):
    directory = copy_task_with_edits(tmp_path, {})
    for path in (directory / "task.toml", directory / "instruction.md"):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert load_task(directory).record_fields == load_example_task().record_fields


def test_brief_contains_only_the_instruction_and_path_restrictions(tmp_path):
    task = load_edited_task(tmp_path, {"instruction.md": "<!-- harbor-canary GUID 1 -->\n\nFix it.\n"})
    restrictions = "Only changes to these paths count: bookings.py\n\nDo not change these paths: tests\n"
    assert task.brief == "Fix it.\n\n" + restrictions


def test_resolve_limits_prefers_the_study_then_the_task_then_the_default():
    limits = load_example_task().resolve_limits({"cpus": 3})
    assert limits["cpus"] == 3
    assert limits["seconds"] == 300
    assert limits["requests"] == 1000


@pytest.mark.parametrize(
    ("edits", "expected_message"),
    [
        ({"task.toml": None}, "task.toml was not found"),
        ({"task.toml": "a = "}, "invalid or unsupported TOML"),
        ({"task.toml": "[agent]\ntimeout_sec = inf"}, "invalid or unsupported TOML"),
        ({"task.toml": "[metadata.wmtpub]\nmutant = []"}, "'mutant' was unexpected"),
        ({"task.toml": "[metadata.wmtpub]\nmutants = ['../*.patch']"}, r"mutants\[0\]"),
        (
            {"task.toml": "[metadata.wmtpub]\nmutants = ['nowhere/**']"},
            "no .sh, .patch or .diff file matches",
        ),
        ({"task.toml": "[metadata.wmtpub]\nmutants = ['*/m.sh']", "environment/m.sh": "x"}, "agent's image"),
        ({"task.toml": "[agent]\ntimeout_sec = '5m'"}, "agent.timeout_sec"),
        ({"task.toml": "[agent]\nuser = 'root'"}, "requires root"),
        ({"task.toml": "[[steps]]\nname = 'a'"}, "multi-step tasks are not supported"),
        ({"task.toml": "[environment]\ngpus = 1"}, "environment.gpus"),
        ({"task.toml": "[verifier.env]\nKEY = '${KEY}'"}, "host variables are not available"),
        ({"environment/docker-compose.yaml": "x"}, "Compose"),
        ({"tests/test.sh": None}, "test.sh: the file is missing"),
        ({"instruction.md": ""}, "missing or empty"),
        ({"tests/test.sh": "#!/bin/bash\r\ntrue\r\n"}, "expected LF, got CRLF"),
    ],
)
def test_load_task_reports_the_cause_of_an_invalid_task(tmp_path, edits, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_edited_task(tmp_path, edits)


def test_resolve_environment_variables_uses_the_default_and_not_the_host_value(tmp_path, monkeypatch):
    monkeypatch.setenv("MODE", "host")
    task = load_edited_task(tmp_path, {"task.toml": "[environment.env]\nMODE = '${MODE:-quick}'"})
    assert task.resolve_environment_variables(task.environment) == {"MODE": "quick"}


@pytest.mark.parametrize("target", ["../../solution/bookings.py", "../../tests", "nowhere"])
def test_load_task_rejects_a_symlink_out_of_the_environment(tmp_path, target):
    directory = copy_task_with_edits(tmp_path, {})
    (directory / "environment/app/link").symlink_to(target)
    with pytest.raises(InputError, match="symlink to one inside environment"):
        load_task(directory)


def test_load_task_rejects_a_secret_unless_its_digest_is_allowed(tmp_path):
    private_key = rsa.generate_private_key(public_exponent=65537, key_size=2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    edits = {"environment/app/key.pem": private_key.decode(), "environment/.env": "A=b\n"}
    directory = copy_task_with_edits(tmp_path, edits)
    with pytest.raises(EvidenceError) as exception_info:
        load_task(directory)
    # Each cause ends with the digest of the finding.
    digests = [problem.cause.split()[-1] for problem in exception_info.value.problems]
    assert hashlib.sha256(b"A=b\n").hexdigest() in digests
    assert "key.pem" in str(exception_info.value)
    assert "environment/.env" in load_task(directory, allowed_digests=digests).files


def test_read_bytes_rejects_a_file_that_changed_after_packaging(tmp_path):
    task = load_edited_task(tmp_path, {})
    (task.directory / "tests/test.sh").write_text("true")
    with pytest.raises(InputError, match="has changed"):
        task.files["tests/test.sh"].read_bytes()
