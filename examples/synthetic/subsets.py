"""Three configurations on four subsets that must not be pooled: repair, rewrite, workflow and design."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from examples.synthetic.tables import TableRow, seal_table
from wmtpub.model.user_files import ImportPlanDict


class _Configuration(NamedTuple):
    harness: str
    harness_version: str
    reasoning: str
    pass_rate_offset: float
    typical_rounds: int


LANGUAGES = ("go", "javascript", "python", "rust", "typescript")
DIFFICULTY_BANDS = ("easy", "medium-easy", "medium-hard", "hard")
REWRITE_ASSERTION_COUNTS = {"lister": 52, "shell": 48, "tabulator": 55, "unzipper": 18, "storefront": 63}
CHECKS = ("initialization", "discovery", "operations", "call_order", "final_state")
CONFIGURATIONS = {
    "steady-high": _Configuration("steady", "2.1", "high", 0.17, 34),
    "swift-high": _Configuration("swift", "0.9", "high", 0.05, 20),
    "swift-medium": _Configuration("swift", "0.8-instrumented", "medium", -0.03, 15),
}

# Twelve repair tasks in each language, of which the first of every three is selected.
TASK_POOL = [
    {"task": f"{language}-{rank + 1:02}", "group": language, "rate": 88 - 6 * rank - 2 * offset}
    for offset, language in enumerate(LANGUAGES)
    for rank in range(12)
]
_CODE_SIZE_REGRESSION = {
    "model": "fractional-logit",
    "predictor": "additions",
    "transform": "log1p",
    "standardize": True,
    "cluster": "task",
    "population": "observed-code",
    "fixed_effects": ["task"],
}
_ENGINEERING_POPULATION = {
    "where": {"subset": ["repair", "rewrite"]},
    "exclude": [{"reason": "A long tail of more than 90 rounds.", "measure": "rounds", "above": 90}],
}

PLAN: ImportPlanDict = {
    "title": "Four kinds of long-horizon work (synthetic)",
    "interests": "None: every result is simulated.",
    "reports": {
        "subsets": {"by": ["subset", "language", "difficulty"]},
        "unscored": ["design"],
        "checks": {"ids": CHECKS},
        "contrasts": [{"pair": ["swift-high", "swift-medium"], "factor": "reasoning"}],
        "selection": {
            "tasks": [entry["task"] for entry in TASK_POOL[::3]],
            "pool": TASK_POOL,
            "source": "Simulated pass rates.",
            "retrieved": "2026-10-30",
        },
        "populations": {
            "relationship": _ENGINEERING_POPULATION,
            "observed-code": _ENGINEERING_POPULATION | {"requires": ["additions"]},
        },
        "regressions": {
            "success-by-rounds": {
                "model": "binomial",
                "predictor": "rounds",
                "transform": "log1p",
                "by": "candidate",
                "cluster": "none",
                "population": "relationship",
            },
            "tokens-by-rounds": {
                "model": "ols",
                "response": "tokens",
                "predictor": "rounds",
                "quadratic": True,
                "population": "relationship",
            },
            "rate-by-rounds": {
                "model": "ols",
                "response": "billed_rate",
                "log_response": True,
                "predictor": "rounds",
                "population": "relationship",
            },
            "code-pooled": _CODE_SIZE_REGRESSION,
            "code-by-subset": _CODE_SIZE_REGRESSION | {"by": "subset"},
            "code-adjusted": _CODE_SIZE_REGRESSION | {"fixed_effects": ["task", "candidate"]},
        },
        "checklist": {"workspace": "Nothing ran, so nothing outside a task can have changed."},
    },
}


def _iter_tasks() -> Iterator[tuple[TableRow, float]]:
    """Yield each task's columns and its base pass rate."""
    for index, entry in enumerate(TASK_POOL[::3]):
        columns = {
            "task": entry["task"],
            "role": "repair",
            "subset": "repair",
            "language": entry["group"],
            "difficulty": DIFFICULTY_BANDS[index % len(DIFFICULTY_BANDS)],
        }
        yield columns, entry["rate"] / 100
    for name, count in REWRITE_ASSERTION_COUNTS.items():
        yield {"task": name, "role": "rewrite", "subset": "rewrite", "assertions": count}, 0.95 - count / 200
    for number in range(1, 9):
        yield {"task": f"workflow-{number}", "role": "workflow", "subset": "workflow"}, 0.8
    for name in ("slides", "climate-scene"):
        yield {"task": name, "role": "rewrite", "subset": "design"}, 0.7


def _simulate_score(rng: Random, task: TableRow, pass_rate: float) -> TableRow:
    if "assertions" in task:
        passed_count = sum(rng.random() < pass_rate for _ in range(task["assertions"]))
        return {"score": round(100 * passed_count / task["assertions"], 4), "assertions_passed": passed_count}
    if task["subset"] != "workflow":
        return {"score": 100 if rng.random() < pass_rate else 0}
    checks = {name: rng.random() > (1.05 - pass_rate) * index / 8 for index, name in enumerate(CHECKS)}
    return {"score": 100 if all(checks.values()) else 0, **checks}


def _simulate_attempt(
    rng: Random, configuration: _Configuration, task: TableRow, base_pass_rate: float
) -> TableRow:
    effort = rng.random()
    outlier_factor = 5 if rng.random() < 0.02 else 1
    rounds = round(configuration.typical_rounds * (0.4 + 1.2 * effort) * outlier_factor)
    tokens = round((30_000 * rounds + 500 * rounds**2) * (0.8 + 0.4 * rng.random()))
    pass_rate = base_pass_rate + configuration.pass_rate_offset + 0.3 * (effort - 0.5)
    score_columns = _simulate_score(rng, task, pass_rate)
    has_observed_code = rng.random() > 0.03
    additions = round(80 + 900 * effort * rng.random()) if has_observed_code else None
    cost = round(tokens * (0.5 + 9 / (rounds + 5)) * (0.9 + 0.2 * rng.random()) / 10**6, 4)
    return {**score_columns, "rounds": rounds, "additions": additions, "tokens": tokens, "cost": cost}


def generate_rows() -> Iterator[TableRow]:
    """Yield three repetitions of each task by each configuration."""
    rng = Random(3)
    for task, base_pass_rate in _iter_tasks():
        for candidate, configuration in CONFIGURATIONS.items():
            for repetition in (1, 2, 3):
                yield {
                    "candidate": candidate,
                    **task,
                    "repetition": repetition,
                    "model": "cedar",
                    "harness": configuration.harness,
                    "harness_version": configuration.harness_version,
                    "reasoning": configuration.reasoning,
                    "timeout_seconds": 5400,
                    **_simulate_attempt(rng, configuration, task, base_pass_rate),
                }


def build_bundle(output_directory: Path) -> None:
    """Seal this example as a new bundle in `output_directory`."""
    seal_table(list(generate_rows()), PLAN, output_directory)
