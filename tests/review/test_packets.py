"""Writing offline packets, and importing their answers."""

import json

import pytest

from tests.support.reviews import LABELLERS, answer_as_human_reviewer, build_review_answer
from wmtpub import api

REVIEWER, _, RESOLVING_LABELLER = LABELLERS


@pytest.fixture
def packet_path(study, run_cli, tmp_path):
    path = tmp_path / "packet.json"
    assert run_cli("review", study.path, "--packet", REVIEWER, path).exit_code == 0
    return path


@pytest.fixture
def answers_document(packet_path):
    packet = json.loads(packet_path.read_text())
    entries = {
        item["id"]: {"answer": answer_as_human_reviewer(item["shown"]), "seconds": 60}
        for item in packet["items"]
    }
    return {"packet": packet["packet"], "items": entries}


@pytest.fixture
def import_answers(study, run_cli, tmp_path):
    def run_import(document, encoding="utf-8"):
        path = tmp_path / "answers.json"
        path.write_text(json.dumps(document), encoding)
        return run_cli("review", study.path, "--answers", path)

    return run_import


def test_import_is_idempotent(study, answers_document, import_answers):
    assert f"{REVIEWER}: 8 saved, 0 known" in import_answers(answers_document, "utf-16").output
    assert "0 saved, 8 known" in import_answers(answers_document).output
    assert api.review(study.path).count_pending_items()[REVIEWER] == 0


def test_import_skips_stale_answers(study, answers_document, import_answers):
    import_answers(answers_document)
    item_id = min(answers_document["items"])
    revised_document = answers_document | {
        "items": {item_id: {"answer": build_review_answer(1), "seconds": 70}}
    }
    assert "1 saved" in import_answers(revised_document).output
    for seconds in (12, 70):
        answers_document["items"][item_id]["seconds"] = seconds
        output = import_answers(answers_document).output
        assert "0 saved, 7 known" in output
        assert "are not later: 1." in output
    assert api.review(study.path).count_pending_items()[REVIEWER] == 0


def test_import_saves_nothing_if_one_answer_is_invalid(study, answers_document, import_answers):
    item_id = max(answers_document["items"])
    answers_document["items"][item_id]["answer"]["points"]["scope"] = 7
    result = import_answers(answers_document)
    assert result.exit_code == 2
    assert f"items.{item_id}): points.scope: expected at most 6, got 7" in result.output
    assert api.review(study.path).count_pending_items()[REVIEWER] == 8


def test_import_rejects_an_unknown_packet_token(answers_document, import_answers):
    assert "no reviewer of this study" in import_answers(answers_document | {"packet": "0" * 32}).output


def test_import_rejects_a_file_that_is_not_json(study, run_cli):
    result = run_cli("review", study.path, "--answers", study.path / "tasks/mum-final-1/task.toml")
    assert "not JSON" in result.output


def test_write_packet_does_not_overwrite_a_file(study, packet_path, run_cli):
    assert "output.exists" in run_cli("review", study.path, "--packet", REVIEWER, packet_path).output


@pytest.mark.parametrize(
    ("reviewer", "expected_message"),
    [("First", "expected one of First Labeller"), (RESOLVING_LABELLER, "has no unanswered items")],
)
def test_write_packet_rejects_a_reviewer_without_items(study, run_cli, tmp_path, reviewer, expected_message):
    assert expected_message in run_cli("review", study.path, "--packet", reviewer, tmp_path / "packet").output


def test_packet_omits_strata_set_names_and_the_link_token(study, packet_path):
    text = packet_path.read_text()
    assert "test-gaming" not in text
    assert "holdout" not in text
    assert api.review(study.path).review_queue.derive_token(REVIEWER) not in text
