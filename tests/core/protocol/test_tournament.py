"""The registration status that a tournament derives from its freezes (§5.3)."""

from tests.core.protocol.builders import build_plan, build_record
from tests.support.forgery import MutableStudy
from wmtpub.core.protocol.tournament import Tournament


def test_registration_is_retrospective_if_scored_attempt_does_not_follow_freeze():
    study = MutableStudy()
    assert study.build_tournament().registration == "frozen"
    freeze_time = study.find_record("freeze", kind="confirmatory").fields["at"]
    study.find_record("attempt", "final").fields["at"] = freeze_time
    assert study.build_tournament().registration == "retrospective"


def test_is_pilot_only_requires_pilot_freeze():
    assert not Tournament(build_plan(), []).is_pilot_only
    assert Tournament(build_plan(), [build_record("freeze", kind="pilot")]).is_pilot_only
