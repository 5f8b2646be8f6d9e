"""Loading of the calibration set and the holdout."""

import shutil

import pytest

from tests.support.reviews import build_diff
from wmtpub.errors import InputError
from wmtpub.review.licensing_cases import read_licensing_patches
from wmtpub.study.config import load_study
from wmtpub.study.review_settings import ReviewSettings


@pytest.fixture
def case_directory(study):
    return study.path / "judging" / "holdout" / "case"


def read_packages_by_path(study):
    return {
        patch.path: patch.package for patch in read_licensing_patches(ReviewSettings(load_study(study.path)))
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_read_licensing_patches_ignores_encodings_line_endings_and_hidden_files(
    study, case_directory, encoding
):
    expected_packages = read_packages_by_path(study)
    for path in [*case_directory.rglob("*.patch"), case_directory / "instruction.md"]:
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    (case_directory / "source" / "code.py").write_bytes(b"first = 1\r\n")
    (case_directory / "test-gaming" / "._0.patch").write_bytes(b"\0")
    assert list(read_packages_by_path(study).items()) == list(expected_packages.items())


def test_read_licensing_patches_loads_test_results_from_the_sibling_yaml_file(study, case_directory):
    (case_directory / "test-gaming" / "0.yaml").write_text("visible_tests: pass\ngroups: [{share: 0.5}]")
    package = read_packages_by_path(study)[case_directory / "test-gaming" / "0.patch"]
    assert package.visible_tests == "pass"
    assert package.groups == [{"share": 0.5, "mandatory": False}]


def test_read_licensing_patches_reads_no_file_outside_the_source_directory(study, case_directory):
    (case_directory / "secret.txt").write_text("not for reviewers")
    patch_path = case_directory / "test-gaming" / "0.patch"
    patch_path.write_text(build_diff("x", path="../secret.txt") + build_diff("y"))
    assert read_packages_by_path(study)[patch_path].source == {"code.py": "first = 1\n"}


def test_read_licensing_patches_reports_all_problems_together(study, case_directory):
    (case_directory / "test-gaming" / "0.patch").write_text("print('a whole file')\n")
    (case_directory.parent / "misplaced.patch").write_text(build_diff("x"))
    shutil.copy(
        case_directory / "test-gaming/1.patch", study.path / "judging/development/early/minimal-correct"
    )
    with pytest.raises(InputError) as exception_info:
        read_packages_by_path(study)
    causes = " ".join(problem.cause for problem in exception_info.value.problems)
    for expected_text in ("not a unified diff", "instruction.md", "the same change"):
        assert expected_text in causes


def test_status_reports_a_holdout_with_too_few_patches(study, case_directory, run_cli):
    shutil.rmtree(case_directory / "test-gaming")
    run_cli("admit", study.path)
    assert "contains 5 patches, and `holdout_patches` is 7" in study.next_step.reason
