"""Atomic replacement of a built site, which never deletes a file that wmtpub did not write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wmtpub.bundle.bag import IGNORED_FILE_NAMES
from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.util.atomic import replace_directory
from wmtpub.util.text import format_truncated_list

OUTPUT_NOT_REPLACEABLE = ProblemCode(
    "output.not-ours",
    "Specify a new or empty directory with --out. To publish an additional file, list it under `files` in "
    "site.yaml.",
)

SITE_MARKER_FILE = ".wmtpub-site"  # lists the files that the last build wrote


def _list_files(directory: Path) -> list[str]:
    paths = (path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(
        path.relative_to(directory).as_posix() for path in paths if path.name not in IGNORED_FILE_NAMES
    )


def _is_empty_directory(path: Path) -> bool:
    return path.is_dir() and all(child_path.name in IGNORED_FILE_NAMES for child_path in path.iterdir())


def _create_error(output_directory: Path, cause: str) -> InputError:
    return InputError(OUTPUT_NOT_REPLACEABLE.create_problem(Location(str(output_directory)), cause))


def check_output_outside_bundles(output_directory: Path, bundle_directories: Sequence[Path]) -> None:
    """Raise `InputError` if `output_directory` is inside one of `bundle_directories`."""
    for bundle_directory in bundle_directories:
        if output_directory.resolve().is_relative_to(bundle_directory.resolve()):
            cause = f"the output directory must not be inside the bundle {bundle_directory}"
            raise _create_error(output_directory, cause)


def check_output_replaceable(output_directory: Path) -> None:
    """Raise `InputError` unless `output_directory` is absent, is empty, or contains only a previous build."""
    if Path.cwd().is_relative_to(output_directory.resolve()):
        raise _create_error(
            output_directory, "the output directory must not be the working directory or its ancestor"
        )
    if not output_directory.exists():
        return
    marker_path = output_directory / SITE_MARKER_FILE
    if not marker_path.is_file():
        if not _is_empty_directory(output_directory):
            raise _create_error(output_directory, "the path exists and was not created by wmtpub")
        return
    generated_files = {SITE_MARKER_FILE, *marker_path.read_text("utf-8", "replace").splitlines()}
    added_files = [
        file_name for file_name in _list_files(output_directory) if file_name not in generated_files
    ]
    if added_files:
        cause = (
            f"a new build would delete files that wmtpub did not write: {format_truncated_list(added_files)}"
        )
        raise _create_error(output_directory, cause)


@contextmanager
def replace_output_directory(output_directory: Path) -> Iterator[Path]:
    """Yield an empty directory that replaces `output_directory` if the block succeeds."""
    with replace_directory(output_directory.resolve(), SITE_MARKER_FILE) as staging_directory:
        yield staging_directory
        file_listing = "".join(f"{file_name}\n" for file_name in _list_files(staging_directory))
        (staging_directory / SITE_MARKER_FILE).write_bytes(file_listing.encode())
        check_output_replaceable(output_directory)  # a file may have been added during the build
