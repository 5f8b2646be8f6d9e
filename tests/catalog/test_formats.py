"""Cell formats, which are frozen once released."""

from fractions import Fraction

import pytest

from wmtpub.catalog import formats


@pytest.mark.parametrize(
    ("formatter", "raw_value", "expected_text"),
    [
        (formats.format_points, 3.125, f"{3.125:.2f}"),  # rounded as in a headline
        (formats.format_points, -0.001, "0.00"),
        (formats.format_points, None, "\N{EN DASH}"),
        (formats.format_signed_points, -2.5, "\N{MINUS SIGN}2.50"),
        (formats.format_score, 100, "100"),
        (formats.format_score, 0, "0"),
        (formats.format_score, Fraction(200, 3), "66.67"),
        (formats.format_decimal, 1200, "1,200"),
        (formats.format_decimal, -0.5, "\N{MINUS SIGN}0.5"),
        (formats.format_short_decimal, 74.996, "74.996"),  # must not appear to meet a threshold of 75
        (formats.format_proportion, 0.0487, "4.87%"),
        (formats.format_p_value, 0.0004, "<0.001"),
        (formats.format_dollars, 0.004, "$0.0040"),
        (formats.format_line_number, 1200, "1200"),
        (formats.format_field_value, {"a": [True, None], "b": []}, "a yes, unknown, b none"),
    ],
)
def test_format_raw_value_returns_released_text(formatter, raw_value, expected_text):
    assert formats.format_raw_value(raw_value, formatter) == expected_text
