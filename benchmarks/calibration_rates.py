"""False-claim rates and power, on new seeds and in scenarios between the points of the calibration grid.

python -m benchmarks.calibration_rates [--draws N] [--methods wilson,guarded,t] [--designs 16x2,89x1p]
"""

import argparse

import numpy as np

from benchmarks.calibration_plain import GradedScenario, PassOrFailScenario, build_settings, iter_claim_rates
from wmtpub.core.analysis.calibration import ComparisonDesign, calibrate_with_settings
from wmtpub.model.enums import ClaimStatus

DEFAULT_DESIGNS = "8x2,16x2,32x2,64x2,16x4,10x1p,20x1p,30x1p,50x1p,89x1p,200x1p,500x1p,16x4p,113x4p"
CLAIMS = ("superiority", "equivalence", "non_inferiority")
FALSE_CLAIMS_BY_TRUE_DIFFERENCE = {0: ("superiority",), -3: ("equivalence", "non_inferiority")}
COLUMNS = (
    "Design",
    "Method",
    "Guards",
    "Claims passed",
    "False winner",
    "False co-winners",
    "False non-inferior",
    "Winner, small lead",
    "Winner, large lead",
    "Co-winners",
    "Non-inferior",
)


def _sample_log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def _iter_scenarios(rng, pass_or_fail, repetitions, step_count):
    """Yield a sweep of `step_count` scenarios with a random offset, and then as many random scenarios."""
    if pass_or_fail:
        for disagreement_rate in np.geomspace(0.001, 0.22, step_count) * rng.uniform(0.9, 1):
            yield PassOrFailScenario(disagreement_rate, (1, 0))
        if repetitions > 1:
            for _ in range(step_count):
                yield PassOrFailScenario(_sample_log_uniform(rng, 0.001, 0.22), tuple(rng.random(2)))
        return
    for failure_rate in np.geomspace(0.005, 0.3, step_count) * rng.uniform(0.9, 1):
        yield GradedScenario(93, 1.5, 2, (failure_rate, 0))
    for _ in range(step_count):
        failure_rate = _sample_log_uniform(rng, 0.005, 0.3)
        failure_rates = (failure_rate, failure_rate * rng.choice([0, 0, 0.5, 1]))
        yield GradedScenario(rng.uniform(30, 92), *rng.uniform(2, 5, 2), failure_rates)


def estimate_false_rates(calibrations, family_count, repetitions, draw_count, step_count, seed):
    """For each of `calibrations`, return the highest false rate of each claim.

    The design is `family_count` x `repetitions`. Each sweep has `step_count` scenarios of `draw_count`
    tournaments, generated from `seed`.
    """
    rng = np.random.default_rng(seed)
    worst_by_calibration = [dict.fromkeys(CLAIMS, 0.0) for _ in calibrations]
    for scenario in _iter_scenarios(rng, calibrations[0].design.is_binary, repetitions, step_count):
        for true_difference, false_claims in FALSE_CLAIMS_BY_TRUE_DIFFERENCE.items():
            differences = scenario.sample_differences(
                rng, draw_count, family_count, repetitions, true_difference
            )
            rates_by_calibration = iter_claim_rates(differences, calibrations)
            for worst, rates in zip(worst_by_calibration, rates_by_calibration, strict=True):
                for claim in false_claims:
                    worst[claim] = max(worst[claim], rates[claim])
    return worst_by_calibration


def estimate_claim_powers(calibrations, family_count, repetitions, draw_count, seed):
    """For each of `calibrations`, return the power for a small lead, a large lead, a tie and non-inferiority.

    Each estimate uses `draw_count` tournaments of `family_count` x `repetitions`, generated from `seed`.
    """
    rng = np.random.default_rng(seed)
    pass_or_fail = calibrations[0].design.is_binary
    scenario = PassOrFailScenario(0.05, (0.5, 0.5)) if pass_or_fail else GradedScenario(85, 3, 4)
    rates_by_difference = []
    for true_difference in (12, 24, 0) if pass_or_fail else (6, 12, 0):
        differences = scenario.sample_differences(rng, draw_count, family_count, repetitions, true_difference)
        rates_by_difference.append(iter_claim_rates(differences, calibrations))
    return [
        (small_lead["first"], large_lead["first"], no_lead["equivalence"], no_lead["non_inferiority"])
        for small_lead, large_lead, no_lead in zip(*rates_by_difference, strict=True)
    ]


def _print_design_rows(design_name, options):
    family_count, repetitions = map(int, design_name.removesuffix("p").split("x"))
    design = ComparisonDesign.from_balanced_counts(family_count, repetitions, design_name.endswith("p"))
    calibrations = [
        calibrate_with_settings(design, build_settings(method)) for method in options.methods.split(",")
    ]
    all_false_rates = estimate_false_rates(
        calibrations, family_count, repetitions, options.draws, options.steps, options.seed
    )
    all_powers = estimate_claim_powers(calibrations, family_count, repetitions, options.draws, options.seed)
    for calibration, false_claim_rates, powers in zip(calibrations, all_false_rates, all_powers, strict=True):
        estimator = calibration.get_interval_estimator("quality")
        passed_count = sum(calibration.get_claim_status(claim) == ClaimStatus.PASSED for claim in CLAIMS)
        cells = [
            f"{family_count} x {repetitions}",
            f"`{calibration.settings.method}`",
            f"{estimator.guard:g}, {estimator.bound_guard:g}" if estimator.method.apply_guard else "",
            f"{passed_count} of {len(CLAIMS)}",
            *(f"{rate:.1%}" for rate in false_claim_rates.values()),
            *(f"{rate:.0%}" for rate in powers),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def main():
    """Print a Markdown table with a row for each design and interval method."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=40_000)
    parser.add_argument("--steps", type=int, default=40, help="scenarios in each sweep")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--methods", default="wilson,guarded,t")
    parser.add_argument(
        "--designs", default=DEFAULT_DESIGNS, help="families x repetitions; p for pass or fail"
    )
    options = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for design_name in options.designs.split(","):
        _print_design_rows(design_name, options)


if __name__ == "__main__":
    main()
