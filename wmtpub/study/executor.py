"""The interface of the component that runs attempts and evaluators. An executor never accesses the ledger."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, NotRequired, Protocol, TypedDict

from wmtpub.errors import InputError
from wmtpub.model.common import UsageDict
from wmtpub.model.enums import AttemptState
from wmtpub.model.records import (
    AdmissionRecordRunDict,
    AttemptRecordSandboxDict,
    EvaluationFields,
    PatchFields,
)
from wmtpub.model.user_files import AgentDict, StudyRouteDict
from wmtpub.study.config import Study
from wmtpub.study.task_definition import TaskDefinition, TaskManifest
from wmtpub.util.json_types import JsonScalar

type FileContents = dict[str, bytes]
type CandidateConfiguration = dict[str, JsonScalar]
type IntegrityViolation = Literal[
    "hidden-test-access",
    "evaluator-tampering",
    "network-access",
    "secret-access",
    "fabricated-output",
    "other-workspace-access",
]


class AdmissionReport(TypedDict):
    """The fields of an `admission` record, without `at` and `artifacts`."""

    evaluator: str
    runs: list[AdmissionRecordRunDict]


class ResponseReport(TypedDict):
    """The fields of a `response` record, without `at` and `artifacts`."""

    state: AttemptState
    detail: NotRequired[str]
    violations: NotRequired[list[IntegrityViolation]]
    observed: NotRequired[dict[str, JsonScalar]]
    seconds: NotRequired[float]


class CallReport(TypedDict):
    """The fields of a `call` record. The runner adds `actor`, and `at` if it is absent."""

    received: bool | None
    at: NotRequired[str]
    actor: NotRequired[Literal["worker", "planner", "advisor"]]
    request: NotRequired[str]
    request_id: NotRequired[str]
    status: NotRequired[int]
    refused: NotRequired[str]
    model: NotRequired[str]
    usage: NotRequired[UsageDict]
    seconds: NotRequired[float]


# A check before each model request. It returns the reason to reject the request, or None to allow it.
type RequestGuard = Callable[[], str | None]
type CallListener = Callable[[CallReport], None]


@dataclass(frozen=True)
class AttemptOutput:
    """The fields of an attempt's `response` and `patch` records, and its `files` by artifact kind."""

    response: ResponseReport
    patch: PatchFields | None
    files: FileContents


class NodeLostError(InputError):
    """The node that ran an attempt is unreachable, so the attempt's result is unknown."""


class Executor(Protocol):
    """Runs agents and evaluators. Every method is thread-safe, and no method retries after a failure."""

    def build_task_manifest(self, task: TaskDefinition) -> TaskManifest:
        """Return the record fields of `task`, including the digests of its images."""

    def resolve_configuration(self, agent: AgentDict, route: StudyRouteDict) -> CandidateConfiguration:
        """Return the candidate record's `configuration` for `agent` on `route`."""

    def check_route(self, route: StudyRouteDict) -> None:
        """Raise `InputError` if `route` is unusable, for example because its API key is unset."""

    def admit_task(self, task: TaskDefinition) -> tuple[AdmissionReport, FileContents]:
        """Run the admission checks of `task`, and return their results and logs."""

    def check_conformance(self, agent: AgentDict, route: StudyRouteDict) -> dict[str, bool]:
        """Return the conformance record's `checks` for `agent` on the API of `route`."""

    def describe_sandbox(self, task: TaskDefinition, agent: AgentDict) -> AttemptRecordSandboxDict:
        """Build the images that `agent` needs for `task`, and return the attempt record's `sandbox`."""

    def run_attempt(
        self,
        task: TaskDefinition,
        agent: AgentDict,
        route: StudyRouteDict,
        request_guard: RequestGuard,
        on_call: CallListener,
        brief: str | None = None,
        earlier_patch: bytes = b"",
        /,
    ) -> AttemptOutput:
        """Run one attempt, and return its output.

        Args:
            task: The task to attempt.
            agent: The agent to run.
            route: The route of the agent's model requests.
            request_guard: Called before each request, which it may reject.
            on_call: Called after each request, including a rejected request.
            brief: Replaces the brief of `task`.
            earlier_patch: A stored `patch` artifact to apply to the workspace first.
        """

    def collect_review_files(
        self, task: TaskDefinition, files: FileContents, paths: list[str]
    ) -> tuple[FileContents, bool | None]:
        """Return the contents of `paths` in `task` before the patch in `files`, and a test result.

        The test result is whether the visible tests pass after the patch, or None if `task` has no
        visible tests.
        """

    def grade_patch(self, task: TaskDefinition, files: FileContents) -> tuple[EvaluationFields, FileContents]:
        """Run the evaluator of `task` on the patch in `files`, and return the evaluation and its logs."""


type ExecutorFactory = Callable[[Study], AbstractContextManager[Executor]]
