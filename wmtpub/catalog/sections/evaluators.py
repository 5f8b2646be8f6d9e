"""The admission checks of each task's evaluator, and the regrades after a defect (§6.3, §9.4)."""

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
)
from wmtpub.core.protocol.admission import TIER_1_CHECKS, TIER_2_CHECKS
from wmtpub.model import record_types
from wmtpub.model.results import EvaluatorResultDefectDict, EvaluatorResultDict, EvaluatorResultTaskDict


def find_admission_results(bundle: BundleData) -> EvaluatorResultDict | None:
    """Return the `evaluators` analysis of `bundle`, or None if no task has an admission record."""
    return bundle.results["evaluators"] if bundle.tournament.get_records(record_types.ADMISSION) else None


def _format_check_runs(task: EvaluatorResultTaskDict, check: str) -> str | None:
    run_counts = task["checks"].get(check)
    return f"{run_counts['right']}/{run_counts['runs']}" if run_counts else None


def _format_absent_checks(task: EvaluatorResultTaskDict) -> str | None:
    return ", ".join(task["absent"]) if task["absent"] else None


def _build_checks_table(tasks: Sequence[EvaluatorResultTaskDict]) -> CatalogTable:
    columns = [
        build_text_column("task", (task["task"] for task in tasks)),
        build_count_column("tier", (task["tier"] for task in tasks)),
        build_text_column("strength", (task["strength"] for task in tasks)),
    ]
    for check in (*TIER_1_CHECKS, *TIER_2_CHECKS):
        cells = [_format_check_runs(task, check) for task in tasks]
        columns.append(build_text_column("check_runs", cells, check=check.capitalize()))
    columns.append(build_text_column("absent", map(_format_absent_checks, tasks)))
    return CatalogTable("evaluators", columns).drop_default_columns()


def _build_regrades_table(defects: Sequence[EvaluatorResultDefectDict]) -> CatalogTable:
    row_defects = [defect for defect in defects for _ in defect["regrades"]]
    regrades = [regrade for defect in defects for regrade in defect["regrades"]]
    columns = [
        build_text_column("task", (defect["task"] for defect in row_defects)),
        build_text_column("defect", (formats.format_identifier(defect["reason"]) for defect in row_defects)),
        build_text_column("candidate", (regrade["candidate"] for regrade in regrades)),
        build_count_column("repetition", (regrade["repetition"] for regrade in regrades)),
        build_column("before", formats.format_score, (regrade["before"] for regrade in regrades)),
        build_column("after", formats.format_score, (regrade["after"] for regrade in regrades)),
    ]
    return CatalogTable("regrades", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of the `evaluators` analysis, if a task of `bundle` has an admission record."""
    evaluator_result = find_admission_results(bundle)
    if evaluator_result is None:
        return
    tasks = evaluator_result["tasks"]
    yield build_count_value("evaluators.admitted", sum(task["tier"] > 0 for task in tasks))
    yield build_count_value("evaluators.tasks", len(tasks))
    yield build_count_value("evaluators.complete", sum(task["tier"] == 2 for task in tasks))
    yield _build_checks_table(tasks)
    if any(defect["regrades"] for defect in evaluator_result["defects"]):
        yield _build_regrades_table(evaluator_result["defects"])
