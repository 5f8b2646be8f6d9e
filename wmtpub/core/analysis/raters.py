"""The `raters` analysis: agreement among imported reference raters, and of each judge with them (§8.4)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.analysis.judges import serialize_condition
from wmtpub.core.protocol import licensing
from wmtpub.core.protocol.labels import RaterLabel, compute_reference_standard, get_label_category
from wmtpub.core.protocol.licensing import HoldoutCase, LicenceCondition, RubricVerdict
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.agreement import compute_cohen_kappa
from wmtpub.core.stats.exact import Exact, divide_exact, round_for_storage
from wmtpub.model import record_types
from wmtpub.model.records import LabelsFields
from wmtpub.model.results import RaterResultDict, RaterResultJudgeDict, RaterResultPairDict

type LabelsByItem = Mapping[str, RaterLabel | None]


def _compute_agreement(
    first_labels: LabelsByItem, second_labels: LabelsByItem, items: Sequence[str]
) -> tuple[Exact | None, Exact | None]:
    """Return the agreement rate and Cohen's kappa of `first_labels` and `second_labels` on `items`.

    A missing label is a separate category.
    """
    first_categories = [get_label_category(first_labels.get(item)) for item in items]
    second_categories = [get_label_category(second_labels.get(item)) for item in items]
    agreement_count = sum(
        first_category == second_category
        for first_category, second_category in zip(first_categories, second_categories, strict=True)
    )
    agreement_rate = divide_exact(agreement_count, len(items)) if items else None
    return agreement_rate, compute_cohen_kappa(first_categories, second_categories)


def _describe_pair(first_rater: LabelsFields, second_rater: LabelsFields) -> RaterResultPairDict:
    shared_items = [
        item for item, label in first_rater["labels"].items() if label and second_rater["labels"].get(item)
    ]
    agreement_rate, kappa = _compute_agreement(first_rater["labels"], second_rater["labels"], shared_items)
    return {
        "first": first_rater["rater"],
        "second": second_rater["rater"],
        "items": len(shared_items),
        "agreement": round_for_storage(agreement_rate),
        "kappa": round_for_storage(kappa),
    }


def _filter_verdicts(labels: LabelsByItem) -> dict[str, RubricVerdict]:
    return {item: label for item, label in labels.items() if label and not isinstance(label, str)}


def _describe_judge(
    judge: LabelsFields, reference_standard: Mapping[str, RaterLabel], thresholds: Thresholds
) -> RaterResultJudgeDict:
    answers = judge["labels"]
    labels = [label for label in (*reference_standard.values(), *answers.values()) if label]
    uses_rubric = bool(labels) and not any(isinstance(label, str) for label in labels)
    if uses_rubric:
        verdicts = _filter_verdicts(answers)
        cases = [
            HoldoutCase(stratum="", reference_label=reference_verdict, answer=verdicts.get(item))
            for item, reference_verdict in _filter_verdicts(reference_standard).items()
        ]
        conditions = licensing.evaluate_licence_conditions(cases, thresholds)
    else:
        agreement_rate, kappa = _compute_agreement(reference_standard, answers, list(reference_standard))
        conditions = [
            LicenceCondition("agreement", agreement_rate, ">=", thresholds.licence_agreement),
            LicenceCondition("kappa", kappa, ">=", thresholds.licence_kappa),
        ]
    return {
        "judge": judge["rater"],
        "items": len(reference_standard),
        "unusable": sum(answers.get(item) is None for item in reference_standard),
        "licensed": all(condition.passed for condition in conditions) if uses_rubric else None,
        "conditions": [serialize_condition(condition) for condition in conditions],
    }


def analyze_raters(context: AnalysisContext) -> RaterResultDict | None:
    """Return the agreement statistics of the imported labels in `context`, or None if it has no labels."""
    raters = [record.fields for record in context.tournament.get_records(record_types.LABELS)]
    if not raters:
        return None
    reference_standard = compute_reference_standard(raters)
    reference_raters = [rater for rater in raters if rater["reference"]]
    judges = [rater for rater in raters if not rater["reference"]]
    pair_results = []
    if len(reference_raters) <= context.version.limits.max_paired_raters:
        pair_results = [
            _describe_pair(first_rater, second_rater)
            for first_rater, second_rater in combinations(reference_raters, 2)
        ]
    return {
        "items": len({item for rater in raters for item in rater["labels"]}),
        "standard": dict(Counter(get_label_category(label) for label in reference_standard.values())),
        "pairs": pair_results,
        "judges": [_describe_judge(judge, reference_standard, context.plan.thresholds) for judge in judges],
    }
