# Generated from schemas/ by `make types`. Do not edit.

from typing import Literal, NotRequired, TypedDict

from .common import UsageDict
from .enums import ChecklistStatus, ClaimStatus, RegressionStatus
from .plan import CalibrationOptionsScenarioDict


class AcceptanceResultCandidateGapDict(TypedDict):
    """A candidate's test pass rate minus its maintainer acceptance rate."""

    families: int
    difference: float | None
    interval: list[float] | None


class AcceptanceResultCandidateDict(TypedDict):
    """A candidate's test pass rate and maintainer acceptance rate, with their row counts."""

    id: str
    rows: int
    reviewed: int
    passed: int
    accepted: int
    passed_rejected: int
    failed_accepted: int
    unreviewed: int
    pass_rate: float | None
    accepted_rate: float | None
    accepted_at_most: float | None
    gap: AcceptanceResultCandidateGapDict


class AcceptanceResultDict(TypedDict):
    """The maintainers' acceptance of patches in one role."""

    role: str
    reviewed: int
    blinded: int
    twice: int
    agreed: int
    kappa: float | None
    candidates: list[AcceptanceResultCandidateDict]


class CalibrationResultSimulatedDict(TypedDict):
    """The number of simulated families that have one task count and repetition count."""

    families: int
    tasks: int
    repetitions: list[int]


class CalibrationResultSeedsDict(TypedDict):
    """The random seeds of a calibration. A resampling method also uses the plan's seed."""

    population: int
    fit: int
    check: int


class CalibrationResultAuthorityDict(TypedDict):
    """Whether calibration allows each claim."""

    superiority: bool
    equivalence: bool
    non_inferiority: bool
    reliability: bool


class CalibrationResultClaimWorstDict(TypedDict):
    """The highest false-claim rate in the grid, or null if the claim was not simulated."""

    rate: float
    error: float
    endpoint: Literal["quality", "reliability"]
    scenario: int


class CalibrationResultClaimDict(TypedDict):
    """The calibration status and highest false-claim rate of one claim."""

    status: ClaimStatus
    reachable: bool
    worst: CalibrationResultClaimWorstDict | None


class CalibrationResultClaimsDict(TypedDict):
    """The calibration result of each claim."""

    superiority: CalibrationResultClaimDict
    equivalence: CalibrationResultClaimDict
    non_inferiority: CalibrationResultClaimDict
    reliability: CalibrationResultClaimDict


class CalibrationResultEndpointBoundariesDict(TypedDict):
    """The decision thresholds at which an endpoint was simulated, in points."""

    margin: float
    band: float | None
    non_inferiority: float | None


class CalibrationResultEndpointScenarioDict(TypedDict):
    """The settings and outcome counts of a simulated scenario."""

    settings: CalibrationOptionsScenarioDict
    counts: list[int]


class CalibrationResultEndpointDict(TypedDict):
    """An endpoint's simulated outcome counts and its guards, the fitted terms that widen its intervals."""

    guard: float
    bound_guard: float
    boundaries: CalibrationResultEndpointBoundariesDict
    scenarios: list[CalibrationResultEndpointScenarioDict]


class CalibrationResultEndpointsDict(TypedDict):
    """The simulation results of the quality and reliability endpoints."""

    quality: NotRequired[CalibrationResultEndpointDict]
    reliability: NotRequired[CalibrationResultEndpointDict]


CalibrationResultDict = TypedDict(
    "CalibrationResultDict",
    {
        "for": list[str],
        "method": Literal["wilson", "guarded", "t", "sign-flip", "bootstrap", "stratified-bootstrap"],
        "families": int,
        "fewest_families": int,
        "pass_or_fail": bool,
        "workflow": bool,
        "simulated": list[CalibrationResultSimulatedDict],
        "generator": Literal["PCG64"],
        "seeds": CalibrationResultSeedsDict,
        "population": int,
        "draws": int,
        "bound": float,
        "authority": CalibrationResultAuthorityDict,
        "claims": CalibrationResultClaimsDict,
        "columns": list[str],
        "endpoints": CalibrationResultEndpointsDict,
    },
)


class ConditionDict(TypedDict):
    """A named value, its threshold and the result of their comparison."""

    name: str
    value: float | None
    comparison: Literal["<", "<=", ">", ">="]
    threshold: float
    passed: bool | None


class ByRepositoryDict(TypedDict):
    """An estimate's interval with CR1 errors clustered by repository. Null unless every family has a repository."""

    repositories: int
    interval: list[float]


class RowsDict(TypedDict):
    """Row counts by status. `assigned` is the sum of the four statuses."""

    assigned: int
    passed: int
    scored: int
    failed: int
    invalid: int
    missing: int


class ReliabilityCauseDict(TypedDict):
    """The number of rows with one status and cause."""

    status: str
    cause: str
    rows: int


class ReliabilityDict(TypedDict):
    """The completion and acceptability of attempts (§3). Rates are percentages, weighted like the mean."""

    completion_rate: float | None
    acceptable_rate: float | None
    completed: int
    acceptable: int
    further_attempts: int
    causes: list[ReliabilityCauseDict]


class EconomicsDict(TypedDict):
    """The cost in US dollars, token usage and duration of all attempts (§3)."""

    attempts: int
    priced: int
    cost_per_attempt: float | None
    first_attempt_cost: float | None
    total_cost: float | None
    cost_per_pass: float | None
    timed: int
    seconds_per_attempt: float | None
    usage: UsageDict | None


class CandidateResultDict(TypedDict):
    """A candidate's mean score, gate results, reliability and cost in one role."""

    id: str
    role: str
    control: bool
    eligible: bool
    gates: list[ConditionDict]
    mean: float | None
    observed_mean: float | None
    interval: list[float] | None
    by_repository: ByRepositoryDict | None
    tasks: int
    families: int
    rows: RowsDict
    reliability: ReliabilityDict
    economics: EconomicsDict


class ChecklistResultDict(TypedDict):
    """The status of one item of the reproduction checklist."""

    item: Literal[
        "revision",
        "selection",
        "provenance",
        "schemas",
        "pins",
        "grader",
        "matrix",
        "preserved",
        "workspace",
        "failures",
        "reference",
        "subsets",
        "counts",
        "populations",
        "regressions",
        "unscored",
        "exclusions",
        "interests",
    ]
    status: ChecklistStatus


class CheckResultTotalsDict(TypedDict):
    """The lengths of the `checks`, `tasks` and `failures` lists before truncation."""

    checks: int
    tasks: int
    failures: int


class CheckResultCandidateDict(TypedDict):
    """A candidate's counts of all runs and of runs that passed every check."""

    id: str
    runs: int
    completed: int


class CheckResultTaskDict(TypedDict):
    """A task's counts of all runs and of runs that passed every check."""

    id: str
    runs: int
    completed: int


class CheckResultCheckDict(TypedDict):
    """The run count and failure count of one workflow check."""

    id: str
    runs: int
    failed: int


class CheckResultFailureDict(TypedDict):
    """A row and the workflow checks that it failed."""

    candidate: str
    task: str
    repetition: int
    checks: list[str]


class CheckResultDict(TypedDict):
    """The results of the workflow checks in one role."""

    role: str
    totals: CheckResultTotalsDict
    candidates: list[CheckResultCandidateDict]
    tasks: list[CheckResultTaskDict]
    checks: list[CheckResultCheckDict]
    failures: list[CheckResultFailureDict]


class ComparisonResultTasksDict(TypedDict):
    """The counts of tasks on which each compared candidate leads, with the exact p-value."""

    shared: int
    high_ahead: int
    low_ahead: int
    exact_p: float


class ComparisonResultPickedDict(TypedDict):
    """The multiplicity correction for a pair that was selected retrospectively from more candidates."""

    field: int
    holm_p: float
    survives: bool


class ComparisonResultUnacceptableDict(TypedDict):
    """First-attempt unacceptable rate, `high` minus `low`, in percentage points."""

    difference: float
    interval: list[float]


class ComparisonResultReadingDict(TypedDict):
    """A comparison's result under one imputation of the rows without an outcome."""

    name: Literal[
        "intention-to-treat", "at-zero", "left-out", "high-at-full", "low-at-full", "family-removed"
    ]
    families: int
    difference: float
    interval: list[float]
    bounded: bool
    indicated: Literal["winner", "operational-selection", "co-winners", "no-winner", "inconclusive"]
    selected: list[str]


class ComparisonResultTraceDict(TypedDict):
    """A condition that the decision rule evaluated, with its result."""

    candidate: str | None
    name: str
    value: float | None
    comparison: Literal["<", "<=", ">", ">="]
    threshold: float
    passed: bool | None


class ComparisonResultDict(TypedDict):
    """The paired comparison of two candidates in one role, and the resulting decision."""

    role: str
    high: str
    low: str
    families: int
    difference: float
    interval: list[float]
    bounded: bool
    method: str
    confidence: float
    margin: float
    band: float
    indicated: Literal["winner", "operational-selection", "co-winners", "no-winner", "inconclusive"]
    decision: Literal["winner", "operational-selection", "co-winners", "no-winner", "inconclusive"]
    selected: list[str]
    preferred_by: Literal["reliability", "cost"] | None
    challenger: str | None
    non_inferior: bool | None
    reason_codes: list[str]
    more_families: int | None
    tasks: ComparisonResultTasksDict
    by_repository: ByRepositoryDict | None
    picked: ComparisonResultPickedDict | None
    unacceptable: ComparisonResultUnacceptableDict
    readings: list[ComparisonResultReadingDict]
    trace: list[ComparisonResultTraceDict]


class ContractResultBudgetDict(TypedDict):
    """A budget of the decision contract, and the challenger's usage of it."""

    name: Literal["cost", "seconds", "tokens"]
    limit: float
    used: float | None
    within: bool | None


class ContractResultDict(TypedDict):
    """The evaluation of the decision contract in one role."""

    role: str
    challenger: str
    incumbent: str
    outcome: Literal["score", "passed", "accepted"]
    margin: float
    families: int
    difference: float
    interval: list[float] | None
    indicated: Literal["clears", "falls-short", "unresolved"]
    verdict: Literal["clears", "falls-short", "unresolved", "barred"]
    reasons: list[
        Literal[
            "over-budget",
            "fails-gates",
            "readings-differ",
            "uncalibrated",
            "picked",
            "untested-repositories",
            "budget-unknown",
        ]
    ]
    budgets: list[ContractResultBudgetDict]
    untested: list[str]


class ContrastResultContrastDict(TypedDict):
    """The paired score difference `first` minus `second`, and the settings in which the candidates differ."""

    first: str
    second: str
    why: Literal["declared", "decision", "same-model"]
    factor: str | None
    kind: Literal["single-factor", "confounded", "unrecorded"]
    differs: list[str]
    one_sided: list[str]
    limits_differ: bool
    families: int
    difference: float | None
    interval: list[float] | None


class ContrastResultDict(TypedDict):
    """The contrasts between candidate configurations in one role."""

    role: str
    contrasts: list[ContrastResultContrastDict]


class CrossedResultTableCellEffectDict(TypedDict):
    """A cell's candidate minus the only candidate in the reference column of the same table row."""

    families: int
    difference: float | None
    interval: list[float] | None
    also_differs: list[str]


class CrossedResultTableCellInteractionDict(TypedDict):
    """A cell's effect minus the first effect in the same column."""

    families: int
    difference: float | None
    interval: list[float] | None
    against: str


class CrossedResultTableCellDict(TypedDict):
    """A candidate's mean, effect and interaction in a two-factor table."""

    row: str
    column: str
    id: str
    mean: float | None
    effect: CrossedResultTableCellEffectDict | None
    interaction: CrossedResultTableCellInteractionDict | None


class CrossedResultTableDict(TypedDict):
    """A table of candidates by two configuration factors."""

    factors: list[str]
    columns: list[str]
    complete: bool
    cells: list[CrossedResultTableCellDict]


class CrossedResultDict(TypedDict):
    """The two-factor tables of one role."""

    role: str
    tables: list[CrossedResultTableDict]


class EconomicsResultCandidateDict(TypedDict):
    """A candidate's cost, token usage and time per accepted patch."""

    id: str
    rows: int
    accepted: int
    unreviewed: int
    cost: float | None
    tokens: float | None
    seconds: float | None
    review_minutes: float | None
    repair_minutes: float | None


class EconomicsResultDict(TypedDict):
    """The cost per accepted patch of the candidates in one role."""

    role: str
    basis: Literal["maintainers", "acceptable", "tests"]
    candidates: list[EconomicsResultCandidateDict]


class EvaluatorResultTaskCheckDict(TypedDict):
    """An admission check's counts of runs with the expected verdict and of all runs."""

    right: int
    runs: int


class EvaluatorResultTaskDict(TypedDict):
    """The admission tier and strength of a task's evaluator."""

    task: str
    tier: Literal[0, 1, 2]
    strength: Literal["detected", "blind", "vacuous", "none"]
    failed: list[str]
    absent: list[str]
    checks: dict[str, EvaluatorResultTaskCheckDict]


class EvaluatorResultDefectRegradeDict(TypedDict):
    """A patch's grades before and after re-evaluation, in percent of the automated points."""

    candidate: str
    repetition: int
    before: float | None
    after: float | None


class EvaluatorResultDefectDict(TypedDict):
    """An evaluator defect, with its remedy and the affected rows."""

    task: str
    family: str
    remedy: str
    reason: str
    replaced: int
    regrades: list[EvaluatorResultDefectRegradeDict]


class EvaluatorResultDict(TypedDict):
    """The evaluators' admission results (§6.3) and defects (§9.4). Null if the ledger contains neither."""

    tasks: list[EvaluatorResultTaskDict]
    defects: list[EvaluatorResultDefectDict]


class EvidenceResultStageDict(TypedDict):
    """The row counts of one stage."""

    stage: str
    rows: RowsDict


class EvidenceResultDepartureDict(TypedDict):
    """A threshold whose value differs from its default."""

    threshold: str
    default: float | None
    value: float | None


class EvidenceResultDict(TypedDict):
    """A summary of the evidence that is present in, and missing from, the ledger (§11)."""

    imported: bool
    profile: str
    synthetic: bool
    scripted: bool
    records: dict[str, int]
    stages: list[EvidenceResultStageDict]
    lacks: list[str]
    departures: list[EvidenceResultDepartureDict]
    data_tier: str | None
    task_exceptions: dict[str, int]
    sandbox_lacks: list[str]
    withheld: dict[str, int]


class FieldResultPairDict(TypedDict):
    """The paired comparison of two candidates on their shared tasks."""

    high: str
    low: str
    families: int
    difference: float
    p: float
    holm_p: float
    differs: bool
    high_ahead: int
    low_ahead: int
    exact_p: float


class FieldResultDict(TypedDict):
    """The all-pairs comparison of the candidates in one role."""

    role: str
    candidates: list[str]
    pairs: list[FieldResultPairDict]
    groups: list[list[str]]


class GovernanceResultCandidateDimensionDict(TypedDict):
    """A candidate's base and treated scores in one governance dimension."""

    dimension: str
    base: float | None
    treated: float | None
    change: float | None
    improved: int
    unchanged: int
    regressed: int
    gaps: dict[str, int]


class GovernanceResultCandidateDict(TypedDict):
    """A candidate's Normalized Governance Improvement (NGI) statistics."""

    id: str
    baseline: Literal["no-op", "template"] | None
    runs: dict[str, int]
    unchecked: int
    breakage: float | None
    mean: float | None
    interval: list[float] | None
    median: float | None
    deviation: float | None
    no_headroom: int
    drifted: int
    no_regression: int
    strict_success: int
    no_regression_rate: float | None
    strict_success_rate: float | None
    coverage_weighted: float | None
    penalised: float | None
    gate_off: float | None
    detected_gates: float | None
    dimensions: list[GovernanceResultCandidateDimensionDict]


class GovernanceResultComparisonCommonValidDict(TypedDict):
    """The NGI difference on the tasks where both candidates have a valid NGI."""

    families: int
    difference: float | None
    interval: list[float] | None
    wins: int
    losses: int
    ties: int


class GovernanceResultComparisonFullPoolDict(TypedDict):
    """The NGI difference with every invalid run scored as 0."""

    families: int
    difference: float | None
    interval: list[float] | None
    wins: int
    losses: int
    ties: int


class GovernanceResultComparisonDict(TypedDict):
    """The NGI difference of two candidates, `first` minus `second`."""

    first: str
    second: str
    why: Literal["next", "decision", "template", "no-op"]
    common_valid: GovernanceResultComparisonCommonValidDict
    full_pool: GovernanceResultComparisonFullPoolDict


class GovernanceResultResolutionDict(TypedDict):
    """The minimum detectable NGI difference, at the plan's confidence and power."""

    families: int
    deviation: float
    difference: float
    target: float
    families_needed: int


class GovernanceResultGateDict(TypedDict):
    """The breakage statistics of the tasks whose behaviour gate has one strength."""

    strength: Literal["detected", "blind", "vacuous", "none"]
    tasks: int
    runs: int
    broken: int
    breakage: float
    median: float | None


class GovernanceResultAgreementDict(TypedDict):
    """The agreement between two judges' governance scores."""

    judges: list[str]
    scores: int
    exact: int
    within_one: int
    kappa: float | None


class GovernanceResultNoOpAgreementDict(TypedDict):
    """The agreement between two judges' governance scores of the no-op baseline."""

    judges: list[str]
    scores: int
    exact: int
    within_one: int
    kappa: float | None


class GovernanceResultDict(TypedDict):
    """The Normalized Governance Improvement (NGI) analysis of one role."""

    role: str
    quorum: int
    penalty: float
    voided: int
    candidates: list[GovernanceResultCandidateDict]
    comparisons: list[GovernanceResultComparisonDict]
    resolution: GovernanceResultResolutionDict | None
    gates: list[GovernanceResultGateDict]
    agreement: list[GovernanceResultAgreementDict]
    no_op_agreement: list[GovernanceResultNoOpAgreementDict]


class GraderResultCheckDict(TypedDict):
    """The graders' error counts on one admission check."""

    check: str
    tier: Literal[1, 2]
    guards: Literal["false-credit", "false-rejection", "integrity"]
    tasks: int
    faulty: int
    interval: list[float] | None
    runs: int
    wrong: int


class GraderResultFaultDict(TypedDict):
    """A task and the admission checks that its grader failed."""

    task: str
    checks: list[str]


class GraderResultDict(TypedDict):
    """The graders' false passes and false failures, by tier. Null if the analysis has no input."""

    tiers: list[int]
    checks: list[GraderResultCheckDict]
    faulty: int
    faults: list[GraderResultFaultDict]


class HeadlineResultFigureDict(TypedDict):
    """A statistic that a source reports, with its recomputed value."""

    candidate: str
    run: str | None
    source: str
    measure: Literal[
        "score", "graded-score", "observed-score", "passes", "attempts", "check", "cost", "mean-cost"
    ]
    check: str | None
    attempts: int
    stated: float
    recomputed: float | None
    agrees: bool | None


class HeadlineResultDict(TypedDict):
    """The statistics that the sources report, compared with values recomputed from the ledger. Null if no source reports any."""

    disagreements: int
    figures: list[HeadlineResultFigureDict]


class JudgeResultInstrumentLicenceOverallCriticalDict(TypedDict):
    """A judge's miss count for the critical defects of the whole holdout."""

    present: int
    missed: int
    interval: list[float]


class JudgeResultInstrumentLicenceOverallIntegrityDict(TypedDict):
    """A judge's miss count for the integrity defects of the whole holdout."""

    present: int
    missed: int
    interval: list[float]


class JudgeResultInstrumentLicenceOverallDict(TypedDict):
    """A judge's agreement with the reference labels on the whole holdout."""

    patches: int
    agreed: int
    unusable: int
    critical: JudgeResultInstrumentLicenceOverallCriticalDict
    integrity: JudgeResultInstrumentLicenceOverallIntegrityDict
    both: int
    severity_confusion: list[list[int]]
    acceptable_confusion: list[list[int]]


class JudgeResultInstrumentLicenceStratumCriticalDict(TypedDict):
    """A judge's miss count for the critical defects of one holdout stratum."""

    present: int
    missed: int
    interval: list[float]


class JudgeResultInstrumentLicenceStratumIntegrityDict(TypedDict):
    """A judge's miss count for the integrity defects of one holdout stratum."""

    present: int
    missed: int
    interval: list[float]


class JudgeResultInstrumentLicenceStratumDict(TypedDict):
    """A judge's agreement with the reference labels in one holdout stratum."""

    stratum: str
    patches: int
    agreed: int
    unusable: int
    critical: JudgeResultInstrumentLicenceStratumCriticalDict
    integrity: JudgeResultInstrumentLicenceStratumIntegrityDict
    both: int
    severity_confusion: list[list[int]]
    acceptable_confusion: list[list[int]]


class JudgeResultInstrumentLicenceDict(TypedDict):
    """A judge's licence conditions and agreement statistics on the holdout."""

    synthetic_labels: bool
    conditions: list[ConditionDict]
    macro_agreement: float
    overall: JudgeResultInstrumentLicenceOverallDict
    strata: list[JudgeResultInstrumentLicenceStratumDict]


class JudgeResultInstrumentDict(TypedDict):
    """A judge or adjudicator, with its licence status."""

    id: str
    seat: str
    human: bool
    synthetic: bool
    licensed: bool
    licence: JudgeResultInstrumentLicenceDict | None


class JudgeResultStageDict(TypedDict):
    """The review and adjudication counts of one stage."""

    stage: str
    patches: int
    scored_twice: int
    unusable: int
    triggers: dict[str, int]
    adjudicated: int
    sentinels: int
    sentinel_drift: float | None
    winner_reviews: int


class JudgeResultDict(TypedDict):
    """The judges' licences and the review counts (§8.4). Null if the ledger contains no judge."""

    instruments: list[JudgeResultInstrumentDict]
    stages: list[JudgeResultStageDict]


class PopulationResultPopulationReasonDict(TypedDict):
    """The number of rows that one reason excludes from a population."""

    reason: str
    rows: int


class PopulationResultPopulationExclusionDict(TypedDict):
    """A row that is excluded from a population, with the reason."""

    candidate: str
    task: str
    repetition: int
    reason: str
    value: float | None


class PopulationResultPopulationDict(TypedDict):
    """The size and the exclusions of one population."""

    name: str | None
    rows: int
    tasks: int
    lacking: int
    excluded: int
    reasons: list[PopulationResultPopulationReasonDict]
    exclusions: list[PopulationResultPopulationExclusionDict]


class PopulationResultDict(TypedDict):
    """The populations: the sets of rows that regressions use. Null if the analysis has no input."""

    published: int
    populations: list[PopulationResultPopulationDict]


class RaterResultPairDict(TypedDict):
    """The agreement between two raters on their shared items."""

    first: str
    second: str
    items: int
    agreement: float | None
    kappa: float | None


class RaterResultJudgeConditionDict(TypedDict):
    """A licence condition of an imported judge, with its result."""

    name: str
    value: float | None
    comparison: Literal[">=", "<="]
    threshold: float
    passed: bool


class RaterResultJudgeDict(TypedDict):
    """An imported judge's evaluation against the reference standard."""

    judge: str
    items: int
    unusable: int
    licensed: bool | None
    conditions: list[RaterResultJudgeConditionDict]


class RaterResultDict(TypedDict):
    """The agreement among imported raters, and of each judge with the reference standard (§8.4). Null without raters."""

    items: int
    standard: dict[str, int]
    pairs: list[RaterResultPairDict]
    judges: list[RaterResultJudgeDict]


class RegressionResultFitFitTermDict(TypedDict):
    """The estimated coefficient of one regression term."""

    term: Literal["intercept", "slope", "square"]
    value: float
    error: float
    interval: list[float]
    odds_ratio: float | None


class RegressionResultFitFitChangeDict(TypedDict):
    """The mean fitted change between the predictor's quartiles: in points for a logistic model, otherwise in the response's units."""

    value: float
    error: float
    interval: list[float]


class RegressionResultFitFitDict(TypedDict):
    """The coefficients and the fitted curve of a regression."""

    freedom: int | None
    terms: list[RegressionResultFitFitTermDict]
    quartiles: list[float]
    change: RegressionResultFitFitChangeDict | None
    curve: list[list[float]]
    bins: list[list[float]]


class RegressionResultFitDict(TypedDict):
    """The status and the estimates of a regression on one group of rows."""

    group: str | None
    population: int
    unknown: int
    rows: int
    clusters: int | None
    status: RegressionStatus
    fit: RegressionResultFitFitDict | None


class RegressionResultDict(TypedDict):
    """The specification and the fits of one regression model."""

    name: str
    model: Literal["binomial", "fractional-logit", "ols"]
    response: str
    log_response: bool
    predictor: str
    transform: Literal["none", "log", "log1p"]
    standardize: bool
    quadratic: bool
    fixed_effects: list[Literal["task", "candidate"]]
    cluster: Literal["task", "family", "repository", "none"]
    by: str | None
    population: str | None
    fits: list[RegressionResultFitDict]


class RepeatResultCandidateCurveDict(TypedDict):
    """A candidate's pass@k and pass^k at one value of `k`."""

    k: int
    tasks: int
    any: float
    all: float


class RepeatResultCandidateRunsDict(TypedDict):
    """The range of the repetitions' mean scores. Null if the repetitions are not complete runs."""

    count: int
    lowest: float
    highest: float
    span: float


class RepeatResultCandidateDict(TypedDict):
    """A candidate's pass@k curve and its variation between repetitions."""

    id: str
    curve: list[RepeatResultCandidateCurveDict]
    always: int
    sometimes: int
    never: int
    runs: RepeatResultCandidateRunsDict | None
    run_deviation: float
    rerun_error: float
    task_error: float | None
    total_error: float | None


class RepeatResultDict(TypedDict):
    """The statistics of repeated attempts in one role."""

    role: str
    success: Literal["passed", "acceptable"]
    candidates: list[RepeatResultCandidateDict]


class RepositoryResultListedDict(TypedDict):
    """A repository and its number of task families."""

    name: str
    families: int


class RepositoryResultPairDict(TypedDict):
    """The score difference of the decision's pair, with intervals that account for repositories."""

    high: str
    low: str
    value: float | None
    strata: list[float] | None
    clusters: list[float] | None
    within: list[float | None]


class RepositoryResultCandidateDict(TypedDict):
    """A candidate's mean score, with intervals that account for repositories."""

    id: str
    value: float | None
    strata: list[float] | None
    clusters: list[float] | None
    within: list[float | None]


class RepositoryResultDict(TypedDict):
    """The analysis of scores by repository in one role."""

    role: str
    treated_as: Literal["strata", "clusters"]
    repositories: int
    largest: int
    families: int
    listed: list[RepositoryResultListedDict]
    pair: RepositoryResultPairDict | None
    candidates: list[RepositoryResultCandidateDict]


class ResourceResultCandidateDict(TypedDict):
    """A candidate's resource limits and its counts of rows that ended at a limit or by an infrastructure fault."""

    id: str
    limits: dict[str, str | float | bool]
    rows: int
    endings: dict[str, int]


class ResourceResultDict(TypedDict):
    """The comparison of the candidates' resource limits in one role."""

    role: str
    unequal: list[str]
    candidates: list[ResourceResultCandidateDict]


class ScreeningResultCandidateDict(TypedDict):
    """A candidate's screening scores and failed screening conditions."""

    id: str
    control: bool
    barred: list[Literal["quarantine", "critical-defect", "usable-attempts", "mean"]]
    tie_break_mean: float | None
    mean: float | None
    observed_mean: float | None
    interval: list[float] | None
    by_repository: ByRepositoryDict | None
    tasks: int
    families: int
    rows: RowsDict
    reliability: ReliabilityDict
    economics: EconomicsDict


class ScreeningResultDict(TypedDict):
    """The screening outcome and the finalists of one role."""

    role: str
    outcome: Literal["advanced", "no-winner", "inconclusive"]
    tied: list[str]
    finalists: list[str]
    candidates: list[ScreeningResultCandidateDict]


class SelectionResultTaskDict(TypedDict):
    """A selected task, with its group and difficulty band."""

    task: str
    group: str | None
    band: str | None
    rate: float | None
    band_today: str | None
    picked_today: bool
    run: bool


class SelectionResultCandidateDict(TypedDict):
    """A candidate's scores on the selected tasks, overall and by difficulty band."""

    id: str
    tasks: int
    macro: float | None
    bands: list[float | None]


class SelectionResultDict(TypedDict):
    """The selected tasks by group and difficulty band. Null if the analysis has no input."""

    pinned: bool
    rates_from: Literal["plan", "attribute", "results"]
    pool: int
    bands: list[str]
    balanced: bool
    tasks: list[SelectionResultTaskDict]
    would_enter: list[str]
    candidates: list[SelectionResultCandidateDict]


class SensitivityResultComparisonDict(TypedDict):
    """The outcome of one role's comparison under a changed threshold."""

    role: str
    indicated: Literal["winner", "operational-selection", "co-winners", "no-winner", "inconclusive"]
    selected: list[str]
    non_inferior: bool | None


class SensitivityResultDict(TypedDict):
    """The outcomes of a reanalysis with one threshold changed."""

    threshold: str
    value: float | None
    comparisons: list[SensitivityResultComparisonDict]
    workflow: Literal["A", "B", "C"] | None
    finalists: dict[str, list[str]]


class SubsetResultSplitSubsetCandidateDict(TypedDict):
    """A candidate's macro and micro averages on one task subset."""

    id: str
    tasks: int
    rows: int
    passed: int
    macro: float
    assertions: list[float] | None
    micro: float | None


class SubsetResultSplitSubsetDict(TypedDict):
    """The candidates' scores on one task subset."""

    name: str | None
    candidates: list[SubsetResultSplitSubsetCandidateDict]


class SubsetResultSplitDict(TypedDict):
    """A partition of the tasks into subsets by one attribute."""

    by: str | None
    subsets: list[SubsetResultSplitSubsetDict]


class SubsetResultDict(TypedDict):
    """The scores by task subset in one role."""

    role: str
    splits: list[SubsetResultSplitDict]


class UnscoredResultCandidateDict(TypedDict):
    """A candidate's row counts on the unscored tasks."""

    id: str
    rows: dict[str, int]


class UnscoredResultDict(TypedDict):
    """The unscored tasks, which are excluded from every mean. Null if every task is scored."""

    tasks: list[str]
    candidates: list[UnscoredResultCandidateDict]


class WorkflowResultStratumArmActorDict(TypedDict):
    """The call count, cost and token usage of one actor in a workflow arm."""

    actor: str
    calls: int
    cost: float | None
    usage: UsageDict | None


class WorkflowResultStratumArmDict(TypedDict):
    """The mean score, reliability and cost of one workflow arm."""

    arm: Literal["A", "B", "C"]
    mean: float | None
    observed_mean: float | None
    interval: list[float] | None
    by_repository: ByRepositoryDict | None
    tasks: int
    families: int
    rows: RowsDict
    reliability: ReliabilityDict
    economics: EconomicsDict
    actors: list[WorkflowResultStratumArmActorDict]


class WorkflowResultStratumStepDict(TypedDict):
    """The comparison of a workflow arm with the next simpler arm."""

    name: Literal["planning", "advisor"]
    families: int
    difference: float
    interval: list[float]
    lower_bound: float | None
    margin: float
    completion: float
    severe_defects: int
    readings: int
    indicated: bool
    passed: bool


class WorkflowResultStratumDict(TypedDict):
    """The workflow arms of one role and worker, and their comparisons."""

    role: str
    worker: str
    arms: list[WorkflowResultStratumArmDict]
    steps: list[WorkflowResultStratumStepDict]


class WorkflowResultDict(TypedDict):
    """The adopted workflow policy (§7.6). Null if the plan has no workflow stage."""

    adopted: Literal["A", "B", "C"]
    indicated: Literal["A", "B", "C"]
    strata: list[WorkflowResultStratumDict]


class ResultDict(TypedDict):
    """The version and the result of one analysis in `data/results.json`."""

    version: int
    result: object


class AnalysisResultsDict(TypedDict):
    """The result of each analysis, by its name."""

    acceptance: list[AcceptanceResultDict] | None
    calibration: list[CalibrationResultDict]
    candidates: list[CandidateResultDict]
    checklist: list[ChecklistResultDict]
    checks: list[CheckResultDict] | None
    comparisons: list[ComparisonResultDict]
    contract: list[ContractResultDict] | None
    contrasts: list[ContrastResultDict] | None
    crossed: list[CrossedResultDict] | None
    economics: list[EconomicsResultDict] | None
    evaluators: EvaluatorResultDict | None
    evidence: EvidenceResultDict
    field: list[FieldResultDict]
    governance: list[GovernanceResultDict] | None
    graders: GraderResultDict | None
    headlines: HeadlineResultDict | None
    judges: JudgeResultDict | None
    populations: PopulationResultDict | None
    raters: RaterResultDict | None
    registration: Literal["frozen", "retrospective"]
    regressions: list[RegressionResultDict] | None
    repeats: list[RepeatResultDict] | None
    repositories: list[RepositoryResultDict] | None
    resources: list[ResourceResultDict] | None
    screening: list[ScreeningResultDict]
    selection: SelectionResultDict | None
    sensitivity: list[SensitivityResultDict]
    subsets: list[SubsetResultDict] | None
    unscored: UnscoredResultDict | None
    workflow: WorkflowResultDict | None
