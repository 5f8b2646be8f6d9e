"""The check of an edition's published values and tables against the catalogs of its bundles.

No template is rendered and no wording is compared, so an edition remains valid in later releases that change
titles, sentences or layout.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from wmtpub import limits
from wmtpub.catalog.entries import Catalog
from wmtpub.errors import EvidenceError, InputError, Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.release import ReleaseBundleWithheldDict, ReleaseDict, ReleasePageDict
from wmtpub.util.digests import compute_sha256
from wmtpub.util.text import format_truncated_list
from wmtpub.verify.bundle import Verified
from wmtpub.verify.catalog_comparison import find_csv_mismatch, find_html_table_mismatch, find_text_mismatch
from wmtpub.verify.edition_files import (
    DOWNLOAD_AGAIN_REMEDY,
    EDITION_FILE_TOO_LARGE,
    RELEASE_MANIFEST_FILE,
    read_edition_file,
)
from wmtpub.verify.html_extractor import extract_marked_values

HOME_PAGE_FILE = "index.html"

_MISMATCH_REMEDY = "Do not rely on this edition's pages. `wmtpub analyze` shows what its bundles support."
PUBLISHED_VALUE_MISMATCH = ProblemCode("edition.value", _MISMATCH_REMEDY, "13.4")
PUBLISHED_TABLE_MISMATCH = ProblemCode("edition.table", _MISMATCH_REMEDY, "13.4")
PAGE_MARKER_MISMATCH = ProblemCode(
    "edition.mark",
    "An edition's pages, and any custom template, must keep every `data-value` and `data-table` marker.",
    "13.4",
)
RELEASE_MANIFEST_MISMATCH = ProblemCode("edition.manifest", DOWNLOAD_AGAIN_REMEDY, "13.4")

_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_PARSER_MEMORY_PER_PAGE_BYTE = 50
_MAX_BUDGETED_PAGE_BYTES = limits.MAX_DOCUMENT_BYTES // 4  # a larger page does not raise the memory limit


@dataclass(frozen=True)
class PageMarkers:
    """The markers of one page: its elements with a `data-value` or `data-table` attribute.

    `values` contains the name and text of each value, and `tables` the name and rows of each table.
    """

    values: list[tuple[str, str]]
    tables: list[tuple[str, list[list[str]]]]  # the first row is the header

    def to_manifest_entry(self) -> ReleasePageDict:
        """Return the page's entry in `release.json`."""
        return {
            "values": [name for name, _ in self.values],
            "tables": [{"name": name, "rows": len(rows) - 1} for name, rows in self.tables],
        }


_NO_MARKERS = PageMarkers([], [])


class DerivedBundleEntryDict(TypedDict):
    """The fields of a bundle's entry in `release.json` that are derived from the bundle."""

    identity: str
    synthetic: bool
    headlines: list[str]
    withheld: list[ReleaseBundleWithheldDict]


def read_page_markers(edition_directory: Path, files: Iterable[str]) -> dict[str, PageMarkers]:
    """Return the markers of the HTML `files` in `edition_directory`, omitting pages without markers.

    Pages are parsed as a browser parses them, so a marker in a comment or a script is ignored. Raises
    InputError if a page exceeds the parser's limits, and EvidenceError if markers are nested.
    """
    page_files = sorted(file for file in files if file.lower().endswith(_HTML_SUFFIXES))
    page_paths = [edition_directory / file for file in page_files]
    page_sizes = [path.stat().st_size for path in page_paths]
    max_cpu_seconds = limits.MAX_PAGE_CPU_SECONDS + sum(page_sizes) // limits.MIB
    largest_page_size = min(max(page_sizes, default=0), _MAX_BUDGETED_PAGE_BYTES)
    max_memory_bytes = limits.MAX_PAGE_MEMORY_BYTES + _PARSER_MEMORY_PER_PAGE_BYTE * largest_page_size
    extracted_pages = extract_marked_values(page_paths, max_cpu_seconds, max_memory_bytes)
    markers_by_file = {}
    for file in page_files:
        try:
            extracted_page = next(extracted_pages)
        except StopIteration:
            cause = (
                f"parsing this page exceeds the limit of {max_cpu_seconds:,} CPU seconds or "
                f"{max_memory_bytes:,} bytes of memory"
            )
            raise InputError(EDITION_FILE_TOO_LARGE.create_problem(Location(file), cause)) from None
        if extracted_page is None:  # extracting the text of nested markers would take quadratic time
            cause = "a marked value or table is nested inside another"
            raise EvidenceError(PAGE_MARKER_MISMATCH.create_problem(Location(file), cause))
        values, tables = extracted_page
        if values or tables:
            markers_by_file[file] = PageMarkers(values, tables)
    return markers_by_file


def build_bundle_entry(verified_bundle: Verified, catalog: Catalog) -> DerivedBundleEntryDict:
    """Return the fields of `release.json` that are derived from `verified_bundle` and its `catalog`."""
    artifacts = (
        artifact.fields for artifact in verified_bundle.tournament.get_records(record_types.ARTIFACT)
    )
    return {
        "identity": verified_bundle.identity,
        "synthetic": verified_bundle.tournament.plan.synthetic,
        "headlines": catalog.headline_names,
        "withheld": [
            {
                "sha256": artifact["sha256"],
                "bytes": artifact["bytes"],
                "kind": artifact["kind"],
                "reason": artifact["withheld"],
            }
            for artifact in artifacts
            if artifact.get("withheld")
        ],
    }


def _list_marker_labels(page_entry: ReleasePageDict) -> list[str]:
    table_labels = [f"{table['name']} with {table['rows']} rows" for table in page_entry["tables"]]
    return [*page_entry["values"], *table_labels]


def _strip_fragment(reference: str) -> str:
    file, _, _ = reference.partition("#")
    return file


class EditionComparator:
    """Compares the edition in `directory`, and its `release_manifest`, with `catalogs` by bundle key."""

    def __init__(
        self, directory: Path, release_manifest: ReleaseDict, catalogs: Mapping[str, Catalog]
    ) -> None:
        self.directory = directory
        self.release_manifest = release_manifest
        self.values = {
            f"{key}/{name}": value
            for key, catalog in catalogs.items()
            for name, value in catalog.values.items()
        }
        self.tables = {
            f"{key}/{name}": table
            for key, catalog in catalogs.items()
            for name, table in catalog.tables.items()
        }
        self.required_value_names = [
            f"{key}/{name}"
            for key, catalog in catalogs.items()
            for name in (*catalog.headline_names, "registration")
        ]

    def _check_value(self, file: str, name: str, text: str) -> Iterator[Problem]:
        location = Location(file, field=name)
        value = self.values.get(name)
        if value is None:
            yield PUBLISHED_VALUE_MISMATCH.create_problem(location, f"no bundle has a value named {name}")
        elif cause := find_text_mismatch(text, value.raw_value, value.formatter):
            yield PUBLISHED_VALUE_MISMATCH.create_problem(location, cause)

    def _check_html_table(self, file: str, name: str, rows: list[list[str]]) -> Iterator[Problem]:
        location = Location(file, field=name)
        table = self.tables.get(name)
        if table is None:
            yield PUBLISHED_TABLE_MISMATCH.create_problem(location, f"no bundle has a table named {name}")
        elif mismatch := find_html_table_mismatch(rows, table):
            yield PUBLISHED_TABLE_MISMATCH.create_problem(location, mismatch.cause)

    def _check_marker_list(self, file: str, markers: PageMarkers) -> Iterator[Problem]:
        actual = _list_marker_labels(markers.to_manifest_entry())
        expected = _list_marker_labels(
            self.release_manifest["pages"].get(file, _NO_MARKERS.to_manifest_entry())
        )
        if actual == expected:
            return
        if missing_labels := Counter(expected) - Counter(actual):
            cause = (
                f"{RELEASE_MANIFEST_FILE} lists markers that the page lacks: "
                f"{format_truncated_list(missing_labels)}"
            )
        elif unlisted_labels := Counter(actual) - Counter(expected):
            cause = (
                f"{RELEASE_MANIFEST_FILE} does not list the markers {format_truncated_list(unlisted_labels)}"
            )
        else:
            index = next(index for index, label in enumerate(actual) if label != expected[index])
            cause = (
                f"the order of markers differs from {RELEASE_MANIFEST_FILE}: "
                f"expected {expected[index]}, got {actual[index]}"
            )
        yield PAGE_MARKER_MISMATCH.create_problem(Location(file), cause)

    def check_pages(self, pages: Mapping[str, PageMarkers]) -> Iterator[Problem]:
        """Yield a problem for each marker in `pages`, by file, that is wrong, missing or unlisted."""
        home_value_names = {name for name, _ in pages.get(HOME_PAGE_FILE, _NO_MARKERS).values}
        if missing_names := [name for name in self.required_value_names if name not in home_value_names]:
            cause = f"the home page does not show {format_truncated_list(missing_names)}"
            yield PAGE_MARKER_MISMATCH.create_problem(Location(HOME_PAGE_FILE), cause)
        for file in sorted(pages.keys() | self.release_manifest["pages"].keys()):
            markers = pages.get(file, _NO_MARKERS)
            for name, text in markers.values:
                yield from self._check_value(file, name, text)
            for name, rows in markers.tables:
                yield from self._check_html_table(file, name, rows)
            yield from self._check_marker_list(file, markers)

    def _check_csv_file(self, file: str, name: str) -> Iterator[Problem]:
        table = self.tables.get(name)
        if table is None:
            yield PUBLISHED_TABLE_MISMATCH.create_problem(
                Location(file), f"no bundle has a table named {name}"
            )
            return
        data = read_edition_file(self.directory, file)
        expected_digest = self.release_manifest["tables"][name]["sha256"]
        actual_digest = compute_sha256(data)
        if mismatch := find_csv_mismatch(data, table):
            yield PUBLISHED_TABLE_MISMATCH.create_problem(
                Location(file, mismatch.row_index + 1), mismatch.cause
            )
        elif actual_digest != expected_digest:
            cause = f"digest mismatch for {file}: expected {expected_digest}, got {actual_digest}"
            yield RELEASE_MANIFEST_MISMATCH.create_problem(Location(RELEASE_MANIFEST_FILE, field=name), cause)

    def _check_csv_files(self, files: Collection[str]) -> Iterator[Problem]:
        table_entries = self.release_manifest["tables"]
        name_by_file = {f"tables/{name}.csv": name for name in table_entries}
        for file in sorted(name_by_file.keys() | {file for file in files if file.startswith("tables/")}):
            name = name_by_file.get(file)
            if name is None:
                cause = f"{RELEASE_MANIFEST_FILE} does not list this table"
            elif file not in files:
                cause = f"{RELEASE_MANIFEST_FILE} lists this table, but the file is missing"
            elif table_entries[name]["file"] != file:
                cause = (
                    f"`file` in {RELEASE_MANIFEST_FILE}: expected {file}, got {table_entries[name]['file']}"
                )
            else:
                yield from self._check_csv_file(file, name)
                continue
            yield RELEASE_MANIFEST_MISMATCH.create_problem(Location(file), cause)

    def _check_referenced_files(self, files: Collection[str]) -> Iterator[Problem]:
        for entries in (self.release_manifest["tables"], self.release_manifest["figures"]):
            for name, entry in entries.items():
                referenced_files = [entry["file"], *map(_strip_fragment, entry["inputs"])]
                if missing_files := [file for file in referenced_files if file not in files]:
                    yield RELEASE_MANIFEST_MISMATCH.create_problem(
                        Location(RELEASE_MANIFEST_FILE, field=name),
                        f"missing referenced files: {format_truncated_list(missing_files)}",
                    )

    def check_published_content(
        self, files: Collection[str], pages: Mapping[str, PageMarkers]
    ) -> Iterator[Problem]:
        """Yield the problems of the manifest's values, of `pages`, and of the CSV files among `files`."""
        for name, text in self.release_manifest["values"].items():
            yield from self._check_value(RELEASE_MANIFEST_FILE, name, text)
        yield from self.check_pages(pages)
        yield from self._check_csv_files(files)
        yield from self._check_referenced_files(files)
