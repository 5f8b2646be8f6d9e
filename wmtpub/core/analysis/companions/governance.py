"""The `governance` analysis: each candidate's Normalized Governance Improvement (NGI), and comparisons."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal

from wmtpub.core.analysis.companions import final_stage, governance_evidence, measures
from wmtpub.core.analysis.companions.descriptive import (
    compute_percentage,
    compute_stored_mean,
    summarize_paired_differences,
)
from wmtpub.core.analysis.companions.governance_rows import (
    RUN_KINDS,
    CandidateGovernanceRuns,
    GovernanceRun,
    GovernanceRunKind,
    RunScorer,
    build_governance_run,
    get_full_pool_ngi,
    get_ungated_ngi,
    get_valid_ngi,
    list_valid_ngis,
)
from wmtpub.core.analysis.companions.ngi import (
    MAX_DIMENSION_SCORE,
    GovernanceChange,
    GovernanceRubric,
    compute_exact_median,
)
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.summaries import compute_t_interval
from wmtpub.core.protocol.report_settings import get_governance_dimensions, get_report_settings
from wmtpub.core.stats.exact import Exact, compute_exact_mean, round_for_storage, to_exact
from wmtpub.core.stats.variance import compute_sample_variance
from wmtpub.model.plan import ReportsGovernanceDict
from wmtpub.model.results import (
    GovernanceResultCandidateDict,
    GovernanceResultCandidateDimensionDict,
    GovernanceResultComparisonCommonValidDict,
    GovernanceResultComparisonDict,
    GovernanceResultDict,
)

type _BaselineKind = Literal["no-op", "template"]
type _PairOrigin = Literal["next", "decision", "template", "no-op"]

_DEFAULT_PENALTY = -1
_DEFAULT_TARGET_DIFFERENCE = 0.1


def _summarize_dimension(
    dimension: str, changes: Sequence[GovernanceChange]
) -> GovernanceResultCandidateDimensionDict:
    score_pairs = [change.score_pairs[dimension] for change in changes if dimension in change.score_pairs]
    deltas = [treated_score - base_score for base_score, treated_score in score_pairs]
    return {
        "dimension": dimension,
        "base": compute_stored_mean([base_score for base_score, _ in score_pairs]),
        "treated": compute_stored_mean([treated_score for _, treated_score in score_pairs]),
        "change": compute_stored_mean(deltas),
        "improved": sum(delta > 0 for delta in deltas),
        "unchanged": deltas.count(0),
        "regressed": sum(delta < 0 for delta in deltas),
        "gaps": dict(Counter(change.gaps[dimension] for change in changes if dimension in change.gaps)),
    }


def _compute_stored_standard_deviation(values: Sequence[Exact]) -> float | None:
    if len(values) < 2:
        return None
    return round_for_storage(math.sqrt(compute_sample_variance(list(map(float, values)))))


def _has_changed_score(change: GovernanceChange) -> bool:
    return any(base_score != treated_score for base_score, treated_score in change.score_pairs.values())


def _get_baseline_kind(candidate: str, declaration: ReportsGovernanceDict) -> _BaselineKind | None:
    if candidate == declaration.get("no_op"):
        return "no-op"
    return "template" if candidate in declaration.get("templates", ()) else None


def _summarize_candidate(
    context: AnalysisContext,
    candidate: str,
    candidate_runs: CandidateGovernanceRuns,
    baseline_kind: _BaselineKind | None,
    dimensions: Sequence[str],
    penalty: Exact,
    strength_by_task: Mapping[str, str],
) -> GovernanceResultCandidateDict:
    def compute_mean(score_run: RunScorer) -> float | None:
        return compute_stored_mean(candidate_runs.average_by_family(score_run).values())

    def get_detected_gate_ngi(run: GovernanceRun) -> Exact | None:
        return get_valid_ngi(run) if strength_by_task[run.task] == "detected" else None

    runs = candidate_runs.runs
    kind_counts = Counter(run.kind for run in runs)
    counted_run_count = len(runs) - kind_counts[GovernanceRunKind.INVALID]
    ngi_values = list_valid_ngis(runs)
    ngi_by_family = candidate_runs.average_by_family(get_valid_ngi)
    changes = [run.change for run in runs if run.change and run.kind == GovernanceRunKind.VALID]
    no_regression_count = sum(change.has_no_regression for change in changes)
    strict_success_count = sum(change.is_strict_success for change in changes)
    return {
        "id": candidate,
        "baseline": baseline_kind,
        "runs": {kind: kind_counts[kind] for kind in RUN_KINDS},
        "unchecked": sum(run.is_behaviour_preserved is None for run in runs if run.states),
        "breakage": compute_percentage(kind_counts[GovernanceRunKind.BROKEN], counted_run_count),
        "mean": compute_stored_mean(ngi_by_family.values()),
        "interval": compute_t_interval(ngi_by_family, context.plan.thresholds.confidence),
        "median": round_for_storage(compute_exact_median(ngi_values)) if ngi_values else None,
        "deviation": _compute_stored_standard_deviation(ngi_values),
        "no_headroom": len(changes) - len(ngi_values),
        "drifted": sum(map(_has_changed_score, changes)),
        "no_regression": no_regression_count,
        "strict_success": strict_success_count,
        "no_regression_rate": compute_percentage(no_regression_count, len(changes)),
        "strict_success_rate": compute_percentage(strict_success_count, len(changes)),
        "coverage_weighted": compute_mean(get_full_pool_ngi),
        "penalised": compute_mean(partial(get_full_pool_ngi, broken_score=penalty)),
        "gate_off": compute_mean(get_ungated_ngi),
        "detected_gates": compute_mean(get_detected_gate_ngi),
        "dimensions": [_summarize_dimension(dimension, changes) for dimension in dimensions],
    }


def _rank_candidates(runs_by_candidate: Mapping[str, CandidateGovernanceRuns]) -> list[str]:
    """Sort the ids in `runs_by_candidate` by descending mean NGI, with candidates without an NGI last."""

    def compute_mean_ngi(candidate: str) -> Exact:
        family_means = runs_by_candidate[candidate].average_by_family(get_valid_ngi).values()
        return compute_exact_mean(family_means) if family_means else -MAX_DIMENSION_SCORE

    return sorted(runs_by_candidate, key=lambda candidate: (-compute_mean_ngi(candidate), candidate))


def _select_pairs(
    context: AnalysisContext, role: str, ranked_candidates: list[str], declaration: ReportsGovernanceDict
) -> dict[tuple[str, str], _PairOrigin]:
    """Select the pairs to compare among the `ranked_candidates` of `role` in `context`.

    The pairs are adjacent agents, the decision pair, and each agent with the best template and with the no-op
    that `declaration` names.
    """
    template_candidates = [
        candidate for candidate in ranked_candidates if candidate in declaration.get("templates", ())
    ]
    agent_candidates = [
        candidate for candidate in ranked_candidates if not _get_baseline_kind(candidate, declaration)
    ]
    origin_by_pair: dict[tuple[str, str], _PairOrigin] = dict.fromkeys(pairwise(agent_candidates), "next")
    decision_pair = context.tournament.get_decision_pair(role)
    if decision_pair is not None:
        first_candidate, second_candidate = sorted(decision_pair, key=ranked_candidates.index)
        origin_by_pair[first_candidate, second_candidate] = "decision"
    if template_candidates:
        best_template = template_candidates[0]
        for agent in agent_candidates:
            origin_by_pair[agent, best_template] = "template"
    no_op_candidate = declaration.get("no_op")
    if no_op_candidate is not None and no_op_candidate in ranked_candidates:
        for agent in agent_candidates:
            origin_by_pair[agent, no_op_candidate] = "no-op"
    return origin_by_pair


def _summarize_differences(
    context: AnalysisContext, differences: Mapping[str, Exact]
) -> GovernanceResultComparisonCommonValidDict:
    return {
        **summarize_paired_differences(context, differences),
        "wins": sum(difference > 0 for difference in differences.values()),
        "losses": sum(difference < 0 for difference in differences.values()),
        "ties": sum(difference == 0 for difference in differences.values()),
    }


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> GovernanceResultDict | None:
    declaration = get_report_settings(context.plan).get("governance", {})
    measure_names = measures.collect_keys(
        map(measures.get_measures, final_stage.iter_rows(rows_by_candidate))
    )
    dimensions = get_governance_dimensions(context.plan)
    rubric = GovernanceRubric.from_measure_names(measure_names, dimensions, int(declaration.get("quorum", 0)))
    if not rubric.measure_keys and "governance" not in get_report_settings(context.plan):
        return None
    gate_source = declaration.get("behaviour", "check")
    penalty = to_exact(declaration.get("penalty", _DEFAULT_PENALTY))
    strength_by_task = governance_evidence.get_gate_strengths(context)

    runs_by_candidate = {}
    all_runs = []
    agent_runs = []
    no_op_runs = []
    for candidate, candidate_rows in sorted(rows_by_candidate.items()):
        thresholds = candidate_rows.thresholds
        runs = [build_governance_run(row, rubric, gate_source, thresholds) for row in candidate_rows.rows]
        runs_by_candidate[candidate] = CandidateGovernanceRuns(candidate_rows, runs)
        all_runs += runs
        match _get_baseline_kind(candidate, declaration):
            case None:
                agent_runs += runs
            case "no-op":
                no_op_runs += runs
    ranked_candidates = _rank_candidates(runs_by_candidate)

    comparisons: list[GovernanceResultComparisonDict] = []
    agent_differences = []
    baseline_differences = []
    for (first_candidate, second_candidate), origin in _select_pairs(
        context, role, ranked_candidates, declaration
    ).items():
        first_runs = runs_by_candidate[first_candidate]
        second_runs = runs_by_candidate[second_candidate]
        valid_differences = first_runs.compute_paired_differences(second_runs, get_valid_ngi)
        full_pool_differences = first_runs.compute_paired_differences(second_runs, get_full_pool_ngi)
        comparisons.append(
            {
                "first": first_candidate,
                "second": second_candidate,
                "why": origin,
                "common_valid": _summarize_differences(context, valid_differences),
                "full_pool": _summarize_differences(context, full_pool_differences),
            }
        )
        if origin in ("next", "decision"):
            agent_differences.append(valid_differences)
        else:
            baseline_differences.append(valid_differences)

    return {
        "role": role,
        "quorum": rubric.quorum,
        "penalty": round_for_storage(penalty),
        "voided": sum(state.voided_judge_count for run in all_runs for state in run.states),
        "candidates": [
            _summarize_candidate(
                context,
                candidate,
                runs_by_candidate[candidate],
                _get_baseline_kind(candidate, declaration),
                dimensions,
                penalty,
                strength_by_task,
            )
            for candidate in ranked_candidates
        ],
        "comparisons": comparisons,
        "resolution": governance_evidence.estimate_resolution(
            context,
            agent_differences or baseline_differences,
            declaration.get("resolve", _DEFAULT_TARGET_DIFFERENCE),
        ),
        "gates": governance_evidence.summarize_gates(agent_runs, strength_by_task),
        "agreement": governance_evidence.compute_judge_agreement(all_runs),
        "no_op_agreement": governance_evidence.compute_judge_agreement(no_op_runs),
    }


def analyze_governance(context: AnalysisContext) -> list[GovernanceResultDict] | None:
    """Compute the governance results of each role of `context`.

    Return None if the plan does not declare `governance` and no row has a governance measure.
    """
    return final_stage.analyze_each_role(context, _analyze_role)
