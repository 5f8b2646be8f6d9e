"""The origin of the evidence, and the artifacts that are withheld."""

from collections import Counter
from collections.abc import Iterator

from wmtpub.catalog.formats import format_identifier
from wmtpub.catalog.sections.provenance import find_replicated_study, list_withheld_artifacts
from wmtpub.model import record_types
from wmtpub.presentation.blocks import Block, BulletList, DefinitionList, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition

_MAX_VISIBLE_ROWS = 200

_SOURCES_WORDING = {"file": "File", "format": "Format", "bytes": "Bytes", "digest": "Digest"}
_NOTICES_WORDING = {"code": "Kind", "candidate": "Candidate", "text": "Finding"}
_WITHHELD_WORDING = {"digest": "Digest", "kind": "Kind", "bytes": "Bytes", "reason": "Reason"}


def _iter_bundle_blocks(view: BundleView) -> Iterator[Block]:
    definitions = [
        ("Identity", Paragraph(view.present_value("identity"))),
        ("Records in the ledger", Paragraph(view.present_value("records"))),
    ]
    for freeze in view.tournament.get_records(record_types.FREEZE):
        kind = freeze.fields["kind"]
        date, _, _ = freeze.fields["at"].partition("T")
        has_timestamp = bool(view.tournament.get_children(freeze, record_types.TIMESTAMP))
        timestamp_sentence = "It has a time stamp." if has_timestamp else "It has no time stamp."
        description = Paragraph(
            view.present_value(f"freeze.{kind}"),
            f", made on {date} by the author's clock. {timestamp_sentence}",
        )
        definitions.append((f"{kind.capitalize()} freeze", description))
    if replicated_study := find_replicated_study(view):
        differences_text = " ".join(replicated_study["differences"]) or "It declares no difference."
        definitions.append(("Runs again", Paragraph(view.present_value("follows"), f". {differences_text}")))
    yield DefinitionList(definitions)


def _iter_source_blocks(view: BundleView) -> Iterator[Block]:
    if "sources" in view.catalog.tables:
        yield Paragraph(
            "Another harness ran these attempts. The bundle keeps the digest of each file that was read, and "
            "whoever holds the files can import them again and compare."
        )
        yield view.present_table(
            "sources", "Files that were read", _SOURCES_WORDING, max_visible_rows=_MAX_VISIBLE_ROWS
        )


def _iter_notice_blocks(view: BundleView) -> Iterator[Block]:
    if "notices" in view.catalog.tables:
        yield view.present_table(
            "notices",
            "What the import found",
            _NOTICES_WORDING,
            links={"candidate": view.get_candidate_link},
            max_visible_rows=_MAX_VISIBLE_ROWS,
        )


def _iter_withheld_blocks(view: BundleView) -> Iterator[Block]:
    artifacts = list_withheld_artifacts(view)
    if not artifacts:
        return
    yield Paragraph(
        view.present_value("withheld"),
        " files are named by digest and are not in the bundle. No result is computed from them.",
    )
    count_by_kind_and_reason = Counter((artifact["kind"], artifact["withheld"]) for artifact in artifacts)
    yield BulletList(
        [
            Paragraph(f"{format_identifier(kind).capitalize()} ({artifact_count:,}): {reason}")
            for (kind, reason), artifact_count in sorted(count_by_kind_and_reason.items())
        ]
    )
    yield view.present_table("withheld", "Every withheld file", _WITHHELD_WORDING, max_visible_rows=0)


BUNDLE_SECTION = SectionDefinition("bundle", "The bundle", _iter_bundle_blocks)
SOURCES_SECTION = SectionDefinition("sources", "Sources", _iter_source_blocks)
NOTICES_SECTION = SectionDefinition("notices", "Notices from the import", _iter_notice_blocks)
WITHHELD_SECTION = SectionDefinition(
    "withheld",
    "What is withheld",
    _iter_withheld_blocks,
    empty_message="No file that the ledger names is withheld.",
)
