"""Size limits on a plan and a ledger.

Some rules compare pairs of records, so a limit on the record count alone would not bound their run time.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from wmtpub import limits
from wmtpub.core.protocol.plan import Plan
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import LEDGER_PATH, PLAN_PATH, RecordType

type _LimitedCount = tuple[str, int, int]  # the description of the items, their count, and its maximum

PLAN_TOO_LARGE = ProblemCode("plan.too-large", "Split the study; docs/limits.md lists the limits.")


def _check_counts(counts: Iterable[_LimitedCount], location: Location) -> Iterator[Problem]:
    for description, count, max_count in counts:
        if count > max_count:
            yield PLAN_TOO_LARGE.create_problem(
                location, f"too many {description}: expected at most {max_count:,}, got {count:,}"
            )


def check_plan_size(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each size limit that `plan` exceeds."""
    task_count = len({task for bank in plan.banks for task in bank.tasks})
    finalists_by_role: defaultdict[str, set[str]] = defaultdict(set)
    for bank in plan.get_banks(Stage.FINAL):
        if not isinstance(bank.candidates, str):
            finalists_by_role[bank.role].update(bank.candidates)
    pair_count = sum(math.comb(len(finalists), 2) for finalists in finalists_by_role.values())
    counts = [
        ("rows", plan.max_row_count, limits.MAX_ROWS),
        ("candidates", len(plan.candidates), limits.MAX_CANDIDATES),
        ("roles", len({bank.role for bank in plan.banks}), limits.MAX_ROLES),
        ("candidates times tasks", len(plan.candidates) * task_count, limits.MAX_CANDIDATE_TASK_CELLS),
        ("pairs of finalists", pair_count, limits.MAX_FINALIST_PAIRS),
    ]
    return _check_counts(counts, Location(PLAN_PATH, field="banks"))


def _check_sensitivity_runs(record_index: RecordIndex) -> Iterator[Problem]:
    # Each sensitivity value may derive every row again, and each confidence level needs a new calibration.
    sensitivity_grids = [
        amendment.fields["sensitivity"] for amendment in record_index.get_records(record_types.AMENDMENT)
    ]
    run_count = sum(1 + len(values) for grid in sensitivity_grids for values in grid.values())
    assignment_count = len(record_index.get_records(record_types.ASSIGNMENT))
    max_runs = min(limits.MAX_SENSITIVITY_RUNS, 2 * limits.MAX_ROWS // (assignment_count + 1))
    confidence_level_count = sum(len(grid.get("confidence", ())) for grid in sensitivity_grids)
    if run_count > max_runs or confidence_level_count > limits.MAX_SENSITIVITY_LEVELS:
        yield PLAN_TOO_LARGE.create_problem(
            Location(LEDGER_PATH),
            f"the amendments request {run_count} sensitivity runs, "
            f"{confidence_level_count} of them for `confidence`; "
            f"the limits are {max_runs} and {limits.MAX_SENSITIVITY_LEVELS}",
        )


def _iter_record_counts(record_index: RecordIndex) -> Iterator[_LimitedCount]:
    for type_name, max_count in limits.MAX_RECORDS_BY_TYPE.items():
        records = record_index.get_records(RecordType[Mapping[str, object]](type_name))
        yield f"{type_name} records", len(records), max_count
    for (parent_name, child_name), max_count in limits.MAX_CHILDREN_BY_TYPE.items():
        parents = record_index.get_records(RecordType[Mapping[str, object]](parent_name))
        child_type = RecordType[Mapping[str, object]](child_name)
        if parents and len(record_index.get_records(child_type)) > max_count:
            child_count = max(len(record_index.get_children(parent, child_type)) for parent in parents)
            yield f"{child_name} records of one {parent_name}", child_count, max_count


def _iter_derived_counts(record_index: RecordIndex) -> Iterator[_LimitedCount]:
    route_counts = [
        sum(parent.type == record_types.ROUTE for parent in candidate.parents)
        for candidate in record_index.get_records(record_types.CANDIDATE)
    ]
    yield "routes of one candidate", max(route_counts, default=0), limits.MAX_ROUTES_PER_CANDIDATE

    headline_counts = Counter(
        (headline.get_parent(record_types.CANDIDATE), headline.fields.get("run"))
        for headline in record_index.get_records(record_types.HEADLINE)
    )
    yield "headlines of one run", max(headline_counts.values(), default=0), limits.MAX_HEADLINES_PER_RUN

    answer_count = sum(
        len(licensing.get_parent(record_types.HOLDOUT).fields["patches"])
        for licensing in record_index.get_records(record_types.LICENSING)
    )
    yield "holdout answers", answer_count, limits.MAX_HOLDOUT_ANSWERS

    label_sets = [record.fields for record in record_index.get_records(record_types.LABELS)]
    reference_items = {
        item for label_set in label_sets if label_set["reference"] for item in label_set["labels"]
    }
    judge_count = sum(not label_set["reference"] for label_set in label_sets)
    yield "judges times labelled items", judge_count * len(reference_items), limits.MAX_LABELS

    group_counts = [
        len(task.fields.get("groups", ())) for task in record_index.get_records(record_types.TASK)
    ]
    cell_count = max(group_counts, default=0) * len(record_index.get_records(record_types.EVALUATION))
    yield "groups times evaluations", cell_count, limits.MAX_CANDIDATE_TASK_CELLS


def check_ledger_size(record_index: RecordIndex) -> Iterator[Problem]:
    """Yield a problem for each size limit that the records in `record_index` exceed."""
    yield from _check_sensitivity_runs(record_index)
    yield from _check_counts(_iter_record_counts(record_index), Location(LEDGER_PATH))
    yield from _check_counts(_iter_derived_counts(record_index), Location(LEDGER_PATH))
