"""The admission of a task's evaluator (§6.3), derived from the runs that tested it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.exact import divide_exact
from wmtpub.model.record import Record
from wmtpub.model.records import AdmissionFields, TaskFields

type EvaluatorStrength = Literal["detected", "blind", "vacuous", "none"]

TIER_1_CHECKS = ("base", "oracle", "workspace")
TIER_2_CHECKS = ("revert", "unaffected", "mutant", "incomplete", "exploit", "alternative", "isolation")
MUST_FAIL_CHECKS = ("base", "revert", "mutant", "incomplete", "exploit")
_INCORRECT_PATCH_CHECKS = ("mutant", "incomplete", "exploit")


class CheckRunCounts(NamedTuple):
    """The number of runs of one admission check that had the expected verdict, and the number of all runs."""

    correct_count: int
    total_count: int


@dataclass(frozen=True)
class AdmissionAssessment:
    """The outcome of one task's admission runs.

    `strength` is `vacuous` if the evaluator passes the unmodified base, `detected` if it rejects an incorrect
    patch, `blind` if it rejects no incorrect patch, and `none` if no incorrect patch was run.
    """

    run_counts: dict[str, CheckRunCounts]  # by check
    failed_checks: list[str]
    missing_checks: list[str]
    strength: EvaluatorStrength

    @property
    def tier(self) -> Literal[0, 1, 2]:
        """0 if a check failed or a tier 1 check is missing, 1 if another check is missing, otherwise 2."""
        if self.failed_checks or set(self.missing_checks) & set(TIER_1_CHECKS):
            return 0
        return 1 if self.missing_checks else 2

    def is_admissible(self, profile: str) -> bool:
        """Return whether the task reaches the tier that `profile` requires."""
        return self.tier >= (2 if profile == "reference" else 1)


def _count_runs(admission: Record[AdmissionFields] | None) -> dict[str, CheckRunCounts]:
    correctness_by_check: defaultdict[str, list[bool]] = defaultdict(list)
    if admission is not None:
        for run in admission.fields["runs"]:
            is_pass_expected = run["check"] not in MUST_FAIL_CHECKS
            correctness_by_check[run["check"]].append(run["passed"] == is_pass_expected)
    return {
        check: CheckRunCounts(sum(correctness_by_check[check]), len(correctness_by_check[check]))
        for check in (*TIER_1_CHECKS, *TIER_2_CHECKS)
    }


def _classify_strength(run_counts: dict[str, CheckRunCounts], failed_checks: list[str]) -> EvaluatorStrength:
    if "base" in failed_checks:
        return "vacuous"
    if any(run_counts[check].correct_count for check in _INCORRECT_PATCH_CHECKS):
        return "detected"
    if any(run_counts[check].total_count for check in _INCORRECT_PATCH_CHECKS):
        return "blind"
    return "none"


def assess_admission(
    task: Record[TaskFields], admission: Record[AdmissionFields] | None, thresholds: Thresholds
) -> AdmissionAssessment:
    """Assess the runs in `admission` (None without runs) of the evaluator of `task` by `thresholds`."""
    run_counts = _count_runs(admission)

    min_stable_share = 1 - thresholds.flake_rate
    min_shares = {"base": min_stable_share, "oracle": min_stable_share, "mutant": thresholds.mutant_kill_rate}
    failed_checks = [
        check
        for check, check_counts in run_counts.items()
        if check_counts.total_count
        and divide_exact(check_counts.correct_count, check_counts.total_count) < min_shares.get(check, 1)
    ]

    missing_checks = [
        check for check in ("base", "oracle") if run_counts[check].total_count < thresholds.admission_runs
    ]
    missing_checks += [
        check
        for check in ("workspace", "revert", "unaffected", "isolation")
        if not run_counts[check].total_count
    ]
    if not any(run_counts[check].total_count for check in _INCORRECT_PATCH_CHECKS):
        missing_checks.append("mutant")
    if not run_counts["alternative"].total_count and not task.fields.get("single_solution"):
        missing_checks.append("alternative")

    strength = _classify_strength(run_counts, failed_checks)
    return AdmissionAssessment(run_counts, failed_checks, missing_checks, strength)
