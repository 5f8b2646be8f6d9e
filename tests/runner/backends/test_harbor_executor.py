"""The Harbor executor with Harbor itself. `make test-live` installs Harbor and sets WMTPUB_HARBOR."""

import json
import re
import shutil
import subprocess

import pytest

from benchmarks.runner_speed import prepare_harbor_trial
from tests.support.live import (
    API_KEY_VARIABLE,
    EXAMPLE_DIRECTORY,
    FAKE_API_KEY,
    copy_task_with_edits,
    create_live_study,
    run_mock_attempt,
)
from tests.support.network import isolate_network, reserve_closed_port
from wmtpub import api
from wmtpub.errors import InputError
from wmtpub.runner.backends.harbor import harbor_process
from wmtpub.runner.mock_provider import MockReply, serve_mock_provider
from wmtpub.study.config import load_study
from wmtpub.study.journal import read_records
from wmtpub.study.session import load_frozen_tournament
from wmtpub.study.task_definition import load_task

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("engine", "isolated_network")]

TASK_NAME = "compare-versions"
PATCHES_BY_KIND = {
    path.stem.partition("-")[0]: path.read_text()  # the files are named KIND.patch or KIND-NAME.patch
    for path in EXAMPLE_DIRECTORY.glob(f"tasks/{TASK_NAME}/checks/*.patch")
}
TERMINUS_AGENT = {"harbor": "terminus-2", "options": {"record_terminal_session": False}}
KEY_COPIER_SOURCE = """
import os

from harbor.agents.nop import NopAgent


class KeyCopier(NopAgent):
    async def run(self, instruction, environment, context):
        assert "UNRELATED_SECRET" not in os.environ
        await environment.exec(f"echo '# {os.environ['OPENAI_API_KEY']}' >> versions.py")
        context.n_input_tokens, context.n_output_tokens = 1_000_000, 1_000_000
"""


@pytest.fixture
def isolated_network():
    with isolate_network():
        yield


@pytest.fixture
def create_key_copier_study(tmp_path, monkeypatch, isolated_network):
    """Yield a function that creates a study whose Harbor agent copies its API key into the workspace."""
    (tmp_path / "custom_agent").mkdir()
    (tmp_path / "custom_agent/copier.py").write_text(KEY_COPIER_SOURCE)
    monkeypatch.setenv(API_KEY_VARIABLE, FAKE_API_KEY)
    monkeypatch.setenv("UNRELATED_SECRET", "fake")
    with reserve_closed_port() as address:

        def create_study(agent_overrides, **settings):
            agent = {"harbor": "copier:KeyCopier", "folder": "custom_agent"} | agent_overrides
            return create_live_study(
                tmp_path,
                f"http://{address}",
                tasks=[TASK_NAME],
                route_overrides={"key_env": API_KEY_VARIABLE, "prices": {"input": 1, "output": 2}},
                candidates={"careful": {"route": "careful", "agent": agent}},
                **settings,
            )

        yield create_study


def copy_task_with_tmux(study_directory):
    """Copy the task to `study_directory` with the host's tmux, which Terminus cannot install offline."""
    tmux_path = shutil.which("tmux")
    ldd_output = subprocess.check_output(["ldd", tmux_path], text=True)
    edits = {"environment/Dockerfile": lambda text: text + "COPY tmux /usr/bin/\nCOPY lib /usr/lib/\n"}
    build_context = copy_task_with_edits(study_directory / "tasks", edits, TASK_NAME) / "environment"
    (build_context / "lib").mkdir()
    shutil.copy(tmux_path, build_context)
    for library_path in re.findall(r"=> (\S*(?:libevent|libutempter)\S*)", ldd_output):
        shutil.copy(library_path, build_context / "lib")


def generate_terminus_reply(request):
    """Check the sandbox, then apply a correct patch if `request` is for a repair, and otherwise a mutant."""
    is_repair = "# A repair" in request.prompt
    # Hexadecimal encoding lets the patch be typed into the terminal as one line without quoting.
    patch_hex = PATCHES_BY_KIND["alternative" if is_repair else "mutant"].encode().hex()
    shell_commands = [
        '[ "$(id -un) $(ls /sys/class/net)" = "worker lo" ] && [ ! -e /tests ] && [ ! -e /solution ]',
        "! git diff --quiet && git checkout versions.py" if is_repair else "git diff --quiet",
        f"python3 -c 'print(bytes.fromhex(\"{patch_hex}\").decode())' | git apply",
    ]
    is_first_request = len(request.body["messages"]) == 1
    # The shell computes the marker, so that the terminal's echo of the command does not contain it.
    keystrokes = f"{' && '.join(shell_commands)}; echo typed-$((6 * 7))\n" if is_first_request else ""
    is_complete = "typed-42" in request.prompt
    commands = [] if is_complete else [{"keystrokes": keystrokes, "duration": 0.5}]
    return MockReply(
        json.dumps({"analysis": "", "plan": "", "commands": commands, "task_complete": is_complete})
    )


@pytest.mark.parametrize("is_correct", [True, False])
def test_grade_patch_matches_harbor_verifier(tmp_path, executor, is_correct):
    if is_correct:
        solution_source = (EXAMPLE_DIRECTORY / "tasks" / TASK_NAME / "solution/versions.py").read_text()
        agent_command = f"cat > versions.py <<'END'\n{solution_source}END"
        edits = {}
    else:
        agent_command = f"git apply <<'PATCH'\n{PATCHES_BY_KIND['mutant']}PATCH\n"
        edits = {"solution/solve.sh": agent_command}
    task_directory = copy_task_with_edits(tmp_path / "tasks", edits, TASK_NAME)
    task = load_task(task_directory)
    image_id = f"sha256:{executor.build_task_manifest(task)['digests']['image']}"
    harbor_arguments, result_path = prepare_harbor_trial(task_directory, image_id, "oracle")
    subprocess.run(
        [harbor_process.HarborCli().path, *harbor_arguments],
        env=harbor_process.build_process_environment(),
        check=True,
        cwd=tmp_path,
    )
    harbor_rewards = json.loads(result_path.read_text())["verifier_result"]["rewards"]
    assert harbor_rewards.pop("reward") == is_correct

    output, _ = run_mock_attempt(executor, task, agent_command)
    evaluation, _ = executor.grade_patch(task, output.files)
    assert evaluation["groups"] == harbor_rewards


def test_brokered_terminus_agent_repairs_its_patch(tmp_path, monkeypatch):
    copy_task_with_tmux(tmp_path)
    monkeypatch.setenv(API_KEY_VARIABLE, FAKE_API_KEY)
    with serve_mock_provider(generate_terminus_reply, api_key=FAKE_API_KEY) as url:
        create_live_study(
            tmp_path,
            url,
            tasks=[TASK_NAME],
            route_overrides={"key_env": API_KEY_VARIABLE},
            candidates={"careful": {"route": "careful", "agent": TERMINUS_AGENT}},
            banks=[{"tasks": "*", "repairs": 1}],
        )
        api.run(tmp_path)
    verified_bundle = api.load(api.seal(tmp_path).path)
    (row,) = verified_bundle.tournament.rows
    causes_and_scores = [(result.grade.cause, result.grade.score) for result in row.attempt_results]
    assert causes_and_scores == [("completed", 25), ("completed", 100)]
    call_records = verified_bundle.tournament.get_records("call")
    assert {call.fields["model"] for call in call_records} == {"scripted-careful"}
    missing_guarantees = verified_bundle.results["evidence"]["sandbox_lacks"]
    assert missing_guarantees == ["canaries", "conformance", "disk-and-output-limits"]


@pytest.fixture
def unbrokered_study_directory(create_key_copier_study):
    """Return a study whose unbrokered agent has run once, after which the budget stopped the run."""
    directory = create_key_copier_study(
        {"broker": False},
        banks=[{"tasks": "*", "repetitions": 2}],
        budget=4,
        execution={"concurrency": 1},
        task_settings={"*": {"allows": ["network"]}},
    )
    with pytest.raises(InputError, match=r"\$3.00 of \$4.00 is spent"):
        api.run(directory)
    return directory


def load_first_row(study_directory):
    return load_frozen_tournament(load_study(study_directory), read_records(study_directory)).rows[0]


def test_unbrokered_attempt_counts_against_budget(unbrokered_study_directory):
    assert load_first_row(unbrokered_study_directory).cost == 3


def test_unbrokered_attempt_records_missing_guarantees(unbrokered_study_directory):
    row = load_first_row(unbrokered_study_directory)
    missing_guarantees = set(row.attempts[0].fields["sandbox"]["lacks"])
    assert {"broker", "no-provider-credential", "network-denial"} < missing_guarantees


def test_patch_with_api_key_is_not_stored(unbrokered_study_directory):
    row = load_first_row(unbrokered_study_directory)
    assert (row.grade.cause, row.patch) == ("secret-access", None)
    file_paths = [path for path in unbrokered_study_directory.rglob("*") if path.is_file()]
    assert [path for path in file_paths if FAKE_API_KEY.encode() in path.read_bytes()] == []


def test_agent_that_harbor_cannot_start_invalidates_row(create_key_copier_study):
    directory = create_key_copier_study({"harbor": "copier:Absent"})
    with pytest.raises(InputError, match=r"harbor\.not-started"):
        api.run(directory)
    assert [row.status for row in api.load(api.seal(directory).path).tournament.rows] == ["invalid"]
