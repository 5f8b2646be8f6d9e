"""Atomic writes: a file or directory appears under its name complete or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wmtpub.errors import InputError, Location, ProblemCode

OUTPUT_EXISTS = ProblemCode(
    "output.exists", "Specify a path that does not exist, or remove the existing path."
)


def check_target_absent(target_path: Path) -> None:
    """Raise `InputError` if `target_path` exists."""
    if os.path.lexists(target_path):
        cause = "the output path already exists, and is never overwritten"
        raise InputError(OUTPUT_EXISTS.create_problem(Location(str(target_path)), cause))


def _build_hidden_sibling(target_path: Path, purpose: str) -> Path:
    return target_path.with_name(f".{target_path.name}.{purpose}-{secrets.token_hex(4)}")


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def stage_path(target_path: Path) -> Iterator[Path]:
    """Yield an unused path beside `target_path`, and rename it to `target_path` if the block succeeds.

    The block creates a file or a directory there. An existing file at `target_path` is replaced.
    """
    staging_path = _build_hidden_sibling(target_path, "partial")
    try:
        yield staging_path
        staging_path.replace(target_path)
    finally:
        _remove_path(staging_path)


@contextmanager
def stage_directory(target_path: Path) -> Iterator[Path]:
    """Yield an empty directory that becomes `target_path`, a new path, if the block succeeds."""
    check_target_absent(target_path)
    target_path.parent.mkdir(parents=True, exist_ok=True)
    with stage_path(target_path) as staging_directory:
        staging_directory.mkdir()
        yield staging_directory
        check_target_absent(target_path)


@contextmanager
def replace_directory(target_path: Path, marker_name: str) -> Iterator[Path]:
    """Yield an empty directory that replaces `target_path` if the block succeeds.

    The swap takes two renames. If a process was killed between them, this first restores the backup, which it
    identifies by the file `marker_name` that it contains.
    """
    for marker_path in target_path.parent.glob(f".{glob.escape(target_path.name)}.old-*/{marker_name}"):
        if not target_path.exists():
            marker_path.parent.rename(target_path)
    target_path.parent.mkdir(parents=True, exist_ok=True)
    backup_directory = _build_hidden_sibling(target_path, "old")
    try:
        with stage_path(target_path) as staging_directory:
            staging_directory.mkdir()
            yield staging_directory
            if target_path.exists():
                target_path.rename(backup_directory)
    finally:
        if backup_directory.exists() and not target_path.exists():
            backup_directory.rename(target_path)
        _remove_path(backup_directory)


def write_file_atomically(path: Path, data: bytes) -> None:
    """Atomically and durably replace the file at `path` with `data`, readable by its owner only."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with (
            stage_path(path) as staging_path,
            open(staging_path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream,
        ):
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    directory_descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory_descriptor)
    finally:
        os.close(directory_descriptor)
