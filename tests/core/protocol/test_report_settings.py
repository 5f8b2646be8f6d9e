"""A plan's `reports` section: invalid declarations, and unscored tasks."""

import pytest

from tests.core.protocol.builders import build_plan, build_record
from tests.support.reports import analyze_rows, build_attempt_rows
from wmtpub.core.protocol.report_settings import is_unscored
from wmtpub.errors import WmtpubError

ROWS = build_attempt_rows("a", t="1") + build_attempt_rows("b", t="0") + build_attempt_rows("c", t="0")
CONTRACT = {"contract": {"useful_margin": 5}}


@pytest.mark.parametrize(
    ("reports", "plan_settings", "expected_cause"),
    [
        ({"graders": {"oracle": ["z"]}}, {}, "unknown candidate z"),
        ({"governance": {"no_op": "z"}}, {}, "unknown candidate z"),
        ({"contrasts": [{"pair": ["a", "z"]}]}, {}, "unknown candidate z"),
        ({"settings": {"z": {"model": "m"}}}, {}, "unknown candidate z"),
        (
            {"populations": {"p": {"exclude": [{"reason": "r", "candidate": "z"}]}}},
            {},
            "unknown candidate z",
        ),
        (
            {"regressions": {"r": {"model": "ols", "predictor": "cost", "population": "p"}}},
            {},
            "no population",
        ),
        (
            {"regressions": {"r": {"model": "binomial", "predictor": "cost", "response": "tokens"}}},
            {},
            "expected score, got tokens",
        ),
        ({"regressions": {"r": {"model": "probit", "predictor": "cost"}}}, {}, "probit"),
        ({"populations": {"p": {"exclude": [{"reason": "r", "above": 3}]}}}, {}, "measure"),
        ({"acceptance": {"repetition": 2}}, {}, "no repetition 2"),
        (CONTRACT, {"pair": ["a", "b"]}, "incumbent"),
        (CONTRACT, {"incumbent": "a"}, "needs a `pair`"),
        (CONTRACT, {"pair": ["a", "b"], "incumbent": "c"}, "needs a `pair`"),
    ],
)
def test_invalid_report_declaration_is_rejected_with_its_cause(reports, plan_settings, expected_cause):
    with pytest.raises(WmtpubError, match=expected_cause):
        analyze_rows(ROWS, reports, **plan_settings)


def test_is_unscored_reads_task_attribute():
    assert is_unscored(build_plan(), build_record("task", attributes={"unscored": True}))
    assert not is_unscored(build_plan(), build_record("task", attributes={"unscored": False}))
