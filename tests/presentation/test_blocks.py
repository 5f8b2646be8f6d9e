"""Table blocks as page text and as CSV."""

from wmtpub.catalog import formats
from wmtpub.presentation.blocks import PageLink, Table, TableColumn

SAMPLE_TABLE = Table(
    "table",
    "Title",
    [
        TableColumn("=name"),
        TableColumn("Gap", formats.format_signed_points),
        TableColumn("Ok", formats.format_yes_no),
    ],
    [[PageLink("@a", "page"), -1.23456, True], ['b,"c"', None, False]],
    max_visible_rows=1,
)


def test_format_visible_rows_rounds_numbers():
    assert SAMPLE_TABLE.format_visible_rows() == [["@a", "\N{MINUS SIGN}1.23", "yes"]]


def test_format_visible_rows_stops_at_max_visible_rows():
    assert len(SAMPLE_TABLE.format_visible_rows()) == SAMPLE_TABLE.max_visible_rows


def test_to_csv_writes_every_raw_value_as_an_escaped_field():
    assert SAMPLE_TABLE.to_csv().decode("utf-8-sig").splitlines() == [
        "'=name,Gap,Ok",
        "'@a,-1.23456,true",
        '"b,""c""",,false',
    ]
