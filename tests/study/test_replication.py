"""Studies that re-execute a published bundle (§13.3)."""

import yaml

from tests.support.studies import APPROVAL, StudyDirectory
from wmtpub import api
from wmtpub.study.replication import create_replication_study


def test_replication_freeze_lists_the_differences_from_the_bundle(tmp_path, fake_executor):
    task_settings = {"*": {"public": True, "public_evaluator": True}, "mum-final-3": {"public": False}}
    original_study = StudyDirectory(tmp_path / "original", tasks=task_settings, seed=3)
    (original_study.path / "tasks/mum-final-2/tests/test.sh").chmod(0o755)
    api.run(original_study.admit_and_freeze().path)
    bundle = original_study.seal_and_verify()
    study_path, missing_task_ids = create_replication_study(bundle.path, tmp_path / "replication")
    assert missing_task_ids == ["private-task-001"]

    config = yaml.safe_load(study_path.read_text()) | {"budget": 9, "synthetic": True}
    assert config["routes"]["new"]["key_env"] == "KEY_FOR_127_0_0_1"
    config["candidates"] = original_study.data["candidates"]
    _, final_bank = config["banks"]
    final_bank["tasks"].remove("private-task-001")
    del config["tasks"]["private-task-001"]
    for route in config["routes"].values():
        route["approval"] = APPROVAL
    config["routes"]["new"]["resolved_model"] = "new-2"
    study_path.write_text(yaml.safe_dump(config))
    (study_path.parent / "tasks/mum-final-1/tests/test.sh").write_text("# stricter\n")

    api.admit(study_path)
    (tournament_record,) = api.freeze(study_path).tournament.get_records("tournament")
    assert tournament_record.fields["follows"] == {
        "bundle": bundle.identity,
        "differences": [
            "bank 2: tasks is 2, and was 3",
            'route new: resolved_model is "new-2", and was "new"',
            "tasks left out: 1",
            "tasks with another evaluator: 1",
        ],
    }


def test_replication_declares_a_known_harness_as_a_recipe(tmp_path, fake_executor):
    original_study = StudyDirectory(tmp_path / "original", names=("codex", "custom")).admit_and_freeze()
    api.run(original_study.path)
    study_path, _ = create_replication_study(original_study.seal_and_verify().path, tmp_path / "replication")
    candidates = yaml.safe_load(study_path.read_text())["candidates"]
    assert candidates["codex"]["agent"] == {"recipe": "codex"}
    assert candidates["custom"]["agent"] == {"command": "the agent's command", "harness": "custom"}
