"""Assembly of the report of `wmtpub design`, and output of its figures."""

from pathlib import Path

from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.errors import InputError, Location
from wmtpub.model.enums import Stage
from wmtpub.planning import pilot, planned_comparisons
from wmtpub.planning.assumptions import DesignAssumptions, resolve_assumptions
from wmtpub.planning.materials import compute_bill_of_materials
from wmtpub.planning.power import MAX_POWER_FAMILIES, POWER_DRAW_COUNT
from wmtpub.planning.report_types import DesignReportDict
from wmtpub.study.config import Study
from wmtpub.study.journal import STATE_DIRECTORY
from wmtpub.study.session import read_tournament


def _load_pilot(study: Study, bundle_path: Path | None) -> tuple[Tournament | None, Location]:
    """Return the pilot's tournament and location. The tournament is None if no pilot is complete.

    The pilot is the bundle at `bundle_path` or `design.pilot`. It defaults to the pilot stage of `study`.
    """
    if bundle_path is None and "pilot" in study.design:
        bundle_path = study.directory / study.design["pilot"]
    if bundle_path is not None:
        from wmtpub.bundle.archives import open_archive
        from wmtpub.verify import verify_bundle

        with open_archive(bundle_path) as bundle_directory:
            return verify_bundle(bundle_directory).tournament, Location(str(bundle_path))
    tournament = read_tournament(study)
    pilot_rows = [row for row in tournament.rows if row.slot.stage == Stage.PILOT]
    is_complete = bool(pilot_rows) and all(row.attempts for row in pilot_rows)
    return tournament if is_complete else None, Location(str(study.directory / STATE_DIRECTORY))


def _resolve_comparison_assumptions(
    study: Study, is_workflow: bool, pilot_tournament: Tournament | None, pilot_location: Location
) -> DesignAssumptions:
    if pilot_tournament is None:
        return resolve_assumptions(study, is_workflow, pilot=None)
    thresholds = study.plan.thresholds
    if is_workflow:
        arm_variance = pilot.estimate_arm_variance(pilot_tournament, thresholds, pilot_location)
        if arm_variance is not None:
            return resolve_assumptions(study, is_workflow, arm_variance, is_workflow_pilot=True)
    pair = study.design.get("pilot_pair")
    variance = pilot.estimate_candidate_variance(pilot_tournament, pair, thresholds, pilot_location)
    if variance is None:
        cause = "the pilot has no comparison of two candidates"
        raise InputError(pilot.PILOT_PAIR_MISSING.create_problem(pilot_location, cause))
    return resolve_assumptions(study, is_workflow, variance)


def build_design_report(study: Study, pilot_path: Path | None = None) -> DesignReportDict:
    """Return the design report of `study`, using the measurements of the bundle at `pilot_path` if given."""
    pilot_tournament, pilot_location = _load_pilot(study, pilot_path)
    # All assumptions are validated before the first simulation, which is slow.
    comparisons = [
        (
            comparison,
            _resolve_comparison_assumptions(study, comparison.is_workflow, pilot_tournament, pilot_location),
        )
        for comparison in planned_comparisons.iter_planned_comparisons(study)
    ]
    paired_roles = {
        role for comparison, _ in comparisons if not comparison.is_workflow for role in comparison.roles
    }
    pair = study.design.get("pilot_pair")
    measured_usage = pilot.compute_mean_usage(pilot_tournament, pair) if pilot_tournament else {}
    return {
        "title": study.plan.title,
        "method": study.plan.interval_method,
        "target": round_for_storage(study.plan.thresholds.power),
        "draws": POWER_DRAW_COUNT,
        "most_families": MAX_POWER_FAMILIES,
        "comparisons": [
            planned_comparisons.compute_comparison_power(study, comparison, assumptions)
            for comparison, assumptions in comparisons
        ],
        "roles_without_a_pair": [
            role for role in study.plan.get_roles(Stage.FINAL) if role not in paired_roles
        ],
        "materials": compute_bill_of_materials(study, measured_usage),
    }


def write_figures(report: DesignReportDict, output_directory: Path) -> list[Path]:
    """Write a power figure for each comparison of `report` to `output_directory`, and return their paths."""
    from wmtpub.planning.power_figure import render_power_figure

    figure_paths = []
    for comparison_number, comparison in enumerate(report["comparisons"], start=1):
        if comparison["workflow"]:
            file_name = "power-workflow.svg"
        elif comparison_number == 1:
            file_name = "power.svg"
        else:
            file_name = f"power-{comparison_number}.svg"
        output_directory.mkdir(parents=True, exist_ok=True)
        path = output_directory / file_name
        path.write_text(render_power_figure(report, comparison), encoding="utf-8")
        figure_paths.append(path)
    return figure_paths
