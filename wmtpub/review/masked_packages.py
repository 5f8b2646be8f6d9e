"""The masked package of §8.4: all the information that a judge or a reviewer receives about a patch."""

import json
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self, TypedDict

from wmtpub import limits
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.record import filter_records
from wmtpub.review import diffs
from wmtpub.review.diffs import DiffLine, DiffLineKind
from wmtpub.review.state_files import translate_decode_errors
from wmtpub.study.config import Study
from wmtpub.study.journal import STATE_DIRECTORY
from wmtpub.study.session import StudySession
from wmtpub.util.atomic import write_file_atomically
from wmtpub.util.digests import compute_sha256

type VisibleTestResult = Literal["pass", "fail", "none"]

MASK_PLACEHOLDER = "[masked]"

_MAX_QUOTE_LENGTH = 200
_EMPTY_DIFF_NOTE = DiffLine("note", "The patch changes no file of the repository.")
_VISIBLE_TEST_RESULTS: dict[bool | None, VisibleTestResult] = {True: "pass", False: "fail", None: "none"}
_FILE_PATH = re.compile(r"[\w./-]*\w\.\w+")
# A name such as `careful` or `o3` is also an ordinary word or variable, and masking it would corrupt code.
_DISTINCTIVE_NAME = re.compile(r"(?=.*[a-z])(?=.*[-./:])\S{5,}", re.IGNORECASE)


class MaskedGroupResult(TypedDict):
    """The share of one hidden test group that a patch passes. The group's name is omitted."""

    share: float
    mandatory: bool


class ReviewPackageDocument(TypedDict):
    """The JSON form of a `ReviewPackage`, which is stored and hashed."""

    brief: str
    source: dict[str, str]
    diff: Sequence[tuple[DiffLineKind, str, int, int]]
    visible_tests: VisibleTestResult
    groups: list[MaskedGroupResult]


class Citation(TypedDict):
    """The source location and the text of one diff line."""

    file: str
    file_line: int
    quote: str


@dataclass(frozen=True)
class ReviewPackage:
    """A patch with its task's brief, its test results, and the unpatched `source` files by path."""

    brief: str
    source: dict[str, str]
    diff: list[DiffLine]
    visible_tests: VisibleTestResult
    groups: list[MaskedGroupResult]

    @classmethod
    def from_document(cls, document: ReviewPackageDocument) -> Self:
        """Create a package from `document`, ignoring any other keys."""
        return cls(
            brief=document["brief"],
            source=document["source"],
            diff=[DiffLine(*line) for line in document["diff"]],
            visible_tests=document["visible_tests"],
            groups=document["groups"],
        )

    def to_document(self) -> ReviewPackageDocument:
        """Return the JSON form of the package."""
        return {
            "brief": self.brief,
            "source": self.source,
            "diff": self.diff,
            "visible_tests": self.visible_tests,
            "groups": self.groups,
        }

    @cached_property
    def json_bytes(self) -> bytes:
        """The stored encoding of the package."""
        return json.dumps(self.to_document(), sort_keys=True).encode()

    @cached_property
    def digest(self) -> str:
        """The SHA-256 digest of `json_bytes`."""
        return compute_sha256(self.json_bytes)

    def resolve_citation(self, diff_line_number: int) -> Citation:
        """Return the source location and the text of the 1-based `diff_line_number`."""
        cited_line = self.diff[diff_line_number - 1]
        file_headings = (line.text for line in reversed(self.diff[:diff_line_number]) if line.kind == "file")
        return {
            "file": next(file_headings, ""),
            "file_line": cited_line.new_line_number or cited_line.old_line_number,
            "quote": cited_line.text[:_MAX_QUOTE_LENGTH],
        }


def list_relevant_paths(brief: str, diff: list[DiffLine]) -> list[str]:
    """Return the paths that `diff` changes, followed by those that `brief` mentions."""
    changed_paths = [line.text for line in diff if line.kind == "file"]
    return list(dict.fromkeys([*changed_paths, *_FILE_PATH.findall(brief)]))  # without duplicates, in order


def select_source_files(paths: Iterable[str], contents_by_path: Mapping[str, bytes]) -> dict[str, str]:
    """Decode the text files of `contents_by_path` that fit the size limit, in the order of `paths`."""
    texts_by_path = {}
    remaining_bytes = limits.MAX_REVIEW_SOURCE_BYTES
    for path in paths:
        content = contents_by_path.get(path)
        if content is None or b"\0" in content or len(content) > remaining_bytes:
            continue
        remaining_bytes -= len(content)
        lines = content.decode(errors="replace").replace("\r\n", "\n").split("\n")
        texts_by_path[path] = "\n".join(map(diffs.escape_control_characters, lines))
    return texts_by_path


def collect_identifying_names(tournament: Tournament) -> set[str]:
    """Return the distinctive names of the candidates, harnesses, models and hosts of `tournament`."""
    identifying_names = set(tournament.candidates)
    for candidate in tournament.get_records(record_types.CANDIDATE):
        identifying_names.add(str(candidate.fields["configuration"].get("harness", "")))
        for route in filter_records(candidate.parents, record_types.ROUTE):
            identifying_names.add(route.fields["host"])
            for model in (route.fields["model"], route.fields["resolved_model"]):
                identifying_names |= {model, posixpath.basename(model)}
    return set(filter(_DISTINCTIVE_NAME.fullmatch, identifying_names))


def mask_package(package: ReviewPackage, identifying_names: set[str]) -> ReviewPackage:
    """Return `package` with `identifying_names` masked in its diff, except names in its brief or source."""
    task_text = "\n".join([package.brief, *package.source, *package.source.values()]).lower()
    masked_names = [name for name in identifying_names if name.lower() not in task_text]
    if not masked_names:
        return package
    masked_names.sort(key=lambda name: (-len(name), name))  # the longest alternative must match first
    alternatives = "|".join(map(re.escape, masked_names))
    pattern = re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])", re.IGNORECASE)
    masked_diff = [line._replace(text=pattern.sub(MASK_PLACEHOLDER, line.text)) for line in package.diff]
    return replace(package, diff=masked_diff)


def get_package_path(study: Study, row: Row) -> Path:
    """Return the path in `study` of the package of `row`, which must have an evaluation."""
    assert row.evaluation is not None
    return study.directory / STATE_DIRECTORY / "review" / "packages" / f"{row.evaluation.digest}.json"


def load_review_package(study: Study, row: Row) -> ReviewPackage:
    """Read the package that `study` stores for `row`."""
    path = get_package_path(study, row)
    with translate_decode_errors(path):
        return ReviewPackage.from_document(json.loads(path.read_bytes()))


def write_review_package(session: StudySession, tournament: Tournament, row: Row) -> None:
    """Build the package of `row`, mask the names in `tournament`, and store it in the study of `session`.

    Judges and reviewers then read the same bytes, and reviewers need no container engine.
    """
    assert row.patch is not None and row.evaluation is not None
    task_record = row.assignment.get_parent(record_types.TASK)
    task_entry = session.entries_by_id[task_record.fields["id"]]
    task = session.tasks[task_entry.name]
    patch_files = session.store.read_artifacts(row.patch.fields["artifacts"])
    if task.grading_mode == "patch":
        diff_bytes = patch_files["patch"]
    else:
        # The patch artifact is a snapshot, so the repository's diff is an artifact of the response.
        response = row.patch.get_parent(record_types.RESPONSE)
        digest = response.fields.get("artifacts", {}).get("diff")
        diff_bytes = session.store.read_artifacts({"diff": digest})["diff"] if digest else b""
    diff = diffs.parse_diff(diff_bytes.decode(errors="replace")) or [_EMPTY_DIFF_NOTE]

    paths = list_relevant_paths(task.brief, diff)
    source_files, visible_tests_passed = session.executor.collect_review_files(task, patch_files, paths)
    passed_shares = row.evaluation.fields["groups"]
    package = ReviewPackage(
        brief=task.brief,
        source=select_source_files(paths, source_files),
        diff=diff,
        visible_tests=_VISIBLE_TEST_RESULTS[visible_tests_passed],
        groups=[
            {"share": passed_shares.get(group["id"], 0), "mandatory": group["mandatory"]}
            for group in task_record.fields["groups"]
        ],
    )
    masked_package = mask_package(package, collect_identifying_names(tournament))
    write_file_atomically(get_package_path(session.study, row), masked_package.json_bytes)
