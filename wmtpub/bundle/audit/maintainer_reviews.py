"""Checks that distinct human maintainers reviewed exactly the sampled patches, with identities masked."""

from collections.abc import Iterator

from wmtpub.bundle.audit.review_coverage import MISSING_UNMASKING, check_shown_parts
from wmtpub.core.protocol import acceptance_sample
from wmtpub.core.protocol.record_index import get_assignment
from wmtpub.core.protocol.rows import Row, get_row_key
from wmtpub.core.protocol.tournament import Tournament
from wmtpub.errors import Location, Problem, ProblemCode
from wmtpub.model import record_types
from wmtpub.model.record import LEDGER_PATH, Record
from wmtpub.util.text import format_truncated_list

ACCEPTANCE_COUNT_MISMATCH = ProblemCode(
    "acceptance.count", "Give each sampled patch its required reviews, each by a different maintainer."
)
UNSAMPLED_ACCEPTANCE = ProblemCode(
    "acceptance.undrawn", "Have maintainers review only the patches that `reports.acceptance` samples."
)
SYNTHETIC_ACCEPTANCE = ProblemCode(
    "acceptance.scripted", "A scripted answer is not a maintainer's review. Mark the study as synthetic."
)


def _check_reviewer_count(tournament: Tournament, row: Row, expected_count: int) -> Iterator[Problem]:
    assert row.patch is not None
    acceptances = tournament.get_children(row.patch, record_types.ACCEPTANCE)
    reviewers = [acceptance.fields["reviewer"] for acceptance in acceptances]
    has_duplicates = len(set(reviewers)) < len(reviewers)
    if has_duplicates or len(reviewers) != expected_count:
        yield ACCEPTANCE_COUNT_MISMATCH.create_problem(
            row.patch.get_location(),
            f"wrong number of distinct maintainer reviews of {row.slot}: expected {expected_count}, "
            f"got reviews by {format_truncated_list(reviewers) or 'no maintainer'}",
        )


def check_acceptance(tournament: Tournament) -> Iterator[Problem]:
    """Yield the missing, unsampled, synthetic and unmasked acceptance records of `tournament`."""
    unmasked_stages = {record.fields["stage"] for record in tournament.get_records(record_types.UNMASKING)}
    sampled_patches: set[Record | None] = set()
    for stage in acceptance_sample.ACCEPTANCE_STAGES:
        review_counts = acceptance_sample.draw_acceptance_sample(tournament, stage)
        if review_counts and stage not in unmasked_stages:
            yield MISSING_UNMASKING.create_problem(
                Location(LEDGER_PATH),
                f"the acceptance of the {stage} stage was never frozen: expected an unmasking record",
            )
        for row, review_count in review_counts.items():
            sampled_patches.add(row.patch)
            yield from _check_reviewer_count(tournament, row, review_count)
    for acceptance in tournament.get_records(record_types.ACCEPTANCE):
        reviewer = acceptance.fields["reviewer"]
        if acceptance.get_parent(record_types.PATCH) not in sampled_patches:
            yield UNSAMPLED_ACCEPTANCE.create_problem(
                acceptance.get_location("parents"),
                f"{reviewer} reviewed a patch of {get_row_key(get_assignment(acceptance))} "
                "that is not in the acceptance sample",
            )
        if acceptance.fields.get("synthetic") and not tournament.plan.synthetic:
            yield SYNTHETIC_ACCEPTANCE.create_problem(
                acceptance.get_location("synthetic"),
                f"the acceptance by {reviewer} is synthetic, but the plan's `synthetic` is false",
            )
        yield from check_shown_parts(acceptance, reviewer, acceptance_sample.ACCEPTANCE_PACKAGE_PARTS)
