"""Loading of the calibration set and the holdout.

Each case is a directory with `instruction.md`, `source/` and `STRATUM/*.patch`.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from wmtpub.bundle.schemas import CASE_SCHEMA
from wmtpub.errors import EvidenceError, InputError, Location, Problem, ProblemCode
from wmtpub.model.record import Record
from wmtpub.model.records import HoldoutFields
from wmtpub.model.user_files import CaseDict
from wmtpub.review import diffs, masked_packages
from wmtpub.review.masked_packages import ReviewPackage
from wmtpub.study.artifact_store import ArtifactStore
from wmtpub.study.config import Study, raise_if_problems
from wmtpub.study.file_package import find_secrets
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.util.yaml_loader import read_text, read_yaml

INVALID_CASE_DIRECTORY = ProblemCode(
    "holdout.folder", "docs/review.md shows the directory layout of the holdout.", "7.2"
)
DUPLICATE_PATCH = ProblemCode(
    "holdout.repeated", "Delete one of the two patches. The sets must be disjoint.", "7.2"
)

type LicensingSetName = Literal["development", "holdout"]  # `development` is the calibration set

LICENSING_SET_NAMES: tuple[LicensingSetName, ...] = ("development", "holdout")

_MAX_FILE_NAME_LENGTH = 255
_MIN_DIFF_LINES = 2  # a file heading and one change


@dataclass(frozen=True)
class LicensingPatch:
    """One patch file of the calibration set or the holdout."""

    set_name: LicensingSetName
    stratum: str
    path: Path
    package: ReviewPackage


def get_set_directory(settings: ReviewSettings, set_name: LicensingSetName) -> Path:
    """Return the directory that `settings` specifies for the set `set_name`."""
    return Path(settings.study.directory, settings.data.get(set_name, f"judging/{set_name}"))


def _read_normalized_text(path: Path) -> str:
    return read_text(path).replace("\r\n", "\n")


def _read_source_files(source_directory: Path, relative_paths: list[str]) -> dict[str, bytes]:
    """Read those `relative_paths` that resolve to files inside `source_directory`."""
    resolved_directory = source_directory.resolve()
    contents_by_path = {}
    for relative_path in relative_paths:
        path = resolved_directory / relative_path
        if (
            len(relative_path) < _MAX_FILE_NAME_LENGTH
            and path.resolve().is_relative_to(resolved_directory)
            and path.is_file()
        ):
            contents_by_path[relative_path] = path.read_bytes()
    return contents_by_path


def _read_package(patch_path: Path) -> ReviewPackage:
    stratum_directory = patch_path.parent
    case_directory = stratum_directory.parent
    location = Location(str(patch_path))
    brief_path = case_directory / "instruction.md"
    if not brief_path.is_file():
        cause = f"the patch has no brief: expected the file {brief_path}"
        raise InputError(INVALID_CASE_DIRECTORY.create_problem(location, cause))
    brief = _read_normalized_text(brief_path).strip() + "\n"

    try:
        diff = diffs.parse_diff(_read_normalized_text(patch_path))
    except ValueError as error:
        raise InputError(INVALID_CASE_DIRECTORY.create_problem(location, str(error))) from error
    if len(diff) < _MIN_DIFF_LINES:
        cause = "the file is not a unified diff: expected a file header and a change, in `git diff` format"
        raise InputError(INVALID_CASE_DIRECTORY.create_problem(location, cause))

    source_paths = masked_packages.list_relevant_paths(brief, diff)
    source_files = _read_source_files(case_directory / "source", source_paths)
    results_path = patch_path.with_suffix(".yaml")
    test_results: CaseDict = read_yaml(results_path, CASE_SCHEMA).data if results_path.is_file() else {}
    return ReviewPackage(
        brief=brief,
        source=masked_packages.select_source_files(source_paths, source_files),
        diff=diff,
        visible_tests=test_results.get("visible_tests", "none"),
        # The key order is part of the message that a judge receives.
        groups=[
            {"mandatory": group.get("mandatory", False), "share": group["share"]}
            for group in test_results.get("groups", [])
        ],
    )


def _iter_patch_paths(set_directory: Path) -> Iterator[Path]:
    for path in sorted(set_directory.rglob("*")):
        relative_path = path.relative_to(set_directory)
        is_hidden = any(part.startswith(".") or part == "__MACOSX" for part in relative_path.parts)
        is_source_file = "source" in relative_path.parent.parts
        if path.suffix.lower() in (".patch", ".diff") and not is_hidden and not is_source_file:
            yield path


def read_licensing_patches(
    settings: ReviewSettings, set_names: tuple[LicensingSetName, ...] = LICENSING_SET_NAMES
) -> list[LicensingPatch]:
    """Read the patches of the sets `set_names` from the directories in `settings`.

    Raises `InputError` with a problem for every invalid or duplicate patch.
    """
    patches = []
    problems: list[Problem] = []
    first_path_by_diff: dict[tuple[diffs.DiffLine, ...], Path] = {}
    for set_name in set_names:
        for path in _iter_patch_paths(get_set_directory(settings, set_name)):
            try:
                package = _read_package(path)
            except InputError as error:
                problems += error.problems
                continue
            first_path = first_path_by_diff.setdefault(tuple(package.diff), path)
            if first_path != path:
                cause = f"the patch makes the same change as {first_path}"
                problems.append(DUPLICATE_PATCH.create_problem(Location(str(path)), cause))
            patches.append(LicensingPatch(set_name, path.parent.name, path, package))
    raise_if_problems(problems)
    return patches


def count_holdout_patches(settings: ReviewSettings) -> int:
    """Return the number of patches in the holdout directory that `settings` specifies."""
    return len(read_licensing_patches(settings, ("holdout",)))


def describe_missing_patches(settings: ReviewSettings, patches: list[LicensingPatch]) -> str | None:
    """Describe the first set that has fewer `patches` than `settings` requires, or return None."""
    thresholds = settings.study.plan.thresholds
    min_counts: dict[LicensingSetName, int] = {
        "development": thresholds.development_patches,
        "holdout": thresholds.holdout_patches,
    }
    for set_name, min_count in min_counts.items():
        patch_count = sum(patch.set_name == set_name for patch in patches)
        if patch_count < min_count or (set_name == "holdout" and patch_count == 0):
            directory = get_set_directory(settings, set_name)
            return f"{directory} contains {patch_count:,} patches, and `{set_name}_patches` is {min_count:,}"
    return None


def raise_on_secrets(settings: ReviewSettings, patches: list[LicensingPatch]) -> None:
    """Raise `EvidenceError` if `patches` contain a secret that the study of `settings` does not allow.

    Patches are sent to the judges' providers, so they are scanned as tasks are (§5.1).
    """
    false_alarms = settings.study.config.get("false_alarms", [])
    problems = []
    for patch in patches:
        package = patch.package
        text = "\n".join([package.brief, *package.source.values(), *(line.text for line in package.diff)])
        problems += find_secrets(text.encode(), str(patch.path), false_alarms)
    if problems:
        # A line number in the concatenated text does not refer to the patch file.
        raise EvidenceError(replace(problem, place=Location(problem.place.file)) for problem in problems)


def load_holdout_packages(study: Study, holdout: Record[HoldoutFields]) -> dict[str, ReviewPackage]:
    """Return the packages, by digest, that `study` stored when it recorded `holdout`.

    Later changes to the holdout directory do not affect them.
    """
    documents = json.loads(ArtifactStore(study).read_artifacts(holdout.fields["artifacts"])["holdout"])
    return {digest: ReviewPackage.from_document(document) for digest, document in documents.items()}
