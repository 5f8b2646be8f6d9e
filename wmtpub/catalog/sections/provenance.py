"""The bundle's identity, freezes, sources, notices, withheld artifacts and changed thresholds."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_count_value,
    build_text_column,
    build_value,
)
from wmtpub.model import record_types
from wmtpub.model.record import Record
from wmtpub.model.records import ArtifactFields, NoticeFields, SourceFields, TournamentRecordFollowsDict
from wmtpub.model.results import EvidenceResultDepartureDict


def list_withheld_artifacts(bundle: BundleData) -> list[ArtifactFields]:
    """Return the fields of the artifacts that `bundle` withholds."""
    artifacts = bundle.tournament.get_records(record_types.ARTIFACT)
    return [artifact.fields for artifact in artifacts if artifact.fields.get("withheld")]


def find_replicated_study(bundle: BundleData) -> TournamentRecordFollowsDict | None:
    """Return the published study that `bundle` re-executes (§13.3), or None for an original study."""
    (tournament_record,) = bundle.tournament.get_records(record_types.TOURNAMENT)
    return tournament_record.fields.get("follows")


def _build_sources_table(sources: Sequence[SourceFields]) -> CatalogTable:
    columns = [
        build_text_column("file", (source["name"] for source in sources)),
        build_text_column("format", (source["format"] for source in sources)),
        build_count_column("bytes", (source["bytes"] for source in sources)),
        build_column("digest", formats.format_digest, (source["sha256"] for source in sources)),
    ]
    return CatalogTable("sources", columns)


def _build_notices_table(notices: Sequence[Record[NoticeFields]]) -> CatalogTable:
    candidates = [notice.find_parent(record_types.CANDIDATE) for notice in notices]
    columns = [
        build_text_column("code", (notice.fields["code"] for notice in notices)),
        build_text_column(
            "candidate", (candidate.fields["id"] if candidate else None for candidate in candidates)
        ),
        build_text_column("text", (notice.fields["text"] for notice in notices)),
    ]
    return CatalogTable("notices", columns).drop_default_columns()


def _build_withheld_table(artifacts: Sequence[ArtifactFields]) -> CatalogTable:
    columns = [
        build_column("digest", formats.format_digest, (artifact["sha256"] for artifact in artifacts)),
        build_text_column("kind", (artifact["kind"] for artifact in artifacts)),
        build_count_column("bytes", (artifact["bytes"] for artifact in artifacts)),
        build_text_column("reason", (artifact["withheld"] for artifact in artifacts)),
    ]
    return CatalogTable("withheld", columns)


def _build_departures_table(departures: Sequence[EvidenceResultDepartureDict]) -> CatalogTable:
    columns = [
        build_text_column(
            "threshold", (formats.format_identifier(departure["threshold"]) for departure in departures)
        ),
        build_column("default", formats.format_decimal, (departure["default"] for departure in departures)),
        build_column("in_force", formats.format_decimal, (departure["value"] for departure in departures)),
    ]
    return CatalogTable("departures", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries that describe the origin of the evidence in `bundle`."""
    tournament = bundle.tournament
    yield build_value("identity", bundle.identity, formats.format_digest)
    yield build_count_value("records", len(tournament.records))
    for freeze in tournament.get_records(record_types.FREEZE):
        yield build_value(f"freeze.{freeze.fields['kind']}", freeze.digest, formats.format_digest)
    if replicated_study := find_replicated_study(bundle):
        yield build_value("follows", replicated_study["bundle"], formats.format_digest)
    if sources := tournament.get_records(record_types.SOURCE):
        yield _build_sources_table([source.fields for source in sources])
    if notices := tournament.get_records(record_types.NOTICE):
        yield _build_notices_table(notices)
    if withheld_artifacts := list_withheld_artifacts(bundle):
        yield build_count_value("withheld", len(withheld_artifacts))
        yield _build_withheld_table(withheld_artifacts)
    if departures := bundle.results["evidence"]["departures"]:
        yield _build_departures_table(departures)
