"""The structure of the report that `wmtpub design --json` prints. docs/design.md describes each key."""

from typing import Literal, TypedDict

from wmtpub.model.common import UsageDict
from wmtpub.model.enums import ClaimStatus, Stage

type PlannedClaim = Literal["superiority", "non_inferiority", "equivalence"]
type VarianceSource = Literal["pilot", "stated", "default"]
type EnvelopeName = Literal["scheduled", "with_tie_breaks", "with_repairs"]


class SampleSizeDict(TypedDict):
    """A design that reaches the target power, with its estimated `power` and Monte Carlo `error`."""

    families: int
    repetitions: int
    power: float
    error: float


class ClaimPowerDict(TypedDict):
    """The power of one claim at the true `difference`.

    `error` is the Monte Carlo error of `power`, and `gated` the fraction of simulations in which a gate
    fails. `smallest` lists the smallest sufficient designs. Each point of `curve` is a family count and a
    power.
    """

    claim: PlannedClaim
    difference: float
    status: ClaimStatus
    reachable: bool
    power: float
    error: float
    gated: float
    smallest: list[SampleSizeDict]
    curve: list[list[float]]


class AssumedOutcomesDict(TypedDict):
    """The assumptions of one comparison's simulation.

    `basis` is the source of the variances, and `envelope` the factor on a workflow's standard deviation.
    `failure`, `defects`, `missing` and `quarantine` are percentages.
    """

    basis: VarianceSource
    envelope: float
    paired_sd: float
    simulated_sd: float
    pass_or_fail: bool
    score: float
    family_variance: float
    repetition_variance: float
    failure: float
    defects: float
    missing: float
    quarantine: float


class PilotSummaryDict(TypedDict):
    """The standard deviation of a pilot's paired differences, with its upper bound and inflated bound."""

    pair: list[str]
    families: int
    observed_sd: float
    bound_sd: float
    inflated_sd: float


class ComparisonPowerDict(TypedDict):
    """One planned comparison, and the power of its claims.

    `guard` and `bound_guard` are the parameters, in score points, that calibration fits to widen the
    two-sided interval and the one-sided bound.
    """

    roles: list[str]
    workflow: bool
    strata: int
    families: int
    repetitions: int
    assumed: AssumedOutcomesDict
    guard: float
    bound_guard: float
    claims: list[ClaimPowerDict]
    reliability_reachable: bool | None
    pilot: PilotSummaryDict | None


class AttemptUsageDict(TypedDict):
    """The mean resource usage of one attempt. In all resource types, an unknown value is None."""

    minutes: float | None
    calls: float | None
    tokens: UsageDict | None
    cost: float | None
    megabytes: float | None


class CostEnvelopeDict(TypedDict):
    """The total resource usage of `attempts` attempts."""

    attempts: int
    calls: float | None
    timeout_hours: float
    timeout_hours_concurrent: float
    expected_hours: float | None
    expected_hours_concurrent: float | None
    dollars: float | None
    adverse_dollars: float | None
    megabytes: float | None


class FaultAllowanceDict(TypedDict):
    """The additional attempts to budget for evaluator faults."""

    attempts: int
    dollars: float | None


class CandidateCostDict(TypedDict):
    """The maximum resource usage of one candidate."""

    id: str
    route: str | None
    attempts: int
    calls: float | None
    dollars: float | None


class ActorCallsDict(TypedDict):
    """The calls of the planner and the advisor, which are not priced."""

    orchestrator: float | None
    advisor: float | None


class QuotaDict(TypedDict):
    """The provider quota that the study needs at its concurrency."""

    calls_per_minute: float | None
    tokens_per_minute: float | None


class ReviewWorkloadDict(TypedDict):
    """The work of human reviewers and judges under the `reference` profile."""

    human_ratings: int
    sentinel_checks: int
    human_hours: float
    licensing_evaluations: int
    audits: int
    judge_evaluations: int
    judge_dollars: float | None


class BillOfMaterialsDict(TypedDict):
    """The resources that a study needs (§11.2). `measured` lists the keys of `attempt` from a pilot."""

    attempt: AttemptUsageDict
    measured: list[str]
    concurrency: int
    rows: dict[Stage, int]
    envelopes: dict[EnvelopeName, CostEnvelopeDict]
    adverse_factor: float
    fault_allowance: FaultAllowanceDict
    candidates: list[CandidateCostDict]
    other_calls: ActorCallsDict
    quota: QuotaDict
    review: ReviewWorkloadDict | None
    budget: float | None
    retention_days: int
    approved_until: str | None


class DesignReportDict(TypedDict):
    """The design report. `target` is the target power, and `most_families` the largest size searched."""

    title: str
    method: str
    target: float
    draws: int
    most_families: int
    comparisons: list[ComparisonPowerDict]
    roles_without_a_pair: list[str]
    materials: BillOfMaterialsDict
