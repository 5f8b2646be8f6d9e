"""Checks of a study's freezes against external evidence: a published digest, or time stamps (§5.3)."""

from pathlib import Path

from wmtpub.core.protocol.plan import SCORED_STAGES
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import EvidenceError, Location, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import LEDGER_PATH, Record, format_timestamp
from wmtpub.model.records import FreezeFields
from wmtpub.verify.report import VerificationReport

FREEZE_DIGEST_MISMATCH = ProblemCode(
    "freeze.unexpected", "Ask the publisher for the study that has the announced freeze digest.", "5.3"
)
FREEZE_TIMESTAMP_MISSING = ProblemCode(
    "freeze.unstamped", "Omit `--tsa-roots`, or ask for a study whose freeze has a time stamp.", "5.3"
)
FREEZE_TIMESTAMP_TOO_LATE = ProblemCode(
    "freeze.late-stamp", "A time stamp is valid only if it precedes the attempts under its freeze.", "5.3"
)


def _check_freeze_digest(tournament: Tournament, expected_digest: str, report: VerificationReport) -> None:
    freezes = tournament.get_records(record_types.FREEZE)
    for freeze in freezes:
        if freeze.digest == expected_digest:
            report.registration.append(f"the {freeze.fields['kind']} freeze matches the given digest")
            return
    actual_digests = ", ".join(freeze.digest for freeze in freezes) or "no freeze"
    cause = f"freeze digest mismatch: expected {expected_digest}, got {actual_digests}"
    report.problems.append(FREEZE_DIGEST_MISMATCH.create_problem(Location(LEDGER_PATH), cause))


def _find_first_attempt_time(tournament: Tournament, freeze: Record[FreezeFields]) -> str | None:
    """Return the earliest start time of an attempt in the stages that `freeze` governs."""
    stages = SCORED_STAGES if freeze.fields["kind"] == "confirmatory" else (Stage.PILOT,)
    start_times = [
        attempt.fields["at"]
        for attempt in tournament.get_records(record_types.ATTEMPT)
        if "at" in attempt.fields and attempt.get_parent(record_types.ASSIGNMENT).fields["stage"] in stages
    ]
    return min(start_times, default=None)


def _truncate_to_seconds(time: str) -> str:
    return time[: len("YYYY-MM-DDTHH:MM:SS")]


def _check_timestamps(tournament: Tournament, roots_path: Path, report: VerificationReport) -> None:
    from wmtpub.bundle import timestamps

    if tournament.find_last_child(tournament.find_freeze("confirmatory"), record_types.TIMESTAMP) is None:
        cause = "the ledger has no time stamp of a confirmatory freeze"
        report.problems.append(FREEZE_TIMESTAMP_MISSING.create_problem(Location(LEDGER_PATH), cause))
    for timestamp in tournament.get_records(record_types.TIMESTAMP):
        freeze = timestamp.get_parent(record_types.FREEZE)
        try:
            attested_at = timestamps.verify_timestamp(freeze.digest, timestamp.fields["response"], roots_path)
        except EvidenceError as error:
            report.problems += error.problems
            continue
        attested_time = _truncate_to_seconds(format_timestamp(attested_at))
        first_attempt_time = _find_first_attempt_time(tournament, freeze)
        if first_attempt_time and _truncate_to_seconds(first_attempt_time) < attested_time:
            cause = (
                f"time stamp too late: expected no later than the first attempt at {first_attempt_time}, "
                f"got {attested_time}Z"
            )
            report.problems.append(FREEZE_TIMESTAMP_TOO_LATE.create_problem(timestamp.get_location(), cause))
        else:
            report.registration.append(
                f"a trusted time stamp authority attested the {freeze.fields['kind']} freeze "
                f"at {attested_time}Z"
            )


def check_registration(
    tournament: Tournament, freeze_digest: str | None, tsa_roots: Path | None, report: VerificationReport
) -> None:
    """Add the registration status of `tournament` to `report`.

    If given, `freeze_digest` must be the digest of a freeze, and the time stamps must verify against the
    root certificates in the file `tsa_roots`.
    """
    if freeze_digest:
        _check_freeze_digest(tournament, freeze_digest, report)
    if tsa_roots:
        _check_timestamps(tournament, tsa_roots, report)
    confirmatory_freeze = tournament.find_freeze("confirmatory")
    if tournament.registration != "frozen" or confirmatory_freeze is None:
        status = "retrospective: no freeze precedes all the results"
    elif tsa_roots or freeze_digest == confirmatory_freeze.digest:
        status = "frozen; the attempts' dates are unverified"
    else:
        status = f"frozen, by the author's claim (freeze {confirmatory_freeze.digest})"
    report.registration.insert(0, status)
