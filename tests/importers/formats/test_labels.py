"""Import of raters' labels."""

import pytest

from tests.support.imports import CheckedImport, write_file


@pytest.mark.parametrize(("blank_count", "expected_licensed"), [(0, True), (1, False)])
def test_rubric_labels_license_a_judge_without_blank_answers(tmp_path, blank_count, expected_licensed):
    lines = ["rater,reference,item,score,severity,acceptable,integrity"]
    for index in range(140):
        label = f"{index % 10},critical,no,yes" if index < 60 else f"{30 + index % 10},none,yes,no"
        judge_label = ",,," if index < blank_count else label
        lines += [f"{rater},yes,p{index},{label}" for rater in ("first", "second")]
        lines.append(f"judge,no,p{index},{judge_label}")
    labels_path = write_file(tmp_path / "labels.csv", "\n".join(lines))
    [judge] = CheckedImport(labels_path).get_analysis_result("raters")["judges"]
    assert judge["licensed"] == expected_licensed
    assert judge["unusable"] == blank_count
    results_path = write_file(tmp_path / "results.csv", "candidate,task,passed\na,t,1")
    combined_import = CheckedImport(labels_path, results_path)
    assert combined_import.candidates == ["a"]
    assert combined_import.get_analysis_result("raters")["judges"] == [judge]
