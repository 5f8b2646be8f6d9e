"""What a sealed study publishes and withholds, and the encryption of its transcripts."""

import subprocess
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.support.studies import TRANSCRIPT_KEY, StudyDirectory
from wmtpub import api
from wmtpub.errors import InputError
from wmtpub.study import artifact_store
from wmtpub.study.sealing import seal_study

pytestmark = pytest.mark.usefixtures("fake_executor")


def create_finished_study(path, **settings):
    directory = StudyDirectory(path, **settings).admit_and_freeze()
    api.run(directory.path)
    return directory


def read_all_bytes(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())


def get_published_kinds(verified_bundle):
    artifacts = verified_bundle.tournament.get_records("artifact")
    return {artifact.fields["kind"] for artifact in artifacts if "withheld" not in artifact.fields}


def test_seal_publishes_no_task_text_by_default(tmp_path):
    task_settings = {
        "family": "mum-family",
        "incident": "mum-outage",
        "attributes": {"repository": "mum", "mum": 1},
    }
    verified_bundle = create_finished_study(tmp_path, tasks={"mum-final-*": task_settings}).seal_and_verify()
    assert b"mum" not in read_all_bytes(verified_bundle.path)
    assert get_published_kinds(verified_bundle) == set()
    assert len({task.fields["family"] for task in verified_bundle.tournament.get_records("task")}) == 2


def test_seal_withholds_the_evaluator_of_a_public_task(tmp_path):
    verified_bundle = create_finished_study(
        tmp_path, tasks={"mum-final-1": {"public": True}}
    ).seal_and_verify()
    assert get_published_kinds(verified_bundle) == {"brief", "patch"}
    bundle_bytes = read_all_bytes(verified_bundle.path)
    assert b"patches mum-final-1" in bundle_bytes
    for private_text in (b"final-2", b"hidden test ran", b"mum-mutant", b"mum-check"):
        assert private_text not in bundle_bytes


def test_seal_publishes_an_evaluator_only_while_it_is_public(tmp_path):
    directory = create_finished_study(tmp_path, tasks={"*": {"public": True, "public_evaluator": True}})
    verified_bundle = directory.seal_and_verify()
    assert get_published_kinds(verified_bundle) == {
        "brief",
        "patch",
        "task-folder",
        "admission-log",
        "test-log",
    }
    revoked_bundle = seal_study(directory.update_settings(tasks=None).study, tmp_path / "second")
    assert not (revoked_bundle.path / "data/artifacts").exists()
    assert "their names remain" in revoked_bundle.notes[-1]


def test_transcript_of_a_public_task_is_never_stored_in_plaintext(tmp_path):
    directory = create_finished_study(tmp_path, tasks={"*": {"public": True, "public_evaluator": True}})

    directory.seal_and_verify()

    assert b"mum transcript" not in read_all_bytes(tmp_path)


def test_seal_withholds_a_patch_that_contains_a_local_path(tmp_path, fake_executor, monkeypatch):
    run_attempt = fake_executor.run_attempt

    def run_leaking_attempt(*arguments):
        output = run_attempt(*arguments)
        output.files["patch"] += b" /home/" + b"somebody/notes"
        return output

    monkeypatch.setattr(fake_executor, "run_attempt", run_leaking_attempt)
    verified_bundle = create_finished_study(tmp_path, tasks={"*": {"public": True}}).seal_and_verify()
    assert get_published_kinds(verified_bundle) == {"brief"}


def compute_deletion_date():
    return datetime.now(UTC).date() + timedelta(days=90)


def find_transcript_directory(directory):
    store = artifact_store.ArtifactStore(directory.study)
    (transcript_directory,) = store.list_expired_transcripts(compute_deletion_date())
    return transcript_directory


def test_transcripts_expire_after_the_retention_period(tmp_path):
    directory = create_finished_study(tmp_path)

    assert find_transcript_directory(directory).name == compute_deletion_date().isoformat()
    assert artifact_store.ArtifactStore(directory.study).list_expired_transcripts(date.today()) == []


def test_transcript_decrypts_with_age(tmp_path):
    transcript_path = min(find_transcript_directory(create_finished_study(tmp_path)).iterdir())

    command = ["age", "--decrypt", "--identity", "-", transcript_path]
    process = subprocess.run(command, input=str(TRANSCRIPT_KEY).encode(), capture_output=True)

    assert process.stdout == b"mum transcript"


def test_deleting_transcripts_keeps_the_bundle_identity(tmp_path):
    directory = create_finished_study(tmp_path)
    first_bundle = directory.seal_and_verify()
    assert f"deleted on {compute_deletion_date()}".encode() in read_all_bytes(first_bundle.path)

    for path in find_transcript_directory(directory).iterdir():
        path.unlink()

    assert directory.seal_and_verify("second").identity == first_bundle.identity


def test_default_transcript_key_is_stored_privately(tmp_path, monkeypatch):
    key_path = tmp_path / "config/key"
    monkeypatch.setattr(artifact_store, "get_default_key_path", lambda: key_path)
    create_finished_study(tmp_path / "study", transcripts=None)
    assert key_path.stat().st_mode & 0o777 == 0o600
    assert b"AGE-SECRET-KEY" not in read_all_bytes(tmp_path / "study")


def test_run_rejects_an_invalid_recipient_before_any_attempt(tmp_path, fake_executor):
    with pytest.raises(InputError, match=r"study\.recipient") as exception_info:
        create_finished_study(tmp_path, transcripts={"recipients": [str(TRANSCRIPT_KEY)]})
    assert fake_executor.attempts == []
    assert str(TRANSCRIPT_KEY) not in str(exception_info.value)


def test_seal_rejects_an_unfinished_study(tmp_path):
    with pytest.raises(InputError, match="run 2 qualification rows"):
        StudyDirectory(tmp_path).admit_and_freeze().seal_and_verify()
