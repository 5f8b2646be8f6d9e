"""The executor for studies with Harbor agents. Harbor runs those agents, and Docker runs all other jobs."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import override

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.formats.harbor import STATES_BY_EXCEPTION
from wmtpub.importers.values import build_token_usage, compute_elapsed_seconds
from wmtpub.model.enums import AttemptState
from wmtpub.model.plan import LimitsDict
from wmtpub.model.records import AttemptRecordSandboxDict
from wmtpub.model.user_files import AgentDict, StudyRouteDict
from wmtpub.runner.backends.harbor import harbor_process
from wmtpub.runner.backends.harbor.trial import HarborTrialDirectory, HarborTrialResultDict
from wmtpub.runner.broker.grant import RouteGrant
from wmtpub.runner.docker_executor import DockerExecutor
from wmtpub.runner.sandbox import agents, attempt
from wmtpub.runner.sandbox.engine import translate_docker_errors
from wmtpub.runner.sandbox.task_environment import TaskEnvironment
from wmtpub.study.config import Study, raise_if_problems
from wmtpub.study.executor import (
    AttemptOutput,
    CallListener,
    CallReport,
    CandidateConfiguration,
    RequestGuard,
)
from wmtpub.study.file_package import compute_json_digest, list_package_entries
from wmtpub.study.harbor_settings import HARBOR_EXECUTOR_KEY, HarborSettings, get_harbor_agents, is_brokered
from wmtpub.study.task_definition import TaskDefinition, TaskManifest
from wmtpub.util.digests import compute_sha256

HARBOR_NOT_STARTED = ProblemCode(
    "harbor.not-started", "Correct the error that Harbor reports, then run again to resume."
)

# Allows for the sandbox build and the agent's installation, to which Harbor applies separate timeouts.
_SETUP_GRACE_SECONDS = 3600
_MAX_OUTPUT_EXCERPT_LENGTH = 400
_NO_OP_AGENT: AgentDict = {"command": "true"}
_GUEST_ARCHIVE_PATH = "/run/wmtpub/workspace.tar"
_RESTORE_WORKSPACE_COMMAND = (
    "chmod -R u+w . && find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {} + && "
    f"tar --no-same-owner -xf {_GUEST_ARCHIVE_PATH}"
)


def _build_self_reported_call(result: HarborTrialResultDict | None) -> CallReport:
    """Return one call with the agent's total usage from `result`, so that the budget counts it."""
    token_counts = result.get("agent_result") if result else None
    if not token_counts:
        return {"received": None}
    usage = build_token_usage(
        token_counts.get("n_input_tokens"),
        token_counts.get("n_output_tokens"),
        token_counts.get("n_cache_tokens"),
    )
    return {"received": True, "usage": usage} if usage else {"received": None}


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _create_not_started_error(harbor_output: bytes, api_key: str) -> InputError:
    """Return an error whose cause is the end of `harbor_output`, with `api_key` redacted."""
    output_text = _collapse_whitespace(harbor_output.decode(errors="replace"))
    # Redaction must precede truncation, because a truncated key would no longer match.
    if api_key:
        output_text = output_text.replace(_collapse_whitespace(api_key), "[key]")
    cause = output_text[-_MAX_OUTPUT_EXCERPT_LENGTH:]
    return InputError(HARBOR_NOT_STARTED.create_problem(Location("harbor"), cause))


class HarborExecutor(DockerExecutor):
    """A `DockerExecutor` that delegates the Harbor agents of `study` to the `harbor` command.

    `owner`, `limit_overrides`, `study_directory` and `admission_run_count` are as in `DockerExecutor`.
    """

    def __init__(
        self,
        study: Study,
        owner: str,
        limit_overrides: LimitsDict,
        study_directory: Path,
        admission_run_count: int,
    ) -> None:
        super().__init__(owner, limit_overrides, study_directory, admission_run_count)
        self._settings = HarborSettings.from_study(study)
        self._harbor_agents = list(get_harbor_agents(study).values())
        self._cli = harbor_process.HarborCli()

    @override
    def __exit__(self, *_: object) -> None:
        self._cli.close()
        super().__exit__()

    @override
    def build_task_manifest(self, task: TaskDefinition) -> TaskManifest:
        """Return the record fields of `task`. Raise `InputError` if Harbor cannot run it."""
        raise_if_problems(self._settings.check_task(task, self._harbor_agents))
        return super().build_task_manifest(task)

    @override
    def resolve_configuration(self, agent: AgentDict, route: StudyRouteDict) -> CandidateConfiguration:
        """Return the `configuration` for `agent` on `route`, with Harbor's version if Harbor runs it."""
        if "harbor" not in agent:
            return super().resolve_configuration(agent, route)
        configuration = super().resolve_configuration(_NO_OP_AGENT, route)
        agent_files = agents.collect_agent_files(agent, self._study_directory)
        # These strings are part of the frozen configuration, so changing one invalidates existing freezes.
        return {
            **configuration,
            "harness": agent["harbor"],
            "harness_version": agent.get("version", "Harbor's choice"),
            "harness_command": compute_json_digest(agent, list_package_entries(agent_files)),
            "permissions": "Harbor's; each attempt says what its sandbox lacks",
            HARBOR_EXECUTOR_KEY: f"Harbor {self._cli.version}, on {self._settings.environment}",
        }

    @override
    def describe_sandbox(self, task: TaskDefinition, agent: AgentDict) -> AttemptRecordSandboxDict:
        """Return the `sandbox` for `agent` on `task`, including the guarantees that Harbor lacks."""
        if "harbor" not in agent:
            return super().describe_sandbox(task, agent)
        if self._settings.is_local:
            self._cli.check_compose_installed()
        sandbox_description = super().describe_sandbox(task, _NO_OP_AGENT)
        missing_guarantees = {
            *sandbox_description.get("lacks", ()),
            *self._settings.list_missing_guarantees(agent),
        }
        return {**sandbox_description, "lacks": sorted(missing_guarantees)}

    @override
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
        if "harbor" not in agent:
            return super()._run_agent(environment, agent, route, request_guard, on_call, brief, earlier_patch)
        with tempfile.TemporaryDirectory(prefix="wmtpub-", ignore_cleanup_errors=True) as temporary_directory:
            trial_directory = HarborTrialDirectory(
                Path(temporary_directory).resolve(), environment, self._settings
            )
            with (
                self._prepare_initial_image(environment, earlier_patch, temporary_directory) as image_name,
                self.broker.open_grant(
                    route, request_guard, on_call, environment.limits["requests"]
                ) as grant,
            ):
                trial_directory.write_task(brief, image_name)
                harbor_output = self._cli.run_trial(
                    trial_directory.write_config(agent, route, self._engine.labels),
                    self._build_process_environment(agent, grant),
                    environment.limits["seconds"] + _SETUP_GRACE_SECONDS,
                )
            trial_result = trial_directory.read_result()
            may_have_run_agent = (
                bool(trial_result.get("agent_execution")) if trial_result else trial_directory.has_started
            )
            if not grant.calls and not may_have_run_agent:
                raise _create_not_started_error(harbor_output, grant.api_key)
            if not is_brokered(agent):
                on_call(_build_self_reported_call(trial_result))
            transcripts = {"transcript": harbor_output, "transcript-logs": trial_directory.archive_logs()}
            output = self._build_output(
                environment,
                trial_result,
                trial_directory.read_workspace_archive(),
                grant,
                is_repair=bool(earlier_patch),
            )
        if grant.api_key and grant.api_key.encode() in output.files.get("patch", b""):
            output = AttemptOutput({**output.response, "violations": ["secret-access"]}, patch=None, files={})
        return replace(output, files=output.files | transcripts)

    def _build_process_environment(self, agent: AgentDict, grant: RouteGrant) -> dict[str, str]:
        environment_variables = harbor_process.build_process_environment(
            *self._settings.config.get("variables", ())
        )
        if "folder" in agent:
            environment_variables["PYTHONPATH"] = str((self._study_directory / agent["folder"]).resolve())
        api_name = grant.route["api"]
        if is_brokered(agent):
            host, port = self.broker.address
            base_url = f"http://{host}:{port}/v1" if api_name == "openai" else f"http://{host}:{port}"
            api_key = grant.token
        else:
            base_url = grant.route["url"]
            api_key = grant.api_key or "none"
        return environment_variables | {
            f"{api_name.upper()}_BASE_URL": base_url,
            f"{api_name.upper()}_API_KEY": api_key,
        }

    @contextmanager
    def _prepare_initial_image(
        self, environment: TaskEnvironment, earlier_patch: bytes, trial_id: str
    ) -> Iterator[str]:
        """Yield the id of the image of `environment`, or the name of a copy with `earlier_patch` applied.

        The copy is temporary, and its name is derived from `trial_id`.
        """
        if not earlier_patch:
            yield environment.image.id
            return
        image_name = f"wmtpub-repair:{compute_sha256(trial_id.encode())}"
        spec = environment.build_solution_spec("true", {"earlier": earlier_patch}, package={})
        self._sandbox.run_and_commit_image(spec, image_name)
        try:
            yield image_name
        finally:
            with translate_docker_errors():
                self._engine.api.remove_image(image_name, force=True)

    def _build_output(
        self,
        environment: TaskEnvironment,
        result: HarborTrialResultDict | None,
        workspace_archive: bytes | None,
        grant: RouteGrant,
        is_repair: bool,
    ) -> AttemptOutput:
        """Return the output of a trial, from Harbor's `result` and the calls of `grant`.

        The supervisor extracts the patch after `workspace_archive` is restored in a container of
        `environment`. `is_repair` is as in `build_attempt_output`.
        """
        report = None
        if workspace_archive:
            input_files = {_GUEST_ARCHIVE_PATH: workspace_archive}
            spec = environment.build_solution_spec(_RESTORE_WORKSPACE_COMMAND, input_files, package={})
            report = self._sandbox.run_container(spec)
        if result is None or report is None or report.result["exit"] != 0:
            # The agent may have caused the missing workspace, so the state is not `infrastructure`.
            return AttemptOutput(
                {"state": AttemptState.UNKNOWN, "detail": "no-workspace"}, patch=None, files={}
            )

        # The report describes the restore command, so use the exit status and duration of the agent.
        exception_info = result.get("exception_info")
        exception_type = exception_info.get("exception_type", "") if exception_info else ""
        agent_timestamps = result.get("agent_execution") or {}
        elapsed_seconds = compute_elapsed_seconds(
            agent_timestamps.get("started_at"), agent_timestamps.get("finished_at")
        )
        work_result = report.result.copy()
        work_result["exit"] = 1 if exception_type else 0
        work_result["seconds"] = elapsed_seconds if elapsed_seconds else 0
        if STATES_BY_EXCEPTION.get(exception_type) == AttemptState.TIMEOUT:
            work_result["stopped"] = "seconds"
        output = attempt.build_attempt_output(
            environment.task, replace(report, result=work_result), grant, is_repair
        )

        response = output.response.copy()
        del response["observed"]
        if exception_type and response["state"] == AttemptState.EXIT_ERROR:
            # Without calls through the broker, an unrecognized exception could originate from the provider.
            default_state = AttemptState.EXIT_ERROR if grant.calls else AttemptState.UNKNOWN
            response["state"] = AttemptState(STATES_BY_EXCEPTION.get(exception_type, default_state))
            response["detail"] = exception_type
        return replace(output, response=response)
