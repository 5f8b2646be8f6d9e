"""Consistency of the presentation of each corpus bundle with the catalog of that bundle."""

import pytest

from tests.support.corpus import load_entries
from wmtpub import api
from wmtpub.catalog.builder import build_catalog
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.presentation.outline import build_presentation
from wmtpub.verify.catalog_comparison import find_csv_mismatch, find_html_table_mismatch, find_text_mismatch

# These bundles are slow to verify, and cover no additional section or sentence.
SLOW_BUNDLE_PREFIXES = ("interval-", "example-comparator")
BUNDLE_ENTRIES = [
    entry for entry in load_entries("bundles") if not entry.name.startswith(SLOW_BUNDLE_PREFIXES)
]


@pytest.mark.parametrize("entry", BUNDLE_ENTRIES, ids=str)
def test_build_presentation_shows_exactly_the_entries_of_the_catalog(entry, tmp_path):
    verified_bundle = api.load(entry.extract(tmp_path))
    catalog = build_catalog(
        BundleData(verified_bundle.identity, verified_bundle.tournament, verified_bundle.results)
    )
    presentation = build_presentation(
        verified_bundle.identity, verified_bundle.tournament, verified_bundle.results
    )

    assert presentation.values.keys() == catalog.values.keys()
    assert presentation.tables.keys() == catalog.tables.keys()
    for name, value in catalog.values.items():
        assert find_text_mismatch(presentation.values[name].text, value.raw_value, value.formatter) is None
    for name, table in presentation.tables.items():
        rows = [[column.title for column in table.columns], *table.format_visible_rows()]
        assert find_html_table_mismatch(rows, catalog.tables[name]) is None
        assert find_csv_mismatch(table.to_csv(), catalog.tables[name]) is None
