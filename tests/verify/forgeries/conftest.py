"""Each test makes a valid study violate one rule, and seals it with correct hashes and matching results."""

import pytest

from tests.support.forgery import MutableStudy, collect_codes_and_sections

INTEGRITY_CODE_PREFIXES = ("bag.", "schema.", "lineage.", "ledger.chain")


@pytest.fixture
def study():
    """An editable copy of a valid study that has every stage and record type."""
    return MutableStudy()


@pytest.fixture
def assert_rejected(tmp_path):
    """A function that seals a study and asserts that it fails with a problem code and protocol section."""

    def seal_and_assert(study, expected_code, expected_section):
        problems = collect_codes_and_sections(study.seal_bundle(tmp_path / "bundle"))
        assert (expected_code, expected_section) in problems
        assert not any(code.startswith(INTEGRITY_CODE_PREFIXES) for code, _ in problems)

    return seal_and_assert
