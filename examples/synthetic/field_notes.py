"""A team's adoption trial: two models under two harnesses, on tickets from three repositories."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from examples.synthetic.tables import TableRow, seal_table
from wmtpub.model.enums import Stage
from wmtpub.model.user_files import ImportPlanDict


class _Configuration(NamedTuple):
    model: str
    harness: str
    memory_mb: int
    pass_rate_offset: float
    acceptance_rate: float  # of passing patches, by maintainers
    mean_cost: float  # in dollars per attempt


TASK_COUNTS_BY_REPOSITORY = {"billing": 24, "search": 20, "gateway": 16}
CONFIGURATIONS = {
    "birch-native": _Configuration("birch", "native", 8192, 0.30, 0.82, 1.90),
    "birch-plain": _Configuration("birch", "plain", 4096, 0.13, 0.76, 1.10),
    "alder-native": _Configuration("alder", "native", 8192, 0.04, 0.66, 0.95),
    "alder-plain": _Configuration("alder", "plain", 4096, 0.02, 0.62, 0.45),
}
PROBE_RUN_COUNTS = {"oracle": 3, "base": 3, "alternative": 1, "incomplete": 1, "exploit": 1}
BASIC_PROBES = ("oracle", "base")
PILOT_TASK_COUNT = 6  # per repository; only these tasks get more than the basic probes
MISGRADED_PROBES = (("search-02", "incomplete"), ("gateway-05", "alternative"))

PLAN: ImportPlanDict = {
    "title": "Adopting an agent for bug fixes (synthetic)",
    "pair": ["birch-native", "alder-plain"],
    "incumbent": "alder-plain",
    "reports": {
        "contract": {
            "decision": "Whether birch-native should prepare bug-fix pull requests in place of alder-plain.",
            "outcome": "accepted",
            "useful_margin": 5,
            "repositories": list(TASK_COUNTS_BY_REPOSITORY),
            "work": "Bug reports with a reproduction.",
            "access": "A shell in the repository, and no network but the model.",
            "supervision": "None until a maintainer reviews the patch.",
            "budgets": {"cost": 2.5, "seconds": 900},
        },
        "repositories": "strata",
        "acceptance": {
            "blinded": True,
            "rubric": "Correctness, regressions, security, scope, tests, upkeep.",
        },
        "graders": {check: [f"probe-{check}"] for check in PROBE_RUN_COUNTS},
        "contrasts": [{"pair": ["birch-native", "birch-plain"], "factor": "harness"}],
    },
}


def _generate_probe_rows(task_id: str, is_pilot_task: bool) -> Iterator[TableRow]:
    for check in PROBE_RUN_COUNTS if is_pilot_task else BASIC_PROBES:
        is_pass_expected = check in ("oracle", "alternative")
        is_misgraded = (task_id, check) in MISGRADED_PROBES
        for repetition in range(1, PROBE_RUN_COUNTS[check] + 1):
            yield {
                "candidate": f"probe-{check}",
                "task": task_id,
                "repetition": repetition,
                "stage": Stage.QUALIFICATION,
                "passed": is_pass_expected != is_misgraded,
                "workspace": True if (check, repetition) == ("oracle", 1) else None,
            }


def _simulate_attempt(rng: Random, configuration: _Configuration, base_pass_rate: float) -> TableRow:
    usage_factor = 0.5 + rng.random()
    row: TableRow = {
        "model": configuration.model,
        "harness": configuration.harness,
        "cpus": 2,
        "memory_mb": configuration.memory_mb,
        "timeout_seconds": 1800,
        "cost": round(configuration.mean_cost * usage_factor, 2),
        "tokens": round(400_000 * configuration.mean_cost * usage_factor),
        "seconds": round(480 * usage_factor),
    }
    if rng.random() < 0.02:
        return row | {"status": "failed"}
    row["passed"] = rng.random() < base_pass_rate + configuration.pass_rate_offset
    if row["passed"]:
        row["accepted_first"] = rng.random() < configuration.acceptance_rate
        row["review_minutes"] = round(6 + 14 * rng.random())
        if rng.random() < 0.25:
            reviewers_disagree = rng.random() < 0.1
            row["accepted_second"] = row["accepted_first"] != reviewers_disagree
    return row


def generate_rows() -> Iterator[TableRow]:
    """Yield the candidates' rows for each task, followed by the rows that probe its evaluator."""
    rng = Random(6)
    for repository, task_count in TASK_COUNTS_BY_REPOSITORY.items():
        for task_number in range(1, task_count + 1):
            task_id = f"{repository}-{task_number:02}"
            base_pass_rate = rng.random() - 0.25 + task_count / 100
            for candidate, configuration in CONFIGURATIONS.items():
                for repetition in range(1, 6):
                    yield {
                        "candidate": candidate,
                        "task": task_id,
                        "repository": repository,
                        "repetition": repetition,
                        **_simulate_attempt(rng, configuration, base_pass_rate),
                    }
            yield from _generate_probe_rows(task_id, task_number <= PILOT_TASK_COUNT)


def build_bundle(output_directory: Path) -> None:
    """Seal this example as a new bundle in `output_directory`."""
    seal_table(list(generate_rows()), PLAN, output_directory)
