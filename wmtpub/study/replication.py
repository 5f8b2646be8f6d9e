"""A new study that re-executes a published bundle (§13.3)."""

import json
import os
import re
import shutil
import stat
import tarfile
from pathlib import Path, PurePosixPath

import yaml

from wmtpub.bundle.archives import open_archive
from wmtpub.bundle.bag import ARTIFACTS_PREFIX
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.records import RouteFields, TaskFields
from wmtpub.study.config import STUDY_FILE
from wmtpub.study.replication_differences import COPIED_PLAN_KEYS
from wmtpub.study.starters import write_study
from wmtpub.util.atomic import check_target_absent
from wmtpub.util.schema_validation import get_validator
from wmtpub.verify.bundle import Verified, verify_bundle

_MAX_TITLE_LENGTH = 500
_YAML_LINE_WIDTH = 110
_EXECUTABLE_FILE_MODE = 0o755

_STUDY_FILE_HEADER = """\
# This study re-executes the bundle that `follows` names, as a new dated experiment (§13.3).
# Its freeze records what differs. Supply what no bundle holds: each route's URL, key and approval,
# each agent's command, a budget, and under `profile: reference` the `review` settings.
"""


def _build_actor_settings(route_name: str, harness: object) -> dict[str, object]:
    if get_validator("agent").is_valid({"recipe": harness}):
        return {"route": route_name, "agent": {"recipe": harness}}
    return {"route": route_name, "agent": {"command": "the agent's command", "harness": harness}}


def _build_candidate_settings(original_tournament: Tournament) -> dict[str, object]:
    settings: dict[str, object] = {}
    for name in original_tournament.plan.candidates:
        candidate = original_tournament.candidates[name]
        route_name = candidate.get_parent(record_types.ROUTE).fields["id"]
        settings[name] = _build_actor_settings(route_name, candidate.fields["configuration"].get("harness"))
    return settings


def _build_workflow_settings(original_tournament: Tournament) -> dict[str, object]:
    return {
        actor: _build_actor_settings(route_name, candidate.fields["configuration"].get(f"{actor}_harness"))
        for candidate in original_tournament.get_records(record_types.CANDIDATE)
        for actor, route_name in candidate.fields.get("actors", {}).items()
    }


def _build_route_settings(route: RouteFields) -> dict[str, object]:
    url_path = "/v1" if route["api"] == "openai" else ""
    return {
        "url": f"https://{route['host']}{url_path}",
        # The bundle's author chose the host, so it must not receive a key that was set for another host.
        "key_env": "KEY_FOR_" + re.sub(r"[^A-Z0-9]", "_", route["host"].upper()),
        **{key: value for key, value in route.items() if key not in ("id", "host")},
    }


def _build_task_settings(task: TaskFields) -> dict[str, object]:
    settings = {key: task.get(key) for key in ("public", "tier", "allows", "incident") if task.get(key)}
    if task["family"] != task["id"]:
        settings["family"] = task["family"]
    if "task-folder" in task.get("artifacts", {}):
        settings["public_evaluator"] = True
    return settings


def _render_study_file(original_tournament: Tournament, bundle_path: str) -> str:
    plan = original_tournament.plan.document
    is_live = not original_tournament.is_imported
    routes = original_tournament.get_records(record_types.ROUTE) if is_live else []
    task_settings = {
        name: _build_task_settings(task.fields) for name, task in original_tournament.tasks.items()
    }
    settings: dict[str, object] = {
        "title": f"{plan['title']}, run again"[:_MAX_TITLE_LENGTH],
        "follows": bundle_path,
        **{key: plan.get(key) for key in COPIED_PLAN_KEYS},
        "amendments": [record.fields for record in original_tournament.get_records(record_types.AMENDMENT)],
        "candidates": _build_candidate_settings(original_tournament)
        if is_live
        else original_tournament.plan.candidates,
        "workflow": _build_workflow_settings(original_tournament),
        "routes": {route.fields["id"]: _build_route_settings(route.fields) for route in routes},
        "banks": [{key: value for key, value in bank.items() if key != "counts"} for bank in plan["banks"]],
        "tasks": {name: values for name, values in task_settings.items() if values},
    }
    settings = {key: value for key, value in settings.items() if value or value == 0}  # a seed may be 0
    # The JSON round trip copies shared objects, which YAML would otherwise write as anchors and aliases.
    document = json.loads(json.dumps(settings))
    return _STUDY_FILE_HEADER + yaml.safe_dump(
        document, sort_keys=False, allow_unicode=True, width=_YAML_LINE_WIDTH
    )


def _extract_task(verified_bundle: Verified, task: TaskFields, tasks_directory: Path) -> bool:
    """Extract `task` from `verified_bundle` into `tasks_directory`, and return whether it succeeded.

    The task is skipped if the bundle lacks its directory, its id is an unsafe path, or the target exists.
    """
    archive_name = ARTIFACTS_PREFIX + task.get("artifacts", {}).get("task-folder", "")
    relative_path = PurePosixPath(task["id"])
    if (
        archive_name not in verified_bundle.file_digests
        or relative_path.is_absolute()
        or ".." in relative_path.parts
    ):
        return False
    task_directory = tasks_directory / relative_path
    if task_directory.exists():
        return False
    with open_archive(verified_bundle.path / archive_name) as extracted_directory:
        shutil.copytree(extracted_directory, task_directory)
    # Extraction drops the executable bit, which the task's digests cover.
    with tarfile.open(verified_bundle.path / archive_name) as archive:
        executable_paths = {task_directory / member.name for member in archive if member.mode & stat.S_IXUSR}
    for path in executable_paths.intersection(task_directory.rglob("*")):
        path.chmod(_EXECUTABLE_FILE_MODE)
    return True


def create_replication_study(bundle_directory: Path, study_directory: Path) -> tuple[Path, list[str]]:
    """Create in `study_directory` a study that re-executes the bundle in `bundle_directory`.

    Returns the path of its study.yaml, and the ids of the tasks whose directories the author must supply.
    """
    check_target_absent(study_directory / STUDY_FILE)
    verified_bundle = verify_bundle(bundle_directory)
    original_tournament = verified_bundle.tournament
    bundle_path = Path(os.path.relpath(bundle_directory.resolve(), study_directory.resolve())).as_posix()
    study_path = write_study(study_directory, _render_study_file(original_tournament, bundle_path))
    missing_task_ids = []
    if not original_tournament.is_imported:
        for task_id, task in original_tournament.tasks.items():
            if not _extract_task(verified_bundle, task.fields, study_directory / "tasks"):
                missing_task_ids.append(task_id)
    return study_path, missing_task_ids
