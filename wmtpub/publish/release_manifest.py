"""Building `release.json`, which `schemas/release.schema.json` defines."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypedDict
from xml.etree.ElementTree import tostring

from wmtpub import __version__
from wmtpub.model.release import ReleaseDict, ReleaseFigureDict, ReleaseSupersedesDict, ReleaseTableDict
from wmtpub.presentation.blocks import Figure, Table
from wmtpub.publish import layout
from wmtpub.publish.paper import TypesetResult
from wmtpub.publish.publication import Publication, PublishedBundle
from wmtpub.util.digests import compute_sha256
from wmtpub.verify.edition_files import EDITION_FORMAT_VERSION
from wmtpub.verify.edition_values import PageMarkers, build_bundle_entry


class _OptionalManifestFields(TypedDict, total=False):
    date: str
    changes: str
    supersedes: ReleaseSupersedesDict


class _BlockEntryFields(TypedDict):
    """The fields that the entries of tables and figures share."""

    title: str
    file: str
    inputs: list[str]
    printed: list[str]


def _build_block_fields(
    bundle: PublishedBundle, block: Table | Figure, file_name: str, typeset_result: TypesetResult
) -> _BlockEntryFields:
    return {
        "title": block.title,
        "file": file_name,
        "inputs": [f"bundles/{bundle.key}/{path}" for path in bundle.presentation.get_block_inputs(block)],
        "printed": [
            label
            for label, (_, printed_block) in typeset_result.blocks_by_label.items()
            if printed_block is block
        ],
    }


def _iter_table_entries(
    edition: Publication, directory: Path, typeset_result: TypesetResult
) -> Iterator[tuple[str, ReleaseTableDict]]:
    for bundle in edition.bundles:
        for name, table in bundle.presentation.tables.items():
            if table.parent_table_name is None:
                file_name = layout.get_table_path(bundle.key, name)
                block_fields = _build_block_fields(bundle, table, file_name, typeset_result)
                digest = compute_sha256((directory / file_name).read_bytes())
                yield f"{bundle.key}/{name}", {**block_fields, "sha256": digest}


def _iter_figure_entries(
    edition: Publication, typeset_result: TypesetResult
) -> Iterator[tuple[str, ReleaseFigureDict]]:
    for bundle in edition.bundles:
        for name, figure in bundle.presentation.figures.items():
            block_fields = _build_block_fields(
                bundle, figure, layout.get_figure_path(bundle.key, name), typeset_result
            )
            table_name = bundle.presentation.tables[figure.table_name].parent_table_name or figure.table_name
            yield f"{bundle.key}/{name}", {**block_fields, "table": f"{bundle.key}/{table_name}"}


def build_release_manifest(
    edition: Publication,
    directory: Path,
    page_markers: Mapping[str, PageMarkers],
    typeset_result: TypesetResult,
    superseded_edition: ReleaseSupersedesDict | None,
) -> ReleaseDict:
    """Build the manifest of an edition.

    Args:
        edition: The publication, which must have a version.
        directory: The directory that contains the edition's site.
        page_markers: The marked values and tables of each HTML page, by path.
        typeset_result: The source of the labels of the tables and figures in the PDFs.
        superseded_edition: The edition that `edition` corrects, if any.
    """
    assert edition.version is not None
    optional_fields: _OptionalManifestFields = {}
    if edition.date is not None:
        optional_fields["date"] = edition.date
    if edition.changes is not None:
        optional_fields["changes"] = edition.changes
    if superseded_edition is not None:
        optional_fields["supersedes"] = superseded_edition
    marked_values = sorted(value for markers in page_markers.values() for value in markers.values)
    return {
        "format": EDITION_FORMAT_VERSION,
        "generator": f"wmtpub {__version__}",
        "title": edition.title,
        "version": edition.version,
        **optional_fields,
        "licences": edition.licences,
        "declarations": edition.declarations,
        "bundles": {
            bundle.key: {
                "title": bundle.title,
                **build_bundle_entry(bundle.verified, bundle.presentation.catalog),
            }
            for bundle in edition.bundles
        },
        "values": dict(marked_values),
        "tables": dict(_iter_table_entries(edition, directory, typeset_result)),
        "figures": dict(_iter_figure_entries(edition, typeset_result)),
        "pages": {file_name: markers.to_manifest_entry() for file_name, markers in page_markers.items()},
        "prose": {
            page.name: compute_sha256(page.title.encode() + tostring(page.tree)) for page in edition.pages
        },
    }
