"""The registry of importer corrections: changes after which the same sources import to different records.

To correct an importer, append a `Correction` and keep the previous behaviour behind one condition,
`if context.is_corrected(THE_CORRECTION)`. `verify --sources` can then repeat an earlier release's import
exactly, so it accepts only the records that the release would have written.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Correction:
    """One change in how sources are read.

    Attributes:
        name: A short identifier, which the verification report shows.
        release: The first release with the correction. A release's corrections are adjacent in the registry.
        formats: The formats whose bundles it can change, as those bundles' `source` records name them. It is
            empty for a correction that concerns every format.
        reason: One sentence for the report, on what earlier releases read incorrectly.
    """

    name: str
    release: str
    formats: tuple[str, ...]
    reason: str


# Append only, oldest first: stored bundles verify only while every earlier release's set can be rebuilt.
CORRECTIONS: tuple[Correction, ...] = ()


def iter_disabled_corrections(formats: Collection[str]) -> Iterator[frozenset[Correction]]:
    """Yield, newest release first, the corrections of `formats` that each earlier release lacked."""
    relevant_corrections = [
        correction
        for correction in CORRECTIONS
        if not correction.formats or any(name in formats for name in correction.formats)
    ]
    disabled_corrections: frozenset[Correction] = frozenset()
    for _, corrections in groupby(reversed(relevant_corrections), key=lambda correction: correction.release):
        disabled_corrections = disabled_corrections.union(corrections)
        yield disabled_corrections
