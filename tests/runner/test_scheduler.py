"""The order of a study's steps, and its status between them, with a fake executor."""

import re

import pytest

from tests.support.studies import CONFORMANCE_CHECKS, StudyDirectory
from wmtpub import api
from wmtpub.errors import InputError

TASK_NAME_PATTERN = r"mum-(?P<stage>.+)-\d+"  # as `StudyDirectory` names its tasks
CANDIDATE_IDS = ("a", "b", "c", "d", "control")
BANKS = [
    {"stage": "qualification", "count": 1},
    {"stage": "pilot", "count": 2, "candidates": ["a", "control"]},
    {"stage": "screening", "count": 4, "candidates": "contenders"},
    {"stage": "tie-break", "count": 2},
    {"stage": "final", "count": 2},
]


def get_action_and_stage_states(study):
    status = api.status(study.path)
    return status.step.action, [stage.state for stage in status.stages]


def test_run_executes_tournament_stages_in_order(tmp_path, fake_executor):
    study = StudyDirectory(tmp_path, CANDIDATE_IDS, BANKS, scope="tournament", controls=["control"])
    scores_by_model = {"a": 1, "b": 0.5, "c": 0.5, "d": 0.25, "control": 1}
    fake_executor.get_score = lambda model, task_name: (
        1 if "tie" in task_name and model == "c" else scores_by_model[model]
    )
    assert get_action_and_stage_states(study) == ("admit", ["waiting"] * 5)
    api.admit(study.path)
    assert api.freeze(study.path).kind == "pilot"
    assert get_action_and_stage_states(study) == (
        "conform",
        ["next", "waiting", "waiting", "waiting", "waiting"],
    )
    assert api.run(study.path).action == "freeze"
    assert get_action_and_stage_states(study) == ("freeze", ["done", "done", "waiting", "waiting", "waiting"])
    assert len(study.seal_and_verify("pilot").tournament.rows) == 9

    # After the pilot, the later stages may change, but the settings of the pilot freeze must not.
    study.write_task("mum-final-3")
    *_, final_bank = study.data["banks"]
    final_bank["count"] = 3
    assert api.status(study.update_settings(seed=5).path).step.action == "admit"
    api.admit(study.path)
    with pytest.raises(InputError, match="differ from the pilot freeze"):
        api.freeze(study.path)
    first_freeze = api.freeze(study.update_settings(seed=None).path)
    assert (first_freeze.kind, api.freeze(study.path, again=True).kind) == ("confirmatory", "confirmatory")

    assert api.run(study.path).action == "seal"
    assert api.status(study.path).finalists == {"all": ["a", "c"]}
    attempted_stages = [
        re.fullmatch(TASK_NAME_PATTERN, task_name)["stage"] for _, task_name in fake_executor.attempts
    ]
    attempt_counts_by_stage = {"qualification": 5, "pilot": 4, "screening": 16, "tie-break": 4, "final": 6}
    expected_stages = [stage for stage, count in attempt_counts_by_stage.items() for _ in range(count)]
    assert attempted_stages == expected_stages
    assert study.seal_and_verify().tournament.registration == "frozen"


def test_run_skips_tie_break_without_tie(tmp_path, fake_executor):
    banks = [bank for bank in BANKS if bank["stage"] in ("screening", "tie-break", "final")]
    study = StudyDirectory(tmp_path, ("a", "b", "c"), banks, scope="tournament")
    scores_by_model = {"a": 0.25, "b": 1, "c": 0.5}
    fake_executor.get_score = lambda model, _: scores_by_model[model]
    api.run(study.admit_and_freeze().path)
    assert get_action_and_stage_states(study) == ("seal", ["done", "not needed", "done"])
    assert study.seal_and_verify().tournament.get_decision_pair("all") == ("b", "c")


@pytest.mark.parametrize("check", CONFORMANCE_CHECKS)
def test_run_starts_no_attempt_if_conformance_fails(tmp_path, fake_executor, check):
    study = StudyDirectory(tmp_path).admit_and_freeze()
    fake_executor.failing_check = check
    with pytest.raises(InputError, match=f"`old` failed {check}: the agent must "):
        api.run(study.path)
    assert fake_executor.attempts == []


def test_status_reports_running_attempt_as_open(tmp_path, fake_executor):
    study = StudyDirectory(tmp_path, execution={"concurrency": 1}).admit_and_freeze()
    row_counts = []
    fake_executor.on_attempt_start = lambda *_: row_counts.append(api.status(study.path).stages[0].rows)
    api.run(study.path)
    assert row_counts[:2] == [{"open": 2}, {"open": 1, "scored": 1}]


def test_run_rejects_unfrozen_study(tmp_path, fake_executor):
    with pytest.raises(InputError, match=r"study\.not-frozen"):
        api.run(StudyDirectory(tmp_path).path)


def test_exposure_estimates_remaining_attempts(tmp_path, fake_executor):
    study = StudyDirectory(
        tmp_path, budget=4, tasks={"*-1": {"public": True}}, execution={"concurrency": 1}
    ).admit_and_freeze()
    _, estimate = api.exposure(study.path).candidates
    assert (estimate.candidate, estimate.attempt_count, estimate.private_task_count) == ("old", 4, 2)
    assert (estimate.max_hours, estimate.estimated_dollars) == (6, None)
    assert fake_executor.attempts == []
    with pytest.raises(InputError, match="budget-spent"):
        api.run(study.path)
    exposure = api.exposure(study.path)
    assert exposure.spent_dollars == 4
    remaining_estimates = [
        (estimate.attempt_count, estimate.estimated_dollars) for estimate in exposure.candidates
    ]
    assert remaining_estimates == [(2, 2), (2, 2)]
