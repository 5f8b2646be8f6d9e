"""The date of a reproducible build."""

import os
from datetime import UTC, datetime

from wmtpub.errors import InputError, Location, ProblemCode

INVALID_SOURCE_DATE_EPOCH = ProblemCode(
    "call.source-date", "Set `SOURCE_DATE_EPOCH` to a Unix timestamp in whole seconds, or unset it."
)


def get_source_date() -> str | None:
    """Return the UTC date of `SOURCE_DATE_EPOCH` in ISO format, or None if the variable is unset.

    Raises `InputError` if its value is not a Unix timestamp.
    """
    epoch_text = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch_text), UTC).date().isoformat() if epoch_text else None
    except ValueError, OverflowError, OSError:
        cause = f"invalid value: expected a Unix timestamp, got {epoch_text!r}"
        raise InputError(
            INVALID_SOURCE_DATE_EPOCH.create_problem(Location("SOURCE_DATE_EPOCH"), cause)
        ) from None
