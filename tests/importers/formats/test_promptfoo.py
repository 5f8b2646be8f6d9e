"""Versions of promptfoo's output that the real results do not cover."""

from tests.support.imports import CheckedImport, write_file


def test_version_2_provider_error_is_a_missing_row(tmp_path):
    common_fields = {
        "provider": {"id": "https://user:PRIVATE@host/v1?key=PRIVATE"},
        "prompt": {"raw": "x y", "display": "x y"},
    }
    results = [
        common_fields | {"vars": {"n": 1}, "success": True},
        common_fields | {"vars": {"n": 2}, "success": False, "error": "500"},
    ]
    output = {"results": {"version": 2, "results": results, "stats": {}}}
    checked_import = CheckedImport(write_file(tmp_path / "out.json", output))
    assert checked_import.candidates == ["host"]
    assert checked_import.count_statuses("host") == {"passed": 1, "missing": 1}
