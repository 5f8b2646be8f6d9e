import pytest

from tests.support.imports import write_file
from wmtpub import api


@pytest.fixture
def table_path(tmp_path):
    return write_file(tmp_path / "results.csv", "candidate,task,passed\na,t,1\nb,t,0")


@pytest.mark.parametrize(
    ("plan_text", "expected_date"), [("title: T", "2027-01-15"), ("date: 2026-05-20", "2026-05-20")]
)
def test_import_date_defaults_to_source_date_epoch(
    table_path, tmp_path, monkeypatch, plan_text, expected_date
):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1800000000")
    plan_path = write_file(tmp_path / "plan.yaml", plan_text)
    bundle_directory = api.import_results(table_path, tmp_path / "bundle", plan=plan_path).path

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "ignored by verification")
    assert api.load(bundle_directory).tournament.plan.date == expected_date
    assert api.verify(bundle_directory, sources=table_path).valid


def test_import_rejects_invalid_source_date_epoch(table_path, tmp_path, monkeypatch, run_cli):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "yesterday")
    result = run_cli("import", table_path, "--out", tmp_path / "bundle")
    assert result.exit_code == 2
    assert "call.source-date" in result.stderr
