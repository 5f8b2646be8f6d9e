"""The judges, their licences and their review counts (§8.4)."""

from collections.abc import Iterator

from wmtpub.catalog.sections.judges import get_judges_by_name
from wmtpub.presentation.blocks import Block, BlockGroup, Paragraph
from wmtpub.presentation.bundle_view import BundleView, SectionDefinition

_JUDGES_WORDING = {"judge": "Judge", "seat": "Seat", "kind": "Kind", "licensed": "Licensed"}
_CONDITIONS_WORDING = {
    "condition": "Condition",
    "value": "Found",
    "requirement": "Needs",
    "passed": "Result",
    "condition.agreement": "Agreement on what is acceptable",
    "condition.kappa": "Weighted kappa on severity",
    "condition.spearman": "Spearman correlation of scores",
    "condition.critical_miss_bound": "Upper bound on missed critical defects",
    "condition.integrity_miss_bound": "Upper bound on missed integrity defects",
    "condition.integrity_misses": "Integrity defects missed",
}
_STRATUM_WORDING = {"stratum": "Stratum", "stratum.all": "all strata", "unusable": "Unusable"}
_STRATA_WORDING = {
    **_STRATUM_WORDING,
    "patches": "Patches",
    "agreed": "Agreed",
    "both": "With both defects",
    "critical_present": "Critical defects",
    "critical_missed": "Missed, critical",
    "critical_miss_bound": "Miss rate at most, critical",
    "integrity_present": "Integrity defects",
    "integrity_missed": "Missed, integrity",
    "integrity_miss_bound": "Miss rate at most, integrity",
}
_CONFUSION_WORDING = {**_STRATUM_WORDING, "reference": "Reference", "judged": "Judged {severity}"}
_REVIEW_COUNTS_WORDING = {
    "stage": "Stage",
    "patches": "Patches",
    "scored_twice": "Scored twice",
    "unusable": "Unusable answers",
    "adjudicated": "Adjudicated",
    "winner_reviews": "Reviews of a winner",
    "sentinels": "Sentinel checks",
    "sentinel_drift": "Sentinel drift",
}


def _iter_licence_blocks(view: BundleView, name: str) -> Iterator[Block]:
    yield view.present_table(f"{name}.conditions", "Conditions of the licence", _CONDITIONS_WORDING)
    yield view.present_table(
        f"{name}.strata",
        "By kind of patch",
        _STRATA_WORDING,
        "The holdout is rich in defects on purpose, so pooled rates say nothing of everyday work. A miss "
        "rate's limit is the top of its exact two-sided interval.",
    )
    yield Paragraph(
        "Agreement averaged over the strata is ", view.present_value(f"{name}.macro-agreement"), "."
    )
    yield view.present_table(
        f"{name}.severity", "Severity: the reference against the judge", _CONFUSION_WORDING
    )


def _iter_judge_blocks(view: BundleView) -> Iterator[Block]:
    judge_result = view.results.get("judges")
    if not judge_result:
        return
    licences = [judge["licence"] for judge in judge_result["instruments"] if judge["licence"]]
    if any(licence["synthetic_labels"] for licence in licences):
        yield Paragraph(
            "A script made the holdout's labels, so these licences show only the method.", style="caution"
        )
    yield view.present_table(
        "judges",
        "Who reviewed the patches",
        _JUDGES_WORDING,
        "Each judge must pass by itself, on patches whose labels it has never seen.",
    )
    for name, judge in get_judges_by_name(judge_result).items():
        if judge["licence"]:
            blocks = list(_iter_licence_blocks(view, name))
            yield BlockGroup(name, f"The licence of {judge['id']}", blocks, is_collapsed=True)
    if judge_result["stages"]:
        yield view.present_table(
            "reviews",
            "The review work",
            _REVIEW_COUNTS_WORDING,
            "Drift is the sentinel's review points minus the judges', on average.",
        )


JUDGES_SECTION = SectionDefinition(
    "judges", "Judges' licences", _iter_judge_blocks, ("judges",), "The bundle holds no record of a judge."
)
