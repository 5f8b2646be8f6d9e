"""A bounded comparator (§12.3): a tie that cost breaks on bug fixes, and no winner on new code."""

from pathlib import Path

from examples.synthetic.builder import StudyBuilder, build_bank, generate_ids
from examples.synthetic.outcomes import TIMEOUT, SyntheticOutcome, sample_normal, sample_uniform
from wmtpub.core.analysis.plan_builder import PlanSettings
from wmtpub.core.protocol.plan import RowKey
from wmtpub.model.enums import Stage

PAIR = ["incumbent", "challenger"]
HARD_TASKS_BY_CANDIDATE = {"incumbent": "fix-09", "challenger": "fix-31"}


def _simulate_outcome(row_key: RowKey) -> SyntheticOutcome:
    if row_key.task.startswith("new"):
        if sample_uniform("timeout", row_key) < 0.05:
            return TIMEOUT
        score = 72 + 6 * sample_normal(row_key.task) + 4 * sample_normal(row_key)
        return SyntheticOutcome.from_score(score).add_jitter(row_key)
    score = max(78, 87 + 3 * sample_normal(row_key.task) + 1.5 * sample_normal(row_key))
    if row_key.repetition == 2 and row_key.task == HARD_TASKS_BY_CANDIDATE[row_key.candidate]:
        score = 74
    return SyntheticOutcome.from_score(score).add_jitter(row_key)


def _build_study() -> StudyBuilder:
    settings: PlanSettings = {
        "title": "An incumbent and a cheaper challenger (synthetic)",
        "interests": "None: every value is synthetic.",
        "incumbent": "incumbent",
        "seed": 12,
    }
    banks = [
        build_bank(Stage.QUALIFICATION, "bug-fix", PAIR, ["trial-01"]),
        build_bank(Stage.FINAL, "bug-fix", PAIR, generate_ids("fix-", 64), 2),
        build_bank(Stage.FINAL, "new-code", PAIR, generate_ids("new-", 8), 2),
    ]
    return StudyBuilder(
        settings, PAIR, banks, _simulate_outcome, routes={"challenger": {"prices": {"input": 2, "output": 8}}}
    )


def build_bundle(output_directory: Path) -> None:
    """Seal this example as a new bundle in `output_directory`."""
    _build_study().seal_bundle(output_directory)
