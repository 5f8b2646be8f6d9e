"""The documentation's commands run, its links resolve, and its reference pages are current."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tests.support.cluster import require_ray
from tools import reference
from wmtpub.cli import main

REPOSITORY_DIRECTORY = Path(__file__).parents[1]
PAGE_PATHS = [REPOSITORY_DIRECTORY / "README.md", *sorted((REPOSITORY_DIRECTORY / "docs").glob("*.md"))]


def read_code_blocks(page_path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page_path.read_text(), re.MULTILINE | re.DOTALL)


def read_heading_anchors(page_path):
    headings = re.findall(r"^#+ (.*)", page_path.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def run_with_example_files(working_directory, *command):
    for name in ("examples", "bundles", "site"):
        (working_directory / name).symlink_to(REPOSITORY_DIRECTORY / name)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    process = subprocess.run(command, cwd=working_directory, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("page_name", "expected_file"),
    [
        ("choosing", "choice-site/index.html"),
        ("publishing-a-benchmark", "editions/1.0/SHA256SUMS.sig"),
        ("auditing", "my-copy/index.html"),
    ],
)
def test_guide_commands_run_in_order(tmp_path, page_name, expected_file):
    script = "".join(read_code_blocks(REPOSITORY_DIRECTORY / f"docs/{page_name}.md", "sh"))
    run_with_example_files(tmp_path, "sh", "-ec", script)
    assert (tmp_path / expected_file).is_file()


def test_readme_commands_run_on_real_results(tmp_path, data_directory):
    (tmp_path / "jobs").mkdir()
    for name, job_directory in zip("ab", sorted((data_directory / "harbor-predev").glob("*/")), strict=True):
        (tmp_path / "jobs" / name).symlink_to(job_directory)
    _install_script, usage_script, *_ = read_code_blocks(REPOSITORY_DIRECTORY / "README.md", "sh")
    run_with_example_files(tmp_path, "sh", "-ec", usage_script)
    assert "14.61" in (tmp_path / "public/index.html").read_text()


def test_api_example_builds_site(tmp_path):
    run_with_example_files(
        tmp_path, sys.executable, "-c", *read_code_blocks(REPOSITORY_DIRECTORY / "docs/api.md", "python")
    )
    assert (tmp_path / "api-site/index.html").is_file()


def test_documented_commands_use_only_defined_options():
    code_blocks = [block for page_path in PAGE_PATHS for block in read_code_blocks(page_path, "sh")]
    command_lines = [
        line for block in code_blocks for line in block.splitlines() if line.startswith("wmtpub ")
    ]
    assert len(command_lines) > 30
    for line in command_lines:
        _, command_name, *arguments = shlex.split(line, comments=True)
        command = main.get_command(click.Context(main), command_name)
        defined_options = {option for parameter in command.params for option in parameter.opts}
        assert {argument for argument in arguments if argument.startswith("--")} <= defined_options, line


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_relative_links_resolve(page_path):
    markdown_without_code = re.sub(r"```.*?```|`[^`\n]*`", "", page_path.read_text(), flags=re.DOTALL)
    for relative_path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", markdown_without_code):
        target_path = page_path.parent / relative_path if relative_path else page_path
        assert target_path.exists(), relative_path
        if anchor:
            assert anchor in read_heading_anchors(target_path)


def test_reference_pages_are_current():
    require_ray()  # `collect_problem_codes` imports every module
    for path, expected_text in reference.render_pages().items():
        assert path.read_text(encoding="utf-8") == expected_text, "run `make reference`"


def test_problem_codes_are_unique():
    require_ray()
    code_names = [code.name for code in reference.collect_problem_codes()]
    assert sorted(code_names) == sorted(set(code_names))


def test_protocol_page_references_only_defined_problem_codes():
    require_ray()
    code_names = [code.name for code in reference.collect_problem_codes()]
    page_text = (REPOSITORY_DIRECTORY / "docs/protocol.md").read_text()
    assert set(re.findall(r"`([a-z]+\.[a-z-]+)`", page_text)) <= set(code_names)
