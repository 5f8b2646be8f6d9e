"""Releasing an edition (§13.4). It is written atomically, and never overwrites another edition."""

import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from wmtpub.bundle import bag, signatures
from wmtpub.bundle.checksums import encode_manifest
from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode
from wmtpub.model.release import ReleaseDict, ReleaseSupersedesDict
from wmtpub.publish import bundle_copy, citation, leaks, licences, release_manifest, ro_crate, site_config
from wmtpub.publish.edition_index import (
    EDITION_INDEX_FILE,
    EditionIndexEntry,
    is_index_replaceable,
    list_editions,
    render_edition_index,
)
from wmtpub.publish.output_directory import check_output_outside_bundles
from wmtpub.publish.paper import list_font_files, write_papers
from wmtpub.publish.publication import Publication
from wmtpub.publish.site import EditionLinks, write_site
from wmtpub.util import schema_validation
from wmtpub.util.atomic import check_target_absent, stage_directory, stage_path
from wmtpub.util.digests import compute_sha256
from wmtpub.util.hashing import hash_file
from wmtpub.util.source_date import get_source_date
from wmtpub.util.text import format_truncated_list
from wmtpub.verify.edition_files import CHECKSUMS_FILE, RELEASE_MANIFEST_FILE, SIGNATURE_FILE
from wmtpub.verify.edition_values import EditionComparator, read_page_markers

INVALID_EDITION_VERSION = ProblemCode(
    "release.version", "Use letters and digits, with `.`, `-`, `_` or `+` between them, as in 1.0."
)
SUPERSEDED_EDITION_NOT_FOUND = ProblemCode(
    "release.erratum", "Release an erratum into the directory that contains the edition it corrects."
)
NON_PORTABLE_FILE_NAME = ProblemCode(
    "release.file-name", "Rename the file with unaccented letters, digits, `-` and `_`."
)

_PORTABLE_FILE_NAME_PATTERN = re.compile(r"[\w ./+=,@()\[\]-]*\w", re.ASCII)
_DOWNLOAD_LINKS = (
    ("Paper (PDF)", "paper.pdf"),
    ("Supplement (PDF)", "supplement.pdf"),
    ("BibTeX", "citation.bib"),
    ("Citation file", "CITATION.cff"),
    ("Release manifest", RELEASE_MANIFEST_FILE),
    ("Checksums", CHECKSUMS_FILE),
)


@dataclass(frozen=True)
class Edition:
    """A released edition."""

    path: Path
    identity: str  # the SHA-256 of SHA256SUMS
    signer_fingerprint: str | None  # None if the edition is unsigned
    notes: Sequence[str]  # warnings for the publisher


def _check_version(version: str) -> None:
    version_pattern = schema_validation.load_schemas()["release"]["$defs"]["version"]["pattern"]
    if not re.fullmatch(version_pattern, version) or version.lower() == EDITION_INDEX_FILE:
        cause = f"expected a portable directory name other than {EDITION_INDEX_FILE}, got `{version}`"
        raise InputError(INVALID_EDITION_VERSION.create_problem(Location("--version"), cause))


def _resolve_edition_date(publication: Publication) -> str | None:
    """Return the date of `publication`, or None if no source specifies a date.

    The order of precedence is site.yaml, `SOURCE_DATE_EPOCH`, and the latest study date. The system clock is
    never used, so that a release is reproducible.
    """
    if publication.source_directory and publication.date:
        return publication.date
    plans = [bundle.verified.tournament.plan for bundle in publication.bundles]
    study_dates = [plan.date for plan in plans if plan.date]
    return get_source_date() or max(study_dates, default=None)


def _find_superseded_edition(
    edition: Publication, existing_editions: Sequence[EditionIndexEntry], output_directory: Path
) -> ReleaseSupersedesDict | None:
    if edition.supersedes is None:
        return None
    for entry in existing_editions:
        if entry.manifest["version"] == edition.supersedes:
            return {"version": edition.supersedes, "identity": entry.identity}
    existing_versions = format_truncated_list(entry.manifest["version"] for entry in existing_editions)
    cause = (
        f"`supersedes` in {site_config.SITE_CONFIG_FILE}: expected version {edition.supersedes} "
        f"in this directory, got {existing_versions or 'no editions'}"
    )
    raise InputError(SUPERSEDED_EDITION_NOT_FOUND.create_problem(Location(str(output_directory)), cause))


def _check_portable_file_names(edition: Publication) -> None:
    """Reject file names of `edition` that a file system could alter by normalising accents or case."""
    file_names = [
        *edition.assets,
        *(f"{page.name}.html" for page in edition.pages),
        *licences.list_licence_files(edition),
        *list_font_files(edition),
    ]
    counts_by_lowercase_name = Counter(file_name.lower() for file_name in set(file_names))
    problems = []
    for file_name in file_names:
        if not _PORTABLE_FILE_NAME_PATTERN.fullmatch(file_name):
            cause = "the file name is not portable across file systems"
        elif counts_by_lowercase_name[file_name.lower()] > 1:
            cause = "the file name differs from another file name only in letter case"
        else:
            continue
        problems.append(NON_PORTABLE_FILE_NAME.create_problem(Location(file_name), cause))
    if problems:
        raise InputError(problems)


def _encode_json(document: object) -> bytes:
    return (json.dumps(document, indent=1, ensure_ascii=False) + "\n").encode()


def _list_files(directory: Path) -> list[str]:
    return sorted(bag.DirectoryListing.from_directory(directory).files)


def _write_edition_files(
    edition: Publication, directory: Path, superseded_edition: ReleaseSupersedesDict | None
) -> tuple[ReleaseDict, set[str]]:
    """Write all files of `edition` except the checksums to `directory`.

    `superseded_edition` identifies the edition that `edition` corrects, if any. Returns the manifest and the
    characters for which no font has a glyph.
    """

    def write_file(file_name: str, data: bytes) -> None:
        path = directory / file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    bibtex = citation.format_bibtex(edition)
    edition_links = EditionLinks(
        citation.build_meta_tags(edition), _DOWNLOAD_LINKS, citation.format_citation_line(edition), bibtex
    )
    write_site(edition, directory, edition_links)
    for bundle in edition.bundles:
        for file_name, data in bundle_copy.iter_bundle_files(bundle.verified):
            write_file(f"bundles/{bundle.key}/{file_name}", data)
    for file_name, path in licences.list_licence_files(edition).items():
        write_file(file_name, path.read_bytes())
    typeset_result = write_papers(edition, directory)

    page_markers = read_page_markers(directory, _list_files(directory))
    manifest = release_manifest.build_release_manifest(
        edition, directory, page_markers, typeset_result, superseded_edition
    )
    # A custom template can drop or alter a marker, and the edition would then fail verification.
    comparator = EditionComparator(
        directory, manifest, {bundle.key: bundle.presentation.catalog for bundle in edition.bundles}
    )
    problems = list(comparator.check_pages(page_markers))
    if problems:
        raise EvidenceError(problems)

    write_file(".gitattributes", b"* -text\n")
    write_file("citation.bib", bibtex.encode())
    write_file("CITATION.cff", citation.format_cff(edition).encode())
    write_file("LICENSE.txt", licences.format_licence_notice(edition).encode())
    write_file(RELEASE_MANIFEST_FILE, _encode_json(manifest))
    crate_metadata = ro_crate.build_crate_metadata(edition, manifest, directory)
    write_file(ro_crate.CRATE_METADATA_FILE, _encode_json(crate_metadata))
    return manifest, typeset_result.missing_characters


def _write_checksums(directory: Path) -> bytes:
    digests = {}
    for file_name in _list_files(directory):
        digest, _size = hash_file(directory / file_name)
        digests[file_name] = digest
    checksums = encode_manifest(digests)
    (directory / CHECKSUMS_FILE).write_bytes(checksums)
    return checksums


def _move_files(build_directory: Path, staging_directory: Path) -> None:
    try:
        for file_name in _list_files(build_directory):
            destination_path = staging_directory / file_name
            destination_path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(build_directory / file_name, destination_path, shutil.copyfile)
    except OSError as error:  # a failed copy reports its source path, even if the destination disk is full
        raise OSError(error.errno, error.strerror, str(staging_directory.parent)) from error


def _install_edition(build_directory: Path, edition_directory: Path, index_page: bytes | None) -> None:
    """Move `build_directory` to `edition_directory`, and then replace the index with `index_page`, if any."""
    edition_directory.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as exit_stack:
        if index_page is not None:
            # The index is staged first, so that a full disk fails the release before the edition appears.
            index_path = edition_directory.with_name(EDITION_INDEX_FILE)
            staged_index_path = exit_stack.enter_context(stage_path(index_path))
            staged_index_path.write_bytes(index_page)
        staging_directory = exit_stack.enter_context(stage_directory(edition_directory))
        _move_files(build_directory, staging_directory)


def _build_warnings(
    edition: Publication, missing_characters: set[str], index_path: Path, is_indexed: bool
) -> list[str]:
    warnings = []
    if not edition.date:
        warnings.append("the edition has no date. Set SOURCE_DATE_EPOCH, or `date` in site.yaml.")
    if missing_characters:
        warnings.append(
            f"no font has a glyph for {format_truncated_list(sorted(missing_characters))}, so the PDFs print "
            "code points instead. Add a font with these glyphs to the site's `fonts` directory."
        )
    if not is_indexed:
        warnings.append(f"{index_path} was not generated by wmtpub, so no index of editions was written.")
    return warnings


def release_edition(
    sources: Sequence[Path],
    version: str,
    output_directory: Path,
    key_path: Path | None,
    read_passphrase: Callable[[], str] | None,
) -> Edition:
    """Write a new edition and update the index of editions.

    Args:
        sources: One site directory, or bundle directories.
        version: The edition's version, which is also the name of its directory.
        output_directory: The directory that contains all editions and their index.
        key_path: An OpenSSH private key that signs the edition, or None for no signature.
        read_passphrase: Called only if the key is encrypted.

    Raises:
        InputError: An argument or a site source is invalid, or the edition exists already.
        EvidenceError: A bundle or an existing edition fails verification, or the leak scan finds a problem.
    """
    _check_version(version)
    edition_directory = output_directory / version
    check_target_absent(edition_directory)
    signing_key = signatures.read_private_key(key_path, read_passphrase) if key_path else None
    publication = site_config.load_publication(sources)
    check_output_outside_bundles(output_directory, publication.bundle_directories)
    edition = replace(publication, version=version, date=_resolve_edition_date(publication))
    _check_portable_file_names(edition)
    existing_editions = list_editions(output_directory)
    superseded_edition = _find_superseded_edition(edition, existing_editions, output_directory)
    index_path = output_directory / EDITION_INDEX_FILE

    # Files reach `output_directory` only after the leak scan, so a killed process cannot leak a secret.
    with tempfile.TemporaryDirectory(prefix="wmtpub-") as temporary_directory:
        build_directory = Path(temporary_directory)
        manifest, missing_characters = _write_edition_files(edition, build_directory, superseded_edition)
        leaks.check_for_leaks(edition, build_directory)
        checksums = _write_checksums(build_directory)
        identity = compute_sha256(checksums)
        fingerprint = None
        if signing_key:
            (build_directory / SIGNATURE_FILE).write_bytes(signatures.sign_message(checksums, signing_key))
            fingerprint = signatures.compute_fingerprint(signatures.encode_public_key(signing_key))
        index_page = render_edition_index(
            [*existing_editions, EditionIndexEntry(version, identity, manifest)]
        )
        is_indexed = is_index_replaceable(index_path)
        _install_edition(build_directory, edition_directory, index_page if is_indexed else None)

    warnings = _build_warnings(edition, missing_characters, index_path, is_indexed)
    return Edition(edition_directory, identity, fingerprint, warnings)
