"""The sample of patches that maintainers review for blinded acceptance. It affects no score."""

from wmtpub.core.protocol import assignments, report_settings
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.exact import to_exact
from wmtpub.model.enums import Stage

ACCEPTANCE_STAGES = (Stage.FINAL, Stage.WORKFLOW)
# Excludes the group outcomes, because a maintainer would not have the results of the hidden tests.
ACCEPTANCE_PACKAGE_PARTS = ("rubric", "task", "source", "diff", "visible-tests")


def draw_acceptance_sample(tournament: Tournament, stage: Stage) -> dict[Row, int]:
    """Return the number of maintainer reviews that each row of `stage` in `tournament` requires.

    A row without a graded patch is omitted, and counts as not accepted.
    """
    settings = report_settings.get_report_settings(tournament.plan).get("acceptance")
    if settings is None or tournament.is_imported or stage not in ACCEPTANCE_STAGES:
        return {}
    repetition = settings.get("repetition")
    rows = [
        row
        for row in tournament.rows
        if row.slot.stage == stage and repetition in (None, row.slot.repetition) and row.patch
    ]
    duplicate_share = to_exact(settings.get("duplicate_share", 0))
    duplicated_keys = assignments.sample_row_keys(
        tournament.plan.seed, "acceptance", [row.slot for row in rows], duplicate_share
    )
    return {row: 2 if row.slot in duplicated_keys else 1 for row in rows if row.is_graded}
