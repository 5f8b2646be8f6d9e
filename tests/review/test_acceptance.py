"""Maintainer acceptance in a study with the `scores` profile, which has no judges."""

import json

import pytest

from tests.support.reviews import CANDIDATES, answer_as_human_reviewer, read_bundle_text
from tests.support.studies import StudyDirectory
from wmtpub import api
from wmtpub.bundle.derivation import derive_results
from wmtpub.bundle.ledger import Ledger
from wmtpub.model.record import Record

MAINTAINERS = ["Maintainer A", "Maintainer B"]


@pytest.fixture
def verified_bundle(tmp_path, diff_executor):
    """A verified bundle in which the maintainers accept only the patches of the first candidate."""
    severities_by_candidate = dict(zip(CANDIDATES, ("none", "low"), strict=True))
    diff_executor.get_added_lines = lambda candidate, task_name: [
        f"# quality: 30 {severities_by_candidate[candidate]}"
    ]
    study = StudyDirectory(
        tmp_path / "study",
        CANDIDATES,
        [{"stage": "qualification", "count": 1}, {"stage": "final", "count": 3, "repetitions": 2}],
        review={"maintainers": MAINTAINERS, "scripted": MAINTAINERS},
        reports={"acceptance": {"repetition": 1, "duplicate_share": 0.5}},
    )
    study.admit_and_freeze()
    assert "maintainers" in api.run(study.path).reason

    item_documents = []

    def answer_as_maintainer(item_document):
        item_documents.append(item_document)
        return answer_as_human_reviewer(item_document) | {"repair_minutes": 5}

    service = api.review(study.path)
    for name in MAINTAINERS:
        service.script(name, answer_as_maintainer)
    assert len(item_documents) == 9
    assert not any(item_document["groups"] for item_document in item_documents)
    service.unmask_stage()
    return study.seal_and_verify()


def test_acceptance_changes_no_score(verified_bundle):
    assert {row.score for row in verified_bundle.tournament.rows} == {100}


def test_acceptance_is_reported_without_maintainer_names(verified_bundle):
    result_json = json.dumps(verified_bundle.results["acceptance"])
    assert '"accepted": 3' in result_json
    assert '"accepted": 0' in result_json
    assert "Maintainer B" not in read_bundle_text(verified_bundle.path)


def test_audit_rejects_a_deleted_acceptance(verified_bundle):
    tournament = verified_bundle.tournament
    deleted_record = tournament.get_records("acceptance")[0]
    records = [record for record in tournament.records if record is not deleted_record]
    problems = derive_results(tournament.plan.document, records).problems
    assert "acceptance.count" in {problem.code for problem in problems}


def test_audit_rejects_scripted_acceptances_in_a_non_synthetic_study(verified_bundle):
    tournament = verified_bundle.tournament
    problems = derive_results(tournament.plan.document | {"synthetic": False}, tournament.records).problems
    assert "acceptance.scripted" in {problem.code for problem in problems}


def test_audit_rejects_a_late_unmasked_acceptance_outside_the_sample(verified_bundle):
    tournament = verified_bundle.tournament
    unsampled_patch = next(row.patch for row in tournament.rows if row.slot.repetition == 2)
    fields = tournament.get_records("acceptance")[0].fields | {"shown": ["model"]}
    ledger = Ledger(tournament.records)
    ledger.add_record(Record("acceptance", [unsampled_patch], fields))
    problems = derive_results(tournament.plan.document, ledger.records).problems
    assert {problem.code for problem in problems} == {
        "acceptance.undrawn",
        "review.unmasked",
        "unmasking.early",
    }
