"""Checks of the two freezes (§5.3), and of the banks and the execution order that they bind (§7)."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from wmtpub.bundle.audit.amendments import check_amendments
from wmtpub.core.protocol import freezes
from wmtpub.core.protocol.plan import SCORED_STAGES, Plan
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.core.protocol.rows import get_row_key
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import PLAN_PATH, Record
from wmtpub.model.records import AssignmentFields, FreezeFields, TaskFields
from wmtpub.util.text import format_short_digest, format_truncated_list

FROZEN_CONTENT_CHANGED = ProblemCode(
    "freeze.changed", "Frozen content cannot change. Start a new study.", "5.3"
)
MISSING_FREEZE = ProblemCode(
    "freeze.absent", "Record a freeze before the assignments that it governs.", "5.3"
)
FREEZE_OUT_OF_ORDER = ProblemCode(
    "freeze.chronology", "The order is: pilot freeze, pilot, confirmatory freeze, scored stages.", "5.3"
)
ASSIGNMENT_OUT_OF_ORDER = ProblemCode(
    "assignment.order", "Assign and dispatch rows in the order that the seed determines.", "7.4"
)
TASK_REUSED_ACROSS_STAGES = ProblemCode(
    "stage.reused-task",
    "Use distinct tasks in each stage, so that the tasks that select a candidate do not also confirm it.",
    "7.4",
)
STAGE_OUT_OF_ORDER = ProblemCode("stage.order", "Finish each stage before the next begins.", "7")
SPLIT_FAMILY = ProblemCode(
    "family.split", "Give related tasks the same `family`. Repetitions are not families.", "6.1"
)
UNEQUAL_BANKS = ProblemCode(
    "stage.unequal", "Assign the same bank to every candidate that is not a control.", "7.5"
)
SCOPE_MISMATCH = ProblemCode("plan.scope", "Add the stage, or correct `scope`.", "12.4")

_REQUIRED_STAGES_BY_SCOPE = {
    "tournament": (Stage.SCREENING, Stage.FINAL),
    "comparator": (Stage.FINAL,),
    "workflow": (Stage.WORKFLOW,),
}
_VALID_FREEZE_SEQUENCES = ((), ("pilot",), ("confirmatory",), ("pilot", "confirmatory"))
_FROZEN_GROUP_LABELS = {"execution": "limits", "analysis": "analysis settings"}
_STAGE_INDEXES = {stage: index for index, stage in enumerate(Stage)}


def _check_frozen_digests(tournament: Tournament, freeze: Record[FreezeFields]) -> Iterator[Problem]:
    kind = freeze.fields["kind"]
    expected_digests = freeze.fields["binds"]
    actual_digests = freezes.compute_freeze_digests(tournament, kind)
    for digest_group in sorted({*actual_digests, *expected_digests}):
        expected = expected_digests.get(digest_group)
        actual = actual_digests.get(digest_group)
        if actual != expected:
            group_label = _FROZEN_GROUP_LABELS.get(digest_group, digest_group)
            yield FROZEN_CONTENT_CHANGED.create_problem(
                freeze.get_location(f"binds.{digest_group}"),
                f"the {group_label} differ from the {kind} freeze: "
                f"expected digest {format_short_digest(expected)}, got {format_short_digest(actual)}",
            )


def _check_attempt_times(
    tournament: Tournament,
    assignment: Record[AssignmentFields],
    governing_freeze: Record[FreezeFields] | None,
    next_freeze: Record[FreezeFields] | None,
) -> Iterator[Problem]:
    for attempt in tournament.get_children(assignment, record_types.ATTEMPT):
        start_time = attempt.fields.get("at", "")
        if governing_freeze and start_time <= governing_freeze.fields["at"]:
            yield FREEZE_OUT_OF_ORDER.create_problem(
                attempt.get_location("at"),
                f"an attempt of {get_row_key(assignment)} is not dated after its freeze: "
                f"expected a time after {governing_freeze.fields['at']}, got {start_time or 'none'}",
            )
        elif next_freeze and (attempt.line > next_freeze.line or start_time > next_freeze.fields["at"]):
            yield FREEZE_OUT_OF_ORDER.create_problem(
                attempt.get_location(),
                f"a pilot attempt follows the confirmatory freeze: expected {get_row_key(assignment)} before "
                f"line {next_freeze.line} and up to {next_freeze.fields['at']}, "
                f"got line {attempt.line} and {start_time or 'no time'}",
            )


def _check_freeze_records(tournament: Tournament) -> Iterator[Problem]:
    freeze_records = tournament.get_records(record_types.FREEZE)
    kinds = tuple(freeze.fields["kind"] for freeze in freeze_records)
    if kinds not in _VALID_FREEZE_SEQUENCES:
        yield FREEZE_OUT_OF_ORDER.create_problem(
            freeze_records[-1].get_location("kind"),
            f"expected at most one freeze of each kind, the pilot first; got {format_truncated_list(kinds)}",
        )
        return
    for freeze in freeze_records:
        yield from _check_frozen_digests(tournament, freeze)

    confirmatory_freeze = tournament.find_freeze("confirmatory")
    freezes_by_stage = {
        Stage.PILOT: tournament.find_freeze("pilot"),
        **dict.fromkeys(SCORED_STAGES, confirmatory_freeze),
    }
    for assignment in tournament.get_records(record_types.ASSIGNMENT):
        stage = assignment.fields["stage"]
        if stage not in freezes_by_stage:
            continue
        governing_freeze = freezes_by_stage[stage]
        if governing_freeze is None or assignment.find_parent(record_types.FREEZE) is not governing_freeze:
            expected_kind = "pilot" if stage == Stage.PILOT else "confirmatory"
            yield MISSING_FREEZE.create_problem(
                assignment.get_location("parents"),
                f"no freeze governs {get_row_key(assignment)}: "
                f"expected the {expected_kind} freeze as a parent",
            )
        # An import's times are unverified. They determine only its registration status.
        if not tournament.is_imported:
            next_freeze = confirmatory_freeze if stage == Stage.PILOT else None
            yield from _check_attempt_times(tournament, assignment, governing_freeze, next_freeze)


def _check_equal_banks(plan: Plan, stage: Stage, role: str) -> Iterator[Problem]:
    # Gates and screening use unpaired means, so a candidate with an easier bank would have an advantage.
    # For each candidate, the set of (task, repetition count, maximum repair count).
    workloads: defaultdict[str, set[tuple[str, int, int]]] = defaultdict(set)
    for bank in plan.get_banks(stage, role):
        candidates = [f"`{bank.candidates}`"] if isinstance(bank.candidates, str) else bank.candidates
        for candidate in set(candidates) - set(plan.controls):
            repetitions_by_task = bank.repetition_counts.get(candidate, {})
            workloads[candidate] |= {
                (task, repetitions_by_task.get(task, bank.repetitions), bank.max_repairs)
                for task in bank.tasks
            }
    if stage == Stage.FINAL and plan.pair and workloads.keys() >= set(plan.pair):
        compared_candidates = plan.pair
    else:
        compared_candidates = sorted(workloads)
    for first_candidate, second_candidate in pairwise(compared_candidates):
        differing_entries = workloads[first_candidate] ^ workloads[second_candidate]
        if differing_tasks := sorted({task for task, _, _ in differing_entries}):
            yield UNEQUAL_BANKS.create_problem(
                Location(PLAN_PATH, field="banks"),
                f"{first_candidate} and {second_candidate} have different {stage} rows for "
                f"{format_truncated_list(differing_tasks)}: expected equal tasks, repetitions and repairs",
            )


def _check_scope(plan: Plan) -> Iterator[Problem]:
    for stage in _REQUIRED_STAGES_BY_SCOPE[plan.scope]:
        if not plan.get_banks(stage):
            yield SCOPE_MISMATCH.create_problem(
                Location(PLAN_PATH, field="scope"),
                f"a {plan.scope} study requires a {stage} stage, but the plan has no {stage} bank",
            )


def _check_reused_tasks(record_index: RecordIndex) -> Iterator[Problem]:
    stages_by_brief: defaultdict[str, set[Stage]] = defaultdict(set)
    for bank in record_index.plan.banks:
        for task_id in bank.tasks:
            task = record_index.tasks[task_id]
            brief_key = task.fields.get("digests", {}).get("brief", task_id)
            stages = stages_by_brief[brief_key]
            stages.add(bank.stage)
            if len(stages) > 1:
                yield TASK_REUSED_ACROSS_STAGES.create_problem(
                    task.get_location("id"),
                    f"{task_id}, or a task with the same brief, is in several stages: "
                    f"expected one, got {' and '.join(sorted(stages))}",
                )


def _check_split_families(record_index: RecordIndex) -> Iterator[Problem]:
    first_tasks: dict[tuple[str, str], Record[TaskFields]] = {}
    for task in record_index.get_records(record_types.TASK):
        identifiers = {
            "brief": task.fields.get("digests", {}).get("brief"),
            "incident": task.fields.get("incident"),
        }
        for kind, identifier in identifiers.items():
            if not identifier:
                continue
            first_task = first_tasks.setdefault((kind, identifier), task)
            if first_task.fields["family"] != task.fields["family"]:
                yield SPLIT_FAMILY.create_problem(
                    task.get_location("family"),
                    f"{task.fields['id']} has the same {kind} as {first_task.fields['id']} but a different "
                    f"family: expected {first_task.fields['family']}, got {task.fields['family']}",
                )


def check_banks(record_index: RecordIndex) -> Iterator[Problem]:
    """Yield the unequal banks, missing stages, reused tasks and split families in `record_index`."""
    plan = record_index.plan
    for stage in (Stage.SCREENING, Stage.FINAL):
        for role in plan.get_roles(stage):
            yield from _check_equal_banks(plan, stage, role)
    if not record_index.is_pilot_only:
        yield from _check_scope(plan)
    yield from _check_reused_tasks(record_index)
    yield from _check_split_families(record_index)


def _check_assignment_order(tournament: Tournament) -> Iterator[Problem]:
    original_assignments = [
        assignment
        for assignment in tournament.get_records(record_types.ASSIGNMENT)
        if not assignment.find_parent(record_types.DEFECT)
    ]
    for stage in Stage:
        assignments = [
            assignment for assignment in original_assignments if assignment.fields["stage"] == stage
        ]
        actual_keys = [get_row_key(assignment) for assignment in assignments]
        expected_keys = tournament.build_schedule(stage)
        if len(actual_keys) != len(expected_keys) or set(actual_keys) != set(expected_keys):
            continue  # `check_denominators` reports missing and unplanned assignments
        for assignment, actual, expected in zip(assignments, actual_keys, expected_keys, strict=True):
            if actual != expected:
                yield ASSIGNMENT_OUT_OF_ORDER.create_problem(
                    assignment.get_location(),
                    f"an assignment is out of the frozen order: expected {expected}, got {actual}",
                )
                break


def _check_dispatch_order(tournament: Tournament) -> Iterator[Problem]:
    previous_assignment = None
    previous_time = ""
    for attempt in tournament.get_records(record_types.ATTEMPT):
        assignment = attempt.get_parent(record_types.ASSIGNMENT)
        stage = assignment.fields["stage"]
        is_replacement = assignment.find_parent(record_types.DEFECT) is not None
        if attempt.fields["kind"] != "first" or is_replacement or stage == Stage.QUALIFICATION:
            continue
        start_time = attempt.fields.get("at", previous_time)
        if previous_assignment is not None:
            previous_stage = previous_assignment.fields["stage"]
            if _STAGE_INDEXES[stage] < _STAGE_INDEXES[previous_stage]:
                yield STAGE_OUT_OF_ORDER.create_problem(
                    attempt.get_location(),
                    f"{get_row_key(assignment)} began after the {previous_stage} stage started",
                )
            elif stage != previous_stage and start_time < previous_time:
                yield STAGE_OUT_OF_ORDER.create_problem(
                    attempt.get_location("at"),
                    f"{get_row_key(assignment)} is dated before the last row of the {previous_stage} stage: "
                    f"expected {previous_time} or later, got {start_time}",
                )
            elif stage == previous_stage and assignment.line < previous_assignment.line:
                yield ASSIGNMENT_OUT_OF_ORDER.create_problem(
                    attempt.get_location(),
                    f"{get_row_key(assignment)} was dispatched out of order: "
                    f"expected its first attempt before that of {get_row_key(previous_assignment)}",
                )
        previous_assignment = assignment
        previous_time = start_time


def check_freezes(tournament: Tournament) -> Iterator[Problem]:
    """Yield the problems in the amendments, freezes, banks and execution order of `tournament`.

    In an import without a freeze, only the amendments are checked.
    """
    yield from check_amendments(tournament)
    if tournament.is_imported and not tournament.get_records(record_types.FREEZE):
        return
    yield from _check_freeze_records(tournament)
    yield from check_banks(tournament)
    yield from _check_assignment_order(tournament)
    if not tournament.is_imported:
        yield from _check_dispatch_order(tournament)
