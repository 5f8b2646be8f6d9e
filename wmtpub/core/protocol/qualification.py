"""Qualification: the end-to-end check of a candidate's configuration before it is scored (§4.1, §7.1)."""

from wmtpub.core.protocol import routes
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import EvaluationFields
from wmtpub.model.row_status import RowStatus


def is_qualifying_row(tournament: Tournament, row: Row) -> bool:
    """Return whether `row` of `tournament` is scored, with any score, and each billed call reports usage."""
    attempt = row.counted_result.attempt
    if row.status != RowStatus.SCORED or attempt is None:
        return False
    if routes.lacks_guarantee(attempt, "broker"):
        return True
    calls = tournament.get_children(attempt, record_types.CALL)
    billed_calls = [call for call in calls if not routes.is_unbilled(call)]
    return bool(billed_calls) and all("usage" in call.fields for call in billed_calls)


def find_qualifying_evaluations(tournament: Tournament) -> dict[str, Record[EvaluationFields]]:
    """Return each candidate's first qualifying evaluation in `tournament`.

    A candidate with a quarantined qualification row does not qualify.
    """
    rows = [row for row in tournament.rows if row.slot.stage == Stage.QUALIFICATION]
    quarantined_candidates = {row.slot.candidate for row in rows if row.grade.is_quarantined}
    return {
        row.slot.candidate: row.evaluation
        for row in reversed(rows)
        if row.evaluation
        and row.slot.candidate not in quarantined_candidates
        and is_qualifying_row(tournament, row)
    }


def requires_qualification(tournament: Tournament) -> bool:
    """Return whether the candidates of `tournament` must qualify. The `scores` profile may omit the stage."""
    return tournament.plan.profile == "reference" or bool(tournament.plan.get_banks(Stage.QUALIFICATION))
