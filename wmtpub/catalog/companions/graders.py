"""The `graders` analysis: the false positive and false negative rates of the graders."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_text_column,
    split_bounds,
)
from wmtpub.catalog.statements import build_statement
from wmtpub.model.results import GraderResultCheckDict, GraderResultFaultDict

# The label of each error type that a check detects, by the `guards` value of the check.
_DETECTED_ERROR_LABELS = {
    "false-credit": "false credit",
    "false-rejection": "false rejection",
    "integrity": "a broken task",
}


def _build_checks_table(scope: AnalysisScope, checks: Sequence[GraderResultCheckDict]) -> CatalogTable:
    _, upper_bounds = split_bounds(check["interval"] for check in checks)
    columns = [
        build_count_column("tier", (check["tier"] for check in checks)),
        build_text_column("check", (build_statement(f"check.{check['check']}") for check in checks)),
        build_text_column("guards", (_DETECTED_ERROR_LABELS[check["guards"]] for check in checks)),
        build_count_column("tasks", (check["tasks"] for check in checks)),
        build_count_column("faulty", (check["faulty"] for check in checks)),
        build_column("upper_bound", formats.format_percent, upper_bounds),
        build_count_column("runs", (check["runs"] for check in checks)),
        build_count_column("wrong", (check["wrong"] for check in checks)),
    ]
    return scope.build_table(MAIN_TABLE, columns)


def _build_faults_table(scope: AnalysisScope, faults: Sequence[GraderResultFaultDict]) -> CatalogTable:
    columns = [
        build_text_column("task", (fault["task"] for fault in faults)),
        build_text_column("checks", (", ".join(fault["checks"]) for fault in faults)),
    ]
    return scope.build_table("faults", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the entries of the `graders` analysis, if `bundle` has it."""
    grader_result = bundle.results.get("graders")
    if not grader_result:
        return
    scope = AnalysisScope(bundle, "graders")
    for tier, task_count in enumerate(grader_result["tiers"]):
        yield scope.build_value(f"tier-{tier}", task_count)
    yield _build_checks_table(scope, grader_result["checks"])
    if grader_result["faults"]:
        yield _build_faults_table(scope, grader_result["faults"])
