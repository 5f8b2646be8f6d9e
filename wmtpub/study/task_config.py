"""Reading of a task's `task.toml`, and of the variant files that it lists."""

import json
import re
import tomllib
from pathlib import Path

from wmtpub.bundle.schemas import TASK_DEFINITION_SCHEMA
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.model.user_files import TaskFolderDict
from wmtpub.util import schema_validation
from wmtpub.util.yaml_loader import read_text

TASK_INCOMPLETE = ProblemCode("task.incomplete", "docs/tasks.md lists the files of a task directory.", "6.1")
INVALID_TASK_KEY = ProblemCode("task.key", "docs/tasks.md lists the keys of task.toml.", "6.1")

# Matches a `**` that is not a whole directory component, which is treated as `*`.
_PARTIAL_GLOBSTAR_PATTERN = re.compile(r"\*\*+(?!/)|(?<=[^/])\*\*+")
_VARIANT_FILE_PATTERN = re.compile(r"(^|/)[^./][^/]*\.(sh|patch|diff)$")


def read_task_config(directory: Path) -> TaskFolderDict:
    """Read and validate the `task.toml` in `directory`."""
    path = directory / "task.toml"
    if not path.is_file():
        raise InputError(TASK_INCOMPLETE.create_problem(Location(str(directory)), "task.toml was not found"))
    location = Location(str(path))
    try:
        toml_document = tomllib.loads(read_text(path))
        # The JSON round trip converts TOML dates to strings, and rejects non-finite numbers.
        config = json.loads(json.dumps(toml_document, default=str, allow_nan=False))
    except (ValueError, RecursionError) as error:
        cause = f"invalid or unsupported TOML: {error}"
        raise InputError(INVALID_TASK_KEY.create_problem(location, cause)) from error
    try:
        return schema_validation.validate_document(TASK_DEFINITION_SCHEMA, config, location)
    except InputError as error:
        problems = [
            INVALID_TASK_KEY.create_problem(problem.place, problem.cause) for problem in error.problems
        ]
        raise InputError(problems) from error


def find_variant_files(directory: Path, pattern: str, key: str) -> list[str]:
    """Return the sorted scripts and patches in `directory` that match the glob `pattern`.

    `key` is the key of `[metadata.wmtpub]` that lists `pattern`. Raises `InputError` if no file matches,
    or if a matching file would be visible to the agent.
    """
    location = Location(str(directory / "task.toml"), field=f"metadata.wmtpub.{key}")
    is_empty_pattern = not pattern.strip("./")  # `Path.glob` rejects an empty pattern
    paths = [] if is_empty_pattern else directory.glob(_PARTIAL_GLOBSTAR_PATTERN.sub("*", pattern))
    file_names = sorted(path.relative_to(directory).as_posix() for path in paths)
    file_names = [name for name in file_names if _VARIANT_FILE_PATTERN.search(name)]
    if not file_names:
        cause = f"no .sh, .patch or .diff file matches `{pattern}`"
        raise InputError(TASK_INCOMPLETE.create_problem(location, cause))
    for name in file_names:
        if name.startswith("environment/"):
            cause = f"{name} would be built into the agent's image"
            raise InputError(INVALID_TASK_KEY.create_problem(location, cause))
    return file_names
