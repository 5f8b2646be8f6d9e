"""Cell formats: the text of a raw value. Editions are checked against this text, so it is frozen."""

from collections.abc import Callable, Mapping, Sequence
from typing import Never, cast

from wmtpub.util.text import format_trimmed_number

# A function from a raw value of some type to its text. Apply it with `format_raw_value`.
type Formatter = Callable[[Never], str]
type NumberFormatter = Callable[[float], str]

UNKNOWN_VALUE_TEXT = "\N{EN DASH}"
MINUS_SIGN = "\N{MINUS SIGN}"


def format_raw_value(raw_value: object, formatter: Formatter) -> str:
    """Apply `formatter` to `raw_value`, or return a dash if `raw_value` is None (unknown)."""
    if raw_value is None:
        return UNKNOWN_VALUE_TEXT
    # `build_column` and `build_value` type-check each formatter against its raw values.
    return cast("Callable[[object], str]", formatter)(raw_value)


def format_fixed(number: float, decimals: int) -> str:
    """Format `number` with exactly `decimals` decimals, rounded as in headlines and in the terminal."""
    return f"{float(number):z,.{decimals}f}".replace("-", MINUS_SIGN)


def format_trimmed_decimal(number: float, max_decimals: int) -> str:
    """Format `number` with up to `max_decimals` decimals and a typographic minus sign."""
    return format_trimmed_number(number, max_decimals).replace("-", MINUS_SIGN)


def format_text(value: object) -> str:
    """Format `value` as plain text."""
    return str(value)


def format_digest(digest: str) -> str:
    """Return `digest` unchanged. Renderers recognize this formatter, and may abbreviate `digest`."""
    return digest


def format_line_number(line_number: int) -> str:
    """Format `line_number` without thousands separators."""
    return str(line_number)


def format_count(count: float) -> str:
    """Format the integer `count` with thousands separators."""
    return f"{int(count):,}"


def format_points(number: float) -> str:
    """Format `number` with two decimals."""
    return format_fixed(number, decimals=2)


def format_signed_points(number: float) -> str:
    """Format `number` with two decimals, and with a plus sign if it is positive."""
    return ("+" if number > 0 else "") + format_points(number)


def format_decimal(number: float) -> str:
    """Format the threshold or setting `number` with up to six decimals."""
    return format_trimmed_decimal(number, max_decimals=6)


def format_short_decimal(number: float) -> str:
    """Format `number` for comparison with a threshold, where a third decimal may decide the outcome."""
    return format_trimmed_decimal(number, max_decimals=4 if abs(number) < 1 else 3)


def format_score(score: float) -> str:
    """Format `score`, from 0 to 100, with up to two decimals."""
    return format_trimmed_decimal(score, max_decimals=2)


def format_short_score(score: float) -> str:
    """Format `score`, from 0 to 100, with up to one decimal, for a table with many columns."""
    return format_trimmed_decimal(score, max_decimals=1)


def format_percent(percent: float) -> str:
    """Format `percent`, from 0 to 100, with one decimal and a percent sign."""
    return format_fixed(percent, decimals=1) + "%"


def format_proportion(proportion: float) -> str:
    """Format `proportion`, from 0 to 1, as a percentage with two decimals."""
    percent = round(proportion * 100, ndigits=10)  # removes the floating-point error of the product
    return format_fixed(percent, decimals=2) + "%"


def format_ratio(ratio: float) -> str:
    """Format `ratio` with three decimals."""
    return format_fixed(ratio, decimals=3)


def format_p_value(p_value: float) -> str:
    """Format `p_value` with three decimals, or as an upper bound if it is below 0.001."""
    return "<0.001" if p_value < 0.001 else format_ratio(p_value)


def format_dollars(amount: float) -> str:
    """Format `amount` in US dollars, with four decimals below ten cents."""
    return "$" + format_fixed(amount, decimals=4 if 0 < amount < 0.1 else 2)


def format_integer(number: float) -> str:
    """Format `number` rounded to an integer."""
    return format_fixed(number, decimals=0)


def format_yes_no(is_true: bool) -> str:
    """Format `is_true` as "yes" or "no"."""
    return "yes" if is_true else "no"


def format_pass_fail(has_passed: bool) -> str:
    """Format `has_passed` as "pass" or "fail"."""
    return "pass" if has_passed else "fail"


def format_range(bounds: Sequence[float]) -> str:
    """Format the two `bounds` of an interval with two decimals."""
    lower_bound, upper_bound = bounds
    return f"{format_points(lower_bound)} to {format_points(upper_bound)}"


def format_identifier(identifier: str) -> str:
    """Replace the hyphens and underscores of `identifier` with spaces."""
    return identifier.replace("-", " ").replace("_", " ")


def format_outcome_label(outcome: str) -> str:
    """Format the code of a decision's `outcome`. The hyphen of "co-winners" is part of the word."""
    return outcome if outcome == "co-winners" else format_identifier(outcome)


def format_field_value(value: object) -> str:
    """Format `value`, the JSON value of a record's field, as plain text."""
    if isinstance(value, dict):
        return ", ".join(f"{key} {format_field_value(item)}" for key, item in value.items())
    if isinstance(value, list):
        list_text = ", ".join(map(format_field_value, value))
        return list_text or "none"
    if isinstance(value, bool):
        return format_yes_no(value)
    return "unknown" if value is None else str(value)


_RELATION_BY_OPERATOR: Mapping[str, str] = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}


def format_relation(operator: str) -> str:
    """Format the comparison `operator`, such as ">=", in words."""
    return _RELATION_BY_OPERATOR[operator]


def format_requirement(operator: str, threshold: float) -> str:
    """Format the comparison `operator` with its `threshold`, as in "at least 75"."""
    return f"{format_relation(operator)} {format_decimal(threshold)}"
