"""Citations of an edition: plain text, BibTeX, CITATION.cff and HTML meta tags."""

import re
from collections.abc import Mapping
from urllib.parse import quote

import yaml

from wmtpub.catalog.slugs import slugify_name
from wmtpub.publish import licences
from wmtpub.publish.publication import Author, Publication
from wmtpub.util.json_types import JsonValue

_ANONYMOUS_AUTHOR = Author("Anonymous")  # BibTeX and CFF both require an author
_MAX_BIBTEX_KEY_NAME_LENGTH = 30
_UNLIMITED_LINE_WIDTH = 2**30
_TEX_ESCAPES = {character: f"\\{character}" for character in "$&#%_"} | {
    "\\": r"{\textbackslash}",
    "{": r"{\textbraceleft}",  # BibTeX requires even escaped braces to be balanced
    "}": r"{\textbraceright}",
    "^": r"{\textasciicircum}",
    "~": r"{\textasciitilde}",
    "<": r"{\textless}",
    ">": r"{\textgreater}",
    "|": r"{\textbar}",
}


def _collapse_whitespace(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def _quote_url(url: str) -> str:
    return quote(url, safe="%/:?#=&@+,;()[]!*'~")


def _get_year(edition: Publication) -> str:
    """Return the year of the ISO date of `edition`, or "" if it has no date."""
    if not edition.date:
        return ""
    year, _, _ = edition.date.partition("-")
    return year


def get_edition_url(edition: Publication) -> str | None:
    """Return the URL of `edition`, or None if `edition.url`, the base URL of all editions, is unset."""
    return _quote_url(f"{edition.url.rstrip('/')}/{edition.version}/") if edition.url else None


def get_permalink(edition: Publication) -> str | None:
    """Return the DOI URL of `edition`, falling back to its URL and then to None."""
    return f"https://doi.org/{quote(edition.doi)}" if edition.doi else get_edition_url(edition)


def get_orcid_url(author: Author) -> str | None:
    """Return the ORCID URL of `author`, or None if `author.orcid` is unset."""
    return f"https://orcid.org/{author.orcid}" if author.orcid else None


def format_citation_line(edition: Publication) -> str:
    """Format a single-line, plain-text citation of `edition`."""
    author_names = ", ".join(author.name for author in edition.authors)
    year = f"({_get_year(edition)})" if edition.date else ""
    if author_names:
        parts = [f"{author_names} {year}".strip(), edition.title]
    else:
        parts = [f"{edition.title} {year}".strip()]
    sentences = [part if part.endswith((".", "?", "!")) else f"{part}." for part in parts]
    sentences.append(f"Version {edition.version}.")
    if permalink := get_permalink(edition):
        sentences.append(permalink)
    return _collapse_whitespace(" ".join(sentences))


def _escape_tex(text: str) -> str:
    return "".join(_TEX_ESCAPES.get(character, character) for character in _collapse_whitespace(text))


def _format_bibtex_name_part(name_part: str) -> str:
    # Braces stop a comma or an "and" from splitting the name, but they also prevent abbreviation to initials.
    escaped_part = _escape_tex(name_part)
    return f"{{{escaped_part}}}" if re.search(r",|\band\b", escaped_part, re.IGNORECASE) else escaped_part


def _format_bibtex_author(author: Author) -> str:
    if author.family and author.given:
        return f"{_format_bibtex_name_part(author.family)}, {_format_bibtex_name_part(author.given)}"
    return f"{{{_escape_tex(author.name)}}}"


def _build_bibtex_key(edition: Publication, year: str) -> str:
    name = edition.title
    if edition.authors:
        first_author = edition.authors[0]
        name = first_author.family or first_author.name
    name_slug = slugify_name(name)[:_MAX_BIBTEX_KEY_NAME_LENGTH].strip("-.") or "edition"
    key_parts = [name_slug, year, slugify_name(f"v{edition.version}")]
    return "-".join(part for part in key_parts if part)


def format_bibtex(edition: Publication) -> str:
    """Format `edition` as a BibTeX `@misc` entry."""
    year = _get_year(edition)
    fields = {
        "author": " and ".join(map(_format_bibtex_author, edition.authors or [_ANONYMOUS_AUTHOR])),
        "title": f"{{{_escape_tex(edition.title)}}}",
        "year": year,
        "date": edition.date,
        "note": _escape_tex(f"Version {edition.version}"),
        "doi": _quote_url(edition.doi) if edition.doi else None,
        "url": get_edition_url(edition),
    }
    field_lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@misc{{{_build_bibtex_key(edition, year)},\n{field_lines}}}\n"


def drop_empty_fields(fields: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Return `fields` without the entries that are None or empty, which metadata formats omit."""
    return {name: value for name, value in fields.items() if value}


def _build_cff_author(author: Author) -> dict[str, JsonValue]:
    if author.family or author.affiliation:  # CFF allows an affiliation only for a person
        fields = {
            "family-names": author.family or author.name,
            "given-names": author.given,
            "affiliation": author.affiliation,
        }
    else:
        fields = {"name": author.name}
    return drop_empty_fields({**fields, "orcid": get_orcid_url(author)})


def format_cff(edition: Publication) -> str:
    """Format `edition` in Citation File Format 1.2.0."""
    unique_authors = dict.fromkeys(edition.authors or [_ANONYMOUS_AUTHOR])  # an ordered set
    document: dict[str, JsonValue] = {
        "cff-version": "1.2.0",
        "message": "If you use these results, please cite this edition.",
        "type": "dataset",
        "title": edition.title,
        "authors": [_build_cff_author(author) for author in unique_authors],
        "version": edition.version,
        "date-released": edition.date,
        "abstract": edition.abstract,
        "keywords": list(dict.fromkeys(edition.keywords)),  # without duplicates, in order
        "doi": edition.doi,
        "url": get_edition_url(edition),
    }
    licence = edition.licences.get("data") or edition.licences.get("text")
    if licence in licences.CFF_LICENCE_IDS:
        document["license"] = licence
    elif licence:
        document["license-url"] = licences.get_licence_url(licence)
    # Every value is quoted, because YAML 1.1 and 1.2 disagree on which plain scalars are strings.
    quoted_yaml = yaml.safe_dump(
        drop_empty_fields(document),
        default_style='"',
        sort_keys=False,
        allow_unicode=True,
        width=_UNLIMITED_LINE_WIDTH,
    )
    return re.sub(r'(?m)^([ -]*)"([a-z-]+)":', r"\1\2:", quoted_yaml)  # unquotes the keys


def build_meta_tags(edition: Publication) -> list[tuple[str, str]]:
    """Return the name and content of each meta tag of `edition` for Google Scholar and reference managers."""
    tags: list[tuple[str, str | None]] = [("citation_title", edition.title)]
    for author in edition.authors:
        name = f"{author.family}, {author.given}" if author.family and author.given else author.name
        tags.append(("citation_author", name))
        tags.append(("citation_author_institution", author.affiliation))
        tags.append(("citation_author_orcid", get_orcid_url(author)))
    edition_url = get_edition_url(edition)
    tags += [
        ("citation_publication_date", edition.date.replace("-", "/") if edition.date else None),
        ("citation_doi", edition.doi),
        ("citation_abstract", edition.abstract),
        ("citation_keywords", "; ".join(edition.keywords)),
        ("citation_abstract_html_url", edition_url),
        ("citation_pdf_url", f"{edition_url}paper.pdf" if edition_url else "paper.pdf"),
    ]
    return [(name, _collapse_whitespace(content)) for name, content in tags if content]
