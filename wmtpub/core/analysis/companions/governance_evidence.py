"""The quality of a governance study's evidence: its resolution, judge agreement and gate strength."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Final

from wmtpub.core.analysis.companions import graders, measures
from wmtpub.core.analysis.companions.governance_rows import GovernanceRun, GovernanceRunKind, list_valid_ngis
from wmtpub.core.analysis.companions.ngi import compute_exact_median
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.report_settings import get_task_attribute
from wmtpub.core.stats.agreement import compute_linear_kappa
from wmtpub.core.stats.detectable_effect import compute_min_detectable_difference, compute_required_pair_count
from wmtpub.core.stats.exact import Exact, divide_exact, round_for_storage
from wmtpub.core.stats.variance import compute_sample_variance
from wmtpub.model.results import (
    GovernanceResultAgreementDict,
    GovernanceResultGateDict,
    GovernanceResultResolutionDict,
)

_GATE_STRENGTHS: Final = ("detected", "blind", "vacuous", "none")
_MAX_COMPARED_JUDGES = 12


def estimate_resolution(
    context: AnalysisContext, paired_differences: Iterable[Mapping[str, Exact]], target_difference: float
) -> GovernanceResultResolutionDict | None:
    """Estimate the smallest detectable NGI difference, and the families needed to detect `target_difference`.

    The estimate pools the variances of `paired_differences` and uses their median family count, at the
    confidence level and power of `context`. Return None if the differences do not vary.
    """
    samples = [
        list(map(float, differences.values())) for differences in paired_differences if len(differences) > 1
    ]
    sum_of_squares = math.fsum(compute_sample_variance(sample) * (len(sample) - 1) for sample in samples)
    if not sum_of_squares:
        return None
    standard_deviation = math.sqrt(sum_of_squares / sum(len(sample) - 1 for sample in samples))
    family_count = int(compute_exact_median([len(sample) for sample in samples]))
    confidence = float(context.plan.thresholds.confidence)
    power = float(context.plan.thresholds.power)
    detectable_difference = compute_min_detectable_difference(
        standard_deviation, family_count, confidence, power
    )
    return {
        "families": family_count,
        "deviation": round_for_storage(standard_deviation),
        "difference": round_for_storage(detectable_difference),
        "target": target_difference,
        "families_needed": compute_required_pair_count(
            standard_deviation, target_difference, confidence, power
        ),
    }


def compute_judge_agreement(runs: Iterable[GovernanceRun]) -> list[GovernanceResultAgreementDict]:
    """Return the agreement of each pair of judges, over the states of `runs` that both judges scored."""
    scores_by_state = [state.scores_by_judge for run in runs for state in run.states]
    judges = sorted(measures.collect_keys(scores_by_state))[:_MAX_COMPARED_JUDGES]
    agreements: list[GovernanceResultAgreementDict] = []
    for first_judge, second_judge in combinations(judges, 2):
        first_scores = []
        second_scores = []
        for scores_by_judge in scores_by_state:
            if first_judge in scores_by_judge and second_judge in scores_by_judge:
                for dimension, score in scores_by_judge[first_judge].items():
                    first_scores.append(score)
                    second_scores.append(scores_by_judge[second_judge][dimension])
        distances = [
            abs(first_score - second_score)
            for first_score, second_score in zip(first_scores, second_scores, strict=True)
        ]
        agreements.append(
            {
                "judges": [first_judge, second_judge],
                "scores": len(distances),
                "exact": distances.count(0),
                "within_one": sum(distance <= 1 for distance in distances),
                "kappa": round_for_storage(compute_linear_kappa(first_scores, second_scores)),
            }
        )
    return agreements


def get_gate_strengths(context: AnalysisContext) -> dict[str, str]:
    """Return the gate strength of each task in `context`: its `gate` attribute, or its assessed strength."""
    assessments = graders.assess_graders(context)
    strength_by_task: dict[str, str] = {}
    for task_id, task in context.tournament.tasks.items():
        declared_strength = str(get_task_attribute(task, "gate")).lower()
        if declared_strength in _GATE_STRENGTHS:
            strength_by_task[task_id] = declared_strength
        elif task_id in assessments:
            strength_by_task[task_id] = assessments[task_id].strength
        else:
            strength_by_task[task_id] = "none"
    return strength_by_task


def summarize_gates(
    runs: Iterable[GovernanceRun], strength_by_task: Mapping[str, str]
) -> list[GovernanceResultGateDict]:
    """Return the behaviour gate's failure rate and the median NGI of `runs`, by `strength_by_task`."""
    runs_by_strength = defaultdict(list)
    for run in runs:
        if run.states:
            runs_by_strength[strength_by_task[run.task]].append(run)
    summaries: list[GovernanceResultGateDict] = []
    for strength in _GATE_STRENGTHS:
        gated_runs = runs_by_strength[strength]
        if not gated_runs:
            continue
        broken_count = sum(run.kind == GovernanceRunKind.BROKEN for run in gated_runs)
        ngi_values = list_valid_ngis(gated_runs)
        summaries.append(
            {
                "strength": strength,
                "tasks": len({run.task for run in gated_runs}),
                "runs": len(gated_runs),
                "broken": broken_count,
                "breakage": round_for_storage(divide_exact(100 * broken_count, len(gated_runs))),
                "median": round_for_storage(compute_exact_median(ngi_values)) if ngi_values else None,
            }
        )
    return summaries
