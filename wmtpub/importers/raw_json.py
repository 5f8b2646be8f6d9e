"""Checked access to the JSON of other harnesses, which no schema has validated."""

import sys
from collections.abc import Callable, Iterator, Mapping

from wmtpub.util.json_types import JsonValue

_MAX_QUOTED_LENGTH = 40  # of a value in an error message
_MAX_FLOAT = sys.float_info.max
_TYPE_NAMES: dict[type, str] = {str: "a string", list: "an array", dict: "an object"}


class SourceParseError(ValueError):
    """The content of a source file violates its format. Any other exception of a built-in format is a bug."""


def describe_value(value: object) -> str:
    """Describe `value` for an error message. A string is not quoted: it may be a prompt or a key."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return str(value)[:_MAX_QUOTED_LENGTH]
    return _TYPE_NAMES.get(type(value), type(value).__name__)


def quote_value(value: object, max_length: int = _MAX_QUOTED_LENGTH) -> str:
    """Quote the first `max_length` characters of `value` for an error message."""
    return repr(str(value)[:max_length])


def create_type_error(path: str, expected: str, actual: object) -> SourceParseError:
    """Create the error for the field at `path`, whose value `actual` does not have the `expected` type."""
    subject = f"field `{path}`" if path else "top-level value"
    return SourceParseError(f"{subject}: expected {expected}, got {describe_value(actual)}")


class JsonObject:
    """A JSON object whose accessors check types, and raise `SourceParseError` with the field's path.

    A `get_*` method requires its field. A `find_*` method accepts an absent or null field, and then returns
    None for a scalar and an empty container otherwise. Harnesses encode an empty container in different ways,
    so the container methods accept any falsy value as one.
    """

    __slots__ = ("data", "path")

    def __init__(self, value: object, path: str = "") -> None:
        """Wrap `value`, at `path` in its document. Raise `SourceParseError` unless it is an object."""
        if not isinstance(value, dict):
            raise create_type_error(path, "an object", value)
        self.data: Mapping[str, JsonValue] = value
        self.path = path

    def __contains__(self, key: object) -> bool:
        return key in self.data

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def get_path(self, key: str) -> str:
        """Return the path of the field `key` in the document."""
        return f"{self.path}.{key}" if self.path else key

    def create_error(self, key: str, expected: str) -> SourceParseError:
        """Create the error for the field `key`, which is absent or is not what `expected` describes."""
        if key in self.data:
            return create_type_error(self.get_path(key), expected, self.data[key])
        return SourceParseError(f"field `{self.get_path(key)}`: expected {expected}, but the field is absent")

    def get_value(self, key: str) -> JsonValue:
        """Return the field `key`, which may have any type, including null."""
        if key not in self.data:
            raise self.create_error(key, "a value")
        return self.data[key]

    def find_value(self, key: str) -> JsonValue:
        """Return the field `key`, which may have any type, or None if it is absent."""
        return self.data.get(key)

    def parse_field[T](self, key: str, parser: Callable[[JsonValue], T]) -> T:
        """Apply `parser` to the field `key` (None if absent), and add the path to a `SourceParseError`."""
        try:
            return parser(self.data.get(key))
        except SourceParseError as error:
            raise SourceParseError(f"field `{self.get_path(key)}`: {error}") from error

    def get_string(self, key: str) -> str:
        """Return the string at `key`."""
        value = self.data.get(key)
        if type(value) is str:
            return value
        raise self.create_error(key, "a string")

    def find_string(self, key: str) -> str | None:
        """Return the string at `key`, or None."""
        value = self.data.get(key)
        if value is None or type(value) is str:
            return value
        raise self.create_error(key, "a string")

    def get_number(self, key: str) -> float:
        """Return the finite number at `key`. An integer stays an `int`, and a Boolean is rejected."""
        value = self.data.get(key)
        if (type(value) is int or type(value) is float) and abs(value) <= _MAX_FLOAT:
            return value
        raise self.create_error(key, "a finite number")

    def find_number(self, key: str) -> float | None:
        """Return the finite number at `key`, or None."""
        return None if self.data.get(key) is None else self.get_number(key)

    def get_integer(self, key: str) -> int:
        """Return the integer at `key`. A Boolean or a float such as 1.0 is rejected."""
        value = self.data.get(key)
        if type(value) is int and abs(value) <= _MAX_FLOAT:
            return value
        raise self.create_error(key, "an integer")

    def find_integer(self, key: str) -> int | None:
        """Return the integer at `key`, or None."""
        return None if self.data.get(key) is None else self.get_integer(key)

    def get_object(self, key: str) -> JsonObject:
        """Return the object at `key`."""
        value = self.data.get(key)
        if type(value) is dict:
            return JsonObject(value, self.get_path(key))
        raise self.create_error(key, "an object")

    def find_object(self, key: str) -> JsonObject:
        """Return the object at `key`, or an empty object, which is falsy."""
        return JsonObject(self.data.get(key) or {}, self.get_path(key))

    def get_array(self, key: str) -> list[JsonValue]:
        """Return the array at `key`, whose items may have any type."""
        value = self.data.get(key)
        if type(value) is list:
            return value
        raise self.create_error(key, "an array")

    def find_array(self, key: str) -> list[JsonValue]:
        """Return the array at `key`, or an empty list."""
        return self.get_array(key) if self.data.get(key) else []

    def get_objects(self, key: str) -> list[JsonObject]:
        """Return the array of objects at `key`."""
        path = self.get_path(key)
        return [JsonObject(item, f"{path}[{index}]") for index, item in enumerate(self.get_array(key))]

    def find_objects(self, key: str) -> list[JsonObject]:
        """Return the array of objects at `key`, or an empty list."""
        return self.get_objects(key) if self.data.get(key) else []

    def get_strings(self, key: str) -> list[str]:
        """Return the array of strings at `key`."""
        strings = []
        for index, item in enumerate(self.get_array(key)):
            if type(item) is not str:
                raise create_type_error(f"{self.get_path(key)}[{index}]", "a string", item)
            strings.append(item)
        return strings

    def find_strings(self, key: str) -> list[str]:
        """Return the array of strings at `key`, or an empty list."""
        return self.get_strings(key) if self.data.get(key) else []
