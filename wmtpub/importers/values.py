"""Conversion of the values that many formats contain: verdicts, times, token counts and names."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from typing import Literal

from wmtpub.importers.raw_json import SourceParseError, describe_value, quote_value
from wmtpub.model.common import UsageDict
from wmtpub.model.record import format_timestamp
from wmtpub.model.records import EvaluationFields
from wmtpub.util.json_types import JsonScalar

type TokenClass = Literal["input", "cache_read", "cache_write", "output", "reasoning", "unclassified"]

TOKEN_CLASSES: tuple[TokenClass, ...] = (
    "input",
    "cache_read",
    "cache_write",
    "output",
    "reasoning",
    "unclassified",
)
PASS_EVALUATION: EvaluationFields = {"score": 1, "out_of": 1}
FAIL_EVALUATION: EvaluationFields = {"score": 0, "out_of": 1}

# A larger Unix time is in milliseconds: as seconds it would be after the year 5000.
_MAX_UNIX_SECONDS = 1e11
_MAX_DECIMAL_COUNT = 6
SAFE_INTEGER_LIMIT = 2**53  # a float represents every smaller integer exactly
_MAX_STRING_LENGTH = 1000

# A path starts after `file:`, after a provider's prefix and slash, or at the start of a word.
_PATH_START = r"file:|(?<=\w/)(?=[/~.])|(?<![^\s:=,])(?:~|\.\.?|[A-Za-z]:)?(?=[/\\])"
_LOCAL_PATH = re.compile(rf"(?:{_PATH_START})[^\s,]*[/\\](?=[^\s,/\\])")
_HOME_DIRECTORY = re.compile(r"(?<![\w.])(?:/home/|/Users/|[A-Za-z]:\\Users\\)[^/\\]+")
_URL_CREDENTIALS = re.compile(r"(://)(?:[^\s/]*@)?([^\s?#]*)\S*")
# A Hugging Face URL keeps its repository, since the host alone would merge all of the hub's models.
_HUB_REPOSITORY = r"huggingface\.co/[\w.-]+/[\w.-]+"
_URL = re.compile(rf"(?<![a-z])(?!file)[a-z]+://(?:[^\s/]*@)?({_HUB_REPOSITORY}|[^\s/?#]+)\S*")


def get_boolean_evaluation(verdict: object) -> EvaluationFields | None:
    """Return the evaluation for `verdict`, which is a Boolean, 0 or 1. Return None if it is null."""
    if verdict is None:
        return None
    if verdict not in (True, False):
        raise SourceParseError(f"invalid verdict: expected true or false, got {quote_value(verdict)}")
    return PASS_EVALUATION if verdict else FAIL_EVALUATION


def _create_timestamp_error(time: object) -> SourceParseError:
    actual = quote_value(time) if isinstance(time, str) else describe_value(time)
    return SourceParseError(f"invalid timestamp: expected ISO 8601 or Unix time, got {actual}")


def _parse_datetime(time: object) -> datetime:
    """Parse ISO 8601 or Unix time. The result is naive if the text has no time zone."""
    try:
        if isinstance(time, str):
            return datetime.fromisoformat(time)
        if isinstance(time, int | float):
            return datetime.fromtimestamp(time / 1000 if time > _MAX_UNIX_SECONDS else time, UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise _create_timestamp_error(time) from error
    raise _create_timestamp_error(time)


def _assume_utc(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _format_in_utc(time: datetime) -> str:
    try:
        return format_timestamp(time)
    except OverflowError as error:  # the UTC time is outside the years 1 to 9999
        raise _create_timestamp_error(time.isoformat()) from error


def parse_timestamp(time: object) -> str | None:
    """Convert `time` (ISO 8601, or Unix seconds or milliseconds) to a record's timestamp, or None if falsy.

    A time without a zone has no final Z until `apply_utc_offset` is applied to it.
    """
    if not time:
        return None
    parsed_time = _parse_datetime(time)
    timestamp = _format_in_utc(_assume_utc(parsed_time))
    return timestamp if parsed_time.tzinfo else timestamp.removesuffix("Z")


def apply_utc_offset(time: str, offset_hours: float) -> str:
    """Convert the timestamp `time` to UTC from `offset_hours` ahead of UTC, unless it has a zone."""
    parsed_time = _parse_datetime(time)
    if parsed_time.tzinfo:
        return time
    return _format_in_utc(parsed_time.replace(tzinfo=timezone(timedelta(hours=offset_hours))))


def compute_elapsed_seconds(start: object, end: object) -> float | None:
    """Return the seconds from the time `start` to `end`, or None if either is unknown or `end` is earlier."""
    start_time = _assume_utc(_parse_datetime(start)) if start else None
    end_time = _assume_utc(_parse_datetime(end)) if end else None
    if start_time is None or end_time is None or end_time < start_time:
        return None
    return round((end_time - start_time).total_seconds(), 3)


def build_token_usage(
    prompt: float | None,
    completion: float | None,
    cache_read: float | None = None,
    cache_write: float | None = None,
    reasoning: float | None = None,
) -> UsageDict | None:
    """Split token counts into classes that do not overlap.

    `prompt` includes `cache_read` and `cache_write`, and `completion` includes `reasoning`. Return None if
    both totals are zero or unknown, since harnesses write zeros for what they did not count.
    """
    if not prompt and not completion:
        return None
    counts_by_class: dict[TokenClass, float | None] = {
        "input": _subtract_included(prompt, sum_known_amounts(cache_read, cache_write)),
        "cache_read": cache_read,
        "cache_write": cache_write,
        "output": _subtract_included(completion, sum_known_amounts(reasoning)),
        "reasoning": reasoning,
    }
    usage: UsageDict = {}
    for token_class, count in counts_by_class.items():
        if count is not None:
            try:
                usage[token_class] = round(count)
            except (ValueError, OverflowError) as error:
                message = f"invalid count of {token_class} tokens: expected a finite number, got {count}"
                raise SourceParseError(message) from error
    return usage


def sum_known_amounts(*amounts: float | None) -> float:
    """Return the sum of those `amounts` that are not None, added from left to right."""
    total: float = 0
    for amount in amounts:
        if amount:
            total += amount
    return total


def _subtract_included(total_count: float | None, included_count: float) -> float | None:
    # If `included_count` exceeds `total_count`, the provider counted them separately.
    return (
        total_count if total_count is None or included_count > total_count else total_count - included_count
    )


def sum_token_usage(usages: Iterable[UsageDict | None]) -> UsageDict | None:
    """Sum `usages` by token class. Return None if none of them has a count."""
    total_usage: UsageDict = {}
    for usage in usages:
        if not usage:
            continue
        for token_class in TOKEN_CLASSES:
            if token_class in usage:
                total_usage[token_class] = total_usage.get(token_class, 0) + usage[token_class]
    if not total_usage:
        return None
    return total_usage


def sum_if_all_known(amounts: Iterable[float | None]) -> float | None:
    """Return the decimal sum of `amounts`, or None if `amounts` is empty or contains None."""
    known_amounts = list(amounts)
    if not known_amounts or None in known_amounts:
        return None
    return float(sum(Decimal(repr(term)) for term in known_amounts))


def count_decimals(number: float) -> int:
    """Count the decimals of the finite `number`: at least 1, as JSON may drop a zero, and at most 6."""
    decimal_count = -int(Decimal(repr(number)).as_tuple().exponent)
    return min(max(decimal_count, 1), _MAX_DECIMAL_COUNT)


def strip_paths(text: str) -> str:
    """Reduce each local path in the model name `text` to its last part, and each URL to its host."""
    if "/" not in text and "\\" not in text:
        return text
    return _LOCAL_PATH.sub("", _URL.sub(r"\1", text))


def redact_home_and_credentials(text: str) -> str:
    """Remove home directories and URL credentials from `text`, so that repositories remain distinct."""
    if "/" not in text and "\\" not in text:
        return text
    return _HOME_DIRECTORY.sub("~", _URL_CREDENTIALS.sub(r"\1\2", text))


def filter_scalar_values(
    fields: Mapping[str, object], redact: Callable[[str], str] = redact_home_and_credentials
) -> dict[str, JsonScalar]:
    """Return the `fields` that a record can store: safe numbers, and non-empty strings after `redact`."""
    scalar_fields: dict[str, JsonScalar] = {}
    for name, value in fields.items():
        if isinstance(value, str) and value:
            scalar_fields[name] = redact(value)[:_MAX_STRING_LENGTH]
        elif isinstance(value, int | float) and abs(value) < SAFE_INTEGER_LIMIT:
            scalar_fields[name] = value
    return scalar_fields


def list_distinct[T: Hashable](items: Iterable[T]) -> list[T]:
    """Return `items` without duplicates, in order of first occurrence."""
    return list(dict.fromkeys(items))


def normalize_key(name: str) -> str:
    """Normalize the letter case and the separators of the column or field `name`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())
