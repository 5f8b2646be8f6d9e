"""One attempt under its workflow arm: one session per actor, in sequence, merged into one output."""

import io
import tarfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from wmtpub.core.protocol.workflow_adoption import Arm
from wmtpub.model.enums import AttemptState
from wmtpub.model.user_files import AgentDict, StudyCandidateDict, StudyRouteDict, WorkflowActorDict
from wmtpub.study import briefs
from wmtpub.study.artifact_store import is_transcript
from wmtpub.study.config import ActorName, Study
from wmtpub.study.executor import (
    AttemptOutput,
    CallListener,
    CallReport,
    Executor,
    FileContents,
    RequestGuard,
    ResponseReport,
)
from wmtpub.study.task_definition import TaskDefinition

type ActorRole = Literal["worker"] | ActorName

# A planner or advisor need not change any file, so an empty patch is also a normal exit.
_NORMAL_EXIT_STATES = (AttemptState.COMPLETED, AttemptState.UNUSABLE_PATCH)


class ActorBinding(NamedTuple):
    """The agent and the route of one actor."""

    agent: AgentDict
    route: StudyRouteDict


def bind_actor(study: Study, declaration: StudyCandidateDict | WorkflowActorDict) -> ActorBinding:
    """Return the agent of `declaration`, with the route of `study` that it specifies."""
    return ActorBinding(declaration["agent"], study.routes[declaration["route"]])


@dataclass(frozen=True)
class RepairInput:
    """The input of a repair, which reuses the first attempt's `plan`, so only the worker runs."""

    patch: bytes
    evidence: str
    plan: str


class _PlanningFailedError(Exception):
    """A planner's or advisor's session ended the attempt with `response` before the worker started."""

    def __init__(self, response: ResponseReport) -> None:
        super().__init__(response)
        self.response = response


def _extract_note(files: FileContents, path: str) -> str:
    if "transcript-logs" not in files:
        return ""
    with tarfile.open(fileobj=io.BytesIO(files["transcript-logs"])) as archive:
        for member in archive:
            if member.name == f"files{path}" and member.isfile():
                note_file = archive.extractfile(member)
                assert note_file is not None
                note = note_file.read().decode(errors="replace").strip()
                return note[: briefs.MAX_NOTE_CHARACTERS]
    return ""


class WorkflowPolicy:
    """Runs one attempt at `task` on `executor`, with each actor's agent and route from `bindings`.

    `request_guard` is called before each request of any actor, and `on_call` after it.
    """

    def __init__(
        self,
        executor: Executor,
        task: TaskDefinition,
        bindings: Mapping[ActorRole, ActorBinding],
        request_guard: RequestGuard,
        on_call: CallListener,
    ) -> None:
        self._executor = executor
        self._task = task
        self._bindings_by_role = bindings
        self._request_guard = request_guard
        self._on_call = on_call
        self._calls: list[CallReport] = []
        self._output_files: FileContents = {}
        self._seconds_by_actor: defaultdict[ActorRole, float] = defaultdict(int)

    def run_attempt(self, arm: Arm | None, repair: RepairInput | None) -> AttemptOutput:
        """Run the sessions of `arm`, or only the worker session if `repair` is given. Call only once."""
        try:
            output = self._run_repair(repair) if repair else self._run_arm(arm)
        except _PlanningFailedError as error:
            output = AttemptOutput(error.response, patch=None, files={})
        response = output.response.copy()
        may_have_reached_model = any(call["received"] is not False for call in self._calls)
        if response["state"] == AttemptState.NOT_RECEIVED and may_have_reached_model:
            # An earlier actor's request may have reached a model, so no recovery is allowed (§9.2).
            response["state"] = AttemptState.INFRASTRUCTURE
        if "planner" in self._seconds_by_actor:
            observations = dict(response.get("observed", {}))
            for actor, seconds in self._seconds_by_actor.items():
                observations[f"{actor}_seconds"] = round(seconds, 3)
            response["observed"] = observations
            response["seconds"] = round(sum(self._seconds_by_actor.values()), 3)
        return AttemptOutput(response, output.patch, self._output_files | output.files)

    def _run_repair(self, repair: RepairInput) -> AttemptOutput:
        self._output_files["evidence"] = repair.evidence.encode()
        brief = briefs.build_worker_brief(self._task.brief, repair.plan, repair.evidence)
        return self._run_session("worker", brief, repair.patch)

    def _run_arm(self, arm: Arm | None) -> AttemptOutput:
        plan = ""
        if arm == "B":
            plan = self._request_note("planner", "plan")
        elif arm == "C":
            draft = self._request_note("planner", "draft")
            advice = self._request_note("advisor", "advice", draft)
            plan = self._request_note("planner", "plan", draft, advice)
        return self._run_session("worker", briefs.build_worker_brief(self._task.brief, plan, ""))

    def _request_note(self, actor: ActorName, note_kind: str, draft: str = "", advice: str = "") -> str:
        """Run a session of `actor`, and return its note, which is stored as the artifact `note_kind`.

        The actor's brief includes any `draft` and `advice`. Its changes to the workspace are discarded.
        """
        output = self._run_session(actor, briefs.build_actor_brief(actor, self._task.brief, draft, advice))
        for file_kind, content in output.files.items():
            if is_transcript(file_kind):
                self._output_files[f"{file_kind}-{note_kind}"] = content
        note = _extract_note(output.files, briefs.NOTE_PATHS[actor])
        if note:
            self._output_files[note_kind] = note.encode()
        response = output.response.copy()
        if response["state"] in _NORMAL_EXIT_STATES:
            if note and "violations" not in response:
                return note
            # Continuing without the note would silently make this arm equivalent to a simpler arm.
            response["state"] = AttemptState.FAILED
            response["detail"] = "violation" if note else f"no-{note_kind}"
        detail = response.get("detail")
        response["detail"] = f"{actor}-{detail}" if detail else actor
        raise _PlanningFailedError(response)

    def _run_session(self, actor: ActorRole, brief: str, earlier_patch: bytes = b"") -> AttemptOutput:
        agent, route = self._bindings_by_role[actor]
        on_call = partial(self._record_call, actor)
        output = self._executor.run_attempt(
            self._task, agent, route, self._request_guard, on_call, brief, earlier_patch
        )
        self._seconds_by_actor[actor] += output.response.get("seconds", 0)
        return output

    def _record_call(self, actor: ActorRole, call: CallReport) -> None:
        self._calls.append(call)
        self._on_call({**call, "actor": actor})
