"""The `evaluators` analysis: each task's admission (§6.3), and the grades that each defect changed (§9.4)."""

from collections.abc import Iterator
from itertools import pairwise

from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.admission import assess_admission
from wmtpub.core.protocol.record_index import get_assignment
from wmtpub.core.protocol.rows import get_row_key
from wmtpub.core.protocol.scoring import compute_group_points
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.model import record_types
from wmtpub.model.record import Record
from wmtpub.model.records import DefectFields, EvaluationFields, TaskFields
from wmtpub.model.results import (
    EvaluatorResultDefectDict,
    EvaluatorResultDefectRegradeDict,
    EvaluatorResultDict,
    EvaluatorResultTaskDict,
)


def _describe_admission(tournament: Tournament, task: Record[TaskFields]) -> EvaluatorResultTaskDict:
    admission = tournament.find_last_child(task, record_types.ADMISSION)
    assessment = assess_admission(task, admission, tournament.plan.thresholds)
    return {
        "task": task.fields["id"],
        "tier": assessment.tier,
        "strength": assessment.strength,
        "failed": assessment.failed_checks,
        "absent": assessment.missing_checks,
        "checks": {
            check: {"right": correct_count, "runs": run_count}
            for check, (correct_count, run_count) in assessment.run_counts.items()
            if run_count
        },
    }


def _compute_automated_percentage(
    task: Record[TaskFields], evaluation: Record[EvaluationFields]
) -> float | None:
    if "groups" not in evaluation.fields:
        return None
    return round_for_storage(
        compute_group_points(task.fields.get("groups", []), evaluation.fields["groups"], 100)
    )


def _iter_regrades(
    tournament: Tournament, defect: Record[DefectFields]
) -> Iterator[EvaluatorResultDefectRegradeDict]:
    task = defect.get_parent(record_types.TASK)
    # The dict is an ordered set: a patch may have several evaluations under one defect.
    regraded_patches = dict.fromkeys(
        evaluation.get_parent(record_types.PATCH)
        for evaluation in tournament.get_children(defect, record_types.EVALUATION)
    )
    for patch in regraded_patches:
        for previous_evaluation, evaluation in pairwise(
            tournament.get_children(patch, record_types.EVALUATION)
        ):
            if evaluation.find_parent(record_types.DEFECT) is defect:
                row_key = get_row_key(get_assignment(patch))
                yield {
                    "candidate": row_key.candidate,
                    "repetition": row_key.repetition,
                    "before": _compute_automated_percentage(task, previous_evaluation),
                    "after": _compute_automated_percentage(task, evaluation),
                }


def _describe_defect(tournament: Tournament, defect: Record[DefectFields]) -> EvaluatorResultDefectDict:
    task = defect.get_parent(record_types.TASK)
    return {
        "task": task.fields["id"],
        "family": task.fields["family"],
        "remedy": defect.fields["remedy"],
        "reason": defect.fields["reason"],
        "replaced": len(tournament.get_children(defect, record_types.ASSIGNMENT)),
        "regrades": list(_iter_regrades(tournament, defect)),
    }


def analyze_evaluators(context: AnalysisContext) -> EvaluatorResultDict | None:
    """Return the admissions and evaluator defects in `context`, or None if both are absent."""
    tournament = context.tournament
    defects = tournament.get_records(record_types.DEFECT)
    if not tournament.get_records(record_types.ADMISSION) and not defects:
        return None
    return {
        "tasks": [
            _describe_admission(tournament, tournament.tasks[task_id]) for task_id in sorted(tournament.tasks)
        ],
        "defects": [_describe_defect(tournament, defect) for defect in defects],
    }
