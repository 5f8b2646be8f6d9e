import gzip
import io
import shutil
import stat
import tarfile
import zipfile
from itertools import product
from pathlib import Path

import pytest

from wmtpub import api, limits
from wmtpub.bundle.archives import open_archive
from wmtpub.errors import InputError, WmtpubError

FILES = {"a.txt": b"one\r\n", "data/b.txt": b"two" * 5000}
APPLE_DOUBLE_MAGIC = b"\0\5\x16\7"
ZIP_UNIX_MODE_SHIFT = 16


def extract_files(archive_path):
    with open_archive(archive_path) as directory:
        files = {
            path.relative_to(directory).as_posix(): path.read_bytes()
            for path in directory.rglob("*")
            if path.is_file()
        }
    assert not directory.exists()
    return files


def get_extraction_error_code(archive_path):
    with pytest.raises(WmtpubError) as exception_info:
        extract_files(archive_path)
    return exception_info.value.problems[0].code


def write_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def write_tar(path, *names_and_types):
    with tarfile.open(path, "w") as archive:
        for name, member_type in names_and_types:
            member = tarfile.TarInfo(name)
            member.type = member_type
            member.linkname = "a"
            archive.addfile(member, io.BytesIO())
    return path


@pytest.fixture
def input_directory(tmp_path):
    for name, content in FILES.items():
        path = tmp_path / "input" / "1.0" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / "input"


@pytest.fixture(params=list(product(["zip", "tar", "gztar", "bztar", "xztar"], ["", "1.0"])), ids=str)
def archive_path(request, input_directory, tmp_path):
    """An archive of `FILES` in each format, with and without a top-level directory."""
    archive_format, archive_root = request.param
    return Path(shutil.make_archive(tmp_path / "archive", archive_format, input_directory / archive_root))


def test_open_archive_extracts_each_format(archive_path):
    assert extract_files(archive_path) == FILES


def test_open_archive_rejects_truncated_archive(archive_path):
    archive_path.write_bytes(archive_path.read_bytes()[: archive_path.stat().st_size // 2])
    assert get_extraction_error_code(archive_path) == "archive.unreadable"


def test_open_archive_normalizes_backslashes(tmp_path):
    files = {"1.0\\" + name.replace("/", "\\"): content for name, content in FILES.items()}
    assert extract_files(write_zip(tmp_path / "a.zip", files)) == FILES


def test_open_archive_skips_apple_double_files(tmp_path):
    files = {f"1.0/{name}": content for name, content in FILES.items()}
    files["__MACOSX/1.0/._a.txt"] = APPLE_DOUBLE_MAGIC
    assert extract_files(write_zip(tmp_path / "a.zip", files)) == FILES


@pytest.mark.parametrize("name_template", ["../x", "a/../../x", "{tmp_path}/x", "C:/x", "a\\..\\..\\x"])
def test_open_archive_rejects_path_traversal(tmp_path, name_template):
    name = name_template.format(tmp_path=tmp_path)
    assert get_extraction_error_code(write_zip(tmp_path / "a.zip", {name: b""})) == "archive.unsafe"
    assert (
        get_extraction_error_code(write_tar(tmp_path / "a.tar", (name, tarfile.REGTYPE))) == "archive.unsafe"
    )
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    "second_member",
    [
        ("b", tarfile.SYMTYPE),
        ("b", tarfile.LNKTYPE),
        ("b", tarfile.FIFOTYPE),
        ("./a", tarfile.REGTYPE),
        ("a/b", tarfile.REGTYPE),
    ],
)
def test_open_archive_rejects_links_special_files_and_conflicting_paths(tmp_path, second_member):
    archive_path = write_tar(tmp_path / "a.tar", ("a", tarfile.REGTYPE), second_member)
    assert get_extraction_error_code(archive_path) == "archive.unsafe"


def test_open_archive_rejects_symlink_in_zip(tmp_path):
    symlink = zipfile.ZipInfo("a")
    symlink.external_attr = stat.S_IFLNK << ZIP_UNIX_MODE_SHIFT
    assert get_extraction_error_code(write_zip(tmp_path / "a.zip", {symlink: b"b"})) == "archive.unsafe"


def test_open_archive_rejects_members_after_tar_end_marker(tmp_path):
    archive_path = write_tar(tmp_path / "a.tar", ("a", tarfile.REGTYPE))
    header_and_end_marker = archive_path.read_bytes()[: 3 * tarfile.BLOCKSIZE]
    archive_path.write_bytes(header_and_end_marker * 2)
    assert get_extraction_error_code(archive_path) == "archive.unreadable"


@pytest.mark.parametrize(
    "files",
    [{"a": bytes(3 * limits.MIB)}, dict.fromkeys("abc", b""), {"a/" * 40 + "b": b""}],
    ids=["size", "member-count", "depth"],
)
def test_open_archive_enforces_limits(tmp_path, monkeypatch, files):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_BYTES", 2 * limits.MIB)
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 2)
    assert get_extraction_error_code(write_zip(tmp_path / "a.zip", files)) == "archive.too-large"


def test_open_archive_counts_extended_headers_towards_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_BYTES", 2 * limits.MIB)
    header = tarfile.TarInfo("a")
    header.type = tarfile.GNUTYPE_LONGNAME
    header.size = 3 * limits.MIB
    (tmp_path / "a.tgz").write_bytes(gzip.compress(header.tobuf(tarfile.GNU_FORMAT) + bytes(header.size)))
    assert get_extraction_error_code(tmp_path / "a.tgz") == "archive.too-large"


@pytest.mark.parametrize("content", [b"", b"<html>404</html>", b"PK\x03\x04", b"BZh9 invalid"])
def test_open_archive_rejects_other_file_formats(tmp_path, content):
    (tmp_path / "a.zip").write_bytes(content)
    assert get_extraction_error_code(tmp_path / "a.zip") == "archive.unreadable"


def test_verify_counts_directories_towards_archive_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_BYTES", limits.MIB)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for index in range(20):
            archive.addfile(tarfile.TarInfo(f"directory{index}" + "/a" * 30), io.BytesIO())
    with pytest.raises(InputError, match=r"archive\.too-large"):
        api.verify(tmp_path / "a.tgz")


def test_verify_rejects_zip_compression_with_unbounded_reads(tmp_path):
    archive_path = write_zip(tmp_path / "a.zip", {"a": b""}, zipfile.ZIP_BZIP2)
    with pytest.raises(InputError, match="expected stored or deflated, got method 12"):
        api.verify(archive_path)


def test_verify_rejects_tar_with_too_many_global_attributes(tmp_path):
    global_headers = {f"key{index}": "x" for index in range(1000)}
    with tarfile.open(tmp_path / "a.tar", "w", pax_headers=global_headers) as archive:
        archive.addfile(tarfile.TarInfo("a"), io.BytesIO())
    with pytest.raises(InputError, match="too many attributes"):
        api.verify(tmp_path / "a.tar")
