"""The CPU time of a calibration, compared with a direct NumPy simulation of as many tournaments.

    python -m benchmarks.calibration_speed

The baseline decides each scenario once for each of the two seeds. It fits no guard and applies no gate.
"""

import time
from typing import NamedTuple

import numpy as np

from benchmarks.calibration_plain import GradedScenario, PassOrFailScenario, build_settings, iter_claim_rates
from benchmarks.timing import print_comparison
from wmtpub.core.analysis.calibration import ComparisonDesign, calibrate_with_settings
from wmtpub.core.analysis.calibration.guard_fitting import DEFAULT_DRAW_COUNT, fit_endpoint

# Each design is a family count, a repetition count, and whether scores are pass or fail.
DESIGNS = ((16, 2, False), (64, 2, False), (89, 1, True), (113, 4, True), (500, 1, True), (1000, 1, False))


class _CalibrationTimes(NamedTuple):
    scenario_count: int
    scores_seconds: float
    reference_seconds: float
    baseline_seconds: float


def _measure_cpu_seconds(function, *arguments):
    """Return the shortest of three uncached calls of `function` with `arguments`."""
    durations = []
    for _ in range(3):
        fit_endpoint.cache_clear()
        start_time = time.process_time()
        function(*arguments)
        durations.append(time.process_time() - start_time)
    return min(durations)


def _measure_design(family_count, repetitions, pass_or_fail):
    design = ComparisonDesign.from_balanced_counts(family_count, repetitions, pass_or_fail)
    calibration = calibrate_with_settings(design, build_settings())
    rng = np.random.default_rng(0)

    def simulate_scenario(scenario):
        differences = scenario.sample_differences(rng, DEFAULT_DRAW_COUNT, family_count, repetitions, 0)
        return list(iter_claim_rates(differences, [calibration]))

    scores_seconds = _measure_cpu_seconds(calibrate_with_settings, design, build_settings())
    reference_seconds = _measure_cpu_seconds(
        calibrate_with_settings, design, build_settings(profile="reference")
    )
    baseline_seconds = 0
    for endpoint, fit in calibration.fits.items():
        is_binary = pass_or_fail or endpoint == "reliability"
        scenario = PassOrFailScenario(0.05) if is_binary else GradedScenario(90, 2, 3, (0.05, 0))
        baseline_seconds += 2 * len(fit.scenarios) * _measure_cpu_seconds(simulate_scenario, scenario)
    scenario_count = sum(len(fit.scenarios) for fit in calibration.fits.values())
    return _CalibrationTimes(scenario_count, scores_seconds, reference_seconds, baseline_seconds)


def benchmark_calibration(_directory):
    """Time the calibration of one pass-or-fail design under each profile."""
    times = _measure_design(113, 4, pass_or_fail=True)
    for workload, seconds in (
        ("Calibration, 113 x 4 (CPU time)", times.scores_seconds),
        ("The same, with role gates", times.reference_seconds),
    ):
        print_comparison(workload, "plain NumPy and SciPy", seconds, times.baseline_seconds, 2)


def main():
    """Print a Markdown table with a row for each of `DESIGNS`."""
    print("| Design | Scenarios | `scores` | `reference` | Plain NumPy |\n|---|---|---|---|---|")
    for family_count, repetitions, pass_or_fail in DESIGNS:
        scenario_count, *durations = _measure_design(family_count, repetitions, pass_or_fail)
        name = f"{family_count:,} x {repetitions}, {'pass or fail' if pass_or_fail else 'graded'}"
        cells = [name, str(scenario_count), *(f"{seconds:.2f} s" for seconds in durations)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
