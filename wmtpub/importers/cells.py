"""Parsers for table cells in common spreadsheet notations. An invalid cell raises `SourceParseError`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from wmtpub.importers.raw_json import SourceParseError, quote_value
from wmtpub.importers.values import SAFE_INTEGER_LIMIT, apply_utc_offset, parse_timestamp
from wmtpub.util.json_types import JsonScalar

BLANK_VALUES = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null", "none"})

_TRUE_TEXTS = frozenset({"1", "1.0", "1,0", "true", "t", "yes", "y", "pass", "passed", "wahr", "vrai"})
_FALSE_TEXTS = frozenset({"0", "0.0", "0,0", "false", "f", "no", "n", "fail", "failed", "falsch", "faux"})

_OTHER_SEPARATOR = {".": ",", ",": "."}
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# In 1,234 or 1.234 the separator may be a decimal or a thousands separator.
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}(?P<separator>[.,])\d{3}")
_GROUPED_NUMBER_BY_DECIMAL_SEPARATOR = {
    ".": re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
_GROUPING_SPACE = re.compile(r"(?<=\d)[ \u00a0\u202f'\u2019](?=\d{3})")

_LOCAL_DATE = re.compile(r"(?P<first>\d\d?)(?P<separator>[/.-])(?P<second>\d\d?)\2(?P<year>\d{4})\b")
_TIME_OF_DAY = re.compile(r"(?P<hour>\d\d?)(?P<rest>:[\d:.]+)\s*(?:(?P<meridiem>[ap])m)?", re.IGNORECASE)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_MIN_SPREADSHEET_DAY = 30_000
_MAX_SPREADSHEET_DAY = 80_000
_MIN_UNIX_TIME = 1e9
_SECONDS_PER_DAY = 86_400
_MONTHS_PER_YEAR = 12


def _create_error(expected: str, text: str) -> SourceParseError:
    return SourceParseError(f"expected {expected}, got {quote_value(text, max_length=60)}")


def parse_cell[T](row: Mapping[str, str], column: str, parser: Callable[[str], T]) -> T:
    """Apply `parser` to `column` of `row`, and add the column's name to a `SourceParseError`."""
    try:
        return parser(row[column])
    except SourceParseError as error:
        raise SourceParseError(f"column `{column}`: {error}") from error


def parse_boolean(text: str) -> bool:
    """Parse `text` as a Boolean, such as true, pass, yes or 1."""
    lowercase_text = text.lower()
    if lowercase_text in _TRUE_TEXTS:
        return True
    if lowercase_text in _FALSE_TEXTS:
        return False
    raise _create_error("true or false, pass or fail, or 1 or 0", text)


def parse_choice[T: str](text: str, choices: Sequence[T]) -> T:
    """Return the item of the lower-case `choices` that equals `text`, ignoring case."""
    for choice in choices:
        if choice == text.lower():
            return choice
    raise _create_error(f"one of {', '.join(choices)}", text)


def infer_day_first(texts: Iterable[str]) -> bool | None:
    """Return whether the dates in `texts` begin with the day, or None if the order is ambiguous."""
    date_matches = [date_match for date_match in map(_LOCAL_DATE.match, texts) if date_match]
    has_day_first = any(
        int(date_match["first"]) > _MONTHS_PER_YEAR or date_match["separator"] == "."
        for date_match in date_matches
    )
    has_month_first = any(int(date_match["second"]) > _MONTHS_PER_YEAR for date_match in date_matches)
    if has_day_first and not has_month_first:
        return True
    if has_month_first and not has_day_first:
        return False
    return None


def parse_time_cell(text: str, is_day_first: bool | None) -> str | None:
    """Parse `text` as ISO 8601, Unix time, a spreadsheet's day number, or a local date.

    `is_day_first` is whether a local date begins with the day, or None if that is unknown.
    """
    if text.endswith(" UTC"):
        local_time = parse_time_cell(text.removesuffix(" UTC"), is_day_first)
        if local_time:
            return apply_utc_offset(local_time, offset_hours=0)
    time_value: str | float = text.replace("/", "-")
    if date_match := _LOCAL_DATE.match(text):
        if is_day_first is None and int(date_match["first"]) != int(date_match["second"]):
            raise _create_error("an unambiguous order of day and month, as in YYYY-MM-DD", text)
        day = date_match["first" if is_day_first else "second"]
        month = date_match["second" if is_day_first else "first"]
        time_of_day = text[date_match.end() :].strip(", ")
        time_value = f"{date_match['year']}-{month:0>2}-{day:0>2}{_format_time_of_day(time_of_day)}"
    elif _PLAIN_NUMBER.fullmatch(text):
        number = float(text)
        if _MIN_SPREADSHEET_DAY < number < _MAX_SPREADSHEET_DAY:
            time_value = (
                _SPREADSHEET_EPOCH + timedelta(seconds=round(number * _SECONDS_PER_DAY))
            ).isoformat()
        elif number >= _MIN_UNIX_TIME:
            time_value = number
    try:
        return parse_timestamp(time_value)
    except SourceParseError:
        raise _create_error("a time such as 2026-05-10T14:30:00Z", text) from None


def _format_time_of_day(text: str) -> str:
    """Convert `text` to the part of an ISO 8601 time that follows the date."""
    time_match = _TIME_OF_DAY.fullmatch(text)
    if time_match is None:
        return f"T{text}" if text else ""
    hour = int(time_match["hour"])
    if time_match["meridiem"]:
        hour %= 12
        if time_match["meridiem"].lower() == "p":
            hour += 12
    return f"T{hour:02}{time_match['rest']}"


def infer_decimal_separator(texts: Iterable[str], delimiter: str | None) -> str | None:
    """Infer the decimal separator from the unambiguous numbers in `texts`, or from the CSV `delimiter`.

    Return None if it cannot be inferred.
    """
    separators = set()
    for text in texts:
        number_text = text.strip("$% \u00a0")
        last_separator = "," if number_text.rfind(",") > number_text.rfind(".") else "."
        if last_separator in number_text and not _AMBIGUOUS_NUMBER.fullmatch(number_text):
            is_repeated = number_text.count(last_separator) > 1
            separators.add(_OTHER_SEPARATOR[last_separator] if is_repeated else last_separator)
    if len(separators) == 1:
        return separators.pop()
    if separators:  # the column uses both separators
        return None
    # A spreadsheet whose locale has a decimal comma does not delimit with commas.
    return "." if delimiter in (",", None) else None


def parse_number(
    text: str, decimal_separator: str | None = ".", is_integer: bool = False, is_below_thousand: bool = False
) -> float:
    """Parse `text` as a finite number, which is returned as an `int` if it is integral.

    Args:
        text: The cell's text.
        decimal_separator: The table's decimal separator, or None if it is unknown.
        is_integer: Whether the column contains integers, so that 1,234 and 1.234 are both 1234.
        is_below_thousand: Whether the column's values are below 1000, so that both texts are 1.234.
    """
    number_text = _GROUPING_SPACE.sub("", text).replace("\u2212", "-")
    if ambiguous_match := _AMBIGUOUS_NUMBER.fullmatch(number_text):
        separator = ambiguous_match["separator"]
        if is_below_thousand:
            decimal_separator = separator
        elif is_integer:
            decimal_separator = _OTHER_SEPARATOR[separator]
        elif decimal_separator is None and separator == ",":
            raise _create_error(
                "an unambiguous number, with a decimal point and no thousands separator", text
            )
        if decimal_separator == _OTHER_SEPARATOR[separator]:
            number_text = number_text.replace(separator, "")
    else:
        for separator, pattern in _GROUPED_NUMBER_BY_DECIMAL_SEPARATOR.items():
            if pattern.fullmatch(number_text):
                number_text = number_text.replace(_OTHER_SEPARATOR[separator], "")
                break
    number_text = number_text.replace(",", ".")
    value = float(number_text) if _PLAIN_NUMBER.fullmatch(number_text) else math.nan
    if not math.isfinite(value):
        raise _create_error("a number", text)
    if is_integer and not value.is_integer():
        raise _create_error("an integer", text)
    return int(value) if value.is_integer() and abs(value) < SAFE_INTEGER_LIMIT else value


def parse_nonnegative_number(
    text: str, decimal_separator: str | None, is_integer: bool = False, is_below_thousand: bool = False
) -> float:
    """Parse `text` as a non-negative number.

    `decimal_separator`, `is_integer` and `is_below_thousand` are as for `parse_number`.
    """
    value = parse_number(text, decimal_separator, is_integer=is_integer, is_below_thousand=is_below_thousand)
    if value < 0:
        raise _create_error("a non-negative number", text)
    return value


def infer_cell_value(text: str, decimal_separator: str | None) -> JsonScalar:
    """Return `text` as a Boolean, as a number with `decimal_separator`, or else unchanged."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return parse_number(text, decimal_separator)
    except SourceParseError:
        return text
