"""The ordered checks of a bundle (§13.2): files, schemas, hash chain, lineage, rules, then the analysis."""

from collections.abc import Iterator
from dataclasses import InitVar, dataclass
from pathlib import Path
from typing import NamedTuple

from wmtpub.bundle import artifacts
from wmtpub.bundle.bag import ARTIFACTS_PREFIX, BAG_INFO, LINE_ENDINGS_CONVERTED, TAG_MANIFEST, Bag
from wmtpub.bundle.derivation import derive_results
from wmtpub.bundle.ledger import LEDGER_TRUNCATED, LedgerReader
from wmtpub.bundle.schemas import PLAN_SCHEMA
from wmtpub.bundle.seal import build_results_document, encode_results
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import EvidenceError, Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.plan import PlanDict
from wmtpub.model.record import LEDGER_PATH, PLAN_PATH, RESULTS_PATH
from wmtpub.model.results import AnalysisResultsDict
from wmtpub.util.digests import compute_sha256
from wmtpub.util.json_types import JsonValue
from wmtpub.util.memory import disable_gc
from wmtpub.util.schema_validation import INVALID_JSON, parse_strict_json, validate_document
from wmtpub.util.text import format_count_with_noun, format_truncated_list
from wmtpub.verify.evidence_descriptions import MISSING_EVIDENCE_DESCRIPTIONS, format_threshold_departure
from wmtpub.verify.registration import check_registration
from wmtpub.verify.report import VerificationReport
from wmtpub.verify.results import compare_results, compare_with_latest_analyses
from wmtpub.verify.sources import check_source_files

IDENTITY_MISMATCH = ProblemCode(
    "identity.unexpected", "Download the cited bundle or edition again from its publisher.", "13.4"
)
AGGREGATE_MISMATCH = ProblemCode(
    "aggregate.unbound",
    "A ledger must end with its only aggregate record, which has the digests of the plan and the results.",
    "11",
)

_CONSTRUCTION_TOKEN = object()


@dataclass(frozen=True)
class Verified:
    """A bundle that has passed every check. Only `check_bundle` can construct one.

    `file_digests` contains the SHA-256 of every file, by its path relative to `path`.
    """

    path: Path
    identity: str
    file_digests: dict[str, str]
    tournament: Tournament
    results: AnalysisResultsDict
    report: VerificationReport
    construction_token: InitVar[object]

    def __post_init__(self, construction_token: object) -> None:
        if construction_token is not _CONSTRUCTION_TOKEN:
            raise TypeError("only check_bundle can construct a Verified")


class _ParsedDocument(NamedTuple):
    value: JsonValue
    digest: str


def check_identity(expected: str | None, actual: str, location: Location) -> Iterator[Problem]:
    """Yield a problem at `location` if the `expected` identity is given and differs from `actual`."""
    if expected and expected != actual:
        cause = f"identity mismatch: expected {expected}, got {actual}"
        yield IDENTITY_MISMATCH.create_problem(location, cause)


def _parse_document(bag: Bag, path: str, report: VerificationReport) -> _ParsedDocument | None:
    """Return the JSON document at `path` in `bag`. Return None if it is unreadable or invalid.

    A parse error is added to `report`.
    """
    content = bag.read_document(path)
    if content is None:
        return None
    try:
        return _ParsedDocument(parse_strict_json(content), compute_sha256(content))
    except ValueError as error:
        report.problems.append(INVALID_JSON.create_problem(Location(path), str(error)))
        return None


def _validate_plan(stored_plan: _ParsedDocument, report: VerificationReport) -> PlanDict | None:
    try:
        return validate_document(PLAN_SCHEMA, stored_plan.value, Location(PLAN_PATH), EvidenceError)
    except EvidenceError as error:
        report.problems += error.problems
        return None


def _read_ledger(bag: Bag, report: VerificationReport) -> LedgerReader:
    reader = LedgerReader()
    if LEDGER_PATH not in bag.files:
        return reader
    with (bag.directory / LEDGER_PATH).open("rb") as stream:
        reader.read_stream(stream)
    report.problems += reader.problems
    expected_head = bag.info.get("Ledger-Head")
    expected_length = bag.info.get("Ledger-Length")
    if BAG_INFO in bag.files and (expected_head != reader.head or expected_length != str(reader.line_count)):
        cause = (
            f"the ledger does not match {BAG_INFO}: expected {expected_length} records with head "
            f"{expected_head}, got {reader.line_count} with head {reader.head}"
        )
        report.problems.append(LEDGER_TRUNCATED.create_problem(Location(LEDGER_PATH), cause))
    return reader


def _check_aggregate_record(
    tournament: Tournament, stored_plan: _ParsedDocument, stored_results: _ParsedDocument | None
) -> Iterator[Problem]:
    aggregates = tournament.get_records(record_types.AGGREGATE)
    last_record = tournament.records[-1]
    if len(aggregates) != 1 or aggregates[0] is not last_record:
        cause = (
            f"expected one aggregate record as the last record, got {len(aggregates)} "
            f"and a last record of type `{last_record.type}`"
        )
        yield AGGREGATE_MISMATCH.create_problem(Location(LEDGER_PATH), cause)
        return
    aggregate = aggregates[0]
    for field, expected_digest, document in (
        ("plan", aggregate.fields["plan"], stored_plan),
        ("results", aggregate.fields["results"], stored_results),
    ):
        if document and document.digest != expected_digest:
            cause = f"SHA-256 mismatch for {field}.json: expected {expected_digest}, got {document.digest}"
            yield AGGREGATE_MISMATCH.create_problem(aggregate.get_location(field), cause)


def _check_artifact_files(bag: Bag, tournament: Tournament) -> Iterator[Problem]:
    file_sizes = {
        path.removeprefix(ARTIFACTS_PREFIX): size
        for path, (_, size) in bag.files.items()
        if path.startswith(ARTIFACTS_PREFIX)
    }
    declarations = tournament.get_records(record_types.ARTIFACT)
    return artifacts.check_artifacts(tournament.records, declarations, file_sizes)


def _report_completed_checks(
    bag: Bag, tournament: Tournament, results: AnalysisResultsDict, report: VerificationReport
) -> None:
    files_text = format_count_with_noun(len(bag.files), "file")
    records_text = format_count_with_noun(len(tournament.records), "record")
    rows_text = format_count_with_noun(len(tournament.rows), "row")
    analyses_text = format_count_with_noun(len(results), "analysis", "analyses")
    report.hashed.insert(0, f"{files_text}, and a chain of {records_text}")
    report.signed.append("unsigned: digests prove the bundle's integrity, not its author or date")
    report.recomputed.append(f"the assignments, scores and rules of {rows_text}")
    report.recomputed.append(f"{analyses_text}, each equal to the stored one")


def _report_evidence_limitations(
    tournament: Tournament, results: AnalysisResultsDict, report: VerificationReport
) -> None:
    evidence = results["evidence"]
    for reason, file_count in sorted(evidence["withheld"].items()):
        report.withheld.append(f"{format_count_with_noun(file_count, 'file')}: {reason}")
    if tournament.is_imported:
        source_files_text = format_count_with_noun(
            len(tournament.get_records(record_types.SOURCE)), "source file"
        )
        report.withheld.append(f"{source_files_text}, recorded only by digest")
    if evidence["synthetic"] or evidence["scripted"]:
        report.notes.append("these results are synthetic")
    if evidence["lacks"]:
        missing_evidence = ", ".join(MISSING_EVIDENCE_DESCRIPTIONS[code] for code in evidence["lacks"])
        report.notes.append(f"the evidence lacks {missing_evidence}")
    if evidence["sandbox_lacks"]:
        missing_guarantees = format_truncated_list(evidence["sandbox_lacks"], max_items=12)
        report.notes.append(f"some attempts ran without these guarantees: {missing_guarantees}")
    report.notes += map(format_threshold_departure, evidence["departures"])


@disable_gc()
def check_bundle(
    path: Path,
    *,
    expect: str | None = None,
    source_directory: Path | None = None,
    freeze: str | None = None,
    tsa_roots: Path | None = None,
) -> tuple[VerificationReport, Verified | None]:
    """Check the bundle in the directory `path`. Return the report, and the bundle if it is valid.

    Each check runs if its inputs are readable, so that one pass reports as many problems as possible.

    Args:
        path: The bundle's directory.
        expect: The identity that the bundle must have.
        source_directory: The location of the imported or withheld files to compare with the bundle.
        freeze: The digest that one of the bundle's freezes must have.
        tsa_roots: A PEM file of root certificates against which to verify the time stamps.
    """
    bag = Bag(path)
    report = VerificationReport("bundle", bag.identity)
    report.problems += check_identity(expect, bag.identity, Location(TAG_MANIFEST))
    if bag.listing.ignored_files:
        ignored_files = format_truncated_list(sorted(bag.listing.ignored_files))
        report.notes.append(f"not read, and not part of the bundle: {ignored_files}")
    if any(problem.code == LINE_ENDINGS_CONVERTED.name for problem in bag.problems):
        report.problems = bag.problems  # the conversion would also break every digest in the ledger
        return report, None

    stored_plan = _parse_document(bag, PLAN_PATH, report)
    stored_results = _parse_document(bag, RESULTS_PATH, report)
    reader = _read_ledger(bag, report)
    plan = _validate_plan(stored_plan, report) if stored_plan else None
    report.problems = [*bag.problems, *report.problems]  # reading a document can add to `bag.problems`
    if report.valid:
        report.problems += bag.check_info(reader.head, reader.line_count)
    if stored_plan is None or plan is None or not reader.is_complete or not reader.records:
        if report.valid:
            report.problems.append(
                LEDGER_TRUNCATED.create_problem(Location(LEDGER_PATH), "the ledger is empty")
            )
        report.notes.append(
            "the rules and the analysis were not run, because the plan or the ledger is invalid"
        )
        return report, None

    tournament, results, problems = derive_results(plan, reader.records)
    report.problems += problems
    report.problems += _check_aggregate_record(tournament, stored_plan, stored_results)
    report.problems += _check_artifact_files(bag, tournament)
    if results is None:
        report.notes.append("the analysis was not run, because the plan and the ledger are inconsistent")
        return report, None

    results_document = build_results_document(results, plan["analyses"])
    if stored_results and stored_results.digest != compute_sha256(encode_results(results_document)):
        report.problems += compare_results(stored_results.value, results_document)
    check_registration(tournament, freeze, tsa_roots, report)
    if source_directory:
        check_source_files(tournament, source_directory, report)
    if not report.valid:
        return report, None

    _report_completed_checks(bag, tournament, results, report)
    _report_evidence_limitations(tournament, results, report)
    report.notes += compare_with_latest_analyses(tournament, results)
    file_digests = {file_path: digest for file_path, (digest, _) in sorted(bag.files.items())}
    return report, Verified(
        path, bag.identity, file_digests, tournament, results, report, _CONSTRUCTION_TOKEN
    )


def verify_bundle(path: Path) -> Verified:
    """Return the bundle in the directory `path`, or raise `EvidenceError` if it is invalid."""
    report, verified_bundle = check_bundle(path)
    if verified_bundle is None:
        raise EvidenceError(report.problems)
    return verified_bundle
