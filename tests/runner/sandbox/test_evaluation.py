"""Parsing of the verifier's reward files."""

import pytest

from tests.support.live import copy_task_with_edits, load_example_task
from wmtpub.runner.sandbox.evaluation import read_rewards
from wmtpub.study.task_definition import load_task


@pytest.fixture(scope="module")
def task_without_groups(tmp_path_factory):
    return load_task(copy_task_with_edits(tmp_path_factory.mktemp("task"), {"task.toml": ""}))


@pytest.mark.parametrize(
    ("reward_files", "expected_fraction"),
    [
        ({"reward.txt": "1\n"}, 1),
        ({"reward.txt": "0.25"}, 0.25),
        ({"reward.json": '{"reward": 0.5, "seconds": 31}'}, 0.5),
        ({"reward.json": '{"a": 1, "b": 0}'}, 0.5),
        ({"reward.json": '{"tests": 12}', "reward.txt": "1"}, 1),
        ({"reward.json": '{"a": 1}', "reward.txt": "0"}, 0),
        ({"reward.json": '{"reward": 0.99}', "reward.txt": "0"}, 0),
    ],
)
def test_read_rewards_maps_harbor_rewards_to_default_group(
    task_without_groups, reward_files, expected_fraction
):
    assert read_rewards(task_without_groups, reward_files) == {"groups": {"reward": expected_fraction}}


@pytest.mark.parametrize(
    ("reward_files", "expected_reason"),
    [
        ({}, "no-reward"),
        ({"reward.txt": ""}, "unreadable-reward"),
        ({"reward.json": "[1]"}, "unreadable-reward"),
        ({"reward.json": '{"reward": "1"}'}, "unreadable-reward"),
        ({"reward.txt": "nan"}, "reward-out-of-range"),
        ({"reward.txt": "85"}, "reward-out-of-range"),
        ({"reward.json": '{"a": 1, "b": 7}'}, "reward-out-of-range"),
    ],
)
def test_read_rewards_rejects_invalid_reward(task_without_groups, reward_files, expected_reason):
    with pytest.raises(ValueError, match=expected_reason):
        read_rewards(task_without_groups, reward_files)


def test_read_rewards_requires_key_for_each_declared_group():
    with pytest.raises(ValueError, match="reward-lacks-key"):
        read_rewards(load_example_task(), {"reward.json": '{"merging": 1}'})


def test_read_rewards_maps_non_group_keys_to_evaluation_fields(tmp_path):
    task = load_task(
        copy_task_with_edits(tmp_path, {"task.toml": "[metadata.wmtpub]\nhistorical_defects = ['a', 'b']"})
    )
    fields = read_rewards(task, {"reward.json": '{"reward": 1, "build": 0, "a": 1, "b": 0}'})
    assert fields == {"groups": {"reward": 1}, "build": "fail", "recurred": ["b"]}
