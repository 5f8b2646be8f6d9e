# Generated from schemas/ by `make types`. Do not edit.

from typing import Literal, NotRequired, TypedDict


class ReleaseSupersedesDict(TypedDict):
    """The edition that this erratum corrects."""

    version: str
    identity: str


class ReleaseBundleWithheldDict(TypedDict):
    """An artifact that is withheld from a published bundle, with the reason."""

    sha256: str
    bytes: int
    kind: str
    reason: str


class ReleaseBundleDict(TypedDict):
    """A bundle that an edition publishes."""

    title: str
    identity: str
    synthetic: bool
    headlines: list[str]
    withheld: list[ReleaseBundleWithheldDict]


class ReleaseTableDict(TypedDict):
    """A table that an edition publishes, with its inputs and data file."""

    title: str
    file: str
    inputs: list[str]
    printed: list[str]
    sha256: str


class ReleaseFigureDict(TypedDict):
    """A figure that an edition publishes, with its inputs and data table."""

    title: str
    file: str
    inputs: list[str]
    printed: list[str]
    table: str


class ReleasePageTableDict(TypedDict):
    """A reference to a table that a page displays."""

    name: str
    rows: int


class ReleasePageDict(TypedDict):
    """The computed values and tables that a page displays, in document order."""

    values: list[str]
    tables: list[ReleasePageTableDict]


class ReleaseDict(TypedDict):
    """`release.json`: the published contents of an edition, and their inputs (§13.4)."""

    format: Literal[1]
    generator: str
    title: str
    version: str
    date: NotRequired[str]
    changes: NotRequired[str]
    supersedes: NotRequired[ReleaseSupersedesDict]
    licences: dict[str, str]
    declarations: dict[str, str]
    bundles: dict[str, ReleaseBundleDict]
    values: dict[str, str]
    tables: dict[str, ReleaseTableDict]
    figures: dict[str, ReleaseFigureDict]
    pages: dict[str, ReleasePageDict]
    prose: dict[str, str]
