"""The scan for secrets and private content before publication. It fails closed (§13.4)."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain
from pathlib import Path

from wmtpub.bundle.secret_scanner import iter_archive_members, scan_bytes
from wmtpub.errors import EvidenceError, Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.publish import bundle_copy
from wmtpub.publish.publication import Publication
from wmtpub.util.digests import compute_sha256
from wmtpub.util.yaml_loader import decode_text

PRIVATE_CONTENT_LEAKED = ProblemCode(
    "leak.private",
    "Remove the content, or make its task public and seal again. If you have reviewed it and intend to "
    "publish it, list its digest under `false_alarms`.",
    "13.4",
)
ARCHIVE_NOT_SCANNED = ProblemCode(
    "leak.unopened", "Review the archive manually, and then list its digest under `false_alarms`.", "13.4"
)

_MIN_PRIVATE_BYTES = 24  # shorter content, such as "1" or "ok", would match by chance
_MAX_PASSAGE_BLOCKS = 200  # the number of paragraphs in the longest pasted file that is detected
_BLOCK_BOUNDARY_PATTERN = re.compile(rb"\s*(```.*|~~~.*)?\s*|#+ .*", re.DOTALL)  # blank, fence or heading


def _collect_private_digests(publication: Publication) -> dict[str, str]:
    """Return a description of each private file of `publication`, by digest (all that a bundle stores)."""
    descriptions_by_digest: dict[str, str] = {}
    public_digests = set(publication.false_alarms)
    for bundle in publication.bundles:
        tournament = bundle.verified.tournament
        for task in tournament.tasks.values():
            if not task.fields.get("public"):
                for task_part, digest in task.fields.get("digests", {}).items():
                    descriptions_by_digest[str(digest)] = (
                        f"the {task_part} of the private task {task.fields['id']}"
                    )
        for artifact in tournament.get_records(record_types.ARTIFACT):
            artifact_fields = artifact.fields
            if artifact_fields.get("withheld"):
                descriptions_by_digest.setdefault(
                    artifact_fields["sha256"], f"a withheld artifact ({artifact_fields['kind']})"
                )
            else:
                public_digests.add(artifact_fields["sha256"])
    return {
        digest: description
        for digest, description in descriptions_by_digest.items()
        if digest not in public_digests
    }


def _iter_passage_digests(text: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the digest of each passage of `text` that could be a pasted file.

    A passage is a sequence of whole paragraphs or fenced blocks.
    """
    lines = [f"{line}\n".encode() for line in text.splitlines()]
    data = b"".join(lines)
    line_offsets = list(accumulate(map(len, lines), initial=0))
    boundary_indexes = {index for index, line in enumerate(lines) if _BLOCK_BOUNDARY_PATTERN.fullmatch(line)}
    boundary_indexes |= {-1, len(lines)}
    non_blank_indexes = [index for index, line in enumerate(lines) if line.strip()]
    start_indexes = [index for index in non_blank_indexes if index - 1 in boundary_indexes]
    end_indexes = [index + 1 for index in non_blank_indexes if index + 1 in boundary_indexes]  # exclusive
    for start_index in start_indexes:
        first_block_index = bisect_right(end_indexes, start_index)
        hasher = hashlib.sha256()
        hashed_offset = line_offsets[start_index]
        for end_index in end_indexes[first_block_index : first_block_index + _MAX_PASSAGE_BLOCKS]:
            newline_offset = line_offsets[end_index] - 1
            for end_offset in (newline_offset, newline_offset + 1):  # without and with the final newline
                hasher.update(data[hashed_offset:end_offset])
                hashed_offset = end_offset
                if end_offset - line_offsets[start_index] >= _MIN_PRIVATE_BYTES:
                    yield start_index + 1, hasher.hexdigest()


def _check_digest(digest: str, location: Location, private_digests: Mapping[str, str]) -> Iterator[Problem]:
    if digest in private_digests:
        cause = f"the content matches {private_digests[digest]}, with digest {digest}"
        yield PRIVATE_CONTENT_LEAKED.create_problem(location, cause)


def _scan_markdown_pages(publication: Publication, private_digests: Mapping[str, str]) -> Iterator[Problem]:
    for page in publication.pages:
        file_name = str(page.source_path)
        text = decode_text(page.source_path.read_bytes(), file_name)
        yield from scan_bytes(text.encode(), file_name, publication.false_alarms)
        if private_digests:
            for line_number, digest in _iter_passage_digests(text):
                yield from _check_digest(digest, Location(file_name, line_number), private_digests)


def _scan_bundles(publication: Publication) -> Iterator[Problem]:
    for bundle in publication.bundles:
        for file_name, data in bundle_copy.iter_bundle_files(bundle.verified):
            yield from scan_bytes(data, str(bundle.verified.path / file_name), publication.false_alarms)


def _scan_output_files(
    publication: Publication, directory: Path, private_digests: Mapping[str, str]
) -> Iterator[Problem]:
    paths = (path for path in directory.rglob("*") if path.is_file())
    for file_name in sorted(path.relative_to(directory).as_posix() for path in paths):
        if file_name.startswith("bundles/"):  # copies of the files that `_scan_bundles` scans
            continue
        source_name = str(publication.assets.get(file_name, file_name))
        data = (directory / file_name).read_bytes()
        named_contents = [(source_name, data)]
        if file_name in publication.assets and compute_sha256(data) not in publication.false_alarms:
            try:
                named_contents += iter_archive_members(data, source_name)
            except RuntimeError:
                cause = f"the archive could not be scanned; its digest is {compute_sha256(data)}"
                yield ARCHIVE_NOT_SCANNED.create_problem(Location(source_name), cause)
        for content_name, content in named_contents:
            yield from scan_bytes(content, content_name, publication.false_alarms)
            if private_digests and len(content) >= _MIN_PRIVATE_BYTES:
                yield from _check_digest(compute_sha256(content), Location(content_name), private_digests)


def check_for_leaks(publication: Publication, directory: Path) -> None:
    """Raise `EvidenceError` if a source of `publication`, or its output in `directory`, contains a leak."""
    private_digests = _collect_private_digests(publication)
    # Each leak is reported once. Sources are scanned first, so that the location is an editable file.
    problems = chain(
        _scan_markdown_pages(publication, private_digests),
        _scan_bundles(publication),
        _scan_output_files(publication, directory, private_digests),
    )
    problems_by_cause: dict[str, Problem] = {}
    for problem in problems:
        problems_by_cause.setdefault(problem.cause, problem)
    if problems_by_cause:
        raise EvidenceError(problems_by_cause.values())
