"""Error handling for the JSON files that this package writes to a study's `state/review` directory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wmtpub.errors import EvidenceError, Location
from wmtpub.study.artifact_store import STATE_CORRUPTED


@contextmanager
def translate_decode_errors(path: Path) -> Iterator[None]:
    """Raise `EvidenceError` if the block fails to decode the JSON file at `path`."""
    try:
        yield
    except ValueError as error:
        raise EvidenceError(STATE_CORRUPTED.create_problem(Location(str(path)), str(error))) from error
