import errno
import os
import stat

import pytest

from wmtpub.errors import InputError
from wmtpub.util.atomic import check_target_absent, replace_directory, stage_directory, write_file_atomically

MARKER_NAME = "marker"


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def create_directory_with_marker(directory, marker_text):
    directory.mkdir()
    (directory / MARKER_NAME).write_text(marker_text)
    return directory


def test_check_target_absent_rejects_dangling_symlink(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "absent")
    with pytest.raises(InputError, match=r"output\.exists"):
        check_target_absent(tmp_path / "link")


def test_stage_directory_creates_target_only_after_block(tmp_path):
    target_directory = tmp_path / "parent/output"
    with stage_directory(target_directory) as staging_directory:
        (staging_directory / "file").write_text("content")
        assert not target_directory.exists()
    assert (target_directory / "file").read_text() == "content"
    assert list_names(target_directory.parent) == ["output"]


def test_stage_directory_removes_partial_output_on_error(tmp_path):
    with pytest.raises(KeyboardInterrupt), stage_directory(tmp_path / "output") as staging_directory:
        (staging_directory / "file").write_text("content")
        raise KeyboardInterrupt
    assert list_names(tmp_path) == []


def test_stage_directory_preserves_target_created_during_block(tmp_path):
    target_directory = tmp_path / "output"
    with pytest.raises(InputError, match=r"output\.exists"), stage_directory(target_directory):
        create_directory_with_marker(target_directory, "concurrent")
    assert (target_directory / MARKER_NAME).read_text() == "concurrent"
    assert list_names(tmp_path) == ["output"]


def test_replace_directory_replaces_all_content(tmp_path):
    target_directory = create_directory_with_marker(tmp_path / "output", "old")
    with replace_directory(target_directory, MARKER_NAME) as staging_directory:
        (staging_directory / "file").write_text("new")
    assert list_names(target_directory) == ["file"]
    assert list_names(tmp_path) == ["output"]


@pytest.mark.parametrize("existing_name", ["output", ".output.old-0000"], ids=["target", "backup"])
def test_replace_directory_leaves_previous_content_at_target_on_error(tmp_path, existing_name):
    create_directory_with_marker(tmp_path / existing_name, "old")
    with pytest.raises(KeyboardInterrupt), replace_directory(tmp_path / "output", MARKER_NAME):
        raise KeyboardInterrupt
    assert (tmp_path / "output" / MARKER_NAME).read_text() == "old"
    assert list_names(tmp_path) == ["output"]


def test_write_file_atomically_replaces_file_with_owner_only_permissions(tmp_path):
    path = tmp_path / "state/file"
    write_file_atomically(path, b"old")
    write_file_atomically(path, b"new")
    assert path.read_bytes() == b"new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    assert list_names(path.parent) == ["file"]


def test_write_file_atomically_preserves_old_content_when_disk_is_full(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "file"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError) as exception_info:
        write_file_atomically(path, b"new")
    assert (exception_info.value.errno, exception_info.value.filename) == (errno.ENOSPC, str(path))
    assert path.read_bytes() == b"old"
    assert list_names(tmp_path) == ["file"]
