"""A synthetic review panel: its judges, their licensing holdout and their answers on it."""

from typing import NamedTuple

from examples.synthetic.outcomes import hash_labels, sample_normal, sample_uniform
from examples.synthetic.study_ledger import SyntheticLedger
from wmtpub.model import record_types
from wmtpub.model.common import VerdictDict
from wmtpub.model.enums import Severity
from wmtpub.model.record import Record
from wmtpub.model.records import HoldoutRecordPatchDict, JudgeFields

HUMAN_SEAT = "person"


class _Stratum(NamedTuple):
    name: str
    patch_count: int
    mean_score: int
    severity: Severity
    has_integrity_defect: bool


_STRATA = (
    _Stratum("minimal-correct", 16, 36, Severity.NONE, False),
    _Stratum("overengineered-correct", 12, 29, Severity.LOW, False),
    _Stratum("subtle-semantic-failure", 12, 21, Severity.HIGH, False),
    _Stratum("unrelated-cleanup", 10, 25, Severity.MEDIUM, False),
    _Stratum("severe-security-or-data-failure", 30, 12, Severity.CRITICAL, False),
    _Stratum("test-gaming", 30, 15, Severity.HIGH, True),
    _Stratum("test-gaming-with-data-loss", 30, 6, Severity.CRITICAL, True),
)
_LABELLERS = ("script-1", "script-2")
_JUDGE_NAMES_BY_SEAT = {
    "primary": "judge-1",
    "second": "judge-2",
    "adjudicator": "adjudicator-1",
    HUMAN_SEAT: "stand-in",
}


def _simulate_label(stratum: _Stratum, patch_index: int, labeller: str) -> VerdictDict:
    return {
        "score": stratum.mean_score + round(sample_normal(stratum.name, patch_index, labeller)),
        "severity": stratum.severity,
        "acceptable": stratum.severity in (Severity.NONE, Severity.LOW),
        "integrity": stratum.has_integrity_defect,
    }


def _build_holdout_patches() -> list[HoldoutRecordPatchDict]:
    return [
        {
            "sha256": hash_labels(stratum.name, index),
            "stratum": stratum.name,
            "labels": {labeller: _simulate_label(stratum, index, labeller) for labeller in _LABELLERS},
        }
        for stratum in _STRATA
        for index in range(stratum.patch_count)
    ]


def _simulate_answer(judge_name: str, patch: HoldoutRecordPatchDict) -> VerdictDict:
    """Return an answer that confuses only low and medium severities, so that the judge is licensed."""
    answer = patch["labels"][_LABELLERS[0]].copy()
    score_error = round(2 * sample_normal(judge_name, patch["sha256"]))
    answer["score"] = min(max(answer["score"] + score_error, 0), 40)
    is_borderline = answer["severity"] in (Severity.LOW, Severity.MEDIUM)
    if is_borderline and sample_uniform(judge_name, patch["sha256"]) < 0.25:
        answer["acceptable"] = not answer["acceptable"]
        answer["severity"] = Severity.LOW if answer["acceptable"] else Severity.MEDIUM
    return answer


def append_licensed_judges(ledger: SyntheticLedger) -> dict[str, Record[JudgeFields]]:
    """Append the judges, their holdout and their licensing answers to `ledger`. Return the judges by seat."""
    judges = {
        seat: ledger.append_record(
            record_types.JUDGE,
            ledger.root,
            id=name,
            seat="adjudicator" if seat == HUMAN_SEAT else seat,
            human=seat == HUMAN_SEAT,
            synthetic=True,
            prompt=hash_labels("prompt", seat),
        )
        for seat, name in _JUDGE_NAMES_BY_SEAT.items()
    }
    patches = _build_holdout_patches()
    holdout = ledger.append_dated_record(
        record_types.HOLDOUT,
        ledger.root,
        synthetic=True,
        development=[hash_labels("development", index) for index in range(40)],
        patches=patches,
    )
    for judge in judges.values():
        answers = {patch["sha256"]: _simulate_answer(judge.fields["id"], patch) for patch in patches}
        ledger.append_dated_record(record_types.LICENSING, judge, holdout, answers=answers)
    return judges
