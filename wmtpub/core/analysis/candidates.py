"""The `candidates` analysis: each finalist's capability, reliability and economics (§3)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypedDict

from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.summaries import compute_t_interval
from wmtpub.core.protocol import routes
from wmtpub.core.protocol.estimand import INTENTION_TO_TREAT, OBSERVED_ONLY, CandidateRows
from wmtpub.core.protocol.gates import GateResult, evaluate_role_gates
from wmtpub.core.protocol.rows import Row
from wmtpub.core.stats.clusters import compute_clustered_interval
from wmtpub.core.stats.exact import (
    Exact,
    compute_exact_mean,
    divide_exact,
    replace_none_with_zero,
    round_for_storage,
    sum_exact,
)
from wmtpub.model.enums import Stage
from wmtpub.model.results import (
    ByRepositoryDict,
    CandidateResultDict,
    ConditionDict,
    EconomicsDict,
    ReliabilityDict,
    RowsDict,
)
from wmtpub.model.row_status import RowStatus


class RowStatisticsDict(TypedDict):
    """The keys that the results of a finalist, a screened candidate and a workflow arm have in common."""

    mean: float | None
    observed_mean: float | None
    interval: list[float] | None
    by_repository: ByRepositoryDict | None
    tasks: int
    families: int
    rows: RowsDict
    reliability: ReliabilityDict
    economics: EconomicsDict


def count_rows_by_status(rows: Iterable[Row]) -> RowsDict:
    """Count `rows` by status. A scored row with a score of 100 also counts as `passed`."""
    grades = [row.grade for row in rows]
    status_counts = Counter(grade.status for grade in grades)
    return {
        "assigned": len(grades),
        "passed": sum(grade.status == RowStatus.SCORED and grade.score == 100 for grade in grades),
        "scored": status_counts[RowStatus.SCORED],
        "failed": status_counts[RowStatus.FAILED],
        "invalid": status_counts[RowStatus.INVALID],
        "missing": status_counts[RowStatus.MISSING],
    }


def estimate_by_repository(
    context: AnalysisContext, values_by_family: Mapping[str, Exact]
) -> ByRepositoryDict | None:
    """Return the interval of the mean of `values_by_family`, clustered by the repositories in `context`.

    The result is None if a family has no repository, or if the repositories have no variance.
    """
    if not values_by_family.keys() <= context.repository_by_family.keys():
        return None
    family_values = [float(value) for value in values_by_family.values()]
    repositories = [context.repository_by_family[family] for family in values_by_family]
    bounds = compute_clustered_interval(
        family_values, repositories, float(context.plan.thresholds.confidence)
    )
    if bounds is None:
        return None
    return {
        "repositories": len(set(repositories)),
        "interval": [round_for_storage(bound) for bound in bounds],
    }


def serialize_gate(gate: GateResult) -> ConditionDict:
    """Return the stored form of `gate`, which is a batch of one."""
    return {
        "name": gate.name,
        "value": None if gate.value is None else round_for_storage(gate.value.item()),
        "comparison": gate.comparison,
        "threshold": round_for_storage(gate.threshold),
        "passed": None if gate.passed is None else bool(gate.passed.item()),
    }


def _describe_economics(candidate_rows: CandidateRows, pass_count: int) -> EconomicsDict:
    """Return the cost and time of all attempts of `candidate_rows`, in total and per `pass_count`."""
    attempts = [attempt for row in candidate_rows.rows for attempt in row.attempt_results]
    costs = [attempt.cost for attempt in attempts if attempt.cost is not None]
    durations = [attempt.seconds for attempt in attempts if attempt.seconds is not None]
    is_every_row_attempted = all(row.attempt_results for row in candidate_rows.rows)
    has_all_costs = bool(attempts) and is_every_row_attempted and len(costs) == len(attempts)
    total_cost = sum_exact(costs) if has_all_costs else None
    cost_per_pass = divide_exact(total_cost, pass_count) if total_cost is not None and pass_count else None
    return {
        "attempts": len(attempts),
        "priced": len(costs),
        "cost_per_attempt": round_for_storage(compute_exact_mean(costs) if costs else None),
        "first_attempt_cost": round_for_storage(candidate_rows.first_attempt_cost),
        "total_cost": round_for_storage(total_cost),
        "cost_per_pass": round_for_storage(cost_per_pass),
        "timed": len(durations),
        "seconds_per_attempt": round_for_storage(compute_exact_mean(durations) if durations else None),
        "usage": routes.sum_usage([attempt.usage for attempt in attempts]),
    }


def _describe_reliability(candidate_rows: CandidateRows) -> ReliabilityDict:
    rows = candidate_rows.rows
    cause_counts = Counter((row.grade.status, row.grade.cause) for row in rows if not row.is_completed)
    return {
        "completion_rate": round_for_storage(candidate_rows.compute_mean("completed")),
        "acceptable_rate": round_for_storage(candidate_rows.compute_mean("acceptable")),
        "completed": len(rows) - cause_counts.total(),
        "acceptable": candidate_rows.count_rows(lambda row: row.is_acceptable),
        "further_attempts": sum(len(row.attempt_results) - 1 for row in rows if row.attempt_results),
        "causes": [
            {"status": status, "cause": cause, "rows": row_count}
            for (status, cause), row_count in sorted(cause_counts.items())
        ],
    }


def describe_candidate_rows(context: AnalysisContext, candidate_rows: CandidateRows) -> RowStatisticsDict:
    """Return the statistics of `candidate_rows`, a candidate's or an arm's rows in `context`."""
    means_by_family = candidate_rows.average_by_family(candidate_rows.compute_task_means())
    row_counts = count_rows_by_status(candidate_rows.rows)
    interval = compute_t_interval(means_by_family, candidate_rows.thresholds.confidence)
    if interval is not None:
        lower_bound, upper_bound = interval
        interval = [max(lower_bound, 0.0), min(upper_bound, 100.0)]
    return {
        "mean": round_for_storage(candidate_rows.compute_mean()),
        "observed_mean": round_for_storage(candidate_rows.compute_mean("score", OBSERVED_ONLY)),
        "interval": interval,
        "by_repository": estimate_by_repository(context, means_by_family),
        "tasks": len(candidate_rows.rows_by_task),
        "families": len(means_by_family),
        "rows": row_counts,
        "reliability": _describe_reliability(candidate_rows),
        "economics": _describe_economics(candidate_rows, row_counts["passed"]),
    }


def rank_candidates(rows_by_candidate: Mapping[str, CandidateRows]) -> list[str]:
    """Return the keys of `rows_by_candidate` by descending mean score. The sort is stable."""
    return sorted(
        rows_by_candidate,
        key=lambda candidate: -replace_none_with_zero(rows_by_candidate[candidate].compute_mean()),
    )


def analyze_candidates(context: AnalysisContext) -> list[CandidateResultDict]:
    """Return the result of each finalist in `context`, by role and then by descending mean."""
    tournament = context.tournament
    results: list[CandidateResultDict] = []
    for role in context.plan.get_roles(Stage.FINAL):
        rows_by_candidate = tournament.get_candidate_rows(Stage.FINAL, role)
        for candidate in rank_candidates(rows_by_candidate):
            candidate_rows = rows_by_candidate[candidate]
            metrics = candidate_rows.compute_gate_metrics(
                INTENTION_TO_TREAT, is_executed=not tournament.is_imported
            )
            gates = [serialize_gate(gate) for gate in evaluate_role_gates(metrics, context.plan.thresholds)]
            is_control = candidate in context.plan.controls
            results.append(
                {
                    "id": candidate,
                    "role": role,
                    "control": is_control,
                    "eligible": not is_control and all(gate["passed"] is not False for gate in gates),
                    "gates": gates,
                    **describe_candidate_rows(context, candidate_rows),
                }
            )
    return results
