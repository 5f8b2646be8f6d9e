"""Exact false-claim rates of pass-or-fail designs with one repetition, with no simulation error.

    python -m benchmarks.calibration_exact [MIN_FAMILIES MAX_FAMILIES]

The counts of wins and losses determine such a tournament, so every outcome can be enumerated with its
trinomial probability.
"""

import sys

import numpy as np
from scipy.special import gammaln, xlogy

from benchmarks.calibration_plain import build_settings
from wmtpub.core.analysis.calibration import ComparisonDesign, calibrate_with_settings
from wmtpub.core.protocol.decision import ALL_CLAIMS_ALLOWED, DecisionInput, DecisionOutcome
from wmtpub.core.stats.intervals import Moments

WIN_RATES = np.concatenate([[0], np.geomspace(0.0005, 0.485, 120)])
MARGIN = 0.03  # as a share of tasks


def _enumerate_outcomes(family_count):
    """Return the wins, losses and ties of every possible tournament."""
    counts = np.arange(family_count + 1)
    wins, losses = np.nonzero(np.add.outer(counts, counts) <= family_count)
    return wins, losses, family_count - wins - losses


def compute_worst_rates(family_count):
    """For each claim on `family_count` families, return its highest false rate and the win rate there."""
    settings = build_settings()
    design = ComparisonDesign.from_balanced_counts(family_count, 1, pass_or_fail=True)
    estimator = calibrate_with_settings(design, settings).get_interval_estimator("quality")
    wins, losses, ties = _enumerate_outcomes(family_count)
    net_wins = wins - losses
    variance = 100**2 * (family_count * (wins + losses) - net_wins**2) / (family_count * (family_count - 1))
    moments = Moments(np.full(len(wins), family_count), 100 * net_wins / family_count, variance)
    is_eligible = np.ones(len(wins), dtype=bool)
    pair = DecisionInput(is_eligible, is_eligible, estimator.compute_contrast(moments, None))
    outcome = settings.rule.decide_batch(pair, settings.thresholds, ALL_CLAIMS_ALLOWED).outcome
    is_non_inferior = settings.rule.is_non_inferior(pair, settings.thresholds, ALL_CLAIMS_ALLOWED)
    log_coefficients = gammaln(family_count + 1) - gammaln(wins + 1) - gammaln(losses + 1) - gammaln(ties + 1)

    def find_worst_rate(is_claimed, true_deficit):
        # Outcomes more than 8 standard deviations from the mean have negligible probability.
        mask = is_claimed & (np.abs(net_wins) < 8 * np.sqrt(family_count) + true_deficit * family_count)
        claimed_counts = (wins[mask], losses[mask], ties[mask])
        claimed_log_coefficients = log_coefficients[mask]

        def compute_claim_probability(win_rate):
            rates = (win_rate, win_rate + true_deficit, max(1 - 2 * win_rate - true_deficit, 0))
            log_likelihoods = sum(map(xlogy, claimed_counts, rates, strict=True))
            return np.exp(claimed_log_coefficients + log_likelihoods).sum()

        return max((compute_claim_probability(win_rate), win_rate) for win_rate in WIN_RATES)

    return {
        "superiority": find_worst_rate(outcome == DecisionOutcome.WINNER, 0),
        "equivalence": find_worst_rate(outcome == DecisionOutcome.CO_WINNERS, MARGIN),
        "non_inferiority": find_worst_rate(is_non_inferior, MARGIN),
    }


def main():
    """Print the designs with the highest false rate of each claim."""
    min_families, max_families = map(int, sys.argv[1:] or (10, 500))
    rates_by_count = {count: compute_worst_rates(count) for count in range(min_families, max_families + 1)}
    for claim in rates_by_count[min_families]:
        claim_rates = {count: rates[claim] for count, rates in rates_by_count.items()}
        exceeding_count = sum(false_rate > 0.055 for false_rate, _ in claim_rates.values())
        print(f"{claim}: {exceeding_count} of {len(claim_rates)} designs above 5.5%; the highest are")
        for family_count in sorted(claim_rates, key=claim_rates.get, reverse=True)[:5]:
            false_rate, win_rate = claim_rates[family_count]
            print(f"  {family_count} x 1: {false_rate:.2%} at a win rate of {win_rate:.1%}")


if __name__ == "__main__":
    main()
