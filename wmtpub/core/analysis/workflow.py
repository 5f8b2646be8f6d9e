"""The `workflow` analysis: which workflow policy is adopted (§7.6)."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from wmtpub.core.analysis.candidates import describe_candidate_rows
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.pairing import Pairing, get_stored_interval, get_stored_lower_bound
from wmtpub.core.protocol import routes
from wmtpub.core.protocol.decision import ALL_CLAIMS_ALLOWED, AllowedClaims
from wmtpub.core.protocol.estimand import CandidateRows, to_exact_scalar_batch
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.protocol.workflow_adoption import ARMS, Arm, WorkflowStep
from wmtpub.core.stats.exact import compute_exact_mean, round_for_storage
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import CallFields
from wmtpub.model.results import (
    WorkflowResultDict,
    WorkflowResultStratumArmActorDict,
    WorkflowResultStratumDict,
    WorkflowResultStratumStepDict,
)

type StepName = Literal["planning", "advisor"]

_STEP_NAMES: tuple[StepName, ...] = ("planning", "advisor")


class WorkflowStratum(NamedTuple):
    """The arms of one worker in one role."""

    role: str
    worker: str
    rows_by_arm: dict[Arm, CandidateRows]
    pairings: dict[StepName, Pairing]  # `planning` is B minus A, and `advisor` is C minus B


def iter_workflow_strata(context: AnalysisContext) -> Iterator[WorkflowStratum]:
    """Yield the stratum of each role and worker in the workflow stage of `context`."""
    for role in context.plan.get_roles(Stage.WORKFLOW):
        workers_by_arm = {
            arm: context.tournament.get_candidate_rows(Stage.WORKFLOW, role, arm) for arm in ARMS
        }
        for worker in workers_by_arm["A"]:
            rows_by_arm = {
                arm: rows_by_worker[worker]
                for arm, rows_by_worker in workers_by_arm.items()
                if worker in rows_by_worker
            }
            pairings = [
                context.get_pairing(complex_arm_rows, simple_arm_rows)
                for simple_arm_rows, complex_arm_rows in pairwise(rows_by_arm.values())
            ]
            yield WorkflowStratum(role, worker, rows_by_arm, dict(zip(_STEP_NAMES, pairings, strict=False)))


def _build_steps(pairing: Pairing, allowed_claims: AllowedClaims | None) -> list[WorkflowStep]:
    """Return one step for each imputation of `pairing`. `allowed_claims` overrides its calibration."""
    if allowed_claims is None:
        allowed_claims = pairing.calibration.allowed_claims
    steps = []
    for imputed_comparison in pairing.imputed_comparisons:
        completion_differences = imputed_comparison.compute_paired_differences("completed").values()
        mean_completion_difference = (
            compute_exact_mean(completion_differences) if completion_differences else 0
        )
        steps.append(
            WorkflowStep(
                quality=imputed_comparison.quality,
                completion_difference=to_exact_scalar_batch(mean_completion_difference),
                severe_defects=to_exact_scalar_batch(pairing.first.severe_defect_count),
                allowed_claims=allowed_claims,
            )
        )
    return steps


def compute_adopted_arm(
    context: AnalysisContext, thresholds: Thresholds, allowed_claims: AllowedClaims | None
) -> Arm | None:
    """Return the arm that `context` adopts under `thresholds`, or None if it has no workflow comparison.

    If `allowed_claims` is None, each stratum may make the claims that its calibration allows.
    """
    steps_by_name: defaultdict[StepName, list[WorkflowStep]] = defaultdict(list)
    for stratum in iter_workflow_strata(context):
        for step_name, pairing in stratum.pairings.items():
            steps_by_name[step_name] += _build_steps(pairing, allowed_claims)
    if not steps_by_name["planning"]:
        return None
    arm_indices = context.version.rule.select_adopted_arm(
        steps_by_name["planning"], steps_by_name["advisor"], thresholds
    )
    return ARMS[int(arm_indices.item())]


def _describe_step(
    context: AnalysisContext, step_name: StepName, pairing: Pairing
) -> WorkflowResultStratumStepDict:
    thresholds = context.plan.thresholds
    if step_name == "planning":
        passes_step = context.version.rule.passes_planning_step
        margin = thresholds.planning_margin
    else:
        passes_step = context.version.rule.passes_advisor_step
        margin = thresholds.advisor_margin
    uncalibrated_steps = _build_steps(pairing, ALL_CLAIMS_ALLOWED)
    calibrated_steps = _build_steps(pairing, allowed_claims=None)
    primary_step = calibrated_steps[0]  # the intention-to-treat imputation
    return {
        "name": step_name,
        "families": len(pairing.primary_comparison.differences),
        "difference": round_for_storage(primary_step.quality.difference.item()),
        "interval": get_stored_interval(primary_step.quality),
        "lower_bound": get_stored_lower_bound(primary_step.quality),
        "margin": round_for_storage(margin),
        "completion": round_for_storage(primary_step.completion_difference.item()),
        "severe_defects": pairing.first.severe_defect_count,
        "readings": len(calibrated_steps),
        "indicated": all(passes_step(step, thresholds).item() for step in uncalibrated_steps),
        "passed": all(passes_step(step, thresholds).item() for step in calibrated_steps),
    }


def _describe_actors(
    context: AnalysisContext, arm_rows: CandidateRows
) -> list[WorkflowResultStratumArmActorDict]:
    calls_by_actor: defaultdict[str, list[Record[CallFields]]] = defaultdict(list)
    for row in arm_rows.rows:
        for attempt in row.attempts:
            for call in context.tournament.get_children(attempt, record_types.CALL):
                calls_by_actor[call.fields["actor"]].append(call)
    return [
        {
            "actor": actor,
            "calls": len(calls),
            "cost": round_for_storage(routes.sum_if_all_known(map(routes.compute_call_cost, calls))),
            "usage": routes.sum_usage(
                [call.fields.get("usage") for call in calls if not routes.is_unbilled(call)]
            ),
        }
        for actor, calls in sorted(calls_by_actor.items())
    ]


def _describe_stratum(context: AnalysisContext, stratum: WorkflowStratum) -> WorkflowResultStratumDict:
    return {
        "role": stratum.role,
        "worker": stratum.worker,
        "arms": [
            {"arm": arm, **describe_candidate_rows(context, rows), "actors": _describe_actors(context, rows)}
            for arm, rows in stratum.rows_by_arm.items()
        ],
        "steps": [
            _describe_step(context, step_name, pairing) for step_name, pairing in stratum.pairings.items()
        ],
    }


def analyze_workflow(context: AnalysisContext) -> WorkflowResultDict | None:
    """Return the policy that `context` adopts, or None if it has no workflow comparison."""
    adopted_arm = compute_adopted_arm(context, context.plan.thresholds, allowed_claims=None)
    indicated_arm = compute_adopted_arm(context, context.plan.thresholds, ALL_CLAIMS_ALLOWED)
    if adopted_arm is None or indicated_arm is None:
        return None
    return {
        "adopted": adopted_arm,
        "indicated": indicated_arm,
        "strata": [_describe_stratum(context, stratum) for stratum in iter_workflow_strata(context)],
    }
