"""Checks that the ledger contains exactly the assignments that the plan requires (§8.2, §13.2)."""

from collections.abc import Iterator

from wmtpub.bundle.audit.structure import INVALID_BANK, INVALID_PAIR
from wmtpub.core.protocol.plan import RowKey
from wmtpub.core.protocol.rows import get_row_key
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import LEDGER_PATH, PLAN_PATH, Record
from wmtpub.util.text import format_truncated_list

MISSING_ASSIGNMENT = ProblemCode(
    "assignment.absent", "Keep every assigned row in the ledger, including failures.", "8.2"
)
UNPLANNED_ASSIGNMENT = ProblemCode(
    "assignment.unplanned", "Assign only the rows that the plan's banks define.", "5.3"
)
DUPLICATE_ASSIGNMENT = ProblemCode(
    "assignment.repeated", "Assign each row once. Only a declared defect (§9.4) may replace it.", "9.3"
)
CANDIDATE_NOT_ADVANCED = ProblemCode(
    "screening.not-advanced", "Assign later stages only to the candidates that screening selects.", "7.4"
)


def _check_stage_assignments(tournament: Tournament, stage: Stage) -> Iterator[Problem]:
    banks = tournament.plan.get_banks(stage)
    planned_keys = tournament.list_row_keys(stage)
    unmatched_keys = set(planned_keys)
    if len(unmatched_keys) < len(planned_keys):
        yield INVALID_BANK.create_problem(
            Location(PLAN_PATH, field="banks"),
            f"two {stage} banks assign the same row: expected {len(planned_keys):,} distinct rows, "
            f"got {len(unmatched_keys):,}",
        )
    depends_on_screening = any(isinstance(bank.candidates, str) for bank in banks)
    candidates_by_role: dict[str, set[str]] = {}
    for bank in banks:
        candidates_by_role.setdefault(bank.role, set()).update(tournament.get_bank_candidates(bank))
    for row in tournament.rows:
        if row.slot.stage != stage:
            continue
        if row.slot in unmatched_keys:
            unmatched_keys.remove(row.slot)
        elif depends_on_screening and row.slot.candidate not in candidates_by_role.get(row.role, ()):
            expected = format_truncated_list(sorted(candidates_by_role.get(row.role, ()))) or "no candidate"
            yield CANDIDATE_NOT_ADVANCED.create_problem(
                row.assignment.get_location(),
                f"screening did not select the candidate of {row.slot}: "
                f"expected {expected}, got {row.slot.candidate}",
            )
        else:
            yield UNPLANNED_ASSIGNMENT.create_problem(
                row.assignment.get_location(), f"the plan does not assign {row.slot}"
            )
    if not unmatched_keys:
        return
    for row_key in planned_keys:
        if row_key in unmatched_keys:
            yield MISSING_ASSIGNMENT.create_problem(
                Location(LEDGER_PATH), f"the plan assigns {row_key}, but the ledger lacks that assignment"
            )


def _check_duplicate_assignments(tournament: Tournament) -> Iterator[Problem]:
    assignments = tournament.get_records(record_types.ASSIGNMENT)
    if len(assignments) == len(tournament.rows):
        return
    first_assignments: dict[tuple[RowKey, Record | None], Record] = {}
    for assignment in assignments:
        row_key = get_row_key(assignment)
        defect = assignment.find_parent(record_types.DEFECT)
        first_assignment = first_assignments.setdefault((row_key, defect), assignment)
        if first_assignment is not assignment:
            yield DUPLICATE_ASSIGNMENT.create_problem(
                assignment.get_location(), f"{row_key} was already assigned, at line {first_assignment.line}"
            )


def _check_pair(tournament: Tournament) -> Iterator[Problem]:
    plan = tournament.plan
    depends_on_screening = any(isinstance(bank.candidates, str) for bank in plan.get_banks(Stage.FINAL))
    if not plan.pair or depends_on_screening or tournament.is_pilot_only:
        return
    if not any(tournament.get_decision_pair(role) for role in plan.get_roles(Stage.FINAL)):
        yield INVALID_PAIR.create_problem(
            Location(PLAN_PATH, field="pair"),
            f"{' and '.join(plan.pair)} share no final: expected final rows of both in the same role",
        )


def _check_finalists(tournament: Tournament) -> Iterator[Problem]:
    plan = tournament.plan
    for role, advancement in tournament.advancement_by_role.items():
        final_candidates = {
            candidate
            for bank in plan.get_banks(Stage.FINAL, role)
            for candidate in tournament.get_bank_candidates(bank)
        }
        for candidate in sorted(final_candidates - set(advancement.finalists) - set(plan.controls)):
            yield CANDIDATE_NOT_ADVANCED.create_problem(
                Location(PLAN_PATH, field="banks"),
                f"{candidate} is in the {role} final but did not advance: "
                f"screening selected {' and '.join(advancement.finalists) or 'no candidate'}",
            )


def check_denominators(tournament: Tournament) -> Iterator[Problem]:
    """Yield the duplicate, unplanned and missing assignments of `tournament`, and invalid finalists."""
    yield from _check_duplicate_assignments(tournament)
    for stage in Stage:
        yield from _check_stage_assignments(tournament, stage)
    yield from _check_pair(tournament)
    if tournament.get_records(record_types.FREEZE):
        yield from _check_finalists(tournament)
