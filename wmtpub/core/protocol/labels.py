"""Raters' labels of the same items, and the reference standard that the reference raters set (§7.2)."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from statistics import median
from typing import overload

from wmtpub.core.protocol.licensing import RubricVerdict
from wmtpub.core.stats.exact import to_exact
from wmtpub.model.common import VerdictDict
from wmtpub.model.records import LabelsFields

type RaterLabel = str | RubricVerdict


@overload
def get_label_category(label: RaterLabel) -> str: ...
@overload
def get_label_category(label: None) -> None: ...
def get_label_category(label: RaterLabel | None) -> str | None:
    """Return the category on which raters are compared: `label` itself, or a verdict's acceptability."""
    if label is None or isinstance(label, str):
        return label
    return "acceptable" if label["acceptable"] else "unacceptable"


def _find_majority[T: Hashable](values: Sequence[T]) -> T | None:
    [(mode, mode_count)] = Counter(values).most_common(1)
    return mode if 2 * mode_count > len(values) else None


def _find_majority_verdict(verdicts: Sequence[VerdictDict]) -> RubricVerdict | None:
    severity = _find_majority([verdict["severity"] for verdict in verdicts])
    is_acceptable = _find_majority([verdict["acceptable"] for verdict in verdicts])
    has_integrity_finding = _find_majority([verdict["integrity"] for verdict in verdicts])
    if severity is None or is_acceptable is None or has_integrity_finding is None:
        return None
    score = median(Fraction(to_exact(verdict["score"])) for verdict in verdicts)
    return {
        "severity": severity,
        "acceptable": is_acceptable,
        "integrity": has_integrity_finding,
        "score": score,
    }


def _find_majority_label(labels: Sequence[str | VerdictDict]) -> RaterLabel | None:
    verdicts = [label for label in labels if not isinstance(label, str)]
    if len(verdicts) == len(labels):
        return _find_majority_verdict(verdicts)
    return _find_majority([get_label_category(label) for label in labels])


def compute_reference_standard(raters: Iterable[LabelsFields]) -> dict[str, RaterLabel]:
    """Return, by item, the majority label of the reference `raters`. Items with no majority are omitted."""
    labels_by_item: defaultdict[str, list[str | VerdictDict]] = defaultdict(list)
    for rater in raters:
        if not rater["reference"]:
            continue
        for item, label in rater["labels"].items():
            if label is not None:
                labels_by_item[item].append(label)
    majority_labels = {item: _find_majority_label(labels_by_item[item]) for item in sorted(labels_by_item)}
    return {item: label for item, label in majority_labels.items() if label is not None}
