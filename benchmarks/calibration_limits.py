"""False-winner rates in scenarios outside the default grid, with and without `failure_correlation: 1`.

python -m benchmarks.calibration_limits
"""

from dataclasses import replace

import numpy as np

from benchmarks.calibration_plain import GradedScenario, build_settings, iter_claim_rates
from wmtpub.core.analysis.calibration import ComparisonDesign, calibrate_with_settings

SCENARIOS = {
    "Failures repeat in every repetition": GradedScenario(93, 1.5, 2, failure_correlation=1),
    "Scores of 99, with noise of 0.5": GradedScenario(99, 0.35, 0.35),
}
FAILURE_RATES = np.geomspace(0.005, 0.3, 60)
DRAW_COUNT = 20_000
REPETITIONS = 2


def _estimate_worst_rates(rng, scenario, family_count):
    """Return the highest false-winner rate over `FAILURE_RATES`, for failure correlations of 0 and 1."""
    design = ComparisonDesign.from_balanced_counts(family_count, REPETITIONS, pass_or_fail=False)
    calibrations = [
        calibrate_with_settings(design, build_settings(failure_correlation=correlation))
        for correlation in (0, 1)
    ]
    false_rates = []
    for failure_rate in FAILURE_RATES:
        variant = replace(scenario, failure_rates=(failure_rate, 0))
        differences = variant.sample_differences(rng, DRAW_COUNT, family_count, REPETITIONS, 0)
        false_rates.append([rates["superiority"] for rates in iter_claim_rates(differences, calibrations)])
    return np.max(false_rates, axis=0)


def main():
    """Print a Markdown table with a row for each scenario and design."""
    rng = np.random.default_rng(2027)
    print("| Scenario | Design | Default | `failure_correlation: 1` |\n|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        for family_count in (16, 64):
            default_rate, correlated_rate = _estimate_worst_rates(rng, scenario, family_count)
            print(f"| {name} | {family_count} x {REPETITIONS} | {default_rate:.1%} | {correlated_rate:.1%} |")


if __name__ == "__main__":
    main()
