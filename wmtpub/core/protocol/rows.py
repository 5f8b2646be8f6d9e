"""Rows: each assignment with the outcome that counts for it (§9)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wmtpub.core.protocol import routes, scoring
from wmtpub.core.protocol.grading import NOT_ATTEMPTED, AttemptGrader, AttemptResult
from wmtpub.core.protocol.plan import RowKey
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.core.protocol.scoring import AttemptGrade
from wmtpub.core.stats.exact import Exact
from wmtpub.model import record_types
from wmtpub.model.common import UsageDict
from wmtpub.model.enums import AttemptState
from wmtpub.model.record import Record
from wmtpub.model.records import AssignmentFields, AttemptFields, EvaluationFields, PatchFields
from wmtpub.model.row_status import RowStatus

FAMILY_QUARANTINE = "family-quarantine"

# These are read once per row, and a global is faster than an enum attribute.
_SCORED = RowStatus.SCORED
_INVALID = RowStatus.INVALID
_COMPLETED = AttemptState.COMPLETED

# The result that counts, whether the first attempt was acceptable, and the cost of the first attempt.
type _RowOutcome = tuple[AttemptResult, bool, Exact | None]


@dataclass(slots=True, eq=False)
class Row:
    """One repetition of one task by one candidate, with its outcome."""

    slot: RowKey
    role: str
    family: str
    assignment: Record[AssignmentFields]
    attempt_results: Sequence[AttemptResult]  # the result of every attempt, in ledger order
    counted_result: AttemptResult  # the result of the attempt that determines the outcome
    grade: AttemptGrade  # the grade of `counted_result`, unless the family is quarantined
    is_acceptable: bool  # whether the first attempt was acceptable
    cost: Exact | None  # the cost of the first attempt

    @property
    def status(self) -> RowStatus:
        """How the row counts in a mean."""
        return self.grade.status

    @property
    def score(self) -> Exact | None:
        """The score out of 100: 0 for a failed row, and None for an invalid or a missing row."""
        return self.grade.score

    @property
    def automated_points(self) -> Exact | None:
        """The automated part of the score, if known."""
        return self.grade.automated_points

    @property
    def passed(self) -> bool:
        """Whether the score is 100."""
        return self.grade.score == 100

    @property
    def is_completed(self) -> bool:
        """The terminal-outcome indicator of §7.6: whether the attempt terminated normally and was scored."""
        return self.grade.status == _SCORED and self.grade.cause == _COMPLETED

    @property
    def is_graded(self) -> bool:
        """Whether the evaluator graded the row, even if its reviews are pending."""
        return self.grade.status == _SCORED or self.grade.cause == "unreviewed"

    @property
    def attempts(self) -> list[Record[AttemptFields]]:
        """The attempt records, in ledger order."""
        return [result.attempt for result in self.attempt_results if result.attempt]

    @property
    def patch(self) -> Record[PatchFields] | None:
        """The patch of the counted attempt, if any."""
        return self.counted_result.patch

    @property
    def evaluation(self) -> Record[EvaluationFields] | None:
        """The evaluation of the counted attempt, if any."""
        return self.counted_result.evaluation

    @property
    def usage(self) -> UsageDict | None:
        """The token usage of the counted attempt, if known."""
        return self.counted_result.usage

    @property
    def seconds(self) -> Exact | None:
        """The duration of the counted attempt, if known."""
        return self.counted_result.seconds


def get_row_key(assignment: Record[AssignmentFields]) -> RowKey:
    """Return the key of the row that `assignment` defines."""
    fields = assignment.fields
    candidate_id = assignment.get_parent(record_types.CANDIDATE).fields["id"]
    task_id = assignment.get_parent(record_types.TASK).fields["id"]
    return RowKey(fields["stage"], candidate_id, task_id, int(fields["repetition"]), fields.get("arm", ""))


def _select_imported_outcome(results: Sequence[AttemptResult]) -> _RowOutcome:
    # Only an invalid attempt may be replaced, so the first that is not invalid counts, or else the last.
    for result in results:
        if result.grade.status != _INVALID:
            break
    return result, result.grade.is_acceptable, result.cost


def _select_executed_outcome(results: Sequence[AttemptResult]) -> _RowOutcome:
    # A recovery or a repair determines the grade, but makes the row unacceptable. Repairs add no cost.
    counted_result = next((result for result in results if result.grade.is_quarantined), results[-1])
    cost = routes.sum_if_all_known(
        result.cost
        for result in results
        if result.attempt is None or result.attempt.fields["kind"] != "repair"
    )
    return counted_result, len(results) == 1 and counted_result.grade.is_acceptable, cost


def derive_rows(record_index: RecordIndex) -> list[Row]:
    """Derive one row per row key in `record_index`. A replacement (§9.4) supersedes the original row."""
    grade_attempt = AttemptGrader(record_index).grade_attempt
    select_outcome = _select_imported_outcome if record_index.is_imported else _select_executed_outcome
    quarantined_families = {
        defect.get_parent(record_types.TASK).fields["family"]
        for defect in record_index.get_records(record_types.DEFECT)
        if defect.fields["remedy"] == "quarantine"
    }
    rows: dict[RowKey, Row] = {}
    for assignment in record_index.get_records(record_types.ASSIGNMENT):
        row_key = get_row_key(assignment)
        task_fields = assignment.get_parent(record_types.TASK).fields
        results = tuple(map(grade_attempt, record_index.get_children(assignment, record_types.ATTEMPT)))
        counted_result, is_acceptable, cost = select_outcome(results or (NOT_ATTEMPTED,))
        grade = counted_result.grade
        if task_fields["family"] in quarantined_families:
            # A defect of the evaluator does not clear the quarantine of the candidate's attempt.
            grade = replace(
                scoring.build_failed_grade(FAMILY_QUARANTINE), is_quarantined=grade.is_quarantined
            )
            is_acceptable = False
        # Positional arguments are faster, and this runs once for each row.
        rows[row_key] = Row(
            row_key,
            task_fields["role"],
            task_fields["family"],
            assignment,
            results,
            counted_result,
            grade,
            is_acceptable,
            cost,
        )
    return list(rows.values())
