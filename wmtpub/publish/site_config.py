"""Loading a publication from `site.yaml` or from bundles alone. Every bundle is verified as it is loaded."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wmtpub.bundle.bag import TAG_MANIFEST
from wmtpub.bundle.schemas import SITE_SCHEMA
from wmtpub.catalog.slugs import slugify_name
from wmtpub.errors import EvidenceError, InputError, Location, ProblemCode
from wmtpub.model.user_files import SiteAuthorDict, SiteBundleDict, SiteDict, SitePageDict
from wmtpub.presentation.blocks import BlockGroup, walk_blocks
from wmtpub.presentation.outline import build_presentation
from wmtpub.publish import layout, markdown_pages
from wmtpub.publish.publication import Author, Publication, PublishedBundle
from wmtpub.util.text import format_count_with_noun
from wmtpub.util.yaml_loader import YamlDocument, read_text, read_yaml
from wmtpub.verify import check_bundle

SITE_CONFIG_FILE = "site.yaml"

INVALID_SITE_SOURCE = ProblemCode(
    "site.source",
    f"Specify one directory that contains {SITE_CONFIG_FILE}, or bundle directories. "
    "Extract an archive first.",
)
INVALID_PAGE_ENTRY = ProblemCode(
    "site.page", "List each Markdown file once, by its path relative to the site directory."
)


def _load_bundle(
    bundle_key: str, directory: Path, title: str | None = None, expected_identity: str | None = None
) -> PublishedBundle:
    report, verified_bundle = check_bundle(directory, expect=expected_identity)
    if verified_bundle is None:
        # Locations are relative to the bundle, which is ambiguous when a site has several bundles.
        raise EvidenceError(
            replace(problem, place=replace(problem.place, file=str(directory / problem.place.file)))
            for problem in report.problems
        )
    presentation = build_presentation(
        verified_bundle.identity, verified_bundle.tournament, verified_bundle.results
    )
    return PublishedBundle(
        bundle_key, title or verified_bundle.tournament.plan.title, verified_bundle, presentation
    )


def _disambiguate_titles(bundles: Sequence[PublishedBundle]) -> list[PublishedBundle]:
    title_counts = Counter(bundle.title for bundle in bundles)
    return [
        bundle if title_counts[bundle.title] == 1 else replace(bundle, title=f"{bundle.title} ({bundle.key})")
        for bundle in bundles
    ]


def _load_from_bundles(directories: Sequence[Path]) -> Publication:
    if len(directories) == 1:
        bundle = _load_bundle("study", directories[0])
        return Publication(bundle.title, [bundle], date=bundle.verified.tournament.plan.date)
    bundles_by_key: dict[str, PublishedBundle] = {}
    for directory in directories:
        bundle_key = slugify_name(directory.resolve().name).replace(".", "-") or "study"
        while bundle_key in bundles_by_key or layout.is_reserved_path(bundle_key):
            bundle_key += f"-{len(bundles_by_key) + 1}"
        bundles_by_key[bundle_key] = _load_bundle(bundle_key, directory)
    title = f"{format_count_with_noun(len(bundles_by_key), 'study', 'studies')}, side by side"
    return Publication(title, _disambiguate_titles(list(bundles_by_key.values())))


def _parse_author(entry: str | SiteAuthorDict) -> Author:
    if isinstance(entry, str):
        return Author(entry)
    given_name = entry.get("given")
    family_name = entry.get("family")
    name = entry.get("name") or " ".join(part for part in (given_name, family_name) if part is not None)
    orcid = posixpath.basename(entry.get("orcid", ""))  # accepts an id or its URL
    return Author(
        name, given_name, family_name, affiliation=entry.get("affiliation"), orcid=orcid if orcid else None
    )


def _normalise_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def _check_path_available(path: str, config: SiteDict, location: Location) -> None:
    first_component, _, _ = path.lower().partition("/")
    if layout.is_reserved_path(path) or first_component in config["bundles"]:
        cause = f"`{path}` or its directory is reserved for generated files"
        raise InputError(layout.RESERVED_NAME_CONFLICT.create_problem(location, cause))


def _read_markdown_sources(
    document: YamlDocument[SiteDict], directory: Path
) -> list[markdown_pages.MarkdownSource]:
    """Read the `pages` of `document` from `directory`, the home page first."""
    default_entries = ["index.md"] if (directory / "index.md").is_file() else []
    sources_by_name: dict[str, markdown_pages.MarkdownSource] = {}
    for index, entry in enumerate(document.data.get("pages", default_entries)):
        page_settings: SitePageDict = {"file": entry} if isinstance(entry, str) else entry
        location = document.get_location("pages", index)
        file_name = _normalise_path(page_settings["file"])
        path = layout.resolve_site_file(directory, file_name, location)
        if not file_name.endswith(".md"):
            cause = f"expected a file name that ends in .md, got `{file_name}`"
            raise InputError(INVALID_PAGE_ENTRY.create_problem(location, cause))
        page_name = file_name.removesuffix(".md")
        if page_name.lower() in sources_by_name:
            raise InputError(
                INVALID_PAGE_ENTRY.create_problem(location, f"`pages` lists `{file_name}` twice")
            )
        if page_name != "index":
            _check_path_available(f"{page_name}.html", document.data, location)
        sources_by_name[page_name.lower()] = markdown_pages.MarkdownSource(
            page_name, path, read_text(path), page_settings.get("title"), page_settings.get("part", "paper")
        )
    return sorted(sources_by_name.values(), key=lambda source: source.name != "index")


def _collect_generated_anchors(bundles: Sequence[PublishedBundle]) -> dict[str, set[str]]:
    """Return the anchors of each file that is generated for `bundles`, by path."""
    anchors_by_path: dict[str, set[str]] = {f"{name}.html": set() for name in layout.RESERVED_PAGES}
    for bundle in bundles:
        presentation = bundle.presentation
        for page in presentation.pages:
            anchors = {block.name for block in walk_blocks(page.sections) if isinstance(block, BlockGroup)}
            anchors_by_path[f"{bundle.key}/{page.name}.html"] = anchors
        for name, table in presentation.tables.items():
            if table.parent_table_name is None:
                anchors_by_path[layout.get_table_path(bundle.key, name)] = set()
        for name in presentation.figures:
            anchors_by_path[layout.get_figure_path(bundle.key, name)] = set()
        anchors_by_path[layout.get_archive_path(bundle.key)] = set()
    return anchors_by_path


def _load_configured_bundles(document: YamlDocument[SiteDict], directory: Path) -> list[PublishedBundle]:
    # Every entry is checked before any bundle is verified, because verification is slow.
    checked_entries = []
    for bundle_key, entry in document.data["bundles"].items():
        bundle_settings: SiteBundleDict = {"path": entry} if isinstance(entry, str) else entry
        location = document.get_location("bundles", bundle_key)
        if layout.is_reserved_path(bundle_key):
            cause = f"the bundle key `{bundle_key}` is reserved for generated files"
            raise InputError(layout.RESERVED_NAME_CONFLICT.create_problem(location, cause))
        bundle_directory = directory / _normalise_path(bundle_settings["path"])
        if not bundle_directory.is_dir():
            cause = (
                f"the bundle directory `{bundle_settings['path']}` does not exist, "
                f"relative to {SITE_CONFIG_FILE}"
            )
            raise InputError(INVALID_SITE_SOURCE.create_problem(location, cause))
        checked_entries.append((bundle_key, bundle_directory, bundle_settings))
    bundles = [
        _load_bundle(
            bundle_key, bundle_directory, bundle_settings.get("title"), bundle_settings.get("expect")
        )
        for bundle_key, bundle_directory, bundle_settings in checked_entries
    ]
    return _disambiguate_titles(bundles)


def _to_string_dict(section: Mapping[str, object]) -> dict[str, str]:
    """Convert `section`, a TypedDict of strings, to a plain dict, in the order of its keys in the file."""
    return {key: str(value) for key, value in section.items()}


def _load_from_site_config(directory: Path, include_pages: bool) -> Publication:
    document = read_yaml(directory / SITE_CONFIG_FILE, SITE_SCHEMA)
    config = document.data
    sources = _read_markdown_sources(document, directory) if include_pages else []
    bundles = _load_configured_bundles(document, directory)
    pages, assets = markdown_pages.load_markdown_pages(
        sources, directory, bundles, _collect_generated_anchors(bundles)
    )
    for index, file_name in enumerate(map(_normalise_path, config.get("files", ()))):
        location = document.get_location("files", index)
        _check_path_available(file_name, config, location)
        assets[file_name] = layout.resolve_site_file(directory, file_name, location)
    doi = config.get("doi", "").removeprefix("https://doi.org/")
    return Publication(
        title=config["title"],
        bundles=bundles,
        source_directory=directory,
        abstract=config.get("abstract"),
        keywords=config.get("keywords", ()),
        authors=[_parse_author(entry) for entry in config.get("authors", ())],
        version=config.get("version"),
        date=config.get("date"),
        url=config.get("url"),
        doi=doi if doi else None,
        changes=config.get("changes"),
        supersedes=config.get("supersedes"),
        licences=_to_string_dict(config.get("licences", {})),
        declarations=_to_string_dict(config.get("declarations", {})),
        pages=pages,
        assets=assets,
        colours=_to_string_dict(config.get("colours", {})),
        false_alarms=config.get("false_alarms", ()),
    )


def _check_bundle_directory(path: Path, is_only_source: bool) -> None:
    if any((path / file_name).exists() for file_name in ("bagit.txt", TAG_MANIFEST)):
        return
    if not path.is_dir():
        cause = "the path is not a directory"
    elif is_only_source:
        cause = f"the directory is not a bundle, and contains no {SITE_CONFIG_FILE}"
    else:
        cause = "the directory is not a bundle"
    raise InputError(INVALID_SITE_SOURCE.create_problem(Location(str(path)), cause))


def load_publication(sources: Sequence[Path], include_pages: bool = True) -> Publication:
    """Load the publication of `sources`: one site directory, or bundle directories, or `site/` if empty.

    Markdown pages are read only if `include_pages`. Raises `InputError` for an invalid source, and
    `EvidenceError` for a bundle that fails verification.
    """
    paths = [path.parent if path.name == SITE_CONFIG_FILE else path for path in sources or [Path("site")]]
    if len(paths) == 1 and (paths[0] / SITE_CONFIG_FILE).is_file():
        return _load_from_site_config(paths[0], include_pages)
    for path in paths:
        _check_bundle_directory(path, is_only_source=len(paths) == 1)
    return _load_from_bundles(paths)
