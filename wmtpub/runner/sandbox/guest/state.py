"""Listings of a container's files, and snapshots of what changed."""

import io
import json
import os
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from .frames import AGENT, KIT

Listing = dict[str, os.stat_result]

PRIVATE = "/var/lib/wmtpub"  # root's alone
_NOT_OURS = {"/proc", "/sys", "/dev", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf", KIT, AGENT, PRIVATE}
_REMOVED = "removed.json"


def walk(roots: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each root and all below it, parents first. Links are not followed."""
    pending = list(roots)
    while pending:
        path = pending.pop()
        with suppress(OSError):  # a running agent moves files while they are listed
            if path not in _NOT_OURS:
                status = os.lstat(path)
                yield path, status
                if stat.S_ISDIR(status.st_mode):
                    pending += [os.path.join(path, name) for name in os.listdir(path)]


def within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def written(before: Listing, roots: Iterable[str]) -> Listing:
    """What is new or changed. No process can set a file's change time back."""
    return {
        path: status
        for path, status in walk(roots)
        if path not in before or before[path].st_ctime_ns != status.st_ctime_ns
    }


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def put(path: str, content: bytes, mode: int = 0o644) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, mode)


def read(path: str, most: int = -1) -> bytes:
    with open(path, "rb") as file:
        return file.read(most)


def pack(paths: Iterable[str]) -> bytes:
    """A tar archive of these paths as they are now. It also lists those that do not exist."""
    paths = sorted(paths)
    removed = json.dumps([path for path in paths if not os.path.lexists(path)]).encode()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        heading = tarfile.TarInfo(_REMOVED)
        heading.size = len(removed)
        archive.addfile(heading, io.BytesIO(removed))
        for path in paths:
            if os.path.islink(path) or os.path.isfile(path) or os.path.isdir(path):
                archive.inodes.clear()  # type: ignore[attr-defined]  # copies, not hard links
                archive.add(path, "files" + path, recursive=False)
    return buffer.getvalue()


def unpack(snapshot: bytes, wanted: Callable[[str, bool], bool]) -> bytes:
    """Restore each path for which `wanted(path, is_folder)` holds. Gives the snapshot that undoes this."""
    with tarfile.open(fileobj=io.BytesIO(snapshot)) as archive:
        heading, *rest = archive.getmembers()
        removed = [p for p in json.load(archive.extractfile(heading) or io.BytesIO()) if wanted(p, False)]
        members = {m.name.removeprefix("files") or "/": m for m in rest}
        members = {path: member for path, member in members.items() if wanted(path, member.isdir())}
        undo = pack([*removed, *members])
        for path in reversed(removed):
            remove(path)
        for path, member in members.items():
            if not (member.isdir() and os.path.isdir(path) and not os.path.islink(path)):
                remove(path)
            if member.issym():
                os.makedirs(os.path.dirname(path), exist_ok=True)
                os.symlink(member.linkname, path)
                continue
            if member.isdir():
                os.makedirs(path, exist_ok=True)
            else:
                put(path, (archive.extractfile(member) or io.BytesIO()).read())
            os.chown(path, member.uid, member.gid)
            os.chmod(path, member.mode)
            os.utime(path, (member.mtime, member.mtime))
    return undo
