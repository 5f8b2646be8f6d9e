"""The text of a raw value in a CSV file. Editions are checked against it, so it is frozen."""

from fractions import Fraction

# The byte order mark makes a spreadsheet decode names that are not ASCII correctly.
CSV_ENCODING = "utf-8-sig"

_FORMULA_PREFIXES = ("=", "+", "-", "@")


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_PREFIXES) else text


def format_csv_field(raw_value: object) -> str:
    """Format `raw_value` without rounding. None is an empty field."""
    if raw_value is None:
        return ""
    if isinstance(raw_value, str):
        return escape_formula(raw_value)
    if type(raw_value) is bool:
        return "true" if raw_value else "false"
    return str(float(raw_value) if type(raw_value) is Fraction else raw_value)
