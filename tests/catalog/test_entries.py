"""Catalog values and tables."""

import pytest

from wmtpub.catalog import formats
from wmtpub.catalog.entries import (
    Catalog,
    CatalogTable,
    DuplicateEntryError,
    build_column,
    build_count_value,
    build_text_column,
)

SAMPLE_TABLE = CatalogTable(
    "table",
    [
        build_column("zero", formats.format_count, [0, 0]),
        build_text_column("unknown", [None, None]),
        build_text_column("constant", ["x", "x"]),
        build_text_column("varying", ["x", "y"]),
    ],
)


@pytest.mark.parametrize(
    ("default_by_key", "expected_keys"),
    [
        ({"constant": "x", "varying": "x"}, ["zero", "varying"]),
        ({"constant": "z"}, ["zero", "constant", "varying"]),
    ],
)
def test_drop_default_columns_keeps_columns_with_a_non_default_cell(default_by_key, expected_keys):
    expected_columns = [SAMPLE_TABLE.get_column(key) for key in expected_keys]

    assert SAMPLE_TABLE.drop_default_columns(default_by_key).columns == expected_columns


def test_select_rows_keeps_every_column():
    table = SAMPLE_TABLE.select_rows("subset", row_indexes=[1])
    assert table.name == "subset"
    assert [column.cells for column in table.columns] == [[0], [None], ["x"], ["y"]]


def test_add_entry_rejects_only_a_different_entry_with_the_same_name():
    catalog = Catalog()
    catalog.add_entry(build_count_value("rows", 1))
    catalog.add_entry(build_count_value("rows", 1))
    with pytest.raises(DuplicateEntryError, match="rows"):
        catalog.add_entry(build_count_value("rows", 2))
