"""A plan's defaults and row counts."""

import pytest

from tests.core.protocol.builders import build_plan
from wmtpub.bundle.audit.size_limits import check_plan_size
from wmtpub.core.analysis.plan_builder import build_plan_document
from wmtpub.core.protocol.plan import Plan, TaskBank


def test_plan_defaults_to_non_synthetic_and_seed_0():
    plan = build_plan()
    assert (plan.synthetic, plan.seed) == (False, 0)


@pytest.mark.parametrize(("task_count", "is_too_large"), [(20_000, False), (20_001, True)])
def test_plan_size_limits_are_inclusive(task_count, is_too_large):
    candidates = [f"c{index}" for index in range(1000)]
    bank = {"stage": "final", "role": "all", "repetitions": 1}
    banks = [
        bank | {"candidates": candidates, "tasks": [0]},
        bank | {"candidates": ["c0"], "tasks": range(1, task_count)},
    ]
    plan = Plan(build_plan_document({}, candidates, banks))
    assert plan.max_row_count == 999 + task_count
    assert bool(list(check_plan_size(plan))) == is_too_large


@pytest.mark.parametrize(("candidates", "expected_max"), [(["a", "b"], 32), ("finalists", 36), ("tied", 72)])
def test_bank_max_row_count_bounds_enumerated_rows(candidates, expected_max):
    repetition_counts = {"a": {"t": 9, "not-in-bank": 50}, "b": {"u": 1}, "f": {"t": 1}}
    bank = TaskBank(
        stage="workflow",
        role="all",
        candidates=candidates,
        tasks=["t", "u"],
        repetitions=3,
        repetition_counts=repetition_counts,
        arms=["A", "B"],
        max_repairs=0,
    )
    assert len(list(bank.iter_row_keys(["a", "b"]))) == 32
    assert bank.compute_max_row_count(5) == expected_max
