"""Checks that tasks were admitted (§6), and that evaluator defects were remedied uniformly (§9.4)."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from wmtpub.core.protocol import routes
from wmtpub.core.protocol.admission import assess_admission
from wmtpub.core.protocol.grading import EXTERNAL_FAULT_STATES
from wmtpub.core.protocol.record_index import RecordIndex, get_assignment
from wmtpub.core.protocol.rows import get_row_key
from wmtpub.errors import Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import AttemptFields, DefectFields, PatchFields, TaskFields
from wmtpub.util.text import format_short_digest, format_truncated_list

INCOMPLETE_TASK_MANIFEST = ProblemCode(
    "task.unbound", "Declare the version, tier, groups and digests in each task's manifest.", "6.1"
)
UNADMITTED_TASK = ProblemCode("task.unadmitted", "Run `wmtpub admit`, and fix or remove the task.", "6.3")
EVALUATOR_MISMATCH = ProblemCode(
    "evaluation.evaluator", "Grade with the frozen evaluator, or declare its defect.", "9.4"
)
EVALUATION_GROUPS_MISMATCH = ProblemCode(
    "evaluation.groups", "Report exactly the task's requirement groups in each evaluation.", "6.1"
)
INCONSISTENT_REEVALUATION = ProblemCode(
    "defect.one-sided", "Declare the defect, and re-evaluate every patch of the task.", "9.4"
)
INVALID_REPLACEMENT = ProblemCode(
    "defect.replacement",
    "Reassign a whole block (one repetition of one task), and only if no model received it.",
    "9.4",
)

_REQUIRED_DIGESTS = ("source", "brief", "image", "evaluator")


def _check_manifest(task: Record[TaskFields]) -> Iterator[Problem]:
    fields = task.fields
    missing_fields = [field for field in ("version", "tier", "groups") if not fields.get(field)]
    missing_fields += [
        f"digests.{name}" for name in _REQUIRED_DIGESTS if name not in fields.get("digests", {})
    ]
    if missing_fields:
        yield INCOMPLETE_TASK_MANIFEST.create_problem(
            task.get_location(),
            f"task {fields['id']} lacks {format_truncated_list(missing_fields, max_items=7)}",
        )
    id_counts = Counter(group["id"] for group in fields.get("groups", ()))
    if len(id_counts) < id_counts.total():
        yield INCOMPLETE_TASK_MANIFEST.create_problem(
            task.get_location("groups"),
            f"task {fields['id']} has duplicate group ids: "
            f"expected {id_counts.total()} distinct ids, got {len(id_counts)}",
        )


def _check_admission(
    record_index: RecordIndex, task: Record[TaskFields], evaluator: str, first_use: Record
) -> Iterator[Problem]:
    task_id = task.fields["id"]
    assessments = {
        admission: assess_admission(task, admission, record_index.plan.thresholds)
        for admission in record_index.get_children(task, record_types.ADMISSION)
        if admission.fields["evaluator"] == evaluator
    }
    # A later success does not cancel a failed admission: together they show that the evaluator is flaky.
    for admission, assessment in assessments.items():
        if assessment.failed_checks:
            yield UNADMITTED_TASK.create_problem(
                admission.get_location("runs"),
                f"task {task_id} failed the admission checks "
                f"{format_truncated_list(assessment.failed_checks, max_items=10)}",
            )
            return
    earlier_assessments = [
        assessment for admission, assessment in assessments.items() if admission.line < first_use.line
    ]
    if not earlier_assessments:
        yield UNADMITTED_TASK.create_problem(
            first_use.get_location(),
            f"the evaluator of {task_id} had not been tested: "
            f"expected an admission record for evaluator {format_short_digest(evaluator)} "
            f"before line {first_use.line}",
        )
    elif not any(assessment.is_admissible(record_index.plan.profile) for assessment in earlier_assessments):
        yield UNADMITTED_TASK.create_problem(
            first_use.get_location(),
            f"task {task_id} has too few admission runs for the {record_index.plan.profile} profile: "
            f"no evidence for {format_truncated_list(earlier_assessments[-1].missing_checks, max_items=10)}",
        )


def _check_evaluations(
    record_index: RecordIndex, task: Record[TaskFields], patches: Sequence[Record[PatchFields]]
) -> Iterator[Problem]:
    task_id = task.fields["id"]
    defects = record_index.get_children(task, record_types.DEFECT)
    corrections = [defect for defect in defects if defect.fields["remedy"] == "re-evaluation"]
    is_quarantined = any(defect.fields["remedy"] == "quarantine" for defect in defects)
    frozen_evaluator = task.fields.get("digests", {}).get("evaluator")
    expected_group_ids = {group["id"] for group in task.fields.get("groups", ())}
    first_uses: dict[str, Record] = {}  # by evaluator digest
    for patch in patches:
        assignment = get_assignment(patch)
        applied_corrections: list[Record[DefectFields] | None] = []  # one for each evaluation
        for evaluation in record_index.get_children(patch, record_types.EVALUATION):
            correction = next(
                (defect for defect in reversed(corrections) if defect.line < evaluation.line), None
            )
            expected_evaluator = correction.fields["corrected"] if correction else frozen_evaluator
            actual_evaluator = evaluation.fields.get("evaluator")
            if actual_evaluator != expected_evaluator:
                yield EVALUATOR_MISMATCH.create_problem(
                    evaluation.get_location("evaluator"),
                    f"evaluator mismatch for task {task_id}: "
                    f"expected {format_short_digest(expected_evaluator)}, "
                    f"got {format_short_digest(actual_evaluator)}",
                )
            elif expected_evaluator and assignment.fields["stage"] != Stage.QUALIFICATION:
                first_use = first_uses.get(expected_evaluator)
                if first_use is None or evaluation.line < first_use.line:
                    first_uses[expected_evaluator] = evaluation
            if "groups" in evaluation.fields and set(evaluation.fields["groups"]) != expected_group_ids:
                yield EVALUATION_GROUPS_MISMATCH.create_problem(
                    evaluation.get_location("groups"),
                    f"group mismatch for task {task_id}: "
                    f"expected [{format_truncated_list(sorted(expected_group_ids))}], "
                    f"got [{format_truncated_list(sorted(evaluation.fields['groups']))}]",
                )
            cites_correction = evaluation.find_parent(record_types.DEFECT) is correction
            if applied_corrections and (correction in applied_corrections or not cites_correction):
                yield INCONSISTENT_REEVALUATION.create_problem(
                    evaluation.get_location(),
                    f"no declared defect requires this re-evaluation of {get_row_key(assignment)}: "
                    "expected the latest defect as a parent, and one evaluation after each defect",
                )
            applied_corrections.append(correction)
        is_outdated = applied_corrections and corrections and applied_corrections[-1] is not corrections[-1]
        if is_outdated and not is_quarantined:
            yield INCONSISTENT_REEVALUATION.create_problem(
                patch.get_location(),
                f"{get_row_key(assignment)} was not re-evaluated "
                f"after the defect at line {corrections[-1].line}",
            )
    for evaluator, first_use in first_uses.items():
        yield from _check_admission(record_index, task, evaluator, first_use)


def _is_replaceable(record_index: RecordIndex, attempt: Record[AttemptFields]) -> bool:
    response = record_index.find_last_child(attempt, record_types.RESPONSE)
    return (
        response is not None
        and response.fields["state"] in EXTERNAL_FAULT_STATES
        and not record_index.get_children(response, record_types.PATCH)
        and all(routes.is_unreceived(call) for call in record_index.get_children(attempt, record_types.CALL))
    )


def _check_replacements(record_index: RecordIndex, defect: Record[DefectFields]) -> Iterator[Problem]:
    task = defect.get_parent(record_types.TASK)
    block_assignments = []
    if defect.fields["remedy"] == "replacement":
        block_assignments = [
            assignment
            for assignment in record_index.get_children(task, record_types.ASSIGNMENT)
            if assignment.line < defect.line
            and assignment.fields["repetition"] == defect.fields["repetition"]
        ]
    expected_keys = {get_row_key(assignment) for assignment in block_assignments}
    replacement_assignments = record_index.get_children(defect, record_types.ASSIGNMENT)
    actual_keys = {get_row_key(assignment) for assignment in replacement_assignments}
    if actual_keys != expected_keys:
        yield INVALID_REPLACEMENT.create_problem(
            defect.get_location(),
            f"the reassigned rows do not match the replaced block: expected {len(expected_keys)} rows, "
            f"got {len(actual_keys)}; "
            f"the differing rows are {format_truncated_list(sorted(expected_keys ^ actual_keys))}",
        )
    for assignment in block_assignments:
        for attempt in record_index.get_children(assignment, record_types.ATTEMPT):
            if not _is_replaceable(record_index, attempt):
                yield INVALID_REPLACEMENT.create_problem(
                    attempt.get_location(),
                    f"no record shows that {get_row_key(assignment)} is replaceable: expected the state "
                    "not-received or infrastructure, no patch, and only unreceived calls",
                )


def check_evaluators(record_index: RecordIndex) -> Iterator[Problem]:
    """Yield the problems in the task manifests, admissions, evaluations and defects in `record_index`."""
    patches_by_task: defaultdict[Record, list[Record[PatchFields]]] = defaultdict(list)
    for patch in record_index.get_records(record_types.PATCH):
        patches_by_task[get_assignment(patch).get_parent(record_types.TASK)].append(patch)
    for task in record_index.get_records(record_types.TASK):
        yield from _check_manifest(task)
        yield from _check_evaluations(record_index, task, patches_by_task[task])
        # A task that has no patch has no evaluation either, but still requires admission.
        requires_admission = any(
            assignment.fields["stage"] != Stage.QUALIFICATION
            for assignment in record_index.get_children(task, record_types.ASSIGNMENT)
        )
        evaluator = task.fields.get("digests", {}).get("evaluator")
        if requires_admission and not patches_by_task[task] and evaluator is not None:
            yield from _check_admission(record_index, task, evaluator, record_index.records[-1])
    for defect in record_index.get_records(record_types.DEFECT):
        yield from _check_replacements(record_index, defect)
