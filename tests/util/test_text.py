import pytest

from wmtpub.util.text import (
    escape_unprintable,
    format_count_with_noun,
    format_trimmed_number,
    format_truncated_list,
)


def test_escape_unprintable_escapes_only_control_characters():
    assert escape_unprintable("é \x1b[2J\n\u202e") == r"é \x1b[2J\n\u202e"


@pytest.mark.parametrize(("items", "expected"), [([], ""), ([1, 2], "1, 2"), (range(5), "0, 1 and 3 more")])
def test_format_truncated_list_counts_omitted_items(items, expected):
    assert format_truncated_list(items, max_items=2) == expected


@pytest.mark.parametrize(("count", "expected"), [(0, "0 rows"), (1, "1 row"), (1200, "1,200 rows")])
def test_format_count_with_noun_pluralizes_unless_count_is_one(count, expected):
    assert format_count_with_noun(count, "row") == expected


@pytest.mark.parametrize(("count", "expected"), [(1, "1 analysis"), (2, "2 analyses")])
def test_format_count_with_noun_uses_irregular_plural(count, expected):
    assert format_count_with_noun(count, "analysis", "analyses") == expected


@pytest.mark.parametrize(
    ("number", "max_decimals", "expected"),
    [(1234.5, 2, "1,234.5"), (100, 2, "100"), (100, 0, "100"), (0.126, 2, "0.13"), (-0.001, 2, "0")],
)
def test_format_trimmed_number_omits_trailing_zeros_and_negative_zero(number, max_decimals, expected):
    assert format_trimmed_number(number, max_decimals) == expected
