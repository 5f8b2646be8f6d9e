"""Loading of user-edited files: text decoding, and YAML validated against a schema with line numbers."""

import difflib
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import jsonschema
import referencing
import referencing.jsonschema
import yaml
from charset_normalizer import from_bytes

from wmtpub import limits
from wmtpub.errors import InputError, Location, Problem, ProblemCode
from wmtpub.util.json_types import JsonValue
from wmtpub.util.schema_validation import SCHEMA_SUFFIX, SchemaName, format_field_path, load_schemas

FILE_NOT_TEXT = ProblemCode("file.not-text", "Save the file as UTF-8 text.")
FILE_TOO_LARGE = ProblemCode("file.too-large", "Reduce the file to the limits in docs/limits.md.")
INVALID_YAML_SYNTAX = ProblemCode(
    "yaml.syntax", "Correct the YAML at that line. Indent with spaces, and quote text that contains `: `."
)
UNEXPECTED_NO_BREAK_SPACE = ProblemCode(
    "yaml.no-break-space",
    "Replace U+00A0 with an ASCII space. Text copied from a web page often contains no-break spaces.",
)
DUPLICATE_YAML_KEY = ProblemCode("yaml.repeated-key", "Remove one of the duplicate keys.")
UNKNOWN_YAML_KEY = ProblemCode("yaml.unknown-key", "Correct or remove the key.")
INVALID_YAML_VALUE = ProblemCode("yaml.value", "Correct the value.")

_MAX_NODES = 1_000_000  # aliases can expand a small file exponentially
_MAX_DEPTH = 50
_MAX_MESSAGE_LENGTH = 300  # a message starts with the invalid value, so its end is kept
_MAX_NO_BREAK_SPACE_PROBLEMS = 10
_NUMBER_PATTERN = re.compile(r"[-+]?(\d{1,15}(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# Matches U+00A0 only where a plain space would be YAML syntax.
_NO_BREAK_SPACE_PATTERN = re.compile(r"(?:^ *|[-:,])\xa0|\xa0[:#]|\xa0\r?$")
_BOOLEAN_LITERALS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULL_LITERALS = ("", "~", "null")

type KeyPath = tuple[str | int, ...]


def decode_text(data: bytes, file_name: str) -> str:
    """Decode `data` and strip its byte order mark. Raise `InputError` for `file_name` if it is not text."""
    best_match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best_match is None:
        cause = "unsupported encoding: expected UTF-8, UTF-16 or Windows-1252 text"
        raise InputError(FILE_NOT_TEXT.create_problem(Location(file_name), cause))
    return str(best_match).removeprefix("\ufeff")


def read_text(path: Path) -> str:
    """Return the decoded text of the file at `path`. Raise `InputError` if it is too large or not text."""
    byte_count = path.stat().st_size
    if byte_count > limits.MAX_YAML_FILE_BYTES:
        cause = f"file too large: expected at most {limits.MAX_YAML_FILE_BYTES:,} bytes, got {byte_count:,}"
        raise InputError(FILE_TOO_LARGE.create_problem(Location(str(path)), cause))
    return decode_text(path.read_bytes(), str(path))


@dataclass(frozen=True)
class YamlDocument[T]:
    """The `data` of the YAML file `name`, with the line number of each key path in `line_numbers`."""

    name: str
    data: T
    line_numbers: Mapping[KeyPath, int]

    def get_location(self, *key_path: str | int) -> Location:
        """Return the location of `key_path`. An absent key gets the line of its nearest ancestor."""
        ancestor_path = key_path
        while ancestor_path not in self.line_numbers:
            ancestor_path = ancestor_path[:-1]  # the parent's key path
        field_path = format_field_path(key_path)  # empty for the document root
        return Location(self.name, self.line_numbers[ancestor_path], field_path if field_path else None)


class _NodeConverter:
    """Converts YAML nodes to JSON values, and records line numbers and the text of unquoted scalars."""

    def __init__(self, file_name: str) -> None:
        self.file_name = file_name
        self.node_count = 0
        self.line_numbers: dict[KeyPath, int] = {(): 1}
        self.unquoted_scalars: dict[KeyPath, str] = {}
        self.problems: list[Problem] = []

    def _count_node(self, depth: int) -> None:
        self.node_count += 1
        if self.node_count > _MAX_NODES or depth > _MAX_DEPTH:
            cause = (
                f"YAML too large with aliases expanded: expected at most {_MAX_NODES:,} nodes "
                f"and depth {_MAX_DEPTH}, reached {self.node_count:,} nodes and depth {depth}"
            )
            raise InputError(FILE_TOO_LARGE.create_problem(Location(self.file_name), cause))

    def convert_node(self, node: yaml.Node, key_path: KeyPath, merge_depth: int = 0) -> JsonValue:
        """Convert `node`, which is at `key_path` and inside `merge_depth` nested `<<` merges."""
        self.line_numbers.setdefault(key_path, node.start_mark.line + 1)
        self._count_node(len(key_path) + merge_depth)
        if isinstance(node, yaml.SequenceNode):
            return [
                self.convert_node(item, (*key_path, index), merge_depth)
                for index, item in enumerate(node.value)
            ]
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, key_path, merge_depth)
        text: str = node.value
        if isinstance(node, yaml.ScalarNode) and node.style:  # a quoted or block scalar
            return text
        if text.lower() in _NULL_LITERALS:
            return None
        self.unquoted_scalars[key_path] = text
        if _NUMBER_PATTERN.fullmatch(text):
            number = float(text)
            if math.isfinite(number):
                return int(number) if number.is_integer() else number
        return _BOOLEAN_LITERALS.get(text.lower(), text)

    def _convert_mapping(
        self, node: yaml.MappingNode, key_path: KeyPath, merge_depth: int
    ) -> dict[str, JsonValue]:
        merged_entries: dict[str, JsonValue] = {}
        explicit_entries: dict[str, JsonValue] = {}
        for key_node, value_node in node.value:
            self._count_node(len(key_path) + merge_depth)
            key = key_node.value
            line_number = key_node.start_mark.line + 1
            location = Location(self.file_name, line_number)
            if not isinstance(key_node, yaml.ScalarNode):
                cause = f"invalid key: expected a scalar, got a {key_node.id}"
                self.problems.append(INVALID_YAML_SYNTAX.create_problem(location, cause))
            elif key == "<<" and isinstance(value_node, yaml.MappingNode):
                merged_entries |= self._convert_mapping(value_node, key_path, merge_depth + 1)
            elif key in explicit_entries:
                self.problems.append(DUPLICATE_YAML_KEY.create_problem(location, f"duplicate key `{key}`"))
            else:
                self.line_numbers[*key_path, key] = line_number
                explicit_entries[key] = self.convert_node(value_node, (*key_path, key), merge_depth)
        return merged_entries | explicit_entries


def _compose_nodes(text: str, file_name: str) -> yaml.Node | None:
    try:
        root_node: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        line_number = None
        cause = str(error)
        if isinstance(error, yaml.MarkedYAMLError):
            line_number = error.problem_mark.line + 1 if error.problem_mark else None
            cause = error.problem or cause
        raise InputError(
            INVALID_YAML_SYNTAX.create_problem(Location(file_name, line_number), cause)
        ) from error
    return root_node


def _create_validator(schema_name: str) -> jsonschema.Draft202012Validator:
    registry: referencing.jsonschema.SchemaRegistry = referencing.Registry().with_contents(
        (name + SCHEMA_SUFFIX, schema) for name, schema in load_schemas().items()
    )
    return jsonschema.Draft202012Validator(
        {"$ref": schema_name + SCHEMA_SUFFIX},
        registry=registry,
        format_checker=jsonschema.FormatChecker(["date"]),
    )


def _flatten_errors(errors: Iterable[jsonschema.ValidationError]) -> Iterator[jsonschema.ValidationError]:
    for error in errors:
        yield error
        yield from _flatten_errors(error.context)


def _find_expected_strings(errors: Iterable[jsonschema.ValidationError]) -> set[KeyPath]:
    """Return the key paths below the root at which one of `errors` reports that a string was expected."""
    return {
        tuple(error.absolute_path)
        for error in _flatten_errors(errors)
        if error.absolute_path and error.validator == "type" and "string" in str(error.validator_value)
    }


def _replace_values(
    value: JsonValue, replacements: Mapping[KeyPath, str], key_path: KeyPath = ()
) -> JsonValue:
    """Return a copy of `value`, which is at `key_path`, with the `replacements` at their key paths."""
    if key_path in replacements:
        return replacements[key_path]
    if isinstance(value, dict):
        return {key: _replace_values(item, replacements, (*key_path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_values(item, replacements, (*key_path, index)) for index, item in enumerate(value)]
    return value


def _convert_validation_error(
    document: YamlDocument[JsonValue], error: jsonschema.ValidationError
) -> Iterator[Problem]:
    error = jsonschema.exceptions.best_match([error])
    key_path = tuple(error.absolute_path)
    schema = error.schema if isinstance(error.schema, dict) else {}
    if error.validator == "additionalProperties" and isinstance(error.instance, dict):
        known_keys = schema.get("properties", {})
        for key in error.instance:
            if key in known_keys:
                continue
            similar_keys = difflib.get_close_matches(key.lower(), known_keys, n=1)
            if similar_keys:
                cause = f"unknown key `{key}`; did you mean `{similar_keys[0]}`?"
            else:
                cause = f"unknown key `{key}`; expected one of {', '.join(known_keys)}"
            yield UNKNOWN_YAML_KEY.create_problem(document.get_location(*key_path, key), cause)
    else:
        cause = "the value is missing" if error.instance is None else error.message[-_MAX_MESSAGE_LENGTH:]
        if "description" in schema:
            cause += f" ({schema['description'].rstrip('.')})"
        yield INVALID_YAML_VALUE.create_problem(document.get_location(*key_path), cause)


def _get_line_number(problem: Problem) -> int:
    assert problem.place.line is not None  # every key path has a line number
    return problem.place.line


def _parse_yaml[T](text: str, file_name: str, schema_name: SchemaName[T]) -> YamlDocument[T]:
    root_node = _compose_nodes(text, file_name)
    converter = _NodeConverter(file_name)
    data: JsonValue = {} if root_node is None else converter.convert_node(root_node, ())
    validator = _create_validator(schema_name)
    string_paths = _find_expected_strings(validator.iter_errors(data)) & converter.unquoted_scalars.keys()
    data = _replace_values(
        data, {key_path: converter.unquoted_scalars[key_path] for key_path in string_paths}
    )

    document = YamlDocument(file_name, data, converter.line_numbers)
    problems = converter.problems
    for error in validator.iter_errors(data):
        problems += _convert_validation_error(document, error)
    if problems:
        raise InputError(sorted(problems, key=_get_line_number))
    return cast("YamlDocument[T]", document)


def _find_no_break_spaces(text: str, file_name: str) -> list[Problem]:
    cause = "unexpected no-break space (U+00A0), which YAML does not treat as whitespace"
    line_numbers = [
        line_number
        for line_number, line in enumerate(text.split("\n"), 1)
        if _NO_BREAK_SPACE_PATTERN.search(line)
    ]
    return [
        UNEXPECTED_NO_BREAK_SPACE.create_problem(Location(file_name, line_number), cause)
        for line_number in line_numbers[:_MAX_NO_BREAK_SPACE_PROBLEMS]
    ]


def read_yaml[T](path: Path, schema_name: SchemaName[T]) -> YamlDocument[T]:
    """Read the YAML or JSON file at `path`, and validate it against the schema `schema_name`.

    Where the schema expects a string, unquoted scalars such as `1.10`, `no` and dates keep their text.
    Raises `InputError` with every problem in the file.
    """
    text = read_text(path)
    try:
        return _parse_yaml(text, str(path), schema_name)
    except InputError as error:
        # A no-break space is legal inside a string, so it is reported only for a file that is invalid.
        raise InputError([*_find_no_break_spaces(text, str(path)), *error.problems]) from error
