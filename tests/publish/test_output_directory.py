"""Tests of the atomic replacement of a built site."""

from pathlib import Path

import pytest

from wmtpub.errors import InputError
from wmtpub.publish import output_directory


def write_output(site_directory, **texts_by_name):
    output_directory.check_output_replaceable(site_directory)
    with output_directory.replace_output_directory(site_directory) as staging_directory:
        for name, text in texts_by_name.items():
            (staging_directory / name).write_text(text)


def test_replace_output_directory_removes_previous_build(tmp_path):
    write_output(tmp_path / "out", first="1")
    (tmp_path / "out" / ".DS_Store").touch()
    write_output(tmp_path / "out", second="2")
    assert sorted(path.name for path in tmp_path.rglob("*")) == [
        output_directory.SITE_MARKER_FILE,
        "out",
        "second",
    ]


def test_replace_output_directory_keeps_previous_build_on_interrupt(tmp_path):
    write_output(tmp_path / "out", page="old")
    with (
        pytest.raises(KeyboardInterrupt),
        output_directory.replace_output_directory(tmp_path / "out") as staging_directory,
    ):
        (staging_directory / "page").write_text("new")
        raise KeyboardInterrupt
    assert (tmp_path / "out" / "page").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_replace_output_directory_restores_previous_build_if_rename_fails(tmp_path, monkeypatch):
    write_output(tmp_path / "out", page="old")
    original_replace = Path.replace

    def fail_for_staging_directory(path, target_path):
        if path.name.startswith(".out.partial-"):
            raise OSError("no space")
        return original_replace(path, target_path)

    monkeypatch.setattr(Path, "replace", fail_for_staging_directory)
    with pytest.raises(OSError, match="no space"):
        write_output(tmp_path / "out", page="new")
    assert (tmp_path / "out" / "page").read_text() == "old"


def test_check_output_replaceable_rejects_path_not_created_by_wmtpub(tmp_path):
    (tmp_path / "unrelated.txt").write_text("user data")
    for output_path in (tmp_path, tmp_path / "unrelated.txt"):
        with pytest.raises(InputError, match="was not created by wmtpub"):
            write_output(output_path, page="new")
    assert (tmp_path / "unrelated.txt").read_text() == "user data"


@pytest.mark.parametrize("name", ["CNAME", ".git/HEAD"])
def test_check_output_replaceable_rejects_build_with_added_file(tmp_path, name):
    write_output(tmp_path / "out", page="old")
    added_path = tmp_path / "out" / name
    added_path.parent.mkdir(exist_ok=True)
    added_path.write_text("user data")
    with pytest.raises(InputError, match=name):
        write_output(tmp_path / "out", page="new")
    assert added_path.read_text() == "user data"


def test_replace_output_directory_preserves_symlink_to_empty_directory(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "out").symlink_to("real")
    write_output(tmp_path / "out", page="new")
    assert (tmp_path / "out").is_symlink()
    assert (tmp_path / "real" / "page").read_text() == "new"


def test_check_output_replaceable_rejects_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="working directory"):
        write_output(tmp_path, page="new")


def test_replace_output_directory_restores_backup_of_killed_build(tmp_path):
    site_directory = tmp_path / "out[1]"
    write_output(site_directory, page="old")
    site_directory.rename(tmp_path / ".out[1].old-0a1b2c3d")
    with pytest.raises(KeyboardInterrupt), output_directory.replace_output_directory(site_directory):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [site_directory]
    assert (site_directory / "page").read_text() == "old"
