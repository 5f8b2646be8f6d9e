"""Governance probes on the base and the patched repository, and the behaviour gate."""

import json

import pytest

from tests.support.live import copy_task_with_edits, create_live_study, run_mock_attempt
from tests.support.network import reserve_closed_port
from wmtpub import api
from wmtpub.errors import InputError
from wmtpub.runner.mock_provider import MockReply, serve_mock_provider
from wmtpub.study.task_definition import load_task

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("engine")]

SCORE_PATH = "/logs/verifier/reward.txt"
PROBES = {
    "documentation": f"if [ -f README.md ]; then echo 4; else echo 2; fi > {SCORE_PATH}",
    "quality": f"test ! -e /tmp/probed && touch /tmp/probed && echo 3 > {SCORE_PATH}",
    "dependencies": f"echo not-applicable > {SCORE_PATH}",
}
GATE_COMMAND = "python3 -m doctest tests/existing.txt"
BREAKAGE_COMMAND = "echo broken > bookings.py"


def copy_task_with_probes(
    directory, probes=PROBES, gate_command=GATE_COMMAND, breakage_command=BREAKAGE_COMMAND
):
    def add_probes(task_toml):
        gate_keys = f'behaviour = {json.dumps(gate_command)}\nbreakages = ["checks/break.sh"]'
        probe_table = "".join(f"{name} = {json.dumps(command)}\n" for name, command in probes.items())
        task_toml = task_toml.replace('editable = ["bookings.py"]', gate_keys)
        task_toml = task_toml.replace("timeout_sec = 60", "timeout_sec = 5")
        return f"{task_toml}\n[metadata.wmtpub.probes]\n{probe_table}"

    return copy_task_with_edits(
        directory, {"task.toml": add_probes, "checks/break.sh": f"{breakage_command}\n"}
    )


def test_governance_report_summarizes_probe_results(tmp_path):
    def generate_reply(request):
        if request.tool_results:
            return MockReply("Done.")
        command = "echo Bookings > README.md"
        if request.body["model"] == "scripted-hasty":
            command += f"; {BREAKAGE_COMMAND}"
        return MockReply("", command)

    copy_task_with_probes(tmp_path / "tasks")
    with serve_mock_provider(generate_reply) as url:
        api.run(create_live_study(tmp_path, url, reports={"governance": {}}))
    verified_bundle = api.load(api.seal(tmp_path).path)
    assert verified_bundle.tournament.rows[0].evaluation.fields["measures"] == {
        "base_documentation": 2,
        "treated_documentation": 4,
        "base_quality": 3,
        "treated_quality": 3,
        "base_dependencies": "not-applicable",
        "treated_dependencies": "not-applicable",
    }
    (role_results,) = verified_bundle.results["governance"]
    summaries_by_candidate = {
        candidate["id"]: (candidate["runs"]["valid"], candidate["runs"]["broken"], candidate["mean"])
        for candidate in role_results["candidates"]
    }
    assert summaries_by_candidate == {
        "careful": (1, 0, pytest.approx((2 / 3 + 0) / 2, abs=1e-5)),
        "hasty": (0, 1, None),
    }
    assert [gate["strength"] for gate in role_results["gates"]] == ["detected"]


def test_failed_probe_records_reason_instead_of_score(tmp_path, executor):
    treated_commands = {
        "tests": "sleep 60",
        "quality": f"echo 5 > {SCORE_PATH}; false",
        "structure": f"echo 6 > {SCORE_PATH}",
    }
    probes = {
        dimension: f"if [ -f new ]; then {command}; else echo 1 > {SCORE_PATH}; fi"
        for dimension, command in treated_commands.items()
    }
    task = load_task(copy_task_with_probes(tmp_path, probes, gate_command="test -f new"))
    output, _ = run_mock_attempt(executor, task, "echo > new")
    evaluation, _ = executor.grade_patch(task, output.files)
    treated_measures = [evaluation["measures"][f"treated_{dimension}"] for dimension in treated_commands]
    assert treated_measures == ["timeout", "environment-failure", "malformed"]
    assert "checks" not in evaluation  # the gate fails on the base, so it is not evaluated on the patch


@pytest.mark.parametrize(
    ("task_options", "message_pattern"),
    [
        ({"probes": {"tests": "no-such-linter"}}, "on the base: .*got environment-failure.*not found"),
        (
            {"probes": {}, "breakage_command": "echo > harmless"},
            "the behaviour gate does not detect this breakage",
        ),
    ],
)
def test_admit_task_rejects_ineffective_probe_or_gate(tmp_path, executor, task_options, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        executor.admit_task(load_task(copy_task_with_probes(tmp_path, **task_options)))


def test_study_rejects_probe_for_unknown_dimension(tmp_path):
    copy_task_with_probes(tmp_path / "tasks", {"docs": "true"})
    with (
        reserve_closed_port() as address,
        pytest.raises(InputError, match=r"probes\.docs.*the study's dimensions are tests"),
    ):
        create_live_study(tmp_path, f"http://{address}")
