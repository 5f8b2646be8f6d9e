"""`DecisionRule` on constructed contrasts: decisions, non-inferiority and workflow adoption."""

from dataclasses import replace

import numpy as np
import pytest

from tests.core.protocol.builders import THRESHOLDS
from wmtpub.core.protocol.decision import ALL_CLAIMS_ALLOWED, DecisionInput, DecisionOutcome
from wmtpub.core.protocol.estimand import to_exact_scalar_batch
from wmtpub.core.protocol.rule import DecisionRule
from wmtpub.core.protocol.workflow_adoption import ARMS, WorkflowStep
from wmtpub.core.stats.intervals import Contrast

RULE = DecisionRule()


def build_contrast(
    difference,
    interval_low,
    interval_high,
    lower_bound=None,
    has_variance=True,
    is_sign_test_significant=False,
):
    return Contrast(
        difference=np.array([difference], dtype=float),
        low=np.array([interval_low], dtype=float),
        high=np.array([interval_high], dtype=float),
        lower_bound=np.array([interval_low if lower_bound is None else lower_bound], dtype=float),
        upper_bound=np.array([interval_high], dtype=float),
        has_variance=np.array([has_variance]),
        is_sign_test_significant=np.array([is_sign_test_significant]),
    )


def build_pair(
    quality_contrast, is_first_eligible=True, is_second_eligible=True, unacceptable_contrast=None, costs=None
):
    return DecisionInput(
        np.array([is_first_eligible]),
        np.array([is_second_eligible]),
        quality_contrast,
        unacceptable_contrast,
        costs,
    )


def decide_pair(pair, allowed_claims=ALL_CLAIMS_ALLOWED):
    return RULE.decide_batch(pair, THRESHOLDS, allowed_claims)


def build_step(quality_contrast, completion_difference=0, severe_defects=0):
    return WorkflowStep(
        quality_contrast, np.array([completion_difference]), np.array([severe_defects]), ALL_CLAIMS_ALLOWED
    )


@pytest.mark.parametrize(
    ("quality_contrast", "expected_outcome", "expected_sign"),
    [
        (build_contrast(4, 0.6, 7.4), DecisionOutcome.WINNER, 1),
        (build_contrast(-4, -7.4, -0.6), DecisionOutcome.WINNER, -1),
        (build_contrast(4, 0, 8), DecisionOutcome.INCONCLUSIVE, 0),
        (build_contrast(2.5, 1, 4), DecisionOutcome.INCONCLUSIVE, 0),
        (build_contrast(1.5, 0.1, 2.9), DecisionOutcome.CO_WINNERS, 0),
        (build_contrast(1, -1, 3), DecisionOutcome.INCONCLUSIVE, 0),
        (build_contrast(-1, -3, 1), DecisionOutcome.INCONCLUSIVE, 0),
        (build_contrast(0, 0, 0, has_variance=False), DecisionOutcome.INCONCLUSIVE, 0),
        (build_contrast(9, 9, 9, has_variance=False), DecisionOutcome.INCONCLUSIVE, 0),
        (
            build_contrast(9, 9, 9, has_variance=False, is_sign_test_significant=True),
            DecisionOutcome.WINNER,
            1,
        ),
    ],
)
def test_decide_batch_derives_outcome_from_quality_contrast(
    quality_contrast, expected_outcome, expected_sign
):
    decision = decide_pair(build_pair(quality_contrast))
    assert (decision.outcome[0], decision.selected_sign[0]) == (expected_outcome, expected_sign)


def test_decide_batch_applies_gates_before_quality():
    superior_contrast = build_contrast(20, 15, 25)
    decision = decide_pair(build_pair(superior_contrast, is_first_eligible=False))
    assert (decision.outcome[0], decision.selected_sign[0]) == (DecisionOutcome.OPERATIONAL_SELECTION, -1)
    decision = decide_pair(build_pair(superior_contrast, is_first_eligible=False, is_second_eligible=False))
    assert decision.outcome[0] == DecisionOutcome.NO_WINNER


@pytest.mark.parametrize(
    ("costs", "expected_sign"), [((85, 100), 1), ((100, 85), -1), ((86, 100), 0), ((0, 0), 0)]
)
def test_decide_batch_prefers_either_candidate_at_cost_ratio(costs, expected_sign):
    equivalent_contrast = build_contrast(0, -1, 1)
    exact_costs = tuple(to_exact_scalar_batch(cost) for cost in costs)
    decision = decide_pair(
        build_pair(equivalent_contrast, unacceptable_contrast=equivalent_contrast, costs=exact_costs)
    )
    assert decision.cheaper_sign[0] == expected_sign


def test_decide_batch_compares_reliability_only_between_co_winners():
    pair = build_pair(build_contrast(2, -9, 9), unacceptable_contrast=build_contrast(9, 8, 10))
    assert decide_pair(pair).more_reliable_sign[0] == 0


def test_disallowed_claim_does_not_affect_other_claims():
    superior_pair = build_pair(build_contrast(4, 1, 7))
    equivalent_pair = build_pair(build_contrast(0, -2, 2))
    for allowed_claims, expected_outcomes in (
        (
            replace(ALL_CLAIMS_ALLOWED, superiority=False),
            [DecisionOutcome.INCONCLUSIVE, DecisionOutcome.CO_WINNERS],
        ),
        (
            replace(ALL_CLAIMS_ALLOWED, equivalence=False),
            [DecisionOutcome.WINNER, DecisionOutcome.INCONCLUSIVE],
        ),
    ):
        outcomes = [decide_pair(pair, allowed_claims).outcome[0] for pair in (superior_pair, equivalent_pair)]
        assert outcomes == expected_outcomes
        assert RULE.is_non_inferior(equivalent_pair, THRESHOLDS, allowed_claims)[0]
    restricted_claims = replace(ALL_CLAIMS_ALLOWED, non_inferiority=False)
    assert not RULE.is_non_inferior(equivalent_pair, THRESHOLDS, restricted_claims)[0]


@pytest.mark.parametrize(
    ("lower_bound", "is_eligible", "expected"), [(-2.9, True, True), (-3, True, False), (1, False, False)]
)
def test_non_inferiority_requires_eligibility_and_bound_above_margin(lower_bound, is_eligible, expected):
    pair = build_pair(build_contrast(2, -4, 8, lower_bound), is_first_eligible=is_eligible)
    assert RULE.is_non_inferior(pair, THRESHOLDS, ALL_CLAIMS_ALLOWED)[0] == expected


@pytest.mark.parametrize(
    ("difference", "is_sign_test_significant", "expected"),
    [(0.5, True, True), (0.5, False, False), (0, True, False)],
)
def test_non_inferiority_with_zero_variance_requires_significant_lead(
    difference, is_sign_test_significant, expected
):
    contrast = build_contrast(
        difference,
        difference,
        difference,
        has_variance=False,
        is_sign_test_significant=is_sign_test_significant,
    )
    assert RULE.is_lower_bound_within_margin(contrast, 3)[0] == expected


SUPERIOR_CONTRAST = build_contrast(3, 1, 5)
NON_INFERIOR_CONTRAST = build_contrast(0, -3.5, 3.5, lower_bound=-2.9)
POSSIBLY_INFERIOR_CONTRAST = build_contrast(0, -3.6, 3.6, lower_bound=-3)


@pytest.mark.parametrize(
    ("planning_steps", "advisor_steps", "expected_arm"),
    [
        ([build_step(SUPERIOR_CONTRAST)], [build_step(NON_INFERIOR_CONTRAST)], "C"),
        ([build_step(SUPERIOR_CONTRAST)], [], "B"),
        ([build_step(SUPERIOR_CONTRAST)], [build_step(POSSIBLY_INFERIOR_CONTRAST)], "B"),
        ([build_step(SUPERIOR_CONTRAST)], [build_step(SUPERIOR_CONTRAST, severe_defects=1)], "B"),
        (
            [build_step(SUPERIOR_CONTRAST)] * 2,
            [build_step(SUPERIOR_CONTRAST), build_step(SUPERIOR_CONTRAST, completion_difference=-1)],
            "B",
        ),
        ([build_step(NON_INFERIOR_CONTRAST)], [build_step(SUPERIOR_CONTRAST)], "A"),
        ([build_step(build_contrast(2.9, 1, 5))], [build_step(SUPERIOR_CONTRAST)], "A"),
        (
            [build_step(SUPERIOR_CONTRAST), build_step(NON_INFERIOR_CONTRAST)],
            [build_step(SUPERIOR_CONTRAST)] * 2,
            "A",
        ),
        ([build_step(SUPERIOR_CONTRAST, completion_difference=-1)], [build_step(SUPERIOR_CONTRAST)], "A"),
        ([build_step(SUPERIOR_CONTRAST, severe_defects=1)], [build_step(SUPERIOR_CONTRAST)], "A"),
    ],
)
def test_select_adopted_arm_requires_each_step_to_pass_in_every_stratum(
    planning_steps, advisor_steps, expected_arm
):
    assert ARMS[RULE.select_adopted_arm(planning_steps, advisor_steps, THRESHOLDS)[0]] == expected_arm
