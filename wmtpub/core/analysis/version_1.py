"""Analysis version 1. Stored bundles pin it, so its results must never change."""

from wmtpub.core.analysis import (
    all_pairs,
    calibration_results,
    candidates,
    comparisons,
    evaluators,
    evidence,
    headlines,
    judges,
    raters,
    screening,
    sensitivity,
    workflow,
)
from wmtpub.core.analysis.calibration import Calibrator, calibrate_with_settings
from wmtpub.core.analysis.calibration.guard_fitting import CalibrationSettings
from wmtpub.core.analysis.companions import (
    acceptance,
    checklist,
    checks,
    contract,
    contrasts,
    crossed,
    economics,
    governance,
    graders,
    populations,
    regressions,
    repeats,
    repositories,
    resources,
    selection,
    subsets,
    unscored,
)
from wmtpub.core.analysis.context import AnalysisVersion
from wmtpub.core.analysis.parameters import AnalysisLimits, PlanDefaults
from wmtpub.core.protocol.rule import DecisionRule
from wmtpub.core.protocol.thresholds import Thresholds

# Most public agents score below 75, so the role gates would reject them all.
_UNGATED_THRESHOLDS = Thresholds(
    gate_quarantines=None,
    gate_severe_defects=None,
    gate_integrity=None,
    gate_recurrences=None,
    gate_mean=None,
    gate_automated=None,
    gate_acceptable_rate=None,
    gate_lower_tail=None,
    screening_mean=None,
)

VERSION_1 = AnalysisVersion(
    number=1,
    defaults=PlanDefaults(
        interval_method="wilson",
        thresholds_by_profile={"reference": Thresholds(), "scores": _UNGATED_THRESHOLDS},
    ),
    rule=DecisionRule(),
    calibrator=Calibrator(build_settings=CalibrationSettings.from_plan, calibrate=calibrate_with_settings),
    sensitivity_grid={
        "margin": (1, 2, 5),
        "equivalence_band": (2, 5),
        "non_inferiority_margin": (2, 5),
        "reliability_margin": (2.5, 10),
        "cost_ratio": (0.75, 0.95),
        "gate_mean": (70, 80),
        "gate_automated": (45, 51),
        "gate_acceptable_rate": (70, 80),
        "gate_lower_tail": (55, 65),
        "planning_margin": (2, 5),
        "advisor_margin": (2, 5),
    },
    limits=AnalysisLimits(max_regression_cells=20_000_000, max_regression_groups=1_000, max_paired_raters=50),
    analyses={
        "registration": evidence.analyze_registration,
        "candidates": candidates.analyze_candidates,
        "comparisons": comparisons.analyze_comparisons,
        "workflow": workflow.analyze_workflow,
        "field": all_pairs.analyze_all_pairs,
        "screening": screening.analyze_screening,
        "sensitivity": sensitivity.analyze_sensitivity,
        "calibration": calibration_results.analyze_calibrations,
        "judges": judges.analyze_judges,
        "evaluators": evaluators.analyze_evaluators,
        "evidence": evidence.analyze_evidence,
        "headlines": headlines.analyze_headlines,
        "raters": raters.analyze_raters,
        "contract": contract.analyze_contract,
        "repeats": repeats.analyze_repeats,
        "repositories": repositories.analyze_repositories,
        "acceptance": acceptance.analyze_acceptance,
        "economics": economics.analyze_economics,
        "graders": graders.analyze_graders,
        "crossed": crossed.analyze_crossed,
        "contrasts": contrasts.analyze_contrasts,
        "resources": resources.analyze_resources,
        "governance": governance.analyze_governance,
        "subsets": subsets.analyze_subsets,
        "unscored": unscored.analyze_unscored,
        "checks": checks.analyze_checks,
        "selection": selection.analyze_selection,
        "populations": populations.analyze_populations,
        "regressions": regressions.analyze_regressions,
        "checklist": checklist.analyze_checklist,
    },
)
