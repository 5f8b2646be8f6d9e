"""The bill of materials (§11.2): rows, attempts, calls, hours, prices, reviews and storage."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wmtpub.core.protocol import routes
from wmtpub.core.protocol.plan import FINALIST_COUNT, SCORED_STAGES, STAGES, RowKey, TaskBank
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.model.enums import Stage
from wmtpub.model.user_files import DesignDict
from wmtpub.planning.report_types import (
    ActorCallsDict,
    BillOfMaterialsDict,
    CandidateCostDict,
    CostEnvelopeDict,
    EnvelopeName,
    QuotaDict,
    ReviewWorkloadDict,
)
from wmtpub.study.artifact_store import ArtifactStore
from wmtpub.study.config import Study
from wmtpub.study.task_definition import DEFAULT_LIMITS

SECONDS_PER_HOUR = 3600

_HUMAN_LABELS_PER_PATCH = 2  # for each patch of the calibration set and the holdout (§7.2)
_LICENSED_REVIEWER_COUNT = 3  # two judges and an adjudicator
_DEFAULT_ASSUMPTIONS: DesignDict = {
    "adverse_factor": 1.5,
    "evaluator_faults": 5,
    "review_minutes": 15,
    "orchestrator_calls": 1,
    "advisor_calls": 1,
}


class _LineItem(NamedTuple):
    """The rows of one candidate in one bank."""

    bank: TaskBank
    candidate: str
    row_count: int

    @property
    def max_attempt_count(self) -> int:
        return self.row_count * (1 + self.bank.max_repairs)


def estimate_attempt_cost(study: Study, candidate_name: str, assumptions: DesignDict) -> float | None:
    """Return the dollars per attempt of `candidate_name` in `study`, or None if the cost is unknown.

    The estimate is `tokens` in `assumptions` at the route's prices, with `cost` as the fallback.
    """
    route = study.get_candidate_route(candidate_name)
    if "tokens" in assumptions:
        cost = routes.compute_usage_cost(assumptions["tokens"], route.get("prices", {}) if route else {})
        if cost is not None:
            return float(cost)
    return assumptions.get("cost")


def list_possible_candidates(study: Study, bank: TaskBank, assumptions: DesignDict) -> list[str]:
    """Return the candidates of `bank` in `study`, with the worst case for those that screening selects.

    In the worst case all screened candidates except the controls tie, and the most expensive of them under
    `assumptions` are the finalists.
    """
    if not isinstance(bank.candidates, str):
        return list(bank.candidates)
    plan = study.plan
    screening_banks = plan.get_banks(Stage.SCREENING, bank.role)
    screened_names = {name for screening_bank in screening_banks for name in screening_bank.candidates}
    eligible_names = [
        name for name in plan.candidates if name in screened_names and name not in plan.controls
    ]

    def estimate_cost_or_zero(name: str) -> float:
        cost = estimate_attempt_cost(study, name, assumptions)
        return 0 if cost is None else cost

    eligible_names.sort(key=estimate_cost_or_zero, reverse=True)
    return eligible_names if bank.candidates == "tied" else eligible_names[:FINALIST_COUNT]


def iter_planned_rows(study: Study, bank: TaskBank) -> Iterator[RowKey]:
    """Yield the rows of `bank` in `study` for its possible candidates."""
    return bank.iter_row_keys(list_possible_candidates(study, bank, study.design))


def count_planned_rows(study: Study, stage: Stage) -> int:
    """Return the maximum number of rows in `stage` of `study`."""
    return sum(1 for bank in study.plan.get_banks(stage) for _ in iter_planned_rows(study, bank))


def get_default_timeout_seconds(study: Study) -> float:
    """Return the timeout of an attempt in `study` on a task that specifies no timeout."""
    return study.limits.get("seconds", DEFAULT_LIMITS["seconds"])


def _iter_line_items(study: Study, assumptions: DesignDict) -> Iterator[_LineItem]:
    for bank in study.plan.banks:
        arm_count = len(bank.arms) if bank.arms else 1
        for candidate in list_possible_candidates(study, bank, assumptions):
            yield _LineItem(bank, candidate, len(bank.tasks) * bank.repetitions * arm_count)


def _multiply_if_known(first_factor: float | None, second_factor: float | None) -> float | None:
    return (
        None
        if first_factor is None or second_factor is None
        else round_for_storage(first_factor * second_factor)
    )


def _compute_review_workload(
    study: Study, row_counts: Counter[Stage], assumptions: DesignDict
) -> ReviewWorkloadDict | None:
    if study.plan.profile != "reference":
        return None
    thresholds = study.plan.thresholds
    rating_count = _HUMAN_LABELS_PER_PATCH * (thresholds.development_patches + thresholds.holdout_patches)
    licensing_count = _LICENSED_REVIEWER_COUNT * thresholds.holdout_patches
    audit_count = math.ceil(thresholds.audit_share * row_counts[Stage.SCREENING])
    double_judged_count = row_counts[Stage.FINAL] + row_counts[Stage.WORKFLOW]
    judge_evaluation_count = row_counts[Stage.SCREENING] + audit_count + 2 * double_judged_count
    sentinel_count = sum(
        math.ceil(thresholds.sentinel_share * row_counts[stage])
        for stage in SCORED_STAGES
        if stage != Stage.TIE_BREAK
    )
    return {
        "human_ratings": rating_count,
        "sentinel_checks": sentinel_count,
        "human_hours": round_for_storage(
            (rating_count + sentinel_count) * assumptions["review_minutes"] / 60
        ),
        "licensing_evaluations": licensing_count,
        "audits": audit_count,
        "judge_evaluations": judge_evaluation_count,
        "judge_dollars": _multiply_if_known(
            licensing_count + judge_evaluation_count, assumptions.get("judge_cost")
        ),
    }


def _compute_envelope(
    study: Study, line_items: list[_LineItem], attempt_counts: list[int], assumptions: DesignDict
) -> CostEnvelopeDict:
    """Return the total resource usage of `line_items` in `study` under `assumptions`.

    `attempt_counts` contains the number of attempts of each line item.
    """
    total_count = sum(attempt_counts)
    timeout_hours = get_default_timeout_seconds(study) / SECONDS_PER_HOUR
    unit_costs = [estimate_attempt_cost(study, line_item.candidate, assumptions) for line_item in line_items]
    item_costs = [
        cost * attempt_count
        for cost, attempt_count in zip(unit_costs, attempt_counts, strict=True)
        if cost is not None
    ]
    total_dollars = math.fsum(item_costs) if len(item_costs) == len(line_items) else None
    expected_hours = _multiply_if_known(total_count / 60, assumptions.get("minutes"))
    return {
        "attempts": total_count,
        "calls": _multiply_if_known(total_count, assumptions.get("calls")),
        "timeout_hours": round_for_storage(total_count * timeout_hours),
        "timeout_hours_concurrent": round_for_storage(total_count * timeout_hours / study.concurrency),
        "expected_hours": expected_hours,
        "expected_hours_concurrent": _multiply_if_known(expected_hours, 1 / study.concurrency),
        "dollars": round_for_storage(total_dollars),
        "adverse_dollars": _multiply_if_known(total_dollars, assumptions["adverse_factor"]),
        "megabytes": _multiply_if_known(total_count, assumptions.get("megabytes")),
    }


def _compute_envelopes(
    study: Study, line_items: list[_LineItem], assumptions: DesignDict
) -> dict[EnvelopeName, CostEnvelopeDict]:
    attempt_counts: dict[EnvelopeName, list[int]] = {
        "scheduled": [
            0 if line_item.bank.stage == Stage.TIE_BREAK else line_item.row_count for line_item in line_items
        ],
        "with_tie_breaks": [line_item.row_count for line_item in line_items],
        "with_repairs": [line_item.max_attempt_count for line_item in line_items],
    }
    return {
        name: _compute_envelope(study, line_items, counts, assumptions)
        for name, counts in attempt_counts.items()
    }


def _compute_candidate_costs(
    study: Study, line_items: list[_LineItem], assumptions: DesignDict
) -> list[CandidateCostDict]:
    attempt_counts: Counter[str] = Counter()
    for line_item in line_items:
        attempt_counts[line_item.candidate] += line_item.max_attempt_count
    return [
        {
            "id": name,
            "route": study.candidates[name].get("route"),
            "attempts": attempt_count,
            "calls": _multiply_if_known(attempt_count, assumptions.get("calls")),
            "dollars": _multiply_if_known(attempt_count, estimate_attempt_cost(study, name, assumptions)),
        }
        for name, attempt_count in attempt_counts.items()
    ]


def _compute_actor_calls(line_items: list[_LineItem], assumptions: DesignDict) -> ActorCallsDict:
    attempts_by_arm: Counter[str] = Counter()
    for line_item in line_items:
        for arm in line_item.bank.arms:
            attempts_by_arm[arm] += line_item.max_attempt_count // len(line_item.bank.arms)
    planner_attempt_count = attempts_by_arm["B"] + attempts_by_arm["C"]
    return {
        "orchestrator": _multiply_if_known(planner_attempt_count, assumptions["orchestrator_calls"]),
        "advisor": _multiply_if_known(attempts_by_arm["C"], assumptions["advisor_calls"]),
    }


def _compute_quota(study: Study, assumptions: DesignDict) -> QuotaDict:
    attempts_per_minute = study.concurrency / assumptions["minutes"] if assumptions.get("minutes") else None
    token_count = None
    if "tokens" in assumptions:
        token_count = sum(assumptions["tokens"].get(token_class, 0) for token_class in routes.TOKEN_CLASSES)
    return {
        "calls_per_minute": _multiply_if_known(attempts_per_minute, assumptions.get("calls")),
        "tokens_per_minute": _multiply_if_known(attempts_per_minute, token_count),
    }


def compute_bill_of_materials(study: Study, measured_usage: DesignDict) -> BillOfMaterialsDict:
    """Return the bill of materials of `study`. A pilot's `measured_usage` overrides the `design` keys."""
    assumptions: DesignDict = {**_DEFAULT_ASSUMPTIONS, **study.design, **measured_usage}
    if "cost" in measured_usage and "tokens" not in measured_usage:
        assumptions.pop("tokens", None)  # otherwise the assumed tokens would override the measured cost
    line_items = list(_iter_line_items(study, assumptions))
    row_counts: Counter[Stage] = Counter()
    for line_item in line_items:
        row_counts[line_item.bank.stage] += line_item.row_count
    envelopes = _compute_envelopes(study, line_items, assumptions)
    max_envelope = envelopes["with_repairs"]
    fault_rate = assumptions["evaluator_faults"] / 100
    # Rounding first prevents a floating-point error from adding one attempt.
    fault_attempt_count = math.ceil(round(fault_rate * max_envelope["attempts"], ndigits=6))
    expiry_dates = [route["approval"]["expires"] for route in study.routes.values() if "approval" in route]
    return {
        "attempt": {
            "minutes": assumptions.get("minutes"),
            "calls": assumptions.get("calls"),
            "tokens": assumptions.get("tokens"),
            "cost": assumptions.get("cost"),
            "megabytes": assumptions.get("megabytes"),
        },
        "measured": sorted(measured_usage),
        "concurrency": study.concurrency,
        "rows": {stage: row_counts[stage] for stage in STAGES if row_counts[stage]},
        "envelopes": envelopes,
        "adverse_factor": assumptions["adverse_factor"],
        "fault_allowance": {
            "attempts": fault_attempt_count,
            "dollars": _multiply_if_known(fault_rate, max_envelope["dollars"]),
        },
        "candidates": _compute_candidate_costs(study, line_items, assumptions),
        "other_calls": _compute_actor_calls(line_items, assumptions),
        "quota": _compute_quota(study, assumptions),
        "review": _compute_review_workload(study, row_counts, assumptions),
        "budget": study.budget,
        "retention_days": ArtifactStore(study).retention_days,
        "approved_until": min(expiry_dates, default=None),
    }
