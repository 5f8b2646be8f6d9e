import shutil

import pytest

from examples.synthetic.outcomes import SyntheticOutcome
from tests.support.artifacts import PUBLISHED_PATCH, WITHHELD_TRANSCRIPT
from tests.support.forgery import build_comparator_study
from tests.support.tables import build_score_rows, write_table
from wmtpub.core.protocol.plan import RowKey


@pytest.fixture(scope="session")
def sealed_bundle(tmp_path_factory):
    """A small bundle with one published and one withheld artifact. Tests must not modify it."""

    def get_outcome(row_key):
        if row_key == RowKey("final", "a", "t01", 1):
            return SyntheticOutcome(files={"patch": PUBLISHED_PATCH, "transcript": WITHHELD_TRANSCRIPT})
        return SyntheticOutcome()

    study = build_comparator_study(get_outcome, settings={"profile": "scores"})
    return study.seal_bundle(tmp_path_factory.mktemp("sealed") / "bundle")


@pytest.fixture
def bundle_directory(sealed_bundle, tmp_path):
    """A copy of `sealed_bundle` that a test may modify."""
    return shutil.copytree(sealed_bundle.path, tmp_path / "bundle")


@pytest.fixture(scope="session")
def table_path(tmp_path_factory):
    """A results table that is the only file in its directory."""
    return write_table(
        tmp_path_factory.mktemp("table") / "results.csv", build_score_rows(a=[50, 60], b=[70, 100])
    )
