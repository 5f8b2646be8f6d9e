"""Workflow arms and repairs in containers."""

import pytest

from tests.support.live import (
    EXAMPLE_AGENT,
    copy_task_with_edits,
    create_live_study,
    generate_example_reply,
    run_mock_attempt,
)
from wmtpub import api
from wmtpub.runner.mock_provider import MockReply, serve_mock_provider
from wmtpub.study.task_definition import load_task

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("engine")]

ADVICE = "Check the boundaries."


def test_workflow_runs_three_arms_end_to_end(tmp_path):
    planner_prompts = []
    repair_prompts = []

    def generate_reply(request):
        if request.prompt.startswith("You are the advisor") and not request.tool_results:
            return MockReply("", f"echo advisor-edit | tee -a *.py; echo '{ADVICE}' > /logs/agent/advice.md")
        if request.prompt.startswith("You are the planner"):
            planner_prompts.append(request.prompt)
        elif not request.prompt.startswith("You are"):
            assert "advisor-edit" not in "".join(request.tool_results)
            if "# A repair" in request.prompt and not request.tool_results:
                repair_prompts.append(request.prompt)
                return MockReply("", "git diff --quiet || git checkout .")
        return generate_example_reply(request)

    actor_declaration = {"route": "careful", "agent": EXAMPLE_AGENT}
    with serve_mock_provider(generate_reply) as url:
        create_live_study(
            tmp_path,
            url,
            models=["hasty"],
            tasks=["compare-versions"],
            scope="workflow",
            banks=[{"stage": "workflow", "tasks": "*", "arms": ["A", "B", "C"], "repairs": 1}],
            workflow={"planner": actor_declaration, "advisor": actor_declaration},
        )
        api.run(tmp_path)
    verified_bundle = api.load(api.seal(tmp_path).path)
    passes_by_arm = {
        row.slot.arm: [result.grade.score == 100 for result in row.attempt_results]
        for row in verified_bundle.tournament.rows
    }
    assert passes_by_arm == {"A": [False, True], "B": [True], "C": [True]}
    assert len(planner_prompts) == 6
    assert sum(ADVICE in prompt for prompt in planner_prompts) == 2
    assert any("Tests of `precedence` failed." in prompt for prompt in repair_prompts)
    arm_results = verified_bundle.results["workflow"]["strata"][0]["arms"]
    call_counts = [{summary["actor"]: summary["calls"] for summary in arm["actors"]} for arm in arm_results]
    assert call_counts == [
        {"worker": 8},
        {"planner": 2, "worker": 4},
        {"advisor": 2, "planner": 4, "worker": 4},
    ]


@pytest.mark.parametrize("grading_mode", ["patch", "state"])
def test_repair_extends_earlier_patch(tmp_path, executor, grading_mode):
    edits = {"task.toml": lambda text: text.replace('"patch"', f'"{grading_mode}"')}
    task = load_task(copy_task_with_edits(tmp_path, edits))
    first_output, _ = run_mock_attempt(
        executor, task, "echo '# first' >> bookings.py; echo new > created.txt"
    )
    repair_output, _ = run_mock_attempt(
        executor,
        task,
        "grep -q first bookings.py && echo again >> created.txt",
        earlier_patch=first_output.files["patch"],
    )
    assert (repair_output.response["state"], repair_output.patch["files"]) == ("completed", 2)
    assert b"# first" in repair_output.files["patch"]
    assert b"again" in repair_output.files["patch"]
