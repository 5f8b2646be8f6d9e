"""A tournament: a plan and its records, with the rows, finalists and review samples derived from them."""

from collections import defaultdict
from functools import cached_property
from typing import Literal

from wmtpub.core.protocol import assignments, report_settings
from wmtpub.core.protocol.advancement import Advancement, compute_advancement
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.plan import SCORED_STAGES, RowKey, TaskBank
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.core.protocol.reviews import ReviewSeat
from wmtpub.core.protocol.rows import Row, derive_rows
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import AttemptFields

type _GroupKey = tuple[Stage, str, str]  # stage, role and arm; the arm is empty outside the workflow stage


class Tournament(RecordIndex):
    """A record index that derives and caches the rows, finalists and review samples."""

    @cached_property
    def rows(self) -> list[Row]:
        """The rows of all stages, in the order of their assignments."""
        return derive_rows(self)

    @cached_property
    def unscored_tasks(self) -> set[str]:
        """The ids of the tasks that no grader scores. No `CandidateRows` contains their rows."""
        return {
            task_id for task_id, task in self.tasks.items() if report_settings.is_unscored(self.plan, task)
        }

    @cached_property
    def _candidate_rows_by_group(self) -> dict[_GroupKey, dict[str, CandidateRows]]:
        grouped_rows: defaultdict[tuple[Stage, str, str, str], list[Row]] = defaultdict(list)
        for row in self.rows:
            if row.slot.task not in self.unscored_tasks:
                grouped_rows[row.slot.stage, row.role, row.slot.arm, row.slot.candidate].append(row)
        rows_by_group: defaultdict[_GroupKey, dict[str, CandidateRows]] = defaultdict(dict)
        for stage, role, arm, candidate in sorted(grouped_rows):
            rows = grouped_rows[stage, role, arm, candidate]
            rows_by_group[stage, role, arm][candidate] = CandidateRows(rows, self.plan.thresholds)
        return dict(rows_by_group)

    def get_candidate_rows(self, stage: Stage, role: str, arm: str = "") -> dict[str, CandidateRows]:
        """Return each candidate's rows in `stage`, `role` and `arm`, sorted by candidate id."""
        return dict(self._candidate_rows_by_group.get((stage, role, arm), {}))

    def get_contender_rows(self, stage: Stage, role: str) -> dict[str, CandidateRows]:
        """Return each candidate's rows in `stage` and `role`, except controls, which cannot win (§7.5)."""
        return {
            candidate: rows
            for candidate, rows in self.get_candidate_rows(stage, role).items()
            if candidate not in self.plan.controls
        }

    @cached_property
    def advancement_by_role(self) -> dict[str, Advancement]:
        """The result of screening, by role. It is provisional until screening and any tie-break end."""
        return {
            role: compute_advancement(
                self.get_contender_rows(Stage.SCREENING, role),
                self.get_candidate_rows(Stage.TIE_BREAK, role),
                self.plan.thresholds,
            )
            for role in self.plan.get_roles(Stage.SCREENING)
        }

    def get_bank_candidates(self, bank: TaskBank) -> list[str]:
        """Return the ids of the candidates of `bank`: those that it lists, or that screening selects."""
        if not isinstance(bank.candidates, str):
            return list(bank.candidates)
        advancement = self.advancement_by_role.get(bank.role)
        if advancement is None:
            return []
        return list(advancement.tied_candidates if bank.candidates == "tied" else advancement.finalists)

    def list_row_keys(self, stage: Stage) -> list[RowKey]:
        """Return the keys of the rows that the plan requires in `stage`."""
        return [
            row_key
            for bank in self.plan.get_banks(stage)
            for row_key in bank.iter_row_keys(self.get_bank_candidates(bank))
        ]

    def build_schedule(self, stage: Stage) -> list[RowKey]:
        """Return the keys of the rows that the plan requires in `stage`, in execution order."""
        return assignments.order_row_keys(self.plan.seed, self.list_row_keys(stage))

    def get_decision_pair(self, role: str) -> tuple[str, str] | None:
        """Return the candidates that the decision of `role` compares: the declared pair, or the only two."""
        non_control_rows = self.get_contender_rows(Stage.FINAL, role)
        candidate_ids = self.plan.pair or list(non_control_rows)
        pair = [candidate for candidate in candidate_ids if candidate in non_control_rows]
        if len(pair) != 2:
            return None
        first_candidate, second_candidate = pair
        return first_candidate, second_candidate

    @cached_property
    def unregistered_attempts(self) -> list[Record[AttemptFields]]:
        """The attempts of scored stages that are not dated after the confirmatory freeze."""
        attempts = [
            attempt
            for attempt in self.get_records(record_types.ATTEMPT)
            if attempt.get_parent(record_types.ASSIGNMENT).fields["stage"] in SCORED_STAGES
        ]
        freeze = self.find_freeze("confirmatory")
        if freeze is None:
            return attempts
        return [attempt for attempt in attempts if attempt.fields.get("at", "") <= freeze.fields["at"]]

    @cached_property
    def registration(self) -> Literal["frozen", "retrospective"]:
        """`frozen` if a confirmatory freeze precedes every scored attempt, otherwise `retrospective`."""
        if self.find_freeze("confirmatory") and not self.unregistered_attempts:
            return "frozen"
        return "retrospective"

    def list_reviewable_rows(self, stage: Stage) -> list[Row]:
        """Return the rows of `stage` whose patch requires a review, in execution order."""
        if not self.requires_review or stage not in SCORED_STAGES:
            return []
        return [row for row in self.rows if row.slot.stage == stage and row.is_graded]

    def draw_review_sample(self, stage: Stage, purpose: Literal["audit", "sentinel"]) -> set[RowKey]:
        """Draw the rows of `stage` for `purpose`: the second judge's `audit`, or a human `sentinel` review.

        The sample is drawn from all of the stage's patches, so that a re-evaluation cannot change it.
        """
        row_keys = [row.slot for row in self.rows if row.slot.stage == stage and row.patch]
        thresholds = self.plan.thresholds
        share = thresholds.audit_share if purpose == "audit" else thresholds.sentinel_share
        return assignments.sample_row_keys(self.plan.seed, purpose, row_keys, share)

    def list_required_reviews(self, stage: Stage) -> list[tuple[Row, ReviewSeat]]:
        """Return the row and the `ReviewSeat` of each review that `stage` requires."""
        rows = self.list_reviewable_rows(stage)
        all_keys = {row.slot for row in rows}
        if stage == Stage.SCREENING:
            second_keys = self.draw_review_sample(stage, "audit")
        elif stage == Stage.TIE_BREAK:
            second_keys = set()
        else:
            second_keys = all_keys
        keys_by_seat: dict[ReviewSeat, set[RowKey]] = {
            "primary": all_keys,
            "second": second_keys,
            "sentinel": self.draw_review_sample(stage, "sentinel"),
        }
        return [
            (row, seat) for seat, seat_keys in keys_by_seat.items() for row in rows if row.slot in seat_keys
        ]
