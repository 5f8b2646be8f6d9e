"""Evaluator defects and their three remedies (§9.4)."""

import pytest

from tests.support.studies import StudyDirectory
from wmtpub import api
from wmtpub.errors import InputError

DEFECTIVE_TASK = "mum-final-2"


@pytest.fixture
def faulted_study(tmp_path, fake_executor):
    """A study in which the evaluator of `DEFECTIVE_TASK` gave one candidate no grade."""
    directory = StudyDirectory(tmp_path).admit_and_freeze()
    fake_executor.get_score = lambda model, task_name: (
        None if (model, task_name) == ("new", DEFECTIVE_TASK) else 1
    )
    assert api.run(directory.path).action == "defect"
    fake_executor.get_score = lambda model, task_name: 0.5
    return directory


def test_seal_rejects_an_evaluator_fault_without_a_remedy(faulted_study):
    with pytest.raises(InputError, match=f"no grade on {DEFECTIVE_TASK}"):
        faulted_study.seal_and_verify()


def test_reevaluation_regrades_every_patch_without_new_attempts(faulted_study, fake_executor):
    (faulted_study.path / "tasks" / DEFECTIVE_TASK / "tests/test.sh").write_text("# fixed\n")
    with pytest.raises(InputError, match="changed since it was admitted"):
        api.defect(faulted_study.path, DEFECTIVE_TASK, "re-evaluation", "mum crashed")
    api.admit(faulted_study.path)
    api.defect(faulted_study.path, DEFECTIVE_TASK, "re-evaluation", "mum crashed")

    assert api.run(faulted_study.path).action == "seal"
    attempt_count = len(fake_executor.attempts)
    assert attempt_count == 8
    regraded_patches = fake_executor.graded_patches[attempt_count:]
    assert sorted(regraded_patches) == [("new", DEFECTIVE_TASK), ("old", DEFECTIVE_TASK)]
    verified_bundle = faulted_study.seal_and_verify()
    assert sorted(row.score for row in verified_bundle.tournament.rows) == [50] * 2 + [100] * 6
    assert b"mum" not in (verified_bundle.path / "data/ledger.jsonl").read_bytes()


def test_reevaluation_rejects_a_model_visible_change(faulted_study):
    (faulted_study.path / "tasks" / DEFECTIVE_TASK / "instruction.md").write_text("Clearer.")
    with pytest.raises(InputError, match=r"digests\.brief.*defect\.model-visible"):
        api.defect(faulted_study.path, DEFECTIVE_TASK, "re-evaluation", "unclear")


def test_quarantine_accepts_a_model_visible_change(faulted_study):
    (faulted_study.path / "tasks" / DEFECTIVE_TASK / "instruction.md").write_text("Clearer.")

    api.defect(faulted_study.path, DEFECTIVE_TASK, "quarantine", "unclear")

    causes = [row.grade.cause for row in faulted_study.seal_and_verify().tournament.rows]
    assert causes.count("family-quarantine") == 2


def test_replacement_rejects_a_block_that_a_model_received(faulted_study):
    with pytest.raises(InputError, match=f"no record shows that .* on {DEFECTIVE_TASK}"):
        api.defect(faulted_study.path, DEFECTIVE_TASK, "replacement", "second chance")
    assert not faulted_study.tournament.get_records("defect")


def test_replacement_reassigns_a_block_that_no_model_received(tmp_path, fake_executor):
    directory = StudyDirectory(tmp_path, execution={"concurrency": 1}).admit_and_freeze()
    fake_executor.get_state = lambda model, task_name: (
        "not-received" if task_name == DEFECTIVE_TASK else "completed"
    )
    while "not-attempted" in directory.get_grade_causes():
        try:
            api.run(directory.path)
        except InputError as error:
            assert "route-down" in str(error)

    fake_executor.get_state = lambda model, task_name: "completed"
    api.defect(directory.path, DEFECTIVE_TASK, "replacement", "outage")
    api.run(directory.path)

    tournament = directory.seal_and_verify().tournament
    assert {row.status for row in tournament.rows} == {"scored"}
    assert len(tournament.get_records("attempt")) == 10


def test_defect_rejects_a_screening_task_after_finalists_are_selected(tmp_path, fake_executor):
    banks = [{"stage": "screening", "count": 4}, {"stage": "final", "count": 1}]
    directory = StudyDirectory(tmp_path, banks=banks, scope="tournament").admit_and_freeze()
    api.run(directory.path)
    with pytest.raises(InputError, match="already decided"):
        api.defect(directory.path, "mum-screening-1", "quarantine", "late")
