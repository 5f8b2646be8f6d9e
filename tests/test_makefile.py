"""The Makefile selects a supported interpreter, and recreates an environment that does not match it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_DIRECTORY = Path(__file__).parents[1]


@pytest.fixture
def clone_directory(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copyfile(REPOSITORY_DIRECTORY / name, tmp_path / name)
    return tmp_path


def write_script(path, script_body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script_body}\n")
    path.chmod(0o755)
    return path


def run_make(clone_directory, target, python_path):
    """Dry-run `target` in `clone_directory` with `python_path`, and no variable of a parent `make`."""
    return subprocess.run(
        ["make", "--dry-run", target, f"PYTHON={python_path}"],
        cwd=clone_directory,
        env={"PATH": os.environ["PATH"]},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.parametrize("target", ["demo", "test"])
def test_make_reports_unsupported_python_in_one_line(clone_directory, target):
    python_path = write_script(
        clone_directory / "old-python",
        f"""[ "$1" = -V ] && echo Python 3.13.0 && exit
exec "{sys.executable}" -c "import sys; sys.version_info = (3, 13, 0); $2"
""",
    )
    result = run_make(clone_directory, target, python_path)
    [error_line] = result.stdout.splitlines()
    assert result.returncode != 0
    assert "needs Python 3.14 or later" in error_line
    assert "is 3.13.0" in error_line


def test_make_reports_missing_python_in_one_line(clone_directory):
    [error_line] = run_make(clone_directory, "demo", clone_directory / "missing").stdout.splitlines()
    assert "is not available" in error_line


def test_make_accepts_pyenv_shim_without_pinned_version(clone_directory):
    shim_path = write_script(
        clone_directory / "shim", f'[ -f .python-version ] && exit 1\nexec "{sys.executable}" "$@"'
    )
    assert run_make(clone_directory, "demo", shim_path).returncode == 0


@pytest.mark.parametrize(
    ("venv_python_script", "is_recreated"),
    [(f'exec "{sys.executable}" "$@"', False), ("echo '(3, 11) '", True), (None, True)],
    ids=["same-version", "older-version", "missing-interpreter"],
)
def test_make_recreates_only_stale_environment(clone_directory, venv_python_script, is_recreated):
    (clone_directory / ".venv").mkdir()
    (clone_directory / ".venv/pyvenv.cfg").touch()
    (clone_directory / ".venv/base.stamp").touch()
    if venv_python_script:
        write_script(clone_directory / ".venv/bin/python", venv_python_script)
    output = run_make(clone_directory, "demo", sys.executable).stdout
    assert ("-m venv --clear .venv" in output) == is_recreated
    assert ("pip install" in output) == is_recreated
    assert "No such file" not in output
    assert "not found" not in output
