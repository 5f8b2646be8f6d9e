"""Layouts of Aider's benchmarks that the real results do not cover."""

from tests.support.imports import CheckedImport, write_file


def test_polyglot_exercises_are_distinguished_by_language(tmp_path):
    results_by_language = {
        "go": {"tests_outcomes": [False, True]},
        "rust": {"tests_outcomes": [True]},
        "cpp": {"exception": "x"},
    }
    for language, result in results_by_language.items():
        exercise_directory = tmp_path / "run" / language / "exercises/practice/bowling"
        write_file(exercise_directory / ".aider.results.json", result)
        write_file(exercise_directory / "tsconfig.json", "// not JSON")
    checked_import = CheckedImport(tmp_path, family="language")
    assert [(row.family, row.status) for row in checked_import.get_rows("run")] == [
        ("cpp", "missing"),
        ("go", "scored"),
        ("rust", "scored"),
    ]
    [rust_row] = [row for row in checked_import.get_rows() if row.family == "rust"]
    assert rust_row.evaluation.fields["checks"] == {"by_try_1": True, "by_try_2": True}
