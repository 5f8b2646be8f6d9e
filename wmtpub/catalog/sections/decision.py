"""The headline of each finding, with its supporting values and counts (§10)."""

from collections.abc import Iterator

from wmtpub.catalog import findings, formats
from wmtpub.catalog.bundle_data import BundleData, find_role_result
from wmtpub.catalog.entries import (
    CatalogEntry,
    CatalogTable,
    CatalogValue,
    build_column,
    build_count_column,
    build_count_value,
    build_text_column,
    build_text_value,
    build_value,
)
from wmtpub.catalog.sections.estimates import build_counts_table
from wmtpub.catalog.statements import build_statement
from wmtpub.model.enums import Stage
from wmtpub.model.results import ComparisonResultDict, FieldResultDict, WorkflowResultDict


def list_decision_roles(bundle: BundleData) -> list[str]:
    """Return the sorted roles of `bundle` that have a final or a screening stage."""
    return sorted({*bundle.plan.get_roles(Stage.FINAL), *bundle.plan.get_roles(Stage.SCREENING)})


def iter_comparison_values(bundle: BundleData, comparison: ComparisonResultDict) -> Iterator[CatalogValue]:
    """Yield the decision and the estimate of `comparison`, a result of `bundle`."""
    name_prefix = bundle.qualify_name(comparison["role"], "")
    interval = tuple(comparison["interval"]) if comparison["bounded"] else None
    yield build_text_value(f"{name_prefix}decision", formats.format_outcome_label(comparison["decision"]))
    yield build_text_value(f"{name_prefix}high", comparison["high"])
    yield build_text_value(f"{name_prefix}low", comparison["low"])
    yield build_text_value(f"{name_prefix}selected", " and ".join(comparison["selected"]) or "neither")
    yield build_value(f"{name_prefix}difference", comparison["difference"], formats.format_points)
    yield build_value(f"{name_prefix}interval", interval, formats.format_range)
    yield build_value(f"{name_prefix}margin", comparison["margin"], formats.format_decimal)
    yield build_count_value(f"{name_prefix}families", comparison["families"])
    yield build_count_value(f"{name_prefix}more-families", comparison["more_families"])


def _build_pair_table(bundle: BundleData, comparison: ComparisonResultDict) -> CatalogTable:
    role = comparison["role"]
    pair = [
        candidate.copy()
        for candidate in bundle.list_finalist_results(role)
        if candidate["id"] in (comparison["high"], comparison["low"])
    ]
    # Omit the per-candidate intervals: only the paired interval is valid for comparing the two candidates.
    for candidate in pair:
        candidate["interval"] = None
    return build_counts_table(bundle.qualify_name(role, "pair"), pair)


def _build_groups_table(bundle: BundleData, all_pairs: FieldResultDict) -> CatalogTable:
    finalists = bundle.list_finalist_results(all_pairs["role"])
    mean_by_candidate = {candidate["id"]: candidate["mean"] for candidate in finalists}
    # Each group is in descending order of mean.
    highest_candidates = [group[0] for group in all_pairs["groups"]]
    lowest_candidates = [group[-1] for group in all_pairs["groups"]]
    columns = [
        build_text_column("highest", highest_candidates),
        build_column(
            "highest_mean", formats.format_points, (mean_by_candidate[name] for name in highest_candidates)
        ),
        build_text_column("lowest", lowest_candidates),
        build_column(
            "lowest_mean", formats.format_points, (mean_by_candidate[name] for name in lowest_candidates)
        ),
        build_count_column("candidate_count", map(len, all_pairs["groups"])),
    ]
    return CatalogTable(bundle.qualify_name(all_pairs["role"], "groups"), columns)


def _iter_role_entries(bundle: BundleData, role: str) -> Iterator[CatalogEntry]:
    headline_name = bundle.qualify_name(role, "headline")
    registration = bundle.results["registration"]
    if comparison := find_role_result(bundle.results["comparisons"], role):
        yield build_text_value(headline_name, findings.build_decision_statement(comparison, registration))
        yield from iter_comparison_values(bundle, comparison)
        indicated_label = formats.format_outcome_label(comparison["indicated"])
        yield build_text_value(bundle.qualify_name(role, "indicated"), indicated_label)
        yield _build_pair_table(bundle, comparison)
    elif all_pairs := find_role_result(bundle.results["field"], role):
        yield build_text_value(headline_name, findings.build_all_pairs_statement(all_pairs, registration))
        yield _build_groups_table(bundle, all_pairs)
    elif candidates := bundle.list_finalist_results(role):
        yield build_text_value(headline_name, findings.build_unpaired_statement(candidates))
    elif screening := find_role_result(bundle.results["screening"], role):
        yield build_text_value(headline_name, findings.build_screening_statement(screening))


def _iter_workflow_values(workflow: WorkflowResultDict, registration: str) -> Iterator[CatalogValue]:
    yield build_text_value("workflow.headline", findings.build_workflow_statement(workflow, registration))
    yield build_text_value("workflow.adopted", findings.build_policy_statement(workflow["adopted"]))
    if workflow["indicated"] != workflow["adopted"]:
        yield build_text_value("workflow.indicated", findings.build_policy_statement(workflow["indicated"]))


def iter_study_values(bundle: BundleData) -> Iterator[CatalogValue]:
    """Yield the registration, the size and the confidence level of `bundle`."""
    yield build_text_value("registration", bundle.results["registration"])
    yield build_count_value("candidates", len(bundle.plan.candidates))
    yield build_count_value("tasks", len(bundle.tournament.tasks))
    yield build_count_value("rows", len(bundle.tournament.rows))
    yield build_text_value("confidence", bundle.confidence_level)


def iter_entries(bundle: BundleData) -> Iterator[CatalogEntry]:
    """Yield the findings of `bundle`: one for each role, then the workflow finding."""
    yield from iter_study_values(bundle)
    roles = list_decision_roles(bundle)
    for role in roles:
        yield from _iter_role_entries(bundle, role)
    if workflow := bundle.results.get("workflow"):
        yield from _iter_workflow_values(workflow, bundle.results["registration"])
    elif not roles:
        yield build_text_value("headline", build_statement("no_scored_stage"))
