"""The wording of findings, and of the reasons for a decision. A bundle stores only numbers and codes."""

from collections.abc import Iterator

from wmtpub.catalog import findings
from wmtpub.catalog.sections.sensitivity import build_imputation_statement
from wmtpub.model.results import (
    AnalysisResultsDict,
    ComparisonResultDict,
    FieldResultDict,
    ScreeningResultDict,
    WorkflowResultDict,
)
from wmtpub.presentation.wording import Wording, format_sentence, format_statement
from wmtpub.util.text import format_count_with_noun

FINDING_WORDING: Wording = {
    "retrospective": "{retrospective}: {finding}",
    "decision.winner": "{high} {verdict} {low} by {difference} points ({estimate}).",
    "decision.operational_selection": (
        "{selected} is {verdict} because it passes the role gates and {other} does not."
    ),
    "decision.no_winner": "there is {verdict}, because neither {high} nor {low} passes the role gates.",
    "decision.co_winners": (
        "{high} and {low} are {verdict}, {difference} points apart ({estimate}){preference}."
    ),
    "decision.inconclusive": "the result is {verdict}; {ranking}{non_inferiority}.",
    "ranking.no_common_task": "{high} and {low} have no task with an outcome for both",
    "ranking.lead": "{high} {verdict} {low} by {difference} points ({estimate})",
    "ranking.level": "{high} and {low} are {verdict} ({estimate})",
    "preference": ", and {selected} is {verdict} on {criterion}",
    "non_inferiority": ", and {challenger} is {verdict} to the incumbent",
    "estimate.bounded": "{confidence} interval {lower_bound} to {upper_bound}, {families}",
    "estimate.unbounded": "{families}, no interval",
    "families.singular": "{count} task family",
    "families.plural": "{count} task families",
    "policy": "{policy} (arm {arm})",
    "workflow.default": "{policy} stays the {verdict}.",
    "workflow.adopted": "{policy} is {verdict}.",
    "field": "{count} candidates and no declared pair, so {verdict}; {top}.",
    "field.top_group": "the top {count} cannot be told apart",
    "field.top_candidate": "{candidate} has the {verdict} mean",
    "screening.advanced": "{finalists: and } {verdict} from screening.",
    "screening.no_winner": "Fewer than two candidates pass screening, so there is {verdict}.",
    "screening.inconclusive": "Screening is {verdict}: {tied:, } stay tied at the cutoff.",
    "unpaired": "{means: and }; there is no pair to decide on.",
    "unpaired.mean": "{candidate} has a mean of {mean}, with {passed} of {assigned} rows passed{invalid}",
    "unpaired.invalid": " and {count} left out as invalid",
    "no_scored_stage": "No scored stage has run, so there is no decision.",
}

IMPUTATION_WORDING: Wording = {
    "imputation.intention-to-treat": "missing rows at zero and invalid rows left out",
    "imputation.at-zero": "missing and invalid rows at zero",
    "imputation.left-out": "missing and invalid rows left out",
    "imputation.high-at-full": "the missing rows of {candidate} at full marks",
    "imputation.low-at-full": "the missing rows of {candidate} at full marks",
    "imputation.family-removed": "quarantined families removed",
}

_REASON_TEMPLATES = {
    "neither-eligible": "Neither candidate passes the role gates: {failed_gates}.",
    "one-eligible": (
        "Only one candidate passes the role gates: {failed_gates}. That does not show the other to be better."
    ),
    "ahead": "The advantage of {difference:.2f} points reaches the margin of {margin:g}, and {evidence}.",
    "equivalent": "The whole interval lies within {band:g} points of zero.",
    "preferred-by-reliability": "{selected} is preferred: fewer of its first attempts are unacceptable.",
    "preferred-by-cost": "{selected} is preferred: the two are equally reliable, and it costs less.",
    "reliability-unsettled": (
        "Reliability is shown neither to differ nor to be equal, so it and cost prefer nobody."
    ),
    "reliability-uncalibrated": (
        "The reliability interval failed its calibration, so it and cost prefer nobody."
    ),
    "cost-unknown": "The two are equally reliable. Some costs are unknown, so cost prefers nobody.",
    "cost-alike": "The two are equally reliable, and their costs are too close for a preference.",
    "no-common-task": "The two have no outcome on any task in common.",
    "one-family": "One task family gives no interval.",
    "no-variance": "Every family shows the same difference, which says nothing of how much it varies.",
    "below-margin": "The interval is above zero, but the advantage is below the margin of {margin:g} points.",
    "includes-zero": "The interval includes zero.",
    "outside-band": "It also reaches beyond {band:g} points, so the two are not shown to be equivalent.",
    "too-small-for-a-tie": "A design this small could not show equivalence, whatever its results.",
    "readings-differ": (
        "The outcome depends on rows that have no valid result: it is another with {differing_imputations}."
    ),
    "too-few-families": (
        "No claim can be calibrated on {family_count} task families, so the interval is descriptive."
    ),
    "calibration-failed": (
        "The `{method}` interval failed its calibration for this claim, so it is descriptive."
    ),
    "fails-holm": (
        "The pair was picked from {candidate_count} candidates knowing their results, and its difference "
        "does not survive Holm's adjustment over that field (p {holm_p:.3g})."
    ),
    "picked-tie": (
        "The pair was picked from {candidate_count} candidates knowing their results, and some pair in a "
        "field will look alike by chance."
    ),
    "gates-not-evidenced": "These gates are not evidenced: {unevidenced_gates}.",
}
_SURVIVES_HOLM_TEMPLATE = (
    "The pair was picked from {candidate_count} candidates knowing their results, and its difference "
    "survives Holm's adjustment over that field (p {holm_p:.3g})."
)
_RETROSPECTIVE_REASON = "The plan was not frozen before the results, so this decision is retrospective."


def format_decision_sentence(comparison: ComparisonResultDict, registration: str) -> str:
    """Describe the decision of `comparison` in a study with `registration`."""
    return format_sentence(findings.build_decision_statement(comparison, registration), FINDING_WORDING)


def format_workflow_sentence(workflow: WorkflowResultDict, registration: str) -> str:
    """Describe the policy that `workflow` adopts in a study with `registration`."""
    return format_sentence(findings.build_workflow_statement(workflow, registration), FINDING_WORDING)


def format_all_pairs_sentence(all_pairs: FieldResultDict, registration: str) -> str:
    """Describe the all-pairs comparison `all_pairs` in a study with `registration`."""
    return format_sentence(findings.build_all_pairs_statement(all_pairs, registration), FINDING_WORDING)


def format_screening_sentence(screening: ScreeningResultDict) -> str:
    """Describe the outcome of `screening`."""
    return format_sentence(findings.build_screening_statement(screening), FINDING_WORDING)


def _iter_differing_imputations(comparison: ComparisonResultDict) -> Iterator[str]:
    primary_imputation, *alternative_imputations = comparison["readings"]
    primary_outcome = (primary_imputation["indicated"], primary_imputation["selected"])
    for imputation in alternative_imputations:
        if (imputation["indicated"], imputation["selected"]) != primary_outcome:
            yield format_statement(build_imputation_statement(imputation, comparison), IMPUTATION_WORDING)


def _build_reason_fields(comparison: ComparisonResultDict) -> dict[str, str | float]:
    gates = [step for step in comparison["trace"] if step["candidate"]]
    failed_gates = [
        f"{gate['candidate']} fails on {gate['name'].replace('_', ' ')}, with {gate['value']:g} where "
        f"the limit is {gate['threshold']:g}"
        for gate in gates
        if gate["passed"] is False
    ]
    unevidenced_gates = [gate["name"].replace("_", " ") for gate in gates if gate["passed"] is None]
    # `dict.fromkeys` removes duplicates and preserves the order.
    unique_unevidenced_gates = dict.fromkeys(unevidenced_gates)
    selected_candidates = comparison["selected"]
    template_fields: dict[str, str | float] = {
        "difference": comparison["difference"],
        "margin": comparison["margin"],
        "band": comparison["band"],
        "family_count": comparison["families"],
        "method": comparison["method"],
        "selected": selected_candidates[0] if selected_candidates else "",
        "evidence": "the interval is above zero" if comparison["bounded"] else "the exact sign test agrees",
        "failed_gates": "; ".join(failed_gates),
        "unevidenced_gates": ", ".join(unique_unevidenced_gates),
        "differing_imputations": ", or with ".join(_iter_differing_imputations(comparison)),
    }
    if post_hoc_selection := comparison["picked"]:
        template_fields["candidate_count"] = post_hoc_selection["field"]
        template_fields["holm_p"] = post_hoc_selection["holm_p"]
    return template_fields


def format_decision_reasons(comparison: ComparisonResultDict) -> list[str]:
    """Return a sentence for each reason for the decision of `comparison`."""
    template_fields = _build_reason_fields(comparison)
    reason_codes = comparison["reason_codes"]
    reasons = [
        _REASON_TEMPLATES[code].format_map(template_fields)
        for code in reason_codes
        if code != "retrospective"
    ]
    if comparison["picked"] and comparison["decision"] == "winner":
        reasons.append(_SURVIVES_HOLM_TEMPLATE.format_map(template_fields))
    if comparison["more_families"]:
        family_count_text = format_count_with_noun(
            comparison["more_families"], "more family", "more families"
        )
        reasons.append(f"About {family_count_text} would probably settle it.")
    if comparison["challenger"]:
        verb_phrase = "is" if comparison["non_inferior"] else "is not shown to be"
        reasons.append(f"{comparison['challenger']} {verb_phrase} non-inferior to the incumbent.")
    if "retrospective" in reason_codes:
        reasons.append(_RETROSPECTIVE_REASON)
    return reasons


class ReadableComparisonDict(ComparisonResultDict):
    """One decision, with its sentence and its reasons."""

    sentence: str
    reasons: list[str]


class ReadableResultsDict(AnalysisResultsDict):
    """What `analyze --json` prints: the result of each analysis by name, with each decision in words."""

    comparisons: list[ReadableComparisonDict]  # type: ignore[misc]  # narrows the inherited item type


def build_readable_results(results: AnalysisResultsDict) -> ReadableResultsDict:
    """Return a shallow copy of `results` in which each comparison has its sentence and its reasons."""
    comparisons: list[ReadableComparisonDict] = [
        {
            **comparison,
            "sentence": format_decision_sentence(comparison, results["registration"]),
            "reasons": format_decision_reasons(comparison),
        }
        for comparison in results["comparisons"]
    ]
    return {**results, "comparisons": comparisons}
