"""A study's ledger, extended in memory with the records that reviewers' saved answers would add."""

from collections.abc import Mapping
from functools import cached_property

from wmtpub.bundle.ledger import Ledger
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.record import Record, RecordType
from wmtpub.review.answer_store import AnswerStore, SavedAnswer
from wmtpub.review.work_items import AnswerIndex
from wmtpub.study.artifact_store import ArtifactStore
from wmtpub.study.privacy import AliasRegistry
from wmtpub.study.review_settings import ReviewSettings
from wmtpub.util.digests import compute_sha256


class ProvisionalLedger:
    """The `ledger` of `tournament`, with the saved answers and the `aliases` of the study of `settings`.

    Nothing is written to disk: the caller commits `ledger`, `aliases` and `new_artifacts`, or discards them.
    """

    def __init__(
        self, settings: ReviewSettings, tournament: Tournament, ledger: Ledger, aliases: AliasRegistry
    ) -> None:
        self.settings = settings
        self.tournament = tournament
        self.ledger = ledger
        self.aliases = aliases
        self.answer_index = AnswerIndex(AnswerStore(settings).load_answers(), tournament.plan.synthetic)
        self.new_artifacts: dict[str, bytes] = {}  # by digest

    @cached_property
    def _recorded_reviewer_ids(self) -> set[str]:
        judge_ids = {judge.fields["id"] for judge in self.tournament.get_records(record_types.JUDGE)}
        acceptances = self.tournament.get_records(record_types.ACCEPTANCE)
        return judge_ids | {acceptance.fields["reviewer"] for acceptance in acceptances}

    def get_reviewer_id(self, name: str) -> str:
        """Return the ledger id of the reviewer `name`: the name itself or its alias, as first recorded."""
        is_public = "names" in self.settings.public_items and not self.aliases.has_alias("reviewer", name)
        if is_public or name in self._recorded_reviewer_ids:
            return name
        return self.aliases.get_or_create_alias("reviewer", name)

    def append_answer_record[F: Mapping[str, object]](
        self, record_type: RecordType[F], saved_answer: SavedAnswer, *parents: Record | None, **fields: object
    ) -> None:
        """Append a `record_type` record of `saved_answer`, with `parents` and the additional `fields`."""
        artifacts = None
        if saved_answer.findings:
            content = saved_answer.findings.encode()
            digest = compute_sha256(content)
            self.new_artifacts[digest] = content
            artifacts = {"findings": digest}
        self.ledger.append_record(
            record_type,
            *parents,
            at=saved_answer.at,
            seconds=saved_answer.seconds,
            artifacts=artifacts,
            **fields,
        )

    def read_artifact(self, digest: str) -> bytes:
        """Return the content of the new or stored artifact `digest`."""
        if digest in self.new_artifacts:
            return self.new_artifacts[digest]
        return ArtifactStore(self.settings.study).read_artifacts({"content": digest})["content"]

    def refresh_tournament(self) -> None:
        """Rebuild `tournament` if records were appended since it was built."""
        if len(self.ledger.records) > len(self.tournament.records):
            self.tournament = Tournament(self.tournament.plan, list(self.ledger.records))
