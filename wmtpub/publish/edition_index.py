"""The index page of a directory of editions. It is regenerated from their manifests on every release."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from wmtpub.errors import EvidenceError, Location, ProblemCode
from wmtpub.model.release import ReleaseDict
from wmtpub.util.resources import TEMPLATE_DIRECTORY
from wmtpub.util.text import format_truncated_list
from wmtpub.verify.edition_files import CHECKSUMS_FILE, RELEASE_MANIFEST_FILE, EditionChecksums

EDITION_INDEX_FILE = "index.html"

EARLIER_EDITION_CORRUPT = ProblemCode(
    "release.damaged", "Restore the corrupt edition, or move it out of the output directory.", "13.4"
)

_GENERATOR_META_TAG = b'<meta name="generator" content="wmtpub index of editions">'
_MAX_LISTED_NAMES = 8
# The sort order of version parts: a pre-release label, then the end of the version, then a number.
_LABEL_RANK, _END_RANK, _NUMBER_RANK = range(3)


@dataclass(frozen=True)
class EditionIndexEntry:
    """One edition in the index."""

    directory_name: str
    identity: str
    manifest: ReleaseDict

    @property
    def sort_key(self) -> tuple[tuple[int, int | str], ...]:
        """A key that orders by version, so that 1.10 follows 1.9, and 2.0 follows 2.0-rc1."""
        version_parts = re.findall(r"\d+|[a-z]+", self.manifest["version"].lower().removeprefix("v"))
        ranked_parts = [
            (_NUMBER_RANK, int(part)) if part.isdigit() else (_LABEL_RANK, part) for part in version_parts
        ]
        return (*ranked_parts, (_END_RANK, ""))


@dataclass(frozen=True)
class _IndexSection:
    """The template context of one edition."""

    entry: EditionIndexEntry
    headlines: Mapping[str, Sequence[str]]  # by bundle key
    previous_version: str | None
    changes: Sequence[str]
    errata: Sequence[EditionIndexEntry]


def list_editions(output_directory: Path) -> list[EditionIndexEntry]:
    """List the editions in `output_directory`.

    Raises `EvidenceError` if a manifest is corrupt, because the index would republish its content.
    """
    edition_directories = sorted(
        manifest_path.parent
        for manifest_path in output_directory.glob(f"[!.]*/{RELEASE_MANIFEST_FILE}")
        if manifest_path.with_name(CHECKSUMS_FILE).exists()
    )
    entries = []
    for directory in edition_directories:
        try:
            checksums = EditionChecksums(directory)
            manifest = checksums.load_release_manifest(strict=True)
        except EvidenceError as error:
            first_problem = error.problems[0]
            raise EvidenceError(
                EARLIER_EDITION_CORRUPT.create_problem(Location(str(directory)), str(first_problem))
            ) from None
        entries.append(EditionIndexEntry(directory.name, checksums.identity, manifest))
    return entries


def is_index_replaceable(index_path: Path) -> bool:
    """Return whether `index_path` is absent, or is a regular file that wmtpub generated."""
    if index_path.is_symlink():
        return False
    if not index_path.exists():
        return True
    return index_path.is_file() and _GENERATOR_META_TAG in index_path.read_bytes()


def _describe_mapping_changes(
    label: str, old_entries: Mapping[str, str], new_entries: Mapping[str, str]
) -> Iterator[str]:
    names_by_change = {
        "added": new_entries.keys() - old_entries.keys(),
        "removed": old_entries.keys() - new_entries.keys(),
        "changed": {
            name for name in old_entries.keys() & new_entries.keys() if old_entries[name] != new_entries[name]
        },
    }
    for change_kind, names in names_by_change.items():
        if names:
            yield f"{label} {change_kind}: {format_truncated_list(sorted(names), _MAX_LISTED_NAMES)}."


def _describe_value_changes(old_manifest: ReleaseDict, new_manifest: ReleaseDict) -> list[str]:
    """Describe the home page values that differ in `old_manifest` and `new_manifest`, headlines first."""
    headline_names = {
        f"{bundle_key}/{name}"
        for bundle_key, bundle in new_manifest["bundles"].items()
        for name in bundle["headlines"]
    }
    home_page = new_manifest["pages"].get(EDITION_INDEX_FILE)
    headline_changes = []
    value_changes = []
    for name in dict.fromkeys(home_page["values"] if home_page else ()):  # an ordered set
        old_text = old_manifest["values"].get(name)
        new_text = new_manifest["values"].get(name)
        if old_text is None or new_text is None or old_text == new_text:
            continue
        if name in headline_names:
            headline_changes.append(f"Finding {name} was: {old_text}")
        else:
            value_changes.append(f"{name}: from {old_text} to {new_text}.")
    return headline_changes + value_changes


def _get_bundle_identities(manifest: ReleaseDict) -> dict[str, str]:
    return {bundle_key: bundle["identity"] for bundle_key, bundle in manifest["bundles"].items()}


def _get_table_digests(manifest: ReleaseDict) -> dict[str, str]:
    return {name: table["sha256"] for name, table in manifest["tables"].items()}


def describe_edition_changes(old_manifest: ReleaseDict, new_manifest: ReleaseDict) -> list[str]:
    """Return a sentence for each difference between the manifests `old_manifest` and `new_manifest`."""
    return [
        *_describe_value_changes(old_manifest, new_manifest),
        *_describe_mapping_changes(
            "Bundles", _get_bundle_identities(old_manifest), _get_bundle_identities(new_manifest)
        ),
        *_describe_mapping_changes(
            "Tables", _get_table_digests(old_manifest), _get_table_digests(new_manifest)
        ),
        *_describe_mapping_changes("Pages of prose", old_manifest["prose"], new_manifest["prose"]),
        *_describe_mapping_changes(
            "Declarations", old_manifest["declarations"], new_manifest["declarations"]
        ),
        *_describe_mapping_changes("Licences", old_manifest["licences"], new_manifest["licences"]),
    ]


def _build_index_section(
    entry: EditionIndexEntry, previous_entry: EditionIndexEntry | None, entries: Sequence[EditionIndexEntry]
) -> _IndexSection:
    manifest = entry.manifest
    headlines = {
        bundle_key: [manifest["values"].get(f"{bundle_key}/{name}", "") for name in bundle["headlines"]]
        for bundle_key, bundle in manifest["bundles"].items()
    }
    errata = [
        other_entry
        for other_entry in entries
        if "supersedes" in other_entry.manifest
        and other_entry.manifest["supersedes"]["identity"] == entry.identity
    ]
    return _IndexSection(
        entry,
        headlines,
        previous_version=previous_entry.manifest["version"] if previous_entry else None,
        changes=describe_edition_changes(previous_entry.manifest, manifest) if previous_entry else [],
        errata=errata,
    )


def render_edition_index(entries: Sequence[EditionIndexEntry]) -> bytes:
    """Render the HTML index of `entries`, newest version first."""
    sorted_entries = sorted(entries, key=lambda entry: (entry.sort_key, entry.directory_name))
    sections = [
        _build_index_section(entry, previous_entry, sorted_entries)
        for previous_entry, entry in zip([None, *sorted_entries], sorted_entries, strict=False)
    ]
    template_source = (TEMPLATE_DIRECTORY / "paper" / "editions.html").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(
        template_source, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    newest_entry = sorted_entries[-1]
    return template.render(title=newest_entry.manifest["title"], sections=list(reversed(sections))).encode()
