"""Discovery of the source files under the arguments of an import."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.source_files import PathParts, SourceArgument, SourceFile

SOURCE_NOT_FOUND = ProblemCode("import.not-found", "Pass a file or a directory of results.")

_IGNORED_DIRECTORIES = {".git", ".venv", "node_modules", "__MACOSX", "__pycache__"}
_IGNORED_PREFIXES = ("._", "~$")  # macOS metadata and Excel lock files


def _raise_error(error: OSError) -> None:
    raise error


def iter_directory_files(directory: Path, notes: list[str]) -> Iterator[Path]:
    """Yield the files under `directory` in order. Skip bundles and directory symlinks, and add to `notes`."""
    for parent_directory, subdirectories, file_names in os.walk(directory, onerror=_raise_error):
        if "bagit.txt" in file_names:
            notes.append(f"Skipped {parent_directory}: the directory is a bundle.")
            subdirectories.clear()
            continue
        subdirectories[:] = sorted(set(subdirectories) - _IGNORED_DIRECTORIES)
        for name in subdirectories:
            subdirectory = os.path.join(parent_directory, name)
            if os.path.islink(subdirectory):
                notes.append(
                    f"Skipped {subdirectory}: directory symlinks are not followed. Pass it as an argument."
                )
        paths = (
            Path(parent_directory, name)
            for name in sorted(file_names)
            if not name.startswith(_IGNORED_PREFIXES)
        )
        yield from filter(Path.is_file, paths)


def _get_name_prefixes(argument: SourceArgument) -> set[PathParts]:
    """Return the visible parts of the directory of `argument` or, if all are hidden, its file names."""
    visible_parts = argument.parts[argument.hidden_part_count :]
    return {visible_parts or (file.base_name,) for file in argument.files.values()}


def _disambiguate_arguments(arguments: Sequence[SourceArgument]) -> None:
    """Hide fewer path parts of the `arguments` whose files would otherwise have the same names."""
    while True:
        prefixes_by_argument = {argument: _get_name_prefixes(argument) for argument in arguments}
        prefix_counts = Counter(prefix for argument in arguments for prefix in prefixes_by_argument[argument])
        ambiguous_arguments = [
            argument
            for argument in arguments
            if argument.hidden_part_count > 1
            and any(prefix_counts[prefix] > 1 for prefix in prefixes_by_argument[argument])
        ]
        if not ambiguous_arguments:
            return
        for argument in ambiguous_arguments:
            argument.hidden_part_count -= 1


def _get_first_visible_path(argument: SourceArgument) -> PathParts:
    """Return the smallest file path of `argument`, without the hidden parts."""
    return min(argument.files)[argument.hidden_part_count :]


def _get_absolute_parts(path: Path) -> PathParts:
    return Path(os.path.abspath(path)).parts


def _has_path_with_prefix(paths: Iterable[PathParts], prefix: PathParts) -> bool:
    return any(parts[: len(prefix)] == prefix for parts in paths)


def find_source_files(
    sources: Sequence[Path], excluded_paths: Iterable[Path], notes: list[str]
) -> list[SourceFile]:
    """Return each file under `sources` once, except `excluded_paths`, and add to `notes` what was skipped.

    The order does not depend on the order of `sources`. Raise `InputError` if a source is absent or empty.
    """
    if absent_sources := [source for source in sources if not (source.is_file() or source.is_dir())]:
        raise InputError(
            SOURCE_NOT_FOUND.create_problem(Location(str(source)), "no such file or directory")
            for source in absent_sources
        )
    arguments_by_root: dict[PathParts, SourceArgument] = {}
    visited_paths = set(map(_get_absolute_parts, excluded_paths))
    sources_by_parts = {_get_absolute_parts(source): source for source in sources}
    for source_parts, source in sorted(sources_by_parts.items()):
        paths: Iterable[Path]
        if source.is_file():
            root_parts = source_parts[:-1]
            hidden_part_count = len(root_parts)
            paths = [source]
        else:
            root_parts = source_parts
            hidden_part_count = max(len(root_parts) - 1, 1)
            paths = iter_directory_files(source, notes)
        argument = arguments_by_root.setdefault(root_parts, SourceArgument(root_parts, hidden_part_count))
        for path in paths:
            relative_parts = path.parts[len(source.parts) :]
            parts = (*source_parts, *relative_parts)
            if parts in visited_paths:
                continue
            visited_paths.add(parts)
            file = SourceFile(path, parts, argument, is_explicit=parts in sources_by_parts)
            if file.parts in argument.files:
                notes.append(f"Skipped {path}: the directory also contains the uncompressed file.")
            else:
                argument.files[file.parts] = file
        if not argument.files and not _has_path_with_prefix(visited_paths, source_parts):
            cause = "the directory contains no result files"
            raise InputError(SOURCE_NOT_FOUND.create_problem(Location(str(source)), cause))
    nonempty_arguments = [argument for argument in arguments_by_root.values() if argument.files]
    _disambiguate_arguments(nonempty_arguments)
    nonempty_arguments.sort(key=_get_first_visible_path)
    for argument_number, argument in enumerate(nonempty_arguments, 1):
        argument.number = argument_number
    return [file for argument in nonempty_arguments for _, file in sorted(argument.files.items())]
