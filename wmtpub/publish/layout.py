"""The paths of a site's generated files, and confined access to its source files."""

import re
from pathlib import Path

from wmtpub.errors import InputError, Location, ProblemCode

INVALID_SITE_FILE = ProblemCode(
    "site.file", "Specify a file inside the site directory, by its relative path."
)
RESERVED_NAME_CONFLICT = ProblemCode("site.reserved-name", "Rename the file, directory or bundle key.")

RESERVED_PAGES = ("index", "about", "reading", "search")
RESERVED_DIRECTORIES = ("theme", "tables", "figures", "bundles", "source", "licenses")
_RESERVED_NAMES = {*RESERVED_DIRECTORIES, *(f"{page_name}.html" for page_name in RESERVED_PAGES)}
_EDITION_FILE_PATTERN = re.compile(
    r"release\.json|sha256sums.*|citation\.(cff|bib)|ro-crate-metadata\.json|license\.txt|(paper|supplement)\.pdf"
)


def is_reserved_path(path: str) -> bool:
    """Return whether `path` is reserved for generated files, ignoring case as some file systems do."""
    first_component, _, _ = path.lower().partition("/")
    return (
        first_component in _RESERVED_NAMES
        or first_component.startswith(".wmtpub")
        or bool(_EDITION_FILE_PATTERN.fullmatch(first_component))
    )


def get_relative_root_url(page_name: str) -> str:
    """Return the URL of the site's root, relative to the page `page_name`."""
    return "../" * page_name.count("/")


def get_table_path(bundle_key: str, table_name: str) -> str:
    """Return the path of the CSV file of the table `table_name` in the bundle `bundle_key`."""
    return f"tables/{bundle_key}/{table_name}.csv"


def get_figure_path(bundle_key: str, figure_name: str) -> str:
    """Return the path of the SVG file of the figure `figure_name` in the bundle `bundle_key`."""
    return f"figures/{bundle_key}/{figure_name}.svg"


def get_archive_path(bundle_key: str) -> str:
    """Return the path of the ZIP file of the bundle `bundle_key`."""
    return f"bundles/{bundle_key}.zip"


def resolve_site_file(source_directory: Path, relative_path: str, location: Location) -> Path:
    """Return the file at `relative_path` in `source_directory`.

    Raises `InputError` at `location` if the file is absent, or resolves to a path outside the directory.
    """
    path = source_directory / relative_path
    if not path.is_file():
        cause = f"the site directory contains no file `{relative_path}`"
        raise InputError(INVALID_SITE_FILE.create_problem(location, cause))
    is_inside_site = path.resolve().is_relative_to(source_directory.resolve())
    if relative_path.startswith(("/", "../")) or not is_inside_site:
        cause = f"`{relative_path}` resolves to a path outside the site directory"
        raise InputError(INVALID_SITE_FILE.create_problem(location, cause))
    return path


def list_site_files(source_directory: Path | None, subdirectory: str) -> dict[str, Path]:
    """Return the non-hidden files in `subdirectory` of `source_directory`, if any, by relative path."""
    if source_directory is None:
        return {}
    paths = source_directory.glob(f"{subdirectory}/[!.]*")
    file_names = sorted(f"{subdirectory}/{path.name}" for path in paths if not path.is_dir())
    return {
        file_name: resolve_site_file(source_directory, file_name, Location(str(source_directory / file_name)))
        for file_name in file_names
    }
