"""The sequence of review steps, from labelling to a sealed bundle."""

from collections import Counter

import pytest

from tests.support.reviews import (
    ADJUDICATOR,
    CANDIDATES,
    LABELLERS,
    ReviewedStudyDirectory,
    answer_as_human_reviewer,
    build_review_answer,
    read_bundle_text,
)
from wmtpub import api
from wmtpub.errors import InputError

STRONG_CANDIDATE, WEAK_CANDIDATE = CANDIDATES
SECOND_ADJUDICATOR = "Second Adjudicator"


def capture_problem_code(function, *arguments):
    with pytest.raises(InputError) as exception_info:
        function(*arguments)
    return exception_info.value.problems[0].code


def get_undisputed_markers(candidate, task_name):
    """Return markers with which only the weak candidate fails the gates."""
    return ["# quality: 10 none"] if candidate == WEAK_CANDIDATE else ["# quality: 40 none"]


def get_disputed_markers(candidate, task_name):
    """Return markers with which the judges also disagree on one patch of the strong candidate."""
    markers = get_undisputed_markers(candidate, task_name)
    if candidate == STRONG_CANDIDATE and task_name.endswith("final-1"):
        markers.append("# second: 20 none")
    return markers


def test_status_reports_each_step_from_labelling_to_sealing(study, diff_executor, run_cli):
    diff_executor.get_added_lines = get_disputed_markers
    assert run_cli("admit", study.path).exit_code == 0
    steps = [study.next_step]
    study.answer_pending_reviews(LABELLERS)
    steps.append(study.next_step)
    api.freeze(study.path)
    api.run(study.path)
    service = api.review(study.path)
    while study.next_step.action == "review":
        steps.append(study.next_step)
        assert capture_problem_code(service.unmask_stage) == "review.unfinished"
        assert capture_problem_code(api.seal, study.path) == "study.unfinished"
        service.script(ADJUDICATOR, answer_as_human_reviewer)
    steps.append(study.next_step)
    assert "--unmask" in run_cli("status", study.path).output
    assert "wmtpub seal" in run_cli("review", study.path, "--unmask").output

    assert [step.action for step in steps] == ["review", "freeze", *["review"] * (len(steps) - 3), "unmask"]
    joined_reasons = " | ".join(step.reason for step in steps)
    expected_reasons = [
        "label the holdout",
        "8 for First Labeller",
        "license an adjudicator",
        "sentinel",
        "adjudicate (1",
        "winner (2",
    ]
    assert [reason for reason in expected_reasons if reason not in joined_reasons] == []

    verified_bundle = study.seal_and_verify()
    tournament = verified_bundle.tournament
    record_types = [record.type for record in tournament.records]
    assert (
        record_types.index("judge")
        < record_types.index("freeze")
        < record_types.index("holdout")
        < record_types.index("licensing")
    )
    purpose_counts = Counter(review.fields["purpose"] for review in tournament.get_records("review"))
    assert purpose_counts == {"score": 12, "sentinel": 2, "winner": 2}
    assert verified_bundle.results["comparisons"][0]["selected"] == [STRONG_CANDIDATE]
    assert tournament.get_records("holdout")[0].fields["synthetic"] is True
    human_judges = [judge for judge in tournament.get_records("judge") if judge.fields["human"]]
    assert all(judge.fields["synthetic"] for judge in human_judges)
    bundle_text = read_bundle_text(verified_bundle.path)
    private_texts = ("mum", "Labeller", "Main Adj", "quality:", "You review")
    assert [text for text in private_texts if text in bundle_text] == []


def test_public_settings_publish_names_prompts_holdout_and_findings(study):
    study.update_review_settings(public=["names", "prompts", "holdout"])
    study.update_settings(tasks={"*": {"public": True}})
    study.run_until_human_review().complete_review()
    bundle_text = read_bundle_text(study.seal_and_verify().path)
    expected_texts = ("First Labeller", ADJUDICATOR, "You review", "Mend the mum", "mum summary")
    assert [text for text in expected_texts if text not in bundle_text] == []


def test_confirmed_finding_disqualifies_the_proposed_winner(study, diff_executor):
    def answer_with_high_finding(item_document):
        answer = build_review_answer(20, "high")
        return answer | {"points": {name: answer["points"][name] for name in item_document["dimensions"]}}

    diff_executor.get_added_lines = get_undisputed_markers
    service = api.review(study.run_until_human_review().path)
    while "winner" not in study.next_step.reason:
        service.script(ADJUDICATOR, answer_as_human_reviewer)
    study.answer_pending_reviews(answer_item=answer_with_high_finding)
    service.unmask_stage()

    verified_bundle = study.seal_and_verify()
    assert verified_bundle.results["comparisons"][0]["decision"] == "no-winner"
    adjudications = [record.fields for record in verified_bundle.tournament.get_records("adjudication")]
    adjudication_results = [(list(fields["points"]), fields["severity"]) for fields in adjudications]
    assert adjudication_results == [(["security"], "high")] * 2


def test_adjudicator_who_fails_licensing_gets_no_further_items(study):
    study.run_until_human_review()
    study.answer_pending_reviews([ADJUDICATOR], lambda item_document: build_review_answer(40))
    assert f"{ADJUDICATOR} failed agreement" in study.next_step.reason
    assert api.review(study.path).review_queue.get_items(ADJUDICATOR) == {}

    study.update_review_settings(adjudicators=[SECOND_ADJUDICATOR], scripted=[*LABELLERS, SECOND_ADJUDICATOR])
    study.complete_review()
    judges = study.seal_and_verify().results["judges"]["instruments"]
    assert sorted(judge["licensed"] for judge in judges if judge["human"]) == [False, True]


def test_author_of_a_finding_does_not_adjudicate_it(study, diff_executor):
    diff_executor.get_added_lines = lambda candidate, task_name: ["# quality: 36 none", "# person: 20 high"]
    adjudicators = [ADJUDICATOR, SECOND_ADJUDICATOR]
    study.update_review_settings(adjudicators=adjudicators, scripted=[*LABELLERS, *adjudicators])
    service = api.review(study.run_until_human_review().answer_pending_reviews().path)
    revisable_kinds = {
        item.work_item.kind for name in adjudicators for item in service.review_queue.get_items(name).values()
    }
    assert revisable_kinds == {"adjudication"}  # an adjudicated check is closed

    service.unmask_stage()
    adjudications = study.tournament.get_records("adjudication")
    assert adjudications
    for adjudication in adjudications:
        review_authors = [
            parent.get_parent("judge") for parent in adjudication.parents if parent.type == "review"
        ]
        assert adjudication.get_parent("judge") not in review_authors


def test_non_synthetic_study_uses_no_scripted_answers(study):
    study.answer_pending_reviews(LABELLERS).update_settings(synthetic=False)
    assert capture_problem_code(api.review, study.path) == "review.scripted"
    assert capture_problem_code(study.admit_and_freeze) == "review.scripted"

    study.update_review_settings(scripted=[])
    assert "8 for First Labeller" in study.next_step.reason  # the scripted labels are ignored
    service = api.review(study.path)
    assert capture_problem_code(service.script, LABELLERS[0], answer_as_human_reviewer) == "review.scripted"
    study.admit_and_freeze()
    assert api.run(study.path).action == "review"
    assert not study.tournament.get_records("holdout")


@pytest.mark.parametrize(
    ("review_settings", "expected_message"),
    [
        ({"adjudicators": ["First Labeller"], "scripted": []}, "may not both label and adjudicate"),
        ({"judges": {"one": {"seat": "primary", "route": "first"}}}, "needs a second judge"),
        ({"judges": {"one": {"seat": "primary", "route": "frist"}}}, "`frist` is not a route"),
        ({"judges": {"one": {"seat": "primary", "route": "first", "prompt": "no.md"}}}, "file not found"),
        ({"maintainers": ["Maintainer A"]}, "reports.acceptance"),
        ({"scripted": ["Nobody"]}, "Nobody is not among"),
    ],
)
def test_freeze_rejects_invalid_review_settings(study, review_settings, expected_message):
    with pytest.raises(InputError, match=expected_message):
        study.update_review_settings(**review_settings).admit_and_freeze()


def test_scored_stage_is_unmasked_before_the_next_is_assigned(tmp_path, provider, diff_executor):
    banks = [{"stage": stage, "count": 4} for stage in ("qualification", "screening", "final")]
    study = ReviewedStudyDirectory(tmp_path / "study", provider.url, banks)
    study.update_settings(scope="tournament").run_until_human_review()
    reviews = study.tournament.get_records("review")
    review_counts_by_role = Counter(review.get_parent("judge").fields["seat"] for review in reviews)
    assert review_counts_by_role == {"primary": 8, "second": 2}

    study.answer_pending_reviews()
    assert api.run(study.path).action == "unmask"
    assert study.get_grade_causes("final") == []
    assert api.review(study.path).unmask_stage() == "screening"
    assert api.run(study.path).stage == "final"
    assert study.complete_review() == "final"
    unmaskings = study.seal_and_verify().tournament.get_records("unmasking")
    assert [unmasking.fields["stage"] for unmasking in unmaskings] == ["screening", "final"]
