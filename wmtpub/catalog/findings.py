"""The statement for each kind of finding (§10), shared by pages, papers and terminal output."""

from collections.abc import Sequence

from wmtpub.catalog import formats
from wmtpub.catalog.statements import Statement, VerdictTerm, build_statement
from wmtpub.model.results import (
    CandidateResultDict,
    ComparisonResultDict,
    FieldResultDict,
    ScreeningResultDict,
    WorkflowResultDict,
)

_INCONCLUSIVE = VerdictTerm("inconclusive")
_NO_WINNER = VerdictTerm("no winner")
_DEFAULT_ARM = "A"
_POLICY_BY_ARM = {
    "A": VerdictTerm("direct dispatch"),
    "B": VerdictTerm("planning before dispatch"),
    "C": VerdictTerm("planning with an advisor"),
}


def _add_retrospective_prefix(finding: Statement, registration: str) -> Statement:
    if registration == "frozen":
        return finding
    return build_statement("retrospective", retrospective=VerdictTerm("Retrospective"), finding=finding)


def _build_estimate_statement(comparison: ComparisonResultDict) -> Statement:
    family_count = comparison["families"]
    families_clause = build_statement(
        "families.singular" if family_count == 1 else "families.plural", count=f"{family_count:,}"
    )
    if not comparison["bounded"]:
        return build_statement("estimate.unbounded", families=families_clause)
    lower_bound, upper_bound = comparison["interval"]
    return build_statement(
        "estimate.bounded",
        confidence=f"{comparison['confidence'] * 100:g}%",
        lower_bound=f"{lower_bound:.2f}",
        upper_bound=f"{upper_bound:.2f}",
        families=families_clause,
    )


def _build_lead_statement(key: str, verdict: str, comparison: ComparisonResultDict) -> Statement:
    return build_statement(
        key,
        high=comparison["high"],
        verdict=VerdictTerm(verdict),
        low=comparison["low"],
        difference=f"{comparison['difference']:.2f}",
        estimate=_build_estimate_statement(comparison),
    )


def _build_co_winners_statement(comparison: ComparisonResultDict) -> Statement:
    preference_clause = None
    if criterion := comparison["preferred_by"]:
        (selected_candidate,) = comparison["selected"]
        preference_clause = build_statement(
            "preference",
            selected=selected_candidate,
            verdict=VerdictTerm("preferred"),
            criterion=VerdictTerm(criterion),
        )
    return build_statement(
        "decision.co_winners",
        high=comparison["high"],
        low=comparison["low"],
        verdict=VerdictTerm("co-winners"),
        difference=f"{comparison['difference']:.2f}",
        estimate=_build_estimate_statement(comparison),
        preference=preference_clause,
    )


def _build_inconclusive_statement(comparison: ComparisonResultDict) -> Statement:
    high_candidate, low_candidate = comparison["high"], comparison["low"]
    if not comparison["families"]:
        ranking_clause = build_statement("ranking.no_common_task", high=high_candidate, low=low_candidate)
    elif comparison["difference"]:
        ranking_clause = _build_lead_statement("ranking.lead", "leads", comparison)
    else:
        ranking_clause = build_statement(
            "ranking.level",
            high=high_candidate,
            low=low_candidate,
            verdict=VerdictTerm("level"),
            estimate=_build_estimate_statement(comparison),
        )
    non_inferiority_clause = None
    if comparison["non_inferior"]:
        non_inferiority_clause = build_statement(
            "non_inferiority", challenger=comparison["challenger"], verdict=VerdictTerm("non-inferior")
        )
    return build_statement(
        "decision.inconclusive",
        verdict=_INCONCLUSIVE,
        ranking=ranking_clause,
        non_inferiority=non_inferiority_clause,
    )


def build_decision_statement(comparison: ComparisonResultDict, registration: str) -> Statement:
    """State the decision of `comparison`, as retrospective unless `registration` is "frozen"."""
    high_candidate, low_candidate = comparison["high"], comparison["low"]
    match comparison["decision"]:
        case "winner":
            finding = _build_lead_statement("decision.winner", "beats", comparison)
        case "operational-selection":
            (selected_candidate,) = comparison["selected"]
            finding = build_statement(
                "decision.operational_selection",
                selected=selected_candidate,
                verdict=VerdictTerm("selected"),
                other=low_candidate if selected_candidate == high_candidate else high_candidate,
            )
        case "no-winner":
            finding = build_statement(
                "decision.no_winner", verdict=_NO_WINNER, high=high_candidate, low=low_candidate
            )
        case "co-winners":
            finding = _build_co_winners_statement(comparison)
        case "inconclusive":
            finding = _build_inconclusive_statement(comparison)
    return _add_retrospective_prefix(finding, registration)


def build_policy_statement(arm: str) -> Statement:
    """State the workflow policy of `arm` (§7.6)."""
    return build_statement("policy", policy=_POLICY_BY_ARM[arm], arm=arm)


def build_workflow_statement(workflow: WorkflowResultDict, registration: str) -> Statement:
    """State the policy that `workflow` adopts, as retrospective unless `registration` is "frozen"."""
    policy = build_policy_statement(workflow["adopted"])
    if workflow["adopted"] == _DEFAULT_ARM:
        finding = build_statement("workflow.default", policy=policy, verdict=VerdictTerm("default"))
    else:
        finding = build_statement("workflow.adopted", policy=policy, verdict=VerdictTerm("adopted"))
    return _add_retrospective_prefix(finding, registration)


def build_all_pairs_statement(all_pairs: FieldResultDict, registration: str) -> Statement:
    """State the top group of `all_pairs`, as retrospective unless `registration` is "frozen"."""
    top_group = all_pairs["groups"][0]  # the groups are in descending order of mean
    if len(top_group) > 1:
        top_clause = build_statement("field.top_group", count=f"{len(top_group):,}")
    else:
        top_clause = build_statement(
            "field.top_candidate", candidate=top_group[0], verdict=VerdictTerm("highest")
        )
    finding = build_statement(
        "field", count=f"{len(all_pairs['candidates']):,}", verdict=_NO_WINNER, top=top_clause
    )
    return _add_retrospective_prefix(finding, registration)


def build_screening_statement(screening: ScreeningResultDict) -> Statement:
    """State the outcome of `screening`."""
    match screening["outcome"]:
        case "advanced":
            return build_statement(
                "screening.advanced", finalists=screening["finalists"], verdict=VerdictTerm("advance")
            )
        case "no-winner":
            return build_statement("screening.no_winner", verdict=VerdictTerm("no comparative winner"))
        case "inconclusive":
            return build_statement("screening.inconclusive", verdict=_INCONCLUSIVE, tied=screening["tied"])


def _build_mean_statement(candidate: CandidateResultDict) -> Statement:
    row_counts = candidate["rows"]
    invalid_clause = None
    if row_counts["invalid"]:
        invalid_clause = build_statement("unpaired.invalid", count=f"{row_counts['invalid']:,}")
    return build_statement(
        "unpaired.mean",
        candidate=candidate["id"],
        mean=formats.format_raw_value(candidate["mean"], formats.format_points),
        passed=f"{row_counts['passed']:,}",
        assigned=f"{row_counts['assigned']:,}",
        invalid=invalid_clause,
    )


def build_unpaired_statement(candidates: Sequence[CandidateResultDict]) -> Statement:
    """State the mean of each of `candidates`, in a final stage that has no pair to compare."""
    return build_statement("unpaired", means=[_build_mean_statement(candidate) for candidate in candidates])
