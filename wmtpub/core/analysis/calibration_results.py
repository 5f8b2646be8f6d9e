"""The `calibration` analysis: the calibration of each design that a decision depends on."""

from collections.abc import Iterator

from wmtpub.core.analysis.calibration import Calibration, ComparisonDesign
from wmtpub.core.analysis.comparisons import PairwiseComparison
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.workflow import iter_workflow_strata
from wmtpub.model.results import CalibrationResultDict


def _iter_labeled_calibrations(context: AnalysisContext) -> Iterator[tuple[str, Calibration]]:
    for comparison in PairwiseComparison.iter_from_context(context):
        yield comparison.role, comparison.pairing.calibration
    for stratum in iter_workflow_strata(context):
        for step_name, pairing in stratum.pairings.items():
            yield f"{stratum.role}, {stratum.worker}, {step_name}", pairing.calibration


def analyze_calibrations(context: AnalysisContext) -> list[CalibrationResultDict]:
    """Return one result for each distinct design in `context`, with the comparisons that use it."""
    results_by_design: dict[ComparisonDesign, CalibrationResultDict] = {}
    for comparison_label, calibration in _iter_labeled_calibrations(context):
        if calibration.design in results_by_design:
            results_by_design[calibration.design]["for"].append(comparison_label)
        else:
            results_by_design[calibration.design] = calibration.to_document([comparison_label])
    return list(results_by_design.values())
