"""The workspace: a repository with one commit and no remote (§5.2)."""

import json
import os
import shutil
import stat
import subprocess
from typing import Any

from . import state
from .frames import HOME, KIT, WORKER
from .paths import matches

LOGS = ("/logs/agent", "/logs/artifacts", "/logs/verifier")

# Changes are measured against this copy, so nothing that an agent writes in `.git` steers the supervisor.
_BASE = f"{state.PRIVATE}/base.git"
_WRITABLE = f"{state.PRIVATE}/writable.json"
_DROPPINGS = b"__pycache__/\n*.pyc\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n"
# An image keeps sizes and times but not inodes. Without these, Git would read every file again.
_CONFIG = b"[core]\nrepositoryformatversion = 0\nfilemode = true\ncheckStat = minimal\ntrustctime = false\n"
_IN_ONE_PACK = ("-c", "core.bigFileThreshold=1", "-c", "core.compression=1")
_SETTINGS = {
    "safe.directory": "*",
    "core.quotePath": "false",
    "core.fsync": "none",
    "maintenance.auto": "false",
    "user.name": "worker",
    "user.email": "worker@sandbox.invalid",
}
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_DATE": "2000-01-01T00:00:00Z",
    "GIT_COMMITTER_DATE": "2000-01-01T00:00:00Z",
}


def git(*arguments: str, data: bytes = b"", folder: str = _BASE) -> bytes:
    settings = [word for key, value in _SETTINGS.items() for word in ("-c", f"{key}={value}")]
    command = [f"{KIT}/bin/git", *settings, f"--git-dir={folder}", "--work-tree=.", *arguments]
    return subprocess.run(command, input=data, env=_ENVIRONMENT, capture_output=True, check=True).stdout


def _names(listed: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listed.split(b"\0") if name]


def _commit_base() -> None:
    """Files that the old history tracked stay tracked, even where `.gitignore` names them."""
    known = _names(git("ls-files", "-z", folder=".git")) if os.path.isfile(".git/index") else []
    for path in [path for path, _ in state.walk(["."]) if path.endswith("/.git")]:
        state.remove(path)
    os.makedirs(state.PRIVATE, mode=0o700, exist_ok=True)
    git("init", "--quiet", "--template=", "--initial-branch=main")
    state.put(f"{_BASE}/config", _CONFIG)
    state.put(f"{_BASE}/info/exclude", _DROPPINGS)
    state.put(f"{_BASE}/info/attributes", b"* !diff\n")  # or a `.gitattributes` could hide code from review
    kept = [os.fsencode(path) for path in known if os.path.isfile(path) or os.path.islink(path)]
    git(*_IN_ONE_PACK, "update-index", "--add", "-z", "--stdin", data=b"\0".join(kept))
    git(*_IN_ONE_PACK, "add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message=Base")
    shutil.copytree(_BASE, ".git")


def prepare(job: dict[str, Any]) -> None:
    """Turn a task's image into the one that every attempt starts from."""
    uid, workdir = job["uid"], job["workdir"]
    for path, _ in list(state.walk([workdir])):
        if matches(os.path.relpath(path), job["prohibited"]):
            state.remove(path)
    _commit_base()
    if not shutil.which("git"):
        os.symlink(f"{KIT}/bin/git", "/usr/bin/git")
    for name, line in (("passwd", f"{WORKER}::{HOME}:/bin/bash"), ("group", "")):
        with open(f"/etc/{name}", "a") as file:
            file.write(f"worker:x:{WORKER}:{line}\n")
    for folder in (HOME, "/logs"):
        state.remove(folder)
    for folder in (f"{HOME}/tmp", *LOGS, *job["writable"]):
        os.makedirs(folder, exist_ok=True)
    state.put(f"{HOME}/.gitconfig", b"[user]\nname = worker\nemail = worker@sandbox.invalid\n")
    for path, status in state.walk([workdir, HOME, *LOGS, *job["writable"]]):
        os.lchown(path, uid, uid)
        if not stat.S_ISLNK(status.st_mode) and matches(os.path.relpath(path), job["protected"]):
            os.chmod(path, status.st_mode & ~0o222)

    roots: list[str] = []
    for path, status in state.walk(["/"]):
        open_to_worker = status.st_uid == uid or (status.st_mode & 0o002 and not stat.S_ISLNK(status.st_mode))
        if open_to_worker and not state.within(path, roots):
            roots.append(path)
    state.put(_WRITABLE, json.dumps(roots).encode())


def tracked() -> list[str]:
    return _names(git("ls-files", "-z"))


def writable() -> list[str]:
    """Every place where the worker can write."""
    return list(json.loads(state.read(_WRITABLE)))


def changes() -> tuple[list[str], bytes]:
    """The paths that differ from the base commit, and the patch."""
    while nested := [n for n in _names(git("ls-files", "-z", "-o", "--exclude-standard")) if n.endswith("/")]:
        for folder in nested:  # Git would leave out the files of a repository inside this one
            state.remove(folder + ".git")
    git("add", "--all")
    diff = ("diff", "--cached", "--no-renames")
    return _names(git(*diff, "--name-only", "-z")), git(*diff, "--binary", "--full-index")


def touched(patch: bytes) -> list[str]:
    return [line.split("\t", 2)[2] for line in _names(git("apply", "--numstat", "-z", data=patch))]


def apply(patch: bytes, paths: list[str], uid: int, *options: str) -> None:
    """Apply the parts of a patch that change `paths`."""
    skipped = set(touched(patch)) - set(paths)
    literal = ["".join("\\" + c if c in "*?[\\" else c for c in path) for path in skipped]
    git("apply", "--whitespace=nowarn", *options, *(f"--exclude={path}" for path in literal), data=patch)
    for path in paths:
        while path:
            if os.path.lexists(path):
                os.lchown(path, uid, uid)
            path = os.path.dirname(path)
