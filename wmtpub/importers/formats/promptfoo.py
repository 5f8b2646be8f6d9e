"""promptfoo's JSON or JSON Lines. Each provider and prompt is a candidate, and each test is a task."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cmp_to_key
from typing import NamedTuple

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.lenient_fields import (
    find_items,
    find_nonempty_string,
    find_nonzero_numeric,
    find_numeric,
    find_scalar,
    get_object_items,
)
from wmtpub.importers.model import Attempt, Run
from wmtpub.importers.raw_json import JsonObject, SourceParseError
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.unsupported_files import DUPLICATE_RESULTS_REASON
from wmtpub.importers.values import build_token_usage, get_boolean_evaluation, parse_timestamp, strip_paths
from wmtpub.model.common import UsageDict
from wmtpub.util.digests import compute_sha256
from wmtpub.util.text import format_truncated_list

_PROVIDER_ERROR = 2  # the `failureReason` for a provider's failure, after which no assertion runs
_SHORT_DIGEST_LENGTH = 10
_MAX_DESCRIPTION_LENGTH = 200
_MAX_PROMPT_NAME_LENGTH = 100
_MAX_PROVIDER_NAME_LENGTH = 200


class _PromptResult(NamedTuple):
    """The result of one test for one provider and prompt."""

    fields: JsonObject
    test_description: str
    test_digest: str  # identifies the test across runs, without storing its variables
    prompt_name: str


class _OutputFile(NamedTuple):
    file: SourceFile
    summary: JsonObject  # empty for JSON Lines
    results: list[_PromptResult]


def recognises(file: SourceFile) -> bool:
    """Return whether `file` is the output of `promptfoo eval`."""
    if {"promptIdx", "testIdx", "provider"} <= file.row_keys:
        return True
    summary = file.load_object().get_value("results") if "results" in file.keys else None
    return isinstance(summary, dict) and {"version", "results", "stats"} <= summary.keys()


def read(files: Sequence[SourceFile], context: ImportContext) -> None:
    """Add the results in `files` to `context`, with one run for each file, provider and prompt."""
    outputs = _load_distinct_outputs(files, context)
    results = [result for output in outputs for result in output.results]
    task_ids = _assign_task_ids(results)
    has_several_prompts = len({result.prompt_name for result in results}) > 1
    for output in outputs:
        with context.reading(output.file):
            runs_by_column = _add_attempts(output, task_ids, has_several_prompts, context)
            _add_headlines(output, runs_by_column, context)


def _load_distinct_outputs(files: Sequence[SourceFile], context: ImportContext) -> list[_OutputFile]:
    """Load `files`, and skip in `context` each one whose result ids all occur in earlier files."""
    outputs = []
    seen_ids: set[Hashable] = set()
    for file in files:
        with context.reading(file):
            if file.row_keys:
                summary = JsonObject({})
                rows = [JsonObject(row, f"[{index}]") for index, (_, row) in enumerate(file.iter_json_rows())]
            else:
                summary = file.load_object().get_object("results")
                rows = get_object_items(summary, "results")
            result_ids = {find_scalar(row, "id") for row in rows if "id" in row}
            if result_ids and result_ids <= seen_ids:
                context.skip_file(file, DUPLICATE_RESULTS_REASON)
                continue
            seen_ids |= result_ids
            outputs.append(_OutputFile(file, summary, [_parse_result(row) for row in rows]))
    return outputs


def _compute_short_digest(value: object) -> str:
    return compute_sha256(json.dumps(value, sort_keys=True).encode())[:_SHORT_DIGEST_LENGTH]


def _parse_result(row: JsonObject) -> _PromptResult:
    test_case = row.find_object("testCase")
    variables_source = test_case if "vars" in test_case else row
    variables = variables_source.find_object("vars")
    user_variables = {name: value for name, value in variables.data.items() if not name.startswith("__")}
    raw_description = test_case.find_value("description")
    description_words = str(raw_description).split() if raw_description else []
    description = " ".join(description_words)[:_MAX_DESCRIPTION_LENGTH]
    digest = _compute_short_digest([description, user_variables, test_case.find_value("assert")])
    return _PromptResult(row, description, digest, _get_prompt_name(row.get_object("prompt")))


def _get_prompt_name(prompt: JsonObject) -> str:
    """Return the custom label of `prompt`, or a digest of the default label, which is the prompt text."""
    label = find_nonempty_string(prompt, "label") or find_nonempty_string(prompt, "display") or ""
    is_name = label.replace("_", "").replace("-", "").isalnum() and label != prompt.find_value("raw")
    return label[:_MAX_PROMPT_NAME_LENGTH] if is_name else f"prompt-{_compute_short_digest(label)}"


def _get_provider_name(provider: JsonObject) -> str:
    name = find_nonempty_string(provider, "label") or provider.get_string("id")
    return strip_paths(name)[:_MAX_PROVIDER_NAME_LENGTH]


def _assign_task_ids(results: Sequence[_PromptResult]) -> dict[str, str]:
    """Return the task id for each test digest in `results`: the test's description, if that is unique."""
    digests_by_description: defaultdict[str, set[str]] = defaultdict(set)
    for result in results:
        digests_by_description[result.test_description].add(result.test_digest)
    task_ids = {}
    for description, digests in digests_by_description.items():
        is_unique = bool(description) and len(digests) == 1
        for digest in digests:
            task_ids[digest] = description if is_unique else f"{description or 'test'}-{digest}"
    return task_ids


def _compare_indexes(first_value: object, second_value: object) -> int | None:
    """Compare `first_value` with `second_value`. Return -1, 0 or 1, or None if they are not comparable.

    promptfoo writes numbers. Strings and arrays are ordered too, because released bundles may rely on that.
    """
    if first_value == second_value:
        return 0
    if isinstance(first_value, int | float) and isinstance(second_value, int | float):
        return -1 if first_value < second_value else 1
    if isinstance(first_value, str) and isinstance(second_value, str):
        return -1 if first_value < second_value else 1
    if isinstance(first_value, list) and isinstance(second_value, list):
        for sort_order in map(_compare_indexes, first_value, second_value, strict=False):
            if sort_order != 0:
                return sort_order
        return _compare_indexes(len(first_value), len(second_value))
    return None


def _compare_results(first_result: _PromptResult, second_result: _PromptResult) -> int:
    """Compare `first_result` with `second_result` by prompt index, then by test index."""
    for key in ("promptIdx", "testIdx"):
        first_index = first_result.fields.data.get(key, 0)
        sort_order = _compare_indexes(first_index, second_result.fields.data.get(key, 0))
        if sort_order is None:
            invalid_result = second_result if isinstance(first_index, int | float) else first_result
            raise invalid_result.fields.create_error(key, "a number")
        if sort_order:
            return sort_order
    return 0


def _add_attempts(
    output: _OutputFile, task_ids: Mapping[str, str], has_several_prompts: bool, context: ImportContext
) -> dict[Hashable, Run]:
    """Add the results of `output` to `context`, and return its runs by column of promptfoo's results table.

    `task_ids` maps test digests to tasks. If `has_several_prompts`, a system's label includes its prompt.
    """
    file = output.file
    runs_by_column: dict[Hashable, Run] = {}
    column_counts: Counter[tuple[str, str]] = Counter()
    started_at = output.summary.parse_field("timestamp", parse_timestamp)
    for result in sorted(output.results, key=cmp_to_key(_compare_results)):
        fields = result.fields
        prompt_name = result.prompt_name
        provider = fields.get_object("provider")
        provider_name = _get_provider_name(provider)
        provider_and_prompt = provider_name, prompt_name
        column = find_scalar(fields, "promptIdx") if "promptIdx" in fields else provider_and_prompt
        if column not in runs_by_column:
            column_counts[provider_and_prompt] += 1  # a provider may be listed twice, with different settings
            identity = (
                file.argument,
                file.get_ancestor_parts(),
                provider_and_prompt,
                column_counts[provider_and_prompt],
            )
            label = f"{provider_name}+{prompt_name}" if has_several_prompts else provider_name
            system = context.system(identity, label, file, provider_name)
            system.record_configuration(model=provider.get_value("id"), prompt=prompt_name)
            runs_by_column[column] = context.run(system, file.stem, file)
        task = task_ids[result.test_digest]
        metadata = fields.find_object("testCase").find_object("metadata")
        optional_fields = {**fields.find_object("vars").data, **metadata.data}
        context.record_task_metadata(task, file, None, optional_fields)
        attempt = _read_attempt(fields, task, file, context)
        attempt.at = started_at
        context.add(runs_by_column[column], attempt)
    return runs_by_column


def _add_headlines(
    output: _OutputFile, runs_by_column: Mapping[Hashable, Run], context: ImportContext
) -> None:
    for column, value in enumerate(find_items(output.summary, "prompts")):
        if column in runs_by_column and not context.options.scorer:
            prompt = JsonObject(value, f"{output.summary.get_path('prompts')}[{column}]")
            pass_count = prompt.find_object("metrics").find_value("testPassCount")
            context.add_headline(runs_by_column[column], output.file, "passes", pass_count)


def _read_attempt(result: JsonObject, task: str, file: SourceFile, context: ImportContext) -> Attempt:
    attempt = Attempt(task, file)
    scorer = context.options.scorer
    scores = {"score": result.find_value("score"), **result.find_object("namedScores").data}
    has_ungraded_error = result.find_value("error") and not result.find_value("gradingResult")
    if has_ungraded_error or result.find_value("failureReason") == _PROVIDER_ERROR:
        attempt.detail = "error"
    elif not scorer:
        attempt.evaluation = get_boolean_evaluation(result.get_value("success"))
    elif scorer in scores:
        attempt.evaluation = context.graded(scores[scorer], scores)
    else:
        raise SourceParseError(
            f"unknown scorer: expected one of {format_truncated_list(scores)}, got {scorer}"
        )
    response = result.find_object("response")
    # A cached response does not show the provider's usage, cost or latency.
    if not response.find_value("cached"):
        attempt.usage = _read_usage(response.find_object("tokenUsage"))
        attempt.cost = find_nonzero_numeric(result, "cost")  # 0 means that the price is unknown
        latency_ms = find_numeric(result, "latencyMs")
        attempt.seconds = None if latency_ms is None else latency_ms / 1000
    return attempt


def _read_usage(token_counts: JsonObject) -> UsageDict | None:
    completion_details = token_counts.find_object("completionDetails")
    if token_counts.find_value("prompt") or token_counts.find_value("completion"):
        return build_token_usage(
            find_numeric(token_counts, "prompt"),
            find_numeric(token_counts, "completion"),
            cache_read=find_nonzero_numeric(completion_details, "cacheReadInputTokens"),
            cache_write=find_nonzero_numeric(completion_details, "cacheCreationInputTokens"),
            reasoning=find_nonzero_numeric(completion_details, "reasoning"),
        )
    return (
        {"unclassified": round(token_counts.get_number("total"))}
        if token_counts.find_value("total")
        else None
    )
