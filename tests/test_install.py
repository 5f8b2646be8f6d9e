"""The package works outside its checkout, without the runner's libraries."""

import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_DIRECTORY = Path(__file__).parents[1]


@pytest.mark.live
@pytest.mark.parametrize("install_source", ["wheel", "git"])
def test_installed_package_works_without_runner_dependencies(tmp_path, data_directory, install_source):
    def run_command(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    if install_source == "wheel":
        run_command(sys.executable, "-m", "build", "--outdir", "dist", REPOSITORY_DIRECTORY)
    requirement = (
        next(tmp_path.glob("dist/*.whl"))
        if install_source == "wheel"
        else f"git+{REPOSITORY_DIRECTORY.as_uri()}"
    )
    run_command(sys.executable, "-m", "venv", "env")
    pip_options = [
        "--quiet",
        "--no-compile",
        "--only-binary=:all:",
        f"--constraint={REPOSITORY_DIRECTORY / 'constraints.txt'}",
    ]
    run_command("env/bin/pip", "install", *pip_options, requirement)
    assert not {"docker", "ray", "harbor", "aiohttp"} & set(run_command("env/bin/pip", "list").split())
    run_command(
        "env/bin/wmtpub", "import", *sorted((data_directory / "harbor-predev").glob("*/")), "--out", "bundle"
    )
    assert run_command("env/bin/wmtpub", "verify", "bundle").startswith("Valid bundle")
    run_command("env/bin/wmtpub", "build-site", "bundle")
    assert "14.61" in (tmp_path / "public/index.html").read_text()
    run_command("env/bin/wmtpub", "release", "bundle", "--version", "1", "--out", "editions")
    assert run_command("env/bin/wmtpub", "verify", "editions/1").startswith("Valid edition")
