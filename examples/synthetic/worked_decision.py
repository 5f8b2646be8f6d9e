"""The worked decision of §11.1: one row that scores 86, in a bank where A wins by 4 (0.6 to 7.4)."""

from pathlib import Path

from examples.synthetic.builder import StudyBuilder, build_bank, generate_ids
from examples.synthetic.outcomes import SyntheticOutcome, sample_normal, sample_uniform
from wmtpub.core.analysis.calibration import ComparisonDesign
from wmtpub.core.analysis.plan_builder import PlanSettings, build_plan_document
from wmtpub.core.analysis.registry import get_latest_version
from wmtpub.core.protocol.estimand import to_exact_batch
from wmtpub.core.protocol.plan import Plan, RowKey
from wmtpub.model.enums import Stage

CANDIDATE_A = "A-03"
CANDIDATE_B = "B-01"
FAMILIES = generate_ids("F", 64)
MEAN_DIFFERENCE = 4
MIN_DIFFERENCE = -22
MAX_DIFFERENCE = 26
EXPECTED_LOWER_BOUND = 0.6
MAX_SEED_COUNT = 10_000
SETTINGS: PlanSettings = {
    "title": "A worked decision (synthetic)",
    "interests": "None: every value is synthetic.",
    "profile": "reference",
    "seed": 11,
}
BANKS = [
    build_bank(Stage.QUALIFICATION, "bug-fix", [CANDIDATE_A, CANDIDATE_B], ["Q01"]),
    build_bank(
        Stage.FINAL, "bug-fix", [CANDIDATE_A, CANDIDATE_B], [f"{family}-T1" for family in FAMILIES], 2
    ),
]

PATCH = b"""\
--- a/exports/download.py
+++ b/exports/download.py
@@ -9,2 +9,5 @@
 def download(name: str) -> bytes:
-    return (ROOT / name).read_bytes()
+    target = (ROOT / name).resolve()
+    if not target.is_relative_to(ROOT):
+        raise PermissionError(name)
+    return target.read_bytes()
"""
EXAMPLE_OUTCOME = SyntheticOutcome(
    53,
    primary=(11, 7, 6, 5, 7),
    second=(9, 3, 5, 3, 6),
    adjudicated={"security": 7},
    files={
        "patch": PATCH,
        "findings": b"Synthetic: line 12 puts the requested name in an error, which may be logged.\n",
        "transcript": b"A synthetic transcript, which the bundle withholds.\n",
    },
)


def _find_family_differences() -> dict[str, int]:
    """Return A's lead in each family, with mean 4 and a variance that yields the paper's interval."""
    calibration = get_latest_version().calibrate_design(
        ComparisonDesign.from_balanced_counts(len(FAMILIES), 2, pass_or_fail=False),
        Plan(build_plan_document(SETTINGS, [CANDIDATE_A, CANDIDATE_B], BANKS)),
    )
    for seed in range(MAX_SEED_COUNT):
        standard_deviation = 8 + 8 * sample_uniform(seed)
        differences = [
            round(MEAN_DIFFERENCE + standard_deviation * sample_normal(seed, family))
            for family in FAMILIES[:-1]
        ]
        differences = [max(MIN_DIFFERENCE, min(MAX_DIFFERENCE, difference)) for difference in differences]
        differences[FAMILIES.index("F07")] = MEAN_DIFFERENCE  # the family of `EXAMPLE_OUTCOME`
        # The last family makes the mean exact.
        differences.append(MEAN_DIFFERENCE * len(FAMILIES) - sum(differences))
        if not MIN_DIFFERENCE <= differences[-1] <= MAX_DIFFERENCE:
            continue
        contrast = calibration.compute_contrast(to_exact_batch(differences), "quality")
        if round(contrast.low[0], 2) == EXPECTED_LOWER_BOUND:
            return dict(zip(FAMILIES, differences, strict=True))
    raise ValueError(
        f"no seed below {MAX_SEED_COUNT} yields the expected lower bound, {EXPECTED_LOWER_BOUND}"
    )


def _build_study() -> StudyBuilder:
    differences_by_family = _find_family_differences()

    def simulate_outcome(row_key: RowKey) -> SyntheticOutcome:
        if row_key == RowKey(Stage.FINAL, CANDIDATE_A, "F07-T1", 2):
            return EXAMPLE_OUTCOME
        difference = differences_by_family.get(row_key.task[:3], 0)
        score = 86 + difference // 2
        if row_key.candidate == CANDIDATE_B:
            score -= difference
        if row_key.task == "F07-T1":
            score -= 2
        elif row_key.stage == Stage.FINAL:
            # The offsets of a task's two repetitions cancel.
            offset = round(sample_uniform(row_key.candidate, row_key.task))
            score += -offset if row_key.repetition == 1 else offset
        tokens = 140_000 if row_key.candidate == CANDIDATE_A else 110_000
        return SyntheticOutcome.from_score(score, tokens=tokens).add_jitter(row_key)

    task_overrides = {f"{family}-T1": {"family": family} for family in FAMILIES}
    return StudyBuilder(SETTINGS, [CANDIDATE_A, CANDIDATE_B], BANKS, simulate_outcome, tasks=task_overrides)


def build_bundle(output_directory: Path) -> None:
    """Seal this example as a new bundle in `output_directory`."""
    _build_study().seal_bundle(output_directory)
