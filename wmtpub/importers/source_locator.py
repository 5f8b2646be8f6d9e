"""Lookup of a bundle's source files by name, size and digest."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode
from wmtpub.importers.source_discovery import SOURCE_NOT_FOUND, iter_directory_files
from wmtpub.importers.source_files import PathParts, SourceArgument, SourceFile, compute_common_prefix_length
from wmtpub.model.record import Record
from wmtpub.model.records import SourceFields
from wmtpub.util.hashing import hash_file

SOURCE_FILE_MISSING = ProblemCode(
    "sources.absent", "Pass `--sources` a directory that contains every imported file.", "13.2"
)
SOURCE_FILE_CHANGED = ProblemCode(
    "sources.changed", "Obtain the original file, whose digest the bundle records.", "13.2"
)

_NAME_KEY_LENGTH = 2  # a lookup by name uses the parent directory and the file name


def _compute_common_suffix_length(first_parts: PathParts, second_parts: PathParts) -> int:
    return compute_common_prefix_length(tuple(reversed(first_parts)), tuple(reversed(second_parts)))


def locate_source_files(sources: Iterable[Record[SourceFields]], directory: Path) -> list[SourceFile]:
    """Find the file of each of `sources` anywhere under `directory`, with the name that its record specifies.

    Raise `EvidenceError` if a file is absent or has changed, and `InputError` if `directory` does not exist.
    """
    if not directory.exists():
        raise InputError(
            SOURCE_NOT_FOUND.create_problem(Location(str(directory)), "the directory does not exist")
        )
    paths_by_name: defaultdict[PathParts, list[Path]] = defaultdict(list)
    paths_by_size: defaultdict[int, list[Path]] = defaultdict(list)
    for path in iter_directory_files(directory, notes=[]) if directory.is_dir() else [directory]:
        paths_by_name[path.parts[-_NAME_KEY_LENGTH:]].append(path)
        paths_by_name[(path.name,)].append(path)
        paths_by_size[path.stat().st_size].append(path)

    @cache
    def compute_digest(path: Path) -> str:
        digest, _ = hash_file(path)
        return digest

    arguments_by_number: dict[int, SourceArgument] = {}
    files = []
    problems = []
    for source in sources:
        name = source.fields["name"]
        expected_digest = source.fields["sha256"]
        parts = tuple(name.split("/"))
        same_name_paths = paths_by_name[parts[-_NAME_KEY_LENGTH:]]
        possible_paths = (*same_name_paths, *paths_by_size[source.fields["bytes"]])
        original_path = next(
            (path for path in possible_paths if compute_digest(path) == expected_digest), None
        )
        if original_path:
            argument_number = source.fields.get("argument", 1)
            argument = arguments_by_number.setdefault(
                argument_number,
                SourceArgument((str(argument_number),), hidden_part_count=1, number=argument_number),
            )
            file = SourceFile(original_path, (*argument.parts, *parts), argument, is_explicit=True)
            files.append(argument.files.setdefault(file.parts, file))
        elif same_name_paths:
            closest_path = max(
                same_name_paths, key=lambda path: _compute_common_suffix_length(path.parts, parts)
            )
            actual_digest = compute_digest(closest_path)
            cause = f"SHA-256 mismatch for {name}: expected {expected_digest}, got {actual_digest}"
            problems.append(SOURCE_FILE_CHANGED.create_problem(Location(str(closest_path)), cause))
        else:
            cause = f"source file {name} was not found under {directory}"
            problems.append(SOURCE_FILE_MISSING.create_problem(source.get_location(), cause))
    if problems:
        raise EvidenceError(problems)
    return files
