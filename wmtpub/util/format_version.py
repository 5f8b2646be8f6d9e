"""The check of a stored format's version, shared by bundles, studies and editions."""

from wmtpub.errors import InputError, Location, ProblemCode


def check_format_version(version: object, max_version: int, code: ProblemCode, location: Location) -> None:
    """Raise `InputError` with `code` at `location` if `version` is an integer above `max_version`.

    Any other invalid `version` is left for schema validation to report.
    """
    if isinstance(version, int) and version > max_version:
        cause = f"unsupported format version: expected at most {max_version}, got {version}"
        raise InputError(code.create_problem(location, cause))
