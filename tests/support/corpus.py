"""Read the compatibility corpus: `tests/corpus/RELEASE/KIND/{index.json,NAME.tar.xz}`."""

import json
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

CORPUS_DIRECTORY = Path(__file__).parent.parent / "corpus"

type CorpusKind = Literal["bundles", "editions", "imports", "studies"]


@dataclass(frozen=True)
class CorpusEntry:
    """The entry `name` that `release` wrote to the file `archive`, with its `metadata` from `index.json`."""

    release: str
    name: str
    archive: Path
    metadata: dict[str, Any]

    @property
    def identity(self) -> str:
        """The identity that `index.json` records for the archived bundle, edition or finished study."""
        return self.metadata["identity"]

    def __str__(self) -> str:
        return f"{self.release}/{self.name}"

    def extract(self, directory: Path) -> Path:
        """Extract the archive into `directory`.

        Return the archive's top-level directory, or `directory` if it has several top-level members.
        """
        with tarfile.open(self.archive) as archive:
            archive.extractall(directory, filter="data")
            top_level_names = {Path(name).parts[0] for name in archive.getnames() if name != "."}
        return directory / top_level_names.pop() if len(top_level_names) == 1 else directory


def load_entries(kind: CorpusKind) -> list[CorpusEntry]:
    """Return the entries of `kind` from every release. Raise `FileNotFoundError` if no entry exists."""
    entries = []
    for index_path in sorted(CORPUS_DIRECTORY.glob(f"*/{kind}/index.json")):
        release = index_path.parent.parent.name
        for name, metadata in json.loads(index_path.read_bytes()).items():
            entries.append(CorpusEntry(release, name, index_path.with_name(f"{name}.tar.xz"), metadata))
    if not entries:
        raise FileNotFoundError(f"no corpus entries in {CORPUS_DIRECTORY}/*/{kind}/index.json")
    return entries


def load_entry(kind: CorpusKind, release: str, name: str) -> CorpusEntry:
    """Return the entry `name` of `kind` that `release` wrote. Raise `KeyError` for an unknown entry."""
    entries_by_release_and_name = {(entry.release, entry.name): entry for entry in load_entries(kind)}
    return entries_by_release_and_name[release, name]
