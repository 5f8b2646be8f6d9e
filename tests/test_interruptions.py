"""A command that is killed or fills the disk leaves existing output intact, and no partial output."""

import os
import random
import shutil
import signal
import subprocess
import sys
from itertools import count

import pytest

from tests.support.corpus import load_entry
from tests.support.editions import read_directory_files, write_bundle, write_site
from wmtpub import api

COMMAND_NAMES = ["import", "seal", "build-site", "release"]
RANDOM_KILL_COUNT = int(os.environ.get("WMTPUB_KILLS", 6))
DISK_BLOCK_BYTES = 4096
FREE_SPACE_GROWTH_FACTOR = 1.6  # applied after each failure for lack of space

# Runs a command, and sends itself SIGKILL just before write `kill_write_number` under `root_directory`.
# A process that is not killed prints the number of writes.
SELF_KILLING_PROGRAM = """
import atexit, os, signal, sys
from wmtpub.cli import main

kill_write_number = int(sys.argv.pop(1))
root_directory = sys.argv.pop(1)
write_events = []

def record_write(event, arguments):
    is_write = event in ("os.mkdir", "os.rename", "shutil.rmtree")
    if event == "open":
        _path, _mode, flags = arguments
        is_write = bool(flags & (os.O_WRONLY | os.O_RDWR))
    if is_write and root_directory in str(arguments[0]):
        write_events.append(event)
        if len(write_events) == kill_write_number:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(record_write)
atexit.register(lambda: print(len(write_events)))
main()
"""


class InterruptibleCommand:
    """The command `command_name`, with its inputs in `input_directory`.

    The command writes under `root_directory`, which already contains an earlier command's output.
    """

    def __init__(self, command_name, input_directory, root_directory):
        old_bundle = write_bundle(input_directory / "earlier", candidate_names=("a", "b"))
        new_bundle = write_bundle(input_directory / "later", score_difference=5, candidate_names=("a", "b"))
        self.root_directory = root_directory
        self.output_directory = root_directory / "new"
        if command_name == "build-site":
            api.build_site(old_bundle, out=self.output_directory)
            arguments = [new_bundle, "--out", self.output_directory]
        elif command_name == "release":
            api.release(
                write_site(input_directory / "old-site", old_bundle), version="old", out=root_directory
            )
            site_directory = write_site(input_directory / "new-site", new_bundle)
            arguments = [site_directory, "--version", "new", "--out", root_directory]
        else:
            shutil.copytree(old_bundle, root_directory / "old")
            load_entry("studies", "dc70851", "finished").extract(input_directory)
            source_name = "study" if command_name == "seal" else "later.csv"
            arguments = [input_directory / source_name, "--out", self.output_directory]
        self.arguments = [command_name, *map(str, arguments)]
        self._backup_directory = shutil.copytree(root_directory, input_directory / "backup")
        self.initial_files = self.read_visible_files()

    def read_visible_files(self):
        """Return the content of each output file by path, excluding hidden staging directories."""
        files = read_directory_files(self.root_directory)
        return {name: content for name, content in files.items() if not name.startswith(".")}

    def restore_initial_files(self):
        """Undo every write of the command."""
        for path in self.root_directory.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        shutil.copytree(self._backup_directory, self.root_directory, dirs_exist_ok=True)

    def run_process(self, kill_write_number=0):
        """Run the command, and kill it before write `kill_write_number` (0 disables the kill)."""
        command = [sys.executable, "-c", SELF_KILLING_PROGRAM, str(kill_write_number), self.root_directory]
        return subprocess.run([*command, *self.arguments], capture_output=True, text=True)


@pytest.mark.live
@pytest.mark.parametrize("command_name", COMMAND_NAMES)
def test_killed_command_leaves_initial_or_final_output(tmp_path, run_cli, command_name):
    command = InterruptibleCommand(command_name, tmp_path, tmp_path / "disk")
    *_, write_count_text = command.run_process().stdout.split()
    write_count = int(write_count_text)
    initial_files = command.initial_files
    final_files = command.read_visible_files()
    assert final_files != initial_files
    # `release` updates the index of editions last.
    unindexed_files = final_files | {"index.html": initial_files.get("index.html")}
    random_write_numbers = random.Random(0).sample(
        range(1, write_count + 1), min(RANDOM_KILL_COUNT, write_count)
    )
    # The last 5 writes include the renames that commit the output.
    final_write_numbers = range(write_count - 4, write_count + 1)
    for kill_write_number in sorted({*random_write_numbers, *final_write_numbers}):
        command.restore_initial_files()
        assert command.run_process(kill_write_number).returncode == -signal.SIGKILL
        if command_name == "build-site" and not command.output_directory.exists():
            # The command was killed between the two renames that swap the sites.
            (previous_site,) = command.root_directory.glob(".new.old-*")
            previous_site.rename(command.output_directory)
        files = command.read_visible_files()
        assert files in (initial_files, final_files, unindexed_files), (
            f"write {kill_write_number} of {write_count}"
        )
        if files == initial_files:
            assert run_cli(*command.arguments).exit_code == 0
            assert command.read_visible_files() == final_files


@pytest.fixture
def small_disk(tmp_path):
    """The mount point of an empty 16 MiB file system."""
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", mount_point]).returncode:
        skip_reason = "mounting a tmpfs requires root"
        if os.environ.get("CI"):
            pytest.fail(skip_reason)
        pytest.skip(skip_reason)
    yield mount_point
    subprocess.run(["umount", mount_point], check=True)


@pytest.mark.live
@pytest.mark.parametrize("command_name", COMMAND_NAMES)
def test_full_disk_leaves_no_partial_output(tmp_path, small_disk, run_cli, command_name):
    command = InterruptibleCommand(command_name, tmp_path, small_disk)
    initial_files = read_directory_files(small_disk)
    padding_path = small_disk / ".padding"
    for failure_count in count():
        free_bytes = DISK_BLOCK_BYTES * int(FREE_SPACE_GROWTH_FACTOR**failure_count - 1)
        padding_path.write_bytes(bytes(shutil.disk_usage(small_disk).free - free_bytes))
        result = run_cli(*command.arguments)
        padding_path.unlink()
        if result.exit_code == 0:
            break
        assert result.exit_code == 2, result.stderr
        assert "No space left" in result.stderr
        assert read_directory_files(small_disk) == initial_files
    assert failure_count > 2
    written_files = command.read_visible_files()
    command.restore_initial_files()
    assert run_cli(*command.arguments).exit_code == 0
    assert command.read_visible_files() == written_files
