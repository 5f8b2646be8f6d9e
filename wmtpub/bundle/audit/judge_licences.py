"""Checks that the holdout is valid, and that each judge was individually licensed on it (§7.2, §8.4).

A judge's `seat` is its function in the review: primary, second or adjudicator.
"""

from collections.abc import Iterator

from wmtpub.core.protocol import licensing
from wmtpub.core.protocol.record_index import RecordIndex
from wmtpub.errors import Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.record import Record
from wmtpub.model.records import HoldoutFields, JudgeFields
from wmtpub.util.text import format_truncated_list

HOLDOUT_TOO_SMALL = ProblemCode(
    "holdout.size", "Enlarge the set, or amend the threshold before the freeze.", "7.2"
)
HOLDOUT_LEAKED = ProblemCode(
    "holdout.leaked",
    "Keep the holdout disjoint from the development set, and sealed until the judges are configured.",
    "7.2",
)
INVALID_HOLDOUT_LABELS = ProblemCode(
    "holdout.labels",
    "Have two people label each patch and a third resolve a disagreement. None of them may adjudicate.",
    "7.2",
)
DUPLICATE_JUDGE_SEAT = ProblemCode("judge.panel", "Use one primary judge and one second judge.", "8.4")
UNLICENSED_JUDGE = ProblemCode(
    "judge.unlicensed", "License each judge and adjudicator individually, before it scores.", "8.4"
)
REPEATED_LICENSING = ProblemCode(
    "judge.retake",
    "Evaluate a judge on the holdout only once. Declare a changed prompt as a new judge.",
    "7.2",
)

_LABELLER_COUNT = 2  # per holdout patch, excluding the labeller who resolves a disagreement


def _check_holdout_labels(record_index: RecordIndex, holdout: Record[HoldoutFields]) -> Iterator[Problem]:
    if holdout.fields.get("synthetic") and not record_index.plan.synthetic:
        yield INVALID_HOLDOUT_LABELS.create_problem(
            holdout.get_location("synthetic"),
            "the holdout's labels are synthetic, but the plan's `synthetic` is false",
        )
    judge_ids = {judge.fields["id"] for judge in record_index.get_records(record_types.JUDGE)}
    for index, patch in enumerate(holdout.fields["patches"]):
        location = holdout.get_location(f"patches[{index}]")
        resolution = patch.get("resolution", {})
        labellers = {*patch["labels"], *resolution}
        if len(patch["labels"]) != _LABELLER_COUNT or len(labellers) != _LABELLER_COUNT + len(resolution):
            yield INVALID_HOLDOUT_LABELS.create_problem(
                location,
                "invalid labellers: expected 2 distinct labellers, and a third for any resolution; "
                f"got labels by {format_truncated_list(patch['labels']) or 'no labeller'} "
                f"and a resolution by {format_truncated_list(resolution) or 'no labeller'}",
            )
        elif licensing.has_labeller_disagreement(patch, record_index.plan.thresholds) != bool(resolution):
            if resolution:
                cause = "the two labellers agree: expected no `resolution`, got one"
            else:
                cause = "the two labellers disagree: expected a `resolution` by a third labeller, got none"
            yield INVALID_HOLDOUT_LABELS.create_problem(location, cause)
        elif labelling_judges := sorted(labellers & judge_ids):
            yield INVALID_HOLDOUT_LABELS.create_problem(
                location,
                f"a labeller of the patch is also a judge: {format_truncated_list(labelling_judges)}",
            )


def _check_holdout_size(record_index: RecordIndex, holdout: Record[HoldoutFields]) -> Iterator[Problem]:
    thresholds = record_index.plan.thresholds
    cases = licensing.build_holdout_cases(holdout, {})
    development_count = len(set(holdout.fields["development"]))
    critical_count = sum(case.has_defect("critical") for case in cases)
    integrity_count = sum(case.has_defect("integrity") for case in cases)
    for threshold_name, min_count, patch_count in (
        ("development_patches", thresholds.development_patches, development_count),
        ("holdout_patches", thresholds.holdout_patches, len(cases)),
        ("holdout_critical", thresholds.holdout_critical, critical_count),
        ("holdout_integrity", thresholds.holdout_integrity, integrity_count),
    ):
        if patch_count < min_count:
            yield HOLDOUT_TOO_SMALL.create_problem(
                holdout.get_location(),
                f"too few patches: the minimum `{threshold_name}` is {min_count}, got {patch_count}",
            )


def _get_patch_digests(holdout: Record[HoldoutFields]) -> set[str]:
    return {patch["sha256"] for patch in holdout.fields["patches"]}


def _check_holdout(record_index: RecordIndex, holdout: Record[HoldoutFields]) -> Iterator[Problem]:
    patch_count = len(holdout.fields["patches"])
    distinct_count = len(_get_patch_digests(holdout).difference(holdout.fields["development"]))
    if distinct_count < patch_count:
        yield HOLDOUT_LEAKED.create_problem(
            holdout.get_location("patches"),
            "a patch is listed twice, or is also in the development set: "
            f"expected {patch_count} distinct held-out patches, got {distinct_count}",
        )
    yield from _check_holdout_labels(record_index, holdout)
    yield from _check_holdout_size(record_index, holdout)


def _find_disclosure_line(record_index: RecordIndex, holdout: Record[HoldoutFields]) -> int:
    """Return the line of the first holdout that shares a patch with `holdout`, which disclosed that patch."""
    digests = _get_patch_digests(holdout)
    for other_holdout in record_index.get_records(record_types.HOLDOUT):
        if not digests.isdisjoint(_get_patch_digests(other_holdout)):
            return other_holdout.line
    return holdout.line


def _check_licence(record_index: RecordIndex, judge: Record[JudgeFields]) -> Iterator[Problem]:
    judge_id = judge.fields["id"]
    licensing_records = record_index.get_children(judge, record_types.LICENSING)
    for duplicate_record in licensing_records[1:]:
        yield REPEATED_LICENSING.create_problem(
            duplicate_record.get_location(),
            f"{judge_id} already has a licensing record, at line {licensing_records[0].line}: "
            f"expected 1 licensing record, got {len(licensing_records)}",
        )
    if licensing_records and not judge.fields["human"]:
        disclosure_line = _find_disclosure_line(
            record_index, licensing_records[0].get_parent(record_types.HOLDOUT)
        )
        if judge.line > disclosure_line:
            yield HOLDOUT_LEAKED.create_problem(
                judge.get_location(),
                f"{judge_id} was configured after the holdout was disclosed: "
                f"expected a line before {disclosure_line}, got {judge.line}",
            )
    first_verdicts: list[Record] = [
        *record_index.get_children(judge, record_types.REVIEW)[:1],
        *record_index.get_children(judge, record_types.ADJUDICATION)[:1],
    ]
    if not first_verdicts:
        return
    first_verdict = min(first_verdicts, key=lambda record: record.line)
    if not licensing_records or licensing_records[0].line > first_verdict.line:
        actual = f"line {licensing_records[0].line}" if licensing_records else "none"
        yield UNLICENSED_JUDGE.create_problem(
            first_verdict.get_location(),
            f"{judge_id} was not licensed before its first verdict: "
            f"expected a licensing record before line {first_verdict.line}, got {actual}",
        )
    elif unmet_conditions := licensing.list_unmet_conditions(
        licensing_records[0], record_index.plan.thresholds
    ):
        yield UNLICENSED_JUDGE.create_problem(
            licensing_records[0].get_location("answers"),
            f"{judge_id} scored a patch at line {first_verdict.line}, but failed the licence conditions "
            f"{format_truncated_list(unmet_conditions, max_items=6)}",
        )


def _check_seat(record_index: RecordIndex, seat: str) -> Iterator[Problem]:
    # A judge that failed licensing shares its seat with its fallback, so only judges with reviews count.
    active_judges = [
        judge
        for judge in record_index.get_records(record_types.JUDGE)
        if judge.fields["seat"] == seat and record_index.get_children(judge, record_types.REVIEW)
    ]
    for duplicate_judge in active_judges[1:]:
        yield DUPLICATE_JUDGE_SEAT.create_problem(
            duplicate_judge.get_location("seat"),
            f"{duplicate_judge.fields['id']} and {active_judges[0].fields['id']} both have reviews: "
            f"expected 1 active {seat} judge, got {len(active_judges)}",
        )


def check_judges(record_index: RecordIndex) -> Iterator[Problem]:
    """Yield the problems in the holdouts, the judges' seats and the licences in `record_index`."""
    for holdout in record_index.get_records(record_types.HOLDOUT):
        yield from _check_holdout(record_index, holdout)
    for seat in ("primary", "second"):
        yield from _check_seat(record_index, seat)
    for judge in record_index.get_records(record_types.JUDGE):
        yield from _check_licence(record_index, judge)
