"""The human review of one stage: sentinel and winner checks, adjudications and acceptances (§8.4)."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from wmtpub.bundle.derivation import build_analysis_context
from wmtpub.core.analysis.comparisons import list_winners
from wmtpub.core.protocol.acceptance_sample import ACCEPTANCE_PACKAGE_PARTS, draw_acceptance_sample
from wmtpub.core.protocol.reviews import MASKED_PACKAGE_PARTS, ReviewPanel
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.thresholds import REVIEW_DIMENSIONS
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record, filter_records
from wmtpub.model.records import AdjudicationFields, JudgeFields, PatchFields, ReviewFields
from wmtpub.model.row_status import RowStatus
from wmtpub.review.answers import (
    AnswerForm,
    FindingsArtifact,
    build_review_scores,
    build_verdict,
    classify_findings,
)
from wmtpub.review.masked_packages import ReviewPackage, load_review_package
from wmtpub.review.page_documents import PriorReview
from wmtpub.review.provisional_ledger import ProvisionalLedger
from wmtpub.review.work_items import ReviewWorkItem, WorkItemKind
from wmtpub.study.file_package import compute_json_digest

type _Patch = Record[PatchFields]
type _Check = tuple[_Patch, ReviewWorkItem]
type _ScoreRecord = Record[ReviewFields] | Record[AdjudicationFields]

_ANSWERS_PER_ITEM = 1  # of a check or an adjudication; only the earliest answer is recorded


def _get_patch(row: Row) -> _Patch:
    assert row.patch is not None
    return row.patch


def _select_winner_patches(tournament: Tournament, sentinel_patches: set[_Patch]) -> set[_Patch]:
    """Select the patches to check for each proposed winner of `tournament`.

    The selection is the winner's first patch in each family that `sentinel_patches` does not cover. If
    `sentinel_patches` covers every family, the selection is the winner's first patch.
    """
    patches: set[_Patch] = set()
    final_rows = tournament.list_reviewable_rows(Stage.FINAL)
    for role, candidate in list_winners(build_analysis_context(tournament).results["comparisons"]):
        rows = [row for row in final_rows if row.role == role and row.slot.candidate == candidate]
        sampled_families = {row.family for row in rows if row.patch in sentinel_patches}
        first_rows_by_family = {
            row.family: row for row in reversed(rows) if row.family not in sampled_families
        }
        if first_rows_by_family:
            patches.update(map(_get_patch, first_rows_by_family.values()))
        elif rows:
            patches.add(_get_patch(rows[0]))
    return patches


def _close_adjudicated_checks(tournament: Tournament, checks: list[_Check]) -> None:
    """Close each of `checks` that an adjudication in `tournament` cites, because adjudications are final."""
    cited_checks = {
        (review.get_parent(record_types.PATCH), review.fields["purpose"])
        for adjudication in tournament.get_records(record_types.ADJUDICATION)
        for review in filter_records(adjudication.parents, record_types.REVIEW)
    }
    for patch, work_item in checks:
        work_item.is_closed = (patch, work_item.kind) in cited_checks


class StageReview:
    """Builds the work items of `stage`, and appends their saved answers to `provisional_ledger` as records.

    `adjudicators` maps the name of each licensed adjudicator to their `judge` record.
    """

    def __init__(
        self,
        provisional_ledger: ProvisionalLedger,
        stage: Stage,
        adjudicators: Mapping[str, Record[JudgeFields]],
    ) -> None:
        self._provisional_ledger = provisional_ledger
        self._settings = provisional_ledger.settings
        self._stage = stage
        self._adjudicators = adjudicators

    @property
    def _tournament(self) -> Tournament:
        return self._provisional_ledger.tournament

    def apply_answers(self) -> list[ReviewWorkItem]:
        """Append the records of the saved answers, and return the stage's work items. Call it only once."""
        required_reviews = self._tournament.list_required_reviews(self._stage)
        sentinel_rows = [row for row, reviewer_role in required_reviews if reviewer_role == "sentinel"]
        checks = self._apply_checks(WorkItemKind.SENTINEL, sentinel_rows)
        unchecked_patches = {patch for patch, work_item in checks if work_item.missing_answer_count}
        adjudications = self._apply_adjudications(unchecked_patches)

        if self._stage == Stage.FINAL and self._tournament.requires_review:
            # Every saved answer is recorded, so that a finding persists if the proposed winner changes.
            final_rows = self._tournament.list_reviewable_rows(Stage.FINAL)
            winner_checks = self._apply_checks(WorkItemKind.WINNER, final_rows)
            can_propose_winner = not unchecked_patches and all(
                work_item.answers for work_item in adjudications
            )
            # A winner check can trigger another adjudication, or change an unanswered adjudication's key.
            adjudications = [work_item for work_item in adjudications if work_item.answers]
            adjudications += self._apply_adjudications(unchecked_patches)
            winner_patches: set[_Patch] = set()
            if can_propose_winner:
                winner_patches = _select_winner_patches(self._tournament, set(map(_get_patch, sentinel_rows)))
            checks += [
                (patch, work_item)
                for patch, work_item in winner_checks
                if work_item.answers or patch in winner_patches
            ]

        _close_adjudicated_checks(self._tournament, checks)
        return [*(work_item for _, work_item in checks), *adjudications, *self._apply_acceptances()]

    def _build_adjudicator_item(self, kind: WorkItemKind, row: Row, *key_parts: object) -> ReviewWorkItem:
        """Return a `kind` item about `row` for one adjudicator. `key_parts` are hashed into its key."""
        key = compute_json_digest(kind, _get_patch(row).digest, *key_parts)
        return ReviewWorkItem(
            kind,
            key,
            eligible_reviewers=[name for name in self._adjudicators if name in self._settings.adjudicators],
            load_package=partial(load_review_package, self._settings.study, row),
            answers=self._provisional_ledger.answer_index.get_answers(key, self._adjudicators)[
                :_ANSWERS_PER_ITEM
            ],
        )

    def _apply_checks(self, purpose: WorkItemKind, rows: Sequence[Row]) -> list[_Check]:
        checks = [(_get_patch(row), self._build_adjudicator_item(purpose, row)) for row in rows]
        for patch, work_item in checks:
            for saved_answer in work_item.answers:
                self._provisional_ledger.append_answer_record(
                    record_types.REVIEW,
                    saved_answer,
                    patch,
                    self._adjudicators[saved_answer.name],
                    purpose=purpose,
                    shown=list(MASKED_PACKAGE_PARTS),
                    package=saved_answer.package,
                    **build_review_scores(saved_answer.answer),
                )
        self._provisional_ledger.refresh_tournament()
        return checks

    def _apply_adjudications(self, unchecked_patches: set[_Patch]) -> list[ReviewWorkItem]:
        """Append the records of the saved adjudications, and return the adjudication items.

        `unchecked_patches` are skipped, so that the judges' scores stay hidden until the independent check.
        """
        work_items = []
        for row in self._tournament.list_reviewable_rows(self._stage):
            patch = _get_patch(row)
            if row.status != RowStatus.SCORED or patch in unchecked_patches:
                continue
            panel = ReviewPanel.from_patch(self._tournament, patch)
            if panel.needs_adjudication(self._tournament.plan.thresholds):
                work_items.append(self._apply_adjudication(row, panel))
        self._provisional_ledger.refresh_tournament()
        return work_items

    def _apply_adjudication(self, row: Row, panel: ReviewPanel) -> ReviewWorkItem:
        reviews = [*panel.judge_reviews, *panel.human_reviews]
        # The key includes the scores, so a new or revised review invalidates the answer.
        review_scores = [
            [fields["points"], fields["severity"], fields["integrity"], fields.get("flagged")]
            for fields in (review.fields for review in reviews)
        ]
        work_item = self._build_adjudicator_item(WorkItemKind.ADJUDICATION, row, review_scores)
        disputed_dimensions = [name for name in REVIEW_DIMENSIONS if name in panel.disputed_dimensions]
        work_item.form = AnswerForm("adjudication", disputed_dimensions)
        work_item.load_prior_reviews = partial(self._load_prior_reviews, panel)

        review_authors = {review.get_parent(record_types.JUDGE) for review in reviews}
        independent_reviewers = [
            name for name in work_item.eligible_reviewers if self._adjudicators[name] not in review_authors
        ]
        if independent_reviewers:
            work_item.eligible_reviewers = independent_reviewers

        for saved_answer in work_item.answers:
            self._provisional_ledger.append_answer_record(
                record_types.ADJUDICATION,
                saved_answer,
                row.patch,
                self._adjudicators[saved_answer.name],
                *reviews,
                points=saved_answer.answer["points"],
                **classify_findings(saved_answer.answer),
            )
        return work_item

    def _load_prior_reviews(self, panel: ReviewPanel) -> list[PriorReview]:
        records_by_title: dict[str, Sequence[_ScoreRecord]] = {
            "Judge": panel.judge_reviews,
            "Reviewer": panel.human_reviews,
            "Adjudication": panel.adjudications,
        }
        return [
            self._load_prior_review(f"{title} {review_number}", record)
            for title, records in records_by_title.items()
            for review_number, record in enumerate(records, 1)
        ]

    def _load_prior_review(self, title: str, record: _ScoreRecord) -> PriorReview:
        prior_review: PriorReview = {
            "by": title,
            "points": record.fields["points"],
            "severity": record.fields["severity"],
            "integrity": record.fields["integrity"],
            "findings": [],
        }
        if digest := record.fields.get("artifacts", {}).get("findings"):
            artifact: FindingsArtifact = json.loads(self._provisional_ledger.read_artifact(digest))
            prior_review["findings"] = artifact["findings"]
            prior_review["summary"] = artifact["summary"]
        return prior_review

    def _load_acceptance_package(self, row: Row) -> ReviewPackage:
        """Return the package of `row` without the hidden test results, which maintainers must not see."""
        return replace(load_review_package(self._settings.study, row), groups=[])

    def _apply_acceptances(self) -> list[ReviewWorkItem]:
        work_items = []
        for row, required_count in draw_acceptance_sample(self._tournament, self._stage).items():
            key = compute_json_digest(WorkItemKind.ACCEPTANCE, _get_patch(row).digest)
            saved_answers = self._provisional_ledger.answer_index.get_answers(key)[:required_count]
            for saved_answer in saved_answers:
                flagged_dimensions = {finding["dimension"] for finding in saved_answer.answer["findings"]}
                self._provisional_ledger.append_answer_record(
                    record_types.ACCEPTANCE,
                    saved_answer,
                    row.patch,
                    reviewer=self._provisional_ledger.get_reviewer_id(saved_answer.name),
                    synthetic=True if saved_answer.scripted else None,
                    shown=list(ACCEPTANCE_PACKAGE_PARTS),
                    package=saved_answer.package,
                    accepted=build_verdict(saved_answer.answer)["acceptable"],
                    flagged=sorted(flagged_dimensions) if flagged_dimensions else None,
                    repair_minutes=saved_answer.answer.get("repair_minutes"),
                )
            work_items.append(
                ReviewWorkItem(
                    WorkItemKind.ACCEPTANCE,
                    key,
                    eligible_reviewers=self._settings.maintainers,
                    load_package=partial(self._load_acceptance_package, row),
                    answers=saved_answers,
                    required_answer_count=required_count,
                    form=AnswerForm("acceptance", dimensions=()),
                )
            )
        self._provisional_ledger.refresh_tournament()
        return work_items
