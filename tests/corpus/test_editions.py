"""Every edition that a release wrote still verifies. Never regenerate one to pass these tests."""

import pytest

from tests.support.corpus import load_entries, load_entry
from wmtpub import api

EDITIONS = load_entries("editions")


@pytest.mark.parametrize("entry", EDITIONS, ids=str)
def test_edition_verifies(entry):
    signers_name = entry.metadata["signers"]
    signers_path = entry.archive.with_name(signers_name) if signers_name else None
    report = api.verify(entry.archive, expect=entry.identity, signers=signers_path)
    assert report.problems == []
    assert report.kind == "edition"


def test_editions_include_signed_and_unsigned():
    assert {entry.metadata["signers"] is None for entry in EDITIONS} == {True, False}


def test_edition_is_invalid_with_signers_of_another_key():
    entry = load_entry("editions", "dc70851", "format-1")
    report = api.verify(entry.archive, signers=entry.archive.with_name("imported.allowed_signers"))
    assert not report.valid
