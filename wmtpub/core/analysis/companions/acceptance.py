"""The `acceptance` analysis: test pass rates compared with maintainers' acceptance of the same patches."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from wmtpub.core.analysis.companions import final_stage, measures
from wmtpub.core.analysis.companions.descriptive import summarize_paired_differences
from wmtpub.core.analysis.context import AnalysisContext
from wmtpub.core.protocol.estimand import CandidateRows
from wmtpub.core.protocol.report_settings import BLINDED_CHECK, get_report_settings
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.scoring import AttemptGrade
from wmtpub.core.protocol.thresholds import Thresholds
from wmtpub.core.stats.agreement import compute_cohen_kappa
from wmtpub.core.stats.exact import round_for_storage
from wmtpub.model.enums import AttemptState
from wmtpub.model.results import AcceptanceResultCandidateDict, AcceptanceResultDict
from wmtpub.model.row_status import RowStatus

_GRADE_BY_VERDICT = {
    True: AttemptGrade(RowStatus.SCORED, AttemptState.COMPLETED, 100, is_acceptable=True),
    False: AttemptGrade(RowStatus.SCORED, AttemptState.COMPLETED, 0),
    None: AttemptGrade(RowStatus.MISSING, "unreviewed"),
}


def has_maintainer_reviews(rows_by_candidate: final_stage.RowsByCandidate) -> bool:
    """Return whether any row in `rows_by_candidate` has an acceptance check."""
    checks = measures.collect_keys(map(measures.get_checks, final_stage.iter_rows(rows_by_candidate)))
    return any(measures.is_acceptance_check(check) for check in checks)


def select_acceptance_rows(context: AnalysisContext, candidate_rows: CandidateRows) -> Sequence[Row]:
    """Return the `candidate_rows` that the plan of `context` assigns to maintainer review.

    A task with fewer repetitions than the declared `repetition` contributes its last repetition.
    """
    repetition = get_report_settings(context.plan).get("acceptance", {}).get("repetition")
    if not repetition:
        return candidate_rows.rows
    return [
        row
        for row in candidate_rows.rows
        if row.slot.repetition == min(repetition, len(candidate_rows.rows_by_task[row.slot.task]))
    ]


def _regrade_rows(
    rows: Sequence[Row], thresholds: Thresholds, is_success: measures.RowPredicate
) -> CandidateRows:
    regraded_rows = []
    for row in rows:
        if row.status == RowStatus.SCORED:
            regraded_rows.append(replace(row, grade=_GRADE_BY_VERDICT[is_success(row, thresholds)]))
        else:
            regraded_rows.append(row)
    return CandidateRows(regraded_rows, thresholds)


def regrade_by_tests(candidate_rows: CandidateRows) -> CandidateRows:
    """Return a copy of `candidate_rows` that scores 100 for passing the tests and 0 otherwise."""
    return _regrade_rows(candidate_rows.rows, candidate_rows.thresholds, measures.has_passed_tests)


def regrade_by_acceptance(context: AnalysisContext, candidate_rows: CandidateRows) -> CandidateRows:
    """Return the `candidate_rows` that `context` assigns to review, scoring 100 if accepted and 0 otherwise.

    An unreviewed row that passed its tests becomes a missing row.
    """
    rows = select_acceptance_rows(context, candidate_rows)
    return _regrade_rows(rows, candidate_rows.thresholds, measures.is_accepted)


def _is_accepted_or_pending(row: Row, thresholds: Thresholds) -> bool:
    return measures.is_accepted(row, thresholds) is not False


def _summarize_candidate(
    context: AnalysisContext, candidate: str, candidate_rows: CandidateRows
) -> AcceptanceResultCandidateDict:
    thresholds = candidate_rows.thresholds
    rows = [row for row in select_acceptance_rows(context, candidate_rows) if row.status != RowStatus.INVALID]
    test_rows = _regrade_rows(rows, thresholds, measures.has_passed_tests)
    acceptance_rows = _regrade_rows(rows, thresholds, measures.is_accepted)
    upper_bound_rows = _regrade_rows(rows, thresholds, _is_accepted_or_pending)
    # Keyed by whether the row passed its tests, and whether it was accepted (None if unreviewed).
    confusion_matrix = Counter(
        (measures.has_passed_tests(row, thresholds), measures.is_accepted(row, thresholds)) for row in rows
    )
    differences = test_rows.compute_paired_differences(acceptance_rows, "score")
    return {
        "id": candidate,
        "rows": len(rows),
        "reviewed": sum(bool(measures.get_maintainer_votes(row)) for row in rows),
        "passed": sum(row.passed for row in test_rows.rows),
        "accepted": confusion_matrix[True, True] + confusion_matrix[False, True],
        "passed_rejected": confusion_matrix[True, False],
        "failed_accepted": confusion_matrix[False, True],
        "unreviewed": confusion_matrix[True, None],
        "pass_rate": round_for_storage(test_rows.compute_mean()),
        "accepted_rate": round_for_storage(acceptance_rows.compute_mean()),
        "accepted_at_most": round_for_storage(upper_bound_rows.compute_mean()),
        "gap": summarize_paired_differences(context, differences),
    }


def _list_duplicate_votes(rows: Sequence[Row]) -> tuple[list[bool], list[bool]]:
    """Return the first and the second vote, by reviewer name, on each of `rows` with two or more votes."""
    first_votes = []
    second_votes = []
    for row in rows:
        votes = [vote for _, vote in sorted(measures.get_maintainer_votes(row).items())]
        if len(votes) > 1:
            first_vote, second_vote, *_ = votes
            first_votes.append(first_vote)
            second_votes.append(second_vote)
    return first_votes, second_votes


def _analyze_role(
    context: AnalysisContext, role: str, rows_by_candidate: final_stage.RowsByCandidate
) -> AcceptanceResultDict | None:
    report_settings = get_report_settings(context.plan)
    if "acceptance" not in report_settings and not has_maintainer_reviews(rows_by_candidate):
        return None
    reviewed_rows = [
        row
        for candidate_rows in rows_by_candidate.values()
        for row in select_acceptance_rows(context, candidate_rows)
        if measures.get_maintainer_votes(row)
    ]
    is_blinded_by_default = report_settings.get("acceptance", {}).get("blinded", False)
    first_votes, second_votes = _list_duplicate_votes(reviewed_rows)
    return {
        "role": role,
        "reviewed": len(reviewed_rows),
        "blinded": sum(
            measures.get_checks(row).get(BLINDED_CHECK, is_blinded_by_default) for row in reviewed_rows
        ),
        "twice": len(first_votes),
        "agreed": sum(
            first_vote == second_vote
            for first_vote, second_vote in zip(first_votes, second_votes, strict=True)
        ),
        "kappa": round_for_storage(compute_cohen_kappa(first_votes, second_votes)),
        "candidates": [
            _summarize_candidate(context, candidate, candidate_rows)
            for candidate, candidate_rows in rows_by_candidate.items()
        ],
    }


def analyze_acceptance(context: AnalysisContext) -> list[AcceptanceResultDict] | None:
    """Compare pass and acceptance rates in each role of `context`.

    Return None if the plan does not declare `acceptance` and no row has a maintainer review.
    """
    return final_stage.analyze_each_role(context, _analyze_role)
