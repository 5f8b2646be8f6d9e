# Generated from schemas/ by `make types`. Do not edit.

from typing import Literal, NotRequired, TypedDict

from .common import ThresholdsDict
from .enums import DataTier, Stage


class CalibrationOptionsScenarioDict(TypedDict):
    """The parameters of a simulated population of task families. `level` defaults to 100, and the others to 0."""

    difference: NotRequired[float]
    level: NotRequired[float]
    difficulty: NotRequired[float]
    interaction: NotRequired[float]
    noise: NotRequired[float]
    uneven: NotRequired[float]
    first_failure: NotRequired[float]
    second_failure: NotRequired[float]
    unfinished: NotRequired[float]
    first_correlation: NotRequired[float]
    second_correlation: NotRequired[float]
    halves: NotRequired[bool]
    sibling_correlation: NotRequired[float]
    shared: NotRequired[float]
    first_defects: NotRequired[float]
    second_defects: NotRequired[float]
    invalidation: NotRequired[float]
    missing: NotRequired[float]
    quarantine: NotRequired[float]


class CalibrationOptionsDict(TypedDict):
    """A plan's additional scenarios and stricter settings for calibration. They cannot relax the default grid."""

    draws: NotRequired[int]
    false_claims: NotRequired[float]
    failure_correlation: NotRequired[float]
    scenarios: NotRequired[list[CalibrationOptionsScenarioDict]]


class LimitsDict(TypedDict):
    """The resource limits of each attempt (§5.2). They override the task's limits."""

    seconds: NotRequired[float]
    cpus: NotRequired[float]
    memory_mb: NotRequired[int]
    processes: NotRequired[int]
    disk_mb: NotRequired[int]
    output_mb: NotRequired[int]
    requests: NotRequired[int]


class HarborDict(TypedDict):
    """The environment and options with which Harbor runs `harbor` agents."""

    environment: NotRequired[str]
    tier: NotRequired[DataTier]
    options: NotRequired[dict[str, str | float | bool]]
    variables: NotRequired[list[str]]


class ExecutionDict(TypedDict):
    """A study's execution settings: concurrency, resource limits and Harbor options (§5.3)."""

    concurrency: NotRequired[int]
    limits: NotRequired[LimitsDict]
    harbor: NotRequired[HarborDict]


class ImportOptionsColumnsDict(TypedDict):
    """The name of the source column for each imported field."""

    candidate: NotRequired[str]
    task: NotRequired[str]
    family: NotRequired[str]
    role: NotRequired[str]
    task_version: NotRequired[str]
    revision: NotRequired[str]
    repository: NotRequired[str]
    language: NotRequired[str]
    status: NotRequired[str]
    stage: NotRequired[str]
    defect: NotRequired[str]
    score: NotRequired[str]
    automated: NotRequired[str]
    review: NotRequired[str]
    cost: NotRequired[str]
    seconds: NotRequired[str]
    passes: NotRequired[str]
    trials: NotRequired[str]
    tokens: NotRequired[str]
    input_tokens: NotRequired[str]
    cache_read_tokens: NotRequired[str]
    cache_write_tokens: NotRequired[str]
    output_tokens: NotRequired[str]
    reasoning_tokens: NotRequired[str]
    passed: NotRequired[str]
    repetition: NotRequired[str]
    arm: NotRequired[str]
    started: NotRequired[str]
    build: NotRequired[str]
    mandatory: NotRequired[str]


class ImportOptionsAttributesDict(TypedDict):
    """Additional source columns or fields to import as task or candidate attributes."""

    task: NotRequired[list[str]]
    candidate: NotRequired[list[str]]


class ImportOptionsDict(TypedDict):
    """The options of an import, stored so that `verify --sources` can repeat it."""

    tasks: NotRequired[list[str]]
    repetitions: NotRequired[int]
    reruns: NotRequired[Literal["repetitions", "retries"]]
    candidates: NotRequired[dict[str, list[str]]]
    family: NotRequired[str]
    format: NotRequired[str]
    scale: NotRequired[float]
    scorer: NotRequired[str]
    benchmark: NotRequired[str]
    junit: NotRequired[Literal["tests", "files"]]
    utc_offset: NotRequired[float]
    mixed_revisions: NotRequired[bool]
    columns: NotRequired[ImportOptionsColumnsDict]
    attributes: NotRequired[ImportOptionsAttributesDict]
    measures: NotRequired[list[str]]
    checks: NotRequired[list[str]]
    trajectories: NotRequired[dict[str, str]]


class ReportsContractBudgetsDict(TypedDict):
    """The challenger's maximum mean cost, token count and duration per row."""

    cost: NotRequired[float]
    tokens: NotRequired[float]
    seconds: NotRequired[float]


class ReportsContractDict(TypedDict):
    """The decision contract: the improvement over the plan's `incumbent` that justifies replacing it."""

    decision: NotRequired[str]
    outcome: NotRequired[Literal["score", "passed", "accepted"]]
    useful_margin: float
    repositories: NotRequired[list[str]]
    work: NotRequired[str]
    access: NotRequired[str]
    supervision: NotRequired[str]
    budgets: NotRequired[ReportsContractBudgetsDict]


class ReportsRepeatsDict(TypedDict):
    """Settings of pass@k and pass^k."""

    k: NotRequired[list[int]]
    success: NotRequired[Literal["passed", "acceptable"]]


class ReportsAcceptanceDict(TypedDict):
    """The settings of the maintainers' acceptance review of patches."""

    blinded: NotRequired[bool]
    duplicate_share: NotRequired[float]
    rubric: NotRequired[str]
    repetition: NotRequired[int]


class ReportsGradersDict(TypedDict):
    """The imported candidates that are known patches for testing the graders, by admission check."""

    base: NotRequired[list[str]]
    oracle: NotRequired[list[str]]
    alternative: NotRequired[list[str]]
    revert: NotRequired[list[str]]
    mutant: NotRequired[list[str]]
    incomplete: NotRequired[list[str]]
    exploit: NotRequired[list[str]]


class ReportsContrastDict(TypedDict):
    """A declared comparison of candidates, specified by a `pair` or a `factor`."""

    pair: list[str]
    factor: NotRequired[str]


class ReportsGovernanceDict(TypedDict):
    """Settings of Normalized Governance Improvement (NGI), computed from base and treated scores of 1 to 5."""

    dimensions: NotRequired[list[str]]
    quorum: NotRequired[int]
    behaviour: NotRequired[Literal["check", "outcome"]]
    no_op: NotRequired[str]
    templates: NotRequired[list[str]]
    penalty: NotRequired[float]
    resolve: NotRequired[float]


class ReportsSubsetsDict(TypedDict):
    """The task attributes that partition the tasks into separately reported subsets."""

    by: NotRequired[list[str]]


class ReportsChecksDict(TypedDict):
    """The ids of the checks that a run must pass to complete a workflow."""

    ids: NotRequired[list[str]]


class ReportsSelectionPoolDict(TypedDict):
    """A task in the selection pool, with its group and pass rate."""

    task: str
    group: str
    rate: float


class ReportsSelectionDict(TypedDict):
    """A selection of tasks by group and difficulty band."""

    tasks: NotRequired[list[str]]
    by: NotRequired[str]
    bands: NotRequired[list[str]]
    per_band: NotRequired[int]
    pool: NotRequired[list[ReportsSelectionPoolDict]]
    rate: NotRequired[str]
    source: NotRequired[str]
    retrieved: NotRequired[str]


class ReportsPopulationExcludeDict(TypedDict):
    """An exclusion rule, which removes the rows that match all of its conditions from a population."""

    reason: str
    candidate: NotRequired[str]
    task: NotRequired[str]
    repetition: NotRequired[int]
    measure: NotRequired[str]
    above: NotRequired[float]
    below: NotRequired[float]


class ReportsPopulationDict(TypedDict):
    """The filters that define a population: a named set of rows for regressions."""

    candidates: NotRequired[list[str]]
    where: NotRequired[dict[str, list[str]]]
    requires: NotRequired[list[str]]
    exclude: NotRequired[list[ReportsPopulationExcludeDict]]


class ReportsRegressionDict(TypedDict):
    """A regression model. A variable is `score`, `cost`, `tokens`, `seconds`, `billed_rate` or a measure."""

    model: Literal["binomial", "fractional-logit", "ols"]
    response: NotRequired[str]
    log_response: NotRequired[bool]
    predictor: str
    transform: NotRequired[Literal["none", "log", "log1p"]]
    standardize: NotRequired[bool]
    quadratic: NotRequired[bool]
    fixed_effects: NotRequired[list[Literal["task", "candidate"]]]
    cluster: NotRequired[Literal["task", "family", "repository", "none"]]
    by: NotRequired[Literal["candidate", "subset"]]
    population: NotRequired[str]


class ReportsChecklistDict(TypedDict):
    """The authors' statements on the reproduction checklist items that the bundle cannot verify."""

    revision: NotRequired[str]
    selection: NotRequired[str]
    provenance: NotRequired[str]
    schemas: NotRequired[str]
    pins: NotRequired[str]
    grader: NotRequired[str]
    matrix: NotRequired[str]
    preserved: NotRequired[str]
    workspace: NotRequired[str]
    failures: NotRequired[str]
    reference: NotRequired[str]
    subsets: NotRequired[str]
    counts: NotRequired[str]
    populations: NotRequired[str]
    regressions: NotRequired[str]
    unscored: NotRequired[str]
    exclusions: NotRequired[str]
    interests: NotRequired[str]


class ReportsDict(TypedDict):
    """A plan's settings for the companion analyses. A freeze binds them."""

    contract: NotRequired[ReportsContractDict]
    repeats: NotRequired[ReportsRepeatsDict]
    repositories: NotRequired[Literal["strata", "clusters"]]
    acceptance: NotRequired[ReportsAcceptanceDict]
    graders: NotRequired[ReportsGradersDict]
    settings: NotRequired[dict[str, dict[str, str | float | bool]]]
    crossed: NotRequired[list[list[str]]]
    resources: NotRequired[list[str]]
    contrasts: NotRequired[list[ReportsContrastDict]]
    governance: NotRequired[ReportsGovernanceDict]
    subsets: NotRequired[ReportsSubsetsDict]
    unscored: NotRequired[list[str]]
    checks: NotRequired[ReportsChecksDict]
    selection: NotRequired[ReportsSelectionDict]
    populations: NotRequired[dict[str, ReportsPopulationDict]]
    regressions: NotRequired[dict[str, ReportsRegressionDict]]
    checklist: NotRequired[ReportsChecklistDict]


class PlanBankDict(TypedDict):
    """A task bank: the tasks, candidates and repetition counts of one stage and role."""

    stage: Stage
    role: str
    candidates: list[str] | Literal["tied", "finalists"]
    tasks: list[str]
    repetitions: int
    counts: NotRequired[dict[str, dict[str, int]]]
    arms: NotRequired[list[Literal["A", "B", "C"]]]
    repairs: NotRequired[int]


PlanDict = TypedDict(
    "PlanDict",
    {
        "format": Literal[1],
        "title": str,
        "date": str | None,
        "synthetic": bool,
        "interests": str | None,
        "scope": Literal["tournament", "comparator", "workflow"],
        "profile": Literal["scores", "reference"],
        "interval": Literal["wilson", "guarded", "t", "sign-flip", "bootstrap", "stratified-bootstrap"],
        "seed": int,
        "thresholds": ThresholdsDict,
        "candidates": list[str],
        "controls": list[str],
        "pair": list[str] | None,
        "incumbent": str | None,
        "banks": list[PlanBankDict],
        "analyses": dict[str, int],
        "calibration": NotRequired[CalibrationOptionsDict],
        "reports": NotRequired[ReportsDict],
        "execution": NotRequired[ExecutionDict],
        "import": NotRequired[ImportOptionsDict],
    },
)
