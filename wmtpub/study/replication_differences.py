"""The differences of a replication study from its original bundle (§13.3).

The descriptions are stored in the ledger, so their wording must not change.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import Record
from wmtpub.model.records import TournamentRecordFollowsDict
from wmtpub.study.field_changes import format_field_value, list_field_changes
from wmtpub.study.manifests import ManifestBuilder

# The plan keys that a replication study copies from the original.
COPIED_PLAN_KEYS = (
    "scope",
    "profile",
    "interval",
    "seed",
    "controls",
    "pair",
    "incumbent",
    "calibration",
    "reports",
    "execution",
)
_COMPARED_PLAN_KEYS = (*COPIED_PLAN_KEYS, "synthetic", "thresholds")
_COMPARED_DIGEST_KEYS = ("source", "brief", "contract", "image", "evaluator")
_MAX_NOTICE_LENGTH = 10_000

type _FieldsByName = Mapping[str, Mapping[str, object]]


def _iter_field_differences(
    prefix: str, old_fields: Mapping[str, object], new_fields: Mapping[str, object]
) -> Iterator[str]:
    for change in list_field_changes(old_fields, new_fields):
        new_text = format_field_value(change.new_value)
        yield f"{prefix}{change.name} is {new_text}, and was {format_field_value(change.old_value)}"


def _iter_object_differences(
    kind: str, old_objects: _FieldsByName, new_objects: _FieldsByName
) -> Iterator[str]:
    for name in sorted({*old_objects, *new_objects}):
        if name not in old_objects:
            yield f"{kind} {name} is new"
        elif name not in new_objects:
            yield f"{kind} {name} is left out"
        else:
            yield from _iter_field_differences(f"{kind} {name}: ", old_objects[name], new_objects[name])


def _iter_task_differences(
    manifest_builder: ManifestBuilder, original_tournament: Tournament
) -> Iterator[str]:
    """Yield a task count for each kind of difference between `manifest_builder` and `original_tournament`.

    Tasks are matched by brief, with the id as a fallback. Task names are omitted, because they may be
    private.
    """
    study = manifest_builder.study
    entries = [entry for entry in study.tasks.values() if entry.directory or not study.is_live]
    if study.is_live:
        manifest_builder.session.load_tasks(entries)
    tasks_by_brief = {
        task.fields["digests"]["brief"]: task
        for task in original_tournament.get_records(record_types.TASK)
        if "brief" in task.fields.get("digests", {})
    }
    task_counts: Counter[str] = Counter()
    matched_tasks: set[Record] = set()
    for entry in entries:
        digests = manifest_builder.build_task(entry).get("digests", {})
        original_task = tasks_by_brief.get(digests.get("brief", "")) or original_tournament.tasks.get(
            entry.name
        )
        if original_task is None:
            task_counts["new"] += 1
            continue
        matched_tasks.add(original_task)
        original_digests = original_task.fields.get("digests", {})
        for key in _COMPARED_DIGEST_KEYS:
            if digests.get(key) != original_digests.get(key):
                task_counts[f"with another {key}"] += 1
    task_counts["left out"] = len(original_tournament.tasks) - len(matched_tasks)
    yield from (f"tasks {difference}: {count}" for difference, count in sorted(task_counts.items()) if count)


def _select_compared_settings(plan: PlanDict) -> dict[str, object]:
    return {key: plan.get(key) for key in _COMPARED_PLAN_KEYS}


def _summarize_banks(plan: PlanDict) -> _FieldsByName:
    return {
        str(number): {**bank, "tasks": len(bank["tasks"]), "counts": None}
        for number, bank in enumerate(plan["banks"], start=1)
    }


def build_replication_record(manifest_builder: ManifestBuilder) -> TournamentRecordFollowsDict | None:
    """Return the `follows` field for the study of `manifest_builder`, or None if it is not a replication."""
    study = manifest_builder.study
    if "follows" not in study.config:
        return None
    # Imported lazily, because only a study that has `follows` needs the verifier.
    from wmtpub.verify.bundle import verify_bundle

    verified_bundle = verify_bundle(study.directory / study.config["follows"])
    original_tournament = verified_bundle.tournament
    old_plan = original_tournament.plan.document
    new_plan = study.plan.document
    old_routes = {
        route.fields["id"]: route.fields for route in original_tournament.get_records(record_types.ROUTE)
    }
    new_routes = {name: manifest_builder.build_route(name) for name in study.routes}
    old_candidates = {name: candidate.fields for name, candidate in original_tournament.candidates.items()}
    new_candidates = {name: manifest_builder.build_candidate(name) for name in study.candidates}
    differences = [
        *_iter_field_differences(
            "", _select_compared_settings(old_plan), _select_compared_settings(new_plan)
        ),
        *_iter_object_differences("bank", _summarize_banks(old_plan), _summarize_banks(new_plan)),
        *_iter_object_differences("route", old_routes, new_routes),
        *_iter_object_differences("candidate", old_candidates, new_candidates),
        *_iter_task_differences(manifest_builder, original_tournament),
    ]
    return {"bundle": verified_bundle.identity, "differences": differences}


def append_differences_notice(ledger: Ledger, manifest_builder: ManifestBuilder) -> None:
    """Append a notice to `ledger` if the differences in `manifest_builder` changed after the pilot.

    The tournament record, which lists the differences at the pilot freeze, is immutable.
    """
    root_record = ledger.records[0]
    replication_fields = build_replication_record(manifest_builder)
    if replication_fields and replication_fields != root_record.fields.get("follows"):
        differences = (
            "; ".join(replication_fields["differences"]) if replication_fields["differences"] else "nothing"
        )
        bundle_identity = replication_fields["bundle"]
        text = f"At the confirmatory freeze, this differs from bundle {bundle_identity}: {differences}."
        ledger.append_record(record_types.NOTICE, root_record, code="follows", text=text[:_MAX_NOTICE_LENGTH])
