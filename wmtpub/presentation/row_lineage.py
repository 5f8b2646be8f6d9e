"""The audit trail of one row: its score, evaluation, reviews, artifacts and records (§11)."""

from collections.abc import Iterable, Iterator

from wmtpub.catalog.formats import format_identifier
from wmtpub.catalog.row_columns import build_artifact_digest_value
from wmtpub.catalog.sections.row_lineage import collect_artifact_kinds, collect_row_lineage
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.scoring import AttemptGrade
from wmtpub.model.record import Record
from wmtpub.presentation.blocks import (
    NO_CSV_FILE,
    ArtifactListing,
    Block,
    BlockGroup,
    DefinitionList,
    Paragraph,
)
from wmtpub.presentation.bundle_view import BundleView
from wmtpub.presentation.row_wording import RECORD_LOCATION_WORDING

_GROUPS_WORDING = {
    "group": "Requirement group",
    "mandatory": "Mandatory",
    "weight": "Weight",
    "passed": "Passed",
}
_REVIEWS_WORDING = {
    "judge": "Judge",
    "purpose": "Purpose",
    "points_correctness": "Correctness",
    "points_security": "Security",
    "points_maintainability": "Maintainability",
    "points_scope": "Scope",
    "points_tests": "Tests",
    "severity": "Worst defect",
    "integrity": "Integrity concern",
}
_RECORDS_WORDING = {
    "type": "Record",
    "time": "When, in UTC",
    "summary": "What it says",
    **RECORD_LOCATION_WORDING,
}


def present_artifact_digest(view: BundleView, digest: str) -> Paragraph:
    """Return a paragraph with the value of `view` for the artifact or task component with `digest`."""
    return Paragraph(view.present_value(build_artifact_digest_value(digest).name))


def iter_artifact_blocks(view: BundleView, records: Iterable[Record]) -> Iterator[Block]:
    """Yield each artifact that `records` refer to: as text if `view` publishes it, otherwise as a digest."""
    withheld_artifacts = []
    for digest, kind in collect_artifact_kinds(records).items():
        label = format_identifier(kind).capitalize()
        if digest in view.published_digests:
            yield ArtifactListing(label, digest)
        else:
            withheld_artifacts.append((f"{label}, withheld", present_artifact_digest(view, digest)))
    if withheld_artifacts:
        yield DefinitionList(withheld_artifacts)


def _present_score(view: BundleView, row_name: str, grade: AttemptGrade) -> Paragraph:
    return Paragraph(
        view.present_value(f"{row_name}.automated"),
        " automated points and ",
        view.present_value(f"{row_name}.review"),
        f" from review give, after the {grade.cap} cap, " if grade.cap else " from review give ",
        view.present_value(f"{row_name}.score"),
        ". The patch is acceptable." if grade.is_acceptable else ". The patch is not acceptable.",
    )


def build_audit_trail(view: BundleView, row: Row) -> BlockGroup:
    """Build the collapsed group that shows every record of `row`, which is in `view`."""
    lineage = collect_row_lineage(view, row)
    name = lineage.name
    blocks: list[Block] = []
    if lineage.has_reviewed_score:
        blocks.append(_present_score(view, name, row.grade))
    if lineage.requirement_groups:
        blocks.append(
            view.present_table(f"{name}.groups", "Evaluation", _GROUPS_WORDING, parent_table_name=NO_CSV_FILE)
        )
    if lineage.reviews:
        note = "An adjudication replaces only the dimensions in dispute."
        blocks.append(
            view.present_table(
                f"{name}.reviews", "Reviews", _REVIEWS_WORDING, note, parent_table_name=NO_CSV_FILE
            )
        )
    blocks += iter_artifact_blocks(view, lineage.records)
    blocks.append(
        view.present_table(f"{name}.records", "Records", _RECORDS_WORDING, parent_table_name=NO_CSV_FILE)
    )
    if lineage.calls:
        title = "Requests to the provider"
        blocks.append(
            view.present_table(f"{name}.calls", title, _RECORDS_WORDING, parent_table_name=NO_CSV_FILE)
        )
    row_key = row.slot
    arm_suffix = f", arm {row_key.arm}" if row_key.arm else ""
    title = f"{row_key.candidate}{arm_suffix}, repetition {row_key.repetition} ({row_key.stage})"
    return BlockGroup(name, title, blocks, is_collapsed=True)
