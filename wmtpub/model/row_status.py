"""The status of a row, which is derived from its records (§9.1)."""

from wmtpub.model.json_enum import JsonEnum


class RowStatus(JsonEnum):
    """How a row counts in a mean."""

    SCORED = "scored"  # a valid grade exists
    FAILED = "failed"  # no grade, because of a fault of the candidate
    INVALID = "invalid"  # no grade, because of a fault of the evaluator or the infrastructure
    MISSING = "missing"  # no outcome and no known cause
