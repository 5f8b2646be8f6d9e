"""Checked accessors that accept more than those of `JsonObject`.

Harnesses write NaN, Booleans and empty values where a number or a string is expected. A source that was
imported once must still be accepted, or `verify --sources` would fail for its bundle.
"""

from collections.abc import Sequence
from typing import TypeGuard

from wmtpub.importers.raw_json import JsonObject, SourceParseError
from wmtpub.importers.values import build_token_usage, sum_if_all_known
from wmtpub.model.common import UsageDict
from wmtpub.util.json_types import JsonScalar, JsonValue

# Arithmetic that mixes floats with integers below this bound cannot raise `OverflowError`.
_MAX_INTEGER = 10**100


def is_numeric(value: object) -> TypeGuard[float]:
    """Return whether `value` supports float arithmetic. Booleans, NaN and the infinities do."""
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < _MAX_INTEGER)


def get_numeric(source: JsonObject, key: str) -> float:
    """Return the field `key` of `source`, which must satisfy `is_numeric`."""
    value = source.data.get(key)
    if is_numeric(value):
        return value
    raise source.create_error(key, "a number")


def find_numeric(source: JsonObject, key: str) -> float | None:
    """Return the numeric field `key` of `source`, or None if it is absent or null."""
    value = source.data.get(key)
    if value is None or is_numeric(value):
        return value
    raise source.create_error(key, "a number")


def find_nonzero_numeric(source: JsonObject, key: str) -> float | None:
    """Return the numeric field `key` of `source`, or None if it is absent or falsy."""
    return get_numeric(source, key) if source.data.get(key) else None


def find_nonzero_integer(source: JsonObject, key: str) -> int | None:
    """Return the integer field `key` of `source`, or None if it is absent or falsy."""
    return source.get_integer(key) if source.data.get(key) else None


def find_nonempty_string(source: JsonObject, key: str) -> str | None:
    """Return the string field `key` of `source`, or None if it is absent or falsy."""
    return source.get_string(key) if source.data.get(key) else None


def get_nullable_string(source: JsonObject, key: str) -> str | None:
    """Return the required field `key` of `source`, which is a string or null."""
    return None if source.get_value(key) is None else source.get_string(key)


def find_scalar(source: JsonObject, key: str) -> JsonScalar | None:
    """Return the field `key` of `source`, which must be hashable, or None if it is absent or null."""
    value = source.data.get(key)
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise source.create_error(key, "a string or a number")


def get_scalar(source: JsonObject, key: str) -> JsonScalar | None:
    """Return the required field `key` of `source`, which must be hashable and may be null."""
    return None if source.get_value(key) is None else find_scalar(source, key)


def find_sequence(source: JsonObject, key: str) -> Sequence[JsonValue]:
    """Return the array or the string at `key` of `source`, or an empty sequence."""
    value = source.data.get(key)
    return value if isinstance(value, str) else source.find_array(key)


def find_items(source: JsonObject, key: str) -> Sequence[JsonValue]:
    """Return the array, the string or the object's keys at `key` of `source`, or an empty sequence."""
    value = source.data.get(key)
    return list(value) if isinstance(value, dict) else find_sequence(source, key)


def get_items(source: JsonObject, key: str) -> Sequence[JsonValue]:
    """Return the array, the string or the object's keys at the required `key` of `source`."""
    if not isinstance(source.data.get(key), (list, str, dict)):
        raise source.create_error(key, "an array")
    return find_items(source, key)


def get_object_items(source: JsonObject, key: str) -> list[JsonObject]:
    """Return the required array of objects at `key` of `source`. An empty object or string gives []."""
    return source.get_objects(key) if get_items(source, key) else []


def find_string_items(source: JsonObject, key: str) -> list[str]:
    """Return the items at `key` of `source` as `find_items` does. Every item must be a string."""
    value = source.data.get(key)
    return list(value) if isinstance(value, (str, dict)) else source.find_strings(key)


def get_nested_value(source: JsonObject, key: str, nested_key: str) -> JsonValue:
    """Return the field `nested_key` of the object at `key` of `source`, without allocating a wrapper."""
    nested_object = source.data.get(key)
    if isinstance(nested_object, dict) and nested_key in nested_object:
        value: JsonValue = nested_object[nested_key]
        return value
    return source.get_object(key).get_value(nested_key)  # raises the error with the field's path


def read_token_usage(
    source: JsonObject, prompt_key: str, completion_key: str, cache_read_key: str | None = None
) -> UsageDict | None:
    """Apply `build_token_usage` to `prompt_key`, `completion_key` and `cache_read_key` of `source`."""
    if not (source.data.get(prompt_key) or source.data.get(completion_key)):
        return None
    return build_token_usage(
        find_numeric(source, prompt_key),
        find_numeric(source, completion_key),
        find_numeric(source, cache_read_key) if cache_read_key else None,
    )


def sum_field(sources: Sequence[JsonObject], key: str) -> float | None:
    """Return the decimal sum of the field `key` over `sources`, or None if it is unknown in any of them."""
    for source in sources:
        if source.data.get(key) is None:
            return None
    return sum_if_all_known([source.get_number(key) for source in sources])


def parse_repetition(number_text: str) -> int:
    """Parse `number_text`, which consists of decimal digits, as a repetition number."""
    try:
        return int(number_text)
    except ValueError as error:  # `int` limits the number of digits
        message = f"invalid repetition: expected a small integer, got {len(number_text):,} digits"
        raise SourceParseError(message) from error
