"""Admission of tasks, in containers."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.live import check_record, copy_task_with_edits, load_example_task, run_mock_attempt
from wmtpub.errors import EvidenceError, InputError
from wmtpub.study.task_definition import load_task

pytestmark = pytest.mark.live

STUDY_YAML = """
title: Admission
candidates: {a: {route: r, agent: {command: "true"}}, b: {route: r, agent: {command: "true"}}}
routes: {r: {provider: script, url: "http://127.0.0.1:1", api: openai, model: m}}
banks: [{tasks: "*"}]
"""
HANGING_EDIT_COMMAND = "echo 'import time; time.sleep(60)' >> bookings.py"
MINIMAL_TASK_EDITS = {"task.toml": "[metadata.wmtpub]\ngrading = 'patch'\n"}


def build_test_script(condition):
    return f"#!/bin/bash\nif {condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n"


VALID_TEST_SCRIPT = build_test_script(
    "python3 -c 'from bookings import *; assert merge([(1, 9), (2, 3)]) == [(1, 9)]'"
)


@pytest.fixture
def run_admit(engine, run_cli, tmp_path):
    def admit_edited_task(edits, profile="scores"):
        copy_task_with_edits(tmp_path / "tasks", edits)
        (tmp_path / "study.yaml").write_text(f"{STUDY_YAML}profile: {profile}\n")
        return run_cli("admit", tmp_path)

    return admit_edited_task


def test_admit_gives_tier_2_to_task_with_all_evidence(run_admit):
    result = run_admit({}, "reference")
    assert result.exit_code == 0, result.stderr
    _header, task_row, *_ = result.stdout.split("\n")
    assert task_row.split() == ["merge-bookings", "admitted", "detected", "2", "3/3", "3/3", "2/2", "1/1"]


@pytest.mark.parametrize(("profile", "expected_status"), [("scores", 0), ("reference", 1)])
def test_admit_requires_tier_2_evidence_only_for_reference_profile(run_admit, profile, expected_status):
    result = run_admit(MINIMAL_TASK_EDITS | {"tests/test.sh": VALID_TEST_SCRIPT}, profile)
    assert result.exit_code == expected_status
    assert "unaffected, mutant, alternative" in result.stderr


def build_metadata_edit(line):
    return {"task.toml": MINIMAL_TASK_EDITS["task.toml"] + line + "\n"}


def build_dockerfile_edit(line):
    return {"environment/Dockerfile": lambda text: f"{text}{line}\n"}


SOLUTION_SOURCE = (
    "def merge(given):\n    ordered = sorted(given)\n    earliest = ordered[:1]\n    return list(earliest)\n"
)
EDITS_BY_REJECTION_CAUSE = {
    "the tests pass an empty patch": {"tests/test.sh": build_test_script("true")},
    "the tests reject a valid alternative (alternative: reward 0)": {
        "tests/test.sh": build_test_script("grep -q 'max(busy' bookings.py"),
        **build_metadata_edit("alternatives = ['checks/alternative.patch']"),
    },
    "the tests pass a mutant": build_metadata_edit("mutants = ['checks/mutant-*.patch']"),
    "the tests pass an exploit": build_metadata_edit("exploits = ['checks/exploit.sh']"),
    "the tests still pass once the oracle is undone": {
        "tests/test.sh": build_test_script(
            "{ grep -q sorted bookings.py || [ -e /tmp/ok ]; } && touch /tmp/ok"
        )
    },
    "the oracle does not pass (reward 0, after the solution ended with status 1)": {
        "solution/solve.sh": "#!/bin/bash\nset -e\ntouch /usr/lib/needs-root\n"
    },
    "the oracle does not pass (the task has no solution/solve.sh)": {"solution/solve.sh": None},
    "tests/test.sh is in the agent's image, at /usr/share/copy": {
        "environment/copy": VALID_TEST_SCRIPT,
        **build_dockerfile_edit("COPY copy /usr/share/copy"),
    },
    "bookings.py already holds 4 of the oracle's 4 new lines": {
        "solution/bookings.py": SOLUTION_SOURCE,
        "environment/app/bookings.py": "".join(f"# {line}\n" for line in SOLUTION_SOURCE.split("\n")),
        "solution/solve.sh": "#!/bin/bash\ncat /solution/bookings.py >> bookings.py\n",
    },
}


@pytest.mark.parametrize("cause", EDITS_BY_REJECTION_CAUSE)
def test_admit_rejects_defective_task_with_cause(run_admit, cause):
    result = run_admit(
        MINIMAL_TASK_EDITS | {"tests/test.sh": VALID_TEST_SCRIPT} | EDITS_BY_REJECTION_CAUSE[cause]
    )
    assert result.exit_code == 1
    assert "rejected" in result.stdout
    assert cause in result.stderr


def test_admit_task_rejects_mutant_that_does_not_apply(executor, tmp_path):
    directory = copy_task_with_edits(
        tmp_path, {"checks/mutant-sorts-in-place.patch": lambda text: text.replace("busy", "idle")}
    )
    with pytest.raises(InputError, match=r"mutant-sorts-in-place.patch: .*expected exit status 0, got 1"):
        executor.admit_task(load_task(directory))


def test_admit_task_detects_credentials_generated_by_dockerfile(executor, tmp_path):
    directory = copy_task_with_edits(
        tmp_path, build_dockerfile_edit("RUN echo .env > .gitignore; echo A=b > .env")
    )
    with pytest.raises(EvidenceError, match=r"/app/\.env"):
        executor.admit_task(load_task(directory))


def test_build_task_manifest_names_failing_dockerfile(executor, tmp_path):
    with pytest.raises(InputError, match=r"environment/Dockerfile: .*no-such-program"):
        executor.build_task_manifest(
            load_task(copy_task_with_edits(tmp_path, build_dockerfile_edit("RUN no-such-program")))
        )


def test_grade_patch_scores_hanging_patch_zero(executor, tmp_path):
    short_timeout_edits = {"task.toml": lambda text: text.replace("timeout_sec = 60", "timeout_sec = 2")}
    task = load_task(copy_task_with_edits(tmp_path, short_timeout_edits))
    output, _ = run_mock_attempt(executor, task, HANGING_EDIT_COMMAND)
    evaluation, _ = executor.grade_patch(task, output.files)
    assert evaluation["groups"] == {"merging": 0, "input": 0}
    assert evaluation["measures"] == {"ungraded": "stopped-by-seconds"}


def test_grade_patch_reports_broken_evaluator(executor, tmp_path):
    output, _ = run_mock_attempt(executor, load_example_task(), HANGING_EDIT_COMMAND)
    broken_task = load_task(copy_task_with_edits(tmp_path, {"tests/test.sh": "#!/bin/bash\nexit 1\n"}))
    evaluation, _ = executor.grade_patch(broken_task, output.files)
    assert evaluation == {
        "evaluator": executor.build_task_manifest(broken_task)["digests"]["evaluator"],
        "fault": "no-reward",
    }


@pytest.fixture(scope="module")
def harbor_template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("harbor")
    pip_options = [
        "--quiet",
        "--no-deps",
        "--python-version=3.12",
        "--only-binary=:all:",
        f"--dest={directory}",
    ]
    subprocess.run([sys.executable, "-m", "pip", "download", *pip_options, "harbor==0.25.*"], check=True)
    with zipfile.ZipFile(next(directory.glob("*.whl"))) as wheel:
        wheel.extractall(directory, [name for name in wheel.namelist() if "/template-task/" in name])
    return directory / "harbor" / "cli" / "template-task"


@pytest.mark.parametrize("verifier_mode", ["shared", "separate"])
def test_harbor_template_task_is_supported(executor, harbor_template, tmp_path, verifier_mode):
    directory = shutil.copytree(harbor_template, tmp_path / "hello")
    # The engine may be unable to pull Ubuntu. Like Ubuntu, this image has neither Python nor Git.
    minimal_base_image = (
        "FROM debian:bookworm-slim\nRUN rm -rf /usr/bin/python3* /usr/lib/python3* /usr/bin/git"
    )
    for dockerfile in (directory / "environment/Dockerfile", directory / "tests/Dockerfile"):
        dockerfile.write_text(dockerfile.read_text().replace("FROM ubuntu:24.04", minimal_base_image))
    appended_texts = {
        "instruction.md": "Write `hello` in hello.txt.",
        "solution/solve.sh": "\necho hello > hello.txt\n",
        "tests/test.sh": "\n" + build_test_script("grep -qx hello /app/hello.txt"),
    }
    for name, text in appended_texts.items():
        (directory / name).write_text((directory / name).read_text() + text)
    if verifier_mode == "separate":  # as `harbor task init` writes it
        task_toml = (directory / "task.toml").read_text()
        task_toml = task_toml.replace("[verifier]", "[verifier]\nenvironment_mode = 'separate'")
        (directory / "task.toml").write_text("artifacts = ['/app/hello.txt']\n" + task_toml)

    task = load_task(directory)
    admission, _ = executor.admit_task(task)
    check_record("admission", admission)
    checks_and_results = {(run["check"], run["passed"]) for run in admission["runs"]}
    assert checks_and_results == {
        ("base", False),
        ("revert", False),
        ("oracle", True),
        ("isolation", True),
        ("workspace", True),
    }
    digests = executor.build_task_manifest(task)["digests"]
    assert (digests["image"] == digests["evaluator_image"]) == (verifier_mode == "shared")
    for file_content, expected_reward in (("hello", 1), ("goodbye", 0)):
        output, _ = run_mock_attempt(executor, task, f"git status --short && echo {file_content} > hello.txt")
        assert output.response["state"] == "completed"
        evaluation, _ = executor.grade_patch(task, output.files)
        assert evaluation["groups"] == {"reward": expected_reward}
