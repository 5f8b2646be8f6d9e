"""The reference standard of imported labels (§7.2)."""

import pytest

from tests.core.protocol.builders import build_verdict
from wmtpub.core.protocol.labels import compute_reference_standard


@pytest.mark.parametrize(
    ("reference_labels", "expected"),
    [
        (["a", "a", "b"], {"item": "a"}),
        (["a", "b"], {}),
        (["a", "a", "b", "c", "d"], {}),
        (["a", None, None], {"item": "a"}),
        ([build_verdict(1), build_verdict(2), build_verdict(9, "low")], {"item": build_verdict(2)}),
        ([build_verdict(), build_verdict(severity="low")], {}),
        ([build_verdict(), "acceptable"], {"item": "acceptable"}),
    ],
)
def test_reference_standard_requires_strict_majority_of_reference_raters(reference_labels, expected):
    reference_raters = [{"reference": True, "labels": {"item": label}} for label in reference_labels]
    judge = {"reference": False, "labels": {"item": "b"}}
    assert compute_reference_standard([*reference_raters, judge]) == expected
