"""Which paths of a workspace a task lets an agent change (§6.1)."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def matches(path: str, patterns: Sequence[str]) -> bool:
    """A pattern names a file, or a folder with all that is in it. `*` also crosses `/`."""
    return any(fnmatchcase(path, p) or fnmatchcase(path, p + "/*") for p in patterns)


def permitted(path: str, editable: Sequence[str], protected: Sequence[str]) -> bool:
    return not matches(path, protected) and (not editable or matches(path, editable))
