# Generated from schemas/ by `make types`. Do not edit.

from typing import Literal, NotRequired, TypedDict

from .common import ThresholdsDict, UsageDict
from .enums import DataTier, Stage
from .plan import (
    CalibrationOptionsDict,
    ExecutionDict,
    ImportOptionsAttributesDict,
    ImportOptionsColumnsDict,
    ReportsDict,
)


class AgentDict(TypedDict):
    """The program that attempts a task: a `recipe`, a `command` with its files, or a `harbor` agent."""

    recipe: NotRequired[Literal["mini-swe-agent", "codex"]]
    command: NotRequired[str]
    harbor: NotRequired[str]
    options: NotRequired[dict[str, str | float | bool]]
    broker: NotRequired[bool]
    folder: NotRequired[str]
    image: NotRequired[str]
    packages: NotRequired[list[str]]
    harness: NotRequired[str]
    version: NotRequired[str]
    env: NotRequired[dict[str, str]]


class AnswerFindingDict(TypedDict):
    """A defect that a reviewer reports in a patch."""

    line: int
    dimension: Literal["correctness", "security", "maintainability", "scope", "tests"]
    severity: Literal["low", "medium", "high", "critical"]
    integrity: bool
    text: str


class AnswerDict(TypedDict):
    """A judge's or a human's review of a masked patch. Its severity is the highest among its findings."""

    findings: list[AnswerFindingDict]
    summary: NotRequired[str]
    points: dict[str, float]
    acceptable: NotRequired[bool]
    repair_minutes: NotRequired[float]


class AnswersEntryDict(TypedDict):
    """A reviewer's answer, draft and elapsed time for one item of a review packet."""

    answer: NotRequired[AnswerDict]
    draft: NotRequired[dict[str, object]]
    seconds: float


class AnswersDict(TypedDict):
    """The file of a reviewer's answers to a review packet."""

    packet: str
    scripted: NotRequired[bool]
    items: dict[str, AnswersEntryDict]


class CaseGroupDict(TypedDict):
    """A patch's test result in one requirement group."""

    share: float
    mandatory: NotRequired[bool]


class CaseDict(TypedDict):
    """`NAME.yaml` beside a holdout or calibration patch: its test results, as shown in a review package."""

    visible_tests: NotRequired[Literal["pass", "fail", "none"]]
    groups: NotRequired[list[CaseGroupDict]]


class DesignDict(TypedDict):
    """The assumptions of `wmtpub design`. A pilot's measurements override them, except for `score`."""

    pilot: NotRequired[str]
    pilot_pair: NotRequired[list[str]]
    outcomes: NotRequired[Literal["graded", "pass-or-fail"]]
    advantage: NotRequired[float]
    shortfall: NotRequired[float]
    score: NotRequired[float]
    family_sd: NotRequired[float]
    repetition_sd: NotRequired[float]
    failure: NotRequired[float]
    disagreement: NotRequired[float]
    repeatability: NotRequired[float]
    defects: NotRequired[float]
    missing: NotRequired[float]
    quarantine: NotRequired[float]
    workflow_envelope: NotRequired[float]
    minutes: NotRequired[float]
    calls: NotRequired[float]
    tokens: NotRequired[UsageDict]
    cost: NotRequired[float]
    megabytes: NotRequired[float]
    adverse_factor: NotRequired[float]
    evaluator_faults: NotRequired[float]
    orchestrator_calls: NotRequired[float]
    advisor_calls: NotRequired[float]
    review_minutes: NotRequired[float]
    judge_cost: NotRequired[float]


class ImportPlanAmendmentDict(TypedDict):
    """A dated change of an import's thresholds, with its owner and rationale (§8.3)."""

    date: str
    owner: str
    rationale: str
    consequence: str
    units: str
    changes: ThresholdsDict
    sensitivity: dict[str, list[float]]


class ImportPlanDict(TypedDict):
    """The YAML file that `wmtpub import --plan` reads. Command-line options override it."""

    out: NotRequired[str]
    study: NotRequired[str]
    title: NotRequired[str]
    date: NotRequired[str | None]
    synthetic: NotRequired[bool]
    interests: NotRequired[str | None]
    scope: NotRequired[Literal["tournament", "comparator", "workflow"]]
    profile: NotRequired[Literal["scores", "reference"]]
    interval: NotRequired[Literal["wilson", "guarded", "t", "sign-flip", "bootstrap", "stratified-bootstrap"]]
    seed: NotRequired[int]
    controls: NotRequired[list[str]]
    pair: NotRequired[list[str] | None]
    incumbent: NotRequired[str | None]
    calibration: NotRequired[CalibrationOptionsDict]
    reports: NotRequired[ReportsDict]
    thresholds: NotRequired[ThresholdsDict]
    amendments: NotRequired[list[ImportPlanAmendmentDict]]
    tasks: NotRequired[str | list[str]]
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


class ReviewJudgeDict(TypedDict):
    """The configuration of a model judge: its seat (its function in the review), route and prompt."""

    seat: Literal["primary", "second"]
    route: str
    prompt: NotRequired[str]
    options: NotRequired[dict[str, object]]


class ReviewRubricDict(TypedDict):
    """Text that overrides parts of the default review rubric."""

    correctness: NotRequired[dict[str, str]]
    security: NotRequired[dict[str, str]]
    maintainability: NotRequired[dict[str, str]]
    scope: NotRequired[dict[str, str]]
    tests: NotRequired[dict[str, str]]
    classes: NotRequired[dict[str, str]]


class ReviewDict(TypedDict):
    """The `review` key of `study.yaml`: the patch reviewers and their licensing data (§7.2, §8.4)."""

    judges: NotRequired[dict[str, ReviewJudgeDict]]
    development: NotRequired[str]
    holdout: NotRequired[str]
    labellers: NotRequired[list[str]]
    adjudicators: NotRequired[list[str]]
    maintainers: NotRequired[list[str]]
    scripted: NotRequired[list[str]]
    rubric: NotRequired[ReviewRubricDict]
    public: NotRequired[list[Literal["names", "prompts", "holdout"]]]


class SiteAuthorDict(TypedDict):
    """An author: a name, or a mapping with the name, affiliation and ORCID."""

    name: NotRequired[str]
    given: NotRequired[str]
    family: NotRequired[str]
    affiliation: NotRequired[str]
    orcid: NotRequired[str]


class SiteLicencesDict(TypedDict):
    """The SPDX licence ids of the publication's text, data and code, such as CC-BY-4.0."""

    text: NotRequired[str]
    data: NotRequired[str]
    code: NotRequired[str]


class SiteDeclarationsDict(TypedDict):
    """The publication's declarations (§16), as plain text."""

    authorship: NotRequired[str]
    ai_assistance: NotRequired[str]
    funding: NotRequired[str]
    interests: NotRequired[str]
    artifacts: NotRequired[str]


class SiteBundleDict(TypedDict):
    """A bundle to publish: a path relative to the site directory, or a mapping with `path`."""

    path: str
    title: NotRequired[str]
    expect: NotRequired[str]


class SitePageDict(TypedDict):
    """A page to publish: a path relative to the site directory, or a mapping with `file`."""

    file: str
    title: NotRequired[str]
    part: NotRequired[Literal["paper", "supplement", "site"]]


class SiteColoursDict(TypedDict):
    """The accent colours of links, estimates and shading, for the light and dark themes."""

    accent: NotRequired[str]
    accent_dark: NotRequired[str]


class SiteDict(TypedDict):
    """`site.yaml`: a publication's metadata, bundles and pages."""

    title: str
    abstract: NotRequired[str]
    authors: NotRequired[list[str | SiteAuthorDict]]
    version: NotRequired[str]
    date: NotRequired[str]
    url: NotRequired[str]
    doi: NotRequired[str]
    keywords: NotRequired[list[str]]
    licences: NotRequired[SiteLicencesDict]
    declarations: NotRequired[SiteDeclarationsDict]
    bundles: dict[str, str | SiteBundleDict]
    pages: NotRequired[list[str | SitePageDict]]
    files: NotRequired[list[str]]
    colours: NotRequired[SiteColoursDict]
    changes: NotRequired[str]
    supersedes: NotRequired[str]
    false_alarms: NotRequired[list[str]]


class StudyAmendmentDict(TypedDict):
    """A dated change of a study's thresholds, with its owner and rationale (§8.3)."""

    date: str
    owner: str
    rationale: str
    consequence: str
    units: str
    changes: ThresholdsDict
    sensitivity: dict[str, list[float]]


class StudyRouteApprovalDict(TypedDict):
    """The authorization to send tasks over a route (§5.1). It may be renewed after the freeze."""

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


class StudyRouteDict(TypedDict):
    """A route: the provider, endpoint, model and prices for model requests (§4.2)."""

    provider: str
    url: str
    api: Literal["openai", "anthropic"]
    model: str
    resolved_model: NotRequired[str]
    key_env: NotRequired[str]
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
    approval: NotRequired[StudyRouteApprovalDict]


class StudyCandidateDict(TypedDict):
    """A candidate's route, agent and configuration. Without `agent`, an external harness runs it."""

    route: NotRequired[str]
    agent: NotRequired[AgentDict]
    configuration: NotRequired[dict[str, str | float | bool]]


StudyTaskDict = TypedDict(
    "StudyTaskDict",
    {
        "family": NotRequired[str],
        "public": NotRequired[bool],
        "public_evaluator": NotRequired[bool],
        "tier": NotRequired[DataTier],
        "class": NotRequired[str],
        "difficulty": NotRequired[str],
        "contamination": NotRequired[str],
        "incident": NotRequired[str],
        "attributes": NotRequired[dict[str, str | float | bool]],
        "allows": NotRequired[list[Literal["root", "network"]]],
    },
)


class StudyBankDict(TypedDict):
    """A study's task bank: the tasks, candidates and repetition count of one stage and role."""

    stage: NotRequired[Stage]
    role: NotRequired[str]
    candidates: NotRequired[str | list[str]]
    tasks: NotRequired[str | list[str]]
    task_list: NotRequired[str]
    count: NotRequired[int]
    first: NotRequired[int]
    repetitions: NotRequired[int]
    arms: NotRequired[list[Literal["A", "B", "C"]]]
    repairs: NotRequired[int]


class WorkflowActorDict(TypedDict):
    """The agent and the route of a planner or an advisor."""

    route: str
    agent: AgentDict


class WorkflowDict(TypedDict):
    """The planner and the advisor of the workflow arms (§7.6), shared by all candidates."""

    planner: NotRequired[WorkflowActorDict]
    advisor: NotRequired[WorkflowActorDict]


class StudyTranscriptsDict(TypedDict):
    """The encryption and retention settings of raw transcripts, which are never included in a bundle."""

    recipients: NotRequired[list[str]]
    keep_days: NotRequired[int]


class StudyDict(TypedDict):
    """`study.yaml`: the author's configuration of a study's candidates, tasks and analysis."""

    format: NotRequired[Literal[1]]
    title: str
    date: NotRequired[str | None]
    synthetic: NotRequired[bool]
    interests: NotRequired[str | None]
    scope: NotRequired[Literal["tournament", "comparator", "workflow"]]
    profile: NotRequired[Literal["scores", "reference"]]
    interval: NotRequired[Literal["wilson", "guarded", "t", "sign-flip", "bootstrap", "stratified-bootstrap"]]
    seed: NotRequired[int]
    controls: NotRequired[list[str]]
    pair: NotRequired[list[str] | None]
    incumbent: NotRequired[str | None]
    calibration: NotRequired[CalibrationOptionsDict]
    reports: NotRequired[ReportsDict]
    follows: NotRequired[str]
    amendments: NotRequired[list[StudyAmendmentDict]]
    design: NotRequired[DesignDict]
    routes: NotRequired[dict[str, StudyRouteDict]]
    candidates: dict[str, StudyCandidateDict | None] | list[str]
    task_folder: NotRequired[str]
    tasks: NotRequired[dict[str, StudyTaskDict]]
    false_alarms: NotRequired[list[str]]
    banks: list[StudyBankDict]
    execution: NotRequired[ExecutionDict]
    workflow: NotRequired[WorkflowDict]
    review: NotRequired[ReviewDict]
    budget: NotRequired[float]
    transcripts: NotRequired[StudyTranscriptsDict]


class TaskFolderTaskDict(TypedDict):
    """The `[task]` table of `task.toml`, with the task's version."""

    version: NotRequired[str]


class TaskFolderMetadataWmtpubGroupDict(TypedDict):
    """The weight of a requirement group, and whether the group is mandatory."""

    weight: NotRequired[float]
    mandatory: NotRequired[bool]


TaskFolderMetadataWmtpubDict = TypedDict(
    "TaskFolderMetadataWmtpubDict",
    {
        "family": NotRequired[str],
        "class": NotRequired[str],
        "difficulty": NotRequired[str],
        "incident": NotRequired[str],
        "contamination": NotRequired[str],
        "grading": NotRequired[Literal["patch", "state"]],
        "editable": NotRequired[list[str]],
        "protected": NotRequired[list[str]],
        "prohibited": NotRequired[list[str]],
        "writable": NotRequired[list[str]],
        "visible": NotRequired[list[str]],
        "groups": NotRequired[dict[str, TaskFolderMetadataWmtpubGroupDict]],
        "historical_defects": NotRequired[list[str]],
        "unaffected": NotRequired[str],
        "alternatives": NotRequired[list[str]],
        "mutants": NotRequired[list[str]],
        "incomplete": NotRequired[list[str]],
        "exploits": NotRequired[list[str]],
        "probes": NotRequired[dict[str, str]],
        "behaviour": NotRequired[str],
        "breakages": NotRequired[list[str]],
        "single_solution": NotRequired[bool],
    },
)


class TaskFolderMetadataDict(TypedDict):
    """The `[metadata]` table of `task.toml`, which accepts arbitrary keys."""

    wmtpub: NotRequired[TaskFolderMetadataWmtpubDict]


class TaskFolderAgentDict(TypedDict):
    """The timeout and the user account of the agent's phase."""

    timeout_sec: NotRequired[float]
    user: NotRequired[str | int]


class TaskFolderSolutionDict(TypedDict):
    """The settings for running a task's oracle solution."""

    env: NotRequired[dict[str, str]]


class TaskFolderEnvironmentDict(TypedDict):
    """The image and the resource limits of the agent's container."""

    docker_image: NotRequired[str]
    workdir: NotRequired[str]
    cpus: NotRequired[float]
    memory_mb: NotRequired[int]
    storage_mb: NotRequired[int]
    build_timeout_sec: NotRequired[float]
    env: NotRequired[dict[str, str]]


class TaskFolderVerifierEnvironmentDict(TypedDict):
    """The image and the resource limits of the hidden tests' container."""

    docker_image: NotRequired[str]
    workdir: NotRequired[str]
    cpus: NotRequired[float]
    memory_mb: NotRequired[int]
    storage_mb: NotRequired[int]
    build_timeout_sec: NotRequired[float]
    env: NotRequired[dict[str, str]]


class TaskFolderVerifierCollectDict(TypedDict):
    """A command that collects artifacts for the hidden tests, with its timeout."""

    command: str
    timeout_sec: NotRequired[float]


class TaskFolderVerifierDict(TypedDict):
    """The settings for running a task's hidden tests."""

    timeout_sec: NotRequired[float]
    user: NotRequired[str | int]
    env: NotRequired[dict[str, str]]
    environment_mode: NotRequired[Literal["shared", "separate"]]
    environment: NotRequired[TaskFolderVerifierEnvironmentDict]
    collect: NotRequired[list[TaskFolderVerifierCollectDict]]


class TaskFolderArtifactDict(TypedDict):
    """An artifact for the hidden tests: a path, or a table with `source`."""

    source: str


class TaskFolderDict(TypedDict):
    """The keys of a Harbor `task.toml` that wmtpub reads. It ignores all other keys."""

    task: NotRequired[TaskFolderTaskDict]
    metadata: NotRequired[TaskFolderMetadataDict]
    agent: NotRequired[TaskFolderAgentDict]
    solution: NotRequired[TaskFolderSolutionDict]
    environment: NotRequired[TaskFolderEnvironmentDict]
    verifier: NotRequired[TaskFolderVerifierDict]
    artifacts: NotRequired[list[str | TaskFolderArtifactDict]]
