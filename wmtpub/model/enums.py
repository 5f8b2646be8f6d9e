# Generated from schemas/ by `make types`. Do not edit.

from .json_enum import JsonEnum


class DataTier(JsonEnum):
    """
    The sensitivity of task data, in ascending order.
    """

    PUBLIC = "public"
    INTERNAL = "internal"
    CONFIDENTIAL = "confidential"


class Stage(JsonEnum):
    """
    A stage of a tournament (§7).
    """

    QUALIFICATION = "qualification"
    PILOT = "pilot"
    SCREENING = "screening"
    TIE_BREAK = "tie-break"
    FINAL = "final"
    WORKFLOW = "workflow"


class Severity(JsonEnum):
    """
    The severity of the most severe defect in a patch.
    """

    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class AttemptState(JsonEnum):
    """
    An attempt's terminal state. `not-received` and `infrastructure` are external faults, and `unknown` has no known cause. Every other state except `completed` is a failure attributed to the candidate.
    """

    COMPLETED = "completed"
    REFUSAL = "refusal"
    TIMEOUT = "timeout"
    CONTEXT_OVERFLOW = "context-overflow"
    MALFORMED_TOOL_LOOP = "malformed-tool-loop"
    ADAPTER_FAILURE = "adapter-failure"
    EXIT_ERROR = "exit-error"
    LIMIT_EXCEEDED = "limit-exceeded"
    UNUSABLE_PATCH = "unusable-patch"
    FAILED = "failed"
    NOT_RECEIVED = "not-received"
    INFRASTRUCTURE = "infrastructure"
    UNKNOWN = "unknown"


class ClaimStatus(JsonEnum):
    """
    A claim's calibration status. `not-reached`: the design cannot show co-winners, so reliability is never evaluated. `not-applicable`: the workflow rule has no such claim.
    """

    PASSED = "passed"
    FAILED = "failed"
    TOO_FEW_FAMILIES = "too-few-families"
    NOT_REACHED = "not-reached"
    NOT_APPLICABLE = "not-applicable"


class ChecklistStatus(JsonEnum):
    """
    A checklist item's status: `shown` by the bundle, only `stated` by its authors, `absent`, or `not-applicable`.
    """

    SHOWN = "shown"
    STATED = "stated"
    ABSENT = "absent"
    NOT_APPLICABLE = "not-applicable"


class RegressionStatus(JsonEnum):
    """
    The status of a regression: `fitted`, or the reason that the fit failed.
    """

    FITTED = "fitted"
    TOO_FEW_ROWS = "too-few-rows"
    ONE_CLUSTER = "one-cluster"
    NO_VARIANCE = "no-variance"
    COLLINEAR = "collinear"
    SEPARATED = "separated"
    TOO_LARGE = "too-large"
