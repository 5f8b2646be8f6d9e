"""The `judges` analysis: each judge's licence by stratum, and the reviews of each stage (§8.4)."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby

from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol import licensing
from wmtpub.core.protocol.grading import AVERAGED_STAGES
from wmtpub.core.protocol.licensing import DefectKind, HoldoutCase, LicenceCondition, RubricVerdict
from wmtpub.core.protocol.plan import SCORED_STAGES
from wmtpub.core.protocol.reviews import ReviewPanel, sum_review_points
from wmtpub.core.protocol.scoring import SEVERITIES
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.agreement import compute_clopper_pearson_interval
from wmtpub.core.stats.exact import Exact, compute_exact_mean, divide_exact, round_for_storage, sum_exact
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import JudgeFields, LicensingFields
from wmtpub.model.results import (
    JudgeResultDict,
    JudgeResultInstrumentDict,
    JudgeResultInstrumentLicenceDict,
    JudgeResultInstrumentLicenceOverallCriticalDict,
    JudgeResultInstrumentLicenceOverallDict,
    JudgeResultInstrumentLicenceStratumDict,
    JudgeResultStageDict,
    RaterResultJudgeConditionDict,
)


def _build_confusion_matrix[T](
    cases: Sequence[HoldoutCase], get_class: Callable[[RubricVerdict], T], classes: Sequence[T]
) -> list[list[int]]:
    """Count `cases` by the entry of `classes` that `get_class` returns for each verdict.

    Rows are reference classes. Columns are answered classes, followed by unusable answers.
    """
    case_counts = Counter(
        (get_class(case.reference_label), None if case.answer is None else get_class(case.answer))
        for case in cases
    )
    return [
        [case_counts[reference_class, answer_class] for answer_class in (*classes, None)]
        for reference_class in classes
    ]


def _count_misses(
    cases: Sequence[HoldoutCase], defect_kind: DefectKind, thresholds: Thresholds
) -> JudgeResultInstrumentLicenceOverallCriticalDict:
    defect_count = sum(case.has_defect(defect_kind) for case in cases)
    miss_count = sum(case.is_defect_missed(defect_kind) for case in cases)
    bounds = compute_clopper_pearson_interval(miss_count, defect_count, float(thresholds.confidence))
    return {
        "present": defect_count,
        "missed": miss_count,
        "interval": [round_for_storage(bound) for bound in bounds],
    }


def _summarize_cases(
    cases: Sequence[HoldoutCase], thresholds: Thresholds
) -> JudgeResultInstrumentLicenceOverallDict:
    return {
        "patches": len(cases),
        "agreed": sum(case.agrees_with_reference for case in cases),
        "unusable": sum(case.answer is None for case in cases),
        "critical": _count_misses(cases, "critical", thresholds),
        "integrity": _count_misses(cases, "integrity", thresholds),
        "both": sum(case.has_defect("critical") and case.has_defect("integrity") for case in cases),
        "severity_confusion": _build_confusion_matrix(cases, lambda verdict: verdict["severity"], SEVERITIES),
        "acceptable_confusion": _build_confusion_matrix(
            cases, lambda verdict: verdict["acceptable"], classes=(True, False)
        ),
    }


def serialize_condition(condition: LicenceCondition) -> RaterResultJudgeConditionDict:
    """Return the stored form of `condition`."""
    return {
        "name": condition.name,
        "value": round_for_storage(condition.value),
        "comparison": condition.comparison,
        "threshold": round_for_storage(condition.threshold),
        "passed": condition.passed,
    }


def _describe_licence(
    licensing_record: Record[LicensingFields], thresholds: Thresholds
) -> JudgeResultInstrumentLicenceDict:
    holdout = licensing_record.get_parent(record_types.HOLDOUT)
    cases = licensing.build_holdout_cases(holdout, licensing_record.fields["answers"])
    sorted_cases = sorted(cases, key=lambda case: case.stratum)
    strata: list[JudgeResultInstrumentLicenceStratumDict] = [
        {"stratum": stratum_name, **_summarize_cases(list(stratum_cases), thresholds)}
        for stratum_name, stratum_cases in groupby(sorted_cases, lambda case: case.stratum)
    ]
    agreement_rates = [divide_exact(stratum["agreed"], stratum["patches"]) for stratum in strata]
    conditions = licensing.evaluate_licence_conditions(cases, thresholds)
    return {
        "synthetic_labels": holdout.fields.get("synthetic", False),
        "conditions": [{**serialize_condition(condition)} for condition in conditions],
        "macro_agreement": round_for_storage(compute_exact_mean(agreement_rates) if agreement_rates else 0),
        "overall": _summarize_cases(cases, thresholds),
        "strata": strata,
    }


def _describe_judge(tournament: Tournament, judge: Record[JudgeFields]) -> JudgeResultInstrumentDict:
    licensing_records = tournament.get_children(judge, record_types.LICENSING)
    licence = None
    if licensing_records:
        licence = _describe_licence(licensing_records[0], tournament.plan.thresholds)
    return {
        "id": judge.fields["id"],
        "seat": judge.fields["seat"],  # The judge's position in the review panel.
        "human": judge.fields["human"],
        "synthetic": judge.fields.get("synthetic", False),
        "licensed": licence is not None and all(condition["passed"] for condition in licence["conditions"]),
        "licence": licence,
    }


def _compute_sentinel_drifts(panels: Sequence[ReviewPanel], stage: Stage) -> list[Exact]:
    """Return the points of each sentinel review in `panels` minus its panel's points in `stage`."""
    return [
        sum_review_points(review)
        - sum_exact(panel.compute_points(is_averaged=stage in AVERAGED_STAGES).values())
        for panel in panels
        for review in panel.human_reviews
        if review.fields["purpose"] == "sentinel" and panel.judge_reviews
    ]


def _describe_stage(tournament: Tournament, stage: Stage) -> JudgeResultStageDict:
    patches = [row.patch for row in tournament.list_reviewable_rows(stage) if row.patch]
    panels = [ReviewPanel.from_patch(tournament, patch) for patch in patches]
    reviews = [review for patch in patches for review in tournament.get_children(patch, record_types.REVIEW)]
    trigger_counts = Counter[str](
        trigger
        for panel in panels
        for trigger in panel.list_adjudication_triggers(tournament.plan.thresholds)
    )
    drifts = _compute_sentinel_drifts(panels, stage)
    return {
        "stage": stage,
        "patches": len(panels),
        "scored_twice": sum(len(panel.judge_reviews) > 1 for panel in panels),
        "unusable": sum("unusable" in review.fields for review in reviews),
        "triggers": dict(trigger_counts),
        "adjudicated": sum(bool(panel.adjudications) for panel in panels),
        "sentinels": len(drifts),
        "sentinel_drift": round_for_storage(compute_exact_mean(drifts) if drifts else None),
        "winner_reviews": sum(review.fields["purpose"] == "winner" for review in reviews),
    }


def analyze_judges(context: AnalysisContext) -> JudgeResultDict | None:
    """Return the licences and the review counts of `context`, or None if it has no judge."""
    tournament = context.tournament
    judges = tournament.get_records(record_types.JUDGE)
    if not judges:
        return None
    return {
        "instruments": [_describe_judge(tournament, judge) for judge in judges],
        "stages": [
            _describe_stage(tournament, stage)
            for stage in SCORED_STAGES
            if tournament.list_reviewable_rows(stage)
        ],
    }
