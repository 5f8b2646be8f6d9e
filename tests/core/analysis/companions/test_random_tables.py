"""Tests that no analysis, table or figure raises on arbitrary rows, since a frozen study must always seal."""

from random import Random

import pytest

from tests.support.reports import analyze_rows

JUDGE_SCORES = [1, 3, 5, 9, "timeout"]
PROBE_SCORES = [1, 4.5, 5, "not-applicable"]
VALUES_BY_COLUMN = {
    "cost": [0, 0.5, 3, 1e9],
    "tokens": [0, 7, 900],
    "rounds": [-3, 0, 1e-200, 2, 2, 5, 1e15, "many"],
    "assertions": [0, 4, 9],
    "assertions_passed": [0, 3, 12],
    "review_minutes": [5, "long"],
    "accepted": [True, False],
    "accepted_b": [True, False],
    "step": [True, False],
    "behaviour_preserved": [True, True, False],
    "exclusion_reason": [None, None, "odd"],
    "base_tests_a": JUDGE_SCORES,
    "base_tests_b": JUDGE_SCORES,
    "treated_tests_a": JUDGE_SCORES,
    "treated_tests_b": JUDGE_SCORES,
    "base_quality": PROBE_SCORES,
    "treated_quality": PROBE_SCORES,
}
CANDIDATES = ("a", "b", "c")
OPTION_PROBABILITY = 0.4  # The probability that a regression declaration enables an option.


def generate_rows(rng):
    """Yield the rows of a small table with unequal repetitions and blank cells, drawn from `rng`."""
    blank_probability = rng.choice([0, 0.3, 1])
    unscored_probability = rng.choice([0, 0.3, 1])
    statuses = rng.sample(["failed", "invalid", "missing"], rng.randint(1, 3))
    settings_by_candidate = {
        candidate: {"model": rng.choice("mn"), "harness": rng.choice("hk"), "cpus": rng.choice([1, None])}
        for candidate in CANDIDATES
    }
    for task_index in range(rng.randint(1, 5)):
        task_columns = {
            "task": f"t{task_index}",
            "repository": f"r{task_index % 2}",
            "language": rng.choice(["go", "c", None]),
            "subset": rng.choice(["x", "x", "y", "art"]) if task_index else "x",
        }
        for candidate in CANDIDATES:
            # Candidate c has two rows on the first task, and the first of them always has a score.
            is_fixed_pair = task_index == 0 and candidate == "c"
            repetition_count = 2 if is_fixed_pair else rng.randint(1, 3)
            for repetition in range(1, repetition_count + 1):
                row = {
                    "candidate": candidate,
                    "repetition": repetition,
                    **task_columns,
                    **settings_by_candidate[candidate],
                }
                if rng.random() < unscored_probability and not (is_fixed_pair and repetition == 1):
                    row["score"] = None
                    row["status"] = rng.choice(statuses)
                else:
                    row["score"] = rng.choice([0, 40, 100])
                for column, values in VALUES_BY_COLUMN.items():
                    if rng.random() >= blank_probability:
                        row[column] = rng.choice(values)
                yield row


def generate_regression(rng):
    """Return a regression declaration drawn from `rng`."""
    declaration = {
        "model": rng.choice(["ols", "binomial", "fractional-logit"]),
        "predictor": rng.choice(["rounds", "cost", "billed_rate"]),
        "transform": rng.choice(["none", "log", "log1p"]),
        "cluster": rng.choice(["none", "task", "repository"]),
        "standardize": rng.random() < OPTION_PROBABILITY,
        "quadratic": rng.random() < OPTION_PROBABILITY,
    }
    optional_settings = {
        "fixed_effects": rng.choice([["task"], ["task", "candidate"]]),
        "by": "candidate",
        "population": "p",
    }
    if declaration["model"] == "ols":
        optional_settings |= {"response": rng.choice(["tokens", "rounds"]), "log_response": True}
    return declaration | {
        key: value for key, value in optional_settings.items() if rng.random() < OPTION_PROBABILITY
    }


@pytest.mark.parametrize("seed", range(20))
def test_companion_analyses_succeed_on_random_table(seed):
    rng = Random(seed)
    reports = {
        "contract": {
            "useful_margin": 5,
            "outcome": rng.choice(["score", "passed", "accepted"]),
            "budgets": {"cost": 1},
        },
        "acceptance": rng.choice([{}, {"repetition": 2}]),
        "graders": {"oracle": ["c"]},
        "governance": rng.choice([{}, {"no_op": "a", "templates": ["b"]}]),
        "unscored": ["art"],
        "checks": {"ids": ["step"]},
        "selection": rng.choice([{}, {"tasks": ["t0", "unknown-task"]}]),
        "populations": {
            "p": {"exclude": [{"reason": "long", "measure": "rounds", "above": 4}], "requires": ["cost"]}
        },
        "regressions": {f"m{index}": generate_regression(rng) for index in range(6)},
    }
    results = analyze_rows(generate_rows(rng), reports, pair=["a", "b"], incumbent="b", scale=100)
    assert len(results["regressions"]) == 6
    assert all(contract["verdict"] in ("unresolved", "barred") for contract in results["contract"])
