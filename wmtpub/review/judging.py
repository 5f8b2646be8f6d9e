"""Masking of a stage's patches, and their scoring by the licensed judges."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from wmtpub.core.protocol.acceptance_sample import draw_acceptance_sample
from wmtpub.core.protocol.reviews import MASKED_PACKAGE_PARTS
from wmtpub.core.protocol.rows import Row
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import Record
from wmtpub.model.records import JudgeFields
from wmtpub.review import answers, masked_packages
from wmtpub.review.judge_client import open_judge_client
from wmtpub.review.judge_messages import JudgeResponse
from wmtpub.review.masked_packages import ReviewPackage
from wmtpub.runner.dispatch import ProgressCallback, ProgressUpdate
from wmtpub.study import budget, pending
from wmtpub.study.config import Study
from wmtpub.study.journal import get_current_timestamp
from wmtpub.study.review_settings import JUDGE_SEATS, ReviewSettings
from wmtpub.study.session import StudySession


def list_unpackaged_rows(study: Study, tournament: Tournament, stage: Stage) -> list[Row]:
    """Return the rows of `stage` in `tournament` that need a review and have no package in `study`."""
    # The dict is an ordered set.
    rows = dict.fromkeys(
        [*tournament.list_reviewable_rows(stage), *draw_acceptance_sample(tournament, stage)]
    )
    return [row for row in rows if not masked_packages.get_package_path(study, row).exists()]


def _write_missing_packages(
    session: StudySession, tournament: Tournament, stage: Stage, on_progress: ProgressCallback
) -> None:
    rows = list_unpackaged_rows(session.study, tournament, stage)
    write_package = partial(masked_packages.write_review_package, session, tournament)
    with ThreadPoolExecutor(session.study.concurrency) as pool:
        for completed_count, _ in enumerate(pool.map(write_package, rows), 1):
            on_progress(ProgressUpdate("masking", completed_count, len(rows), running_count=0))


def _record_review(
    session: StudySession,
    row: Row,
    judge_record: Record[JudgeFields],
    package: ReviewPackage,
    response: JudgeResponse,
    requested_at: str,
) -> None:
    result_fields: dict[str, object]
    if response.answer:
        result_fields = dict(answers.build_review_scores(response.answer))
        contents_by_kind = {"findings": answers.encode_findings_artifact(response.answer, package)}
    else:
        result_fields = {"unusable": response.unusable}
        contents_by_kind = {"reply": response.text.encode()}
    contents_by_kind["package"] = package.json_bytes
    session.journal.append_record(
        record_types.REVIEW,
        row.patch,
        judge_record,
        at=requested_at,
        purpose="score",
        shown=list(MASKED_PACKAGE_PARTS),
        package=package.digest,
        **result_fields,
        usage=response.usage,
        seconds=response.seconds,
        artifacts=session.store.write_artifacts(
            {kind: content for kind, content in contents_by_kind.items() if content}
        ),
    )


def judge_stage(
    session: StudySession, tournament: Tournament, stage: Stage, on_progress: ProgressCallback
) -> None:
    """Mask the patches of `stage` in `tournament`, and record the judges' pending reviews in `session`.

    Progress is reported to `on_progress`.
    """
    _write_missing_packages(session, tournament, stage, on_progress)
    study = session.study
    settings = ReviewSettings(study)
    # A seat is a judge's role in the review, as the `seat` key of study.yaml specifies.
    judges_by_seat: dict[str, Record[JudgeFields] | None] = {
        seat: pending.find_active_judge(tournament, seat) for seat in JUDGE_SEATS
    }
    budget_meter = budget.BudgetMeter(tournament, study.budget)

    with open_judge_client(study, budget_meter, budget.get_highest_tier(tournament)) as client:

        def score_row(pending_score: tuple[Row, str, int]) -> None:
            row, seat, remaining_request_count = pending_score
            judge_record = judges_by_seat[seat]
            assert judge_record is not None
            judge = settings.judges[judge_record.fields["id"]]
            package = masked_packages.load_review_package(study, row)
            for _ in range(remaining_request_count):
                requested_at = get_current_timestamp()
                response = client.request_review(judge, package)
                _record_review(session, row, judge_record, package, response, requested_at)
                client.raise_on_drift(judge, response)
                if response.answer:
                    return

        pending_scores = pending.list_pending_scores(tournament, stage)
        client.run_concurrently(score_row, pending_scores, f"judging {stage}", on_progress)
