"""Differences between two JSON objects, such as a frozen record and its current value."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_MAX_VALUE_LENGTH = 200


class FieldChange(NamedTuple):
    """A field whose value differs. An absent value is None."""

    key_path: tuple[str, ...]
    old_value: object
    new_value: object

    @property
    def name(self) -> str:
        """The key path, joined with dots for display."""
        return ".".join(self.key_path)


def list_field_changes(
    old_fields: Mapping[str, object], new_fields: Mapping[str, object]
) -> list[FieldChange]:
    """Return the fields that differ between `old_fields` and `new_fields`, sorted by key.

    Nested objects are compared by key, to a depth of one level.
    """
    changes = []
    for key in sorted(old_fields.keys() | new_fields.keys()):
        old_value = old_fields.get(key)
        new_value = new_fields.get(key)
        if isinstance(old_value, dict) and isinstance(new_value, dict):
            changes += [
                FieldChange((key, subkey), old_value.get(subkey), new_value.get(subkey))
                for subkey in sorted(old_value | new_value)
                if old_value.get(subkey) != new_value.get(subkey)
            ]
        elif old_value != new_value:
            changes.append(FieldChange((key,), old_value, new_value))
    return changes


def format_field_value(value: object) -> str:
    """Return `value` as truncated JSON, or "unset" for None."""
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)[:_MAX_VALUE_LENGTH]


def format_field_changes(changes: Iterable[FieldChange]) -> str:
    """Return the name of each of `changes`, with its old value as expected and its new value as actual."""
    return "; ".join(
        f"`{change.name}`: expected {format_field_value(change.old_value)}, "
        f"got {format_field_value(change.new_value)}"
        for change in changes
    )


def describe_changes_since_freeze(name: str, changes: Iterable[FieldChange]) -> str:
    """Return the cause of a problem for the frozen object `name`, whose fields have `changes`."""
    return f"`{name}` differs from the freeze in {format_field_changes(changes)}"
