"""The comprehensive design of §11.2: 22 + 64 + 102 + 192 + 192 = 572 rows, with defects and retries."""

from dataclasses import replace
from pathlib import Path

from examples.synthetic.builder import StudyBuilder, build_bank, generate_ids
from examples.synthetic.outcomes import NOT_RECEIVED, TIMEOUT, SyntheticOutcome, sample_normal, sample_uniform
from wmtpub.core.analysis.plan_builder import PlanSettings
from wmtpub.core.protocol.plan import RowKey
from wmtpub.model.enums import Severity, Stage

CONTENDERS = generate_ids("worker-", 9)
CONTROLS = ["control-1", "control-2"]
TASK_PREFIXES_BY_ROLE = {"new-code": "new", "bug-fix": "fix"}
MEAN_SCORES = {
    "new": dict(zip(CONTENDERS + CONTROLS, (89, 87, 80, 78, 76, 73, 68, 64, 55, 82, 70), strict=True)),
    "fix": dict(zip(CONTENDERS + CONTROLS, (88, 79, 86, 77, 78, 71, 72, 60, 58, 83, 69), strict=True)),
}
SCORE_OFFSETS_BY_ARM = {"": 0, "A": -4, "B": 0, "C": 1}

OUTCOME_OVERRIDES = {
    RowKey(Stage.FINAL, "worker-01", "new-final-05", 2): SyntheticOutcome.from_score(
        84, severity=Severity.HIGH
    ),
    RowKey(Stage.FINAL, "worker-03", "fix-final-11", 1): replace(
        NOT_RECEIVED, next_attempt=SyntheticOutcome.from_score(88)
    ),
    RowKey(Stage.FINAL, "worker-02", "new-final-09", 1): SyntheticOutcome(
        54, primary=(11, 7, 6, 6, 7), second=(7, 6, 5, 4, 5), adjudicated={"correctness": 10}
    ),
    RowKey(Stage.SCREENING, "worker-05", "fix-screen-02", 1): SyntheticOutcome.from_score(
        95, violations=("hidden-test-access",)
    ),
}


def _simulate_outcome(row_key: RowKey) -> SyntheticOutcome:
    if row_key in OUTCOME_OVERRIDES:
        return OUTCOME_OVERRIDES[row_key]
    mean_score = MEAN_SCORES[row_key.task[:3]][row_key.candidate]
    if row_key.stage != Stage.QUALIFICATION and sample_uniform("timeout", row_key) < (75 - mean_score) / 100:
        return TIMEOUT
    score = (
        mean_score
        + SCORE_OFFSETS_BY_ARM[row_key.arm]
        + 3.5 * sample_normal(row_key.task)
        + 3 * sample_normal(row_key)
    )
    first_attempt = SyntheticOutcome.from_score(score, tokens=3000 * (mean_score - 40)).add_jitter(row_key)
    return replace(
        first_attempt, next_attempt=SyntheticOutcome.from_score(score + 8).add_jitter(row_key, "repair")
    )


def _build_study() -> StudyBuilder:
    banks = []
    for role, prefix in TASK_PREFIXES_BY_ROLE.items():
        screening_tasks = generate_ids(f"{prefix}-screen-", 5)
        final_tasks = generate_ids(f"{prefix}-final-", 16)
        banks += [
            build_bank(Stage.QUALIFICATION, role, CONTENDERS + CONTROLS, [f"{prefix}-trial"]),
            build_bank(Stage.PILOT, role, CONTROLS, generate_ids(f"{prefix}-pilot-", 8), 2),
            build_bank(Stage.SCREENING, role, CONTENDERS, screening_tasks),
            build_bank(Stage.SCREENING, role, CONTROLS, screening_tasks[:3]),
            build_bank(Stage.TIE_BREAK, role, "tied", generate_ids(f"{prefix}-tie-", 2)),
            build_bank(Stage.FINAL, role, "finalists", final_tasks, 2),
            build_bank(Stage.FINAL, role, CONTROLS, final_tasks),
            build_bank(
                Stage.WORKFLOW,
                role,
                "finalists",
                generate_ids(f"{prefix}-flow-", 8),
                2,
                arms=["A", "B", "C"],
                repairs=1,
            ),
        ]
    amendment = {
        "date": "2026-08-28",
        "owner": "synthetic",
        "rationale": "Weak task families matter more to this deployment than to the reference one.",
        "consequence": "A candidate whose four weakest families average under 65 is not eligible.",
        "units": "points",
        "changes": {"gate_lower_tail": 65},
        "sensitivity": {"gate_lower_tail": [70]},
    }
    settings: PlanSettings = {
        "title": "A comprehensive tournament (synthetic)",
        "interests": "None: every value is synthetic.",
        "scope": "tournament",
        "controls": CONTROLS,
        "amendments": [amendment],
        "seed": 14,
    }
    defects = {"fix-final-03": "re-evaluation", "new-screen-04": "replacement"}
    return StudyBuilder(settings, CONTENDERS + CONTROLS, banks, _simulate_outcome, defects=defects)


def build_bundle(output_directory: Path) -> None:
    """Seal this example as a new bundle in `output_directory`."""
    _build_study().seal_bundle(output_directory)
