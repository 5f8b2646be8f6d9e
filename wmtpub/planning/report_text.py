"""The sentences and labels of a design report."""

from collections.abc import Iterator

from wmtpub.model.enums import ClaimStatus, Stage
from wmtpub.planning.report_types import (
    BillOfMaterialsDict,
    ClaimPowerDict,
    ComparisonPowerDict,
    DesignReportDict,
    PlannedClaim,
    ReviewWorkloadDict,
    VarianceSource,
)
from wmtpub.util.text import format_count_with_noun, format_trimmed_number

_CLAIM_NAMES: dict[PlannedClaim, str] = {
    "superiority": "Winner",
    "non_inferiority": "Non-inferior",
    "equivalence": "Co-winners",
}
_WORKFLOW_CLAIM_NAMES: dict[PlannedClaim, str] = {
    "superiority": "Planning adopted",
    "non_inferiority": "Advisor adopted",
}
_VARIANCE_SOURCE_LABELS: dict[VarianceSource, str] = {
    "pilot": "from the pilot",
    "stated": "as stated",
    "default": "a default, not a measurement",
}
_MIN_REPORTED_GATE_RATE = 0.1
_SD_RELATIVE_TOLERANCE = 0.1


def format_family_count(family_count: int) -> str:
    """Format `family_count` with its noun."""
    return format_count_with_noun(family_count, "family", "families")


def format_quantity(value: float | None, currency_symbol: str = "") -> str:
    """Format `value`, which is None if unknown. With `currency_symbol`, a fraction has two decimals."""
    if value is None:
        return "unknown"
    if value >= 100 or value == int(value):
        return currency_symbol + format_trimmed_number(value, max_decimals=0)
    if currency_symbol:
        return f"{currency_symbol}{value:,.2f}"
    return format_trimmed_number(value, max_decimals=1)


def get_claim_name(comparison: ComparisonPowerDict, claim: ClaimPowerDict) -> str:
    """Return the display name of `claim` in `comparison`."""
    claim_names = _WORKFLOW_CLAIM_NAMES if comparison["workflow"] else _CLAIM_NAMES
    return claim_names[claim["claim"]]


def format_comparison_heading(comparison: ComparisonPowerDict) -> str:
    """Return the stage, roles and planned size of `comparison`."""
    roles_text = "" if comparison["roles"] == ["all"] else f" ({', '.join(comparison['roles'])})"
    stage_text = "workflow arms" if comparison["workflow"] else "the final"
    return f"{stage_text}{roles_text}, planned as {comparison['families']:,} x {comparison['repetitions']}"


def describe_variance(comparison: ComparisonPowerDict) -> str:
    """Return two sentences on the outcomes and the standard deviation that `comparison` assumes."""
    assumed_outcomes = comparison["assumed"]
    outcome_kind = "Pass or fail" if assumed_outcomes["pass_or_fail"] else "Graded scores"
    source_text = _VARIANCE_SOURCE_LABELS[assumed_outcomes["basis"]]
    if assumed_outcomes["envelope"] != 1:
        source_text += f", times {assumed_outcomes['envelope']:g} because there is no workflow pilot"
    return (
        f"{outcome_kind}, with the baseline at {assumed_outcomes['score']:.0f}. "
        "Paired family differences have a "
        f"standard deviation of {assumed_outcomes['paired_sd']:.1f} points: {source_text}."
    )


def iter_design_notes(comparison: ComparisonPowerDict) -> Iterator[str]:
    """Yield notes on the pilot, the simulated variance and the strata of `comparison`."""
    assumed_outcomes = comparison["assumed"]
    if pilot := comparison["pilot"]:
        yield (
            f"The pilot ({' against '.join(pilot['pair'])}, {format_family_count(pilot['families'])}) has a "
            f"standard deviation of {pilot['observed_sd']:.1f} at its repetition count. The upper bound is "
            f"{pilot['bound_sd']:.1f}, inflated to {pilot['inflated_sd']:.1f} (§7.3)."
        )
    if (
        abs(assumed_outcomes["simulated_sd"] - assumed_outcomes["paired_sd"])
        > _SD_RELATIVE_TOLERANCE * assumed_outcomes["paired_sd"]
    ):
        yield (
            f"The simulation uses a standard deviation of {assumed_outcomes['simulated_sd']:.1f}, "
            f"the closest feasible value at a score of {assumed_outcomes['score']:.0f}."
        )
    if comparison["strata"] > 1:
        yield (
            f"All {comparison['strata']} role-worker strata must pass. "
            "The advisor can be adopted only if planning is adopted."
        )


def iter_design_warnings(report: DesignReportDict, comparison: ComparisonPowerDict) -> Iterator[str]:
    """Yield a warning for each claim of `comparison` that is unreachable or below the target of `report`."""
    family_count_text = format_family_count(comparison["families"])
    for claim in comparison["claims"]:
        name = get_claim_name(comparison, claim)
        if claim["status"] == ClaimStatus.TOO_FEW_FAMILIES:
            yield f"{name}: unreachable, because a sample of {family_count_text} is too small for any claim."
        elif claim["status"] == ClaimStatus.FAILED:
            method = report["method"]
            yield f"{name}: unreachable, because `{method}` fails calibration with {family_count_text}."
        elif not claim["reachable"]:
            guard_points = max(comparison["guard"], comparison["bound_guard"])
            yield (
                f"{name}: unreachable as planned, because the guard of {guard_points:g} points covers the "
                "equivalence band."
            )
        elif claim["power"] < report["target"]:
            warning = f"{name}: {claim['power']:.0%} power is below the target of {report['target']:.0%}."
            if claim["gated"] >= _MIN_REPORTED_GATE_RATE:
                warning += f" A gate fails in {claim['gated']:.0%} of tournaments."
            yield warning
    if comparison["reliability_reachable"] is False:
        yield "A preference by reliability or cost: unreachable, because it requires calibrated co-winners."


def _iter_review_notes(review: ReviewWorkloadDict) -> Iterator[str]:
    ratings_text = format_count_with_noun(review["human_ratings"], "rating")
    sentinel_checks_text = format_count_with_noun(review["sentinel_checks"], "sentinel check")
    hours_text = format_quantity(review["human_hours"])
    yield f"Human reviewers: {ratings_text} and {sentinel_checks_text}, {hours_text} hours."
    licensing_text = format_count_with_noun(review["licensing_evaluations"], "licensing evaluation")
    audits_text = format_count_with_noun(review["audits"], "audit")
    yield (
        f"Judges: {licensing_text}, and {review['judge_evaluations']:,} of scored patches "
        f"with {audits_text} (price: {format_quantity(review['judge_dollars'], '$')})."
    )


def iter_bill_notes(bill: BillOfMaterialsDict) -> Iterator[str]:
    """Yield notes on the parts of `bill` that its tables do not show."""
    if Stage.SCREENING in bill["rows"]:
        yield "The estimate assumes that the most expensive non-control candidates become the finalists."
    allowance = bill["fault_allowance"]
    attempts_text = format_count_with_noun(allowance["attempts"], "more attempt")
    yield f"Allow {attempts_text} for evaluator faults (price: {format_quantity(allowance['dollars'], '$')})."
    actor_calls = bill["other_calls"]
    if actor_calls["orchestrator"]:
        yield (
            f"Not priced: {format_quantity(actor_calls['orchestrator'])} orchestrator and "
            f"{format_quantity(actor_calls['advisor'])} advisor calls."
        )
    quota = bill["quota"]
    if any(quota.values()):
        yield (
            f"Required quota per minute: {format_quantity(quota['calls_per_minute'])} calls, "
            f"{format_quantity(quota['tokens_per_minute'])} tokens."
        )
    if bill["review"]:
        yield from _iter_review_notes(bill["review"])
    retention_note = f"Transcripts are kept for {format_count_with_noun(bill['retention_days'], 'day')}."
    if bill["approved_until"]:
        retention_note += f" The earliest route approval expires on {bill['approved_until']}."
    yield retention_note
    max_dollars = bill["envelopes"]["with_repairs"]["dollars"]
    if max_dollars is None:
        yield (
            "To estimate the price, set `design.pilot`, `design.cost`, "
            "or both `design.tokens` and each route's `prices`."
        )
    elif bill["budget"] is not None and max_dollars > bill["budget"]:
        budget_text = format_quantity(bill["budget"], "$")
        yield f"The budget of {budget_text} is below the maximum cost of {format_quantity(max_dollars, '$')}."
