"""Import of results for a study that wmtpub froze and another harness ran."""

import json
from datetime import datetime, timedelta

import pytest

from tests.support.imports import CheckedImport, collect_import_problem_codes, write_file
from wmtpub.importers import reimport_sources
from wmtpub.model import record_types

STUDY_YAML = """
title: Frozen elsewhere
candidates: {old: {}, new: {}}
banks:
  - {stage: final, tasks: [t, u], repetitions: 2}
"""
AFTER_FREEZE = "2999-01-01T00:00:00Z"
BEFORE_FREEZE = "2001-01-01T00:00:00Z"


@pytest.fixture(scope="module")
def study_directory(tmp_path_factory, run_cli):
    directory = write_file(tmp_path_factory.mktemp("study") / "study.yaml", STUDY_YAML).parent
    result = run_cli("freeze", directory)
    assert result.exit_code == 0, result.output
    return directory


def write_results(directory, *rows):
    """Write a table of `rows` to `directory`, and return its path."""
    return write_file(
        directory / "results.csv", "\n".join(["candidate,task,repetition,passed,started", *rows])
    )


def compute_naive_time_after_freeze(study_directory, hours):
    """Return the UTC time `hours` after the freeze of `study_directory`, without its zone."""
    records = map(json.loads, (study_directory / "state/ledger.jsonl").read_bytes().splitlines())
    freeze_record = next(record for record in records if record["type"] == "freeze")
    return datetime.fromisoformat(freeze_record["at"]).replace(tzinfo=None) + timedelta(hours=hours)


def assert_import_is_repeatable(checked_import, source_directory):
    """Assert that importing `source_directory` again gives the ledger of `checked_import`."""
    reimport_result = reimport_sources(
        checked_import.import_result.plan, checked_import.tournament.records, source_directory
    )
    assert reimport_result.ledger.head == checked_import.import_result.ledger.head


@pytest.mark.parametrize(
    ("start_time", "registration"),
    [(AFTER_FREEZE, "frozen"), (BEFORE_FREEZE, "retrospective"), ("", "retrospective")],
)
def test_registration_is_frozen_only_if_every_result_follows_the_freeze(
    study_directory, tmp_path, start_time, registration
):
    table_path = write_results(tmp_path, f"old,t,2,1,{AFTER_FREEZE}", f"new,t,1,0,{start_time}")
    checked_import = CheckedImport(table_path, plan=study_directory / "study.yaml")
    assert checked_import.tournament.registration == registration
    assert checked_import.count_statuses() == {"passed": 1, "scored": 1, "missing": 6}
    assert [row.slot.repetition for row in checked_import.get_rows() if row.passed] == [2]


@pytest.mark.parametrize(
    "rows",
    [["other,t,1,1,"], ["old,v,1,1,"], ["old,t,1,1,", "old,t,2,1,", "old,t,3,1,"]],
    ids=["candidate", "task", "repetition"],
)
def test_unassigned_result_is_rejected(study_directory, tmp_path, rows):
    table_path = write_results(tmp_path, *rows)
    assert collect_import_problem_codes(table_path, plan=study_directory) == ["import.not-in-study"]


def test_option_cannot_override_the_frozen_plan(study_directory, tmp_path):
    table_path = write_results(tmp_path, "old,t,1,1,")
    assert collect_import_problem_codes(table_path, plan=study_directory, family="task") == [
        "import.frozen-option"
    ]


def test_directory_without_a_freeze_is_rejected_as_a_plan(tmp_path):
    table_path = write_results(tmp_path, "old,t,1,1,")
    assert collect_import_problem_codes(table_path, plan=tmp_path) == ["import.not-frozen"]


def test_plan_maps_source_names_to_frozen_candidates(study_directory, tmp_path):
    plan = {"study": str(study_directory), "candidates": {"old": ["v1"]}}
    checked_import = CheckedImport(write_results(tmp_path, f"v1,t,1,1,{AFTER_FREEZE}"), plan=plan)
    assert checked_import.count_passes("old") == (1, 4)
    assert_import_is_repeatable(checked_import, tmp_path)


@pytest.mark.parametrize(
    ("hours", "zone_suffix", "plan_settings", "registration"),
    [
        (2, "", {}, "retrospective"),  # in Tokyo this is seven hours before the freeze
        (14, "", {}, "retrospective"),
        (14.1, "", {}, "frozen"),
        (2, "Z", {}, "frozen"),
        (2, " UTC", {}, "frozen"),
        (2, "", {"utc_offset": 0}, "frozen"),
        (2, "", {"utc_offset": 9}, "retrospective"),
        (-2, "", {"utc_offset": -3.5}, "frozen"),
        (2, "Z", {"utc_offset": 9}, "frozen"),
    ],
)
def test_time_without_zone_is_read_as_the_earliest_possible(
    study_directory, tmp_path, hours, zone_suffix, plan_settings, registration
):
    start_time = compute_naive_time_after_freeze(study_directory, hours).isoformat()
    table_path = write_results(tmp_path, f"old,t,1,1,{start_time}{zone_suffix}")
    checked_import = CheckedImport(table_path, plan={"study": str(study_directory), **plan_settings})
    assert checked_import.tournament.registration == registration
    assert ("1 attempt dated before the freeze" in checked_import.notes) == (registration != "frozen")
    assert ("utc_offset" in checked_import.notes) == (not zone_suffix and not plan_settings)
    assert_import_is_repeatable(checked_import, tmp_path)


def test_spreadsheet_day_number_has_no_zone(study_directory, tmp_path):
    start_time = compute_naive_time_after_freeze(study_directory, hours=2)
    day_number = (start_time - datetime(1899, 12, 30)) / timedelta(days=1)
    checked_import = CheckedImport(write_results(tmp_path, f"old,t,1,1,{day_number}"), plan=study_directory)
    assert checked_import.tournament.registration == "retrospective"


def test_notes_give_undated_attempts_as_the_reason_for_retrospective(study_directory, tmp_path):
    checked_import = CheckedImport(write_results(tmp_path, "old,t,1,1,"), plan=study_directory)
    assert "1 attempt with no start time" in checked_import.notes


def test_screening_result_does_not_fill_a_final_row(study_directory, tmp_path):
    table_path = write_file(tmp_path / "results.csv", "candidate,task,stage,passed\nold,t,screening,1")
    assert collect_import_problem_codes(table_path, plan=study_directory) == ["import.not-in-study"]


@pytest.mark.parametrize(("family", "expected_codes"), [("f", ["split-families"]), ("g", [])])
def test_source_family_that_the_freeze_splits_gets_a_notice(
    study_directory, tmp_path, family, expected_codes
):
    table_path = write_file(
        tmp_path / "results.csv", f"candidate,task,family,passed\nold,t,f,1\nold,u,{family},1"
    )
    notices = CheckedImport(table_path, plan=study_directory).tournament.get_records(record_types.NOTICE)
    assert [notice.fields["code"] for notice in notices] == expected_codes
