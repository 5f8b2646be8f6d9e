"""Small studies on disk, and a fake executor that replaces containers and providers."""

import io
import json
import tarfile
import threading
from contextlib import nullcontext
from itertools import count

import pytest
from pyrage import x25519

from wmtpub import api
from wmtpub.core.protocol.routes import APPROVAL_TOPICS, REQUIRED_CONFIGURATION_KEYS
from wmtpub.study.briefs import NOTE_PATHS
from wmtpub.study.config import load_study
from wmtpub.study.executor import AttemptOutput
from wmtpub.study.journal import read_records
from wmtpub.study.session import load_frozen_tournament
from wmtpub.util.digests import compute_sha256
from wmtpub.util.schema_validation import load_schemas
from wmtpub.verify.bundle import verify_bundle

TRANSCRIPT_KEY = x25519.Identity.generate()
APPROVAL = {
    "owner": "the tests",
    "tier": "confidential",
    "granted": "2020-01-01",
    "expires": "2099-01-01",
    "covers": list(APPROVAL_TOPICS),
}
CONFORMANCE_CHECKS = load_schemas()["records/conformance"]["properties"]["checks"]["properties"]
TASK_TOML = """\
[metadata]
category = "mum-class"
[metadata.wmtpub]
historical_defects = ["mum-bug"]
[metadata.wmtpub.groups]
mum-group = { weight = 1, mandatory = true }
"""


class StudyDirectory:
    """A study written to `path`, with a candidate and a route for each of `names`, and tasks for `banks`.

    `settings` override keys of study.yaml. All of a task's private text contains the canary string "mum", so
    that a test can search for leaks.
    """

    def __init__(self, path, names=("old", "new"), banks=None, **settings):
        self.path = path
        route = {
            "provider": "p",
            "url": "http://127.0.0.1/v1",
            "api": "openai",
            "prices": {"input": 1, "output": 1},
        }
        self.data = {
            "title": "A study",
            "synthetic": True,
            "routes": {name: route | {"model": name, "approval": dict(APPROVAL)} for name in names},
            "candidates": {name: {"route": name, "agent": {"command": name}} for name in names},
            "banks": [],
            "budget": 1000,
            "transcripts": {"recipients": [str(TRANSCRIPT_KEY.to_public())]},
        }
        for bank in banks or [{"stage": "qualification", "count": 1}, {"stage": "final", "count": 3}]:
            self.data["banks"].append({"tasks": f"mum-{bank['stage']}-*"} | bank)
            for number in range(1, bank["count"] + 1):
                self.write_task(f"mum-{bank['stage']}-{number}")
        self.update_settings(**settings)

    def write_task(self, name):
        """Write a minimal task directory named `name`."""
        files = {
            "task.toml": TASK_TOML,
            "instruction.md": f"The brief of {name}.\n",
            "environment/Dockerfile": "FROM scratch\n",
            "tests/test.sh": "# mum hidden test\n",
        }
        for file_name, text in files.items():
            path = self.path / "tasks" / name / file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def update_settings(self, **settings):
        """Merge `settings` into `data`, where None removes a key. Write study.yaml, and return self."""
        self.data = {key: value for key, value in (self.data | settings).items() if value is not None}
        self.path.mkdir(exist_ok=True)
        (self.path / "study.yaml").write_text(json.dumps(self.data, indent=1))
        return self

    @property
    def study(self):
        """The study, loaded from disk."""
        return load_study(self.path)

    @property
    def tournament(self):
        """The frozen tournament, loaded from disk."""
        return load_frozen_tournament(self.study, read_records(self.path))

    def admit_and_freeze(self):
        """Admit the tasks, create the freeze that is due, and return self."""
        api.admit(self.path)
        api.freeze(self.path)
        return self

    def seal_and_verify(self, name="bundle"):
        """Seal the study into its subdirectory `name`, and return the verified bundle."""
        return verify_bundle(api.seal(self.path, self.path / name).path)

    def get_grade_causes(self, stage="final"):
        """Return the grade cause of each row of `stage`."""
        return [row.grade.cause for row in self.tournament.rows if row.slot.stage == stage]


def _build_log_archive(note):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in NOTE_PATHS.values():
            member = tarfile.TarInfo(f"files{path}")
            member.size = len(note)
            archive.addfile(member, io.BytesIO(note.encode()))
    return buffer.getvalue()


class FakeExecutor:
    """An in-memory `Executor` whose requests cost one dollar each.

    Tests control it by replacing the attributes set in `__init__`. The unfinished studies in tests/corpus
    are frozen with its manifests and configurations, so those must not change.
    """

    def __init__(self):
        # Recorded calls.
        self.attempts = []
        self.briefs = []
        self.graded_patches = []
        self.admitted_tasks = []
        # Behaviour.
        self.get_score = lambda model, task_name: 1
        self.get_state = lambda model, task_name: "completed"
        self.get_note = lambda model, brief: f"mum note of {model}"
        self.on_attempt_start = lambda model, task_name: None
        self.response_model = None
        self.failing_check = None
        self.request_count = 1
        self._patch_numbers = count()
        self._lock = threading.Lock()

    def build_task_manifest(self, task):
        return task.record_fields | {"digests": task.record_fields["digests"] | {"image": "1" * 64}}

    def resolve_configuration(self, agent, route):
        configuration = dict.fromkeys(REQUIRED_CONFIGURATION_KEYS, "stated")
        return configuration | {"model": route["model"], "harness": agent["command"]}

    def check_route(self, route):
        pass

    def admit_task(self, task):
        self.admitted_tasks.append(task.name)
        is_vacuous = b"vacuous" in task.files["tests/test.sh"].read_bytes()
        runs = [{"check": "base", "passed": is_vacuous}, {"check": "oracle", "passed": True}] * 3
        runs += [
            {"check": "workspace", "passed": True},
            {"check": "mutant", "passed": False, "name": "mum-mutant"},
        ]
        report = {"evaluator": task.record_fields["digests"]["evaluator"], "runs": runs}
        return report, {"admission-log": b"mum runs"}

    def check_conformance(self, agent, route):
        return {check: check != self.failing_check for check in CONFORMANCE_CHECKS}

    def describe_sandbox(self, task, agent):
        return {"image": "1" * 64, "limits": {}}

    def run_attempt(self, task, agent, route, request_guard, on_call, brief=None, earlier_patch=b""):
        model = route["model"]
        with self._lock:
            self.attempts.append((model, task.name))
            self.briefs.append((model, brief, earlier_patch))
        self.on_attempt_start(model, task.name)
        files = {"transcript": b"mum transcript"}
        if any(path in brief for path in NOTE_PATHS.values()):
            files["transcript-logs"] = _build_log_archive(self.get_note(model, brief))
        state = self.get_state(model, task.name)
        if state == "not-received":
            on_call({"received": False, "status": 503})
            return AttemptOutput({"state": state, "detail": "provider-503"}, None, files)
        for _ in range(self.request_count):
            if rejection_reason := request_guard():
                return AttemptOutput({"state": "infrastructure", "detail": rejection_reason}, None, files)
            usage = {"input": 1_000_000}
            on_call({"received": True, "status": 200, "model": self.response_model or model, "usage": usage})
        if state != "completed":
            return AttemptOutput({"state": state}, None, files)
        patch = f"{model} patches {task.name} {next(self._patch_numbers)}".encode()
        patch_fields = {"sha256": compute_sha256(patch), "files": 1}
        return AttemptOutput({"state": state}, patch_fields, files | {"patch": patch})

    def grade_patch(self, task, files):
        model, _, _ = files["patch"].decode().partition(" ")  # `run_attempt` starts a patch with the model
        self.graded_patches.append((model, task.name))
        score = self.get_score(model, task.name)
        fields = {"evaluator": task.record_fields["digests"]["evaluator"], "checks": {"mum-check": True}}
        fields |= {"fault": "no-reward"} if score is None else {"groups": {"mum-group": score}}
        return fields, {"test-log": b"mum hidden test ran"}


@pytest.fixture
def fake_executor(monkeypatch):
    """Use `monkeypatch` to make every study use one `FakeExecutor`, and return it."""
    executor = FakeExecutor()
    monkeypatch.setattr("wmtpub.runner.executor_factory.open_executor", lambda study: nullcontext(executor))
    return executor
