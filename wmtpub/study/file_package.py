"""Packaging of files by allowlist, without Git history, escaping symlinks or secrets (§5.1)."""

import io
import json
import os
import stat
import tarfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from wmtpub import limits
from wmtpub.bundle import secret_scanner
from wmtpub.errors import EvidenceError, InputError, Location, Problem, ProblemCode
from wmtpub.util.digests import compute_sha256
from wmtpub.util.yaml_loader import FILE_TOO_LARGE

PROHIBITED_FILE = ProblemCode(
    "package.prohibited", "Remove the path, or replace the symlink with a copy of its target.", "5.1"
)
PACKAGE_FILE_CHANGED = ProblemCode("package.changed", "Restore the file, and run the command again.", "5.3")

CREDENTIAL_FILE_NAMES = (".env", ".env.local", ".env.production", ".netrc", ".git-credentials", ".pypirc")
_IGNORED_PATTERNS = (".git", ".DS_Store", "._*", "Thumbs.db", "__pycache__", ".pytest_cache", "*~", ".*.swp")
_EXECUTABLE_FILE_MODE = 0o755
_REGULAR_FILE_MODE = 0o644


@dataclass(frozen=True)
class PackageFile:
    """A file's path, with the digest, size and mode that it had when it was packaged."""

    path: Path
    sha256: str
    size: int
    mode: int

    def read_bytes(self) -> bytes:
        """Return the file's content. Raises `InputError` if it has changed since it was packaged."""
        content = self.path.read_bytes()
        if (digest := compute_sha256(content)) != self.sha256:
            cause = f"the file has changed since it was loaded: expected SHA-256 {self.sha256}, got {digest}"
            raise InputError(PACKAGE_FILE_CHANGED.create_problem(Location(str(self.path)), cause))
        return content


type FilePackage = dict[str, PackageFile]  # by relative POSIX path


def _walk_paths(path: Path) -> Iterator[Path]:
    if any(fnmatchcase(path.name, pattern) for pattern in _IGNORED_PATTERNS) or not os.path.lexists(path):
        return
    if path.is_dir() and not path.is_symlink():
        for child_path in sorted(path.iterdir()):
            yield from _walk_paths(child_path)
    else:
        yield path


def find_secrets(content: bytes, name: str, allowed_digests: Collection[str]) -> list[Problem]:
    """Return a problem for each secret in `content`, the file `name`, that is not in `allowed_digests`."""
    if Path(name).name in CREDENTIAL_FILE_NAMES:
        digest = compute_sha256(content)
        if digest not in allowed_digests:
            cause = f"the file name indicates a credential file; its digest is {digest}"
            return [secret_scanner.SECRET_DETECTED.create_problem(Location(name), cause)]
    # Findings of local paths are dropped, because a task's paths are inside its container.
    problems = secret_scanner.scan_bytes(content, name, allowed_digests)
    return [problem for problem in problems if problem.code == secret_scanner.SECRET_DETECTED.name]


def collect_package(
    directory: Path, allowlist: Iterable[str], allowed_digests: Collection[str] = ()
) -> FilePackage:
    """Package the files and subdirectories of `directory` that `allowlist` lists.

    Raises `InputError` for a special file or a symlink that points outside its `allowlist` entry, and
    `EvidenceError` for a secret whose digest is not in `allowed_digests`.
    """
    package: FilePackage = {}
    path_problems: list[Problem] = []
    secret_problems: list[Problem] = []
    total_bytes = 0
    for entry in allowlist:
        for path in _walk_paths(directory / entry):
            if not path.is_file() or not path.resolve().is_relative_to(directory.resolve() / entry):
                cause = f"expected a regular file, or a symlink to one inside {entry}"
                path_problems.append(PROHIBITED_FILE.create_problem(Location(str(path)), cause))
                continue
            file_stat = path.stat()
            total_bytes += file_stat.st_size
            if total_bytes > limits.MAX_PACKAGE_BYTES:
                cause = (
                    f"package too large: expected at most {limits.MAX_PACKAGE_BYTES:,} bytes, "
                    f"got at least {total_bytes:,}"
                )
                raise InputError(FILE_TOO_LARGE.create_problem(Location(str(directory)), cause))
            content = path.read_bytes()
            secret_problems += find_secrets(content, str(path), allowed_digests)
            mode = _EXECUTABLE_FILE_MODE if file_stat.st_mode & stat.S_IXUSR else _REGULAR_FILE_MODE
            name = path.relative_to(directory).as_posix()
            package[name] = PackageFile(path.absolute(), compute_sha256(content), len(content), mode)
    if path_problems:
        raise InputError(path_problems + secret_problems)
    if secret_problems:
        raise EvidenceError(secret_problems)
    return package


def select_subdirectory(package: FilePackage, subdirectory: str) -> FilePackage:
    """Return the files of `package` under `subdirectory`, with names relative to it."""
    prefix = subdirectory + "/"
    return {name.removeprefix(prefix): file for name, file in package.items() if name.startswith(prefix)}


def compute_json_digest(*values: object) -> str:
    """Return the SHA-256 of `values` as a JSON array with sorted keys."""
    return compute_sha256(json.dumps(values, sort_keys=True).encode())


def list_package_entries(package: FilePackage) -> list[tuple[str, str, int]]:
    """Return the name, digest and mode of each file of `package`, sorted by name."""
    return [(name, file.sha256, file.mode) for name, file in sorted(package.items())]


def build_tar_archive(package: FilePackage) -> io.BytesIO:
    """Return a reproducible tar archive of `package`."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, file in sorted(package.items()):
            member = tarfile.TarInfo(name)
            member.size = file.size
            member.mode = file.mode
            archive.addfile(member, io.BytesIO(file.read_bytes()))
    buffer.seek(0)
    return buffer
