"""The judges' pending work, derived only from the ledger.

A seat is a judge's role in the protocol, "primary" or "second". Several judges may share one as fallbacks.
"""

from collections.abc import Sequence

from wmtpub.bundle.audit.review_coverage import get_seat_reviews
from wmtpub.core.protocol import licensing
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import JudgeFields, ReviewFields
from wmtpub.study.review_settings import JUDGE_SEATS, MAX_JUDGE_REQUESTS, JudgeSeat

ROUTE_DRIFT_REASON = "route-drift"  # another model responded, so the request is exempt from the retry limit


def list_failed_conditions(tournament: Tournament, judge: Record[JudgeFields]) -> list[str]:
    """Return the licence conditions that `judge` failed in `tournament`, or [] before its evaluation."""
    evaluation = tournament.find_last_child(judge, record_types.LICENSING)
    return licensing.list_unmet_conditions(evaluation, tournament.plan.thresholds) if evaluation else []


def find_active_judge(tournament: Tournament, seat: str) -> Record[JudgeFields] | None:
    """Return the first judge of `seat` in `tournament` that has not failed licensing, if any."""
    for judge in tournament.get_records(record_types.JUDGE):
        if judge.fields["seat"] == seat and not list_failed_conditions(tournament, judge):
            return judge
    return None


def list_judges_pending_licensing(tournament: Tournament) -> list[Record[JudgeFields]]:
    """Return the active judges of `tournament` that have not been evaluated on the holdout."""
    judges = (find_active_judge(tournament, seat) for seat in JUDGE_SEATS)
    return [judge for judge in judges if judge and not tournament.get_children(judge, record_types.LICENSING)]


def _count_remaining_requests(reviews: Sequence[Record[ReviewFields]]) -> int:
    if any("points" in review.fields for review in reviews):
        return 0
    return MAX_JUDGE_REQUESTS - sum(review.fields["unusable"] != ROUTE_DRIFT_REASON for review in reviews)


def list_pending_scores(tournament: Tournament, stage: Stage) -> list[tuple[Row, JudgeSeat, int]]:
    """Return the row, seat and remaining request count of each missing score in `stage` of `tournament`."""
    pending_scores = []
    for row, seat in tournament.list_required_reviews(stage):
        if seat in JUDGE_SEATS:
            remaining_tries = _count_remaining_requests(get_seat_reviews(tournament, row, seat))
            if remaining_tries:
                pending_scores.append((row, seat, remaining_tries))
    return pending_scores


def is_unmasked(tournament: Tournament, stage: Stage) -> bool:
    """Return whether `stage` of `tournament` has been unmasked."""
    return any(record.fields["stage"] == stage for record in tournament.get_records(record_types.UNMASKING))
