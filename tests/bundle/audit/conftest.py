import pytest

from tests.support.forgery import MutableStudy


@pytest.fixture
def study():
    """An editable copy of a valid study that has every stage and record type."""
    return MutableStudy()
