"""Which systems are one candidate, and what each candidate is called."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from wmtpub.errors import InputError, Location, ProblemCode
from wmtpub.importers.model import System
from wmtpub.util.text import escape_unprintable, format_truncated_list

UNKNOWN_CANDIDATE = ProblemCode("import.unknown-candidate", "Use a name that the import prints.")

_STAMP = re.compile(r"[\d_T:.-]{10,}|jobs?|runs?")


def _path(system: System) -> list[str]:
    """Where a system lies: the folders above its file, then the file."""
    return [escape_unprintable(part) for part in (*system.file.directory_parts, system.file.stem)]


def _folders_apart(systems: Sequence[System]) -> list[str] | None:
    """The one part of their paths that tells all the systems apart, if a person chose it."""
    for parts in zip(*[_path(system)[:-2] for system in systems], strict=False):
        if len(set(parts)) == len(systems) and not any(map(_STAMP.fullmatch, parts)):
            return list(parts)
    return None


def _paths_apart(systems: Sequence[System]) -> list[str]:
    """The shortest run of path parts that tells the systems apart. Those in one file are numbered."""
    paths = [_path(system) for system in systems]
    longest = max(map(len, paths))
    for length in range(1, longest + 1):
        for start in range(longest - length + 1):
            names = ["/".join(path[start : start + length]) for path in paths]
            if all(names) and len(set(names)) == len(names):
                return names
    return [str(number) for number in range(1, len(systems) + 1)]


def _default_ids(systems: Sequence[System]) -> dict[System, str]:
    ids = {system: system.label for system in systems}
    foldered = [system for system in systems if system.prefer_directory_name]
    if len(foldered) > 1 and (folders := _folders_apart(foldered)):
        ids |= dict(zip(foldered, folders, strict=True))
    alike = defaultdict(list)
    for system, name in ids.items():
        alike[name].append(system)
    taken = set(alike)
    for name, group in alike.items():
        for system, where in zip(group, _paths_apart(group), strict=True) if len(group) > 1 else ():
            ids[system] = f"{name[:240]}@{where[-240:]}"
            while ids[system] in taken:
                ids[system] += "+"
            taken.add(ids[system])
    return ids


class CandidateNameResolver:
    """Each system's candidate. `merges` is the plan's `candidates`; `expected` are a frozen plan's ids."""

    def __init__(
        self, systems: Sequence[System], merges: Mapping[str, Sequence[str]], expected: Iterable[str] = ()
    ) -> None:
        self._defaults = _default_ids(systems)
        self.candidate_ids = dict(self._defaults)
        for wanted in set(expected) - set(self.candidate_ids.values()) - set(merges):
            if len(matches := self._matching(wanted)) == 1:
                self.candidate_ids[matches[0]] = wanted
        claimed: dict[System, str] = {}
        for candidate, names in sorted(merges.items()):
            for name in names:
                place = Location("the plan", field=f"candidates.{candidate}")
                for system in self._matching(name) or self._refuse(name, place):
                    if claimed.setdefault(system, candidate) != candidate:
                        cause = f"{self._defaults[system]} is already part of {claimed[system]}"
                        raise InputError(UNKNOWN_CANDIDATE.create_problem(place, cause))
        self.candidate_ids |= claimed

    def _matching(self, name: str) -> list[System]:
        exact = [system for system, default in self._defaults.items() if default == name]
        wanted = f"/{name.strip('/')}/".casefold()
        return exact or [
            system
            for system, default in self._defaults.items()
            if name.casefold() in map(str.casefold, (default, system.label, *system.aliases))
            or wanted in f"/{'/'.join(_path(system))}/{system.file.base_name}/".casefold()
        ]

    def _refuse(self, name: str, place: Location) -> list[System]:
        known = sorted(set(self.candidate_ids.values()))
        close = difflib.get_close_matches(name, known, n=3)
        hint = (
            f"the nearest are {format_truncated_list(close)}"
            if close and len(known) > 8
            else f"there are {format_truncated_list(known, 8)}"
        )
        raise InputError(UNKNOWN_CANDIDATE.create_problem(place, f"no candidate is called {name}; {hint}"))

    def resolve_candidate(self, name: str, place: Location) -> str:
        """The candidate that a user means by its id, another name in the source, or its folder."""
        if name in self.candidate_ids.values():
            return name
        meant = sorted(
            {self.candidate_ids[system] for system in self._matching(name) or self._refuse(name, place)}
        )
        if len(meant) > 1:
            raise InputError(
                UNKNOWN_CANDIDATE.create_problem(
                    place, f"{name} could be any of {format_truncated_list(meant)}"
                )
            )
        return meant[0]
