"""The base class of the enums whose values are stored as JSON strings."""

from enum import StrEnum


class JsonEnum(StrEnum):
    """A member equals, hashes and prints as its string.

    Parsed JSON is not converted, so a field of this type may be the plain string. Compare with `==`, `in`
    or `match`, and never with `is`.
    """

    def __repr__(self) -> str:
        return repr(self.value)
