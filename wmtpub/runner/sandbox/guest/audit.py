"""Static checks of a task's image: that hidden files are absent, and that the fix is not already there."""

import ast
import builtins
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress

from . import state

_LEAST_LINES, _LEAST_LENGTH, _LEAKED_SHARE = 3, 12, 0.8
_LARGEST_SOURCE = 1 << 20


def exposed(hidden: list[tuple[str, int, str]]) -> Iterator[str]:
    """Copies of hidden files, each given as its name, size and digest."""
    names, sizes = {digest: name for name, _, digest in hidden}, {size for _, size, _ in hidden}
    for path, status in state.walk(["/"]):
        if stat.S_ISREG(status.st_mode) and status.st_size in sizes:
            digest = hashlib.sha256(state.read(path)).hexdigest()
            if digest in names:
                yield f"{names[digest]} is in the agent's image, at {path}"


def _bare(line: str) -> str:
    return re.sub(r"^[\s#/*;-]+|\s+", "", line)


def _bound(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(name := getattr(node, "name", None), str):
            names.add(name)
    return names


def _lost_imports(path: str, added: list[str]) -> Iterator[str]:
    """Names that a Python file uses and never binds, and that the oracle imports."""
    imported = set()
    for line in added:
        with suppress(SyntaxError, ValueError):
            imported |= _bound(ast.parse(line)) if line.startswith(("import ", "from ")) else set()
    with suppress(OSError, SyntaxError, ValueError):
        tree = ast.parse(state.read(path))
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        if "*" not in (bound := _bound(tree) | set(dir(builtins))):
            yield from (
                f"{path} uses `{name}` without its import" for name in sorted(imported & used - bound)
            )


def flaws(oracle: str) -> Iterator[str]:
    """What mining a task from a merged change leaves behind: a lost import, or the fix as dead code."""
    added: dict[str, list[str]] = {}
    removed, path = set(), ""
    for line in oracle.splitlines():
        if line.startswith("+++ "):
            path = line[6:].rstrip("\t")
        elif line.startswith("+"):
            added.setdefault(path, []).append(line[1:])
        elif line.startswith("-"):
            removed.add(_bare(line[1:]))
    for path, lines in added.items():
        if path.endswith(".py"):
            yield from _lost_imports(path, lines)

    fix = {_bare(line) for lines in added.values() for line in lines} - removed
    fix = {line for line in fix if len(line) >= _LEAST_LENGTH}
    if len(fix) >= _LEAST_LINES:
        for path, status in state.walk(sorted(set(os.listdir()) - {".git"})):
            if stat.S_ISREG(status.st_mode) and status.st_size <= _LARGEST_SOURCE:
                found = fix & set(map(_bare, state.read(path).decode(errors="replace").splitlines()))
                if len(found) >= _LEAKED_SHARE * len(fix):
                    yield f"{path} already holds {len(found)} of the oracle's {len(fix)} new lines"
