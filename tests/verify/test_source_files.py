"""`verify --sources`, which compares a bundle with the files that it imported or withheld."""

from tests.support.artifacts import WITHHELD_TRANSCRIPT
from tests.support.forgery import MutableStudy, collect_problem_codes
from wmtpub import api


def test_verify_matches_withheld_file_by_digest(bundle_directory, tmp_path):
    source_directory = tmp_path / "sources"
    source_directory.mkdir()
    assert collect_problem_codes(bundle_directory, sources=source_directory) == {"sources.none"}
    (source_directory / "any-name").write_bytes(WITHHELD_TRANSCRIPT)
    _, withheld_files_line = api.verify(bundle_directory, sources=source_directory).hashed
    assert "1 of 1 withheld file" in withheld_files_line


def test_verify_rejects_directory_without_imported_source(table_path, tmp_path):
    bundle_path = api.import_results(table_path, tmp_path / "bundle").path
    (tmp_path / "empty").mkdir()
    assert api.verify(bundle_path, sources=table_path.parent)
    assert not api.verify(bundle_path, sources=tmp_path / "empty")


def test_verify_detects_resealed_score_only_with_sources(table_path, tmp_path):
    study = MutableStudy.from_import(table_path)
    assert collect_problem_codes(study.seal_bundle(tmp_path / "original"), sources=table_path.parent) == set()

    study.find_record("evaluation").fields["score"] = 99
    forged_bundle = study.seal_bundle(tmp_path / "forged")
    assert collect_problem_codes(forged_bundle) == set()
    assert collect_problem_codes(forged_bundle, sources=table_path.parent) == {"sources.differ"}


def test_verify_detects_extra_record_only_with_sources(table_path, tmp_path):
    study = MutableStudy.from_import(table_path)
    study.insert_record_copy(study.records[-1], study.find_record("attempt"), kind="retry", state="unknown")
    forged_bundle = study.seal_bundle(tmp_path / "forged")
    assert api.verify(forged_bundle).valid
    cause = api.verify(forged_bundle, sources=table_path.parent).problems[0].cause
    assert cause.startswith("record count mismatch: expected")
