"""Checks that each patch has exactly the masked reviews and the adjudications that it requires (§8.4).

A judge's `seat` is its function in the review: primary, second or adjudicator. A review's seat is that of its
judge if its `purpose` is `score`, and otherwise its `purpose`.
"""

from collections.abc import Iterable, Iterator, Sequence

from wmtpub.bundle.audit.identity import UNAPPROVED_ROUTE, check_route_approval
from wmtpub.core.protocol.plan import SCORED_STAGES
from wmtpub.core.protocol.record_index import RecordIndex, get_assignment
from wmtpub.core.protocol.reviews import MASKED_PACKAGE_PARTS, ReviewPanel
from wmtpub.core.protocol.rows import Row, get_row_key
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.core.stats.exact import to_exact
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.enums import Stage
from wmtpub.model.record import LEDGER_PATH, Record, filter_records
from wmtpub.model.records import (
    AcceptanceFields,
    AdjudicationFields,
    AssignmentFields,
    JudgeFields,
    PatchFields,
    ReviewFields,
)
from wmtpub.model.row_status import RowStatus
from wmtpub.util.text import format_truncated_list

type _VerdictRecord = Record[ReviewFields] | Record[AdjudicationFields]

REVIEW_UNMASKED = ProblemCode("review.unmasked", "Show a reviewer only the masked package.", "8.4")
REVIEW_POINTS_OUT_OF_RANGE = ProblemCode(
    "review.range", "Keep the points of each dimension within its maximum.", "8.1"
)
INVALID_REVIEWER = ProblemCode(
    "review.reviewer",
    "Assign scores to the primary and second judges, disputes to an adjudicator, and samples to a human "
    "adjudicator.",
    "8.4",
)
MISSING_REVIEW = ProblemCode(
    "review.absent", "Give each patch the reviews that its stage and the frozen samples require.", "8.4"
)
UNPLANNED_REVIEW = ProblemCode(
    "review.unplanned", "A judge scores a patch once, and audits only the frozen sample.", "8.4"
)
UNREVIEWED_WINNER = ProblemCode(
    "review.winner", "Record a human review of the proposed winner's patches.", "8.4"
)
MISSING_ADJUDICATION = ProblemCode("adjudication.absent", "Have an adjudicator review the patch.", "8.4")
UNTRIGGERED_ADJUDICATION = ProblemCode(
    "adjudication.uncalled", "Adjudicate a patch only after a disagreement or a finding.", "8.4"
)
UNDISPUTED_DIMENSION_ADJUDICATED = ProblemCode(
    "adjudication.overreach", "An adjudicator replaces only the disputed dimensions.", "8.4"
)
EARLY_UNMASKING = ProblemCode(
    "unmasking.early", "Keep identities masked until the stage's scores are frozen.", "8.4"
)
MISSING_UNMASKING = ProblemCode(
    "unmasking.absent", "Freeze each reviewed stage's scores with an unmasking record.", "8.4"
)


def is_human_judge(record_index: RecordIndex, judge: Record[JudgeFields]) -> bool:
    """Return whether `judge` is human. A synthetic judge counts only if `record_index` is synthetic."""
    return judge.fields["human"] and (record_index.plan.synthetic or not judge.fields.get("synthetic"))


def check_shown_parts(
    record: Record[ReviewFields] | Record[AcceptanceFields], reviewer: str, allowed_parts: Sequence[str]
) -> Iterator[Problem]:
    """Yield a problem if `record` shows that `reviewer` received anything other than `allowed_parts`."""
    if extra_parts := sorted(set(record.fields["shown"]) - set(allowed_parts)):
        yield REVIEW_UNMASKED.create_problem(
            record.get_location("shown"),
            f"{reviewer} was shown {format_truncated_list(extra_parts)}: "
            f"expected only {', '.join(allowed_parts)}",
        )


def _check_points(record_index: RecordIndex, record: _VerdictRecord) -> Iterator[Problem]:
    if "points" not in record.fields:
        return
    for dimension, max_points in record_index.plan.thresholds.review_points.items():
        points = record.fields["points"].get(dimension)
        if points is not None and to_exact(points) > max_points:
            yield REVIEW_POINTS_OUT_OF_RANGE.create_problem(
                record.get_location(f"points.{dimension}"),
                f"{dimension} points out of range: expected at most {float(max_points):g}, got {points}",
            )


def _check_judge_route(record_index: RecordIndex, record: _VerdictRecord) -> Iterator[Problem]:
    judge = record.get_parent(record_types.JUDGE)
    route = judge.find_parent(record_types.ROUTE)
    if route is not None:
        yield from check_route_approval(record_index, record, route)
    elif not judge.fields["human"] and not record_index.plan.synthetic:
        yield UNAPPROVED_ROUTE.create_problem(
            record.get_location("parents"),
            f"judge {judge.fields['id']} is a model: expected an approved route as its parent, got none",
        )


def _create_seat_problem(record: _VerdictRecord, expected_seat: str) -> Problem:
    judge = record.get_parent(record_types.JUDGE)
    return INVALID_REVIEWER.create_problem(
        record.get_location("parents"),
        f"{judge.fields['id']} has the wrong seat for this {record.type}: "
        f"expected {expected_seat}, got {judge.fields['seat']}",
    )


def _check_review(record_index: RecordIndex, review: Record[ReviewFields]) -> Iterator[Problem]:
    judge = review.get_parent(record_types.JUDGE)
    is_adjudicator = judge.fields["seat"] == "adjudicator"
    purpose = review.fields["purpose"]
    yield from _check_points(record_index, review)
    if purpose == "score":
        if is_adjudicator:
            yield _create_seat_problem(review, "primary or second")
    elif not is_adjudicator:
        yield _create_seat_problem(review, "adjudicator")
    elif not is_human_judge(record_index, judge):
        yield INVALID_REVIEWER.create_problem(
            review.get_location("parents"),
            f"{judge.fields['id']} is not a human judge, which a {purpose} review requires",
        )
    yield from check_shown_parts(review, judge.fields["id"], MASKED_PACKAGE_PARTS)
    yield from _check_judge_route(record_index, review)


def _check_adjudication(
    record_index: RecordIndex, adjudication: Record[AdjudicationFields]
) -> Iterator[Problem]:
    yield from _check_points(record_index, adjudication)
    if adjudication.get_parent(record_types.JUDGE).fields["seat"] != "adjudicator":
        yield _create_seat_problem(adjudication, "adjudicator")
    yield from _check_judge_route(record_index, adjudication)


def _check_adjudication_triggers(record_index: RecordIndex, patch: Record[PatchFields]) -> Iterator[Problem]:
    panel = ReviewPanel.from_patch(record_index, patch)
    for index, adjudication in enumerate(panel.adjudications):
        earlier_panel = ReviewPanel(
            judge_reviews=[review for review in panel.judge_reviews if review.line < adjudication.line],
            human_reviews=[review for review in panel.human_reviews if review.line < adjudication.line],
            adjudications=panel.adjudications[:index],
        )
        cites_other_patch = any(
            review.get_parent(record_types.PATCH) is not patch
            for review in filter_records(adjudication.parents, record_types.REVIEW)
        )
        if cites_other_patch or not earlier_panel.needs_adjudication(record_index.plan.thresholds):
            yield UNTRIGGERED_ADJUDICATION.create_problem(
                adjudication.get_location(),
                f"no review of this patch triggered the adjudication of {get_row_key(get_assignment(patch))}",
            )
            continue
        disputed_dimensions = earlier_panel.disputed_dimensions
        if undisputed_dimensions := sorted(set(adjudication.fields["points"]) - disputed_dimensions):
            yield UNDISPUTED_DIMENSION_ADJUDICATED.create_problem(
                adjudication.get_location("points"),
                f"the adjudication of {get_row_key(get_assignment(patch))} replaces undisputed dimensions: "
                f"expected {format_truncated_list(sorted(disputed_dimensions)) or 'none'}, "
                f"got {format_truncated_list(undisputed_dimensions)}",
            )


def _get_review_seat(review: Record[ReviewFields]) -> str:
    if review.fields["purpose"] == "score":
        return review.get_parent(record_types.JUDGE).fields["seat"]
    return review.fields["purpose"]


def get_seat_reviews(record_index: RecordIndex, row: Row, seat: str) -> list[Record[ReviewFields]]:
    """Return the reviews of `row` in `record_index` for `seat`: primary, second, sentinel or winner."""
    reviews = record_index.get_children(row.patch, record_types.REVIEW) if row.patch else ()
    return [review for review in reviews if _get_review_seat(review) == seat]


def _check_stage_coverage(tournament: Tournament, stage: Stage) -> Iterator[Problem]:
    required_reviews = tournament.list_required_reviews(stage)
    for row, seat in required_reviews:
        reviews = get_seat_reviews(tournament, row, seat)
        usable_reviews = [review for review in reviews if "points" in review.fields]
        # A judge's unusable answer is a result, but a sentinel review must be usable and may be repeated.
        counted_reviews = usable_reviews if seat == "sentinel" else reviews
        if not counted_reviews:
            yield MISSING_REVIEW.create_problem(
                row.assignment.get_location(), f"{row.slot} has no {seat} review: expected 1, got 0"
            )
        if seat != "sentinel":
            for duplicate_review in usable_reviews[1:]:
                yield UNPLANNED_REVIEW.create_problem(
                    duplicate_review.get_location(),
                    f"the {seat} judge scored {row.slot} before, at line {usable_reviews[0].line}: "
                    f"expected 1 usable review, got {len(usable_reviews)}",
                )

    thresholds = tournament.plan.thresholds
    audited_keys = {row.slot for row, seat in required_reviews if seat == "second"}
    for row in tournament.list_reviewable_rows(stage):
        assert row.patch is not None
        if row.slot not in audited_keys:
            for review in get_seat_reviews(tournament, row, "second"):
                yield UNPLANNED_REVIEW.create_problem(
                    review.get_location(), f"{row.slot} has a second review but is not in the audit sample"
                )
        panel = ReviewPanel.from_patch(tournament, row.patch)
        if row.status == RowStatus.SCORED and panel.needs_adjudication(thresholds):
            triggers = format_truncated_list(panel.list_adjudication_triggers(thresholds))
            yield MISSING_ADJUDICATION.create_problem(
                row.patch.get_location(), f"{row.slot} was not adjudicated after these triggers: {triggers}"
            )


def _iter_masked_records(tournament: Tournament) -> Iterator[tuple[Record, Record[AssignmentFields]]]:
    """Yield each record that must precede the unmasking of its stage, with an assignment of that stage."""
    for records in (
        tournament.get_records(record_types.ATTEMPT),
        tournament.get_records(record_types.EVALUATION),
        tournament.get_records(record_types.REVIEW),
        tournament.get_records(record_types.ADJUDICATION),
        tournament.get_records(record_types.ACCEPTANCE),
    ):
        for record in records:
            yield record, get_assignment(record)
    for defect in tournament.get_records(record_types.DEFECT):
        assignments = tournament.get_children(defect.get_parent(record_types.TASK), record_types.ASSIGNMENT)
        if assignments:
            yield defect, assignments[0]


def _check_unmasking(tournament: Tournament) -> Iterator[Problem]:
    # In reverse order, the first record of each stage overwrites the later records.
    first_unmaskings = {
        record.fields["stage"]: record for record in reversed(tournament.get_records(record_types.UNMASKING))
    }
    for stage in SCORED_STAGES:
        if stage not in first_unmaskings and tournament.list_reviewable_rows(stage):
            yield MISSING_UNMASKING.create_problem(
                Location(LEDGER_PATH),
                f"the scores of the {stage} stage were never frozen: expected an unmasking record",
            )
    if not first_unmaskings:
        return
    for record, assignment in _iter_masked_records(tournament):
        unmasking = first_unmaskings.get(assignment.fields["stage"])
        timestamp = str(record.fields.get("at", ""))
        if unmasking and (record.line > unmasking.line or timestamp > unmasking.fields["at"]):
            yield EARLY_UNMASKING.create_problem(
                record.get_location(),
                f"this {record.type} of {get_row_key(assignment)} follows the unmasking: expected a line "
                f"before {unmasking.line} and a time up to {unmasking.fields['at']}, "
                f"got line {record.line} and {timestamp or 'no time'}",
            )


def check_reviews(tournament: Tournament) -> Iterator[Problem]:
    """Yield the problems in the reviews, the adjudications and the unmaskings of `tournament`."""
    for review in tournament.get_records(record_types.REVIEW):
        yield from _check_review(tournament, review)
    adjudications = tournament.get_records(record_types.ADJUDICATION)
    for adjudication in adjudications:
        yield from _check_adjudication(tournament, adjudication)
    # `dict.fromkeys` removes duplicates and preserves the ledger's order.
    adjudicated_patches = dict.fromkeys(record.get_parent(record_types.PATCH) for record in adjudications)
    for patch in adjudicated_patches:
        yield from _check_adjudication_triggers(tournament, patch)
    for stage in SCORED_STAGES:
        yield from _check_stage_coverage(tournament, stage)
    yield from _check_unmasking(tournament)


def check_winner_reviews(tournament: Tournament, winners: Iterable[tuple[str, str]]) -> Iterator[Problem]:
    """Yield a problem for each of `winners`, as role and candidate, with no winner review in `tournament`."""
    if not tournament.requires_review:
        return
    for role, candidate in winners:
        rows = tournament.get_candidate_rows(Stage.FINAL, role)[candidate].rows
        reviews = (review for row in rows for review in get_seat_reviews(tournament, row, "winner"))
        if not any("points" in review.fields for review in reviews):
            yield UNREVIEWED_WINNER.create_problem(
                Location(LEDGER_PATH),
                f"no human judge reviewed {candidate}, the winner of the {role} final: "
                "expected a usable review with the purpose `winner`",
            )
