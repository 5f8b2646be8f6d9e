"""Import of JUnit XML."""

import subprocess
import sys

import pytest

from tests.support.imports import (
    CheckedImport,
    collect_import_problem_codes,
    collect_import_problems,
    write_file,
)


def build_report(**content_by_test):
    case_elements = "".join(
        f'<testcase classname="k" name="{name}" time="0.5">{content}</testcase>'
        for name, content in content_by_test.items()
    )
    return f"<testsuites><testsuite>{case_elements}</testsuite></testsuites>"


def test_each_test_case_is_a_task(tmp_path):
    write_file(tmp_path / "old.xml", build_report(a="", b="<failure/>", c="<error/>", d="<skipped/>"))
    write_file(tmp_path / "new.xml", build_report(a="", b=""))
    checked_import = CheckedImport(tmp_path)
    assert checked_import.get_scores("old") == [100, 0, "missing", "missing"]
    assert checked_import.count_passes("new") == (2, 4)


def test_truncated_report_is_reported_as_damaged(tmp_path):
    write_file(tmp_path / "old.xml", build_report(a=""))
    write_file(tmp_path / "new.xml", build_report(a="").removesuffix("</testsuites>"))
    assert collect_import_problem_codes(tmp_path)[0] == "import.damaged"


def test_pytest_report_is_imported(tmp_path):
    test_source = "import pytest\n@pytest.mark.parametrize('n', [1, 2, 3])\ndef test_odd(n): assert n % 2\n"
    write_file(tmp_path / "test_x.py", test_source)
    command = [sys.executable, "-m", "pytest", "test_x.py", "--junitxml=agent.xml"]
    subprocess.run(command, cwd=tmp_path, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, capture_output=True)
    assert CheckedImport(tmp_path / "agent.xml").get_scores("agent") == [100, 0, 100]


@pytest.fixture
def split_run_directory(tmp_path):
    write_file(tmp_path / "runs/m/first.xml", build_report(a="", b="<failure/>"))
    write_file(tmp_path / "runs/m/second.xml", build_report(c="", d="<skipped/>"))
    return tmp_path / "runs"


def test_disjoint_files_are_one_run(split_run_directory):
    assert CheckedImport(split_run_directory).count_passes("m") == (2, 4)


def test_files_option_imports_each_file_as_a_task(split_run_directory):
    rows = CheckedImport(split_run_directory, plan={"junit": "files"}).get_rows("m")
    assert [(row.slot.task, row.score, len(row.evaluation.fields["checks"])) for row in rows] == [
        ("first", 0, 2),
        ("second", 100, 1),
    ]


@pytest.mark.parametrize(
    ("report", "expected_cause"),
    [
        ("<testsuite><testcase/></testsuite>", "`name` of `testcase`: expected a string"),
        ('<testsuite><testcase name="a" time="x"/></testsuite>', "expected seconds, got 'x'"),
        ('<?xml version="1.0" encoding="other"?><testsuite/>', "unsupported XML encoding"),
        ("<testsuite>" * 5000 + "</testsuite>" * 5000, "nested too deeply"),
    ],
    ids=["name", "time", "encoding", "depth"],
)
def test_invalid_report_is_malformed(tmp_path, report, expected_cause):
    [problem] = collect_import_problems(write_file(tmp_path / "agent.xml", report))
    assert problem.code == "import.malformed"
    assert expected_cause in problem.cause
