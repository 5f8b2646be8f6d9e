"""The digests that the pilot freeze and the confirmatory freeze bind (§5.3)."""

from collections.abc import Iterable, Mapping

from wmtpub.core.protocol.record_index import FreezeKind, RecordIndex
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record, filter_records
from wmtpub.util.digests import compute_sha256, encode_canonical_json

PILOT_STAGES = (Stage.QUALIFICATION, Stage.PILOT)

_PILOT_THRESHOLD_KEYS = ("power", "pilot_confidence", "pilot_inflation")
_ASSIGNMENT_KEYS = ("seed", "candidates", "controls", "pair", "incumbent", "banks")
_ANALYSIS_KEYS = ("format", "synthetic", "scope", "profile", "interval", "analyses", "calibration", "reports")


def _select_keys(document: Mapping[str, object], keys: Iterable[str]) -> dict[str, object]:
    return {key: document.get(key) for key in keys}


def _build_manifests(records: Iterable[Record]) -> list[dict[str, object]]:
    manifests = []
    for record in records:
        route_ids = [route.fields["id"] for route in filter_records(record.parents, record_types.ROUTE)]
        manifests.append({**record.fields, "routes": route_ids})
    return manifests


def _build_pilot_groups(record_index: RecordIndex) -> dict[str, object]:
    # The pilot's results may change the rest of the plan, so only the pilot's inputs are bound.
    plan = record_index.plan.document
    banks = [bank for bank in plan["banks"] if bank["stage"] in PILOT_STAGES]
    task_ids = {task_id for bank in banks for task_id in bank["tasks"]}
    candidate_ids = {candidate_id for bank in banks for candidate_id in bank["candidates"]}
    tasks = [task for task in record_index.get_records(record_types.TASK) if task.fields["id"] in task_ids]
    candidates = [
        candidate
        for candidate in record_index.get_records(record_types.CANDIDATE)
        if candidate.fields["id"] in candidate_ids
    ]
    candidate_parents = {parent for candidate in candidates for parent in candidate.parents}
    routes = [route for route in record_index.get_records(record_types.ROUTE) if route in candidate_parents]
    return {
        "assignments": {"seed": plan["seed"], "banks": banks},
        "analysis": {"profile": plan["profile"], **_select_keys(plan["thresholds"], _PILOT_THRESHOLD_KEYS)},
        "candidates": _build_manifests(candidates),
        "routes": _build_manifests(routes),
        "tasks": _build_manifests(tasks),
    }


def _build_confirmatory_groups(record_index: RecordIndex) -> dict[str, object]:
    plan = record_index.plan.document
    # A human adjudicator may be licensed and added after the freeze.
    judges = [
        judge
        for judge in record_index.get_records(record_types.JUDGE)
        if judge.fields["seat"] != "adjudicator" or not judge.fields["human"]
    ]
    return {
        "assignments": _select_keys(plan, _ASSIGNMENT_KEYS),
        "analysis": _select_keys(plan, _ANALYSIS_KEYS),
        "thresholds": plan["thresholds"],
        "execution": plan.get("execution"),
        "amendments": _build_manifests(record_index.get_records(record_types.AMENDMENT)),
        "candidates": _build_manifests(record_index.get_records(record_types.CANDIDATE)),
        "routes": _build_manifests(record_index.get_records(record_types.ROUTE)),
        "tasks": _build_manifests(record_index.get_records(record_types.TASK)),
        "judges": _build_manifests(judges),
    }


def compute_freeze_digests(record_index: RecordIndex, kind: FreezeKind) -> dict[str, str]:
    """Return the `binds` of a freeze of `kind`: the digest of each group of objects in `record_index`."""
    build_groups = _build_pilot_groups if kind == "pilot" else _build_confirmatory_groups
    return {
        name: compute_sha256(encode_canonical_json(group))
        for name, group in build_groups(record_index).items()
    }
