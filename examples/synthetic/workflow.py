"""A matched workflow study (§7.6). Planning is adopted, and adding an advisor lowers the score."""

from dataclasses import replace
from pathlib import Path

from examples.synthetic.builder import StudyBuilder, build_bank, generate_ids
from examples.synthetic.outcomes import SyntheticOutcome, sample_normal
from wmtpub.core.analysis.plan_builder import PlanSettings
from wmtpub.core.protocol.plan import RowKey
from wmtpub.model.enums import Stage

MEAN_SCORES_BY_ARM = {"": 85, "A": 76, "B": 88, "C": 85}


def _simulate_outcome(row_key: RowKey) -> SyntheticOutcome:
    score = MEAN_SCORES_BY_ARM[row_key.arm] + 4 * sample_normal(row_key.task) + 3 * sample_normal(row_key)
    return replace(
        SyntheticOutcome.from_score(score).add_jitter(row_key),
        next_attempt=SyntheticOutcome.from_score(score + 6).add_jitter(row_key, "repair"),
    )


def _build_study() -> StudyBuilder:
    settings: PlanSettings = {
        "title": "Does planning pay? (synthetic)",
        "interests": "None: every value is synthetic.",
        "scope": "workflow",
        "seed": 13,
    }
    banks = [
        build_bank(Stage.QUALIFICATION, "new-code", ["worker"], ["trial-01"]),
        build_bank(
            Stage.WORKFLOW,
            "new-code",
            ["worker"],
            generate_ids("flow-", 20),
            2,
            arms=["A", "B", "C"],
            repairs=1,
        ),
    ]
    return StudyBuilder(settings, ["worker"], banks, _simulate_outcome)


def build_bundle(output_directory: Path) -> None:
    """Seal this example as a new bundle in `output_directory`."""
    _build_study().seal_bundle(output_directory)
