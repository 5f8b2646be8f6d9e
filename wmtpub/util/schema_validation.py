"""Strict JSON parsing, and validation against the schemas in `schemas/`. No schema is fetched remotely."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypedDict, TypeGuard, cast

import jiter
import jsonschema_rs

from wmtpub import limits
from wmtpub.errors import InputError, Location, Problem, ProblemCode, WmtpubError
from wmtpub.util.json_types import JsonValue
from wmtpub.util.resources import SCHEMA_DIRECTORY

SCHEMA_BASE_URI = "wmtpub:///"
SCHEMA_SUFFIX = ".schema.json"

INVALID_JSON = ProblemCode("schema.not-json", "Download the file again from its publisher.", "13.2")
SCHEMA_MISMATCH = ProblemCode("schema.mismatch", "The schemas in `schemas/` define each field.", "13.2")

_MAX_MESSAGE_LENGTH = 240
_MESSAGE_PREFIX_LENGTH = 80  # a longer message keeps only its prefix and its suffix
_MESSAGE_SUFFIX_LENGTH = 150

# The keywords of a schema that this package reads. `x-parents` maps a record type to [minimum, maximum].
JsonSchemaDict = TypedDict(
    "JsonSchemaDict",
    {
        "$defs": "dict[str, JsonSchemaDict]",
        "properties": "dict[str, JsonSchemaDict]",
        "pattern": str,
        "x-parents": dict[str, tuple[int, int | None]],
    },
    total=False,
)


class SchemaName[T](str):
    """The name of a schema whose valid documents have the type `T`. See `wmtpub.bundle.schemas`."""

    __slots__ = ()


@cache
def load_schemas() -> dict[str, JsonSchemaDict]:
    """Return every schema by name, such as `plan` or `records/attempt`."""
    schemas = {}
    for path in sorted(SCHEMA_DIRECTORY.rglob(f"*{SCHEMA_SUFFIX}")):
        schema_name = path.relative_to(SCHEMA_DIRECTORY).as_posix().removesuffix(SCHEMA_SUFFIX)
        schemas[schema_name] = json.loads(path.read_bytes())
    return schemas


def _get_schema_uri(schema_name: str) -> str:
    return SCHEMA_BASE_URI + schema_name + SCHEMA_SUFFIX


@cache
def _get_registry() -> jsonschema_rs.Registry:
    return jsonschema_rs.Registry(
        [(_get_schema_uri(schema_name), dict(schema)) for schema_name, schema in load_schemas().items()]
    )


@cache
def get_validator(schema_name: str) -> jsonschema_rs.Validator:
    """Return the compiled validator of the schema `schema_name`."""
    root_schema = {"$ref": _get_schema_uri(schema_name)}
    return jsonschema_rs.validator_for(
        root_schema, registry=_get_registry(), validate_formats=True, offline=True
    )


def _exceeds_value_count(data: bytes, max_values: int) -> bool:
    """Return whether an upper bound on the count of JSON values in `data` exceeds `max_values`."""
    # Every value except the root follows one of these delimiters.
    delimiters = (b",", b"[", b"{")
    return len(data) > max_values and sum(data.count(delimiter) for delimiter in delimiters) > max_values


def parse_strict_json(data: bytes) -> JsonValue:
    """Parse `data` as JSON. Raise `ValueError` if it is malformed, ambiguous or too large.

    Duplicate keys, NaN and infinities are ambiguous, because parsers disagree on them.
    """
    # A parsed value takes about thirty times the memory of its shortest encoding.
    if _exceeds_value_count(data, limits.MAX_JSON_VALUES):
        raise ValueError(f"too many JSON values: expected at most {limits.MAX_JSON_VALUES:,}")
    document: JsonValue = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True)
    return document


def format_field_path(parts: Iterable[str | int]) -> str:
    """Format the keys and indexes in `parts` as a path such as `banks[0].tasks`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")


def matches_schema[T](document: object, schema_name: SchemaName[T]) -> TypeGuard[T]:
    """Return whether `document` is valid under the schema `schema_name`."""
    return get_validator(schema_name).is_valid(document)


def iter_schema_problems(schema_name: str, document: object, location: Location) -> Iterator[Problem]:
    """Yield a problem for each violation of the schema `schema_name` by `document` at `location`."""
    validator = get_validator(schema_name)
    if validator.is_valid(document):
        return
    if _exceeds_value_count(json.dumps(document).encode(), limits.MAX_EXPLAINED_VALUES):
        cause = (
            f"the document does not match the schema `{schema_name}`; errors are listed only for documents "
            f"of at most {limits.MAX_EXPLAINED_VALUES:,} values"
        )
        yield SCHEMA_MISMATCH.create_problem(location, cause)
        return
    field_prefix = [location.field] if location.field else []
    for error in validator.iter_errors(document):
        message = error.message
        if len(message) > _MAX_MESSAGE_LENGTH:
            message = f"{message[:_MESSAGE_PREFIX_LENGTH]} ... {message[-_MESSAGE_SUFFIX_LENGTH:]}"
        field_path = format_field_path([*field_prefix, *error.instance_path])  # empty for the document root
        error_location = Location(location.file, location.line, field_path if field_path else None)
        yield SCHEMA_MISMATCH.create_problem(error_location, message)


def validate_document[T](
    schema_name: SchemaName[T],
    document: object,
    location: Location,
    error_type: type[WmtpubError] = InputError,
) -> T:
    """Return `document` with the type of the schema `schema_name`.

    Raises `error_type` with problems at `location` if it does not match.
    """
    if problems := list(iter_schema_problems(schema_name, document, location)):
        raise error_type(problems)
    return cast("T", document)
