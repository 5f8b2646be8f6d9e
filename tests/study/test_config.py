"""Loading of study.yaml and the starter studies."""

from collections import Counter

import pytest

from wmtpub.bundle.audit.structure import check_plan
from wmtpub.errors import InputError
from wmtpub.study.config import load_study
from wmtpub.study.starters import render_starter, write_study

MINIMAL_HEADER = "title: T\ncandidates: [a, b]\n"


def write_and_load_study(directory, text, task_names=()):
    for name in task_names:
        (directory / "tasks" / name).mkdir(parents=True)
        (directory / "tasks" / name / "task.toml").touch()
    return load_study(write_study(directory, text))


@pytest.mark.parametrize("scope", ["comparator", "tournament", "workflow"])
def test_starter_is_a_valid_plan(tmp_path, scope):
    study = write_and_load_study(tmp_path, render_starter(scope))
    assert study.plan.scope == scope
    assert list(check_plan(study.plan)) == []
    assert study.concurrency == 4
    assert study.limits["seconds"] == 90 * 60


def test_tournament_starter_has_the_row_counts_of_the_paper(tmp_path):
    row_counts = Counter()
    for bank in write_and_load_study(tmp_path, render_starter("tournament")).plan.banks:
        row_counts[bank.stage] += bank.compute_max_row_count(9)
    assert list(row_counts.values()) == [22, 64, 102, 36, 192, 192]


def test_write_study_does_not_overwrite_a_study(tmp_path):
    write_and_load_study(tmp_path, render_starter("comparator"))
    with pytest.raises(InputError, match=r"output\.exists"):
        write_study(tmp_path, "")


def test_load_study_applies_settings_in_order_to_the_matched_tasks(tmp_path):
    text = (
        MINIMAL_HEADER
        + "banks: [{tasks: 'x/*'}]\ntasks: {'*': {public: yes, family: f}, 'x/[2]': {public: no}}"
    )
    study = write_and_load_study(tmp_path, text, ["x/[2]", "x/1", "x/1/tests/inner", "x/.trash/3", "y"])
    settings_by_task = {name: entry.settings for name, entry in study.tasks.items()}
    assert settings_by_task == {
        "x/1": {"public": True, "family": "f"},
        "x/[2]": {"public": False, "family": "f"},
    }


def test_load_study_keeps_ids_as_strings(tmp_path):
    (tmp_path / "ids.txt").write_bytes("\ufeffb-2\r\n\r\n b-1 \r\n".encode())
    text = "title: 2027\ncandidates: [1.10, no]\nbanks: [{tasks: [007, 1e3], task_list: ids.txt}]"
    study = write_and_load_study(tmp_path, text)
    assert study.plan.candidates == ["1.10", "no"]
    assert list(study.tasks) == ["007", "1e3", "b-1", "b-2"]
    assert not study.is_live


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("banks: [{tasks: t, candidates: [a, c]}]", r":3 \(banks\[0\].candidates\): `c` is not a candidate"),
        ("banks: [{tasks: t, candidates: controls}]", "`controls` is not a candidate"),
        ("banks: [{tasks: t}]\nincumbent: c", r":4 \(incumbent\)"),
        ("banks: [{tasks: t}]\ntasks: {u: {public: true}}", "no task is named `u`"),
        ("banks: [{tasks: 'x/*'}]", "has no task"),
        ("banks: [{tasks: [t, 'x/*']}]", "no task directory matches `x/"),
        ("banks: [{tasks: t, first: 2}]", "`first` exceeds .* expected at most 1, got 2"),
        ("banks: [{tasks: t, repetition: 2}]", "did you mean `repetitions`"),
        ("banks: [{count: 100000, repetitions: 10000}]", "expected at most 1,500,000, got 2,000,000,000"),
    ],
)
def test_load_study_reports_an_invalid_key_with_its_location(tmp_path, text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        write_and_load_study(tmp_path, MINIMAL_HEADER + text)
