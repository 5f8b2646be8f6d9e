"""Three agents and three baselines retrofit 22 repositories, and three judges score six dimensions."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from examples.synthetic.tables import TableRow, seal_table
from wmtpub.core.protocol.report_settings import GOVERNANCE_DIMENSIONS
from wmtpub.model.user_files import ImportPlanDict

type DimensionScores = dict[str, int | str]  # 1 to 5, or the reason that there is no score


class _System(NamedTuple):
    gains: tuple[float, ...]  # the share of each dimension's remaining points that it gains
    regression_rate: float


JUDGES = ("a", "b", "c")
# The share of behaviour regressions that a gate of each strength detects.
GATE_DETECTION_RATES = {"detected": 1.0, "blind": 0.6, "vacuous": 0.0, "none": 0.0}
REPOSITORY_GATES = ["detected"] * 10 + ["blind"] * 8 + ["vacuous"] * 2 + ["none"] * 2
SYSTEMS = {
    "bold": _System((0.9, 0.8, 0.7, 0.4, 0.7, 0.5), 0.45),
    "careful": _System((0.85, 0.7, 0.7, 0.3, 0.7, 0.5), 0.05),
    "timid": _System((0.4, 0.3, 0.4, 0.1, 0.2, 0.1), 0.05),
    "template-fixed": _System((0.55, 0.55, 0.55, 0, 0, 0), 0),
    "template-rules": _System((0.5, 0.45, 0.45, 0, 0, 0), 0),
    "no-op": _System((0,) * 6, 0),
}
BASELINES = ["no-op", "template-fixed", "template-rules"]

PLAN: ImportPlanDict = {
    "title": "Retrofitting repository governance (synthetic)",
    "controls": BASELINES,
    "reports": {"governance": {"no_op": BASELINES[0], "templates": BASELINES[1:]}},
}


def _simulate_ratings(rng: Random, column_prefix: str, true_scores: DimensionScores) -> TableRow:
    ratings: TableRow = {}
    for judge in JUDGES:
        is_malformed = rng.random() < 0.04
        for dimension, score in true_scores.items():
            rating_error = int(rng.random() < 0.06) - int(rng.random() < 0.06)
            column = f"{column_prefix}_{dimension}_{judge}"
            if isinstance(score, str):
                ratings[column] = score
            elif is_malformed:
                ratings[column] = "malformed"
            else:
                ratings[column] = min(max(score + rating_error, 1), 5)
    return ratings


def _simulate_treatment(rng: Random, system: _System, base_scores: DimensionScores) -> DimensionScores:
    is_agent = system.regression_rate > 0  # the baselines are deterministic
    gain_factor = 0.5 + rng.random() if is_agent else 1
    scores = base_scores.copy()
    for (dimension, score), gain in zip(base_scores.items(), system.gains, strict=True):
        if isinstance(score, int):
            scores[dimension] = min(5, score + int((5 - score) * gain * gain_factor + 0.4))
    if is_agent and rng.random() < 0.08:
        scores["environment"] = "timeout" if rng.random() < 0.5 else "environment-failure"
    return scores


def generate_rows() -> Iterator[TableRow]:
    """Yield one row for each repository and system."""
    rng = Random(9)
    for repository_number, gate in enumerate(REPOSITORY_GATES, 1):
        base_scores: DimensionScores = {
            dimension: 1 + int(4.4 * rng.random() ** 2) for dimension in GOVERNANCE_DIMENSIONS
        }
        if repository_number % 7 == 0:
            base_scores["dependencies"] = "not-applicable"
        for name, system in SYSTEMS.items():
            treated_scores = _simulate_treatment(rng, system, base_scores)
            is_preserved = rng.random() >= system.regression_rate * GATE_DETECTION_RATES[gate]
            meets_min_score = all(score >= 3 for score in treated_scores.values() if isinstance(score, int))
            yield {
                "candidate": name,
                "task": f"repository-{repository_number:02}",
                "gate": gate,
                "passed": is_preserved and meets_min_score,
                "behaviour_preserved": None if gate == "none" else is_preserved,
                **_simulate_ratings(rng, "base", base_scores),
                **_simulate_ratings(rng, "treated", treated_scores),
            }


def build_bundle(output_directory: Path) -> None:
    """Seal this example as a new bundle in `output_directory`."""
    seal_table(list(generate_rows()), PLAN, output_directory)
