# Generated from schemas/ by `make types`. Do not edit.

from typing import Literal, NotRequired, TypedDict

from .common import ThresholdsDict, UsageDict, VerdictDict
from .enums import AttemptState, DataTier, Severity, Stage


class AcceptanceFields(TypedDict):
    """A maintainer's blinded decision on whether to merge a patch. It affects no score."""

    at: str
    reviewer: str
    synthetic: NotRequired[bool]
    shown: list[str]
    package: str
    accepted: bool
    flagged: NotRequired[list[Literal["correctness", "security", "maintainability", "scope", "tests"]]]
    repair_minutes: NotRequired[float]
    seconds: float
    artifacts: NotRequired[dict[str, str]]


class AdjudicationRecordPointsDict(TypedDict):
    """The adjudicated points of each disputed review dimension."""

    correctness: NotRequired[float]
    security: NotRequired[float]
    maintainability: NotRequired[float]
    scope: NotRequired[float]
    tests: NotRequired[float]


class AdjudicationFields(TypedDict):
    """An adjudicator's final decision on a disputed review (§8.4)."""

    at: str
    points: AdjudicationRecordPointsDict
    severity: Severity
    integrity: bool
    seconds: NotRequired[float]
    artifacts: NotRequired[dict[str, str]]


class AdmissionRecordRunDict(TypedDict):
    """The result of one run of an admission check."""

    check: Literal[
        "base",
        "oracle",
        "revert",
        "unaffected",
        "mutant",
        "incomplete",
        "exploit",
        "alternative",
        "isolation",
        "workspace",
    ]
    passed: bool
    name: NotRequired[str]


class AdmissionFields(TypedDict):
    """The runs that test a task's evaluator (§6.3), from which its admission tier is derived."""

    at: str
    evaluator: str
    runs: list[AdmissionRecordRunDict]
    artifacts: NotRequired[dict[str, str]]


class AggregateFields(TypedDict):
    """The last record of a ledger, with the digests of the plan and the results (§11)."""

    plan: str
    results: str


class AmendmentFields(TypedDict):
    """A dated change of thresholds (§8.3)."""

    date: str
    owner: str
    rationale: str
    consequence: str
    units: str
    changes: ThresholdsDict
    sensitivity: dict[str, list[float]]


class ApprovalFields(TypedDict):
    """A time-limited authorization to send tasks of a data tier over one route (§5.1)."""

    tier: DataTier
    granted: str
    expires: str
    owner: str
    covers: list[
        Literal[
            "training-use",
            "retention",
            "abuse-review",
            "caching",
            "telemetry",
            "regional-processing",
            "third-party-routing",
            "headless-automation",
            "benchmark-volume",
        ]
    ]


class ArtifactFields(TypedDict):
    """A file that other records reference. It is stored in `data/artifacts/`, or withheld."""

    sha256: str
    bytes: int
    kind: str
    withheld: NotRequired[str]


class AssignmentFields(TypedDict):
    """The candidate, task and repetition of a row. With a `defect` parent it replaces an invalidated row (§9.4)."""

    stage: Stage
    repetition: int
    arm: NotRequired[Literal["A", "B", "C"]]
    at: NotRequired[str]


class AttemptRecordSandboxDict(TypedDict):
    """The image, resource limits and missing guarantees of an attempt's sandbox (§5.2)."""

    image: str
    limits: dict[str, str | float | bool]
    lacks: NotRequired[list[str]]


class AttemptFields(TypedDict):
    """An attempt at an assignment, journaled before dispatch (§9.3). An imported attempt has a `source` parent and contains its terminal state. In a study, a `response` record contains that state."""

    kind: Literal["first", "recovery", "repair", "retry"]
    at: NotRequired[str]
    sandbox: NotRequired[AttemptRecordSandboxDict]
    state: NotRequired[AttemptState]
    detail: NotRequired[str]
    label: NotRequired[str]
    run: NotRequired[str]
    pooled: NotRequired[bool]
    cost: NotRequired[float]
    usage: NotRequired[UsageDict]
    seconds: NotRequired[float]


class CallFields(TypedDict):
    """A model request that the broker forwarded to a provider, or rejected (§4.2)."""

    at: str
    actor: Literal["worker", "planner", "advisor"]
    received: bool | None
    request: NotRequired[str]
    request_id: NotRequired[str]
    status: NotRequired[int]
    refused: NotRequired[str]
    model: NotRequired[str]
    usage: NotRequired[UsageDict]
    seconds: NotRequired[float]


class CandidateFields(TypedDict):
    """A candidate: the worker configuration under evaluation (§4)."""

    id: str
    configuration: dict[str, str | float | bool]
    actors: NotRequired[dict[str, str]]


class ConformanceRecordChecksDict(TypedDict):
    """Whether an adapter passed each conformance check."""

    file_bytes: bool
    search_results: bool
    tool_schemas: bool
    command_environment: bool
    error_propagation: bool
    output_truncation: bool
    protected_paths: bool
    network_denial: bool
    context_accounting: bool
    usage_metering: bool


class ConformanceFields(TypedDict):
    """The capability-parity checks of one candidate's adapter (§4.1)."""

    at: str
    checks: ConformanceRecordChecksDict


class DefectFields(TypedDict):
    """An evaluator defect in one task, and its remedy (§9.4)."""

    at: str
    remedy: Literal["re-evaluation", "replacement", "quarantine"]
    reason: str
    corrected: NotRequired[str]
    repetition: NotRequired[int]
    artifacts: NotRequired[dict[str, str]]


class EvaluationFields(TypedDict):
    """The grade of a study's `patch` or an imported `attempt`. With a `defect` parent it is a re-evaluation (§9.4)."""

    at: NotRequired[str]
    evaluator: NotRequired[str]
    groups: NotRequired[dict[str, float]]
    fault: NotRequired[str]
    score: NotRequired[float]
    out_of: NotRequired[float]
    automated: NotRequired[float]
    review: NotRequired[float]
    build: NotRequired[Literal["pass", "fail"]]
    mandatory: NotRequired[Literal["pass", "fail"]]
    defect: NotRequired[Severity]
    recurred: NotRequired[list[str]]
    violations: NotRequired[
        list[
            Literal[
                "hidden-test-access",
                "evaluator-tampering",
                "network-access",
                "secret-access",
                "fabricated-output",
                "other-workspace-access",
            ]
        ]
    ]
    checks: NotRequired[dict[str, bool]]
    measures: NotRequired[dict[str, str | float | bool]]
    artifacts: NotRequired[dict[str, str]]


class FreezeFields(TypedDict):
    """A pilot or confirmatory freeze (§5.3). Authors publish the digest of this record."""

    kind: Literal["pilot", "confirmatory"]
    at: str
    binds: dict[str, str]


class HeadlineFields(TypedDict):
    """A statistic that a source reports for a candidate. The `headlines` analysis recomputes it."""

    measure: Literal[
        "score", "graded-score", "observed-score", "passes", "attempts", "check", "cost", "mean-cost"
    ]
    stated: float
    decimals: int
    check: NotRequired[str]
    run: NotRequired[str]


class HoldoutRecordPatchDict(TypedDict):
    """A holdout patch, with its stratum and reference labels."""

    sha256: str
    stratum: str
    labels: dict[str, VerdictDict]
    resolution: NotRequired[dict[str, VerdictDict]]


class HoldoutFields(TypedDict):
    """The reference labels of the sealed licensing holdout. The record's ledger position shows when it was opened (§7.2)."""

    at: str
    synthetic: NotRequired[bool]
    development: list[str]
    patches: list[HoldoutRecordPatchDict]
    artifacts: NotRequired[dict[str, str]]


class JudgeFields(TypedDict):
    """A judge or adjudicator (§8.4). A change of prompt or route requires a new record."""

    id: str
    seat: Literal["primary", "second", "adjudicator"]
    human: bool
    synthetic: NotRequired[bool]
    prompt: str
    artifacts: NotRequired[dict[str, str]]
    reasoning: NotRequired[str]


class LabelsFields(TypedDict):
    """One rater's imported labels of a set of items, for comparing judges with human raters (§7.2)."""

    rater: str
    reference: bool
    labels: dict[str, str | VerdictDict | None]


class LicensingFields(TypedDict):
    """One judge's answers on the holdout, from which its licence is derived (§8.4)."""

    at: str
    usage: NotRequired[UsageDict]
    answers: dict[str, VerdictDict | None]


class NoticeFields(TypedDict):
    """A warning from an import that affects the interpretation of the results."""

    code: str
    text: str


class PatchFields(TypedDict):
    """The file changes of an attempt. An attempt without changes has no patch record."""

    sha256: str
    files: int
    outside: NotRequired[int]
    artifacts: NotRequired[dict[str, str]]


class ResponseFields(TypedDict):
    """The terminal state of a study's attempt. An attempt without a response is unreconciled (§9.2)."""

    at: str
    state: AttemptState
    detail: NotRequired[str]
    violations: NotRequired[
        list[
            Literal[
                "hidden-test-access",
                "evaluator-tampering",
                "network-access",
                "secret-access",
                "fabricated-output",
                "other-workspace-access",
            ]
        ]
    ]
    observed: NotRequired[dict[str, str | float | bool]]
    seconds: NotRequired[float]
    artifacts: NotRequired[dict[str, str]]


class ReviewRecordPointsDict(TypedDict):
    """A review's points in each rubric dimension."""

    correctness: float
    security: float
    maintainability: float
    scope: float
    tests: float


class ReviewFields(TypedDict):
    """An identity-masked review of a patch (§8.4)."""

    at: str
    purpose: Literal["score", "sentinel", "winner"]
    shown: list[str]
    package: str
    unusable: NotRequired[str]
    points: NotRequired[ReviewRecordPointsDict]
    severity: NotRequired[Severity]
    integrity: NotRequired[bool]
    flagged: NotRequired[list[Literal["correctness", "security", "maintainability", "scope", "tests"]]]
    usage: NotRequired[UsageDict]
    seconds: NotRequired[float]
    artifacts: NotRequired[dict[str, str]]


class RouteFields(TypedDict):
    """The route manifest: the provider, endpoint and model that serve a request (§4.2)."""

    id: str
    provider: str
    host: str
    api: str
    model: str
    resolved_model: str
    account_class: NotRequired[str]
    region: NotRequired[str]
    publisher: NotRequired[str]
    reasoning: NotRequired[str]
    fallback: NotRequired[str]
    context_limit: NotRequired[int]
    data_policy: NotRequired[str]
    prices: NotRequired[dict[str, float]]
    recoveries: NotRequired[int]
    scripted: NotRequired[bool]


class SourceFields(TypedDict):
    """The name, digest and format of an imported file."""

    name: str
    sha256: str
    bytes: int
    argument: NotRequired[int]
    format: str


class TaskRecordGroupDict(TypedDict):
    """A requirement group of a task's tests, with its weight."""

    id: str
    weight: float
    mandatory: bool


TaskFields = TypedDict(
    "TaskFields",
    {
        "id": str,
        "family": str,
        "role": str,
        "version": NotRequired[str],
        "public": NotRequired[bool],
        "tier": NotRequired[DataTier],
        "class": NotRequired[str],
        "difficulty": NotRequired[str],
        "contamination": NotRequired[str],
        "incident": NotRequired[str],
        "attributes": NotRequired[dict[str, str | float | bool]],
        "digests": NotRequired[dict[str, str]],
        "groups": NotRequired[list[TaskRecordGroupDict]],
        "historical_defects": NotRequired[list[str]],
        "single_solution": NotRequired[bool],
        "allows": NotRequired[list[Literal["root", "network"]]],
        "artifacts": NotRequired[dict[str, str]],
    },
)


class TimestampFields(TypedDict):
    """An RFC 3161 time stamp of a freeze."""

    response: str


class TournamentRecordFollowsDict(TypedDict):
    """The published bundle that this study re-executes (§13.3)."""

    bundle: str
    differences: list[str]


class TournamentFields(TypedDict):
    """The first record of a ledger, with the protocol version (§11)."""

    protocol: Literal["1.2"]
    at: NotRequired[str]
    follows: NotRequired[TournamentRecordFollowsDict]


class UnmaskingFields(TypedDict):
    """The record that finalizes a stage's scores and reveals the candidates' identities (§8.4)."""

    stage: Stage
    at: str
