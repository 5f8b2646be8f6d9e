"""The `checks` analysis: the runs that passed every named check, and the checks that failed."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.companions.scope import MAIN_TABLE, AnalysisScope
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    build_column,
    build_count_column,
    build_text_column,
)
from wmtpub.model.results import (
    CheckResultCandidateDict,
    CheckResultCheckDict,
    CheckResultFailureDict,
    CheckResultTaskDict,
)

_RATE_DECIMALS = 6


def _build_completion_columns(
    id_key: str, run_counts: Sequence[CheckResultCandidateDict | CheckResultTaskDict]
) -> list[CatalogColumn]:
    completion_rates = [
        round(100 * completion_counts["completed"] / completion_counts["runs"], _RATE_DECIMALS)
        for completion_counts in run_counts
    ]
    return [
        build_text_column(id_key, (completion_counts["id"] for completion_counts in run_counts)),
        build_count_column("runs", (completion_counts["runs"] for completion_counts in run_counts)),
        build_count_column("completed", (completion_counts["completed"] for completion_counts in run_counts)),
        build_column("rate", formats.format_percent, completion_rates),
    ]


def _build_check_columns(checks: Sequence[CheckResultCheckDict]) -> list[CatalogColumn]:
    return [
        build_text_column("check", (check["id"] for check in checks)),
        build_count_column("runs", (check["runs"] for check in checks)),
        build_count_column("failed", (check["failed"] for check in checks)),
    ]


def _build_failure_columns(failures: Sequence[CheckResultFailureDict]) -> list[CatalogColumn]:
    return [
        build_text_column("candidate", (failure["candidate"] for failure in failures)),
        build_text_column("task", (failure["task"] for failure in failures)),
        build_count_column("repetition", (failure["repetition"] for failure in failures)),
        build_text_column("checks", (", ".join(failure["checks"]) or "not graded" for failure in failures)),
    ]


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the tables by candidate, by check, by task and by failed run for each role in `bundle`."""
    for result in bundle.results.get("checks") or ():
        scope = AnalysisScope(bundle, "checks", result["role"])
        yield scope.build_table(MAIN_TABLE, _build_completion_columns("candidate", result["candidates"]))
        yield scope.build_table("ids", _build_check_columns(result["checks"]))
        yield scope.build_table("tasks", _build_completion_columns("task", result["tasks"]))
        if result["failures"]:
            yield scope.build_table("failures", _build_failure_columns(result["failures"]))
