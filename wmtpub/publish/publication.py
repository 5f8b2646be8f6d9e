"""The format-independent model of a publication: metadata, verified bundles and Markdown pages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element

from wmtpub.presentation.blocks import Block, Table
from wmtpub.presentation.outline import Presentation
from wmtpub.publish import layout
from wmtpub.verify import Verified

DECLARATION_LABELS = {
    "authorship": "Authorship and control",
    "ai_assistance": "AI assistance",
    "funding": "Funding",
    "interests": "Competing interests",
    "artifacts": "Artifacts and privacy",
}

# release.json stores the digest of each page's tree, so renaming these would change every such digest.
PLACEHOLDER_TAG = "place"
PLACEHOLDER_INDEX_ATTRIBUTE = "n"

type PublicationPart = Literal["paper", "supplement", "site"]


@dataclass(frozen=True)
class Author:
    """A person, whose `name` joins `given` and `family`, or an organisation, which has only a `name`."""

    name: str
    given: str | None = None
    family: str | None = None
    affiliation: str | None = None
    orcid: str | None = None


@dataclass(frozen=True)
class PublishedBundle:
    """A verified bundle. `key` identifies it in placeholders, `data-value` markers and paths."""

    key: str
    title: str
    verified: Verified
    presentation: Presentation

    def get_csv_path(self, table: Table) -> str | None:
        """Return the site path of the CSV file with the rows of `table`, or None if no file contains them."""
        if table.parent_table_name == "":  # in contrast, None means that the table has its own CSV file
            return None
        return layout.get_table_path(self.key, table.parent_table_name or table.name)


@dataclass(frozen=True)
class EmbeddedBlock:
    """The block that a placeholder refers to, and its bundle."""

    bundle: PublishedBundle
    block: Block


@dataclass(frozen=True)
class MarkdownPage:
    """A parsed Markdown page. Each placeholder element in `tree` has an index into `embedded_blocks`."""

    name: str  # the relative path without its suffix
    title: str
    source_path: Path
    part: PublicationPart
    tree: Element
    embedded_blocks: Sequence[EmbeddedBlock]

    def get_embedded_block(self, placeholder: Element) -> EmbeddedBlock:
        """Return the block that the element `placeholder` refers to."""
        return self.embedded_blocks[int(placeholder.attrib[PLACEHOLDER_INDEX_ATTRIBUTE])]


@dataclass(frozen=True)
class Publication:
    """The input of a site or an edition. Most fields are the keys of site.yaml."""

    title: str
    bundles: Sequence[PublishedBundle]
    source_directory: Path | None = None  # contains site.yaml; None if only bundles were given
    abstract: str | None = None
    keywords: Sequence[str] = ()
    authors: Sequence[Author] = ()
    version: str | None = None
    date: str | None = None
    url: str | None = None
    doi: str | None = None
    changes: str | None = None
    supersedes: str | None = None
    licences: dict[str, str] = field(default_factory=dict)
    declarations: dict[str, str] = field(default_factory=dict)
    pages: Sequence[MarkdownPage] = ()
    assets: dict[str, Path] = field(default_factory=dict)  # source files to copy, by their path in the site
    colours: dict[str, str] = field(default_factory=dict)
    false_alarms: Sequence[str] = ()

    @property
    def bundle_directories(self) -> list[Path]:
        """The directory of each bundle."""
        return [bundle.verified.path for bundle in self.bundles]

    def list_competing_interests(
        self, bundles: Sequence[PublishedBundle], strip_whitespace: bool = False
    ) -> list[str]:
        """List the distinct competing-interest statements of the publication, and then of `bundles`.

        With `strip_whitespace`, surrounding whitespace is removed before statements are compared.
        """
        statements = [self.declarations.get("interests")]
        statements += [bundle.verified.tournament.plan.interests for bundle in bundles]
        declared_statements = [statement for statement in statements if statement]
        if strip_whitespace:
            declared_statements = [statement.strip() for statement in declared_statements]
        return list(dict.fromkeys(declared_statements))  # without duplicates, in order
