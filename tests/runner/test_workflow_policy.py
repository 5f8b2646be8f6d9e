"""Workflow arms and repairs, with a fake executor."""

from collections import Counter

import pytest

from tests.support.studies import StudyDirectory
from wmtpub import api
from wmtpub.errors import InputError
from wmtpub.study import briefs

ACTOR_DECLARATIONS = {
    name: {"route": name, "agent": {"command": name}} for name in ("worker", "planner", "advisor")
}


def create_workflow_study(path, arms=("A", "B", "C"), max_repairs=1):
    bank = {"stage": "workflow", "count": 1, "arms": list(arms), "repairs": max_repairs}
    actors = {name: ACTOR_DECLARATIONS[name] for name in ("planner", "advisor")}
    settings = {"scope": "workflow", "workflow": actors, "execution": {"concurrency": 1}}
    return StudyDirectory(
        path,
        tuple(ACTOR_DECLARATIONS),
        [bank],
        candidates={"worker": ACTOR_DECLARATIONS["worker"]},
        **settings,
    )


def run_and_verify(study):
    """Run, seal and verify `study`, and return its tournament and its rows by arm."""
    api.run(study.admit_and_freeze().path)
    verified_bundle = study.seal_and_verify()
    return verified_bundle.tournament, {row.slot.arm: row for row in verified_bundle.tournament.rows}


def list_call_actors_and_routes(tournament, attempt):
    return [
        (call.fields["actor"], call.get_parent("route").fields["id"])
        for call in tournament.get_children(attempt, "call")
    ]


def test_each_arm_runs_its_actors_in_order(tmp_path, fake_executor):
    tournament, rows_by_arm = run_and_verify(create_workflow_study(tmp_path))
    actors_by_arm = {
        "A": ["worker"],
        "B": ["planner", "worker"],
        "C": ["planner", "advisor", "planner", "worker"],
    }
    for arm, row in rows_by_arm.items():
        (attempt,) = row.attempts
        expected_actors_and_routes = [(actor, actor) for actor in actors_by_arm[arm]]
        assert list_call_actors_and_routes(tournament, attempt) == expected_actors_and_routes
        assert row.cost == len(actors_by_arm[arm])
    worker_briefs = [brief for model, brief, _ in fake_executor.briefs if model == "worker"]
    assert sorted("mum note of planner" in brief for brief in worker_briefs) == [False, True, True]
    assert min(worker_briefs, key=len) == "The brief of mum-workflow-1.\n"
    assert [model for model, brief, _ in fake_executor.briefs if "note of advisor" in brief] == ["planner"]
    assert {model for model, _ in fake_executor.graded_patches} == {"worker"}
    # Every private name and text of the fake study contains the canary string "mum".
    assert not [path for path in (tmp_path / "bundle").rglob("*.*") if b"mum" in path.read_bytes()]


def test_failed_patch_is_followed_by_one_repair(tmp_path, fake_executor):
    def pass_only_repairs(model, task_name):
        _, _, earlier_patch = fake_executor.briefs[-1]
        return 1 if earlier_patch else 0

    fake_executor.get_score = pass_only_repairs
    tournament, rows_by_arm = run_and_verify(create_workflow_study(tmp_path))
    for row in rows_by_arm.values():
        assert [attempt.fields["kind"] for attempt in row.attempts] == ["first", "repair"]
        assert [result.grade.score for result in row.attempt_results] == [0, 100]
        assert (row.score, row.is_acceptable) == (100, False)
        assert list_call_actors_and_routes(tournament, row.attempts[-1]) == [("worker", "worker")]
    repair_inputs = [
        (brief, earlier_patch) for _, brief, earlier_patch in fake_executor.briefs if earlier_patch
    ]
    assert all(earlier_patch.startswith(b"worker patches") for _, earlier_patch in repair_inputs)
    assert all("`mum-group` failed" in brief and "hidden test" not in brief for brief, _ in repair_inputs)
    assert Counter("note of planner" in brief for brief, _ in repair_inputs) == {True: 2, False: 1}


@pytest.mark.parametrize("max_repairs", [0, 1])
def test_repair_count_is_limited_by_bank(tmp_path, fake_executor, max_repairs):
    fake_executor.get_score = lambda model, task_name: 0
    _, rows_by_arm = run_and_verify(create_workflow_study(tmp_path, arms=("A", "B"), max_repairs=max_repairs))
    assert [len(row.attempts) for row in rows_by_arm.values()] == [1 + max_repairs] * 2


def test_pending_repair_runs_after_resume(tmp_path, fake_executor):
    fake_executor.get_score = lambda model, task_name: 0
    study = create_workflow_study(tmp_path, arms=("A", "B")).update_settings(budget=2).admit_and_freeze()
    with pytest.raises(InputError, match="budget"):
        api.run(study.path)
    assert [len(row.attempts) for row in study.tournament.rows] != [2, 2]
    api.run(study.update_settings(budget=100).path)
    assert [len(row.attempts) for row in study.seal_and_verify().tournament.rows] == [2, 2]


def test_actor_without_note_fails_its_arm(tmp_path, fake_executor):
    fake_executor.get_note = lambda model, brief: "" if model == "advisor" else "a plan"
    tournament, rows_by_arm = run_and_verify(create_workflow_study(tmp_path))
    assert {arm: row.score for arm, row in rows_by_arm.items()} == {"A": 100, "B": 100, "C": 0}
    response = tournament.find_last_child(rows_by_arm["C"].attempts[0], "response")
    assert response.fields["detail"] == "advisor-no-advice"


def test_exposure_counts_planner_and_advisor_sessions(tmp_path, fake_executor):
    study = create_workflow_study(tmp_path).admit_and_freeze()
    estimates_by_actor = {
        estimate.actor: (estimate.session_count, estimate.private_task_count)
        for estimate in api.exposure(study.path).actors
    }
    api.run(study.path)
    session_counts = Counter(model for model, _ in fake_executor.attempts)
    assert estimates_by_actor == {actor: (session_counts[actor], 1) for actor in ("planner", "advisor")}


def test_long_plan_is_truncated(tmp_path, fake_executor):
    fake_executor.get_note = lambda model, brief: "@" * 100_000
    run_and_verify(create_workflow_study(tmp_path, arms=("A", "B")))
    assert max(brief.count("@") for _, brief, _ in fake_executor.briefs) == briefs.MAX_NOTE_CHARACTERS


def test_no_recovery_is_allowed_after_planner_response(tmp_path, fake_executor):
    def fail_worker_with_plan(model, task_name):
        _, brief, _ = fake_executor.briefs[-1]
        return "not-received" if "# A plan" in brief else "completed"

    fake_executor.get_state = fail_worker_with_plan
    study = create_workflow_study(tmp_path, arms=("A", "B"))
    study.data["routes"]["worker"]["recoveries"] = 2
    _, rows_by_arm = run_and_verify(study.update_settings())
    assert (rows_by_arm["B"].grade.cause, len(rows_by_arm["B"].attempts)) == ("infrastructure", 1)


def test_freeze_rejects_arm_without_its_actor(tmp_path, fake_executor):
    study = create_workflow_study(tmp_path)
    with pytest.raises(InputError, match=r"arm C needs `workflow\.advisor`"):
        api.freeze(study.update_settings(workflow={"planner": ACTOR_DECLARATIONS["planner"]}).path)


def test_run_rejects_actor_that_changed_after_freeze(tmp_path, fake_executor):
    study = create_workflow_study(tmp_path).admit_and_freeze()
    frozen_actors = study.data["workflow"]
    changed_actors = frozen_actors | {"planner": {"route": "planner", "agent": {"command": "another"}}}
    with pytest.raises(InputError, match="planner_harness"):
        api.run(study.update_settings(workflow=changed_actors).path)
    assert not fake_executor.attempts
