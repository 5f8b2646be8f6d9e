"""RO-Crate 1.1 metadata, by which a research data repository can index an edition."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from wmtpub.model.release import ReleaseDict
from wmtpub.publish import citation, licences
from wmtpub.publish.publication import Author, Publication
from wmtpub.util.json_types import JsonValue

CRATE_METADATA_FILE = "ro-crate-metadata.json"

type JsonLdEntity = Mapping[str, JsonValue]

# The title and the media type of each file that every edition has.
_STANDARD_FILES = {
    "index.html": ("The site", "text/html"),
    "paper.pdf": ("The paper", "application/pdf"),
    "supplement.pdf": ("The operational supplement", "application/pdf"),
    "release.json": ("The release manifest", "application/json"),
    "CITATION.cff": ("Citation metadata", "application/yaml"),
    "citation.bib": ("BibTeX entry", "application/x-bibtex"),
    "LICENSE.txt": ("Licences", "text/plain"),
}


def _build_entity(entity_id: str, entity_type: str, **properties: JsonValue) -> JsonLdEntity:
    return {"@id": entity_id, "@type": entity_type, **citation.drop_empty_fields(properties)}


def _build_reference(entity_id: JsonValue) -> JsonLdEntity:
    return {"@id": entity_id}


def _build_licence_reference(edition: Publication, scope: str) -> JsonLdEntity | None:
    if scope not in edition.licences:
        return None
    return _build_reference(licences.get_licence_url(edition.licences[scope]))


def _build_author_entity(
    one_based_index: int, author: Author, affiliation_ids: Mapping[str, str]
) -> JsonLdEntity:
    return _build_entity(
        citation.get_orcid_url(author) or f"#author-{one_based_index}",
        "Person" if author.family or author.affiliation or author.orcid else "Organization",
        name=author.name,
        givenName=author.given,
        familyName=author.family,
        affiliation=_build_reference(affiliation_ids[author.affiliation]) if author.affiliation else None,
    )


def _build_file_entity(
    directory: Path, file_name: str, title: str, media_type: str, bundle_key: str | None = None
) -> JsonLdEntity:
    return _build_entity(
        quote(file_name),
        "File",
        name=title,
        encodingFormat=media_type,
        contentSize=str((directory / file_name).stat().st_size),
        isBasedOn=_build_reference(f"bundles/{bundle_key}/") if bundle_key else None,
    )


def _build_data_entities(edition: Publication, manifest: ReleaseDict, directory: Path) -> list[JsonLdEntity]:
    entities = [
        _build_file_entity(directory, file_name, title, media_type)
        for file_name, (title, media_type) in _STANDARD_FILES.items()
    ]
    entities.append(
        _build_entity("source/", "Dataset", name="Editable source of the paper and the supplement")
    )
    entities += [
        _build_entity(
            f"bundles/{bundle.key}/",
            "Dataset",
            name=bundle.title,
            identifier=f"sha256:{bundle.verified.identity}",
            license=_build_licence_reference(edition, "data"),
        )
        for bundle in edition.bundles
    ]
    for entries, media_type in ((manifest["tables"], "text/csv"), (manifest["figures"], "image/svg+xml")):
        for name, entry in entries.items():
            bundle_key, _, _ = name.partition("/")
            entities.append(
                _build_file_entity(directory, entry["file"], entry["title"], media_type, bundle_key)
            )
    return entities


def build_crate_metadata(edition: Publication, manifest: ReleaseDict, directory: Path) -> JsonLdEntity:
    """Build the RO-Crate document of `edition`, whose files are in `directory` and listed in `manifest`."""
    data_entities = _build_data_entities(edition, manifest, directory)
    # The dict is an ordered set.
    unique_affiliations = dict.fromkeys(
        author.affiliation for author in edition.authors if author.affiliation
    )
    affiliation_ids = {
        name: f"#affiliation-{one_based_index}" for one_based_index, name in enumerate(unique_affiliations, 1)
    }
    author_entities = [
        _build_author_entity(one_based_index, author, affiliation_ids)
        for one_based_index, author in enumerate(edition.authors, 1)
    ]
    root_entity = _build_entity(
        "./",
        "Dataset",
        name=edition.title,
        description=edition.abstract or "Verifiable results of a coding-agent evaluation.",
        version=edition.version,
        datePublished=edition.date,
        identifier=citation.get_permalink(edition),
        url=citation.get_edition_url(edition),
        keywords=", ".join(edition.keywords),
        author=[_build_reference(author["@id"]) for author in author_entities],
        license=_build_licence_reference(edition, "text") or _build_reference("LICENSE.txt"),
        hasPart=[_build_reference(entity["@id"]) for entity in data_entities],
    )
    organisation_entities = [
        _build_entity(entity_id, "Organization", name=name) for name, entity_id in affiliation_ids.items()
    ]
    licence_entities = [
        _build_entity(licences.get_licence_url(licence_id), "CreativeWork", name=licence_id)
        for licence_id in sorted(set(edition.licences.values()))
    ]
    descriptor_entity = _build_entity(
        CRATE_METADATA_FILE,
        "CreativeWork",
        conformsTo=_build_reference("https://w3id.org/ro/crate/1.1"),
        about=_build_reference("./"),
    )
    return {
        "@context": "https://w3id.org/ro/crate/1.1/context",
        "@graph": [
            descriptor_entity,
            root_entity,
            *data_entities,
            *author_entities,
            *organisation_entities,
            *licence_entities,
        ],
    }
