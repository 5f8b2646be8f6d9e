"""Admission, freezes, and the detection of changes after a freeze."""

from functools import partial
from unittest import mock

import pytest

from tests.support.studies import APPROVAL, StudyDirectory
from tests.support.timestamp_authority import (
    create_timestamp_authority,
    create_timestamp_response,
    serve_post_requests,
)
from wmtpub import api
from wmtpub.bundle import timestamps
from wmtpub.core.protocol.rows import get_row_key
from wmtpub.errors import InputError
from wmtpub.model.user_files import StudyRouteDict
from wmtpub.study.journal import read_records

pytestmark = pytest.mark.usefixtures("fake_executor")

QUALIFICATION_BANK_INDEX = 0
FINAL_BANK_INDEX = 1


def assert_freeze_rejected(directory, expected_message, **options):
    record_count = len(read_records(directory.path))
    with pytest.raises(InputError, match=expected_message):
        api.freeze(directory.path, **options)
    assert len(read_records(directory.path)) == record_count


def create_route_edit(**changes):
    return lambda directory: directory.data["routes"]["new"].update(changes)


def create_bank_edit(bank_index, **changes):
    return lambda directory: directory.data["banks"][bank_index].update(changes)


def duplicate_final_bank(directory):
    _qualification_bank, final_bank = directory.data["banks"]
    directory.data["banks"].append(final_bank)


def create_task_edit(file_name, text):
    return lambda directory: (directory.path / "tasks/mum-final-1" / file_name).write_text(text)


def test_freeze_assigns_rows_in_seeded_order(tmp_path):
    directory = StudyDirectory(tmp_path).admit_and_freeze()
    tournament = directory.tournament
    schedule = tournament.build_schedule("qualification") + tournament.build_schedule("final")
    assert [get_row_key(record) for record in tournament.get_records("assignment")] == schedule


def test_freeze_is_idempotent_after_a_change_to_unbound_keys(tmp_path):
    directory = StudyDirectory(tmp_path).admit_and_freeze()
    tournament = directory.tournament

    second_result = api.freeze(directory.update_settings(title="Renamed", budget=5).path)
    assert not second_result.is_new
    assert second_result.digest == tournament.find_freeze("confirmatory").digest


def test_freeze_records_every_route_key_except_url_key_env_and_approval(tmp_path):
    directory = StudyDirectory(tmp_path)
    route = directory.data["routes"]["new"]
    text_keys = (
        "resolved_model",
        "account_class",
        "region",
        "publisher",
        "reasoning",
        "fallback",
        "data_policy",
    )
    route |= {key: key for key in text_keys}
    route |= {"key_env": "KEY", "context_limit": 1000, "recoveries": 1, "scripted": True}
    assert route.keys() == StudyRouteDict.__required_keys__ | StudyRouteDict.__optional_keys__

    tournament = directory.update_settings().admit_and_freeze().tournament
    expected_fields = {key: route[key] for key in route.keys() - {"url", "key_env", "approval"}}
    expected_fields |= {"id": "new", "host": "127.0.0.1"}
    assert tournament.candidates["new"].get_parent("route").fields == expected_fields


def test_freeze_requires_a_current_passing_admission(tmp_path, fake_executor):
    directory = StudyDirectory(tmp_path)
    assert_freeze_rejected(directory, "mum-final-3 has not been admitted")
    api.admit(directory.path)
    (tmp_path / "tasks/mum-final-2/tests/test.sh").write_text("vacuous")
    assert_freeze_rejected(directory, "mum-final-2 has changed since it was admitted")
    fake_executor.admitted_tasks.clear()
    api.admit(directory.path)
    api.admit(directory.path)
    assert fake_executor.admitted_tasks == ["mum-final-2"]
    assert_freeze_rejected(directory, "mum-final-2 failed base")


def test_admit_reuses_a_failed_result_after_an_edit_is_reverted(tmp_path, fake_executor):
    directory = StudyDirectory(tmp_path)
    for text in ("vacuous", "fixed", "vacuous", "vacuous"):
        (tmp_path / "tasks/mum-final-2/tests/test.sh").write_text(text)
        api.admit(directory.path)
    assert fake_executor.admitted_tasks.count("mum-final-2") == 2
    assert_freeze_rejected(directory, "mum-final-2 failed base")


def test_admit_does_not_cache_an_executor_error(tmp_path, fake_executor):
    directory = StudyDirectory(tmp_path)
    with mock.patch.object(fake_executor, "admit_task", side_effect=OSError), pytest.raises(OSError):
        api.admit(directory.path)
    assert [result.is_cached for result in api.admit(directory.path)] == [False] * 4


def test_freeze_distinguishes_an_evaluator_change_from_a_brief_change(tmp_path):
    directory = StudyDirectory(tmp_path).admit_and_freeze()
    (tmp_path / "tasks/mum-final-2/tests/test.sh").write_text("stricter")
    assert_freeze_rejected(directory, r"study\.evaluator-changed")
    (tmp_path / "tasks/mum-final-2/instruction.md").write_text("Another brief.")
    assert_freeze_rejected(directory, r"study\.changed")


@pytest.mark.parametrize(
    ("apply_edit", "expected_message"),
    [
        (lambda directory: directory.data["routes"]["new"].pop("approval"), "`new` has no `approval`"),
        (create_route_edit(approval=APPROVAL | {"tier": "public"}), "expected confidential, got public"),
        (
            create_route_edit(approval=APPROVAL | {"expires": "2021-01-01"}),
            r"routes\.new\.approval.*expired on 2021-01-01",
        ),
        (
            create_route_edit(approval=APPROVAL | {"covers": ["caching"]}),
            "does not cover training-use, retention",
        ),
        (create_route_edit(prices={"input": 1}), "expected `input` and `output` prices, got input"),
        (lambda directory: directory.data.pop("budget"), "has no `budget`"),
        (lambda directory: directory.data["candidates"]["new"].pop("agent"), "`new` has no agent"),
        (
            create_bank_edit(QUALIFICATION_BANK_INDEX, candidates=["old"]),
            "no qualification bank includes new",
        ),
        (create_bank_edit(FINAL_BANK_INDEX, count=4), r"expected 4 \(`count`\), got 3"),
        (create_bank_edit(FINAL_BANK_INDEX, tasks="mum-*", count=4), "mum-qualification-1, or a task with"),
        (
            create_bank_edit(FINAL_BANK_INDEX, candidates="finalists"),
            r"banks\[1\].*no screening stage supplies",
        ),
        (duplicate_final_bank, "two final banks assign the same row"),
    ],
)
def test_freeze_rejects_a_plan_that_cannot_run_or_verify(tmp_path, apply_edit, expected_message):
    directory = StudyDirectory(tmp_path)
    api.admit(directory.path)
    apply_edit(directory)
    assert_freeze_rejected(directory.update_settings(), expected_message)


@pytest.mark.parametrize(
    ("apply_edit", "expected_message"),
    [
        (lambda directory: directory.update_settings(seed=2), "`seed`: expected 0, got 2"),
        (
            lambda directory: directory.update_settings(execution={"limits": {"seconds": 9}}),
            r"`execution\.limits`: expected unset, got",
        ),
        (
            create_route_edit(model="other"),
            '`new` differs from the freeze in `model`: expected "new", got "other"',
        ),
        (create_route_edit(url="https://localhost/v1"), "in `host`"),
        (
            lambda directory: directory.data["candidates"]["new"]["agent"].update(command="x"),
            r"configuration\.harness",
        ),
        (create_task_edit("instruction.md", "Hint"), r"digests\.brief"),
        (create_task_edit("tests/test.sh", "x"), r"digests\.evaluator"),
    ],
)
def test_change_after_the_freeze_prevents_scored_attempts(
    tmp_path, fake_executor, apply_edit, expected_message
):
    directory = StudyDirectory(tmp_path).admit_and_freeze()
    apply_edit(directory)
    assert_freeze_rejected(directory.update_settings(), expected_message)
    with pytest.raises(InputError, match=expected_message):
        api.run(directory.path)
    assert not [task_name for _, task_name in fake_executor.attempts if "final" in task_name]


def test_freeze_again_is_allowed_only_before_scored_attempts(tmp_path, fake_executor):
    directory = StudyDirectory(tmp_path).admit_and_freeze()
    first_digest = directory.tournament.find_freeze("confirmatory").digest
    fake_executor.get_state = lambda model, task_name: "refusal" if model == "new" else "completed"
    step = api.run(directory.path)
    assert step.action == "refreeze"
    assert step.reason.startswith("new (refusal) did not qualify")

    fake_executor.get_state = lambda model, task_name: "completed"
    assert api.freeze(directory.path, again=True).digest != first_digest
    assert api.run(directory.path).action == "seal"
    assert_freeze_rejected(directory, r"study\.under-way", again=True)


def test_freeze_timestamp_covers_the_published_digest(tmp_path):
    directory = StudyDirectory(tmp_path)
    root_certificate = create_timestamp_authority(tmp_path / "authority")
    api.admit(directory.path)
    with serve_post_requests(lambda _: b"down") as url:
        assert_freeze_rejected(directory, "no time stamp", timestamp=url)
    with serve_post_requests(partial(create_timestamp_response, root_certificate.parent)) as url:
        freeze = api.freeze(directory.path, timestamp=url)
        (record,) = directory.tournament.get_records("timestamp")
        certified_time = timestamps.verify_timestamp(
            freeze.digest, record.fields["response"], root_certificate
        )
        assert certified_time.date().isoformat() <= record.get_parent("freeze").fields["at"]
        api.run(directory.path)
        assert_freeze_rejected(directory, "cannot prove that the freeze preceded them", timestamp=url)

    bundle_path = directory.seal_and_verify().path
    assert api.verify(bundle_path, freeze=freeze.digest, tsa_roots=root_certificate)
    assert not api.verify(bundle_path, tsa_roots=create_timestamp_authority(tmp_path / "another"))


def test_freeze_keeps_the_task_ids_of_a_study_for_another_harness(tmp_path):
    text = "title: T\ncandidates: [a, b]\nbanks: [{tasks: [x, y], repetitions: 2}]"
    (tmp_path / "study.yaml").write_text(text)
    tournament = api.freeze(tmp_path).tournament
    assert list(tournament.tasks) == ["x", "y"]
    assert len(tournament.rows) == 8
    with pytest.raises(InputError, match=r"study\.run-elsewhere"):
        api.run(tmp_path)
