"""Every input yields a result or a coded problem. `python -m tests.fuzz` tries many more inputs."""

import pytest

from tests.fuzz.mutators import mutate_bytes
from tests.fuzz.targets import TARGET_BUILDERS, FuzzWorkspace, is_input_accepted

SLOW_TARGET_NAMES = ("studies", "sites", "plans")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return FuzzWorkspace(tmp_path_factory.mktemp("fuzz"))


@pytest.mark.parametrize("target_name", TARGET_BUILDERS)
def test_reader_raises_only_coded_problems_on_mutated_input(workspace, target_name):
    target = TARGET_BUILDERS[target_name](workspace)
    for seed in target.seeds:
        target.read_input(seed)
    input_count = 12 if target_name in SLOW_TARGET_NAMES else 40
    inputs = [mutate_bytes(target.seeds[index % len(target.seeds)], index) for index in range(input_count)]
    accepted_count = sum(is_input_accepted(target, content) for content in inputs)
    assert accepted_count < input_count
