from datetime import UTC, datetime, timedelta

import pytest

from tests.support.forgery import TIME_AFTER_STUDY, MutableStudy, collect_problem_codes
from wmtpub import api
from wmtpub.bundle import timestamps
from wmtpub.errors import EvidenceError, Location
from wmtpub.model.record import Record
from wmtpub.verify import VerificationReport
from wmtpub.verify.registration import check_registration

ONE_SECOND = timedelta(seconds=1)


def get_first_attempt_time(stage):
    return datetime.fromisoformat(MutableStudy().find_record("attempt", stage).fields["at"]).astimezone(UTC)


@pytest.fixture
def check_timestamps(monkeypatch):
    """A function that returns the problem codes for the attested time of each freeze kind.

    A time of None simulates an invalid time stamp.
    """

    def collect_codes(**times_by_freeze_kind):
        def verify_timestamp(freeze_digest, freeze_kind, roots_path):
            if times_by_freeze_kind[freeze_kind] is None:
                raise EvidenceError(timestamps.INVALID_TIMESTAMP.create_problem(Location(""), ""))
            return times_by_freeze_kind[freeze_kind]

        monkeypatch.setattr(timestamps, "verify_timestamp", verify_timestamp)
        study = MutableStudy()
        for freeze_kind in times_by_freeze_kind:
            freeze = study.find_record("freeze", kind=freeze_kind)
            study.records.append(Record("timestamp", [freeze], {"response": freeze_kind}))
        report = VerificationReport("bundle", "")
        check_registration(study.build_tournament(), freeze_digest=None, tsa_roots="roots.pem", report=report)
        return [problem.code for problem in report.problems]

    return collect_codes


def test_verify_reports_freeze_as_claim_unless_digest_is_given(bundle_directory):
    freeze_digest = api.load(bundle_directory).tournament.find_freeze("confirmatory").digest
    assert "by the author's claim" in api.verify(bundle_directory).registration[0]
    assert "claim" not in "".join(api.verify(bundle_directory, freeze=freeze_digest).registration)
    assert collect_problem_codes(bundle_directory, freeze="0" * 64) == {"freeze.unexpected"}


def test_check_registration_reports_late_freeze_as_retrospective():
    study = MutableStudy()
    study.find_record("freeze", kind="confirmatory").fields["at"] = TIME_AFTER_STUDY
    report = VerificationReport("bundle", "")
    check_registration(study.build_tournament(), freeze_digest=None, tsa_roots=None, report=report)
    assert report.registration[0].startswith("retrospective")


def test_check_registration_accepts_timestamp_in_same_second_as_first_attempt(check_timestamps):
    codes = check_timestamps(
        pilot=get_first_attempt_time("pilot"),
        confirmatory=get_first_attempt_time("screening") + ONE_SECOND / 2,
    )
    assert codes == []


def test_check_registration_rejects_timestamp_after_first_attempt(check_timestamps):
    codes = check_timestamps(
        pilot=get_first_attempt_time("pilot") + ONE_SECOND, confirmatory=get_first_attempt_time("screening")
    )
    assert codes == ["freeze.late-stamp"]


def test_check_registration_continues_after_invalid_timestamp(check_timestamps):
    codes = check_timestamps(pilot=None, confirmatory=get_first_attempt_time("screening") + ONE_SECOND)
    assert codes == ["timestamp.invalid", "freeze.late-stamp"]


def test_check_registration_requires_timestamp_of_confirmatory_freeze(check_timestamps):
    assert check_timestamps(pilot=get_first_attempt_time("pilot")) == ["freeze.unstamped"]
