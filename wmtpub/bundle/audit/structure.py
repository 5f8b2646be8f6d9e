"""Preconditions of every other check: the plan is consistent, and the ledger's records match it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from wmtpub.bundle.audit import size_limits
from wmtpub.bundle.audit.report_declarations import check_report_declarations
from wmtpub.core.protocol.plan import Plan, TaskBank
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.core.protocol.workflow_adoption import ARMS
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import LEDGER_PATH, PLAN_PATH, RecordType
from wmtpub.util.text import format_truncated_list

type _RecordTypes = tuple[RecordType[Mapping[str, object]], ...]

UNKNOWN_PLAN_REFERENCE = ProblemCode(
    "plan.unknown-name", "Specify only candidates and tasks that the study defines.", "11"
)
INVALID_BANK = ProblemCode("plan.bank", "Correct the bank's entry in `banks`.", "7")
INVALID_PAIR = ProblemCode(
    "plan.pair", "Specify two candidates that share a final and are not controls.", "10"
)
INVALID_RUBRIC_TOTAL = ProblemCode(
    "plan.rubric", "Set the automated and review points so that their sum is 100.", "8.1"
)
REPAIRS_NOT_ALLOWED = ProblemCode(
    "plan.repairs", "Allow repairs only in workflow arms or a bounded comparator, within `repairs`.", "9.3"
)
INVALID_FIRST_RECORD = ProblemCode(
    "ledger.opening", "Start the ledger with its only tournament record.", "11"
)
DUPLICATE_RECORD_ID = ProblemCode(
    "ledger.repeated-id", "Give a changed route, candidate, task or judge a new id.", "4"
)
MIXED_LEDGER_RECORDS = ProblemCode(
    "ledger.mixed", "A ledger must contain either imported attempts or attempts that wmtpub executed.", "11"
)

_RECORD_TYPES_WITH_ID: _RecordTypes = (
    record_types.ROUTE,
    record_types.CANDIDATE,
    record_types.TASK,
    record_types.JUDGE,
)
_EXECUTED_ONLY_RECORD_TYPES: _RecordTypes = (
    record_types.CALL,
    record_types.RESPONSE,
    record_types.PATCH,
    record_types.REVIEW,
    record_types.ADJUDICATION,
    record_types.ACCEPTANCE,
    record_types.DEFECT,
    record_types.UNMASKING,
)
_RUBRIC_TOTAL_POINTS = 100
_ARMS_WITHOUT_ADVISOR = ("A", "B")
# The stages in which a bank's `candidates` may be each of the sets that screening selects.
_STAGES_BY_SELECTION = {"tied": (Stage.TIE_BREAK,), "finalists": (Stage.FINAL, Stage.WORKFLOW)}


def _get_plan_location(field: str) -> Location:
    return Location(PLAN_PATH, field=field)


def _create_unknown_candidate_problem(plan: Plan, location: Location, candidates: list[str]) -> Problem:
    return UNKNOWN_PLAN_REFERENCE.create_problem(
        location,
        f"no candidate is named {format_truncated_list(candidates)}; "
        f"expected one of {format_truncated_list(plan.candidates)}",
    )


def _check_bank(plan: Plan, bank: TaskBank, location: Location) -> Iterator[Problem]:
    if isinstance(bank.candidates, str):
        allowed_stages = _STAGES_BY_SELECTION[bank.candidates]
        if bank.stage not in allowed_stages or not plan.get_banks(Stage.SCREENING, bank.role):
            yield INVALID_BANK.create_problem(
                location,
                f"no screening stage supplies `{bank.candidates}` to this {bank.stage} bank: "
                f"expected the stage {' or '.join(allowed_stages)}, "
                f"and a screening bank with the role {bank.role}",
            )
    elif unknown_candidates := sorted(set(bank.candidates) - set(plan.candidates)):
        yield _create_unknown_candidate_problem(plan, location, unknown_candidates)

    if bank.stage == Stage.WORKFLOW:
        has_valid_arms = tuple(bank.arms) in (_ARMS_WITHOUT_ADVISOR, ARMS)
        expected_arms = "[A, B] or [A, B, C]"
    else:
        has_valid_arms = not bank.arms
        expected_arms = "none"
    if not has_valid_arms:
        yield INVALID_BANK.create_problem(
            location,
            f"invalid `arms` in this {bank.stage} bank: expected {expected_arms}, "
            f"got [{', '.join(bank.arms)}]",
        )

    if bank.candidates == "tied" and len(bank.tasks) != plan.thresholds.tie_break_tasks:
        yield INVALID_BANK.create_problem(
            location,
            f"wrong number of tie-break tasks: expected {plan.thresholds.tie_break_tasks}, "
            f"got {len(bank.tasks)}",
        )

    is_comparator_final = bank.stage == Stage.FINAL and plan.scope == "comparator"
    max_repairs = plan.thresholds.repairs if bank.stage == Stage.WORKFLOW or is_comparator_final else 0
    if bank.max_repairs > max_repairs:
        yield REPAIRS_NOT_ALLOWED.create_problem(
            location,
            f"this {bank.stage} bank allows {bank.max_repairs} repairs: expected at most {max_repairs}",
        )


def _check_candidate_references(plan: Plan) -> Iterator[Problem]:
    candidates_by_key = {
        "controls": plan.controls,
        "pair": plan.pair or [],
        "incumbent": [plan.incumbent] if plan.incumbent else [],
    }
    for key, candidates in candidates_by_key.items():
        for candidate in candidates:
            if candidate not in plan.candidates:
                yield _create_unknown_candidate_problem(plan, _get_plan_location(key), [candidate])
            elif key != "controls" and candidate in plan.controls:
                yield INVALID_PAIR.create_problem(
                    _get_plan_location(key), f"{candidate} is a control, which cannot win"
                )


def check_plan(plan: Plan) -> Iterator[Problem]:
    """Yield the problems in `plan` that can be detected without a ledger."""
    yield from size_limits.check_plan_size(plan)
    yield from check_report_declarations(plan)
    for index, bank in enumerate(plan.banks):
        yield from _check_bank(plan, bank, _get_plan_location(f"banks[{index}]"))
    arm_lists = sorted({f"[{', '.join(bank.arms)}]" for bank in plan.get_banks(Stage.WORKFLOW)})
    if len(arm_lists) > 1:
        yield INVALID_BANK.create_problem(
            _get_plan_location("banks"),
            f"the workflow banks have different arms: {format_truncated_list(arm_lists)}",
        )
    yield from _check_candidate_references(plan)
    total_points = plan.thresholds.points_automated + sum(plan.thresholds.review_points.values())
    if total_points != _RUBRIC_TOTAL_POINTS:
        yield INVALID_RUBRIC_TOTAL.create_problem(
            _get_plan_location("thresholds"),
            f"the rubric has {float(total_points):g} points: expected {_RUBRIC_TOTAL_POINTS}",
        )


def _check_first_record(record_index: RecordIndex) -> Iterator[Problem]:
    tournament_count = len(record_index.get_records(record_types.TOURNAMENT))
    first_type = record_index.records[0].type if record_index.records else "none"
    if tournament_count != 1 or first_type != record_types.TOURNAMENT:
        yield INVALID_FIRST_RECORD.create_problem(
            Location(LEDGER_PATH, 1),
            f"expected 1 tournament record, at line 1; got {tournament_count} tournament records, "
            f"and the type of the first record is {first_type}",
        )


def _check_unique_ids(record_index: RecordIndex) -> Iterator[Problem]:
    for record_type in _RECORD_TYPES_WITH_ID:
        id_counts: Counter[object] = Counter()
        for record in record_index.get_records(record_type):
            record_id = record.fields["id"]
            id_counts[record_id] += 1
            if id_counts[record_id] == 2:  # report each duplicate id once
                yield DUPLICATE_RECORD_ID.create_problem(
                    record.get_location("id"), f"an earlier {record_type} also has the id {record_id}"
                )


def _check_plan_references(record_index: RecordIndex) -> Iterator[Problem]:
    plan = record_index.plan
    if differing_candidates := sorted(set(plan.candidates) ^ set(record_index.candidates)):
        yield UNKNOWN_PLAN_REFERENCE.create_problem(
            _get_plan_location("candidates"),
            "these candidates are not in both the plan and the ledger: "
            f"{format_truncated_list(differing_candidates)}",
        )
    tasks = record_index.tasks
    for index, bank in enumerate(plan.banks):
        location = _get_plan_location(f"banks[{index}].tasks")
        if unknown_tasks := [task_id for task_id in bank.tasks if task_id not in tasks]:
            yield UNKNOWN_PLAN_REFERENCE.create_problem(
                location, f"the ledger has no task {format_truncated_list(unknown_tasks)}"
            )
            continue
        mismatched_tasks = [task_id for task_id in bank.tasks if tasks[task_id].fields["role"] != bank.role]
        if mismatched_tasks:
            actual_roles = sorted({tasks[task_id].fields["role"] for task_id in mismatched_tasks})
            yield INVALID_BANK.create_problem(
                location,
                f"the role of {format_truncated_list(mismatched_tasks)} is not {bank.role}: "
                f"got {format_truncated_list(actual_roles)}",
            )


def _check_ledger_kind(record_index: RecordIndex) -> Iterator[Problem]:
    """Check that the records are either all those of an import or all those of an executed study."""
    if record_index.is_imported:
        for record_type in _EXECUTED_ONLY_RECORD_TYPES:
            if records := record_index.get_records(record_type):
                yield MIXED_LEDGER_RECORDS.create_problem(
                    records[0].get_location(),
                    f"an imported ledger contains a {record_type} record: expected 0, got {len(records)}",
                )
        expected_parent_type = "attempt"
        outcome_fields = {"score", "automated"}
    else:
        expected_parent_type = "patch"
        outcome_fields = {"groups", "fault"}
    for evaluation in record_index.get_records(record_types.EVALUATION):
        parent_types = [parent.type for parent in evaluation.parents if parent.type != record_types.DEFECT]
        if parent_types != [expected_parent_type] or outcome_fields.isdisjoint(evaluation.fields):
            yield MIXED_LEDGER_RECORDS.create_problem(
                evaluation.get_location(),
                f"invalid evaluation: expected one {expected_parent_type} parent and the field "
                f"{' or '.join(sorted(outcome_fields))}, "
                f"got the parents [{format_truncated_list(parent_types)}] "
                f"and the fields [{format_truncated_list(sorted(evaluation.fields))}]",
            )


def check_structure(record_index: RecordIndex) -> Iterator[Problem]:
    """Yield the problems in the plan and the records of `record_index` that prevent an audit."""
    yield from check_plan(record_index.plan)
    yield from _check_first_record(record_index)
    yield from size_limits.check_ledger_size(record_index)
    yield from _check_unique_ids(record_index)
    yield from _check_plan_references(record_index)
    yield from _check_ledger_kind(record_index)
