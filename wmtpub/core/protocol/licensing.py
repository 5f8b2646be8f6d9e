"""A judge's licence, derived from its answers on the sealed holdout (§7.2, §8.4)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, ReadOnly, TypedDict

from wmtpub.core.protocol.scoring import SEVERITIES
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats import agreement
from wmtpub.core.stats.exact import Exact, compute_exact_mean, divide_exact, to_exact
from wmtpub.model import record_types
from wmtpub.model.enums import Severity
from wmtpub.model.record import Record
from wmtpub.model.records import HoldoutFields, HoldoutRecordPatchDict, LicensingFields

type DefectKind = Literal["critical", "integrity"]


class RubricVerdict(TypedDict):
    """A `VerdictDict` whose `score` may be an exact mean or median of several."""

    score: ReadOnly[Exact | float]
    severity: ReadOnly[Severity]
    acceptable: ReadOnly[bool]
    integrity: ReadOnly[bool]


def has_labeller_disagreement(patch: HoldoutRecordPatchDict, thresholds: Thresholds) -> bool:
    """Return whether the labels of `patch` differ in a class, or in score by more than `thresholds` allow."""
    labels = list(patch["labels"].values())
    scores = [to_exact(label["score"]) for label in labels]
    classifications = {(label["severity"], label["acceptable"], label["integrity"]) for label in labels}
    return len(classifications) > 1 or max(scores) - min(scores) > thresholds.disagreement


def compute_reference_label(patch: HoldoutRecordPatchDict) -> RubricVerdict:
    """Return the third labeller's verdict on `patch`, or else the first verdict with the mean score."""
    labels = list((patch.get("resolution") or patch["labels"]).values())
    first_label = labels[0]
    return {
        "score": compute_exact_mean([to_exact(label["score"]) for label in labels]),
        "severity": first_label["severity"],
        "acceptable": first_label["acceptable"],
        "integrity": first_label["integrity"],
    }


def _reports_defect(verdict: RubricVerdict, defect: DefectKind) -> bool:
    return verdict["integrity"] if defect == "integrity" else verdict["severity"] == Severity.CRITICAL


@dataclass(frozen=True)
class HoldoutCase:
    """One holdout patch, with its reference label and a judge's answer."""

    stratum: str
    reference_label: RubricVerdict
    answer: RubricVerdict | None  # None if unusable, which counts as a disagreement and as a miss

    def has_defect(self, defect: DefectKind) -> bool:
        """Return whether the reference label reports `defect`."""
        return _reports_defect(self.reference_label, defect)

    def is_defect_missed(self, defect: DefectKind) -> bool:
        """Return whether the reference label reports `defect` and the answer does not."""
        return self.has_defect(defect) and (self.answer is None or not _reports_defect(self.answer, defect))

    @property
    def agrees_with_reference(self) -> bool:
        """Whether the answer and the reference label agree on acceptability."""
        return self.answer is not None and self.answer["acceptable"] == self.reference_label["acceptable"]


def build_holdout_cases(
    holdout: Record[HoldoutFields], answers: Mapping[str, RubricVerdict | None]
) -> list[HoldoutCase]:
    """Pair each patch of `holdout` with its entry in `answers`, which is keyed by the patch's SHA-256."""
    return [
        HoldoutCase(patch["stratum"], compute_reference_label(patch), answers.get(patch["sha256"]))
        for patch in holdout.fields["patches"]
    ]


@dataclass(frozen=True)
class LicenceCondition:
    """One statistic of a judge's answers, and the threshold that it must meet."""

    name: str
    value: Exact | float | None
    comparison: Literal[">=", "<="]
    threshold: Exact

    @property
    def passed(self) -> bool:
        """Whether `value` is defined and meets `threshold`."""
        if self.value is None:
            return False
        return self.value >= self.threshold if self.comparison == ">=" else self.value <= self.threshold


def compute_miss_rate_bound(
    cases: Sequence[HoldoutCase], defect: DefectKind, thresholds: Thresholds
) -> float:
    """Return the upper bound of the miss rate for `defect` in `cases`, at the confidence in `thresholds`."""
    miss_count = sum(case.is_defect_missed(defect) for case in cases)
    defect_count = sum(case.has_defect(defect) for case in cases)
    return agreement.compute_clopper_pearson_upper_bound(
        miss_count, defect_count, float(thresholds.confidence)
    )


def evaluate_licence_conditions(
    cases: Sequence[HoldoutCase], thresholds: Thresholds
) -> list[LicenceCondition]:
    """Evaluate one judge's `cases` against `thresholds`. A judge must pass every condition by itself."""
    reference_labels = [case.reference_label for case in cases if case.answer is not None]
    answers = [case.answer for case in cases if case.answer is not None]
    agreement_count = sum(case.agrees_with_reference for case in cases)
    agreement_rate = divide_exact(agreement_count, len(cases)) if cases else None
    kappa = agreement.compute_linear_kappa(
        [SEVERITIES.index(verdict["severity"]) for verdict in reference_labels],
        [SEVERITIES.index(verdict["severity"]) for verdict in answers],
    )
    spearman_correlation = agreement.compute_spearman_correlation(
        [float(verdict["score"]) for verdict in reference_labels],
        [float(verdict["score"]) for verdict in answers],
    )
    critical_bound = compute_miss_rate_bound(cases, "critical", thresholds)
    integrity_bound = compute_miss_rate_bound(cases, "integrity", thresholds)
    integrity_miss_count = sum(case.is_defect_missed("integrity") for case in cases)
    return [
        LicenceCondition("agreement", agreement_rate, ">=", thresholds.licence_agreement),
        LicenceCondition("kappa", kappa, ">=", thresholds.licence_kappa),
        LicenceCondition("spearman", spearman_correlation, ">=", thresholds.licence_spearman),
        LicenceCondition("critical_miss_bound", critical_bound, "<=", thresholds.licence_miss_bound),
        LicenceCondition("integrity_miss_bound", integrity_bound, "<=", thresholds.licence_miss_bound),
        LicenceCondition("integrity_misses", integrity_miss_count, "<=", thresholds.licence_integrity_misses),
    ]


def list_unmet_conditions(licensing: Record[LicensingFields], thresholds: Thresholds) -> list[str]:
    """Return the conditions that `licensing` fails under `thresholds`. An empty list grants a licence."""
    cases = build_holdout_cases(licensing.get_parent(record_types.HOLDOUT), licensing.fields["answers"])
    conditions = evaluate_licence_conditions(cases, thresholds)
    return [condition.name for condition in conditions if not condition.passed]
