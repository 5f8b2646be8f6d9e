"""Sealing, which validates a plan and its ledger and writes them with their results as a bundle."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wmtpub.bundle import artifacts, bag
from wmtpub.bundle.derivation import derive_results
from wmtpub.bundle.ledger import Ledger, LedgerReader
from wmtpub.bundle.schemas import PLAN_SCHEMA
from wmtpub.errors import EvidenceError, Location, Problem
from wmtpub.model import record_types
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import LEDGER_PATH, PLAN_PATH, RESULTS_PATH, filter_records
from wmtpub.model.results import AnalysisResultsDict, ResultDict
from wmtpub.util.atomic import check_target_absent, stage_directory
from wmtpub.util.digests import compute_sha256
from wmtpub.util.hashing import DigestAndSize, hash_file
from wmtpub.util.memory import disable_gc
from wmtpub.util.schema_validation import iter_schema_problems, matches_schema, parse_strict_json

type ArtifactContents = Mapping[str, Path | bytes]  # keyed by digest


@dataclass(frozen=True)
class SealedBundle:
    """The `path`, `identity` and `results` of a newly sealed bundle, with `notes` for its author."""

    path: Path
    identity: str
    results: AnalysisResultsDict
    notes: Sequence[str] = ()


def build_results_document(
    results: AnalysisResultsDict, versions: Mapping[str, int]
) -> dict[str, ResultDict]:
    """Return the content of `results.json`: each of `results` with its version from `versions`."""
    return {name: {"version": versions[name], "result": result} for name, result in results.items()}


def encode_results(results_document: Mapping[str, ResultDict]) -> bytes:
    """Encode `results_document` as the bytes of `results.json`."""
    text = json.dumps(results_document, separators=(",", ":"), sort_keys=True, allow_nan=False)
    return text.encode() + b"\n"


def _write_artifacts(bundle_directory: Path, files: ArtifactContents) -> dict[str, DigestAndSize]:
    """Write `files` into `bundle_directory`, and return their digests and sizes by relative path."""
    payload = {}
    problems: list[Problem] = []
    for expected_digest, content in files.items():
        relative_path = bag.ARTIFACTS_PREFIX + expected_digest
        if isinstance(content, bytes):
            (bundle_directory / relative_path).write_bytes(content)
        else:
            shutil.copyfile(content, bundle_directory / relative_path)
        actual_digest, size = hash_file(bundle_directory / relative_path)
        payload[relative_path] = actual_digest, size
        if actual_digest != expected_digest:
            cause = f"SHA-256 mismatch: expected {expected_digest}, got {actual_digest}"
            problems.append(bag.BAG_FILE_CHANGED.create_problem(Location(relative_path), cause))
    if problems:
        raise EvidenceError(problems)
    return payload


def write_bundle(
    plan: PlanDict,
    ledger: Ledger,
    results_document: Mapping[str, ResultDict],
    files: ArtifactContents,
    output_directory: Path,
) -> str:
    """Atomically write `plan`, `ledger`, `results_document` and `files` to `output_directory`.

    Adds the closing aggregate record to the written ledger, and returns the bundle's identity. Only the
    digests of `files` are checked: use `seal_bundle` to write a valid bundle.
    """
    plan_bytes = json.dumps(plan, indent=1, sort_keys=True, allow_nan=False).encode() + b"\n"
    results_bytes = encode_results(results_document)
    tournament_record = ledger.records[0] if ledger.records else None
    closed_ledger = Ledger(ledger.records)
    closed_ledger.append_record(
        record_types.AGGREGATE,
        tournament_record,
        plan=compute_sha256(plan_bytes),
        results=compute_sha256(results_bytes),
    )
    with stage_directory(output_directory) as staging_directory:
        (staging_directory / (bag.ARTIFACTS_PREFIX if files else "data")).mkdir(parents=True)
        (staging_directory / PLAN_PATH).write_bytes(plan_bytes)
        (staging_directory / RESULTS_PATH).write_bytes(results_bytes)
        with (staging_directory / LEDGER_PATH).open("wb") as stream:
            stream.writelines([*ledger.encode_all_lines(), *closed_ledger.lines])
        payload = {path: hash_file(staging_directory / path) for path in bag.DOCUMENT_PATHS}
        payload |= _write_artifacts(staging_directory, files)
        return bag.write_tag_files(staging_directory, payload, closed_ledger.head, len(closed_ledger.records))


def _get_content_size(content: Path | bytes) -> int:
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def declare_artifacts(ledger: Ledger, files: ArtifactContents) -> ArtifactContents:
    """Append an artifact record to `ledger` for each of `files` that is referenced but not yet declared.

    Returns the `files` that are declared and not withheld.
    """
    declarations = {
        record.fields["sha256"]: record for record in filter_records(ledger.records, record_types.ARTIFACT)
    }
    for digest, (kind, _) in artifacts.index_referenced_artifacts(ledger.records).items():
        if digest not in declarations and digest in files:
            size = _get_content_size(files[digest])
            tournament_record = ledger.records[0]
            declarations[digest] = ledger.append_record(
                record_types.ARTIFACT, tournament_record, sha256=digest, bytes=size, kind=kind
            )
    return {
        digest: files[digest]
        for digest, record in declarations.items()
        if digest in files and "withheld" not in record.fields
    }


@disable_gc()
def seal_bundle(
    plan: PlanDict, ledger: Ledger, output_directory: Path, files: ArtifactContents | None = None
) -> SealedBundle:
    """Analyse `plan` and `ledger`, and write them with their results as a bundle in `output_directory`.

    Each of `files` is published unless an artifact record withholds it. Raises `EvidenceError` with the
    problems that `verify` would report, and `InputError` if `output_directory` exists.
    """
    check_target_absent(output_directory)
    # Encoding and parsing the plan and the records gives the analysis the same input as in verification.
    stored_plan = parse_strict_json(json.dumps(plan).encode())
    published_files = declare_artifacts(ledger, files or {})
    reader = LedgerReader().read_lines(ledger.encode_all_lines())
    if not matches_schema(stored_plan, PLAN_SCHEMA) or reader.problems:
        plan_problems = iter_schema_problems(PLAN_SCHEMA, stored_plan, Location(PLAN_PATH))
        raise EvidenceError([*plan_problems, *reader.problems])

    tournament, results, problems = derive_results(stored_plan, reader.records)
    file_sizes = {digest: _get_content_size(content) for digest, content in published_files.items()}
    problems += artifacts.check_artifacts(
        reader.records, tournament.get_records(record_types.ARTIFACT), file_sizes
    )
    if problems or results is None:
        raise EvidenceError(problems)
    results_document = build_results_document(results, stored_plan["analyses"])
    identity = write_bundle(stored_plan, ledger, results_document, published_files, output_directory)
    return SealedBundle(output_directory, identity, results)
