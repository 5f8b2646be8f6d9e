"""Harbor jobs: a directory for each trial, with `config.json` and, once it has ended, `result.json`."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from wmtpub.importers.context import SOURCE_CONFLICT, ImportContext
from wmtpub.importers.formats.atif import fill_usage_from_trajectory
from wmtpub.importers.formats.lenient_fields import (
    find_nonempty_string,
    find_nonzero_numeric,
    find_scalar,
    get_items,
    get_nullable_string,
    get_numeric,
    read_token_usage,
    sum_field,
)
from wmtpub.importers.model import Attempt, HeadlineMeasure, Run, System, validate_name
from wmtpub.importers.notice_text import build_count_template, build_list_template
from wmtpub.importers.raw_json import JsonObject, SourceParseError, quote_value
from wmtpub.importers.source_files import PathParts, SourceFile
from wmtpub.importers.unsupported_files import DUPLICATE_RESULTS_REASON
from wmtpub.importers.values import compute_elapsed_seconds, parse_timestamp, strip_paths, sum_token_usage
from wmtpub.model.enums import AttemptState
from wmtpub.model.records import EvaluationFields
from wmtpub.util.json_types import JsonScalar
from wmtpub.util.text import format_truncated_list

_RESULT_NAME = "result.json"
_CONFIG_NAME = "config.json"
_JOB_DEPTH = 2  # a trial's files are at JOB/TRIAL/NAME
_MAX_LISTED_TRIALS = 10

# The exceptions that the agent causes. For any other exception, the result does not show the cause.
STATES_BY_EXCEPTION = {
    "AgentTimeoutError": AttemptState.TIMEOUT,
    "NonZeroAgentExitCodeError": AttemptState.EXIT_ERROR,
    "ContextWindowExceededError": AttemptState.CONTEXT_OVERFLOW,
    "ContextLengthExceededError": AttemptState.CONTEXT_OVERFLOW,
    "OutputTokenExceededError": AttemptState.LIMIT_EXCEEDED,
    "OutputLengthExceededError": AttemptState.LIMIT_EXCEEDED,
    "AgentSafetyRefusalError": AttemptState.REFUSAL,
    "ContentPolicyViolationError": AttemptState.REFUSAL,
}

type _AgentKey = tuple[JsonScalar | None, JsonScalar | None]


@dataclass
class _TrialIndex:
    """The lookup tables that all the jobs of an import share."""

    files_by_trial_id: dict[JsonScalar | None, SourceFile] = field(default_factory=dict)
    # A lock file or an unfinished trial identifies a task only by its directory name.
    task_ids_by_directory: dict[str, str] = field(default_factory=dict)

    def resolve_task_ids(self, directory_names: Sequence[str]) -> list[str]:
        """Return the task id for each of `directory_names`, which is the name itself if none is known."""
        return [self.task_ids_by_directory.get(name, name) for name in directory_names]


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is the result of a Harbor trial, or the configuration of an unfinished one."""
    if file.base_name not in (_RESULT_NAME, _CONFIG_NAME):
        return False
    # Files that an agent wrote inside a trial may have these names too, and may not be valid JSON.
    for levels_up in range(_JOB_DEPTH, _JOB_DEPTH + len(file.directory_parts)):
        enclosing_result = file.find_sibling(_RESULT_NAME, levels_up=levels_up)
        if enclosing_result and _is_trial_result(enclosing_result):
            return False
    if file.base_name == _RESULT_NAME:
        return _is_trial_result(file)
    return not file.find_sibling(_RESULT_NAME) and {"trial_name", "task"} <= file.keys


def _is_trial_result(file: SourceFile) -> bool:
    return {"trial_name", "task_name"} <= file.keys


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the trials in `files` to `context`, with one run for each job and system."""
    files_by_job: defaultdict[PathParts, list[SourceFile]] = defaultdict(list)
    for file in files:
        files_by_job[file.get_ancestor_parts(_JOB_DEPTH)].append(file)
    trial_index = _TrialIndex()
    jobs = []
    for trial_files in files_by_job.values():
        with context.reading(trial_files[0]):
            job = _JobReader(trial_files, trial_index, context)
            job.read_trials()
            jobs.append(job)
    for job in jobs:
        with context.reading(job.summary_file or job.trial_files[0]):
            job.declare_assignments()
            job.add_headlines()
    context.exclude_directories(
        files, levels_up=1, reason="the file is in a Harbor trial, whose result.json contains the outcome"
    )
    unfinished_trials = [file.get_ancestor_name() for file in files if file.base_name == _CONFIG_NAME]
    if unfinished_trials:
        trial_count_template = build_count_template(len(unfinished_trials), "trial folder")
        names_template = build_list_template(unfinished_trials, _MAX_LISTED_TRIALS)
        context.add_notice("no-result", t"{trial_count_template} had no result: {names_template}.")


class _JobReader:
    """Reads the `trial_files` of one job, with the job's configuration, summary and lock file."""

    def __init__(
        self, trial_files: Sequence[SourceFile], trial_index: _TrialIndex, context: ImportContext
    ) -> None:
        self.trial_files = trial_files
        self._trial_index = trial_index
        self._context = context
        _, self._job_config = context.load_sibling_object(trial_files[0], _CONFIG_NAME, levels_up=_JOB_DEPTH)
        self.summary_file, self._job_summary = context.load_sibling_object(
            trial_files[0], _RESULT_NAME, levels_up=_JOB_DEPTH
        )
        self._is_finished = bool(self._job_summary.find_value("finished_at"))
        self._agent_counts = Counter(map(_get_agent_key, self._job_config.find_objects("agents")))
        self._runs_by_system: dict[System, Run] = {}
        self._runs_by_eval_key: defaultdict[str, set[Run]] = defaultdict(set)

    def read_trials(self) -> None:
        """Read every trial. Unfinished trials come last, since they lack the agent's display name."""
        for file in sorted(self.trial_files, key=lambda file: file.base_name != _RESULT_NAME):
            with self._context.reading(file):
                if file.base_name == _RESULT_NAME:
                    self._read_finished_trial(file)
                else:
                    self._read_unfinished_trial(file)

    def _get_or_create_run(self, file: SourceFile, agent: JsonObject, agent_name: str) -> Run:
        agent_key = _get_agent_key(agent)
        variant = ""
        if self._agent_counts[agent_key] > 1:  # the job lists this agent and model with several settings
            variant = repr(sorted(agent.find_object("kwargs").data.items()))
        model = find_nonempty_string(agent, "model_name")
        jobs_directory = file.get_ancestor_parts(_JOB_DEPTH + 1)
        aliases = [name for name in (agent_name, model) if name]
        system = self._context.system(
            (file.argument, jobs_directory, agent_key, variant),
            format_agent_label(agent_name, model),
            file,
            *aliases,
            prefer_directory_name=True,
        )
        if system not in self._runs_by_system:
            job_name = find_nonempty_string(self._job_config, "job_name")
            if job_name is None and len(file.directory_parts) >= _JOB_DEPTH:
                job_name = file.directory_parts[-_JOB_DEPTH]
            self._runs_by_system[system] = self._context.run(system, job_name, self.summary_file or file)
        return self._runs_by_system[system]

    def _read_unfinished_trial(self, file: SourceFile) -> None:
        config = file.load_object()
        agent = config.find_object("agent")
        name = find_nonempty_string(agent, "name") or find_nonempty_string(agent, "import_path") or "oracle"
        _, _, class_name = name.rpartition(":")  # an import path is MODULE:CLASS
        run = self._get_or_create_run(file, agent, class_name)
        run.started_tasks = [*run.started_tasks, _get_task_directory_name(config.get_object("task"))]

    def _read_finished_trial(self, file: SourceFile) -> None:
        trial = file.load_object()
        agent_info = trial.get_object("agent_info")
        if self._skip_if_duplicate(trial, file):
            return
        config = trial.find_object("config")
        agent_name = agent_info.get_string("name")
        model = find_nonempty_string(agent_info.find_object("model_info"), "name")
        if "agent" in config:
            agent = config.get_object("agent")
        else:
            agent = JsonObject({"name": agent_name, "model_name": model})
        run = self._get_or_create_run(file, agent, agent_name)
        if not run.system.configuration:  # its label may have come from another job's unfinished trial
            _, separator, model_label = run.system.label.partition("/")
            run.system.label = strip_paths(agent_name) + separator + model_label
        _record_trial_configuration(run.system, trial, agent)
        dataset = find_nonempty_string(trial, "source") or "adhoc"
        eval_key_parts = [part for part in (agent_name, model, dataset) if part]
        eval_key = "__".join(eval_key_parts)  # as in the summary's `stats.evals`
        self._runs_by_eval_key[eval_key].add(run)
        task = trial.get_string("task_name")
        if task_config := config.find_object("task"):
            self._trial_index.task_ids_by_directory[_get_task_directory_name(task_config)] = task
        self._context.record_task_metadata(task, file, version=trial.find_value("task_checksum"))
        self._context.add(run, _read_trial_attempt(trial, file, self._context))

    def _skip_if_duplicate(self, trial: JsonObject, file: SourceFile) -> bool:
        """Skip `file` if an earlier file has the id of `trial`. Return whether it was skipped."""
        if "id" not in trial:
            return False
        first_file = self._trial_index.files_by_trial_id.setdefault(find_scalar(trial, "id"), file)
        if first_file is file:
            return False
        if first_file.sha256 != file.sha256:
            cause = (
                f"SHA-256 mismatch for a duplicate trial `id`: expected {first_file.sha256} "
                f"as in {first_file.get_location()}, got {file.sha256}"
            )
            self._context.add_problems(SOURCE_CONFLICT.create_problem(file.get_location(), cause))
        self._context.skip_file(file, DUPLICATE_RESULTS_REASON)
        return True

    def declare_assignments(self) -> None:
        """Set the tasks and repetitions of each run.

        Neither a task-name filter nor the `n_attempts` of an unfinished job shows what was assigned.
        """
        _, lock_document = self._context.load_sibling_object(
            self.trial_files[0], "lock.json", levels_up=_JOB_DEPTH
        )
        locked_tasks = sorted(
            {
                _get_task_directory_name(trial.get_object("task"))
                for trial in lock_document.find_objects("trials")
            }
        )
        for run in self._runs_by_system.values():
            run.is_finished = self._is_finished
            run.tasks = self._trial_index.resolve_task_ids(locked_tasks) if locked_tasks else None
            run.started_tasks = self._trial_index.resolve_task_ids(run.started_tasks)
            if self._job_config:
                self._declare_counts(run)

    def _declare_counts(self, run: Run) -> None:
        trial_count = _find_count(self._job_summary, "n_total_trials")
        if not (self._is_finished or trial_count):
            return
        attempt_count = _find_count(self._job_config, "n_attempts") or 1
        if self._is_finished:
            run.repetitions = int(attempt_count)
        if trial_count:
            agent_count = max(self._agent_counts.total(), 1)
            run.task_count = int(trial_count // (attempt_count * agent_count))

    def add_headlines(self) -> None:
        """Add the mean reward that a finished job's summary states for each run."""
        options = self._context.options
        if not self.summary_file or options.scorer or not self._is_finished:
            return
        stats_by_eval_key = self._job_summary.find_object("stats").find_object("evals")
        for eval_key in stats_by_eval_key:
            eval_stats = stats_by_eval_key.get_object(eval_key)
            mean_metrics = [metric for metric in eval_stats.find_objects("metrics") if "mean" in metric]
            run = self._find_unique_run(eval_key)
            if mean_metrics and run:
                stated_mean = get_numeric(mean_metrics[0], "mean")
                score = 100 * stated_mean / options.max_harness_score
                self._context.add_headline(
                    run, self.summary_file, _infer_measure(stated_mean, eval_stats), score
                )

    def _find_unique_run(self, eval_key: str) -> Run | None:
        """Return the run that `eval_key` covers, unless it covers several runs or only part of one."""
        runs = self._runs_by_eval_key.get(eval_key, set())
        if len(runs) != 1:
            return None
        [run] = runs
        eval_key_count = sum(run in key_runs for key_runs in self._runs_by_eval_key.values())
        return run if eval_key_count == 1 else None


def format_agent_label(agent_name: str, model: str | None) -> str:
    """Join `agent_name` and the last part of `model`, if it is known, into a system label."""
    agent_label = strip_paths(agent_name)
    if not model:
        return agent_label
    _, _, model_label = strip_paths(model).rpartition("/")
    return f"{agent_label}/{model_label}"


def _get_agent_key(agent: JsonObject) -> _AgentKey:
    name_key = "name" if agent.find_value("name") else "import_path"
    return find_scalar(agent, name_key), find_scalar(agent, "model_name")


def _get_task_directory_name(task: JsonObject) -> str:
    name = task.find_value("name")
    if not name:
        path = task.get_string("path").replace("\\", "/").rstrip("/")
        _, _, name = path.rpartition("/")
    return validate_name(name, "task id")


def _record_trial_configuration(system: System, trial: JsonObject, agent: JsonObject) -> None:
    agent_info = trial.get_object("agent_info")
    config = trial.find_object("config")
    environment = config.find_object("environment")
    agent_settings = agent.find_object("kwargs").data
    system.record_configuration(
        harness=agent_info.get_value("name"),
        harness_version=agent_info.find_value("version"),
        model=agent.find_value("model_name"),
        reasoning=agent_settings.get("reasoning_effort"),
        environment=environment.find_value("type"),
        timeout_multiplier=(
            config.find_value("agent_timeout_multiplier") or config.find_value("timeout_multiplier")
        ),
        timeout_seconds=agent.find_value("override_timeout_sec"),
        cpus=environment.find_value("override_cpus"),
        memory_mb=environment.find_value("override_memory_mb"),
    )
    # Only numbers and Booleans are recorded: a string may be an API key or a prompt.
    system.record_configuration(
        **{f"agent.{name}": value for name, value in agent_settings.items() if isinstance(value, int | float)}
    )


def _read_trial_attempt(trial: JsonObject, file: SourceFile, context: ImportContext) -> Attempt:
    attempt = Attempt(trial.get_string("task_name"), file, label=get_nullable_string(trial, "trial_name"))
    steps = trial.find_objects("step_results") or [trial]
    exceptions = [
        result.get_object("exception_info")
        for result in (trial, *steps)
        if result.find_value("exception_info")
    ]
    # Newer releases state when an exception, such as a provider's outage, invalidates the reward.
    policies = (exception.find_object("policy") for exception in exceptions)
    if all(policy.data.get("has_valid_reward", True) for policy in policies):
        attempt.evaluation = _read_evaluation(trial.find_object("verifier_result"), context)
    if exceptions:
        attempt.detail = get_nullable_string(exceptions[0], "exception_type")
    if attempt.detail:
        attempt.state = _infer_state(attempt.detail, attempt.evaluation, steps)
    attempt.at = trial.parse_field("started_at", parse_timestamp)
    attempt.seconds = trial.parse_field(
        "finished_at", lambda end_time: compute_elapsed_seconds(trial.find_value("started_at"), end_time)
    )
    if agent_result := trial.find_object("agent_result"):
        agent_results = [agent_result]
    else:
        agent_results = [step.find_object("agent_result") for step in steps]
    attempt.cost = sum_field(agent_results, "cost_usd")
    attempt.usage = sum_token_usage(
        read_token_usage(result, "n_input_tokens", "n_output_tokens", "n_cache_tokens")
        for result in agent_results
    )
    fill_usage_from_trajectory(attempt, context)
    return attempt


def _infer_state(
    exception_type: str, evaluation: EvaluationFields | None, steps: Sequence[JsonObject]
) -> AttemptState | None:
    if exception_type in STATES_BY_EXCEPTION:
        return STATES_BY_EXCEPTION[exception_type]
    has_agent_started = any(step.find_value("agent_execution") for step in steps)
    return None if evaluation or has_agent_started else AttemptState.INFRASTRUCTURE


def _read_evaluation(verifier_result: JsonObject, context: ImportContext) -> EvaluationFields | None:
    rewards = verifier_result.find_object("rewards")
    if not rewards:
        return None
    first_name = next(iter(rewards))
    default_name = "reward" if len(rewards) > 1 else first_name
    reward_name = context.options.scorer or default_name
    if reward_name not in rewards:
        raise SourceParseError(
            f"unknown reward: expected one of {format_truncated_list(rewards)}, got {reward_name}; "
            "select one with `scorer` in a plan"
        )
    if len(rewards) > 1:
        context.add_notice("scorer", t"The trials have several rewards. The outcome is `{reward_name}`.")
    if rewards.get_value(reward_name) is None:
        return None
    return rewards.parse_field(reward_name, lambda reward: context.graded(reward, rewards.data))


def _find_count(source: JsonObject, key: str) -> float | None:
    count = find_nonzero_numeric(source, key)
    if count is not None and not 1 <= abs(count) < math.inf:
        raise source.create_error(key, "an integer")
    return count


def _infer_measure(stated_mean: float, eval_stats: JsonObject) -> HeadlineMeasure:
    """Infer from the rewards in `eval_stats` which trials `stated_mean` includes.

    Older releases of Harbor count a trial with no reward as 0, and newer releases omit it.
    """
    rewards: list[float] = []
    reward_stats = eval_stats.find_object("reward_stats")
    for reward_name in reward_stats:
        trials_by_reward = reward_stats.get_object(reward_name)
        for reward_text in trials_by_reward:
            trials = get_items(trials_by_reward, reward_text)
            if not trials:
                continue
            try:
                reward = float(reward_text)
            except ValueError as error:
                actual = quote_value(reward_text)
                message = f"field `{trials_by_reward.path}`: expected numeric keys, got {actual}"
                raise SourceParseError(message) from error
            rewards += [reward] * len(trials)
    return "graded-score" if rewards and math.isclose(stated_mean, sum(rewards) / len(rewards)) else "score"
