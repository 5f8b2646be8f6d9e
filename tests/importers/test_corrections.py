"""`verify --sources` on bundles whose notices or importers have changed since they were written."""

import re
from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

import pytest

from tests.support.corpus import load_entry
from tests.support.forgery import MutableStudy
from tests.support.imports import write_file
from wmtpub import api
from wmtpub.bundle.ledger import Ledger
from wmtpub.importers import corrections
from wmtpub.importers.context import ImportContext
from wmtpub.importers.corrections import Correction
from wmtpub.importers.raw_json import SourceParseError
from wmtpub.model import record_types
from wmtpub.model.enums import AttemptState
from wmtpub.verify.bundle import verify_bundle

TOTALS_ROWS_CORRECTION = Correction("totals-rows", "1.1", ("table",), "a totals row was counted as a task")
ZERO_SCORES_CORRECTION = Correction(
    "zero-scores", "1.2", ("table",), "an error cell was read as a score of 0"
)
HALVED_SCORES_CORRECTION = Correction("halved-scores", "1.2", (), "scores were doubled")
REJECTION_CORRECTION = Correction("new-rejection", "1.2", ("table",), "an ambiguous table was accepted")
NO_OP_CORRECTION = Correction("without-effect", "1.2", ("table",), "a task named `absent` was counted")

TABLE = "candidate,task,score\na,t,0\na,u,40\na,Total,20\nb,t,60\nb,u,80\nb,Total,70\n"
RETRY_TABLE = "candidate,task,score,status\na,t,,invalid\na,t,,invalid\na,t,50,\nb,t,60,\n"


@pytest.fixture
def register_corrections(monkeypatch):
    """Return a function that replaces the registry, and makes the importers implement its corrections."""
    add_attempt = ImportContext.add

    def add_corrected_attempt(context, run, attempt, count=1):
        def is_enabled(correction):
            return correction in corrections.CORRECTIONS and context.is_corrected(correction)

        if is_enabled(REJECTION_CORRECTION):
            raise SourceParseError("the table is ambiguous")
        if is_enabled(NO_OP_CORRECTION) and attempt.task == "absent":
            return
        if attempt.task.lower() in ("total", "average", "mean") and is_enabled(TOTALS_ROWS_CORRECTION):
            return
        if attempt.evaluation["score"] == 0 and is_enabled(ZERO_SCORES_CORRECTION):
            attempt = replace(attempt, evaluation=None, state=AttemptState.INFRASTRUCTURE, repetition=1)
        elif is_enabled(HALVED_SCORES_CORRECTION):
            attempt.evaluation["score"] /= 2
        add_attempt(context, run, attempt, count)

    def replace_registry(*registered_corrections):
        monkeypatch.setattr(corrections, "CORRECTIONS", registered_corrections)
        monkeypatch.setattr(ImportContext, "add", add_corrected_attempt)

    return replace_registry


def import_table(directory, table_text):
    """Import `table_text`, and return `directory`, which then contains `bundle` and `sources`."""
    api.import_results(write_file(directory / "sources" / "results.csv", table_text), directory / "bundle")
    return directory


def verify_with_sources(directory, bundle_name="bundle"):
    """Verify the bundle `bundle_name` in `directory` against its `sources` subdirectory."""
    return api.verify(directory / bundle_name, sources=directory / "sources")


def load_mutable_study(directory):
    """Return an editable copy of the bundle in `directory`."""
    tournament = verify_bundle(directory / "bundle").tournament
    ledger = Ledger(record for record in tournament.records if record.type != record_types.AGGREGATE)
    return MutableStudy(SimpleNamespace(document=tournament.plan.document, ledger=ledger, files={}))


def verify_forgery(directory, study):
    """Seal `study` in `directory`, assert that only `--sources` rejects it, and return the problem."""
    assert api.verify(study.seal_bundle(directory / "forged")).valid
    report = verify_with_sources(directory, "forged")
    [problem] = report.problems
    assert problem.code == "sources.differ"
    assert not any("correction" in note for note in report.notes)
    return problem


@pytest.fixture
def corpus_directory(tmp_path):
    return load_entry("imports", "dc70851", "misread-table-totals-rows").extract(tmp_path)


def test_corrections_of_a_release_are_adjacent():
    releases = [
        release for release, _ in groupby(correction.release for correction in corrections.CORRECTIONS)
    ]
    assert len(releases) == len(set(releases))


def test_correction_names_are_unique():
    assert len({correction.name for correction in corrections.CORRECTIONS}) == len(corrections.CORRECTIONS)


def test_stored_bundle_stays_valid_with_a_note_on_the_correction(corpus_directory, register_corrections):
    register_corrections(TOTALS_ROWS_CORRECTION, NO_OP_CORRECTION)

    report = verify_with_sources(corpus_directory)

    assert report.problems == []
    assert [note for note in report.notes if "import" in note] == [
        "the bundle was imported without the correction `totals-rows` of wmtpub 1.1: "
        "a totals row was counted as a task",
        "importing the sources with this release would remove 120 rows",
    ]


def test_forged_score_is_rejected_when_a_correction_applies(corpus_directory, register_corrections):
    register_corrections(TOTALS_ROWS_CORRECTION)
    study = load_mutable_study(corpus_directory)
    evaluation = study.find_records(record_types.EVALUATION)[-1]
    true_score = evaluation.fields["score"]
    evaluation.fields["score"] = 0.25

    problem = verify_forgery(corpus_directory, study)

    assert problem.cause == f"evaluation `score` mismatch: expected {true_score} from the sources, got 0.25"


def test_unregistered_importer_change_fails_verification(corpus_directory, register_corrections, monkeypatch):
    register_corrections(TOTALS_ROWS_CORRECTION)
    monkeypatch.setattr(ImportContext, "is_corrected", lambda context, correction: True)

    assert {problem.code for problem in verify_with_sources(corpus_directory).problems} == {"sources.differ"}


def test_bundle_of_an_intermediate_release_gets_notes_on_later_corrections_only(
    tmp_path, register_corrections
):
    register_corrections(TOTALS_ROWS_CORRECTION)
    import_table(tmp_path, TABLE)
    assert not any("correction" in note for note in verify_with_sources(tmp_path).notes)
    register_corrections(TOTALS_ROWS_CORRECTION, ZERO_SCORES_CORRECTION, HALVED_SCORES_CORRECTION)

    report = verify_with_sources(tmp_path)

    assert report.problems == []
    notes = "\n".join(report.notes)
    assert re.findall(r"correction `(.*?)`", notes) == ["halved-scores", "zero-scores"]
    assert "would change 1 row from scored to invalid; change 3 scores of a, b" in notes


def test_set_of_corrections_that_no_release_had_is_rejected(tmp_path, register_corrections):
    register_corrections(ZERO_SCORES_CORRECTION)
    import_table(tmp_path, TABLE)
    register_corrections(TOTALS_ROWS_CORRECTION, ZERO_SCORES_CORRECTION)

    assert {problem.code for problem in verify_with_sources(tmp_path).problems} == {"sources.differ"}


def test_bundle_stays_valid_if_a_correction_now_rejects_its_sources(tmp_path, register_corrections):
    import_table(tmp_path, TABLE)
    register_corrections(REJECTION_CORRECTION)

    report = verify_with_sources(tmp_path)

    assert report.problems == []
    assert "this release would reject the sources: the table is ambiguous [import.malformed]" in report.notes


def test_forged_number_in_a_notice_is_rejected(tmp_path):
    study = load_mutable_study(import_table(tmp_path, RETRY_TABLE))
    notice = study.find_record(record_types.NOTICE)
    notice.fields["text"] = notice.fields["text"].replace("2 further", "12 further")

    assert verify_forgery(tmp_path, study).cause.startswith("notice `text` mismatch")


@pytest.mark.parametrize(
    "forged_text",
    [
        "Counted 0 rows with no outcome and no status as missing (rule 2).",
        "Counted 2 000 rows with no outcome and no status as missing.",
    ],
)
def test_extra_number_in_a_notice_is_rejected(tmp_path, forged_text):
    study = load_mutable_study(import_table(tmp_path, "candidate,task,passed\na,t,1\na,u,\na,v,\n"))
    study.find_record(record_types.NOTICE, code="blank").fields["text"] = forged_text

    assert verify_forgery(tmp_path, study).cause.startswith("notice `text` mismatch")


def test_notice_on_another_candidate_is_rejected(tmp_path):
    study = load_mutable_study(import_table(tmp_path, RETRY_TABLE))
    notice = study.find_record(record_types.NOTICE)
    notice.parents = (notice.parents[0], study.find_record(record_types.CANDIDATE, id="b"))

    assert verify_forgery(tmp_path, study).cause.startswith("parent line mismatch")


def test_dropped_notice_is_rejected(tmp_path):
    study = load_mutable_study(import_table(tmp_path, RETRY_TABLE))
    study.remove_records(study.find_record(record_types.NOTICE))

    assert verify_forgery(tmp_path, study).cause.startswith('record type mismatch: expected "notice"')


def test_added_notice_is_rejected(tmp_path):
    study = load_mutable_study(import_table(tmp_path, RETRY_TABLE))
    study.insert_record_copy(study.records[-1], study.find_record(record_types.NOTICE))

    assert verify_forgery(tmp_path, study).cause.startswith("record count mismatch")


def test_forged_score_after_a_reworded_notice_is_rejected(tmp_path):
    study = load_mutable_study(import_table(tmp_path, RETRY_TABLE))
    study.find_record(record_types.NOTICE).fields["text"] = "For 1 assignment there were 2 retries."
    study.seal_bundle(tmp_path / "reworded")
    assert verify_with_sources(tmp_path, "reworded").problems == []
    study.find_record(record_types.EVALUATION).fields["score"] = 99

    assert verify_forgery(tmp_path, study).cause.startswith("evaluation `score` mismatch")
