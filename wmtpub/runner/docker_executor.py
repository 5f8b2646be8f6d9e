"""The executor that runs every container on the local Docker engine."""

import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from wmtpub.errors import InputError
from wmtpub.model.enums import AttemptState
from wmtpub.model.plan import LimitsDict
from wmtpub.model.records import AttemptRecordSandboxDict, EvaluationFields
from wmtpub.model.user_files import AgentDict, StudyRouteDict
from wmtpub.runner import mock_provider
from wmtpub.runner.broker.grant import read_api_key
from wmtpub.runner.broker.server import Broker
from wmtpub.runner.sandbox import admission_runs, agents, attempt, conformance, evaluation
from wmtpub.runner.sandbox.container import MissingReportError, Sandbox
from wmtpub.runner.sandbox.engine import DockerEngine, translate_docker_errors
from wmtpub.runner.sandbox.task_environment import TaskEnvironment, prepare_task_environment
from wmtpub.study.executor import (
    AdmissionReport,
    AttemptOutput,
    CallListener,
    CallReport,
    CandidateConfiguration,
    FileContents,
    RequestGuard,
    ResponseReport,
)
from wmtpub.study.file_package import compute_json_digest
from wmtpub.study.task_definition import TaskDefinition, TaskManifest


def _build_mock_route(route: StudyRouteDict, url: str) -> StudyRouteDict:
    """Return a route with the request settings of `route`, but with `url` and no API key."""
    mock_route: StudyRouteDict = {
        "provider": "mock",
        "url": url,
        "api": route["api"],
        "model": route["model"],
    }
    if "reasoning" in route:
        mock_route["reasoning"] = route["reasoning"]
    return mock_route


class DockerExecutor:
    """An `Executor` and a context manager. Entering and exiting it removes all containers of `owner`.

    Args:
        owner: The label of the containers.
        limit_overrides: Limits that override the limits of each task.
        study_directory: The directory to which an agent's `folder` is relative.
        admission_run_count: The number of admission runs of the base and of the oracle.
    """

    def __init__(
        self,
        owner: str,
        limit_overrides: LimitsDict,
        study_directory: Path = Path(),
        admission_run_count: int = 3,
    ) -> None:
        self._owner = owner
        self._limit_overrides = limit_overrides
        self._study_directory = study_directory
        self._admission_run_count = admission_run_count
        self._agents_by_digest: dict[str, agents.InstalledAgent] = {}
        self._install_lock = threading.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as exit_stack:
            self.broker = exit_stack.enter_context(Broker())
            self._engine = DockerEngine(self._owner)
            exit_stack.callback(self._engine.api.close)
            self._engine.remove_owned_containers()
            self._sandbox = self._open_sandbox(exit_stack)
            self._exit_stack = exit_stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._exit_stack, suppress(InputError):  # a stopped engine has no running containers
            self._engine.remove_owned_containers()

    def check_route(self, route: StudyRouteDict) -> None:
        """Raise `InputError` if the API key of `route` is unset or invalid."""
        read_api_key(route)

    def build_task_manifest(self, task: TaskDefinition) -> TaskManifest:
        """Build the images of `task`, and return its record's fields."""
        return self._prepare_environment(task).manifest

    def resolve_configuration(self, agent: AgentDict, route: StudyRouteDict) -> CandidateConfiguration:
        """Install `agent`, and return the candidate record's `configuration` for it on `route`."""
        overrides_text = ", ".join(f"{name} {value}" for name, value in sorted(self._limit_overrides.items()))
        # These strings are part of the frozen configuration, so changing one invalidates existing freezes.
        return {
            **self._install_agent(agent).build_configuration(route),
            "permissions": "unprivileged, with no network but the broker, unless a task opts in",
            "limits": f"{overrides_text}; otherwise each task's own" if overrides_text else "each task's own",
            "workflow": "direct dispatch",
            "sandbox_image": self._sandbox.supervisor_image.digest,
        }

    def describe_sandbox(self, task: TaskDefinition, agent: AgentDict) -> AttemptRecordSandboxDict:
        """Build the images and volumes for `agent` on `task`, and return the attempt record's `sandbox`."""
        self._sandbox.prepare_mounts(self._install_agent(agent).image)
        with translate_docker_errors():
            self._engine.api.ping()  # fail now, because a recorded attempt counts even if it cannot start
        return self._prepare_environment(task).sandbox_description

    def admit_task(self, task: TaskDefinition) -> tuple[AdmissionReport, FileContents]:
        """Run the admission checks of `task`, and return their results and their log."""
        environment = self._prepare_environment(task)
        return admission_runs.run_admission_checks(self._sandbox, environment, self._admission_run_count)

    def run_attempt(
        self,
        task: TaskDefinition,
        agent: AgentDict,
        route: StudyRouteDict,
        request_guard: RequestGuard,
        on_call: CallListener,
        brief: str | None = None,
        earlier_patch: bytes = b"",
    ) -> AttemptOutput:
        """Run `agent` once on `task` over `route`. An error of the engine or of a callback is raised.

        Args:
            request_guard: Called before each request.
            on_call: Called after each request, including a refused one.
            brief: Replaces the brief of `task`.
            earlier_patch: A stored `patch` artifact to apply to the workspace first.
        """
        environment = self._prepare_environment(task)
        return self._run_agent(
            environment, agent, route, request_guard, on_call, brief or task.brief, earlier_patch
        )

    def grade_patch(self, task: TaskDefinition, files: FileContents) -> tuple[EvaluationFields, FileContents]:
        """Run the evaluator of `task` on the patch in `files`, and return the evaluation and its logs."""
        return evaluation.evaluate_patch(self._sandbox, self._prepare_environment(task), files["patch"])

    def collect_review_files(
        self, task: TaskDefinition, files: FileContents, paths: list[str]
    ) -> tuple[FileContents, bool | None]:
        """Return the contents of `paths` in `task` before the patch in `files`, and a test result.

        The test result is whether the visible tests pass after the patch, or None if `task` declares no
        visible tests.
        """
        environment = self._prepare_environment(task)
        export_report = self._sandbox.run_container(environment.build_file_export_spec(paths))
        # The supervisor names each exported file by the index of its path.
        contents_by_path = {
            path: export_report.files[str(index)] for index, path in enumerate(export_report.result["paths"])
        }
        test_command = task.wmtpub_metadata.get("unaffected")
        if test_command is None:
            return contents_by_path, None
        test_report = self._sandbox.run_container(
            environment.build_grading_spec(files["patch"], test_command)
        )
        return contents_by_path, test_report.result["exit"] == 0

    def check_conformance(self, agent: AgentDict, route: StudyRouteDict) -> dict[str, bool]:
        """Return the conformance record's `checks` for `agent` on the API of `route`.

        Raise `InputError` if no request of the agent reaches the mock provider.
        """
        responder = conformance.ConformanceResponder()
        calls: list[CallReport] = []
        with (
            tempfile.TemporaryDirectory() as task_directory,
            mock_provider.serve_mock_provider(responder) as url,
        ):
            task = conformance.write_conformance_task(Path(task_directory), self._sandbox.supervisor_image.id)
            # The study's limit overrides are not applied, because they may be too low for these checks.
            environment = prepare_task_environment(self._sandbox, task, limit_overrides={})
            mock_route = _build_mock_route(route, url)
            output = self._run_agent(
                environment,
                agent,
                mock_route,
                request_guard=lambda: None,
                on_call=calls.append,
                brief=task.brief,
                earlier_patch=b"",
            )
        if responder.response_count == 0:
            raise InputError(conformance.create_no_request_problem(agent, output))
        return responder.evaluate_checks(calls, output.files.get("patch", b""))

    def _open_sandbox(self, exit_stack: ExitStack) -> Sandbox:
        """Return the sandbox. A subclass registers the cleanup of its resources on `exit_stack`."""
        return Sandbox(self._engine)

    def _prepare_environment(self, task: TaskDefinition) -> TaskEnvironment:
        return prepare_task_environment(self._sandbox, task, self._limit_overrides)

    def _install_agent(self, agent: AgentDict) -> agents.InstalledAgent:
        agent_digest = compute_json_digest(agent)
        with self._install_lock:
            if agent_digest not in self._agents_by_digest:
                self._agents_by_digest[agent_digest] = agents.install_agent(
                    self._sandbox, agent, self._study_directory
                )
            return self._agents_by_digest[agent_digest]

    def _run_agent(
        self,
        environment: TaskEnvironment,
        agent: AgentDict,
        route: StudyRouteDict,
        request_guard: RequestGuard,
        on_call: CallListener,
        brief: str,
        earlier_patch: bytes,
    ) -> AttemptOutput:
        installed_agent = self._install_agent(agent)
        with self.broker.open_grant(route, request_guard, on_call, environment.limits["requests"]) as grant:
            spec = attempt.build_attempt_spec(
                environment, installed_agent, grant, self.broker.address, brief, earlier_patch
            )
            try:
                report = self._sandbox.run_container(spec)
            except MissingReportError as error:
                # The agent may have caused the exit, so the state is not `infrastructure`.
                response: ResponseReport = {"state": AttemptState.UNKNOWN, "detail": "sandbox-ended"}
                return AttemptOutput(response, patch=None, files={"transcript": str(error).encode()})
        return attempt.build_attempt_output(environment.task, report, grant, is_repair=bool(earlier_patch))
