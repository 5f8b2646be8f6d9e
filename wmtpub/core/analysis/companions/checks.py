"""The `checks` analysis: failures of named checks, such as workflow steps, by candidate, task and check."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wmtpub.core.analysis.companions import final_stage, measures
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol import report_settings
from wmtpub.core.protocol.rows import Row
from wmtpub.model.results import CheckResultDict
from wmtpub.model.row_status import RowStatus

# Other analyses report these checks.
_RESERVED_CHECKS = (
    report_settings.BLINDED_CHECK,
    *report_settings.BEHAVIOUR_PRESERVED_CHECKS,
    *report_settings.STATIC_CHECKS,
)
_MAX_LISTED_CHECKS = 50
_MAX_LISTED_TASKS = 200
_MAX_LISTED_FAILURES = 200


class _RowFailure(NamedTuple):
    candidate: str
    task: str
    repetition: int
    failed_checks: list[str]


@dataclass
class _OutcomeCounts:
    """Run and failure counts, keyed by candidate, task or check."""

    run_counts: Counter[str] = field(default_factory=Counter)
    failure_counts: Counter[str] = field(default_factory=Counter)

    def add_outcome(self, key: str, has_passed: bool) -> None:
        self.run_counts[key] += 1
        if not has_passed:
            self.failure_counts[key] += 1

    def count_passes(self, key: str) -> int:
        return self.run_counts[key] - self.failure_counts[key]

    def rank_by_failures(self) -> list[str]:
        return sorted(self.run_counts, key=lambda key: (-self.failure_counts[key], key))


def _get_verdicts(row: Row, reported_checks: set[str], required_checks: Sequence[str]) -> dict[str, bool]:
    """Return the `reported_checks` of `row`. A scored row fails the `required_checks` that it lacks."""
    verdicts = dict.fromkeys(required_checks, False) if row.status == RowStatus.SCORED else {}
    for check, has_passed in measures.get_checks(row).items():
        if check in reported_checks:
            verdicts[check] = has_passed
    return verdicts


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> CheckResultDict | None:
    observed_checks = measures.collect_keys(
        map(measures.get_checks, final_stage.iter_rows(rows_by_candidate))
    )
    required_checks = report_settings.get_report_settings(context.plan).get("checks", {}).get("ids", [])
    if required_checks:
        reported_checks = set(required_checks)
    else:
        reported_checks = {
            check
            for check in observed_checks
            if check not in _RESERVED_CHECKS and not measures.is_acceptance_check(check)
        }
    if reported_checks.isdisjoint(observed_checks):
        return None
    rows = [
        row
        for row in final_stage.iter_rows(rows_by_candidate)
        if row.status in (RowStatus.SCORED, RowStatus.FAILED)
    ]
    tasks = {row.slot.task for row in rows if not reported_checks.isdisjoint(measures.get_checks(row))}

    counts_by_candidate = _OutcomeCounts()
    counts_by_task = _OutcomeCounts()
    counts_by_check = _OutcomeCounts()
    failures = []
    for row in rows:
        if row.slot.task not in tasks:
            continue
        verdicts = _get_verdicts(row, reported_checks, required_checks)
        for check, has_passed in verdicts.items():
            counts_by_check.add_outcome(check, has_passed)
        failed_checks = sorted(check for check, has_passed in verdicts.items() if not has_passed)
        is_complete = bool(verdicts) and not failed_checks
        counts_by_candidate.add_outcome(row.slot.candidate, is_complete)
        counts_by_task.add_outcome(row.slot.task, is_complete)
        if not is_complete:
            listed_checks = failed_checks[:_MAX_LISTED_CHECKS]
            failures.append(
                _RowFailure(row.slot.candidate, row.slot.task, row.slot.repetition, listed_checks)
            )

    return {
        "role": role,
        "totals": {"checks": len(counts_by_check.run_counts), "tasks": len(tasks), "failures": len(failures)},
        "candidates": [
            {
                "id": candidate,
                "runs": counts_by_candidate.run_counts[candidate],
                "completed": counts_by_candidate.count_passes(candidate),
            }
            for candidate in rows_by_candidate
            if counts_by_candidate.run_counts[candidate]
        ],
        "tasks": [
            {
                "id": task,
                "runs": counts_by_task.run_counts[task],
                "completed": counts_by_task.count_passes(task),
            }
            for task in counts_by_task.rank_by_failures()[:_MAX_LISTED_TASKS]
        ],
        "checks": [
            {
                "id": check,
                "runs": counts_by_check.run_counts[check],
                "failed": counts_by_check.failure_counts[check],
            }
            for check in counts_by_check.rank_by_failures()[:_MAX_LISTED_CHECKS]
        ],
        "failures": [
            {
                "candidate": failure.candidate,
                "task": failure.task,
                "repetition": failure.repetition,
                "checks": failure.failed_checks,
            }
            for failure in sorted(failures)[:_MAX_LISTED_FAILURES]
        ],
    }


def analyze_checks(context: AnalysisContext) -> list[CheckResultDict] | None:
    """Count the check failures in each role of `context`.

    If no row has a reported check, return an empty list if the plan declares checks, and None otherwise.
    """
    results = final_stage.analyze_each_role(context, _analyze_role)
    if results is None and report_settings.get_report_settings(context.plan).get("checks"):
        return []
    return results
