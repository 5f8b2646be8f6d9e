"""Selection of an Inspect log's scorer, and conversion of its samples to attempts."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from wmtpub.importers.context import ImportContext
from wmtpub.importers.formats.inspect_log import InspectLog, InspectSample, strip_call_arguments
from wmtpub.importers.formats.lenient_fields import (
    find_nonzero_integer,
    find_nonzero_numeric,
    find_numeric,
    find_scalar,
    find_sequence,
    get_scalar,
    sum_field,
)
from wmtpub.importers.model import Attempt
from wmtpub.importers.notice_text import build_list_template
from wmtpub.importers.raw_json import JsonObject, SourceParseError, quote_value
from wmtpub.importers.source_files import SourceFile
from wmtpub.importers.values import build_token_usage, parse_timestamp, sum_known_amounts, sum_token_usage
from wmtpub.model.common import UsageDict
from wmtpub.model.enums import AttemptState
from wmtpub.util.json_types import JsonValue
from wmtpub.util.text import format_truncated_list

_SCORES_BY_GRADE = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_STATES_BY_LIMIT_TYPE: dict[object, AttemptState | None] = {
    "time": AttemptState.TIMEOUT,
    "working": AttemptState.TIMEOUT,
    "context": AttemptState.CONTEXT_OVERFLOW,
    "operator": None,
}
_EXCEPTION_CLASS = re.compile(r"[A-Za-z_][\w.]{0,80}(?:Error|Exception|Timeout)(?=\(|:|$)")
_MAX_LISTED_SCORERS = 10


class ScoreSelector(NamedTuple):
    """Identifies a sample's outcome: the `scorer`, and the `key` within its value if that is an object."""

    scorer: str
    key: str | None = None


def select_score(log: InspectLog, context: ImportContext) -> ScoreSelector:
    """Select the score of `log` that the plan in `context` specifies, or else the log's primary score."""
    selectors = _collect_selectors(log)
    primary_name = _find_primary_score_name(log, selectors)
    if not selectors:
        return ScoreSelector("")
    first_name = next(iter(selectors))
    selected_name = context.options.scorer or primary_name or first_name
    if selected_name not in selectors:
        expected = format_truncated_list(selectors, _MAX_LISTED_SCORERS)
        raise SourceParseError(f"unknown scorer: expected one of {expected}, got {selected_name}")
    if len(selectors) > 1:
        names_template = build_list_template(map(strip_call_arguments, selectors), _MAX_LISTED_SCORERS)
        outcome_name = strip_call_arguments(selected_name)
        context.add_notice("scorer", t"The scorers are {names_template}. The outcome is {outcome_name}.")
    return selectors[selected_name]


def _collect_selectors(log: InspectLog) -> dict[str, ScoreSelector]:
    """Return a selector for each score in `log`, under the name that a plan's `scorer` uses."""
    selectors: dict[str, tuple[str, str | None]] = {}
    for sample in log.samples:
        for scorer, value in sample.scores.items():
            if isinstance(value, dict):
                for key in value:
                    selectors[f"{scorer}.{key}"] = scorer, key
            else:
                selectors[scorer] = scorer, None
    return {name: ScoreSelector(scorer, key) for name, (scorer, key) in selectors.items()}


def _find_primary_score_name(log: InspectLog, selectors: Mapping[str, ScoreSelector]) -> str | None:
    """Return the name in `selectors` of the headline score of `log`, or else of its first stated score."""
    results = log.header.find_object("results")
    headline = results.find_object("headline")
    preferred_selectors = [(_find_scorer_name(headline), find_scalar(headline, "score"))]
    for score in results.find_objects("scores"):
        preferred_selectors.append((_find_scorer_name(score), get_scalar(score, "name")))
    names_by_selector: dict[object, str] = {selector: name for name, selector in selectors.items()}
    for scorer, key in preferred_selectors:
        if name := names_by_selector.get((scorer, key)) or names_by_selector.get((scorer, None)):
            return name
    return None


def _find_scorer_name(score: JsonObject) -> object:
    return get_scalar(score, "scorer") if score.find_value("scorer") else ""


def find_stated_mean(log: InspectLog, selector: ScoreSelector) -> JsonValue:
    """Return the accuracy or the mean that `log` states for `selector`, if it averages over the epochs."""
    for score in log.header.find_object("results").find_objects("scores"):
        if score.data.get("scorer", selector.scorer) != selector.scorer:
            continue
        if selector.key not in (None, score.get_value("name")):
            continue
        if (score.find_value("reducer") or _get_default_reducer(log)) == "mean":
            metrics = score.find_object("metrics")
            name = "accuracy" if "accuracy" in metrics else "mean"
            return metrics.get_object(name).get_value("value") if name in metrics else None
    return None


def _get_default_reducer(log: InspectLog) -> JsonValue:
    reducers = find_sequence(log.config, "epochs_reducer")
    return reducers[0] if reducers else "mean"


def read_sample_attempt(
    sample: InspectSample, task_prefix: str, selector: ScoreSelector, file: SourceFile, context: ImportContext
) -> Attempt:
    """Build the attempt for `sample` of `file`, scored by `selector`, and record its task in `context`.

    The task's id is `task_prefix` followed by the sample's id.
    """
    fields = sample.fields
    task = f"{task_prefix}{fields.get_value('id')}"
    if task_prefix or context.options.task_fields:
        metadata = fields.find_object("metadata").data if context.options.task_fields else None
        context.record_task_metadata(task, file, None, metadata, subset=task_prefix.removesuffix("/"))
    attempt = Attempt(task, file)
    attempt.repetition = find_nonzero_integer(fields, "epoch") or 1
    attempt.label = fields.find_string("uuid")
    attempt.at = fields.parse_field("started_at", parse_timestamp)
    attempt.seconds = fields.find_number("total_time")
    value = sample.scores.get(selector.scorer)
    score = _parse_score(value.get(selector.key) if isinstance(value, dict) else value)
    if score is not None:
        measures = _flatten_scores(sample.scores) if context.options.measures else None
        attempt.evaluation = context.graded(score, measures)
    if fields.find_value("limit"):
        limit_type = _get_limit_type(fields)
        attempt.state = _STATES_BY_LIMIT_TYPE.get(limit_type, AttemptState.LIMIT_EXCEEDED)
        attempt.detail = f"{limit_type} limit"
    elif fields.find_value("error"):
        attempt.detail = _get_exception_class(fields)
    if fields.find_value("model_usage"):
        usage_by_model = fields.get_object("model_usage")
        model_usages = [usage_by_model.get_object(model) for model in usage_by_model.data]
        if len(model_usages) == 1:  # the common case, which needs no summation
            attempt.usage = _read_usage(model_usages[0])
        else:
            attempt.usage = sum_token_usage(map(_read_usage, model_usages))
        attempt.cost = sum_field(model_usages, "total_cost")
    return attempt


def _parse_score(value: object) -> float | None:
    """Convert a score's `value` to a number. Inspect writes NaN for a sample that it could not score."""
    if value is None:
        return None
    if isinstance(value, str):
        grade = value if value in _SCORES_BY_GRADE else value.lower()
        if grade in _SCORES_BY_GRADE:
            return _SCORES_BY_GRADE[grade]
    if isinstance(value, (str, int, float)):
        try:
            score = float(value)
        except ValueError, OverflowError:
            pass
        else:
            return None if math.isnan(score) else score
    raise SourceParseError(
        f"invalid score: expected a number, a Boolean, C, P, I or N, got {quote_value(value)}"
    )


def _flatten_scores(scores: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Return the `scores` as possible measures. A string that is not a grade may be private, and is None."""
    flat_scores: dict[str, JsonValue] = {}
    for scorer, value in scores.items():
        if isinstance(value, dict):
            flat_scores |= {f"{scorer}.{key}": item for key, item in value.items()}
        else:
            flat_scores[scorer] = value
    return {
        name: _SCORES_BY_GRADE.get(value) if isinstance(value, str) else value
        for name, value in flat_scores.items()
    }


def _get_limit_type(fields: JsonObject) -> object:
    # A full sample has an object, and a summary has only the type.
    if isinstance(fields.get_value("limit"), dict):
        return get_scalar(fields.get_object("limit"), "type")
    return get_scalar(fields, "limit")


def _get_exception_class(fields: JsonObject) -> str:
    """Return the class of the exception in `fields`. Its message may contain a prompt or an API key."""
    if isinstance(fields.get_value("error"), dict):
        message = fields.get_object("error").get_string("message")
    else:
        message = fields.get_string("error")
    class_match = _EXCEPTION_CLASS.match(message)
    return class_match.group() if class_match else "error"


def _read_usage(token_counts: JsonObject) -> UsageDict | None:
    cache_read_tokens = find_numeric(token_counts, "input_tokens_cache_read")
    cache_write_tokens = find_numeric(token_counts, "input_tokens_cache_write")
    # Inspect's `input_tokens` excludes the cached tokens.
    prompt_tokens = sum_known_amounts(
        find_nonzero_numeric(token_counts, "input_tokens"), cache_read_tokens, cache_write_tokens
    )
    completion_tokens = find_numeric(token_counts, "output_tokens")
    return build_token_usage(
        prompt_tokens,
        completion_tokens,
        cache_read_tokens,
        cache_write_tokens,
        find_numeric(token_counts, "reasoning_tokens"),
    )
