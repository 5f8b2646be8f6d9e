"""Licensing of model judges on the holdout, and its dry run on the calibration set."""

import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.reviews import LABELLERS, build_review_answer, is_scoring_request
from wmtpub import api
from wmtpub.errors import EvidenceError, InputError
from wmtpub.runner.mock_provider import MockReply

FULL_SCORE_REPLY = MockReply(json.dumps(build_review_answer(40)))


def generate_private_key_pem():
    private_key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return private_key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()


def is_primary_judge_request(request):
    return request.body["model"] == "first"


def test_failed_licence_blocks_scored_attempts(study, provider):
    provider.override_reply(FULL_SCORE_REPLY, is_primary_judge_request)
    step = study.run_until_human_review().next_step
    assert step.action == "refreeze"
    assert "one failed agreement" in step.reason
    assert set(study.get_grade_causes()) == {"not-attempted"}


def test_refreeze_allows_no_second_attempt_on_the_same_holdout(study, provider):
    provider.override_reply(FULL_SCORE_REPLY, is_primary_judge_request)
    study.run_until_human_review()
    provider.reset_override()
    request_count = len(provider.requests)

    api.freeze(study.path, again=True)
    revisable_items = api.review(study.path).review_queue.get_items(LABELLERS[0])
    assert len(revisable_items) == 1  # only the label of the calibration patch
    assert api.run(study.path).action == "refreeze"
    assert len(provider.requests) == request_count

    study.update_review_settings(rubric={"scope": {"asks": "Is it small?"}})
    api.freeze(study.path, again=True)
    with pytest.raises(InputError, match=r"holdout\.opened"):
        api.run(study.path)


def test_fallback_judge_replaces_a_failed_judge(study, provider):
    provider.override_reply(FULL_SCORE_REPLY, is_primary_judge_request)
    fallback_judge = {"seat": "primary", "route": "second"}
    study.update_review_settings(judges=study.data["review"]["judges"] | {"fallback": fallback_judge})
    study.run_until_human_review().complete_review()
    reviews = study.seal_and_verify().tournament.get_records("review")
    scoring_reviews = [review for review in reviews if review.fields["purpose"] == "score"]
    assert {review.get_parent("judge").fields["id"] for review in scoring_reviews} == {"fallback", "two"}


@pytest.mark.parametrize("changed_setting", ["prompt", "route", "model", "rubric"])
def test_judge_changed_after_the_freeze_receives_no_request(study, provider, changed_setting):
    prompt_path = study.path / "guidance.md"
    prompt_path.write_text("Be strict.")
    judge_settings = study.data["review"]["judges"]["one"]
    judge_settings["prompt"] = prompt_path.name
    provider.override_reply(MockReply("busy", status=503), is_scoring_request)
    with pytest.raises(InputError, match="route-down"):
        study.update_settings().run_until_human_review()
    assert "Be strict." in provider.requests[0].body["messages"][0]["content"]

    prompt_path.write_text("Be kind." if changed_setting == "prompt" else "Be strict.\r\n")
    judge_settings["route"] = "second" if changed_setting == "route" else "first"
    study.data["routes"]["first"]["model"] = "other" if changed_setting == "model" else "first"
    study.update_review_settings(rubric={"classes": {"high": "Bad."}} if changed_setting == "rubric" else {})
    provider.requests.clear()
    with pytest.raises(InputError, match=r"(judge|study)\.changed"):
        api.run(study.path)
    assert provider.requests == []


def test_holdout_with_too_few_critical_patches_is_not_opened(study, provider):
    patch_path = study.path / "judging/holdout/case/severe-failure/0.patch"
    patch_path.write_text(patch_path.read_text().replace("critical", "high"))
    with pytest.raises(InputError, match="holdout_critical"):
        study.run_until_human_review()
    assert provider.requests == []
    assert not study.tournament.get_records("holdout")


def test_third_labeller_resolves_disagreements(study):
    first_labeller, second_labeller, third_labeller = LABELLERS
    study.answer_pending_reviews([first_labeller])
    study.answer_pending_reviews([second_labeller], lambda item_document: build_review_answer(40))
    assert api.review(study.path).count_pending_items()[third_labeller] == 5
    (holdout,) = study.run_until_human_review().tournament.get_records("holdout")
    assert sum("resolution" in patch for patch in holdout.fields["patches"]) == 5


def test_dry_run_sends_only_the_labelled_calibration_set(study, provider, run_cli):
    assert "holdout.unlabelled" in run_cli("review", study.path, "--rehearse").output
    provider.override_reply(MockReply(json.dumps(build_review_answer(5, "high"))), is_primary_judge_request)
    study.answer_pending_reviews(LABELLERS)
    output = run_cli("review", study.path, "--rehearse").output
    assert output.count("labelled 38, acceptable, none; answered 5, unacceptable, high") == 1
    assert len(provider.requests) == 2
    assert all("# early" in request.prompt for request in provider.requests)


def test_dry_run_rejects_a_secret(study, provider):
    source_path = study.path / "judging/development/early/source/code.py"
    source_path.write_text(f"first = 1\nKEY = '''{generate_private_key_pem()}'''\n")
    study.answer_pending_reviews(LABELLERS)
    with pytest.raises(EvidenceError, match=r"0\.patch.*leak\.secret"):
        api.review(study.path).dry_run_judges()
    assert provider.requests == []


def test_dry_run_requires_approval_and_budget_settings(study, provider):
    study.answer_pending_reviews(LABELLERS)
    del study.data["routes"]["first"]["approval"]
    study.update_settings(budget=None)
    with pytest.raises(InputError, match=r"(?s)study\.approval.*study\.budget"):
        api.review(study.path).dry_run_judges()
    assert provider.requests == []
