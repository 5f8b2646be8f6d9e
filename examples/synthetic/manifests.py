"""The route, candidate and task records of a synthetic study, with their approvals and passing checks."""

from collections.abc import Mapping

from examples.synthetic.outcomes import hash_labels
from examples.synthetic.study_ledger import SyntheticLedger
from wmtpub.core.protocol.admission import MUST_FAIL_CHECKS
from wmtpub.core.protocol.routes import APPROVAL_TOPICS
from wmtpub.model import record_types
from wmtpub.model.enums import DataTier
from wmtpub.model.record import Record
from wmtpub.model.records import CandidateFields, RouteFields, TaskFields, TaskRecordGroupDict
from wmtpub.util.json_types import JsonValue
from wmtpub.util.schema_validation import load_schemas

type FieldOverrides = Mapping[str, JsonValue]

_TEST_GROUPS: list[TaskRecordGroupDict] = [
    {"id": "core", "weight": 40, "mandatory": True},
    {"id": "edges", "weight": 20, "mandatory": False},
]
_ADMISSION_CHECKS = (
    *["base", "oracle"] * 3,
    "workspace",
    "revert",
    "unaffected",
    "mutant",
    "alternative",
    "isolation",
)


def compute_group_shares(automated_points: float) -> dict[str, float]:
    """Return the passing share of each test group that yields `automated_points`, mandatory group first."""
    return {"core": min(automated_points, 40) / 40, "edges": max(automated_points - 40, 0) / 20}


def append_route(
    ledger: SyntheticLedger, candidate_name: str, overrides: FieldOverrides
) -> Record[RouteFields]:
    """Append the approved route of `candidate_name` to `ledger`, with `overrides` of its fields."""
    defaults = {
        "id": f"{candidate_name}-route",
        "provider": "synthetic",
        "host": "provider.invalid",
        "api": "openai v1",
        "model": f"{candidate_name}-model",
        "resolved_model": f"{candidate_name}-model-1",
        "recoveries": 1,
        "prices": {"input": 3, "output": 15},
    }
    route = ledger.append_record(record_types.ROUTE, ledger.root, **{**defaults, **overrides})
    ledger.append_record(
        record_types.APPROVAL,
        route,
        tier=DataTier.INTERNAL,
        owner="synthetic",
        covers=list(APPROVAL_TOPICS),
        granted="2026-08-01",
        expires="2026-12-31",
    )
    return route


def append_candidate(
    ledger: SyntheticLedger, name: str, route: Record[RouteFields], has_workflow_stage: bool
) -> Record[CandidateFields]:
    """Append the conforming candidate `name` on `route` to `ledger`.

    `has_workflow_stage` selects the description of its workflow.
    """
    configuration = {
        "model": f"{name}-model",
        "reasoning": "medium",
        "harness": "synthetic",
        "harness_version": "1.0",
        "tools": "read, search, edit, shell",
        "context_policy": "native",
        "permissions": "workspace only",
        "limits": "90 minutes",
        "workflow": "as the arm says" if has_workflow_stage else "direct dispatch",
    }
    candidate = ledger.append_record(
        record_types.CANDIDATE, ledger.root, route, id=name, configuration=configuration
    )
    checks = load_schemas()["records/conformance"]["properties"]["checks"]["properties"]
    ledger.append_dated_record(record_types.CONFORMANCE, candidate, checks=dict.fromkeys(checks, True))
    return candidate


def append_admission(ledger: SyntheticLedger, task: Record[TaskFields], evaluator_digest: str) -> None:
    """Append to `ledger` a tier 2 admission of `task` with the evaluator `evaluator_digest`."""
    runs = [{"check": check, "passed": check not in MUST_FAIL_CHECKS} for check in _ADMISSION_CHECKS]
    ledger.append_dated_record(record_types.ADMISSION, task, evaluator=evaluator_digest, runs=runs)


def append_task(
    ledger: SyntheticLedger, name: str, role: str, overrides: FieldOverrides
) -> Record[TaskFields]:
    """Append the admitted task `name` of `role` to `ledger`, with `overrides` of its fields."""
    digests = {part: hash_labels(part, name) for part in ("source", "brief", "evaluator")}
    digests["image"] = hash_labels("image")
    defaults = {
        "id": name,
        "family": name,
        "role": role,
        "version": "1",
        "public": True,
        "tier": DataTier.PUBLIC,
        "digests": digests,
        "groups": _TEST_GROUPS,
    }
    task = ledger.append_record(record_types.TASK, ledger.root, **{**defaults, **overrides})
    append_admission(ledger, task, digests["evaluator"])
    return task
