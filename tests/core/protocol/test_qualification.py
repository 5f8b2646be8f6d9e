"""The qualification of candidates, and the profiles that require it (§7.1)."""

import pytest

from examples.synthetic.outcomes import SyntheticOutcome
from tests.core.protocol.builders import build_plan
from tests.support.forgery import MutableStudy, build_comparator_study
from wmtpub.core.protocol.qualification import find_qualifying_evaluations, requires_qualification
from wmtpub.core.protocol.tournament import Tournament


@pytest.fixture
def study():
    return MutableStudy(build_comparator_study(lambda _: SyntheticOutcome(), task_count=1))


def count_qualified_candidates(study):
    return len(find_qualifying_evaluations(study.build_tournament()))


def test_candidate_qualifies_with_graded_patch_and_metered_calls(study):
    assert count_qualified_candidates(study) == 2


def test_candidate_does_not_qualify_with_unmetered_call(study):
    call = study.find_record("call")
    del study.insert_record_copy(call, call).fields["usage"]
    assert count_qualified_candidates(study) == 1


def test_candidate_does_not_qualify_with_ungraded_patch(study):
    del study.find_record("evaluation").fields["groups"]
    assert count_qualified_candidates(study) == 1


def test_candidate_does_not_qualify_without_calls(study):
    study.remove_records(study.find_record("call"))
    assert count_qualified_candidates(study) == 1


@pytest.mark.parametrize(("profile", "expected"), [("reference", True), ("scores", False)])
def test_qualification_without_bank_is_required_only_by_reference_profile(profile, expected):
    assert requires_qualification(Tournament(build_plan(profile=profile), [])) == expected
