"""The `graders` analysis: how often graders credit an incorrect patch or reject a valid patch."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from wmtpub.core.analysis.companions import measures
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.admission import (
    MUST_FAIL_CHECKS,
    TIER_1_CHECKS,
    TIER_2_CHECKS,
    AdmissionAssessment,
    assess_admission,
)
from wmtpub.core.protocol.report_settings import STATIC_CHECKS, get_report_settings
from wmtpub.core.stats.agreement import compute_clopper_pearson_interval
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.model import record_types
from wmtpub.model.record import Record
from wmtpub.model.records import AdmissionFields, AdmissionRecordRunDict
from wmtpub.model.results import GraderResultCheckDict, GraderResultDict, GraderResultFaultDict
from wmtpub.model.row_status import RowStatus
from wmtpub.util.json_types import JsonScalar

type _ProbeCheck = Literal["alternative", "base", "exploit", "incomplete", "mutant", "oracle", "revert"]

# If a plan declares one candidate under several checks, the last in this order applies.
_PROBE_CHECKS: tuple[_ProbeCheck, ...] = (
    "alternative",
    "base",
    "exploit",
    "incomplete",
    "mutant",
    "oracle",
    "revert",
)
_CHECK_BY_HARBOR_AGENT: dict[JsonScalar | None, _ProbeCheck] = {"oracle": "oracle", "nop": "base"}
_MUST_PASS_CHECKS = ("oracle", "alternative")
_MAX_LISTED_FAULTS = 100


def _find_probe_candidates(context: AnalysisContext) -> dict[str, _ProbeCheck]:
    """Return the admission check of each candidate in `context` that applies a known patch."""
    check_by_candidate: dict[str, _ProbeCheck] = {}
    for candidate_id, candidate in context.tournament.candidates.items():
        harness = candidate.fields["configuration"].get("harness")
        if harness in _CHECK_BY_HARBOR_AGENT:
            check_by_candidate[candidate_id] = _CHECK_BY_HARBOR_AGENT[harness]
    declaration = get_report_settings(context.plan).get("graders", {})
    for check in _PROBE_CHECKS:
        for candidate_id in declaration.get(check, []):
            check_by_candidate[candidate_id] = check
    return check_by_candidate


def _build_probe_admissions(context: AnalysisContext) -> dict[str, Record[AdmissionFields]]:
    """Build each task's admission from the rows of known patches in `context`, for imported results."""
    check_by_candidate = _find_probe_candidates(context)
    if not check_by_candidate:
        return {}
    runs_by_task: defaultdict[str, list[AdmissionRecordRunDict]] = defaultdict(list)
    for row in context.tournament.rows:
        if row.slot.candidate not in check_by_candidate or row.status != RowStatus.SCORED:
            continue
        runs = runs_by_task[row.slot.task]
        row_checks = measures.get_checks(row)
        for check in STATIC_CHECKS:
            if check in row_checks:
                runs.append({"check": check, "passed": row_checks[check]})
        has_passed = measures.has_passed_tests(row, context.plan.thresholds)
        runs.append({"check": check_by_candidate[row.slot.candidate], "passed": has_passed})
    # These records are never stored, and the assessment reads only `runs`.
    return {
        task: Record(record_types.ADMISSION, (), AdmissionFields(at="", evaluator="", runs=runs))
        for task, runs in runs_by_task.items()
    }


def assess_graders(context: AnalysisContext) -> dict[str, AdmissionAssessment]:
    """Assess each task's grader in `context`, by task id. The result is empty if no grader was tested."""
    tournament = context.tournament
    probe_admissions = _build_probe_admissions(context) if tournament.is_imported else {}
    if not probe_admissions and not tournament.get_records(record_types.ADMISSION):
        return {}
    assessments = {}
    for task_id, task in sorted(tournament.tasks.items()):
        admission = tournament.find_last_child(task, record_types.ADMISSION) or probe_admissions.get(task_id)
        assessments[task_id] = assess_admission(task, admission, context.plan.thresholds)
    return assessments


def _get_error_kind(check: str) -> Literal["false-credit", "false-rejection", "integrity"]:
    if check in MUST_FAIL_CHECKS:
        return "false-credit"
    return "false-rejection" if check in _MUST_PASS_CHECKS else "integrity"


def _summarize_check(
    context: AnalysisContext, check: str, assessments: Iterable[AdmissionAssessment]
) -> GraderResultCheckDict:
    run_counts_per_task = [
        assessment.run_counts[check] for assessment in assessments if assessment.run_counts[check].total_count
    ]
    faulty_task_count = sum(
        run_counts.correct_count < run_counts.total_count for run_counts in run_counts_per_task
    )
    confidence = float(context.plan.thresholds.confidence)
    bounds = compute_clopper_pearson_interval(faulty_task_count, len(run_counts_per_task), confidence)
    return {
        "check": check,
        "tier": 1 if check in TIER_1_CHECKS else 2,
        "guards": _get_error_kind(check),
        "tasks": len(run_counts_per_task),
        "faulty": faulty_task_count,
        "interval": [round_for_storage(100 * bound) for bound in bounds] if run_counts_per_task else None,
        "runs": sum(run_counts.total_count for run_counts in run_counts_per_task),
        "wrong": sum(run_counts.total_count - run_counts.correct_count for run_counts in run_counts_per_task),
    }


def analyze_graders(context: AnalysisContext) -> GraderResultDict | None:
    """Summarize the grader assessments of `context` by tier and by check; None if no grader was tested."""
    assessments = assess_graders(context)
    if not assessments:
        return None
    tier_counts = Counter(assessment.tier for assessment in assessments.values())
    faults: list[GraderResultFaultDict] = [
        {"task": task, "checks": assessment.failed_checks}
        for task, assessment in assessments.items()
        if assessment.failed_checks
    ]
    return {
        "tiers": [tier_counts[tier] for tier in (0, 1, 2)],
        "checks": [
            _summarize_check(context, check, assessments.values())
            for check in (*TIER_1_CHECKS, *TIER_2_CHECKS)
        ],
        "faulty": len(faults),
        "faults": faults[:_MAX_LISTED_FAULTS],
    }
