"""mini-swe-agent trajectories. `Submitted` is not a verdict, so they only add usage and cost to attempts."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.lenient_fields import (
    find_nonzero_numeric,
    find_numeric,
    find_scalar,
    get_object_items,
)
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.raw_json import JsonObject
from wmtpub.importers.source_files import SourceFile, compute_common_prefix_length
from wmtpub.importers.values import build_token_usage, sum_token_usage
from wmtpub.model.common import UsageDict

_TRAJECTORY_SUFFIX = ".traj.json"
_UNMATCHED_REASON = "the mini-swe-agent trajectory contains no verdict, and matches no graded run"
_AMBIGUOUS_REASON = "the instance is in more than one run; select a run with `trajectories` in a plan"
_DUPLICATE_REASON = "another trajectory has the same instance; import only the trajectories of this run"


class _RunAttempt(NamedTuple):
    run: Run
    attempt: Attempt

    @property
    def system_names(self) -> set[str]:
        """The label and the aliases of the run's system."""
        return {self.run.system.label, *self.run.system.aliases}


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is named as a mini-swe-agent trajectory."""
    return file.base_name.endswith(_TRAJECTORY_SUFFIX)


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the usage and cost in each of `files` to the attempt in `context` that it describes."""
    attempts_by_task: defaultdict[str, list[_RunAttempt]] = defaultdict(list)
    for run in context.runs:
        for attempt in run.attempts:
            attempts_by_task[attempt.task].append(_RunAttempt(run, attempt))
    files_by_attempt: defaultdict[_RunAttempt, list[SourceFile]] = defaultdict(list)
    for file in files:
        task = file.base_name.removesuffix(_TRAJECTORY_SUFFIX)
        matching_attempts = _match_attempts(file, attempts_by_task[task], context)
        if len(matching_attempts) == 1:
            files_by_attempt[matching_attempts[0]].append(file)
        elif matching_attempts:
            context.skip_file(file, _AMBIGUOUS_REASON)
        else:
            context.reject_ungraded_file(file, _UNMATCHED_REASON)
    for (run, attempt), attempt_files in files_by_attempt.items():
        if len(attempt_files) > 1:
            for file in attempt_files:
                context.skip_file(file, _DUPLICATE_REASON)
        else:
            with context.reading(attempt_files[0]):
                _read_trajectory(attempt_files[0], run, attempt, context)


def _match_attempts(
    file: SourceFile, task_attempts: Sequence[_RunAttempt], context: ImportContext
) -> list[_RunAttempt]:
    """Return the `task_attempts` whose system `context` assigns to `file`, or the best matches by path."""
    assigned_names = {
        name for directory, name in context.options.trajectories.items() if directory in file.directory_parts
    }
    if assigned_names:
        return [run_attempt for run_attempt in task_attempts if run_attempt.system_names & assigned_names]
    ranks = [_compute_match_rank(file, run_attempt) for run_attempt in task_attempts]
    best_rank = max(ranks, default=None)
    return [run_attempt for run_attempt, rank in zip(task_attempts, ranks, strict=True) if rank == best_rank]


def _compute_match_rank(file: SourceFile, run_attempt: _RunAttempt) -> tuple[int, int]:
    """Rank `run_attempt` by the directories of `file` named after its system, then by common prefix."""
    name_match_count = len(run_attempt.system_names.intersection(file.directory_parts))
    result_file = run_attempt.attempt.file
    if result_file.argument is not file.argument:
        return name_match_count, 0
    return name_match_count, compute_common_prefix_length(file.parts, result_file.parts)


def _read_trajectory(file: SourceFile, run: Run, attempt: Attempt, context: ImportContext) -> None:
    trajectory = file.load_object()
    agent_info = trajectory.get_object("info")
    model_stats = agent_info.find_object("model_stats")
    responses = _list_responses_with_usage(trajectory)
    call_count = find_nonzero_numeric(model_stats, "api_calls") if responses else None
    if call_count is not None and len(responses) < call_count:
        notice_message = (
            t"Some trajectories lack the usage of a call that was made, so their token counts are too low."
        )
        context.add_notice("partial-usage", notice_message, run.system)
    if not attempt.usage:
        attempt.usage = sum_token_usage(_read_usage(response.get_object("usage")) for response in responses)
    if not attempt.cost:
        # The harness writes a cost of 0.0 for a model whose price is unknown.
        attempt.cost = find_nonzero_numeric(model_stats, "instance_cost") or attempt.cost
    attempt.extra_files += (file,)
    attempt.validate_fields()
    run.system.record_configuration(
        harness="mini-swe-agent", harness_version=agent_info.find_value("mini_version")
    )


def _list_responses_with_usage(trajectory: JsonObject) -> list[JsonObject]:
    """Return each provider response in `trajectory` once, although several messages may repeat it."""
    responses_by_id: dict[Hashable, JsonObject] = {}
    for index, message in enumerate(get_object_items(trajectory, "messages")):
        extra_fields = message.find_object("extra")
        if not extra_fields.find_value("response"):
            response = message
        elif isinstance(extra_fields.get_value("response"), dict):
            response = extra_fields.get_object("response")
        else:
            continue
        if response.find_value("usage"):
            response_id = find_scalar(response, "id") if response.find_value("id") else index
            responses_by_id[response_id] = response
    return list(responses_by_id.values())


def _read_usage(token_counts: JsonObject) -> UsageDict | None:
    # The Chat Completions API and the Responses API use different names for the same counts.
    prompt_details = token_counts.find_object("prompt_tokens_details") or token_counts.find_object(
        "input_tokens_details"
    )
    completion_details = token_counts.find_object("completion_tokens_details")
    completion_details = completion_details or token_counts.find_object("output_tokens_details")
    prompt_key = "prompt_tokens" if "prompt_tokens" in token_counts else "input_tokens"
    completion_key = "completion_tokens" if "completion_tokens" in token_counts else "output_tokens"
    if not (token_counts.find_value(prompt_key) or token_counts.find_value(completion_key)):
        return None
    return build_token_usage(
        prompt=find_numeric(token_counts, prompt_key),
        completion=find_numeric(token_counts, completion_key),
        cache_read=find_nonzero_numeric(prompt_details, "cached_tokens")
        or find_numeric(token_counts, "cache_read_input_tokens"),
        cache_write=find_numeric(token_counts, "cache_creation_input_tokens"),
        reasoning=find_numeric(completion_details, "reasoning_tokens"),
    )
