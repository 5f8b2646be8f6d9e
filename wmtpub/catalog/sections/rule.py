"""The steps from the rows to each decision: screening, role gates, the rule and the workflow's gates."""

from collections.abc import Iterator, Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.bundle_data import BundleData
from wmtpub.catalog.conditions import build_condition_columns
from wmtpub.catalog.entries import (
    CatalogColumn,
    CatalogEntry,
    CatalogTable,
    build_column,
    build_count_column,
    build_interval_columns,
    build_text_column,
    build_text_value,
)
from wmtpub.catalog.findings import build_screening_statement
from wmtpub.catalog.sections.estimates import build_summary_columns
from wmtpub.model.enums import Stage
from wmtpub.model.results import (
    CandidateResultDict,
    ScreeningResultCandidateDict,
    ScreeningResultDict,
    WorkflowResultDict,
    WorkflowResultStratumDict,
)


def list_gated_finalists(bundle: BundleData, role: str) -> list[CandidateResultDict]:
    """Return the finalists of `role` in `bundle` to which role gates apply."""
    finalists = bundle.list_finalist_results(role)
    return [candidate for candidate in finalists if candidate["gates"] and not candidate["control"]]


def has_actor_costs(workflow: WorkflowResultDict) -> bool:
    """Return whether any arm of `workflow` has requests by actor."""
    return any(arm["actors"] for stratum in workflow["strata"] for arm in stratum["arms"])


def _build_gates_table(name: str, candidates: Sequence[CandidateResultDict]) -> CatalogTable:
    gates = [gate for candidate in candidates for gate in candidate["gates"]]
    columns = [
        build_text_column(
            "candidate", (candidate["id"] for candidate in candidates for _ in candidate["gates"])
        ),
        *build_condition_columns(gates, formats.format_pass_fail),
    ]
    return CatalogTable(name, columns)


def _format_screening_outcome(candidate: ScreeningResultCandidateDict, finalists: Sequence[str]) -> str:
    if candidate["barred"]:
        return f"barred: {', '.join(map(formats.format_identifier, candidate['barred']))}"
    if candidate["control"]:
        return "control"
    return "advances" if candidate["id"] in finalists else "eligible"


def _build_screening_table(name: str, screening: ScreeningResultDict) -> CatalogTable:
    candidates = screening["candidates"]
    outcomes = [_format_screening_outcome(candidate, screening["finalists"]) for candidate in candidates]
    columns = [
        build_text_column("candidate", (candidate["id"] for candidate in candidates)),
        build_text_column("outcome", outcomes),
        build_column(
            "tie_break_mean", formats.format_points, (candidate["tie_break_mean"] for candidate in candidates)
        ),
        *build_summary_columns(candidates),
    ]
    return CatalogTable(name, columns).drop_default_columns()


def _build_stratum_columns(strata: Sequence[WorkflowResultStratumDict]) -> list[CatalogColumn]:
    return [
        build_text_column("worker", (stratum["worker"] for stratum in strata)),
        build_text_column("role", (stratum["role"] for stratum in strata)),
    ]


def _build_steps_table(strata: Sequence[WorkflowResultStratumDict]) -> CatalogTable:
    steps = [step for stratum in strata for step in stratum["steps"]]
    intervals = [step["interval"] if step["lower_bound"] is not None else None for step in steps]
    columns = [
        *_build_stratum_columns([stratum for stratum in strata for _ in stratum["steps"]]),
        build_text_column("step", (step["name"] for step in steps)),
        build_count_column("families", (step["families"] for step in steps)),
        build_column("difference", formats.format_signed_points, (step["difference"] for step in steps)),
        *build_interval_columns("interval", formats.format_signed_points, intervals),
        build_column("lower_bound", formats.format_signed_points, (step["lower_bound"] for step in steps)),
        build_column("completion", formats.format_signed_points, (step["completion"] for step in steps)),
        build_count_column("severe_defects", (step["severe_defects"] for step in steps)),
        build_column("passed", formats.format_pass_fail, (step["passed"] for step in steps)),
    ]
    return CatalogTable("workflow.steps", columns)


def _build_arms_table(strata: Sequence[WorkflowResultStratumDict]) -> CatalogTable:
    arms = [arm for stratum in strata for arm in stratum["arms"]]
    columns = [
        *_build_stratum_columns([stratum for stratum in strata for _ in stratum["arms"]]),
        build_text_column("arm", (arm["arm"] for arm in arms)),
        *build_summary_columns(arms),
    ]
    return CatalogTable("workflow.arms", columns)


def _build_actors_table(strata: Sequence[WorkflowResultStratumDict]) -> CatalogTable:
    row_strata = [stratum for stratum in strata for arm in stratum["arms"] for _ in arm["actors"]]
    arms = [arm for stratum in strata for arm in stratum["arms"]]
    actors = [actor for arm in arms for actor in arm["actors"]]
    columns = [
        *_build_stratum_columns(row_strata),
        build_text_column("arm", (arm["arm"] for arm in arms for _ in arm["actors"])),
        build_text_column("actor", (actor["actor"] for actor in actors)),
        build_count_column("calls", (actor["calls"] for actor in actors)),
        build_column("cost", formats.format_dollars, (actor["cost"] for actor in actors)),
    ]
    return CatalogTable("workflow.actors", columns)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the rule's steps, the role gates, the screening results and the workflow's gates of `bundle`."""
    for comparison in bundle.results["comparisons"]:
        steps = [step for step in comparison["trace"] if not step["candidate"]]
        name = bundle.qualify_name(comparison["role"], "rule")
        yield CatalogTable(name, build_condition_columns(steps, formats.format_yes_no))
    for role in bundle.plan.get_roles(Stage.FINAL):
        if candidates := list_gated_finalists(bundle, role):
            yield _build_gates_table(bundle.qualify_name(role, "gates"), candidates)
    for screening in bundle.results["screening"]:
        name = bundle.qualify_name(screening["role"], "screening")
        yield build_text_value(name, build_screening_statement(screening))
        yield _build_screening_table(name, screening)
    if workflow := bundle.results.get("workflow"):
        yield _build_steps_table(workflow["strata"])
        yield _build_arms_table(workflow["strata"])
        if has_actor_costs(workflow):
            yield _build_actors_table(workflow["strata"])
